#include "kge/train/sampled.h"

#include <math.h>
#include <stdatomic.h>

#include "base/sort.h"
#include "kge/fetch.h"

/* Fewer entities would be drawn against their own triples again and again. */
enum { LEAST_LOCAL = 1024 };

/* A round may hold one batch more after every WARM_UP_STEPS, until a pass over the triples has only
 * ROUNDS_IN_A_PASS. */
enum { WARM_UP_STEPS = 100, ROUNDS_IN_A_PASS = 16, DEFAULT_SYNC_INTERVAL = 16 };

/* Rounding to this adds at most as much to the variance of an example's gradient, which is near 1,
 * and leaves at most its inverse of the candidates with any. Only products can skip the rest. */
#define LEAST_SHARE (1.0F / 64)

/* The batches that a stream has to serve before the next barrier. Threads take them in turn. */
struct queue {
    _Alignas(64) atomic_uint_fast64_t next;
    uint64_t end;
    uint64_t size; /* of a batch: short if the whole stream is */
    uint64_t due;  /* examples, which cuts the run's last batch */
};

/* One worker's batch in one round. */
struct draw {
    _Alignas(64) size_t count, n_negatives;
    uint64_t key;                       /* of dropout */
    struct gs_triple_example *examples; /* as drawn */
    uint32_t *negatives;

    /* On several ranks: the same, renumbered by the fetch. */
    struct gs_triple_example *host_examples;
    uint32_t *host_negatives;
    GS_BUFFER(struct gs_triple_example) spare_examples;
    GS_BUFFER(uint32_t) spare_negatives;
    const struct gs_triple_example *local_examples;
    const uint32_t *local_negatives;
};

struct gs_kge_sampled {
    const struct gs_kge_tables *tables;
    const struct gs_kge_streams *streams;
    struct gs_sampled_step step; /* what the workers' steps have in common */
    struct gs_negative_sampler sampler;
    struct gs_kge_fetch fetch;
    struct queue *queues;
    struct draw *draws; /* [rounds][workers] */
    size_t n_draws;
    uint32_t n_workers;
    uint64_t all_workers;   /* of all ranks */
    uint64_t widest_round;  /* in steps */
    uint64_t batch_size;    /* of one worker */
    uint64_t sync_interval; /* likewise */
};

/* The heads of this rank's triples that it does not hold. */
static int find_halo(struct gs_kge_sampled *h, struct gs_err *err)
{
    const struct gs_triple_list *train = h->streams->train;
    uint32_t *heads = gs_alloc(train->count, sizeof *heads, err), *halo = NULL;
    size_t count = 0;

    for (size_t i = 0; heads && i < train->count; i++)
        if (!gs_kge_holds(&h->tables->entities, train->triples.at[i].head))
            heads[count++] = train->triples.at[i].head;
    h->sampler.n_halo = (uint32_t)gs_sort_distinct(heads, count);
    if (heads && (halo = gs_buffer_alloc(h->sampler.n_halo, sizeof *halo, err)))
        gs_copy(halo, heads, h->sampler.n_halo * sizeof *halo);
    free(heads);
    return (h->sampler.halo = halo) ? 0 : -1;
}

static int choose_sampler(struct gs_kge_sampled *h, const struct gs_kge_settings *s,
                          struct gs_err *err)
{
    const struct gs_kge_partition *p = &h->tables->entities;
    const bool too_few = s->negatives == GS_LOCAL_NEGATIVES && p->division.count < LEAST_LOCAL;

    h->sampler =
        (struct gs_negative_sampler){ .source = too_few || gs_ranks() == 1 ? GS_ALL_NEGATIVES
                                                                           : s->negatives,
                                      .chunk = s->chunk,
                                      .entities = (uint32_t)s->model.entities,
                                      .first = p->first,
                                      .held = p->division.count };
    return h->sampler.source == GS_LOCAL_NEGATIVES ? find_halo(h, err) : 0;
}

static void size_rounds(struct gs_kge_sampled *h)
{
    const uint64_t whole = h->streams->batch_size, chunk = h->step.chunk;

    h->all_workers = h->n_workers;
    gs_comm_sum_counts(&h->all_workers, 1);
    h->widest_round = gs_max(1, h->streams->total / ROUNDS_IN_A_PASS / whole);
    h->batch_size = whole;
    if (gs_ranks() > 1 && h->widest_round < h->all_workers)
        h->batch_size =
            gs_min(whole, chunk * gs_ceil_div(h->widest_round * whole, h->all_workers * chunk));
}

/* How many batches may be under way without seeing each other's updates. */
static uint64_t unseen_batches(const struct gs_kge_sampled *h, uint64_t done)
{
    return gs_min(1 + done / WARM_UP_STEPS, h->widest_round);
}

uint64_t gs_kge_sampled_interval(const struct gs_kge_sampled *h, uint64_t done)
{
    const uint64_t round = unseen_batches(h, done);

    if (gs_ranks() > 1 && round < h->all_workers)
        return round;
    return h->all_workers == 1 ? 1 : h->sync_interval * h->all_workers;
}

static struct gs_sampled_loss loss_of(const struct gs_kge_settings *s)
{
    const bool corrected = s->loss == GS_KGE_SAMPLED_SOFTMAX;
    const bool by_products = gs_compares_by_products(&s->model.score.comparison);

    return (struct gs_sampled_loss){ .form = corrected              ? GS_CORRECTED_SOFTMAX
                                             : s->loss == GS_KGE_CE ? GS_SAMPLED_SOFTMAX
                                             : s->pairwise          ? GS_PAIRWISE
                                                                    : GS_POINTWISE,
                                     .hinge = s->loss == GS_KGE_HINGE,
                                     .shift = corrected
                                                  ? logf((float)s->model.entities / (float)s->chunk)
                                                  : s->model.shift,
                                     .margin = (float)s->margin,
                                     .temperature = s->adversarial ? (float)s->temperature : 0,
                                     .least_share = corrected && by_products ? LEAST_SHARE : 0 };
}

int gs_kge_sampled_new(struct gs_kge_sampled **made, const struct gs_kge_tables *tables,
                       const struct gs_kge_streams *streams, const struct gs_kge_settings *s,
                       struct gs_err *err)
{
    const size_t n_draws = (size_t)gs_kge_workers() * (gs_ranks() > 1 ? GS_KGE_MAX_ROUNDS : 1);
    struct gs_kge_sampled *h = *made = gs_zalloc(1, sizeof *h, err);

    if (!h || !(h->queues = gs_zalloc(streams->count, sizeof *h->queues, err)) ||
        !(h->draws = gs_zalloc(n_draws, sizeof *h->draws, err)))
        return -1;
    h->tables = tables;
    h->streams = streams;
    h->step = (struct gs_sampled_step){ .loss = loss_of(s), s->chunk, s->by_degree };
    h->n_workers = gs_kge_workers();
    h->n_draws = n_draws;
    h->sync_interval = s->sync_interval > 0 ? (uint64_t)s->sync_interval : DEFAULT_SYNC_INTERVAL;
    size_rounds(h);

    const size_t most = h->batch_size + s->chunk;

    for (struct draw *d = h->draws; d < h->draws + n_draws; d++)
        if (!(d->examples = gs_buffer_alloc(most, sizeof *d->examples, err)) ||
            !(d->negatives = gs_buffer_alloc(most, sizeof *d->negatives, err)) ||
            !(d->host_examples = gs_alloc(most, sizeof *d->examples, err)) ||
            !(d->host_negatives = gs_alloc(most, sizeof *d->negatives, err)))
            return -1;
    return choose_sampler(h, s, err);
}

void gs_kge_sampled_free(struct gs_kge_sampled *h)
{
    if (!h)
        return;
    for (size_t i = 0; i < h->n_draws; i++) {
        gs_buffer_free(h->draws[i].examples);
        gs_buffer_free(h->draws[i].negatives);
        gs_buffer_free(h->draws[i].spare_examples.at);
        gs_buffer_free(h->draws[i].spare_negatives.at);
        free(h->draws[i].host_examples);
        free(h->draws[i].host_negatives);
    }
    gs_kge_fetch_free(&h->fetch);
    gs_buffer_free((void *)h->sampler.halo);
    free(h->draws);
    free(h->queues);
    free(h);
}

/* Give worker i the next batch of its stream, or an empty one. Returns whether it has work. */
static bool draw_batch(struct gs_kge_sampled *h, uint32_t i, struct draw *d)
{
    enum { NEGATIVES = GS_HEAD + 1, DROPOUT }; /* purposes of a stream's key, after its sides */
    const struct gs_kge_stream *stream = &h->streams->at[i % h->streams->count];
    struct queue *queue = &h->queues[i % h->streams->count];
    const uint64_t n = atomic_fetch_add(&queue->next, 1);
    const bool alternate = !h->streams->source.both_sides;

    d->count = n < queue->end ? gs_min(queue->size, queue->due - n * queue->size) : 0;
    d->n_negatives = gs_ceil_div(d->count, h->step.chunk) * h->step.chunk;
    d->key = gs_random(gs_random(stream->key, DROPOUT), n);
    if (d->count == 0)
        return false;
    gs_kge_stream_draw(
        h->streams, stream,
        (struct gs_draw_batch){ .count = d->count,
                                .examples = d->examples,
                                .position = (n >> alternate) * queue->size,
                                .side = alternate && n % 2 ? GS_HEAD : GS_TAIL,
                                .n_negatives = d->n_negatives,
                                .negatives = d->negatives,
                                .sampler = h->sampler,
                                .negatives_key = gs_random(gs_random(stream->key, NEGATIVES), n) });
    return true;
}

static void make_step(const struct gs_kge_sampled *h, uint32_t i, const struct draw *d)
{
    struct gs_sampled_step step = h->step;

    step.batch.count = d->count;
    step.batch.examples = gs_ranks() > 1 ? d->local_examples : d->examples;
    step.batch.key = d->key;
    step.batch.sums += (size_t)i * GS_KGE_SUMS_STRIDE;
    step.negatives = gs_ranks() > 1 ? d->local_negatives : d->negatives;
    step.drawn_examples = d->examples;
    step.drawn_negatives = d->negatives;
    if (d->count > 0)
        gs_backend->run(&gs_sampled_step_op, &step);
}

/* Returns the rounds that it takes to empty them. */
static uint64_t fill_queues(struct gs_kge_sampled *h, uint64_t first, uint64_t end, bool last)
{
    const struct gs_kge_streams *s = h->streams;
    uint64_t rounds = 0;

    for (uint32_t i = 0; i < s->count; i++) {
        struct queue *q = &h->queues[i];

        q->size = gs_max(1, gs_min(h->batch_size, s->at[i].count << s->source.both_sides));

        /* Each rank lags by its own part of a batch, so that in short rounds they take turns. */
        const uint64_t lag = q->size * gs_rank() / gs_ranks();
        const uint64_t from = gs_kge_stream_due(s, &s->at[i], first),
                       to = gs_kge_stream_due(s, &s->at[i], end);

        q->due = last ? to : to - gs_min(to, lag);
        q->next = (from - gs_min(from, lag)) / q->size;
        q->end = last ? gs_ceil_div(q->due, q->size) : q->due / q->size;
        rounds =
            gs_max(rounds, gs_ceil_div(q->end - q->next, gs_ceil_div(h->n_workers - i, s->count)));
    }
    return rounds;
}

/* Draw the batches of some rounds, and ask for their rows. */
static int plan_rounds(struct gs_kge_sampled *h, size_t rounds, struct gs_err *err)
{
    struct gs_kge_fetch *f = &h->fetch;

    for (; f->round < rounds; f->round++) {
        struct draw *draws = h->draws + f->round * h->n_workers;

#pragma omp parallel for num_threads(h->n_workers)
        for (uint32_t i = 0; i < h->n_workers; i++)
            draw_batch(h, i, &draws[i]);
        for (struct draw *d = draws; d < draws + h->n_workers; d++) {
            gs_copy(d->host_examples, d->examples, d->count * sizeof *d->examples);
            gs_copy(d->host_negatives, d->negatives, d->n_negatives * sizeof *d->negatives);
            if (gs_kge_request_examples(f, h->tables, d->host_examples, d->count, err) < 0 ||
                gs_kge_request_entities(f, h->tables, d->host_negatives, d->n_negatives, err) < 0)
                return -1;
        }
    }
    if (gs_kge_ask(f, h->tables, rounds, err) < 0)
        return -1;
    for (struct draw *d = h->draws; d < h->draws + rounds * h->n_workers; d++)
        if (!(d->local_examples =
                  gs_on_backend(&d->spare_examples, d->host_examples, d->count, err)) ||
            !(d->local_negatives =
                  gs_on_backend(&d->spare_negatives, d->host_negatives, d->n_negatives, err)))
            return -1;
    return 0;
}

/* If overlapped, the next round's pull and the last round's push go on during the steps. */
static int run_rounds(struct gs_kge_sampled *h, size_t rounds, struct gs_err *err)
{
    struct gs_kge_fetch *f = &h->fetch;
    const struct gs_kge_tables *t = h->tables;
    const size_t lag = f->overlapped;
    const float rate = h->step.batch.rate;

    if (plan_rounds(h, rounds, err) < 0 || (lag && gs_kge_pull_start(f, t, 0, err) < 0))
        return -1;
    for (size_t r = 0; r < rounds; r++) {
        if ((r + lag < rounds && gs_kge_pull_start(f, t, r + lag, err) < 0) ||
            gs_kge_pull_end(f, t, r, &h->step.batch, h->step.updates, err) < 0)
            return -1;
#pragma omp parallel for num_threads(h->n_workers)
        for (uint32_t i = 0; i < h->n_workers; i++)
            make_step(h, i, &h->draws[r * h->n_workers + i]);
        if (gs_kge_push_start(f, t, r, err) < 0 ||
            (r >= lag && gs_kge_push_end(f, t, r - lag, rate, err) < 0))
            return -1;
    }
    return lag ? gs_kge_push_end(f, t, rounds - 1, rate, err) : 0;
}

int gs_kge_sampled_steps(struct gs_kge_sampled *h, struct gs_triple_batch batch, uint64_t from,
                         uint64_t to, bool last, struct gs_err *err)
{
    uint64_t rounds = fill_queues(h, from, to, last);

    h->step.batch = batch;
    if (gs_ranks() == 1) {
#pragma omp parallel for num_threads(h->n_workers)
        for (uint32_t i = 0; i < h->n_workers; i++)
            while (draw_batch(h, i, &h->draws[i]))
                make_step(h, i, &h->draws[i]);
        return 0;
    }
    gs_comm_max_counts(&rounds, 1);
    h->fetch.overlapped = unseen_batches(h, from) >= 3 * h->all_workers;
    for (uint64_t r = 0; r < rounds; r += GS_KGE_MAX_ROUNDS)
        if (run_rounds(h, gs_min(GS_KGE_MAX_ROUNDS, rounds - r), err) < 0)
            return -1;
    return 0;
}
