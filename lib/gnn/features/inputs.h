/* Gives a step's first layer its rows. Those of a type come in one of three ways:
 *
 *     fetched     dense features, which are read where they lie or are sent early
 *     projected   sparse features, and any for attention, which their owners multiply by each
 * matrix learnt      rows that their owners look up, after the features if there are any */
#ifndef GS_GNN_FEATURES_INPUTS_H
#define GS_GNN_FEATURES_INPUTS_H

#include "gnn/features/fetch.h"
#include "gnn/features/projection.h"
#include "gnn/sample/batch.h"

/* What a step reads. Zeroed, it is ready to be drawn into, again and again. */
struct gs_gnn_minibatch {
    struct gs_gnn_batch batch;
    struct gs_gnn_sample samples[GS_VIEWS];
    struct gs_fetch *fetches; /* by type: those of its request */
    uint64_t inputs;          /* the distinct nodes that the original view names */
};

void gs_gnn_minibatch_free(struct gs_gnn_minibatch *minibatch);

struct gs_gnn_inputs {
    struct gs_gnn *net;
    const struct gs_features *features;    /* by type */
    struct gs_gnn_input (*rows)[GS_TERMS]; /* by relation */
    struct gs_projection *projections;     /* by relation and term, and then by type */
    size_t n_projections;
    GS_ARRAY(struct gs_node_list) lists;
};

/* Keeps its pointers. Free the inputs even after failure. */
GS_MUST_USE int gs_gnn_inputs_init(struct gs_gnn_inputs *inputs, struct gs_gnn *net,
                                   const struct gs_features *features, struct gs_err *err);

/* A step calls these in order, with its passes before the last two. All but the last are
 * collective. The first two turn the node numbers in the first `views` samples into places among
 * `rows`.
 *
 * A request starts `fetches`, by type, for the features of `count` minibatches together. It depends
 * on no weight, so it can be made steps ahead. A resident graph needs none. */
GS_MUST_USE int gs_gnn_inputs_request(struct gs_gnn_inputs *inputs,
                                      struct gs_gnn_minibatch *minibatches, size_t count,
                                      size_t views, struct gs_fetch *fetches, struct gs_err *err);
GS_MUST_USE int gs_gnn_inputs_prepare(struct gs_gnn_inputs *inputs,
                                      struct gs_gnn_minibatch *minibatch, size_t views,
                                      struct gs_err *err);
GS_MUST_USE int gs_gnn_inputs_backward(struct gs_gnn_inputs *inputs, struct gs_gnn_scratch *scratch,
                                       struct gs_err *err);
GS_MUST_USE int gs_gnn_inputs_update(struct gs_gnn_inputs *inputs, double rate, uint64_t step,
                                     struct gs_err *err);

/* Whether all rows are fetched. A step can then be prepared early, and again. */
bool gs_gnn_inputs_are_constant(const struct gs_gnn_inputs *inputs);

void gs_gnn_inputs_free(struct gs_gnn_inputs *inputs);

#endif
