/* What conv.c and conv_pool.c share.
 *
 * Weights have PyTorch's order: filter, channel, row, column. A "tap" is one weight of a filter. */
#ifndef GS_NN_CONV_H
#define GS_NN_CONV_H

#include "nn/layer.h"

struct gs_conv_plan {
    size_t filters, taps, pixels, group;
    size_t stride; /* of a row of filters; an odd number of cache lines spreads over all sets */
    size_t filter_stride; /* of a filter whose taps are in a patch's order: row, column, channel */
    size_t patch_line, image_line;
    struct gs_shape padded;
    /* Offsets: of each output pixel of a group, in the input and in the output; of each tap, in a
     * patch and in the transposed weights; of each filter in an output pixel. */
    uint32_t *patches, *outputs, *in_patch, *in_weights, *in_pixel;
};

struct gs_conv_plan gs_conv_plan(const struct gs_layer *conv);
bool gs_is_conv(const struct gs_layer *layer);

/* The backward pass of a convolution and of the max-pool after it, which follows `conv` and `p` in
 * their arrays. `x` and `dx` are padded; if there is a dx, p->scratch has the filters in a patch's
 * order. */
void gs_conv_pool_backward(const struct gs_layer *conv, const struct gs_pass *p, const float *x,
                           float *dx);

#endif
