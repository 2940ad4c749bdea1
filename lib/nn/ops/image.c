/* Convolution and pooling of x[samples, channels, ...]. The operations work along two axes: a
 * single one gets a second, and a third is folded into the samples. */
#include <string.h>

#include "nn/ops/ops.h"

enum { MOST_AXES = 3 };

static struct gs_convolve conv_arguments(const struct gs_step *s, const struct gs_addresses *at)
{
    struct gs_convolve c = *(const struct gs_convolve *)s->attributes;

    c.y = at->y[0];
    c.where = (uint32_t *)at->y[1];
    c.x = at->x[0];
    c.w = at->x[1];
    c.bias = at->x[2];
    c.precision = at->precision;
    return c;
}

static void conv_forward(const struct gs_step *s, const struct gs_addresses *at)
{
    const struct gs_convolve c = conv_arguments(s, at);

    gs_backend->run(&gs_convolve_op, &c);
}

static void conv_backward(const struct gs_step *s, const struct gs_addresses *at)
{
    GS_RUN(gs_convolve_backward, conv_arguments(s, at), at->dy, at->dx[0], at->dx[1], at->dx[2]);
}

static void depthwise_pass(const struct gs_step *s, const struct gs_addresses *at)
{
    const struct gs_depthwise *given = s->attributes;
    const struct gs_depthwise d = { given->samples, given->channels, given->window,
                                    at->y[0],       at->x[0],        at->x[1] };

    if (at->dy)
        GS_RUN(gs_depthwise_backward, d, at->dy, at->dx[0], at->dx[1]);
    else
        gs_backend->run(&gs_depthwise_op, &d);
}

static void pool_pass(const struct gs_step *s, const struct gs_addresses *at)
{
    const struct gs_max_pool *m = s->attributes;

    gs_step_run(at, &gs_max_pool_op,
                &(struct gs_max_pool){ m->samples, m->channels, m->window,
                                       at->dy ? at->dy : at->y[0], at->dy ? at->dx[0] : at->x[0],
                                       (uint32_t *)at->y[1], at->dy != NULL });
}

const struct gs_step_type gs_conv_step = { conv_forward, .backward = conv_backward };
const struct gs_step_type gs_max_pool_step = { pool_pass, pool_pass, .folds = true };

/* A window along one axis. Output i reads the inputs from i stride - before on. */
struct window_axis {
    size_t in, out, size, stride, dilation, before, after;
};

static const struct window_axis no_window = { 1, 1, 1, 1, 1, 0, 0 };

/* Tap j of window i reads this input, which may lie in the padding. */
static int64_t input_of(const struct window_axis *a, size_t i, size_t j)
{
    return (int64_t)(i * a->stride + j * a->dilation) - (int64_t)a->before;
}

/* How many taps of window i lie in [low, high). */
static size_t taps_within(const struct window_axis *a, size_t i, int64_t low, int64_t high)
{
    const int64_t start = input_of(a, i, 0);
    const size_t below = start < low ? gs_ceil_div((size_t)(low - start), a->dilation) : 0;
    const size_t end =
        start < high ? gs_min(a->size, gs_ceil_div((size_t)(high - start), a->dilation)) : 0;

    return end > below ? end - below : 0;
}

/* Describe two axes to an operation, and make its output. */
static struct gs_value slide(struct gs_plan *p, struct gs_sliding *w, const struct gs_value *x,
                             size_t channels, const struct window_axis *axes)
{
    double padded = (double)x->dims[1], out = (double)channels, taps = 1;

    for (size_t d = 0; d < 2; d++) {
        const struct window_axis *a = &axes[d];

        w->in[d] = a->in;
        w->out[d] = a->out;
        w->size[d] = a->size;
        w->stride[d] = a->stride;
        w->pad[d] = a->before;
        w->gap[d] = a->dilation - 1;
        padded *= (double)gs_max(a->before + a->in,
                                 (a->out - 1) * a->stride + (a->size - 1) * a->dilation + 1);
        out *= (double)a->out;
        taps *= (double)a->out * (double)a->size;
    }
    if (padded > GS_MAX_IMAGE || out > GS_MAX_IMAGE || taps > INT32_MAX)
        return gs_plan_fail(p, "is too large");
    return gs_plan_image(p, GS_DIMS(x->dims[0], channels, w->out[0], w->out[1]));
}

/* w is [rows, columns, channels]. */
static struct gs_value depthwise(struct gs_plan *p, struct gs_value x, struct gs_value w,
                                 const struct window_axis *axes)
{
    static const struct gs_step_type type = { depthwise_pass, .backward = depthwise_pass };
    struct gs_depthwise d = { x.dims[0], .channels = x.dims[1] };
    struct gs_step s = { &type, .y = { slide(p, &d.window, &x, d.channels, axes) },
                         .keeps = GS_X(1) };

    s.x[0] = gs_plan_channels_last(p, x);
    s.x[1] = gs_plan_dense(p, w);
    s.keeps |= gs_plan_is_constant(p, &w) ? 0 : GS_X(0);
    return gs_plan_step(p, s, &d, sizeof d);
}

/* A window of one pixel without padding is a product with each pixel that it meets. */
static struct gs_value pointwise(struct gs_plan *p, struct gs_value x, struct gs_value w,
                                 struct gs_value bias, const struct window_axis *axes)
{
    for (size_t d = 0; d < 2; d++)
        x = gs_value_slice(x, 2 + d, 0, axes[d].out, axes[d].stride);
    w = gs_plan_reshape(p, w, GS_DIMS(w.dims[0], w.dims[1]));
    return gs_value_move_axis(gs_plan_linear(p, gs_value_move_axis(x, 1, 3), w, bias), 3, 1);
}

static struct gs_value one_group(struct gs_plan *p, struct gs_value x, struct gs_value w,
                                 struct gs_value bias, const struct window_axis *axes)
{
    struct gs_convolve c = { x.dims[0], x.dims[1], .filters = w.dims[0] };

    if (axes[0].size * axes[1].size == 1 &&
        axes[0].before + axes[0].after + axes[1].before + axes[1].after == 0)
        return pointwise(p, x, w, bias, axes);

    struct gs_step s = { &gs_conv_step, .y = { slide(p, &c.window, &x, c.filters, axes) },
                         .keeps = GS_X(0) | GS_X(1) };

    s.x[0] = gs_plan_channels_last(p, x);
    s.x[1] = gs_plan_dense(p, w);
    s.x[2] = bias.storage ? gs_plan_dense(p, bias) : bias;
    return gs_plan_step(p, s, &c, sizeof c);
}

/* With one channel in a group, each channel is repeated for each of its filters. */
static struct gs_value by_channels(struct gs_plan *p, struct gs_value x, struct gs_value w,
                                   const struct window_axis *axes)
{
    const size_t *d = x.dims, filters = w.dims[0];
    const struct gs_value repeated = gs_plan_broadcast(
        p, gs_value_unsqueeze(x, 2), GS_DIMS(d[0], d[1], filters / d[1], d[2], d[3]));

    return depthwise(p, gs_plan_reshape(p, repeated, GS_DIMS(d[0], filters, d[2], d[3])),
                     gs_value_move_axis(gs_value_select(w, 1, 0), 0, 2), axes);
}

static struct gs_value by_groups(struct gs_plan *p, struct gs_value x, struct gs_value w,
                                 size_t groups, const struct window_axis *axes)
{
    const size_t channels = w.dims[1], filters = w.dims[0] / groups;
    const struct gs_value y =
        gs_plan_image(p, GS_DIMS(x.dims[0], w.dims[0], axes[0].out, axes[1].out));

    for (size_t g = 0; g < groups && !p->failed; g++)
        gs_plan_copy(p, gs_value_slice(y, 1, g * filters, filters, 1),
                     one_group(p, gs_value_slice(x, 1, g * channels, channels, 1),
                               gs_value_slice(w, 0, g * filters, filters, 1), GS_NO_VALUE, axes));
    return y;
}

/* [samples, channels, depth, ...] as [samples * depth, channels, ...], and back. */
static struct gs_value fold_depth(struct gs_plan *p, struct gs_value x)
{
    const size_t *d = x.dims;

    return gs_plan_reshape(p, gs_value_move_axis(x, 2, 1), GS_DIMS(d[0] * d[2], d[1], d[3], d[4]));
}

static struct gs_value unfold_depth(struct gs_plan *p, struct gs_value y, size_t depth)
{
    const size_t *d = y.dims;

    return gs_value_move_axis(gs_plan_reshape(p, y, GS_DIMS(d[0] / depth, depth, d[1], d[2], d[3])),
                              1, 2);
}

/* x[samples, channels, ...] with w[filters, channels / groups, ...], along one to three axes whose
 * windows the caller has fitted. The bias may be absent. */
static struct gs_value convolve(struct gs_plan *p, struct gs_value x, struct gs_value w,
                                struct gs_value bias, size_t groups,
                                const struct window_axis *axes);

/* The taps along the depth become channels. */
static struct gs_value convolve_volume(struct gs_plan *p, struct gs_value x, struct gs_value w,
                                       struct gs_value bias, size_t groups,
                                       const struct window_axis *axes)
{
    struct gs_value planes = GS_DIMS(axes->size, axes->out);
    float *at = gs_plan_constant(p, &planes);
    const size_t *d = x.dims;

    for (size_t i = 0; at && i < axes->size * axes->out; i++)
        at[i] = (float)input_of(axes, i % axes->out, i / axes->out);

    const struct gs_value stacked = gs_plan_reshape(
        p, gs_plan_take(p, x, 2, planes), GS_DIMS(d[0], d[1] * axes->size, axes->out, d[3], d[4]));

    w = gs_plan_reshape(p, w, GS_DIMS(w.dims[0], w.dims[1] * w.dims[2], w.dims[3], w.dims[4]));
    return unfold_depth(p, convolve(p, fold_depth(p, stacked), w, bias, groups, axes + 1),
                        axes->out);
}

static struct gs_value convolve(struct gs_plan *p, struct gs_value x, struct gs_value w,
                                struct gs_value bias, size_t groups, const struct window_axis *axes)
{
    if (!gs_plan_need_rank(p, &x, 3, 2 + MOST_AXES) || !gs_plan_need_rank(p, &w, x.rank, x.rank))
        return GS_NO_VALUE;
    if (!gs_value_count(&w) || !groups || w.dims[0] % groups || x.dims[1] != w.dims[1] * groups ||
        (bias.storage && (bias.rank != 1 || bias.dims[0] != w.dims[0])))
        return gs_plan_fail(p, "the filters do not fit %zu channels in %zu groups", x.dims[1],
                            groups);
    if (x.rank == 3)
        return gs_value_select(convolve(p, gs_value_unsqueeze(x, 2), gs_value_unsqueeze(w, 2), bias,
                                        groups, (struct window_axis[]){ no_window, *axes }),
                               2, 0);
    if (x.rank == 5)
        return convolve_volume(p, x, w, bias, groups, axes);
    bias = gs_plan_is_all(p, &bias, 0) ? GS_NO_VALUE : bias;
    if (groups == 1)
        return one_group(p, x, w, bias, axes);

    const struct gs_value y =
        w.dims[1] == 1 ? by_channels(p, x, w, axes) : by_groups(p, x, w, groups, axes);

    return bias.storage
               ? gs_plan_map(p, GS_F_ADD, y, gs_value_unsqueeze(gs_value_unsqueeze(bias, 1), 1))
               : y;
}

static void fit_axis(struct gs_plan *p, const struct gs_node *node, struct window_axis *a)
{
    const char *automatic = gs_node_text(node, "auto_pad", "NOTSET");
    const size_t reach = (a->size - 1) * a->dilation + 1;

    if (strncmp(automatic, "SAME_", 5) == 0) {
        const size_t total =
            gs_max(a->in, (gs_ceil_div(a->in, a->stride) - 1) * a->stride + reach) - a->in;

        a->before = (total + (strcmp(automatic, "SAME_LOWER") == 0)) / 2;
        a->after = total - a->before;
    }
    if (a->before + a->in + a->after < reach) {
        (void)gs_plan_fail(p, "a window of %zu does not fit an image with a side of %zu", reach,
                           a->in);
        return;
    }

    const size_t slack = a->before + a->in + a->after - reach;

    a->out = slack / a->stride + 1;
    if (gs_node_integer(node, "ceil_mode", 0) && slack % a->stride &&
        a->out * a->stride < a->before + a->in)
        a->out++;
}

/* Read the node's windows. `w` gives their sizes, unless it is NULL. */
static bool read_windows(struct gs_plan *p, const struct gs_node *node, const struct gs_value *x,
                         const struct gs_value *w, struct window_axis *axes)
{
    const struct gs_integer_list sizes = gs_plan_list(p, node, "kernel_shape", GS_NO_VALUE),
                                 strides = gs_plan_list(p, node, "strides", GS_NO_VALUE),
                                 dilations = gs_plan_list(p, node, "dilations", GS_NO_VALUE),
                                 pads = gs_plan_list(p, node, "pads", GS_NO_VALUE);

    for (size_t d = 0; gs_plan_need_rank(p, x, 3, 2 + MOST_AXES) && d < x->rank - 2; d++) {
        const struct window_axis a = { .in = x->dims[2 + d],
                                       .size =
                                           w ? w->dims[2 + d] : (size_t)gs_list_entry(&sizes, d, 0),
                                       .stride = (size_t)gs_list_entry(&strides, d, 1),
                                       .dilation = (size_t)gs_list_entry(&dilations, d, 1),
                                       .before = (size_t)gs_list_entry(&pads, d, 0),
                                       .after = (size_t)gs_list_entry(&pads, x->rank - 2 + d, 0) };

        axes[d] = a;
        if (((a.in - 1) | (a.size - 1) | (a.stride - 1) | (a.dilation - 1) | a.before | a.after) >=
            GS_MAX_INTEGER)
            (void)gs_plan_fail(p, "a side, window, stride, dilation or padding is out of range");
        else
            fit_axis(p, node, &axes[d]);
    }
    return !p->failed;
}

static struct gs_value conv(struct gs_plan *p, const struct gs_node *node, const struct gs_value *x)
{
    struct window_axis axes[MOST_AXES] = { no_window, no_window, no_window };

    if (!gs_plan_need_rank(p, &x[1], x->rank, x->rank) || !read_windows(p, node, x, &x[1], axes))
        return GS_NO_VALUE;
    return convolve(p, x[0], x[1], x[2],
                    gs_min((size_t)gs_node_integer(node, "group", 1), INT32_MAX), axes);
}

static struct gs_value max_pool(struct gs_plan *p, struct gs_value x,
                                const struct window_axis *axes)
{
    struct gs_max_pool m = { x.dims[0], .channels = x.dims[1] };
    const struct gs_value y = slide(p, &m.window, &x, m.channels, axes),
                          from = gs_plan_channels_last(p, x);

    return gs_plan_step(
        p,
        (struct gs_step){
            &gs_max_pool_step, { from }, { y, gs_plan_value(p, y) }, .keeps = GS_Y(1) },
        &m, sizeof m);
}

/* Whatever lies further in than the axis serves as channels. */
struct gs_value gs_plan_max(struct gs_plan *p, struct gs_value x, size_t axis)
{
    const struct gs_value from = gs_plan_compact(p, x);
    const size_t n = from.dims[axis], inner = from.strides[axis];
    struct gs_value y = from;

    if (p->failed || n == 1)
        return from;
    y.dims[axis] = 1;
    y = gs_plan_value_like(p, y, &from);

    const struct gs_max_pool m = { gs_value_count(&y) / inner, inner,
                                   .window = { { 1, n }, { 1, 1 }, { 1, n }, .stride = { 1, 1 } } };

    return gs_plan_step(
        p,
        (struct gs_step){
            &gs_max_pool_step, { from }, { y, gs_plan_value(p, y) }, .keeps = GS_Y(1) },
        &m, sizeof m);
}

/* A depthwise convolution whose weights are one over the window's area. Where a window has fewer
 * entries to count, a factor for that pixel makes up for it. */
static struct gs_value average_pool(struct gs_plan *p, struct gs_value x,
                                    const struct window_axis *axes, bool counts_padding)
{
    const struct gs_value weight = gs_plan_scalar(p, 1 / (float)(axes[0].size * axes[1].size));
    struct gs_value y = depthwise(
        p, x, gs_plan_broadcast(p, weight, GS_DIMS(axes[0].size, axes[1].size, x.dims[1])), axes);

    for (size_t d = 0; d < 2; d++) {
        const struct window_axis *a = &axes[d];
        const int64_t low = counts_padding ? -(int64_t)a->before : 0,
                      high = (int64_t)(a->in + (counts_padding ? a->after : 0));
        struct gs_value factors = d ? GS_DIMS(a->out) : GS_DIMS(a->out, 1);
        float *at = gs_plan_constant(p, &factors);

        for (size_t i = 0; at && i < a->out; i++)
            at[i] = (float)a->size / (float)gs_max(1, taps_within(a, i, low, high));
        y = gs_plan_is_all(p, &factors, 1) ? y : gs_plan_map(p, GS_F_MUL, y, factors);
    }
    return y;
}

static struct gs_value pool_plane(struct gs_plan *p, const struct gs_node *node, struct gs_value x,
                                  const struct window_axis *axes)
{
    if (!node->op->variant)
        return average_pool(p, x, axes, gs_node_integer(node, "count_include_pad", 0));
    for (const struct window_axis *a = axes; a < axes + 2; a++)
        for (size_t i = 0; i < a->out; i++)
            if (!taps_within(a, i, 0, (int64_t)a->in))
                return gs_plan_fail(p, "the padding must be narrower than the window");
    return max_pool(p, x, axes);
}

/* A volume is pooled plane by plane, and then along its depth. */
static struct gs_value pool(struct gs_plan *p, const struct gs_node *node, const struct gs_value *x)
{
    struct window_axis axes[MOST_AXES] = { no_window, no_window, no_window };

    if (!read_windows(p, node, x, NULL, axes))
        return GS_NO_VALUE;
    if (x->rank == 3)
        return gs_value_select(pool_plane(p, node, gs_value_unsqueeze(*x, 2),
                                          (struct window_axis[]){ no_window, *axes }),
                               2, 0);
    if (x->rank == 4)
        return pool_plane(p, node, *x, axes);

    const size_t *d = x->dims, area = axes[1].out * axes[2].out;
    struct gs_value y = unfold_depth(p, pool_plane(p, node, fold_depth(p, *x), axes + 1), axes->in);

    y = gs_plan_reshape(p, y, GS_DIMS(d[0], d[1], d[2], area));
    y = pool_plane(p, node, y, (struct window_axis[]){ *axes, { area, area, 1, 1, 1, 0, 0 } });
    return gs_plan_reshape(p, y, GS_DIMS(d[0], d[1], axes[0].out, axes[1].out, axes[2].out));
}

#define WINDOW "auto_pad dilations kernel_shape pads strides "

const struct gs_operator gs_image_operators[] = {
    { "AveragePool", pool, 1, 1, WINDOW "ceil_mode count_include_pad", false },
    { "Conv", conv, 2, 3, WINDOW "group", 0 },
    { "MaxPool", pool, 1, 1, WINDOW "ceil_mode storage_order", true },
    { 0 },
};
