#include "kge/train/settings.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/message.h"

const struct gs_kge_settings gs_kge_defaults = {
    .data = "-",
    .run = GS_RUN_DEFAULTS,
    .model = { .hidden_dim = 400, .gamma = 12 },
    .regularization = { .norm = 3, .coefficient = 2e-6 },
    .margin = 1,
    .temperature = 1,
    .chunk = 256,
    .protocol = GS_KGE_PROTOCOL_DEFAULTS,
    .batch_size = 1024,
    .workers = 1,
    .rate = 0.01,
    .rate_decay = 1,
    .epochs = NAN,
    .steps = 80000,
    .log_interval = 1000,
    .eval_interval = 10000,
    .sync_interval = -1,
};

/* Options, each followed by its value. */
#define DGLKE(model, d, batch, k, gamma, rate, lambda, steps)                                      \
    "--model", #model, "--hidden-dim", #d, "--batch-size", #batch, "--neg-sample-size", #k,        \
        "--gamma", #gamma, "--lr", #rate, "-rc", #lambda, "--max-step", #steps, "-adv", "true"
#define DOUBLE_BY_DEGREE "-de", "true", "--neg-deg-sample", "true"
#define SOFTMAX_COMPLEX(d, batch, rate, epochs)                                                    \
    "--model", "ComplEx", "--hidden-dim", #d, "--batch-size", #batch, "--lr", #rate,               \
        "--num-epochs", #epochs, "--loss-genre", "CE", "--optimizer", "adagrad", "--valid", "true"
#define DROPOUT(entity, relation)                                                                  \
    "--entity-dropout", #entity, "--relation-dropout", #relation, "-rc", "0", "--init-std", "0.1", \
        "--lr-decay", "0.95", "--patience", "50"

static const struct preset {
    const char *name, *options[40];
} presets[] = {
    { GS_KGE_COMPLEX_N3, /* kge/train/recipe.h has the rest */
      { "--model", "ComplEx", "--hidden-dim", "200", "--num-epochs", "100", "--optimizer",
        "adagrad", "--valid", "true", "--reciprocal", "true", "--regularizer", "n3", "--init-std",
        "0.001" } },
    { "complex-ce",
      { SOFTMAX_COMPLEX(256, 1024, 0.18, 400), DROPOUT(0.5, 0.23), "--neg-sample-size", "1024",
        "--reciprocal", "true" } },
    { "complex-1vsall",
      { SOFTMAX_COMPLEX(128, 512, 0.53, 200), DROPOUT(0.36, 0.31), "--one-vs-all", "true" } },
    { "fb15k-transe-l1", { DGLKE(TransE_l1, 400, 1000, 200, 16, 0.01, 1e-7, 24000) } },
    { "fb15k-transe-l2", { DGLKE(TransE_l2, 400, 1000, 200, 19.9, 0.25, 1e-9, 24000) } },
    { "fb15k-distmult", { DGLKE(DistMult, 400, 1000, 200, 143, 0.08, 2e-6, 24000) } },
    { "fb15k-complex", { DGLKE(ComplEx, 400, 1000, 200, 143, 0.1, 2e-6, 24000) } },
    { "fb15k-rotate", { DGLKE(RotatE, 200, 2048, 256, 12, 0.009, 1e-7, 20000), DOUBLE_BY_DEGREE } },
    { "fb15k-simple",
      { DGLKE(SimplE, 400, 1000, 200, 295, 0.82, 1e-6, 24000), "-de", "true", "-dr", "true" } },
    { "wn18-transe-l1", { DGLKE(TransE_l1, 512, 2048, 128, 12, 0.007, 2e-7, 32000) } },
    { "wn18-transe-l2", { DGLKE(TransE_l2, 512, 1024, 256, 6, 0.1, 1e-7, 32000) } },
    { "wn18-distmult", { DGLKE(DistMult, 512, 2048, 128, 20, 0.14, 1e-6, 20000) } },
    { "wn18-complex", { DGLKE(ComplEx, 512, 1024, 1024, 200, 0.1, 1e-5, 20000) } },
    { "wn18-rotate", { DGLKE(RotatE, 256, 2048, 64, 9, 0.0025, 2e-7, 24000), DOUBLE_BY_DEGREE } },
};

static int unknown_preset(const char *name, struct gs_err *err)
{
    char names[400] = GS_KGE_AUTO;

    for (const struct preset *p = presets; p < presets + GS_COUNT(presets); p++)
        snprintf(names + strlen(names), sizeof names - strlen(names), "|%s", p->name);
    return gs_fail_usage(err, "--preset takes %s, not '%s'", names, name);
}

int gs_kge_settings_fill(struct gs_opt *opts, const char *const *words, struct gs_err *err)
{
    for (; *words; words += 2)
        if (!gs_opt_is_set(opts, words[0]) &&
            gs_opt_set(gs_opt_find(opts, words[0]), words[1], err) < 0)
            return -1;
    return 0;
}

int gs_kge_settings_prepare(struct gs_kge_settings *s, struct gs_opt *opts, struct gs_err *err)
{
    const struct preset *p = presets;

    if (s->no_model && gs_opt_given(opts, "--output"))
        return gs_fail_usage(err, "give either --no-save-emb or --output, not both");
    if (s->no_model)
        s->run.output = "/dev/null";
    if (!s->preset || strcmp(s->preset, GS_KGE_AUTO) == 0)
        return 0;
    while (strcmp(p->name, s->preset) != 0)
        if (++p == presets + GS_COUNT(presets))
            return unknown_preset(s->preset, err);
    return gs_kge_settings_fill(opts, p->options, err);
}

static const char *conflict(const struct gs_kge_settings *s, struct gs_opt *opts)
{
    if (gs_opt_given(opts, "--max-step") && gs_opt_given(opts, "--num-epochs"))
        return "give either --max-step or --num-epochs, not both";
    if (s->until_plateau &&
        (gs_opt_given(opts, "--max-step") || gs_opt_given(opts, "--num-epochs")))
        return "give either --until-plateau or a length, not both";
    if (s->until_plateau && !s->valid)
        return "a run without --valid needs --max-step or --num-epochs, not --until-plateau";
    if (s->one_vs_all && s->loss != GS_KGE_CE)
        return "--one-vs-all needs --loss-genre CE";
    if (s->one_vs_all && (s->by_degree || s->by_relation))
        return "--one-vs-all draws no negatives and takes no --neg-deg-sample or --rel-part";
    if (s->pairwise && s->loss != GS_KGE_LOGISTIC && s->loss != GS_KGE_HINGE)
        return "--pairwise needs --loss-genre Logistic or Hinge";
    if (s->adversarial && gs_kge_is_softmax(s))
        return "-adv does not go with --loss-genre CE or SampledSoftmax, which weigh negatives by "
               "themselves";
    if (!s->one_vs_all && s->batch_size < s->chunk)
        return "--batch-size must be at least --neg-sample-size";
    if (s->adversarial && s->pairwise && gs_opt_given(opts, "-adv"))
        return "-adv does not go with --pairwise, whose negatives all weigh the same";
    return NULL;
}

static int refuse_unused(const struct gs_kge_settings *s, struct gs_opt *opts, struct gs_err *err)
{
    const struct {
        const char *names;
        bool used;
        const char *needs;
    } rules[] = {
        { "--adversarial-temperature", s->adversarial && !s->pairwise, "-adv, and no --pairwise" },
        { "--margin", s->loss == GS_KGE_HINGE, "--loss-genre Hinge" },
        { "--regularization-norm", s->regularization.regularizer == GS_LP, "--regularizer lp" },
        { "--regularization-coef",
          s->regularization.regularizer != GS_LP || s->regularization.norm > 0 ||
              s->regularization.coefficient == 0,
          "a --regularization-norm above 0" },
        { "--neg-sample-size|--negatives|--force-sync-interval", !s->one_vs_all,
          "sampled negatives, not --one-vs-all" },
        { "--patience|--lr-decay|--max-valid", s->valid, "--valid" },
    };

    for (size_t i = 0; i < GS_COUNT(rules); i++)
        if (gs_opts_require(opts, rules[i].names, rules[i].used, rules[i].needs, err) < 0)
            return -1;

    /* One of DGL-KE's published commands does this, so it cannot be refused. */
    if (!s->valid && gs_opt_given(opts, "--eval-interval"))
        gs_warn("--eval-interval is ignored without --valid");
    return 0;
}

/* A length on the command line displaces any that a preset or a checkpoint has in another unit. */
static void resolve_length(struct gs_kge_settings *s, struct gs_opt *opts)
{
    const bool in_steps = gs_opt_given(opts, "--max-step");

    if ((in_steps || gs_opt_given(opts, "--num-epochs")) && !gs_opt_given(opts, "--until-plateau"))
        s->until_plateau = false;
    if (in_steps || s->until_plateau)
        s->epochs = NAN;
    if (!isnan(s->epochs) && !gs_opt_is_set(opts, "--eval-interval"))
        s->eval_interval = 0;
}

static bool asks_for_validation(struct gs_opt *opts)
{
    return gs_opt_given(opts, "--valid") || gs_opt_given(opts, "--until-plateau") ||
           gs_opt_given(opts, "--patience") || gs_opt_given(opts, "--lr-decay") ||
           gs_opt_given(opts, "--max-valid");
}

int gs_kge_settings_resolve(struct gs_kge_settings *s, struct gs_opt *opts, struct gs_err *err)
{
    const uint32_t *chunk = &s->chunk;

    s->valid_by_preset = s->valid && !asks_for_validation(opts);
    if (s->one_vs_all && !gs_opt_given(opts, "--loss-genre"))
        s->loss = GS_KGE_CE;
    resolve_length(s, opts);
    if (conflict(s, opts))
        return gs_fail_usage(err, "%s", conflict(s, opts));
    if (refuse_unused(s, opts, err) < 0)
        return -1;
    if (s->regularization.regularizer == GS_N3 && !gs_opt_is_set(opts, "-rc"))
        s->regularization.coefficient = NAN;
    if (!s->one_vs_all && s->batch_size % *chunk != 0) {
        s->batch_size += *chunk - s->batch_size % *chunk;
        gs_note("--batch-size is raised to %" PRIu32 ", a multiple of --neg-sample-size",
                s->batch_size);
    }
    if (gs_kge_shape(&s->model, err) < 0)
        return -1;
    if (s->precision == GS_BFLOAT16 && s->model.score.comparison.measure != GS_DOT)
        return gs_fail_usage(err,
                             "--precision bf16 needs a model that scores by dot products, not %s",
                             gs_kge_model_types[s->model.kind]->name);
    return gs_kge_protocol_check(&s->protocol, err);
}

/* Whether a command without a preset needs this option to get its present value. */
static bool needed(const struct gs_kge_settings *s, const struct gs_opt *opt)
{
    char buffers[2][GS_OPT_TEXT_SIZE];
    const char *value = opt->role == GS_PLAIN ? NULL : gs_opt_value(opt, buffers[0]);
    struct gs_opt plain = *opt;

    if (!value || (opt->value == &s->steps && (s->until_plateau || !isnan(s->epochs))))
        return false;
    plain.value = (char *)&gs_kge_defaults + ((const char *)opt->value - (const char *)s);

    const char *otherwise = gs_opt_value(&plain, buffers[1]);

    return !otherwise || strcmp(value, otherwise) != 0 || (opt->given && opt->type != GS_T_SWITCH);
}

void gs_kge_settings_print(const struct gs_kge_settings *s, const struct gs_opt *opts)
{
    char line[1800] = "", name[GS_OPT_TEXT_SIZE], value[GS_OPT_TEXT_SIZE];

    for (; opts->type != GS_T_END; opts++) {
        const bool bare = opts->type == GS_T_SWITCH; /* all are off by default */

        if (needed(s, opts))
            snprintf(line + strlen(line), sizeof line - strlen(line), " %s%s%s",
                     gs_opt_name(opts, name), bare ? "" : " ",
                     bare ? "" : gs_opt_value(opts, value));
    }
    gs_note("training with%s", line);
}
