/* Everything that decides a federated run. fedround(1) explains each setting. */
#ifndef GS_FED_SETTINGS_H
#define GS_FED_SETTINGS_H

#include <math.h>

#include "dataset/clients_read.h"
#include "nn/optimizer.h"
#include "nn/schedule.h"
#include "run/run.h"

#define GS_WEIGHTINGS "mean|train_loss|mag|mag_var_loss|mag_mean_loss"
enum gs_weighting { GS_EQUAL, GS_BY_LOSS, GS_BY_MAGNITUDE, GS_BY_VARIANCE, GS_BY_MEAN };

/* FLUTE's F1 score is micro-averaged, which makes it the accuracy. */
#define GS_CRITERIA "loss|acc|f1_score|f1_macro|auc"
enum gs_criterion {
    GS_BEST_LOSS,
    GS_BEST_ACCURACY,
    GS_BEST_F1_MICRO,
    GS_BEST_F1_MACRO,
    GS_BEST_AUC
};

enum gs_sampling { GS_FIXED_COHORT, GS_POISSON };

/* An optimiser as the options give it, and parsed. */
struct gs_optimizer_settings {
    const char *text;
    double rate;
    struct gs_rule rule;
};

/* How a model is trained on one holder's samples. Limits of 0 are none. */
struct gs_local_settings {
    struct gs_optimizer_settings optimizer;
    uint32_t batch_size, batch_tokens, epochs;
    uint64_t max_samples;
    double clip;
    double label_smoothing, loss_divisor;
    bool in_order;
};

#define GS_LEAST_CLIP 1e-30
#define GS_MOST_CLIP 1e15

/* A real is NAN where it is not set. */
struct gs_privacy_settings {
    double clip, local_epsilon, sigma, target_epsilon, delta;
    double clip_quantile, clip_rate, clip_noise;
    double max_weight, min_weight, weight_scaler;
    const char *key_file;
    bool public_init;
};

struct gs_audit_settings {
    bool extraction, leakage, weighted;
    uint32_t word_rank;
    double max_overlap, leakage_bound, max_leakage, adaptive;
    struct gs_optimizer_settings attacker;
};

#define GS_ATTACKS "reverse|noise|flip-labels"
enum gs_attack { GS_REVERSE, GS_SEND_NOISE, GS_FLIP_LABELS };

struct gs_attack_settings {
    double share, scale;
    uint32_t kind;
};

struct gs_rl_settings {
    const char *sizes, *schedule_text;
    double epsilon, final_epsilon, epsilon_decay;
    uint32_t memory, batch_size;
    struct gs_optimizer_settings optimizer;
    struct gs_schedule schedule;
    bool keep_ties;
};

#define GS_CONFIDENCES "var|ent"
enum gs_confidence { GS_CONFIDENCE_BY_VARIANCE, GS_CONFIDENCE_BY_ENTROPY };

struct gs_fedlabels_settings {
    const char *unlabelled, *augmented;
    double labelled_share, unlabelled_share;
    uint32_t labelled_steps, unlabelled_steps, batch_size, burn_in, confidence;
    double rate, temperature, threshold, label_weight, consistency_weight, l2_weight;
    bool augment;
};

struct gs_fed_settings {
    struct gs_run_params run;
    struct gs_opt *opts; /* the table that fills these */
    const char *data;

    const char *arch, *freeze, *freeze_layer, *updatable;
    uint32_t classes, tokens, inputs, xavier, max_words, eval_max_words;
    bool raw_targets;
    uint32_t precision;
    bool no_dropout, oov_correct, candidates, personalize;
    bool personal_norms;

    double mask_probability;
    bool pretrained; /* --init is plain safetensors or .npz, and no model of ours */

    uint32_t rounds;
    const char *cohort;
    char chosen_cohort[GS_NUMBER_SIZE];
    uint32_t least_clients, most_clients; /* from `cohort`; 0 for all */
    uint32_t sampling, strategy_row, weighting;
    const struct gs_strategy *strategy;
    bool softmax_weights; /* clients' weights depend on how their training went */
    bool learnt_weights;  /* or on validation */
    bool drop_stragglers, stats_on_update;
    double dropout, stragglers, mu, beta, stale, trim;
    uint32_t krum_bad, krum_keep, concurrency, max_staleness;
    struct gs_attack_settings attack;
    struct gs_rl_settings rl;
    struct gs_fedlabels_settings fedlabels;

    struct gs_local_settings client, replay;
    double rate_decay, personal_alpha;

    struct gs_optimizer_settings server;
    const char *schedule_text;
    struct gs_schedule schedule;
    double server_clip;

    uint64_t valid_every, test_every, snapshot_every;
    bool initial_valid, initial_test, fall_back;
    uint32_t criterion;
    const char *snapshots;

    double quant_threshold, quant_anneal;
    uint32_t quant_bits;

    struct gs_privacy_settings privacy;
    struct gs_audit_settings audit;

    uint64_t cache_megabytes;
    bool log_clients, log_cosines;
};

struct gs_fed_settings gs_fed_defaults(void);

/* Parse the settings that are words, choose the defaults that follow from other settings, and check
 * what a table of options cannot. Needs no data. Call it once a checkpoint has set its options. */
GS_MUST_USE int gs_fed_check(struct gs_fed_settings *s, struct gs_err *err);

/* defaults.c: choose the defaults that depend on the data, and check the settings against it. This
 * looks at no sample, so a private run reveals only sizes by it. s->rounds stays GS_NOT_SET if
 * validation is to end the run. */
GS_MUST_USE int gs_fed_fit_to_data(struct gs_fed_settings *s, const struct gs_clients *data,
                                   struct gs_err *err);

/* An option, other than --keep, by which validation changes the weights; or NULL. */
const char *gs_steering_option(const struct gs_fed_settings *s);

static inline bool gs_has_personal_weights(const struct gs_fed_settings *s)
{
    return s->personalize || s->personal_norms;
}

/* Whether the run is private. */
static inline bool gs_adds_noise(const struct gs_fed_settings *s)
{
    const struct gs_privacy_settings *p = &s->privacy;

    return p->sigma > 0 || !isnan(p->target_epsilon) || !isnan(p->local_epsilon);
}

#endif
