/* Chooses how to convolve, by the shapes and the precision alone. */
#include "tensor/cpu/convolve.h"

#include "tensor/reduce.h"

/* The pairs of an output and a tap that meet the image, along one axis of a window of 3. */
static double pairs_along(const struct gs_sliding *w, size_t d)
{
    const size_t after = gs_max(w->out[d] + 2, w->pad[d] + w->in[d]) - w->pad[d] - w->in[d];

    return 3 * (double)w->out[d] - (double)(w->pad[d] * (w->pad[d] + 1) + after * (after + 1)) / 2;
}

/* Costs are in products for each pair of a channel and a filter, with the transforms' counted in.
 */
static bool winograd_pays(const struct gs_convolve *p)
{
    const struct gs_sliding *w = &p->window;
    const double tiles =
        (double)(p->samples * gs_ceil_div(w->out[0], 4) * gs_ceil_div(w->out[1], 4));
    const double overhead = 1 + 16 / (double)p->channels + 16 / (double)p->filters;

    for (size_t d = 0; d < 2; d++)
        if (w->size[d] != 3 || w->stride[d] != 1 || w->gap[d] || w->pad[d] > 2)
            return false;
    return GS_WINOGRAD_POINTS * (tiles * overhead + 8) <
           (double)p->samples * pairs_along(w, 0) * pairs_along(w, 1);
}

static const struct gs_convolver *convolver_for(const struct gs_convolve *p, bool backward)
{
    if (p->precision == GS_BFLOAT16)
        return &gs_by_im2col;
    if (winograd_pays(p) && !(p->where && (backward || p->channels * p->filters > 1 << 15)))
        return &gs_by_winograd;
    return p->channels >= 64 && !p->where ? &gs_by_taps : &gs_by_patches;
}

static void forward(const void *arguments)
{
    convolver_for(arguments, false)->forward(arguments);
}
GS_OP_ON_ALL(gs_convolve, forward);

static void backward(const void *arguments)
{
    const struct gs_convolve_backward *b = arguments;
    const struct gs_convolve *p = &b->forward;
    const size_t *out = p->where ? p->pool.out : p->window.out, rows = p->samples * out[0] * out[1];

    if (p->relu)
        gs_kernel.relu_dropout_backward(b->dy, p->y, rows * p->filters, 1);
    if (b->dbias)
        gs_sum_rows_op.on_all(&(struct gs_sum_rows){ rows, p->filters, b->dbias, .x = b->dy });
    convolver_for(p, true)->backward(b);
}
GS_OP_ON_ALL(gs_convolve_backward, backward);
