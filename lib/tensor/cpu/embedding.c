#include "tensor/cpu/embedding.h"

#include <string.h>

#include "tensor/cpu/compose.h"
#include "tensor/cpu/scorer.h"

enum { ROLES = GS_AS_CANDIDATE };

int gs_triple_example_order(const void *a, const void *b)
{
    const struct gs_triple_example *x = a, *y = b;

    if (x->relation != y->relation)
        return x->relation < y->relation ? -1 : 1;
    return (x->tag > y->tag) - (x->tag < y->tag);
}

static const struct gs_embedding *table_for(const struct gs_triple_batch *b, enum gs_row_role role)
{
    return &b->tables[role == GS_AS_RELATION ? GS_RELATION_TABLE : GS_ENTITY_TABLE];
}

const float *gs_row_dropout(const struct gs_triple_batch *b, enum gs_row_role role, uint64_t tag,
                            float *y, const float *x)
{
    const double probability = role == GS_AS_RELATION ? b->regularization.relation_dropout
                                                      : b->regularization.entity_dropout;

    if (probability == 0)
        return x;
    const struct gs_dropout dropout = gs_dropout(probability);

    gs_kernel.dropout(y, x, table_for(b, role)->width,
                      (uint32_t)gs_random(gs_random(b->key, role), tag), &dropout);
    return y;
}

/* One example's rows as stored, after dropout and after projection, with their gradients. */
struct activations {
    const float *stored[ROLES], *dropped[ROLES], *projected[ROLES];
    float *ddropped[ROLES], *dprojected[ROLES];
    const float *projection;
    struct gs_cpu_composition composition;
};

/* Each piece of the scratch space starts on a cache line. */
static size_t piece_size(const struct gs_triple_batch *b)
{
    const size_t entity = b->tables[GS_ENTITY_TABLE].width;

    return gs_ceil_div(gs_max(entity, b->tables[GS_RELATION_TABLE].width), 16) * 16;
}

size_t gs_example_scratch_size(const struct gs_triple_batch *b)
{
    return (4 * ROLES + 4) * piece_size(b);
}

static const float *row_of(const struct gs_embedding *table, uint32_t row)
{
    const struct gs_rows rows = gs_embedding_rows(table);

    return gs_row(&rows, row);
}

static void activate(struct activations *a, const struct gs_triple_batch *b,
                     const struct gs_triple_example *e, float *scratch)
{
    const struct gs_comparison *c = &b->score.comparison;
    const uint32_t rows[ROLES] = { e->anchor, e->answer, e->relation };
    const size_t piece = piece_size(b);

    a->projection = c->projected ? row_of(&b->tables[GS_PROJECTION_TABLE], e->relation) : NULL;
    for (enum gs_row_role r = 0; r < GS_AS_CANDIDATE; r++, scratch += 4 * piece) {
        a->stored[r] = row_of(table_for(b, r), rows[r]);
        a->projected[r] = a->dropped[r] = gs_row_dropout(b, r, e->tag, scratch, a->stored[r]);
        a->dprojected[r] = a->ddropped[r] = scratch + piece;
        if (a->projection && r != GS_AS_RELATION) {
            gs_project_rows(c, scratch + 2 * piece, a->dropped[r], 1, a->projection);
            a->projected[r] = scratch + 2 * piece;
            a->dprojected[r] = scratch + 3 * piece;
        }
    }
    a->composition = (struct gs_cpu_composition){ &b->score, e->side, a->projected[GS_AS_ANCHOR],
                                                  a->projected[GS_AS_RELATION], scratch };
}

struct gs_example_ends gs_example_forward(const struct gs_triple_batch *b,
                                          const struct gs_triple_example *e, float *query,
                                          float *scratch)
{
    struct activations a;

    activate(&a, b, e, scratch);
    gs_cpu_compose(&a.composition, query);
    return (struct gs_example_ends){ a.projected[GS_AS_ANCHOR], a.projected[GS_AS_ANSWER] };
}

static void compose_queries(const void *arguments)
{
    enum { TILE = 32 };
    const struct gs_compose_queries *p = arguments;
    const struct gs_triple_batch *b = &p->batch;

    GS_PARALLEL_FOR
    for (size_t first = 0; first < b->count; first += TILE) {
        float *scratch = gs_cpu_scratch(gs_example_scratch_size(b), sizeof *scratch);

        for (size_t i = first; scratch && i < gs_min(first + TILE, b->count); i++) {
            gs_example_forward(b, &b->examples[i], p->queries + i * b->score.comparison.width,
                               scratch);
            p->relations[i] = b->examples[i].relation;
        }
    }
}
GS_OP_ON_ALL(gs_compose_queries, compose_queries);

static int open_lists(struct gs_batch_gradient *g, size_t negatives, struct gs_err *err)
{
    static const enum gs_embedding_id table_of[] = { GS_ENTITY_TABLE, GS_ENTITY_TABLE,
                                                     GS_RELATION_TABLE, GS_PROJECTION_TABLE,
                                                     GS_PROJECTION_TABLE };
    const struct gs_triple_batch *b = g->batch;
    const size_t projections = b->score.comparison.projected ? b->count : 0;
    const size_t uses[] = { 2 * b->count, negatives, b->count, projections, projections };

    for (int l = 0; l < GS_ROW_LISTS; l++)
        if (gs_row_list_open(&g->lists[l], &b->tables[table_of[l]], uses[l], err) < 0)
            return -1;
    if (gs_reserve(&g->examples, b->count, err) < 0)
        return -1;
    return gs_reserve(&g->scratch, gs_example_scratch_size(b), err);
}

struct gs_batch_gradient *gs_batch_gradient_get(const struct gs_triple_batch *b, size_t negatives)
{
    static _Thread_local struct gs_batch_gradient gradient;
    struct gs_batch_gradient *g = &gradient;
    struct gs_err err;

    g->batch = b;
    if (open_lists(g, negatives, &err) < 0) {
        gs_backend_fail(&err);
        return NULL;
    }
    for (size_t i = 0; i < b->count; i++) {
        const struct gs_triple_example *e = &b->examples[i];
        uint32_t *entries = g->examples.at[i].entries;

        g->examples.at[i].example = *e;
        entries[GS_AS_ANCHOR] = gs_row_list_add(&g->lists[GS_ENTITY_LIST], e->anchor);
        entries[GS_AS_ANSWER] = gs_row_list_add(&g->lists[GS_ENTITY_LIST], e->answer);
        entries[GS_AS_RELATION] = gs_row_list_add(&g->lists[GS_RELATION_LIST], e->relation);
        for (int l = GS_POSITIVE_PROJECTIONS; b->score.comparison.projected && l < GS_ROW_LISTS;
             l++)
            gs_row_list_add(&g->lists[l], e->relation);
    }
    return g;
}

double gs_add_penalized_slot(const struct gs_triple_batch *b, struct gs_row_list *list,
                             uint32_t entry, const float *g)
{
    const struct gs_regularization *r = &b->regularization;
    const struct gs_penalty penalty = { (float)r->coefficient,
                                        r->regularizer == GS_LP && r->coefficient > 0 ? r->norm
                                                                                      : 0 };

    return r->coefficient * b->batch_size * gs_row_list_add_slot(list, entry, g, penalty);
}

/* Returns the sum of the row's cubed moduli, and adds its gradient times `weight` to g. */
static float cubed_moduli(const struct gs_score_function *f, float *g, const float *row,
                          size_t width, float weight, float *scratch)
{
    if (!f->hypercomplex)
        return gs_kernel.penalize(g, g, row, width, (struct gs_penalty){ weight, 3 }, false).powers;
    const size_t n = width / f->parts;

    gs_cpu_moduli(scratch, row, f->parts, n);
    for (size_t at = 0; at < width; at += n)
        gs_kernel.hadamard(g + at, 3 * weight, scratch, row + at, n, true);
    gs_kernel.hadamard(scratch + n, 1, scratch, scratch, n, false);
    return gs_kernel.measure_pair(GS_DOT, scratch, scratch + n, n);
}

/* A phase stands for a number of modulus 1, and so is left out. */
static double n3_penalty(const struct gs_triple_batch *b, const struct activations *a)
{
    const double coefficient = b->regularization.coefficient;
    const enum gs_row_role end =
        b->score.relation_form == GS_PHASES ? GS_AS_RELATION : GS_AS_CANDIDATE;
    double sum = 0;

    for (enum gs_row_role r = 0; r < end; r++)
        sum += cubed_moduli(&b->score, a->ddropped[r], a->stored[r], table_for(b, r)->width,
                            (float)(coefficient / b->batch_size), a->composition.scratch);
    return coefficient * sum;
}

/* A projection gets one slot from the negatives' scores and one from the positive's. Under a
 * translation the positive's gradients by its two ends are opposite, so adding the answer's
 * gradient to the anchor's leaves the part that comes from the negatives. */
static void projection_backward(struct gs_batch_gradient *g, uint32_t entry,
                                const struct activations *a, float *dprojection)
{
    const struct gs_comparison *c = &g->batch->score.comparison;
    const float *anchor = a->dropped[GS_AS_ANCHOR], *danswer = a->dprojected[GS_AS_ANSWER];
    float *danchor = a->dprojected[GS_AS_ANCHOR], *difference = a->composition.scratch;
    const struct gs_penalty none = { 0 };

    for (enum gs_row_role r = GS_AS_ANCHOR; r <= GS_AS_ANSWER; r++)
        gs_project_rows_backward(c, memset(a->ddropped[r], 0, c->row_width * sizeof(float)),
                                 a->dprojected[r], 1, a->projection);
    gs_kernel.axpy(danchor, 1, danswer, c->width);
    gs_projection_gradient(c, dprojection, anchor, danchor, 1);
    gs_row_list_add_slot(&g->lists[GS_NEGATIVE_PROJECTIONS], entry, dprojection, none);

    gs_kernel.axpby(difference, 1, a->dropped[GS_AS_ANSWER], -1, anchor, c->row_width);
    memset(dprojection, 0, (size_t)c->row_width * c->width * sizeof *dprojection);
    gs_projection_gradient(c, dprojection, difference, danswer, 1);
    gs_row_list_add_slot(&g->lists[GS_POSITIVE_PROJECTIONS], entry, dprojection, none);
}

double gs_example_backward(struct gs_batch_gradient *g, size_t i,
                           const struct gs_example_gradient *dy)
{
    const struct gs_triple_batch *b = g->batch;
    const struct gs_listed_example *e = &g->examples.at[i];
    const struct gs_comparison *c = &b->score.comparison;
    struct gs_row_list *entities = &g->lists[GS_ENTITY_LIST];
    float *as_negative = g->scratch.at + gs_example_scratch_size(b) - piece_size(b);
    struct activations a;

    activate(&a, b, &e->example, g->scratch.at);
    for (enum gs_row_role r = GS_AS_ANCHOR; r <= GS_AS_ANSWER; r++) {
        a.ddropped[r] = gs_row_list_target(entities, e->entries[r], a.ddropped[r]);
        if (!a.projection)
            a.dprojected[r] = a.ddropped[r];
    }
    gs_compare_pair_backward(c, dy->dquery, a.dprojected[GS_AS_ANSWER], dy->query,
                             a.projected[GS_AS_ANSWER], dy->answer.score, dy->answer.gradient);
    if (dy->anchor.gradient != 0)
        gs_compare_pair_backward(c, dy->dquery, as_negative, dy->query, a.projected[GS_AS_ANCHOR],
                                 dy->anchor.score, dy->anchor.gradient);
    gs_cpu_compose_backward(&a.composition, a.dprojected[GS_AS_ANCHOR],
                            a.dprojected[GS_AS_RELATION], dy->dquery);
    if (dy->anchor.gradient != 0)
        gs_kernel.axpy(a.dprojected[GS_AS_ANCHOR], 1, as_negative, c->width);
    if (a.projection)
        projection_backward(g, e->entries[GS_AS_RELATION], &a, dy->dprojection);
    for (enum gs_row_role r = 0; r < GS_AS_CANDIDATE; r++)
        gs_row_dropout(b, r, e->example.tag, a.ddropped[r], a.ddropped[r]);

    const double penalty = b->regularization.regularizer == GS_N3 ? n3_penalty(b, &a) : 0;

    for (enum gs_row_role r = GS_AS_ANCHOR; r <= GS_AS_ANSWER; r++)
        gs_row_list_merge(entities, e->entries[r], a.ddropped[r]);
    return penalty + gs_add_penalized_slot(b, &g->lists[GS_RELATION_LIST],
                                           e->entries[GS_AS_RELATION], a.ddropped[GS_AS_RELATION]);
}
