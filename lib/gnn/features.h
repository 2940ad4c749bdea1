/* A rank's features, as dense rows or, where nearly all are zero, as lists of columns. */
#ifndef GS_GNN_FEATURES_H
#define GS_GNN_FEATURES_H

#include "data/graph_share.h"
#include "kernel/kernel.h"

struct gs_features {
    const struct gs_graph_share *graph;
    bool sparse;
    struct gs_lists lists; /* if so: each own node's columns, weighted by their values */

    uint64_t *offsets;
    uint32_t *columns;
    float *values;
};

/* Collective. The whole graph decides, so that all ranks compute alike. Sparse features take the
 * place of the share's dense ones. Free them even after failure. */
GS_MUST_USE int gs_features_init(struct gs_features *features, struct gs_graph_share *graph,
                                 struct gs_err *err);
void gs_features_free(struct gs_features *features);

#endif
