#include "gnn/report.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "shard/files.h"

int gs_gnn_report_init(struct gs_gnn_report *r, struct gs_run *run,
                       const struct gs_gnn_settings *settings, const struct gs_gnn_labels *labels,
                       const struct gs_views *views, struct gs_err *err)
{
    *r = (struct gs_gnn_report){ .run = run,
                                 .settings = settings,
                                 .graph = labels->nodes->graph,
                                 .labels = labels,
                                 .task = gs_gnn_tasks[settings->shape.task],
                                 .views = views };
    struct gs_epoch_tally *e = &r->epoch;
    const struct gs_scalar scalars[] = {
        { "sample_seconds", GS_F64, &e->phases.sample },
        { "forward_seconds", GS_F64, &e->phases.forward },
        { "backward_seconds", GS_F64, &e->phases.backward },
        { "update_seconds", GS_F64, &e->phases.update },
        { "seconds", GS_F64, &e->seconds },
        { "cpu_seconds", GS_F64, &e->cpu_seconds },
        { "chain_seconds", GS_F64, &e->chain_seconds },
        { "loss", GS_F64, &e->loss },
        { "correct", GS_F64, &e->correct },
        { "seeds", GS_F64, &e->seeds },
        { "inputs", GS_F64, &e->inputs },
        { "last_epoch", GS_I64, &r->last.epoch },
        { "best_epoch", GS_I64, &r->best.epoch },
    };

    const struct {
        const char *name;
        double *metrics;
    } scores[] = { { "last_valid", r->last.valid },
                   { "last_test", r->last.test },
                   { "best_valid", r->best.valid },
                   { "best_test", r->best.test } };

    for (size_t i = 0; i < GS_COUNT(scores); i++) {
        scores[i].metrics[GS_AVERAGE_PRECISION] = NAN;
        if (gs_state_add(&r->run->state, GS_PROGRESS, "gs.journal.",
                         GS_VECTOR(scores[i].name, GS_F64, GS_AVERAGE_PRECISION), scores[i].metrics,
                         err) < 0 ||
            gs_state_add_optional(&r->run->state, "gs.journal.average_precision.",
                                  GS_VECTOR(scores[i].name, GS_F64, 1),
                                  scores[i].metrics + GS_AVERAGE_PRECISION, err) < 0 ||
            (!r->task->classes &&
             gs_state_add(&r->run->state, GS_PROGRESS, "gs.journal.numbers_and_links.",
                          GS_VECTOR(scores[i].name, GS_F64, GS_METRICS - GS_RMSE),
                          scores[i].metrics + GS_RMSE, err) < 0))
            return -1;
    }
    /* Find out now whether the summary can be written, not after the work. */
    if (!(r->window = gs_zalloc(r->settings->log_every, sizeof *r->window, err)) ||
        gs_comm_agree(gs_rank() == 0 && settings->summary ? gs_append(settings->summary, "", err)
                                                          : 0,
                      err) < 0)
        return -1;
    return gs_state_add_scalars(&r->run->state, "gs.journal.", scalars, GS_COUNT(scalars), err);
}

int gs_gnn_report_start(struct gs_gnn_report *r, const struct gs_cache *cache, struct gs_err *err)
{
    const struct gs_graph_share *g = r->graph;
    struct gs_json *json = &r->run->log.json;
    uint64_t own[GS_SPLITS] = { 0 };

    for (uint32_t v = 0; v < g->own.nodes; v++)
        own[g->own.split[v]]++;
    gs_json_count(json, "nodes", g->info.nodes);
    gs_json_count(json, "edges", g->info.edges);
    gs_json_count(json, "features", g->info.width);
    gs_json_count(json, "classes", r->settings->shape.classes);
    for (enum gs_split s = GS_TRAIN; s < GS_SPLITS; s++)
        gs_json_count(json, gs_split_name(s),
                      s == GS_TRAIN ? gs_target_examples(&r->settings->shape.target, &g->info)
                                    : gs_gnn_labels_count(r->labels, s));
    gs_json_object(json, "by_rank");
    if (gs_log_by_rank(json, "nodes", g->own.nodes, err) < 0 ||
        gs_log_by_rank(json, "edges", g->own.offsets[g->own.nodes], err) < 0 ||
        gs_log_by_rank(json, "halo", g->n_halo, err) < 0 ||
        gs_log_by_rank(json, "cached", cache->count, err) < 0 ||
        gs_log_by_rank(json, "shared", cache->shared.rows ? cache->shared.count - g->own.nodes : 0,
                       err) < 0)
        return -1;
    for (enum gs_split s = GS_TRAIN; s < GS_SPLITS; s++)
        if (gs_log_by_rank(json, gs_split_name(s), own[s], err) < 0)
            return -1;
    gs_json_object_end(json);
    gs_log_end(&r->run->log);
    if (gs_ranks() > 1 && !r->settings->full_batch)
        gs_note("--batch-size %" PRIu32 " is the whole step's, shared by %" PRIu32
                " ranks (DistDGL's is per trainer)",
                r->settings->batch_size, gs_ranks());
    r->progress = gs_progress_start("steps", r->run->done, r->run->total);
    return 0;
}

void gs_gnn_report_clock_on(struct gs_gnn_report *r)
{
    r->started = gs_now();
    r->cpu_started = gs_cpu_now();
}

double gs_gnn_report_clock_off(struct gs_gnn_report *r)
{
    double seconds = gs_now() - r->started;

    r->epoch.cpu_seconds += gs_cpu_now() - r->cpu_started;
    r->epoch.seconds += seconds;
    r->run->train_seconds += seconds;
    return seconds;
}

static void log_step(struct gs_gnn_report *r, const struct gs_step_report *s)
{
    const uint64_t steps = gs_min(r->steps_timed, r->settings->log_every);
    const double size = (double)s->size;
    struct gs_json *json = gs_log_begin(&r->run->log, "step");
    struct gs_step_time sum = { 0 };

    for (uint64_t i = 0; i < steps; i++) {
        sum.seconds += r->window[i].seconds;
        sum.seeds += r->window[i].seeds;
    }
    gs_json_count(json, "epoch", s->epoch);
    gs_json_count(json, "step", s->step);
    gs_json_real(json, "loss", s->loss);
    if (r->settings->augmented) {
        gs_json_real(json, "supervised_loss", s->figures[GS_SUPERVISED]);
        gs_json_real(json, "consistency_loss",
                     r->settings->loss.kl > 0 ? s->figures[GS_CONSISTENCY] : NAN);
        gs_json_real(json, "entropy_loss",
                     r->settings->loss.entropy_weight > 0 ? s->figures[GS_ENTROPY] : NAN);
        if (r->task->classes)
            gs_json_real(json, "confident", s->figures[GS_CONFIDENT]);
    }
    if (r->task->classes)
        gs_json_real(json, "train_accuracy", s->figures[GS_CORRECT] / size);
    gs_json_real(json, "samples_per_second", sum.seeds / sum.seconds);
    gs_json_real(json, "mean_step_seconds", sum.seconds / (double)steps);
    gs_log_end(&r->run->log);
}

void gs_gnn_report_step(struct gs_gnn_report *r, const struct gs_step_report *s)
{
    r->epoch.loss += s->loss * (double)s->size;
    r->epoch.correct += s->figures[GS_CORRECT];
    r->epoch.seeds += (double)s->size;
    r->epoch.inputs += s->figures[GS_INPUT_NODES];
    r->window[r->steps_timed++ % r->settings->log_every] =
        (struct gs_step_time){ s->seconds, (double)s->size };
    if (r->run->log.path)
        log_step(r, s);
    gs_progress_update(&r->progress, r->run->done, "epoch %" PRIu64 ", loss %.4f", s->epoch,
                       s->loss);
}

void gs_gnn_report_epoch(struct gs_gnn_report *r, uint64_t epoch)
{
    const struct gs_epoch_tally *e = &r->epoch;
    struct gs_json *json = gs_log_begin(&r->run->log, "epoch");

    gs_json_count(json, "epoch", epoch);
    gs_json_real(json, "loss", e->loss / e->seeds);
    if (r->task->classes)
        gs_json_real(json, "train_accuracy", e->correct / e->seeds);
    gs_json_count(json, "seeds", (uint64_t)e->seeds);
    gs_json_count(json, "inputs", (uint64_t)e->inputs);
    gs_json_real(json, "seconds", e->seconds);
    gs_json_real(json, "cpu_seconds", e->cpu_seconds);
    gs_json_real(json, "sample_seconds", e->phases.sample);
    gs_json_real(json, "forward_seconds", e->phases.forward);
    gs_json_real(json, "backward_seconds", e->phases.backward);
    gs_json_real(json, "update_seconds", e->phases.update);
    if (r->settings->augmented) {
        gs_json_real(json, "chain_seconds", e->chain_seconds);
        gs_views_json(json, r->views, &r->graph->info);
    }
    gs_log_end(&r->run->log);
    r->epoch = (struct gs_epoch_tally){ 0 };
}

/* With one class to a node, micro-F1 is given only if it was asked for. */
static void add_metrics(struct gs_json *json, const struct gs_gnn_report *r, const char *prefix,
                        const double *metrics, const char *suffix)
{
    const enum gs_gnn_metric chosen = r->settings->metric;
    char key[64];

    gs_metrics_json(json, r->labels, r->task, metrics, prefix, suffix);
    snprintf(key, sizeof key, "%s%s%s", prefix, gs_metric_key(chosen), suffix);
    if (!r->task->has_metric(chosen, r->labels->classes))
        gs_json_real(json, key, metrics[chosen]);
}

void gs_gnn_report_eval(struct gs_gnn_report *r, uint64_t epoch, const struct gs_gnn_score *valid,
                        const struct gs_gnn_score *test, bool best, double seconds)
{
    struct gs_json *json = gs_log_begin(&r->run->log, "eval");

    r->last.epoch = epoch;
    memcpy(r->last.valid, valid->metrics, sizeof r->last.valid);
    memcpy(r->last.test, test->metrics, sizeof r->last.test);
    if (best)
        r->best = r->last;
    gs_json_count(json, "epoch", epoch);
    add_metrics(json, r, "valid_", valid->metrics, "");
    add_metrics(json, r, "test_", test->metrics, "");
    gs_link_protocol_json(json, test->count ? test : valid);
    gs_json_real(json, "seconds", seconds);
    gs_log_end(&r->run->log);
}

static void add_results(struct gs_json *json, const void *report)
{
    const struct gs_gnn_report *r = report;

    gs_json_count(json, "epochs", r->last.epoch);
    add_metrics(json, r, "valid_", r->last.valid, "");
    add_metrics(json, r, "test_", r->last.test, "");
    if (isfinite(r->run->best_score)) {
        gs_json_count(json, "best_epoch", r->best.epoch);
        add_metrics(json, r, "best_valid_", r->best.valid, "");
        add_metrics(json, r, "test_", r->best.test, "_at_best");
    }
    gs_link_protocol_json(json, r->score);
    gs_json_text(json, "kept", gs_run_keeps_best(r->run) ? "best" : "last");
    if (r->settings->augmented)
        gs_views_json(json, r->views, &r->graph->info);
}

static bool has_line(const char *path, const char *wanted)
{
    struct stat info;
    FILE *file = stat(path, &info) == 0 && S_ISREG(info.st_mode) ? fopen(path, "re") : NULL;
    char *line = NULL;
    size_t capacity = 0;
    bool found = false;

    while (file && !found && getline(&line, &capacity, file) >= 0)
        found = strcmp(line, wanted) == 0;
    free(line);
    if (file)
        fclose(file);
    return found;
}

/* DistMHAug's line. The graph's name defaults to that of its file, less the extension. */
static int append_summary(const struct gs_gnn_report *r, struct gs_err *err)
{
    const char *name = r->settings->graph_name;
    size_t length = name ? strcspn(name, "\n") : 0;

    if (!name) {
        const char *path = r->settings->graph, *end = path + strlen(path), *dot;

        while (end > path + 1 && end[-1] == '/')
            end--;
        for (name = end; name > path && name[-1] != '/';)
            name--;
        dot = memrchr(name, '.', (size_t)(end - name));
        length = gs_min((size_t)((dot && dot > name ? dot : end) - name), strcspn(name, "\n"));
    }
    char *line = gs_format(err,
                           "Summary of node classification(%s): GraphName %.*s | "
                           "TrainEpochTime(sum) %.4f | TestAccuracy %.4f\n",
                           gs_gnn_layer_types[r->settings->shape.arch]->title, (int)length, name,
                           r->run->train_seconds,
                           r->last.test[r->task->classes ? GS_ACCURACY : r->settings->metric]);
    int rc = line ? 0 : -1;

    /* A finished run that is run again has the very same line, time included. */
    if (line && !(r->run->resumed && has_line(r->settings->summary, line)))
        rc = gs_append(r->settings->summary, line, err);
    free(line);
    return rc;
}

static void tell(const struct gs_gnn_report *r, const char *which, const struct gs_epoch_scores *e,
                 bool kept)
{
    const enum gs_gnn_metric m = r->settings->metric;

    if (!gs_gnn_labels_count(r->labels, GS_VALID))
        gs_note("%s epoch, %" PRIu64 ": no validation set; test %s %.4f%s", which, e->epoch,
                gs_metric_key(m), e->test[m], kept ? " (kept)" : "");
    else
        gs_note("%s epoch, %" PRIu64 ": validation %s %.4f, test %.4f%s", which, e->epoch,
                gs_metric_key(m), e->valid[m], e->test[m], kept ? " (kept)" : "");
}

int gs_gnn_report_end(struct gs_gnn_report *r, const struct gs_gnn_score *score, struct gs_err *err)
{
    const struct gs_views *v = r->views;
    const bool best = gs_run_keeps_best(r->run);

    r->score = score;
    if (gs_comm_agree(gs_rank() == 0 && r->settings->summary ? append_summary(r, err) : 0, err) <
            0 ||
        gs_run_end(r->run, add_results, r, err) < 0)
        return -1;
    if (r->settings->augment.method == GS_AUG_MH)
        gs_note("trained for %.1f s; the chain accepted %" PRIu64 " of %" PRIu64
                " proposals, and stalled in %" PRIu64 " epochs",
                r->run->train_seconds, v->acceptances, v->proposals, v->stalls);
    else
        gs_note("trained for %.1f s", r->run->train_seconds);
    if (gs_gnn_labels_count(r->labels, GS_VALID) || gs_gnn_labels_count(r->labels, GS_TEST))
        tell(r, "last", &r->last, !best);
    if (isfinite(r->run->best_score))
        tell(r, "best", &r->best, best);
    return 0;
}

void gs_gnn_report_free(struct gs_gnn_report *r)
{
    free(r->window);
}
