#include "kge/query/search.h"

#include <string.h>

#include "kernel/kernel.h"
#include "nn/retrieval.h"
#include "tensor/sparse.h"

enum { BLOCK = 256, SCORES = 1 << 18 }; /* queries and scores that are taken at once */

struct job {
    const struct gs_kge_search *s;
    enum gs_kge_column anchor, candidate;
    uint32_t groups, k;
    struct gs_kge_hit *heaps; /* the best hits of each group so far, with the worst on top */
    uint32_t *sizes;
    bool faulty;

    /* The block of queries at hand. */
    struct gs_compose_queries composed;
    struct gs_triple_example examples[BLOCK];
    struct gs_kge_hit origins[BLOCK];
    uint32_t anchors[BLOCK], relations[BLOCK];
    struct gs_score_all scoring;
};

static bool worse(const struct gs_kge_hit *a, const struct gs_kge_hit *b)
{
    for (int p = 0; a->score == b->score && p < GS_TRIPLE_COLUMNS; p++)
        if (a->at[p] != b->at[p])
            return a->at[p] > b->at[p];
    return a->score < b->score;
}

static int best_first(const void *a, const void *b)
{
    return worse(a, b) - worse(b, a);
}

static bool is_excluded(const struct gs_kge_search *s, const struct gs_kge_hit *hit)
{
    return s->excluded &&
           gs_kge_is_fact(s->excluded,
                          (struct gs_kge_fact){ gs_kge_listed(&s->lists[0], hit->at[0]),
                                                gs_kge_listed(&s->lists[1], hit->at[1]),
                                                gs_kge_listed(&s->lists[2], hit->at[2]) });
}

static void offer(const struct job *job, const struct gs_kge_hit *hit)
{
    const size_t group = job->s->grouped_by < GS_TRIPLE_COLUMNS ? hit->at[job->s->grouped_by] : 0;
    struct gs_kge_hit *heap = job->heaps + group * job->k;
    size_t i = job->sizes[group];

    if ((i == job->k && !worse(heap, hit)) || is_excluded(job->s, hit))
        return;
    if (i < job->k) {
        for (job->sizes[group]++; i > 0 && worse(hit, &heap[(i - 1) / 2]); i = (i - 1) / 2)
            heap[i] = heap[(i - 1) / 2];
    } else {
        i = 0;
        for (size_t child = 1; child < job->k; i = child, child = 2 * i + 1) {
            child += child + 1 < job->k && worse(&heap[child + 1], &heap[child]);
            if (!worse(&heap[child], hit))
                break;
            heap[i] = heap[child];
        }
    }
    heap[i] = *hit;
}

/* Add a query to the block. `origin` says which anchor and relation. */
static void add_query(struct job *job, struct gs_kge_hit origin)
{
    const struct gs_kge_search *s = job->s;
    const size_t i = job->composed.batch.count++;
    const uint32_t anchor = gs_kge_listed(&s->lists[job->anchor], origin.at[job->anchor]);
    const uint32_t relation = gs_kge_listed(&s->lists[GS_AT_RELATION], origin.at[GS_AT_RELATION]);

    job->origins[i] = origin;
    job->anchors[i] = anchor;
    job->examples[i] =
        gs_triple_example(anchor, relation, anchor, s->side, gs_kge_inverses(&s->weights->model));
}

/* Score the block against the candidates [first, end) of their list, and empty it. */
static void search_block(struct job *job, size_t first, size_t end)
{
    const uint32_t *ids = job->s->lists[job->candidate].ids;
    const struct gs_embedding *table =
        &job->composed.batch.tables[job->s->pairs ? job->s->table : GS_ENTITY_TABLE];
    const size_t count = job->composed.batch.count;
    struct gs_score_all *p = &job->scoring;

    if (job->s->pairs)
        GS_RUN(gs_gather, .rows = count, .y = job->composed.queries, .x = gs_embedding_rows(table),
               .items = job->anchors, .scale = 1);
    else
        gs_backend->run(&gs_compose_queries_op, &job->composed);
    for (p->queries = gs_composed_queries(&job->composed); first < end;
         first += p->candidates.count) {
        const size_t n = gs_min(SCORES / count, end - first);

        p->candidates =
            (struct gs_candidate_rows){ n, table->values + (ids ? 0 : first * table->width),
                                        ids ? ids + first : NULL };
        gs_backend->run(&gs_score_all_op, p);
        job->faulty |= !gs_kernel.all_finite(p->scores, count * n);
        for (size_t i = 0; i < count; i++) {
            struct gs_kge_hit hit = job->origins[i];

            for (size_t j = 0; j < n; j++) {
                hit.score = p->scores[i * n + j];
                hit.at[job->candidate] = (uint32_t)(first + j);
                offer(job, &hit);
            }
        }
    }
    job->composed.batch.count = 0;
}

static void search_zipped(struct job *job)
{
    for (uint32_t i = 0; i < job->s->lists[GS_AT_HEAD].count; i++) {
        add_query(job, (struct gs_kge_hit){ 0, { i, job->s->pairs ? 0 : i, i } });
        search_block(job, i, i + (size_t)1);
    }
}

static void search_product(struct job *job)
{
    const struct gs_kge_id_list *lists = job->s->lists;
    struct gs_kge_hit origin = { 0 };

    for (uint32_t r = 0; r < lists[GS_AT_RELATION].count; r++)
        for (uint32_t a = 0; a < lists[job->anchor].count; a++) {
            if (job->composed.batch.count == BLOCK)
                search_block(job, 0, lists[job->candidate].count);
            origin.at[GS_AT_RELATION] = r;
            origin.at[job->anchor] = a;
            add_query(job, origin);
        }
    search_block(job, 0, lists[job->candidate].count);
}

/* `k`, or fewer if no group has that many. */
static uint32_t most_hits(const struct gs_kge_search *s)
{
    uint64_t size = 1;

    for (enum gs_kge_column p = 0; p < (s->zipped ? 1 : GS_TRIPLE_COLUMNS); p++)
        size = gs_min(s->k, size * (p == s->grouped_by ? 1 : s->lists[p].count));
    return (uint32_t)size;
}

static int prepare(struct job *job, const struct gs_kge_search *s, struct gs_err *err)
{
    static const enum gs_measure measures[] = { GS_DOT, GS_DOT, GS_L1, GS_L2, GS_DOT };
    static const enum gs_normalization normalizations[] = { GS_COSINE, [4] = GS_JACCARD };
    const struct gs_kge_model *m = &s->weights->model;
    const bool heads = !s->pairs && s->side == GS_HEAD;
    struct gs_triple_batch *b = &job->composed.batch;

    *job = (struct job){
        .s = s,
        .anchor = heads ? GS_AT_TAIL : GS_AT_HEAD,
        .candidate = heads ? GS_AT_HEAD : GS_AT_TAIL,
        .groups = s->grouped_by < GS_TRIPLE_COLUMNS ? s->lists[s->grouped_by].count : 1,
        .k = most_hits(s),
        .composed = { { m->score, .examples = job->examples }, .relations = job->relations }
    };
    for (enum gs_embedding_id id = 0; id < GS_EMBEDDINGS; id++)
        b->tables[id] =
            (struct gs_embedding){ m->widths[id], (uint32_t)gs_kge_tensor(m, id).shape[0],
                                   .values = s->weights->tables[id] };
    if (s->pairs) {
        const uint32_t width = (uint32_t)m->widths[s->table];

        b->score.comparison =
            (struct gs_comparison){ measures[s->similarity], .width = width, width };
        job->scoring.normalization = normalizations[s->similarity];
    }
    if (!(job->composed.queries =
              gs_alloc(BLOCK, b->score.comparison.width * sizeof(float), err)) ||
        !(job->scoring.scores = gs_alloc(SCORES, sizeof(float), err)) ||
        !(job->heaps = gs_alloc(job->groups, job->k * sizeof *job->heaps, err)))
        return -1;
    return (job->sizes = gs_zalloc(job->groups, sizeof *job->sizes, err)) ? 0 : -1;
}

int gs_kge_search(const struct gs_kge_search *s, struct gs_kge_hit **hits, uint64_t *count,
                  struct gs_err *err)
{
    struct job job;
    int rc = prepare(&job, s, err);

    if (rc == 0) {
        (s->zipped ? search_zipped : search_product)(&job);
        rc = job.faulty ? gs_fail_diverged("the model", err) : gs_backend_check(err);
    }
    *hits = job.heaps;
    *count = 0;
    for (size_t g = 0; rc == 0 && g < job.groups; *count += job.sizes[g++]) {
        qsort(*hits + g * job.k, job.sizes[g], sizeof **hits, best_first);
        memmove(*hits + *count, *hits + g * job.k, job.sizes[g] * sizeof **hits);
    }
    GS_FREE(job.sizes, job.scoring.scores, job.composed.queries);
    return rc;
}
