/* FedBuff (Nguyen et al., arXiv 2106.06639), on a simulated clock. M clients work at once, each
 * from the weights of its start, and an idle client replaces each that ends. A round lasts until K
 * updates have arrived, from K different clients. With s the server's steps since a client began:
 *
 *     G = sum(update / sqrt(1 + s)) / K
 *
 * A client's time is half-normal, as in the paper, and does not depend on its work. So the order of
 * arrivals is known beforehand, and a client really runs in the round in which it arrives. */
#include <string.h>

#include "fed/strategies/strategy.h"

struct fedbuff {
    /* By slot, of which there are M. A slot is empty if its `ends` is 0. */
    uint64_t *clients, *versions; /* who works, from the weights after how many steps */
    double *ends;
    double clock;

    float *history; /* a buffer of the last max_staleness + 1 versions of the weights */
    bool *busy;     /* by client: at work, or in this round already */
    uint64_t key, draws, stopped;
    uint32_t idle;
};

/* A round takes about 0.8 K / M units of time, and under one client in 10000 takes more than 4. */
static int choose_sizes(struct gs_fed_settings *s, const struct gs_clients *data,
                        struct gs_err *err)
{
    const uint32_t clients = data->splits[GS_TRAIN].clients;

    if (s->concurrency == GS_NOT_SET)
        s->concurrency = (uint32_t)gs_min(2 * (uint64_t)s->most_clients, clients);
    if (s->concurrency > clients)
        return gs_fail_usage(err, "%s: has %u clients, too few for --concurrency %u",
                             data->set->name, clients, s->concurrency);
    if (s->max_staleness == GS_NOT_SET)
        s->max_staleness =
            (uint32_t)gs_min(gs_ceil_div(6 * (uint64_t)s->concurrency, s->least_clients), 1000000);
    return 0;
}

static int init(struct gs_federation *f, struct gs_err *err)
{
    struct fedbuff *b = f->state;

    if (choose_sizes(f->settings, &f->data, err) < 0)
        return -1;

    const uint64_t slots = f->settings->concurrency, versions = f->settings->max_staleness + 1;

    if (!(b->clients = gs_zalloc(slots, sizeof *b->clients, err)) ||
        !(b->versions = gs_zalloc(slots, sizeof *b->versions, err)) ||
        !(b->ends = gs_zalloc(slots, sizeof *b->ends, err)) ||
        !(b->busy = gs_zalloc(f->data.splits[GS_TRAIN].clients, sizeof *b->busy, err)))
        return -1;
    if (!(b->history = gs_buffer_zalloc(versions, f->size * sizeof *b->history, err)))
        return gs_fail_at(err, "the earlier weights for --max-staleness %u",
                          f->settings->max_staleness);

    const struct gs_array arrays[] = {
        { GS_VECTOR("clients", GS_I64, slots), GS_PROGRESS, .data = b->clients },
        { GS_VECTOR("versions", GS_I64, slots), GS_PROGRESS, .data = b->versions },
        { GS_VECTOR("ends", GS_F64, slots), GS_PROGRESS, .data = b->ends },
        { GS_VECTOR("clock", GS_F64, 1), GS_PROGRESS, .data = &b->clock },
        { GS_MATRIX("history", GS_F32, versions, f->size), GS_PROGRESS, .data = b->history },
    };

    for (size_t i = 0; i < GS_COUNT(arrays); i++)
        if (gs_state_add_array(&f->run.state, "gs.fed.fedbuff.", arrays[i], err) < 0)
            return -1;
    return 0;
}

static void release(void *state)
{
    struct fedbuff *b = state;

    GS_FREE(b->clients, b->versions, b->ends, b->busy);
    gs_buffer_free(b->history);
}

static uint64_t present_version(const struct gs_federation *f)
{
    return f->run.done - f->progress.idle_rounds;
}

static float *weights_of(const struct gs_federation *f, uint64_t version)
{
    const struct fedbuff *b = f->state;

    return b->history + version % (f->settings->max_staleness + 1) * f->size;
}

/* Put an idle client to work in an empty slot, if there is such a client. */
static void fill_slot(const struct gs_federation *f, uint32_t slot)
{
    struct fedbuff *b = f->state;
    uint64_t client;

    if (!b->idle)
        return;
    do
        client = gs_below(gs_random(b->key, b->draws++), f->data.splits[GS_TRAIN].clients);
    while (b->busy[client]);
    b->busy[client] = true;
    b->idle--;
    b->clients[slot] = client;
    b->versions[slot] = present_version(f);
    b->ends[slot] = b->clock + fabs(gs_normal(gs_random(b->key, b->draws++)));
}

/* Stop the clients that have become too stale, and fill the empty slots. */
static int begin_round(struct gs_federation *f, struct gs_err *err)
{
    struct fedbuff *b = f->state;
    const uint32_t slots = f->settings->concurrency, clients = f->data.splits[GS_TRAIN].clients;

    b->key = gs_round_key(f, "arrivals");
    b->draws = b->stopped = 0;
    b->idle = clients;
    memset(b->busy, 0, clients * sizeof *b->busy);
    gs_copy(weights_of(f, present_version(f)), f->weights, f->size * sizeof *f->weights);
    for (uint32_t slot = 0; slot < slots; slot++) {
        if (b->ends[slot] == 0)
            continue;
        if (b->clients[slot] >= clients || b->busy[b->clients[slot]])
            return gs_fail(err, "the checkpoint's list of clients at work is damaged");
        if (present_version(f) - b->versions[slot] > f->settings->max_staleness) {
            b->ends[slot] = 0;
            b->stopped++;
        } else {
            b->busy[b->clients[slot]] = true;
            b->idle--;
        }
    }
    for (uint32_t slot = 0; slot < slots; slot++)
        if (b->ends[slot] == 0)
            fill_slot(f, slot);
    return 0;
}

/* The slot whose client ends first, or GS_NOT_SET if all are empty. Of two, the lower client wins.
 */
static uint32_t next_to_end(const struct fedbuff *b, uint32_t slots)
{
    uint32_t first = GS_NOT_SET;

    for (uint32_t i = 0; i < slots; i++)
        if (b->ends[i] > 0 && (first == GS_NOT_SET || b->ends[i] < b->ends[first] ||
                               (b->ends[i] == b->ends[first] && b->clients[i] < b->clients[first])))
            first = i;
    return first;
}

/* The last arrival's slot stays empty, since its next client starts after the server's step. */
static int draw(struct gs_federation *f, struct gs_err *err)
{
    struct fedbuff *b = f->state;
    uint32_t missing = f->round.asked, slot;

    if (begin_round(f, err) < 0)
        return -1;
    while (missing && (slot = next_to_end(b, f->settings->concurrency)) != GS_NOT_SET) {
        struct gs_report *r = gs_enlist(f, (uint32_t)b->clients[slot], err);

        if (!r)
            return -1;
        r->staleness = (uint32_t)(present_version(f) - b->versions[slot]);
        b->clock = b->ends[slot];
        b->ends[slot] = 0;
        if ((missing -= r->outcome == GS_ACCEPTED))
            fill_slot(f, slot);
    }
    return 0;
}

static const float *start(const struct gs_client *c)
{
    return weights_of(c->f, present_version(c->f) - c->report->staleness);
}

static double weight(const struct gs_client *c)
{
    return 1 / sqrt(1.0 + c->report->staleness);
}

static double scale(const struct gs_federation *f)
{
    return f->round.weight / (double)f->round.outcomes[GS_ACCEPTED];
}

static void log_round(const struct gs_federation *f, struct gs_json *json)
{
    const struct fedbuff *b = f->state;
    const struct gs_round *r = &f->round;
    double staleness = 0;

    for (const struct gs_report *c = r->reports.at; c < r->reports.at + r->size; c++)
        staleness += c->outcome == GS_ACCEPTED ? c->staleness : 0;
    gs_json_real(json, "clock", b->clock);
    gs_json_real(json, "staleness", staleness / (double)r->outcomes[GS_ACCEPTED]);
    gs_json_count(json, "too_stale", b->stopped);
}

const struct gs_strategy gs_fedbuff = {
    .name = "fedbuff",
    .options = "--concurrency|--max-staleness",
    .needs_fixed_cohort = true,
    .state_size = sizeof(struct fedbuff),
    .init = init,
    .free = release,
    .draw = draw,
    .start = start,
    .weight = weight,
    .scale = scale,
    .log = log_round,
};
