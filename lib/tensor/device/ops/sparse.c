#include "tensor/sparse.h"

#include "tensor/device/primitives.h"

static void gather(const void *arguments)
{
    const struct gs_gather *p = arguments;
    const uint32_t team = gs_team_for(p->x.width);

    GS_LAUNCH(gather, gs_groups_for(p->rows * team), p->y, p->x, p->items, p->rows, team, p->scale,
              p->add);
}

static void gather_example(struct gs_example *e)
{
    const size_t rows = gs_example_size(e, 9, 40), width = gs_example_size(e, 33, 300);
    const uint32_t *items = gs_example_indices(e, rows, 12);

    for (unsigned i = 0; i < 4; i++) {
        const struct gs_rows x = gs_example_rows(e, 12, width, i & 1 ? GS_BFLOAT16 : GS_FLOAT32);

        GS_RUN(gs_gather, rows, gs_example_floats(e, rows * width), x, items, 0.5F, i & 2);
    }
}

static void scatter_add(const void *arguments)
{
    const struct gs_scatter_add *p = arguments;
    const uint32_t team = gs_team_for(gs_max(p->width, 32));
    uint32_t owners = GS_GROUP / team;

    while (owners < gs_min(p->rows, 2048))
        owners *= 2;
    GS_LAUNCH(scatter_add, p->rows ? owners / (GS_GROUP / team) : 0, p->y, p->x, p->items, p->rows,
              p->width, team, p->scale);
}

static void scatter_add_example(struct gs_example *e)
{
    const size_t rows = gs_example_size(e, 19, 60), width = gs_example_size(e, 33, 300);
    float *y = gs_example_floats(e, 70 * width);
    const float *x = gs_example_floats(e, rows * width);

    GS_RUN(gs_scatter_add, rows, width, y, x, gs_example_indices(e, rows, 70), 0.5F);
    GS_RUN(gs_scatter_add, rows, width, y, x, gs_example_indices(e, rows, 3), 2);
}

static void segment_sum(const void *arguments)
{
    const struct gs_segment_sum *p = arguments;
    const uint32_t team = gs_team_for(p->x.width);

    GS_LAUNCH(segment_sum, gs_groups_for(p->rows * team), p->y, p->x, p->lists, p->rows, team,
              p->scale, p->mean, p->add);
}

static void segment_sum_example(struct gs_example *e)
{
    const size_t rows = gs_example_size(e, 9, 40), width = gs_example_size(e, 33, 300);

    for (unsigned i = 0; i < 4; i++) {
        size_t entries;
        const struct gs_rows x = gs_example_rows(e, 12, width, i == 3 ? GS_BFLOAT16 : GS_FLOAT32);
        const struct gs_lists lists = gs_example_lists(e, rows, 12, 9, i & 1, &entries);

        GS_RUN(gs_segment_sum, rows, gs_example_floats(e, rows * width), x, lists, 0.5F, i & 2,
               i % 3);
    }
}

static void sum_and_gather(const void *arguments)
{
    const struct gs_sum_and_gather *p = arguments;
    const uint32_t team = gs_team_for(p->sum.x.width);

    GS_LAUNCH(sum_and_gather, gs_groups_for(p->rows * team), p->rows, team, p->sum.y, p->sum.x,
              p->sum.lists, p->sum.scale, p->sum.mean, p->gather.y, p->gather.x, p->gather.items,
              p->gather.scale, p->repeat.y, p->repeat.row, p->repeat.width);
}

static void sum_and_gather_example(struct gs_example *e)
{
    const size_t rows = gs_example_size(e, 9, 40), width = gs_example_size(e, 33, 300);

    for (unsigned i = 0; i < 2; i++) {
        struct gs_sum_and_gather p = { rows,
                                       { rows, .scale = 0.5F, .mean = i },
                                       { rows, .scale = 2 },
                                       { .rows = rows, .width = width + 5 },
                                       .done = 0 };
        size_t entries;

        p.sum.y = gs_example_floats(e, rows * width);
        p.sum.x = gs_example_rows(e, 12, width, i ? GS_BFLOAT16 : GS_FLOAT32);
        p.sum.lists = gs_example_lists(e, rows, 12, 9, !i, &entries);
        p.gather.y = i ? gs_example_floats(e, rows * (width + 1)) : NULL;
        p.gather.x = gs_example_rows(e, 12, width + 1, GS_FLOAT32);
        p.gather.items = gs_example_indices(e, rows, 12);
        p.repeat.y = i ? gs_example_floats(e, rows * p.repeat.width) : NULL;
        p.repeat.row = gs_example_floats(e, p.repeat.width);
        gs_backend->run(&gs_sum_and_gather_op, &p);
    }
}

static void transpose_lists(const void *arguments)
{
    enum { FEW_COLUMNS = 1 << 15, FEW_ENTRIES = 1 << 16 };
    const struct gs_transpose_lists *p = arguments;

    if (p->columns <= FEW_COLUMNS && p->entries <= FEW_ENTRIES) {
        GS_LAUNCH(transpose_few_lists, p->columns / GS_GROUP + 1, p->offsets, p->items, p->weights,
                  p->positions, gs_device_scratch(p->entries, sizeof(uint32_t)), p->lists, p->rows,
                  p->columns, p->mean);
        return;
    }
    gs_device_sort(p->offsets, p->items, p->lists.items, p->entries, p->columns, p->lists.offsets,
                   p->rows);
    GS_LAUNCH(transpose_lists, gs_groups_for(p->entries), p->items, p->weights, p->positions,
              p->offsets + p->columns, p->lists, p->rows, p->mean);
}

static void transpose_lists_example(struct gs_example *e)
{
    const size_t rows = gs_example_size(e, 29, 400);

    for (unsigned i = 0; i < 3; i++) {
        const size_t columns =
            i == 2 ? 32768 + gs_example_size(e, 232, 20000) : gs_example_size(e, i ? 300 : 11, 900);
        struct gs_transpose_lists p = { .rows = rows, .columns = columns, .mean = i };
        uint64_t *offsets = gs_example_bytes(e, NULL, columns + 1, sizeof *offsets);

        p.lists = gs_example_lists(e, rows, (uint32_t)columns, 9, !i, &p.entries);
        p.offsets = gs_example_scratch(e, columns + 2, sizeof *p.offsets);
        p.items = gs_example_indices(e, p.entries, 1);
        p.weights = gs_example_floats(e, p.entries);
        p.positions = i ? gs_example_bytes(e, NULL, p.entries, sizeof *p.positions) : NULL;
        gs_backend->run(&gs_transpose_lists_op, &p);
        if (!gs_backend_failed())
            gs_copy(offsets, p.offsets, (columns + 1) * sizeof *offsets);
    }
}

const struct gs_device_op gs_device_sparse[] = {
    { &gs_gather_op, gather, gather_example },
    { &gs_scatter_add_op, scatter_add, scatter_add_example },
    { &gs_segment_sum_op, segment_sum, segment_sum_example },
    { &gs_sum_and_gather_op, sum_and_gather, sum_and_gather_example },
    { &gs_transpose_lists_op, transpose_lists, transpose_lists_example },
    { 0 },
};
