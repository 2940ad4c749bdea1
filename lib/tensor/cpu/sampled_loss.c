#include "tensor/cpu/sampled_loss.h"

#include <math.h>

#include "kernel/kernel.h"

/* Returns the sum of w l(x + shift), and multiplies w by the derivative of l times `factor`. */
static float weighted_loss(const struct gs_sampled_loss *l, float *w, const float *x, size_t n,
                           float shift, float factor)
{
    float sum = 0;

    if (!l->hinge)
        return gs_kernel.softplus(w, x, n, shift, factor);
    shift += l->margin;
#pragma omp simd reduction(+ : sum)
    for (size_t j = 0; j < n; j++) {
        const float excess = x[j] + shift;

        sum += w[j] * (excess <= 0 ? 0 : excess); /* a NaN stays one */
        w[j] *= excess <= 0 ? 0 : factor;
    }
    return sum;
}

/* Set the negatives' weights, and return their sum. */
static float weigh(const struct gs_sampled_loss *l, const struct gs_example_scores *s, float *w)
{
    if (l->form == GS_POINTWISE && l->temperature > 0)
        return gs_kernel.exp_sum(w, s->negatives, s->count, gs_kernel.max(s->negatives, s->count),
                                 l->temperature, 1);
#pragma omp simd
    for (size_t j = 0; j < s->count; j++)
        w[j] = 1;
    return (float)(s->count - s->masked);
}

static float cross_entropy(const struct gs_sampled_loss *l, const struct gs_example_scores *s,
                           float scale, float *g, double *sums)
{
    const float top = fmaxf(s->positive, gs_kernel.max(s->negatives, s->count));
    const float others = gs_kernel.exp_sum(g, s->negatives, s->count, top, 1, 1);
    const float total = others + expf(s->positive - top), factor = scale / total;

    gs_kernel.sparsify(g, s->count, factor, scale * l->least_share, s->key);
    sums[GS_SUM_LOSS] += s->weight * (top - s->positive + logf(total));
    return -factor * others;
}

static float pairwise(const struct gs_sampled_loss *l, const struct gs_example_scores *s,
                      float scale, float *g, double *sums)
{
    const float total = weigh(l, s, g);
    const float loss = weighted_loss(l, g, s->negatives, s->count, -s->positive, scale / total);
    float dpositive = 0;

    sums[GS_SUM_LOSS] += s->weight * loss / total;
#pragma omp simd reduction(+ : dpositive)
    for (size_t j = 0; j < s->count; j++)
        dpositive -= g[j];
    return dpositive;
}

static float pointwise(const struct gs_sampled_loss *l, const struct gs_example_scores *s,
                       float scale, float *g, double *sums)
{
    const float total = weigh(l, s, g), mirrored = -s->positive;
    const float negative =
        weighted_loss(l, g, s->negatives, s->count, l->shift, scale / 2 / total) / total;
    float slope = 1;
    const float positive = weighted_loss(l, &slope, &mirrored, 1, -l->shift, scale / 2);

    sums[GS_SUM_POSITIVE] += s->weight * positive;
    sums[GS_SUM_NEGATIVE] += s->weight * negative;
    sums[GS_SUM_LOSS] += s->weight * (positive + negative) / 2;
    return -slope;
}

float gs_example_loss(const struct gs_sampled_step *p, const struct gs_example_scores *s, float *g)
{
    const float scale = s->weight / (float)p->batch.batch_size;

    p->batch.sums[GS_SUM_EXAMPLES]++;
    if (p->loss.form == GS_SAMPLED_SOFTMAX || p->loss.form == GS_CORRECTED_SOFTMAX)
        return cross_entropy(&p->loss, s, scale, g, p->batch.sums);
    return (p->loss.form == GS_PAIRWISE ? pairwise : pointwise)(&p->loss, s, scale, g,
                                                                p->batch.sums);
}
