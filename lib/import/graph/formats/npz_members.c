#include "import/graph/formats/npz_members.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "import/columns/schema_file.h"

struct gs_field gs_npz_key(const struct gs_source *source, uint32_t file)
{
    const char *path = gs_name(&source->paths, file), *slash = strrchr(path, '/');
    struct gs_field key = gs_field(slash ? slash + 1 : path);

    if (key.length > 4 && strcmp(key.text + key.length - 4, ".npy") == 0)
        key.length -= 4;
    return key;
}

uint32_t gs_npz_find(const struct gs_source *source, const char *keys)
{
    for (uint32_t file = 0; file < source->paths.count; file++) {
        struct gs_field key = gs_npz_key(source, file);

        if (key.text[key.length] && gs_field_among(key, keys))
            return file;
    }
    return GS_NO_NAME;
}

uint32_t gs_npz_take(struct gs_npz *z, const char *keys)
{
    uint32_t file = gs_npz_find(z->source, keys);

    if (file != GS_NO_NAME)
        z->used[file] = true;
    return file;
}

int gs_npz_open(struct gs_npz_member *m, struct gs_npz *z, const char *keys, struct gs_err *err)
{
    uint32_t file = gs_npz_take(z, keys);

    if (file == GS_NO_NAME)
        return gs_fail(err, "%s: lacks the array %.*s", z->source->name, (int)strcspn(keys, ","),
                       keys);
    if (gs_source_read(&m->stream, z->source, file, err) < 0)
        return -1;
    return gs_npy_open(&m->array, m->stream, err);
}

void gs_npz_close(struct gs_npz_member *m)
{
    gs_npy_close(&m->array);
    gs_stream_free(m->stream);
}

int gs_npz_integers(struct gs_npz *z, const char *keys, int64_t *values, uint64_t count,
                    struct gs_err *err)
{
    struct gs_npz_member m = { 0 };
    int rc = gs_npz_open(&m, z, keys, err);

    if (rc == 0 && m.array.count != count)
        rc = gs_fail(err, "%s: has %" PRIu64 " items instead of %" PRIu64, m.array.name,
                     m.array.count, count);
    if (rc == 0)
        rc = gs_npy_integers(&m.array, values, count, err);
    gs_npz_close(&m);
    return rc;
}

/* Names are a courtesy, so pickled ones are passed over. */
int gs_npz_names(struct gs_npz *z, const char *key, struct gs_names *names, struct gs_err *err)
{
    const uint32_t file = gs_npz_find(z->source, key);
    struct gs_npz_member m = { 0 };
    struct gs_field name;

    if (file == GS_NO_NAME)
        return 0;
    int rc = gs_npz_open(&m, z, key, err);
    z->used[file] = m.array.kind != 'O';
    for (uint64_t i = 0; rc == 0 && z->used[file] && i < m.array.count; i++)
        if ((rc = gs_npy_text(&m.array, &name, err)) == 0)
            rc = gs_names_add(names, name.text, name.length, err);
    gs_npz_close(&m);
    return rc;
}

static int read_switch(struct gs_npz *z, const char *key, bool *option, struct gs_err *err)
{
    int64_t value = 0;

    if (gs_npz_find(z->source, key) != GS_NO_NAME && gs_npz_integers(z, key, &value, 1, err) < 0)
        return -1;
    *option |= value != 0;
    return 0;
}

int gs_npz_schema(struct gs_builder *b, struct gs_npz *z, const char *name, struct gs_err *err)
{
    if (gs_source_has(z->source, name))
        z->used[gs_source_find(z->source, name, 0)] = true;
    return gs_schema_file_read(&b->schema, z->source, name, err);
}

int gs_npz_read_layout(struct gs_builder *b, struct gs_source *source,
                       int (*read)(struct gs_builder *, struct gs_npz *, struct gs_err *),
                       struct gs_err *err)
{
    struct gs_npz z = { source, gs_zalloc(source->paths.count, sizeof *z.used, err) };
    char list[200] = "";

    b->by_position = true;
    const bool failed = !z.used || read_switch(&z, "directed", &b->p->directed, err) < 0 ||
                        read_switch(&z, "multi_label", &b->p->columns.multi_label, err) < 0 ||
                        read_switch(&z, "regression", &b->p->columns.regression, err) < 0 ||
                        read(b, &z, err) < 0;

    for (uint32_t file = 0; !failed && file < source->paths.count; file++)
        if (!z.used[file])
            gs_catf(list, sizeof list, "%s%.*s", *list ? ", " : "",
                    GS_SHOW(gs_npz_key(source, file)));
    if (*list)
        gs_builder_note(b, "not used: %s", list);
    free(z.used);
    return failed ? -1 : 0;
}
