#include "tensor/device/ops/embedding.h"

#include <string.h>

#include "tensor/product.h"

/* What is the same in every step of a run. embedding.cl has the same struct. */
struct description {
    uint32_t composition, width, row_width, relation_width, projected;
    uint32_t parts, hypercomplex, relation_form, n_terms;
    uint32_t lp_power, entity_threshold, relation_threshold;
    float phase_scale, lp_weight, n3_weight, batch_size, entity_scale, relation_scale;
    struct {
        float factor;
        uint32_t head, relation, tail;
    } terms[GS_MAX_TERMS];
};

/* The batch's description in a buffer. It is copied only when it changes. */
static const struct description *describe(const struct gs_triple_batch *b)
{
    static struct description last, *buffer;
    const struct gs_score_function *f = &b->score;
    const struct gs_regularization *r = &b->regularization;
    const struct gs_dropout entity = gs_dropout(r->entity_dropout),
                            relation = gs_dropout(r->relation_dropout);
    const bool lp = r->regularizer == GS_LP && r->coefficient > 0;
    struct description d = { f->composition,
                             f->comparison.width,
                             f->comparison.row_width,
                             (uint32_t)b->tables[GS_RELATION_TABLE].width,
                             f->comparison.projected,
                             f->parts,
                             f->hypercomplex,
                             f->relation_form,
                             .lp_power = lp ? r->norm : 0,
                             entity.threshold,
                             relation.threshold,
                             .phase_scale = f->phase_scale,
                             (float)r->coefficient,
                             .n3_weight = r->regularizer == GS_N3
                                              ? (float)(r->coefficient / b->batch_size)
                                              : 0,
                             .batch_size = (float)b->batch_size,
                             entity.scale,
                             relation.scale };
    struct gs_err err;

    for (const struct gs_product_term *t = f->terms; t->factor != 0; t++, d.n_terms++) {
        d.terms[d.n_terms].factor = t->factor;
        d.terms[d.n_terms].head = t->head;
        d.terms[d.n_terms].relation = t->relation;
        d.terms[d.n_terms].tail = t->tail;
    }
    if (!buffer && !(buffer = gs_buffer_alloc(1, sizeof d, &err)))
        gs_backend_fail(&err);
    if (buffer && memcmp((const char *)&d, (const char *)&last, sizeof d) != 0)
        gs_copy(buffer, memcpy(&last, &d, sizeof d), sizeof d);
    return buffer;
}

/* Enough threads for a row to be read in a few rounds. */
static uint32_t team_of(size_t width)
{
    return gs_team_for(width > 1024 ? width : gs_max(32, width / 4));
}

static uint32_t all_rows(const struct gs_embedding *table)
{
    return table->count + table->n_fetched;
}

struct gs_device_step gs_device_step_forward(const struct gs_triple_batch *b,
                                             const struct gs_sampled_step *sampled, float *queries,
                                             uint32_t *relations)
{
    const struct gs_comparison *c = &b->score.comparison;
    const uint32_t chunk = sampled ? sampled->chunk : 1, team = team_of(c->width);
    const bool by_degree = sampled && sampled->by_degree;
    struct gs_device_step s = { b, sampled, .padded = gs_ceil_div(b->count, chunk) * chunk };

    s.n_negatives = sampled ? s.padded : 0;
    s.n_candidates = s.n_negatives << by_degree;
    s.rows = gs_device_scratch(3 * b->count + s.n_negatives, sizeof *s.rows);
    s.terms = gs_device_scratch(3 * b->count + s.n_negatives, sizeof(float[GS_SUMS]));
    s.ends = gs_device_scratch(2 * b->count * c->width, sizeof(float));
    s.candidates = gs_device_scratch(s.n_candidates * c->row_width, sizeof(float));
    GS_LAUNCH(examples_forward, gs_ceil_div((s.padded + s.n_candidates) * team, GS_GROUP), queries,
              relations, s.rows, s.ends, s.candidates, describe(b),
              gs_embedding_rows(&b->tables[GS_ENTITY_TABLE]),
              gs_embedding_rows(&b->tables[GS_RELATION_TABLE]),
              gs_embedding_rows(&b->tables[GS_PROJECTION_TABLE]), b->examples,
              sampled ? sampled->negatives : NULL, b->count, s.n_negatives, chunk, by_degree,
              all_rows(b->tables), b->key, team);
    return s;
}

const uint32_t *gs_device_order(const uint32_t *keys, size_t n, size_t bound)
{
    enum { TEAM = 32 };
    uint32_t *order = gs_device_scratch(n, sizeof *order);

    /* Comparing all pairs takes one launch. Examples must reach both ways. */
    if (n <= (gs_launcher.checking ? 14U : 1U << 14))
        GS_LAUNCH(order_by_pairs, gs_ceil_div(n * TEAM, GS_GROUP), order, keys, n, TEAM);
    else
        gs_device_sort(gs_device_scratch(bound + 1, sizeof(uint64_t)), order, keys, n, bound, NULL,
                       0);
    return order;
}

/* How the uses of a row become its update; embedding.cl has the same. */
enum merging { SEPARATE, MERGED, MERGED_AND_PENALIZED };

/* The gradients of one table's uses, with their mean squares. */
struct uses {
    enum gs_embedding_id table;
    size_t list; /* of the table's updates */
    float *gradients, *mean_squares;
};

static struct uses uses_of(const struct gs_device_step *s, enum gs_embedding_id table, size_t list)
{
    const size_t count = table == GS_ENTITY_TABLE ? gs_first_relation_use(s) : s->batch->count;

    return (struct uses){ table, list,
                          gs_device_scratch(count * s->batch->tables[table].width, sizeof(float)),
                          gs_device_scratch(count, sizeof(float)) };
}

static void update(const struct gs_device_step *s, const struct uses *u, const uint32_t *order,
                   const float *deferred)
{
    const struct gs_triple_batch *b = s->batch;
    const struct gs_embedding *table = &b->tables[u->table];
    const bool entities = u->table == GS_ENTITY_TABLE;
    const size_t first = entities ? 0 : gs_first_relation_use(s),
                 count = entities ? gs_first_relation_use(s) : b->count;
    const uint32_t merging = entities ? MERGED_AND_PENALIZED : s->sampled ? SEPARATE : MERGED;
    const uint32_t team = gs_team_for(entities ? team_of(table->width) : table->width);
    float *updates = s->sampled ? s->sampled->updates[u->table] : NULL;

    GS_LAUNCH(update_used_rows, gs_ceil_div(count * team, GS_GROUP), gs_embedding_rows(table),
              table->squares, updates ? updates + u->list * (table->width + 1) : NULL, s->terms,
              u->gradients, u->mean_squares, deferred, describe(b), s->rows, order, first, count,
              entities ? 2 * b->count : SIZE_MAX, entities ? 0 : all_rows(b->tables),
              gs_update_width(table, u->table), merging, table->adagrad == GS_ROW_ADAGRAD, b->rate,
              team);
}

void gs_device_step_backward(const struct gs_device_step *s, const struct gs_device_gradients *dy)
{
    const struct gs_triple_batch *b = s->batch;
    const bool projected = b->score.comparison.projected;
    const size_t n_uses = gs_first_relation_use(s) + b->count;
    const uint32_t team = team_of(gs_max(b->tables->width, b->tables[GS_RELATION_TABLE].width));
    const struct uses entities = uses_of(s, GS_ENTITY_TABLE, 0),
                      relations = uses_of(s, GS_RELATION_TABLE, 0);
    const struct uses positive = uses_of(s, GS_PROJECTION_TABLE, 0),
                      negative = uses_of(s, GS_PROJECTION_TABLE, 1);

    GS_LAUNCH(examples_backward, gs_ceil_div((b->count + s->n_negatives) * team, GS_GROUP),
              entities.gradients, entities.mean_squares, relations.gradients,
              relations.mean_squares, s->terms, dy->dqueries, dy->danswers, dy->danchors,
              dy->dcandidates, s->ends, describe(b), gs_embedding_rows(&b->tables[GS_ENTITY_TABLE]),
              gs_embedding_rows(&b->tables[GS_RELATION_TABLE]),
              gs_embedding_rows(&b->tables[GS_PROJECTION_TABLE]), b->examples, s->rows, b->count,
              s->n_negatives, s->sampled ? s->sampled->chunk : 1, s->n_candidates > s->n_negatives,
              b->key, team);
    if (projected)
        GS_LAUNCH(projections_backward, b->count, positive.gradients, positive.mean_squares,
                  negative.gradients, negative.mean_squares, dy->dqueries, dy->danswers,
                  dy->danchors, dy->dprojections, describe(b),
                  gs_embedding_rows(&b->tables[GS_ENTITY_TABLE]), b->examples, b->key);

    const uint32_t *order = gs_device_order(
        s->rows, n_uses, (size_t)all_rows(b->tables) + all_rows(&b->tables[GS_RELATION_TABLE]));

    update(s, &entities, order, dy->deferred);
    update(s, &relations, order, NULL);
    if (projected && dy->danswers)
        update(s, &positive, order, NULL);
    if (projected)
        update(s, &negative, order, NULL);
    GS_LAUNCH(add_terms, GS_SUMS, b->sums, s->terms, n_uses, gs_first_relation_use(s));
}

static void compose_queries(const void *arguments)
{
    const struct gs_compose_queries *p = arguments;

    gs_device_step_forward(&p->batch, NULL, p->queries, p->relations);
}

enum { HELD = 9, FETCHED = 3, RELATIONS = 3, MOST = 30 };

static struct gs_embedding example_table(struct gs_example *e, uint32_t count, uint32_t fetched,
                                         size_t width, unsigned kind)
{
    struct gs_embedding t = { width, count, fetched, .adagrad = kind % 2 };

    t.values = gs_example_floats(e, count * width);
    t.fetched = gs_example_floats(e, fetched * width);
    t.squares = gs_example_between(e, count * gs_squares_width(&t), 0.5F, 1);
    return t;
}

struct gs_triple_batch gs_example_batch(struct gs_example *e, unsigned kind, size_t *runs)
{
    static const struct gs_score_function functions[GS_EXAMPLE_BATCHES] = {
        { GS_PRODUCTS, { GS_DOT, .limit = 1 }, .parts = 1, .terms = { { 1, 0, 0, 0 } } },
        { GS_PRODUCTS,
          { .measure = GS_DOT },
          .parts = 2,
          true,
          GS_UNIT_MODULUS,
          .terms = { { 1, 0, 1, 1 }, { -0.5F, 1, 0, 0 }, { 1, 1, 1, 1 } } },
        { GS_PRODUCTS,
          { .measure = GS_MODULI },
          .parts = 2,
          true,
          GS_PHASES,
          1.5F,
          { { 1, 0, 1, 1 }, { -1, 1, 0, 0 } } },
        { GS_TRANSLATION, .comparison.measure = GS_L2 },
        { GS_TRANSLATION, .comparison.measure = GS_L1 },
        { GS_LINEAR_MAP, .comparison.measure = GS_DOT },
        { GS_TRANSLATION, .comparison = { GS_L1, .projected = true } },
    };
    struct gs_triple_batch b = { functions[kind], .count = gs_example_size(e, kind ? 2 : 5, MOST),
                                 .key = gs_example_random(e), .batch_size = 8, .rate = 0.5F };
    struct gs_comparison *c = &b.score.comparison;
    const bool matrices = c->projected || b.score.composition == GS_LINEAR_MAP;
    struct gs_triple_example examples[MOST];
    struct gs_err err;

    if (c->projected && gs_backend->host_memory && gs_products_init(&err) < 0)
        gs_backend_fail(&err);
    c->width = (uint32_t)(gs_example_size(e, 3, matrices ? 7 : 70) * gs_max(1, b.score.parts));
    c->row_width = c->width + c->projected;
    b.regularization =
        (struct gs_regularization){ kind % 4 == 1 || kind == 2 ? GS_N3 : GS_LP, 2 + kind % 2, 0.02,
                                    kind < 4 ? 0.25 : 0, kind % 3 * 0.1 };
    b.tables[GS_ENTITY_TABLE] = example_table(e, HELD, FETCHED, c->row_width, kind);
    b.tables[GS_RELATION_TABLE] = example_table(
        e, RELATIONS - 1, 1,
        b.score.composition == GS_LINEAR_MAP ? c->width * c->width
                                             : c->width >> (b.score.relation_form == GS_PHASES),
        kind);
    if (c->projected)
        b.tables[GS_PROJECTION_TABLE] =
            example_table(e, RELATIONS - 1, 1, (size_t)c->row_width * c->width, kind);
    for (uint32_t i = 0; i < b.count; i++) {
        const uint64_t bits = gs_example_random(e);

        /* The last fetched entity is left for negatives. */
        examples[i] =
            (struct gs_triple_example){ (uint32_t)(bits % (HELD + 2)),
                                        (uint32_t)(runs ? i * RELATIONS / b.count : bits >> 8) %
                                            RELATIONS,
                                        (uint32_t)((bits >> 16) % (HELD + 2)),
                                        bits >> 63,
                                        0.5F + (float)(i % 3),
                                        i };
    }
    if (runs)
        *runs = c->projected ? gs_min(b.count, RELATIONS) : 0;
    b.examples = gs_example_bytes(e, examples, b.count, sizeof *examples);
    b.sums = gs_example_doubles(e, GS_SUMS);
    return b;
}

static void compose_queries_example(struct gs_example *e)
{
    for (unsigned kind = 0; kind < GS_EXAMPLE_BATCHES; kind++) {
        struct gs_compose_queries p = { .batch = gs_example_batch(e, kind, NULL) };

        p.queries = gs_example_floats(e, p.batch.count * p.batch.score.comparison.width);
        p.relations = gs_example_indices(e, p.batch.count, 1);
        gs_backend->run(&gs_compose_queries_op, &p);
    }
}

const struct gs_device_op gs_device_embedding[] = {
    { &gs_compose_queries_op, compose_queries, compose_queries_example },
    { 0 },
};
