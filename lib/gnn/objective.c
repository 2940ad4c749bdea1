#include "gnn/objective.h"

#include "base/message.h"
#include "gnn/links/popularity.h"
#include "tensor/reduce.h"

int gs_gnn_objective_init(struct gs_gnn_objective *o, struct gs_gnn *net,
                          const struct gs_features *features, const struct gs_gnn_labels *labels,
                          double dropout, double attention_dropout, uint64_t seed,
                          struct gs_err *err)
{
    *o = (struct gs_gnn_objective){
        .engine.net = net, .labels = labels, .seed = seed, .n_views = 1
    };
    for (size_t view = 0; view < GS_VIEWS; view++)
        if (gs_gnn_pass_init(&o->passes[view], &o->engine, dropout, attention_dropout, err) < 0)
            return -1;
    if (gs_gnn_inputs_init(&o->engine.inputs, net, features, err) < 0)
        return -1;
    return gs_view_make(o->views, net->graph, &(struct gs_drop){ 0 }, net->type->edges.unbiased,
                        NULL, err);
}

static int apply_rules(struct gs_gnn_objective *o, struct gs_gnn_minibatch *m, struct gs_err *err)
{
    const struct gs_gnn *net = o->engine.net;

    if (net->decoder.popularity &&
        gs_batch_popularity(m->batch.links, net->decoder.popularity, o->views, err) < 0)
        return -1;
    for (size_t view = 0; view < o->n_views; view++)
        for (size_t i = 0; i < m->samples[view].count; i++) {
            struct gs_block *b = &m->samples[view].blocks[i];

            if (net->layers[i].used &&
                gs_block_apply_rule(b, net->layers[i].first ? NULL : b - net->n_relations,
                                    net->type->edges, &o->views[view], &o->loops, err) < 0)
                return -1;
        }
    return 0;
}

int gs_gnn_objective_request(struct gs_gnn_objective *o, struct gs_gnn_minibatch *m, size_t count,
                             struct gs_fetch *fetches, struct gs_err *err)
{
    for (size_t i = 0; i < count; i++)
        if (apply_rules(o, &m[i], err) < 0)
            return -1;
    return gs_gnn_inputs_request(&o->engine.inputs, m, count, o->n_views, fetches, err);
}

int gs_gnn_objective_look_ahead(struct gs_gnn_objective *o, struct gs_gnn_minibatch *m,
                                struct gs_err *err)
{
    struct gs_gnn_pass *p = &o->passes[GS_ORIGINAL];

    p->sample = &m->samples[GS_ORIGINAL];
    p->scale = o->views[GS_ORIGINAL].scale;
    return gs_gnn_inputs_prepare(&o->engine.inputs, m, 1, err) < 0 ? -1 : gs_gnn_look_ahead(p, err);
}

static void dlogits_of(float *dlogits[GS_LINK_SIDES], const struct gs_gnn_objective *o, size_t view)
{
    dlogits[GS_DESTINATION_SIDE] = o->dlogits[view][0].at;
    dlogits[GS_SOURCE_SIDE] =
        o->dlogits[view][gs_target_sides(&o->engine.net->shape.target) - 1].at;
}

static int supervise_links(struct gs_gnn_objective *o, const struct gs_link_batch *batch,
                           size_t first, size_t last, double *figures, struct gs_err *err)
{
    const double scale = 1 / (double)(batch->size * (last - first + 1));
    float *dz[GS_LINK_SIDES];

    if (gs_buffer_reserve(&o->by_row, batch->rows, err) < 0)
        return -1;
    for (size_t view = first; view <= last; view++) {
        dlogits_of(dz, o, view);
        if (gs_link_objective_evaluate(&o->links, &o->engine.net->decoder, batch,
                                       o->passes[view].logits, dz, (float)scale, o->by_row.at,
                                       err) < 0)
            return -1;
        GS_RUN(gs_accumulate, .count = batch->rows, .total = figures + GS_SUPERVISED,
               .scale = scale, .x = o->by_row.at);
    }
    return 0;
}

/* Whether the gradients of the logits start as zeros, since several terms add to them. */
static bool accumulates(const struct gs_gnn_objective *o)
{
    return o->loss || !o->engine.net->task->classes;
}

int gs_gnn_objective_supervise(struct gs_gnn_objective *o, const struct gs_gnn_batch *batch,
                               size_t first, size_t last, double *figures, struct gs_err *err)
{
    const struct gs_gnn_labels *labels = o->labels;
    const struct gs_gnn_task *task = o->engine.net->task;
    /* Under a softmax, a weighted mean divides by the sum of the labels' weights. */
    const float *weights = task->independent ? NULL : labels->host_weights;
    struct gs_gnn_loss loss = { batch->n_labelled, .class_weights = labels->weights,
                                .add = accumulates(o) };
    double total = weights ? 0 : (double)batch->size;

    if (batch->links)
        return supervise_links(o, batch->links, first, last, figures, err);
    if (gs_reserve(&o->indices, loss.rows, err) < 0 ||
        gs_buffer_reserve(&o->by_row, 2 * loss.rows, err) < 0)
        return -1;
    for (size_t i = 0; i < loss.rows; i++) {
        o->indices.at[i] = gs_own_row(labels->nodes, batch->seeds[i] - labels->nodes->graph->first);
        total += weights ? weights[labels->host.labels[o->indices.at[i]]] : 0;
    }
    if (!(loss.items = gs_on_backend(&o->spare_indices, o->indices.at, loss.rows, err)) ||
        (weights && gs_comm_sum_doubles(&total, 1, err) < 0))
        return -1;
    const double scale = total > 0 ? 1 / (total * (double)(last - first + 1)) : 0;

    loss.scale = (float)scale;
    for (size_t view = GS_ORIGINAL; view <= last; view++) {
        loss.logits = o->passes[view].logits[0];
        loss.dlogits = view >= first ? o->dlogits[view][0].at : NULL;
        loss.losses = o->by_row.at;
        loss.hits = view == GS_ORIGINAL && task->classes ? o->by_row.at + loss.rows : NULL;
        task->loss(labels, &loss);
        if (loss.dlogits)
            GS_RUN(gs_accumulate, .count = loss.rows, .total = figures + GS_SUPERVISED,
                   .scale = scale, .x = loss.losses);
        if (loss.hits)
            GS_RUN(gs_accumulate, .count = loss.rows, .total = figures + GS_CORRECT, .scale = 1,
                   .x = loss.hits);
    }
    return 0;
}

static int forward(struct gs_gnn_objective *o, struct gs_gnn_minibatch *m, struct gs_err *err)
{
    const struct gs_gnn_shape *shape = &o->engine.net->shape;

    if (gs_gnn_inputs_prepare(&o->engine.inputs, m, o->n_views, err) < 0)
        return -1;
    for (size_t view = 0; view < o->n_views; view++) {
        struct gs_gnn_pass *p = &o->passes[view];

        p->sample = &m->samples[view];
        p->scale = o->views[view].scale;
        if (gs_gnn_forward(
                p, gs_random(gs_key(o->seed, "dropout"), m->batch.step * GS_VIEWS + view), err) < 0)
            return -1;
        for (size_t side = 0; side < gs_target_sides(&shape->target); side++) {
            if (gs_buffer_reserve(&o->dlogits[view][side], p->seeds[side] * shape->classes, err) <
                0)
                return -1;
            if (accumulates(o))
                gs_zero(o->dlogits[view][side].at, p->seeds[side] * shape->classes * sizeof(float));
        }
        if (view == GS_ORIGINAL && o->select && o->select(o->context, m, err) < 0)
            return -1;
    }
    return 0;
}

int gs_gnn_objective_evaluate(struct gs_gnn_objective *o, struct gs_gnn_minibatch *m,
                              double *figures, struct gs_phase_seconds *seconds, struct gs_err *err)
{
    struct gs_params *params = &o->engine.net->params;
    const double started = gs_now();
    float *dlogits[GS_LINK_SIDES];

    gs_zero(params->gradients, params->size * sizeof *params->gradients);
    if (forward(o, m, err) < 0 ||
        (o->loss ? o->loss(o->context, &m->batch, figures, err)
                 : gs_gnn_objective_supervise(o, &m->batch, GS_ORIGINAL, GS_ORIGINAL, figures,
                                              err)) < 0)
        return -1;
    const double scored = gs_now();

    for (size_t view = o->first_trained; view < o->n_views; view++) {
        dlogits_of(dlogits, o, view);
        if (gs_gnn_backward(&o->passes[view], dlogits, err) < 0)
            return -1;
    }
    if (gs_gnn_inputs_backward(&o->engine.inputs, &o->engine.scratch, err) < 0)
        return -1;
    gs_gnn_share_gradients(o->engine.net);
    seconds->forward += scored - started;
    seconds->backward += gs_now() - scored;
    return 0;
}

void gs_gnn_objective_free(struct gs_gnn_objective *o)
{
    for (size_t view = 0; view < GS_VIEWS; view++) {
        gs_view_free(&o->views[view]);
        gs_gnn_pass_free(&o->passes[view]);
        GS_BUFFERS_FREE(o->dlogits[view][0].at, o->dlogits[view][1].at);
    }
    gs_gnn_engine_free(&o->engine);
    gs_link_objective_free(&o->links);
    gs_loop_scratch_free(&o->loops);
    free(o->indices.at);
    GS_BUFFERS_FREE(o->spare_indices.at, o->by_row.at);
}
