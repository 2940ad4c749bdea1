/* The two families of the kernel table that knowledge-graph embeddings use. */
#ifndef GS_KERNEL_KGE_H
#define GS_KERNEL_KGE_H

#include <stdint.h>

#include "kernel/gemm.h"

/* How well a query fits a candidate: their dot product, or minus a distance between them.
 * GS_MODULI adds up the moduli of complex differences; rows hold real parts, then imaginary. */
enum gs_measure { GS_DOT, GS_L1, GS_L2, GS_MODULI };

enum { GS_PANEL = 64 };

/* The floats that `pack` needs. */
static inline size_t gs_panel_floats(size_t n, size_t width)
{
    return (n + GS_PANEL - 1) / GS_PANEL * GS_PANEL * width;
}

struct gs_span {
    const void *at;
    size_t size;
};

/* Memory that the caller will soon need. A kernel that is busy with arithmetic draws it into the
 * cache meanwhile, and takes off what it has drawn. Zeroed, it is empty. */
struct gs_ahead {
    size_t next, count;
    struct gs_span spans[512];
};

/* It is only advice, so what does not fit is dropped. */
static inline void gs_ahead_add(struct gs_ahead *ahead, const void *at, size_t size)
{
    if (size > 0 && ahead->count < sizeof ahead->spans / sizeof *ahead->spans)
        ahead->spans[ahead->count++] = (struct gs_span){ at, size };
}

/* Many queries against many candidates. Rows of `width` floats lie end to end, and `ahead`
 * may be NULL.
 *
 * A result of `scores` or `product` depends on its own operands alone, not on the shape of the call
 * or its place in it. Equal rows therefore tie exactly, which a BLAS does not promise. */
struct gs_compare_kernels {
    /* Transpose n rows into panels, in a layout that only the same table's `scores` reads. */
    void (*pack)(float *panels, const float *rows, size_t n, size_t width);
    /* out[i * stride + j] = the measure of query i and packed row j. Not for GS_L2: see
     * embedding.distances. */
    void (*scores)(enum gs_measure measure, float *out, size_t stride, const float *queries,
                   size_t m, const float *panels, size_t n, size_t width, struct gs_ahead *ahead);
    /* For GS_L1 and GS_MODULI: add the gradients of the sum of g[i * stride + j] * score(i, j). */
    void (*distance_backward)(enum gs_measure measure, float *d_queries, float *d_rows,
                              const float *g, size_t stride, const float *queries, size_t m,
                              const float *rows, size_t n, size_t width);
    /* c[m][n] = a[m][k] * b[k][n], plus c itself if `add`; k > 0 */
    void (*product)(float *c, struct gs_operand a, const float *b, size_t m, size_t n, size_t k,
                    bool add, struct gs_ahead *ahead);
};

struct gs_dropout;

/* weight * the sum of |x|^power over a row; none if `power` is 0. */
struct gs_penalty {
    float weight;
    uint32_t power;
};

struct gs_slot_sums {
    float powers;  /* of the row, without the weight */
    float squares; /* of the gradient */
};

/* One row of an embedding table, or of scores, at a time. */
struct gs_embedding_kernels {
    /* The measure of one pair. It may round otherwise than compare.scores. */
    float (*measure)(enum gs_measure measure, const float *a, const float *b, size_t n);
    /* y = p * a + q * b, where y may be either */
    void (*blend)(float *y, float p, const float *a, float q, const float *b, size_t n);
    /* y = scale * a * b entry by entry, plus y itself if `add` */
    void (*hadamard)(float *y, float scale, const float *a, const float *b, size_t n, bool add);
    /* y[i] = cos(pi * scale * x[i]), y[n + i] = the sine */
    void (*phasors)(float *y, const float *x, size_t n, float scale);
    /* y = x after dropout; they may be the same array */
    void (*dropout)(float *y, const float *x, size_t n, uint32_t key,
                    const struct gs_dropout *dropout);
    /* The gradient of a row x is g, and that of its penalty. y = this, plus y itself if `add`.
     * y may be g. */
    struct gs_slot_sums (*slot)(float *y, const float *g, const float *x, size_t n,
                                struct gs_penalty penalty, bool add);
    /* squares += g^2, then w -= rate * g / (sqrt(squares) + GS_ADAGRAD_EPSILON) */
    void (*adagrad)(float *w, float *squares, const float *g, size_t n, float rate);

    float (*largest)(const float *x, size_t n);
    /* y = factor * exp(scale * (x - top)), where no x exceeds `top` and scale > 0.
     * Returns the sum of y. */
    float (*exponentials)(float *y, const float *x, size_t n, float top, float scale, float factor);
    /* Returns the sum of w * softplus(x + shift), and multiplies w by its derivative times
     * `factor`. */
    float (*softplus)(float *w, const float *x, size_t n, float shift, float factor);
    /* Turn x from a query's dot products into its GS_L2 scores, given the squared lengths of both
     * sides. Where more than three bits would cancel, x = 1 instead. Returns whether any did. */
    bool (*distances)(float *x, float square, const float *squares, size_t n);
    /* For GS_L2, where score = -distance: g /= distance, or g = 0 where that is 0. Adds the new g
     * to `column_sums`, and returns its sum. */
    float (*per_distance)(float *g, float *column_sums, const float *scores, size_t n);
    /* counts[0] += how many x exceed `mark`; counts[1] += how many equal it; n < 2^31 */
    void (*tally)(uint64_t counts[2], const float *x, size_t n, float mark);
};

#define GS_ADAGRAD_EPSILON 1e-10F

#endif
