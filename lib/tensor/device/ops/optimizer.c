#include "tensor/optimizer.h"

#include <math.h>

#include "tensor/device/primitives.h"
#include "tensor/elementwise.h"

static void adaptive_update(const void *arguments)
{
    const struct gs_adaptive_update *p = arguments;
    const struct gs_adam_step *s = &p->step;

    GS_LAUNCH(adaptive_update, gs_groups_for(p->count), p->w, p->m, p->v, p->g, p->peak, p->count,
              p->rule, s->beta1, s->beta2, s->rest1, s->rest2, s->epsilon, s->decay, s->step,
              s->root_scale, p->floor, p->direction);
}

static void adaptive_update_example(struct gs_example *e)
{
    const size_t n = gs_example_size(e, 70, 700);

    for (unsigned i = 0; i < 6; i++) {
        struct gs_adaptive_update p = { .count = n,
                                        .rule = i % 4,
                                        .step = { 0.9F, 0.8F, 0.1F, 0.2F, 1e-3F, 0.1F, 0.5F, 1.5F },
                                        .floor = i == 2 ? 0.1F : 0,
                                        .direction = i == 5 };

        p.w = gs_example_floats(e, n);
        p.m = gs_example_floats(e, n);
        p.v = gs_example_between(e, n, 0.3F, 1);
        p.g = gs_example_floats(e, n);
        p.peak = i == 4 ? gs_example_between(e, n, 0, 1) : NULL;
        gs_backend->run(&gs_adaptive_update_op, &p);
    }
}

static void sparse_adam(const void *arguments)
{
    const struct gs_sparse_adam *p = arguments;
    const struct gs_adam_step *s = &p->step;
    const uint32_t team = gs_team_for(p->width);

    GS_LAUNCH(sparse_adam, gs_groups_for(p->rows * team), p->w, p->m, p->v, p->g, p->items, p->rows,
              p->width, p->g_stride, s->beta1, s->beta2, s->rest1, s->rest2, s->epsilon, s->decay,
              s->step, s->root_scale, team);
}

static void sparse_adam_example(struct gs_example *e)
{
    enum { TABLE = 8 };
    static const uint32_t items[] = { 5, 0, 7, 2 };
    struct gs_sparse_adam p = { GS_COUNT(items), gs_example_size(e, 33, 300),
                                .step = { 0.9F, 0.8F, 0.1F, 0.2F, 1e-3F, 0.1F, 0.5F, 1.5F } };

    p.items = gs_example_bytes(e, items, p.rows, sizeof *items);
    p.w = gs_example_floats(e, TABLE * p.width);
    p.m = gs_example_floats(e, TABLE * p.width);
    p.v = gs_example_between(e, TABLE * p.width, 0.3F, 1);
    p.g_stride = p.width + 3;
    p.g = gs_example_floats(e, p.rows * p.g_stride);
    gs_backend->run(&gs_sparse_adam_op, &p);
}

static void trust_scale(const void *arguments)
{
    const struct gs_trust_scale *p = arguments;
    const double *of_w = gs_device_moments(p->w, p->count);
    const double *of_d = gs_device_moments(p->d, p->count);

    GS_LAUNCH(trust_scale, gs_groups_for(gs_ceil_div(p->count, 8)), p->y, p->d, p->w, p->count,
              of_d, of_w, p->factor, p->decay, p->epsilon, p->most, p->most_norm, p->otherwise);
}

static void trust_scale_example(struct gs_example *e)
{
    const size_t n = gs_example_size(e, 70, 5000);
    const float *w = gs_example_floats(e, n), *zeros = gs_example_between(e, n, 0, 0);

    for (unsigned i = 0; i < 3; i++) {
        float *d = gs_example_floats(e, n);

        GS_RUN(gs_trust_scale, n, d, d, i < 2 ? w : zeros, 2, 0.1, 0.01, i ? 0.1 : 9, 3, 0.5);
    }
}

static void clip_norm(const void *arguments)
{
    const struct gs_clip_norm *p = arguments;
    const double *pieces = gs_device_moments(p->g, p->count);

    GS_LAUNCH(clip_norm, gs_min(p->count / 2048 + 1, 64), p->g, p->count, pieces, p->limit,
              p->totals);
}

static void clip_norm_example(struct gs_example *e)
{
    const size_t n = gs_example_size(e, 70, 5000);

    for (unsigned i = 0; i < 4; i++) {
        float *g = gs_example_between(e, n, -1, i < 3 ? 1 : NAN);

        GS_RUN(gs_clip_norm, n, g, i == 2 ? 1e3 : i * 0.5, gs_example_doubles(e, 2));
    }
}

static void zero_lookup(const void *arguments)
{
    const struct gs_zero_lookup *p = arguments;

    gs_zero(p->g + p->lookup.offset, p->lookup.rows * p->lookup.width * sizeof *p->g);
}

/* A vector of *count floats with a table in its middle, in which only the rows of *l are not zero.
 */
static float *example_table(struct gs_example *e, struct gs_lookup *l, size_t *count)
{
    enum { ROWS = 6, WIDEST = 40, MARGIN = 5 };
    static const float indices[] = { 4, -1, 1, 4, ROWS };
    float values[ROWS * WIDEST + 2 * MARGIN];

    *l = (struct gs_lookup){ MARGIN, ROWS, gs_example_size(e, 9, WIDEST), GS_COUNT(indices),
                             gs_example_floats_from(e, indices, GS_COUNT(indices)) };
    *count = ROWS * l->width + 2 * (size_t)MARGIN;
    for (size_t i = 0; i < *count; i++) {
        const size_t row = i < MARGIN ? ROWS : (i - MARGIN) / l->width;

        values[i] = row == 1 || row == 4 || row >= ROWS ? (float)(i % 7) - 2.5F : 0;
    }
    return gs_example_floats_from(e, values, *count);
}

static void zero_lookup_example(struct gs_example *e)
{
    struct gs_lookup lookup;
    size_t count;
    float *g = example_table(e, &lookup, &count);

    GS_RUN(gs_zero_lookup, g, lookup);
}

static void sparse_descent(const void *arguments)
{
    const struct gs_sparse_descent *p = arguments;

    gs_backend->run(&gs_clip_norm_op, &p->clip);
    GS_RUN(gs_axpby, 1, p->clip.count, p->w, 1, -p->rate, p->w, p->clip.g);
}

static void sparse_descent_example(struct gs_example *e)
{
    struct gs_lookups lookups = { .count = 1 };
    size_t count;
    const float *given = example_table(e, lookups.at, &count);
    float *g = gs_example_spent(e, count), *w = gs_example_floats(e, count);

    gs_copy(g, given, count * sizeof *g);
    GS_RUN(gs_sparse_descent, { count, g, 2, gs_example_doubles(e, 2) }, w, 0.5F, &lookups);
}

const struct gs_device_op gs_device_optimizer[] = {
    { &gs_adaptive_update_op, adaptive_update, adaptive_update_example },
    { &gs_sparse_adam_op, sparse_adam, sparse_adam_example },
    { &gs_trust_scale_op, trust_scale, trust_scale_example },
    { &gs_clip_norm_op, clip_norm, clip_norm_example },
    { &gs_zero_lookup_op, zero_lookup, zero_lookup_example },
    { &gs_sparse_descent_op, sparse_descent, sparse_descent_example },
    { 0 },
};
