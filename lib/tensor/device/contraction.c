#include "tensor/device/contraction.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tensor/device/primitives.h"

enum { TILE_ROWS = 128, NARROW = 32, WIDE = 64, TILE_DEPTH = 16 };

/* The layout is that of `place_of` in contraction.cl. Returns a bound on indices and offsets. */
static uint64_t describe(struct gs_integers *to, const struct gs_contraction_axis *axes)
{
    double size = axes[0].size > 0, reach = 0;
    size_t rest = 3;

    for (int64_t *at = to->at + 1; at < to->at + 19; at += 6) {
        while (rest && axes[rest - 1].size < 2)
            rest--;

        const struct gs_contraction_axis x =
            rest ? axes[--rest] : (struct gs_contraction_axis){ .size = 1 };

        at[0] = (int64_t)x.size;
        at[1] = gs_reciprocal(x.size);
        at[2] = x.a;
        at[3] = x.other;
        at[4] = x.down;
        at[5] = x.across;
        size *= (double)x.size;
        reach += ((double)x.size - 1) * fmax(fabs((double)x.a), fabs((double)x.other));
    }
    to->at[0] = (int64_t)size;
    return (uint64_t)gs_max((uint64_t)size, (uint64_t)reach);
}

/* Products for which each of the kernels is launched. */
static void example(struct gs_example *e)
{
    const size_t shapes[][3] = { { 33, 35, 5 }, { 3, 5, 300 } };

    for (size_t i = 0; i < GS_COUNT(shapes); i++) {
        const size_t m = shapes[i][0], n = shapes[i][1], k = shapes[i][2];
        const float *a = gs_example_floats(e, m * k), *b = gs_example_floats(e, k * n);
        float *c = gs_example_floats(e, m * n);

        GS_RUN(gs_matmul, m, n, k, c, GS_AS_IS(a, k), GS_TRANSPOSED(b, k), .add = i);
    }
}

/* Whether our product or the driver's runs depends on shapes, which an operation's example cannot
 * foresee. So each is compared with the CPU here, when it is first needed. */
static void check_once(bool ours)
{
    static bool checked[2];
    const bool replicated = gs_device.replicated;

    if (checked[ours])
        return;
    checked[ours] = true;
    gs_device.replicated = ours;
    gs_example_compare(&(struct gs_device_op){ &gs_matmul_op, NULL, example }, 0);
    gs_device.replicated = replicated;
}

void gs_device_contract(const struct gs_contraction *p)
{
    enum { ENOUGH_GROUPS = 96, LEAST_PART = 128 };
    struct gs_integers i = { 0 }, k = { 0 };
    const size_t count = gs_max(p->counts[0], 1) * gs_max(p->counts[1], 1);
    uint64_t reach = gs_max(gs_max(describe(&i, p->i), describe(&k, p->k)), p->n * p->b_stride);

    for (size_t d = 0; d < 2; d++)
        reach += (gs_max(p->counts[d], 1) - 1) * gs_max(p->a_steps[d], p->b_steps[d]);
    if (!gs_device_can_index("a product", reach))
        return;
    check_once(true);

    /* Few tiles with long sums are cut into parts along k, so that the whole device has work. */
    const size_t m = (size_t)i.at[0] + (p->b_sums != NULL), depth = (size_t)k.at[0];
    const size_t tiles = count * gs_ceil_div(m, TILE_ROWS) * gs_ceil_div(p->n, WIDE);
    const size_t wanted = gs_max(1, gs_min(ENOUGH_GROUPS / gs_max(tiles, 1), depth / LEAST_PART));
    const size_t length = gs_max(1, gs_ceil_div(depth, wanted * TILE_DEPTH)) * TILE_DEPTH;
    const size_t parts = gs_max(1, gs_ceil_div(depth, length)), entries = count * m * p->n;
    float *partial = parts > 1 ? gs_device_scratch(parts * entries, sizeof *partial) : NULL;
    /* In the order of the enum in contraction.cl. */
    const size_t fields[] = { m,
                              p->n,
                              p->b_stride,
                              p->c_stride,
                              gs_max(p->counts[1], 1),
                              p->a_steps[0],
                              p->a_steps[1],
                              p->b_steps[0],
                              p->b_steps[1],
                              p->c_steps[0],
                              p->c_steps[1],
                              (size_t)p->top,
                              (size_t)p->left,
                              gs_max(p->height, 1),
                              gs_max(p->width, 1),
                              parts,
                              length,
                              p->add,
                              p->relu,
                              labs(k.at[3]) < labs(i.at[3]),
                              labs(k.at[4]) < (int64_t)p->b_stride };
    struct gs_integers sizes = { 0 };

    memcpy(sizes.at, fields, sizeof fields);
    if (p->n > NARROW)
        GS_LAUNCH(contract_wide, tiles * parts, p->c, p->b_sums, p->bias, p->alpha, partial, p->a,
                  p->b, &sizes, &i, &k);
    else
        GS_LAUNCH(contract_narrow, tiles * parts, p->c, p->b_sums, p->bias, p->alpha, partial, p->a,
                  p->b, &sizes, &i, &k);
    if (parts > 1)
        GS_LAUNCH(contract_parts, gs_groups_for(entries), p->c, p->b_sums, p->bias, p->alpha,
                  partial, entries, &sizes, &i);
}

void gs_device_contract_matrices(const struct gs_batched_matmul *p, float alpha)
{
    /* The strides of a along i and k, of b along j and k, and of c along i and j. */
    const size_t strides[][2] = {
        { p->a.transposed ? 1 : p->a.stride, p->a.transposed ? p->a.stride : 1 },
        { p->b.transposed ? p->b.stride : 1, p->b.transposed ? 1 : p->b.stride },
        { p->c_stride, 1 }
    };
    /* Tiles are tall, so for a few long rows we make c' = b' a'. */
    const bool swap = p->m <= NARROW && p->n > p->m;
    const size_t *a = strides[swap], *b = strides[!swap], *c = strides[2];
    const size_t *a_steps = swap ? p->b_steps : p->a_steps,
                 *b_steps = swap ? p->a_steps : p->b_steps;

    if (!p->counts[0] || !p->counts[1])
        return;
    gs_device_contract(&(struct gs_contraction){
        .i = { { swap ? p->n : p->m, (int64_t)a[0], .other = (int64_t)c[swap] } },
        .k = { { p->k, (int64_t)a[1], .other = (int64_t)b[1] } },
        .n = swap ? p->m : p->n,
        .b_stride = b[0],
        .c_stride = c[!swap],
        .c = p->c,
        .a = swap ? p->b.at : p->a.at,
        .b = swap ? p->a.at : p->b.at,
        .alpha = alpha,
        .add = p->add,
        .counts = { p->counts[0], p->counts[1] },
        .a_steps = { a_steps[0], a_steps[1] },
        .b_steps = { b_steps[0], b_steps[1] },
        .c_steps = { p->c_steps[0], p->c_steps[1] } });
}

/* A product that fills the device by itself is faster with the driver, one replica at a time. */
static void multiply_in_turn(const struct gs_device_product *p)
{
    const struct gs_replicas all = gs_device.replicas;

    check_once(false);
    for (uint32_t r = 0; r < all.count; r++) {
        gs_device.replicas = (struct gs_replicas){ all.first + r, 1 };
        gs_device_multiply(p);
    }
    gs_device.replicas = all;
}

void gs_device_multiply_replicas(const struct gs_device_product *p)
{
    if (!gs_device.replicated)
        gs_device_multiply(p);
    else if ((double)p->m * (double)p->n * (double)p->k * (double)p->count >= 0x1p28)
        multiply_in_turn(p);
    else if (p->k)
        gs_device_contract_matrices(&(struct gs_batched_matmul){ p->m,
                                                                 p->n,
                                                                 p->k,
                                                                 { 1, p->count },
                                                                 p->c,
                                                                 p->c_stride,
                                                                 p->a,
                                                                 p->b,
                                                                 { 0, p->c_step },
                                                                 { 0, p->a_step },
                                                                 { 0, p->b_step },
                                                                 p->add,
                                                                 p->precision },
                                    p->alpha);
}
