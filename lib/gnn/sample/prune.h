/* Takes out of a sample whatever only unwanted seeds need. All seeds keep their rows, so the
 * outputs stay in their places; those of unwanted seeds are finite, and mean nothing. */
#ifndef GS_GNN_SAMPLE_PRUNE_H
#define GS_GNN_SAMPLE_PRUNE_H

#include "gnn/sample/block.h"
#include "gnn/sample/target.h"

struct gs_pruner {
    const struct gs_graph_types *types;
    const struct gs_target *target; /* of nodes */
    bool self_loops;                /* each list starts with one, which stays */

    /* Scratch by type, which starts zeroed. */
    GS_ARRAY(uint8_t) distances[GS_MAX_TYPES];
    GS_ARRAY(uint32_t) places[GS_MAX_TYPES];
};

/* wanted[i] is 1 or 0 for seed i. The blocks are on the host, and are uploaded again. */
GS_MUST_USE int gs_sample_prune(struct gs_pruner *pruner, struct gs_gnn_sample *sample,
                                const uint8_t *wanted, struct gs_err *err);

void gs_pruner_free(struct gs_pruner *pruner);

#endif
