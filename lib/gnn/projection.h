/* Features times one of the first layer's matrices, for the nodes that a step reads. Their owners
 * multiply, so features never travel, and a node is multiplied once however many views read it:
 * a view only zeroes and scales rows, which can wait until after the product.
 *
 * In each step: begin, name the nodes, forward; add to `gradients`; backward. */
#ifndef GS_GNN_PROJECTION_H
#define GS_GNN_PROJECTION_H

#include "gnn/features.h"
#include "gnn/net.h"

/* Zeroed, it is ready. */
struct gs_projection {
    size_t count; /* of rows: one of zeros, for dropped nodes, and then one for each node named */
    GS_ARRAY(float) rows, gradients;

    struct gs_idmap nodes;
    struct gs_exchange exchange;
    GS_ARRAY(float) served, turned_gradient;
    GS_ARRAY(char) in_transit;  /* by slot, in the matrix's precision */
    GS_ARRAY(gs_bf16) narrowed; /* `served`, in transit */

    /* The features of the nodes that this rank was asked for. */
    size_t n_served;
    GS_ARRAY(uint64_t) offsets;
    GS_ARRAY(uint32_t) columns;
    GS_ARRAY(float) values;
};

/* At most `most` different nodes will be named. */
GS_MUST_USE int gs_projection_begin(struct gs_projection *p, uint64_t most, struct gs_err *err);

/* Replace each node's number by the place of its row. */
void gs_projection_name(struct gs_projection *p, uint32_t *nodes, uint64_t count);

/* Both are collective. The first fills `rows` and clears `gradients`. */
GS_MUST_USE int gs_projection_forward(struct gs_projection *p, const struct gs_features *features,
                                      struct gs_gnn *net, enum gs_term term, struct gs_err *err);
GS_MUST_USE int gs_projection_backward(struct gs_projection *p, const struct gs_features *features,
                                       const struct gs_matrix *w, struct gs_algebra *algebra,
                                       struct gs_err *err);

void gs_projection_free(struct gs_projection *p);

#endif
