#include "gnn/augment/loss.h"

#include <string.h>

#include "tensor/distribution.h"
#include "tensor/reduce.h"

int gs_augment_loss_set_views(struct gs_augment_loss *a, const struct gs_views *state,
                              struct gs_masks *scratch, struct gs_err *err)
{
    struct gs_gnn_objective *o = a->objective;
    const struct gs_topology *g = o->views[GS_ORIGINAL].graph;
    const struct gs_pair previous = gs_drop_fractions(&state->previous, &g->share->info),
                         current = gs_drop_fractions(&state->current, &g->share->info);

    a->milder =
        previous.edges + previous.nodes < current.edges + current.nodes ? GS_PREVIOUS : GS_CURRENT;
    if (o->views[GS_CURRENT].graph && gs_drop_equal(&o->views[GS_CURRENT].of, &state->previous)) {
        const struct gs_view spare = o->views[GS_PREVIOUS];

        o->views[GS_PREVIOUS] = o->views[GS_CURRENT];
        o->views[GS_CURRENT] = spare;
    }
    for (size_t role = GS_PREVIOUS; role < o->n_views; role++) {
        const struct gs_drop *drop = role == GS_PREVIOUS ? &state->previous : &state->current;
        struct gs_view *view = &o->views[role];

        if (!(view->graph && gs_drop_equal(&view->of, drop)) &&
            gs_view_make(view, g, drop, o->engine.net->type->edges.unbiased, scratch, err) < 0)
            return -1;
    }
    return 0;
}

/* Leave out of the augmented views the extra nodes that have no consistency loss. */
static int prune_views(struct gs_augment_loss *a, struct gs_gnn_minibatch *m, struct gs_err *err)
{
    enum { WORTH_PRUNING = 16 }; /* if one seed in so many goes */
    const struct gs_gnn_batch *b = &m->batch;

    if (gs_reserve(&a->wanted, b->n_seeds, err) < 0)
        return -1;
    for (enum gs_view_role role = GS_PREVIOUS; role < a->objective->n_views; role++) {
        const uint32_t seeds = role == GS_PREVIOUS ? b->n_seeds : b->n_extra,
                       labelled = role == GS_PREVIOUS ? b->n_labelled : 0;
        uint64_t unwanted = 0;

        memset(a->wanted.at, 1, seeds);
        for (uint32_t i = 0; i < b->n_extra; i++) {
            const uint32_t place = role == GS_PREVIOUS ? b->extra_places[i] : i;

            if (place >= labelled && (a->params.kl == 0 || a->predictions.at[i] < 0)) {
                a->wanted.at[place] = 0;
                unwanted++;
            }
        }
        if (unwanted * WORTH_PRUNING > seeds &&
            gs_sample_prune(&a->pruner, &m->samples[role], a->wanted.at, err) < 0)
            return -1;
    }
    return 0;
}

/* Predict the extra nodes on the original graph. A step does not wait for a device's predictions.
 */
static int select_extra(void *context, struct gs_gnn_minibatch *m, struct gs_err *err)
{
    struct gs_augment_loss *a = context;
    const struct gs_gnn *net = a->objective->engine.net;
    const size_t rows = m->batch.n_extra;

    if (!(a->places = gs_on_backend(&a->spare_places, m->batch.extra_places, rows, err)))
        return -1;
    if (!net->task->classes)
        return 0;
    if (gs_buffer_reserve(&a->predictions, rows, err) < 0)
        return -1;
    GS_RUN(gs_classify, .rows = rows, .classes = net->shape.classes,
           .independent = net->task->independent,
           .p = { a->objective->passes[GS_ORIGINAL].logits[0], NULL, a->places },
           .confidence = a->params.confidence, .predictions = a->predictions.at);
    return gs_backend->host_memory ? prune_views(a, m, err) : 0;
}

/* Collective. Set w for each extra node, and `by_row` to whether its prediction is sure. */
static int weigh_extra(struct gs_augment_loss *a, size_t rows, struct gs_err *err)
{
    const struct gs_gnn *net = a->objective->engine.net;
    const size_t classes = net->shape.classes;
    const bool limited = a->guarded && !net->task->independent;

    if (limited)
        GS_RUN(gs_count_classes, rows, classes, a->predictions.at, a->counts);
    if (limited && gs_ranks() > 1) {
        uint64_t *counts = gs_on_host(&a->host_counts, a->counts, classes, err);

        if (!counts)
            return -1;
        gs_comm_sum_counts(counts, classes);
        gs_copy(a->counts, counts, classes * sizeof *counts);
    }
    GS_RUN(gs_limit_classes, .rows = rows, .classes = classes, .labels = a->predictions.at,
           .counts = limited ? a->counts : NULL, .limits = a->limits, .labelled = a->by_row.at,
           .weights = a->weights.at);
    return 0;
}

/* Add `part` of the mean of w KL(p || q), or of w H(p), to a figure; and its gradient, times
 * `weight`, to both sides. */
static void add_term(const struct gs_augment_loss *a, const struct gs_gnn_batch *batch,
                     struct gs_logits p, float sharpness, struct gs_logits q, double part,
                     double weight, double *figure)
{
    const struct gs_gnn *net = a->objective->engine.net;
    const double scale = part / (double)batch->extra_size;

    GS_RUN(gs_information_loss, .rows = batch->n_extra, .classes = net->shape.classes,
           .independent = net->task->independent, .p = p, .q = q, .sharpness = sharpness,
           .scale = (float)(weight * scale), .weights = a->weights.at, .losses = a->by_row.at);
    GS_RUN(gs_accumulate, batch->n_extra, figure, scale, .x = a->by_row.at);
}

static void add_consistency(const struct gs_augment_loss *a, const struct gs_gnn_batch *batch,
                            struct gs_logits original, double *figure)
{
    const struct gs_gnn_objective *o = a->objective;
    struct gs_logits p = { o->passes[GS_PREVIOUS].logits[0], o->dlogits[GS_PREVIOUS][0].at,
                           original.items };
    struct gs_logits q = { o->passes[GS_CURRENT].logits[0], o->dlogits[GS_CURRENT][0].at, NULL };

    if (a->params.option_loss == GS_DIVERGENCE) {
        add_term(a, batch, p, 1, q, 1, a->params.kl, figure);
    } else if (a->params.option_loss == GS_PSEUDO_LABELS) {
        original.dlogits = NULL;
        add_term(a, batch, original, 2, p, 0.5, a->params.kl, figure);
        add_term(a, batch, original, 2, q, 0.5, a->params.kl, figure);
    } else {
        (a->milder == GS_PREVIOUS ? &p : &q)->dlogits = NULL;
        add_term(a, batch, p, 1, q, 0.5, a->params.kl, figure);
        add_term(a, batch, q, 1, p, 0.5, a->params.kl, figure);
    }
}

/* Over the extra nodes, which have these places in the previous view; or over the seeds of links.
 */
static int add_distance(struct gs_augment_loss *a, const struct gs_gnn_batch *batch,
                        const uint32_t *places, double *figure, struct gs_err *err)
{
    const struct gs_gnn_objective *o = a->objective;
    const struct gs_gnn_shape *shape = &o->engine.net->shape;
    const double scale =
        1 / (double)(batch->links ? batch->links->distinct_seeds : batch->extra_size);

    for (size_t side = 0; side < gs_target_sides(&shape->target); side++) {
        const size_t rows = o->passes[GS_CURRENT].seeds[side];
        const float *weights = NULL;

        if (gs_buffer_reserve(&a->by_row, rows, err) < 0 ||
            (batch->links && !(weights = gs_on_backend(
                                   &a->weights, batch->links->seed_weights[side].at, rows, err))))
            return -1;
        GS_RUN(gs_squared_difference, rows, shape->classes,
               { o->passes[GS_PREVIOUS].logits[side], o->dlogits[GS_PREVIOUS][side].at, places },
               { o->passes[GS_CURRENT].logits[side], o->dlogits[GS_CURRENT][side].at, NULL },
               (float)(a->params.kl * scale), weights, a->by_row.at);
        GS_RUN(gs_accumulate, .count = rows, .total = figure, .scale = scale, .x = a->by_row.at);
    }
    return 0;
}

static int add_losses(void *context, const struct gs_gnn_batch *batch, double *figures,
                      struct gs_err *err)
{
    struct gs_augment_loss *a = context;
    struct gs_gnn_objective *o = a->objective;
    struct gs_logits original = { o->passes[GS_ORIGINAL].logits[0], o->dlogits[GS_ORIGINAL][0].at,
                                  a->places };
    const size_t rows = batch->n_extra;

    if (gs_gnn_objective_supervise(o, batch, a->guarded ? GS_ORIGINAL : GS_PREVIOUS, GS_PREVIOUS,
                                   figures, err) < 0)
        return -1;
    if (!a->needs_extra)
        return 0;
    if (!o->engine.net->task->classes)
        return add_distance(a, batch, original.items, figures + GS_CONSISTENCY, err);
    if (gs_buffer_reserve(&a->weights, rows, err) < 0 ||
        gs_buffer_reserve(&a->by_row, rows, err) < 0 || weigh_extra(a, rows, err) < 0)
        return -1;
    GS_RUN(gs_accumulate, rows, figures + GS_CONFIDENT, 1 / (double)batch->extra_size,
           .x = a->by_row.at);
    if (a->params.kl > 0)
        add_consistency(a, batch, original, figures + GS_CONSISTENCY);
    if (a->params.entropy_weight > 0)
        add_term(a, batch, original, 1, (struct gs_logits){ 0 }, 1, a->params.entropy_weight,
                 figures + GS_ENTROPY);
    return 0;
}

int gs_augment_loss_init(struct gs_augment_loss *a, struct gs_gnn_objective *o,
                         struct gs_augment_loss_params p, struct gs_err *err)
{
    const struct gs_gnn *net = o->engine.net;
    const size_t classes = o->labels->classes;
    const double labelled = (double)net->graph->share->info.split_sizes[GS_TRAIN];

    *a = (struct gs_augment_loss){ p, o, .needs_extra = p.kl > 0 || p.entropy_weight > 0 };
    a->guarded = a->needs_extra && (p.confidence > 0 || !net->task->classes);
    o->n_views = p.kl > 0 ? GS_VIEWS : GS_CURRENT;
    o->first_trained = p.entropy_weight > 0 || a->guarded ? GS_ORIGINAL : GS_PREVIOUS;
    a->pruner = (struct gs_pruner){ .types = net->graph->types,
                                    .target = &net->shape.target,
                                    .self_loops = net->type->edges.self_loops };
    o->select = a->needs_extra && !gs_target_is_links(&net->shape.target) ? select_extra : NULL;
    o->loss = add_losses;
    o->context = a;
    if (!(a->limits = gs_buffer_alloc(classes, sizeof *a->limits, err)) ||
        !(a->counts = gs_buffer_alloc(classes, sizeof *a->counts, err)))
        return -1;
    for (size_t c = 0; net->task->classes && c < classes; c++)
        gs_copy(a->limits + c, &(double){ 2 * (double)o->labels->class_sizes[c] / labelled },
                sizeof *a->limits);
    return 0;
}

void gs_augment_loss_free(struct gs_augment_loss *a)
{
    gs_pruner_free(&a->pruner);
    GS_FREE(a->host_counts.at, a->wanted.at);
    GS_BUFFERS_FREE(a->limits, a->counts, a->spare_places.at, a->predictions.at, a->weights.at,
                    a->by_row.at);
}
