/* Runs a network on batches. Whatever it writes lies in one arena, at offsets that depend on the
 * batch's shape alone. */
#ifndef GS_NN_WORKSPACE_H
#define GS_NN_WORKSPACE_H

#include "nn/trace.h"
#include "tensor/optimizer.h"

/* Zeroed, it is ready. It serves one network, and keeps the plans of the latest batch shapes. */
struct gs_workspace {
    struct gs_plan plans[32], *plan;
    uint32_t planned;
    GS_BUFFER(float) arena;
    uint32_t replicas; /* of the arena (tensor/buffer.h); its owner may set this first */

    /* Of the last forward pass. The arrays are [outputs][classes]; only training has the second. */
    const struct gs_net_input *batch;
    const float *weights;
    float *logits, *dlogits;
};

/* The weights are a buffer. In training, batch norm updates its running values there. */
GS_MUST_USE int gs_net_forward(const struct gs_net *net, struct gs_workspace *work,
                               const float *weights, const struct gs_net_input *batch,
                               struct gs_err *err);

/* From work->dlogits, which it overwrites, set the gradient of every weight. Unless `lookups` is
 * NULL, embeddings may get sparse gradients, which are appended to it and last until the next pass.
 */
void gs_net_backward(struct gs_workspace *work, float *gradients, struct gs_lookups *lookups);

void gs_workspace_free(struct gs_workspace *work);

#endif
