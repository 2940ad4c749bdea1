/* The three networks and their parameters. gtrain(1) has the formulas.
 *
 * Every layer is a bias, plus a combination of its neighbours' rows times a matrix; GraphSAGE adds
 * its own row times another. Tensors have DGL's names for GraphSAGE, and PyG's for the others. */
#ifndef GS_GNN_NET_H
#define GS_GNN_NET_H

#include "gnn/algebra.h"
#include "gnn/sample.h"
#include "nn/params.h"

enum gs_gnn_arch { GS_SAGE, GS_GCN, GS_GAT };
#define GS_GNN_ARCHS "sage|gcn|gat"

enum { GS_MAX_HEADS = 64 };
enum gs_term { GS_NEIGHBOUR, GS_SELF, GS_TERMS };

struct gs_gnn_shape {
    uint32_t arch, layers, features, hidden, classes, heads, precision;
    bool multi_label;
};

struct gs_gnn_layer {
    size_t in, out;
    struct gs_matrix matrices[GS_TERMS];
    struct gs_matrix bias;

    /* GAT: a message is these heads, which the last layer averages and the others keep apart. */
    struct gs_heads heads;
    struct gs_matrix source_attention, target_attention;
};

struct gs_gnn {
    struct gs_gnn_shape shape;
    uint32_t terms; /* how many of the matrices a layer has */
    struct gs_gnn_layer layers[GS_MAX_LAYERS];
    struct gs_params params;

    /* The first layer's matrices as [in][out], for sparse features. Whoever changes the
     * parameters clears `turned_fresh`. */
    GS_ARRAY(float) turned[GS_TERMS];
    bool turned_fresh;
};

/* With all weights zero. Free it even after failure. */
GS_MUST_USE int gs_gnn_init(struct gs_gnn *net, const struct gs_gnn_shape *shape,
                            struct gs_err *err);
void gs_gnn_randomise(struct gs_gnn *net, uint64_t seed);

/* Bring `turned` up to date. */
GS_MUST_USE int gs_gnn_turn(struct gs_gnn *net, struct gs_err *err);

/* How a layer that is not GAT combines its lists. */
static inline unsigned gs_gnn_combination(const struct gs_gnn *net)
{
    return net->shape.arch == GS_SAGE ? GS_AVERAGE : GS_SUM;
}

/* Start `rows` rows of a layer's output as its bias. */
void gs_gnn_fill_bias(const struct gs_gnn_layer *layer, float *out, size_t rows);

void gs_gnn_free(struct gs_gnn *net);

#endif
