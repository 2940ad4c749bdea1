/* Exact inference: every layer for all nodes, from all their neighbours in the original graph. */
#ifndef GS_GNN_INFER_H
#define GS_GNN_INFER_H

#include "gnn/fetch.h"
#include "gnn/sage.h"

/* Zeroed, it is ready. */
struct gs_inference {
    /* By own node. */
    GS_ARRAY(uint32_t) predictions;
    GS_ARRAY(float) losses;    /* 0 without a label */
    GS_ARRAY(float) entropies; /* over log(classes), so from 0 to 1 */

    struct gs_fetch fetch;
    GS_ARRAY(float) hidden[2], messages, tiles;
    GS_ARRAY(uint64_t) offsets;
    GS_ARRAY(uint32_t) sources;
};

/* Collective. A rank fetches the neighbours of `chunk` nodes at a time, rounded up to whole tiles,
 * so that bounds memory and changes no result. Fails if a logit is not finite. */
GS_MUST_USE int gs_infer(struct gs_inference *inference, const struct gs_sage *sage,
                         const struct gs_graph_share *graph, uint64_t chunk, struct gs_err *err);

/* Over a whole split. The means are NaN if it is empty. */
struct gs_score {
    uint64_t count;
    double accuracy, loss;
};

/* Collective. */
GS_MUST_USE int gs_infer_score(const struct gs_inference *inference,
                               const struct gs_graph_share *graph, enum gs_split split,
                               struct gs_score *score, struct gs_err *err);

void gs_inference_free(struct gs_inference *inference);

#endif
