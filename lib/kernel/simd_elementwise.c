/* The kernels of elementwise.c, on vectors. */
#include <math.h>

#include "kernel/vector.h"

static inline void axpy(float *y, float a, const float *x, size_t n)
{
    for (size_t i = 0; i < n; i += LANES)
        store_some(y + i, load_some(y + i, n - i) + a * load_some(x + i, n - i), n - i);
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

static void axpby(float *y, float p, const float *a, float q, const float *b, size_t n)
{
    EACH_VECTOR(
        n, store_some(y + i, p * load_some(a + i, lanes) + q * load_some(b + i, lanes), lanes););
}

GS_INLINE void hadamard_for(float *y, float scale, const float *a, const float *b, size_t n,
                            bool add)
{
    EACH_VECTOR(n, {
        vfloat product = scale * load_some(a + i, lanes) * load_some(b + i, lanes);

        store_some(y + i, add ? load_some(y + i, lanes) + product : product, lanes);
    });
}

static void hadamard(float *y, float scale, const float *a, const float *b, size_t n, bool add)
{
    if (add)
        hadamard_for(y, scale, a, b, n, true);
    else
        hadamard_for(y, scale, a, b, n, false);
}

/* Taylor polynomials, on what is left after whole quarter turns: at most pi / 4. */
GS_INLINE void phasor(vfloat half_turns, vfloat *cosine, vfloat *sine)
{
    const float rounder = 0x1.8p23F;
    const vfloat shifted = 2 * half_turns + rounder;
    const vuint quarters = (vuint)shifted;
    const vfloat a = (half_turns - (shifted - rounder) / 2) * (float)M_PI, y = a * a;
    const vfloat c = (((y * (1.0F / 40320) - 1.0F / 720) * y + 1.0F / 24) * y - 0.5F) * y + 1;
    const vfloat s =
        ((((y * (1.0F / 362880) - 1.0F / 5040) * y + 1.0F / 120) * y - 1.0F / 6) * y + 1) * a;
    const vint odd = (quarters & 1) != 0;

    *cosine = (vfloat)((vuint)choose(odd, s, c) ^ ((quarters + 1) & 2) << 30);
    *sine = (vfloat)((vuint)choose(odd, c, s) ^ (quarters & 2) << 30);
}

static void phasors(float *y, const float *x, size_t n, float scale)
{
    EACH_VECTOR(n, {
        vfloat cosine, sine;

        phasor(scale * load_some(x + i, lanes), &cosine, &sine);
        store_some(y + i, cosine, lanes);
        store_some(y + n + i, sine, lanes);
    });
}

static void dropout_row(float *y, const float *x, size_t n, uint32_t key,
                        const struct gs_dropout *dropout)
{
    const struct gs_dropout d = *dropout;
    vuint keys = (vuint)lane_numbers() * GS_GOLDEN32 + key;

    EACH_VECTOR(n, {
        vfloat kept = load_some(x + i, lanes) * d.scale;

        store_some(y + i, choose(mix32(keys) < d.threshold, splat(0), kept), lanes);
        keys += LANES * GS_GOLDEN32;
    });
}

static void sparsify(float *x, size_t n, float factor, float least, uint32_t key)
{
    vuint keys = (vuint)lane_numbers() * GS_GOLDEN32 + key;

    EACH_VECTOR(n, {
        const vfloat y = load_some(x + i, lanes) * factor;
        const vfloat bar =
            __builtin_convertvector((vint)(mix32(keys) >> 8), vfloat) * (least * 0x1p-24F);

        store_some(x + i, choose(y <= bar, splat(0), choose(y < least, splat(least), y)), lanes);
        keys += LANES * GS_GOLDEN32;
    });
}

typedef gs_bf16 vhalf __attribute__((vector_size(LANES * sizeof(gs_bf16))));

static void to_bf16(gs_bf16 *to, const float *from, size_t n)
{
    size_t i = 0;

    for (; i + LANES <= n; i += LANES) {
        const vhalf halves = __builtin_convertvector((vuint)rounded(load(from + i)) >> 16, vhalf);

        memcpy(to + i, &halves, sizeof halves);
    }
    for (; i < n; i++)
        to[i] = gs_to_bf16(from[i]);
}

static void round_to_bf16(float *to, const float *from, size_t n)
{
    for (size_t i = 0; i < n; i += LANES)
        store_some(to + i, rounded(load_some(from + i, n - i)), n - i);
}

static void running_max(float *best, uint32_t *where, const float *x, uint32_t at, size_t n,
                        bool first)
{
    vuint places = (vuint)lane_numbers() + at;

    for (size_t i = 0; i < n; i += LANES, places += LANES) {
        vfloat value = load_some(x + i, n - i), place = (vfloat)places;

        if (!first) {
            vfloat held = load_some(best + i, n - i);

            place = choose(value > held, place, load_some((float *)where + i, n - i));
            value = maximum(value, held);
        }
        store_some(best + i, value, n - i);
        store_some((float *)where + i, place, n - i);
    }
}

/* Through 32-bit integers, since AVX2 converts to no wider ones. Every step after the first
 * product is exact. */
static void add_digits(int64_t *high, int64_t *low, const float *x, double scale, size_t n)
{
    const double base = INT64_C(1) << GS_DIGIT_BITS;

#pragma omp simd
    for (size_t i = 0; i < n; i++) {
        double value = x[i] * scale;
        int32_t first = (int32_t)(value * (1 / base));

        high[i] += first;
        low[i] += (int32_t)(value - first * base);
    }
}

void GS_FOR_ISA(gs_install_elementwise)(struct gs_kernels *table)
{
    table->axpy = axpy;
    table->head_axpy = head_axpy;
    table->relu_dropout = relu_dropout;
    table->relu_dropout_backward = relu_dropout_backward;
    table->axpby = axpby;
    table->hadamard = hadamard;
    table->phasors = phasors;
    table->dropout = dropout_row;
    table->running_max = running_max;
    table->sparsify = sparsify;
    table->to_bf16 = to_bf16;
    table->round_to_bf16 = round_to_bf16;
    table->add_digits = add_digits;
}
