/* A graph while its files are being read. Every format comes down to the same steps, in this
 * order: features, labels, edges, sets. All but the edges may be missing. The first file that
 * lists the nodes fixes them, and later ones must agree with it. */
#ifndef GS_IMPORT_GRAPH_BUILDER_H
#define GS_IMPORT_GRAPH_BUILDER_H

#include "dataset/graph_write.h"
#include "import/columns/features.h"
#include "import/graph/feature_rows.h"
#include "import/graph/pack.h"
#include "io/ids.h"
#include "io/npy.h"
#include "io/source.h"
#include "io/table.h"

/* Bytes of memory for each node: to finish and write the graph, and to name it by a number. */
enum {
    GS_FINISH_BYTES_PER_NODE = sizeof(uint64_t) + sizeof(int32_t) + 1 + GS_WRITE_BYTES_PER_NODE,
    GS_NUMBERED_NAME_BYTES = 2 * (11 + sizeof(uint64_t))
};

enum gs_input_kind {
    GS_INPUT_FEATURES,
    GS_INPUT_LABELS,
    GS_INPUT_EDGES,
    GS_INPUT_SETS,
    GS_INPUT_KINDS
};

struct gs_member {
    uint32_t node, class;
};

/* The labels of a multi-label graph, or the targets of regression (import/graph/labels.h). */
struct gs_staged_targets {
    GS_ARRAY(struct gs_member) members;
    uint64_t count;
    GS_ARRAY(float) values; /* [nodes][width], for regression */
    uint32_t width;         /* of a matrix; 0 if the classes come in lists */
    struct gs_names names;  /* of its columns */
    char separator;         /* of the lists, once one was seen */
    bool noted;             /* on a word that means unlabelled */
};

/* Until gs_builder_finish, nodes and classes are numbered in order of appearance. */
struct gs_builder {
    struct gs_pack_graph_params *p; /* a format may change them */
    struct gs_dialect dialects[GS_INPUT_KINDS];
    bool by_position; /* the format has no id or label columns to look for */
    enum { GS_EITHER_WAY, GS_PAIRS_IN_ROWS, GS_PAIRS_IN_COLUMNS } square_edges; /* a 2x2 array */

    uint64_t stated_edges; /* by a comment at the top of their file, or 0 */

    enum gs_input_kind kind; /* of the file that is being read */
    enum gs_split set;       /* that it lists */

    struct gs_ids nodes, classes;
    char *node_file;                         /* the file that listed the nodes */
    bool guessed_ids;                        /* from a column that only looked like ids */
    struct gs_names node_names, class_names; /* by row and by label, if the format lists them */

    struct gs_feature_rows features;
    struct gs_feature_coder coder; /* of a table's columns; `features` then has staged rows */
    char *schema;                  /* of features that were exported with one */
    GS_ARRAY(uint32_t) labels;     /* GS_NO_NAME where none was given */
    uint32_t n_labels;
    struct gs_staged_targets targets;
    struct gs_spool edges; /* of struct gs_edge */
    uint64_t n_edges;

    uint8_t *split;             /* NULL until a set is read */
    GS_ARRAY(uint8_t) row_sets; /* by node, from a table of nodes that has such columns */
    uint32_t n_row_sets;
    bool chose_split; /* among several, so that --split had a meaning */

    bool has_split,
        has_set_files; /* once finished; options give sets for whichever type has labels */

    GS_ARRAY(int64_t) times; /* by node; GS_NO_TIME where none was given */
    uint32_t n_times;
    uint32_t *parts;   /* by node, if the data came in parts */
    uint32_t *numbers; /* once finished, each node's final number; NULL if it is the same */

    struct gs_typed_builder
        *typed; /* for formats that declare types; only the first builder has it */
    struct gs_relation_input *relation; /* or NULL; it takes the tables and arrays of edges */

    uint64_t skipped;
    char notes[768]; /* choices that the user should hear of */
};

static inline struct gs_builder gs_builder_init(struct gs_pack_graph_params *p)
{
    return (struct gs_builder){ .p = p, .coder.options = &p->columns };
}

/* Whether the user asked for a new split, so that the data's own is not to be read. */
static inline bool gs_builder_ignores_sets(const struct gs_builder *b)
{
    return b->p->split_ratio || b->p->stratify || b->p->per_class || b->p->split_by ||
           b->p->link_split;
}

/* Note that `file` has a row per node, in the nodes' order; or fail if it cannot have. */
GS_MUST_USE int gs_builder_rows(struct gs_builder *b, uint64_t rows, const char *file,
                                struct gs_err *err);

/* The node with this id. On failure the caller adds the file and line. */
GS_MUST_USE int gs_builder_node(struct gs_builder *b, struct gs_field id, uint32_t *node,
                                struct gs_err *err);

/* Likewise for a field of a table's present row, whose place the message names. */
GS_MUST_USE int gs_builder_node_in(struct gs_builder *b, const struct gs_table *table,
                                   size_t column, uint32_t *node, struct gs_err *err);

/* Put the node in a set, once all nodes are known. On failure the caller adds the file. */
GS_MUST_USE int gs_builder_add_to_set(struct gs_builder *b, uint32_t node, enum gs_split set,
                                      struct gs_err *err);

/* Likewise while nodes are still being read. */
GS_MUST_USE int gs_builder_row_set(struct gs_builder *b, uint32_t node, enum gs_split set,
                                   struct gs_err *err);

GS_MUST_USE int gs_builder_edge(struct gs_builder *b, uint32_t source, uint32_t target,
                                struct gs_err *err);

/* Call `visit` on the edges so far, a block at a time. If `changes`, keep what it writes. */
typedef int gs_edge_visitor(struct gs_edge *edges, size_t count, void *context, struct gs_err *err);
GS_MUST_USE int gs_builder_visit_edges(struct gs_builder *b, gs_edge_visitor *visit, void *context,
                                       bool changes, struct gs_err *err);

/* Set the bit of each source so far in bits[0], and of each target in bits[1]. */
GS_MUST_USE int gs_builder_mark_ends(struct gs_builder *b, uint64_t *bits[2], struct gs_err *err);

GS_MUST_USE int gs_builder_time(struct gs_builder *b, uint32_t node, int64_t time,
                                struct gs_err *err);

/* From now on a new id is an error. */
static inline void gs_builder_close_ids(struct gs_builder *b)
{
    b->nodes.state = b->nodes.state == GS_IDS_OPEN ? GS_IDS_CLOSED : b->nodes.state;
}

/* Say that the rows of features so far, from `file`, are all the nodes that there are. */
GS_MUST_USE int gs_builder_close_nodes(struct gs_builder *b, const char *file, struct gs_err *err);

GS_PRINTF(2) void gs_builder_note(struct gs_builder *b, const char *fmt, ...);

/* Put nodes and classes in order and move everything to `graph`. Its `split` is filled in, with
 * GS_UNSPLIT if no set was read. Free both even after failure. */
GS_MUST_USE int gs_builder_finish(struct gs_builder *b, struct gs_graph *graph,
                                  struct gs_edge_counts *changes, struct gs_err *err);

/* Then, in this order: split it unless sets were read; code and scale its features; and, once it
 * has its edges, add the features of degrees and give the text of the schema. For that last step
 * the builder may be one type of the graph. */
GS_MUST_USE int gs_builder_finish_split(struct gs_builder *b, struct gs_graph *graph,
                                        struct gs_err *err);
GS_MUST_USE int gs_builder_finish_features(struct gs_builder *b, struct gs_graph *graph,
                                           struct gs_err *err);
GS_MUST_USE int gs_builder_finish_schema(struct gs_builder *b, struct gs_graph *graph,
                                         uint32_t type, char **schema, struct gs_err *err);

/* Check the options of the split before anything is read. */
GS_MUST_USE int gs_split_options_check(const struct gs_pack_graph_params *p, struct gs_err *err);

void gs_builder_free(struct gs_builder *b);

#endif
