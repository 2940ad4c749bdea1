/* Convolution and pooling. Images are [samples][height][width][channels], and filters have
 * PyTorch's order: [filters][channels][rows][columns]. A padded image is at most GS_MAX_IMAGE. */
#ifndef GS_TENSOR_IMAGE_H
#define GS_TENSOR_IMAGE_H

#include "kernel/bf16.h"
#include "tensor/buffer.h"

enum { GS_MAX_IMAGE = 1 << 26 };

/* A window that slides down (index 0) and across (1) an image. Output i reads the inputs from
 * i stride - pad on, and skips `gap` of them after each. Those outside the image are padding. */
struct gs_sliding {
    size_t in[2], out[2], size[2], stride[2], pad[2], gap[2];
};

/* y = the largest x in each window, and `where` = the place of the first such x in its image.
 * Every window must meet the image.
 * With `backward`, x = 0 and then x[where] += y, which turns dy into dx. */
struct gs_max_pool {
    size_t samples, channels;
    struct gs_sliding window;
    float *y, *x;
    uint32_t *where;
    bool backward;
};
GS_DECLARE_OP(gs_max_pool);

/* y = w * x + bias, followed by a ReLU if `relu`, or by a max-pool if there is a `where`. */
struct gs_convolve {
    size_t samples, channels, filters;
    struct gs_sliding window, pool;
    float *y;
    const float *x, *w, *bias; /* the bias may be NULL */
    uint32_t *where;
    bool relu;
    enum gs_precision precision; /* as in product.h; bfloat16 allows no pool */
};
GS_DECLARE_OP(gs_convolve);

/* It may overwrite dy, and it reads y only after a ReLU. Any output may be NULL. */
struct gs_convolve_backward {
    struct gs_convolve forward;
    float *dy, *dx, *dw, *dbias;
};
GS_DECLARE_OP(gs_convolve_backward);

/* Each channel by itself, with w[rows][columns][channels]. */
struct gs_depthwise {
    size_t samples, channels;
    struct gs_sliding window;
    float *y;
    const float *x, *w;
};
GS_DECLARE_OP(gs_depthwise);

/* It does not read y. Either output may be NULL, and the input that only it needs is then not read.
 */
struct gs_depthwise_backward {
    struct gs_depthwise forward;
    const float *dy;
    float *dx, *dw;
};
GS_DECLARE_OP(gs_depthwise_backward);

#endif
