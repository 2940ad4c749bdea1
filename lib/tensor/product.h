/* Matrix products. In bfloat16 the operands are rounded, and sums are kept in float32. A device
 * leaves out the rounding where it has nothing to gain by it. */
#ifndef GS_TENSOR_PRODUCT_H
#define GS_TENSOR_PRODUCT_H

#include "kernel/operands.h"
#include "tensor/buffer.h"

/* Call before the first product, and outside any parallel loop. */
GS_MUST_USE int gs_products_init(struct gs_err *err);

/* c[rows][n] = a[rows][k] b[k][n], plus c itself if `add`; k > 0. `sparse_a` says that `a` is
 * mostly zeros, as after a ReLU; they may then be skipped, whatever they would have multiplied. */
struct gs_matmul {
    size_t rows, n, k;
    float *c;
    struct gs_operand a, b;
    bool add, sparse_a;
    enum gs_precision precision;
    const float *bias; /* NULL, or [n] to add to each row, without `add` */
};
GS_DECLARE_OP(gs_matmul);

/* Products c[m][n] = a[m][k] b[k][n], plus c itself if `add`; k > 0. They are numbered along two
 * axes, and a step along each moves so many floats in each tensor. No two write one place. */
struct gs_batched_matmul {
    size_t m, n, k, counts[2];
    float *c;
    size_t c_stride;
    struct gs_operand a, b;
    size_t c_steps[2], a_steps[2], b_steps[2];
    bool add;
    enum gs_precision precision;
};
GS_DECLARE_OP(gs_batched_matmul);

/* For y = x w': dw[out][in] = dy[rows][out]' x[rows][in], plus dw itself if `add`. */
struct gs_weight_gradient {
    size_t rows, out, in;
    float *dw;
    const float *dy, *x;
    bool add, sparse_dy;
    enum gs_precision precision;
};
GS_DECLARE_OP(gs_weight_gradient);

/* y[columns][rows] = x[rows][columns]', plus y itself if `add` */
struct gs_transpose {
    size_t rows, columns;
    float *y;
    const float *x;
    bool add;
};
GS_DECLARE_OP(gs_transpose);

#endif
