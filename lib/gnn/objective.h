/* The loss of one batch and its gradient: plain cross-entropy, or MH-Aug's three terms. */
#ifndef GS_GNN_OBJECTIVE_H
#define GS_GNN_OBJECTIVE_H

#include "gnn/batch.h"
#include "gnn/pass.h"
#include "gnn/views.h"

struct gs_objective_params {
    double dropout, attention_dropout;
    bool augmented;
    double kl, entropy_weight;
    uint32_t option_loss;
    const float *class_weights; /* may be NULL */
};

/* Added over the ranks, the first three are means over the batch, and the others are counts. */
enum gs_figure { GS_SUPERVISED, GS_CONSISTENCY, GS_ENTROPY, GS_CORRECT, GS_INPUTS, GS_FIGURES };

struct gs_phase_seconds {
    double sample, forward, backward, update;
};

/* What a step reads. Zeroed, it is ready to be drawn into, again and again. */
struct gs_intake {
    struct gs_batch batch;
    struct gs_sample samples[GS_VIEWS];
    struct gs_fetch fetch;
};

void gs_intake_free(struct gs_intake *intake);

struct gs_objective {
    /* Set these, and the engine's net and features; zero the rest. */
    struct gs_objective_params params;
    uint64_t seed;
    struct gs_engine engine;

    struct gs_view views[GS_VIEWS];
    enum gs_view_role milder; /* the less augmented of previous and current */
    struct gs_pass passes[GS_VIEWS];
    GS_ARRAY(float) gradients[GS_VIEWS], probabilities;
};

/* How many of the views the loss needs, and whether it needs extra nodes. */
enum gs_view_role gs_objective_views(const struct gs_objective *objective);
bool gs_objective_needs_extra(const struct gs_objective *objective);

/* Make those views. Costs nothing for one that it has already. */
GS_MUST_USE int gs_objective_set_views(struct gs_objective *objective, const struct gs_views *state,
                                       struct gs_masks *scratch, struct gs_err *err);

/* Collective. With the samples drawn for the batch, send for their features. Another intake can be
 * evaluated while they travel. */
GS_MUST_USE int gs_objective_request(struct gs_objective *objective, struct gs_intake *intake,
                                     struct gs_err *err);

/* Collective. Set the network's gradients to this rank's part of the loss's, and add to `figures`
 * and `seconds`. The same step has the same dropout. */
GS_MUST_USE int gs_objective_evaluate(struct gs_objective *objective, struct gs_intake *intake,
                                      double figures[GS_FIGURES], struct gs_phase_seconds *seconds,
                                      struct gs_err *err);

double gs_objective_loss(const struct gs_objective *objective, const double figures[GS_FIGURES]);

void gs_objective_free(struct gs_objective *objective);

#endif
