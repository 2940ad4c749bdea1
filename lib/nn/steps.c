/* Layers that move rows between the steps of sequences. */
#include <string.h>

#include "nn/layer.h"

/* Copy between each sequence's own row and its last step. The sequences that end at step t are
 * the last ones in it. */
static void copy_ends(float *to, const float *from, const struct gs_net_input *b, size_t width,
                      bool to_steps)
{
    for (uint32_t t = 0; t < b->steps; t++) {
        size_t going_on = gs_step_rows(b, t + 1), step = b->step_starts[t] + going_on;

        memcpy(to + (to_steps ? step : going_on) * width,
               from + (to_steps ? going_on : step) * width,
               (gs_step_rows(b, t) - going_on) * width * sizeof *to);
    }
}

static void last_forward(const struct gs_layer *l, const struct gs_pass *p)
{
    copy_ends(p->y, p->x, p->batch, l->in.channels, false);
}

static void last_backward(const struct gs_layer *l, const struct gs_pass *p)
{
    memset(p->dx, 0, (size_t)p->batch->rows * l->in.channels * sizeof *p->dx);
    copy_ends(p->dx, p->dy, p->batch, l->in.channels, true);
}

int gs_add_last(struct gs_net *net, struct gs_err *err)
{
    static const struct gs_layer_type last = { .forward = last_forward, .backward = last_backward };
    struct gs_layer *l = gs_net_append(net, &last, net->count, gs_net_shape(net, net->count), err);

    if (!l)
        return -1;
    l->per_sample = true;
    return 0;
}

void gs_delay_rows(float *to, const float *from, const struct gs_net_input *b, size_t width)
{
    memset(to, 0, gs_step_rows(b, 0) * width * sizeof *to);
    for (uint32_t t = 1; t < b->steps; t++)
        memcpy(to + b->step_starts[t] * width, from + b->step_starts[t - 1] * width,
               gs_step_rows(b, t) * width * sizeof *to);
}

static void delay_forward(const struct gs_layer *l, const struct gs_pass *p)
{
    gs_delay_rows(p->y, p->x, p->batch, l->in.channels);
}

static void delay_backward(const struct gs_layer *l, const struct gs_pass *p)
{
    const struct gs_net_input *b = p->batch;
    size_t width = l->in.channels;

    memset(p->dx, 0, p->rows * width * sizeof *p->dx);
    for (uint32_t t = 1; t < b->steps; t++)
        memcpy(p->dx + b->step_starts[t - 1] * width, p->dy + b->step_starts[t] * width,
               gs_step_rows(b, t) * width * sizeof *p->dx);
}

int gs_add_delay(struct gs_net *net, struct gs_err *err)
{
    static const struct gs_layer_type delay = { .forward = delay_forward,
                                                .backward = delay_backward };

    return gs_net_append(net, &delay, net->count, gs_net_shape(net, net->count), err) ? 0 : -1;
}
