#include "tensor/device/ops/pairs.h"
#include "tensor/sparse.h"

/* Goes over the candidates a slab at a time. */
struct sweep {
    struct gs_device_pairs pairs;
    const struct gs_candidate_rows *candidates;
    size_t first, slab;
    float *gathered;
};

static struct sweep begin(const struct gs_queries *q, const struct gs_candidate_rows *c)
{
    const size_t width = q->comparison.row_width;
    const size_t floats =
        gs_launcher.checking ? 70 * q->count : 1 << 25; /* examples have slabs too */
    const size_t slab = gs_device_slab(q, gs_min(c->count, (1 << 25) / width), floats);
    struct sweep s = { gs_device_pairs(q, 1, slab, true), c, .slab = slab };

    s.pairs.n = 0;
    s.pairs.scores = gs_device_scratch(q->count * slab, sizeof(float));
    s.gathered = c->items ? gs_device_scratch(slab * width, sizeof(float)) : NULL;
    return s;
}

/* Score the next slab, if there is one. */
static bool next(struct sweep *s, const struct gs_lists *excluded)
{
    const struct gs_candidate_rows *c = s->candidates;
    const size_t width = s->pairs.comparison.row_width;

    s->first += s->pairs.n;
    if ((s->pairs.n = gs_min(s->slab, c->count - s->first)) == 0)
        return false;
    if (c->items)
        GS_RUN(gs_gather, s->pairs.n, s->gathered, gs_rows_of(c->table, width), c->items + s->first,
               1, false);
    s->pairs.rows = c->items ? s->gathered : c->table + s->first * width;
    gs_device_pairs_forward(&s->pairs);
    if (excluded)
        GS_LAUNCH(filter_scores, s->pairs.m, s->pairs.scores, s->pairs.n, c->items, s->first,
                  *excluded);
    return true;
}

static void score_all(const void *arguments)
{
    const struct gs_score_all *p = arguments;

    for (struct sweep s = begin(&p->queries, &p->candidates); next(&s, NULL);)
        GS_LAUNCH(place_scores, gs_groups_for(s.pairs.m * s.pairs.n), p->scores + s.first,
                  p->candidates.count, s.pairs.scores, s.pairs.queries, s.pairs.rows, s.pairs.m,
                  s.pairs.n, p->queries.comparison.width, (uint32_t)p->normalization);
}

static void score_answers(const void *arguments)
{
    enum { TEAM = 32 };
    const struct gs_score_answers *p = arguments;
    const struct gs_queries *q = &p->queries;
    const struct gs_rows projections =
        q->comparison.projected ? q->projections : (struct gs_rows){ 0 };

    GS_LAUNCH(score_answers, gs_groups_for(p->rows * TEAM), p->scores, q->x, p->rows, TEAM,
              q->comparison.width, p->table, projections, q->projection_ids, p->starts, p->answers,
              (uint32_t)q->comparison.measure, q->comparison.limit);
}

static void count_rivals(const void *arguments)
{
    const struct gs_count_rivals *p = arguments;
    const struct gs_filtered_queries *f = &p->among;

    gs_zero(p->counts, (2 * p->n_answers + 1) * sizeof *p->counts);
    for (struct sweep s = begin(&f->queries, &f->candidates); next(&s, &f->excluded);)
        GS_LAUNCH(count_rivals, p->n_answers, p->counts, s.pairs.scores, s.pairs.m, s.pairs.n,
                  f->candidates.items, s.first, p->starts, p->answers, p->answer_scores);
}

static void select_best(const void *arguments)
{
    const struct gs_select_best *p = arguments;
    const struct gs_filtered_queries *f = &p->among;
    const size_t size = f->queries.count * p->k * sizeof *p->hits;
    uint64_t *earlier = gs_device_scratch(size, 1);
    struct sweep s = begin(&f->queries, &f->candidates);

    /* Even without candidates there is one launch, which finds no hits. */
    while (next(&s, &f->excluded) || s.first == 0) {
        if (s.first > 0)
            gs_copy(earlier, p->hits, size);
        GS_LAUNCH(select_best, s.pairs.m, p->hits, earlier, p->k, s.pairs.scores, s.pairs.n,
                  f->candidates.items, s.first, p->ids);
        if (s.pairs.n == 0)
            break;
    }
}

enum { KINDS = 5, ROWS = 90, MOST = 70, WIDEST = 20 };

/* Halves of small integers, whose sums are exact and often tie. */
static float *halves(struct gs_example *e, size_t count, size_t zeros_from, size_t width)
{
    float values[ROWS * WIDEST];

    for (size_t i = 0; i < count; i++)
        values[i] = i % width < zeros_from ? (float)(gs_example_random(e) % 5) / 2 - 1 : 0;
    return gs_example_floats_from(e, values, count);
}

/* A kind is a measure, or the projected one. If `exact`, the roots of GS_MODULI are. */
static struct gs_filtered_queries example(struct gs_example *e, unsigned kind, bool exact)
{
    const size_t count = gs_example_size(e, 3, MOST);
    const bool projected = kind == KINDS - 1;
    const uint32_t width = (uint32_t)gs_example_size(e, 9, WIDEST / 2)
                           << (kind == GS_MODULI || kind == GS_L2);
    const size_t used = exact && kind == GS_MODULI ? width / 2 : width;
    const struct gs_comparison comparison = { .measure = projected ? GS_L1 : kind,
                                              .limit = kind == GS_DOT ? 2 : 0,
                                              .projected = projected,
                                              .width = width,
                                              .row_width = projected ? 5 : width };
    struct gs_filtered_queries f = { .queries = { comparison, count,
                                                  .x = halves(e, count * width, used, width) } };
    uint32_t items[ROWS], n = 0;
    uint64_t offsets[MOST + 1] = { 0 };
    uint32_t excluded[MOST * 4];

    if (projected) {
        f.queries.projections =
            gs_rows_of(halves(e, (size_t)3 * 5 * width, 1, 1), (size_t)5 * width);
        f.queries.projection_ids = gs_example_indices(e, count, 3);
    }
    for (uint32_t row = 0; row < ROWS; row++)
        if (gs_example_random(e) % 4)
            items[n++] = row;
    f.candidates = (struct gs_candidate_rows){
        kind % 2 ? gs_example_size(e, 30, n) : gs_example_size(e, kind ? 30 : ROWS, ROWS),
        halves(e, (size_t)ROWS * f.queries.comparison.row_width, used, width),
        kind % 2 ? gs_example_bytes(e, items, n, sizeof *items) : NULL
    };
    for (size_t i = 0; i < count; i++) {
        offsets[i + 1] = offsets[i] + (i + 3) % 5;
        for (uint32_t j = 0; j < (i + 3) % 5; j++)
            excluded[offsets[i] + j] = 22 * j + (uint32_t)(gs_example_random(e) % 22);
    }
    f.excluded.offsets = gs_example_bytes(e, offsets, count + 1, sizeof *offsets);
    f.excluded.items = gs_example_bytes(e, excluded, offsets[count], sizeof *excluded);
    return f;
}

static void score_all_example(struct gs_example *e)
{
    for (unsigned i = 0; i < KINDS + 2; i++) {
        const struct gs_filtered_queries f = example(e, i < KINDS ? i : GS_DOT, false);

        GS_RUN(gs_score_all, gs_example_floats(e, f.queries.count * f.candidates.count), f.queries,
               f.candidates, i < KINDS ? GS_UNNORMALIZED : i - KINDS + GS_COSINE);
    }
}

/* Some queries have no answer, and some two. */
static struct gs_count_rivals answered(struct gs_example *e, unsigned kind, bool exact)
{
    struct gs_count_rivals p = { .among = example(e, kind, exact) };
    const struct gs_queries *q = &p.among.queries;
    uint32_t starts[MOST + 1] = { 0 };

    for (uint32_t i = 0; i < q->count; i++)
        starts[i + 1] = starts[i] + (i + 1) % 3;
    p.n_answers = starts[q->count];
    p.starts = gs_example_bytes(e, starts, q->count + 1, sizeof *starts);
    p.answers = gs_example_indices(e, p.n_answers, ROWS);

    float *scores = gs_example_floats(e, p.n_answers);

    GS_RUN(gs_score_answers, q->count, scores, *q,
           gs_rows_of(p.among.candidates.table, q->comparison.row_width), p.starts, p.answers);
    p.answer_scores = scores;
    return p;
}

static void score_answers_example(struct gs_example *e)
{
    for (unsigned kind = 0; kind < KINDS; kind++)
        answered(e, kind, false);
}

static void count_rivals_example(struct gs_example *e)
{
    for (unsigned kind = 0; kind < KINDS; kind++) {
        struct gs_count_rivals p = answered(e, kind, true);

        p.counts = gs_example_bytes(e, NULL, 2 * p.n_answers + 1, sizeof *p.counts);
        gs_backend->run(&gs_count_rivals_op, &p);
    }
}

/* Roots may differ in their last bit, which would show in a hit. */
static void select_best_example(struct gs_example *e)
{
    static const unsigned kinds[] = { GS_DOT, GS_L1, KINDS - 1 };
    uint32_t ids[ROWS];

    for (uint32_t row = 0; row < ROWS; row++)
        ids[row] = 7 * row % ROWS;
    for (size_t i = 0; i < GS_COUNT(kinds); i++) {
        struct gs_select_best p = { example(e, kinds[i], true), .k = gs_example_size(e, 3, ROWS) };

        p.among.candidates.count = i == 1 ? 2 : p.among.candidates.count;
        p.ids = i ? NULL : gs_example_bytes(e, ids, ROWS, sizeof *ids);
        p.hits = gs_example_bytes(e, NULL, p.among.queries.count * p.k, sizeof *p.hits);
        gs_backend->run(&gs_select_best_op, &p);
    }
}

const struct gs_device_op gs_device_ranking[] = {
    { &gs_score_all_op, score_all, score_all_example },
    { &gs_score_answers_op, score_answers, score_answers_example },
    { &gs_count_rivals_op, count_rivals, count_rivals_example },
    { &gs_select_best_op, select_best, select_best_example },
    { 0 },
};
