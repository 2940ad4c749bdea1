/* The vector kernels of kernel/kge.h against the portable ones, at ragged shapes. Outputs are
 * compared past their end too, where nothing may change. */
#include <string.h>

#include "kernel/kernel.h"
#include "support/check.h"

enum { MOST = 53, WIDEST = 300, ROOM = 2 * WIDEST * 80, STRIDE = 150, LONGEST = 140 };

/* [0] is for the portable kernel, and [1] for the other. */
static struct gs_kernels tables[2];
static float a[ROOM], b[ROOM], c[ROOM], panels[2][3 * GS_PANEL * WIDEST], x[2][ROOM], y[2][ROOM];

static const struct shape {
    size_t m, n, width;
} shapes[] = { { 1, 1, 2 },    { 2, 7, 6 },     { 5, 16, 16 },  { 6, 17, 34 },    { 7, 33, 48 },
               { 13, 50, 70 }, { 12, 64, 128 }, { 9, 65, 300 }, { MOST, 147, 96 } };

static const enum gs_measure tiled[] = { GS_DOT, GS_L1, GS_MODULI };

static void fill(float *values, size_t count, uint64_t key)
{
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(4 * gs_uniform(gs_random(key, i)) - 2);
}

static void use(void **state)
{
    if (!gs_kernels_for(&tables[1], *state))
        skip();
    assert_true(gs_kernels_for(&tables[0], "portable"));
    fill(a, ROOM, 1);
    fill(b, ROOM, 2);
    fill(c, ROOM, 3);
    memcpy(b, a, WIDEST * sizeof *b); /* some differences are exactly 0 */
}

static void reset(size_t count)
{
    for (int t = 0; t < 2; t++) {
        fill(x[t], count, 4);
        fill(y[t], count, 5);
    }
}

static void assert_alike(size_t count, double tolerance)
{
    for (size_t i = 0; i < count; i++) {
        assert_near(x[1][i], x[0][i], tolerance * (1 + fabsf(x[0][i])));
        assert_near(y[1][i], y[0][i], tolerance * (1 + fabsf(y[0][i])));
    }
}

static void scores_and_their_gradients(void **state)
{
    use(state);
    for (const struct shape *s = shapes; s < shapes + GS_COUNT(shapes); s++)
        for (size_t which = 0; which < GS_COUNT(tiled); which++) {
            const enum gs_measure measure = tiled[which];

            reset(ROOM);
            for (int t = 0; t < 2; t++) {
                struct gs_prefetch ahead = { 0, 2, { { c, 1000 }, { c + 300, 70000 } } };

                tables[t].pack_panels(panels[t], b, s->n, s->width);
                tables[t].pairwise(measure, x[t], STRIDE, a, s->m, panels[t], s->n, s->width,
                                   &ahead);
                assert_near(tables[t].measure_pair(measure, a, b + (s->n - 1) * s->width, s->width),
                            x[0][s->n - 1], 2e-5 * (1 + fabsf(x[0][s->n - 1])));
            }
            assert_alike(ROOM, 3e-5);
            reset(ROOM);
            for (int t = 0; t < 2 && (measure == GS_L1 || measure == GS_MODULI); t++)
                tables[t].pairwise_backward(measure, x[t], y[t], c, STRIDE, a, s->m, b, s->n,
                                            s->width);
            assert_alike(ROOM, 3e-5);
        }
}

static void products(void **state)
{
    use(state);
    for (const struct shape *s = shapes; s < shapes + GS_COUNT(shapes); s++)
        for (int form = 0; form < 4; form++) {
            reset(ROOM);
            for (int t = 0; t < 2; t++)
                tables[t].thin_product(
                    x[t], form & 1 ? GS_TRANSPOSED(a, MOST + 3) : GS_AS_IS(a, WIDEST + 3), b, s->m,
                    s->n, s->width, form & 2,
                    &(struct gs_prefetch){ 0, 2, { { c, 4 }, { c, 3000 } } });
            assert_alike(ROOM, 5e-5);
        }
}

static void a_score_does_not_depend_on_its_place(void **state)
{
    const size_t m = 9, n = 83, width = 38;

    use(state);
    for (const struct gs_kernels *k = tables; k < tables + 2; k++)
        for (size_t which = 0; which < GS_COUNT(tiled); which++) {
            const enum gs_measure measure = tiled[which];

            k->pack_panels(panels[0], b, n, width);
            k->pairwise(measure, x[0], n, a, m, panels[0], n, width, NULL);
            for (size_t i = 0; i < m * n; i++) {
                float alone;

                k->pack_panels(panels[1], b + i % n * width, 1, width);
                k->pairwise(measure, &alone, 1, a + i / n * width, 1, panels[1], 1, width, NULL);
                assert_near(alone, x[0][i], 0);
            }
        }
}

/* Kernel number `which` on n floats; a result that it returns goes to y[n]. */
static void call(const struct gs_kernels *k, int which, float *out, float *more, size_t n)
{
    const struct gs_dropout dropout = gs_dropout(0.3);
    float scores[LONGEST];
    uint64_t counts[2] = { 3, 4 };

    for (size_t i = 0; i < n; i++)
        scores[i] = i == 2 ? -INFINITY : i % 5 == 1 ? 0 : a[i] * (float)(i % 70);
    switch (which) {
    case 0:
        k->hadamard(out, -0.5F, a, c, n, true);
        k->hadamard(out + n, -0.5F, a, c, n, false);
        k->dropout(more, a, n, 77, &dropout);
        break;
    case 1:
        k->phasors(out, c, n, 3.7F);
        k->axpby(more, 0.5F, a, -2, more, n);
        more[n] = k->measure_pair(GS_L2, a, c, n);
        break;
    case 2:
        for (size_t i = 0; i < n; i++)
            more[i] = fabsf(more[i]);
        k->adagrad(out, more, a, n, 0.1F);
        break;
    case 3:
        more[n] = k->exp_sum(out, scores, n, more[0] = k->max(scores, n), 0.5F, 3);
        break;
    case 4:
        more[n] = k->softplus(out, scores, n, 0.25F, 2) / 100;
        break;
    case 5:
        more[n] = k->divide_by_distances(out, more, scores, n);
        for (size_t i = 0; i < n; i++)
            out[n + i] = fabsf(a[i]);
        k->sparsify(out + n, n, 0.5F, 0.25F, 77);
        break;
    case 6:
        k->count_above(counts, scores, n, 0);
        out[0] = (float)counts[0];
        out[1] = (float)counts[1];
        break;
    case 7: /* every third pair is too close, in every other call */
        for (size_t i = 0; i < n; i++) {
            scores[i] = 9 + a[i];
            out[i] = i % 3 == 2 && n % 2 ? 8.9F + a[i] / 2 : out[i];
        }
        more[n] = k->dots_to_distances(out, 9, scores, n);
        assert_int_equal(more[n], n > 2 && n % 2);
        break;
    default: /* powers 0 to 4, to add and in place */
        memcpy(scores, a, n * sizeof *a);
        scores[n / 2] = 0;

        const struct gs_penalty_sums sums =
            k->penalize(out, which % 2 ? c : out, scores, n,
                        (struct gs_penalty){ 0.3F, (uint32_t)(which - 8) / 2 }, which % 2);

        more[0] = sums.powers;
        more[1] = sums.squares;
    }
}

static void row_kernels(void **state)
{
    use(state);
    for (size_t n = 1; n <= LONGEST; n++)
        for (int which = 0; which < 18; which++) {
            reset(3 * (size_t)LONGEST);
            for (int t = 0; t < 2; t++)
                call(&tables[t], which, x[t], y[t], n);
            assert_alike(3 * (size_t)LONGEST, 3e-6);
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_SIMD(scores_and_their_gradients),
        ON_SIMD(products),
        ON_SIMD(a_score_does_not_depend_on_its_place),
        ON_SIMD(row_kernels),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
