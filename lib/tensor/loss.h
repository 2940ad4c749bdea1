/* Losses on [rows][classes] logits, with their gradients. */
#ifndef GS_TENSOR_LOSS_H
#define GS_TENSOR_LOSS_H

#include "tensor/buffer.h"

/* With `labels`, the loss of a row z is -w[label] log softmax(z)[label]. With `flags`, it is the
 * mean over the classes of -w[c] log sigmoid(z[c]) where the flag is set, and of -log
 * sigmoid(-z[c]) where it is not. Row i has the targets at items[i], or at i if `items` is NULL. */
struct gs_cross_entropy {
    size_t rows, classes;
    const float *logits;
    const int32_t *labels; /* below 0 where a row has no target, and so no loss; may be NULL */
    const uint8_t *flags;  /* [][classes] or NULL */
    const uint32_t *items;
    const float *class_weights; /* w; NULL for all ones */

    /* Any output may be NULL. */
    float *dlogits; /* scale * the gradient, plus itself if `add` */
    float scale;
    bool add;
    float *losses; /* [rows] */
    float *hits; /* [rows]: 1 if the largest logit is the label's; or the mean of the flags' hits */

    const uint32_t *divisor; /* of the scale, or NULL */
    float smoothing;         /* this share of a label is spread evenly over all classes */
};
GS_DECLARE_OP(gs_cross_entropy);

/* dlogits = the gradient of -targets . log softmax(z / temperature), for each row z. A row of
 * targets is a distribution times the row's weight. */
struct gs_soft_cross_entropy {
    size_t rows, classes;
    float *dlogits;
    const float *logits, *targets;
    float temperature;
};
GS_DECLARE_OP(gs_soft_cross_entropy);

/* The loss of a row is the mean of (y - target)^2 over its columns. The other members are those of
 * gs_cross_entropy. */
struct gs_squared_error {
    size_t rows, width;
    const float *y, *targets;
    const int32_t *labels;
    const uint32_t *items;
    float *dy, scale;
    bool add;
    float *losses;
    const uint32_t *divisor;
};
GS_DECLARE_OP(gs_squared_error);

#endif
