#include "dataset/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

int gs_names_add(struct gs_names *names, const char *name, size_t length, struct gs_err *err)
{
    if (names->count == INT32_MAX)
        return gs_fail(err, "more than %d names", INT32_MAX);
    if (gs_grow(&names->text, names->size + length + 1, err) < 0 ||
        gs_grow(&names->starts, names->count + (size_t)1, err) < 0)
        return -1;
    names->starts.at[names->count++] = names->size;
    memcpy(names->text.at + names->size, name, length);
    names->size += length;
    names->text.at[names->size++] = '\0';
    return 0;
}

int gs_names_put(struct gs_names *names, const char *name, struct gs_err *err)
{
    return gs_names_add(names, name, strlen(name), err);
}

int gs_names_put_number(struct gs_names *names, uint64_t number, struct gs_err *err)
{
    char digits[GS_NUMBER_SIZE];

    return gs_names_add(names, digits, (size_t)sprintf(digits, "%" PRIu64, number), err);
}

int gs_names_copy(struct gs_names *names, const struct gs_names *from, uint32_t first, uint32_t end,
                  struct gs_err *err)
{
    for (uint32_t i = first; i < end; i++)
        if (gs_names_put(names, gs_name(from, i), err) < 0)
            return -1;
    return 0;
}

int gs_names_complete(struct gs_names *names, uint32_t count, struct gs_err *err)
{
    const char *prefix = names->count ? "unused " : ""; /* a bare number may be taken */
    char name[32];

    while (names->count < count) {
        snprintf(name, sizeof name, "%s%" PRIu32, prefix, names->count);
        if (gs_names_put(names, name, err) < 0)
            return -1;
    }
    return 0;
}

/* The slot that holds the name's number, or the empty one where it belongs. */
static uint32_t *slot_of(const struct gs_names *names, const char *name, size_t length)
{
    for (uint64_t s = gs_digest(name, length, 0);; s++) {
        uint32_t *slot = &names->slots.at[s & (names->n_slots - 1)];

        if (*slot == GS_NO_NAME)
            return slot;
        const char *held = gs_name(names, *slot);
        if (strncmp(held, name, length) == 0 && !held[length])
            return slot;
    }
}

int gs_names_index(struct gs_names *names, struct gs_err *err)
{
    if (names->n_slots <= 2 * (uint64_t)names->count) {
        uint64_t slots = 64;

        while (slots <= 2 * (uint64_t)names->count)
            slots *= 2;
        if (gs_reserve(&names->slots, slots, err) < 0)
            return -1;
        memset(names->slots.at, 0xff, slots * sizeof *names->slots.at);
        names->n_slots = slots;
        names->indexed = 0;
    }
    for (; names->indexed < names->count; names->indexed++) {
        const char *name = gs_name(names, names->indexed);
        uint32_t *slot = slot_of(names, name, strlen(name));

        if (*slot == GS_NO_NAME)
            *slot = names->indexed;
    }
    return 0;
}

uint32_t gs_names_find(const struct gs_names *names, const char *name, size_t length)
{
    return names->n_slots ? *slot_of(names, name, length) : GS_NO_NAME;
}

uint32_t gs_names_get(const struct gs_names *names, const char *name)
{
    return gs_names_find(names, name, strlen(name));
}

int gs_names_intern(struct gs_names *names, const char *name, size_t length, uint32_t *number,
                    struct gs_err *err)
{
    if (gs_names_index(names, err) < 0)
        return -1;
    if ((*number = gs_names_find(names, name, length)) != GS_NO_NAME)
        return 0;
    *number = names->count;
    return gs_names_add(names, name, length, err) < 0 ? -1 : gs_names_index(names, err);
}

int gs_names_read(struct gs_names *names, const struct gs_record *record, const char *tensor,
                  uint64_t count, struct gs_err *err)
{
    const struct gs_tensor *bytes = gs_record_expect(record, GS_VECTOR(tensor, GS_U8, GS_ANY), err);
    uint64_t size = bytes ? bytes->shape[0] : 0, found = 0, at = 0;
    char *text = bytes ? gs_zalloc(size + 1, 1, err) : NULL;
    int rc = text ? gs_record_read(record, bytes, 0, size, text, err) : -1;

    for (; rc == 0 && at < size; found++) {
        size_t length = strlen(text + at);

        rc = gs_names_add(names, text + at, length, err);
        at += length + 1;
    }
    if (rc == 0 && size > 0 && (found != count || at != size))
        rc = gs_fail(err, "%s: '%s' does not hold %" PRIu64 " names", record->name, tensor, count);
    free(text);
    return rc;
}

int gs_names_read_set(struct gs_names *names, struct gs_set *set, const char *tensor, uint64_t size,
                      struct gs_err *err)
{
    char *text = gs_zalloc(size + 1, 1, err);
    int rc = text ? gs_set_read(set, GS_VECTOR(tensor, GS_U8, size), text, err) : -1;

    for (uint64_t at = 0; rc == 0 && at < size; at += strlen(text + at) + 1)
        rc = gs_names_put(names, text + at, err);
    free(text);
    return rc;
}

int gs_restore_names(struct gs_names *restored, const struct gs_names *names,
                     const uint32_t *originals, struct gs_err *err)
{
    uint32_t *places = gs_zalloc(names->count, sizeof *places, err);
    int rc = places ? 0 : -1;

    for (uint32_t i = 0; rc == 0 && i < names->count; i++)
        places[originals[i]] = i;
    for (uint32_t id = 0; rc == 0 && id < names->count; id++)
        rc = gs_names_put(restored, gs_name(names, places[id]), err);
    free(places);
    return rc;
}

double gs_names_bytes(const struct gs_set *set, const char *tensor, uint64_t count)
{
    const double text = (double)gs_set_tensor_size(set, tensor);

    /* Two lists, of which one is being moved to a larger block. */
    return text > 0 ? 3 * (text + (double)count * sizeof(uint64_t)) : 0;
}

void gs_names_free(struct gs_names *names)
{
    GS_FREE(names->text.at, names->starts.at, names->slots.at);
    *names = (struct gs_names){ 0 };
}
