/* A rank's features of one type: dense rows, with copies of other ranks' most wanted ones, or,
 * where nearly all are zero, lists of columns. */
#ifndef GS_GNN_FEATURES_FEATURES_H
#define GS_GNN_FEATURES_FEATURES_H

#include "gnn/features/cache.h"
#include "gnn/sample/block.h"
#include "gnn/sample/topology.h"

struct gs_features {
    const struct gs_own_nodes *nodes;
    bool sparse;
    struct gs_lists lists; /* if so: each own node's columns, weighted by their values */
    struct gs_rows rows;   /* if not: a row for each own node, then any copies that follow those */
    struct gs_cache cache;
    bool streamed; /* a device has no space for `rows`, and is sent those that it reads */

    /* Those two are in buffers, and these on the host. */
    struct gs_rows host_rows;
    void *table;
    uint64_t *offsets;
    uint32_t *columns;
    float *values;
    void *device_table;
};

/* Collective. Read them from the graph's set, rounded to `precision`. Unless they must be `dense`,
 * the entire graph decides, so that all ranks compute alike. Free them even after failure. */
GS_MUST_USE int gs_features_read(struct gs_features *features, const struct gs_own_nodes *nodes,
                                 struct gs_set *set, enum gs_precision precision, bool dense,
                                 struct gs_cache_params cache, struct gs_err *err);

/* The features of some own nodes, in buffers. Zeroed, it is ready. */
struct gs_feature_batch {
    GS_BUFFER(float) dense;
    GS_ARRAY(float) host_dense;
    struct gs_block sparse; /* each node's columns, weighted by their values */
};

/* Fill `dense` or `sparse` for the nodes with these rows, which are on the host. */
GS_MUST_USE int gs_features_gather(struct gs_feature_batch *batch,
                                   const struct gs_features *features, const uint32_t *nodes,
                                   size_t count, struct gs_err *err);
void gs_feature_batch_free(struct gs_feature_batch *batch);

/* Collective. The root mean square of the Euclidean norms of the training nodes' rows. */
GS_MUST_USE int gs_features_training_norm(const struct gs_features *features, double *norm,
                                          struct gs_err *err);

void gs_features_free(struct gs_features *features);

#endif
