/* A round on the server. */
#include <inttypes.h>
#include <string.h>

#include "base/message.h"
#include "base/sort.h"
#include "fed/strategies/strategy.h"

static int by_client(const void *a, const void *b)
{
    const struct gs_report *x = a, *y = b;

    return (x->client > y->client) - (x->client < y->client);
}

/* Run this rank's clients, and give every rank all the reports. */
static int run_clients(struct gs_federation *f, bool again, struct gs_err *err)
{
    struct gs_round *r = &f->round;
    uint64_t first = r->rank_starts.at[gs_rank()], end = r->rank_starts.at[gs_rank() + 1];

#pragma omp parallel for schedule(dynamic) num_threads(gs_fed_threads())
    for (uint64_t i = first; i < end; i += f->replicas) {
        const uint32_t count = (uint32_t)gs_min(f->replicas, end - i);
        struct gs_worker *w = &f->workers[gs_thread()];

        w->failed = w->failed || gs_run_clients(f, &r->by_rank.at[i], count, again, &w->err) < 0;
    }
    if (gs_workers_agree(f->workers, err) < 0)
        return -1;
    gs_comm_allgather_pieces(r->by_rank.at, r->rank_starts.at, sizeof *r->by_rank.at);
    for (uint32_t i = 0; i < r->size; i++)
        r->reports.at[i] = r->by_rank.at[i];
    qsort(r->reports.at, r->size, sizeof *r->reports.at, by_client);
    return 0;
}

/* Count the outcomes, and list the accepted updates. Returns the weight of those that are held. */
static double count_outcomes(struct gs_federation *f)
{
    struct gs_round *r = &f->round;
    double weights[GS_OUTCOMES] = { 0 };

    memset(r->outcomes, 0, sizeof r->outcomes);
    for (const struct gs_report *c = r->reports.at; c < r->reports.at + r->size; c++) {
        if (c->outcome == GS_ACCEPTED)
            r->rows.at[r->outcomes[GS_ACCEPTED]] = c->row;
        r->outcomes[c->outcome]++;
        weights[c->outcome] += c->weight;
        f->progress.outcomes[c->outcome]++;
        f->progress.stragglers += c->straggled;
        f->progress.bytes_up += c->bytes;
    }
    r->bytes_down = (r->size - r->outcomes[GS_DROPPED_OUT]) * f->net.n_weights * sizeof(float) *
                    (1 + f->settings->strategy->extra_downloads);
    f->progress.bytes_down += r->bytes_down;
    r->stale = f->progress.held_count;
    r->weight = weights[GS_ACCEPTED] + f->progress.held_weight;
    return weights[GS_HELD];
}

/* How many updates came depends on the clients' data, so a private mean is divided by how many were
 * expected, and has its noise even if none came. Returns 0 if the run has no such number. */
static uint64_t expected_updates(const struct gs_federation *f)
{
    const struct gs_round *r = &f->round;
    const struct gs_privacy *p = &f->privacy;

    if (f->settings->sampling == GS_POISSON)
        return p->global_z > 0 && p->equal_weights ? r->asked : 0;
    /* Chance alone decides who is absent or slow. */
    return p->bounded ? r->asked - r->outcomes[GS_DROPPED_OUT] - r->outcomes[GS_TOO_SLOW] : 0;
}

static struct gs_release release_of(const struct gs_federation *f, uint64_t count)
{
    const uint64_t expected = expected_updates(f);

    return (struct gs_release){ .round = f->run.done,
                                .q = (double)f->round.asked / f->data.splits[GS_TRAIN].clients,
                                .count = count,
                                .divisor = (double)(expected ? expected : count) };
}

void gs_add_global_noise(struct gs_federation *f)
{
    struct gs_round *r = &f->round;
    const struct gs_release release = release_of(f, r->outcomes[GS_ACCEPTED] + r->stale);

    r->noise = gs_privacy_release(&f->privacy, f->gradient, f->trained, &release);
}

int gs_weighted_mean(struct gs_federation *f, struct gs_err *err)
{
    const struct gs_round *r = &f->round;
    const uint64_t expected = expected_updates(f);

    if (r->stale)
        gs_subtract_statistics(f, f->held, f->weights, f->held);
    if (r->stale && gs_rank() == 0)
        GS_RUN(gs_fixed_add, f->sum.fixed, f->held, f->progress.held_weight);
    if (gs_sum_take(&f->sum, f->gradient, expected ? (double)expected : r->weight, err) < 0)
        return -1;
    gs_add_global_noise(f);
    return 0;
}

void gs_complete_gradient(struct gs_federation *f)
{
    const struct gs_strategy *strategy = f->settings->strategy;

    if (strategy->scale)
        GS_RUN(gs_axpby, 1, f->trained, f->gradient, (float)strategy->scale(f), .x = f->gradient);
    gs_zero_frozen(&f->net, f->gradient, f->frozen.on_server);
    f->round.gradient_norm = sqrt(gs_moments_of(f, f->gradient).squares);
}

static int gather_updates(struct gs_federation *f, struct gs_err *err)
{
    const struct gs_round *r = &f->round;

    if (gs_buffer_reserve(&f->rows, r->size, err) < 0)
        return -1;
    gs_copy(f->rows.at, r->rows.at, r->outcomes[GS_ACCEPTED] * sizeof *r->rows.at);
    return gs_allgather_rows(&f->sum, f->updates.at, r->rank_starts.at, f->size, err);
}

/* Make f->gradient from the updates, unless there is nothing to step on. */
static int aggregate(struct gs_federation *f, struct gs_err *err)
{
    const struct gs_strategy *strategy = f->settings->strategy;
    struct gs_round *r = &f->round;
    struct gs_fed_progress *p = &f->progress;
    const double held_weight = count_outcomes(f);

    if ((r->stepped = r->outcomes[GS_ACCEPTED] || r->stale || expected_updates(f))) {
        if ((strategy->keeps_updates && gather_updates(f, err) < 0) ||
            (strategy->aggregate ? strategy->aggregate : gs_weighted_mean)(f, err) < 0)
            return -1;
        gs_complete_gradient(f);
    }
    p->idle_rounds += !r->stepped;
    p->held_weight = gs_sum_weight(held_weight);
    p->held_count = r->outcomes[GS_HELD];
    if (!p->held_count)
        return 0;
    if (gs_sum_take(&f->held_sum, f->held, p->held_weight, err) < 0)
        return -1;
    /* Statistics wait as values: taken from later ones, their change could leave a variance below
     * 0. */
    gs_subtract_statistics(f, f->held, f->weights, f->held);
    return 0;
}

/* Every rank does the same work here, which costs no more time than waiting for one. */
static int replay(struct gs_federation *f, struct gs_err *err)
{
    const struct gs_fed_settings *s = f->settings;
    const struct gs_walk walk = { .net = &f->net,
                                  .settings = &s->replay,
                                  .max_words = s->max_words,
                                  .dropout = !s->no_dropout,
                                  .fixed_statistics = f->privacy.noisy,
                                  .key = gs_round_key(f, "replay") };
    struct gs_training t = { .walk = walk,
                             .worker = f->workers,
                             .leader = f->workers,
                             .optimizer = &f->replay,
                             .weights = f->weights,
                             .gradients = f->gradient,
                             .frozen = f->frozen.on_server,
                             .rate = s->replay.optimizer.rate };
    /* In file order, it never reaches the samples after these. */
    uint64_t count =
        gs_min(f->data.splits[GS_SERVER].samples, s->replay.max_samples + s->replay.batch_size);

    if (gs_clients_fetch(&f->data, GS_SERVER, 0, count, &f->workers->samples, err) < 0 ||
        gs_train_locally(&t, 1, err) < 0)
        return -1;
    f->round.replay_loss = t.diverged ? NAN : t.loss / (double)t.walk.steps;
    return 0;
}

void gs_server_step(struct gs_federation *f)
{
    const double clip = f->settings->server_clip;

    gs_subtract_statistics(f, f->weights, f->weights, f->gradient);
    gs_optimizer_step(&f->server, f->weights, f->gradient,
                      clip > 0 ? fmin(1, clip / (f->round.gradient_norm + 1e-6)) : 1,
                      f->round.server_rate, f->frozen.on_server);
}

static int step(struct gs_federation *f, struct gs_err *err)
{
    const struct gs_fed_settings *s = f->settings;

    if (!s->strategy->step)
        gs_server_step(f);
    else if (s->strategy->step(f, err) < 0)
        return -1;
    if (s->replay.max_samples && gs_comm_agree(replay(f, err), err) < 0)
        return -1;
    if (gs_is_finite(f, f->weights))
        return 0;
    return gs_fail_everywhere(
        err, "the model diverged in round %" PRIu64 "; lower --server-lr or --client-lr, or clip",
        f->run.done + 1);
}

static void adapt_clip(struct gs_federation *f)
{
    const struct gs_round *r = &f->round;
    const struct gs_release release =
        release_of(f, r->outcomes[GS_ACCEPTED] + r->outcomes[GS_HELD]);
    uint64_t clipped = 0;

    for (const struct gs_report *c = r->reports.at; c < r->reports.at + r->size; c++)
        clipped += c->outcome <= GS_HELD && c->clipped;
    if (release.divisor > 0)
        gs_privacy_adapt(&f->privacy, &release, clipped);
}

static int adapt_leakage_limit(struct gs_federation *f, struct gs_err *err)
{
    const struct gs_round *r = &f->round;
    double *values = gs_alloc(r->size, sizeof *values, err);
    size_t count = 0;

    if (!values)
        return -1;
    for (uint32_t i = 0; i < r->size; i++)
        if (r->reports.at[i].audited)
            values[count++] = r->reports.at[i].leakage;
    qsort(values, count, sizeof *values, gs_compare_reals);
    if (count)
        f->progress.leakage_limit =
            values[gs_min((size_t)(f->settings->audit.adaptive * (double)count), count - 1)];
    free(values);
    return 0;
}

int gs_run_round(struct gs_federation *f, struct gs_err *err)
{
    const struct gs_fed_settings *s = f->settings;
    struct gs_round *r = &f->round;
    double started = gs_now(), cpu_started = gs_cpu_now();

    r->client_rate = s->client.optimizer.rate * f->progress.rate_factor;
    r->server_rate = gs_schedule_rate(&s->schedule, s->server.rate, f->run.done);
    r->quant_threshold = s->quant_threshold;
    if (s->quant_threshold > 0)
        r->quant_threshold =
            fmin(1, s->quant_threshold * pow(s->quant_anneal, (double)f->run.done + 1));
    r->leakage_limit = f->progress.leakage_limit;
    r->clip = f->privacy.clip;
    r->gradient_norm = r->noise = r->replay_loss = NAN;
    if (gs_draw_cohort(f, err) < 0 || run_clients(f, false, err) < 0)
        return -1;
    r->client_seconds = gs_now() - started;
    /* Updates are not kept, so to compare them with their mean the clients make them again. */
    if (aggregate(f, err) < 0 || (r->stepped && s->log_cosines && run_clients(f, true, err) < 0) ||
        (r->stepped && step(f, err) < 0) ||
        (!isnan(s->audit.adaptive) && adapt_leakage_limit(f, err) < 0))
        return -1;
    adapt_clip(f);
    r->server_seconds = gs_now() - started - r->client_seconds;
    r->cpu_seconds = gs_cpu_now() - cpu_started;
    return 0;
}
