/* Joins steps whose work is cheaper together. A rule is given the last step of its pattern, and
 * rewrites that to do the work of the earlier ones. Steps that nothing reads are then dropped. */
#include <math.h>

#include "nn/ops/ops.h"
#include "tensor/norm.h"

/* Also counts each storage's readers and writers. */
static void drop_unread_steps(struct gs_plan *p)
{
    uint32_t kept = 0;

    for (uint32_t i = 0; i <= p->n_storages; i++)
        p->storages.at[i].readers = p->storages.at[i].writers = 0;
    gs_plan_storage(p, &p->output)->readers++;
    for (uint32_t n = p->n_steps; n-- > 0;) {
        struct gs_step *s = &p->steps.at[n];

        if (!s->updates && !gs_plan_storage(p, &s->y[0])->readers &&
            !gs_plan_storage(p, &s->y[1])->readers)
            s->type = NULL;
        for (size_t i = 0; s->type && i < GS_STEP_INPUTS; i++)
            gs_plan_storage(p, &s->x[i])->readers += s->x[i].storage != 0;
    }
    for (struct gs_step *s = p->steps.at; s < p->steps.at + p->n_steps; s++)
        if (s->type) {
            gs_plan_storage(p, s->y)->writers++;
            gs_plan_storage(p, s->y)->writer = kept;
            p->steps.at[kept++] = *s;
        } else {
            free(s->attributes);
        }
    p->n_steps = kept;
}

/* The step of this type that writes all of v, if v is read just once; or NULL. */
static struct gs_step *producer(const struct gs_plan *p, const struct gs_value *v,
                                const struct gs_step_type *type)
{
    const struct gs_storage *storage = gs_plan_storage(p, v);
    struct gs_step *s = storage->writers == 1 ? &p->steps.at[storage->writer] : NULL;

    return s && s->type == type && storage->readers == 1 && gs_plan_is_whole(p, v) &&
                   gs_plan_is_whole(p, s->y)
               ? s
               : NULL;
}

static struct gs_formula *formula_if(const struct gs_step *s, enum gs_function f)
{
    struct gs_formula *formula = s && s->type == &gs_map_step ? s->attributes : NULL;

    return formula && formula->function == f ? formula : NULL;
}

/* Likewise the map that computes v entry by entry with f. */
static struct gs_step *map_into(const struct gs_plan *p, const struct gs_value *v,
                                enum gs_function f)
{
    struct gs_step *s = producer(p, v, &gs_map_step);

    return formula_if(s, f) && gs_value_same_layout(s->y, v) ? s : NULL;
}

/* The step of this type under s, where s puts each result at the place of its first input. */
static struct gs_step *step_under(const struct gs_plan *p, const struct gs_step *s,
                                  const struct gs_step_type *type)
{
    return gs_value_same_layout(s->x, s->y) && gs_plan_is_whole(p, s->y) ? producer(p, s->x, type)
                                                                         : NULL;
}

/* s becomes the step `first`, but still writes its own storage. */
static void absorb(struct gs_step *s, struct gs_step *first)
{
    const struct gs_step old = *s;

    *s = *first;
    s->y[0].storage = old.y[0].storage;
    *first = (struct gs_step){ .attributes = old.attributes };
}

static void become_map(const struct gs_plan *p, struct gs_step *s, enum gs_function f,
                       struct gs_value x)
{
    *(struct gs_formula *)s->attributes = (struct gs_formula){ f, 1, 0 };
    s->x[0] = x;
    s->x[1] = GS_NO_VALUE;
    gs_map_step_prepare(p, s, f);
}

static bool is_same(const struct gs_value *a, const struct gs_value *b)
{
    return a->storage == b->storage && gs_value_same_layout(a, b);
}

/* If a map's second input has a number for each of the n innermost entries of its first: those. */
static struct gs_value row_of(const struct gs_step *s, size_t n)
{
    const struct gs_value *x = &s->x[0], *row = &s->x[1];

    for (size_t d = 0; d < x->rank; d++)
        if (x->dims[d] > 1 && row->strides[d] != (x->strides[d] < n ? x->strides[d] : 0))
            return GS_NO_VALUE;
    return gs_value_places(row) == n
               ? (struct gs_value){ 1, { n }, { 1 }, row->offset, row->storage, row->type }
               : GS_NO_VALUE;
}

static void product_bias(struct gs_plan *p, struct gs_step *s)
{
    struct gs_step *product = formula_if(s, GS_F_ADD) ? step_under(p, s, &gs_matmul_step) : NULL;
    const struct gs_value bias = product ? row_of(s, product->y->dims[3]) : GS_NO_VALUE;

    if (bias.storage && !product->x[2].storage && gs_value_span(product->y, 0, 2) == 1) {
        absorb(s, product);
        s->x[2] = bias;
    }
}

/* A norm whose scale or shift changes nothing takes over the one that follows it. */
static void norm_affine(struct gs_plan *p, struct gs_step *s)
{
    const bool scales = formula_if(s, GS_F_MUL);
    struct gs_step *norm =
        scales || formula_if(s, GS_F_ADD) ? step_under(p, s, &gs_norm_step) : NULL;
    const struct gs_value row = norm ? row_of(s, norm->x[1].dims[0]) : GS_NO_VALUE;

    if (row.storage && !norm->updates && !gs_plan_storage(p, &norm->y[1])->readers &&
        gs_plan_is_all(p, &norm->x[2], 0) && (!scales || gs_plan_is_all(p, &norm->x[1], 1))) {
        absorb(s, norm);
        s->x[scales ? 1 : 2] = row;
    }
}

/* x sigmoid(x) */
static void silu(struct gs_plan *p, struct gs_step *s)
{
    for (size_t i = 0; i < 2 && formula_if(s, GS_F_MUL); i++) {
        const struct gs_step *sigmoid = map_into(p, &s->x[i], GS_F_SIGMOID);

        if (sigmoid && is_same(sigmoid->x, &s->x[!i]))
            become_map(p, s, GS_F_SILU, s->x[!i]);
    }
}

/* What v is a constant multiple of. *factor is multiplied by that constant. */
static const struct gs_value *unscaled(const struct gs_plan *p, const struct gs_value *v,
                                       float *factor)
{
    const struct gs_step *scale = map_into(p, v, GS_F_SCALE), *division = map_into(p, v, GS_F_DIV);
    float divisor;

    if (scale)
        *factor *= formula_if(scale, GS_F_SCALE)->alpha;
    else if (division && gs_plan_is_scalar(p, &division->x[1], &divisor))
        *factor /= divisor;
    else
        return v;
    return (scale ? scale : division)->x;
}

/* The other operand of the map with f that computes v from x; or NULL. */
static const struct gs_value *beside(const struct gs_plan *p, const struct gs_value *v,
                                     enum gs_function f, const struct gs_value *x)
{
    const struct gs_step *s = v ? map_into(p, v, f) : NULL;

    return !s ? NULL : is_same(&s->x[0], x) ? &s->x[1] : is_same(&s->x[1], x) ? &s->x[0] : NULL;
}

/* Whether v = erf(x / sqrt(2)) */
static bool is_gelu_erf(const struct gs_plan *p, const struct gs_value *v, const struct gs_value *x)
{
    const struct gs_step *erf = map_into(p, v, GS_F_ERF);
    float slope = 1;

    return erf && is_same(unscaled(p, erf->x, &slope), x) && fabs(slope - M_SQRT1_2) < 1e-6;
}

/* Whether v = tanh(sqrt(2 / pi) (x + 0.044715 x^3)) */
static bool is_gelu_tanh(const struct gs_plan *p, const struct gs_value *v,
                         const struct gs_value *x)
{
    const struct gs_step *tanh = map_into(p, v, GS_F_TANH);
    float slope = 1, cubic = 1;
    const struct gs_value *term =
        tanh ? beside(p, unscaled(p, tanh->x, &slope), GS_F_ADD, x) : NULL;
    const struct gs_value *square = term ? beside(p, unscaled(p, term, &cubic), GS_F_MUL, x) : NULL;
    const struct gs_value *last = beside(p, square, GS_F_MUL, x);

    return last && is_same(last, x) && fabs(slope - 0.79788456) < 1e-6 &&
           fabs(cubic - 0.044715) < 1e-7;
}

/* x (1 + either of those) / 2, wherever the half stands */
static void gelu(struct gs_plan *p, struct gs_step *s)
{
    const struct gs_formula *outer = formula_if(s, GS_F_SCALE);
    const struct gs_step *product = outer ? map_into(p, s->x, GS_F_MUL) : s;

    for (size_t i = 0; i < 2 && formula_if(product, GS_F_MUL) && gs_plan_is_whole(p, s->y); i++) {
        float half = outer ? outer->alpha : 1;
        const struct gs_value *x = unscaled(p, &product->x[!i], &half);
        const struct gs_step *sum = map_into(p, unscaled(p, &product->x[i], &half), GS_F_ADD);

        if (!sum || half != 0.5F || !gs_plan_is_all(p, &sum->x[1], 1))
            continue;
        if (is_gelu_erf(p, sum->x, x) || is_gelu_tanh(p, sum->x, x)) {
            become_map(p, s, is_gelu_erf(p, sum->x, x) ? GS_F_GELU : GS_F_TANH_GELU, *x);
            return;
        }
    }
}

/* A ReLU and a max-pool commute, and after the pool it has less to do. */
static void pool_before_relu(struct gs_plan *p, struct gs_step *pool)
{
    struct gs_step *relu =
        pool->type == &gs_max_pool_step ? producer(p, pool->x, &gs_map_step) : NULL;

    if (!formula_if(relu, GS_F_RELU) || !gs_value_same_layout(relu->x, relu->y) ||
        !gs_plan_is_whole(p, relu->x))
        return;

    struct gs_step first = *pool, second = *relu;

    first.x[0].storage = relu->x[0].storage;
    first.y[0].storage = relu->y[0].storage;
    gs_plan_storage(p, first.y)->size = gs_value_count(first.y);
    second.x[0] = first.y[0];
    second.y[0] = pool->y[0];
    *relu = first;
    *pool = second;
}

/* The gradient is then sparse, which pays unless a patch's lines would leave vectors empty. */
static void conv_pool(struct gs_plan *p, struct gs_step *s)
{
    struct gs_step *conv = s->type == &gs_max_pool_step ? producer(p, s->x, &gs_conv_step) : NULL;

    if (!conv || conv->y[1].storage || !gs_value_same_layout(conv->y, s->x) ||
        p->net->precision != GS_FLOAT32)
        return;

    const struct gs_max_pool *pool = s->attributes;
    struct gs_convolve *c = conv->attributes;

    if (pool->window.stride[1] < 2 || pool->channels != c->filters ||
        c->window.size[1] * c->channels < 32)
        return;
    c->pool = pool->window;
    conv->y[0] = s->y[0];
    conv->y[1] = s->y[1];
    conv->keeps |= GS_Y(1);
    absorb(s, conv);
}

/* If they drop a third or more, the two leave so little of a gradient that a product skips zeros.
 */
static void relu_dropout(struct gs_plan *p, struct gs_step *s)
{
    const struct gs_step *relu =
        s->type == &gs_dropout_step ? step_under(p, s, &gs_map_step) : NULL;

    if (formula_if(relu, GS_F_RELU) && gs_value_same_layout(relu->x, relu->y) &&
        gs_plan_is_whole(p, relu->x)) {
        const struct gs_step *product = producer(p, relu->x, &gs_matmul_step);

        ((struct gs_apply_dropout *)s->attributes)->relu = true;
        s->x[0].storage = relu->x[0].storage;
        s->keeps = GS_Y(0);
        if (product)
            *(bool *)product->attributes =
                ((struct gs_apply_dropout *)s->attributes)->dropout.scale > 1.4F;
    }
}

static void conv_relu(struct gs_plan *p, struct gs_step *s)
{
    struct gs_step *conv = formula_if(s, GS_F_RELU) ? step_under(p, s, &gs_conv_step) : NULL;

    if (conv && !conv->y[1].storage) {
        ((struct gs_convolve *)conv->attributes)->relu = true;
        conv->keeps |= GS_Y(0);
        absorb(s, conv);
    }
}

/* Of a language model's rows few may be scored, and its last product is by far its largest. */
static void pick_before_product(struct gs_plan *p, struct gs_step *pick)
{
    struct gs_step *product = pick->type == &gs_take_step &&
                                      pick->y->storage == p->output.storage && p->batch.picks_logits
                                  ? producer(p, pick->x, &gs_matmul_step)
                                  : NULL;

    if (!product || product->y->dims[2] != p->batch.rows || gs_value_span(product->y, 0, 2) != 1 ||
        !gs_value_is_dense(product->x) || !gs_value_is_dense(pick->x))
        return;

    struct gs_step first = *pick, second = *product;
    struct gs_storage *between = gs_plan_storage(p, product->y);

    first.x[0] = first.y[0] = product->x[0];
    first.y->dims[2] = second.y->dims[2] = p->batch.outputs;
    first.y->offset = 0;
    first.y->storage = product->y->storage;
    second.x[0] = first.y[0] = gs_value_dense(first.y[0]);
    second.y[0] = gs_value_dense(second.y[0]);
    second.y->storage = pick->y->storage;
    ((struct gs_take *)first.attributes)->inner = first.y->dims[3];
    between->size = gs_value_count(first.y);
    between->needs_gradient = gs_plan_storage(p, first.x)->needs_gradient;
    *product = first;
    *pick = second;
}

static void (*const rules[])(struct gs_plan *, struct gs_step *) = {
    product_bias, norm_affine,         silu, gelu, pool_before_relu, conv_pool, relu_dropout,
    conv_relu,    pick_before_product,
};

void gs_plan_fuse(struct gs_plan *p)
{
    drop_unread_steps(p);
    for (size_t r = 0; r < GS_COUNT(rules); r++) {
        for (uint32_t i = 0; i < p->n_steps; i++)
            rules[r](p, &p->steps.at[i]);
        drop_unread_steps(p);
    }
}
