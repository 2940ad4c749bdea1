/* All that a run of kgtrain holds, and how it gets from its options to its first step. */
#ifndef GS_KGE_TRAIN_TRAINER_H
#define GS_KGE_TRAIN_TRAINER_H

#include "kge/train/average.h"
#include "kge/train/one_vs_all.h"
#include "kge/train/sampled.h"
#include "kge/train/tuning.h"

struct gs_kge_trainer {
    struct gs_kge_settings *s;
    struct gs_opt *opts;
    bool by_recipe, by_n3; /* and not continued from a checkpoint, which has all its settings */
    struct gs_run run;
    struct gs_triples_share share;
    struct gs_kge_tables tables;   /* the model */
    struct gs_kge_average average; /* has the tables that steps update */
    struct gs_kge_streams streams;
    struct gs_triple_batch batch;   /* what all steps have in common */
    struct gs_kge_sampled *sampled; /* one of these two is NULL */
    struct gs_kge_one_vs_all *one_vs_all;
    struct gs_kge_ranker ranker;
    struct gs_kge_model init; /* the header of --init */
    bool uncollected;         /* steps have added to batch.sums */
    uint64_t period;          /* steps */

    /* N3 was given no weight. The option then stays unset until the model is written: checkpoints
     * have the weight in `tuning`, and the logs of several seeds describe one experiment. */
    bool tuned;
    double init_weight; /* that of --init, if it has one */

    /* What checkpoints hold besides the tables. */
    double sums[GS_SUMS]; /* since the last line of the log */
    double rate;
    uint64_t examples, stale; /* seen so far; validations since the best */
    struct gs_kge_tuning tuning;
    struct gs_rank_chance chance; /* in validation */
    double earlier_mrr;           /* of a run without validation, after three quarters of it */
};

/* Join the job, and settle what needs no data. Free the trainer even after failure. */
GS_MUST_USE int gs_kge_trainer_init(struct gs_kge_trainer *t, struct gs_kge_settings *s,
                                    struct gs_opt *opts, struct gs_err *err);

/* Collective. Open the output, read the data, make the tables, and begin or resume the run. */
GS_MUST_USE int gs_kge_trainer_set_up(struct gs_kge_trainer *t, struct gs_err *err);

void gs_kge_trainer_free(struct gs_kge_trainer *t);

#endif
