/* The losses of tensor/sampled.h, for one example. */
#ifndef GS_TENSOR_CPU_SAMPLED_LOSS_H
#define GS_TENSOR_CPU_SAMPLED_LOSS_H

#include "tensor/sampled.h"

struct gs_example_scores {
    float positive, weight;
    const float *negatives;
    size_t count;
    size_t masked; /* how many of them are -INFINITY, and take no part */
    uint32_t key;  /* of the rounding of small shares */
};

/* Add the example's loss to the batch's sums. Sets g[count] to the gradient of the batch's loss by
 * the negatives' scores, and returns that by the positive's. */
float gs_example_loss(const struct gs_sampled_step *p, const struct gs_example_scores *s, float *g);

#endif
