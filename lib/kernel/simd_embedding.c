/* The kernels of embedding.c, on vectors. */
#include <math.h>

#include "kernel/vector.h"

/* Run `body` for each vector of n floats, with `i` its start and `lanes` its length. Whole vectors
 * get a loop of their own, free of masks. */
#define EACH_VECTOR(n, ...)                                                                        \
    do {                                                                                           \
        size_t i = 0;                                                                              \
        for (const size_t lanes = LANES; i + LANES <= (n); i += LANES) {                           \
            __VA_ARGS__                                                                            \
        }                                                                                          \
        if (i < (n)) {                                                                             \
            const size_t lanes = (n)-i;                                                            \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    } while (0)

/* For sums: `body` also gets a constant `chain`, which goes round so that an addition need not wait
 * for the one before. */
enum { CHAINS = 4 };

#define IN_CHAIN(number, ...)                                                                      \
    {                                                                                              \
        const size_t chain = number;                                                               \
        __VA_ARGS__                                                                                \
        i += LANES;                                                                                \
    }

#define EACH_VECTOR_IN_CHAINS(n, ...)                                                              \
    do {                                                                                           \
        size_t i = 0;                                                                              \
        for (const size_t lanes = LANES; i + CHAINS * lanes <= (n);) {                             \
            IN_CHAIN(0, __VA_ARGS__)                                                               \
            IN_CHAIN(1, __VA_ARGS__)                                                               \
            IN_CHAIN(2, __VA_ARGS__)                                                               \
            IN_CHAIN(3, __VA_ARGS__)                                                               \
        }                                                                                          \
        while (i < (n)) {                                                                          \
            const size_t lanes = (n)-i;                                                            \
            IN_CHAIN(0, __VA_ARGS__)                                                               \
        }                                                                                          \
    } while (0)

GS_INLINE float sum_chains(const vfloat sums[CHAINS])
{
    return sum_lanes(sums[0] + sums[1] + (sums[2] + sums[3]));
}

GS_INLINE float sum_terms(enum gs_measure measure, const float *a, const float *b, size_t n)
{
    vfloat sums[CHAINS] = { 0 };

    EACH_VECTOR_IN_CHAINS(n, {
        const vfloat x = load_some(a + i, lanes), y = load_some(b + i, lanes), d = x - y;

        if (measure == GS_MODULI) {
            const vfloat e = load_some(a + n + i, lanes) - load_some(b + n + i, lanes);

            sums[chain] += root(d * d + e * e);
        } else {
            sums[chain] += measure == GS_DOT ? x * y : measure == GS_L1 ? absolute(d) : d * d;
        }
    });
    return sum_chains(sums);
}

static float measure_pair(enum gs_measure measure, const float *a, const float *b, size_t n)
{
    return measure == GS_DOT  ? sum_terms(GS_DOT, a, b, n)
           : measure == GS_L1 ? -sum_terms(GS_L1, a, b, n)
           : measure == GS_L2 ? -sqrtf(sum_terms(GS_L2, a, b, n))
                              : -sum_terms(GS_MODULI, a, b, n / 2);
}

static void blend(float *y, float p, const float *a, float q, const float *b, size_t n)
{
    EACH_VECTOR(
        n, store_some(y + i, p * load_some(a + i, lanes) + q * load_some(b + i, lanes), lanes););
}

GS_INLINE void hadamard_for(float *y, float scale, const float *a, const float *b, size_t n,
                            bool add)
{
    EACH_VECTOR(n, {
        vfloat product = scale * load_some(a + i, lanes) * load_some(b + i, lanes);

        store_some(y + i, add ? load_some(y + i, lanes) + product : product, lanes);
    });
}

static void hadamard(float *y, float scale, const float *a, const float *b, size_t n, bool add)
{
    if (add)
        hadamard_for(y, scale, a, b, n, true);
    else
        hadamard_for(y, scale, a, b, n, false);
}

/* Taylor polynomials, on what is left after whole quarter turns: at most pi / 4. */
GS_INLINE void phasor(vfloat half_turns, vfloat *cosine, vfloat *sine)
{
    const float rounder = 0x1.8p23F;
    const vfloat shifted = 2 * half_turns + rounder;
    const vuint quarters = (vuint)shifted;
    const vfloat a = (half_turns - (shifted - rounder) / 2) * (float)M_PI, y = a * a;
    const vfloat c = (((y * (1.0F / 40320) - 1.0F / 720) * y + 1.0F / 24) * y - 0.5F) * y + 1;
    const vfloat s =
        ((((y * (1.0F / 362880) - 1.0F / 5040) * y + 1.0F / 120) * y - 1.0F / 6) * y + 1) * a;
    const vint odd = (quarters & 1) != 0;

    *cosine = (vfloat)((vuint)choose(odd, s, c) ^ ((quarters + 1) & 2) << 30);
    *sine = (vfloat)((vuint)choose(odd, c, s) ^ (quarters & 2) << 30);
}

static void phasors(float *y, const float *x, size_t n, float scale)
{
    EACH_VECTOR(n, {
        vfloat cosine, sine;

        phasor(scale * load_some(x + i, lanes), &cosine, &sine);
        store_some(y + i, cosine, lanes);
        store_some(y + n + i, sine, lanes);
    });
}

static void dropout_row(float *y, const float *x, size_t n, uint32_t key,
                        const struct gs_dropout *dropout)
{
    const struct gs_dropout d = *dropout;
    vuint keys = (vuint)lane_numbers() * GS_GOLDEN32 + key;

    EACH_VECTOR(n, {
        vfloat kept = load_some(x + i, lanes) * d.scale;

        store_some(y + i, choose(mix32(keys) < d.threshold, splat(0), kept), lanes);
        keys += LANES * GS_GOLDEN32;
    });
}

GS_INLINE struct gs_slot_sums slot_for(float *y, const float *g, const float *x, size_t n,
                                       float weight, uint32_t power, bool add)
{
    vfloat powers[CHAINS] = { 0 }, squares[CHAINS] = { 0 };

    EACH_VECTOR_IN_CHAINS(n, {
        vfloat gradient = load_some(g + i, lanes);

        if (power > 0) {
            vfloat v = load_some(x + i, lanes), slope = power == 1 ? times_sign(splat(1), v) : v;

            for (uint32_t p = 2; p < power; p++)
                slope *= absolute(v);
            powers[chain] += slope * v;
            gradient += weight * (float)power * slope;
        }
        squares[chain] += gradient * gradient;
        store_some(y + i, add ? load_some(y + i, lanes) + gradient : gradient, lanes);
    });
    return (struct gs_slot_sums){ sum_chains(powers), sum_chains(squares) };
}

/* DGL-KE's recipes all have power 3, or no penalty. */
static struct gs_slot_sums slot(float *y, const float *g, const float *x, size_t n,
                                struct gs_penalty p, bool add)
{
    if (p.power == 3)
        return add ? slot_for(y, g, x, n, p.weight, 3, true)
                   : slot_for(y, g, x, n, p.weight, 3, false);
    return p.power == 0 ? slot_for(y, g, x, n, 0, 0, add)
                        : slot_for(y, g, x, n, p.weight, p.power, add);
}

static void adagrad(float *w, float *squares, const float *g, size_t n, float rate)
{
    EACH_VECTOR(n, {
        vfloat slope = load_some(g + i, lanes), sum = load_some(squares + i, lanes) + slope * slope;
        vfloat step = rate * slope / (root(sum) + GS_ADAGRAD_EPSILON);

        store_some(squares + i, sum, lanes);
        store_some(w + i, load_some(w + i, lanes) - step, lanes);
    });
}

static float largest(const float *x, size_t n)
{
    vfloat tops = splat(-INFINITY);

    EACH_VECTOR(n, tops = maximum(first_lanes(load_some(x + i, lanes), lanes, -INFINITY), tops););
    return max_lanes(tops);
}

static float exponentials(float *y, const float *x, size_t n, float top, float scale, float factor)
{
    vfloat sums = splat(0);

    EACH_VECTOR(n, {
        vfloat power = first_lanes(scale * (load_some(x + i, lanes) - top), lanes, -INFINITY);
        vfloat e = factor * exp_negative(power);

        store_some(y + i, e, lanes);
        sums += e;
    });
    return sum_lanes(sums);
}

/* log(1 + e) for e in [0, 1], to about 1e-7 of itself: 2 atanh(z), where z = e / (2 + e) <= 1/3. */
GS_INLINE vfloat log_one_plus(vfloat e)
{
    vfloat z = e / (2 + e), y = z * z;
    vfloat p = ((y * (2.0F / 13) + 2.0F / 11) * y + 2.0F / 9) * y + 2.0F / 7;

    return z * (((p * y + 2.0F / 5) * y + 2.0F / 3) * y + 2);
}

static float softplus(float *w, const float *x, size_t n, float shift, float factor)
{
    vfloat sums = splat(0);

    EACH_VECTOR(n, {
        vfloat s = load_some(x + i, lanes) + shift, e = exp_negative(-absolute(s));
        vfloat weight = load_some(w + i, lanes);

        sums += weight * (maximum(splat(0), s) + log_one_plus(e));
        store_some(w + i, weight * factor * choose(s > 0, splat(1), e) / (1 + e), lanes);
    });
    return sum_lanes(sums);
}

static bool distances(float *x, float square, const float *squares, size_t n)
{
    vint doubts = { 0 };

    EACH_VECTOR(n, {
        vfloat both = square + load_some(squares + i, lanes);
        vfloat rest = both - 2 * load_some(x + i, lanes);
        vint doubt = 8 * rest < both;

        store_some(x + i, choose(doubt, splat(1), -root(rest)), lanes);
        doubts |= doubt;
    });
    return any(doubts);
}

static float per_distance(float *g, float *column_sums, const float *scores, size_t n)
{
    vfloat sums = splat(0);

    EACH_VECTOR(n, {
        vfloat distance = -load_some(scores + i, lanes);
        vfloat share = choose(distance > 0, load_some(g + i, lanes) / distance, splat(0));

        store_some(g + i, share, lanes);
        store_some(column_sums + i, load_some(column_sums + i, lanes) + share, lanes);
        sums += share;
    });
    return sum_lanes(sums);
}

static void tally(uint64_t counts[2], const float *x, size_t n, float mark)
{
    uint64_t above = 0, equal = 0;

    EACH_VECTOR(n, {
        vfloat v = first_lanes(load_some(x + i, lanes), lanes, NAN);

        above += count_lanes(v > mark);
        equal += count_lanes(v == mark);
    });
    counts[0] += above;
    counts[1] += equal;
}

void GS_FOR_ISA(gs_install_embedding)(struct gs_kernels *table)
{
    table->embedding = (struct gs_embedding_kernels){
        measure_pair, blend,        hadamard, phasors,   dropout_row,  slot, adagrad,
        largest,      exponentials, softplus, distances, per_distance, tally
    };
}
