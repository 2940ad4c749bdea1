/* Losses on one row of logits. Each returns its value, and adds `weight` times its gradient with
 * respect to the logits to `gradient`, unless that is NULL. */
#ifndef GS_NN_LOSS_H
#define GS_NN_LOSS_H

#include <stdint.h>

/* A row of logits with its softmax. */
struct gs_softmax {
    const float *logits, *p;
    float log_sum; /* log p[c] = logits[c] - log_sum */
    uint32_t classes;
};

/* Keeps both arrays, and fills `p`. */
struct gs_softmax gs_softmax(const float *logits, float *p, uint32_t classes);

/* The first class with the largest logit. */
uint32_t gs_argmax(const float *logits, uint32_t classes);

/* -log p[label] */
float gs_cross_entropy(const struct gs_softmax *s, uint32_t label, float weight, float *gradient);

/* -sum p log p */
float gs_entropy(const struct gs_softmax *s, float weight, float *gradient);

/* KL(p || q), with a gradient for each side. */
float gs_divergence(const struct gs_softmax *p, const struct gs_softmax *q, float weight,
                    float *p_gradient, float *q_gradient);

#endif
