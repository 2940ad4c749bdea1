/* The Open Graph Benchmark's layout for node classification, in its text and binary variants. */
#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "import/graph/formats.h"
#include "import/graph/formats/ogb.h"
#include "import/graph/typed/typed.h"

#define EDGES "raw/edge.csv*"
#define LABELS "raw/node-label.npz"
#define ARRAYS "raw/data.npz"

static bool matches(const struct gs_source *source)
{
    return gs_source_has(source, EDGES) || gs_source_has(source, ARRAYS);
}

int gs_ogb_read_count(struct gs_builder *b, struct gs_source *source, uint32_t file,
                      uint64_t *count, struct gs_err *err)
{
    struct gs_table t = { 0 };
    struct gs_stream *in;
    int rc = gs_source_read(&in, source, file, err);

    if (rc == 0)
        rc = gs_table_open(&t, in, &b->dialects[GS_INPUT_EDGES], err);
    if (rc == 0 && (t.sample_rows != 1 || !gs_field_digits(gs_table_sample(&t, 0, 0), count)))
        rc = gs_fail(err, "%s: expected one count; sets of many graphs cannot be read", t.name);
    gs_table_close(&t);
    gs_stream_free(in);
    return rc;
}

static int read_text(struct gs_builder *b, struct gs_source *source, struct gs_err *err)
{
    const uint32_t node_count = gs_source_find(source, "raw/num-node-list.csv*", 0),
                   edge_count = gs_source_find(source, "raw/num-edge-list.csv*", 0),
                   features = gs_source_find(source, "raw/node-feat.csv*", 0),
                   labels = gs_source_find(source, "raw/node-label.csv*", 0),
                   edges = gs_source_find(source, EDGES, 0);
    struct gs_stream *in;
    uint64_t count = 0;

    if (gs_builder_open(&in, source, EDGES, err) < 0) /* which refuses two data sets */
        return -1;
    gs_stream_free(in);
    if (node_count != GS_NO_NAME &&
        (gs_ogb_read_count(b, source, node_count, &count, err) < 0 ||
         gs_builder_rows(b, count, gs_name(&source->paths, node_count), err) < 0))
        return -1;
    if (edge_count != GS_NO_NAME &&
        (gs_ogb_read_count(b, source, edge_count, &count, err) < 0 ||
         gs_spool_expect(&b->edges, (double)count * sizeof(struct gs_edge), err) < 0))
        return -1;
    if (gs_builder_file(b, source, features, GS_INPUT_FEATURES, GS_UNSPLIT, err) < 0 ||
        gs_builder_file(b, source, labels, GS_INPUT_LABELS, GS_UNSPLIT, err) < 0 ||
        gs_builder_file(b, source, edges, GS_INPUT_EDGES, GS_UNSPLIT, err) < 0)
        return -1;
    const uint64_t found = b->relation ? b->relation->rows[GS_TRAIN] : b->n_edges;

    if (edge_count != GS_NO_NAME && count != found)
        return gs_fail(err, "%s/%s: has %" PRIu64 " edges, but %s says %" PRIu64, source->name,
                       gs_name(&source->paths, edges), found, gs_name(&source->paths, edge_count),
                       count);
    return 0;
}

static int read_binary(struct gs_builder *b, struct gs_source *source, struct gs_err *err)
{
    struct gs_source *arrays = NULL, *labels = NULL;
    int rc = gs_builder_open_archive(&arrays, source, ARRAYS, err);

    if (rc == 0 && !gs_npz_layout.matches(arrays))
        rc = gs_fail(err, "%s: lacks the array edge_index", arrays->name);
    if (rc == 0)
        rc = gs_npz_layout.read(b, arrays, err);
    if (rc == 0 && gs_source_has(source, LABELS))
        rc = gs_builder_open_archive(&labels, source, LABELS, err);
    if (rc == 0 && labels && !labels->single)
        rc = gs_fail(err, "%s: expected the one array node_label", labels->name);
    if (rc == 0 && labels)
        rc = gs_builder_file(b, labels, 0, GS_INPUT_LABELS, GS_UNSPLIT, err);
    gs_source_free(labels);
    gs_source_free(arrays);
    return rc;
}

/* The name of the folder that holds a file or, if it is a type's, that type's folder. */
static struct gs_field scheme_of(const struct gs_source *source, uint32_t file, const char *type)
{
    const char *path = gs_name(&source->paths, file),
               *end = strrchr(path, '/') - (type ? strlen(type) + 1 : 0), *start = end;

    while (start > path && start[-1] != '/')
        start--;
    return (struct gs_field){ start, (size_t)(end - start) };
}

static int read_set(struct gs_builder *b, struct gs_source *source, const char *type,
                    enum gs_split set, struct gs_err *err)
{
    uint32_t chosen = GS_NO_NAME, matches = 0;
    char pattern[32 + GS_TYPE_NAME_SIZE], schemes[200] = "";

    snprintf(pattern, sizeof pattern, "split/*/%s%s%s.csv*", type ? type : "", type ? "/" : "",
             gs_split_name(set));
    for (uint32_t file = 0; (file = gs_source_find(source, pattern, file)) != GS_NO_NAME; file++) {
        const struct gs_field scheme = scheme_of(source, file, type);

        gs_catf(schemes, sizeof schemes, " %.*s", GS_SHOW(scheme));
        if (!b->p->split || gs_field_among(scheme, b->p->split)) {
            chosen = file;
            matches++;
        }
    }
    if (!*schemes)
        return gs_fail(err, "%s: lacks %s; fetch it again, or give --split-ratio", source->name,
                       pattern);
    if (matches != 1)
        return gs_fail(err, "%s: give --split with one of:%s", source->name, schemes);
    b->chose_split = true;
    return gs_builder_file(b, source, chosen, GS_INPUT_SETS, set, err);
}

static int refuse_pickled_split(const struct gs_source *source, struct gs_err *err)
{
    const uint32_t file = gs_source_find(source, "split/*/split_dict.pt", 0);
    const uint32_t other = gs_source_find(source, "split/*/*", 0);

    if (file != GS_NO_NAME)
        return gs_fail(
            err,
            "%s: its split is a pickle; give --split-ratio for a random one, or run this beside "
            "%s: "
            "python3 -c 'import numpy, torch; [numpy.savetxt(k + \".csv\", v, \"%%d\") for k, v in "
            "torch.load(\"split_dict.pt\", weights_only=False).items()]'",
            source->name, gs_name(&source->paths, file));
    return other == GS_NO_NAME
               ? 0
               : gs_fail(err,
                         "%s: its split, such as %s, is not lists of nodes; give --split-ratio for "
                         "a random one, or see examples/to_npz.py",
                         source->name, gs_name(&source->paths, other));
}

/* Links have no split but a pickled one, which --link-split alone must not replace. */
int gs_ogb_read_sets(struct gs_builder *b, struct gs_source *source, const char *type,
                     struct gs_err *err)
{
    const struct gs_pack_graph_params *p = b->p;
    const uint32_t links = gs_source_find(source, "split/*/train.pt", 0);

    if (links != GS_NO_NAME && !p->split_ratio && !p->split_by && !p->stratify && !p->per_class &&
        !gs_pack_has_sets(p))
        return gs_fail(err,
                       "%s: its split, such as %s, is pickled; convert the data with "
                       "examples/to_npz.py, or give --split-ratio for a random one",
                       source->name, gs_name(&source->paths, links));
    if (gs_builder_ignores_sets(b))
        return 0;
    if (!gs_source_has(source, type ? "split/*/*/*.csv*" : "split/*/*.csv*"))
        return refuse_pickled_split(source, err);
    for (enum gs_split set = GS_TRAIN; set < GS_SPLITS; set++)
        if (read_set(b, source, type, set, err) < 0)
            return -1;
    return 0;
}

static int read_layout(struct gs_builder *b, struct gs_source *source, struct gs_err *err)
{
    const bool binary = !gs_source_has(source, EDGES);

    gs_builder_expect_bare_csv(b);
    if ((binary ? read_binary(b, source, err) : read_text(b, source, err)) < 0)
        return -1;
    return gs_ogb_read_sets(b, source, NULL, err);
}

const struct gs_graph_layout gs_ogb_layout = { .matches = matches, .read = read_layout };
