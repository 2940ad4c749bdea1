/* What layers are built from. */
#ifndef GS_GNN_LAYERS_CONVOLUTION_H
#define GS_GNN_LAYERS_CONVOLUTION_H

#include "gnn/layers/layer.h"
#include "tensor/product.h"
#include "tensor/reduce.h"
#include "tensor/sparse.h"

/* y[v] = b + W (the weighted sum, or mean, of x[u] over v's list), with y[v] itself for b in a
 * layer that does not lead. These can be a row's forward and backward. */
GS_MUST_USE int gs_gnn_convolve(const struct gs_gnn_layer *layer, struct gs_gnn_call *call,
                                float *y, struct gs_err *err);
GS_MUST_USE int gs_gnn_convolve_backward(const struct gs_gnn_layer *layer, struct gs_gnn_call *call,
                                         const float *dy, struct gs_err *err);

/* The part of that forward pass which needs no weights, for so many more targets. The input must
 * not be projected, and the first function must have made space. */
GS_MUST_USE int gs_gnn_convolve_reserve(const struct gs_gnn_layer *layer, struct gs_gnn_call *call,
                                        struct gs_err *err);
void gs_gnn_convolve_ahead(const struct gs_gnn_layer *layer, struct gs_gnn_call *call, size_t rows);

/* For the matrix W in a slot: y = x W', dx = dy W, and dW += dy' x. `how` may say to add to the
 * output, and that the rows which come first in the product are mostly zeros. */
enum { GS_ADD_TO_OUTPUT = 1, GS_MOSTLY_ZEROS = 2 };
void gs_gnn_linear(const struct gs_gnn_layer *layer, unsigned slot, size_t rows, float *y,
                   const float *x, unsigned how);
void gs_gnn_linear_dx(const struct gs_gnn_layer *layer, unsigned slot, size_t rows, float *dx,
                      const float *dy, unsigned how);
void gs_gnn_linear_dw(const struct gs_gnn_layer *layer, unsigned slot, size_t rows, const float *dy,
                      const float *x, unsigned how);

/* y[rows][width] = x, where their rows are y_step and x_step floats apart. */
void gs_copy_columns(float *y, size_t y_step, const float *x, size_t x_step, size_t rows,
                     size_t width);

/* Transpose the lists of `graph` into the scratch, with their positions if asked. */
GS_MUST_USE int gs_gnn_transpose(struct gs_lists *transposed, struct gs_gnn_scratch *scratch,
                                 const struct gs_subgraph *graph, size_t sources, bool mean,
                                 bool with_positions, struct gs_err *err);

void gs_gnn_call_free(struct gs_gnn_call *call);
void gs_gnn_scratch_free(struct gs_gnn_scratch *scratch);

#endif
