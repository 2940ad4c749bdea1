/* y = softmax(x) along an axis, or its logarithm. Before opset 13, the axis stands for itself and
 * all later ones. */
#include "nn/ops/ops.h"
#include "tensor/norm.h"

static void forward(const struct gs_step *s, const struct gs_addresses *at)
{
    const struct gs_row_softmax *r = s->attributes;

    GS_RUN(gs_row_softmax, r->rows, r->width, at->y[0], at->x[0], r->log);
}

static void backward(const struct gs_step *s, const struct gs_addresses *at)
{
    const struct gs_row_softmax *r = s->attributes;

    GS_RUN(gs_row_softmax_backward, r->rows, r->width, at->dx[0], at->dy, at->y[0], r->log);
}

static bool crop(struct gs_plan *p, struct gs_step *s, struct gs_crop kept)
{
    struct gs_row_softmax *r = s->attributes;

    if (!gs_step_crop_rows(p, s, kept, r->width))
        return false;
    r->rows = gs_value_count(s->y) / r->width;
    return true;
}

static struct gs_value softmax(struct gs_plan *p, const struct gs_node *node,
                               const struct gs_value *x)
{
    static const struct gs_step_type type = { forward, backward, crop, .in_place = true };
    const bool old = gs_node_is_before(node, 13);
    const size_t axis = gs_plan_axis(p, gs_node_integer(node, "axis", old ? 1 : -1), x->rank);
    const size_t first = old ? axis : x->rank - 1;

    if (p->failed)
        return GS_NO_VALUE;

    const struct gs_value from = gs_plan_dense(p, gs_value_move_axis(*x, axis, first));
    const struct gs_row_softmax r = { gs_value_span(&from, 0, first),
                                      gs_value_span(&from, first, from.rank),
                                      .log = node->op->variant };
    const struct gs_step s = { &type, { from }, { gs_plan_value(p, from) }, .keeps = GS_Y(0) };

    return gs_value_move_axis(gs_plan_step(p, s, &r, sizeof r), first, axis);
}

const struct gs_operator gs_softmax_operators[] = {
    { "LogSoftmax", softmax, 1, 1, "axis", true },
    { "Softmax", softmax, 1, 1, "axis", false },
    { 0 },
};
