/* Makes a federation ready for its first round, and says which of it checkpoints must hold. */
#include <inttypes.h>

#include "base/message.h"
#include "dataset/split_id.h"
#include "fed/attack.h"
#include "fed/inputs.h"
#include "fed/strategies/strategy.h"
#include "fed/targets.h"
#include "nn/padding.h"

static int check_against_net(const struct gs_federation *f, struct gs_err *err)
{
    const struct gs_fed_settings *s = f->settings;

    if (!f->net.reads_tokens && (s->audit.extraction || s->audit.leakage || s->client.batch_tokens))
        return gs_fail_usage(err, "%s needs a network that reads text",
                             s->audit.extraction ? "--index-extraction"
                             : s->audit.leakage  ? "--leakage-metric"
                                                 : "--batch-tokens");
    if (gs_net_pads(&f->net) && (s->audit.extraction || s->audit.leakage))
        return gs_fail_usage(err, "%s needs a built-in network",
                             s->audit.extraction ? "--index-extraction" : "--leakage-metric");
    return gs_opts_require(s->opts, "--vocab-size", f->net.reads_tokens,
                           "a network that reads text", err);
}

static int allocate(struct gs_federation *f, struct gs_err *err)
{
    const struct gs_fed_settings *s = f->settings;
    const struct gs_params *layout = &f->net.params;
    const uint64_t size = f->size = layout->size;

    f->trained = f->net.trained_size;
    if (f->privacy.noisy && f->net.n_statistics)
        gs_note(
            "batch norm's statistics are client data, so a private run keeps those of the start; "
            "group norm suits it better");
    if (!(f->workers = gs_zalloc(gs_threads(), sizeof *f->workers, err)) ||
        !(f->workspaces = gs_zalloc(gs_threads(), sizeof *f->workspaces, err)) ||
        !(f->results = gs_buffer_alloc(gs_threads(), sizeof *f->results, err)) ||
        !(f->state = gs_zalloc(1, s->strategy->state_size, err)) ||
        !(f->weights = gs_buffer_zalloc(size, sizeof(float), err)) ||
        !(f->gradient = gs_buffer_zalloc(size, sizeof(float), err)) ||
        (!s->strategy->keeps_updates && gs_sum_init(&f->sum, size, err) < 0) ||
        gs_optimizer_init(&f->server, &s->server.rule, layout, err) < 0 ||
        (s->replay.max_samples &&
         gs_optimizer_init(&f->replay, &s->replay.optimizer.rule, layout, err) < 0))
        return -1;
    if (s->stale > 0 && (!(f->held = gs_buffer_zalloc(size, sizeof(float), err)) ||
                         gs_sum_init(&f->held_sum, size, err) < 0))
        return -1;
    if (s->fall_back && (!(f->best_weights = gs_buffer_zalloc(size, sizeof(float), err)) ||
                         gs_optimizer_init(&f->best_server, &s->server.rule, layout, err) < 0))
        return -1;
    return 0;
}

static int add_vector(struct gs_state *state, const char *name, enum gs_dtype dtype, uint64_t count,
                      void *data, struct gs_err *err)
{
    return data ? gs_state_add(state, GS_PROGRESS, "gs.fed.", GS_VECTOR(name, dtype, count), data,
                               err)
                : 0;
}

static int register_state(struct gs_federation *f, struct gs_err *err)
{
    struct gs_state *state = &f->run.state;
    struct gs_fed_progress *c = &f->progress;
    struct gs_schedule *schedule = &f->settings->schedule;
    const struct gs_scalar scalars[] = {
        { "rate_factor", GS_F64, &c->rate_factor },
        { "leakage_limit", GS_F64, &c->leakage_limit },
        { "held_weight", GS_F64, &c->held_weight },
        { "held_count", GS_I64, &c->held_count },
        { "best_loss", GS_F64, &c->best_loss },
        { "best_accuracy", GS_F64, &c->best_accuracy },
        { "best_f1", GS_F64, &c->best_f1 },
        { "best_round", GS_I64, &c->best_round },
        { "stragglers", GS_I64, &c->stragglers },
        { "idle_rounds", GS_I64, &c->idle_rounds },
        { "bytes_up", GS_I64, &c->bytes_up },
        { "bytes_down", GS_I64, &c->bytes_down },
        { "schedule.best_loss", GS_F64, &schedule->best_loss },
        { "schedule.waited", GS_I64, &schedule->waited },
        { "schedule.cuts", GS_I64, &schedule->cuts },
    };

    if (gs_params_register(&f->net.params, f->weights, state, GS_WEIGHTS, "", err) < 0 ||
        gs_fed_onnx_register(&f->onnx, state, err) < 0 ||
        gs_state_add_scalars(state, "gs.fed.", scalars, GS_COUNT(scalars), err) < 0 ||
        add_vector(state, "outcomes", GS_I64, GS_OUTCOMES, c->outcomes, err) < 0 ||
        add_vector(state, "ledger", GS_F64, GS_ORDERS, f->privacy.flute_ledger.spent, err) < 0 ||
        add_vector(state, "clip", GS_F64, 1, f->privacy.adapts ? &f->privacy.clip : NULL, err) <
            0 ||
        add_vector(state, "held", GS_F32, f->size, f->held, err) < 0 ||
        add_vector(state, "fallback.weights", GS_F32, f->size, f->best_weights, err) < 0 ||
        gs_optimizer_register(&f->server, state, "gs.fed.server.", err) < 0 ||
        (f->replay.layout && gs_optimizer_register(&f->replay, state, "gs.fed.replay.", err) < 0))
        return -1;
    return f->best_weights ? gs_optimizer_register(&f->best_server, state, "gs.fed.fallback.", err)
                           : 0;
}

/* Private models are trained without noise, so a model that has noise leaves them out. */
static int add_personal(struct gs_federation *f, struct gs_err *err)
{
    struct gs_personal *p = &f->personal;

    f->run.init_arrays = f->run.state.count;
    if (gs_clients_names(&f->data, GS_TRAIN, &p->names, err) < 0 ||
        gs_personal_init(p, &f->net, f->settings->personal_norms, gs_ranks(), err) < 0 ||
        gs_personal_register(p, &f->run.state, f->privacy.noisy ? GS_PROGRESS : GS_WEIGHTS, err) <
            0)
        return -1;
    if (f->privacy.noisy)
        return 0;
    return gs_dict_set(&f->run.meta, err, "personal_models", "%u", p->names.count) < 0
               ? -1
               : gs_dict_set(&f->run.meta, err, "personal_name_bytes", "%" PRIu64, p->names.size);
}

/* This comes last, since the clients get what memory is left. */
static int add_replicas(struct gs_federation *f, struct gs_err *err)
{
    const struct gs_fed_settings *s = f->settings;
    const uint32_t vectors = gs_client_vector_count(s) + gs_rule_moments(&s->client.optimizer.rule);

    if (!(f->replicas = gs_count_replicas(&f->net, s, &f->data, vectors, err)))
        return -1;
    gs_replicate(0, 1);
    if (gs_backend->host_memory)
        return 0;
    f->pads = gs_net_ignores_padding(&f->net);
    return (f->replica_workers = gs_zalloc(f->replicas, sizeof *f->replica_workers, err)) ? 0 : -1;
}

static int cache_data(struct gs_federation *f, struct gs_err *err)
{
    const struct gs_fed_settings *s = f->settings;
    uint64_t budget = s->cache_megabytes * 1000000;

    if (gs_clients_cache(&f->data, GS_TRAIN, &budget, err) < 0 ||
        (s->replay.max_samples && gs_clients_cache(&f->data, GS_SERVER, &budget, err) < 0))
        return -1;
    return s->valid_every ? gs_clients_cache(&f->data, GS_VALID, &budget, err) : 0;
}

static int check_init(const struct gs_record *model, const void *federation, struct gs_err *err)
{
    struct gs_federation *f = (struct gs_federation *)federation;

    if (gs_fed_warn_of_coding(model, &f->data, err) < 0 ||
        gs_split_check_start(model, &f->data.record->meta, false, err) < 0)
        return -1;
    return gs_guarantee_start_from(&f->guarantee, model, &f->data, err);
}

/* Collective. */
static int choose_inputs(struct gs_federation *f, struct gs_err *err)
{
    gs_comm_broadcast(&f->settings->pretrained, sizeof f->settings->pretrained);
    if (!f->settings->run.init || f->settings->pretrained)
        return gs_comm_agree(
            gs_inputs_from_data(&f->data, gs_adds_noise(f->settings), &f->run.meta, err), err);
    if (gs_run_open_init(&f->run, err) < 0)
        return -1;

    const struct gs_record *model = gs_set_part(f->run.init, 0, err);

    return gs_comm_agree(model ? gs_inputs_from_model(&f->data, model, &f->run.meta, err) : -1,
                         err);
}

/* Collective. A model to start from brings its own scale, or has none. */
static int scale_targets(struct gs_federation *f, struct gs_err *err)
{
    const bool raw = f->settings->raw_targets;
    const struct gs_record *init = f->run.init ? gs_set_part(f->run.init, 0, err) : NULL;

    if (f->net.problem.task != GS_REGRESS)
        return 0;
    if (gs_comm_agree(f->run.init && !init ? -1 : 0, err) < 0)
        return -1;

    const bool inherited = init && gs_record_find(init, GS_TARGET_MEAN);

    if (inherited && raw)
        return gs_everywhere(
            gs_fail_usage(
                err, "%s: predicts standardised targets, so leave out --no-standardize-targets",
                init->name),
            err);
    if (!init && !raw && f->privacy.noisy)
        gs_warn("a private run takes no means from the clients, so its targets are not "
                "standardised; scale them by public figures, or give --init and --public-init");
    if (!inherited && (init || raw || f->privacy.noisy))
        return 0;
    if (gs_comm_agree(gs_target_scale_register(&f->net, &f->run.state, err), err) < 0)
        return -1;
    return inherited ? 0 : gs_target_scale_fit(&f->net, &f->data, err);
}

int gs_federation_init(struct gs_federation *f, struct gs_err *err)
{
    struct gs_fed_settings *s = f->settings;

    if (choose_inputs(f, err) < 0)
        return -1;

    const bool failed =
        gs_fed_fit_to_data(s, &f->data, err) < 0 ||
        gs_fed_net_build(&f->net, &f->onnx, s, &f->data, &f->run.meta, err) < 0 ||
        check_against_net(f, err) < 0 ||
        gs_frozen_init(&f->frozen, &f->net, &f->onnx.constants, s, err) < 0 ||
        gs_privacy_init(&f->privacy, s, f->data.splits[GS_TRAIN].clients, err) < 0 ||
        gs_attack_init(f, err) < 0 || cache_data(f, err) < 0 || allocate(f, err) < 0 ||
        register_state(f, err) < 0 || gs_start_weights(f, err) < 0 ||
        (s->strategy->init && s->strategy->init(f, err) < 0) ||
        (s->log_clients && gs_rank() == 0 &&
         gs_clients_names(&f->data, GS_TRAIN, &f->names, err) < 0);

    if (gs_comm_agree(failed ? -1 : 0, err) < 0 || scale_targets(f, err) < 0 ||
        gs_comm_agree(gs_has_personal_weights(s) ? add_personal(f, err) : 0, err) < 0 ||
        (s->strategy->open && s->strategy->open(f, err) < 0) ||
        gs_comm_agree(add_replicas(f, err) < 0 ? -1 : gs_check_causal(f, err), err) < 0)
        return -1;
    f->progress = (struct gs_fed_progress){ .rate_factor = 1,
                                            .leakage_limit = s->audit.max_leakage,
                                            .best_loss = INFINITY,
                                            .best_accuracy = -INFINITY,
                                            .best_f1 = -INFINITY };
    f->run.check_init = check_init;
    f->run.check_init_context = f;
    f->run.unit = "rounds";
    f->run.total = s->rounds == GS_NOT_SET ? GS_OPEN_ENDED : s->rounds;
    /* Each round pulls the model towards its own cohort, so gains come between long lulls. */
    f->run.plateau.least_steps = 100;
    f->run.plateau.least_validations = 10;
    return 0;
}

void gs_federation_free(struct gs_federation *f)
{
    for (uint32_t t = 0; f->workspaces && t < gs_threads(); t++) {
        gs_buffer_free(f->workspaces[t].weights);
        gs_buffer_free(f->workspaces[t].moments);
        gs_optimizer_free(&f->workspaces[t].optimizer);
        gs_auditor_free(&f->workspaces[t].auditor);
    }
    if (f->state && f->settings->strategy->free)
        f->settings->strategy->free(f->state);
    gs_workers_free(f->workers, gs_threads());
    gs_workers_free(f->replica_workers, f->replicas);
    gs_sum_free(&f->sum);
    gs_sum_free(&f->held_sum);
    gs_optimizer_free(&f->server);
    gs_optimizer_free(&f->replay);
    gs_optimizer_free(&f->best_server);
    GS_BUFFERS_FREE(f->weights, f->gradient, f->held, f->best_weights, f->updates.at, f->rows.at,
                    f->results);
    gs_names_free(&f->names);
    gs_personal_free(&f->personal);
    GS_FREE(f->state, f->workspaces, f->round.reports.at, f->round.by_rank.at, f->round.rows.at,
            f->round.rank_starts.at, f->round.jobs.at, f->round.loads.at, f->frozen.on_clients);
    gs_net_free(&f->net);
    gs_onnx_free(&f->onnx);
    gs_clients_close(&f->data);
    gs_run_close(&f->run);
}
