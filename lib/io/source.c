#include "io/source.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/paths.h"
#include "shard/files.h"

enum { MAX_DEPTH = 8 };

static int list_folder(struct gs_source *s, const char *below, int depth, struct gs_err *err)
{
    struct gs_listing list = { 0 };
    char folder[PATH_MAX], full[PATH_MAX];
    int rc =
        gs_path(folder, err, "%s/%s", s->name, below) < 0 ? -1 : gs_list_folder(&list, folder, err);

    for (size_t i = 0; rc == 0 && i < list.count; i++) {
        const char *name = list.names.at[i], *path = full + strlen(s->name) + 1;

        if (name[0] == '.' || strcmp(name, "__MACOSX") == 0)
            continue;
        if (gs_path(full, err, "%s%s/", folder, name) < 0)
            rc = -1;
        else if (!gs_is_folder(full))
            rc = gs_names_add(&s->paths, path, strlen(path) - 1, err);
        else if (depth < MAX_DEPTH)
            rc = list_folder(s, path, depth + 1, err);
    }
    gs_listing_free(&list);
    return rc;
}

static int list_archive(struct gs_source *s, struct gs_err *err)
{
    struct gs_names all = { 0 };
    int rc = -1;

    if (gs_stream_make_seekable(&s->stream, err) == 0 && gs_stream_list(s->stream, &all, err) == 0)
        rc = gs_reserve(&s->entries, all.count, err);
    for (uint32_t i = 0; rc == 0 && i < all.count; i++) {
        const char *path = gs_name(&all, i), *slash = strrchr(path, '/');

        if (!*path || (slash ? slash[1] : *path) == '.' || strstr(path, "__MACOSX/"))
            continue;
        path += strncmp(path, "./", 2) == 0 ? 2 : 0;
        s->entries.at[s->paths.count] = i;
        rc = gs_names_put(&s->paths, path, err);
    }
    gs_names_free(&all);
    return rc;
}

static int adopt(struct gs_source **source, struct gs_stream *stream, int depth,
                 struct gs_err *err);

/* Finish opening *source, whose listing ended with `rc`. */
static int look_inside(struct gs_source **source, int rc, int depth, struct gs_err *err)
{
    struct gs_source *s = *source;
    struct gs_stream *only = NULL;

    if (rc == 0 && s->paths.count == 0)
        rc = gs_fail(err, "%s: holds no files", s->name);
    if (rc == 0 && (s->single || s->paths.count > 1))
        return 0;
    if (rc == 0 && depth == MAX_DEPTH)
        rc = gs_fail(err, "%s: archives nested more than %d deep", s->name, MAX_DEPTH);
    if (rc == 0)
        rc = gs_source_read(&only, s, 0, err);
    gs_source_free(s);
    *source = NULL;
    return rc < 0 ? -1 : adopt(source, only, depth + 1, err);
}

static int adopt(struct gs_source **source, struct gs_stream *stream, int depth, struct gs_err *err)
{
    struct gs_source *s = *source = gs_zalloc(1, sizeof *s, err);
    int rc = -1;

    if (!s) {
        gs_stream_free(stream);
        return -1;
    }
    s->stream = stream;
    s->single = gs_stream_content(stream) != GS_ZIP && gs_stream_content(stream) != GS_TAR;
    if ((s->name = gs_strdup(gs_stream_name(stream), err)))
        rc = s->single ? gs_names_put(&s->paths, s->name, err) : list_archive(s, err);
    return look_inside(source, rc, depth, err);
}

int gs_source_adopt(struct gs_source **source, struct gs_stream *stream, struct gs_err *err)
{
    return adopt(source, stream, 0, err);
}

int gs_source_open(struct gs_source **source, const char *path, struct gs_err *err)
{
    struct gs_stream *stream;
    size_t length = strlen(path);

    *source = NULL;
    if (!gs_is_folder(path))
        return gs_stream_open(&stream, path, err) < 0 ? -1 : adopt(source, stream, 0, err);

    struct gs_source *s = *source = gs_zalloc(1, sizeof *s, err);
    if (!s)
        return -1;
    while (length > 1 && path[length - 1] == '/')
        length--;
    s->name = gs_format(err, "%.*s", (int)length, path);
    return look_inside(source, s->name ? list_folder(s, "", 0, err) : -1, 0, err);
}

void gs_source_free(struct gs_source *s)
{
    if (!s)
        return;
    gs_stream_free(s->stream);
    gs_names_free(&s->paths);
    if (s->slices)
        close(s->unpacked);
    GS_FREE(s->slices, s->entries.at, s->name, s);
}

uint32_t gs_source_find(const struct gs_source *s, const char *pattern, uint32_t from)
{
    for (uint32_t file = from; file < s->paths.count; file++)
        for (const char *tail = gs_name(&s->paths, file); tail; tail = strchr(tail, '/')) {
            tail += *tail == '/';
            if (fnmatch(pattern, tail, FNM_PATHNAME) == 0)
                return file;
        }
    return GS_NO_NAME;
}

/* libarchive reaches an entry only by going through all before it, so opening each of many would
 * take quadratic time. Those that are smaller than such a search are copied out beforehand. */
int gs_source_prepare(struct gs_source *s, const uint32_t *files, uint32_t count,
                      struct gs_err *err)
{
    enum {
        FEW = 16,
        SEARCH_BYTES = 16 << 10 /* passing an entry costs as much as reading these */
    };

    if (s->single || !s->stream || s->slices || count <= FEW)
        return 0;
    const uint32_t entries = s->entries.at[s->paths.count - 1] + 1;

    if ((s->unpacked = gs_scratch_file(err)) < 0)
        return -1;
    if (!(s->slices = gs_zalloc(entries, sizeof *s->slices, err))) {
        close(s->unpacked);
        return -1;
    }
    for (uint32_t i = 0; i < count; i++)
        s->slices[s->entries.at[files[i]]].wanted = true;
    return gs_stream_unpack(s->stream, s->slices, entries, (uint64_t)entries * SEARCH_BYTES,
                            s->unpacked, err);
}

int gs_source_read(struct gs_stream **stream, struct gs_source *s, uint32_t file,
                   struct gs_err *err)
{
    *stream = NULL;
    if (s->single) {
        *stream = s->stream;
        s->stream = NULL;
        return *stream ? 0 : gs_fail(err, "%s: cannot be read twice", s->name);
    }
    const struct gs_slice *slice = s->slices ? &s->slices[s->entries.at[file]] : NULL;

    if (s->stream && !(slice && slice->unpacked))
        return gs_stream_entry(stream, s->stream, s->entries.at[file], gs_name(&s->paths, file),
                               err);

    char *path = gs_format(err, "%s/%s", s->name, gs_name(&s->paths, file));
    int rc = !path   ? -1
             : slice ? gs_stream_slice(stream, s->unpacked, slice, path, err)
                     : gs_stream_open(stream, path, err);
    free(path);
    return rc;
}

int gs_source_only(struct gs_stream **stream, struct gs_source *s, struct gs_err *err)
{
    *stream = NULL;
    if (s->single)
        return gs_source_read(stream, s, 0, err);
    if (gs_source_has(s, "xl/workbook.*"))
        return gs_fail(err, "%s: a spreadsheet: save it as CSV", s->name);
    return gs_fail(err, "%s: holds %" PRIu32 " files where one is expected", s->name,
                   s->paths.count);
}

int gs_source_file(struct gs_stream **stream, const char *path, struct gs_err *err)
{
    struct gs_source *s;

    *stream = NULL;
    const int rc = gs_source_open(&s, path, err) < 0 ? -1 : gs_source_only(stream, s, err);

    gs_source_free(s);
    return rc;
}
