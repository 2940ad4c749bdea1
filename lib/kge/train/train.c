#include "kge/train/train.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/message.h"
#include "kge/train/assess.h"
#include "kge/train/recipe.h"
#include "kge/train/trainer.h"

/* The periods without a gain that end a run with no length, at the least. */
enum { PATIENCE = 5, PATIENCE_NEAR_CHANCE = 20 };

static int diverged(uint64_t step, struct gs_err *err)
{
    gs_fail(err,
            "training has diverged by step %" PRIu64 ": numbers are no longer finite; lower --lr",
            step);
    return gs_everywhere(-1, err);
}

/* The most steps that may follow `done` before all threads and ranks meet. */
static uint64_t sync_interval(const struct gs_kge_trainer *t, uint64_t done)
{
    return t->sampled ? gs_kge_sampled_interval(t->sampled, done) : 1;
}

/* Take over the sums of the steps since the last call. A trial's count for nothing. */
static int collect_sums(void *trainer, struct gs_err *err)
{
    struct gs_kge_trainer *t = trainer;
    const double started = gs_now();
    double sums[GS_SUMS] = { 0 };

    if (!t->uncollected)
        return 0;
    t->uncollected = false;
    for (size_t worker = 0; worker < gs_kge_workers(); worker++) {
        double own[GS_SUMS];

        gs_copy(own, t->batch.sums + worker * GS_KGE_SUMS_STRIDE, sizeof own);
        gs_zero(t->batch.sums + worker * GS_KGE_SUMS_STRIDE, sizeof own);
        for (int i = 0; i < GS_SUMS; i++)
            sums[i] += own[i];
    }
    if (gs_backend_check(err) < 0 || gs_comm_sum_doubles(sums, GS_SUMS, err) < 0)
        return -1;
    if (!isfinite(sums[GS_SUM_LOSS] + sums[GS_SUM_PENALTY]))
        return diverged(t->tuning.limit > 0 ? t->tuning.step : t->run.done, err);
    if (t->tuning.limit > 0)
        return 0;
    t->run.train_seconds += gs_now() - started;
    t->examples += (uint64_t)sums[GS_SUM_EXAMPLES];
    for (int i = 0; i < GS_SUMS; i++)
        t->sums[i] += sums[i];
    return 0;
}

/* Take a run or a trial that has `total` steps on from *done, as far as `due` at most. Reading the
 * sums would make a device wait, so it keeps them until then. */
static int make_steps(struct gs_kge_trainer *t, uint64_t *done, uint64_t due, uint64_t total,
                      struct gs_err *err)
{
    const uint64_t from = *done, to_average = gs_kge_average_due(&t->average, from);
    const uint64_t to = gs_min(from + sync_interval(t, from), gs_min(due, to_average));
    const bool trial = t->tuning.limit > 0;
    const double started = gs_now();

    t->batch.rate = (float)t->rate;
    if ((t->sampled ? gs_kge_sampled_steps(t->sampled, t->batch, from, to, to == total, err)
                    : gs_kge_one_vs_all_step(t->one_vs_all, t->batch, from, trial, err)) < 0)
        return -1;
    if (to == to_average || to == due)
        gs_kge_average_update(&t->average, to);
    *done = to;
    t->uncollected = true;
    t->run.train_seconds += trial ? 0 : gs_now() - started;
    return to == due || gs_backend->host_memory ? collect_sums(t, err) : 0;
}

static int validate_trial(struct gs_kge_trainer *t, struct gs_err *err)
{
    struct gs_kge_tuning *trial = &t->tuning;
    struct gs_rank_metrics m;

    if (gs_kge_rank(&t->ranker, GS_VALID, GS_KGE_ENOUGH_VALID, &m, err) < 0)
        return -1;
    if (!gs_kge_tuning_validated(trial, gs_mrr(&m), gs_rank_chance(&m).mrr))
        return 0;
    struct gs_json *json = gs_log_begin(&t->run.log, "trial");

    gs_json_real(json, "regularization_coef", trial->weight);
    gs_json_count(json, "steps", trial->step);
    gs_json_real(json, "mrr", trial->mrr);
    gs_log_end(&t->run.log);
    gs_note("trial of -rc %g: valid MRR %.4f in %" PRIu64 " steps", trial->weight, trial->mrr,
            trial->step);
    gs_kge_tuning_next(trial);
    if (gs_kge_tables_reset(&t->tables, t->s->optimizer, t->s->deviation, t->s->run.seed, err) < 0)
        return -1;
    gs_kge_average_restart(&t->average);
    return 0;
}

/* Trials use the run's tables and leave them as they began, and count as none of its steps. */
static int tune(struct gs_kge_trainer *t, struct gs_err *err)
{
    struct gs_kge_tuning *trial = &t->tuning;
    struct gs_progress bar = gs_progress_start("steps", 0, GS_OPEN_ENDED);

    for (uint64_t made = 0; trial->limit > 0;) {
        const uint64_t due = gs_min(trial->limit, (trial->step / t->period + 1) * t->period);
        const uint64_t from = trial->step;

        t->batch.regularization.coefficient = trial->weight;
        if (make_steps(t, &trial->step, due, trial->limit, err) < 0)
            return -1;
        made += trial->step - from;
        gs_progress_update(&bar, made, "trying -rc %g", trial->weight);
        if ((trial->step == due && validate_trial(t, err) < 0) || gs_run_stepped(&t->run, err) < 0)
            return -1;
    }
    t->batch.regularization.coefficient = trial->weight;
    return 0;
}

static void print_settings(const struct gs_kge_trainer *t)
{
    const double recorded = t->s->regularization.coefficient;

    t->s->regularization.coefficient = t->batch.regularization.coefficient;
    gs_kge_settings_print(t->s, t->opts);
    t->s->regularization.coefficient = recorded;
}

static struct gs_json *begin_event(struct gs_kge_trainer *t, const char *event)
{
    struct gs_json *json = gs_log_begin(&t->run.log, event);

    gs_json_count(json, "step", t->run.done);
    gs_json_real(json, "epoch", (double)t->examples / (double)t->streams.per_epoch);
    return json;
}

static double mean_of(const struct gs_kge_trainer *t, int sum)
{
    return t->sums[sum] / t->sums[GS_SUM_EXAMPLES];
}

static void log_step(struct gs_kge_trainer *t)
{
    struct gs_json *json = begin_event(t, "step");

    gs_json_real(json, "loss", mean_of(t, GS_SUM_LOSS));
    if (!t->s->pairwise && !gs_kge_is_softmax(t->s)) {
        gs_json_real(json, "pos_loss", mean_of(t, GS_SUM_POSITIVE));
        gs_json_real(json, "neg_loss", mean_of(t, GS_SUM_NEGATIVE));
    }
    gs_json_real(json, "regularization", mean_of(t, GS_SUM_PENALTY));
    gs_json_real(json, "train_seconds", t->run.train_seconds);
    gs_log_end(&t->run.log);
}

static int evaluate(struct gs_kge_trainer *t, enum gs_split split, double *mrr, struct gs_err *err)
{
    const double started = gs_now();
    struct gs_rank_metrics m;

    if (gs_kge_rank(&t->ranker, split, split == GS_VALID ? t->s->max_valid : 0, &m, err) < 0)
        return -1;
    if (split == GS_VALID)
        t->chance = gs_rank_chance(&m);
    struct gs_json *json = begin_event(t, "eval");

    gs_json_text(json, "split", gs_split_name(split));
    gs_kge_metrics_json(&m, &t->ranker, json);
    gs_json_real(json, "seconds", gs_now() - started);
    gs_log_end(&t->run.log);
    *mrr = gs_mrr(&m);
    gs_note("step %" PRIu64 ": %s%s%s MRR %.4f, Hits@10 %.4f", t->run.done,
            gs_kge_ranker_sample(&t->ranker) ? "sampled " : "", t->s->protocol.raw ? "raw " : "",
            gs_split_name(split), *mrr, (double)m.hits[2] / (double)m.queries);
    return 0;
}

static void set_patience(struct gs_kge_trainer *t)
{
    const bool slow = gs_kge_near_chance(t->run.best_score, t->chance.mrr);

    t->run.plateau.least_steps = t->period * (slow ? PATIENCE_NEAR_CHANCE : PATIENCE);
}

static int validate(struct gs_kge_trainer *t, struct gs_err *err)
{
    double mrr;
    bool improved;

    if (evaluate(t, GS_VALID, &mrr, err) < 0 ||
        gs_run_validated(&t->run, mrr, NAN, &improved, err) < 0)
        return -1;
    t->stale = improved ? 0 : t->stale + 1;
    if (!improved)
        t->rate *= t->s->rate_decay;
    set_patience(t);
    return 0;
}

/* A run without validation is scored once, to tell at its end whether it was still improving. */
static int score_before_end(struct gs_kge_trainer *t, uint64_t from, struct gs_err *err)
{
    const uint64_t mark = t->run.total - t->run.total / 4;
    struct gs_assessment a;
    struct gs_rank_chance chance;

    if (t->s->valid || t->share.info.counts[GS_VALID] == 0 || from >= mark || t->run.done < mark ||
        t->run.done == t->run.total)
        return 0;
    if (collect_sums(t, err) < 0 || gs_kge_assess_sample(&t->ranker, &a, &chance, err) < 0)
        return -1;
    t->earlier_mrr = a.score;
    return 0;
}

static bool out_of_patience(const struct gs_kge_trainer *t)
{
    return t->s->patience > 0 && t->stale >= t->s->patience;
}

/* The next step at which something is due that comes every `interval` steps of each worker, or with
 * an interval of 0 at the end of each epoch; and at the end of the run. */
static uint64_t next_due(const struct gs_kge_trainer *t, uint64_t interval)
{
    const uint64_t done = t->run.done;

    interval *= t->s->workers;
    return gs_min(t->run.total, interval ? (done / interval + 1) * interval
                                         : gs_kge_epoch_end(&t->streams, done));
}

static int train(struct gs_kge_trainer *t, struct gs_err *err)
{
    struct gs_run *run = &t->run;
    struct gs_progress bar = gs_progress_start(run->unit, run->done, run->total);
    double loss = 0;
    bool finite;

    set_patience(t);
    while (!gs_run_over(run) && !out_of_patience(t)) {
        const uint64_t from = run->done, to_log = next_due(t, t->s->log_interval);
        const uint64_t to_validate = t->s->valid ? next_due(t, t->s->eval_interval) : UINT64_MAX;

        if (make_steps(t, &run->done, gs_min(to_log, to_validate), run->total, err) < 0)
            return -1;
        if (t->sums[GS_SUM_EXAMPLES] > 0)
            loss = mean_of(t, GS_SUM_LOSS);
        gs_progress_update(&bar, run->done, "loss %.4f", loss);
        if (run->done == to_log && t->sums[GS_SUM_EXAMPLES] > 0) {
            log_step(t);
            memset(t->sums, 0, sizeof t->sums);
        }
        if ((run->done == to_validate && validate(t, err) < 0) ||
            score_before_end(t, from, err) < 0 || gs_run_stepped(run, err) < 0)
            return -1;
    }
    if (!gs_run_over(run))
        gs_note("stopped early: %" PRIu64 " validations have not bettered MRR %.4f", t->stale,
                run->best_score);
    else if (run->total == GS_OPEN_ENDED)
        gs_note("validation has stopped improving after %" PRIu64 " steps", run->done);
    if (gs_kge_tables_finite(&t->tables, &finite, err) < 0)
        return -1;
    return finite ? 0 : diverged(run->done, err);
}

static void add_totals(struct gs_json *json, const void *trainer)
{
    const struct gs_kge_trainer *t = trainer;

    gs_json_count(json, "steps", t->run.done);
    gs_json_count(json, "triples", t->examples);
    gs_json_bool(json, "stopped_early", !gs_run_over(&t->run));
    if (t->tuned)
        gs_json_real(json, "regularization_coef", t->batch.regularization.coefficient);
    if (t->run.best_score > -INFINITY)
        gs_json_real(json, "best_mrr", t->run.best_score);
}

/* The tables hold the weights of the model. */
static int assess(struct gs_kge_trainer *t, struct gs_err *err)
{
    struct gs_run *run = &t->run;
    struct gs_assessment *a = &run->assessment;

    if (gs_run_keeps_best(run) && t->chance.mrr > 0)
        *a = gs_kge_assessment(&t->ranker, GS_VALID, run->best_score, &t->chance);
    else if (gs_kge_assess_sample(&t->ranker, a, &t->chance, err) < 0)
        return -1;
    a->length_option = isnan(t->s->epochs) ? "--max-step" : "--num-epochs";
    if (!t->s->valid && !gs_run_keeps_best(run) && t->earlier_mrr > 0) {
        run->plateau = gs_plateau();
        run->plateau.tolerance = gs_kge_sample_error(&t->ranker, t->earlier_mrr) / t->earlier_mrr;
        gs_plateau_add(&run->plateau, 0, t->earlier_mrr, NAN);
        gs_plateau_add(&run->plateau, run->done, a->score, NAN);
    }
    return 0;
}

static int finish(struct gs_kge_trainer *t, struct gs_err *err)
{
    double mrr;

    if (gs_run_save(&t->run, err) < 0)
        return -1;
    t->s->regularization.coefficient = t->batch.regularization.coefficient;
    if (!t->s->no_model && gs_run_write_model(&t->run, err) < 0)
        return -1;
    gs_run_recall(&t->run);
    if ((t->s->test && evaluate(t, GS_TEST, &mrr, err) < 0) || assess(t, err) < 0 ||
        gs_run_end(&t->run, add_totals, t, err) < 0)
        return -1;
    gs_kge_warn_of_chance(&t->run.assessment, &t->chance);
    return 0;
}

static int run_through(struct gs_kge_trainer *t, struct gs_err *err)
{
    t->run.before_save = collect_sums;
    t->run.before_save_context = t;
    if (gs_kge_trainer_set_up(t, err) < 0 || (t->tuned && tune(t, err) < 0))
        return -1;
    if (t->by_recipe || t->tuned || t->s->stands_for_one_vs_all)
        print_settings(t);
    return train(t, err) < 0 ? -1 : finish(t, err);
}

int gs_kge_train(struct gs_kge_settings *s, struct gs_opt *opts, struct gs_err *err)
{
    struct gs_kge_trainer t;
    int rc = gs_kge_trainer_init(&t, s, opts, err);

    if (rc == 0 && !s->run.check_only)
        rc = run_through(&t, err);
    gs_kge_trainer_free(&t);
    return rc;
}
