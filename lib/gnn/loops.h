/* GCN and GAT give each node exactly one self-loop, whatever the graph has. */
#ifndef GS_GNN_LOOPS_H
#define GS_GNN_LOOPS_H

#include "gnn/fetch.h"

/* Zeroed, it is ready. */
struct gs_loop_scratch {
    struct gs_block spare;
    struct gs_fetch fetch;
};

/* Put each target at the head of its list, and take it out of the rest. `below` is the block
 * before, or NULL for block 0.
 *
 * If the view has degrees this is collective, and also gives GCN's weights: 1 / sqrt(D_u D_v), and
 * for the neighbours drawn, times the number that each of them stands for. */
GS_MUST_USE int gs_block_close(struct gs_block *block, const struct gs_block *below,
                               const struct gs_view *view, const struct gs_graph_share *graph,
                               struct gs_loop_scratch *scratch, struct gs_err *err);

void gs_loop_scratch_free(struct gs_loop_scratch *scratch);

#endif
