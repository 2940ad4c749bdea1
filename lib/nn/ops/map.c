/* The step that applies a function to each entry. All its values are broadcast to one shape, and it
 * sums where y is. Each gradient is one more such map, from dy and up to two other values. */
#include "nn/ops/ops.h"

enum operand { NONE, A, B, C, Y };

/* For each input, the function that gives its gradient, with that function's b and c. */
static const struct derivative {
    enum gs_function function;
    enum operand b, c;
    float sign; /* 0 if there is no gradient */
} derivatives[GS_FUNCTIONS][3] = {
#define D(function, b, c)                                                                          \
    {                                                                                              \
        GS_F_##function, b, c, 1                                                                   \
    }
    [GS_F_SCALE] = { D(SCALE, NONE, NONE) },
    [GS_F_ADD] = { D(SCALE, NONE, NONE), D(SCALE, NONE, NONE) },
    [GS_F_SUB] = { D(SCALE, NONE, NONE), { GS_F_SCALE, NONE, NONE, -1 } },
    [GS_F_MUL] = { D(MUL, B, NONE), D(MUL, A, NONE) },
    [GS_F_MUL_ADD] = { D(MUL, B, NONE), D(MUL, A, NONE), D(SCALE, NONE, NONE) },
    [GS_F_DIV] = { D(DIV, B, NONE), D(D_DIVISOR, A, B) },
    [GS_F_FMOD] = { D(SCALE, NONE, NONE), D(D_FMOD, A, B) },
    [GS_F_MOD] = { D(SCALE, NONE, NONE), D(D_MOD, A, B) },
    [GS_F_POW] = { D(D_BASE, A, B), D(D_EXPONENT, A, B) },
    [GS_F_MAX] = { D(D_MAX, A, B), D(D_MAX, B, A) },
    [GS_F_MIN] = { D(D_MAX, B, A), D(D_MAX, A, B) },
    [GS_F_WHERE] = { D(D_RELU, C, NONE), D(UNLESS, C, NONE) },
    [GS_F_RELU] = { D(D_RELU, Y, NONE) },
    [GS_F_SIGMOID] = { D(D_SIGMOID, Y, NONE) },
    [GS_F_TANH] = { D(D_TANH, Y, NONE) },
    [GS_F_ABS] = { D(D_ABS, A, NONE) },
    [GS_F_EXP] = { D(MUL, Y, NONE) },
    [GS_F_LOG] = { D(DIV, A, NONE) },
    [GS_F_SQRT] = { D(D_SQRT, Y, NONE) },
    [GS_F_SIN] = { D(D_SIN, A, NONE) },
    [GS_F_COS] = { D(D_COS, A, NONE) },
    [GS_F_ERF] = { D(D_ERF, A, NONE) },
    [GS_F_GELU] = { D(D_GELU, A, NONE) },
    [GS_F_TANH_GELU] = { D(D_TANH_GELU, A, NONE) },
    [GS_F_SILU] = { D(D_SILU, A, NONE) },
    [GS_F_SOFTPLUS] = { D(D_SOFTPLUS, A, NONE) },
    [GS_F_ELU] = { D(D_ELU, A, NONE) },
    [GS_F_LEAKY_RELU] = { D(D_LEAKY_RELU, A, NONE) },
    [GS_F_CLIP] = { D(D_CLIP, Y, NONE) },
    [GS_F_HARD_SWISH] = { D(D_HARD_SWISH, A, NONE) },
#undef D
};

static struct gs_strided strided(const struct gs_value *v, float *at)
{
    struct gs_strided s = { .at = at };

    for (size_t d = 0; d < v->rank; d++)
        s.strides[d] = v->strides[d];
    return s;
}

static struct gs_map map_of(const struct gs_step *s)
{
    const struct gs_formula *f = s->attributes;
    struct gs_map m = { s->y->rank, .function = f->function, .alpha = f->alpha, .beta = f->beta };

    for (size_t d = 0; d < m.rank; d++)
        m.dims[d] = s->x->dims[d];
    return m;
}

static void forward(const struct gs_step *s, const struct gs_addresses *at)
{
    struct gs_map m = map_of(s);

    m.y = strided(s->y, at->y[0]);
    for (size_t i = 0; i < GS_COUNT(m.x); i++)
        m.x[i] = strided(&s->x[i], at->x[i]);
    gs_step_run(at, &gs_map_op, &m);
}

static struct gs_strided operand(const struct gs_step *s, const struct gs_addresses *at,
                                 enum operand o)
{
    return o == NONE ? (struct gs_strided){ 0 }
           : o == Y  ? strided(s->y, at->y[0])
                     : strided(&s->x[o - A], at->x[o - A]);
}

static void backward(const struct gs_step *s, const struct gs_addresses *at)
{
    for (size_t i = GS_COUNT(*derivatives); i-- > 0;) {
        if (!at->dx[i])
            continue;

        struct gs_map m = map_of(s);
        const struct derivative *d = &derivatives[m.function][i];

        m.function = d->function;
        m.alpha *= d->sign;
        m.add = at->add[i];
        m.y = strided(&s->x[i], at->dx[i]);
        m.x[0] = strided(s->y, at->dy);
        m.x[1] = operand(s, at, d->b);
        m.x[2] = operand(s, at, d->c);
        gs_backend->run(&gs_map_op, &m);
    }
}

static bool crop(struct gs_plan *p, struct gs_step *s, struct gs_crop of_storage)
{
    struct gs_crop of_axis = of_storage;
    const size_t axis = gs_value_crop_axis(s->y, &of_axis);

    (void)p;
    if (axis == s->y->rank)
        return false;
    for (struct gs_value *x = s->x; x->storage; x++)
        *x = gs_value_crop(*x, axis, of_axis);
    s->y[0] = gs_value_within(gs_value_crop(s->y[0], axis, of_axis), of_storage);
    return true;
}

const struct gs_step_type gs_map_step = { forward,      backward,         crop,
                                          .adds = true, .in_place = true, .folds = true };

void gs_map_step_prepare(const struct gs_plan *p, struct gs_step *s, enum gs_function f)
{
    static const unsigned kept[] = { [A] = GS_X(0), [B] = GS_X(1), [C] = GS_X(2), [Y] = GS_Y(0) };

    s->keeps = s->detached = 0;
    for (size_t i = 0; i < GS_COUNT(*derivatives); i++) {
        const struct derivative *d = &derivatives[f][i];

        if (d->sign == 0 || s->y->type != GS_FLOAT)
            s->detached |= GS_X(i);
        else if (gs_plan_storage(p, &s->x[i])->needs_gradient)
            s->keeps |= kept[d->b] | kept[d->c];
    }
}

static void add_map(struct gs_plan *p, struct gs_formula f, struct gs_step s)
{
    if (p->failed)
        return;
    s.type = &gs_map_step;
    gs_map_step_prepare(p, &s, f.function);
    (void)gs_plan_step(p, s, &f, sizeof f);
}

struct gs_value gs_plan_common_shape(struct gs_plan *p, struct gs_value a, struct gs_value b)
{
    struct gs_value shape = { gs_max(a.rank, b.rank), .type = a.type };

    for (size_t back = 1; back <= shape.rank; back++) {
        const size_t m = back <= a.rank ? a.dims[a.rank - back] : 1,
                     n = back <= b.rank ? b.dims[b.rank - back] : 1;

        if (m != n && m != 1 && n != 1)
            return gs_plan_fail(p, "extents of %zu and %zu do not broadcast", m, n);
        shape.dims[shape.rank - back] = m == 1 ? n : m;
    }
    return gs_value_fits(&shape) ? shape : gs_plan_fail(p, "is too large");
}

struct gs_value gs_plan_broadcast(struct gs_plan *p, struct gs_value x, struct gs_value shape)
{
    const struct gs_value common = gs_plan_common_shape(p, x, shape);

    if (p->failed || !gs_value_same_shape(&common, &shape))
        return gs_plan_fail(p, "an input is larger than the shape that it must broadcast to");
    return gs_value_broadcast(x, &shape);
}

/* The result has the layout of an input, so that images stay as they are stored. */
struct gs_value gs_plan_apply(struct gs_plan *p, struct gs_formula f, struct gs_value a,
                              struct gs_value b, struct gs_value c)
{
    struct gs_value shape = gs_plan_common_shape(p, gs_plan_common_shape(p, a, b), c);
    struct gs_step s = { .x = { a, b, c } };
    const struct gs_value *model = s.x;

    if (p->failed)
        return GS_NO_VALUE;
    for (struct gs_value *x = s.x; x < s.x + 3 && x->storage; x++) {
        *x = gs_value_broadcast(*x, &shape);
        model = gs_value_places(x) > gs_value_places(model) ? x : model;
    }
    if (model == &s.x[1] && (f.function == GS_F_ADD || f.function == GS_F_MUL)) {
        s.x[1] = s.x[0];
        s.x[0] = gs_value_broadcast(b, &shape);
        model = s.x;
    }
    if (f.function >= GS_F_EQUAL && f.function <= GS_F_AT_MOST)
        shape.type = GS_BOOL;
    s.y[0] = gs_plan_value_like(p, shape, model);
    add_map(p, f, s);
    return p->failed ? GS_NO_VALUE : s.y[0];
}

struct gs_value gs_plan_map(struct gs_plan *p, enum gs_function f, struct gs_value a,
                            struct gs_value b)
{
    return gs_plan_apply(p, (struct gs_formula){ f, 1, 0 }, a, b, GS_NO_VALUE);
}

struct gs_value gs_plan_scale(struct gs_plan *p, struct gs_value x, float factor)
{
    return factor == 1 ? x
                       : gs_plan_apply(p, (struct gs_formula){ GS_F_SCALE, factor, 0 }, x,
                                       GS_NO_VALUE, GS_NO_VALUE);
}

struct gs_value gs_plan_where(struct gs_plan *p, struct gs_value condition, struct gs_value yes,
                              struct gs_value no)
{
    if (condition.type != GS_BOOL)
        return gs_plan_fail(p, "the condition must be truth values");
    return gs_plan_apply(p, (struct gs_formula){ GS_F_WHERE, 1, 0 }, yes, no, condition);
}

struct gs_value gs_plan_sum(struct gs_plan *p, struct gs_value x, unsigned axes, float factor)
{
    struct gs_value y = x;

    for (size_t d = 0; d < x.rank; d++)
        y.dims[d] = axes >> d & 1 ? 1 : x.dims[d];
    if (gs_value_count(&x) == 0)
        return gs_plan_constant(p, &y) ? y : GS_NO_VALUE;
    y = gs_plan_value_like(p, y, &x);
    add_map(p, (struct gs_formula){ GS_F_SCALE, factor, 0 },
            (struct gs_step){ .x = { x }, .y = { gs_value_broadcast(y, &x) } });
    return p->failed ? GS_NO_VALUE : y;
}

void gs_plan_copy(struct gs_plan *p, struct gs_value to, struct gs_value from)
{
    add_map(p, (struct gs_formula){ GS_F_SCALE, 1, 0 },
            (struct gs_step){ .x = { from }, .y = { to } });
}

struct gs_value gs_plan_dense(struct gs_plan *p, struct gs_value x)
{
    const struct gs_value y = gs_value_is_dense(&x) ? x : gs_plan_value(p, x);

    if (y.storage != x.storage)
        gs_plan_copy(p, y, x);
    return p->failed ? GS_NO_VALUE : y;
}

struct gs_value gs_plan_compact(struct gs_plan *p, struct gs_value x)
{
    return gs_value_is_compact(&x) ? x : gs_plan_map(p, GS_F_SCALE, x, GS_NO_VALUE);
}

bool gs_step_crop_rows(struct gs_plan *p, struct gs_step *s, struct gs_crop crop, size_t width)
{
    const struct gs_value flat = {
        1, { gs_value_count(s->x) }, { 1 }, s->x->offset, s->x->storage, s->x->type
    };
    const uint32_t storage = s->y->storage;

    if (crop.period % width || crop.first % width || crop.count % width)
        return false;
    s->y[0] = s->x[0] = gs_plan_dense(p, gs_value_crop(flat, 0, crop));
    s->y->storage = storage;
    s->y->offset = 0;
    return true;
}
