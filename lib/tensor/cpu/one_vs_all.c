/* The entities go tile by tile. A tile's scores are [count][GS_SCORER_STRIDE]. */
#include "tensor/one_vs_all.h"

#include <math.h>
#include <string.h>

#include "tensor/cpu/embedding.h"
#include "tensor/cpu/scorer.h"

enum { TILE = GS_SCORER_TILE, STRIDE = GS_SCORER_STRIDE };

struct pass {
    const struct gs_one_vs_all *p;
    const struct gs_triple_batch *batch;
    const struct gs_embedding *entities;
    struct gs_queries queries;
    size_t tiles, cached_tiles, tile_floats;

    /* Each thread has space for a tile's scores and their gradients, and then for its sums. */
    float *spaces;
    size_t space_floats;

    const struct gs_batch_gradient *listed;
    GS_ARRAY(uint32_t) first_uses; /* for each entry of the examples' entities */
};

static bool begin(struct pass *s, const struct gs_one_vs_all *p, size_t sum_floats)
{
    s->p = p;
    s->batch = &p->composed.batch;
    s->entities = &s->batch->tables[GS_ENTITY_TABLE];
    s->queries = gs_composed_queries(&p->composed);
    s->tiles = gs_ceil_div(s->entities->count, TILE);
    s->tile_floats = s->batch->count * STRIDE;
    s->cached_tiles = gs_min(s->tiles, p->cache_size / s->tile_floats);
    s->space_floats = 2 * s->tile_floats + gs_ceil_div(sum_floats, 16) * 16;
    return (s->spaces = gs_cpu_scratch(gs_threads() * s->space_floats, sizeof(float))) != NULL;
}

static float *space_of(const struct pass *s, uint32_t thread)
{
    return s->spaces + thread * s->space_floats;
}

static void *sums_of(const struct pass *s, uint32_t thread)
{
    return space_of(s, thread) + 2 * s->tile_floats;
}

static float *scores_of(const struct pass *s, size_t tile)
{
    return tile < s->cached_tiles ? s->p->cache + tile * s->tile_floats : space_of(s, gs_thread());
}

/* Prefetch a tile's rows of an array as wide as the table, if there is such a tile. */
static void prefetch_tile(const struct pass *s, struct gs_scorer *scorer, const float *array,
                          size_t tile)
{
    const size_t width = s->entities->width;

    if (tile < s->tiles)
        gs_prefetch_add(&scorer->ahead, array + tile * TILE * width,
                        gs_min(TILE, s->entities->count - tile * TILE) * width * sizeof *array);
}

/* This thread's scorer, with the tile as its candidates. Tables and scores are far larger than the
 * cache, so it prefetches `next`, the tile that the thread is likely to get after this one. */
static struct gs_scorer *load_tile(const struct pass *s, size_t tile, size_t next)
{
    struct gs_scorer *scorer = gs_scorer_get(&s->queries.comparison, TILE);
    const size_t first = tile * TILE, count = gs_min(TILE, s->entities->count - first);
    const size_t width = s->entities->width;
    const bool dropout = s->batch->regularization.entity_dropout > 0;
    const float *rows = s->entities->values + first * width;

    if (!scorer)
        return NULL;
    for (size_t j = 0; dropout && j < count; j++)
        gs_row_dropout(s->batch, GS_AS_CANDIDATE, s->p->entity_keys[first + j],
                       scorer->gathered.at + j * width, rows + j * width);
    gs_scorer_load(scorer, dropout ? scorer->gathered.at : rows, count);
    prefetch_tile(s, scorer, s->entities->values, next);
    if (next < s->cached_tiles)
        gs_prefetch_add(&scorer->ahead, scores_of(s, next), s->tile_floats * sizeof(float));
    return scorer;
}

void gs_partial_softmax_add(struct gs_partial_softmax *to, const struct gs_partial_softmax *from)
{
    if (from->top > to->top) {
        to->sum = to->sum * expf(to->top - from->top) + from->sum;
        to->top = from->top;
    } else if (from->sum != 0) {
        to->sum += from->top == to->top ? from->sum : from->sum * expf(from->top - to->top);
    }
    to->answer += from->answer;
}

static void forward_tile(const struct pass *s, size_t tile)
{
    struct gs_scorer *scorer = load_tile(s, tile, tile + gs_threads());
    struct gs_partial_softmax *so_far = sums_of(s, gs_thread());
    float *scores = scores_of(s, tile), unused[TILE];

    if (!scorer)
        return;
    gs_scorer_forward_all(scorer, &s->queries, 0, s->batch->count, scores, STRIDE);
    for (size_t i = 0; i < s->batch->count; i++, scores += STRIDE) {
        const size_t answer = s->batch->examples[i].answer - tile * TILE;
        const float top = gs_kernel.max(scores, scorer->count);
        struct gs_partial_softmax part = { top > so_far[i].top ? top : so_far[i].top, 0,
                                           answer < scorer->count ? scores[answer] : 0 };

        part.sum = gs_kernel.exp_sum(unused, scores, scorer->count, part.top, 1, 1);
        gs_partial_softmax_add(&so_far[i], &part);
    }
}

static void forward(const void *arguments)
{
    const struct gs_one_vs_all *p = arguments;
    const size_t count = p->composed.batch.count;
    struct pass s;

    if (!begin(&s, p, count * sizeof *p->softmaxes / sizeof(float)))
        return;
    for (size_t i = 0; i < count; i++)
        p->softmaxes[i] = (struct gs_partial_softmax){ .top = -INFINITY };
    for (uint32_t t = 0; t < gs_threads(); t++)
        memcpy(sums_of(&s, t), p->softmaxes, count * sizeof *p->softmaxes);
    GS_PARALLEL_FOR
    for (size_t tile = 0; tile < s.tiles; tile++)
        forward_tile(&s, tile);
    for (uint32_t t = 0; t < gs_threads(); t++)
        for (size_t i = 0; i < count; i++)
            gs_partial_softmax_add(&p->softmaxes[i],
                                   (const struct gs_partial_softmax *)sums_of(&s, t) + i);
}
GS_OP_ON_ALL(gs_one_vs_all_forward, forward);

static void update_tile(const struct pass *s, struct gs_scorer *scorer, uint32_t first)
{
    const size_t width = s->entities->width;

    for (uint32_t j = first; j < first + scorer->count; j++) {
        const uint32_t entry = gs_idmap_find(&s->listed->lists[GS_ENTITY_LIST].map, j);
        float *g = scorer->drows.at + (j - first) * width;

        gs_row_dropout(s->batch, GS_AS_CANDIDATE, s->p->entity_keys[j], g, g);
        if (entry == GS_NO_ID)
            gs_adagrad_row_once(s->entities, j, g, s->batch->rate);
        else
            memcpy(s->p->deferred + s->first_uses.at[entry] * width, g, width * sizeof *g);
    }
}

/* The first thread adds to the result itself. */
static float *dqueries_of(const struct pass *s, uint32_t thread)
{
    return thread ? sums_of(s, thread) : s->p->dqueries;
}

static void backward_tile(const struct pass *s, size_t tile)
{
    const size_t count = s->batch->count, width = s->queries.comparison.width;
    struct gs_scorer *scorer = load_tile(s, tile, tile - gs_threads());
    float *scores = scores_of(s, tile), *g = space_of(s, gs_thread()) + s->tile_floats;
    float *dqueries = dqueries_of(s, gs_thread()), *dprojection = dqueries + count * width;

    if (!scorer)
        return;
    if (s->entities->adagrad == GS_FLOAT_ADAGRAD)
        prefetch_tile(s, scorer, s->entities->squares, tile);
    if (tile >= s->cached_tiles)
        gs_scorer_forward_all(scorer, &s->queries, 0, count, scores, STRIDE);
    for (size_t i = 0; i < count; i++) {
        const struct gs_partial_softmax *all = &s->p->softmaxes[i];
        const size_t answer = s->batch->examples[i].answer - tile * TILE;
        const float scale = s->batch->examples[i].weight / (float)s->batch->batch_size;

        gs_kernel.exp_sum(g + i * STRIDE, scores + i * STRIDE, scorer->count, all->top, 1,
                          scale / all->sum);
        if (answer < scorer->count)
            g[i * STRIDE + answer] -= scale;
    }
    for (size_t i = 0; i < count; dprojection += s->batch->tables[GS_PROJECTION_TABLE].width) {
        const struct gs_query_block q =
            gs_query_block(&s->queries, i, count, scores + i * STRIDE, STRIDE);

        gs_scorer_backward(scorer, &q, g + i * STRIDE, dqueries + i * width, true, dprojection);
        i += q.count;
    }
    gs_scorer_backward_rows(scorer,
                            &(struct gs_query_block){ s->queries.x, count, NULL, scores, STRIDE },
                            g, 0, scorer->count);
    update_tile(s, scorer, (uint32_t)(tile * TILE));
}

static void backward(const void *arguments)
{
    static _Thread_local struct pass pass;
    struct pass *s = &pass;
    const struct gs_one_vs_all *p = arguments;
    const struct gs_triple_batch *b = &p->composed.batch;
    const size_t floats = gs_dqueries_size(p);
    struct gs_err err;

    if (gs_reserve(&s->first_uses, 2 * b->count, &err) < 0) {
        gs_backend_fail(&err);
        return;
    }
    if (!begin(s, p, gs_threads() > 1 ? floats : 0) || !(s->listed = gs_batch_gradient_get(b, 0)))
        return;
    for (uint32_t use = 2 * (uint32_t)b->count; use-- > 0;)
        s->first_uses.at[s->listed->examples.at[use / 2].entries[use % 2]] = use;
    for (uint32_t t = 0; t < gs_threads(); t++)
        memset(dqueries_of(s, t), 0, floats * sizeof(float));

    /* The last tiles are still in the cache, and the next step starts where this one ends. */
    GS_PARALLEL_FOR
    for (size_t tile = s->tiles; tile > 0; tile--)
        backward_tile(s, tile - 1);
    for (uint32_t t = 1; t < gs_threads(); t++)
        gs_kernel.axpy(p->dqueries, 1, dqueries_of(s, t), floats);
}
GS_OP_ON_ALL(gs_one_vs_all_backward, backward);

static void example_backward(const struct gs_one_vs_all *p, struct gs_batch_gradient *g, size_t i,
                             float *dprojection)
{
    const struct gs_triple_batch *b = g->batch;
    const struct gs_triple_example *e = &b->examples[i];
    const struct gs_partial_softmax *all = &p->softmaxes[i];
    const uint32_t held = b->tables[GS_ENTITY_TABLE].count;
    const size_t width = b->score.comparison.width;

    if (e->anchor >= held && e->answer >= held && e->relation >= b->tables[GS_RELATION_TABLE].count)
        return;
    memset(dprojection, 0, b->tables[GS_PROJECTION_TABLE].width * sizeof *dprojection);

    const struct gs_example_gradient dy = { p->composed.queries + i * width,
                                            p->dqueries + i * width, .dprojection = dprojection };
    const double penalty = gs_example_backward(g, i, &dy);

    if (e->answer < held) {
        b->sums[GS_SUM_EXAMPLES]++;
        b->sums[GS_SUM_LOSS] += e->weight * (all->top - all->answer + logf(all->sum));
        b->sums[GS_SUM_PENALTY] += penalty;
    }
}

/* Start the sums of the examples' rows from their gradients as candidates and projections. */
static void take_deferred(const struct gs_one_vs_all *p, struct gs_batch_gradient *g)
{
    const struct gs_triple_batch *b = g->batch;
    struct gs_row_list *entities = &g->lists[GS_ENTITY_LIST];
    struct gs_row_list *projections = &g->lists[GS_POSITIVE_PROJECTIONS];
    const float *dprojections = p->dqueries + b->count * b->score.comparison.width;

    for (size_t use = 0; use < 2 * b->count; use++) {
        const uint32_t e = g->examples.at[use / 2].entries[use % 2];

        if (!entities->entries.at[e].sum && entities->map.ids.at[e] < entities->table.count)
            entities->entries.at[e].sum = p->deferred + use * entities->table.width;
    }
    for (uint32_t e = 0; e < projections->map.count; e++)
        gs_row_list_merge(projections, e, dprojections + e * projections->table.width);
}

static void update(const void *arguments)
{
    const struct gs_one_vs_all *p = arguments;
    const struct gs_triple_batch *b = &p->composed.batch;
    struct gs_batch_gradient *g = gs_batch_gradient_get(b, 0);
    float *dprojection = gs_cpu_scratch(b->tables[GS_PROJECTION_TABLE].width, sizeof(float));

    if (!g || !dprojection)
        return;
    take_deferred(p, g);
    for (size_t i = 0; i < b->count; i++)
        example_backward(p, g, i, dprojection);
    for (int l = 0; l <= GS_POSITIVE_PROJECTIONS; l++)
        for (uint32_t e = 0; e < g->lists[l].map.count; e++) {
            struct gs_row_list *list = &g->lists[l];

            if (list->map.ids.at[e] >= list->table.count)
                continue;
            float *sum = gs_row_list_sum(list, e);

            if (l == GS_ENTITY_LIST)
                b->sums[GS_SUM_PENALTY] += gs_add_penalized_slot(b, list, e, sum);
            if (l == GS_POSITIVE_PROJECTIONS)
                gs_row_list_merge(list, e, gs_row_list_sum(&g->lists[GS_NEGATIVE_PROJECTIONS], e));
            gs_adagrad_row_once(&list->table, list->map.ids.at[e], sum, b->rate);
        }
}
GS_OP_ON_ALL(gs_one_vs_all_update, update);
