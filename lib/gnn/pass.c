#include "gnn/pass.h"

#include "base/threads.h"
#include "gnn/layers/convolution.h"

int gs_gnn_pass_init(struct gs_gnn_pass *p, struct gs_gnn_engine *e, double dropout,
                     double attention_dropout, struct gs_err *err)
{
    const struct gs_gnn *net = e->net;

    *p = (struct gs_gnn_pass){ e, .dropout = gs_dropout(dropout),
                               .attention_dropout = gs_dropout(attention_dropout) };
    p->calls = gs_zalloc(net->shape.layers * net->n_relations, sizeof *p->calls, err);
    p->stages = gs_zalloc(net->shape.layers * net->n_types, sizeof *p->stages, err);
    return p->calls && p->stages ? 0 : -1;
}

static struct gs_pass_stage *stage_of(const struct gs_gnn_pass *p, uint32_t l, size_t type)
{
    return &p->stages[l * p->engine->net->n_types + type];
}

static struct gs_gnn_input input_of(const struct gs_gnn_pass *p, uint32_t l, size_t r,
                                    unsigned term)
{
    const struct gs_gnn *net = p->engine->net;
    const struct gs_gnn_layer *layer = &net->layers[l * net->n_relations + r];

    if (l == 0 && !p->sample->blocks->n_listed)
        return p->engine->inputs.rows[r][term];
    if (l == 0)
        return (struct gs_gnn_input){ gs_rows_of(p->gathered.at, layer->in),
                                      .count = p->sample->blocks->n_listed };
    const struct gs_pass_stage *below = stage_of(p, l - 1, layer->types[term]);

    return (struct gs_gnn_input){ gs_rows_of(below->output.at, layer->in), .count = below->rows };
}

static int connect_layer(struct gs_gnn_pass *p, uint32_t l, size_t r, uint64_t key,
                         struct gs_err *err)
{
    const size_t i = l * p->engine->net->n_relations + r;
    const struct gs_gnn_layer *layer = &p->engine->net->layers[i];
    struct gs_pass_stage *stage = stage_of(p, l, layer->types[GS_SELF]);
    struct gs_gnn_call *c = &p->calls[i];
    struct gs_gnn_input *in = &c->inputs[GS_NEIGHBOR];

    c->graph = p->sample->blocks[i].subgraph;
    c->scale = l == 0 && !p->sample->blocks->n_listed ? p->scale : 1;
    c->attention_dropout = p->attention_dropout;
    c->key = gs_random(key, GS_MAX_LAYERS + l);
    c->scratch = &p->engine->scratch;
    for (unsigned term = 0; term < GS_TERMS; term++)
        c->inputs[term] = input_of(p, l, r, term);
    stage->rows = c->graph.targets;
    stage->unprojected = (struct gs_gnn_input){ 0 };
    if (!layer->type->attention || in->projected)
        return 0;
    const size_t width = layer->weights[GS_NEIGHBOR].out;

    if (gs_buffer_reserve(&stage->projected, in->count * width, err) < 0)
        return -1;
    gs_gnn_linear(layer, GS_NEIGHBOR, in->count, stage->projected.at, in->x.near,
                  l ? GS_MOSTLY_ZEROS : 0);
    stage->unprojected = *in;
    in->x = gs_rows_of(stage->projected.at, width);
    in->projected = true;
    return 0;
}

static int forward_layer(struct gs_gnn_pass *p, uint32_t l, uint64_t key, struct gs_err *err)
{
    const struct gs_gnn *net = p->engine->net;
    int rc = 0;

    for (size_t r = 0; r < net->n_relations; r++)
        if (net->layers[l * net->n_relations + r].used && connect_layer(p, l, r, key, err) < 0)
            return -1;
    for (size_t type = 0; rc == 0 && type < net->n_types; type++) {
        const struct gs_gnn_stage *stage = &net->stages[l * net->n_types + type];
        struct gs_pass_stage *s = stage_of(p, l, type);

        if (!stage->lead ||
            (rc = gs_buffer_reserve(&s->output, s->rows * stage->lead->out, err)) < 0)
            continue;
        s->call.calls = p->calls + l * net->n_relations;
        s->call.dropout = p->dropout;
        s->call.key = gs_random(key, l);
        rc = gs_stage_forward(stage, &s->call, s->output.at, err);
        gs_fuse_end();
    }
    return rc;
}

int gs_gnn_forward(struct gs_gnn_pass *p, uint64_t key, struct gs_err *err)
{
    const struct gs_gnn *net = p->engine->net;
    const struct gs_block *first = p->sample->blocks;

    if (first->n_listed) {
        if (gs_buffer_reserve(&p->gathered, first->n_listed * net->layers->in, err) < 0)
            return -1;
        GS_RUN(gs_gather, first->n_listed, p->gathered.at, p->engine->inputs.features->rows,
               first->listed.at, .scale = p->scale);
    }
    for (uint32_t l = 0; l < net->shape.layers; l++)
        if (forward_layer(p, l, key, err) < 0)
            return -1;
    for (size_t side = 0; side < GS_LINK_SIDES; side++) {
        const struct gs_pass_stage *last =
            stage_of(p, net->shape.layers - 1, net->shape.target.types[side]);

        p->logits[side] = last->output.at;
        p->seeds[side] = last->rows;
    }
    return 0;
}

int gs_gnn_look_ahead(struct gs_gnn_pass *p, struct gs_err *err)
{
    const struct gs_gnn *net = p->engine->net;

    for (size_t r = 0; r < net->n_relations; r++)
        if (net->layers[r].used &&
            (connect_layer(p, 0, r, 0, err) < 0 ||
             gs_gnn_convolve_reserve(&net->layers[r], &p->calls[r], err) < 0))
            return -1;
    return 0;
}

bool gs_gnn_sum_ahead(struct gs_gnn_pass *p)
{
    enum { ROWS = 256 }; /* for each thread */
    const struct gs_gnn *net = p->engine->net;

    for (size_t r = 0; r < net->n_relations; r++)
        if (net->layers[r].used && p->calls[r].summed < p->calls[r].graph.targets) {
            gs_gnn_convolve_ahead(&net->layers[r], &p->calls[r], (size_t)ROWS * gs_threads());
            return true;
        }
    return false;
}

/* Give a later layer space for the gradient of its input. Where a single sum will cover all of it,
 * that overwrites it, and otherwise it starts as zeros. */
static int connect_gradients(struct gs_gnn_pass *p, uint32_t l, struct gs_err *err)
{
    struct gs_gnn_engine *e = p->engine;
    const struct gs_gnn *net = e->net;
    const bool overwritten = net->n_relations == 1 && !net->type->attention;

    for (size_t type = 0; type < net->n_types; type++) {
        const struct gs_gnn_layer *below = net->stages[(l - 1) * net->n_types + type].lead;
        const size_t size = below ? stage_of(p, l - 1, type)->rows * below->out : 0;

        if (gs_buffer_reserve(&e->dx[l % 2][type], size, err) < 0)
            return -1;
        if (!overwritten)
            gs_zero(e->dx[l % 2][type].at, size * sizeof(float));
    }
    for (size_t i = l * net->n_relations; i < (l + 1) * net->n_relations; i++) {
        for (unsigned term = 0; term < GS_TERMS; term++)
            p->calls[i].inputs[term].dx = e->dx[l % 2][net->layers[i].types[term]].at;
        stage_of(p, l, net->layers[i].types[GS_SELF])->unprojected.dx =
            p->calls[i].inputs[GS_NEIGHBOR].dx;
        p->calls[i].dx_unwritten = overwritten;
    }
    return 0;
}

static int backward_relation(struct gs_gnn_engine *e, const struct gs_gnn_layer *layer,
                             struct gs_gnn_call *c, const struct gs_gnn_input *unprojected,
                             const float *dh, struct gs_err *err)
{
    struct gs_gnn_input *in = &c->inputs[GS_NEIGHBOR];

    gs_fuse_end();
    if (!unprojected->x.near)
        return layer->type->backward(layer, c, dh, err);
    if (gs_buffer_reserve(&e->dprojected, in->count * in->x.width, err) < 0)
        return -1;
    gs_zero(in->dx = e->dprojected.at, in->count * in->x.width * sizeof *in->dx);
    if (layer->type->backward(layer, c, dh, err) < 0)
        return -1;
    gs_gnn_linear_dw(layer, GS_NEIGHBOR, in->count, in->dx, unprojected->x.near, 0);
    gs_fuse_begin();
    if (unprojected->dx)
        gs_gnn_linear_dx(layer, GS_NEIGHBOR, in->count, unprojected->dx, in->dx, GS_ADD_TO_OUTPUT);
    return 0;
}

/* From the gradients of a layer's sums h to those of the layer before. */
static int backward_layer(struct gs_gnn_pass *p, uint32_t l, float *const *dlogits,
                          struct gs_err *err)
{
    struct gs_gnn_engine *e = p->engine;
    const struct gs_gnn *net = e->net;

    if (l > 0 && connect_gradients(p, l, err) < 0)
        return -1;
    for (size_t type = 0; type < net->n_types; type++) {
        const struct gs_gnn_stage *stage = &net->stages[l * net->n_types + type];
        const struct gs_pass_stage *s = stage_of(p, l, type);

        if (!stage->lead)
            continue;
        const float *dh = stage->lead->last ? dlogits[type != net->shape.target.types[0]]
                                            : e->dx[(l + 1) % 2][type].at;

        gs_stage_self_dw(stage, &s->call, dh);
        for (size_t r = 0; r < net->n_relations; r++)
            if (gs_stage_has(stage, r) && backward_relation(e, &stage->layers[r], &s->call.calls[r],
                                                            &s->unprojected, dh, err) < 0)
                return -1;
        if (gs_stage_self_dx(stage, &s->call, dh, err) < 0)
            return -1;
    }
    for (size_t type = 0; l > 0 && type < net->n_types; type++) {
        const struct gs_gnn_stage *below = &net->stages[(l - 1) * net->n_types + type];
        const struct gs_pass_stage *s = stage_of(p, l - 1, type);

        if (below->lead && gs_stage_activation_backward(below, &s->call, e->dx[l % 2][type].at,
                                                        s->output.at, err) < 0)
            return -1;
    }
    return 0;
}

int gs_gnn_backward(struct gs_gnn_pass *p, float *const *dlogits, struct gs_err *err)
{
    int rc = 0;

    for (uint32_t l = p->engine->net->shape.layers; rc == 0 && l-- > 0;) {
        rc = backward_layer(p, l, dlogits, err);
        gs_fuse_end();
    }
    return rc;
}

void gs_gnn_pass_free(struct gs_gnn_pass *p)
{
    if (!p->engine)
        return;
    const struct gs_gnn *net = p->engine->net;

    for (size_t i = 0; p->calls && i < net->shape.layers * net->n_relations; i++)
        gs_gnn_call_free(&p->calls[i]);
    for (struct gs_pass_stage *s = p->stages; s && s < p->stages + net->shape.layers * net->n_types;
         s++)
        GS_BUFFERS_FREE(s->output.at, s->projected.at, s->call.unnormalized.at,
                        s->call.statistics.at);
    gs_buffer_free(p->gathered.at);
    GS_FREE(p->calls, p->stages);
}

void gs_gnn_engine_free(struct gs_gnn_engine *e)
{
    gs_gnn_inputs_free(&e->inputs);
    gs_gnn_scratch_free(&e->scratch);
    gs_buffer_free(e->dprojected.at);
    for (size_t type = 0; type < GS_MAX_TYPES; type++)
        GS_BUFFERS_FREE(e->dx[0][type].at, e->dx[1][type].at);
}
