/* The family of the kernel table for the layers of lib/nn, and for summing their updates. */
#ifndef GS_KERNEL_NEURAL_H
#define GS_KERNEL_NEURAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A matrix whose entry (i, j) is at[rows[i] + columns[j]]. The patches of an image form one, so
 * a convolution is a product that copies nothing; swapping the two tables transposes it. */
struct gs_grid {
    const float *at;
    const uint32_t *rows, *columns;
};

/* A sparse matrix: row i has the entries from starts[i] up to starts[i + 1]. An entry's place is
 * where the row that it multiplies starts in the other matrix. */
struct gs_sparse {
    const uint32_t *starts, *places;
    const float *values;
};

/* If an entry is not finite, neither is `squares`. */
struct gs_moments {
    double sum, squares;
    float largest; /* in absolute value */
};

enum { GS_DIGIT_BITS = 31, GS_WIDEST_PANEL = 16 };

static inline size_t gs_packed_floats(size_t n, size_t k)
{
    return (n + GS_WIDEST_PANEL - 1) / GS_WIDEST_PANEL * GS_WIDEST_PANEL * k;
}

struct gs_neural_kernels {
    /* c[m][n] = a[m][k] * b[k][n], plus c itself if `add`; k > 0. Row i of c starts at c_rows[i].
     * With `add`, rows of c may overlap. */
    void (*product)(float *c, const uint32_t *c_rows, struct gs_grid a, const float *b,
                    size_t b_stride, size_t m, size_t n, size_t k, bool add);
    /* c[m][n] += a * b, likewise */
    void (*sparse_product)(float *c, const uint32_t *c_rows, struct gs_sparse a, const float *b,
                           size_t m, size_t n);
    /* Copy b[k][n], or the transpose of b[n][k], into a layout that only the same table's
     * `packed_product` reads. That takes gs_packed_floats(n, k). */
    void (*pack)(float *packed, const float *b, size_t n, size_t k, bool transposed);
    /* c[m][n] += a[m][k] * b, for few rows and a matrix that is used again and again. `reversed`
     * reads it from its other end, and changes no result. */
    void (*packed_product)(float *c, const float *a, const float *packed, size_t m, size_t n,
                           size_t k, bool reversed);
    /* to[columns][rows] = the transpose of from[rows][columns] */
    void (*transpose)(float *to, size_t to_stride, const float *from, size_t from_stride,
                      size_t rows, size_t columns);
    /* y and x may be the same array. */
    void (*sigmoid)(float *y, const float *x, size_t n);
    void (*tanh)(float *y, const float *x, size_t n);
    /* Where x[i] > best[i], or everywhere if `first`: best[i] = x[i], where[i] = at + i */
    void (*keep_larger)(float *best, uint32_t *where, const float *x, uint32_t at, size_t n,
                        bool first);
    struct gs_moments (*moments)(const float *x, size_t n);
    /* Cut the whole part of x * scale into two signed digits, and add them. The product must be
     * exact in a double, and below 2^(2 * GS_DIGIT_BITS). */
    void (*add_digits)(int64_t *high, int64_t *low, const float *x, double scale, size_t n);
};

#endif
