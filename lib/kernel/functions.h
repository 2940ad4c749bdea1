/* Functions of the numbers a, b and c, with the settings alpha and beta. Each formula is valid on
 * the host and on a device. In a derivative, a is dy, and b is the function's input or, where a
 * comment says so, its output. */
#ifndef GS_KERNEL_FUNCTIONS_H
#define GS_KERNEL_FUNCTIONS_H

/* clang-format off */
#define GS_EACH_FUNCTION(F)                                                                        \
    F(SCALE, alpha * a)                                                                            \
    F(ADD, a + b)                                                                                  \
    F(RELU, a <= 0 ? 0 : a)                                                                        \
    F(SIGMOID, sigmoid(a))                                                                         \
    F(TANH, tanh(a))                                                                               \
    F(D_RELU, b > 0 ? alpha * a : 0) /* output */                                                  \
    F(D_SIGMOID, a * b * (1 - b))    /* output */                                                  \
    F(D_TANH, a * (1 - b * b))       /* output */                                                  \
    F(SUB, a - b)                                                                                  \
    F(MUL, a * b)                                                                                  \
    F(MUL_ADD, a * b + c)                                                                          \
    F(DIV, a / b)                                                                                  \
    F(D_DIVISOR, -a * (b / c) / c)                                                                 \
    F(FMOD, fmod(a, b))                                                                            \
    F(D_FMOD, -a * trunc(b / c))                                                                   \
    F(MOD, fmod(a, b) * b < 0 ? fmod(a, b) + b : fmod(a, b))                                       \
    F(D_MOD, -a * floor(b / c))                                                                    \
    F(POW, pow(a, b))                                                                              \
    F(D_BASE, c == 0 ? 0 : a * c * pow(b, c - 1))                                                  \
    F(D_EXPONENT, b == 0 ? 0 : a * pow(b, c) * log(b))                                             \
    F(MAX, a < b || b != b ? b : a)                                                                \
    F(MIN, a > b || b != b ? b : a)                                                                \
    F(D_MAX, b > c ? a : b == c ? a / 2 : 0)                                                       \
    F(EQUAL, a == b ? 1.0F : 0)                                                                    \
    F(UNEQUAL, a != b ? 1.0F : 0)                                                                  \
    F(LESS, a < b ? 1.0F : 0)                                                                      \
    F(AT_MOST, a <= b ? 1.0F : 0)                                                                  \
    F(WHERE, c != 0 ? a : b)                                                                       \
    F(UNLESS, b != 0 ? 0 : a)                                                                      \
    F(WRAP, a < 0 ? a + alpha : a)                                                                 \
    F(TRUNC, trunc(a))                                                                             \
    F(FLOOR, floor(a))                                                                             \
    F(CEIL, ceil(a))                                                                               \
    F(ROUND, rint(a))                                                                              \
    F(SIGN, a > 0 ? 1 : a < 0 ? -1 : a)                                                            \
    F(ABS, fabs(a))                                                                                \
    F(D_ABS, b > 0 ? a : b < 0 ? -a : 0)                                                           \
    F(EXP, exp(a))                                                                                 \
    F(LOG, log(a))                                                                                 \
    F(SQRT, sqrt(a))                                                                               \
    F(D_SQRT, a / (2 * b))           /* output */                                                  \
    F(SIN, sin(a))                                                                                 \
    F(D_SIN, a * cos(b))                                                                           \
    F(COS, cos(a))                                                                                 \
    F(D_COS, -a * sin(b))                                                                          \
    F(ERF, erf(a))                                                                                 \
    F(D_ERF, a * 1.12837917F * exp(-b * b))                                                        \
    F(GELU, a / 2 * erfc(-0.70710678F * a))                                                        \
    F(D_GELU, a * (erfc(-0.70710678F * b) / 2 + 0.39894228F * b * exp(-b * b / 2)))                \
    F(TANH_GELU, a * sigmoid(a * (1.5957691F + 0.071354816F * a * a)))                             \
    F(D_TANH_GELU, a * sigmoid(b * (1.5957691F + 0.071354816F * b * b)) *                          \
                   (1 + b * (1.5957691F + 0.21406445F * b * b) *                                   \
                        sigmoid(-b * (1.5957691F + 0.071354816F * b * b))))                        \
    F(SILU, a * sigmoid(a))                                                                        \
    F(D_SILU, a * sigmoid(b) * (1 + b * sigmoid(-b)))                                              \
    F(SOFTPLUS, (a > 0 ? a : 0) + log1p(exp(-fabs(a))))                                            \
    F(D_SOFTPLUS, a * sigmoid(b))                                                                  \
    F(ELU, a > 0 ? a : alpha * expm1(a))                                                           \
    F(D_ELU, b > 0 ? a : a * alpha * exp(b))                                                       \
    F(LEAKY_RELU, a > 0 ? a : alpha * a)                                                           \
    F(D_LEAKY_RELU, b > 0 ? a : alpha * a)                                                         \
    F(CLIP, a < alpha ? alpha : a > beta ? beta : a)                                               \
    F(D_CLIP, b > alpha && b < beta ? a : 0) /* input or output */                                 \
    F(HARD_SWISH, a <= -3 ? 0 : a >= 3 ? a : a * (a + 3) / 6)                                      \
    F(D_HARD_SWISH, b < -3 ? 0 : b > 3 ? a : a * (b / 3 + 0.5F))
/* clang-format on */

#define GS_FUNCTION_NAME(name, formula) GS_F_##name,
enum gs_function { GS_EACH_FUNCTION(GS_FUNCTION_NAME) GS_FUNCTIONS };

/* A function with its settings. */
struct gs_formula {
    enum gs_function function;
    float alpha, beta;
};

#endif
