/* What gtrain tells about its progress: the log's events, the closing messages and the summary
 * line. */
#ifndef GS_GNN_REPORT_H
#define GS_GNN_REPORT_H

#include "base/message.h"
#include "gnn/settings.h"

struct gs_gnn_report {
    struct gs_run *run;
    const struct gs_gnn_settings *settings;
    const struct gs_graph_share *graph;
    const struct gs_gnn_labels *labels;
    const struct gs_gnn_task *task;
    const struct gs_gnn_score *score; /* at the end, for how links were ranked */
    const struct gs_views *views;

    /* The epoch so far. Checkpoints hold this and the scores. */
    struct gs_epoch_tally {
        struct gs_phase_seconds phases;
        double seconds, cpu_seconds, chain_seconds;
        double loss, correct, seeds, inputs;
    } epoch;
    struct gs_epoch_scores {
        uint64_t epoch;
        double valid[GS_METRICS], test[GS_METRICS];
    } last, best;

    /* The last --log-every steps. */
    struct gs_step_time {
        double seconds, seeds;
    } * window;
    uint64_t steps_timed;

    double started, cpu_started;
    struct gs_progress progress;
};

/* Collective. Keeps its pointers, and adds to the run's state, so call it before gs_run_begin. */
GS_MUST_USE int gs_gnn_report_init(struct gs_gnn_report *report, struct gs_run *run,
                                   const struct gs_gnn_settings *settings,
                                   const struct gs_gnn_labels *labels, const struct gs_views *views,
                                   struct gs_err *err);

/* Collective. Completes the run's first event; `cache` is that of the first type. */
GS_MUST_USE int gs_gnn_report_start(struct gs_gnn_report *report, const struct gs_cache *cache,
                                    struct gs_err *err);

/* What follows until gs_gnn_report_clock_off counts as training time. That returns its seconds. */
void gs_gnn_report_clock_on(struct gs_gnn_report *report);
double gs_gnn_report_clock_off(struct gs_gnn_report *report);

/* Epochs count from 1, and the steps of each from 0. */
struct gs_step_report {
    uint64_t epoch, step, size, inputs;
    double loss, seconds;
    double figures[GS_FIGURES];
};

void gs_gnn_report_step(struct gs_gnn_report *report, const struct gs_step_report *step);
void gs_gnn_report_epoch(struct gs_gnn_report *report, uint64_t epoch);
void gs_gnn_report_eval(struct gs_gnn_report *report, uint64_t epoch,
                        const struct gs_gnn_score *valid, const struct gs_gnn_score *test,
                        bool best, double seconds);

/* Collective. */
GS_MUST_USE int gs_gnn_report_end(struct gs_gnn_report *report, const struct gs_gnn_score *score,
                                  struct gs_err *err);

void gs_gnn_report_free(struct gs_gnn_report *report);

#endif
