#include "tensor/cpu/sampled.h"

#include <math.h>
#include <string.h>

#include "tensor/cpu/embedding.h"
#include "tensor/cpu/importance.h"
#include "tensor/cpu/sampled_loss.h"
#include "tensor/cpu/scorer.h"

/* One thread's working space. */
struct step {
    const struct gs_sampled_step *p;
    struct gs_batch_gradient *gradient;
    struct gs_scorer *scorer;
    size_t block, run, stride, n_negatives;
    size_t start, end; /* the examples of the chunk in hand; its negatives have the same start */

    GS_ARRAY(uint32_t) negatives;     /* entries of their list */
    GS_ARRAY(float) queries, dscores; /* of a run */
    GS_ARRAY(float) dqueries, scores; /* of a block */
    GS_ARRAY(struct gs_example_gradient) examples;
    GS_ARRAY(float) dprojection;
    struct gs_importance importance; /* for the corrected softmax */
};

struct use {
    struct gs_row_list *list;
    uint32_t entry;
};

/* Every gradient is taken at the values that the step began with. An entity can all the same be
 * updated after its last use, while it is in the cache, unless it is in both lists, which must then
 * be applied in their order. Such entities get an extra use, which never comes. */
static void count_uses(struct step *s)
{
    struct gs_row_list *own = &s->gradient->lists[GS_ENTITY_LIST];
    struct gs_row_list *drawn = &s->gradient->lists[GS_NEGATIVE_LIST];

    for (size_t n = 0; n < s->n_negatives; n++) {
        const uint32_t twin = gs_idmap_find(&own->map, s->p->negatives[n]);

        s->negatives.at[n] = gs_row_list_add(drawn, s->p->negatives[n]);
        drawn->entries.at[s->negatives.at[n]].pending += 1U + (twin != GS_NO_ID);
        if (twin != GS_NO_ID)
            own->entries.at[twin].pending++;
    }
    for (size_t i = 0; i < s->p->batch.count; i++) {
        const uint32_t *entries = s->gradient->examples.at[i].entries;

        own->entries.at[entries[GS_AS_ANCHOR]].pending++;
        own->entries.at[entries[GS_AS_ANSWER]].pending += 1U + s->p->by_degree;
    }
}

static void apply(const struct step *s, struct use use)
{
    const struct gs_triple_batch *b = &s->p->batch;

    if (use.list == &s->gradient->lists[GS_ENTITY_LIST])
        b->sums[GS_SUM_PENALTY] +=
            gs_add_penalized_slot(b, use.list, use.entry, gs_row_list_sum(use.list, use.entry));
    gs_row_list_apply(use.list, use.entry, b->rate);
}

static void end_use(const struct step *s, struct use use)
{
    if (--use.list->entries.at[use.entry].pending == 0)
        apply(s, use);
}

static struct use entity_of(const struct step *s, size_t example, enum gs_row_role role)
{
    return (struct use){ &s->gradient->lists[GS_ENTITY_LIST],
                         s->gradient->examples.at[example].entries[role] };
}

/* A chunk's candidates are its negatives and then, by degree, its answers. */
static struct use candidate(const struct step *s, size_t j)
{
    if (j >= s->p->chunk)
        return entity_of(s, s->start + j - s->p->chunk, GS_AS_ANSWER);
    return (struct use){ &s->gradient->lists[GS_NEGATIVE_LIST], s->negatives.at[s->start + j] };
}

static const float *candidate_dropout(const struct step *s, size_t j, float *y, const float *x)
{
    return gs_row_dropout(&s->p->batch, GS_AS_CANDIDATE, 2 * s->start + j, y, x);
}

static void gather_candidates(const struct step *s)
{
    const size_t count = s->p->chunk + (s->p->by_degree ? s->end - s->start : 0);
    const size_t width = s->scorer->comparison.row_width;

    for (size_t j = 0; j < count; j++) {
        const struct use use = candidate(s, j);
        const float *row = use.list->entries.at[use.entry].row;
        float *to = s->scorer->gathered.at + j * width;

        if (candidate_dropout(s, j, to, row) != to)
            memcpy(to, row, width * sizeof *to);
    }
    gs_scorer_load(s->scorer, s->scorer->gathered.at, count);
}

static const struct gs_triple_example *as_drawn(const struct step *s, size_t example)
{
    return &s->p->drawn_examples[s->gradient->examples.at[example].example.tag];
}

static bool weigh_candidates(struct step *s)
{
    const uint32_t chunk = s->p->chunk;
    struct gs_err err;

    if (gs_importance_reset(&s->importance, s->scorer->count, &err) < 0) {
        gs_backend_fail(&err);
        return false;
    }
    for (uint32_t j = chunk; j < s->scorer->count; j++)
        gs_importance_add_answer(&s->importance, j, as_drawn(s, s->start + j - chunk)->answer);
    for (uint32_t j = 0; j < chunk; j++)
        gs_importance_add_draw(&s->importance, j, s->p->drawn_negatives[s->start + j],
                               s->p->loss.shift);
    return true;
}

/* Have the scorer prefetch the rows of the examples [first, end), as far as the batch goes. */
static void prefetch_examples(const struct step *s, size_t first, size_t end)
{
    const struct gs_row_list *lists = s->gradient->lists;
    struct gs_prefetch *ahead = &s->scorer->ahead;

    ahead->next = ahead->count = 0;
    for (size_t i = first; i < gs_min(end, s->p->batch.count); i++)
        for (enum gs_row_role r = 0; r < GS_AS_CANDIDATE; r++)
            gs_row_list_prefetch(&lists[r == GS_AS_RELATION ? GS_RELATION_LIST : GS_ENTITY_LIST],
                                 s->gradient->examples.at[i].entries[r], ahead);
}

/* Likewise those of the negatives [first, end) of this chunk and of the next. */
static void prefetch_negatives(const struct step *s, size_t first, size_t end)
{
    struct gs_prefetch *ahead = &s->scorer->ahead;

    ahead->next = ahead->count = 0;
    for (size_t start = s->start; start < gs_min(s->end + 1, s->n_negatives); start += s->p->chunk)
        for (size_t j = first; j < gs_min(end, s->p->chunk); j++)
            gs_row_list_prefetch(&s->gradient->lists[GS_NEGATIVE_LIST], s->negatives.at[start + j],
                                 ahead);
}

static void take_loss(const struct step *s, size_t example, float *negatives, float *g,
                      struct gs_example_gradient *dy)
{
    const struct gs_triple_example *e = &s->gradient->examples.at[example].example;
    const bool corrected = s->p->loss.form == GS_CORRECTED_SOFTMAX;
    const size_t count = s->scorer->count;

    if (s->p->by_degree)
        negatives[s->p->chunk + example - s->start] = -INFINITY;
    if (corrected)
        gs_importance_apply(&s->importance, g, negatives, as_drawn(s, example), dy->anchor.score);

    const struct gs_example_scores scores = {
        dy->answer.score,
        e->weight,
        corrected ? g : negatives,
        count + corrected,
        s->p->by_degree,
        (uint32_t)gs_random(gs_random(s->p->batch.key, GS_AS_SCORES), e->tag)
    };

    dy->answer.gradient = gs_example_loss(s->p, &scores, g);
    dy->anchor.gradient = corrected ? g[count] : 0;
}

static void train_block(const struct step *s, size_t first, size_t count, float *queries,
                        float *dscores)
{
    const struct gs_triple_batch *b = &s->p->batch;
    const struct gs_comparison *c = &b->score.comparison;
    const struct gs_listed_example *e = s->gradient->examples.at + first;
    struct gs_example_gradient *dy = s->examples.at;
    struct gs_query_block q = { queries, count, NULL, s->scores.at, s->stride };

    if (c->projected) {
        const struct gs_row_list *list = &s->gradient->lists[GS_POSITIVE_PROJECTIONS];

        q.projection = list->entries.at[e->entries[GS_AS_RELATION]].row;
        memset(s->dprojection.at, 0, list->table.width * sizeof(float));
    }
    for (size_t i = 0; i < count; i++) {
        float *query = queries + i * c->width;
        const struct gs_example_ends ends =
            gs_example_forward(b, &e[i].example, query, s->gradient->scratch.at);

        dy[i] =
            (struct gs_example_gradient){ query, s->dqueries.at + i * c->width, s->dprojection.at,
                                          .answer.score = gs_compare_pair(c, query, ends.answer) };
        if (s->p->loss.form == GS_CORRECTED_SOFTMAX)
            dy[i].anchor.score = gs_compare_pair(c, query, ends.anchor);
    }
    gs_scorer_forward(s->scorer, &q);
    for (size_t i = 0; i < count; i++)
        take_loss(s, first + i, q.scores + i * q.stride, dscores + i * q.stride, &dy[i]);
    prefetch_examples(s, first + count, first + count + s->block);
    gs_scorer_backward(s->scorer, &q, dscores, s->dqueries.at, false, s->dprojection.at);
    for (size_t i = 0; i < count; i++) {
        b->sums[GS_SUM_PENALTY] += gs_example_backward(s->gradient, first + i, &dy[i]);
        end_use(s, entity_of(s, first + i, GS_AS_ANCHOR));
        end_use(s, entity_of(s, first + i, GS_AS_ANSWER));
    }
}

static void scatter_candidates(const struct step *s, size_t first, size_t end)
{
    const struct gs_triple_batch *b = &s->p->batch;

    for (size_t j = first; j < end; j++) {
        const struct use use = candidate(s, j);
        float *g = s->scorer->drows.at + j * use.list->table.width;

        candidate_dropout(s, j, g, g);
        if (j < s->p->chunk)
            b->sums[GS_SUM_PENALTY] += gs_add_penalized_slot(b, use.list, use.entry, g);
        else
            gs_row_list_merge(use.list, use.entry, g);
        end_use(s, use);
    }
}

static void train_run(const struct step *s, size_t first, size_t count)
{
    const size_t slice = s->scorer->sparse ? 256 : 48; /* of the candidates */
    const struct gs_query_block all = { .x = s->queries.at, .count = count, .stride = s->stride };
    const bool last = first + count == s->end;

    gs_cpu_poll();
    for (size_t i = 0; i < count; i += s->block)
        train_block(s, first + i, gs_min(s->block, count - i),
                    s->queries.at + i * s->scorer->comparison.width, s->dscores.at + i * s->stride);
    for (size_t j = 0; j < s->scorer->count; j += slice) {
        const size_t end = gs_min(j + slice, s->scorer->count);

        prefetch_negatives(s, j, last ? end : j);
        gs_scorer_backward_rows(s->scorer, &all, s->dscores.at, j, end);
        if (last)
            scatter_candidates(s, j, end);
    }
}

static bool prepare(struct step *s)
{
    const struct gs_sampled_step *p = s->p;
    const size_t candidates = (size_t)p->chunk << p->by_degree;
    const size_t width = p->batch.score.comparison.width;
    struct gs_err err;

    /* An odd number of cache lines, so that a column of scores spreads over the cache. */
    s->stride = (gs_ceil_div(candidates + 1, 16) | 1) * 16;
    s->n_negatives = gs_ceil_div(p->batch.count, p->chunk) * p->chunk;
    if (gs_reserve(&s->negatives, s->n_negatives, &err) < 0 ||
        gs_reserve(&s->queries, s->run * width, &err) < 0 ||
        gs_reserve(&s->dscores, s->run * s->stride, &err) < 0 ||
        gs_reserve(&s->dqueries, s->block * width, &err) < 0 ||
        gs_reserve(&s->scores, s->block * s->stride, &err) < 0 ||
        gs_reserve(&s->examples, s->block, &err) < 0 ||
        gs_reserve(&s->dprojection, p->batch.tables[GS_PROJECTION_TABLE].width, &err) < 0) {
        gs_backend_fail(&err);
        return false;
    }
    return (s->gradient = gs_batch_gradient_get(&p->batch, s->n_negatives)) &&
           (s->scorer = gs_scorer_get(&p->batch.score.comparison, candidates));
}

static void direct_updates(const struct gs_sampled_step *p, struct gs_row_list *lists)
{
    for (int l = 0; l < GS_ROW_LISTS; l++) {
        const enum gs_embedding_id id = l < GS_RELATION_LIST    ? GS_ENTITY_TABLE
                                        : l == GS_RELATION_LIST ? GS_RELATION_TABLE
                                                                : GS_PROJECTION_TABLE;
        const size_t size = p->batch.tables[id].width + 1;

        if (p->updates[id])
            lists[l].updates = p->updates[id] + (l == GS_NEGATIVE_PROJECTIONS ? size : 0);
        lists[l].update_stride = gs_updates_per_row(id) * size;
    }
}

void gs_cpu_sampled_step(const struct gs_sampled_step *p, size_t block, size_t run)
{
    static _Thread_local struct step step;
    struct step *s = &step;
    const bool projected = p->batch.score.comparison.projected;

    s->p = p;
    s->block = projected ? 1 : block; /* each example's gradient of its projection is a slot */
    s->run = run;
    if (!prepare(s))
        return;
    struct gs_row_list *lists = s->gradient->lists;

    s->scorer->sparse = p->loss.least_share > 0;
    direct_updates(p, lists);
    count_uses(s);
    for (s->start = 0; s->start < p->batch.count; s->start = s->end) {
        s->end = gs_min(s->start + p->chunk, p->batch.count);
        if (projected) /* the candidates are then projected once for each relation */
            qsort(s->gradient->examples.at + s->start, s->end - s->start,
                  sizeof *s->gradient->examples.at, gs_triple_example_order);
        gather_candidates(s);
        if (p->loss.form == GS_CORRECTED_SOFTMAX && !weigh_candidates(s))
            return;
        for (size_t first = s->start; first < s->end; first += run)
            train_run(s, first, gs_min(run, s->end - first));
    }
    for (int l = 0; l < GS_ROW_LISTS; l++)
        for (uint32_t e = 0; e < lists[l].map.count; e++)
            if (l >= GS_RELATION_LIST || lists[l].entries.at[e].pending > 0)
                apply(s, (struct use){ &lists[l], e });
}

static void sampled_step(const void *arguments)
{
    enum { BLOCK = 48, LARGE_BLOCK = 120, RUN = 240, CACHE_FLOATS = 100000 };
    const struct gs_sampled_step *p = arguments;
    const size_t floats = ((size_t)p->chunk << p->by_degree) * p->batch.score.comparison.width;

    gs_cpu_sampled_step(p, floats <= CACHE_FLOATS ? BLOCK : LARGE_BLOCK,
                        p->chunk < 2 * RUN ? p->chunk : RUN);
}
GS_OP_ON_ALL(gs_sampled_step, sampled_step);

static void update_rows(const void *arguments, size_t first, size_t rows)
{
    enum { LINE = 16, MOST = 512 }; /* floats to prefetch */
    const struct gs_update_rows *p = arguments;
    const struct gs_embedding *table = &p->table;
    const float *g = p->updates + first * p->updates_per_row * (table->width + 1);

    for (size_t i = first; i < first + rows; i++) {
        const uint32_t next = p->items[gs_min(i + 1, p->rows - 1)];

        __builtin_prefetch(table->squares + next * gs_squares_width(table));
        for (size_t at = 0; at < gs_min(table->width, MOST); at += LINE)
            __builtin_prefetch(table->values + next * table->width + at);
        for (size_t u = 0; u < p->updates_per_row; u++, g += table->width + 1)
            gs_adagrad_row(table, p->items[i], g, g[table->width], p->rate);
    }
}
GS_OP_ON_TILES(gs_update_rows, update_rows);
