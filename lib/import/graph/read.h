/* Reads a graph's features, labels, edges and sets from tables and .npy arrays. */
#ifndef GS_IMPORT_GRAPH_READ_H
#define GS_IMPORT_GRAPH_READ_H

#include "import/graph/builder.h"

/* One part of a graph, and the file that holds it. */
struct gs_graph_input {
    enum gs_input_kind kind;
    enum gs_split set;        /* for GS_INPUT_SETS */
    struct gs_source *source; /* where the file is an archive of arrays */
    struct gs_stream *stream; /* where it is not */
    struct gs_field start;    /* its first bytes, if it is text */
    enum gs_edge_format edge_format;
};

GS_MUST_USE int gs_builder_read(struct gs_builder *b, const struct gs_graph_input *in,
                                struct gs_err *err);

/* Likewise for a file of a source. GS_NO_NAME reads nothing. */
GS_MUST_USE int gs_builder_file(struct gs_builder *b, struct gs_source *source, uint32_t file,
                                enum gs_input_kind kind, enum gs_split set, struct gs_err *err);

/* A column or an array with a time for each node, in their order. */
GS_MUST_USE int gs_builder_read_times(struct gs_builder *b, struct gs_stream *in,
                                      struct gs_err *err);

/* Choose a table's source and target: those `given`, unless that is NULL. Yields 1 if the user or
 * the header has named them, 0 if they are only the first, or -1. */
GS_MUST_USE int gs_edge_table_ends(const struct gs_table *t, const char *given, size_t ends[2],
                                   struct gs_err *err);

/* The nodes that the next items of an array name. `count` is at most 1024. */
GS_MUST_USE int gs_builder_nodes_of(struct gs_builder *b, struct gs_npy *a, uint32_t *nodes,
                                    size_t count, struct gs_err *err);

/* Open the one file of the source that matches the pattern; none or several is a failure. */
GS_MUST_USE int gs_builder_open(struct gs_stream **in, struct gs_source *source,
                                const char *pattern, struct gs_err *err);

/* Call `read` on such a file, as a table in the dialect of edges. */
GS_MUST_USE int
gs_builder_table(struct gs_builder *b, struct gs_source *source, const char *pattern,
                 int (*read)(struct gs_builder *, struct gs_table *, struct gs_err *),
                 struct gs_err *err);

/* As gs_builder_open, for an archive inside the source. */
GS_MUST_USE int gs_builder_open_archive(struct gs_source **inner, struct gs_source *source,
                                        const char *pattern, struct gs_err *err);

/* Say that all tables have commas and no header, and that their columns go by position. */
void gs_builder_expect_bare_csv(struct gs_builder *b);

/* How each kind of input is read. */
struct gs_input_reader {
    int (*table)(struct gs_builder *b, struct gs_table *t, struct gs_err *err);
    int (*array)(struct gs_builder *b, struct gs_npy *a, struct gs_err *err);
};

extern const struct gs_input_reader gs_feature_reader, gs_label_reader, gs_edge_reader,
    gs_set_reader;

#endif
