#include "fed/train.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/message.h"
#include "fed/federation.h"

static bool due(const struct gs_federation *f, uint64_t every, bool at_start)
{
    return f->run.done ? every && f->run.done % every == 0 : at_start;
}

static bool validates(const struct gs_federation *f)
{
    return f->data.splits[GS_VALID].samples && f->settings->valid_every;
}

/* Write the present weights as a model in the folder of snapshots, if there is one. */
static int snapshot(struct gs_federation *f, const char *name, struct gs_err *err)
{
    if (!f->settings->snapshots)
        return 0;

    char *path = gs_format(err, "%s/%s.shard", f->settings->snapshots, name);
    int rc = path ? gs_run_write_snapshot(&f->run, path, err) : -1;

    free(path);
    return rc;
}

static int update_best_metrics(struct gs_federation *f, const struct gs_scores *s,
                               struct gs_err *err)
{
    struct gs_fed_progress *c = &f->progress;
    /* In a private run, unnoised data chooses among the weights only where that was asked for. */
    const bool chooses = !f->privacy.noisy || f->settings->run.keep == GS_KEEP_BEST;

    if (chooses && ((s->loss < c->best_loss && snapshot(f, "best-loss", err) < 0) ||
                    (s->accuracy > c->best_accuracy && snapshot(f, "best-accuracy", err) < 0) ||
                    (s->macro_f1 > c->best_f1 && snapshot(f, "best-f1-macro", err) < 0)))
        return -1;
    if (!(s->loss < c->best_loss))
        c->rate_factor *= f->settings->rate_decay;
    c->best_loss = fmin(c->best_loss, s->loss);
    c->best_accuracy = fmax(c->best_accuracy, s->accuracy);
    c->best_f1 = fmax(c->best_f1, s->macro_f1);
    return 0;
}

static int validate(struct gs_federation *f, bool *best, struct gs_err *err)
{
    uint32_t criterion = f->settings->criterion;
    double started = gs_now();
    const struct gs_evaluation e = gs_evaluation_of(f, GS_VALID);
    struct gs_scores s;

    /* On classes that can be separated the loss falls for ever, so a gain must be worth its rounds.
     */
    f->run.plateau.tolerance = fmax(0.005, 1e-5 * (double)f->run.done);
    if (gs_fed_evaluate(&e, f->workers, &s, err) < 0 || update_best_metrics(f, &s, err) < 0 ||
        gs_run_validated(&f->run,
                         criterion == GS_BEST_LOSS  ? -s.loss
                         : criterion == GS_BEST_AUC ? gs_ranked_auc(&s.ranked)
                         : criterion == GS_BEST_F1_MICRO && s.task == GS_MULTI_LABEL ? s.micro_f1
                         : criterion == GS_BEST_F1_MACRO                             ? s.macro_f1
                                                                                     : s.accuracy,
                         s.loss, best, err) < 0)
        return -1;
    if (*best)
        f->progress.best_round = f->run.done;
    gs_schedule_validated(&f->settings->schedule, s.loss);
    gs_fed_log_eval(f, GS_VALID, &s, gs_now() - started, *best);
    return 0;
}

static int test(struct gs_federation *f, struct gs_err *err)
{
    double started = gs_now();
    const struct gs_evaluation e = gs_evaluation_of(f, GS_TEST);
    struct gs_scores s;

    if (gs_fed_evaluate(&e, f->workers, &s, err) < 0)
        return -1;
    gs_fed_log_eval(f, GS_TEST, &s, gs_now() - started, false);
    return 0;
}

static void remember_or_fall_back(struct gs_federation *f, bool best)
{
    gs_copy(best ? f->best_weights : f->weights, best ? f->weights : f->best_weights,
            f->size * sizeof *f->weights);
    gs_optimizer_copy(best ? &f->best_server : &f->server, best ? &f->server : &f->best_server);
}

/* Runs before the first round and after each. */
static int evaluate_if_due(struct gs_federation *f, struct gs_err *err)
{
    const struct gs_fed_settings *s = f->settings;
    bool validating = validates(f) && due(f, s->valid_every, s->initial_valid), best = false;
    char name[32];

    if ((validating && validate(f, &best, err) < 0) ||
        (f->data.splits[GS_TEST].samples && due(f, s->test_every, s->initial_test) &&
         test(f, err) < 0))
        return -1;
    if (s->fall_back && (validating || !f->run.done))
        remember_or_fall_back(f, best || !f->run.done);
    snprintf(name, sizeof name, "round-%06" PRIu64, f->run.done);
    return due(f, s->snapshot_every, false) ? snapshot(f, name, err) : 0;
}

static int run_rounds(struct gs_federation *f, struct gs_err *err)
{
    struct gs_run *run = &f->run;
    struct gs_progress bar = gs_progress_start(run->unit, run->done, run->total);

    if (!run->resumed && evaluate_if_due(f, err) < 0)
        return -1;
    while (!gs_run_over(run)) {
        if (gs_run_round(f, err) < 0)
            return -1;
        run->done++;
        run->train_seconds += f->round.client_seconds + f->round.server_seconds;
        gs_progress_update(&bar, run->done, "loss %.4f", gs_fed_log_round(f));
        if (gs_guarantee_record(&f->guarantee, &run->meta, err) < 0 ||
            evaluate_if_due(f, err) < 0 || gs_run_stepped(run, err) < 0)
            return -1;
    }
    return 0;
}

static void remark_on_run(const struct gs_federation *f)
{
    const struct gs_fed_progress *c = &f->progress;

    if (c->outcomes[GS_DIVERGED])
        gs_warn("%" PRIu64 " updates diverged and were left out; a lower --client-lr may help",
                c->outcomes[GS_DIVERGED]);
    if (c->idle_rounds)
        gs_warn("%" PRIu64 " of %" PRIu64 " rounds had no update to apply", c->idle_rounds,
                f->run.done);
    if (f->run.total == GS_OPEN_ENDED)
        gs_note("validation stopped improving, so the run ended after %" PRIu64 " rounds",
                f->run.done);
    if (gs_run_keeps_best(&f->run) && c->best_round == 0 && f->run.done > 0)
        gs_warn("no round validated better than the start, so the model has the starting weights; "
                "--keep last gives the trained ones");
    else if (gs_run_keeps_best(&f->run) && c->best_round < f->run.done)
        gs_note("the model has the weights of round %" PRIu64 ", which validated best",
                c->best_round);
}

/* Score the weights that the model got: on the validation split or, failing that, on part of the
 * training split. The model is written by now, and is worth more than its assessment. */
static int assess(struct gs_federation *f, struct gs_err *err)
{
    enum { TRAINING_SAMPLES = 8192 };
    const bool held_out = f->data.splits[GS_VALID].samples;
    struct gs_evaluation e = gs_evaluation_of(f, held_out ? GS_VALID : GS_TRAIN);
    struct gs_scores s;

    e.most_samples = held_out ? 0 : TRAINING_SAMPLES;
    if (f->privacy.noisy) /* the model leaves them out */
        e.personal = NULL;
    gs_run_recall(&f->run);
    if (gs_fed_evaluate(&e, f->workers, &s, err) < 0) {
        if (!err->on_all_ranks)
            return -1;
        gs_warn("the model is not assessed: %s", err->text);
        return 0;
    }
    f->run.assessment = (struct gs_assessment){ .split = held_out ? "validation" : "training",
                                                .metric = "accuracy",
                                                .score = gs_main_score(&s),
                                                .baseline = s.majority,
                                                .trivial = "the majority class",
                                                .one_class = s.one_class,
                                                .length_option = "--rounds" };
    if (gs_task_has_targets(s.task)) {
        f->run.assessment.metric = s.task == GS_REGRESS ? "r2" : "micro_f1";
        f->run.assessment.trivial =
            s.task == GS_REGRESS ? "the mean" : "each flag's commoner value";
    }
    return 0;
}

/* The last weights get their chance to be the best. This comes after the last checkpoint, so that
 * a run that is later made longer goes as if it had always been. */
static int finish(struct gs_federation *f, struct gs_err *err)
{
    const struct gs_fed_settings *s = f->settings;
    bool best;

    if (gs_run_save(&f->run, err) < 0 ||
        (validates(f) && !due(f, s->valid_every, s->initial_valid) && validate(f, &best, err) < 0))
        return -1;
    remark_on_run(f);
    gs_guarantee_tell(&f->guarantee);
    if (gs_run_write_model(&f->run, err) < 0 || (f->run.done && assess(f, err) < 0))
        return -1;
    return gs_run_end(&f->run, gs_fed_log_end, f, err);
}

static int make_folder(const char *path, struct gs_err *err)
{
    return path && gs_rank() == 0 && mkdir(path, 0777) < 0 && errno != EEXIST
               ? gs_fail_errno(err, "%s", path)
               : 0;
}

static int train(struct gs_federation *f, struct gs_err *err)
{
    if (gs_run_open(&f->run, err) < 0 || gs_clients_open(&f->data, f->settings->data, err) < 0 ||
        gs_federation_init(f, err) < 0 ||
        gs_guarantee_open(&f->guarantee, &f->privacy, &f->run, &f->data, err) < 0 ||
        gs_account_for_start(f, err) < 0 ||
        gs_comm_agree(make_folder(f->settings->snapshots, err), err) < 0 ||
        gs_run_begin(&f->run, err) < 0 || gs_guarantee_begin(&f->guarantee, &f->run, err) < 0)
        return -1;
    gs_fed_log_start(f);
    return run_rounds(f, err) < 0 ? -1 : finish(f, err);
}

int gs_fed_train(struct gs_fed_settings *s, struct gs_err *err)
{
    struct gs_federation f = { .settings = s };
    const bool failed = gs_run_join(&f.run, "fed", &s->run, s->opts, err) < 0 ||
                        gs_everywhere(gs_fed_check(s, err), err) < 0 ||
                        (!s->run.check_only && train(&f, err) < 0);

    gs_federation_free(&f);
    return failed ? -1 : 0;
}
