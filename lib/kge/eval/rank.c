#include "kge/eval/rank.h"

#include <math.h>

#include "base/message.h"
#include "base/sort.h"
#include "kge/fetch.h"

/* Triples are taken a window at a time, and sorted by the question that they ask. A block of them
 * goes over the candidates together. */
enum { WINDOW = 1 << 16, SAMPLED_WINDOW = 512, BLOCK = 1536 };

_Static_assert(SAMPLED_WINDOW <= BLOCK, "triples that share a sample must be in one block");

int gs_kge_protocol_check(const struct gs_kge_protocol *p, struct gs_err *err)
{
    if (p->by_degree && (!p->raw || p->sample <= 0))
        return gs_fail_usage(
            err, "--neg-deg-sample-eval needs --no-eval-filter and --neg-sample-size-eval");
    return 0;
}

void gs_kge_ranker_init(struct gs_kge_ranker *r, const struct gs_kge_tables *tables,
                        const struct gs_triples_share *share,
                        const struct gs_kge_protocol *protocol, uint64_t seed)
{
    *r = (struct gs_kge_ranker){ tables, share, protocol, .seed = seed };
}

uint64_t gs_kge_ranker_sample(const struct gs_kge_ranker *r)
{
    const int64_t n = r->protocol->sample;

    return n > 0 && ((uint64_t)n < r->tables->model->entities || r->protocol->by_degree)
               ? gs_min((uint64_t)n, r->tables->model->entities)
               : 0;
}

void gs_kge_metrics_json(const struct gs_rank_metrics *m, const struct gs_kge_ranker *r,
                         struct gs_json *json)
{
    static const char *const rules[] = { "pessimistic", "mean", "optimistic" };

    gs_json_count(json, "count", m->queries / 2);
    gs_rank_metrics_json(m, json);
    if (!r)
        return;
    gs_json_bool(json, "filtered", !r->protocol->raw);
    gs_json_text(json, "ties", rules[r->protocol->ties]);
    gs_json_bool(json, "sampled", gs_kge_ranker_sample(r) > 0);
    gs_json_count(json, "candidates",
                  r->listed                 ? r->n_listed_in_all
                  : gs_kge_ranker_sample(r) ? gs_kge_ranker_sample(r)
                                            : r->tables->model->entities);
}

void gs_kge_ranker_free(struct gs_kge_ranker *r)
{
    free(r->known[GS_TAIL].at);
    free(r->known[GS_HEAD].at);
}

/* One of this rank's triples, and its place in the order of ranking, which all ranks share. */
struct placed {
    uint64_t place, index;
};

/* A triple of the window, and its place there. */
struct windowed {
    struct gs_triple triple;
    uint32_t place;
};

struct pass {
    const struct gs_kge_ranker *ranker;
    const struct gs_triple_list *triples;
    uint64_t total;                /* the triples to rank, on all ranks */
    GS_ARRAY(struct placed) order; /* this rank's */
    uint64_t n_ordered;
    struct gs_progress bar;
    uint64_t queries_done;

    /* The window: `size` places from `first`. Every rank has all of it. */
    uint64_t first, size, *rank_starts;
    struct windowed *window;
    struct gs_kge_ranked *ranked; /* by place */

    /* The block. Query i has the answers from starts[i] up to starts[i + 1]. */
    struct gs_triple_example questions[BLOCK];
    uint32_t starts[BLOCK + 1], answers[BLOCK], *drawn;
    uint64_t offsets[BLOCK + 1], n_known[BLOCK]; /* of known answers: here, and on all ranks */
    GS_ARRAY(uint32_t) known;
    double ranks[BLOCK];

    struct gs_kge_fetch fetch;
    struct gs_compose_queries composed;
    struct gs_retrieval_space space;
};

static int order_triples(struct pass *p, enum gs_split split, struct gs_err *err)
{
    const struct gs_kge_ranker *r = p->ranker;
    const uint64_t all = r->share->info.counts[split], *positions = r->share->positions[split];
    const bool shuffled = gs_kge_ranker_sample(r) || r->protocol->fraction < 1 || p->total < all;
    const struct gs_permutation shuffle = gs_permutation(gs_key(r->seed, "ranking"), all);

    gs_comm_starts(p->rank_starts, p->triples->count);
    if (gs_reserve(&p->order, gs_min(p->triples->count, p->total) + 1, err) < 0)
        return -1;
    for (uint64_t i = 0; i < p->triples->count; i++) {
        const uint64_t position = positions ? positions[i] : p->rank_starts[gs_rank()] + i;
        const uint64_t place = shuffled ? gs_permute(&shuffle, position) : position;

        /* Damaged data may have too many, and gather_window needs only one more to tell. */
        if (place < p->total && p->n_ordered <= p->total)
            p->order.at[p->n_ordered++] = (struct placed){ place, i };
    }
    qsort(p->order.at, p->n_ordered, sizeof *p->order.at, gs_compare_u64);
    return 0;
}

static int prepare(struct pass *p, enum gs_split split, struct gs_err *err)
{
    const struct gs_kge_ranker *r = p->ranker;
    const uint64_t window = gs_min(WINDOW, p->total + 1), block = gs_min(BLOCK, window);
    struct gs_compose_queries *c = &p->composed;

    c->batch.score = r->tables->model->score;
    if (!(p->drawn = gs_alloc(gs_kge_ranker_sample(r) + BLOCK, sizeof *p->drawn, err)) ||
        !(p->rank_starts = gs_alloc(gs_ranks() + UINT64_C(1), sizeof *p->rank_starts, err)) ||
        !(p->window = gs_alloc(window, sizeof *p->window, err)) ||
        !(p->ranked = gs_zalloc(window, sizeof *p->ranked, err)) ||
        !(c->batch.examples = gs_buffer_alloc(block, sizeof *c->batch.examples, err)) ||
        !(c->queries =
              gs_buffer_alloc(block, c->batch.score.comparison.width * sizeof(float), err)) ||
        !(c->relations = gs_buffer_alloc(block, sizeof *c->relations, err)))
        return -1;
    return order_triples(p, split, err);
}

/* Draw by original id, so that the sample does not depend on the partition. Returns how many of the
 * candidates this rank holds. */
static size_t draw_candidates(struct pass *p, uint32_t answers, enum gs_triple_side side)
{
    const struct gs_kge_ranker *r = p->ranker;
    const struct gs_division *held = &r->tables->entities.division;
    const struct gs_permutation draw =
        gs_permutation(gs_random(gs_key(r->seed, "candidates"), 2 * p->first + side), held->total);
    size_t count = 0;

    for (uint64_t i = 0; i < gs_kge_ranker_sample(r); i++)
        if ((p->drawn[count] = gs_division_find(held, (uint32_t)gs_permute(&draw, i))) !=
            GS_NOT_HELD)
            count++;
    for (uint32_t i = 0; r->protocol->by_degree && i < answers; i++)
        if (p->answers[i] < held->count)
            p->drawn[count++] = p->answers[i];
    gs_sort_u32(p->drawn, count);
    return count;
}

/* List the distinct questions of a sorted block, with their answers and those that are known. */
static int list_questions(struct pass *p, const struct windowed *block, uint32_t count,
                          enum gs_triple_side side, struct gs_err *err)
{
    const struct gs_kge_tables *tables = p->ranker->tables;
    size_t n = 0;

    for (uint32_t i = 0; i < count; i++) {
        const struct gs_triple t = block[i].triple;
        const struct gs_triple_example e =
            gs_triple_example(t.head, t.relation, t.tail, side, gs_kge_inverses(tables->model));

        p->answers[i] = e.answer;
        if (n > 0 && e.anchor == p->questions[n - 1].anchor &&
            e.relation == p->questions[n - 1].relation)
            continue;
        const struct gs_kge_facts known =
            gs_kge_answers(&p->ranker->known[side], e.anchor, t.relation);

        if (gs_grow(&p->known, p->offsets[n] + known.count, err) < 0)
            return -1;
        for (uint64_t k = 0; k < known.count; k++)
            p->known.at[p->offsets[n] + k] = known.at[k].answer - tables->entities.first;
        p->offsets[n + 1] = p->offsets[n] + known.count;
        p->n_known[n] = known.count;
        p->starts[n] = i;
        p->questions[n] = e;
        p->questions[n++].answer = e.anchor; /* a query needs no answer, so fetch none for it */
    }
    p->starts[n] = count;
    p->composed.batch.count = n;
    gs_comm_sum_counts(p->n_known, n);
    return 0;
}

/* The candidates of a query with so many known answers, of which the filter leaves one. */
static double count_candidates(const struct gs_kge_ranker *r, uint64_t known)
{
    const uint64_t entities = r->tables->model->entities, sample = gs_kge_ranker_sample(r);
    const double rivals = (double)(entities - gs_min(gs_max(known, 1), entities));

    return 1 + (sample ? rivals * (double)sample / (double)entities : rivals);
}

static int rank_block(struct pass *p, const struct windowed *block, uint32_t count,
                      enum gs_triple_side side, struct gs_err *err)
{
    const struct gs_kge_ranker *r = p->ranker;
    struct gs_triple_batch *b = &p->composed.batch;

    if (list_questions(p, block, count, side, err) < 0 ||
        gs_kge_request_examples(&p->fetch, r->tables, p->questions, b->count, err) < 0 ||
        gs_kge_request_entities(&p->fetch, r->tables, p->answers, count, err) < 0 ||
        gs_kge_pull(&p->fetch, r->tables, b, err) < 0)
        return -1;
    gs_copy((void *)b->examples, p->questions, b->count * sizeof *b->examples);
    gs_backend->run(&gs_compose_queries_op, &p->composed);

    const bool sampled = gs_kge_ranker_sample(r) > 0;
    const struct gs_retrieval ranking = { .queries = gs_composed_queries(&p->composed),
                                          .table = gs_embedding_rows(&b->tables[GS_ENTITY_TABLE]),
                                          .listed = sampled ? p->drawn : r->listed,
                                          .n_listed = sampled ? draw_candidates(p, count, side)
                                                              : r->n_listed,
                                          .excluded = { p->offsets, p->known.at, NULL },
                                          .n_answers = count,
                                          .starts = p->starts,
                                          .answers = p->answers };

    if (gs_rank_answers(&p->space, &ranking, r->protocol->ties, p->ranks, err) < 0)
        return -1;
    for (size_t q = 0; q < b->count; q++)
        for (uint32_t i = p->starts[q]; i < p->starts[q + 1]; i++) {
            struct gs_kge_ranked *ranked = &p->ranked[block[i].place];

            ranked->triple = block[i].triple;
            ranked->ranks[side] = p->ranks[i];
            ranked->candidates[side] = count_candidates(r, p->n_known[q]);
        }
    p->queries_done += count;
    gs_progress_update(&p->bar, p->queries_done, "ranking");
    return 0;
}

static int by_question(const void *a, const void *b, void *side)
{
    const struct gs_triple x = ((const struct windowed *)a)->triple,
                           y = ((const struct windowed *)b)->triple;
    const bool tail = *(const enum gs_triple_side *)side == GS_TAIL;
    const uint64_t keys[] = { (uint64_t)x.relation << 32 | (tail ? x.head : x.tail),
                              (uint64_t)y.relation << 32 | (tail ? y.head : y.tail) };

    return gs_compare_u64(keys, keys + 1);
}

static int rank_window(struct pass *p, struct gs_err *err)
{
    for (enum gs_triple_side side = GS_TAIL; side <= GS_HEAD; side++) {
        qsort_r(p->window, p->size, sizeof *p->window, by_question, &side);
        for (uint64_t i = 0; i < p->size; i += BLOCK)
            if (rank_block(p, p->window + i, (uint32_t)gs_min(BLOCK, p->size - i), side, err) < 0)
                return -1;
    }
    return 0;
}

/* This rank's part of the window starts at *next, which is moved past it. */
static int gather_window(struct pass *p, const struct placed **next, struct gs_err *err)
{
    const struct placed *own = *next, *end = p->order.at + p->n_ordered;
    uint64_t *starts = p->rank_starts, count = 0;

    while (own + count < end && own[count].place < p->first + p->size)
        count++;
    *next += count;
    if (gs_comm_starts(starts, count) != p->size)
        return gs_fail_everywhere(err, "the data set gives two triples one position");
    for (uint64_t i = 0; i < count; i++)
        p->window[starts[gs_rank()] + i] = (struct windowed){ p->triples->triples.at[own[i].index],
                                                              (uint32_t)(own[i].place - p->first) };
    gs_comm_allgather_pieces(p->window, starts, sizeof *p->window);
    return 0;
}

static int rank_windows(struct pass *p, struct gs_rank_metrics *metrics, struct gs_err *err)
{
    const struct gs_kge_ranker *r = p->ranker;
    const uint64_t sample = gs_kge_ranker_sample(r);
    const struct placed *next = p->order.at;

    for (; p->first < p->total; p->first += p->size) {
        p->size = gs_min(sample ? gs_min(sample, SAMPLED_WINDOW) : WINDOW, p->total - p->first);
        if (gather_window(p, &next, err) < 0 || rank_window(p, err) < 0 ||
            (r->visit && gs_comm_agree(r->visit(r->context, p->ranked, p->size, err), err) < 0))
            return -1;
        for (uint64_t i = 0; i < 2 * p->size; i++) {
            gs_rank_metrics_add(metrics, p->ranked[i / 2].ranks[i % 2]);
            gs_rank_metrics_add_chance(metrics, p->ranked[i / 2].candidates[i % 2]);
        }
    }
    return 0;
}

int gs_kge_rank(struct gs_kge_ranker *r, enum gs_split split, uint64_t most,
                struct gs_rank_metrics *metrics, struct gs_err *err)
{
    const double wanted = round(r->protocol->fraction * (double)r->share->info.counts[split]);

    for (enum gs_triple_side side = GS_TAIL; side <= GS_HEAD; side++)
        if (!r->protocol->raw && !r->known[side].at &&
            gs_kge_facts_gather(&r->known[side], r->share, side, err) < 0)
            return -1;

    struct pass *p = gs_zalloc(1, sizeof *p, err);

    if (!p)
        return -1;
    p->ranker = r;
    p->triples = &r->share->sets[split];
    p->total = gs_min(gs_max(1, (uint64_t)wanted), most ? most : UINT64_MAX);
    p->bar = gs_progress_start("queries", 0, 2 * p->total);
    *metrics = (struct gs_rank_metrics){ 0 };
    const int rc = prepare(p, split, err) < 0 ? -1 : rank_windows(p, metrics, err);

    r->showed_progress = p->bar.shown > p->bar.started;
    gs_retrieval_space_free(&p->space);
    gs_kge_fetch_free(&p->fetch);
    GS_BUFFERS_FREE((void *)p->composed.batch.examples, p->composed.queries, p->composed.relations);
    GS_FREE(p->known.at, p->order.at, p->drawn, p->rank_starts, p->window, p->ranked, p);
    return rc;
}
