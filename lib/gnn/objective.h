/* The loss of one minibatch, and its gradient. By default it is the task's mean loss over the
 * labelled nodes or links, on the original graph. Augmentation adds views and replaces it. */
#ifndef GS_GNN_OBJECTIVE_H
#define GS_GNN_OBJECTIVE_H

#include "gnn/links/loss.h"
#include "gnn/pass.h"
#include "gnn/sample/loops.h"

/* Added over the ranks, the last three are counts, and the others are means over the batch. */
enum gs_figure {
    GS_SUPERVISED,
    GS_CONSISTENCY,
    GS_ENTROPY,
    GS_CONFIDENT,
    GS_CORRECT,
    GS_INPUT_NODES,
    GS_DUE, /* ranks that would pause the run */
    GS_FIGURES
};

struct gs_phase_seconds {
    double sample, forward, backward, update;
};

struct gs_gnn_objective {
    struct gs_gnn_engine engine;
    const struct gs_gnn_labels *labels;
    uint64_t seed;

    size_t n_views, first_trained; /* the views before that one get no gradient */
    struct gs_view views[GS_VIEWS];
    struct gs_gnn_pass passes[GS_VIEWS];
    GS_BUFFER(float) dlogits[GS_VIEWS][GS_LINK_SIDES];
    struct gs_link_objective links;

    /* Optional and collective. From the logits of the original view, prune the other samples. */
    int (*select)(void *context, struct gs_gnn_minibatch *minibatch, struct gs_err *err);
    /* Optional and collective. From the passes' logits, add to `dlogits` and to the figures. */
    int (*loss)(void *context, const struct gs_gnn_batch *batch, double *figures,
                struct gs_err *err);
    void *context;

    struct gs_loop_scratch loops;
    GS_ARRAY(uint32_t) indices;
    GS_BUFFER(uint32_t) spare_indices;
    GS_BUFFER(float) by_row;
};

/* Keeps its pointers; `features` go by type. Free the objective even after failure. */
GS_MUST_USE int gs_gnn_objective_init(struct gs_gnn_objective *objective, struct gs_gnn *net,
                                      const struct gs_features *features,
                                      const struct gs_gnn_labels *labels, double dropout,
                                      double attention_dropout, uint64_t seed, struct gs_err *err);

/* Collective. Make the samples of `count` minibatches ready for the layers, and start `fetches`, by
 * type, for their features. The views must still have the batches' restriction. A resident graph
 * needs no request. */
GS_MUST_USE int gs_gnn_objective_request(struct gs_gnn_objective *objective,
                                         struct gs_gnn_minibatch *minibatches, size_t count,
                                         struct gs_fetch *fetches, struct gs_err *err);

/* Collective. Let gs_gnn_sum_ahead begin the original view's pass of the minibatch that will be
 * evaluated next. The inputs must be constant. */
GS_MUST_USE int gs_gnn_objective_look_ahead(struct gs_gnn_objective *objective,
                                            struct gs_gnn_minibatch *minibatch, struct gs_err *err);

/* Collective. For a minibatch whose features have been requested, set the network's gradients to
 * this rank's part of the loss's. Add to `seconds`, and to the buffer figures[GS_FIGURES]. */
GS_MUST_USE int gs_gnn_objective_evaluate(struct gs_gnn_objective *objective,
                                          struct gs_gnn_minibatch *minibatch, double *figures,
                                          struct gs_phase_seconds *seconds, struct gs_err *err);

/* Collective. The task's loss, as a mean over the batch and the views [first, last]. */
GS_MUST_USE int gs_gnn_objective_supervise(struct gs_gnn_objective *objective,
                                           const struct gs_gnn_batch *batch, size_t first,
                                           size_t last, double *figures, struct gs_err *err);

void gs_gnn_objective_free(struct gs_gnn_objective *objective);

#endif
