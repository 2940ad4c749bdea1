/* The network, its losses and their gradients, against a plain computation in double precision.
 * Finite differences of that are exact enough to check every parameter tightly. */
#include <string.h>

#include "comm/comm.h"
#include "gnn/infer.h"
#include "gnn/objective.h"
#include "graphs.h"
#include "nn/adam.h"

enum { NODES = 700, CLASSES = 3, WIDEST = 6, STEP = 3, SEED = 11 };

struct setting {
    uint32_t layers, hidden, fan_out, batch_size;
    struct gs_objective_params params;
    enum gs_view_role milder;
};

struct bench {
    const struct setting *setting;
    struct gs_graph_share graph;
    struct gs_sage sage;
    struct gs_objective objective;
    struct gs_batches batches;
    struct gs_batch batch;
    double figures[GS_FIGURES], *weights;
};

/* By node, not by place in a block. */
typedef double activations[NODES][WIDEST];

static void set_up(struct bench *b, const struct setting *s)
{
    struct gs_masks masks = { 0 };

    *b = (struct bench){ .setting = s };
    synthetic_share(&b->graph, NODES, 2000); /* some nodes have no neighbours */
    must(gs_sage_init(&b->sage, &(struct gs_sage_shape){ s->layers, 5, s->hidden, CLASSES }, &err));
    gs_sage_randomise(&b->sage, SEED);
    b->weights = allocate(b->sage.params.size, sizeof *b->weights);
    for (size_t i = 0; i < b->sage.params.size; i++)
        b->weights[i] = b->sage.params.values[i];
    b->objective =
        (struct gs_objective){ .sage = &b->sage,
                               .params = s->params,
                               .seed = SEED,
                               .milder = s->milder,
                               .sampler = { .graph = &b->graph,
                                            .layers = s->layers,
                                            .fan_out = { s->fan_out, s->fan_out, s->fan_out } } };
    for (uint64_t view = 0; view < GS_VIEWS; view++)
        must(gs_view_make(&b->objective.views[view], &b->graph,
                          &(struct gs_drop){ view, 300 * view, 100 * view }, &masks, &err));
    gs_masks_free(&masks);
    must(gs_batches_init(&b->batches, &b->graph, s->batch_size, s->params.augmented, SEED, &err));
    must(gs_batches_get(&b->batches, STEP - 1, &b->batch, &err));
    must(gs_objective_evaluate(&b->objective, &b->batch, STEP, b->figures,
                               &(struct gs_phase_seconds){ 0 }, &err));
}

static void tear_down(struct bench *b)
{
    gs_objective_free(&b->objective);
    gs_batches_free(&b->batches);
    gs_sage_free(&b->sage);
    gs_graph_share_free(&b->graph);
    free(b->weights);
}

static void plain_layer(const struct bench *b, uint32_t l, double *out, activations in, uint32_t v,
                        const uint32_t *neighbours, size_t degree)
{
    const struct gs_sage_layer *y = &b->sage.layers[l];
    double mean[WIDEST] = { 0 };

    for (size_t j = 0; j < degree; j++)
        for (size_t i = 0; i < y->in; i++)
            mean[i] += in[neighbours[j]][i] / (double)degree;
    for (size_t o = 0; o < y->out; o++) {
        out[o] = b->weights[y->bias + o];
        for (size_t i = 0; i < y->in; i++)
            out[o] += b->weights[y->self + o * y->in + i] * in[v][i] +
                      b->weights[y->neighbour + o * y->in + i] * mean[i];
        if (l + 1 < b->sage.n_layers)
            out[o] = fmax(out[o], 0);
    }
}

static void to_log_probabilities(double *logits)
{
    double sum = exp(logits[0]) + exp(logits[1]) + exp(logits[2]);

    for (size_t c = 0; c < CLASSES; c++)
        logits[c] -= log(sum);
}

/* Log-probabilities for one view. With a fan-out of -1 and no dropout, this takes nothing from the
 * objective's sample; otherwise it takes the edges drawn and which units were dropped. */
static void plain_forward(const struct bench *b, enum gs_view_role role, activations h)
{
    const struct gs_view *view = &b->objective.views[role];
    const struct gs_block *blocks = b->objective.samples[role].blocks;
    const bool whole = b->setting->fan_out == UINT32_MAX;
    const double kept_share = 1 - 100.0 * (int)role / NODES, dropout = b->setting->params.dropout;
    static double in[NODES + 1][WIDEST]; /* the last is the row of a dropped node */

    for (size_t v = 0; v < NODES; v++)
        for (size_t i = 0; i < 5; i++)
            h[v][i] =
                view->kept && !view->kept[v] ? 0 : b->graph.own.features[v * 5 + i] / kept_share;
    for (uint32_t l = 0; l < b->sage.n_layers; l++) {
        const size_t width = b->sage.layers[l].out;

        memcpy(in, h, sizeof(activations));
        for (uint32_t v = 0; whole && v < NODES; v++)
            plain_layer(b, l, h[v], in, v, view->in.items + view->in.offsets[v],
                        view->in.offsets[v + 1] - view->in.offsets[v]);
        for (uint32_t i = 0; !whole && i < blocks[l].count; i++) {
            uint32_t v = blocks[l].targets.at[i], neighbours[8], degree = 0;

            for (uint64_t e = blocks[l].offsets.at[i]; e < blocks[l].offsets.at[i + 1]; e++)
                neighbours[degree++] =
                    l ? blocks[l - 1].targets.at[blocks[l].sources.at[e]] : blocks[l].sources.at[e];
            plain_layer(b, l, h[v], in, v, neighbours, degree);
            for (size_t o = 0; l + 1 < b->sage.n_layers && o < width; o++)
                h[v][o] *=
                    (b->objective.passes[role].outputs[l].at[i * width + o] > 0) / (1 - dropout);
        }
    }
    for (size_t v = 0; v < NODES; v++)
        to_log_probabilities(h[v]);
}

static double divergence(const double *p, const double *q)
{
    return exp(p[0]) * (p[0] - q[0]) + exp(p[1]) * (p[1] - q[1]) + exp(p[2]) * (p[2] - q[2]);
}

/* The side that option 1 holds constant is computed only when `anew`. */
static double plain_loss(const struct bench *b, bool anew)
{
    static activations original, previous, current, constant;
    static const double zeros[CLASSES];
    const struct gs_objective_params *p = &b->setting->params;
    double sum = 0;

    plain_forward(b, GS_ORIGINAL, original);
    if (p->augmented) {
        plain_forward(b, GS_PREVIOUS, previous);
        plain_forward(b, GS_CURRENT, current);
        if (anew)
            plain_forward(b, b->setting->milder == GS_CURRENT ? GS_CURRENT : GS_PREVIOUS, constant);
    }
    for (size_t i = 0; i < b->batch.n_labelled; i++)
        sum -= (p->augmented ? previous
                             : original)[b->batch.seeds[i]][b->graph.own.labels[b->batch.seeds[i]]];
    for (size_t i = 0; i < b->batch.n_extra; i++) {
        const uint32_t v = b->batch.extra[i];
        const double *moving = b->setting->milder == GS_CURRENT ? previous[v] : current[v];

        sum +=
            p->kl * (p->option_loss
                         ? (divergence(moving, constant[v]) + divergence(constant[v], moving)) / 2
                         : divergence(previous[v], current[v]));
        sum -= p->entropy_weight * divergence(original[v], zeros);
    }
    return sum / (double)b->batch.size;
}

static void loss_and_gradients_match(void **state)
{
    const double h = 1e-7;
    struct bench b;

    set_up(&b, *state);
    assert_near(gs_objective_loss(&b.objective, b.figures, b.batch.size), plain_loss(&b, true),
                1e-5);
    for (size_t t = 0; t < b.sage.params.count; t++) {
        const struct gs_tensor *tensor = &b.sage.params.tensors.at[t];
        double largest = 0;

        for (size_t i = tensor->offset; i < tensor->offset + gs_tensor_size(tensor) / sizeof(float);
             i++) {
            b.weights[i] = b.sage.params.values[i] + h;
            double above = plain_loss(&b, false);

            b.weights[i] = b.sage.params.values[i] - h;
            double slope = (above - plain_loss(&b, false)) / (2 * h);

            b.weights[i] = b.sage.params.values[i];
            assert_near(b.sage.params.gradients[i], slope, 1e-5 * (1 + fabs(slope)));
            largest = fmax(largest, fabs(slope));
        }
        assert_true(largest > 1e-2);
    }
    tear_down(&b);
}

static void inference_matches_for_any_chunk(void **state)
{
    static activations want;
    struct gs_inference whole = { 0 }, chunked = { 0 };
    struct bench b;

    set_up(&b, *state);
    plain_forward(&b, GS_ORIGINAL, want);
    must(gs_infer(&whole, &b.sage, &b.graph, NODES, &err));
    must(gs_infer(&chunked, &b.sage, &b.graph, 1, &err));
    assert_memory_equal(whole.losses.at, chunked.losses.at, NODES * sizeof(float));
    for (size_t v = 0; v < NODES; v++) {
        assert_near(whole.losses.at[v], -want[v][b.graph.own.labels[v]], 2e-5);
        assert_near(whole.entropies.at[v],
                    -divergence(want[v], (double[CLASSES]){ 0 }) / log(CLASSES), 1e-5);
        assert_near(want[v][whole.predictions.at[v]],
                    fmax(want[v][0], fmax(want[v][1], want[v][2])), 0);
    }
    gs_inference_free(&whole);
    gs_inference_free(&chunked);
    tear_down(&b);
}

static void adam_follows_its_definition(void **state)
{
    struct gs_params params = { 0 };
    struct gs_adam adam;
    uint64_t offset;
    double w = 0.7, m = 0, v = 0;

    (void)state;
    must(gs_params_declare(&params, GS_VECTOR(NULL, GS_F32, 1), &offset, &err, "w"));
    must(gs_params_allocate(&params, &err));
    must(gs_adam_init(&adam, &params, 0.01, 0.1, &err));
    params.values[0] = (float)w;
    for (int t = 1; t <= 50; t++) {
        double g = (params.gradients[0] = (float)sin(t)) + 0.1 * w;

        m = 0.9 * m + 0.1 * g;
        v = 0.999 * v + 0.001 * g * g;
        w -= 0.01 * m / (1 - pow(0.9, t)) / (sqrt(v / (1 - pow(0.999, t))) + 1e-8);
        assert_true(gs_adam_update(&adam, &params));
        assert_near(params.values[0], w, 1e-6);
    }
    params.gradients[0] = INFINITY;
    assert_false(gs_adam_update(&adam, &params));
    gs_adam_free(&adam);
    gs_params_free(&params);
}

#define CASE(name, test, ...)                                                                      \
    {                                                                                              \
        name, test, NULL, NULL, &(struct setting)                                                  \
        {                                                                                          \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }
#define ALL UINT32_MAX

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE("gradients: one layer", loss_and_gradients_match, 1, 4, ALL, 50, { 0, false, 0, 0, 0 },
             0),
        CASE("gradients: several tiles", loss_and_gradients_match, 2, 4, ALL, 350,
             { 0, false, 0, 0, 0 }, 0),
        CASE("gradients: three layers, sampled, dropout", loss_and_gradients_match, 3, 6, 2, 300,
             { 0.3, false, 0, 0, 0 }, 0),
        CASE("gradients: MH-Aug", loss_and_gradients_match, 2, 4, ALL, 300,
             { 0, true, 0.7, 0.4, 0 }, 0),
        CASE("gradients: MH-Aug, sampled, dropout", loss_and_gradients_match, 2, 6, 3, 100,
             { 0.5, true, 0.7, 0.4, 0 }, 0),
        CASE("gradients: symmetrised, previous fixed", loss_and_gradients_match, 2, 4, ALL, 100,
             { 0, true, 0.7, 0.4, 1 }, GS_PREVIOUS),
        CASE("gradients: symmetrised, current fixed", loss_and_gradients_match, 2, 4, ALL, 100,
             { 0, true, 0.7, 0.4, 1 }, GS_CURRENT),
        CASE("inference: narrowing layers", inference_matches_for_any_chunk, 2, 4, ALL, 10,
             { 0, false, 0, 0, 0 }, 0),
        CASE("inference: widening layers", inference_matches_for_any_chunk, 3, 6, ALL, 10,
             { 0, false, 0, 0, 0 }, 0),
        cmocka_unit_test(adam_follows_its_definition),
    };

    return gs_comm_init(2, &err) < 0 || cmocka_run_group_tests(tests, NULL, NULL);
}
