/* Files with a row for every node, in original order and under the user's names. Both functions
 * are collective, and commit `out`, which only rank 0 has. `set` is the graph's. */
#ifndef GS_GNN_NODE_TABLES_H
#define GS_GNN_NODE_TABLES_H

#include "gnn/infer.h"
#include "shard/output.h"

GS_MUST_USE int gs_write_predictions(struct gs_output *out, const struct gs_inference *inference,
                                     struct gs_set *set, const struct gs_names *classes,
                                     struct gs_err *err);

/* An array if `path` ends in ".npy", and otherwise a table. */
GS_MUST_USE int gs_write_embeddings(struct gs_output *out, const char *path,
                                    const struct gs_inference *inference, struct gs_set *set,
                                    struct gs_err *err);

#endif
