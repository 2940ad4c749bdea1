#include "tensor/sparse.h"

#include <string.h>

#include "tensor/cpu/cpu.h"

static void gather(const void *arguments, size_t first, size_t rows)
{
    const struct gs_gather *p = arguments;
    const size_t width = p->x.width;
    static const uint64_t one_item[] = { 0, 1 };

    if (!p->add)
        gs_kernel.gather(p->y + first * width, &p->x, p->items + first, rows, p->scale);
    for (size_t i = first; p->add && i < first + rows; i++)
        if (p->x.precision == GS_FLOAT32)
            gs_kernel.axpy(p->y + i * width, p->scale, gs_row(&p->x, p->items[i]), width);
        else
            gs_kernel.segment_sum(p->y + i * width, &p->x,
                                  (struct gs_lists){ one_item, p->items + i, NULL }, 1, p->scale,
                                  GS_ADD);
}
GS_OP_ON_TILES(gs_gather, gather);

static void scatter_add(const void *arguments)
{
    const struct gs_scatter_add *p = arguments;

    for (size_t i = 0; i < p->rows; i++)
        gs_kernel.axpy(p->y + p->items[i] * p->width, p->scale, p->x + i * p->width, p->width);
}
GS_OP_ON_ALL(gs_scatter_add, scatter_add);

static void segment_sum(const void *arguments, size_t first, size_t rows)
{
    const struct gs_segment_sum *p = arguments;

    gs_kernel.segment_sum(p->y + first * p->x.width, &p->x, gs_lists_from(p->lists, first), rows,
                          p->scale, (p->mean ? GS_AVERAGE : GS_SUM) | (p->add ? GS_ADD : 0));
}
GS_OP_ON_TILES(gs_segment_sum, segment_sum);

static void sum_and_gather(const void *arguments, size_t first, size_t rows)
{
    const struct gs_sum_and_gather *p = arguments;
    const size_t from = gs_max(first, p->done), end = first + rows;

    if (from < end)
        segment_sum(&p->sum, from, end - from);
    if (from < end && p->gather.y)
        gather(&p->gather, from, end - from);
    if (p->repeat.y)
        gs_repeat_row_op.on_tile(&p->repeat, first, rows);
}
GS_OP_ON_TILES(gs_sum_and_gather, sum_and_gather);

static void transpose_lists(const void *arguments)
{
    const struct gs_transpose_lists p = *(const struct gs_transpose_lists *)arguments;
    const struct gs_lists in = p.lists;

    /* Lengths are counted two places up, so that filling leaves each offset where it belongs. */
    memset(p.offsets, 0, (p.columns + 2) * sizeof *p.offsets);
    for (uint64_t e = in.offsets[0], end = in.offsets[p.rows]; e < end; e++)
        p.offsets[in.items[e] + (size_t)2]++;
    for (size_t u = 0; u < p.columns; u++)
        p.offsets[u + 2] += p.offsets[u + 1];
    for (size_t i = 0; i < p.rows; i++) {
        const uint64_t from = in.offsets[i], to = in.offsets[i + 1];
        const float factor = p.mean ? 1 / (float)gs_max(to - from, 1) : 1;

        for (uint64_t e = from; e < to; e++) {
            const uint64_t place = p.offsets[in.items[e] + (size_t)1]++;

            p.items[place] = (uint32_t)i;
            p.weights[place] = in.weights ? factor * in.weights[e] : factor;
            if (p.positions)
                p.positions[place] = e;
        }
    }
}
GS_OP_ON_ALL(gs_transpose_lists, transpose_lists);
