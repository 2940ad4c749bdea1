/* What kgtrain is told. kgtrain(1) describes each field. */
#ifndef GS_KGE_TRAIN_SETTINGS_H
#define GS_KGE_TRAIN_SETTINGS_H

#include "kge/eval/rank.h"
#include "run/run.h"
#include "tensor/sampled.h"

#define GS_KGE_LOSSES "Logsigmoid|Logistic|BCE|Hinge|CE|SampledSoftmax"
enum gs_kge_loss {
    GS_KGE_LOGSIGMOID,
    GS_KGE_LOGISTIC,
    GS_KGE_BCE,
    GS_KGE_HINGE,
    GS_KGE_CE,
    GS_KGE_SAMPLED_SOFTMAX
};

struct gs_kge_settings {
    const char *data, *preset;
    struct gs_run_params run;
    struct gs_kge_model model;
    struct gs_regularization regularization;
    struct gs_kge_protocol protocol;
    uint32_t loss, chunk, negatives;
    bool pairwise, adversarial, by_degree;
    double margin, temperature;
    bool one_vs_all, average, weighted, by_relation, valid, test, no_model, until_plateau;
    uint32_t optimizer, precision, batch_size, workers, patience;
    double rate, rate_decay, deviation, epochs;
    uint64_t steps, log_interval, eval_interval; /* of each of DGL-KE's workers */
    uint64_t max_valid;
    int64_t sync_interval;

    bool stands_for_one_vs_all; /* a preset has chosen sampled negatives in its place */
    bool valid_by_preset;       /* so that data without a validation set is no error */
};

static inline bool gs_kge_is_softmax(const struct gs_kge_settings *s)
{
    return s->loss == GS_KGE_CE || s->loss == GS_KGE_SAMPLED_SOFTMAX;
}

/* DGL-KE's. */
extern const struct gs_kge_settings gs_kge_defaults;

/* The presets that follow the data (kge/train/recipe.h). */
#define GS_KGE_AUTO "auto"
#define GS_KGE_COMPLEX_N3 "complex-n3"

/* Before the run is joined: fill in what a published preset says and the command line does not.
 * `opts` points into `s`. */
GS_MUST_USE int gs_kge_settings_prepare(struct gs_kge_settings *s, struct gs_opt *opts,
                                        struct gs_err *err);

/* Give each option of `words`, which lists names and values up to a NULL, that value unless it is
 * already set. */
GS_MUST_USE int gs_kge_settings_fill(struct gs_opt *opts, const char *const *words,
                                     struct gs_err *err);

/* Check how the options fit together. Needs no data and no other rank. If N3 has been given no
 * weight, regularization.coefficient becomes NaN. */
GS_MUST_USE int gs_kge_settings_resolve(struct gs_kge_settings *s, struct gs_opt *opts,
                                        struct gs_err *err);

/* Print the options that give these settings without a preset. */
void gs_kge_settings_print(const struct gs_kge_settings *s, const struct gs_opt *opts);

#endif
