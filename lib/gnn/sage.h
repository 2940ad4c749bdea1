/* GraphSAGE with the mean aggregator: out = W_self h + W_neigh mean(h of neighbours) + b, with
 * ReLU and dropout between layers. Tensors have DGL's names and shapes. */
#ifndef GS_GNN_SAGE_H
#define GS_GNN_SAGE_H

#include "gnn/sample.h"
#include "nn/params.h"

/* Rows that go through a layer together. It fixes the order of sums, and so the result's bytes. */
enum { GS_SAGE_TILE = 256 };

struct gs_sage_layer {
    size_t in, out;
    uint64_t self, bias, neighbour; /* offsets among the parameters, ascending */
};

struct gs_sage {
    uint32_t n_layers;
    struct gs_sage_layer layers[GS_MAX_LAYERS];
    struct gs_params params;
};

struct gs_sage_shape {
    uint32_t layers, features, hidden, classes;
};

/* With all weights zero. Free it even after failure. */
GS_MUST_USE int gs_sage_init(struct gs_sage *sage, const struct gs_sage_shape *shape,
                             struct gs_err *err);
void gs_sage_randomise(struct gs_sage *sage, uint64_t seed);
void gs_sage_free(struct gs_sage *sage);

/* out[rows] = W_self self + b; and out[rows] = W_neigh mean, plus what it held if `add`. */
void gs_sage_apply_self(const struct gs_sage *sage, uint32_t layer, float *out, const float *self,
                        size_t rows);
void gs_sage_apply_neighbour(const struct gs_sage *sage, uint32_t layer, float *out,
                             const float *mean, size_t rows, bool add);

/* One sample's way through the network. Zeroed, it is ready, and may be used again and again. */
struct gs_sage_pass {
    const struct gs_sample *sample;
    struct gs_dropout dropout;
    GS_ARRAY(float) inputs; /* the features of block 0's targets */
    GS_ARRAY(float) means[GS_MAX_LAYERS], outputs[GS_MAX_LAYERS];
    const float *logits; /* a row for each seed */
};

/* Block 0's sources must have become places in `features`. The pass keeps `sample`. */
GS_MUST_USE int gs_sage_forward(const struct gs_sage *sage, struct gs_sage_pass *pass,
                                const struct gs_sample *sample, const struct gs_rows *features,
                                struct gs_dropout dropout, uint64_t key, struct gs_err *err);

/* Zeroed, it is ready. */
struct gs_sage_scratch {
    GS_ARRAY(float) slabs, to_means, to_outputs[2];
    GS_ARRAY(uint64_t) offsets;
    GS_ARRAY(uint32_t) readers;
};

/* Add to the parameters' gradients, given the gradient of the pass's logits. */
GS_MUST_USE int gs_sage_backward(struct gs_sage *sage, const struct gs_sage_pass *pass,
                                 const float *gradient, struct gs_sage_scratch *scratch,
                                 struct gs_err *err);

void gs_sage_pass_free(struct gs_sage_pass *pass);
void gs_sage_scratch_free(struct gs_sage_scratch *scratch);

#endif
