#include "shard/sequence.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/paths.h"
#include "shard/files.h"

enum { CHUNK = 1 << 20 };

/* Copy up to `size` more bytes of the input, which are also left in the buffer. Adds to *total. */
static int take(struct gs_sequence *s, size_t size, uint64_t *total, struct gs_err *err)
{
    size_t done = 0;

    if (gs_reserve(&s->buffer, size + 1, err) < 0)
        return -1;
    for (ssize_t n = 1; n != 0 && done < size; done += (size_t)n)
        if ((n = gs_read_some(s->input, s->buffer.at + done, size - done, s->name, err)) < 0)
            return -1;
    s->buffer.at[done] = '\0';
    *total += done;
    return gs_write_all(s->held, s->buffer.at, done, s->name, err);
}

/* Copy what looks like one record. Whatever is wrong with it, gs_record_open will say. */
static int copy_record(struct gs_sequence *s, uint64_t *total, struct gs_err *err)
{
    uint64_t length, size;

    *total = 0;
    if (lseek(s->held, 0, SEEK_SET) < 0)
        return gs_fail_errno(err, "%s", s->name);
    if (take(s, sizeof length, total, err) < 0)
        return -1;
    memcpy(&length, s->buffer.at, sizeof length);
    if (*total < sizeof length || length > GS_MAX_HEADER)
        return 0;
    if (take(s, length, total, err) < 0)
        return -1;
    size = gs_record_stated_size(s->buffer.at, length);
    for (uint64_t before = 0; before < *total && *total < size;) {
        before = *total;
        if (take(s, gs_min(size - *total, CHUNK), total, err) < 0)
            return -1;
    }
    return 0;
}

static int open_record(struct gs_sequence *s, uint64_t size, const char *name, struct gs_err *err)
{
    if (gs_record_open(&s->record, s->held, 0, size, name, err) < 0)
        return -1;
    s->record->cache = &s->cache;
    return 0;
}

int gs_sequence_open(struct gs_sequence *s, const char *path, const char *kind, struct gs_err *err)
{
    uint64_t size;

    *s = (struct gs_sequence){ .name = gs_input_name(path), .held = -1, .cache = GS_BLOCK_CACHE };
    if ((s->input = gs_open_input(path, err)) < 0)
        return -1;
    if ((s->held = memfd_create("record", MFD_CLOEXEC)) < 0)
        return gs_fail_errno(err, "%s", s->name);
    if (copy_record(s, &size, err) < 0 || open_record(s, size, s->name, err) < 0)
        return -1;
    if (strcmp(s->record->set.kind, kind) != 0)
        return gs_fail(err, "%s: wrong kind of shard: %s, where %s is needed", s->name,
                       s->record->set.kind, kind);
    return s->record->part == 0 ? 0 : gs_fail(err, "%s: record 0 is missing", s->name);
}

int gs_sequence_next(struct gs_sequence *s, struct gs_err *err)
{
    const struct gs_set_id set = s->record->set;
    const uint32_t part = s->record->part + 1;
    char name[PATH_MAX];
    uint64_t size;

    gs_record_free(s->record);
    s->record = NULL;
    if (copy_record(s, &size, err) < 0)
        return -1;
    if (part == set.parts)
        return size == 0 ? 0
                         : gs_fail(err, "%s: more follows the last of its %" PRIu32 " records",
                                   s->name, set.parts);
    if (size == 0)
        return gs_fail(err, "%s: truncated after %" PRIu32 " of its %" PRIu32 " records", s->name,
                       part, set.parts);

    if (gs_path(name, err, "%s: record %" PRIu32, s->name, part) < 0 ||
        open_record(s, size, name, err) < 0)
        return -1;
    if (s->record->set.id != set.id || s->record->set.parts != set.parts)
        return gs_fail(err, "%s: is from another set", name);
    return s->record->part == part
               ? 0
               : gs_fail(err, "%s: is missing; record %" PRIu32 " stands in its place", name,
                         s->record->part);
}

void gs_sequence_close(struct gs_sequence *s)
{
    if (s->name && s->input >= 0)
        close(s->input);
    if (s->name && s->held >= 0)
        close(s->held);
    gs_record_free(s->record);
    gs_block_cache_free(&s->cache);
    free(s->buffer.at);
}
