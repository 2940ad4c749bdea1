/* The family of the kernel table behind kernel/product.h: bfloat16, and products that skip zeros.
 */
#ifndef GS_KERNEL_MATRIX_H
#define GS_KERNEL_MATRIX_H

#include "kernel/bf16.h"
#include "kernel/gemm.h"

/* c[m][n] = a[m][k] * b[k][n], plus c itself if `add`; k > 0. In bfloat16, the entries of a and b
 * are rounded first; their products are then exact, and are summed in float32. */
struct gs_product {
    float *c;
    size_t stride;
    struct gs_operand a, b;
    size_t m, n, k;
    bool add;
    enum gs_precision precision;
};

/* The operand from entry (row, column) on. */
static inline struct gs_operand gs_operand_from(struct gs_operand x, size_t row, size_t column)
{
    x.at += x.transposed ? column * x.stride + row : row * x.stride + column;
    return x;
}

struct gs_matrix_kernels {
    void (*narrow)(gs_bf16 *to, const float *from, size_t n);
    /* to = from, rounded to bfloat16; they may be the same array */
    void (*round)(float *to, const float *from, size_t n);
    /* For an `a` that is mostly zeros. They are skipped, whatever they would have multiplied. */
    void (*skipping)(const struct gs_product *p);
    /* In bfloat16, by the processor's own instruction; NULL where it has none. */
    void (*paired)(const struct gs_product *p);
};

#endif
