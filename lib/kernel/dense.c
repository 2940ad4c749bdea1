/* Portable kernels over contiguous floats. They are also the reference for the vector ones. */
#include <math.h>

#include "kernel/install.h"

static void axpy(float *y, float a, const float *x, size_t n)
{
    for (size_t i = 0; i < n; i++)
        y[i] += a * x[i];
}

static void head_dots(float *out, const float *a, size_t a_step, const float *b,
                      struct gs_heads heads)
{
    for (size_t h = 0; h < heads.count; h++, a += a_step, b += heads.width) {
        out[h] = 0;
        for (size_t i = 0; i < heads.width; i++)
            out[h] += a[i] * b[i];
    }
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

static float softmax(float *p, const float *logits, size_t n)
{
    float top = -INFINITY;
    double sum = 0;

    for (size_t i = 0; i < n; i++)
        top = logits[i] > top ? logits[i] : top;
    for (size_t i = 0; i < n; i++)
        sum += p[i] = expf(logits[i] - top);
    for (size_t i = 0; i < n; i++)
        p[i] /= (float)sum;
    return top + logf((float)sum);
}

static void adam(float *w, float *m, float *v, const float *g, size_t n,
                 const struct gs_adam_step *s)
{
    for (size_t i = 0; i < n; i++) {
        float gradient = g[i] + s->decay * w[i];

        m[i] = s->beta1 * m[i] + s->rest1 * gradient;
        v[i] = s->beta2 * v[i] + s->rest2 * gradient * gradient;
        w[i] -= s->step * m[i] / (sqrtf(v[i]) * s->root_scale + s->epsilon);
    }
}

static bool all_finite(const float *x, size_t n)
{
    bool finite = true;

    for (size_t i = 0; i < n; i++)
        finite &= isfinite(x[i]) != 0;
    return finite;
}

void gs_install_dense_portable(struct gs_kernels *table)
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
