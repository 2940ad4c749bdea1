/* The arithmetic that decides our speed, behind one table. The portable kernels fill it, and
 * vector kernels replace them where the processor allows. No kernel allocates or starts threads. */
#ifndef GS_KERNEL_KERNEL_H
#define GS_KERNEL_KERNEL_H

#include <stddef.h>

#include "base/error.h"
#include "base/random.h"
#include "kernel/kge.h"
#include "kernel/matrix.h"
#include "kernel/neural.h"

/* Rows of `width` numbers: the first `n_near` in one array, the rest in another. */
struct gs_rows {
    const void *near, *far;
    uint32_t n_near;
    size_t width;
    enum gs_precision precision;
};

static inline struct gs_rows gs_rows_of(const float *table, size_t width)
{
    return (struct gs_rows){ .near = table, .n_near = UINT32_MAX, .width = width };
}

static inline struct gs_rows gs_bf16_rows_of(const gs_bf16 *table, size_t width)
{
    return (struct gs_rows){ table, NULL, UINT32_MAX, width, GS_BFLOAT16 };
}

static inline size_t gs_row_size(const struct gs_rows *rows)
{
    return rows->width * gs_precision_size(rows->precision);
}

static inline const void *gs_row_at(const struct gs_rows *rows, uint32_t i)
{
    return i < rows->n_near ? (const char *)rows->near + i * gs_row_size(rows)
                            : (const char *)rows->far + (i - rows->n_near) * gs_row_size(rows);
}

/* Of rows in float32. */
static inline const float *gs_row(const struct gs_rows *rows, uint32_t i)
{
    return gs_row_at(rows, i);
}

/* Lists of row numbers: list i is items[offsets[i]] up to items[offsets[i + 1]]. */
struct gs_lists {
    const uint64_t *offsets;
    const uint32_t *items;
    const float *weights; /* beside the items; NULL for all ones */
};

/* How lists of rows are combined: GS_SUM or GS_AVERAGE, plus GS_ADD to add to the output. */
enum { GS_SUM = 0, GS_AVERAGE = 1, GS_ADD = 2 };

/* A row made of `count` heads of `width` floats each. */
struct gs_heads {
    size_t count, width;
};

/* Entry j of a row is dropped if gs_mix32(key of the row + j * GS_GOLDEN32) < threshold. */
struct gs_dropout {
    uint32_t threshold;
    float scale; /* of the entries that stay */
};

struct gs_dropout gs_dropout(double probability);

/* One Adam update, with the bias corrections folded into `step` and `root_scale`:
 * w -= step * m / (sqrt(v) * root_scale + epsilon), after g += decay * w. */
struct gs_adam_step {
    float beta1, beta2, rest1, rest2; /* rest = 1 - beta, rounded once */
    float epsilon, decay, step, root_scale;
};

enum { GS_SUBSETS = 16 };

struct gs_kernels {
    const char *isa;

    /* out[i] = scale * the weighted sum, or mean, of the rows in list i; zero for an empty list. */
    void (*aggregate)(float *out, const struct gs_rows *rows, struct gs_lists lists, size_t count,
                      float scale, unsigned how);
    /* out[i] = scale * row items[i] */
    void (*gather)(float *out, const struct gs_rows *rows, const uint32_t *items, size_t count,
                   float scale);

    /* flags[i] = gs_permute(p, items[i]) >= k */
    void (*survivors)(uint8_t *flags, const struct gs_permutation *p, const uint64_t *items,
                      size_t count, uint64_t k);
    /* For each s below GS_SUBSETS: places[0...count)[s] = a uniform subset of [0, sizes[s]), keyed
     * by gs_random(key, counters[s]). No size is below `count`, and time goes with its square. */
    void (*subsets)(uint32_t (*places)[GS_SUBSETS], uint32_t count, uint64_t key,
                    const uint32_t *counters, const uint32_t *sizes);
    /* List the places of the ids outside [low, low + span), and return how many there are; then add
     * `shift` to all ids. `places` has room for all. */
    uint32_t (*outliers)(uint32_t *places, uint32_t *ids, uint32_t count, uint32_t shift,
                         uint32_t low, uint32_t span);

    /* y += a * x */
    void (*axpy)(float *y, float a, const float *x, size_t n);
    /* out[h] = head h of a . head h of b; and head h of y += weights[h] * head h of x. A `step`
     * is the distance between an operand's heads: their width, or 0 if one serves for all. */
    void (*head_dots)(float *out, const float *a, size_t a_step, const float *b,
                      struct gs_heads heads);
    void (*head_axpy)(float *y, size_t y_step, const float *weights, const float *x, size_t x_step,
                      struct gs_heads heads);
    /* ReLU, then dropout, on one row. A NaN that is not dropped stays. */
    void (*relu_dropout)(float *row, size_t n, uint32_t key, struct gs_dropout dropout);
    /* Its derivative, from its output: gradient = output > 0 ? scale * gradient : 0 */
    void (*relu_dropout_backward)(float *gradient, const float *output, size_t n, float scale);
    /* p = softmax(logits), which may be the same array. Returns log sum exp(logits). */
    float (*softmax)(float *p, const float *logits, size_t n);
    void (*adam)(float *w, float *m, float *v, const float *g, size_t n,
                 const struct gs_adam_step *step);
    bool (*all_finite)(const float *x, size_t n);

    struct gs_compare_kernels compare;
    struct gs_embedding_kernels embedding;
    struct gs_matrix_kernels matrix;
    struct gs_neural_kernels neural;
};

/* The table in use. Call gs_kernels_init first. */
extern struct gs_kernels gs_kernel;

/* Choose the widest kernels that the processor has, or those that $GRAPHSHARD_ISA names. */
GS_MUST_USE int gs_kernels_init(struct gs_err *err);

/* The table for "portable", "avx2" or "avx512"; false if this processor or build lacks it. */
bool gs_kernels_for(struct gs_kernels *table, const char *isa);

#endif
