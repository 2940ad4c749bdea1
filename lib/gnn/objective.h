/* The loss of one batch and its gradient: plain cross-entropy, or MH-Aug's three terms. */
#ifndef GS_GNN_OBJECTIVE_H
#define GS_GNN_OBJECTIVE_H

#include "gnn/batch.h"
#include "gnn/fetch.h"
#include "gnn/sage.h"

enum gs_view_role { GS_ORIGINAL, GS_PREVIOUS, GS_CURRENT, GS_VIEWS };

struct gs_objective_params {
    double dropout;
    bool augmented;
    double kl, entropy_weight;
    uint32_t option_loss;
};

/* Sums over this rank's members of a batch; added over ranks, over the whole batch. */
enum gs_figure { GS_SUPERVISED, GS_CONSISTENCY, GS_ENTROPY, GS_CORRECT, GS_INPUTS, GS_FIGURES };

struct gs_phase_seconds {
    double sample, forward, backward, update;
};

struct gs_objective {
    /* Set these, and the sampler's graph, layers and fan-out; zero the rest. */
    struct gs_sage *sage;
    struct gs_objective_params params;
    uint64_t seed;
    struct gs_sampler sampler;
    struct gs_view views[GS_VIEWS]; /* without augmentation, only the original */
    enum gs_view_role milder;       /* the less augmented of previous and current */

    struct gs_fetch fetch;
    struct gs_sample samples[GS_VIEWS];
    struct gs_sage_pass passes[GS_VIEWS];
    GS_ARRAY(float) gradients[GS_VIEWS], probabilities;
    struct gs_sage_scratch scratch;
};

/* Collective. Set the network's gradients to this rank's part of those of the batch's mean loss,
 * fill `figures` and add to `seconds`. The same step draws the same neighbours and dropout. */
GS_MUST_USE int gs_objective_evaluate(struct gs_objective *objective, const struct gs_batch *batch,
                                      uint64_t step, double figures[GS_FIGURES],
                                      struct gs_phase_seconds *seconds, struct gs_err *err);

/* The mean loss of a batch of this size, from its figures. */
double gs_objective_loss(const struct gs_objective *objective, const double figures[GS_FIGURES],
                         uint64_t size);

void gs_objective_free(struct gs_objective *objective);

#endif
