/* bfloat16, and every way to multiply matrices against sums in double precision. */
#include "kernel/gemm.h"
#include "kernel/kernel.h"
#include "kernel/multiply.h"
#include "kernel/onednn.h"
#include "support/check.h"

enum { MARGIN = 3, LARGEST = 300, ROOM = (LARGEST + MARGIN) * (LARGEST + MARGIN) };

static void use(void **state)
{
    if (!gs_kernels_for(&gs_kernel, *state))
        skip();
}

static void rounding_is_to_the_nearest_even(void **state)
{
    static const uint32_t cases[][2] = {
        { 0x3f800000, 0x3f80 }, { 0x3f807fff, 0x3f80 }, { 0x3f808000, 0x3f80 },
        { 0x3f808001, 0x3f81 }, { 0x3f818000, 0x3f82 }, { 0xbf818000, 0xbf82 },
        { 0x3fffffff, 0x4000 }, { 0x80000000, 0x8000 }, { 0x7f7fffff, 0x7f80 },
        { 0xff800000, 0xff80 }, { 0x7f800001, 0x7fc0 }, { 0x7fffffff, 0x7fff },
    };
    enum { LONGEST = 50 };

    use(state);
    for (size_t n = 0; n < LONGEST; n++) {
        float from[LONGEST], rounded[LONGEST] = { 0 };
        gs_bf16 halves[LONGEST] = { 0 };

        for (size_t i = 0; i < LONGEST; i++)
            memcpy(from + i, cases[i % GS_COUNT(cases)], sizeof *from);
        gs_kernel.to_bf16(halves, from, n);
        gs_kernel.round_to_bf16(rounded, from, n);
        for (size_t i = 0; i < LONGEST; i++) {
            const uint32_t want = i < n ? cases[i % GS_COUNT(cases)][1] : 0, wide = want << 16;

            assert_int_equal(halves[i], want);
            assert_memory_equal(rounded + i, &wide, sizeof wide);
        }
    }
}

/* Rows in bfloat16 must give the very bytes that their widened copies give. */
static void narrow_rows_are_read_exactly(void **state)
{
    enum { ROWS = 8, LISTS = 3 };
    static const uint64_t offsets[LISTS + 1] = { 0, 0, 1, 7 };
    static const uint32_t items[] = { 3, 7, 0, 4, 4, 1, 6 };
    static gs_bf16 halves[ROWS * LARGEST + GS_BF16_SLACK];
    static float wide[GS_COUNT(halves)], out[2][(LISTS + 1) * LARGEST];

    use(state);
    for (size_t i = 0; i < GS_COUNT(halves); i++)
        wide[i] = gs_from_bf16(halves[i] = gs_to_bf16((float)gs_normal(gs_random(1, i))));
    for (size_t width = 1; width <= LARGEST; width++) {
        const struct gs_rows rows[2] = { gs_rows_of(wide, width),
                                         { halves, halves + 4 * width, 4, width, GS_BFLOAT16 } };

        for (size_t i = 0; i < 2; i++) {
            gs_kernel.gather(out[i], rows + i, items, LISTS, 0.3F);
            gs_kernel.segment_sum(out[i], rows + i, (struct gs_lists){ offsets, items, wide },
                                  LISTS, 1.5F, GS_AVERAGE | GS_ADD);
        }
        assert_memory_equal(out[0], out[1], sizeof *out);
    }
}

static double entry(const struct gs_product *p, struct gs_operand x, size_t row, size_t column)
{
    const float value = *gs_operand_from(x, row, column).at;

    return p->precision == GS_BFLOAT16 ? gs_from_bf16(gs_to_bf16(value)) : value;
}

/* The tolerance is far below bfloat16's rounding, so it also tells whether that was done. */
static void check_product(const struct gs_product *p, const float *before)
{
    for (size_t i = 0; i <= p->m; i++)
        for (size_t j = 0; j < p->stride; j++) {
            const bool inside = i < p->m && j < p->n;
            double sum = !inside || p->add ? before[i * p->stride + j] : p->bias ? p->bias[j] : 0;
            double size = fabs(sum);

            for (size_t l = 0; inside && l < p->k; l++) {
                const double term = entry(p, p->a, i, l) * entry(p, p->b, l, j);

                sum += term;
                size += fabs(term);
            }
            assert_near(p->c[i * p->stride + j], sum, inside ? 2e-6 * size : 0);
        }
}

/* In each orientation, with rows that touch and rows that do not. */
static void try_shapes(void (*multiply)(const struct gs_product *), enum gs_precision precision,
                       bool biased)
{
    static const size_t shapes[][3] = { { 1, 1, 1 },     { 7, 16, 100 },   { 16, 100, 259 },
                                        { 5, 113, 64 },  { 270, 41, 17 },  { 3, 300, 130 },
                                        { 2, 65, 300 },  { 27, 112, 100 }, { 32, 47, 160 },
                                        { 8, 530, 128 }, { 55, 40, 9 } };
    static float a[ROOM], b[ROOM], c[ROOM], before[ROOM];

    for (size_t i = 0; i < ROOM; i++) {
        a[i] = gs_random(1, i) % 3 ? 0 : (float)gs_normal(gs_random(2, i));
        b[i] = (float)gs_normal(gs_random(3, i));
        before[i] = (float)(i % 7);
    }
    for (size_t s = 0; s < GS_COUNT(shapes) + 14; s++)
        for (unsigned form = 0; form < 16; form++) {
            const bool listed = s < GS_COUNT(shapes); /* the others have each number of vectors */
            const size_t m = listed ? shapes[s][0] : 2, k = listed ? shapes[s][2] : 9,
                         n = listed ? shapes[s][1] : 8 * (s - GS_COUNT(shapes)) + 1 + form % 8,
                         gap = form & 8 ? MARGIN : 0;
            const struct gs_product p = { c,
                                          n + gap,
                                          { a, (form & 1 ? m : k) + gap, form & 1 },
                                          { b, (form & 2 ? k : n) + gap, form & 2 },
                                          m,
                                          n,
                                          k,
                                          form & 4,
                                          precision,
                                          biased && !(form & 4) ? b + 1 : NULL };

            memcpy(c, before, (m + 1) * p.stride * sizeof *c);
            multiply(&p);
            check_product(&p, before);
        }
}

static void dense(const struct gs_product *p)
{
    gs_multiply(p, false);
}

static void sparse(const struct gs_product *p)
{
    gs_multiply(p, true);
}

static void products_are_right(void **state)
{
    use(state);
    for (enum gs_precision precision = GS_FLOAT32; precision <= GS_BFLOAT16; precision++) {
        try_shapes(dense, precision, true);
        try_shapes(sparse, precision, true);
        try_shapes(gs_kernel.zero_skipping_product, precision, false);
    }
    if (gs_kernel.blocked_product)
        try_shapes(gs_kernel.blocked_product, GS_FLOAT32, false);
}

static void by_onednn(const struct gs_product *p)
{
    if (gs_max(p->m, gs_max(p->n, p->k)) > GS_ONEDNN_SIDE)
        dense(p);
    else
        assert_true(gs_onednn_product(p));
}

/* Recent versions multiply on any processor, if slowly. Older ones need AVX-512. */
static void onednn_is_called_rightly(void **state)
{
    float one = 1, product;

    use(state);
    if (!gs_onednn_product(&(struct gs_product){ &product, 1, GS_AS_IS(&one, 1), GS_AS_IS(&one, 1),
                                                 1, 1, 1, .precision = GS_BFLOAT16 })) {
        assert_false(gs_onednn_is_fast());
        print_message("no oneDNN that multiplies in bfloat16 on this processor\n");
        skip();
    }
    try_shapes(by_onednn, GS_BFLOAT16, false);
}

#define EVERYWHERE(test) ON_ISA(test, "portable"), ON_SIMD(test)

int main(void)
{
    const struct CMUnitTest tests[] = {
        EVERYWHERE(rounding_is_to_the_nearest_even),
        EVERYWHERE(narrow_rows_are_read_exactly),
        EVERYWHERE(products_are_right),
        ON_ISA(onednn_is_called_rightly, "portable"),
    };

    return gs_gemm_init(&err) < 0 || cmocka_run_group_tests(tests, NULL, NULL);
}
