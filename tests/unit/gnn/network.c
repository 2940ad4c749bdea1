/* The networks, their losses and their gradients, against a plain computation in double precision.
 * Finite differences of that are exact enough to check every parameter tightly. */
#include <string.h>

#include "comm/comm.h"
#include "gnn/augment/loss.h"
#include "gnn/infer.h"
#include "graphs.h"
#include "run/job.h"

enum { NODES = 300, CLASSES = 3, HEADS = 2, DENSE = 5, SPARSE = 64, SEED = 11, STEP = 2 };

struct setting {
    enum gs_precision precision;
    uint32_t arch, layers, hidden;
    uint32_t fan_out; /* 0 for all */
    bool sparse, multi_label, full_batch;
    bool augmented;
    double dropout, attention_dropout, kl, entropy_weight, confidence;
    uint32_t option_loss;
    const float *class_weights;
    const uint64_t *class_sizes;
    enum gs_view_role milder;
};

/* What a node sees in one layer of one view. */
struct neighbourhood {
    bool reached;
    uint32_t count, nodes[128];
    uint32_t place; /* in the block */
};

struct bench {
    const struct setting *setting;
    uint32_t width;
    double features[NODES][SPARSE];
    struct gs_graph_share graph;
    const struct gs_topology *topology;
    struct gs_features stored;
    struct gs_gnn net;
    struct gs_gnn_labels labels;
    struct gs_gnn_objective objective;
    struct gs_augment_loss loss;
    struct gs_batches batches;
    struct gs_gnn_minibatch in;
    struct gs_fetch fetches[GS_MAX_TYPES];
    struct neighbourhood drawn[GS_VIEWS][3][NODES];
    double figures[GS_FIGURES], *weights;
};

static struct bench b;

/* By node, not by place in a block. */
typedef double activations[NODES][SPARSE];

/* Directed, with self-loops, parallel edges and nodes without neighbours. */
static void make_graph(const struct setting *s)
{
    struct gs_graph g = { .nodes = NODES, .width = b.width, .classes = CLASSES, .directed = true };
    struct gs_edge edges[800];

    for (uint32_t e = 0; e < GS_COUNT(edges); e++) {
        const uint32_t target = (uint32_t)gs_below(gs_random(1, e / 2), NODES);

        edges[e] = (struct gs_edge){
            e % 40 ? (uint32_t)gs_below(gs_random(2, e % 30 ? e : e + 1), NODES) : target, target
        };
    }
    connect_in_memory(&g, edges, GS_COUNT(edges));
    g.features = allocate(NODES, b.width * sizeof *g.features);
    g.labels = allocate(NODES, sizeof *g.labels);
    g.split = allocate(NODES, 1);
    g.targets = s->multi_label ? allocate(NODES, CLASSES) : NULL;
    for (uint64_t v = 0; v < NODES; v++) {
        for (uint64_t j = 0; j < b.width; j++)
            if (!s->sparse || gs_random(v, j) % 20 == 0)
                b.features[v][j] = g.features[v * b.width + j] = (float)gs_normal(gs_random(j, v));
        for (uint64_t c = 0; g.targets && c < CLASSES; c++)
            g.targets[v * CLASSES + c] = gs_random(3, v) >> c & 1;
        g.labels[v] = g.targets ? 0 : (int32_t)(gs_random(3, v) % CLASSES);
        g.split[v] = v % 10 ? GS_TRAIN : GS_TEST;
    }
    struct gs_set *set = open_share(&b.graph, &g);

    b.topology = topology_of(&b.graph);
    must(gs_features_read(&b.stored, b.topology->nodes, set, s->precision, false, GS_NO_CACHE,
                          &err));
    gs_set_free(set);
    assert_int_equal(b.stored.sparse, s->sparse);
}

/* With all neighbours, this takes nothing from the sampler. */
static void note_neighbourhoods(enum gs_view_role role)
{
    const struct gs_block *blocks = b.in.samples[role].blocks;
    const struct gs_lists in = b.objective.views[role].host.in;

    for (uint32_t l = 0; l < b.setting->layers; l++) {
        for (uint32_t v = 0; !b.setting->fan_out && v < NODES; v++)
            for (uint64_t e = in.offsets[v];
                 b.drawn[role][l][v].reached = true, e < in.offsets[v + 1]; e++)
                b.drawn[role][l][v].nodes[b.drawn[role][l][v].count++] = in.items[e];
        for (uint32_t i = 0; b.setting->fan_out && i < blocks[l].count; i++) {
            struct neighbourhood *n = &b.drawn[role][l][blocks[l].targets.at[i]];

            *n = (struct neighbourhood){ .reached = true };
            for (uint64_t e = blocks[l].offsets.at[i]; e < blocks[l].offsets.at[i + 1]; e++)
                n->nodes[n->count++] = l ? blocks[l - 1].targets.at[blocks[l].sources.at[e]]
                                         : blocks[l].sources.at[e] & ~GS_DROPPED;
        }
    }
}

/* Pruning moves the targets. The loss must not depend on those that it has removed. */
static void note_places(enum gs_view_role role)
{
    const struct gs_block *blocks = b.in.samples[role].blocks;

    for (uint32_t l = 0; b.setting->fan_out && l < b.setting->layers; l++)
        for (uint32_t i = 0; i < blocks[l].count; i++)
            b.drawn[role][l][blocks[l].targets.at[i]].place = i;
}

static void set_up(const struct setting *s)
{
    const struct gs_views views = { .previous = { 1, s->milder == GS_CURRENT ? 400 : 100, 30 },
                                    .current = { 2, 200, 60 } };
    const uint32_t f = s->fan_out ? s->fan_out : UINT32_MAX;
    struct gs_gnn_sampler sampler = { .graph = &b.graph,
                                      .layers = s->layers,
                                      .fan_out = { f, f, f } };
    struct gs_masks masks = { 0 };

    memset(&b, 0, sizeof b);
    b.setting = s;
    b.width = s->sparse ? SPARSE : DENSE;
    make_graph(s);
    must(gs_gnn_init(
        &b.net,
        &(struct gs_gnn_shape){ .arch = s->arch,
                                .task = gs_gnn_task_of_graph(&b.graph.info, &PLAIN_TARGET),
                                .layers = s->layers,
                                .hidden = s->hidden,
                                .heads = HEADS,
                                .precision = s->precision,
                                .classes = CLASSES,
                                .target = PLAIN_TARGET },
        b.topology, NULL, &err));
    gs_fill_uniform(b.net.params.values, b.net.params.size, 0.8, SEED);
    if (s->hidden > 8) /* there, such weights would saturate attention */
        must(gs_gnn_randomize(&b.net, SEED, &err));
    b.weights = allocate(b.net.params.size, sizeof *b.weights);
    for (size_t i = 0; i < b.net.params.size; i++)
        b.weights[i] = b.net.params.values[i];
    must(gs_gnn_labels_init(&b.labels, b.topology, &PLAIN_TARGET, NULL, CLASSES, &err));
    if (s->class_weights) /* as in `weights` below */
        must(gs_gnn_labels_weigh(&b.labels, "0.5,1,3", b.net.task->independent, 0, &err));
    if (s->class_sizes)
        memcpy(b.labels.class_sizes, s->class_sizes, CLASSES * sizeof *s->class_sizes);
    must(gs_gnn_objective_init(&b.objective, &b.net, &b.stored, &b.labels, s->dropout,
                               s->attention_dropout, SEED, &err));
    if (s->augmented) {
        must(gs_augment_loss_init(&b.loss, &b.objective,
                                  (struct gs_augment_loss_params){ s->kl, s->entropy_weight,
                                                                   s->confidence, s->option_loss },
                                  &err));
        must(gs_augment_loss_set_views(&b.loss, &views, &masks, &err));
    }
    must(gs_batches_init(&b.batches, b.topology, &PLAIN_TARGET, NULL,
                         s->augmented && !s->full_batch ? 100 : NODES,
                         !s->augmented   ? GS_NO_EXTRA
                         : s->full_batch ? GS_ALL_NODES
                                         : GS_DRAWN_EXTRA,
                         SEED, &err));
    must(gs_batches_get(&b.batches, STEP, &b.in.batch, &err));
    for (enum gs_view_role role = 0; role < b.objective.n_views; role++) {
        must(gs_batch_sample(&b.in.batch, &sampler, &b.in.samples[role], role,
                             &b.objective.views[role], SEED, &err));
        note_neighbourhoods(role);
    }
    must(gs_gnn_objective_request(&b.objective, &b.in, 1, b.fetches, &err));
    must(gs_gnn_objective_evaluate(&b.objective, &b.in, b.figures, &(struct gs_phase_seconds){ 0 },
                                   &err));
    for (enum gs_view_role role = 0; role < b.objective.n_views; role++)
        note_places(role);
    gs_sampler_free(&sampler);
    gs_masks_free(&masks);
}

static void tear_down(void)
{
    for (size_t type = 0; type < GS_MAX_TYPES; type++)
        gs_fetch_free(&b.fetches[type]);
    gs_gnn_minibatch_free(&b.in);
    gs_augment_loss_free(&b.loss);
    gs_gnn_labels_free(&b.labels);
    gs_gnn_objective_free(&b.objective);
    gs_batches_free(&b.batches);
    gs_gnn_free(&b.net);
    gs_features_free(&b.stored);
    gs_graph_share_free(&b.graph);
    free(b.weights);
}

static const double *weights_of(const struct gs_gnn_weight *m)
{
    return b.weights + (m->values - b.net.params.values);
}

static void multiply(activations out, const struct gs_gnn_weight *m, activations in)
{
    const double *w = weights_of(m);

    for (size_t v = 0; v < NODES; v++)
        for (size_t o = 0; o < m->out; o++) {
            double sum = 0;

            for (size_t i = 0; i < m->in; i++)
                sum += w[o * m->in + i] * in[v][i];
            out[v][o] = sum;
        }
}

static double gcn_degree(enum gs_view_role role, uint32_t v)
{
    const struct gs_lists in = b.objective.views[role].host.in;
    double degree = 1;

    for (uint64_t e = in.offsets[v]; e < in.offsets[v + 1]; e++)
        degree += in.items[e] != v;
    return degree;
}

/* One node in one layer. z and own are the layer's input times its two matrices. */
struct site {
    enum gs_view_role role;
    const struct gs_gnn_layer *layer;
    uint32_t v, count, from[129]; /* with self-loops, v is the first */
    double (*z)[SPARSE], (*own)[SPARSE];
};

/* Each of these adds to y, which holds the bias. */
static void plain_sage(double *y, const struct site *s)
{
    for (size_t o = 0; o < s->layer->out; o++) {
        y[o] += s->own[s->v][o];
        for (size_t j = 0; j < s->count; j++)
            y[o] += s->z[s->from[j]][o] / s->count;
    }
}

static double stands_for(const struct site *s, size_t j)
{
    return j ? (gcn_degree(s->role, s->v) - 1) / (s->count - 1) : 1;
}

static void plain_gcn(double *y, const struct site *s)
{
    for (size_t j = 0; j < s->count; j++) {
        const double w =
            stands_for(s, j) / sqrt(gcn_degree(s->role, s->v) * gcn_degree(s->role, s->from[j]));

        for (size_t o = 0; o < s->layer->out; o++)
            y[o] += w * s->z[s->from[j]][o];
    }
}

static void plain_gat(double *y, const struct site *s)
{
    const struct gs_gnn_call *call = &b.objective.passes[s->role].calls[s->layer - b.net.layers];
    const double *a_source = weights_of(&s->layer->weights[GS_OWN_TENSORS]),
                 *a_target = weights_of(&s->layer->weights[GS_OWN_TENSORS + 1]);
    const size_t width = s->layer->last ? CLASSES : b.setting->hidden;

    for (size_t head = 0, at = 0; head < HEADS; head++, at += width) {
        double w[GS_COUNT(s->from)], sum = 0;

        for (size_t j = 0; j < s->count; j++) {
            double score = 0;

            for (size_t i = at; i < at + width; i++)
                score += a_source[i] * s->z[s->from[j]][i] + a_target[i] * s->z[s->v][i];
            sum += w[j] = exp(fmax(score, 0.2 * score));
        }
        for (size_t j = 0; j < s->count; j++) {
            const uint32_t key =
                (uint32_t)gs_random(call->key, s->v) + (uint32_t)(j * HEADS + head) * GS_GOLDEN32;

            w[j] *= (gs_mix32(key) >= call->attention_dropout.threshold) /
                    (1 - b.setting->attention_dropout) / sum;
            for (size_t i = 0; i < width; i++)
                y[s->layer->last ? i : at + i] +=
                    w[j] * s->z[s->from[j]][at + i] / (s->layer->last ? HEADS : 1);
        }
    }
}

static void plain_gin(double *y, const struct site *s)
{
    const struct gs_gnn_weight *w = &s->layer->weights[GS_OWN_TENSORS];
    double h[SPARSE];

    memcpy(h, y, w->in * sizeof *h);
    for (size_t j = 0; j < s->count; j++)
        for (size_t i = 0; i < w->in; i++)
            h[i] += stands_for(s, j) * s->z[s->from[j]][i];
    for (size_t o = 0; o < w->out; o++) {
        y[o] = weights_of(w + 1)[o];
        for (size_t i = 0; i < w->in; i++)
            y[o] += weights_of(w)[o * w->in + i] * fmax(h[i], 0);
    }
}

/* Every row of the layer table needs one here. */
static const struct reference {
    const char *name;
    bool self_loops;
    void (*add)(double *y, const struct site *site);
} references[] = {
    { "sage", false, plain_sage },
    { "gcn", true, plain_gcn },
    { "gat", true, plain_gat },
    { "gin", true, plain_gin },
};

static const struct reference *reference_for(const char *name)
{
    for (size_t i = 0; i < GS_COUNT(references); i++)
        if (strcmp(references[i].name, name) == 0)
            return &references[i];
    fail_msg("the layer %s has no reference", name);
    return references;
}

static void plain_layer(enum gs_view_role role, uint32_t l, activations h)
{
    static activations z, own;
    const struct gs_gnn_layer *y = &b.net.layers[l];
    const struct reference *reference = reference_for(y->type->name);
    const double dropout = b.setting->dropout;
    struct site s = { .role = role, .layer = y, .z = z, .own = own };

    multiply(z, &y->weights[GS_NEIGHBOR], h);
    if (y->weights[GS_SELF].values)
        multiply(own, &y->weights[GS_SELF], h);
    for (uint32_t v = 0; v < NODES; v++) {
        const struct neighbourhood *n = &b.drawn[role][l][v];

        s.v = s.from[0] = v;
        s.count = reference->self_loops;
        for (uint32_t j = 0; j < n->count; j++)
            if (!reference->self_loops || n->nodes[j] != v)
                s.from[s.count++] = n->nodes[j];
        memcpy(h[v], weights_of(&y->weights[GS_BIAS]), y->weights[GS_BIAS].out * sizeof **h);
        if (n->reached)
            reference->add(h[v], &s);
        /* Which units were dropped is read off the pass. */
        for (size_t o = 0; !y->last && o < y->out; o++)
            h[v][o] = fmax(h[v][o], 0) *
                      (dropout == 0 ||
                       b.objective.passes[role].stages[l].output.at[n->place * y->out + o] > 0) /
                      (1 - dropout);
    }
}

/* Log-probabilities: of each class or, if multi-label, of each class's absence and presence. */
static void plain_forward(enum gs_view_role role, activations h)
{
    const struct gs_view *view = &b.objective.views[role];

    for (size_t v = 0; v < NODES; v++)
        for (size_t i = 0; i < b.width; i++)
            h[v][i] = view->host.kept && !view->host.kept[v]
                          ? 0
                          : b.features[v][i] * NODES / (double)(NODES - view->of.nodes);
    for (uint32_t l = 0; l < b.setting->layers; l++)
        plain_layer(role, l, h);
    for (size_t v = 0; v < NODES; v++) {
        const double x[CLASSES] = { h[v][0], h[v][1], h[v][2] };

        for (size_t c = 0; c < CLASSES; c++) {
            h[v][c] = b.setting->multi_label ? -log1p(exp(x[c]))
                                             : x[c] - log(exp(x[0]) + exp(x[1]) + exp(x[2]));
            h[v][CLASSES + c] = -log1p(exp(-x[c]));
        }
    }
}

/* With q all zeros, this is minus the entropy. */
static double divergence(const double *p, const double *q)
{
    double sum = 0;

    for (size_t c = 0; c < (b.setting->multi_label ? 2 * CLASSES : CLASSES); c++)
        sum += exp(p[c]) * (p[c] - q[c]);
    return b.setting->multi_label ? sum / CLASSES : sum;
}

static double cross_entropy(const double *p, uint32_t v, const float *class_weights, double *weight)
{
    const struct gs_graph *g = &b.graph.own;
    double sum = 0;

    *weight = class_weights && !g->targets ? class_weights[g->labels[v]] : 1;
    for (size_t c = 0; g->targets && c < CLASSES; c++)
        sum -= g->targets[v * CLASSES + c] ? (class_weights ? class_weights[c] : 1) * p[CLASSES + c]
                                           : p[c];
    return g->targets ? sum / CLASSES : -*weight * p[g->labels[v]];
}

/* The pseudo-label: each probability squared, over the sum of those that it competes with. */
static void sharpen(double *t, const double *o)
{
    const double sum = exp(2 * o[0]) + exp(2 * o[1]) + exp(2 * o[2]);

    for (size_t c = 0; c < (size_t)2 * CLASSES; c++)
        t[c] =
            2 * o[c] - log(b.setting->multi_label
                               ? exp(2 * o[c]) + exp(2 * o[(c + CLASSES) % ((size_t)2 * CLASSES)])
                               : sum);
}

/* The predicted class (0 if multi-label), or CLASSES if the prediction is not sure enough. */
static size_t sure_class(const double *o)
{
    const double least = log(b.setting->confidence);
    size_t top = 0;

    for (size_t c = 0; c < CLASSES; c++) {
        if (b.setting->multi_label && fmax(o[c], o[CLASSES + c]) < least)
            return CLASSES;
        top = o[c] > o[top] ? c : top;
    }
    return b.setting->multi_label ? 0 : o[top] < least ? CLASSES : top;
}

/* The weight of an extra node, by its sure_class. The case must show each guard at work. */
static void guard_weights(double weights[CLASSES + 1], activations original)
{
    const struct setting *p = b.setting;
    double counts[CLASSES + 1] = { 0 }, least = 1;

    for (size_t i = 0; i < b.in.batch.n_extra; i++)
        counts[sure_class(original[b.in.batch.extra[i]])]++;
    const double sure = b.in.batch.n_extra - counts[CLASSES];

    for (size_t c = 0; c < CLASSES; c++) {
        const double labelled = p->class_sizes ? (double)p->class_sizes[c] / (0.9 * NODES) : 1;

        weights[c] = fmin(1, pow(2 * labelled / (counts[c] / sure), 2));
        least = fmin(least, weights[c]);
    }
    weights[CLASSES] = 0;
    check(p->confidence == 0 || (sure > 0 && counts[CLASSES] > 0 && (least < 1 || !p->class_sizes)),
          "%g nodes are sure and %g not; the least weight is %g", sure, counts[CLASSES], least);
}

/* What the gradient holds constant is computed only when `anew`. */
static double plain_loss(bool anew)
{
    static activations out[GS_VIEWS], milder, original;
    static const double zeros[2 * CLASSES];
    const struct setting *p = b.setting;
    double supervised = 0, total = 0, rest = 0, weight, weights[CLASSES + 1];

    for (enum gs_view_role role = 0; role < b.objective.n_views; role++)
        plain_forward(role, out[role]);
    if (anew) {
        memcpy(milder, out[b.setting->milder], sizeof milder);
        memcpy(original, out[GS_ORIGINAL], sizeof original);
    }
    for (size_t i = 0; i < b.in.batch.n_labelled; i++, total += weight) {
        const uint32_t v = b.in.batch.seeds[i];
        const enum gs_view_role one = p->augmented ? GS_PREVIOUS : GS_ORIGINAL,
                                other = p->confidence > 0 ? GS_ORIGINAL : one;

        supervised += cross_entropy(out[one][v], v, p->class_weights, &weight) / 2 +
                      cross_entropy(out[other][v], v, p->class_weights, &weight) / 2;
    }
    guard_weights(weights, original);
    for (size_t i = 0; i < b.in.batch.n_extra; i++) {
        const uint32_t v = b.in.batch.extra[i];
        const double *moving = out[b.setting->milder == GS_CURRENT ? GS_PREVIOUS : GS_CURRENT][v];
        double target[2 * CLASSES];

        sharpen(target, original[v]);
        const double consistency[] = {
            [GS_DIVERGENCE] = divergence(out[GS_PREVIOUS][v], out[GS_CURRENT][v]),
            [GS_SYMMETRIC_DIVERGENCE] =
                (divergence(moving, milder[v]) + divergence(milder[v], moving)) / 2,
            [GS_PSEUDO_LABELS] =
                (divergence(target, out[GS_PREVIOUS][v]) + divergence(target, out[GS_CURRENT][v])) /
                2
        };

        rest += weights[sure_class(original[v])] *
                (p->kl * consistency[p->option_loss] -
                 p->entropy_weight * divergence(out[GS_ORIGINAL][v], zeros));
    }
    return supervised / total + rest / (b.setting->full_batch ? NODES : (double)b.in.batch.size);
}

static void gradients(void **state)
{
    const double h = 1e-7;

    set_up(*state);
    assert_near(gs_augment_loss_total(&b.loss, b.figures), plain_loss(true), 1e-5);
    for (size_t t = 0; t < b.net.params.count; t++) {
        const struct gs_tensor *tensor = &b.net.params.tensors.at[t];
        double largest = 0;

        for (size_t i = tensor->offset; i < tensor->offset + gs_tensor_size(tensor) / sizeof(float);
             i++) {
            b.weights[i] = b.net.params.values[i] + h;
            double above = plain_loss(false);

            b.weights[i] = b.net.params.values[i] - h;
            double slope = (above - plain_loss(false)) / (2 * h);

            b.weights[i] = b.net.params.values[i];
            assert_near(b.net.params.gradients[i], slope, 2e-6 * (1 + fabs(slope)));
            largest = fmax(largest, fabs(slope));
        }
        check(largest > 1e-4, "%s has no gradient to speak of", tensor->name);
    }
    tear_down();
}

static void inference(void **state)
{
    static activations want;
    struct gs_inference at_once, chunked;
    double weight;

    set_up(*state);
    plain_forward(GS_ORIGINAL, want);
    gs_inference_init(&at_once, &b.net, &b.stored, NODES);
    gs_inference_init(&chunked, &b.net, &b.stored, 1);
    must(gs_infer(&at_once, &b.labels, GS_TEST, &err));
    must(gs_infer(&chunked, &b.labels, GS_TEST, &err));
    assert_memory_equal(at_once.losses, chunked.losses, NODES * sizeof(float));
    for (uint32_t v = 0; v < NODES; v++) {
        assert_near(at_once.losses[v], cross_entropy(want[v], v, NULL, &weight), 2e-5);
        assert_near(at_once.entropy.at[v],
                    -divergence(want[v], (double[2 * CLASSES]){ 0 }) /
                        log(b.setting->multi_label ? 2 : CLASSES),
                    1e-5);
        if (!b.setting->multi_label)
            assert_near(want[v][at_once.predictions[v]],
                        fmax(want[v][0], fmax(want[v][1], want[v][2])), 0);
    }
    gs_inference_free(&at_once);
    gs_inference_free(&chunked);
    tear_down();
}

/* All gradients, then each node's loss by inference. The caller frees them. */
static float *results(const struct setting *s, const char *isa, size_t *n_gradients)
{
    const struct gs_kernels usual = gs_kernel;
    struct gs_inference at_once;

    assert_true(gs_kernels_for(&gs_kernel, isa ? isa : usual.isa));
    set_up(s);
    gs_inference_init(&at_once, &b.net, &b.stored, NODES);
    must(gs_infer(&at_once, &b.labels, GS_TEST, &err));
    float *all = allocate((*n_gradients = b.net.params.size) + NODES, sizeof *all);

    memcpy(all, b.net.params.gradients, *n_gradients * sizeof *all);
    memcpy(all + *n_gradients, at_once.losses, NODES * sizeof *all);
    gs_inference_free(&at_once);
    tear_down();
    gs_kernel = usual;
    return all;
}

static double relative_distance(const float *got, const float *want, size_t n)
{
    double error = 0, size = 0;

    for (size_t i = 0; i < n; i++) {
        error += pow((double)got[i] - want[i], 2);
        size += pow(want[i], 2);
    }
    return sqrt(error / size);
}

/* Layers too wide for finite differences take other kernels. bfloat16 must be seen to round, by
 * no more than a few dozen times its unit of 2^-9. */
static void against_portable(void **state)
{
    struct setting s = *(struct setting *)*state;
    size_t n;
    float *want = results(&s, "portable", &n), *fast = results(&s, NULL, &n);

    s.precision = GS_BFLOAT16;
    float *narrow = results(&s, NULL, &n);

    for (size_t at = 0, count = n; at <= n; at += n, count = NODES) {
        const double rounding = relative_distance(narrow + at, want + at, count);

        assert_near(relative_distance(fast + at, want + at, count), 0, 1e-5);
        check(rounding > 1e-4 && rounding < 0.1, "bfloat16 is off by %g", rounding);
    }
    free(want);
    free(fast);
    free(narrow);
}

/* clang-format off */
#define CASE(test, name, ...) { test, #test ": " name, false, { __VA_ARGS__ } }
#define EACH(test, name, ...) { test, #test ": " name, true, { __VA_ARGS__ } }
#define TWO .layers = 2, .hidden = 3
#define MH .augmented = true, .kl = 0.7, .entropy_weight = 0.4
#define GUARDED .confidence = 0.6, .class_sizes = sizes
#define NOISE .fan_out = 2, .dropout = 0.3

int main(void)
{
    static const float weights[CLASSES] = { 0.5F, 1, 3 };
    static const uint64_t sizes[CLASSES] = { 10, 20, 240 };
    static const struct {
        CMUnitTestFunction test;
        const char *name;
        bool for_each_layer;
        struct setting setting;
    } cases[] = {
        EACH(gradients, "one layer", .layers = 1, .hidden = 1),
        EACH(gradients, "three layers, sampled, dropout", .layers = 3, .hidden = 4, NOISE),
        EACH(gradients, "MH-Aug, full batch", TWO, MH, .full_batch = true),
        EACH(gradients, "MH-Aug, sampled, sparse", TWO, MH, NOISE, .sparse = true),
        CASE(gradients, "attention dropout", .arch = 2, TWO, MH, NOISE, .attention_dropout = 0.4),
        CASE(gradients, "symmetrised, previous fixed", TWO, MH, .option_loss = 1, .milder = GS_PREVIOUS),
        CASE(gradients, "symmetrised, current fixed", TWO, MH, .option_loss = 1, .milder = GS_CURRENT),
        CASE(gradients, "guarded divergence", TWO, MH, NOISE, GUARDED),
        CASE(gradients, "guarded pseudo-labels", TWO, MH, NOISE, GUARDED, .option_loss = 2),
        CASE(gradients, "entropy alone", TWO, NOISE, .augmented = true, .entropy_weight = 1),
        CASE(gradients, "pseudo-labels alone", TWO, GUARDED, .augmented = true, .kl = 1, .option_loss = 2),
        CASE(gradients, "multi-label pseudo-labels", TWO, MH, .multi_label = true, .confidence = 0.55, .option_loss = 2),
        CASE(gradients, "no regularisers", TWO, .augmented = true),
        CASE(gradients, "class weights", TWO, .class_weights = weights),
        CASE(gradients, "multi-label", TWO, MH, .multi_label = true, .class_weights = weights),
        EACH(inference, "narrowing", .layers = 2, .hidden = 4),
        EACH(inference, "widening", .layers = 3, .hidden = 6),
        EACH(inference, "sparse, multi-label", TWO, .sparse = true, .multi_label = true),
        EACH(against_portable, "wide", .layers = 3, .hidden = 48, NOISE),
        EACH(against_portable, "sparse", .layers = 2, .hidden = 48, MH, NOISE, .sparse = true),
    };
    enum { MOST = GS_COUNT(cases) * GS_COUNT(references) + 64 };
    static struct CMUnitTest tests[MOST];
    static struct setting settings[MOST];
    static char names[MOST][96];
    size_t n = 0;

    for (size_t i = 0; i < GS_COUNT(cases); i++)
        for (uint32_t arch = 0; gs_gnn_layer_types[arch] && n < MOST; arch++) {
            if (!cases[i].for_each_layer && arch != cases[i].setting.arch)
                continue;
            settings[n] = cases[i].setting;
            settings[n].arch = arch;
            snprintf(names[n], sizeof *names, "%s, %s", cases[i].name, gs_gnn_layer_types[arch]->name);
            tests[n] = (struct CMUnitTest){ names[n], cases[i].test, NULL, NULL, &settings[n] };
            n++;
        }
    return gs_job_start(1, &err) < 0 || _cmocka_run_group_tests("network", tests, n, NULL, NULL);
}
/* clang-format on */
