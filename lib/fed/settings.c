#include "fed/settings.h"

#include <stdio.h>
#include <string.h>

#include "fed/strategies/strategy.h"
#include "nn/pretrained.h"

struct gs_fed_settings gs_fed_defaults(void)
{
    return (struct gs_fed_settings){
        .run = GS_RUN_DEFAULTS,
        .data = "-",
        .rounds = GS_NOT_SET,
        .weighting = GS_BY_LOSS,
        .mask_probability = 0.15,
        .mu = 0.001,
        .beta = 1,
        .trim = NAN,
        .krum_bad = GS_NOT_SET,
        .krum_keep = GS_NOT_SET,
        .concurrency = GS_NOT_SET,
        .max_staleness = GS_NOT_SET,
        .attack.scale = 10,
        .rl = { .schedule_text = "step_lr:step_size=1:gamma=0.95",
                .epsilon = 0.5,
                .final_epsilon = 0.0001,
                .epsilon_decay = 0.9,
                .memory = 1000,
                .batch_size = 16,
                .optimizer = { .text = "adam:amsgrad", .rate = 0.0003 } },
        .fedlabels = { .labelled_share = 0.2,
                       .unlabelled_share = NAN,
                       .labelled_steps = 30,
                       .unlabelled_steps = 10,
                       .batch_size = GS_NOT_SET,
                       .burn_in = 50,
                       .rate = NAN,
                       .temperature = 1,
                       .threshold = 0.3,
                       .label_weight = 1,
                       .consistency_weight = 0.05,
                       .l2_weight = 10 },
        .client = { .optimizer = { .text = "sgd", .rate = NAN },
                    .batch_size = 40,
                    .epochs = 1,
                    .loss_divisor = 1,
                    .clip = 5 },
        .replay = { .optimizer = { .text = "sgd", .rate = NAN },
                    .batch_size = 40,
                    .epochs = 1,
                    .loss_divisor = 1,
                    .in_order = true },
        .rate_decay = 1,
        .personal_alpha = 0.75,
        .server = { .text = "sgd", .rate = NAN },
        .schedule_text = "constant",
        .valid_every = 1,
        .snapshot_every = 100,
        .initial_valid = true,
        .quant_threshold = NAN,
        .quant_anneal = 1,
        .quant_bits = 10,
        .privacy = { .clip = NAN,
                     .local_epsilon = NAN,
                     .sigma = NAN,
                     .target_epsilon = NAN,
                     .delta = NAN,
                     .clip_quantile = NAN,
                     .clip_rate = 0.2,
                     .clip_noise = NAN,
                     .max_weight = NAN,
                     .weight_scaler = 1 },
        .audit = { .word_rank = 9000,
                   .max_overlap = NAN,
                   .leakage_bound = 30,
                   .max_leakage = NAN,
                   .adaptive = NAN,
                   .attacker = { .text = "adamax", .rate = 0.03 } },
        .cache_megabytes = 128,
    };
}

static int parse_cohort(struct gs_fed_settings *s, struct gs_err *err)
{
    double range[2];
    size_t count = gs_parse_reals(s->cohort, range, 2);
    double low = count ? range[0] : 0, high = count ? range[count - 1] : 0;

    if (!count || low != floor(low) || high != floor(high) || high > INT32_MAX ||
        (count == 2 && (low < 1 || low > high)))
        return gs_fail_usage(
            err, "--clients-per-round takes a count, or a range such as 5,20; not '%s'", s->cohort);
    s->least_clients = (uint32_t)fmax(low, 0);
    s->most_clients = (uint32_t)fmax(high, 0);
    return 0;
}

static int parse_optimizer(struct gs_optimizer_settings *d, const char *option, struct gs_err *err)
{
    return gs_rule_parse(&d->rule, d->text, err) < 0 ? gs_fail_in(err, option) : 0;
}

const char *gs_steering_option(const struct gs_fed_settings *s)
{
    return s->learnt_weights                ? "--strategy dga-rl"
           : s->fall_back                   ? "--fall-back"
           : s->rate_decay != 1             ? "--lr-decay-factor"
           : s->schedule.type == GS_PLATEAU ? "--schedule val_loss"
                                            : NULL;
}

static int parse_texts(struct gs_fed_settings *s, struct gs_err *err)
{
    if (s->cohort && parse_cohort(s, err) < 0)
        return -1;
    if (s->arch && gs_fed_arch_check(s->arch, err) < 0)
        return gs_fail_in(err, "--arch");
    if (parse_optimizer(&s->client.optimizer, "--client-optimizer", err) < 0 ||
        parse_optimizer(&s->server, "--server-optimizer", err) < 0 ||
        parse_optimizer(&s->replay.optimizer, "--replay-optimizer", err) < 0 ||
        parse_optimizer(&s->audit.attacker, "--attacker-optimizer", err) < 0)
        return -1;
    return gs_schedule_parse(&s->schedule, s->schedule_text, err) < 0
               ? gs_fail_in(err, "--schedule")
               : 0;
}

/* Replay only corrects what the clients have learnt, and so takes a tenth of their rate. */
static void choose_rates(struct gs_fed_settings *s)
{
    struct gs_optimizer_settings *client = &s->client.optimizer, *replay = &s->replay.optimizer;

    if (isnan(s->server.rate))
        s->server.rate = s->server.rule.type->server_rate;
    if (isnan(client->rate))
        client->rate = client->rule.type->client_rate;
    if (isnan(replay->rate))
        replay->rate = replay->rule.type->client_rate / 10;
}

/* With noise, the defaults are those that give the run an epsilon. Local noise has one only for
 * fixed cohorts, since the noise on the sum tells how many clients came. */
static void choose_private_defaults(struct gs_fed_settings *s)
{
    if (!gs_opt_is_set(s->opts, "--sampling") && isnan(s->privacy.local_epsilon) &&
        !s->strategy->needs_fixed_cohort)
        s->sampling = GS_POISSON;
    if (!gs_opt_is_set(s->opts, "--keep"))
        s->run.keep = GS_KEEP_LAST;
}

static int check_privacy(const struct gs_fed_settings *s, struct gs_err *err)
{
    const struct gs_privacy_settings *p = &s->privacy;
    bool local = !isnan(p->local_epsilon), target = !isnan(p->target_epsilon);

    if (local && !isnan(p->clip_quantile))
        return gs_fail_usage(err, "--adaptive-clip cannot have --local-epsilon: whether a client "
                                  "was clipped would reach the server without noise");
    if (isnan(p->clip) && (local || target || !isnan(p->sigma)))
        return gs_fail_usage(err, "noise needs --dp-clip, the bound that it is scaled to");
    if (gs_opt_given(s->opts, "--target-epsilon") && gs_opt_given(s->opts, "--global-sigma"))
        return gs_fail_usage(err, "--target-epsilon finds --global-sigma; give only one of them");
    if (target && s->softmax_weights)
        return gs_fail_usage(err, "--target-epsilon needs equal weights; add --dga-weight mean");
    if (local && s->softmax_weights && !(p->max_weight >= p->min_weight))
        return gs_fail_usage(
            err, "local noise on DGA's weights needs a --max-weight of at least --min-weight");
    return 0;
}

/* These would change the run, or promise a limit, even if a configuration set them. */
static int check_values(const struct gs_fed_settings *s, struct gs_err *err)
{
    const struct gs_audit_settings *a = &s->audit;

    if (!a->extraction && !isnan(a->max_overlap))
        return gs_fail_usage(err, "--max-allowed-overlap needs --index-extraction");
    if (!a->leakage && (!isnan(a->max_leakage) || !isnan(a->adaptive)))
        return gs_fail_usage(err, "%s needs --leakage-metric",
                             isnan(a->adaptive) ? "--max-allowed-leakage" : "--adaptive-leakage");
    if (s->stale > 0 && !s->strategy->allows_stale)
        return gs_fail_usage(err, "--stale-prob needs --strategy dga");
    if (s->strategy->needs_fixed_cohort && s->sampling == GS_POISSON)
        return gs_fail_usage(err, "--strategy %s needs --sampling fixed", s->strategy->name);
    if (s->strategy->needs_sgd && s->client.optimizer.rule.type != &gs_sgd)
        return gs_fail_usage(err, "--strategy %s needs sgd as the --client-optimizer, not %s",
                             s->strategy->name, s->client.optimizer.rule.type->name);
    if (gs_adds_noise(s) && !s->strategy->allows_noise)
        return gs_fail_usage(err,
                             "--strategy %s cannot be private: the noise is calibrated for a "
                             "plain mean of updates",
                             s->strategy->name);
    return 0;
}

/* Refuse the options of other strategies, and keep them out of the model. */
static int choose_strategy(struct gs_fed_settings *s, struct gs_err *err)
{
    const struct gs_strategy *own = s->strategy = gs_strategies[s->strategy_row];
    char name[GS_OPT_TEXT_SIZE];

    for (const struct gs_strategy *const *other = gs_strategies; *other; other++)
        for (const char *at = (*other)->options; at; at = strchr(at + 1, '|')) {
            sscanf(at + (*at == '|'), "%63[^|]", name);
            if (own->options && strstr(own->options, name))
                continue;
            if (gs_opt_given(s->opts, name))
                return gs_fail_usage(err, "%s needs --strategy %s", name, (*other)->name);
            gs_opt_find(s->opts, name)->role = GS_PLAIN;
        }
    return own->configure ? own->configure(s, err) : 0;
}

/* FLUTE's files carry the keys of methods that are off, so only the command line is held to this.
 */
static int refuse_idle_options(const struct gs_fed_settings *s, struct gs_err *err)
{
    const struct gs_privacy_settings *p = &s->privacy;
    const bool noise = gs_adds_noise(s) || !isnan(p->sigma);
    /* gsubmit checks a command line before it adds the log. */
    const bool logs = s->run.log || s->run.check_only;
    const struct {
        const char *options;
        bool on;
        const char *needs;
    } methods[] = {
        { "--data-path", gs_opt_given(s->opts, "--config") || gs_opt_given(s->opts, "--set"),
          "--config or --set" },
        { "--weight-init", !s->run.init || s->pretrained || s->personalize,
          "a run without --init" },
        { "--stats-on-smooth-grad", s->strategy->reads_statistics || logs,
          "--strategy dga or --log" },
        { "--drop-stragglers", s->stragglers > 0 || !s->drop_stragglers, "--stragglers" },
        { "--attack|--attack-scale", s->attack.share > 0, "--bad-clients" },
        { "--attack-scale", s->attack.kind != GS_FLIP_LABELS, "an --attack on the update" },
        { "--clip-lr|--clip-noise", !isnan(p->clip_quantile), "--adaptive-clip" },
        { "--clip-noise", gs_adds_noise(s), "--global-sigma or --target-epsilon" },
        { "--personal-share", s->personalize, "--personalize" },
        { "--quant-bits|--quant-anneal", !isnan(s->quant_threshold), "--quant-thresh" },
        { "--server-lr", s->schedule.type != GS_RAMP,
          "another --schedule; this one takes its rate from peak_lr" },
        { "--replay-optimizer|--replay-lr|--replay-batch-size", s->replay.max_samples > 0,
          "--replay-samples" },
        { "--criterion", s->valid_every > 0, "a --val-freq above 0" },
        { "--initial-val", s->valid_every > 0 || !s->initial_valid, "a --val-freq above 0" },
        { "--snapshot-freq", s->snapshots, "--snapshots" },
        { "--delta|--noise-key|--public-init", noise,
          "--global-sigma, --target-epsilon or --local-epsilon" },
        { "--public-init", s->run.init || gs_arch_is_onnx(s->arch), "--init" },
        { "--weight-init", !gs_arch_is_onnx(s->arch), "a network that brings no weights" },
        { "--max-weight|--min-weight|--weight-scaler",
          !isnan(p->local_epsilon) && s->softmax_weights,
          "--local-epsilon and --strategy dga, with a --dga-weight other than mean" },
        { "--allowed-word-rank", s->audit.extraction, "--index-extraction" },
        { "--max-leakage|--weighted-leakage|--attacker-optimizer|--attacker-lr", s->audit.leakage,
          "--leakage-metric" },
        { "--log-clients|--log-cosines", logs, "--log" },
    };

    for (size_t i = 0; i < GS_COUNT(methods); i++)
        if (gs_opts_require(s->opts, methods[i].options, methods[i].on, methods[i].needs, err) < 0)
            return -1;
    return 0;
}

int gs_fed_check(struct gs_fed_settings *s, struct gs_err *err)
{
    s->pretrained = s->run.init && gs_is_pretrained(s->run.init);
    if (!isnan(s->privacy.clip_quantile) && isnan(s->privacy.clip))
        s->privacy.clip = 0.1;
    if (parse_texts(s, err) < 0 || choose_strategy(s, err) < 0 || check_privacy(s, err) < 0 ||
        check_values(s, err) < 0 || refuse_idle_options(s, err) < 0)
        return -1;
    choose_rates(s);
    if (gs_adds_noise(s))
        choose_private_defaults(s);
    s->replay.clip = s->server_clip;
    s->log_clients |= s->log_cosines;
    return 0;
}
