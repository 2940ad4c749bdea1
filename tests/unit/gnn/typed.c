/* The gradients of every task, decoder and loss on graphs with types, weights and learnt rows,
 * against finite differences of the loss that a step reports. */
#include <string.h>

#include "gnn/augment/loss.h"
#include "gnn/data.h"
#include "graphs.h"
#include "run/job.h"

enum { HIDDEN = 4, SEED = 5, STEP = 1 };

struct setting {
    struct gs_graph_synth_params graph;
    struct gs_gnn_shape shape;
    struct gs_target_params target;
    enum gs_link_loss_kind loss;
    bool augmented;
};

static struct bench {
    struct gs_gnn_data data;
    struct gs_gnn net;
    struct gs_state state;
    struct gs_gnn_labels labels;
    struct gs_gnn_objective objective;
    struct gs_augment_loss augment;
    struct gs_batches batches;
    struct gs_gnn_sampler sampler;
    struct gs_gnn_minibatch in;
    struct gs_fetch fetches[GS_MAX_TYPES];
} b;

static void make_network(struct setting *s)
{
    struct gs_graph graph;

    must(gs_graph_synth(&graph, &s->graph, &err));
    struct gs_set *set = open_share(&b.data.share, &graph);
    const struct gs_graph_info *info = &b.data.share.info;

    must(gs_topology_init(&b.data.topology, &b.data.share, &err));
    must(gs_target_choose(&s->shape.target, &s->target, info, "graph", &err));
    s->shape.task = gs_gnn_task_of_graph(info, &s->shape.target);
    s->shape.classes = gs_target_is_links(&s->shape.target) ? HIDDEN : (uint32_t)info->classes;
    must(gs_gnn_data_read_features(&b.data, set, &s->shape, GS_NO_CACHE, &err));
    must(gs_gnn_init(&b.net, &s->shape, &b.data.topology, set, &err));
    must(gs_gnn_labels_init(&b.labels, &b.data.topology, &s->shape.target, set, s->shape.classes,
                            &err));
    gs_set_free(set);
    must(gs_gnn_randomize(&b.net, SEED, &err));
    for (size_t i = 0; i < b.net.params.size; i++) /* no bias is left at ReLU's corner */
        b.net.params.values[i] += 0.1F * (float)gs_normal(gs_random(SEED, i));
    for (size_t k = 0; k < b.net.n_types; k++)
        if (b.net.learnt[k].width)
            must(gs_learnt_start(&b.net.learnt[k], SEED, &b.state, &err));
    if (b.net.target_moments) {
        must(gs_gnn_labels_moments(&b.labels, b.net.target_moments, &err));
        must(gs_gnn_labels_standardize(&b.labels, b.net.target_moments, &err));
    }
}

static void set_up(struct setting *s)
{
    const struct gs_views views = { .previous = { 1, 40, 8 }, .current = { 2, 90, 12 } };
    struct gs_masks masks = { 0 };

    memset(&b, 0, sizeof b);
    make_network(s);
    must(gs_gnn_objective_init(&b.objective, &b.net, b.data.features, &b.labels, 0.2, 0.2, SEED,
                               &err));
    b.objective.links.kind = s->loss;
    if (s->augmented) {
        must(gs_augment_loss_init(&b.augment, &b.objective,
                                  (struct gs_augment_loss_params){ .kl = 0.7 }, &err));
        must(gs_augment_loss_set_views(&b.augment, &views, &masks, &err));
    }
    must(gs_batches_init(&b.batches, &b.data.topology, &s->shape.target, &s->target, 8,
                         s->augmented ? GS_DRAWN_EXTRA : GS_NO_EXTRA, SEED, &err));
    b.sampler = (struct gs_gnn_sampler){
        &b.data.share, s->shape.layers, { 2, 2, 2 }, .target = s->shape.target
    };
    gs_masks_free(&masks);
}

static void tear_down(void)
{
    for (size_t type = 0; type < GS_MAX_TYPES; type++)
        gs_fetch_free(&b.fetches[type]);
    gs_gnn_minibatch_free(&b.in);
    gs_sampler_free(&b.sampler);
    gs_batches_free(&b.batches);
    gs_augment_loss_free(&b.augment);
    gs_gnn_objective_free(&b.objective);
    gs_gnn_labels_free(&b.labels);
    gs_state_free(&b.state);
    gs_gnn_free(&b.net);
    gs_gnn_data_free(&b.data);
}

static double loss(void)
{
    struct gs_gnn_objective *o = &b.objective;
    double figures[GS_FIGURES] = { 0 };

    gs_gnn_changed(&b.net);
    must(gs_batches_get(&b.batches, STEP, &b.in.batch, &err));
    for (enum gs_view_role role = 0; role < o->n_views; role++)
        must(gs_batch_sample(&b.in.batch, &b.sampler, &b.in.samples[role], role, &o->views[role],
                             SEED, &err));
    must(gs_gnn_objective_request(o, &b.in, 1, b.fetches, &err));
    must(gs_gnn_objective_evaluate(o, &b.in, figures, &(struct gs_phase_seconds){ 0 }, &err));
    return gs_augment_loss_total(&b.augment, figures);
}

/* The loss is in float32, so a step must be long, and may then cross a corner of a ReLU. It is
 * enough for the slope over one of three lengths, or over one side of it, to agree. */
static void check_slope(const char *name, float *weight, double gradient)
{
    const float usual = *weight;
    const double tolerance = 2e-4 + 5e-3 * fabs(gradient);
    double error = INFINITY;

    for (int i = 0; i < 3 && error > tolerance; i++) {
        const float h = ldexpf(1, -7 - 2 * i);

        *weight = usual + h;
        const double above = loss();

        *weight = usual - h;
        const double below = loss();

        *weight = usual;
        error = fabs((above - below) / (2 * h) - gradient);
        if (error > tolerance)
            error =
                fmin(fabs((above - loss()) / h - gradient), fabs((loss() - below) / h - gradient));
    }
    check(error <= tolerance, "%s: the gradient %g is off by %g", name, gradient, error);
}

static void check_learnt_rows(size_t type)
{
    const struct gs_learnt_rows *t = &b.net.learnt[type];
    const struct gs_projection *p =
        &b.objective.engine.inputs.projections[b.net.n_relations * GS_TERMS + type];
    float *gradients = allocate(t->nodes->count, t->width * sizeof(float));
    double largest = 0;

    loss();
    for (size_t i = 0; i < p->n_served; i++)
        memcpy(gradients + p->own_rows.at[i] * t->width, p->dy + (i + 1) * p->width - t->width,
               t->width * sizeof(float));
    for (size_t i = 0; i < t->nodes->count * t->width; i++) {
        check_slope("a learnt row", t->values + i, gradients[i]);
        largest = fmax(largest, fabsf(gradients[i]));
    }
    check(largest > 1e-3 || !(b.net.inputs >> type & 1), "type %zu has no gradient to speak of",
          type);
    free(gradients);
}

static void gradients(void **state)
{
    const struct gs_params *p = &b.net.params;

    set_up(*state);
    loss();
    float *saved = memcpy(allocate(p->size, sizeof *saved), p->gradients, p->size * sizeof *saved);
    size_t telling = 0;

    for (size_t t = 0; t < p->count; t++) {
        const struct gs_tensor *tensor = &p->tensors.at[t];

        for (size_t i = tensor->offset; i < tensor->offset + gs_tensor_floats(tensor); i++) {
            check_slope(tensor->name, p->values + i, saved[i]);
            check(saved[i] == 0 || !b.net.frozen || !b.net.frozen[t], "%s is frozen", tensor->name);
            telling += fabsf(saved[i]) > 2e-3;
        }
    }
    check(telling >= 20, "only %zu gradients are large enough to tell", telling);
    for (size_t type = 0; type < b.net.n_types; type++)
        if (b.net.learnt[type].width)
            check_learnt_rows(type);
    free(saved);
    tear_down();
}

static uint64_t input_edges(const struct gs_gnn_sample *sample)
{
    uint64_t edges = 0;

    for (size_t r = 0; r < b.net.n_relations; r++)
        edges += b.net.layers[r].used ? gs_block_edges(&sample->blocks[r]) : 0;
    return edges;
}

static void pruning_keeps_the_wanted_outputs(void **state)
{
    const uint8_t wanted[] = { 0, 1, 0, 0, 1, 1, 0, 0 };
    struct gs_gnn_sample *sample = &b.in.samples[GS_ORIGINAL];
    struct gs_gnn_pass *pass = &b.objective.passes[GS_ORIGINAL];
    float before[GS_COUNT(wanted)][3];

    set_up(*state);
    struct gs_pruner pruner = { .types = b.net.graph->types,
                                .target = &b.net.shape.target,
                                .self_loops = b.net.type->edges.self_loops };

    b.batches.per_epoch = 1; /* so that the batch is a whole one */
    loss();
    must(gs_gnn_forward(pass, SEED, &err));
    assert_int_equal(pass->seeds[0] * b.net.shape.classes, sizeof before / sizeof **before);
    memcpy(before, pass->logits[0], sizeof before);
    const uint64_t edges = input_edges(sample);

    must(gs_sample_prune(&pruner, sample, wanted, &err));
    must(gs_gnn_forward(pass, SEED, &err));
    assert_true(input_edges(sample) < edges);
    assert_int_equal(pass->seeds[0], GS_COUNT(wanted));
    for (size_t i = 0; i < GS_COUNT(wanted); i++)
        for (size_t c = 0; c < GS_COUNT(*before); c++)
            assert_near(pass->logits[0][i * GS_COUNT(*before) + c], before[i][c],
                        wanted[i] ? 1e-5 : 1e3);
    gs_pruner_free(&pruner);
    tear_down();
}

/* The plain graph has several tiles of targets, and only some are summed ahead. */
static void summing_ahead_changes_no_gradient(void **state)
{
    struct gs_gnn_objective *o = &b.objective;
    double figures[GS_FIGURES] = { 0 };

    set_up(*state);
    b.batches.batch_size = 150;
    loss();
    const size_t size = b.net.params.size * sizeof(float);
    float *plain = memcpy(allocate(size, 1), b.net.params.gradients, size);

    for (size_t calls = 1; calls <= 100; calls *= 10) {
        for (size_t r = 0; r < b.net.n_relations; r++) /* nothing is left of the earlier pass */
            for (size_t term = 0; term < GS_TERMS; term++)
                gs_zero(o->passes->calls[r].saved[term].at,
                        o->passes->calls[r].saved[term].capacity * sizeof(float));
        must(gs_gnn_objective_look_ahead(o, &b.in, &err));
        assert_true(gs_gnn_sum_ahead(o->passes));
        for (size_t i = 1; i < calls; i++)
            gs_gnn_sum_ahead(o->passes);
        must(gs_gnn_objective_evaluate(o, &b.in, figures, &(struct gs_phase_seconds){ 0 }, &err));
        assert_memory_equal(plain, b.net.params.gradients, size);
    }
    free(plain);
    tear_down();
}

enum { MOST = 64 };
static struct CMUnitTest tests[MOST];
static struct setting settings[MOST];
static size_t n_tests;

static struct setting *add(const char *name, const char *row, bool typed)
{
    static char names[MOST][64];
    struct setting *s = &settings[n_tests];

    *s = (struct setting){ .graph = { .nodes = 60,
                                      .features = 3,
                                      .classes = 3,
                                      .edges = 400,
                                      .split = { 0, 12, 3, 3 },
                                      .homophily = 0.7,
                                      .signal = 1,
                                      .seed = SEED },
                           .shape = { .layers = 2, .hidden = HIDDEN, .heads = 2, .embed_dim = 2 },
                           .target = GS_TARGET_DEFAULTS };
    s->graph.node_types = typed ? 3 : 1;
    s->graph.relations = typed ? 5 : 0;
    s->graph.featureless = typed;
    s->graph.weights = typed;
    snprintf(names[n_tests], sizeof *names, "%s, %s", name, row);
    tests[n_tests] = (struct CMUnitTest){ names[n_tests], gradients, NULL, NULL, s };
    n_tests++;
    return s;
}

static struct setting *add_links(const char *name, const char *row, bool typed, bool joint)
{
    struct setting *s = add(name, row, typed);

    s->graph.link_split = true;
    s->target.negatives = 3;
    s->target.sampler = joint;
    return s;
}

static void add_pruning(const char *row, uint32_t arch, bool typed)
{
    struct setting *s = add("pruning", row, typed);

    tests[n_tests - 1].test_func = pruning_keeps_the_wanted_outputs;
    s->shape.arch = arch;
    s->shape.layers = 3;
}

static void add_summing_ahead(const char *row, uint32_t arch, bool typed)
{
    struct setting *s = add("summing ahead", row, typed);

    tests[n_tests - 1].test_func = summing_ahead_changes_no_gradient;
    s->shape.arch = arch;
    s->graph.featureless = 0;
    s->graph.nodes = 3000;
    s->graph.edges = 20000;
    s->graph.split[GS_TRAIN] = 300;
}

int main(void)
{
    static const char *const losses[] = { "bce", "softmax", "bpr" };
    struct setting *s;

    add("types", "classes", true)->augmented = true;
    s = add("types", "regression", true);
    s->graph.regression = s->augmented = s->shape.embed_all = true;
    s = add("types", "three normalised layers with shortcuts", true);
    s->shape.layers = 3;
    s->shape.residual = s->shape.layer_norm = true;
    s = add_links("types", "popularity, in time, augmented", true, true);
    s->graph.times = s->target.temporal = s->augmented = true;
    s->shape.popularity = 3;
    for (uint32_t decoder = 0; gs_decoder_types[decoder]; decoder++)
        for (enum gs_link_loss_kind kind = 0; kind < GS_COUNT(losses); kind++) {
            s = add_links(gs_decoder_types[decoder]->name, losses[kind], true,
                          kind == GS_LINK_SOFTMAX);
            s->shape.decoder = decoder;
            s->loss = kind;
        }
    add_pruning("types", 0, true);
    add_summing_ahead("types", 0, true);
    for (uint32_t arch = 0; gs_gnn_layer_types[arch]; arch++) {
        add_pruning(gs_gnn_layer_types[arch]->name, arch, false);
        if (!gs_gnn_layer_types[arch]->attention)
            add_summing_ahead(gs_gnn_layer_types[arch]->name, arch, false);
        s = add_links(gs_gnn_layer_types[arch]->name, "links, learnt rows, shortcuts", false,
                      false);
        s->shape.arch = arch;
        s->shape.embed_all = s->shape.residual = true;
        s->graph.weights = !gs_gnn_layer_types[arch]->attention;
        s = add(gs_gnn_layer_types[arch]->name, "regression, norms, shortcuts", false);
        s->shape.arch = arch;
        s->shape.layers = 3;
        s->graph.regression = s->shape.residual = s->shape.layer_norm = true;
    }
    return gs_job_start(1, &err) < 0 ||
           _cmocka_run_group_tests("typed", tests, n_tests, NULL, NULL);
}
