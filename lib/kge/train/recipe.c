#include "kge/train/recipe.h"

#include <math.h>
#include <string.h>

/* DGL-KE's flags for training, and ours that change the model, the loss or the update. */
static const char *const training_options[] = {
    "--model",
    "--hidden-dim",
    "--gamma",
    "-de",
    "-dr",
    "--reciprocal",
    "--init-std",
    "--max-step",
    "--num-proc",
    "--batch-size",
    "--lr",
    "--optimizer",
    "--neg-sample-size",
    "--neg-deg-sample",
    "--one-vs-all",
    "--loss-genre",
    "--pairwise",
    "--margin",
    "-adv",
    "-a",
    "--regularizer",
    "-rc",
    "-rn",
    "--entity-dropout",
    "--relation-dropout",
    "--rel-part",
    "--force-sync-interval",
};

bool gs_kge_recipe_wanted(const struct gs_kge_settings *s, struct gs_opt *opts)
{
    if (s->preset)
        return strcmp(s->preset, GS_KGE_AUTO) == 0;
    for (size_t i = 0; i < GS_COUNT(training_options); i++)
        if (gs_opt_given(opts, training_options[i]))
            return false;
    return true;
}

int gs_kge_recipe_begin(struct gs_kge_settings *s, struct gs_opt *opts, struct gs_err *err)
{
    /* clang-format off */
    static const char *const complex_n3[] = {
        "--model", "ComplEx", "--hidden-dim", "200", "--reciprocal", "true", "--init-std", "0.001",
        "--loss-genre", "CE", "--regularizer", "n3", "--optimizer", "adagrad", "--valid", "true", NULL
    };
    /* clang-format on */

    if (gs_kge_settings_fill(opts, complex_n3, err) < 0)
        return -1;
    if (!gs_opt_is_set(opts, "--until-plateau"))
        s->until_plateau = s->valid;
    if (!gs_opt_is_set(opts, "--neg-sample-size") && s->batch_size % s->chunk != 0)
        s->chunk = s->batch_size;
    return 0;
}

/* An epoch of 1vsAll then takes a few seconds, or no longer than one on sampled negatives. */
static bool affords_one_vs_all(const struct gs_triples_info *data)
{
    return data->entities <= 512 || (double)data->entities * (double)data->counts[GS_TRAIN] <= 1e8;
}

static bool asks_for_sampling(const struct gs_kge_settings *s, struct gs_opt *opts)
{
    return s->loss != GS_KGE_CE || s->by_degree || s->by_relation ||
           gs_opt_is_set(opts, "--neg-sample-size") || gs_opt_is_set(opts, "--negatives") ||
           gs_opt_is_set(opts, "--force-sync-interval");
}

/* The more entities there are, the more draws it takes to meet those that rival the answer. */
static void fit_negatives(struct gs_kge_settings *s, uint64_t entities)
{
    uint32_t *chunk = &s->chunk;

    while (*chunk < gs_min(1024, entities / 64) && s->batch_size % (2 * *chunk) == 0)
        *chunk *= 2;
}

/* The mean of the weights cancels the noise of a higher rate than 1vsAll's, which then gets as far
 * in a few times fewer epochs. The rate was chosen on validation. */
static void estimate_one_vs_all(struct gs_kge_settings *s, struct gs_opt *opts)
{
    s->loss = GS_KGE_SAMPLED_SOFTMAX;
    s->by_degree |= !gs_opt_given(opts, "--neg-deg-sample");
    s->average |= !gs_opt_given(opts, "--average");
    if (s->average && !gs_opt_given(opts, "--lr"))
        s->rate = 0.25;
}

/* Without validation, go on for as long as most graphs take to level off. */
static double blind_epochs(const struct gs_kge_settings *s, const struct gs_triples_info *data)
{
    enum { EPOCHS = 30, LEAST_STEPS = 500 };
    const uint64_t examples = data->counts[GS_TRAIN] << (s->one_vs_all || s->model.reciprocal);

    return (double)gs_max(EPOCHS,
                          gs_ceil_div(LEAST_STEPS * gs_min(s->batch_size, examples), examples));
}

void gs_kge_recipe_fit(struct gs_kge_settings *s, struct gs_opt *opts,
                       const struct gs_triples_info *data)
{
    if (!gs_opt_is_set(opts, "--one-vs-all"))
        s->one_vs_all = affords_one_vs_all(data) && !asks_for_sampling(s, opts);
    if (s->one_vs_all && !gs_opt_is_set(opts, "--batch-size"))
        s->batch_size = 128;
    if (s->one_vs_all)
        s->chunk = gs_kge_defaults.chunk;
    else if (!gs_opt_is_set(opts, "--neg-sample-size"))
        fit_negatives(s, data->entities);
    if (!gs_opt_is_set(opts, "--lr"))
        s->rate = s->one_vs_all ? 0.1 : 0.2;
    if (!s->one_vs_all && !gs_opt_given(opts, "--loss-genre"))
        estimate_one_vs_all(s, opts);
    if (s->valid && !gs_opt_is_set(opts, "--max-valid") &&
        data->counts[GS_VALID] > GS_KGE_ENOUGH_VALID)
        s->max_valid = GS_KGE_ENOUGH_VALID;
    if (!s->valid)
        s->until_plateau = false;
    if (s->until_plateau || !isnan(s->epochs) || gs_opt_is_set(opts, "--max-step"))
        return;
    s->epochs = blind_epochs(s, data);
    if (!gs_opt_is_set(opts, "--eval-interval"))
        s->eval_interval = 0;
}

int gs_kge_n3_begin(struct gs_opt *opts, struct gs_err *err)
{
    /* clang-format off */
    static const char *const published[] = {
        "--one-vs-all", "true", "--batch-size", "100", "--lr", "0.1", "--loss-genre", "CE",
        "--patience", "3", NULL
    };
    /* clang-format on */

    return gs_kge_settings_fill(opts, published, err);
}

void gs_kge_n3_fit(struct gs_kge_settings *s, struct gs_opt *opts,
                   const struct gs_triples_info *data)
{
    enum { CHUNK = 1024, MOST_EXACT = 8 * CHUNK, PATIENCE = 10 };

    if (data->entities <= MOST_EXACT || gs_opt_given(opts, "--one-vs-all") ||
        gs_opt_given(opts, "--batch-size") || gs_opt_given(opts, "--loss-genre"))
        return;
    s->stands_for_one_vs_all = true;
    s->one_vs_all = false;
    s->batch_size = s->chunk = CHUNK;
    estimate_one_vs_all(s, opts);
    if (!gs_opt_given(opts, "--patience"))
        s->patience = PATIENCE;
}

uint64_t gs_kge_period(uint64_t epoch_steps)
{
    return gs_max(epoch_steps, 32);
}

bool gs_kge_near_chance(double mrr, double chance)
{
    return mrr < fmax(0.01, 5 * chance);
}
