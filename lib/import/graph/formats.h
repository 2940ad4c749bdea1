/* The formats of graphs. Each has a file in formats/ and a row in formats.c. */
#ifndef GS_IMPORT_GRAPH_FORMATS_H
#define GS_IMPORT_GRAPH_FORMATS_H

#include "import/graph/read.h"

/* A folder or archive that holds a complete data set. */
struct gs_graph_layout {
    const char *files[2]; /* patterns that it has files for; or, if that is not enough: */
    bool (*matches)(const struct gs_source *source);
    int (*read)(struct gs_builder *b, struct gs_source *source, struct gs_err *err);
    bool has_columns; /* it takes --label-column and --feature-columns */
    bool has_parts;   /* its nodes were renumbered, so it takes --id-column too */
};

/* A file that holds a sparse matrix of edges, features or labels, or lists of neighbours. */
struct gs_matrix_format {
    bool (*matches)(const struct gs_graph_input *in);
    int (*read)(struct gs_builder *b, const struct gs_graph_input *in, struct gs_err *err);
    bool counts_from_one;
    bool has_ids; /* as a table has, where a matrix numbers its rows */
};

extern const struct gs_graph_layout gs_ogb_typed_layout, gs_npz_typed_layout, gs_ogb_layout,
    gs_graphsaint_layout, gs_dgl_csv_layout, gs_distdgl_layout, gs_linqs_layout, gs_tu_layout,
    gs_npz_layout;
extern const struct gs_matrix_format gs_scipy_format, gs_matrix_market_format, gs_metis_format,
    gs_adjacency_list_format;

/* Read a file that an option names, in any format. NULL reads nothing. */
GS_MUST_USE int gs_builder_read_path(struct gs_builder *b, const char *path,
                                     enum gs_input_kind kind, enum gs_split set,
                                     struct gs_err *err);

/* Likewise the features and the labels. */
GS_MUST_USE int gs_builder_read_nodes(struct gs_builder *b, struct gs_err *err);

/* Read `source`, which is a complete data set or the edges, and the files that options name. */
GS_MUST_USE int gs_builder_read_all(struct gs_builder *b, struct gs_source *source,
                                    struct gs_err *err);

#endif
