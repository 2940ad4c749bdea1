/* The CPU's ways to convolve. A tap is one weight of a filter, or all at one place of its window.
 */
#ifndef GS_TENSOR_CPU_CONVOLVE_H
#define GS_TENSOR_CPU_CONVOLVE_H

#include "tensor/cpu/cpu.h"
#include "tensor/elementwise.h"
#include "tensor/image.h"

/* `backward` sets dx and dw, from a dy that has been through the ReLU. */
struct gs_convolver {
    void (*forward)(const struct gs_convolve *p);
    void (*backward)(const struct gs_convolve_backward *b);
};

/* The first has the pool, and the last has it in its forward pass. Only gs_by_im2col has bfloat16.
 */
extern const struct gs_convolver gs_by_patches, gs_by_taps, gs_by_im2col, gs_by_winograd;

/* A stride for rows of n floats. An odd number of cache lines spreads them over the cache's sets.
 */
static inline size_t gs_spread_stride(size_t n)
{
    return (gs_ceil_div(n, 16) | 1) * 16;
}

/* table[i] = i step */
static inline void gs_fill_offsets(uint32_t *table, size_t count, size_t step)
{
    for (size_t i = 0; i < count; i++)
        table[i] = (uint32_t)(i * step);
}

/* Where the outputs of some samples go before the pool, and with the bias in them if there is one.
 */
static inline float *gs_convolve_start(const struct gs_convolve *p, float *unpooled, size_t first,
                                       size_t samples)
{
    const size_t pixels = p->window.out[0] * p->window.out[1];
    float *y = p->where ? unpooled : p->y + first * pixels * p->filters;

    if (p->bias)
        gs_repeat_row_op.on_tile(
            &(struct gs_repeat_row){ samples * pixels, p->filters, y, p->bias }, 0,
            samples * pixels);
    return y;
}

/* Their ReLU or pool. */
static inline void gs_convolve_finish(const struct gs_convolve *p, float *y, size_t first,
                                      size_t samples)
{
    const size_t at = first * p->pool.out[0] * p->pool.out[1] * p->filters;

    if (p->relu)
        gs_kernel.apply((struct gs_formula){ .function = GS_F_RELU }, y, y, y, y,
                        samples * p->window.out[0] * p->window.out[1] * p->filters);
    if (p->where)
        gs_max_pool_op.on_all(&(struct gs_max_pool){ samples, p->filters, p->pool, p->y + at, y,
                                                     .where = p->where + at });
}

#endif
