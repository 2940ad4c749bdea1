#include "gnn/objective.h"

#include <string.h>

#include "base/message.h"
#include "nn/loss.h"

static uint32_t classes(const struct gs_objective *o)
{
    return (uint32_t)o->sage->layers[o->sage->n_layers - 1].out;
}

/* Sample one view, run the network over it, and clear the gradient of its logits. */
static int forward(struct gs_objective *o, enum gs_view_role view, const struct gs_batch *batch,
                   uint64_t step, double figures[GS_FIGURES], struct gs_phase_seconds *seconds,
                   struct gs_err *err)
{
    const struct gs_graph_share *g = o->sampler.graph;
    const uint32_t *seeds = view == GS_CURRENT ? batch->extra : batch->seeds;
    const uint32_t count = view == GS_CURRENT ? batch->n_extra : batch->n_seeds;
    const uint64_t turn = step * GS_VIEWS + view;
    const size_t logits = (size_t)count * classes(o);
    const struct gs_block *input = &o->samples[view].blocks[0];
    double started = gs_now();
    uint64_t distinct = 0;

    if (gs_sample_draw(&o->sampler, &o->samples[view], &o->views[view], seeds, count,
                       gs_random(gs_key(o->seed, "neighbours"), turn), err) < 0)
        return -1;
    const uint64_t rows = gs_block_edges(input) + input->count;

    if (gs_fetch_rows(&o->fetch, g, g->own.features, g->own.width, input->sources.at, rows, err) <
            0 ||
        (view == GS_ORIGINAL &&
         gs_fetch_distinct(&o->fetch, input->sources.at, rows, &distinct, err) < 0))
        return -1;
    figures[GS_INPUTS] += (double)distinct;
    double sampled = gs_now();

    if (gs_sage_forward(o->sage, &o->passes[view], &o->samples[view], &o->fetch.rows,
                        gs_dropout(o->params.dropout), gs_random(gs_key(o->seed, "dropout"), turn),
                        err) < 0 ||
        gs_reserve(&o->gradients[view], logits, err) < 0)
        return -1;
    memset(o->gradients[view].at, 0, logits * sizeof(float));
    seconds->sample += sampled - started;
    seconds->forward += gs_now() - sampled;
    return 0;
}

/* One seed's output in one view, and where its gradient goes. */
struct output {
    struct gs_softmax softmax;
    float *gradient;
};

static struct output output_of(const struct gs_objective *o, enum gs_view_role view, size_t seed)
{
    const uint32_t n = classes(o);

    return (struct output){ gs_softmax(o->passes[view].logits + seed * n,
                                       o->probabilities.at + (size_t)view * n, n),
                            o->gradients[view].at + seed * n };
}

static void supervised_loss(const struct gs_objective *o, const struct gs_batch *batch,
                            double figures[GS_FIGURES])
{
    const struct gs_graph_share *g = o->sampler.graph;

    for (size_t i = 0; i < batch->n_labelled; i++) {
        const uint32_t label = (uint32_t)g->own.labels[batch->seeds[i] - g->first];
        const struct output p = output_of(o, o->params.augmented ? GS_PREVIOUS : GS_ORIGINAL, i);

        figures[GS_SUPERVISED] +=
            gs_cross_entropy(&p.softmax, label, 1 / (float)batch->size, p.gradient);
        figures[GS_CORRECT] +=
            gs_argmax(o->passes[GS_ORIGINAL].logits + i * classes(o), classes(o)) == label;
    }
}

static float consistency(const struct gs_objective *o, struct output p, struct output q,
                         float weight)
{
    if (o->params.option_loss == 0)
        return gs_divergence(&p.softmax, &q.softmax, weight, p.gradient, q.gradient);
    /* The symmetrised divergence, with the milder view as a constant. */
    (o->milder == GS_PREVIOUS ? &p : &q)->gradient = NULL;
    float there = gs_divergence(&p.softmax, &q.softmax, weight / 2, p.gradient, q.gradient);

    return (there + gs_divergence(&q.softmax, &p.softmax, weight / 2, q.gradient, p.gradient)) / 2;
}

static void unsupervised_losses(const struct gs_objective *o, const struct gs_batch *batch,
                                double figures[GS_FIGURES])
{
    const float kl = (float)(o->params.kl / (double)batch->size),
                h = (float)(o->params.entropy_weight / (double)batch->size);

    for (size_t i = 0; i < batch->n_extra; i++) {
        const struct output original = output_of(o, GS_ORIGINAL, batch->extra_places[i]);

        figures[GS_CONSISTENCY] += consistency(o, output_of(o, GS_PREVIOUS, batch->extra_places[i]),
                                               output_of(o, GS_CURRENT, i), kl);
        figures[GS_ENTROPY] += gs_entropy(&original.softmax, h, original.gradient);
    }
}

int gs_objective_evaluate(struct gs_objective *o, const struct gs_batch *batch, uint64_t step,
                          double figures[GS_FIGURES], struct gs_phase_seconds *seconds,
                          struct gs_err *err)
{
    const enum gs_view_role views = o->params.augmented ? GS_VIEWS : GS_ORIGINAL + 1;
    struct gs_params *params = &o->sage->params;

    memset(figures, 0, GS_FIGURES * sizeof *figures);
    if (gs_reserve(&o->probabilities, (size_t)GS_VIEWS * classes(o), err) < 0)
        return -1;
    for (enum gs_view_role view = 0; view < views; view++)
        if (forward(o, view, batch, step, figures, seconds, err) < 0)
            return -1;
    double started = gs_now();

    supervised_loss(o, batch, figures);
    if (o->params.augmented)
        unsupervised_losses(o, batch, figures);
    double scored = gs_now();

    memset(params->gradients, 0, params->size * sizeof *params->gradients);
    for (enum gs_view_role view = 0; view < views; view++)
        if (gs_sage_backward(o->sage, &o->passes[view], o->gradients[view].at, &o->scratch, err) <
            0)
            return -1;
    seconds->forward += scored - started;
    seconds->backward += gs_now() - scored;
    return 0;
}

double gs_objective_loss(const struct gs_objective *o, const double figures[GS_FIGURES],
                         uint64_t size)
{
    double sum = figures[GS_SUPERVISED];

    if (o->params.augmented)
        sum +=
            o->params.kl * figures[GS_CONSISTENCY] + o->params.entropy_weight * figures[GS_ENTROPY];
    return sum / (double)size;
}

void gs_objective_free(struct gs_objective *o)
{
    for (size_t view = 0; view < GS_VIEWS; view++) {
        gs_view_free(&o->views[view]);
        gs_sample_free(&o->samples[view]);
        gs_sage_pass_free(&o->passes[view]);
        free(o->gradients[view].at);
    }
    gs_sampler_free(&o->sampler);
    gs_fetch_free(&o->fetch);
    free(o->probabilities.at);
    gs_sage_scratch_free(&o->scratch);
}
