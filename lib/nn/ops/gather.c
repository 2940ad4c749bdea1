/* y[..., i, ...] = x[..., indices[i], ...] */
#include "nn/ops/ops.h"

static void forward(const struct gs_step *s, const struct gs_addresses *at)
{
    const struct gs_take *t = s->attributes;

    gs_step_run(at, &gs_take_op,
                &(struct gs_take){ t->outer, t->count, t->inner, 0, t->size, at->y[0], at->x[0],
                                   at->x[1], false });
}

static void backward(const struct gs_step *s, const struct gs_addresses *at)
{
    const struct gs_take *t = s->attributes;

    GS_RUN(gs_take, t->outer, t->count, t->inner, t->first, t->size, at->dy, at->dx[0], at->x[1],
           true);
}

const struct gs_step_type gs_take_step = { forward, backward, .adds = true, .scatters = true,
                                           .folds = true };

/* The entries before `first` get no gradient. */
static struct gs_value take(struct gs_plan *p, struct gs_value x, size_t axis,
                            struct gs_value indices, size_t first)
{
    const struct gs_take t = { gs_value_span(&x, 0, axis), gs_value_count(&indices),
                               gs_value_span(&x, axis + 1, x.rank), first, .size = x.dims[axis] };
    struct gs_value y = { .rank = x.rank - 1 + indices.rank, .type = x.type };

    if (!gs_plan_need_rank(p, &x, axis + 1, GS_MAX_RANK + 1 - indices.rank))
        return GS_NO_VALUE;
    if (t.size > GS_MAX_INTEGER)
        return gs_plan_fail(p, "an axis of more than %d entries cannot be indexed", GS_MAX_INTEGER);
    for (size_t d = 0; d < y.rank; d++)
        y.dims[d] = d < axis                  ? x.dims[d]
                    : d < axis + indices.rank ? indices.dims[d - axis]
                                              : x.dims[d + 1 - indices.rank];
    x = gs_plan_dense(p, x);
    indices = gs_plan_dense(p, indices);

    struct gs_step s = { &gs_take_step,
                         { x, indices },
                         { gs_plan_value(p, y) },
                         .keeps = GS_X(1),
                         .detached = GS_X(1) };

    s.looks_up = axis == 0 && 4 * t.count <= t.size && gs_plan_is_whole(p, &x) &&
                 gs_plan_storage(p, &x)->source == GS_FROM_WEIGHTS;
    return gs_plan_step(p, s, &t, sizeof t);
}

struct gs_value gs_plan_take(struct gs_plan *p, struct gs_value x, size_t axis,
                             struct gs_value indices)
{
    return take(p, x, axis, indices, 0);
}

static struct gs_value gather(struct gs_plan *p, const struct gs_node *node,
                              const struct gs_value *x)
{
    const size_t axis = gs_plan_axis(p, gs_node_integer(node, "axis", 0), x->rank);
    const float n = (float)x->dims[axis];
    const struct gs_value indices =
        gs_plan_apply(p, (struct gs_formula){ GS_F_WRAP, n, 0 }, x[1], GS_NO_VALUE, GS_NO_VALUE);
    const float *known = gs_plan_is_constant(p, &indices) ? gs_plan_known(p, indices) : NULL;

    for (size_t i = 0; known && i < gs_value_count(&indices); i++)
        if (!(known[i] >= 0 && known[i] < n))
            return gs_plan_fail(p, "an index lies outside the %zu entries of its axis",
                                x->dims[axis]);
    return known && indices.rank == 0 ? gs_value_select(*x, axis, (size_t)*known)
                                      : take(p, *x, axis, indices, 0);
}

/* Rows of a matrix, or zeros for the index -1. With `padding`, row 0 gets no gradient. */
static struct gs_value rows(struct gs_plan *p, const struct gs_node *node, const struct gs_value *x)
{
    return take(p, x[0], 0, x[1], gs_node_integer(node, "padding", 0) != 0);
}

const struct gs_operator gs_gather_operators[] = {
    { "Gather", gather, 2, 2, "axis", 0 },
    { "gs.Rows", rows, 2, 2, "padding", 0 },
    { 0 },
};
