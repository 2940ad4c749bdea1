/* Runs a network's layers, forward and backward. arch.c builds it. */
#include <math.h>
#include <string.h>

#include "kernel/kernel.h"
#include "nn/layer.h"

struct gs_shape gs_net_shape(const struct gs_net *net, uint32_t value)
{
    uint32_t floats = 1;

    if (value > 0)
        return net->layers.at[value - 1].out;
    for (uint32_t d = 0; !net->reads_tokens && d < net->problem.dims; d++)
        floats *= net->problem.shape[d];
    return GS_FLAT(floats);
}

struct gs_layer *gs_net_append(struct gs_net *net, const struct gs_layer_type *type, uint32_t from,
                               struct gs_shape out, struct gs_err *err)
{
    if ((double)gs_pixels(out) * out.channels > GS_MAX_ROW) {
        gs_fail_usage(err, "gives more than %d values for a sample", GS_MAX_ROW);
        return NULL;
    }
    if (gs_grow(&net->layers, net->count + (size_t)1, err) < 0 || !net->layers.at)
        return NULL;

    const struct gs_layer *before = from ? &net->layers.at[from - 1] : NULL;

    net->layers.at[net->count] = (struct gs_layer){ .type = type,
                                                    .in = gs_net_shape(net, from),
                                                    .out = out,
                                                    .from = from,
                                                    .per_sample = before && before->per_sample,
                                                    .learns = before && before->learns,
                                                    .bias = GS_NO_TENSOR };
    return &net->layers.at[net->count++];
}

int gs_net_declare(struct gs_net *net, uint64_t *offset, const char *name, struct gs_tensor shape,
                   struct gs_start start, struct gs_err *err)
{
    size_t index = net->params.count;

    if (gs_grow(&net->starts, index + 1, err) < 0 ||
        gs_params_declare(&net->params, shape, offset, err, "%s.%s", name, shape.name) < 0)
        return -1;

    const struct gs_tensor *tensors = net->params.tensors.at;

    for (size_t i = 0; i < index; i++)
        if (strcmp(tensors[i].name, tensors[index].name) == 0)
            return gs_fail_usage(err, "an earlier layer has the name %s", name);
    net->starts.at[index] = start;
    net->n_weights += gs_tensor_floats(&tensors[index]);
    net->layers.at[net->count - 1].learns = true;
    return 0;
}

void gs_net_free(struct gs_net *net)
{
    for (uint32_t i = 0; i < net->count; i++)
        free(net->layers.at[i].tables);
    free(net->layers.at);
    free(net->starts.at);
    gs_params_free(&net->params);
    *net = (struct gs_net){ 0 };
}

static struct gs_start xavier_start(const struct gs_tensor *t)
{
    if (t->dims == 1)
        return (struct gs_start){ .law = GS_CONSTANT_START };

    double taps = t->dims == 4 ? (double)(t->shape[2] * t->shape[3]) : 1;

    return (struct gs_start){ .law = GS_NORMAL_START,
                              .scale = sqrt(2 / (taps * (double)(t->shape[0] + t->shape[1]))) };
}

void gs_net_init(const struct gs_net *net, float *weights, bool xavier, uint64_t key)
{
    for (size_t i = 0; i < net->params.count; i++) {
        const struct gs_tensor *t = &net->params.tensors.at[i];
        struct gs_start start =
            xavier && !net->starts.at[i].fixed ? xavier_start(t) : net->starts.at[i];
        uint64_t count = gs_tensor_floats(t);
        float *values = weights + t->offset;

        for (uint64_t j = 0; j < count; j++)
            values[j] = start.law == GS_CONSTANT_START ? (float)start.scale : 0;
        if (start.law == GS_UNIFORM_START)
            gs_fill_uniform(values, count, start.scale, gs_random(key, i));
        if (start.law == GS_NORMAL_START)
            gs_add_normal(values, count, start.scale, gs_random(key, i));
        if (start.zero_first_row)
            memset(values, 0, gs_tensor_row_size(t));
    }
}

/* Whether the layer can work where its input lies, which spares the cache. */
static bool in_place(const struct gs_net *net, uint32_t i)
{
    return net->layers.at[i].type->may_overwrite && i > 0 && net->layers.at[i].from == i &&
           !net->layers.at[i - 1].type->reads_output;
}

/* Whether a layer after layer i reads this value too, and so has begun its gradient. */
static bool read_later(const struct gs_net *net, uint32_t i, uint32_t value)
{
    while (++i < net->count)
        if (net->layers.at[i].from == value || net->layers.at[i].addend == value)
            return true;
    return false;
}

/* Set aside `floats` of the arena, or only count them if it is NULL. */
static float *take(float *arena, uint64_t *used, uint64_t floats)
{
    enum { LINE = GS_ALIGNMENT / sizeof(float) };
    float *at = arena ? arena + *used : NULL;

    *used += gs_ceil_div(floats, LINE) * LINE;
    return at;
}

/* Returns the floats that the batch needs. */
static uint64_t lay_out(const struct gs_net *net, struct gs_workspace *work,
                        const struct gs_net_input *batch, float *arena)
{
    struct gs_pass *passes = work->passes.at;
    uint64_t used = 0, spare = 0;

    for (uint32_t i = 0; i < net->count; i++) {
        const struct gs_layer *l = &net->layers.at[i];
        struct gs_pass *p = &passes[i];

        *p = (struct gs_pass){ .batch = batch,
                               .rows = l->per_sample ? batch->samples : batch->rows,
                               .key = gs_random(batch->key, i),
                               .x = l->from ? passes[l->from - 1].y : batch->x,
                               .addend = l->addend ? passes[l->addend - 1].y : NULL };
        uint64_t floats = p->rows * gs_floats(l->out);

        p->y = in_place(net, i) ? passes[i - 1].y : take(arena, &used, floats);
        p->dy = in_place(net, i) ? passes[i - 1].dy : take(arena, &used, floats);
        p->scratch = take(arena, &used, l->scratch + p->rows * l->row_scratch);
        if (l->from && read_later(net, i, l->from))
            spare = gs_max(spare, p->rows * gs_floats(l->in));
    }
    work->spare = take(arena, &used, spare);
    return used;
}

int gs_net_forward(const struct gs_net *net, struct gs_workspace *work, const float *weights,
                   const struct gs_net_input *batch, struct gs_err *err)
{
    if (gs_reserve(&work->passes, net->count, err) < 0)
        return -1;

    uint64_t floats = lay_out(net, work, batch, NULL);

    if (gs_reserve(&work->arena, floats, err) < 0)
        return -1;
    lay_out(net, work, batch, work->arena.at);
    for (uint32_t i = 0; i < net->count; i++) {
        struct gs_pass *p = &work->passes.at[i];

        p->weights = weights;
        net->layers.at[i].type->forward(&net->layers.at[i], p);
        work->logits = p->y;
        work->gradient = p->dy;
    }
    return 0;
}

void gs_net_backward(const struct gs_net *net, struct gs_workspace *work, float *gradients)
{
    struct gs_pass *passes = work->passes.at;

    for (uint32_t i = net->count; i-- > 0;) {
        const struct gs_layer *l = &net->layers.at[i];
        struct gs_pass *p = &passes[i];
        bool wanted = l->from && net->layers.at[l->from - 1].learns;
        bool shared = wanted && read_later(net, i, l->from);

        if (!l->learns)
            continue;
        /* A sum is the last reader of its addend. */
        if (l->addend)
            memcpy(passes[l->addend - 1].dy, p->dy, p->rows * gs_floats(l->out) * sizeof *p->dy);
        p->gradients = gradients;
        p->dx = shared ? work->spare : wanted ? passes[l->from - 1].dy : NULL;
        l->type->backward(l, p);
        if (shared)
            gs_kernel.axpy(passes[l->from - 1].dy, 1, p->dx, p->rows * gs_floats(l->in));
    }
}

void gs_workspace_free(struct gs_workspace *work)
{
    free(work->passes.at);
    free(work->arena.at);
}
