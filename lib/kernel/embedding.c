/* Portable kernels over one row of an embedding table or of scores, and the reference for the
 * vector ones. */
#include <math.h>

#include "kernel/install.h"

static float measure_pair(enum gs_measure measure, const float *a, const float *b, size_t n)
{
    float sum = 0;

    for (size_t i = 0; i < (measure == GS_MODULI ? n / 2 : n); i++) {
        float d = a[i] - b[i];

        sum += measure == GS_DOT  ? a[i] * b[i]
               : measure == GS_L1 ? fabsf(d)
               : measure == GS_L2 ? d * d
                                  : hypotf(d, a[n / 2 + i] - b[n / 2 + i]);
    }
    return measure == GS_DOT ? sum : measure == GS_L2 ? -sqrtf(sum) : -sum;
}

static void blend(float *y, float p, const float *a, float q, const float *b, size_t n)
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

static struct gs_slot_sums slot(float *y, const float *g, const float *x, size_t n,
                                struct gs_penalty penalty, bool add)
{
    struct gs_slot_sums sums = { 0 };

    for (size_t i = 0; i < n; i++) {
        float gradient = g[i];

        if (penalty.power > 0) {
            float lower = x[i] != 0; /* |x|^(power - 1), and 0 at 0 */

            for (uint32_t p = 1; p < penalty.power; p++)
                lower *= fabsf(x[i]);
            sums.powers += lower * fabsf(x[i]);
            gradient += penalty.weight * (float)penalty.power * copysignf(lower, x[i]);
        }
        sums.squares += gradient * gradient;
        y[i] = (add ? y[i] : 0) + gradient;
    }
    return sums;
}

static void adagrad(float *w, float *squares, const float *g, size_t n, float rate)
{
    for (size_t i = 0; i < n; i++) {
        squares[i] += g[i] * g[i];
        w[i] -= rate * g[i] / (sqrtf(squares[i]) + GS_ADAGRAD_EPSILON);
    }
}

static float largest(const float *x, size_t n)
{
    float top = -INFINITY;

    for (size_t i = 0; i < n; i++)
        top = x[i] > top ? x[i] : top;
    return top;
}

static float exponentials(float *y, const float *x, size_t n, float top, float scale, float factor)
{
    float sum = 0;

    for (size_t i = 0; i < n; i++)
        sum += y[i] = factor * expf(scale * (x[i] - top));
    return sum;
}

static float softplus(float *w, const float *x, size_t n, float shift, float factor)
{
    float sum = 0;

    for (size_t i = 0; i < n; i++) {
        float s = x[i] + shift, e = expf(-fabsf(s));

        sum += w[i] * ((s > 0 ? s : 0) + log1pf(e));
        w[i] *= factor * (s > 0 ? 1 : e) / (1 + e);
    }
    return sum;
}

static bool distances(float *x, float square, const float *squares, size_t n)
{
    bool doubt = false;

    for (size_t i = 0; i < n; i++) {
        const float both = square + squares[i], rest = both - 2 * x[i];

        x[i] = 8 * rest < both ? 1 : -sqrtf(rest);
        doubt |= x[i] > 0;
    }
    return doubt;
}

static float per_distance(float *g, float *column_sums, const float *scores, size_t n)
{
    float sum = 0;

    for (size_t i = 0; i < n; i++) {
        g[i] = scores[i] < 0 ? g[i] / -scores[i] : 0;
        column_sums[i] += g[i];
        sum += g[i];
    }
    return sum;
}

static void tally(uint64_t counts[2], const float *x, size_t n, float mark)
{
    for (size_t i = 0; i < n; i++) {
        counts[0] += x[i] > mark;
        counts[1] += x[i] == mark;
    }
}

void gs_install_embedding_portable(struct gs_kernels *table)
{
    table->embedding = (struct gs_embedding_kernels){
        measure_pair, blend,        hadamard, phasors,   dropout_row,  slot, adagrad,
        largest,      exponentials, softplus, distances, per_distance, tally
    };
}
