#include "run/run.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/stop.h"
#include "comm/io.h"
#include "comm/shared.h"
#include "kernel/gemm.h"
#include "run/settings.h"
#include "tensor/backend.h"
#include "tensor/device/choice.h"

/* Why a step is followed by more than the next step. Across ranks, the highest wins. */
enum reason { GO_ON, FLUSH_DUE, SAVE_DUE, OUT_OF_TIME, SIGNALLED };

static int check(const struct gs_run_params *p, struct gs_err *err)
{
    if (p->max_time > 0 && !p->checkpoint)
        return gs_fail_usage(err, "--max-time needs --checkpoint, or the work would be lost");
    if (p->log && !p->check_only && strcmp(p->log, p->output) == 0 &&
        strcmp(p->log, "/dev/null") != 0)
        return gs_fail_usage(err, "--log and --output are both %s", p->log);
    return 0;
}

/* A checkpoint of another trainer is left for gs_run_begin to refuse. */
static int inherit(struct gs_run *run, const char *method, struct gs_opt *opts, struct gs_err *err)
{
    struct gs_set *set;
    struct gs_err other;

    if (gs_checkpoints_newest(&run->checkpoints, &set, true, err) < 0)
        return -1;
    const bool fits = set && gs_settings_expect_method(set->records[0], method, &other) == 0;
    const int rc = gs_settings_inherit(opts, fits ? set->records[0] : NULL, &run->inherited, err);

    gs_set_free(set);
    return rc;
}

int gs_run_join(struct gs_run *run, const char *method, const struct gs_run_params *p,
                struct gs_opt *opts, struct gs_err *err)
{
    *run = (struct gs_run){ .params = p,
                            .opts = opts,
                            .best_score = -INFINITY,
                            .plateau = gs_plateau(),
                            .checkpoints.folder = p->checkpoint,
                            .unsaved = true };
    if (check(p, err) < 0 || gs_device_check_choice(p->device, err) < 0 ||
        gs_opts_require(opts, "--checkpoint-every", p->checkpoint, "--checkpoint", err) < 0)
        return -1;
    if (p->check_only)
        return 0;
    if (p->checkpoint) /* before MPI starts, which can take a while */
        gs_catch_stops(p->max_time);
    gs_survive_closed_pipes(); /* as when the reader of the messages leaves */
    if (gs_job_start(p->threads, err) < 0 || gs_job_use_device(p->device, err) < 0)
        return -1;
    return p->checkpoint ? inherit(run, method, opts, err) : 0;
}

int gs_run_open(struct gs_run *run, struct gs_err *err)
{
    return gs_comm_open_output(&run->out, run->params->output, GS_OUTPUT_SHARD, err);
}

/* What rank 0 learns from a checkpoint's header. */
struct heading {
    uint64_t done;
    struct gs_log_mark log;
    bool has_best;
};

static int read_heading(const struct gs_run *run, const struct gs_record *r, struct heading *h,
                        struct gs_err *err)
{
    if (gs_settings_compare(r, run->params->checkpoint, &run->meta, run->opts, err) < 0 ||
        gs_record_count(r, "done", UINT64_MAX, &h->done, err) < 0 ||
        gs_record_count(r, "log_size", UINT64_MAX, &h->log.size, err) < 0 ||
        gs_record_id(r, "log_id", &h->log.digest, err) < 0)
        return -1;
    if (h->done > run->total)
        return gs_fail(err,
                       "%s: has made %" PRIu64 " %s, more than the %" PRIu64
                       " of this run; make the run longer, or give --checkpoint another folder",
                       run->params->checkpoint, h->done, run->unit, run->total);
    h->has_best = gs_dict_get(&r->meta, "best_score") != NULL;
    return 0;
}

static int newest(struct gs_run *run, struct gs_set **set, bool glance, struct heading *h,
                  struct gs_err *err)
{
    *h = (struct heading){ 0 };
    if (gs_checkpoints_newest(&run->checkpoints, set, glance, err) < 0 ||
        gs_comm_agree(gs_rank() == 0 && *set ? read_heading(run, (*set)->records[0], h, err) : 0,
                      err) < 0)
        return -1;
    gs_comm_broadcast(h, sizeof *h);
    return 0;
}

static int resume(struct gs_run *run, struct heading *h, struct gs_err *err)
{
    char count[GS_PROGRESS_TEXT_SIZE];
    struct gs_set *set;

    /* Look before claiming, so that a mistaken command does not displace a running job. */
    int rc = newest(run, &set, true, h, err);

    gs_set_free(set);
    if (rc < 0 || gs_checkpoints_claim(&run->checkpoints, err) < 0)
        return -1;
    rc = newest(run, &set, false, h, err);
    if (rc == 0 && set) {
        rc = h->has_best && gs_run_add_best(run, err) < 0
                 ? -1
                 : gs_state_read(&run->state, GS_WEIGHTS | GS_PROGRESS, set, err);
        run->done = h->done;
        run->resumed = true;
        run->unsaved = run->checkpoints.good != run->checkpoints.highest;
        if (rc == 0)
            gs_note("continuing from %s, after %s %s", set->name,
                    gs_progress_text(count, run->done, run->total), run->unit);
    }
    gs_set_free(set);
    return rc;
}

static void describe_start(struct gs_run *run)
{
    struct gs_json *json = gs_log_begin_job(&run->log, run->log.mark.size ? "resume" : "start");

    gs_json_text(json, "blas", gs_gemm_core());
    gs_json_text(json, "data_id", gs_dict_get(&run->meta, "data_id"));
    gs_json_text(json, "unit", run->unit);
    gs_json_count(json, "done", run->done);
    if (run->total == GS_OPEN_ENDED)
        gs_json_null(json, "total");
    else
        gs_json_count(json, "total", run->total);
    gs_json_object(json, "options");
    gs_opts_json(run->opts, json);
    gs_json_object_end(json);
}

int gs_run_begin(struct gs_run *run, struct gs_err *err)
{
    const struct gs_run_params *p = run->params;
    const struct gs_scalar scalars[] = {
        { "train_seconds", GS_F64, &run->train_seconds },
        { "best_score", GS_F64, &run->best_score },
    };
    struct heading h = { 0 };

    if (gs_state_add_scalars(&run->state, "gs.run.", scalars, GS_COUNT(scalars), err) < 0 ||
        gs_plateau_register(&run->plateau, &run->state, err) < 0 ||
        (p->init && !run->init_loaded && gs_run_load_init(run, err) < 0) ||
        (p->checkpoint && resume(run, &h, err) < 0) ||
        gs_comm_agree(gs_rank() == 0 && p->log
                          ? gs_log_open(&run->log, p->log, run->resumed ? &h.log : NULL, err)
                          : 0,
                      err) < 0)
        return -1;
    run->saved_at = gs_now();
    describe_start(run);
    return gs_log_hosts(&run->log.json, err);
}

/* What a model says about itself. A checkpoint says the same, so it can stand in for one. */
static int describe_model(const struct gs_run *run, struct gs_dict *meta, struct gs_err *err)
{
    return gs_dict_merge(meta, &run->meta, err) < 0
               ? -1
               : gs_opts_record(run->opts, GS_RECORDED, meta, err);
}

int gs_run_model_header(const struct gs_run *run, struct gs_dict *meta, struct gs_err *err)
{
    int rc = describe_model(run, meta, err);

    for (const char *const *key = run->withheld; key && *key; key++)
        gs_dict_remove(meta, *key);
    return rc;
}

/* The model of such a run may be published, so an export of its checkpoint must tell no more. */
static int mark_withheld(const struct gs_run *run, struct gs_dict *meta, struct gs_err *err)
{
    static const char *const progress[] = { "best_score", "log_size", "log_id", NULL };
    const char *const *const lists[] = { run->withheld, progress };
    char mark[128];

    for (size_t i = 0; run->withheld && i < GS_COUNT(lists); i++)
        for (const char *const *key = lists[i]; *key; key++) {
            snprintf(mark, sizeof mark, GS_WITHHELD_PREFIX "%s", *key);
            if (gs_dict_set(meta, err, mark, "true") < 0)
                return -1;
        }
    return 0;
}

static int describe_checkpoint(struct gs_run *run, struct gs_dict *meta, struct gs_err *err)
{
    char score[GS_NUMBER_SIZE];

    if (gs_log_flush(&run->log, true, err) < 0 || describe_model(run, meta, err) < 0 ||
        mark_withheld(run, meta, err) < 0 || gs_dict_set(meta, err, "unit", "%s", run->unit) < 0 ||
        gs_dict_set(meta, err, "done", "%" PRIu64, run->done) < 0 ||
        (run->total != GS_OPEN_ENDED &&
         gs_dict_set(meta, err, "total", "%" PRIu64, run->total) < 0) ||
        gs_dict_set(meta, err, "log_size", "%" PRIu64, run->log.mark.size) < 0 ||
        gs_dict_set(meta, err, "log_id", "%016" PRIx64, run->log.mark.digest) < 0)
        return -1;
    return run->best.count
               ? gs_dict_set(meta, err, "best_score", "%s", gs_real_text(score, run->best_score))
               : 0;
}

int gs_run_save(struct gs_run *run, struct gs_err *err)
{
    struct gs_dict meta = { 0 };

    if (!run->params->checkpoint || !run->unsaved)
        return 0;
    if (run->before_save && run->before_save(run->before_save_context, err) < 0)
        return -1;
    int rc = gs_comm_agree(describe_checkpoint(run, &meta, err), err);

    if (rc == 0)
        rc = gs_checkpoints_save(&run->checkpoints, &run->state, &meta, err);
    gs_dict_free(&meta);
    run->saved_at = gs_now();
    run->unsaved = false;
    return rc;
}

static enum reason own_reason(const struct gs_run *run, double now)
{
    const struct gs_run_params *p = run->params;

    if (gs_told_to_stop())
        return SIGNALLED;
    if (gs_out_of_time())
        return OUT_OF_TIME;
    if (p->checkpoint && now - run->saved_at >= p->checkpoint_every)
        return SAVE_DUE;
    return now - run->flushed_at >= 1 ? FLUSH_DUE : GO_ON;
}

static int flush(struct gs_run *run, struct gs_err *err)
{
    int rc =
        gs_rank() == 0 && run->params->checkpoint ? gs_checkpoints_held(&run->checkpoints, err) : 0;

    run->flushed_at = gs_now();
    return gs_comm_agree(rc < 0 ? -1 : gs_log_flush(&run->log, false, err), err);
}

static void log_stop(struct gs_run *run, enum reason reason)
{
    struct gs_json *json = gs_log_begin(&run->log, "stop");

    gs_json_text(json, "reason", reason == SIGNALLED ? "signal" : "max_time");
    gs_json_count(json, "done", run->done);
    gs_log_end(&run->log);
}

static int settle(const struct gs_run *run, struct gs_err *err)
{
    return run->settle ? run->settle(run->settle_context, err) : 0;
}

static int stop(struct gs_run *run, enum reason reason, struct gs_err *err)
{
    char count[GS_PROGRESS_TEXT_SIZE];

    if (settle(run, err) < 0)
        return -1;
    log_stop(run, reason);
    if (gs_run_save(run, err) < 0)
        return -1;
    gs_err_set(err, GS_STOPPED, 0, "stopped %s after %s %s; the same command continues from %s",
               reason == SIGNALLED ? "by a signal" : "at --max-time",
               gs_progress_text(count, run->done, run->total), run->unit, run->params->checkpoint);
    return gs_everywhere(-1, err);
}

bool gs_run_over(const struct gs_run *run)
{
    return run->total == GS_OPEN_ENDED ? gs_plateau_reached(&run->plateau)
                                       : run->done >= run->total;
}

bool gs_run_due(struct gs_run *run)
{
    run->unsaved = true;
    return own_reason(run, gs_now()) != GO_ON;
}

int gs_run_stepped(struct gs_run *run, struct gs_err *err)
{
    if (gs_backend_check(err) < 0)
        return -1;
    uint64_t reason = own_reason(run, gs_now());

    run->unsaved = true;
    gs_comm_max_counts(&reason, 1);
    if (reason >= OUT_OF_TIME && !gs_run_over(run))
        return stop(run, (enum reason)reason, err);
    if (reason >= SAVE_DUE)
        return settle(run, err) < 0 ? -1 : gs_run_save(run, err);
    return reason == FLUSH_DUE ? flush(run, err) : 0;
}

int gs_run_starved(struct gs_run *run, struct gs_err *err)
{
    uint64_t reason = gs_told_to_stop()           ? SIGNALLED
                      : err->status == GS_STOPPED ? OUT_OF_TIME
                                                  : GO_ON;

    if (!err->on_all_ranks && gs_ranks() > 1)
        return -1;
    gs_comm_max_counts(&reason, 1);
    return reason == GO_ON ? -1 : stop(run, (enum reason)reason, err);
}

/* The last checkpoint has been saved, so the same command has only the model left to write. */
static void explain_stop(struct gs_run *run, struct gs_err *err)
{
    const struct gs_err cause = *err;

    log_stop(run, gs_told_to_stop() ? SIGNALLED : OUT_OF_TIME);
    gs_fail_stopped(err, "%s; the same command continues from %s", cause.text,
                    run->params->checkpoint);
    err->on_all_ranks = cause.on_all_ranks;
}

static int write_weights(const struct gs_run *run, const struct gs_state *state,
                         struct gs_output *out, struct gs_err *err)
{
    const struct gs_set_id set = gs_set_id("model", gs_state_digest(state, GS_WEIGHTS), 1);
    struct gs_dict meta = { 0 };
    const int rc = gs_run_model_header(run, &meta, err) < 0
                       ? -1
                       : gs_state_write_gathered(state, GS_IN_MODELS, out, &set, &meta, err);

    gs_dict_free(&meta);
    return rc;
}

int gs_run_write_model(struct gs_run *run, struct gs_err *err)
{
    if (run->out)
        gs_output_heed_signals(run->out);
    if (flush(run, err) == 0 &&
        write_weights(run, gs_run_keeps_best(run) ? &run->best : &run->state, run->out, err) == 0 &&
        gs_comm_agree(run->out ? gs_output_stage(run->out, err) : 0, err) == 0)
        return 0;
    if (err->status == GS_STOPPED)
        explain_stop(run, err);
    return -1;
}

int gs_run_write_snapshot(const struct gs_run *run, const char *path, struct gs_err *err)
{
    struct gs_output *out;
    int rc = -1;

    if (gs_comm_open_output(&out, path, GS_OUTPUT_SHARD, err) == 0 &&
        write_weights(run, &run->state, out, err) == 0)
        rc = gs_comm_agree(out ? gs_output_commit(out, err) : 0, err);
    gs_output_free(out);
    return rc;
}

static int log_device(struct gs_json *json, struct gs_err *err)
{
    const struct gs_backend_usage *u = gs_backend->usage;

    if (u && (gs_log_by_rank(json, "device_peak_bytes", u->peak_memory, err) < 0 ||
              gs_log_by_rank(json, "device_launches", u->launches, err) < 0 ||
              gs_log_by_rank(json, "device_waits", u->waits, err) < 0 ||
              gs_log_by_rank(json, "bytes_to_device", u->bytes_in, err) < 0 ||
              gs_log_by_rank(json, "bytes_from_device", u->bytes_out, err) < 0))
        return -1;
    return gs_comm_agree(gs_backend_check(err), err);
}

int gs_run_end(struct gs_run *run, void (*add)(struct gs_json *, const void *), const void *context,
               struct gs_err *err)
{
    struct gs_json *json = gs_log_begin(&run->log, "end");

    gs_json_real(json, "train_seconds", run->train_seconds);
    if (add)
        add(json, context);
    run->assessment.improving = run->done == run->total && gs_plateau_improving(&run->plateau);
    gs_assessment_json(&run->assessment, json);
    if (gs_log_by_rank(json, "bytes_sent", gs_comm_bytes_sent(), err) < 0 ||
        gs_log_seconds_by_rank(json, "wait_seconds", gs_comm_wait_seconds(), err) < 0 ||
        gs_log_by_rank(json, "peak_rss_bytes", gs_comm_peak_memory(), err) < 0 ||
        log_device(json, err) < 0)
        return -1;
    gs_log_end(&run->log);
    int rc = gs_log_flush(&run->log, true, err);

    if (gs_comm_agree(rc == 0 && run->out ? gs_output_commit(run->out, err) : rc, err) < 0)
        return -1;
    gs_assessment_tell(&run->assessment);
    return 0;
}

void gs_run_close(struct gs_run *run)
{
    gs_set_free(run->init);
    gs_run_free_best(run);
    gs_state_free(&run->state);
    gs_dict_free(&run->meta);
    gs_log_close(&run->log);
    gs_checkpoints_release(&run->checkpoints);
    gs_output_free(run->out);
    free(run->inherited);
}
