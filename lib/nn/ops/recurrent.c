/* Recurrent layers, with the equations of tensor/recurrent.h, and h = f(u + s) for a plain RNN.
 * The input's part of the gates, u = x w' + bias, is one product for all steps.
 *
 * The usual layers run as one operation. Any other of ONNX's is unrolled into products and maps:
 * one with a starting state, lengths, peepholes or other functions, or whose last c is read. */
#include "tensor/recurrent.h"

#include <string.h>

#include "nn/ops/ops.h"
#include "tensor/product.h"
#include "tensor/reduce.h"

#define NONE GS_NO_VALUE

enum { RNN = 1 };
enum input { X, W, R, BIAS, LENGTHS, FIRST_H, FIRST_C, PEEPHOLES };

/* Without x[3], the steps' starts, the sequences are the batch's own. */
static struct gs_recur arguments(const struct gs_step *s, const struct gs_addresses *at)
{
    const size_t rows = s->y->dims[0], steps = at->x[3] ? s->x[3].dims[0] - 1 : at->batch->steps;

    return (struct gs_recur){ .cell = *(const enum gs_cell_type *)s->attributes,
                              .size = s->y->dims[1],
                              .samples = at->x[3] ? rows / steps : at->batch->samples,
                              .steps = steps,
                              .starts =
                                  at->x[3] ? (const uint32_t *)at->x[3] : at->batch->step_starts,
                              .gates = at->x[0],
                              .r = at->x[1],
                              .bias = at->x[2],
                              .h = at->y[0],
                              .saved = at->y[1],
                              .rows = rows };
}

static void forward(const struct gs_step *s, const struct gs_addresses *at)
{
    const struct gs_recur r = arguments(s, at);

    gs_backend->run(&gs_recur_op, &r);
}

static void backward(const struct gs_step *s, const struct gs_addresses *at)
{
    const struct gs_recur r = arguments(s, at);
    const size_t wide = r.cell * r.size;
    const float *ds = r.cell == GS_LSTM ? at->dx[0] : r.saved;

    GS_RUN(gs_recur_backward, r, at->dy, at->dx[0]);
    if (at->dx[1])
        GS_RUN(gs_matmul, wide, r.size, r.rows, at->dx[1], GS_TRANSPOSED(ds, wide),
               .b = GS_AS_IS(r.gates, r.size), .precision = at->precision);
    if (at->dx[2])
        GS_RUN(gs_sum_rows, r.rows, wide, at->dx[2], ds, false);
}

/* x[W] up to x[BIAS + 1] are PyTorch's two matrices and two biases. The operation overwrites u,
 * which nothing else reads, and always gives its gradient. */
static struct gs_value recur(struct gs_plan *p, enum gs_cell_type cell, const struct gs_value *x,
                             struct gs_value starts)
{
    static const struct gs_step_type type = { forward, .backward = backward };
    const bool lstm = cell == GS_LSTM;
    const struct gs_value u = gs_plan_linear(
        p, x[X], x[W], lstm ? gs_plan_map(p, GS_F_ADD, x[BIAS], x[BIAS + 1]) : x[BIAS]);
    struct gs_step s = { &type, { u, gs_plan_dense(p, x[R]), [3] = starts }, .keeps = ~0U };

    s.x[2] = lstm ? NONE : gs_plan_dense(p, x[BIAS + 1]);
    s.y[0] = gs_plan_value(p, GS_DIMS(u.dims[0], x[R].dims[1]));
    s.y[1] = gs_plan_value(p, lstm ? s.y[0] : u);
    if (!p->failed)
        gs_plan_storage(p, &u)->needs_gradient |= gs_plan_storage(p, &s.x[1])->needs_gradient ||
                                                  gs_plan_storage(p, &s.x[2])->needs_gradient;
    return gs_plan_step(p, s, &cell, sizeof cell);
}

static struct gs_value on_packed_tokens(struct gs_plan *p, const struct gs_node *node,
                                        const struct gs_value *x)
{
    if (!p->net->packs_tokens)
        return gs_plan_fail(p, "needs packed tokens");
    return recur(p, (enum gs_cell_type)node->op->variant, x, NONE);
}

/* One direction of an ONNX node. The weights and biases have PyTorch's order of gates. */
struct direction {
    const struct gs_node *node;
    size_t gates, steps, samples, size;
    bool reverse;
    enum gs_function functions[3];
    struct gs_value x[BIAS + 2], lengths, peepholes; /* x[X] is [steps, samples, inputs] */
    struct gs_value h, c;                            /* at the start, and then at the end */
};

static struct gs_value gate(const struct direction *d, struct gs_value all, size_t number)
{
    return gs_value_slice(all, all.rank ? all.rank - 1 : 0, number * d->size, d->size, 1);
}

static struct gs_value activated(struct gs_plan *p, const struct direction *d, size_t which,
                                 struct gs_value x)
{
    const float limit = (float)gs_node_number(d->node, "clip", 0);

    if (limit > 0 && which < 2)
        x = gs_plan_apply(p, (struct gs_formula){ GS_F_CLIP, -limit, limit }, x, NONE, NONE);
    return gs_plan_map(p, d->functions[which], x, NONE);
}

static struct gs_value multiply_add(struct gs_plan *p, struct gs_value a, struct gs_value b,
                                    struct gs_value c)
{
    return gs_plan_apply(p, (struct gs_formula){ GS_F_MUL_ADD, 1, 0 }, a, b, c);
}

static struct gs_value lstm_gate(struct gs_plan *p, const struct direction *d, struct gs_value sum,
                                 size_t peephole)
{
    return activated(
        p, d, 0,
        d->peepholes.storage ? multiply_add(p, d->c, gate(d, d->peepholes, peephole), sum) : sum);
}

static void lstm_step(struct gs_plan *p, struct direction *d, struct gs_value u)
{
    const struct gs_value sums =
        gs_plan_map(p, GS_F_ADD, gs_plan_linear(p, d->h, d->x[R], d->x[BIAS + 1]), u);
    const struct gs_value i = lstm_gate(p, d, gate(d, sums, 0), 0);
    const struct gs_value f = gs_node_integer(d->node, "input_forget", 0)
                                  ? gs_plan_map(p, GS_F_SUB, gs_plan_scalar(p, 1), i)
                                  : lstm_gate(p, d, gate(d, sums, 1), 2);

    d->c =
        multiply_add(p, f, d->c, gs_plan_map(p, GS_F_MUL, i, activated(p, d, 1, gate(d, sums, 2))));

    const struct gs_value o = lstm_gate(p, d, gate(d, sums, 3), 1);

    d->h = gs_plan_map(p, GS_F_MUL, o, activated(p, d, 2, d->c));
}

/* Unless `linear_before_reset`, the gate r multiplies h before the matrix does. */
static void gru_step(struct gs_plan *p, struct direction *d, struct gs_value u)
{
    const struct gs_value s = gs_plan_linear(p, d->h, d->x[R], d->x[BIAS + 1]);
    const struct gs_value r =
        activated(p, d, 0, gs_plan_map(p, GS_F_ADD, gate(d, s, 0), gate(d, u, 0)));
    const struct gs_value z =
        activated(p, d, 0, gs_plan_map(p, GS_F_ADD, gate(d, s, 1), gate(d, u, 1)));
    const struct gs_value reset =
        gs_node_integer(d->node, "linear_before_reset", 0)
            ? gs_plan_map(p, GS_F_MUL, r, gate(d, s, 2))
            : gs_plan_linear(p, gs_plan_map(p, GS_F_MUL, r, d->h),
                             gs_value_slice(d->x[R], 0, 2 * d->size, d->size, 1),
                             gate(d, d->x[BIAS + 1], 2));
    const struct gs_value n = activated(p, d, 1, gs_plan_map(p, GS_F_ADD, reset, gate(d, u, 2)));

    d->h = multiply_add(p, gs_plan_map(p, GS_F_SUB, d->h, n), z, n);
}

/* Beyond its length, a sequence keeps its state and gives zeros. */
static struct gs_value unrolled(struct gs_plan *p, struct direction *d)
{
    const struct gs_value u = gs_plan_linear(p, d->x[X], d->x[W], d->x[BIAS]),
                          zero = gs_plan_scalar(p, 0);
    const struct gs_value y = gs_plan_value(p, GS_DIMS(d->steps, d->samples, d->size));

    for (size_t i = 0; i < d->steps && !p->failed; i++) {
        const size_t t = d->reverse ? d->steps - 1 - i : i;
        const struct gs_value h = d->h, c = d->c, now = gs_value_select(u, 0, t);

        if (d->gates == RNN)
            d->h = activated(
                p, d, 0,
                gs_plan_map(p, GS_F_ADD, gs_plan_linear(p, h, d->x[R], d->x[BIAS + 1]), now));
        else
            (d->gates == GS_LSTM ? lstm_step : gru_step)(p, d, now);

        struct gs_value out = d->h;

        if (d->lengths.storage) {
            const struct gs_value running =
                gs_plan_map(p, GS_F_LESS, gs_plan_scalar(p, (float)t), d->lengths);

            out = gs_plan_where(p, running, out, zero);
            d->h = gs_plan_where(p, running, d->h, h);
            d->c = gs_plan_where(p, running, d->c, c);
        }
        gs_plan_copy(p, gs_value_select(y, 0, t), out);
    }
    return y;
}

static struct gs_value in_order(struct gs_plan *p, const struct direction *d, struct gs_value x)
{
    return d->reverse ? gs_plan_take(p, x, 0, gs_plan_range(p, d->steps, (int64_t)d->steps - 1, -1))
                      : x;
}

static struct gs_value at_once(struct gs_plan *p, struct direction *d)
{
    struct gs_value starts = GS_DIMS(d->steps + 1);
    float *at = gs_plan_constant(p, &starts);

    for (size_t t = 0; at && t <= d->steps; t++)
        memcpy(at + t, &(uint32_t){ (uint32_t)(t * d->samples) }, sizeof *at);
    d->x[X] = gs_plan_reshape(p, in_order(p, d, d->x[X]),
                              GS_DIMS(d->steps * d->samples, d->x[X].dims[2]));

    const struct gs_value y =
        gs_plan_reshape(p, recur(p, (enum gs_cell_type)d->gates, d->x, starts),
                        GS_DIMS(d->steps, d->samples, d->size));

    d->h = gs_value_select(y, 0, d->steps - 1);
    return in_order(p, d, y);
}

/* Returns whether they are the usual ones. */
static bool read_functions(struct gs_plan *p, struct direction *d, size_t index)
{
    static const struct {
        const char *name;
        enum gs_function function;
    } known[] = { { "Sigmoid", GS_F_SIGMOID },
                  { "Tanh", GS_F_TANH },
                  { "Relu", GS_F_RELU },
                  { "Softplus", GS_F_SOFTPLUS } };
    const char *text = gs_node_text(d->node, "activations", "");
    const size_t count = gs_max(d->gates - 1, 1);
    bool usual = true;

    for (size_t i = 0; i < GS_COUNT(d->functions); i++)
        d->functions[i] = i == 0 && d->gates != RNN ? GS_F_SIGMOID : GS_F_TANH;
    for (size_t i = 0, length; *text && i < (index + 1) * count;
         i++, text += length + (text[length] == ',')) {
        size_t k = 0;

        for (length = strcspn(text, ","); k < GS_COUNT(known); k++)
            if (strlen(known[k].name) == length && memcmp(text, known[k].name, length) == 0)
                break;
        if (k == GS_COUNT(known)) {
            (void)gs_plan_fail(p, "the activations must be Sigmoid, Tanh, Relu or Softplus");
        } else if (i >= index * count) {
            usual &= d->functions[i % count] == known[k].function;
            d->functions[i % count] = known[k].function;
        }
    }
    return usual;
}

/* ONNX has an LSTM's gates in the order i, o, f, g, and a GRU's in the order z, r, n. */
static struct gs_value reordered(struct gs_plan *p, const struct direction *d, struct gs_value x)
{
    static const size_t orders[][GS_LSTM] = { [GS_GRU] = { 1, 0, 2 }, [GS_LSTM] = { 0, 2, 3, 1 } };
    struct gs_value parts[GS_LSTM];

    for (size_t g = 0; g < d->gates; g++)
        parts[g] = gs_value_slice(x, 0, orders[d->gates][g] * d->size, d->size, 1);
    return gs_plan_concat(p, parts, d->gates, 0);
}

/* Direction `index` of an input, which must have the given shape or be absent, and so zero. */
static struct gs_value part_of(struct gs_plan *p, struct gs_value x, size_t index,
                               struct gs_value shape)
{
    if (x.storage && !gs_value_same_shape(&x, &shape))
        return gs_plan_fail(p, "the shapes of its inputs do not agree");
    return gs_value_select(gs_plan_broadcast(p, x.storage ? x : gs_plan_scalar(p, 0), shape), 0,
                           index);
}

static struct gs_value run_direction(struct gs_plan *p, struct direction *d,
                                     const struct gs_value *x, size_t index, size_t count)
{
    const size_t wide = d->gates * d->size;
    const struct gs_value biases = part_of(p, x[BIAS], index, GS_DIMS(count, 2 * wide));
    const bool usual = read_functions(p, d, index) && !gs_node_attribute(d->node, "clip") &&
                       !gs_node_integer(d->node, "input_forget", 0) &&
                       (d->gates == GS_LSTM || gs_node_integer(d->node, "linear_before_reset", 0));

    d->x[X] = x[X];
    d->x[W] = reordered(p, d, part_of(p, x[W], index, GS_DIMS(count, wide, x[X].dims[2])));
    d->x[R] = reordered(p, d, part_of(p, x[R], index, GS_DIMS(count, wide, d->size)));
    for (size_t i = 0; i < 2; i++)
        d->x[BIAS + i] = reordered(p, d, gs_value_slice(biases, 0, i * wide, wide, 1));
    d->h = part_of(p, x[FIRST_H], index, GS_DIMS(count, d->samples, d->size));
    d->c = part_of(p, x[FIRST_C], index, GS_DIMS(count, d->samples, d->size));
    if (x[PEEPHOLES].storage)
        d->peepholes = part_of(p, x[PEEPHOLES], index, GS_DIMS(count, 3 * d->size));
    if (x[LENGTHS].storage && !gs_plan_is_all(p, &x[LENGTHS], (float)d->steps))
        d->lengths = gs_plan_reshape(p, x[LENGTHS], GS_DIMS(d->samples, 1));
    if (usual && gs_plan_is_all(p, &d->h, 0) && gs_plan_is_all(p, &d->c, 0) &&
        !d->peepholes.storage && !d->lengths.storage && !gs_plan_wants(p, d->node, 2))
        return at_once(p, d);
    return unrolled(p, d);
}

/* With `layout`, the samples' axis comes first in x, in the states and in the output. */
static struct gs_value recurrent(struct gs_plan *p, const struct gs_node *node,
                                 const struct gs_value *given)
{
    const char *way = gs_node_text(node, "direction", "forward");
    const size_t count = strcmp(way, "bidirectional") == 0 ? 2 : 1,
                 swap = gs_node_integer(node, "layout", 0) != 0;
    struct gs_value x[GS_NAMED_INPUTS], y[2], h[2], c[2];

    if (!gs_plan_need_rank(p, &given[X], 3, 3) || !gs_plan_need_rank(p, &given[R], 3, 3))
        return NONE;
    if (!gs_value_count(&given[X]) || !gs_value_count(&given[R]))
        return gs_plan_fail(p, "an input is empty");
    for (size_t i = 0; i < GS_NAMED_INPUTS; i++)
        x[i] = (i == X || i == FIRST_H || i == FIRST_C) && given[i].rank == 3
                   ? gs_value_move_axis(given[i], swap, 0)
                   : given[i];
    for (size_t i = 0; i < count; i++) {
        struct direction d = { node,         (size_t)node->op->variant,
                               x[X].dims[0], x[X].dims[1],
                               x[R].dims[2], .reverse = i == 1 || strcmp(way, "reverse") == 0 };

        y[i] = run_direction(p, &d, x, i, count);
        if (p->failed)
            return NONE;
        y[i] = gs_value_unsqueeze(y[i], 2);
        h[i] = gs_value_unsqueeze(d.h, swap);
        c[i] = gs_value_unsqueeze(d.c, swap);
    }
    gs_plan_set_output(p, node, 1, gs_plan_concat(p, h, count, swap));
    gs_plan_set_output(p, node, 2, gs_plan_concat(p, c, count, swap));
    return gs_value_move_axis(gs_plan_concat(p, y, count, 2), 1, swap ? 0 : 2);
}

#define SETTINGS "activations clip direction hidden_size layout "

const struct gs_operator gs_recurrent_operators[] = {
    { "GRU", recurrent, 3, 6, SETTINGS "linear_before_reset", GS_GRU },
    { "LSTM", recurrent, 3, 8, SETTINGS "input_forget", GS_LSTM },
    { "RNN", recurrent, 3, 6, SETTINGS, RNN },
    { "gs.GRU", on_packed_tokens, 5, 5, "", GS_GRU },
    { "gs.LSTM", on_packed_tokens, 5, 5, "", GS_LSTM },
    { 0 },
};
