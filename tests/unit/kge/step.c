/* One step of training: against DGL-KE's own numbers, and against the formulas. */
#include "kge/model.h"
#include "reference.h"
#include "tensor/cpu/sampled.h"
#include "tensor/cpu/scorer.h"
#include "tensor/one_vs_all.h"
#include "tensor/product.h"

enum { MOST_EXAMPLES = 16 };

struct trial {
    const char *name; /* of the model */
    struct gs_kge_model model;
    struct gs_sampled_loss loss;
    struct gs_regularization regularization;
    enum gs_adagrad adagrad;
    uint32_t examples, batch_size, chunk; /* a chunk of 0 is 1vsAll */
    bool by_degree;
};

/* A trial's step, and all that it points to. */
struct rig {
    struct gs_sampled_step step;
    float values[GS_EMBEDDINGS][MOST_SLOTS * MOST_FLOATS],
        squares[GS_EMBEDDINGS][MOST_SLOTS * MOST_FLOATS];
    struct gs_triple_example examples[MOST_EXAMPLES];
    uint32_t negatives[MOST_SLOTS];
    double sums[GS_SUMS];
};

static struct gs_kge_model shape(const struct trial *t)
{
    struct gs_kge_model m = t->model;

    while (strcmp(gs_kge_model_types[m.kind]->name, t->name) != 0)
        m.kind++;
    if (gs_kge_model_types[m.kind]->score.relation_form == GS_PHASES) {
        m.double_ent = true;
        m.hidden_dim /= 2;
    }
    must(gs_kge_shape(&m, &err));
    return m;
}

static void build(struct rig *r, const struct trial *t, float squares)
{
    const struct gs_kge_model m = shape(t);

    *r = (struct rig){ .step = { { m.score, .count = t->examples, r->examples, t->regularization, 5,
                                   t->batch_size, .sums = r->sums },
                                 t->loss,
                                 t->chunk,
                                 t->by_degree,
                                 .negatives = r->negatives } };
    r->step.loss.shift = t->loss.form == GS_CORRECTED_SOFTMAX ? 1.25F : m.shift;
    r->step.drawn_examples = r->examples;
    r->step.drawn_negatives = r->negatives;
    for (enum gs_embedding_id id = 0; id < GS_EMBEDDINGS; id++) {
        const uint32_t rows = (uint32_t)gs_kge_tensor(&m, id).shape[0];
        const double radius = id == GS_PROJECTION_TABLE ? 1 : m.radius;

        r->step.batch.tables[id] =
            (struct gs_embedding){ m.widths[id], rows, .values = r->values[id],
                                   .adagrad = t->adagrad, r->squares[id] };
        for (size_t i = 0; i < rows * m.widths[id]; i++) {
            r->values[id][i] = (float)(radius * (2 * gs_uniform(gs_random(7 + id, i)) - 1));
            r->squares[id][i] = squares;
        }
    }
    for (uint32_t i = 0; i < t->examples; i++) {
        r->examples[i] =
            gs_triple_example((uint32_t)gs_below(gs_random(1, i), m.entities), i / 2 % 2,
                              (uint32_t)gs_below(gs_random(2, i), m.entities),
                              i % 3 ? GS_TAIL : GS_HEAD, gs_kge_inverses(&m));
        r->examples[i].weight = 0.5F + (float)(i % 4);
        r->examples[i].tag = i;
    }
    if (t->chunk == 0)
        qsort(r->examples, t->examples, sizeof *r->examples, gs_triple_example_order);
    for (uint32_t d = 0; d < MOST_SLOTS; d++)
        r->negatives[d] = (uint32_t)gs_below(gs_random(3, d), m.entities);
}

static void step_one_vs_all(const struct gs_triple_batch *b)
{
    static float queries[MOST_EXAMPLES * MOST_FLOATS], dqueries[2 * MOST_EXAMPLES * MOST_FLOATS];
    static float deferred[2 * MOST_EXAMPLES * MOST_FLOATS], cache[MOST_EXAMPLES * GS_SCORER_STRIDE];
    static uint32_t relations[MOST_EXAMPLES], keys[MOST_SLOTS];
    static struct gs_partial_softmax softmaxes[MOST_EXAMPLES];

    /* The scores of one tile are kept, and those of the next are not. */
    struct gs_one_vs_all p = {
        { *b, queries, relations }, keys, 0, softmaxes, dqueries, deferred, cache,
        b->count * GS_SCORER_STRIDE
    };

    for (uint32_t j = 0; j < MOST_SLOTS; j++)
        keys[j] = j;
    for (size_t i = 0; b->score.comparison.projected && i < b->count; i++)
        p.runs += i == 0 || b->examples[i].relation != b->examples[i - 1].relation;
    gs_backend->run(&gs_compose_queries_op, &p.composed);
    GS_RUN(gs_one_vs_all_forward, p);
    GS_RUN(gs_one_vs_all_backward, p);
    GS_RUN(gs_one_vs_all_update, p);
}

/* Returns the batch's loss. */
static double step(struct rig *r, float rate)
{
    r->step.batch.rate = rate;
    memset(r->sums, 0, sizeof r->sums);
    if (r->step.chunk)
        gs_cpu_sampled_step(&r->step, 2, 3);
    else
        step_one_vs_all(&r->step.batch);
    must(gs_backend_check(&err));
    return r->sums[GS_SUM_LOSS] / r->step.batch.batch_size;
}

static void use(void **state)
{
    if (!gs_kernels_for(&gs_kernel, *state))
        skip();
}

static float pattern(size_t x)
{
    return (float)((int)(x % 11) - 5) / 8;
}

/* For each side: the loss, and then E[1][0], E[3][0] and r[0] after the step. */
static const struct {
    const char *name;
    double score, after[2][4];
} published[] = {
    { "TransE_l1",
      -0.62500,
      { { 1.11194, 0.29283, -0.52230, -0.46558 }, { 0.94610, 0.26156, -0.71718, -0.37556 } } },
    { "TransE_l2",
      0.40411,
      { { 0.94962, 0.31249, -0.50999, -0.60206 }, { 0.78969, 0.35313, -0.77200, -0.50991 } } },
    { "TransR",
      1.00000,
      { { 0.91131, 0.36741, -0.68501, -0.41383 }, { 0.68947, 0.41870, -0.72112, -0.49406 } } },
    { "RESCAL",
      0.41992,
      { { 0.73629, 0.38298, -0.68702, -0.49348 }, { 0.65424, 0.55590, -0.50333, -0.41446 } } },
    { "DistMult",
      0.14258,
      { { 0.69709, 0.39251, -0.74393, -0.49874 }, { 0.70291, 0.46662, -0.45230, -0.46006 } } },
    { "ComplEx",
      0.12500,
      { { 0.67363, 0.39680, -0.77497, -0.46178 }, { 0.68317, 0.62234, -0.42909, -0.42848 } } },
    { "RotatE",
      0.44456,
      { { 0.89912, 0.34278, -0.72402, -0.67144 }, { 0.84500, 0.44492, -0.70753, -0.52161 } } },
    { "SimplE",
      -0.06152,
      { { 0.69090, 0.29422, -0.47177, -0.49239 }, { 0.69427, 0.24389, -0.44324, -0.43241 } } },
};

static void check_published(uint32_t kind, enum gs_triple_side side)
{
    static const size_t steps[GS_EMBEDDINGS] = { 3, 5, 2 };
    const struct trial t = { published[kind].name,
                             { .hidden_dim = 4, 2, .entities = 4, 1 },
                             { .temperature = 1 },
                             { GS_LP, 3, .coefficient = 0.01 },
                             .examples = 2,
                             2,
                             2 };
    const double *want = published[kind].after[side], tolerance = 2e-5;
    static struct rig r;
    const struct gs_triple_batch *b = &r.step.batch;
    float query[MOST_FLOATS], score;
    uint32_t relation;

    build(&r, &t, 0);
    for (int id = 0; id < GS_EMBEDDINGS; id++)
        for (size_t i = 0, width = b->tables[id].width; i < b->tables[id].count * width; i++)
            r.values[id][i] = pattern(7 * (i / width) + steps[id] * (i % width) + 1);
    for (uint32_t i = 0; i < 2; i++) {
        r.examples[i] = gs_triple_example(0, 0, 1 + i, side, 0);
        r.negatives[i] = 3 - 2 * i;
    }
    struct gs_compose_queries first = { *b, query, &relation };

    first.batch.count = 1;
    gs_backend->run(&gs_compose_queries_op, &first);
    GS_RUN(gs_score_all, .scores = &score, gs_composed_queries(&first),
           { 1, b->tables->values, &r.examples->answer });
    assert_near(score + r.step.loss.shift, published[kind].score, tolerance);
    assert_near(step(&r, 0.1F), want[0], tolerance);
    assert_near(r.values[GS_ENTITY_TABLE][b->tables->width], want[1], tolerance);
    assert_near(r.values[GS_ENTITY_TABLE][3 * b->tables->width], want[2], tolerance);
    assert_near(r.values[GS_RELATION_TABLE][0], want[3], tolerance);
}

static void all_models_step_as_dglke_does(void **state)
{
    use(state);
    for (uint32_t kind = 0; kind < GS_COUNT(published); kind++) {
        check_published(kind, GS_TAIL);
        check_published(kind, GS_HEAD);
    }
}

static void check_trial(const struct trial *t)
{
    static struct reference x;
    static struct rig got, want;

    build(&got, t, 0.01F);
    build(&want, t, 0.01F);
    x = (struct reference){ .p = &want.step, .batch = &want.step.batch };
    fill_slots(&x);
    assert_near(step(&got, 0.1F), loss_of(&x, true), 1e-5 * (1 + t->model.gamma));
    assert_near(got.sums[GS_SUM_PENALTY] / t->batch_size, penalty_of(&x), 1e-5);
    differentiate(&x);
    update_tables(&x, x.batch->tables, 0.1);
    for (int id = 0; id < GS_EMBEDDINGS; id++)
        for (size_t i = 0; i < x.batch->tables[id].count * x.batch->tables[id].width; i++)
            assert_near(got.values[id][i], want.values[id][i], 2e-5);
}

static void every_model_and_loss_follows_its_formula(void **state)
{
    static const struct trial trials[] = {
        { .loss = { .temperature = 0.7F }, { GS_LP, .norm = 3 }, .chunk = 4 },
        { .regularization = { GS_LP, .norm = 2 }, .chunk = 4, .by_degree = true },
        { .loss = { .hinge = true, .margin = 0.5F, 2 },
          { GS_LP, .norm = 1 },
          .chunk = 2,
          .by_degree = true },
        { .loss = { GS_PAIRWISE, true, .margin = 0.3F }, { GS_LP, .norm = 4 }, .chunk = 4 },
        { .loss = { .form = GS_PAIRWISE }, { GS_LP, .norm = 3 }, .chunk = 4, .by_degree = true },
        { .loss = { .form = GS_CORRECTED_SOFTMAX }, { GS_LP, .norm = 2 }, .chunk = 4 },
        { .loss = { .form = GS_CORRECTED_SOFTMAX },
          { .regularizer = GS_N3 },
          .chunk = 6,
          .by_degree = true },
        { .model.reciprocal = true,
          .loss = { .form = GS_SAMPLED_SOFTMAX },
          { .regularizer = GS_N3 },
          GS_FLOAT_ADAGRAD,
          .chunk = 4 },
        { .model.reciprocal = true,
          .loss = { .form = GS_SAMPLED_SOFTMAX },
          { .regularizer = GS_N3 },
          GS_FLOAT_ADAGRAD },
        { .loss = { .form = GS_SAMPLED_SOFTMAX }, { GS_LP, .norm = 3 } },
    };

    use(state);
    for (const struct gs_kge_model_type *const *type = gs_kge_model_types; *type; type++)
        for (size_t i = 0; !(*type)->alias_of && i < GS_COUNT(trials); i++) {
            struct trial t = trials[i];

            t.name = (*type)->name;
            t.model =
                (struct gs_kge_model){ .hidden_dim =
                                           (*type)->score.parts > 2 ? 2 * (*type)->score.parts : 4,
                                       .gamma = 2,
                                       .double_ent = (*type)->score.comparison.projected && i % 2,
                                       .reciprocal = t.model.reciprocal,
                                       .entities = 11,
                                       .relations = 2 };
            t.regularization.coefficient = 0.02;
            t.batch_size = 8;
            t.examples = 7;
            check_trial(&t);
        }
}

static void candidates_may_span_tiles_and_slices(void **state)
{
    static const char *const names[] = { "TransE_l2", "TransR", "DistMult" };

    use(state);
    for (size_t i = 0; i < 2 * GS_COUNT(names); i++)
        check_trial(&(struct trial){ names[i / 2],
                                     { .hidden_dim = 2, 1, .entities = 140, 2 },
                                     { .form = GS_SAMPLED_SOFTMAX },
                                     .examples = 5,
                                     5,
                                     i % 2 ? 50 : 0 });
}

static void simple_has_no_gradient_beyond_its_clamp(void **state)
{
    use(state);
    check_trial(&(struct trial){ "SimplE",
                                 { .hidden_dim = 4, 20, .entities = 11, 2 },
                                 { .hinge = true, .margin = 30 },
                                 .examples = 16,
                                 16,
                                 4 });
}

/* With accumulators that dwarf the squares, and a rate to match, a step subtracts the gradient. */
static void take_gradient(struct rig *r, const struct trial *t, uint64_t key,
                          enum gs_precision precision)
{
    build(r, t, 1e8F);
    r->step.batch.key = key;
    r->step.batch.score.comparison.precision = precision;
    step(r, 1e4F);
}

static double farthest_entry(const struct rig *r, const float *entities)
{
    const struct gs_embedding *table = &r->step.batch.tables[GS_ENTITY_TABLE];
    double most = 0;

    for (size_t j = 0; j < table->count * table->width; j++)
        most = fmax(most, fabsf(table->values[j] - entities[j]));
    return most;
}

static void rounded_shares_give_the_gradient_on_average(void **state)
{
    enum { KEYS = 900 }; /* the mean's error is a thirtieth of one step's */
    static struct rig exact, rounded;

    use(state);
    for (int i = 0; i < 2; i++) {
        struct trial t = { i ? "TransE_l2" : "ComplEx",
                           { .hidden_dim = 4, 2, .entities = 30, 2 },
                           { .form = GS_CORRECTED_SOFTMAX },
                           .adagrad = GS_FLOAT_ADAGRAD,
                           .examples = 8,
                           8,
                           8,
                           true };
        float mean[30 * 4] = { 0 };
        double usual = 0;

        take_gradient(&exact, &t, 0, GS_FLOAT32);
        t.loss.least_share = 0.2F;
        for (uint64_t key = 0; key < KEYS; key++) {
            take_gradient(&rounded, &t, key, GS_FLOAT32);
            gs_kernel.axpy(mean, 1.0F / KEYS, rounded.values[GS_ENTITY_TABLE], GS_COUNT(mean));
            usual += farthest_entry(&exact, rounded.values[GS_ENTITY_TABLE]) / KEYS;
        }
        assert_true(usual > 0.02);
        assert_true(farthest_entry(&exact, mean) < usual / 15);
    }
}

static void bfloat16_changes_a_step_by_its_rounding(void **state)
{
    static struct rig exact, rounded;

    use(state);
    for (uint32_t i = 0; i < 3; i++) {
        const struct trial t = { "ComplEx",
                                 { .hidden_dim = 4, 2, .entities = 140, 2 },
                                 { i == 2 ? GS_CORRECTED_SOFTMAX : GS_SAMPLED_SOFTMAX,
                                   .least_share = i == 2 ? 1e-6F : 0 },
                                 .adagrad = GS_FLOAT_ADAGRAD,
                                 .examples = 8,
                                 8,
                                 i ? 4 : 0 };

        take_gradient(&exact, &t, 0, GS_FLOAT32);
        take_gradient(&rounded, &t, 0, GS_BFLOAT16);

        const double error = farthest_entry(&exact, rounded.values[GS_ENTITY_TABLE]);

        assert_true(error > 1e-5 && error < 1.0 / 256);
    }
}

static void dropout_has_the_gradient_of_its_loss(void **state)
{
    static const char *const names[] = { "ComplEx", "RESCAL", "TransE_l2" };
    static struct rig start, end;

    use(state);
    for (uint32_t i = 0; i < 2 * GS_COUNT(names); i++) {
        const struct trial t = { names[i / 2],
                                 { .hidden_dim = 4, 2, .entities = 6, 2 },
                                 { .form = GS_SAMPLED_SOFTMAX },
                                 { .entity_dropout = 0.3, .relation_dropout = 0.2 },
                                 GS_FLOAT_ADAGRAD,
                                 .examples = 6,
                                 6,
                                 3 * (i % 2),
                                 i % 2 };
        struct gs_triple_batch *b = &start.step.batch;

        build(&start, &t, 1);
        build(&end, &t, 1e8F);

        const double loss = step(&end, 1e4F);

        for (int id = 0; id <= GS_RELATION_TABLE; id++)
            for (size_t j = 0; j < b->tables[id].count * b->tables[id].width; j++) {
                float *value = &start.values[id][j];
                const float middle = *value, h = 1.0F / 256;
                double slope = 0;

                for (int sign = -1; sign <= 1; sign += 2) {
                    *value = middle + (float)sign * h;
                    slope += sign * step(&start, 0) / (2 * h);
                }
                *value = middle;
                assert_near(middle - end.values[id][j], slope, 1e-3);
            }
        b->regularization = (struct gs_regularization){ 0 };
        assert_true(fabs(step(&start, 0) - loss) > 1e-3);
    }
}

/* Rows far from the origin and near each other, whose distance is lost in a dot product. */
static void close_rows_keep_their_distance(void **state)
{
    enum { ROWS = 21, WIDTH = 37 };
    float rows[ROWS][WIDTH], scores[ROWS][ROWS];

    use(state);
    for (size_t i = 0; i < ROWS; i++)
        for (size_t j = 0; j < WIDTH; j++)
            rows[i][j] = 100 + ldexpf(pattern(i * j + j), (int)i - 10);
    GS_RUN(gs_score_all, .scores = scores[0],
           .queries = { { GS_L2, .width = WIDTH, WIDTH }, ROWS, .x = rows[0] },
           .candidates = { ROWS, rows[0], NULL });
    for (size_t q = 0; q < ROWS; q++)
        for (size_t c = 0; c < ROWS; c++) {
            double square = 0;

            for (size_t j = 0; j < WIDTH; j++)
                square += pow((double)rows[q][j] - rows[c][j], 2);
            assert_near(scores[q][c], -sqrt(square), 3e-6 * sqrt(square));
        }
}

#define ON(isa, test)                                                                              \
    {                                                                                              \
#test " (" isa ")", test, NULL, NULL, isa                                                  \
    }
#define ON_ALL(test) ON("portable", test), ON("avx2", test), ON("avx512", test)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_ALL(all_models_step_as_dglke_does),
        ON_ALL(every_model_and_loss_follows_its_formula),
        ON_ALL(candidates_may_span_tiles_and_slices),
        ON_ALL(simple_has_no_gradient_beyond_its_clamp),
        ON_ALL(dropout_has_the_gradient_of_its_loss),
        ON_ALL(rounded_shares_give_the_gradient_on_average),
        ON_ALL(bfloat16_changes_a_step_by_its_rounding),
        ON_ALL(close_rows_keep_their_distance),
    };

    return gs_backend_open(NULL, &err) < 0 || gs_products_init(&err) < 0 ||
           cmocka_run_group_tests(tests, NULL, NULL);
}
