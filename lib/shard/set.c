#include "shard/set.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/paths.h"
#include "base/text.h"
#include "shard/files.h"
#include "shard/newest.h"

static int new_set(struct gs_set **set, const char *path, struct gs_err *err)
{
    struct stat info = { 0 };

    if (!(*set = gs_zalloc(1, sizeof **set, err)))
        return -1;
    **set = (struct gs_set){ .fd = -1, .cache = GS_BLOCK_CACHE };
    if (strcmp(path, "-") != 0 && stat(path, &info) < 0)
        return gs_fail_errno(err, "%s", path);
    (*set)->folder = S_ISDIR(info.st_mode);
    if (!((*set)->path = gs_strdup(path, err)))
        return -1;
    (*set)->name = gs_input_name((*set)->path);
    return 0;
}

static int identify(struct gs_set *set, const struct gs_set_id *id, struct gs_err *err)
{
    const int most = strcmp(id->kind, "batch") == 0 ? 1 << 24 : GS_MAX_PARTS;

    if (id->parts > (uint32_t)most)
        return gs_fail(err, "%s: has %" PRIu32 " parts; the limit is %d", set->name, id->parts,
                       most);
    set->id = *id;
    if (!(set->records = gs_zalloc(id->parts, sizeof(struct gs_record *), err)))
        return -1;
    return set->folder || (set->offsets = gs_zalloc(id->parts, sizeof *set->offsets, err)) ? 0 : -1;
}

/* Take the record into the set, or free it. The first one decides what the set is. */
static int adopt(struct gs_set *set, struct gs_record *r, struct gs_err *err)
{
    int rc = set->records ? 0 : identify(set, &r->set, err);

    if (rc == 0 && (r->set.id != set->id.id || r->set.parts != set->id.parts ||
                    strcmp(r->set.kind, set->id.kind) != 0))
        rc = gs_fail_damaged(err,
                             "%s: part %" PRIu32 " is from another set (%s %016" PRIx64
                             ", not %s %016" PRIx64 ")",
                             r->name, r->part, r->set.kind, r->set.id, set->id.kind, set->id.id);
    else if (rc == 0 && set->records[r->part])
        rc = gs_fail_damaged(err, "%s: part %" PRIu32 " is repeated", r->name, r->part);
    r->cache = &set->cache;
    if (rc == 0)
        set->records[r->part] = r;
    else
        gs_record_free(r);
    return rc;
}

static int missing(const struct gs_set *set, uint32_t part, struct gs_err *err)
{
    if (set->folder)
        return gs_fail_damaged(err, "%s: " GS_PART_NAME " is missing", set->name, part);
    return gs_fail(err, "%s: part %" PRIu32 " of %" PRIu32 " is missing; give the whole set",
                   set->name, part, set->id.parts);
}

static int scan_file(struct gs_set *set, struct gs_err *err)
{
    uint64_t at;

    if ((set->fd = gs_open_seekable(set->path, &at, &set->size, err)) < 0)
        return -1;
    do {
        struct gs_record *r;

        if (gs_record_open(&r, set->fd, at, set->size, set->name, err) < 0 ||
            adopt(set, r, err) < 0)
            return -1;
        set->offsets[r->part] = at;
        at = r->end;
    } while (at < set->size);
    for (uint32_t part = 0; part < set->id.parts; part++)
        if (!set->records[part])
            return missing(set, part, err);
    return 0;
}

static int read_part_header(struct gs_set *set, uint32_t part, const char *path, struct gs_err *err)
{
    struct gs_record *r;
    struct stat info;

    if (fstat(set->fd, &info) < 0)
        return gs_fail_errno(err, "%s", path);
    if (gs_record_open(&r, set->fd, 0, (uint64_t)info.st_size, path, err) < 0)
        return -1;
    if (r->part == part && r->end == (uint64_t)info.st_size)
        return adopt(set, r, err);
    if (r->part != part)
        gs_fail_damaged(err, "%s: holds part %" PRIu32 ", so part %" PRIu32 " is missing", path,
                        r->part, part);
    else
        gs_fail_damaged(err, "%s: damaged: stray bytes follow the record at byte %" PRIu64, path,
                        r->end);
    gs_record_free(r);
    return -1;
}

/* One descriptor serves a folder, however many parts it has. */
static int open_part(struct gs_set *set, uint32_t part, struct gs_err *err)
{
    char path[PATH_MAX];
    int rc = 0;

    if (gs_path(path, err, "%s/" GS_PART_NAME, set->path, part) < 0)
        return -1;
    if (set->fd >= 0) {
        close(set->fd);
        set->records[set->open_part]->fd = -1;
    }
    if ((set->fd = open(path, O_RDONLY | O_CLOEXEC)) < 0)
        rc = errno == ENOENT ? missing(set, part, err) : gs_fail_errno(err, "%s", path);
    else if (!set->records || !set->records[part])
        rc = read_part_header(set, part, path, err);
    if (rc == 0) {
        set->open_part = part;
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): read_part_header has made it */
        set->records[part]->fd = set->fd;
    } else if (set->fd >= 0) {
        close(set->fd);
        set->fd = -1;
    }
    return rc;
}

static int open_at_offset(struct gs_set *set, uint32_t part, struct gs_err *err)
{
    struct gs_record *r;

    if (gs_record_open(&r, set->fd, gs_min(set->offsets[part], set->size), set->size, set->name,
                       err) < 0 ||
        adopt(set, r, err) < 0)
        return -1;
    return set->records[part] ? 0 : missing(set, part, err);
}

const struct gs_record *gs_set_part(struct gs_set *set, uint32_t part, struct gs_err *err)
{
    if (set->folder && (set->fd < 0 || set->open_part != part) && open_part(set, part, err) < 0)
        return NULL;
    if (!set->records[part] && open_at_offset(set, part, err) < 0)
        return NULL;
    return set->records[part];
}

static int open_folder(struct gs_set *set, struct gs_err *err)
{
    struct gs_listing list;
    char beyond[GS_NUMBER_SIZE];
    bool has_parts = false;

    if (gs_list_folder(&list, set->path, err) < 0)
        return -1;
    for (size_t i = 0; i < list.count; i++)
        has_parts |= gs_is_part_name(list.names.at[i]);

    int rc = has_parts
                 ? open_part(set, 0, err)
                 : gs_fail_damaged(
                       err, "%s: the folder holds no shards; gpack makes shards from other files",
                       set->path);

    snprintf(beyond, sizeof beyond, GS_PART_NAME, set->id.parts);
    for (size_t i = 0; rc == 0 && i < list.count; i++)
        if (strcmp(list.names.at[i], beyond) == 0)
            rc = gs_fail_damaged(err, "%s/%s: is from another set: this one ends before it",
                                 set->path, beyond);
    gs_listing_free(&list);
    return rc;
}

static int keep_if_open(struct gs_set **set, int rc)
{
    if (rc < 0) {
        gs_set_free(*set);
        *set = NULL;
    }
    return rc;
}

int gs_set_open_plain(struct gs_set **set, const char *path, struct gs_err *err)
{
    int rc = new_set(set, path, err);

    if (rc == 0)
        rc = (*set)->folder ? open_folder(*set, err) : scan_file(*set, err);
    return keep_if_open(set, rc);
}

static int open_verified(struct gs_set **set, const char *path, struct gs_err *err)
{
    return gs_set_open_plain(set, path, err) < 0 ? -1 : keep_if_open(set, gs_set_verify(*set, err));
}

int gs_set_open(struct gs_set **set, const char *path, struct gs_err *err)
{
    struct gs_newest search = { .folder = path };
    int rc = gs_newest_first(&search, err);

    *set = NULL;
    if (rc == 0 && !search.number)
        return gs_set_open_plain(set, path, err);
    while (rc == 0 && open_verified(set, search.path, err) < 0)
        rc = gs_newest_next(&search, err);
    return rc;
}

int gs_set_join(struct gs_set **set, const char *path, const struct gs_set_id *id,
                const uint64_t *offsets, struct gs_err *err)
{
    int rc = new_set(set, path, err) < 0 ? -1 : identify(*set, id, err);

    if (rc == 0 && !(*set)->folder) {
        memcpy((*set)->offsets, offsets, id->parts * sizeof *offsets);
        if (id->parts == 1)
            rc = scan_file(*set, err);
        else if (((*set)->fd = gs_open_seekable(path, &(uint64_t){ 0 }, &(*set)->size, err)) < 0)
            rc = -1;
    }
    return keep_if_open(set, rc);
}

void gs_set_free(struct gs_set *set)
{
    if (!set)
        return;
    for (uint32_t part = 0; set->records && part < set->id.parts; part++)
        gs_record_free(set->records[part]);
    if (set->fd >= 0)
        close(set->fd);
    gs_block_cache_free(&set->cache);
    GS_FREE(set->offsets, set->records, set->path, set);
}

int gs_set_expect(const struct gs_set *set, const char *kinds, struct gs_err *err)
{
    if (gs_is_among(set->id.kind, kinds))
        return 0;
    return gs_fail(err, "%s: wrong kind of shard: %s, where %s is needed", set->name, set->id.kind,
                   kinds);
}

int gs_set_read_rows(struct gs_set *set, struct gs_tensor want, uint64_t first, uint64_t count,
                     void *rows, struct gs_err *err)
{
    char *to = rows;

    if (set->id.parts > 1)
        want.shape[0] = GS_ANY;
    for (uint32_t part = 0; count > 0 && part < set->id.parts; part++) {
        const struct gs_record *r =
            set->records[part] ? set->records[part] : gs_set_part(set, part, err);
        const struct gs_tensor *tensor = r ? gs_record_expect(r, want, err) : NULL;

        if (!tensor)
            return -1;
        uint64_t skip = gs_min(first, tensor->shape[0]),
                 take = gs_min(count, tensor->shape[0] - skip);
        if (take > 0 &&
            (!gs_set_part(set, part, err) || gs_record_read(r, tensor, skip, take, to, err) < 0))
            return -1;
        to += take * gs_tensor_row_size(tensor);
        first -= skip;
        count -= take;
    }
    return count > 0 ? gs_fail(err, "%s: tensor '%s' has too few rows", set->name, want.name) : 0;
}

int gs_set_read_slice(struct gs_set *set, struct gs_tensor want, const uint64_t *starts,
                      uint64_t first, uint64_t count, void *rows, struct gs_err *err)
{
    for (uint32_t part = 0; part < set->id.parts; part++) {
        const uint64_t from = gs_max(first, starts[part]),
                       to = gs_min(first + count, starts[part + 1]);

        if (from >= to)
            continue;
        const struct gs_record *r = gs_set_part(set, part, err);

        want.shape[0] = starts[part + 1] - starts[part];
        if (!r || gs_record_get(r, want, from - starts[part], to - from,
                                (char *)rows + (from - first) * gs_tensor_row_size(&want), err) < 0)
            return -1;
    }
    return 0;
}

int gs_set_open_parts(struct gs_set *set, struct gs_err *err)
{
    for (uint32_t part = 0; part < set->id.parts; part++)
        if (!gs_set_part(set, part, err))
            return -1;
    return 0;
}

struct gs_tensor gs_set_joined(const struct gs_set *set, struct gs_tensor first)
{
    for (uint32_t part = 1; part < set->id.parts; part++) {
        const struct gs_tensor *more = gs_record_find(set->records[part], first.name);

        first.shape[0] += more ? more->shape[0] : 0;
    }
    return first;
}

uint64_t gs_set_tensor_size(const struct gs_set *set, const char *name)
{
    uint64_t size = 0;

    for (uint32_t part = 0; part < set->id.parts; part++) {
        const struct gs_record *r = set->records[part];
        const struct gs_tensor *tensor = r ? gs_record_find(r, name) : NULL;

        size += tensor ? gs_tensor_size(tensor) : 0;
    }
    return size;
}

int gs_set_verify(struct gs_set *set, struct gs_err *err)
{
    for (uint32_t part = 0; part < set->id.parts; part++) {
        const struct gs_record *r = gs_set_part(set, part, err);

        if (!r || gs_record_verify(r, err) < 0)
            return -1;
    }
    return 0;
}
