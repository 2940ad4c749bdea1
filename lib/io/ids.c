#include "io/ids.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/message.h"

enum { LEAST_CACHE = 1 << 20, CACHE_PER_ID = 16 };

static int look_up(struct gs_ids *ids, struct gs_field id, uint32_t *number, struct gs_err *err)
{
    *number = GS_NO_NAME;
    if (ids->state == GS_IDS_CLOSED)
        *number = gs_names_find(&ids->names, id.text, id.length);
    if (ids->state != GS_IDS_OPEN)
        return 0;
    if (gs_names_intern(&ids->names, id.text, id.length, number, err) < 0)
        return -1;
    ids->count = ids->names.count;
    return 0;
}

/* The cache grows only in proportion to the ids seen, so sparse ones cannot blow it up. */
static int cache_put(struct gs_ids *ids, uint64_t id, uint32_t number, struct gs_err *err)
{
    if (id >= ids->cached && id < LEAST_CACHE + (uint64_t)CACHE_PER_ID * ids->count) {
        uint64_t size = 2 * id + 64;
        uint32_t *cache = gs_zalloc(size, sizeof *cache, err);

        if (!cache)
            return -1;
        if (ids->cache)
            memcpy(cache, ids->cache, ids->cached * sizeof *cache);
        free(ids->cache);
        ids->cache = cache;
        ids->cached = size;
    }
    if (id < ids->cached)
        ids->cache[id] = number + 1;
    return 0;
}

/* Answer for an integer without its name, if that is possible. */
static inline bool cache_get(const struct gs_ids *ids, uint64_t id, uint32_t *number)
{
    if (ids->state == GS_IDS_ROWS) {
        *number = id - ids->first < ids->count ? (uint32_t)(id - ids->first) : GS_NO_NAME;
        return true;
    }
    return id < ids->cached && (*number = ids->cache[id] - 1) != GS_NO_NAME;
}

int gs_ids_integer(struct gs_ids *ids, int64_t id, uint32_t *number, struct gs_err *err)
{
    char text[24];

    if (cache_get(ids, (uint64_t)id, number))
        return 0;
    snprintf(text, sizeof text, "%" PRId64, id);
    if (look_up(ids, gs_field(text), number, err) < 0)
        return -1;
    return cache_put(ids, (uint64_t)id, *number, err);
}

/* "7.0", "7.000000e+00" and "7E+00", but not "1234.0000", "+7" or "2310009E13", which are
 * somebody's names. */
static bool is_integer_as_real(struct gs_field id, int64_t *value)
{
    const char *point = memchr(id.text, '.', id.length);
    const char *plus = memrchr(id.text, '+', id.length);

    if ((!point && (!plus || plus == id.text)) || !gs_field_integer(id, value))
        return false;
    return plus || point + 2 == id.text + id.length || point + 3 == id.text + id.length ||
           point + 7 == id.text + id.length;
}

int gs_ids_text(struct gs_ids *ids, struct gs_field id, uint32_t *number, struct gs_err *err)
{
    uint64_t digits;
    int64_t integer;

    if (gs_field_digits(id, &digits) &&
        (id.text[0] != '0' || id.length == 1 || ids->state == GS_IDS_ROWS)) {
        if (cache_get(ids, digits, number))
            return 0;
        return look_up(ids, id, number, err) < 0 ? -1 : cache_put(ids, digits, *number, err);
    }
    if (is_integer_as_real(id, &integer))
        return gs_ids_integer(ids, integer, number, err);
    return look_up(ids, id, number, err);
}

void gs_ids_drop_cache(struct gs_ids *ids)
{
    free(ids->cache);
    ids->cache = NULL;
    ids->cached = 0;
}

struct sort_key {
    uint64_t value; /* UINT64_MAX for what is not an integer */
    const char *name;
    uint32_t number;
};

static int compare_keys(const void *left, const void *right)
{
    const struct sort_key *a = left, *b = right;

    return a->value != b->value ? (a->value < b->value ? -1 : 1) : strcmp(a->name, b->name);
}

uint32_t *gs_ids_sort(const struct gs_ids *ids, const bool *omit, struct gs_names *sorted,
                      struct gs_err *err)
{
    struct sort_key *keys = gs_alloc(ids->count, sizeof *keys, err);
    uint32_t *numbers = keys ? gs_alloc(ids->count, sizeof *numbers, err) : NULL, kept = 0;
    bool plain = true;

    for (uint32_t i = 0; numbers && i < ids->count; i++) {
        struct sort_key sort_key = { .name = gs_name(&ids->names, i), .number = i };

        if (!gs_field_digits(gs_field(sort_key.name), &sort_key.value))
            sort_key.value = UINT64_MAX;
        numbers[i] = GS_NO_NAME;
        if (!omit || !omit[i])
            keys[kept++] = sort_key;
    }
    if (kept)
        qsort(keys, kept, sizeof *keys, compare_keys);
    for (uint32_t i = 0; i < kept; i++) {
        numbers[keys[i].number] = i;
        plain = plain && keys[i].value == i && (keys[i].name[0] != '0' || !keys[i].name[1]);
    }
    for (uint32_t i = 0; !plain && numbers && i < kept; i++)
        if (gs_names_put(sorted, keys[i].name, err) < 0) {
            free(numbers);
            numbers = NULL;
        }
    free(keys);
    return numbers;
}

static struct gs_field normalize(const char *name, char *to, size_t capacity)
{
    size_t length = 0;

    while (name[0] == '0' && isdigit((unsigned char)name[1]))
        name++;
    for (; *name && length < capacity; name++)
        if (strncmp(name, "\xc2\xa0", 2) == 0) /* no-break space */
            name++;
        else if (*name != ' ' && (*name != '.' || name[1]))
            to[length++] = (char)tolower((unsigned char)*name);
    return (struct gs_field){ to, *name ? 0 : length };
}

static int warn_of_near_duplicates(const struct gs_names *names, const char *noun,
                                   struct gs_err *err)
{
    struct gs_names normalized = { 0 }; /* of the names that normalize() changes */
    char buffer[256];
    int rc = 0;

    for (uint32_t i = 0; rc == 0 && i < names->count; i++) {
        const char *name = gs_name(names, i);
        const struct gs_field key = normalize(name, buffer, sizeof buffer);
        uint32_t known = normalized.count, number;

        if (gs_field_is_missing(key) || gs_field_is(key, name))
            continue;
        rc = gs_names_intern(&normalized, key.text, key.length, &number, err);
        if (rc == 0 &&
            (number < known || gs_names_find(names, key.text, key.length) != GS_NO_NAME)) {
            gs_warn("the %s '%s' is kept apart from another that is spelt almost the same", noun,
                    name);
            break;
        }
    }
    gs_names_free(&normalized);
    return rc;
}

enum { COMPOSED = 1, DECOMPOSED = 2 };

static unsigned accents(struct gs_field name)
{
    unsigned kinds = 0;

    /* By UTF-8's first bytes: U+00C0 to U+027F, and U+0300 to U+037F. */
    for (size_t i = 0; i < name.length; i++) {
        const uint8_t byte = (uint8_t)name.text[i];

        kinds |= byte >= 0xc3 && byte <= 0xc9   ? COMPOSED
                 : byte == 0xcc || byte == 0xcd ? DECOMPOSED
                                                : 0;
    }
    return kinds;
}

bool gs_ids_mix_accents(const struct gs_ids *ids, struct gs_field also)
{
    const struct gs_field all = { ids->names.text.at, ids->names.size };

    return (accents(all) | accents(also)) == (COMPOSED | DECOMPOSED);
}

int gs_ids_warn_of_strays(const struct gs_ids *ids, const char *noun, struct gs_err *err)
{
    const struct gs_names *names = &ids->names;
    const char *word = NULL;
    uint32_t words = 0;

    for (uint32_t i = 0; i < names->count; i++) {
        const struct gs_field name = gs_field(gs_name(names, i));

        if (!gs_field_is_number(name) && !gs_field_is_missing(name)) {
            word = name.text;
            words++;
        }
    }
    if (word && words <= 2 + names->count / 1000 && 2 * words < names->count)
        gs_warn("'%s' was taken for a %s, although nearly all others are numbers", word, noun);
    else if (names->count > 2 && gs_field_among(gs_field(gs_name(names, names->count - 1)),
                                                "total,totals,grand total,sum,mean,average"))
        gs_warn("'%s' was taken for a %s; if that row sums up the others, remove it",
                gs_name(names, names->count - 1), noun);
    if (gs_ids_mix_accents(ids, gs_field("")))
        gs_warn("each %s is kept as it is spelt, and " GS_MIXED_ACCENTS, noun);
    return warn_of_near_duplicates(names, noun, err);
}

void gs_ids_free(struct gs_ids *ids)
{
    gs_names_free(&ids->names);
    free(ids->cache);
}
