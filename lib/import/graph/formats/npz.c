/* Graphs in NumPy's .npz: dense arrays under the usual names, or Shchur's sparse matrices. */
#include <inttypes.h>

#include "import/graph/formats.h"
#include "import/graph/formats/npz_members.h"

#define EDGE_KEYS "edge_index,edges,edge_list"

static bool matches(const struct gs_source *source)
{
    return gs_npz_find(source, EDGE_KEYS ",adj_indptr,adj_matrix.indptr") != GS_NO_NAME;
}

static int read_counted(struct gs_builder *b, struct gs_npz *z, struct gs_err *err)
{
    static const char keys[] = "num_nodes,num_nodes_list";
    int64_t nodes = 0;

    if (gs_npz_find(z->source, keys) == GS_NO_NAME)
        return 0;
    if (gs_npz_integers(z, keys, &nodes, 1, err) < 0)
        return -1;
    return gs_builder_rows(b, (uint64_t)nodes, z->source->name, err);
}

static int read_graph(struct gs_builder *b, struct gs_npz *z, struct gs_err *err)
{
    struct gs_source *source = z->source;
    const uint32_t edges = gs_npz_take(z, EDGE_KEYS);
    const uint32_t features =
        gs_npz_take(z, "x,features,feat,feats,node_features,node_feat,attr_matrix");
    const bool sparse_labels =
        gs_npz_find(source, "labels_indptr,labels_matrix.indptr") != GS_NO_NAME;
    const uint32_t labels =
        sparse_labels ? GS_NO_NAME : gs_npz_take(z, "y,labels,label,node_labels,node_label");

    gs_npz_take(z, "num_edges_list");
    b->square_edges =
        edges == gs_npz_find(source, "edge_index") ? GS_PAIRS_IN_COLUMNS : GS_PAIRS_IN_ROWS;
    if (sparse_labels && !b->p->columns.multi_label)
        return gs_fail(err,
                       "%s: has a matrix of labels, but a node has one class; give "
                       "--multi-label",
                       source->name);
    if (read_counted(b, z, err) < 0 ||
        gs_builder_file(b, source, features, GS_INPUT_FEATURES, GS_UNSPLIT, err) < 0 ||
        (features == GS_NO_NAME &&
         gs_npz_find(source, "attr_indptr,attr_matrix.indptr") != GS_NO_NAME &&
         gs_npz_sparse(b, z, "attr", GS_INPUT_FEATURES, err) < 0) ||
        (sparse_labels && gs_npz_sparse(b, z, "labels", GS_INPUT_LABELS, err) < 0) ||
        gs_builder_file(b, source, labels, GS_INPUT_LABELS, GS_UNSPLIT, err) < 0)
        return -1;
    if (edges == GS_NO_NAME)
        return gs_npz_sparse(b, z, "adj", GS_INPUT_EDGES, err);
    return gs_builder_file(b, source, edges, GS_INPUT_EDGES, GS_UNSPLIT, err);
}

static int read_sets(struct gs_builder *b, struct gs_npz *z, struct gs_err *err)
{
#define SPELLINGS(s) s "," s "_mask," s "_masks," s "_idx," s "_index," s "_ids," s "_nid,idx_" s
    static const char *const keys[GS_SPLITS] = {
        [GS_TRAIN] = SPELLINGS("train"),
        [GS_VALID] = SPELLINGS("val") "," SPELLINGS("valid"),
        [GS_TEST] = SPELLINGS("test"),
    };

    for (enum gs_split set = GS_TRAIN; set < GS_SPLITS; set++) {
        uint32_t file = gs_npz_take(z, keys[set]);

        if (!gs_builder_ignores_sets(b) &&
            gs_builder_file(b, z->source, file, GS_INPUT_SETS, set, err) < 0)
            return -1;
    }
    return 0;
}

static int read_arrays(struct gs_builder *b, struct gs_npz *z, struct gs_err *err)
{
    if (gs_npz_schema(b, z, GS_SCHEMA_FILE, err) < 0 || read_graph(b, z, err) < 0 ||
        read_sets(b, z, err) < 0 || gs_npz_names(z, "class_names", &b->class_names, err) < 0 ||
        (b->node_file && gs_npz_names(z, "node_names", &b->node_names, err) < 0))
        return -1;
    if (b->node_names.count > 0 && b->node_names.count != b->nodes.count)
        return gs_fail(err, "%s: %" PRIu32 " node_names for %" PRIu32 " nodes", z->source->name,
                       b->node_names.count, b->nodes.count);
    return 0;
}

static int read_layout(struct gs_builder *b, struct gs_source *source, struct gs_err *err)
{
    return gs_npz_read_layout(b, source, read_arrays, err);
}

const struct gs_graph_layout gs_npz_layout = { .matches = matches, .read = read_layout };
