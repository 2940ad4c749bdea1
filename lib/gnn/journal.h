/* What gtrain tells about its progress: the log's events, the last words and the summary line. */
#ifndef GS_GNN_JOURNAL_H
#define GS_GNN_JOURNAL_H

#include "base/message.h"
#include "gnn/settings.h"

struct gs_journal {
    struct gs_run *run;
    const struct gs_gnn_settings *settings;
    const struct gs_graph_share *graph;
    const struct gs_views *views;

    /* The epoch so far. Checkpoints hold this and the scores. */
    struct gs_epoch_tally {
        struct gs_phase_seconds phases;
        double seconds, cpu_seconds, chain_seconds;
        double loss, correct, seeds, inputs;
    } epoch;
    struct gs_evaluation {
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

/* Set the first four members and zero the rest; call this before gs_run_begin. */
GS_MUST_USE int gs_journal_register(struct gs_journal *journal, struct gs_err *err);

/* Collective. Completes the run's first event; `cached` rows are in this rank's cache. */
GS_MUST_USE int gs_journal_start(struct gs_journal *journal, uint32_t cached, struct gs_err *err);

/* What follows until gs_journal_clock_off counts as training time. That returns its seconds. */
void gs_journal_clock_on(struct gs_journal *journal);
double gs_journal_clock_off(struct gs_journal *journal);

/* Epochs count from 1, and the steps of each from 0. */
struct gs_step_report {
    uint64_t epoch, step, size;
    double loss, seconds;
    const double *figures;
};

void gs_journal_step(struct gs_journal *journal, const struct gs_step_report *step);
void gs_journal_epoch(struct gs_journal *journal, uint64_t epoch);
void gs_journal_eval(struct gs_journal *journal, uint64_t epoch, const struct gs_score *valid,
                     const struct gs_score *test, bool best, double seconds);

/* Collective. */
GS_MUST_USE int gs_journal_end(struct gs_journal *journal, struct gs_err *err);

void gs_journal_free(struct gs_journal *journal);

#endif
