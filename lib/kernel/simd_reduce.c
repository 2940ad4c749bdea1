/* The kernels of reduce.c, on vectors. */
#include <math.h>

#include "kernel/vector.h"

GS_INLINE vfloat products(const float *a, const float *b, size_t n)
{
    vfloat sums = splat(0);
    size_t i = 0;

#pragma GCC unroll 4
    for (; i + LANES <= n; i += LANES)
        sums += load(a + i) * load(b + i);
    return i < n ? sums + load_some(a + i, n - i) * load_some(b + i, n - i) : sums;
}

/* Adding up a vector's lanes costs more than a short product, so four heads share the work. */
static void head_dots(float *out, const float *a, size_t a_step, const float *b,
                      struct gs_heads heads)
{
    const size_t n = heads.width;
    size_t h = 0;

    for (; h + 4 <= heads.count; h += 4, a += 4 * a_step, b += 4 * n) {
        vfloat sums = add_pairs(add_pairs(products(a, b, n), products(a + a_step, b + n, n)),
                                add_pairs(products(a + 2 * a_step, b + 2 * n, n),
                                          products(a + 3 * a_step, b + 3 * n, n)));

        for (size_t lanes = LANES; lanes > 4; lanes /= 2)
            sums = add_pairs(sums, sums);
        memcpy(out + h, &sums, 4 * sizeof *out);
    }
    for (; h < heads.count; h++, a += a_step, b += n)
        out[h] = sum_lanes(products(a, b, n));
}

static float softmax(float *p, const float *logits, size_t n)
{
    vfloat tops = splat(-INFINITY), sums = splat(0);

    for (size_t i = 0; i < n; i += LANES)
        tops = maximum(first_lanes(load_some(logits + i, n - i), n - i, -INFINITY), tops);
    float top = max_lanes(tops);

    for (size_t i = 0; i < n; i += LANES) {
        vfloat e = exp_negative(first_lanes(load_some(logits + i, n - i) - top, n - i, -INFINITY));

        store_some(p + i, e, n - i);
        sums += e;
    }
    float sum = sum_lanes(sums), inverse = 1 / sum;

    for (size_t i = 0; i < n; i += LANES)
        store_some(p + i, load_some(p + i, n - i) * inverse, n - i);
    return top + logf(sum);
}

static bool all_finite(const float *x, size_t n)
{
    vfloat zeros = splat(0); /* 0 * x is NaN unless x is finite */

    for (size_t i = 0; i < n; i += LANES)
        zeros += 0 * load_some(x + i, n - i);
    return sum_lanes(zeros) == 0;
}

static float largest(const float *x, size_t n)
{
    vfloat tops = splat(-INFINITY);

    EACH_VECTOR(n, tops = maximum(first_lanes(load_some(x + i, lanes), lanes, -INFINITY), tops););
    return max_lanes(tops);
}

static float exp_sum(float *y, const float *x, size_t n, float top, float scale, float factor)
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

static void count_above(uint64_t counts[2], const float *x, size_t n, float mark)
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

static struct gs_moments moments(const float *x, size_t n)
{
    enum { RUN = 64 * CHAINS * LANES }; /* floats add up a run, doubles the runs */
    struct gs_moments m = { 0 };

    for (size_t first = 0; first < n; first += RUN) {
        const size_t count = n - first < RUN ? n - first : RUN;
        vfloat sums[CHAINS] = { 0 }, squares[CHAINS] = { 0 }, tops[CHAINS] = { 0 };

        EACH_VECTOR_IN_CHAINS(count, {
            const vfloat v = load_some(x + first + i, lanes);

            sums[chain] += v;
            squares[chain] += v * v;
            tops[chain] = maximum(absolute(v), tops[chain]);
        });

        float top = max_lanes(maximum(maximum(tops[0], tops[1]), maximum(tops[2], tops[3])));

        m.sum += sum_chains(sums);
        m.squares += sum_chains(squares);
        m.largest = top > m.largest ? top : m.largest;
    }
    return m;
}

void GS_FOR_ISA(gs_install_reduce)(struct gs_kernels *table)
{
    table->head_dots = head_dots;
    table->softmax = softmax;
    table->max = largest;
    table->exp_sum = exp_sum;
    table->softplus = softplus;
    table->moments = moments;
    table->all_finite = all_finite;
    table->count_above = count_above;
}
