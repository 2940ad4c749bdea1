/* The forward and backward pass over sampled blocks.
 *
 * A layer usually adds its neighbours' rows first and multiplies after, since there are far fewer
 * targets than sources. Its input is projected, which means multiplied first, where it must be (for
 * attention) or where that is cheap (a first layer on sparse features). */
#ifndef GS_GNN_PASS_H
#define GS_GNN_PASS_H

#include "gnn/features/inputs.h"

/* What the passes of a step share. */
struct gs_gnn_engine {
    struct gs_gnn *net;
    struct gs_gnn_inputs inputs;
    struct gs_gnn_scratch scratch;
    GS_BUFFER(float) dprojected, dx[2][GS_MAX_TYPES];
};

/* The arguments of one pass, and its activations. */
struct gs_gnn_pass {
    struct gs_gnn_engine *engine;
    const struct gs_gnn_sample *sample;
    float scale; /* of the inputs */
    struct gs_dropout dropout, attention_dropout;

    /* The result: for each side, [seeds][classes]. */
    const float *logits[GS_LINK_SIDES];
    size_t seeds[GS_LINK_SIDES];

    struct gs_gnn_call *calls; /* [layers][relations] */
    struct gs_pass_stage {
        struct gs_stage_call call;
        GS_BUFFER(float) output;
        size_t rows;
        GS_BUFFER(float) projected;      /* for attention, */
        struct gs_gnn_input unprojected; /* and what that was made from */
    } * stages;                          /* [layers][types] */
    GS_BUFFER(float) gathered; /* the features of the nodes that block 0 lists, if it does */
};

/* Keeps `engine`. Free the pass even after failure. */
GS_MUST_USE int gs_gnn_pass_init(struct gs_gnn_pass *pass, struct gs_gnn_engine *engine,
                                 double dropout, double attention_dropout, struct gs_err *err);

/* The engine's inputs must have been prepared for the pass's sample. */
GS_MUST_USE int gs_gnn_forward(struct gs_gnn_pass *pass, uint64_t key, struct gs_err *err);

/* A first layer's sums of features depend on no weight, so the next forward pass can begin before
 * the weights are updated. After the first function, each call of the second does a little of that,
 * and returns false if nothing was left. They change no result. */
GS_MUST_USE int gs_gnn_look_ahead(struct gs_gnn_pass *pass, struct gs_err *err);
bool gs_gnn_sum_ahead(struct gs_gnn_pass *pass);

/* Adds to the gradients of the parameters and the inputs, given those of the logits. */
GS_MUST_USE int gs_gnn_backward(struct gs_gnn_pass *pass, float *const *dlogits,
                                struct gs_err *err);

void gs_gnn_pass_free(struct gs_gnn_pass *pass);
void gs_gnn_engine_free(struct gs_gnn_engine *engine);

#endif
