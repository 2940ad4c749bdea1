/* Convolution, as plain matrix products with a copy of the patches, a block of output pixels at a
 * time. With patches[pixels][taps] and w[filters][taps]:
 *
 *     y = patches w',  dpatches = dy w,  dw = dy' patches
 *
 * Taps are in a patch's order: row, column, channel. */
#include <string.h>

#include "kernel/multiply.h"
#include "tensor/cpu/convolve.h"

enum { BLOCK_PIXELS = 256 };

struct layout {
    size_t area, taps, pixels; /* the last are those of all samples' outputs */
    float *w, *dw, *patches;
};

static bool lay_out(struct layout *c, const struct gs_convolve *p, bool backward)
{
    const struct gs_sliding *w = &p->window;

    c->area = w->size[0] * w->size[1];
    c->taps = c->area * p->channels;
    c->pixels = p->samples * w->out[0] * w->out[1];

    const struct gs_cpu_array arrays[] = { { &c->w, p->filters * c->taps },
                                           { &c->dw, backward ? p->filters * c->taps : 0 },
                                           { &c->patches,
                                             gs_min(BLOCK_PIXELS, c->pixels) * c->taps } };

    if (!gs_cpu_scratch_arrays(arrays, GS_COUNT(arrays)))
        return false;
    for (size_t at = 0; at < p->filters * c->taps; at += c->taps)
        gs_kernel.transpose(c->w + at, p->channels, p->w + at, c->area, p->channels, c->area);
    return true;
}

/* Copy the patches of some pixels from x or, if there is a dx, add them to that. */
static void move_patches(const struct layout *c, const struct gs_convolve *p, float *dx,
                         size_t first, size_t count)
{
    const struct gs_sliding *w = &p->window;
    const size_t n = p->channels;
    float *patch = c->patches;

    for (size_t pixel = first; pixel < first + count; pixel++) {
        /* A place in the padding before the image wraps round, and so is too large as well. */
        const size_t line = pixel / w->out[1], image = line / w->out[0] * w->in[0];
        const size_t top = line % w->out[0] * w->stride[0] - w->pad[0],
                     left = pixel % w->out[1] * w->stride[1] - w->pad[1];

        for (size_t i = 0, y = top; i < w->size[0]; i++, y += 1 + w->gap[0])
            for (size_t j = 0, x = left; j < w->size[1]; j++, x += 1 + w->gap[1], patch += n) {
                const bool inside = y < w->in[0] && x < w->in[1];
                const size_t at = ((image + y) * w->in[1] + x) * n;

                if (inside && dx)
                    gs_kernel.axpy(dx + at, 1, patch, n);
                else if (inside)
                    memcpy(patch, p->x + at, n * sizeof *patch);
                else
                    memset(patch, 0, n * sizeof *patch);
            }
    }
}

static void forward(const struct gs_convolve *p)
{
    struct layout c;

    if (!lay_out(&c, p, false))
        return;
    for (size_t first = 0; first < c.pixels; first += BLOCK_PIXELS) {
        const size_t count = gs_min(BLOCK_PIXELS, c.pixels - first);

        move_patches(&c, p, NULL, first, count);
        gs_multiply(&(struct gs_product){ p->y + first * p->filters, p->filters,
                                          GS_AS_IS(c.patches, c.taps), GS_TRANSPOSED(c.w, c.taps),
                                          count, p->filters, c.taps, .precision = p->precision,
                                          .bias = p->bias },
                    false);
    }
    gs_convolve_finish(p, p->y, 0, p->samples);
}

static void block_backward(const struct layout *c, const struct gs_convolve_backward *b,
                           size_t first, size_t count)
{
    const struct gs_convolve *p = &b->forward;
    const float *dy = b->dy + first * p->filters;

    if (b->dw) {
        move_patches(c, p, NULL, first, count);
        gs_multiply(&(struct gs_product){ c->dw, c->taps, GS_TRANSPOSED(dy, p->filters),
                                          GS_AS_IS(c->patches, c->taps), p->filters, c->taps, count,
                                          first > 0, .precision = p->precision },
                    false);
    }
    if (b->dx) {
        gs_multiply(&(struct gs_product){ c->patches, c->taps, GS_AS_IS(dy, p->filters),
                                          GS_AS_IS(c->w, c->taps), count, c->taps, p->filters,
                                          .precision = p->precision },
                    false);
        move_patches(c, p, b->dx, first, count);
    }
}

static void backward(const struct gs_convolve_backward *b)
{
    const struct gs_convolve *p = &b->forward;
    struct layout c;

    if (!lay_out(&c, p, true))
        return;
    if (b->dx)
        memset(b->dx, 0,
               p->samples * p->window.in[0] * p->window.in[1] * p->channels * sizeof *b->dx);
    for (size_t first = 0; first < c.pixels; first += BLOCK_PIXELS)
        block_backward(&c, b, first, gs_min(BLOCK_PIXELS, c.pixels - first));
    for (size_t at = 0; b->dw && at < p->filters * c.taps; at += c.taps)
        gs_kernel.transpose(b->dw + at, c.area, c.dw + at, p->channels, c.area, p->channels);
}

const struct gs_convolver gs_by_im2col = { forward, backward };
