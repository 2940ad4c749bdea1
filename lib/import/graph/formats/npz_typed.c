/* Graphs with types in an .npz or a folder of .npy files, as gexport and examples/to_npz.py write
 * them. A key starts with "TYPE." or "SRC.NAME.DST.". */
#include <inttypes.h>
#include <stdio.h>

#include "import/graph/formats.h"
#include "import/graph/formats/npz_members.h"
#include "import/graph/typed/edges.h"

#define EDGES ".edge_index"
#define NODES ".num_nodes"

enum { KEY_SIZE = GS_TRIPLE_NAME_SIZE + 32 };

static bool strip_suffix(struct gs_field *key, const char *suffix)
{
    const size_t length = strlen(suffix);

    if (key->length <= length || memcmp(key->text + key->length - length, suffix, length) != 0)
        return false;
    key->length -= length;
    return true;
}

static int declare(struct gs_typed_builder *t, const struct gs_source *source, struct gs_err *err)
{
    for (uint32_t file = 0; file < source->paths.count; file++) {
        struct gs_field key = gs_npz_key(source, file), triple[3];

        if (strip_suffix(&key, NODES)
                ? !gs_typed_type(t, key, err)
                : strip_suffix(&key, EDGES) && gs_triple_parse(triple, key, ".") &&
                      !gs_typed_relation(t, triple, err))
            return gs_fail_in(err, source->name);
    }
    return t->n_relations ? gs_typed_apply_options(t, err)
                          : gs_fail(err, "%s: has no array SRC.NAME.DST" EDGES, source->name);
}

static const char *join(char key[KEY_SIZE], const char *prefix, const char *name)
{
    snprintf(key, KEY_SIZE, "%s.%s", prefix, name);
    return key;
}

/* *in is NULL if there is no such array. */
static int open_member(struct gs_stream **in, struct gs_npz *z, const char *key, struct gs_err *err)
{
    const uint32_t file = gs_npz_take(z, key);

    gs_stream_free(*in);
    *in = NULL;
    return file == GS_NO_NAME ? 0 : gs_source_read(in, z->source, file, err);
}

static int read_nodes(struct gs_type_input *type, struct gs_npz *z, struct gs_err *err)
{
    struct gs_builder *b = type->b;
    struct gs_stream *times = NULL;
    char key[KEY_SIZE];
    int64_t count;

    b->square_edges = GS_PAIRS_IN_COLUMNS;
    const bool failed =
        gs_npz_schema(b, z, join(key, type->name, GS_SCHEMA_FILE), err) < 0 ||
        gs_npz_integers(z, join(key, type->name, "num_nodes"), &count, 1, err) < 0 ||
        gs_builder_rows(b, (uint64_t)count, z->source->name, err) < 0 ||
        gs_builder_file(b, z->source, gs_npz_take(z, join(key, type->name, "x")), GS_INPUT_FEATURES,
                        GS_UNSPLIT, err) < 0 ||
        gs_builder_file(b, z->source, gs_npz_take(z, join(key, type->name, "y")), GS_INPUT_LABELS,
                        GS_UNSPLIT, err) < 0 ||
        gs_npz_names(z, join(key, type->name, "class_names"), &b->class_names, err) < 0 ||
        gs_npz_names(z, join(key, type->name, "node_names"), &b->node_names, err) < 0 ||
        open_member(&times, z, join(key, type->name, "node_time"), err) < 0 ||
        (times && gs_builder_read_times(b, times, err) < 0);

    gs_stream_free(times);
    if (!failed && b->node_names.count > 0 && b->node_names.count != b->nodes.count)
        return gs_fail(err, "%s: %" PRIu32 " node_names for %" PRIu32 " nodes of %s",
                       z->source->name, b->node_names.count, b->nodes.count, type->name);
    return failed ? -1 : 0;
}

static int read_node_sets(struct gs_type_input *type, struct gs_npz *z, struct gs_err *err)
{
    static const char *const masks[GS_SPLITS] = { "", "train_mask", "val_mask", "test_mask" };
    char key[KEY_SIZE];

    for (enum gs_split set = GS_TRAIN; set < GS_SPLITS; set++) {
        const uint32_t file = gs_npz_take(z, join(key, type->name, masks[set]));

        if (!gs_builder_ignores_sets(type->b) &&
            gs_builder_file(type->b, z->source, file, GS_INPUT_SETS, set, err) < 0)
            return -1;
    }
    return 0;
}

/* The arrays of one set. Where the user asks for another split, all links are the relation's own.
 */
static int read_edges(struct gs_typed_builder *t, struct gs_relation_input *r, struct gs_npz *z,
                      enum gs_split set, struct gs_err *err)
{
    static const char *const arrays[] = { "edge_index", "edge_weight", "edge_time", "negatives" };
    const struct gs_pack_graph_params *p = t->plain->p;
    const bool held = set != GS_TRAIN && !p->split_ratio && !p->split_by &&
                      (r->listed.holds_links || !p->link_split);
    const uint64_t before = r->listed.rows.size;
    struct gs_stream *in = NULL;
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < GS_COUNT(arrays); i++) {
        char key[KEY_SIZE];

        snprintf(key, sizeof key, "%s.%s.%s.%s%s", r->ends[0]->name, r->listed.relation.name,
                 r->ends[1]->name,
                 set == GS_TRAIN   ? ""
                 : set == GS_VALID ? "valid_"
                                   : "test_",
                 arrays[i]);
        if ((rc = open_member(&in, z, key, err)) < 0 || !in)
            continue;
        if (set != GS_TRAIN && !p->link_split && gs_typed_links(t) && gs_typed_links(t) != r)
            rc = gs_fail(err,
                         "%s: several relations have held-out links; choose one with --link-split",
                         z->source->name);
        else if (i == 0)
            rc = gs_relation_read(r, in, held ? set : GS_UNSPLIT, err);
        else if (i < 3)
            rc = gs_relation_read_values(
                r, in, (r->listed.rows.size - before) / sizeof(struct gs_edge_row), i == 2, err);
        else if (held)
            rc = gs_relation_read_negatives(r, in, set, err);
        r->listed.holds_links |= set != GS_TRAIN && !p->link_split;
    }
    gs_stream_free(in);
    return rc;
}

static int read_arrays(struct gs_builder *b, struct gs_npz *z, struct gs_err *err)
{
    struct gs_typed_builder *t = b->typed;

    if (declare(t, z->source, err) < 0)
        return -1;
    for (uint32_t i = 0; i < t->n_types; i++)
        if (read_nodes(t->types[i], z, err) < 0 || read_node_sets(t->types[i], z, err) < 0)
            return -1;
    for (uint32_t i = 0; i < t->n_relations; i++)
        for (enum gs_split set = GS_TRAIN; set < GS_SPLITS; set++)
            if (read_edges(t, t->relations[i], z, set, err) < 0)
                return -1;
    return 0;
}

static int read_layout(struct gs_builder *b, struct gs_source *source, struct gs_err *err)
{
    return gs_npz_read_layout(b, source, read_arrays, err);
}

const struct gs_graph_layout gs_npz_typed_layout = { .files = { "*.*.*" EDGES ".npy" },
                                                     .read = read_layout };
