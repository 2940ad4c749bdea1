#include "gnn/train.h"

#include <inttypes.h>
#include <string.h>

#include "base/message.h"
#include "comm/io.h"
#include "dataset/layout.h"
#include "dataset/split_id.h"
#include "gnn/infer.h"
#include "gnn/loader.h"
#include "gnn/model.h"
#include "gnn/report.h"
#include "tensor/reduce.h"

/* A device is asked for the results of this many steps at once. */
enum { MOST_PENDING = 128 };

struct step_results {
    struct gs_moments weights; /* after the last step */
    struct {
        double figures[GS_FIGURES];
        uint32_t inputs;
    } steps[MOST_PENDING];
};

struct trainer {
    struct gs_gnn_settings *settings;
    struct gs_run *run;
    struct gs_gnn_report report;
    struct gs_gnn_data data;
    struct gs_gnn net;
    struct gs_gnn_labels labels;
    struct gs_optimizer optimizer;
    struct gs_gnn_objective objective;
    struct step_results *results; /* a buffer */
    struct gs_step_report pending[MOST_PENDING];
    size_t n_pending;
    GS_ARRAY(float) host_gradients;

    bool undisturbed; /* the last step's figures say that no rank has a reason to pause */

    struct gs_gnn_loader loader;
    struct gs_augment_loss augment_loss;
    struct gs_views views;
    struct gs_views outside; /* from --views or the stream */
    struct gs_chain chain;   /* without --aug mh, only its masks are used */

    struct gs_inference inference;
    struct gs_gnn_score valid, test;
    uint64_t since_best; /* evaluations */
};

/* Checkpoints name the moments of every optimiser as they do Adam's. */
static int register_optimizer(struct trainer *t, struct gs_err *err)
{
    static const char *const prefixes[] = { "gs.adam.first.", "gs.adam.second.", "gs.adam.peak." };
    struct gs_schedule *s = &t->settings->schedule;
    struct gs_state *state = &t->run->state;
    const struct gs_scalar steps = { "steps", GS_I64, &t->optimizer.steps },
                           plateau[] = { { "best_loss", GS_F64, &s->best_loss },
                                         { "waited", GS_I64, &s->waited },
                                         { "cuts", GS_I64, &s->cuts } };

    for (size_t i = 0; i < GS_COUNT(prefixes) && i < t->optimizer.n_moments; i++)
        if (gs_params_register(&t->net.params, t->optimizer.moments + i * t->net.params.size, state,
                               GS_PROGRESS, prefixes[i], err) < 0)
            return -1;
    if (gs_state_add_scalars(state, "gs.adam.", &steps, 1, err) < 0)
        return -1;
    return gs_state_add_scalars(state, "gs.schedule.", plateau,
                                s->type == GS_PLATEAU ? GS_COUNT(plateau) : 0, err);
}

static int check_init(const struct gs_record *model, const void *trainer, struct gs_err *err)
{
    const struct trainer *t = trainer;

    return t->net.task->loss ? gs_gnn_check_classes(model, &t->data.share.own.class_names, err) : 0;
}

static int read_init(struct gs_set *model, const void *trainer, struct gs_err *err)
{
    return gs_gnn_read_weights(((const struct trainer *)trainer)->objective.engine.net, model, err);
}

static int describe(struct trainer *t, struct gs_err *err)
{
    const struct gs_scalar scalars[] = { { "tries", GS_I64, &t->chain.tries },
                                         { "since_best", GS_I64, &t->since_best } };
    struct gs_names *names = &t->data.share.own.class_names;
    struct gs_run *run = t->run;

    run->unit = "steps";
    run->check_init = check_init;
    run->read_init = read_init;
    run->check_init_context = t;
    run->total = t->settings->epochs == GS_NOT_SET
                     ? GS_OPEN_ENDED
                     : t->settings->epochs * t->loader.batches.per_epoch;
    /* A small graph has one step to an epoch, and its validation is noisy. The unsupervised losses
     * only set in as predictions grow sure. */
    run->plateau.least_steps = t->settings->augmented ? 300 : 100;
    if (t->settings->patience)
        run->plateau.least_validations = UINT64_MAX; /* the user's rule replaces this one */
    for (size_t k = 0; k < t->net.n_types; k++)
        if (t->net.learnt[k].width &&
            gs_learnt_start(&t->net.learnt[k], t->settings->run.seed, &run->state, err) < 0)
            return -1;
    if (gs_gnn_describe(&t->net, &run->meta, err) < 0 ||
        gs_gnn_register(&t->net, &run->state, err) < 0 ||
        (names->size && t->net.task->loss &&
         gs_state_add(&run->state, GS_CONSTANT, "", GS_VECTOR("gs.class_names", GS_U8, names->size),
                      names->text.at, err) < 0) ||
        register_optimizer(t, err) < 0 || gs_views_register(&t->views, &run->state, err) < 0 ||
        gs_state_add_scalars(&run->state, "gs.train.", scalars, GS_COUNT(scalars), err) < 0)
        return -1;
    return gs_gnn_report_init(&t->report, run, t->settings, &t->labels, &t->views, err);
}

static bool has_outside_views(const struct trainer *t)
{
    return t->settings->views || t->loader.replay.header.augmented;
}

/* Collective. */
static int record_split(struct trainer *t, struct gs_set *set, struct gs_err *err)
{
    const uint32_t part = gs_layout_rank_part(set->id.parts, gs_rank(), gs_ranks());
    const struct gs_record *graph = gs_set_part(set, part, err);
    int rc = graph ? gs_split_id_record(&t->run->meta, &graph->meta, err) : -1;
    bool learnt = false;

    for (size_t k = 0; k < t->net.n_types; k++)
        learnt |= t->net.learnt[k].width > 0;
    if (graph && rc == 0 && gs_rank() == 0 && t->run->init)
        rc = gs_split_check_start(t->run->init->records[0], &graph->meta, learnt, err);
    return gs_comm_agree(rc, err);
}

static int read_data(struct trainer *t, struct gs_set *set, struct gs_err *err)
{
    struct gs_gnn_settings *s = t->settings;

    if (gs_gnn_data_read(&t->data, set, err) < 0 ||
        (s->batches &&
         (gs_replay_open(&t->loader.replay, s->batches, &t->data.topology, err) < 0 ||
          gs_everywhere(s->follow_stream(s, &t->loader.replay.header, err), err) < 0)))
        return -1;
    if (s->run.init && (gs_run_open_init(t->run, err) < 0 ||
                        gs_gnn_adopt(&t->data.share, t->run->init, set->name, err) < 0))
        return -1;
    t->outside = t->loader.replay.header.views;
    if ((s->views && gs_views_load(&t->outside, s->views, &t->data.share.info, err) < 0) ||
        gs_everywhere(gs_gnn_settings_resolve(s, &t->data.share.info,
                                              has_outside_views(t) ? &t->outside : NULL,
                                              s->batches ? &t->loader.replay.header : NULL, err),
                      err) < 0 ||
        gs_everywhere(gs_gnn_settings_sampler(s, &t->loader.sampler, err), err) < 0)
        return -1;
    const struct gs_cache_params cache = {
        s->cache_size, { s->batch_size, t->loader.sampler.layers, t->loader.sampler.fan_out }
    };

    if (gs_gnn_data_read_features(&t->data, set, &s->shape, cache, err) < 0)
        return -1;
    t->data.topology.resident &= !s->batches;
    return gs_gnn_choose_decay(s, t->data.features, err);
}

/* So the order of a table's columns changes a run only by rounding. */
static int permute_first_weights(struct trainer *t, struct gs_err *err)
{
    const struct gs_gnn_weight *weights = t->net.layers[0].weights;
    const char *schema = gs_dict_get(&t->data.share.schemas, GS_SCHEMA_KEY);

    for (const struct gs_gnn_weight *w = weights; t->net.n_relations == 1 && w < weights + GS_TERMS;
         w++)
        if (w->values && w->in == t->data.share.info.width &&
            gs_permute_weights_by_name(w->values, w->out, w->in, schema, err) < 0)
            return -1;
    return 0;
}

static int make_network(struct trainer *t, struct gs_set *set, struct gs_err *err)
{
    struct gs_gnn_settings *s = t->settings;

    s->optimizer.decay = s->decay;
    if (gs_gnn_init(&t->net, &s->shape, &t->data.topology, set, err) < 0 ||
        gs_gnn_randomize(&t->net, s->run.seed, err) < 0 || permute_first_weights(t, err) < 0 ||
        gs_optimizer_init(&t->optimizer, &s->optimizer, &t->net.params, err) < 0 ||
        gs_gnn_labels_init(&t->labels, &t->data.topology, &s->shape.target, set, s->shape.classes,
                           err) < 0 ||
        (t->net.target_moments &&
         gs_gnn_labels_moments(&t->labels, t->net.target_moments, err) < 0))
        return -1;
    return s->class_weights
               ? gs_gnn_labels_weigh(&t->labels, s->class_weights, t->net.task->independent,
                                     t->data.share.info.split_sizes[GS_TRAIN], err)
               : 0;
}

static int set_up(struct trainer *t, struct gs_err *err)
{
    struct gs_gnn_settings *s = t->settings;
    const struct gs_topology *graph = &t->data.topology;
    struct gs_set *set;
    const bool failed = gs_comm_open_set(&set, s->graph, "graph", err) < 0 ||
                        read_data(t, set, err) < 0 || make_network(t, set, err) < 0 ||
                        record_split(t, set, err) < 0;

    gs_set_free(set);
    if (failed ||
        gs_gnn_objective_init(&t->objective, &t->net, t->data.features, &t->labels, s->dropout,
                              s->attention_dropout, s->run.seed, err) < 0 ||
        (s->augmented && gs_augment_loss_init(&t->augment_loss, &t->objective, s->loss, err) < 0) ||
        !(t->results = gs_buffer_zalloc(1, sizeof *t->results, err)))
        return -1;
    t->objective.links.kind = s->link_loss;
    t->valid.protocol = t->test.protocol = s->protocol;
    t->valid.protocol.seed = t->test.protocol.seed = s->run.seed;
    t->loader.sampler.graph = &t->data.share;
    gs_inference_init(&t->inference, &t->net, t->data.features, s->batch_size_eval);

    const enum gs_extra extra = !t->augment_loss.needs_extra ? GS_NO_EXTRA
                                : s->full_batch              ? GS_ALL_NODES
                                                             : GS_DRAWN_EXTRA;
    if ((graph->resident &&
         gs_resident_init(&t->loader.resident, &t->loader.sampler, t->net.type->edges,
                          t->net.type->attention, err) < 0) ||
        gs_batches_init(&t->loader.batches, graph, &s->shape.target, &s->target, s->batch_size,
                        extra, s->batches ? t->loader.replay.header.seed : s->run.seed, err) < 0 ||
        (s->augment.method == GS_AUG_MH &&
         gs_chain_init(&t->chain, &t->views, graph, s->shape.target.types[0], &s->augment.chain,
                       s->shape.layers, s->run.seed, err) < 0))
        return -1;
    t->loader.batches.extra_ratio = s->extra_ratio;
    return gs_loader_start(&t->loader, &t->objective, t->run, err) < 0 ? -1 : describe(t, err);
}

/* Views made elsewhere take the place of a checkpoint's. */
static int begin(struct trainer *t, struct gs_err *err)
{
    const struct gs_gnn_settings *s = t->settings;

    if (gs_run_begin(t->run, err) < 0 ||
        (t->net.target_moments &&
         gs_gnn_labels_standardize(&t->labels, t->net.target_moments, err) < 0))
        return -1;
    gs_gnn_changed(&t->net);
    const bool given = has_outside_views(t),
               lost = !given && s->augment.method == GS_AUG_NONE && t->views.proposals > 0;

    if (given)
        t->views = t->outside;
    if (lost)
        gs_warn("%s was trained on --views; without them, it goes on with no augmentation",
                s->run.checkpoint);
    if (given && s->loss.kl == 0 && t->views.acceptances == 1 &&
        s->epochs > t->run->done / t->loader.batches.per_epoch + 1)
        gs_warn("with --kl 0 only the previous view counts, and that is still the original graph; "
                "make views with gaug --steps 2");
    if ((given || lost) && gs_dict_set(&t->run->meta, err, "outside_views", "true") < 0)
        return -1;
    return gs_gnn_report_start(&t->report, &t->data.features->cache, err);
}

static bool out_of_proposals(const struct trainer *t)
{
    const struct gs_gnn_settings *s = t->settings;

    return s->augment.method == GS_AUG_MH && s->total_proposals &&
           t->views.proposals >= s->total_proposals;
}

/* Propose until the chain moves or stalls. With no proposals left, `tries` stays above 0. */
static int move_chain(struct trainer *t, uint64_t epoch, struct gs_err *err)
{
    if ((t->net.task->classes && gs_infer(&t->inference, NULL, GS_TRAIN, err) < 0) ||
        gs_chain_aim(&t->chain, t->inference.entropy.at, err) < 0)
        return -1;
    for (;;) {
        if (gs_chain_propose(&t->chain, &t->run->log, epoch, err) < 0)
            return -1;
        if (t->chain.tries == 0 || out_of_proposals(t))
            return 0;

        /* On a large graph this can outlast the warning before a time limit. */
        bool overdue = gs_now() - t->report.started > 1;
        gs_comm_broadcast(&overdue, sizeof overdue);
        if (overdue) {
            t->report.epoch.chain_seconds += gs_gnn_report_clock_off(&t->report);
            if (gs_run_stepped(t->run, err) < 0)
                return -1;
            gs_gnn_report_clock_on(&t->report);
        }
    }
}

static int augment(struct trainer *t, uint64_t epoch, struct gs_err *err)
{
    const struct gs_gnn_settings *s = t->settings;

    gs_gnn_report_clock_on(&t->report);
    if (s->augment.method == GS_AUG_DROP)
        gs_views_drop(&t->views, s->augment.fractions, &t->data.share.info, s->run.seed);
    else if (move_chain(t, epoch, err) < 0)
        return -1;
    t->report.epoch.chain_seconds += gs_gnn_report_clock_off(&t->report);
    return 0;
}

static int update_weights(struct trainer *t, uint64_t epoch, struct gs_err *err)
{
    const struct gs_gnn_settings *s = t->settings;
    struct gs_params *p = &t->net.params;

    if (gs_ranks() > 1) {
        float *gradients = gs_on_host(&t->host_gradients, p->gradients, p->size, err);

        if (!gradients || gs_comm_sum_floats(gradients, p->size, err) < 0)
            return -1;
        gs_copy(p->gradients, gradients, p->size * sizeof *gradients);
    }
    gs_optimizer_step(&t->optimizer, p->values, p->gradients, 1,
                      gs_schedule_rate(&s->schedule, s->rate, epoch - 1), t->net.frozen);
    gs_gnn_changed(&t->net);
    return gs_gnn_inputs_update(&t->objective.engine.inputs,
                                gs_schedule_rate(&s->schedule, s->sparse_rate, epoch - 1),
                                t->optimizer.steps, err);
}

/* Collective. Wait for the pending steps, check their results and report them. */
static int settle(void *trainer, struct gs_err *err)
{
    struct trainer *t = trainer;
    const size_t count = t->n_pending;
    struct step_results results;
    const size_t size = offsetof(struct step_results, steps) + count * sizeof *results.steps;

    if (count == 0)
        return 0;
    t->n_pending = 0;
    gs_gnn_report_clock_on(&t->report);
    GS_RUN(gs_take_moments, t->net.params.size, &t->results->weights, t->net.params.values);
    gs_copy(&results, t->results, size);
    gs_zero(t->results, size);
    for (size_t i = 0; i < count; i++) {
        struct gs_step_report *step = &t->pending[i];

        memcpy(step->figures, results.steps[i].figures, sizeof step->figures);
        step->figures[GS_INPUT_NODES] = (double)(step->inputs + results.steps[i].inputs);
        step->figures[GS_DUE] = gs_run_due(t->run);
        if (gs_backend_check(err) < 0 || gs_comm_sum_doubles(step->figures, GS_FIGURES, err) < 0)
            return -1;
        t->undisturbed = step->figures[GS_DUE] == 0;
        step->loss = gs_augment_loss_total(&t->augment_loss, step->figures);
        if (!isfinite(step->loss) || (i + 1 == count && !isfinite(results.weights.sum)))
            return gs_everywhere(
                gs_fail(err,
                        "%s not finite at epoch %" PRIu64 ", step %" PRIu64
                        "; lower --lr, or scale the features",
                        isfinite(step->loss) ? "the loss diverged: the weights are" : "the loss is",
                        step->epoch, step->step),
                err);
    }
    const double seconds = gs_gnn_report_clock_off(&t->report);

    t->report.epoch.phases.update += seconds;
    for (size_t i = 0; i < count; i++) {
        t->pending[i].seconds += seconds / (double)count;
        gs_gnn_report_step(&t->report, &t->pending[i]);
    }
    return 0;
}

static bool work_ahead(void *trainer)
{
    struct trainer *t = trainer;
    const double started = gs_now();
    const bool worked = gs_gnn_sum_ahead(&t->objective.passes[GS_ORIGINAL]);
    const double seconds = gs_now() - started;

    t->report.epoch.phases.forward += seconds;
    t->report.epoch.phases.update -= seconds;
    return worked;
}

/* The sums over the ranks end a step. A rank that has to wait in them begins the next, which hides
 * both the network's latency and the differences between the ranks' shares. */
static int fill_waits(struct trainer *t, struct gs_err *err)
{
    struct gs_gnn_minibatch *next = gs_loader_peek(&t->loader);

    if (!next || !gs_backend->host_memory ||
        !gs_gnn_inputs_are_constant(&t->objective.engine.inputs))
        return 0;
    if (gs_gnn_objective_look_ahead(&t->objective, next, err) < 0)
        return -1;
    gs_comm_while_waiting(work_ahead, t);
    return 0;
}

static int finish_step(struct trainer *t, const struct gs_gnn_minibatch *in, uint64_t epoch,
                       struct gs_err *err)
{
    const uint64_t per_epoch = t->loader.batches.per_epoch;
    const double started = gs_now();

    if (fill_waits(t, err) < 0 || update_weights(t, epoch, err) < 0)
        return -1;
    t->report.epoch.phases.update += gs_now() - started;
    t->pending[t->n_pending++] =
        (struct gs_step_report){ .epoch = epoch,
                                 .step = t->run->done++ % per_epoch,
                                 .size = in->batch.size,
                                 .inputs = in->inputs,
                                 .seconds = gs_gnn_report_clock_off(&t->report) };
    const bool may_wait =
        !gs_backend->host_memory && t->n_pending < MOST_PENDING && t->run->done % per_epoch > 0;

    t->undisturbed = false;
    return may_wait ? 0 : settle(t, err);
}

static int step(struct trainer *t, uint64_t epoch, struct gs_err *err)
{
    struct gs_phase_seconds *phases = &t->report.epoch.phases;
    struct gs_gnn_minibatch *in;

    gs_gnn_report_clock_on(&t->report);
    if ((t->settings->augmented &&
         gs_augment_loss_set_views(&t->augment_loss, &t->views, &t->chain.masks, err) < 0) ||
        !(in = gs_loader_get(&t->loader, &t->results->steps[t->n_pending].inputs, err)))
        return -1;
    phases->sample += gs_now() - t->report.started;
    if (gs_gnn_objective_evaluate(&t->objective, in, t->results->steps[t->n_pending].figures,
                                  phases, err) < 0)
        return -1;
    const int rc = finish_step(t, in, epoch, err);

    gs_comm_while_waiting(NULL, NULL);
    return rc;
}

static int judge(struct trainer *t, struct gs_gnn_score *score, enum gs_split split,
                 struct gs_err *err)
{
    if ((gs_gnn_labels_count(&t->labels, split) || !t->data.topology.types->split_by_time) &&
        gs_infer(&t->inference, &t->labels, split, err) < 0)
        return -1;
    return gs_score_split(score, &t->inference, &t->labels, split, err);
}

static int evaluate(struct trainer *t, uint64_t epoch, struct gs_err *err)
{
    const double started = gs_now();
    const double *metrics = t->valid.metrics;
    bool best = false;

    if (judge(t, &t->valid, GS_VALID, err) < 0 || judge(t, &t->test, GS_TEST, err) < 0)
        return -1;
    /* A split with one class has no ROC curve, and then the loss has to judge. */
    const enum gs_gnn_metric metric =
        isnan(metrics[t->settings->metric]) ? GS_MEAN_LOSS : t->settings->metric;
    const double score = gs_metric_falls(metric) ? -metrics[metric] : metrics[metric];

    if (t->valid.count && gs_run_validated(t->run, score, metrics[GS_MEAN_LOSS], &best, err) < 0)
        return -1;
    if (t->valid.count)
        gs_schedule_validated(&t->settings->schedule,
                              t->net.task->loss ? metrics[GS_MEAN_LOSS] : -score);
    t->since_best = best ? 0 : t->since_best + 1;
    gs_gnn_report_eval(&t->report, epoch, &t->valid, &t->test, best, gs_now() - started);
    return 0;
}

static bool evaluation_due(const struct trainer *t, uint64_t epoch)
{
    return epoch > 0 && t->settings->eval_every > 0 && epoch % t->settings->eval_every == 0;
}

/* It follows from the state alone, so a resumed run ends where an undisturbed one does. */
static bool ends_early(const struct trainer *t)
{
    return t->run->done % t->loader.batches.per_epoch == 0 &&
           (out_of_proposals(t) ||
            (t->settings->patience && t->since_best >= t->settings->patience));
}

static int train(struct trainer *t, struct gs_err *err)
{
    const uint64_t per_epoch = t->loader.batches.per_epoch;
    struct gs_run *run = t->run;

    while (!gs_run_over(run) && !ends_early(t)) {
        const uint64_t epoch = run->done / per_epoch + 1;

        if (run->done % per_epoch == 0 && t->settings->augment.method != GS_AUG_NONE) {
            if (augment(t, epoch, err) < 0)
                return -1;
            if (t->chain.tries > 0)
                break;
        }
        if (step(t, epoch, err) < 0)
            return -1;
        if (run->done % per_epoch == 0) {
            gs_gnn_report_epoch(&t->report, epoch);
            if (evaluation_due(t, epoch) && evaluate(t, epoch, err) < 0)
                return -1;
        }
        if ((!t->undisturbed || run->done % per_epoch == 0) && gs_run_stepped(run, err) < 0)
            return -1;
    }
    /* The last epoch is evaluated even out of turn. That stays out of the checkpoint, so that a
     * run which is made longer ends like one that was long from the start. */
    if (gs_run_save(run, err) < 0)
        return -1;
    return evaluation_due(t, run->done / per_epoch) ? 0 : evaluate(t, run->done / per_epoch, err);
}

/* Score the weights that the model got: on the validation set or, without one, on training nodes.
 */
static int assess(struct trainer *t, struct gs_err *err)
{
    const struct gs_gnn_task *task = t->net.task;
    const bool validated = gs_gnn_labels_count(&t->labels, GS_VALID) > 0;
    const bool earlier = gs_run_keeps_best(t->run) && t->report.best.epoch < t->report.last.epoch;
    enum gs_gnn_metric metric = t->settings->metric;

    if (earlier) {
        gs_run_recall(t->run);
        gs_gnn_changed(&t->net);
    }
    t->valid.protocol.baseline = true;
    if ((earlier || t->valid.count == 0 || t->valid.negatives) &&
        judge(t, &t->valid, validated ? GS_VALID : GS_TRAIN, err) < 0)
        return -1;
    if (t->valid.count == 0)
        return 0;
    if (isnan(t->valid.trivial[metric]) || gs_metric_falls(metric))
        metric = task->classes ? GS_ACCURACY : task->standardized ? GS_R2 : GS_LINK_MRR;
    t->run->assessment = (struct gs_assessment){ .split = validated ? "validation" : "training",
                                                 .metric = gs_metric_key(metric),
                                                 .score = t->valid.metrics[metric],
                                                 .baseline = t->valid.trivial[metric],
                                                 .trivial = task->trivial,
                                                 .one_class = t->valid.constant,
                                                 .length_option = "--num-epochs" };
    return 0;
}

int gs_gnn_train(struct gs_run *run, struct gs_gnn_settings *settings, struct gs_err *err)
{
    struct trainer t = { .settings = settings, .run = run };

    run->settle = settle;
    run->settle_context = &t;
    const bool failed = gs_run_open(run, err) < 0 || set_up(&t, err) < 0 || begin(&t, err) < 0 ||
                        train(&t, err) < 0 || gs_run_write_model(run, err) < 0 ||
                        assess(&t, err) < 0 ||
                        gs_gnn_report_end(&t.report, t.test.count ? &t.test : &t.valid, err) < 0;

    gs_score_free(&t.valid);
    gs_score_free(&t.test);
    gs_inference_free(&t.inference);
    gs_chain_free(&t.chain);
    gs_loader_free(&t.loader);
    free(t.host_gradients.at);
    gs_buffer_free(t.results);
    gs_augment_loss_free(&t.augment_loss);
    gs_gnn_labels_free(&t.labels);
    gs_gnn_objective_free(&t.objective);
    gs_optimizer_free(&t.optimizer);
    gs_gnn_free(&t.net);
    gs_gnn_data_free(&t.data);
    gs_gnn_report_free(&t.report);
    return failed ? -1 : 0;
}
