/* The life of a training run, the same for every trainer:
 *
 *     gs_run_join          join the job; a checkpoint sets the options that are not set
 *     ...                  check how the options fit together; end here for --check-options
 *     gs_run_open          open the output, before the work that fills it
 *     ...                  read the data; fill in run->meta and run->state
 *     gs_run_begin         resume, or load --init; open the log
 *     until gs_run_over:   train; gs_run_validated, now and then; gs_run_stepped
 *     gs_run_save          the last checkpoint
 *     gs_run_write_model   aside
 *     ...                  fill in run->assessment
 *     gs_run_end           the log's last event; the model into place; the assessment
 *     gs_run_close
 *
 * All but gs_run_over and gs_run_close are collective. */
#ifndef GS_RUN_RUN_H
#define GS_RUN_RUN_H

#include "base/message.h"
#include "comm/comm.h"
#include "run/assessment.h"
#include "run/checkpoint.h"
#include "run/job.h"
#include "run/log.h"
#include "run/plateau.h"

/* The roles of the arrays that a model holds. */
enum { GS_IN_MODELS = GS_WEIGHTS | GS_CONSTANT };

enum gs_keep { GS_KEEP_BEST, GS_KEEP_LAST };

struct gs_run_params {
    const char *output, *log, *checkpoint, *init, *device;
    double checkpoint_every, max_time;
    uint64_t seed;
    uint32_t keep, threads;
    bool check_only;
};

#define GS_RUN_DEFAULTS                                                                            \
    {                                                                                              \
        .output = "-", .device = "cpu", .checkpoint_every = 300, .seed = 1                         \
    }

/* clang-format off */
#define GS_RUN_OPTIONS(p) \
    GS_OPT_HEADING("The run"), \
    GS_OPT_TEXT("--output|-o", "FILE", &(p)->output, "where to write the model"), \
    GS_OPT_TEXT("--log", "FILE", &(p)->log, "write a log in JSON Lines"), \
    GS_OPT_SEED(&(p)->seed), \
    GS_OPT_THREADS(&(p)->threads), \
    GS_OPT_DEVICE(&(p)->device), \
    GS_OPT_TEXT("--init", "MODEL", &(p)->init, "start from this model's weights"), \
    GS_OPT_CHOICE("--keep", "best|last", &(p)->keep, "the weights that validated best, or the last", \
                  .role = GS_RECORDED), \
    GS_OPT_TEXT("--checkpoint", "DIR", &(p)->checkpoint, "save progress here, and continue from it"), \
    GS_OPT_REAL("--checkpoint-every", "SECONDS", &(p)->checkpoint_every, 0, 1e9, \
                "time between checkpoints"), \
    GS_OPT_REAL("--max-time", "SECONDS", &(p)->max_time, 0, 1e9, \
                "save and exit 75 after this long; 0 for no limit"), \
    GS_OPT_SWITCH("--check-options", &(p)->check_only, "only check the command line")
/* clang-format on */

struct gs_run {
    const struct gs_run_params *params;
    const struct gs_opt *opts;

    /* What the trainer fills in before gs_run_begin. */
    struct gs_dict meta; /* "method", "data_id" and the model's shape; a resumed run must match */
    struct gs_state state;
    const char *unit; /* what `done` and `total` count, in the plural */
    uint64_t total;   /* GS_OPEN_ENDED to go on until validation stops improving */
    /* Optional: rank 0 may refuse the header of --init, whose shapes alone are checked otherwise.
     */
    int (*check_init)(const struct gs_record *model, const void *context, struct gs_err *err);
    /* Optional and collective: fill the weights from --init, if not row for row. */
    int (*read_init)(struct gs_set *model, const void *context, struct gs_err *err);
    const void *check_init_context;
    /* Optional and collective: bring the state up to date, just before a checkpoint. */
    int (*before_save)(void *context, struct gs_err *err);
    void *before_save_context;
    bool init_loaded;            /* the trainer has read --init itself */
    size_t init_arrays;          /* if not 0, --init fills only the first so many of the state */
    const char *const *withheld; /* optional keys, up to a NULL, that models leave out */

    /* Optional and collective: before a checkpoint, bring the state up to date with steps whose
     * results are still on a device. */
    int (*settle)(void *context, struct gs_err *err);
    void *settle_context;

    /* Restored on resuming. The trainer keeps the first two up to date. */
    uint64_t done;
    double train_seconds; /* without set-up, evaluation and checkpoints */
    double best_score;    /* -INFINITY until something is validated */
    struct gs_plateau plateau;

    /* The trainer fills this in before gs_run_end, which sets `improving`. */
    struct gs_assessment assessment;

    bool resumed;
    struct gs_log log;

    char *inherited;     /* the values that options took from the checkpoint */
    struct gs_set *init; /* from gs_run_open_init until gs_run_begin */
    struct gs_output *out;
    struct gs_checkpoints checkpoints;
    struct gs_state best; /* copies of the weights, once there is a score */
    double saved_at, flushed_at;
    bool unsaved;
};

/* Keeps `params` and `opts`, and records the options' values as they are at gs_run_begin. Apply
 * presets and configurations first: the checkpoint of this `method` sets only what they leave.
 * With --check-options it joins nothing and reads nothing. Close the run even after failure. */
GS_MUST_USE int gs_run_join(struct gs_run *run, const char *method,
                            const struct gs_run_params *params, struct gs_opt *opts,
                            struct gs_err *err);

GS_MUST_USE int gs_run_open(struct gs_run *run, struct gs_err *err);

/* Open run->init, for a trainer that needs the header of --init before it has a state. */
GS_MUST_USE int gs_run_open_init(struct gs_run *run, struct gs_err *err);

/* Leaves a "start" or "resume" event open on run->log.json: add to it, then call gs_log_end. */
GS_MUST_USE int gs_run_begin(struct gs_run *run, struct gs_err *err);

/* The present weights scored this on validation data; higher is better. Keeps a copy if they are
 * the first to do so well, and says so in *improved. `loss` is the validation loss, or NaN. */
GS_MUST_USE int gs_run_validated(struct gs_run *run, double score, double loss, bool *improved,
                                 struct gs_err *err);

/* Whether the run has reached its length or, if it has none, a plateau. That follows from the
 * state alone, so a resumed run ends where an undisturbed one does. */
bool gs_run_over(const struct gs_run *run);

/* The state is that after a whole step. Saves it if that is due; if the run has been told to stop
 * and has steps left, fails with GS_STOPPED. */
GS_MUST_USE int gs_run_stepped(struct gs_run *run, struct gs_err *err);

/* Not collective: whether this rank, after a step, has anything for gs_run_stepped to do. A trainer
 * that adds these up with its own figures need call that only if some rank has. */
bool gs_run_due(struct gs_run *run);

/* The next step could not start, for the reason in `err`, which all ranks hold. A stop signal may
 * have ended whatever feeds the run, and it or --max-time the wait for that. If so, save and fail
 * with GS_STOPPED instead. */
GS_MUST_USE int gs_run_starved(struct gs_run *run, struct gs_err *err);

/* Write a checkpoint, if there is a folder and something new. */
GS_MUST_USE int gs_run_save(struct gs_run *run, struct gs_err *err);

/* Add what a model says about itself. Not collective. */
GS_MUST_USE int gs_run_model_header(const struct gs_run *run, struct gs_dict *meta,
                                    struct gs_err *err);

/* Whether the model gets the best weights rather than the last. */
bool gs_run_keeps_best(const struct gs_run *run);

/* This follows the last gs_run_save, since a stop signal or a stalled pipe can end it with
 * GS_STOPPED. */
GS_MUST_USE int gs_run_write_model(struct gs_run *run, struct gs_err *err);

/* Write the present weights to `path`, as a model like the run's own. */
GS_MUST_USE int gs_run_write_snapshot(const struct gs_run *run, const char *path,
                                      struct gs_err *err);

/* Put the weights that the model gets in place of the present ones. No checkpoint may follow. */
void gs_run_recall(struct gs_run *run);

/* Log the "end" event, to which `add`, if not NULL, adds the trainer's own figures. Then commit
 * the model: this comes last, so that no failure can follow the loss of an earlier one. */
GS_MUST_USE int gs_run_end(struct gs_run *run, void (*add)(struct gs_json *, const void *),
                           const void *context, struct gs_err *err);

void gs_run_close(struct gs_run *run);

/* For run.c. Read --init into run->state if it fits, and put its digest in run->meta. */
GS_MUST_USE int gs_run_load_init(struct gs_run *run, struct gs_err *err);

/* Make room for the best weights: a model's worth in run->best, and part of every checkpoint. */
GS_MUST_USE int gs_run_add_best(struct gs_run *run, struct gs_err *err);
void gs_run_free_best(struct gs_run *run);

#endif
