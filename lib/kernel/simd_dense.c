/* The kernels of dense.c, on vectors. */
#include <math.h>

#include "kernel/vector.h"

static inline void axpy(float *y, float a, const float *x, size_t n)
{
    for (size_t i = 0; i < n; i += LANES)
        store_some(y + i, load_some(y + i, n - i) + a * load_some(x + i, n - i), n - i);
}

GS_INLINE vfloat products(const float *a, const float *b, size_t n)
{
    vfloat sums = splat(0);
    size_t i = 0;

#pragma GCC unroll 4
    for (; i + LANES <= n; i += LANES)
        sums += load(a + i) * load(b + i);
    return i < n ? sums + load_some(a + i, n - i) * load_some(b + i, n - i) : sums;
}

/* Each neighbouring pair of lanes added: those of `a`, then those of `b`. */
GS_INLINE vfloat fold(vfloat a, vfloat b)
{
#ifdef __AVX512F__
    const vint even = 2 * lane_numbers();

    return _mm512_permutex2var_ps(a, (__m512i)even, b) +
           _mm512_permutex2var_ps(a, (__m512i)(even + 1), b);
#else
    return (vfloat)_mm256_permute4x64_pd((__m256d)_mm256_hadd_ps(a, b), 0xd8);
#endif
}

/* Adding up a vector's lanes costs more than a short product, so four heads share the work. */
static void head_dots(float *out, const float *a, size_t a_step, const float *b,
                      struct gs_heads heads)
{
    const size_t n = heads.width;
    size_t h = 0;

    for (; h + 4 <= heads.count; h += 4, a += 4 * a_step, b += 4 * n) {
        vfloat sums = fold(
            fold(products(a, b, n), products(a + a_step, b + n, n)),
            fold(products(a + 2 * a_step, b + 2 * n, n), products(a + 3 * a_step, b + 3 * n, n)));

        for (size_t lanes = LANES; lanes > 4; lanes /= 2)
            sums = fold(sums, sums);
        memcpy(out + h, &sums, 4 * sizeof *out);
    }
    for (; h < heads.count; h++, a += a_step, b += n)
        out[h] = sum_lanes(products(a, b, n));
}

static void head_axpy(float *y, size_t y_step, const float *weights, const float *x, size_t x_step,
                      struct gs_heads heads)
{
    const size_t n = heads.width;

    for (size_t i = 0; i < n; i += LANES) {
        if (y_step == 0) {
            vfloat sum = load_some(y + i, n - i);

            for (size_t h = 0; h < heads.count; h++)
                sum += weights[h] * load_some(x + h * x_step + i, n - i);
            store_some(y + i, sum, n - i);
        } else if (n - i >= LANES) {
            for (size_t h = 0; h < heads.count; h++)
                store(y + h * y_step + i,
                      load(y + h * y_step + i) + weights[h] * load(x + h * x_step + i));
        } else {
            for (size_t h = 0; h < heads.count; h++)
                axpy(y + h * y_step + i, weights[h], x + h * x_step + i, n - i);
        }
    }
}

static void relu_dropout(float *row, size_t n, uint32_t key, struct gs_dropout dropout)
{
    vuint keys = (vuint)lane_numbers() * GS_GOLDEN32 + key;

    for (size_t i = 0; i < n; i += LANES, keys += LANES * GS_GOLDEN32) {
        vfloat x = load_some(row + i, n - i);

        store_some(
            row + i,
            choose((x <= 0) | (mix32(keys) < dropout.threshold), splat(0), x * dropout.scale),
            n - i);
    }
}

static void relu_dropout_backward(float *gradient, const float *output, size_t n, float scale)
{
    for (size_t i = 0; i < n; i += LANES) {
        vfloat scaled = load_some(gradient + i, n - i) * scale;

        store_some(gradient + i, choose(load_some(output + i, n - i) > 0, scaled, splat(0)), n - i);
    }
}

static float softmax(float *p, const float *logits, size_t n)
{
    vfloat tops = splat(-INFINITY), sums = splat(0);

    for (size_t i = 0; i < n; i += LANES)
        tops = maximum(first_lanes(load_some(logits + i, n - i), n - i, -INFINITY), tops);
    float top = max_lanes(tops);

    for (size_t i = 0; i < n; i += LANES) {
        vfloat e = exp_negative(first_lanes(load_some(logits + i, n - i) - top, n - i, -INFINITY));

        store_some(p + i, e, n - i);
        sums += e;
    }
    float sum = sum_lanes(sums), inverse = 1 / sum;

    for (size_t i = 0; i < n; i += LANES)
        store_some(p + i, load_some(p + i, n - i) * inverse, n - i);
    return top + logf(sum);
}

static void adam(float *w, float *m, float *v, const float *g, size_t n,
                 const struct gs_adam_step *step)
{
    const struct gs_adam_step s = *step;

    for (size_t i = 0; i < n; i += LANES) {
        vfloat weight = load_some(w + i, n - i),
               gradient = load_some(g + i, n - i) + s.decay * weight;
        vfloat first = s.beta1 * load_some(m + i, n - i) + s.rest1 * gradient;
        vfloat second = s.beta2 * load_some(v + i, n - i) + s.rest2 * gradient * gradient;

        store_some(m + i, first, n - i);
        store_some(v + i, second, n - i);
        store_some(w + i, weight - s.step * first / (root(second) * s.root_scale + s.epsilon),
                   n - i);
    }
}

static bool all_finite(const float *x, size_t n)
{
    vfloat zeros = splat(0); /* 0 * x is NaN unless x is finite */

    for (size_t i = 0; i < n; i += LANES)
        zeros += 0 * load_some(x + i, n - i);
    return sum_lanes(zeros) == 0;
}

void GS_FOR_ISA(gs_install_dense)(struct gs_kernels *table)
{
    table->axpy = axpy;
    table->head_dots = head_dots;
    table->head_axpy = head_axpy;
    table->relu_dropout = relu_dropout;
    table->relu_dropout_backward = relu_dropout_backward;
    table->softmax = softmax;
    table->adam = adam;
    table->all_finite = all_finite;
}
