/* What a kind of layer provides. To add one, write a file like sage.c and a row in table.c.
 *
 * A layer maps the rows x of a subgraph's sources to y[targets][out]. It reads x only through a
 * matrix for the neighbours, so the caller may multiply first, where that is cheaper or moves fewer
 * bytes. If it declares a matrix for the target itself, stage.h adds that term, and all the rest.
 */
#ifndef GS_GNN_LAYERS_LAYER_H
#define GS_GNN_LAYERS_LAYER_H

#include <math.h>

#include "gnn/sample/block.h"

/* The slots of a layer's tensors. Those from GS_OWN_TENSORS on are for the layer to name. */
enum { GS_NEIGHBOR, GS_SELF, GS_TERMS, GS_BIAS = GS_TERMS, GS_OWN_TENSORS, GS_LAYER_TENSORS = 8 };

struct gs_gnn_parameter {
    unsigned slot;
    struct gs_tensor tensor;
    double bound; /* its first values are uniform on (-bound, bound), or all -bound if that is
                     positive */
};

static inline double gs_glorot(size_t in, size_t out)
{
    return sqrt(6 / (double)(in + out));
}

/* A tensor as a matrix [out][in], and its gradient. Both are NULL in an unused slot. */
struct gs_gnn_weight {
    float *values, *gradients;
    size_t in, out;
};

struct gs_gnn_layer {
    const struct gs_gnn_layer_type *type;
    size_t in, in_self, out, hidden,
        heads;        /* sources have the first width, and targets the second */
    bool first, last; /* otherwise x, or y, has been through a ReLU and is mostly zeros */
    enum gs_precision precision;
    struct gs_gnn_weight weights[GS_LAYER_TENSORS];

    uint32_t types[GS_TERMS]; /* of the nodes that the two matrices apply to */
    bool used;                /* its output can reach the loss */
    /* It is the first relation into its type. A later one adds to y, and this one has its bias and
     * its matrix for the target as part of its own. */
    bool leads;
};

/* The rows that one of the two matrices applies to. */
struct gs_gnn_input {
    struct gs_rows x;
    bool projected; /* they have been multiplied by it already */

    float *dx;           /* [count], or NULL if no gradient is wanted */
    size_t count, fixed; /* the first `fixed` rows need none */
};

/* Buffers that all backward passes share. */
struct gs_gnn_scratch {
    GS_BUFFER(float) floats[2], weights;
    GS_BUFFER(uint64_t) offsets, positions;
    GS_BUFFER(uint32_t) items;
};

/* One use of a layer: its arguments, and what the forward pass saves for the backward pass. */
struct gs_gnn_call {
    struct gs_subgraph graph;
    struct gs_gnn_input inputs[GS_TERMS];
    float scale; /* of x */
    struct gs_dropout attention_dropout;
    uint64_t key;
    GS_BUFFER(float) saved[GS_TERMS + 1]; /* the last is for the layer's own use */

    size_t summed;        /* so many targets have their saved rows before the forward pass */
    bool selves_gathered; /* saved[GS_SELF] has the targets' rows */
    bool dx_unwritten;    /* dx stands for zeros, so the first operation on it overwrites */
    struct gs_gnn_scratch *scratch;
};

struct gs_gnn_layer_type {
    const char *name, *title;
    uint32_t default_hidden;
    bool mean;      /* neighbours are averaged, not added */
    bool attention; /* it has heads and attention dropout, and needs projected float32 rows */
    bool typed;     /* it can be one of several relations */
    struct gs_edge_rule edges;

    /* Lists the parameters in the order of a model, and returns their number. */
    size_t (*declare)(const struct gs_gnn_layer *layer, struct gs_gnn_parameter *parameters);
    /* Serves training and inference. It is called between gs_fuse_begin and gs_fuse_end. */
    int (*forward)(const struct gs_gnn_layer *layer, struct gs_gnn_call *call, float *y,
                   struct gs_err *err);
    /* Adds to dx and to the parameters' gradients. It may leave a fusion open for the caller. */
    int (*backward)(const struct gs_gnn_layer *layer, struct gs_gnn_call *call, const float *dy,
                    struct gs_err *err);
};

extern const struct gs_gnn_layer_type *const gs_gnn_layer_types[]; /* up to a NULL */

#endif
