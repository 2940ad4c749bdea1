/* The CPU arithmetic that decides our speed, behind one table. The portable kernels fill it, and
 * vector kernels replace them where the processor allows. No kernel allocates or starts threads. */
#ifndef GS_KERNEL_KERNEL_H
#define GS_KERNEL_KERNEL_H

#include "base/error.h"
#include "base/random.h"
#include "kernel/functions.h"
#include "kernel/operands.h"
#include "kernel/winograd.h"

/* c[m][n] = a[m][k] * b[k][n], plus c itself if `add`; k > 0. In bfloat16, the entries of a and b
 * are rounded first; their products are then exact, and are summed in float32. */
struct gs_product {
    float *c;
    size_t stride;
    struct gs_operand a, b;
    size_t m, n, k;
    bool add;
    enum gs_precision precision;
    const float *bias; /* NULL, or [n] to add to each row, without `add` */
};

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

/* Lists of pairs: list i has those from starts[i] up to starts[i + 1]. A pair is where one row
 * starts in each of two arrays. */
struct gs_pairs {
    const uint32_t *starts, (*places)[2];
};

/* For each column: (x - centre) of_x + shift + z of_z */
struct gs_column_factors {
    const float *centre, *of_x, *shift, *of_z;
};

struct gs_span {
    const void *at;
    size_t size;
};

/* Memory that the caller will soon need. A kernel that is busy with arithmetic prefetches it
 * meanwhile, and removes what it has fetched. Zeroed, it is empty. */
struct gs_prefetch {
    size_t next, count;
    struct gs_span spans[512];
};

/* It is only advice, so what does not fit is dropped. */
static inline void gs_prefetch_add(struct gs_prefetch *ahead, const void *at, size_t size)
{
    if (size > 0 && ahead->count < sizeof ahead->spans / sizeof *ahead->spans)
        ahead->spans[ahead->count++] = (struct gs_span){ at, size };
}

struct gs_penalty_sums {
    float powers;  /* of the row, without the weight */
    float squares; /* of the gradient */
};

/* How lists of rows are combined: GS_SUM or GS_AVERAGE, plus GS_ADD to add to the output. */
enum { GS_SUM = 0, GS_AVERAGE = 1, GS_ADD = 2 };

enum { GS_SUBSETS = 16, GS_DIGIT_BITS = 31, GS_PANEL = 64, GS_WIDEST_BAND = 48 };

/* The floats that pack_panels and pack_bands write. */
static inline size_t gs_panel_floats(size_t n, size_t width)
{
    return (n + GS_PANEL - 1) / GS_PANEL * GS_PANEL * width;
}

static inline size_t gs_packed_floats(size_t n, size_t k)
{
    return (n + GS_WIDEST_BAND - 1) / GS_WIDEST_BAND * GS_WIDEST_BAND * k;
}

struct gs_kernels {
    const char *isa;

    /* elementwise.c. An output may be the same array as an input of its type. */

    /* y += a * x */
    void (*axpy)(float *y, float a, const float *x, size_t n);
    /* y = p * a + q * b */
    void (*axpby)(float *y, float p, const float *a, float q, const float *b, size_t n);
    /* Head h of y += weights[h] * head h of x. A `step` is the distance between an operand's heads:
     * their width, or 0 if one serves for all. */
    void (*head_axpy)(float *y, size_t y_step, const float *weights, const float *x, size_t x_step,
                      struct gs_heads heads);
    /* y = scale * a * b, plus y itself if `add` */
    void (*hadamard)(float *y, float scale, const float *a, const float *b, size_t n, bool add);
    /* y[i] = cos(pi * scale * x[i]), y[n + i] = the sine; y is not x */
    void (*phasors)(float *y, const float *x, size_t n, float scale);
    void (*dropout)(float *y, const float *x, size_t n, uint32_t key,
                    const struct gs_dropout *dropout);
    /* ReLU, then dropout. A NaN that is not dropped stays. */
    void (*relu_dropout)(float *row, size_t n, uint32_t key, struct gs_dropout dropout);
    /* Its derivative, from its output: gradient = output > 0 ? scale * gradient : 0 */
    void (*relu_dropout_backward)(float *gradient, const float *output, size_t n, float scale);
    /* Where x[i] > best[i], or everywhere if `first`: best[i] = x[i], where[i] = at + i */
    void (*running_max)(float *best, uint32_t *where, const float *x, uint32_t at, size_t n,
                        bool first);
    /* x *= factor, for x >= 0. A result below `least` then becomes 0 or `least`, at random and
     * without bias, by the numbers that dropout takes from `key`. */
    void (*sparsify)(float *x, size_t n, float factor, float least, uint32_t key);
    void (*to_bf16)(gs_bf16 *to, const float *from, size_t n);
    void (*round_to_bf16)(float *to, const float *from, size_t n);
    /* Cut the integer part of x * scale into two signed digits, and add them. The product must be
     * exact in a double, and below 2^(2 * GS_DIGIT_BITS). */
    void (*add_digits)(int64_t *high, int64_t *low, const float *x, double scale, size_t n);

    /* functions.c: y = f(a, b, c), where y may be an input. All three must be readable. */
    void (*apply)(struct gs_formula f, float *y, const float *a, const float *b, const float *c,
                  size_t n);

    /* norm.c. An output may be an input of its shape. */

    /* By column of [rows][n]: sums += a, products += a (x - centre). Without a, it is x - centre.
     */
    void (*centred_sums)(float *sums, float *products, const float *a, const float *x,
                         const float *centre, size_t rows, size_t n);
    /* y[rows][n] from x and z, as `f` says. z may be NULL. */
    void (*rescale_columns)(float *y, const float *x, const float *z, struct gs_column_factors f,
                            size_t rows, size_t n);
    /* One row of tensor/norm.h. The backward pass adds to dscale and dshift. */
    void (*layer_norm)(float *y, float *statistics, const float *x, const float *scale,
                       const float *shift, size_t n, float epsilon);
    void (*layer_norm_backward)(float *dx, float *dscale, float *dshift, const float *dy,
                                const float *statistics, const float *x, const float *scale,
                                size_t n);

    /* reduce.c */

    /* out[h] = head h of a . head h of b, with `a_step` as in head_axpy */
    void (*head_dots)(float *out, const float *a, size_t a_step, const float *b,
                      struct gs_heads heads);
    float (*max)(const float *x, size_t n);
    /* y = factor * exp(scale * (x - top)), where no x exceeds `top` and scale > 0.
     * Returns the sum of y. */
    float (*exp_sum)(float *y, const float *x, size_t n, float top, float scale, float factor);
    /* p = softmax(logits), which may be the same array. Returns log sum exp(logits). */
    float (*softmax)(float *p, const float *logits, size_t n);
    /* Returns the sum of w * softplus(x + shift), and multiplies w by its derivative times
     * `factor`. */
    float (*softplus)(float *w, const float *x, size_t n, float shift, float factor);
    struct gs_moments (*moments)(const float *x, size_t n);
    bool (*all_finite)(const float *x, size_t n);
    /* counts[0] += how many x exceed `mark`; counts[1] += how many equal it; n < 2^31 */
    void (*count_above)(uint64_t counts[2], const float *x, size_t n, float mark);

    /* update.c */

    void (*adam)(float *w, float *m, float *v, const float *g, size_t n,
                 const struct gs_adam_step *step);
    /* squares += g^2, then w -= rate * g / (sqrt(squares) + GS_ADAGRAD_EPSILON) */
    void (*adagrad)(float *w, float *squares, const float *g, size_t n, float rate);
    /* y = g + the gradient of the penalty on x, plus y itself if `add`. y may be g. */
    struct gs_penalty_sums (*penalize)(float *y, const float *g, const float *x, size_t n,
                                       struct gs_penalty penalty, bool add);

    /* distance.c. Rows of `width` floats lie end to end, and `ahead` may be NULL.
     *
     * A result of `pairwise` or `thin_product` depends on its own operands alone, not on the shape
     * of the call or its place in it. Equal rows so tie exactly, which a BLAS does not promise. */

    /* The measure of one pair. It may round otherwise than `pairwise`. */
    float (*measure_pair)(enum gs_measure measure, const float *a, const float *b, size_t n);
    /* Transpose n rows into panels, in a layout that only the same table's `pairwise` reads. */
    void (*pack_panels)(float *panels, const float *rows, size_t n, size_t width);
    /* out[i * stride + j] = the measure of query i and packed row j. For GS_L2, take GS_DOT and
     * then dots_to_distances. */
    void (*pairwise)(enum gs_measure measure, float *out, size_t stride, const float *queries,
                     size_t m, const float *panels, size_t n, size_t width,
                     struct gs_prefetch *ahead);
    /* For GS_L1 and GS_MODULI: add the gradients of the sum of g[i * stride + j] * score(i, j). */
    void (*pairwise_backward)(enum gs_measure measure, float *d_queries, float *d_rows,
                              const float *g, size_t stride, const float *queries, size_t m,
                              const float *rows, size_t n, size_t width);
    /* c[m][n] = a[m][k] * b[k][n], plus c itself if `add`; k > 0. It packs neither operand. */
    void (*thin_product)(float *c, struct gs_operand a, const float *b, size_t m, size_t n,
                         size_t k, bool add, struct gs_prefetch *ahead);
    /* Turn x from a query's dot products into its GS_L2 scores, given the squared lengths of both
     * sides. Where more than three bits would cancel, x = 1 instead. Returns whether any did. */
    bool (*dots_to_distances)(float *x, float square, const float *squares, size_t n);
    /* For GS_L2, where score = -distance: g /= distance, or g = 0 where that is 0. Adds the new g
     * to `column_sums`, and returns its sum. */
    float (*divide_by_distances)(float *g, float *column_sums, const float *scores, size_t n);

    /* product.c */

    /* c[m][n] = a[m][k] * b[k][n], plus c itself if `add`; k > 0. Row i of c starts at c_rows[i].
     * With `add`, rows of c may overlap. */
    void (*grid_product)(float *c, const uint32_t *c_rows, struct gs_grid a, const float *b,
                         size_t b_stride, size_t m, size_t n, size_t k, bool add);
    /* c[m][n] += a * b, likewise */
    void (*sparse_product)(float *c, const uint32_t *c_rows, struct gs_sparse a, const float *b,
                           size_t m, size_t n);
    /* c[m][n]: row i = the sum, over list i, of the entrywise products of the pairs' rows of a and
     * of b, plus itself if `add` */
    void (*paired_sums)(float *c, struct gs_pairs pairs, const float *a, const float *b, size_t m,
                        size_t n, bool add);
    /* to[columns][rows] = the transpose of from[rows][columns] */
    void (*transpose)(float *to, size_t to_stride, const float *from, size_t from_stride,
                      size_t rows, size_t columns);

    /* winograd.c. A tile's pixels, row by row, and its points, `stride` apart, each have n floats.
     */
    void (*to_points)(enum gs_winograd_tile tile, float *points, size_t stride,
                      float *const *pixels, size_t n);
    void (*from_points)(enum gs_winograd_tile tile, float *const *pixels, const float *points,
                        size_t stride, size_t n, bool add);

    /* recurrent.c, with the equations of tensor/recurrent.h. A cell is one step of one sequence,
     * with n units. `before` is what that brings to the step: an LSTM's c, or a GRU's h. */

    /* Copy b[k][n], or the transpose of b[n][k], into a layout that only the same table's
     * `packed_product` reads. */
    void (*pack_bands)(float *packed, const float *b, size_t n, size_t k, bool transposed);
    /* c[m][n] += a[m][k] * b, for few rows and a matrix that is used again and again. `reversed`
     * reads it from its other end, and changes no result. */
    void (*packed_product)(float *c, const float *a, const float *packed, size_t m, size_t n,
                           size_t k, bool reversed);
    /* The gates replace u + s for an LSTM, and u for a GRU. */
    void (*lstm_cell)(float *h, float *c, float *gates, const float *before, size_t n);
    void (*gru_cell)(float *h, const float *s, float *gates, const float *before, size_t n);
    /* dc comes from the step after, and becomes what goes to the step before. */
    void (*lstm_cell_backward)(float *du, float *dc, const float *dh, const float *c,
                               const float *gates, const float *before, size_t n);
    /* s becomes ds, and dh the part of it that passes straight to the step before. */
    void (*gru_cell_backward)(float *du, float *dh, float *s, const float *gates,
                              const float *before, size_t n);

    /* simd_blocked.c: in float32, with the bias; NULL in the portable table. */
    void (*blocked_product)(const struct gs_product *p);

    /* zero_skipping.c: the zeros of `a` are skipped, whatever they would have multiplied. No bias.
     */
    void (*zero_skipping_product)(const struct gs_product *p);

    /* sparse.c */

    /* out[i] = scale * the weighted sum, or mean, of the rows in list i; zero for an empty list. */
    void (*segment_sum)(float *out, const struct gs_rows *rows, struct gs_lists lists, size_t count,
                        float scale, unsigned how);
    /* out[i] = scale * row items[i] */
    void (*gather)(float *out, const struct gs_rows *rows, const uint32_t *items, size_t count,
                   float scale);

    /* sampling.c */

    /* flags[i] = gs_permute(p, items[i]) >= k */
    void (*survivors)(uint8_t *flags, const struct gs_permutation *p, const uint64_t *items,
                      size_t count, uint64_t k);
    /* For each s below GS_SUBSETS: places[0...count)[s] = a uniform subset of [0, sizes[s]), keyed
     * by gs_random(key, counters[s]). No size is below `count`, and time goes with its square. */
    void (*subsets)(uint32_t (*places)[GS_SUBSETS], uint32_t count, uint64_t key,
                    const uint32_t *counters, const uint32_t *sizes);
    /* List the places of the ids outside [low, low + span), and return how many there are; then add
     * `shift` to all ids. `places` can hold `count`. */
    uint32_t (*outliers)(uint32_t *places, uint32_t *ids, uint32_t count, uint32_t shift,
                         uint32_t low, uint32_t span);
};

/* The table in use. Call gs_kernels_init first. */
extern struct gs_kernels gs_kernel;

/* Choose the widest kernels that the processor has, or those that $GRAPHSHARD_ISA names. */
GS_MUST_USE int gs_kernels_init(struct gs_err *err);

/* The table for "portable", "avx2", "avx512" or "neon"; false if this processor or build lacks it.
 */
bool gs_kernels_for(struct gs_kernels *table, const char *isa);

#endif
