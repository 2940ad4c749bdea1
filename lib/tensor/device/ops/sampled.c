#include "base/random.h"
#include "tensor/device/ops/embedding.h"

static void draw_batch(const void *arguments)
{
    const struct gs_draw_batch *p = arguments;
    const struct gs_negative_sampler *s = &p->sampler;

    GS_LAUNCH(draw_batch, gs_groups_for(gs_max(p->count, p->n_negatives)), p->examples, p->count,
              p->triples, p->weights, p->n_triples, p->key, p->position, p->both_sides,
              (uint32_t)p->side, p->inverses, p->negatives, p->n_negatives, p->negatives_key,
              (uint32_t)s->source, s->chunk, s->entities, s->first, s->held, s->n_halo, s->halo);
}

static void draw_batch_example(struct gs_example *e)
{
    for (uint32_t i = 0; i < 4; i++) {
        struct gs_draw_batch p = { .count = gs_example_size(e, 30, 300),
                                   .n_triples = gs_example_size(e, 11, 5000),
                                   .key = gs_example_random(e),
                                   .position = 7,
                                   .both_sides = i > 1,
                                   .side = i % 2,
                                   .inverses = i % 2 * 50,
                                   .n_negatives = gs_example_size(e, 30, 300),
                                   .negatives_key = gs_example_random(e) };

        p.examples = gs_example_bytes(e, NULL, p.count, sizeof *p.examples);
        p.triples = gs_example_indices(e, 3 * p.n_triples, 50);
        p.weights = i % 3 ? gs_example_floats(e, p.n_triples) : NULL;
        p.negatives = gs_example_indices(e, p.n_negatives, 1);
        p.sampler =
            (struct gs_negative_sampler){ i % 3, 3, 50, 10, 20, 5, gs_example_indices(e, 5, 10) };
        gs_backend->run(&gs_draw_batch_op, &p);
    }
}

static void sampled_step(const void *arguments)
{
    const struct gs_sampled_step *p = arguments;
    const struct gs_triple_batch *b = &p->batch;
    const struct gs_comparison *c = &b->score.comparison;
    const size_t chunks = gs_ceil_div(b->count, p->chunk), padded = chunks * p->chunk;
    const size_t n = (size_t)p->chunk << p->by_degree;
    const uint32_t team = gs_team_for(gs_max(32, gs_max(n, c->width) / 4));
    float *queries = gs_device_scratch(padded * c->width, sizeof(float));
    uint32_t *relations = gs_device_scratch(padded, sizeof *relations);
    float *dqueries = gs_device_scratch(padded * c->width, sizeof(float));
    float *danswers = gs_device_scratch(b->count * c->width, sizeof(float));
    float *dcandidates = gs_device_scratch(chunks * n * c->row_width, sizeof(float));
    float *dprojections =
        gs_device_scratch(padded * b->tables[GS_PROJECTION_TABLE].width, sizeof(float));
    const struct gs_device_step s = gs_device_step_forward(b, p, queries, relations);
    const struct gs_queries q = { *c, padded, queries,
                                  gs_embedding_rows(&b->tables[GS_PROJECTION_TABLE]), relations };
    struct gs_device_pairs pairs = gs_device_pairs(&q, chunks, n, false);

    const bool corrected = p->loss.form == GS_CORRECTED_SOFTMAX;
    uint32_t *ids = corrected ? gs_device_scratch(chunks * n, sizeof *ids) : NULL;
    float *danchors = corrected ? gs_device_scratch(b->count * c->width, sizeof(float)) : NULL;
    float *log_weights = corrected ? gs_device_scratch(chunks * n, sizeof(float)) : NULL;

    if (corrected)
        GS_LAUNCH(weigh_candidates, gs_ceil_div(chunks * n * 32, GS_GROUP), ids, log_weights,
                  p->drawn_examples, p->drawn_negatives, b->count, chunks * n, p->chunk,
                  p->by_degree, p->loss.shift, 32);
    pairs.rows = s.candidates;
    pairs.scores = gs_device_scratch(padded * n, sizeof(float));
    gs_device_pairs_forward(&pairs);
    GS_LAUNCH(sampled_loss, gs_ceil_div(padded * team, GS_GROUP), pairs.scores, dqueries, danswers,
              danchors, s.terms + gs_first_relation_use(&s) * GS_SUMS, queries, s.ends,
              p->drawn_examples, ids, log_weights, b->count, padded, p->chunk, p->by_degree,
              c->width, (uint32_t)c->measure, c->limit,
              (uint32_t)(corrected ? GS_SAMPLED_SOFTMAX : p->loss.form), p->loss.hinge,
              p->loss.shift, p->loss.margin, p->loss.temperature, p->loss.least_share,
              gs_random(b->key, GS_AS_SCORES), b->batch_size, team);
    gs_device_pairs_backward(&pairs, dqueries, dcandidates, dprojections, false);
    gs_device_step_backward(&s, &(struct gs_device_gradients){ dqueries, danswers, danchors,
                                                               dcandidates, dprojections, NULL });
}

static void sampled_step_example(struct gs_example *e)
{
    static const enum gs_loss_form forms[GS_EXAMPLE_BATCHES] = {
        GS_POINTWISE, GS_CORRECTED_SOFTMAX, GS_SAMPLED_SOFTMAX, GS_CORRECTED_SOFTMAX,
        GS_PAIRWISE,  GS_PAIRWISE,          GS_POINTWISE
    };

    for (unsigned kind = 0; kind < GS_EXAMPLE_BATCHES; kind++) {
        struct gs_sampled_step p = { .batch = gs_example_batch(e, kind, NULL),
                                     .loss = { forms[kind], kind == 4 || kind == 6, 0.5F, 1.5F,
                                               .temperature = kind < 3 ? 0.7F : 0 },
                                     .chunk = (uint32_t)gs_example_size(e, 3, 40),
                                     .by_degree = kind % 4 > 1 };
        const struct gs_embedding *entities = &p.batch.tables[GS_ENTITY_TABLE];
        const size_t n = gs_ceil_div(p.batch.count, p.chunk) * p.chunk;
        uint32_t negatives[80];

        if (forms[kind] == GS_CORRECTED_SOFTMAX && !p.batch.score.comparison.projected)
            p.loss.least_share = 0.1F;
        for (size_t i = 0; i < n; i++) {
            negatives[i] = (uint32_t)(gs_example_random(e) % (entities->count + 1));
            negatives[i] += negatives[i] == entities->count ? entities->n_fetched - 1 : 0;
        }
        p.drawn_negatives = p.negatives = gs_example_bytes(e, negatives, n, sizeof *negatives);
        p.drawn_examples = p.batch.examples;
        for (enum gs_embedding_id id = 0; id < GS_EMBEDDINGS && p.batch.tables[id].width; id++)
            p.updates[id] = gs_example_floats(e, p.batch.tables[id].n_fetched *
                                                     gs_update_width(&p.batch.tables[id], id));
        gs_backend->run(&gs_sampled_step_op, &p);
    }
}

static void update_rows(const void *arguments)
{
    const struct gs_update_rows *p = arguments;
    const struct gs_embedding *t = &p->table;
    const uint32_t team = gs_team_for(t->width),
                   *order = gs_device_order(p->items, p->rows, t->count);

    GS_LAUNCH(update_rows, gs_ceil_div(p->rows * team, GS_GROUP), t->values, t->squares, t->width,
              p->updates, p->updates_per_row, p->items, order, p->rows,
              t->adagrad == GS_ROW_ADAGRAD, p->rate, team);
}

static void update_rows_example(struct gs_example *e)
{
    for (unsigned i = 0; i < 2; i++) {
        struct gs_update_rows p = { gs_example_size(e, 9, 40) + 14 * (size_t)i, 2 - i,
                                    .table = { gs_example_size(e, 5, 300), 12, .adagrad = i },
                                    .rate = 0.5F };

        p.table.values = gs_example_floats(e, p.table.count * p.table.width);
        p.table.squares =
            gs_example_between(e, p.table.count * gs_squares_width(&p.table), 0.5F, 1);
        p.items = gs_example_indices(e, p.rows, p.table.count);
        p.updates = gs_example_between(e, p.rows * p.updates_per_row * (p.table.width + 1), 0, 1);
        gs_backend->run(&gs_update_rows_op, &p);
    }
}

const struct gs_device_op gs_device_sampled[] = {
    { &gs_draw_batch_op, draw_batch, draw_batch_example },
    { &gs_sampled_step_op, sampled_step, sampled_step_example },
    { &gs_update_rows_op, update_rows, update_rows_example },
    { 0 },
};
