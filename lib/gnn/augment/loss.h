/* MH-Aug's loss. Let p, q and o be a node's outputs on the previous view, the current view and the
 * original graph, and CE the task's loss:
 *
 *     loss = mean of S over the labelled nodes + mean of w (kl C + entropy_weight H(o)) over the
 *            extra ones
 *
 * With a `confidence` of 0 that is the paper's: S = CE(p) and w = 1. It can drive all nodes into
 * one class, so otherwise it is guarded:
 *
 *     S = (CE(p) + CE(o)) / 2    so that labels, and not only entropy, train the original graph
 *     w = 0                      if o is less sure than `confidence`
 *     w = min(1, (2 a / b)^2)    if not, where o's class has the fraction a of the training labels
 *                                and b of the batch's sure predictions: a class that starts to take
 *                                over stops feeding itself
 *
 * For numbers and links there is no H, S is guarded, w is 1, and C is the mean of (p - q)^2.
 */
#ifndef GS_GNN_AUGMENT_LOSS_H
#define GS_GNN_AUGMENT_LOSS_H

#include "gnn/augment/views.h"
#include "gnn/objective.h"
#include "gnn/sample/prune.h"

/* The consistency loss C, by the values of --option-loss. */
enum gs_consistency {
    GS_DIVERGENCE,           /* KL(p || q) */
    GS_SYMMETRIC_DIVERGENCE, /* (KL(p || q) + KL(q || p)) / 2, with the milder view a constant */
    /* (KL(t || p) + KL(t || q)) / 2 for the constant t proportional to o^2. A view that kept a
     * node's features is then not pulled towards one that lost them. */
    GS_PSEUDO_LABELS
};

struct gs_augment_loss_params {
    double kl, entropy_weight, confidence;
    uint32_t option_loss;
};

struct gs_augment_loss {
    struct gs_augment_loss_params params;
    struct gs_gnn_objective *objective;
    bool needs_extra, guarded;
    enum gs_view_role milder; /* the less augmented of previous and current */

    double *limits;   /* these two are buffers by class: 2 a, */
    uint64_t *counts; /* and the batch's sure predictions */
    GS_ARRAY(uint64_t) host_counts;
    const uint32_t *places; /* of the extra nodes among the seeds, in a buffer */
    GS_BUFFER(uint32_t) spare_places;
    struct gs_pruner pruner;
    GS_ARRAY(uint8_t) wanted;
    GS_BUFFER(int32_t) predictions;
    GS_BUFFER(float) weights, by_row;
};

/* Become the objective's loss. Free it even after failure. */
GS_MUST_USE int gs_augment_loss_init(struct gs_augment_loss *loss,
                                     struct gs_gnn_objective *objective,
                                     struct gs_augment_loss_params params, struct gs_err *err);

/* Give the objective these views. One that it has already costs nothing. */
GS_MUST_USE int gs_augment_loss_set_views(struct gs_augment_loss *loss,
                                          const struct gs_views *state, struct gs_masks *scratch,
                                          struct gs_err *err);

/* The loss, from a step's figures. Zeroed parameters give the supervised part alone. */
static inline double gs_augment_loss_total(const struct gs_augment_loss *loss,
                                           const double *figures)
{
    return figures[GS_SUPERVISED] + loss->params.kl * figures[GS_CONSISTENCY] +
           loss->params.entropy_weight * figures[GS_ENTROPY];
}

void gs_augment_loss_free(struct gs_augment_loss *loss);

#endif
