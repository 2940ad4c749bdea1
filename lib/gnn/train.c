#include "gnn/train.h"

#include <inttypes.h>

#include "gnn/journal.h"
#include "nn/adam.h"
#include "shard/files.h"

struct trainer {
    struct gs_gnn_settings *settings;
    struct gs_run run;
    struct gs_journal journal;
    struct gs_graph_share graph;
    struct gs_batches batches;
    struct gs_sage sage;
    struct gs_adam adam;
    struct gs_objective objective;
    struct gs_chain chain;
    struct gs_inference inference;
    bool inferred; /* with the present weights */
};

static int check_graph(const struct gs_gnn_settings *s, const struct gs_graph_info *info,
                       struct gs_err *err)
{
    const char *name = gs_input_name(s->graph);

    if (!info->width)
        return gs_fail(err, "%s: has no features; pack it with --features", name);
    if (!info->split_sizes[GS_TRAIN])
        return gs_fail(
            err, "%s: has no training nodes; pack it with --labels, and --train or --split-ratio",
            name);
    if (s->classes < info->classes)
        return gs_fail(err, "%s: has %" PRIu64 " classes, more than --n-classes %" PRIu32, name,
                       info->classes, s->classes);
    return s->classes < 2 ? gs_fail(err, "%s: has only one class", name) : 0;
}

static int describe(struct trainer *t, struct gs_err *err)
{
    struct gs_names *names = &t->graph.own.class_names;
    struct gs_run *run = &t->run;

    run->unit = "steps";
    run->total = t->settings->epochs * t->batches.per_epoch;
    if (gs_dict_set(&run->meta, err, "method", "gnn") < 0 ||
        gs_dict_set(&run->meta, err, "data_id", "%016" PRIx64, t->graph.info.data_id) < 0 ||
        gs_dict_set(&run->meta, err, "features", "%" PRIu64, t->graph.info.width) < 0 ||
        gs_dict_set(&run->meta, err, "classes", "%" PRIu32, t->settings->classes) < 0 ||
        gs_params_register(&t->sage.params, t->sage.params.values, &run->state, GS_WEIGHTS, "",
                           err) < 0 ||
        (names->size &&
         gs_state_add(&run->state, GS_CONSTANT, "", GS_VECTOR("gs.class_names", GS_U8, names->size),
                      names->text.at, err) < 0) ||
        gs_adam_register(&t->adam, &t->sage.params, &run->state, err) < 0 ||
        (t->journal.chain && gs_chain_register(&t->chain, &run->state, err) < 0))
        return -1;
    return gs_journal_register(&t->journal, err);
}

static int set_up(struct trainer *t, struct gs_err *err)
{
    struct gs_gnn_settings *s = t->settings;
    const bool chained = s->augmentation == GS_AUG_MH;

    if (gs_graph_share_load(&t->graph, s->graph, err) < 0)
        return -1;
    gs_gnn_settings_resolve(s, &t->graph.info);
    t->journal = (struct gs_journal){
        .run = &t->run, .settings = s, .graph = &t->graph, .chain = chained ? &t->chain : NULL
    };
    t->objective.sage = &t->sage;
    t->objective.params = s->objective;
    t->objective.seed = s->run.seed;
    t->objective.sampler.graph = &t->graph;
    t->objective.sampler.layers = s->layers;

    const struct gs_sage_shape shape = { s->layers, t->graph.own.width, s->hidden, s->classes };
    if (gs_everywhere(check_graph(s, &t->graph.info, err), err) < 0 ||
        gs_comm_agree(gs_sage_init(&t->sage, &shape, err), err) < 0 ||
        gs_adam_init(&t->adam, &t->sage.params, s->rate, s->decay, err) < 0 ||
        gs_batches_init(&t->batches, &t->graph, s->batch_size, s->objective.augmented, s->run.seed,
                        err) < 0 ||
        gs_view_make(&t->objective.views[GS_ORIGINAL], &t->graph, &(struct gs_drop){ 0 }, NULL,
                     err) < 0 ||
        (chained &&
         gs_chain_init(&t->chain, &t->graph, &s->chain, s->layers, s->run.seed, err) < 0))
        return -1;
    gs_sage_randomise(&t->sage, s->run.seed);
    return describe(t, err);
}

/* An evaluation and the chain's move that follows it need the same pass. */
static int infer(struct trainer *t, struct gs_err *err)
{
    if (!t->inferred &&
        gs_infer(&t->inference, &t->sage, &t->graph, t->settings->batch_size_eval, err) < 0)
        return -1;
    t->inferred = true;
    return 0;
}

static int make_views(struct trainer *t, struct gs_err *err)
{
    struct gs_chain *c = &t->chain;
    const struct gs_pair previous = gs_drop_shares(&c->previous, &t->graph.info),
                         current = gs_drop_shares(&c->current, &t->graph.info);

    t->objective.milder =
        previous.edges + previous.nodes < current.edges + current.nodes ? GS_PREVIOUS : GS_CURRENT;
    if (gs_view_make(&t->objective.views[GS_PREVIOUS], &t->graph, &c->previous, &c->masks, err) < 0)
        return -1;
    return gs_view_make(&t->objective.views[GS_CURRENT], &t->graph, &c->current, &c->masks, err);
}

static int move_chain(struct trainer *t, uint64_t epoch, struct gs_err *err)
{
    gs_journal_clock_on(&t->journal);
    if (infer(t, err) < 0)
        return -1;
    gs_chain_aim(&t->chain, t->inference.entropies.at);
    if (gs_chain_advance(&t->chain, &t->run.log, epoch, err) < 0 || make_views(t, err) < 0)
        return -1;
    t->journal.epoch.chain_seconds += gs_journal_clock_off(&t->journal);
    return 0;
}

static int step(struct trainer *t, uint64_t epoch, struct gs_err *err)
{
    struct gs_phase_seconds *phases = &t->journal.epoch.phases;
    struct gs_params *params = &t->sage.params;
    struct gs_batch batch;
    double figures[GS_FIGURES];

    gs_journal_clock_on(&t->journal);
    if (gs_batches_get(&t->batches, t->run.done, &batch, err) < 0 ||
        gs_objective_evaluate(&t->objective, &batch, t->run.done, figures, phases, err) < 0)
        return -1;
    double started = gs_now();

    if (gs_comm_sum_doubles(figures, GS_FIGURES, err) < 0 ||
        gs_comm_sum_floats(params->gradients, params->size, err) < 0)
        return -1;
    struct gs_step_report report = { .epoch = epoch,
                                     .step = t->run.done % t->batches.per_epoch,
                                     .size = batch.size,
                                     .loss = gs_objective_loss(&t->objective, figures, batch.size),
                                     .figures = figures };

    if (!isfinite(report.loss) || !gs_adam_update(&t->adam, params))
        return gs_everywhere(
            gs_fail(err,
                    "%s not finite at epoch %" PRIu64 ", step %" PRIu64
                    "; lower --lr, or scale the features",
                    isfinite(report.loss) ? "the loss diverged: the weights are" : "the loss is",
                    epoch, report.step),
            err);
    phases->update += gs_now() - started;
    report.seconds = gs_journal_clock_off(&t->journal);
    t->inferred = false;
    t->run.done++;
    gs_journal_step(&t->journal, &report);
    return 0;
}

static int evaluate(struct trainer *t, uint64_t epoch, struct gs_err *err)
{
    double started = gs_now();
    struct gs_score valid, test;
    bool best = false;

    if (infer(t, err) < 0 || gs_infer_score(&t->inference, &t->graph, GS_VALID, &valid, err) < 0 ||
        gs_infer_score(&t->inference, &t->graph, GS_TEST, &test, err) < 0 ||
        (valid.count && gs_run_validated(&t->run, valid.accuracy, &best, err) < 0))
        return -1;
    gs_journal_eval(&t->journal, epoch, &valid, &test, best, gs_now() - started);
    return 0;
}

static bool evaluation_due(const struct trainer *t, uint64_t epoch)
{
    return epoch > 0 && t->settings->eval_every > 0 && epoch % t->settings->eval_every == 0;
}

static int train(struct trainer *t, struct gs_err *err)
{
    const uint64_t per_epoch = t->batches.per_epoch;
    struct gs_run *run = &t->run;

    if (t->journal.chain && make_views(t, err) < 0) /* for a run that resumes within an epoch */
        return -1;
    while (run->done < run->total) {
        const uint64_t epoch = run->done / per_epoch + 1;

        if (run->done % per_epoch == 0 && t->journal.chain && move_chain(t, epoch, err) < 0)
            return -1;
        if (step(t, epoch, err) < 0)
            return -1;
        if (run->done % per_epoch == 0) {
            gs_journal_epoch(&t->journal, epoch);
            if (evaluation_due(t, epoch) && evaluate(t, epoch, err) < 0)
                return -1;
        }
        if (gs_run_stepped(run, err) < 0)
            return -1;
    }
    /* The last epoch is evaluated even out of turn. That stays out of the checkpoint, so that a
     * run which is made longer ends like one that was long from the start. */
    if (gs_run_save(run, err) < 0)
        return -1;
    return evaluation_due(t, t->settings->epochs) ? 0 : evaluate(t, t->settings->epochs, err);
}

int gs_gnn_train(struct gs_gnn_settings *settings, const struct gs_opt *opts, struct gs_err *err)
{
    struct trainer t = { .settings = settings };
    int rc = gs_gnn_settings_check(settings, t.objective.sampler.fan_out, err);

    if (rc < 0 || settings->run.check_only)
        return rc;
    if (gs_run_open(&t.run, &settings->run, opts, err) < 0 || set_up(&t, err) < 0 ||
        gs_run_begin(&t.run, err) < 0 || gs_journal_start(&t.journal, err) < 0 ||
        train(&t, err) < 0 || gs_run_write_model(&t.run, err) < 0 ||
        gs_journal_end(&t.journal, err) < 0)
        rc = -1;
    gs_run_close(&t.run);
    gs_inference_free(&t.inference);
    gs_chain_free(&t.chain);
    gs_objective_free(&t.objective);
    gs_adam_free(&t.adam);
    gs_sage_free(&t.sage);
    gs_batches_free(&t.batches);
    gs_graph_share_free(&t.graph);
    gs_journal_free(&t.journal);
    return rc;
}
