/* DGA with weights from reinforcement learning (Dimitriadis et al., arXiv 2106.07578). The state s
 * holds the K clients' weights, then their gradients' magnitudes, means and variances, each by
 * rising client. A perceptron Q maps it to K numbers.
 *
 *     a = exp(Q(s)), or with probability epsilon exp(uniform on [0, 1))
 *     r = 1 if a step on the mean under a validates better than one on DGA's mean, -1 if worse,
 *         and 0.1 if they tie; the better step stays
 *     Q takes one step on the mean of (Q(s) . a - r)^2 over some of the latest (s, a, r) */
#include <stdio.h>
#include <string.h>

#include "fed/strategies/strategy.h"
#include "nn/arch.h"
#include "nn/workspace.h"

enum { MOST_SIZES = 16, STATISTICS = 4 };
#define TIE 0.001

struct agent {
    size_t k;
    struct gs_net q;
    struct gs_workspace work;
    struct gs_net_input input;
    struct gs_optimizer optimizer;
    float *memory;   /* [settings' memory][5 K + 1]: s, a and r, in a ring */
    uint64_t played; /* the rounds that have gone into it */
    double epsilon;

    GS_ARRAY(float) states, outputs, host_outputs; /* of a minibatch */
    GS_BUFFER(float) states_copy;

    float *saved_weights; /* the server's, from before either step */
    struct gs_optimizer saved_server;
    double reward, loss, scores[2];
    bool kept;
};

static int configure(struct gs_fed_settings *s, struct gs_err *err)
{
    if (gs_rule_parse(&s->rl.optimizer.rule, s->rl.optimizer.text, err) < 0)
        return gs_fail_at(err, "--rl-optimizer");
    if (gs_schedule_parse(&s->rl.schedule, s->rl.schedule_text, err) < 0)
        return gs_fail_at(err, "--rl-schedule");
    if (s->least_clients != s->most_clients)
        return gs_fail_usage(err, "--clients-per-round: --strategy dga-rl takes no range");
    s->learnt_weights = true;
    return gs_dga_configure(s, err);
}

static int build_network(struct agent *a, const char *text, struct gs_err *err)
{
    const struct gs_problem problem = { .task = GS_CLASSIFY,
                                        .dims = 1,
                                        .shape = { (uint32_t)(STATISTICS * a->k) },
                                        .classes = (uint32_t)a->k };
    double sizes[MOST_SIZES] = { problem.shape[0], 128, 128, 128, 64, problem.classes };
    const size_t count = text ? gs_parse_reals(text, sizes, MOST_SIZES) : 6;
    bool fits = count >= 2 && sizes[0] == problem.shape[0] && sizes[count - 1] == problem.classes;
    char layers[MOST_SIZES * sizeof "linear:16777216,relu,"];
    int used = 0;

    for (size_t i = 1; fits && i < count; i++)
        if ((fits = sizes[i] >= 1 && sizes[i] <= GS_MAX_ID && sizes[i] == floor(sizes[i])))
            used += snprintf(layers + used, sizeof layers - (size_t)used, "%slinear:%.0f",
                             i > 1 ? ",relu," : "", sizes[i]);
    if (!fits)
        return gs_fail_usage(err,
                             "--rl-sizes must go from %u to %u for %u clients in a round, as in "
                             "%u,128,64,%u; not '%s'",
                             problem.shape[0], problem.classes, problem.classes, problem.shape[0],
                             problem.classes, text ? text : "");
    return gs_arch_build(&a->q, layers, &problem, err);
}

static size_t record_size(const struct agent *a)
{
    return (STATISTICS + 1) * a->k + 1;
}

static int init(struct gs_federation *f, struct gs_err *err)
{
    const struct gs_fed_settings *s = f->settings;
    struct gs_state *state = &f->run.state;
    struct agent *a = f->state;
    struct gs_params *q = &a->q.params;
    const struct gs_scalar scalars[] = { { "played", GS_I64, &a->played },
                                         { "epsilon", GS_F64, &a->epsilon } };

    a->k = s->most_clients;
    a->epsilon = s->rl.epsilon;
    if (build_network(a, s->rl.sizes, err) < 0 || gs_params_allocate(q, err) < 0 ||
        gs_net_init(&a->q, q->values, false, gs_key(s->run.seed, "agent"), err) < 0 ||
        gs_optimizer_init(&a->optimizer, &s->rl.optimizer.rule, q, err) < 0 ||
        !(a->memory = gs_zalloc(s->rl.memory, record_size(a) * sizeof *a->memory, err)) ||
        gs_reserve(&a->states, s->rl.batch_size * (STATISTICS * a->k), err) < 0 ||
        gs_reserve(&a->outputs, s->rl.batch_size * a->k, err) < 0 ||
        !(a->saved_weights = gs_buffer_alloc(f->size, sizeof *a->saved_weights, err)) ||
        gs_optimizer_init(&a->saved_server, &s->server.rule, &f->net.params, err) < 0)
        return -1;
    if (gs_params_register(q, q->values, state, GS_PROGRESS, "gs.fed.rl.", err) < 0 ||
        gs_optimizer_register(&a->optimizer, state, "gs.fed.rl.optimizer.", err) < 0 ||
        gs_state_add_scalars(state, "gs.fed.rl.", scalars, GS_COUNT(scalars), err) < 0)
        return -1;
    return gs_state_add(state, GS_PROGRESS, "gs.fed.rl.",
                        GS_MATRIX("memory", GS_F32, s->rl.memory, record_size(a)), a->memory, err);
}

static void release(void *state)
{
    struct agent *a = state;

    gs_workspace_free(&a->work);
    gs_optimizer_free(&a->optimizer);
    gs_optimizer_free(&a->saved_server);
    gs_net_free(&a->q);
    GS_FREE(a->memory, a->states.at, a->outputs.at, a->host_outputs.at);
    gs_buffer_free(a->states_copy.at);
    gs_buffer_free(a->saved_weights);
}

/* Q of `count` states, in the host's memory; or NULL. */
static const float *run_network(struct agent *a, float *states, uint32_t count, bool training,
                                struct gs_err *err)
{
    a->input = (struct gs_net_input){ .x = gs_on_backend(&a->states_copy, states,
                                                         count * (STATISTICS * a->k), err),
                                      .samples = count,
                                      .rows = count,
                                      .outputs = count,
                                      .training = training };
    if (!a->input.x || gs_net_forward(&a->q, &a->work, a->q.params.values, &a->input, err) < 0)
        return NULL;
    return gs_on_host(&a->host_outputs, a->work.logits, count * a->k, err);
}

/* Fill in a record's s and a. A client without an update has zeros in both. */
static int act(const struct gs_federation *f, float *record, struct gs_err *err)
{
    struct agent *a = f->state;
    const struct gs_report *reports = f->round.reports.at;
    const uint64_t key = gs_round_key(f, "exploration");
    const float *values = NULL;

    memset(record, 0, record_size(a) * sizeof *record);
    for (size_t i = 0; i < a->k; i++) {
        const struct gs_report *r = &reports[i];
        const double state[STATISTICS] = { r->weight, r->magnitude, r->mean, r->variance };

        for (size_t j = 0; r->outcome == GS_ACCEPTED && j < STATISTICS; j++)
            record[j * a->k + i] = (float)state[j];
    }
    if (gs_uniform(key) >= a->epsilon && !(values = run_network(a, record, 1, false, err)))
        return -1;
    for (size_t i = 0; i < a->k; i++) {
        const float weight = expf(values ? values[i] : (float)gs_uniform(gs_random(key, i)));

        if (reports[i].outcome == GS_ACCEPTED && isfinite(weight))
            record[STATISTICS * a->k + i] = weight;
    }
    return 0;
}

/* Set f->gradient to the mean under these weights, with the round's noise. Returns whether there
 * is one. */
static bool take_mean(struct gs_federation *f, const float *weights)
{
    const struct gs_round *r = &f->round;
    double total = 0;

    for (uint32_t i = 0; i < r->size; i++)
        if (r->reports.at[i].outcome == GS_ACCEPTED)
            total += weights ? weights[i] : r->reports.at[i].weight;
    gs_zero(f->gradient, f->size * sizeof *f->gradient);
    for (uint32_t i = 0; total > 0 && i < r->size; i++)
        if (r->reports.at[i].outcome == GS_ACCEPTED)
            gs_combine(f, f->gradient, 1, f->gradient,
                       (weights ? weights[i] : r->reports.at[i].weight) / total,
                       gs_update_of(f, &r->reports.at[i]));
    gs_add_global_noise(f);
    return total > 0;
}

static int aggregate(struct gs_federation *f, struct gs_err *err)
{
    (void)err;
    take_mean(f, NULL);
    return 0;
}

/* Go back, and step on the mean under other weights. */
static bool step_again(struct gs_federation *f, const float *weights)
{
    const struct agent *a = f->state;

    if (!take_mean(f, weights))
        return false;
    gs_copy(f->weights, a->saved_weights, f->size * sizeof *f->weights);
    gs_optimizer_copy(&f->server, &a->saved_server);
    gs_complete_gradient(f);
    gs_server_step(f);
    return true;
}

static int validate(struct gs_federation *f, double *score, struct gs_err *err)
{
    const struct gs_evaluation e = gs_evaluation_of(f, GS_VALID);
    struct gs_scores scores;

    *score = -INFINITY;
    if (!gs_is_finite(f, f->weights))
        return 0;
    if (gs_fed_evaluate(&e, f->workers, &scores, err) < 0)
        return -1;
    *score = gs_main_score(&scores);
    return 0;
}

static int learn(const struct gs_federation *f, struct gs_err *err)
{
    const struct gs_rl_settings *s = &f->settings->rl;
    struct agent *a = f->state;
    const size_t width = STATISTICS * a->k, stored = gs_min(a->played, s->memory);
    const uint32_t count = (uint32_t)gs_min(stored, s->batch_size);
    const struct gs_permutation draw = gs_permutation(gs_round_key(f, "experience"), stored);

    for (uint32_t b = 0; b < count; b++)
        memcpy(a->states.at + b * width, a->memory + gs_permute(&draw, b) * record_size(a),
               width * sizeof *a->memory);

    const float *values = run_network(a, a->states.at, count, true, err);

    if (!values)
        return -1;
    a->loss = 0;
    for (uint32_t b = 0; b < count; b++) {
        const float *action = a->memory + gs_permute(&draw, b) * record_size(a) + width;
        double error = -action[a->k];

        for (size_t i = 0; i < a->k; i++)
            error += (double)values[b * a->k + i] * action[i];
        for (size_t i = 0; i < a->k; i++)
            a->outputs.at[b * a->k + i] = (float)(2 * error * action[i] / count);
        a->loss += error * error / count;
    }

    const struct gs_params *q = &a->q.params;
    double *squares = gs_new_total(f);

    gs_copy(a->work.dlogits, a->outputs.at, count * a->k * sizeof *a->outputs.at);
    gs_net_backward(&a->work, q->gradients, NULL);
    GS_RUN(gs_dot, q->size, squares, 1, q->gradients, q->gradients);
    if (isfinite((float)gs_read_total(squares)))
        gs_optimizer_step(&a->optimizer, q->values, q->gradients, 1,
                          gs_schedule_rate(&s->schedule, s->optimizer.rate, a->played - 1), NULL);
    return 0;
}

static int step(struct gs_federation *f, struct gs_err *err)
{
    const struct gs_rl_settings *s = &f->settings->rl;
    struct agent *a = f->state;
    float *record = a->memory + a->played++ % s->memory * record_size(a);

    gs_copy(a->saved_weights, f->weights, f->size * sizeof *f->weights);
    gs_optimizer_copy(&a->saved_server, &f->server);
    gs_server_step(f);
    a->scores[1] = -INFINITY;
    if (validate(f, &a->scores[0], err) < 0 || act(f, record, err) < 0 ||
        (step_again(f, record + STATISTICS * a->k) && validate(f, &a->scores[1], err) < 0))
        return -1;

    const double gain = a->scores[1] - a->scores[0];

    a->reward = fabs(gain) < TIE ? 0.1 : gain > 0 ? 1 : -1;
    if (!(a->kept = fabs(gain) < TIE ? s->keep_ties : gain > 0))
        step_again(f, NULL);
    record[record_size(a) - 1] = (float)a->reward;
    if (a->epsilon * s->epsilon_decay > s->final_epsilon)
        a->epsilon *= s->epsilon_decay;
    return learn(f, err);
}

static void log_round(const struct gs_federation *f, struct gs_json *json)
{
    const struct agent *a = f->state;

    if (!f->round.stepped)
        return;
    gs_json_object(json, "rl");
    gs_json_real(json, "dga_score", a->scores[0]);
    gs_json_real(json, "score", a->scores[1]);
    gs_json_real(json, "reward", a->reward);
    gs_json_bool(json, "kept", a->kept);
    gs_json_real(json, "loss", a->loss);
    gs_json_real(json, "exploration", a->epsilon);
    gs_json_object_end(json);
}

const struct gs_strategy gs_dga_rl = {
    .name = "dga-rl",
    .options = "--dga-weight|--softmax-beta|--rl-sizes|--rl-epsilon|--rl-final-epsilon|"
               "--rl-epsilon-decay|--rl-memory|--rl-batch-size|--rl-optimizer|--rl-lr|"
               "--rl-schedule|--rl-keep-ties",
    .allows_noise = true,
    .reads_statistics = true,
    .keeps_updates = true,
    .needs_fixed_cohort = true,
    .configure = configure,
    .state_size = sizeof(struct agent),
    .init = init,
    .free = release,
    .weight = gs_dga_weight,
    .aggregate = aggregate,
    .step = step,
    .log = log_round,
};
