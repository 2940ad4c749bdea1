/* Operators on single entries, with broadcasting. kernel/functions.h has the formulas. */
#include <math.h>
#include <string.h>

#include "nn/ops/ops.h"

#define NONE GS_NO_VALUE

static struct gs_value unary(struct gs_plan *p, enum gs_function f, double alpha, double beta,
                             struct gs_value x)
{
    return gs_plan_apply(p, (struct gs_formula){ f, (float)alpha, (float)beta }, x, NONE, NONE);
}

static struct gs_value with_number(struct gs_plan *p, enum gs_function f, struct gs_value x,
                                   double number)
{
    return gs_plan_map(p, f, x, gs_plan_scalar(p, (float)number));
}

/* Any further inputs join in one by one. */
static struct gs_value function(struct gs_plan *p, const struct gs_node *node,
                                const struct gs_value *x)
{
    const enum gs_function f = (enum gs_function)node->op->variant;
    struct gs_value y = node->op->most_inputs == 1 ? gs_plan_map(p, f, x[0], NONE) : x[0];

    for (size_t i = 1; i < node->n_inputs; i++)
        y = gs_plan_map(p, f, y, x[i]);
    return y;
}

static struct gs_value reversed(struct gs_plan *p, const struct gs_node *node,
                                const struct gs_value *x)
{
    return gs_plan_map(p, (enum gs_function)node->op->variant, x[1], x[0]);
}

static struct gs_value mean(struct gs_plan *p, const struct gs_node *node, const struct gs_value *x)
{
    return gs_plan_scale(p, function(p, node, x), 1 / (float)node->n_inputs);
}

static struct gs_value multiply(struct gs_plan *p, const struct gs_node *node,
                                const struct gs_value *x)
{
    float factor;

    for (size_t i = 0; i < 2; i++)
        if (gs_value_count(&x[i]) == 1 && x[i].rank <= x[!i].rank &&
            gs_plan_is_scalar(p, &x[i], &factor))
            return gs_plan_scale(p, x[!i], factor);
    return function(p, node, x);
}

/* Division and powers of integers give integers. */
static struct gs_value truncated(struct gs_plan *p, struct gs_value y)
{
    return y.type == GS_FLOAT ? y : gs_plan_map(p, GS_F_TRUNC, y, NONE);
}

static struct gs_value divide(struct gs_plan *p, const struct gs_node *node,
                              const struct gs_value *x)
{
    return truncated(p, function(p, node, x));
}

static struct gs_value power(struct gs_plan *p, const struct gs_node *node,
                             const struct gs_value *x)
{
    float exponent;

    if (gs_value_count(&x[1]) == 1 && x[1].rank <= x->rank &&
        gs_plan_is_scalar(p, &x[1], &exponent) && (exponent == 2 || exponent == 3)) {
        const struct gs_value square = gs_plan_map(p, GS_F_MUL, *x, *x);

        return exponent == 2 ? square : gs_plan_map(p, GS_F_MUL, square, *x);
    }
    return truncated(p, function(p, node, x));
}

static struct gs_value modulo(struct gs_plan *p, const struct gs_node *node,
                              const struct gs_value *x)
{
    return gs_plan_map(p, gs_node_integer(node, "fmod", 0) ? GS_F_FMOD : GS_F_MOD, x[0], x[1]);
}

static struct gs_value where(struct gs_plan *p, const struct gs_node *node,
                             const struct gs_value *x)
{
    (void)node;
    return gs_plan_where(p, x[0], x[1], x[2]);
}

static struct gs_value convert(struct gs_plan *p, struct gs_value x, enum gs_type type)
{
    if (type == GS_BOOL && x.type != GS_BOOL)
        return with_number(p, GS_F_UNEQUAL, x, 0);
    if (type == GS_INTEGER && x.type == GS_FLOAT)
        x = gs_plan_map(p, GS_F_TRUNC, x, NONE);
    x.type = type;
    return x;
}

static struct gs_value cast(struct gs_plan *p, const struct gs_node *node, const struct gs_value *x)
{
    enum { FLOAT = 1, INT32 = 6, INT64 = 7, BOOL = 9, DOUBLE = 11 }; /* ONNX's numbers */
    const int64_t to = gs_node_integer(node, "to", 0);

    if (x[1].storage)
        return convert(p, x[0], x[1].type);
    if (to == FLOAT || to == DOUBLE)
        return convert(p, *x, GS_FLOAT);
    if (to == INT32 || to == INT64 || (to > FLOAT && to < INT32 && x->type == GS_BOOL))
        return convert(p, *x, GS_INTEGER);
    return to == BOOL ? convert(p, *x, GS_BOOL)
                      : gs_plan_fail(p, "only float, double, int32, int64 and bool are supported");
}

static struct gs_value clip(struct gs_plan *p, const struct gs_node *node, const struct gs_value *x)
{
    float low = (float)gs_node_number(node, "min", -INFINITY),
          high = (float)gs_node_number(node, "max", INFINITY);
    struct gs_value y = *x;

    if (x[1].storage && !gs_plan_is_scalar(p, &x[1], &low))
        y = gs_plan_map(p, GS_F_MAX, y, x[1]);
    if (x[2].storage && !gs_plan_is_scalar(p, &x[2], &high))
        return gs_plan_map(p, GS_F_MIN, unary(p, GS_F_CLIP, low, high, y), x[2]);
    return unary(p, GS_F_CLIP, fminf(low, high), high, y);
}

/* Before opset 7, a vector of slopes runs along the channels. */
static struct gs_value prelu(struct gs_plan *p, const struct gs_node *node,
                             const struct gs_value *x)
{
    struct gs_value slope = x[1];

    while (gs_node_is_before(node, 7) && x[1].rank == 1 && slope.rank + 1 < x->rank)
        slope = gs_value_unsqueeze(slope, slope.rank);

    const struct gs_value leak = gs_plan_map(p, GS_F_MUL, *x, slope);

    return gs_plan_where(p, with_number(p, GS_F_AT_MOST, *x, 0), leak, *x);
}

static struct gs_value gelu(struct gs_plan *p, const struct gs_node *node, const struct gs_value *x)
{
    const bool by_tanh = strcmp(gs_node_text(node, "approximate", "none"), "tanh") == 0;

    return gs_plan_map(p, by_tanh ? GS_F_TANH_GELU : GS_F_GELU, *x, NONE);
}

static struct gs_value is_infinite(struct gs_plan *p, const struct gs_node *node,
                                   const struct gs_value *x)
{
    const struct gs_value above = with_number(
        p, GS_F_EQUAL, *x, gs_node_integer(node, "detect_positive", 1) ? INFINITY : NAN);

    return gs_plan_map(p, GS_F_MAX, above,
                       with_number(p, GS_F_EQUAL, *x,
                                   gs_node_integer(node, "detect_negative", 1) ? -INFINITY : NAN));
}

enum composite {
    NEG,
    NOT,
    IS_NAN,
    RECIPROCAL,
    TAN,
    LEAKY_RELU,
    ELU,
    CELU,
    SELU,
    HARD_SIGMOID,
    MISH,
    SOFTSIGN
};

/* Functions of one input that are a line or two from others. */
static struct gs_value composite(struct gs_plan *p, const struct gs_node *node,
                                 const struct gs_value *x)
{
    const double alpha = gs_node_number(node, "alpha", 1);
    struct gs_value y;

    switch ((enum composite)node->op->variant) {
    case NEG:
        return gs_plan_scale(p, *x, -1);
    case NOT:
        return with_number(p, GS_F_EQUAL, *x, 0);
    case IS_NAN:
        return gs_plan_map(p, GS_F_UNEQUAL, *x, *x);
    case RECIPROCAL:
        return gs_plan_map(p, GS_F_DIV, gs_plan_scalar(p, 1), *x);
    case TAN:
        y = gs_plan_map(p, GS_F_SIN, *x, NONE);
        return gs_plan_map(p, GS_F_DIV, y, gs_plan_map(p, GS_F_COS, *x, NONE));
    case LEAKY_RELU:
        return unary(p, GS_F_LEAKY_RELU, gs_node_number(node, "alpha", 0.01), 0, *x);
    case ELU:
        return unary(p, GS_F_ELU, alpha, 0, *x);
    case CELU:
        return gs_plan_scale(p, unary(p, GS_F_ELU, 1, 0, gs_plan_scale(p, *x, (float)(1 / alpha))),
                             (float)alpha);
    case SELU:
        y = unary(p, GS_F_ELU, gs_node_number(node, "alpha", 1.67326319), 0, *x);
        return gs_plan_scale(p, y, (float)gs_node_number(node, "gamma", 1.05070102));
    case HARD_SIGMOID:
        y = gs_plan_scale(p, *x, (float)gs_node_number(node, "alpha", 0.2));
        return unary(p, GS_F_CLIP, 0, 1,
                     with_number(p, GS_F_ADD, y, gs_node_number(node, "beta", 0.5)));
    case MISH:
        return gs_plan_map(p, GS_F_MUL,
                           gs_plan_map(p, GS_F_TANH, gs_plan_map(p, GS_F_SOFTPLUS, *x, NONE), NONE),
                           *x);
    case SOFTSIGN:
        break;
    }
    return gs_plan_map(p, GS_F_DIV, *x,
                       with_number(p, GS_F_ADD, gs_plan_map(p, GS_F_ABS, *x, NONE), 1));
}

const struct gs_operator gs_elementwise_operators[] = {
    { "Abs", function, 1, 1, "", GS_F_ABS },
    { "Add", function, 2, 2, "", GS_F_ADD },
    { "And", function, 2, 2, "", GS_F_MUL },
    { "Cast", cast, 1, 1, "to saturate", 0 },
    { "CastLike", cast, 2, 2, "saturate", 0 },
    { "Ceil", function, 1, 1, "", GS_F_CEIL },
    { "Celu", composite, 1, 1, "alpha", CELU },
    { "Clip", clip, 1, 3, "min max", 0 },
    { "Cos", function, 1, 1, "", GS_F_COS },
    { "Div", divide, 2, 2, "", GS_F_DIV },
    { "Elu", composite, 1, 1, "alpha", ELU },
    { "Equal", function, 2, 2, "", GS_F_EQUAL },
    { "Erf", function, 1, 1, "", GS_F_ERF },
    { "Exp", function, 1, 1, "", GS_F_EXP },
    { "Floor", function, 1, 1, "", GS_F_FLOOR },
    { "Gelu", gelu, 1, 1, "approximate", 0 },
    { "Greater", reversed, 2, 2, "", GS_F_LESS },
    { "GreaterOrEqual", reversed, 2, 2, "", GS_F_AT_MOST },
    { "HardSigmoid", composite, 1, 1, "alpha beta", HARD_SIGMOID },
    { "HardSwish", function, 1, 1, "", GS_F_HARD_SWISH },
    { "IsInf", is_infinite, 1, 1, "detect_negative detect_positive", 0 },
    { "IsNaN", composite, 1, 1, "", IS_NAN },
    { "LeakyRelu", composite, 1, 1, "alpha", LEAKY_RELU },
    { "Less", function, 2, 2, "", GS_F_LESS },
    { "LessOrEqual", function, 2, 2, "", GS_F_AT_MOST },
    { "Log", function, 1, 1, "", GS_F_LOG },
    { "Max", function, 1, GS_MOST_INPUTS, "", GS_F_MAX },
    { "Mean", mean, 1, GS_MOST_INPUTS, "", GS_F_ADD },
    { "Min", function, 1, GS_MOST_INPUTS, "", GS_F_MIN },
    { "Mish", composite, 1, 1, "", MISH },
    { "Mod", modulo, 2, 2, "fmod", 0 },
    { "Mul", multiply, 2, 2, "", GS_F_MUL },
    { "Neg", composite, 1, 1, "", NEG },
    { "Not", composite, 1, 1, "", NOT },
    { "Or", function, 2, 2, "", GS_F_MAX },
    { "Pow", power, 2, 2, "", GS_F_POW },
    { "PRelu", prelu, 2, 2, "", 0 },
    { "Reciprocal", composite, 1, 1, "", RECIPROCAL },
    { "Relu", function, 1, 1, "", GS_F_RELU },
    { "Round", function, 1, 1, "", GS_F_ROUND },
    { "Selu", composite, 1, 1, "alpha gamma", SELU },
    { "Sigmoid", function, 1, 1, "", GS_F_SIGMOID },
    { "Sign", function, 1, 1, "", GS_F_SIGN },
    { "Sin", function, 1, 1, "", GS_F_SIN },
    { "Softplus", function, 1, 1, "", GS_F_SOFTPLUS },
    { "Softsign", composite, 1, 1, "", SOFTSIGN },
    { "Sqrt", function, 1, 1, "", GS_F_SQRT },
    { "Sub", function, 2, 2, "", GS_F_SUB },
    { "Sum", function, 1, GS_MOST_INPUTS, "", GS_F_ADD },
    { "Tan", composite, 1, 1, "", TAN },
    { "Tanh", function, 1, 1, "", GS_F_TANH },
    { "Where", where, 3, 3, "", 0 },
    { "Xor", function, 2, 2, "", GS_F_UNEQUAL },
    { 0 },
};
