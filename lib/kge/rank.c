#include "kge/rank.h"

#include <math.h>
#include <string.h>

#include "base/sort.h"
#include "comm/comm.h"

enum { BLOCK = 512 };

int gs_kge_protocol_check(const struct gs_kge_protocol *p, struct gs_err *err)
{
    if (p->by_degree && (!p->raw || p->sample <= 0))
        return gs_fail_usage(
            err, "--neg-deg-sample-eval needs --no-eval-filter and --neg-sample-size-eval");
    return 0;
}

void gs_kge_metrics_add(struct gs_kge_metrics *m, double rank)
{
    m->queries++;
    m->ranks += rank;
    m->reciprocals += 1 / rank;
    m->hits[0] += rank <= 1;
    m->hits[1] += rank <= 3;
    m->hits[2] += rank <= 10;
}

double gs_kge_mrr(const struct gs_kge_metrics *m)
{
    return m->reciprocals / (double)m->queries;
}

void gs_kge_metrics_json(const struct gs_kge_metrics *m, struct gs_json *json)
{
    static const char *const keys[] = { "hits1", "hits3", "hits10" };

    gs_json_count(json, "count", m->queries / 2);
    gs_json_real(json, "mrr", gs_kge_mrr(m));
    gs_json_real(json, "mr", m->ranks / (double)m->queries);
    for (size_t i = 0; i < GS_COUNT(keys); i++)
        gs_json_real(json, keys[i], (double)m->hits[i] / (double)m->queries);
}

/* How many entities are drawn for each block; 0 if that would be all of them. */
uint64_t gs_kge_ranker_sample(const struct gs_kge_ranker *r)
{
    const int64_t n = r->protocol->sample;

    return n > 0 && ((uint64_t)n < r->tables->model->entities || r->protocol->by_degree)
               ? gs_min((uint64_t)n, r->tables->model->entities)
               : 0;
}

void gs_kge_ranker_json(const struct gs_kge_ranker *r, struct gs_json *json)
{
    static const char *const rules[] = { "pessimistic", "mean", "optimistic" };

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

/* What a thread has found about each query of a block. */
struct tally {
    uint64_t counts[BLOCK][2]; /* above the answer, and equal to it */
    uint64_t faults;           /* scores that are not finite */

    /* Past its last tile, a query has no known answer below next_known. Filtered candidates are
     * distinct, so none is in two tiles. */
    uint64_t last_tile;
    uint32_t next_known[BLOCK];
};

struct pass {
    const struct gs_kge_ranker *ranker;
    const struct gs_triple_list *triples;
    struct placed *order;
    struct gs_kge_sweep sweep;

    /* This rank's candidates, ascending; or NULL for all that it holds. */
    const uint32_t *candidates;
    uint64_t n_candidates;
    uint32_t *drawn;

    struct gs_kge_facts answers[BLOCK]; /* by query */
    struct gs_kge_ranked ranked[BLOCK];
    struct tally *tallies; /* by thread */
    float *scores;
};

static int by_place(const void *a, const void *b)
{
    const struct placed *x = a, *y = b;

    return (x->place > y->place) - (x->place < y->place);
}

static int prepare(struct pass *p, enum gs_split split, struct gs_err *err)
{
    const struct gs_kge_ranker *r = p->ranker;
    const uint64_t count = p->triples->count;
    const bool shuffled = gs_kge_ranker_sample(r) || r->protocol->fraction < 1;
    const struct gs_permutation shuffle =
        gs_permutation(gs_key(r->seed, "ranking"), r->share->info.counts[split]);

    if (gs_kge_sweep_init(&p->sweep, r->tables, NULL, err) < 0 ||
        !(p->order = gs_alloc(count, sizeof *p->order, err)) ||
        !(p->drawn = gs_alloc(gs_kge_ranker_sample(r) + BLOCK, sizeof *p->drawn, err)) ||
        !(p->tallies = gs_alloc(gs_threads(), sizeof *p->tallies, err)) ||
        !(p->scores = gs_alloc(gs_threads(), sizeof(float[BLOCK][GS_KGE_STRIDE]), err)))
        return -1;
    for (uint64_t i = 0; i < count; i++) {
        const uint64_t position = r->share->positions[split][i];

        p->order[i] = (struct placed){ shuffled ? gs_permute(&shuffle, position) : position, i };
    }
    qsort(p->order, count, sizeof *p->order, by_place);
    p->candidates = r->listed;
    p->n_candidates = r->listed ? r->n_listed : r->share->count;
    return 0;
}

/* Draw by original id, so that the sample does not depend on the partition. */
static void draw_candidates(struct pass *p, uint64_t key)
{
    const struct gs_kge_ranker *r = p->ranker;
    const struct gs_kge_table *table = &r->tables->at[GS_ENTITY_TABLE];
    const struct gs_permutation draw = gs_permutation(key, r->tables->model->entities);

    p->n_candidates = 0;
    for (uint64_t i = 0; i < gs_kge_ranker_sample(r); i++) {
        const uint32_t row = gs_division_find(table->division, (uint32_t)gs_permute(&draw, i));

        if (row != GS_NOT_HELD)
            p->drawn[p->n_candidates++] = table->first + row;
    }
    for (uint64_t i = 0; r->protocol->by_degree && i < p->sweep.count; i++)
        if (gs_kge_holds(table, p->sweep.examples.at[i].answer))
            p->drawn[p->n_candidates++] = p->sweep.examples.at[i].answer;
    gs_sort_u32(p->drawn, p->n_candidates);
    p->candidates = p->drawn;
}

/* Take an entity out of the contest, wherever it is among these. */
static void strike(const struct pass *p, float *scores, const uint32_t *entities, size_t count,
                   uint32_t entity)
{
    for (size_t j = p->candidates ? gs_lower_bound(entities, count, entity) : entity - entities[0];
         j < count && entities[j] == entity; j++)
        scores[j] = -INFINITY;
}

static void tally_query(const struct pass *p, uint64_t i, float *scores, const uint32_t *entities,
                        size_t count, struct tally *tally)
{
    const struct gs_kge_facts *known = &p->answers[i];
    const uint32_t answer = p->sweep.examples.at[i].answer, last = entities[count - 1];

    tally->faults += !gs_kernel.all_finite(scores, count);
    if (answer >= entities[0] && answer <= last)
        strike(p, scores, entities, count, answer);
    if (known->count > 0 && tally->next_known[i] <= last) {
        const struct gs_kge_fact from = { known->at->anchor, known->at->relation, entities[0] };
        uint64_t k = gs_kge_facts_before(known, from);

        for (; k < known->count && known->at[k].answer <= last; k++)
            strike(p, scores, entities, count, known->at[k].answer);
        tally->next_known[i] = k < known->count ? known->at[k].answer : UINT32_MAX;
    }
    gs_kernel.embedding.tally(tally->counts[i], scores, count, p->sweep.marks.at[i]);
}

static void tally_tile(const struct pass *p, uint64_t first)
{
    const struct gs_kge_table *table = &p->ranker->tables->at[GS_ENTITY_TABLE];
    const size_t count = gs_min(GS_KGE_TILE, p->n_candidates - first), width = table->width;
    struct gs_kge_scorer *scorer = &p->sweep.scorers[gs_thread()];
    float *scores = p->scores + (size_t)gs_thread() * BLOCK * GS_KGE_STRIDE;
    struct tally *tally = &p->tallies[gs_thread()];
    uint32_t entities[GS_KGE_TILE] = { 0 };

    if (first < tally->last_tile) /* OpenMP need not hand out tiles in order */
        memset(tally->next_known, 0, sizeof tally->next_known);
    tally->last_tile = first;
    scorer->ahead.next = scorer->ahead.count = 0;
    if (!p->candidates && first + (gs_threads() + UINT64_C(1)) * GS_KGE_TILE <= table->count)
        gs_ahead_add(&scorer->ahead,
                     table->values + (first + gs_threads() * (size_t)GS_KGE_TILE) * width,
                     GS_KGE_TILE * width * sizeof(float));
    for (size_t j = 0; j < count; j++) {
        entities[j] =
            p->candidates ? p->candidates[first + j] : table->first + (uint32_t)(first + j);
        if (p->candidates)
            memcpy(scorer->room + j * width, gs_kge_row(table, entities[j]), width * sizeof(float));
    }
    gs_kge_scorer_load(scorer, p->candidates ? scorer->room : gs_kge_row(table, entities[0]),
                       count);
    gs_kge_sweep_score(&p->sweep, scorer, scores);
    for (uint64_t i = 0; i < p->sweep.count; i++)
        tally_query(p, i, scores + i * GS_KGE_STRIDE, entities, count, tally);
}

/* Leaves the sums over threads and ranks in the first tally. */
static int tally_block(struct pass *p, struct gs_err *err)
{
    struct tally *total = memset(p->tallies, 0, gs_threads() * sizeof *p->tallies);

    GS_PARALLEL_FOR
    for (uint64_t first = 0; first < p->n_candidates; first += GS_KGE_TILE)
        tally_tile(p, first);
    for (const struct tally *t = total + 1; t < total + gs_threads(); t++) {
        total->faults += t->faults;
        for (uint64_t i = 0; i < p->sweep.count; i++)
            for (int c = 0; c < 2; c++)
                total->counts[i][c] += t->counts[i][c];
    }
    gs_comm_sum_counts(total->counts[0], 2 * p->sweep.count);
    gs_comm_sum_counts(&total->faults, 1);
    if (total->faults || !gs_kernel.all_finite(p->sweep.marks.at, p->sweep.count))
        return gs_everywhere(gs_kge_fail_diverged("the model", err), err);
    return 0;
}

/* The block of `size` places from `first`, of which this rank has `own`. */
struct block {
    uint64_t first, size;
    const struct placed *own;
    uint32_t n_own;
};

static int rank_side(struct pass *p, const struct block *b, enum gs_kge_side side,
                     struct gs_err *err)
{
    static const double share_of_ties[] = { 1, 0.5, 0 };
    const struct gs_kge_ranker *r = p->ranker;
    const struct gs_kge_model *m = r->tables->model;
    struct gs_kge_sweep *s = &p->sweep;

    if (gs_kge_batch_open(&s->batch, b->n_own, 0, 0, err) < 0)
        return -1;
    for (const struct placed *t = b->own; t < b->own + b->n_own; t++)
        gs_kge_batch_add(&s->batch, gs_kge_example(m, p->triples->triples.at[t->index], side,
                                                   (uint32_t)(t->place - b->first)));
    if (gs_kge_sweep_gather(s, err) < 0)
        return -1;
    if (s->count != b->size)
        return gs_everywhere(gs_fail(err, "the data set gives two triples one position"), err);
    for (uint64_t i = 0; i < s->count; i++)
        p->answers[i] = gs_kge_answers(&r->known[side], s->examples.at[i].anchor,
                                       s->examples.at[i].relation % (uint32_t)m->relations);
    if (gs_kge_ranker_sample(r))
        draw_candidates(p, gs_random(gs_key(r->seed, "candidates"), 2 * b->first + side));
    if (tally_block(p, err) < 0)
        return -1;
    for (uint64_t i = 0; i < s->count; i++) {
        const struct gs_kge_example *e = &s->examples.at[i];
        const uint64_t *counts = p->tallies->counts[i];

        p->ranked[e->tag].ranks[side] =
            1 + (double)counts[0] + share_of_ties[r->protocol->ties] * (double)counts[1];
        if (side == GS_TAIL)
            p->ranked[e->tag].triple = (struct gs_triple){ e->anchor, e->relation, e->answer };
    }
    return 0;
}

static int rank_blocks(struct pass *p, uint64_t total, struct gs_kge_metrics *metrics,
                       struct gs_err *err)
{
    const struct gs_kge_ranker *r = p->ranker;
    const uint64_t most = gs_kge_ranker_sample(r) ? gs_min(gs_kge_ranker_sample(r), BLOCK) : BLOCK;
    const struct placed *end = p->order + p->triples->count;

    for (struct block b = { .own = p->order }; b.first < total; b.first += b.size) {
        b.size = gs_min(most, total - b.first);
        b.own += b.n_own;
        b.n_own = 0;
        while (b.own + b.n_own < end && b.own[b.n_own].place < b.first + b.size)
            b.n_own++;
        if (rank_side(p, &b, GS_TAIL, err) < 0 || rank_side(p, &b, GS_HEAD, err) < 0 ||
            (r->see && gs_comm_agree(r->see(r->context, p->ranked, b.size, err), err) < 0))
            return -1;
        for (uint64_t i = 0; i < 2 * b.size; i++)
            gs_kge_metrics_add(metrics, p->ranked[i / 2].ranks[i % 2]);
    }
    return 0;
}

int gs_kge_rank(struct gs_kge_ranker *r, enum gs_split split, struct gs_kge_metrics *metrics,
                struct gs_err *err)
{
    const double wanted = round(r->protocol->fraction * (double)r->share->info.counts[split]);

    for (enum gs_kge_side side = GS_TAIL; side <= GS_HEAD; side++)
        if (!r->protocol->raw && !r->known[side].at &&
            gs_kge_facts_gather(&r->known[side], r->share, side, err) < 0)
            return -1;

    struct pass *p = gs_zalloc(1, sizeof *p, err);

    if (!p)
        return -1;
    p->ranker = r;
    p->triples = &r->share->sets[split];
    *metrics = (struct gs_kge_metrics){ 0 };
    const int rc =
        prepare(p, split, err) < 0 ? -1 : rank_blocks(p, gs_max(1, (uint64_t)wanted), metrics, err);

    gs_kge_sweep_free(&p->sweep);
    free(p->order);
    free(p->drawn);
    free(p->tallies);
    free(p->scores);
    free(p);
    return rc;
}
