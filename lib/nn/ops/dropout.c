/* y = x / (1 - ratio), or 0 with that probability. The mask is a function of the batch's key, the
 * node and each entry's place in memory, so the backward pass draws it again. */
#include "nn/ops/ops.h"

static void forward(const struct gs_step *s, const struct gs_addresses *at)
{
    const struct gs_apply_dropout *d = s->attributes;

    GS_RUN(gs_apply_dropout, d->count, at->y[0], at->x[0], at->batch->key, d->stream, d->dropout,
           d->relu);
}

static void backward(const struct gs_step *s, const struct gs_addresses *at)
{
    const struct gs_apply_dropout *d = s->attributes;

    if (d->relu)
        GS_RUN(gs_map, 1, { d->count }, GS_F_D_RELU, d->dropout.scale, .y = { at->dx[0], { 1 } },
               .x = { { at->dy, { 1 } }, { at->y[0], { 1 } } });
    else
        GS_RUN(gs_apply_dropout, d->count, at->dx[0], at->dy, at->batch->key, d->stream, d->dropout,
               false);
}

static bool crop(struct gs_plan *p, struct gs_step *s, struct gs_crop kept)
{
    if (!gs_step_crop_rows(p, s, kept, 1))
        return false;
    ((struct gs_apply_dropout *)s->attributes)->count = gs_value_count(s->y);
    return true;
}

const struct gs_step_type gs_dropout_step = { forward, backward, crop, .in_place = true };

/* Without a training_mode it drops too, since PyTorch leaves that input out for attention. */
struct gs_value gs_plan_dropout(struct gs_plan *p, const struct gs_node *node,
                                const struct gs_value *x)
{
    float ratio = (float)gs_node_number(node, "ratio", 0.5);
    struct gs_value kept = gs_plan_scalar(p, 1);

    if (!p->batch.dropout || gs_plan_is_all(p, &x[2], 0) || gs_plan_is_all(p, &x[1], 0)) {
        kept.type = GS_BOOL;
        gs_plan_set_output(p, node, 1, gs_value_broadcast(kept, x));
        return *x;
    }
    if ((x[1].storage && !gs_plan_is_scalar(p, &x[1], &ratio)) || !(ratio >= 0 && ratio <= 1))
        return gs_plan_fail(p, "the ratio must be a constant from 0 to 1");

    const struct gs_value from = gs_plan_compact(p, *x);
    const struct gs_apply_dropout d = {
        gs_value_count(x), .stream = (uint64_t)gs_node_integer(node, "gs.stream", node->output),
        .dropout = gs_dropout(x[1].storage ? ratio : gs_node_number(node, "ratio", 0.5))
    };

    return gs_plan_step(
        p,
        (struct gs_step){ &gs_dropout_step, { from }, .y = { gs_plan_value_like(p, from, &from) } },
        &d, sizeof d);
}

const struct gs_operator gs_dropout_operators[] = {
    { "Dropout", gs_plan_dropout, 1, 3, "ratio seed gs.stream", 0 },
    { 0 },
};
