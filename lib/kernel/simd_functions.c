/* The functions of functions.h that networks spend their time in, on vectors. */
#include "kernel/vector.h"

/* The normal distribution function, to 1e-7, by formula 7.1.26 of Abramowitz and Stegun.
 * *density = exp(-x^2 / 2). */
GS_INLINE vfloat normal_cdf(vfloat x, vfloat *density)
{
    const vfloat t = 1 / (1 + 0.23164189F * absolute(x));
    const vfloat p =
        (((0.53070271F * t - 0.72657601F) * t + 0.71070687F) * t - 0.14224837F) * t + 0.12741480F;
    const vfloat tail = p * t * (*density = exp_negative(-0.5F * x * x));

    return choose(x < 0, tail, 1 - tail);
}

GS_INLINE vfloat gelu(vfloat x)
{
    vfloat density;

    return x * normal_cdf(x, &density);
}

GS_INLINE vfloat gelu_slope(vfloat x)
{
    vfloat density;
    const vfloat cdf = normal_cdf(x, &density);

    return cdf + 0.39894228F * x * density;
}

/* x / 2 (1 + tanh(u)) = x sigmoid(2 u), with u = sqrt(2 / pi) (x + 0.044715 x^3) */
GS_INLINE vfloat tanh_gelu_gate(vfloat x)
{
    return logistic(x * (1.5957691F + 0.071354816F * x * x));
}

GS_INLINE vfloat tanh_gelu_slope(vfloat x)
{
    const vfloat s = tanh_gelu_gate(x);

    return s + s * (1 - s) * x * (1.5957691F + 0.21406445F * x * x);
}

GS_INLINE vfloat silu_slope(vfloat x)
{
    const vfloat s = logistic(x);

    return s * (1 + x * (1 - s));
}

/* The compiler drops the loads that a formula does not use. */
#define LOOP(name, formula)                                                                        \
    case GS_F_##name:                                                                              \
        EACH_VECTOR(n, {                                                                           \
            const vfloat a = load_some(as + i, lanes);                                             \
            const vfloat b __attribute__((unused)) = load_some(bs + i, lanes);                     \
            const vfloat c __attribute__((unused)) = load_some(cs + i, lanes);                     \
            store_some(y + i, formula, lanes);                                                     \
        });                                                                                        \
        break

static void apply(struct gs_formula f, float *y, const float *as, const float *bs, const float *cs,
                  size_t n)
{
    const vfloat alpha = splat(f.alpha), beta = splat(f.beta), zero = splat(0);

    switch (f.function) {
        LOOP(SCALE, alpha * a);
        LOOP(ADD, a + b);
        LOOP(SUB, a - b);
        LOOP(MUL, a * b);
        LOOP(MUL_ADD, a * b + c);
        LOOP(DIV, a / b);
        LOOP(D_DIVISOR, -a * (b / c) / c);
        LOOP(WHERE, choose(c != 0, a, b));
        LOOP(UNLESS, choose(b != 0, zero, a));
        LOOP(RELU, choose(a <= 0, zero, a));
        LOOP(D_RELU, choose(b > 0, alpha * a, zero));
        LOOP(SIGMOID, logistic(a));
        LOOP(D_SIGMOID, a * b * (1 - b));
        LOOP(TANH, hyperbolic(a));
        LOOP(D_TANH, a * (1 - b * b));
        LOOP(GELU, gelu(a));
        LOOP(D_GELU, a * gelu_slope(b));
        LOOP(TANH_GELU, a * tanh_gelu_gate(a));
        LOOP(D_TANH_GELU, a * tanh_gelu_slope(b));
        LOOP(SILU, a * logistic(a));
        LOOP(D_SILU, a * silu_slope(b));
        LOOP(LEAKY_RELU, choose(a > 0, a, alpha * a));
        LOOP(D_LEAKY_RELU, choose(b > 0, a, alpha * a));
        LOOP(CLIP, choose(a < alpha, alpha, choose(a > beta, beta, a)));
        LOOP(D_CLIP, choose((b > alpha) & (b < beta), a, zero));
        LOOP(HARD_SWISH, choose(a <= -3, zero, choose(a >= 3, a, a * (a + 3) * (1.0F / 6))));
        LOOP(D_HARD_SWISH, choose(b < -3, zero, choose(b > 3, a, a * (b * (1.0F / 3) + 0.5F))));
    default:
        gs_apply_portable(f, y, as, bs, cs, n);
    }
}

void GS_FOR_ISA(gs_install_functions)(struct gs_kernels *table)
{
    table->apply = apply;
}
