/* Portable kernels that treat each float by itself, and the reference for the vector ones. */
#include <math.h>

#include "kernel/install.h"

static void axpy(float *y, float a, const float *x, size_t n)
{
    for (size_t i = 0; i < n; i++)
        y[i] += a * x[i];
}

static void head_axpy(float *y, size_t y_step, const float *weights, const float *x, size_t x_step,
                      struct gs_heads heads)
{
    for (size_t h = 0; h < heads.count; h++)
        axpy(y + h * y_step, weights[h], x + h * x_step, heads.width);
}

static void relu_dropout(float *row, size_t n, uint32_t key, struct gs_dropout dropout)
{
    for (size_t i = 0; i < n; i++, key += GS_GOLDEN32)
        row[i] = row[i] <= 0 || gs_mix32(key) < dropout.threshold ? 0 : row[i] * dropout.scale;
}

static void relu_dropout_backward(float *gradient, const float *output, size_t n, float scale)
{
    for (size_t i = 0; i < n; i++)
        gradient[i] = output[i] > 0 ? gradient[i] * scale : 0;
}

static void axpby(float *y, float p, const float *a, float q, const float *b, size_t n)
{
    for (size_t i = 0; i < n; i++)
        y[i] = p * a[i] + q * b[i];
}

static void hadamard(float *y, float scale, const float *a, const float *b, size_t n, bool add)
{
    for (size_t i = 0; i < n; i++)
        y[i] = (add ? y[i] : 0) + scale * a[i] * b[i];
}

static void phasors(float *y, const float *x, size_t n, float scale)
{
    for (size_t i = 0; i < n; i++) {
        const float angle = (float)M_PI * remainderf(scale * x[i], 2);

        y[i] = cosf(angle);
        y[n + i] = sinf(angle);
    }
}

static void dropout_row(float *y, const float *x, size_t n, uint32_t key,
                        const struct gs_dropout *dropout)
{
    for (size_t i = 0; i < n; i++, key += GS_GOLDEN32)
        y[i] = gs_mix32(key) < dropout->threshold ? 0 : x[i] * dropout->scale;
}

static void sparsify(float *x, size_t n, float factor, float least, uint32_t key)
{
    for (size_t i = 0; i < n; i++, key += GS_GOLDEN32) {
        const float y = x[i] * factor, bar = (float)(gs_mix32(key) >> 8) * (least * 0x1p-24F);

        x[i] = y <= bar ? 0 : y < least ? least : y;
    }
}

static void to_bf16(gs_bf16 *to, const float *from, size_t n)
{
#pragma omp simd
    for (size_t i = 0; i < n; i++)
        to[i] = gs_to_bf16(from[i]);
}

static void round_to_bf16(float *to, const float *from, size_t n)
{
#pragma omp simd
    for (size_t i = 0; i < n; i++)
        to[i] = gs_from_bf16(gs_to_bf16(from[i]));
}

static void running_max(float *best, uint32_t *where, const float *x, uint32_t at, size_t n,
                        bool first)
{
    for (uint32_t i = 0; i < n; i++)
        if (first || x[i] > best[i]) {
            best[i] = x[i];
            where[i] = at + i;
        }
}

static void add_digits(int64_t *high, int64_t *low, const float *x, double scale, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        int64_t digits = (int64_t)(x[i] * scale);

        high[i] += digits / (INT64_C(1) << GS_DIGIT_BITS);
        low[i] += digits % (INT64_C(1) << GS_DIGIT_BITS);
    }
}

void gs_install_elementwise_portable(struct gs_kernels *table)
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
