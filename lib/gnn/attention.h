/* GAT's weighted sum of messages, forward and backward. */
#ifndef GS_GNN_ATTENTION_H
#define GS_GNN_ATTENTION_H

#include "gnn/net.h"

struct gs_attention {
    const struct gs_gnn_layer *layer;
    const struct gs_block *block; /* closed; its sources are places among the messages */
    struct gs_rows messages;      /* the rows times the layer's matrix */
    float scale;                  /* of the messages */
    struct gs_dropout dropout;
    uint64_t key;

    /* [edges][heads], from forward to backward: the softmax before dropout. Its sign is that of
     * the score, which the derivative of the leaky ReLU needs. */
    float *shares;
};

/* On the calling thread, add to the outputs of `rows` targets from `first` on. */
void gs_attend(const struct gs_attention *a, float *out, size_t first, size_t rows);

/* Zeroed, it is ready. */
struct gs_attention_scratch {
    GS_ARRAY(float) edges, targets, sources;
};

/* Add to the gradients of the attention vectors, and to to_messages[sources]. */
GS_MUST_USE int gs_attend_back(const struct gs_attention *a, const float *to_out,
                               float *to_messages, size_t sources,
                               struct gs_attention_scratch *scratch, struct gs_algebra *algebra,
                               struct gs_err *err);

void gs_attention_scratch_free(struct gs_attention_scratch *scratch);

#endif
