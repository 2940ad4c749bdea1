/* Batch, group, instance and layer norm, which are all the operation of tensor/norm.h. */
#include "tensor/norm.h"

#include "nn/ops/ops.h"

static struct gs_standardize_groups arguments(const struct gs_step *s,
                                              const struct gs_addresses *at)
{
    struct gs_standardize_groups n = *(const struct gs_standardize_groups *)s->attributes;

    n.y = at->y[0];
    n.statistics = at->y[1];
    n.x = at->x[0];
    n.scale = at->x[1];
    n.shift = at->x[2];
    n.running_mean = at->x[3];
    n.running_variance = at->x[4];
    return n;
}

static void forward(const struct gs_step *s, const struct gs_addresses *at)
{
    const struct gs_standardize_groups n = arguments(s, at);

    gs_backend->run(&gs_standardize_groups_op, &n);
}

static void backward(const struct gs_step *s, const struct gs_addresses *at)
{
    GS_RUN(gs_standardize_groups_backward, arguments(s, at), at->dy, at->dx[0], at->dx[1],
           at->dx[2]);
}

static bool crop(struct gs_plan *p, struct gs_step *s, struct gs_crop kept)
{
    struct gs_standardize_groups *n = s->attributes;
    const size_t width = n->pixels * n->channels;

    if (!gs_step_crop_rows(p, s, kept, width))
        return false;
    n->samples = gs_value_count(s->y) / width;
    s->y[1] = gs_plan_value(p, GS_DIMS(n->samples * n->groups, 2));
    return true;
}

const struct gs_step_type gs_norm_step = { forward, backward, crop, .in_place = true };

static struct gs_value vector(struct gs_plan *p, struct gs_value x, size_t count)
{
    if (gs_value_count(&x) != count)
        return gs_plan_fail(p, "an input has %zu entries for %zu channels", gs_value_count(&x),
                            count);
    return gs_plan_dense(p, gs_plan_reshape(p, x, GS_DIMS(count)));
}

/* x[0] is stored as the operation wants it. The running values x[3] and x[4] may be absent. */
static struct gs_step add_norm(struct gs_plan *p, const struct gs_node *node,
                               struct gs_standardize_groups n,
                               const struct gs_value x[GS_STEP_INPUTS])
{
    struct gs_step s = { &gs_norm_step,
                         { x[0], [3] = x[3], x[4] },
                         .keeps = GS_X(0) | GS_X(1) | GS_X(2) | GS_Y(1),
                         .detached = GS_X(3) | GS_X(4),
                         .updates = x[3].storage != 0 };

    n.epsilon = (float)gs_node_number(node, "epsilon", 1e-5);
    s.x[1] = vector(p, x[1], n.channels);
    s.x[2] = vector(p, x[2], n.channels);
    s.y[0] = gs_plan_value_like(p, x[0], x);
    s.y[1] = gs_plan_value(p, GS_DIMS(n.samples * n.groups, 2));
    s.y[0] = gs_plan_step(p, s, &n, sizeof n);
    return s;
}

/* A scale or a shift that has a number for each group gets one for each channel. */
static struct gs_value by_channel(struct gs_plan *p, struct gs_value x, size_t groups,
                                  size_t channels)
{
    if (gs_value_count(&x) == channels)
        return x;
    return gs_plan_broadcast(p, gs_value_unsqueeze(vector(p, x, groups), 1),
                             GS_DIMS(groups, channels / groups));
}

static struct gs_value in_groups(struct gs_plan *p, const struct gs_node *node,
                                 struct gs_value image, int64_t groups, const struct gs_value *x)
{
    if (!gs_plan_need_rank(p, &image, 2, GS_MAX_RANK))
        return GS_NO_VALUE;

    const struct gs_standardize_groups n = { image.dims[0], gs_value_span(&image, 2, image.rank),
                                             image.dims[1], .groups = (size_t)groups };
    struct gs_value inputs[GS_STEP_INPUTS] = { gs_plan_channels_last(p, image) };

    if (groups < 1 || n.channels % n.groups)
        return gs_plan_fail(p, "%zu channels do not make %lld equal groups", n.channels,
                            (long long)groups);
    inputs[1] = by_channel(p, x[1], n.groups, n.channels);
    inputs[2] = by_channel(p, x[2], n.groups, n.channels);
    return add_norm(p, node, n, inputs).y[0];
}

static struct gs_value group_norm(struct gs_plan *p, const struct gs_node *node,
                                  const struct gs_value *x)
{
    return in_groups(p, node, *x, gs_node_integer(node, "num_groups", 1), x);
}

/* PyTorch exports group norm as instance norm of an image reshaped to [samples, groups, ...]. It is
 * run on the image itself, and the copies that the reshapes ask for are then never read. */
static struct gs_value instance_norm(struct gs_plan *p, const struct gs_node *node,
                                     const struct gs_value *x)
{
    const struct gs_value image = gs_plan_before_copy(p, *x);
    const size_t groups = x->dims[1];

    if (!gs_plan_need_rank(p, x, 2, GS_MAX_RANK))
        return GS_NO_VALUE;

    const bool grouped = groups && image.rank > 1 && image.dims[0] == x->dims[0] &&
                         image.dims[1] % groups == 0 && gs_value_count(&x[1]) == groups &&
                         gs_value_count(&x[2]) == groups;

    return gs_plan_reshape(p, in_groups(p, node, grouped ? image : *x, (int64_t)groups, x), *x);
}

/* y = x a + (shift - mean a), with a = scale / sqrt(variance + epsilon) */
static struct gs_value by_running_values(struct gs_plan *p, const struct gs_node *node,
                                         const struct gs_value *x)
{
    struct gs_value v[GS_STEP_INPUTS];

    for (size_t i = 1; i < GS_STEP_INPUTS; i++)
        for (v[i] = vector(p, x[i], x->dims[1]); v[i].rank + 1 < x->rank;)
            v[i] = gs_value_unsqueeze(v[i], v[i].rank);

    const struct gs_value variance = gs_plan_map(
        p, GS_F_ADD, v[4], gs_plan_scalar(p, (float)gs_node_number(node, "epsilon", 1e-5)));
    const struct gs_value a =
        gs_plan_map(p, GS_F_DIV, v[1], gs_plan_map(p, GS_F_SQRT, variance, GS_NO_VALUE));
    const struct gs_value shift = gs_plan_map(p, GS_F_SUB, v[2], gs_plan_map(p, GS_F_MUL, v[3], a));

    return gs_plan_apply(p, (struct gs_formula){ GS_F_MUL_ADD, 1, 0 }, *x, a, shift);
}

static bool is_state(const struct gs_plan *p, const struct gs_value *v, size_t count)
{
    return gs_plan_storage(p, v)->source == GS_FROM_WEIGHTS && gs_plan_is_whole(p, v) &&
           v->rank == 1 && v->dims[0] == count;
}

/* Before opset 14, a node trains if it has further outputs. One value in a channel has no variance,
 * so such a batch uses the running values. */
static struct gs_value batch_norm(struct gs_plan *p, const struct gs_node *node,
                                  const struct gs_value *x)
{
    if (!gs_plan_need_rank(p, x, 2, GS_MAX_RANK))
        return GS_NO_VALUE;

    const bool trains = gs_node_integer(node, "training_mode",
                                        gs_node_is_before(node, 14) && node->n_outputs > 1) &&
                        !p->net->variables.at[node->inputs[3]].frozen &&
                        !p->net->variables.at[node->inputs[4]].frozen;
    const struct gs_standardize_groups n = { 1, x->dims[0] * gs_value_span(x, 2, x->rank),
                                             x->dims[1], x->dims[1],
                                             .momentum =
                                                 (float)gs_node_number(node, "momentum", 0.9) };

    gs_plan_set_output(p, node, 1, x[3]);
    gs_plan_set_output(p, node, 2, x[4]);
    if (!trains || !p->batch.training || p->batch.fixed_statistics || n.pixels == 1)
        return by_running_values(p, node, x);

    const bool updates = is_state(p, &x[3], n.channels) && is_state(p, &x[4], n.channels);
    const struct gs_value inputs[] = { gs_plan_channels_last(p, *x), x[1], x[2],
                                       updates ? x[3] : GS_NO_VALUE, updates ? x[4] : GS_NO_VALUE };

    return add_norm(p, node, n, inputs).y[0];
}

/* Its further outputs, the mean and the inverse deviation, have no gradient. */
static struct gs_value layer_norm(struct gs_plan *p, const struct gs_node *node,
                                  const struct gs_value *x)
{
    const size_t axis = gs_plan_axis(p, gs_node_integer(node, "axis", -1), x->rank);
    const struct gs_standardize_groups n = { gs_value_span(x, 0, axis), 1,
                                             gs_value_span(x, axis, x->rank), .groups = 1 };
    struct gs_value row = *x, rows = *x, inputs[GS_STEP_INPUTS] = { gs_plan_dense(p, *x) };

    for (size_t d = 0; d < x->rank; d++)
        (d < axis ? &row : &rows)->dims[d] = 1;
    inputs[1] = gs_plan_broadcast(p, x[1], row);
    inputs[2] = gs_plan_broadcast(p, x[2].storage ? x[2] : gs_plan_scalar(p, 0), row);

    const struct gs_step s = add_norm(p, node, n, inputs);

    for (size_t i = 0; i < 2 && n.channels; i++)
        gs_plan_set_output(p, node, 1 + i,
                           gs_plan_wants(p, node, 1 + i)
                               ? gs_plan_reshape(p, gs_value_select(s.y[1], 1, i), rows)
                               : GS_NO_VALUE);
    return s.y[0];
}

const struct gs_operator gs_norm_operators[] = {
    { "BatchNormalization", batch_norm, 5, 5, "epsilon momentum training_mode is_test", 0 },
    { "GroupNormalization", group_norm, 3, 3, "epsilon num_groups stash_type", 0 },
    { "InstanceNormalization", instance_norm, 3, 3, "epsilon", 0 },
    { "LayerNormalization", layer_norm, 2, 3, "axis epsilon stash_type", 0 },
    { 0 },
};
