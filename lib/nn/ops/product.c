/* y = a b + bias:  da = dy b',  db = a' dy,  dbias = the sum of dy's rows
 *
 * The step's a, b and y have two axes that number the matrices, and then rows and columns. Each may
 * be stored transposed. Only a single product has a bias. */
#include "tensor/product.h"

#include "nn/ops/ops.h"
#include "tensor/reduce.h"

struct matrices {
    struct gs_value v;
    float *at;
    bool sparse;
};

static struct matrices transposed(struct matrices m)
{
    return (struct matrices){ gs_value_move_axis(m.v, 3, 2), m.at, m.sparse };
}

/* Whether entries follow on along one of the last two axes, in lines that do not overlap. */
static bool runs_along(const struct gs_value *v, size_t axis)
{
    const size_t other = 5 - axis;

    return (v->dims[axis] == 1 || v->strides[axis] == 1) &&
           (v->dims[other] == 1 || v->strides[other] >= v->dims[axis]);
}

static struct gs_operand operand_of(const struct matrices *m)
{
    const size_t axis = runs_along(&m->v, 3) ? 3 : 2, other = 5 - axis;

    return (struct gs_operand){ m->at,
                                m->v.dims[other] == 1 ? m->v.dims[axis] : m->v.strides[other],
                                axis == 2 };
}

static void multiply(struct matrices c, struct matrices a, struct matrices b, bool add,
                     const float *bias, enum gs_precision precision)
{
    const struct gs_operand result = operand_of(&c);
    const size_t *dims = c.v.dims;

    if (result.transposed)
        multiply(transposed(c), transposed(b), transposed(a), add, NULL, precision);
    else if (dims[0] * dims[1] == 1 && result.stride == dims[3])
        GS_RUN(gs_matmul, dims[2], dims[3], a.v.dims[3], c.at, operand_of(&a), operand_of(&b),
               .add = add, .sparse_a = a.sparse, .precision = precision, .bias = bias);
    else
        GS_RUN(gs_batched_matmul, dims[2], dims[3], a.v.dims[3], { dims[0], dims[1] }, c.at,
               result.stride, operand_of(&a), operand_of(&b), { c.v.strides[0], c.v.strides[1] },
               { a.v.strides[0], a.v.strides[1] }, { b.v.strides[0], b.v.strides[1] }, add,
               precision);
}

static void forward(const struct gs_step *s, const struct gs_addresses *at)
{
    multiply((struct matrices){ s->y[0], at->y[0], false },
             (struct matrices){ s->x[0], at->x[0], false },
             (struct matrices){ s->x[1], at->x[1], false }, false, at->x[2], at->precision);
}

static void backward(const struct gs_step *s, const struct gs_addresses *at)
{
    const struct matrices a = { s->x[0], at->x[0], false }, b = { s->x[1], at->x[1], false },
                          dy = { s->y[0], at->dy, *(const bool *)s->attributes };

    if (at->dx[2])
        GS_RUN(gs_sum_rows, dy.v.dims[2], dy.v.dims[3], at->dx[2], at->dy, at->add[2]);
    if (at->dx[1])
        multiply((struct matrices){ b.v, at->dx[1], false }, transposed(a), dy, at->add[1], NULL,
                 at->precision);
    if (at->dx[0])
        multiply((struct matrices){ a.v, at->dx[0], false }, dy, transposed(b), at->add[0], NULL,
                 at->precision);
}

static bool needs_gradient(const struct gs_plan *p, const struct gs_value *v)
{
    return v->storage && gs_plan_storage(p, v)->needs_gradient;
}

/* A broadcast operand is copied if it has a gradient, since two products must not write one place.
 */
static struct gs_value as_matrices(struct gs_plan *p, struct gs_value x, struct gs_value shape)
{
    x = gs_plan_reshape(p, x, shape);
    if (!(runs_along(&x, 3) || runs_along(&x, 2)) ||
        (needs_gradient(p, &x) && gs_value_places(&x) < gs_value_count(&x)))
        return gs_plan_dense(p, x);
    return x;
}

static bool crop(struct gs_plan *p, struct gs_step *s, struct gs_crop kept)
{
    struct gs_value *y = s->y;

    if (gs_value_crop_axis(y, &kept) != 2)
        return false;
    y->dims[2] = y->dims[2] / kept.period * kept.count;
    *y = gs_value_dense(*y);
    s->x[0] = as_matrices(p, gs_value_crop(s->x[0], 2, kept),
                          GS_DIMS(y->dims[0], y->dims[1], y->dims[2], s->x->dims[3]));
    return true;
}

const struct gs_step_type gs_matmul_step = { forward, backward, crop, .adds = true };

/* Both have at least two axes. */
static struct gs_value matrix_products(struct gs_plan *p, struct gs_value a, struct gs_value b)
{
    const size_t k = a.dims[a.rank - 1], n = b.dims[b.rank - 1];
    struct gs_value outer_a = a, outer_b = b;
    size_t m = a.dims[a.rank - 2], counts[2] = { 1, 1 };

    if (k != b.dims[b.rank - 2])
        return gs_plan_fail(p, "cannot multiply %zu columns by %zu rows", k, b.dims[b.rank - 2]);
    outer_a.dims[a.rank - 1] = outer_b.dims[b.rank - 2] = 1;

    struct gs_value shape = gs_plan_common_shape(p, outer_a, outer_b);

    if (p->failed || k == 0)
        return gs_plan_broadcast(p, gs_plan_scalar(p, 0), shape);
    if (gs_value_span(&b, 0, b.rank - 2) == 1) { /* all of a's rows meet one matrix */
        m = gs_value_span(&a, 0, a.rank - 1);
    } else {
        outer_a = outer_b = shape;
        outer_a.dims[shape.rank - 1] = outer_b.dims[shape.rank - 2] = k;
        a = gs_plan_broadcast(p, a, outer_a);
        b = gs_plan_broadcast(p, b, outer_b);
        counts[0] = gs_value_span(&shape, 0, shape.rank - 3);
        counts[1] = shape.dims[shape.rank - 3];
    }
    a = as_matrices(p, a, GS_DIMS(counts[0], counts[1], m, k));
    b = as_matrices(p, b, GS_DIMS(counts[0], counts[1], k, n));

    const struct gs_step s = { &gs_matmul_step,
                               { a, b },
                               { gs_plan_value(p, GS_DIMS(counts[0], counts[1], m, n)) },
                               .keeps = (needs_gradient(p, &b) ? GS_X(0) : 0) |
                                        (needs_gradient(p, &a) ? GS_X(1) : 0) };
    struct gs_value y =
        gs_plan_reshape(p, gs_plan_step(p, s, &(bool){ false }, sizeof(bool)), shape);

    y.type = a.type;
    return y;
}

struct gs_value gs_plan_matmul(struct gs_plan *p, struct gs_value a, struct gs_value b)
{
    if (!gs_plan_need_rank(p, &a, 1, GS_MAX_RANK) || !gs_plan_need_rank(p, &b, 1, GS_MAX_RANK))
        return GS_NO_VALUE;

    struct gs_value y = matrix_products(p, a.rank == 1 ? gs_value_unsqueeze(a, 0) : a,
                                        b.rank == 1 ? gs_value_unsqueeze(b, 1) : b);

    if (a.rank == 1)
        y = gs_value_select(y, y.rank - 2, 0);
    return b.rank == 1 ? gs_value_select(y, y.rank - 1, 0) : y;
}

struct gs_value gs_plan_linear(struct gs_plan *p, struct gs_value x, struct gs_value w,
                               struct gs_value bias)
{
    const struct gs_value y = gs_plan_need_rank(p, &w, 2, 2)
                                  ? gs_plan_matmul(p, x, gs_value_move_axis(w, 1, 0))
                                  : GS_NO_VALUE;

    return bias.storage ? gs_plan_map(p, GS_F_ADD, y, bias) : y;
}

static struct gs_value matmul(struct gs_plan *p, const struct gs_node *node,
                              const struct gs_value *x)
{
    (void)node;
    return gs_plan_matmul(p, x[0], x[1]);
}

static struct gs_value gemm(struct gs_plan *p, const struct gs_node *node, const struct gs_value *x)
{
    if (!gs_plan_need_rank(p, &x[0], 2, 2) || !gs_plan_need_rank(p, &x[1], 2, 2))
        return GS_NO_VALUE;

    const struct gs_value a = gs_value_move_axis(x[0], gs_node_integer(node, "transA", 0) != 0, 0);
    const struct gs_value b = gs_value_move_axis(x[1], gs_node_integer(node, "transB", 0) != 0, 0);
    const struct gs_value y =
        gs_plan_scale(p, gs_plan_matmul(p, a, b), (float)gs_node_number(node, "alpha", 1));

    if (!x[2].storage)
        return y;
    return gs_plan_map(
        p, GS_F_ADD, y,
        gs_plan_broadcast(p, gs_plan_scale(p, x[2], (float)gs_node_number(node, "beta", 1)), y));
}

const struct gs_operator gs_product_operators[] = {
    { "Gemm", gemm, 2, 3, "alpha beta transA transB broadcast", 0 },
    { "MatMul", matmul, 2, 2, "", 0 },
    { 0 },
};
