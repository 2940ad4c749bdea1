#include "gnn/layers/convolution.h"

#include "tensor/map.h"

void gs_gnn_linear(const struct gs_gnn_layer *layer, unsigned slot, size_t rows, float *y,
                   const float *x, unsigned how)
{
    const struct gs_gnn_weight *w = &layer->weights[slot];

    GS_RUN(gs_matmul, .rows = rows, .n = w->out, .k = w->in, .c = y, .a = GS_AS_IS(x, w->in),
           .b = GS_TRANSPOSED(w->values, w->in), .add = how & GS_ADD_TO_OUTPUT,
           .sparse_a = how & GS_MOSTLY_ZEROS, .precision = layer->precision);
}

void gs_gnn_linear_dx(const struct gs_gnn_layer *layer, unsigned slot, size_t rows, float *dx,
                      const float *dy, unsigned how)
{
    const struct gs_gnn_weight *w = &layer->weights[slot];

    GS_RUN(gs_matmul, .rows = rows, .n = w->in, .k = w->out, .c = dx, .a = GS_AS_IS(dy, w->out),
           .b = GS_AS_IS(w->values, w->in), .add = how & GS_ADD_TO_OUTPUT,
           .sparse_a = how & GS_MOSTLY_ZEROS, .precision = layer->precision);
}

void gs_gnn_linear_dw(const struct gs_gnn_layer *layer, unsigned slot, size_t rows, const float *dy,
                      const float *x, unsigned how)
{
    const struct gs_gnn_weight *w = &layer->weights[slot];

    GS_RUN(gs_weight_gradient, .rows = rows, .out = w->out, .in = w->in, .dw = w->gradients,
           .dy = dy, .x = x, .add = true, .sparse_dy = how & GS_MOSTLY_ZEROS,
           .precision = layer->precision);
}

void gs_copy_columns(float *y, size_t y_step, const float *x, size_t x_step, size_t rows,
                     size_t width)
{
    if (rows && width)
        GS_RUN(gs_map, .rank = 2, .dims = { rows, width }, .function = GS_F_SCALE, .alpha = 1,
               .y = { y, { y_step, 1 } }, .x = { { (float *)x, { x_step, 1 } } });
}

int gs_gnn_transpose(struct gs_lists *transposed, struct gs_gnn_scratch *s,
                     const struct gs_subgraph *g, size_t sources, bool mean, bool with_positions,
                     struct gs_err *err)
{
    if (gs_buffer_reserve(&s->offsets, sources + 2, err) < 0 ||
        gs_buffer_reserve(&s->items, g->edges, err) < 0 ||
        gs_buffer_reserve(&s->weights, g->edges, err) < 0 ||
        (with_positions && gs_buffer_reserve(&s->positions, g->edges, err) < 0))
        return -1;
    GS_RUN(gs_transpose_lists, .rows = g->targets, .columns = sources, .entries = g->edges,
           .lists = g->lists, .mean = mean, .offsets = s->offsets.at, .items = s->items.at,
           .weights = s->weights.at, .positions = with_positions ? s->positions.at : NULL);
    *transposed = (struct gs_lists){ s->offsets.at, s->items.at, s->weights.at };
    return 0;
}

int gs_gnn_convolve_reserve(const struct gs_gnn_layer *layer, struct gs_gnn_call *c,
                            struct gs_err *err)
{
    const struct gs_gnn_input *in = &c->inputs[GS_NEIGHBOR], *self = &c->inputs[GS_SELF];
    const size_t rows = c->graph.targets;

    c->selves_gathered =
        !in->projected && layer->weights[GS_SELF].values && c->graph.selves && !self->projected;
    if (!in->projected && gs_buffer_reserve(&c->saved[GS_NEIGHBOR], rows * in->x.width, err) < 0)
        return -1;
    return c->selves_gathered ? gs_buffer_reserve(&c->saved[GS_SELF], rows * self->x.width, err)
                              : 0;
}

/* For the first `rows` targets. Without y, it leaves out the bias. */
static struct gs_sum_and_gather sums_of(const struct gs_gnn_layer *layer,
                                        const struct gs_gnn_call *c, size_t rows, float *y)
{
    const struct gs_gnn_input *in = &c->inputs[GS_NEIGHBOR], *self = &c->inputs[GS_SELF];
    const struct gs_gnn_weight *bias = &layer->weights[GS_BIAS];

    return (struct gs_sum_and_gather){ rows,
                                       { rows, in->projected ? y : c->saved[GS_NEIGHBOR].at, in->x,
                                         c->graph.lists, c->scale, layer->type->mean,
                                         in->projected },
                                       { rows, c->selves_gathered ? c->saved[GS_SELF].at : NULL,
                                         self->x, c->graph.selves, c->scale, false },
                                       { rows, bias->out, layer->leads ? y : NULL, bias->values },
                                       c->summed };
}

void gs_gnn_convolve_ahead(const struct gs_gnn_layer *layer, struct gs_gnn_call *c, size_t rows)
{
    const struct gs_sum_and_gather p =
        sums_of(layer, c, gs_min(c->summed + rows, c->graph.targets), NULL);

    gs_backend->run(&gs_sum_and_gather_op, &p);
    c->summed = p.rows;
}

int gs_gnn_convolve(const struct gs_gnn_layer *layer, struct gs_gnn_call *c, float *y,
                    struct gs_err *err)
{
    if (gs_gnn_convolve_reserve(layer, c, err) < 0)
        return -1;
    const struct gs_sum_and_gather p = sums_of(layer, c, c->graph.targets, y);

    c->summed = 0;
    if (!c->inputs[GS_NEIGHBOR].projected) {
        gs_backend->run(&gs_sum_and_gather_op, &p);
        gs_gnn_linear(layer, GS_NEIGHBOR, p.rows, y, p.sum.y, GS_ADD_TO_OUTPUT);
        return 0;
    }
    if (layer->leads)
        gs_backend->run(&gs_repeat_row_op, &p.repeat);
    gs_backend->run(&gs_segment_sum_op, &p.sum);
    return 0;
}

int gs_gnn_convolve_backward(const struct gs_gnn_layer *layer, struct gs_gnn_call *c,
                             const float *dy, struct gs_err *err)
{
    const struct gs_gnn_input *in = &c->inputs[GS_NEIGHBOR];
    const struct gs_gnn_weight *bias = &layer->weights[GS_BIAS];
    const size_t rows = c->graph.targets;
    const unsigned how = layer->last ? 0 : GS_MOSTLY_ZEROS;
    const float *dsums = dy;
    struct gs_lists transposed;

    if (layer->leads)
        GS_RUN(gs_sum_rows, .rows = rows, .width = bias->out, .y = bias->gradients, .x = dy,
               .add = true);
    if (!in->projected)
        gs_gnn_linear_dw(layer, GS_NEIGHBOR, rows, dy, c->saved[GS_NEIGHBOR].at, how);
    if (!in->dx)
        return 0;
    if (!in->projected) {
        if (gs_buffer_reserve(&c->scratch->floats[0], rows * layer->in, err) < 0)
            return -1;
        gs_gnn_linear_dx(layer, GS_NEIGHBOR, rows, c->scratch->floats[0].at, dy, how);
        dsums = c->scratch->floats[0].at;
    }
    if (gs_gnn_transpose(&transposed, c->scratch, &c->graph, in->count, layer->type->mean, false,
                         err) < 0)
        return -1;
    gs_fuse_begin();
    GS_RUN(gs_segment_sum, .rows = in->count - in->fixed, .y = in->dx + in->fixed * in->x.width,
           .x = gs_rows_of(dsums, in->x.width), .lists = gs_lists_from(transposed, in->fixed),
           .scale = c->scale, .add = !c->dx_unwritten);
    c->dx_unwritten = false;
    return 0;
}

void gs_gnn_call_free(struct gs_gnn_call *c)
{
    for (size_t i = 0; i < GS_COUNT(c->saved); i++)
        gs_buffer_free(c->saved[i].at);
}

void gs_gnn_scratch_free(struct gs_gnn_scratch *s)
{
    GS_BUFFERS_FREE(s->floats[0].at, s->floats[1].at, s->weights.at, s->offsets.at, s->positions.at,
                    s->items.at);
}
