/* The updates that optimisers are made of, on vectors of `count` floats. */
#ifndef GS_TENSOR_OPTIMIZER_H
#define GS_TENSOR_OPTIMIZER_H

#include "kernel/operands.h"
#include "tensor/buffer.h"

/* How the second moment v follows the gradient g. */
enum gs_second_moment {
    GS_MEAN_SQUARE, /* beta2 v + rest2 g^2 */
    GS_YOGI,        /* v - rest2 g^2 sign(v - g^2) */
    GS_SUM_SQUARES, /* v + g^2 */
    GS_MAX_NORM     /* max(beta2 v, |g| + epsilon), which is itself the divisor */
};

/* Adam's update (struct gs_adam_step), with any second moment. */
struct gs_adaptive_update {
    size_t count;
    float *w, *m, *v, *g;
    float *peak; /* if not NULL, the largest v so far, which divides in place of v */
    enum gs_second_moment rule;
    struct gs_adam_step step;
    float floor;    /* is added to v first */
    bool direction; /* leave w alone, and set g to what would have been subtracted from it */
};
GS_DECLARE_OP(gs_adaptive_update);

/* Adam's update of the distinct rows `items` of [][width] tables. The gradient of the ith starts at
 * g[i g_stride]. */
struct gs_sparse_adam {
    size_t rows, width;
    const uint32_t *items;
    float *w, *m, *v;
    const float *g;
    size_t g_stride;
    struct gs_adam_step step;
};
GS_DECLARE_OP(gs_sparse_adam);

/* y = r (d + decay w), with the trust ratio
 *     r = min(most, factor min(|w|, most_norm) / (|d| + decay |w| + epsilon)),
 * or r = `otherwise` if either norm is zero. y may be d. */
struct gs_trust_scale {
    size_t count;
    float *y;
    const float *d, *w;
    double factor, decay, epsilon, most, most_norm, otherwise;
};
GS_DECLARE_OP(gs_trust_scale);

/* Scale g down to the norm `limit`, unless that is 0. Then totals[0] += the sum of g, and
 * totals[1] += the sum of its squares, which is not finite if an entry was not. Such a g
 * becomes zero. */
struct gs_clip_norm {
    size_t count;
    float *g;
    double limit, *totals;
};
GS_DECLARE_OP(gs_clip_norm);

/* The rows that a batch has looked up in a table[rows][width], which starts at `offset` in a flat
 * vector. Indices may repeat, and those outside the table do not count.
 *
 * The gradient of all other rows is zero. The CPU neither writes nor reads those zeros, and a
 * device does both, so only these two operations may be given such a gradient. */
struct gs_lookup {
    size_t offset, rows, width, count;
    const float *indices;
};

struct gs_lookups {
    size_t count;
    struct gs_lookup at[16]; /* by rising offset */
};

/* Make the table's gradient zero. */
struct gs_zero_lookup {
    float *g;
    struct gs_lookup lookup;
};
GS_DECLARE_OP(gs_zero_lookup);

/* gs_clip_norm, and then w -= rate g. It may overwrite g. `lookups` is in the host's memory. */
struct gs_sparse_descent {
    struct gs_clip_norm clip;
    float *w, rate;
    const struct gs_lookups *lookups;
};
GS_DECLARE_OP(gs_sparse_descent);

#endif
