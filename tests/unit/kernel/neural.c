/* The vector kernels of networks against the portable ones, at every ragged size. */
#include <string.h>

#include "kernel/kernel.h"
#include "support/check.h"

static struct gs_kernels plain, fast;

static float *random_floats(size_t count, double bound, uint64_t key)
{
    float *values = allocate(count, sizeof *values);

    for (size_t i = 0; i < count; i++)
        values[i] = (float)(bound * (2 * gs_uniform(gs_random(key, i)) - 1));
    return values;
}

static void use(void **isa)
{
    gs_kernels_for(&plain, "portable");
    if (!gs_kernels_for(&fast, *isa))
        skip();
    gs_kernel = fast; /* some kernels call others */
}

static uint32_t *multiples(size_t count, size_t step)
{
    uint32_t *table = allocate(count, sizeof *table);

    for (size_t i = 0; i < count; i++)
        table[i] = (uint32_t)(i * step);
    return table;
}

/* With `add`, neighbouring rows overlap. Without, they have gaps that must stay untouched. */
static void compare_product(size_t m, size_t n, size_t k, bool add)
{
    size_t step = add ? n / 2 + 1 : n + 3, size = (m - 1) * step + n;
    uint32_t *c_rows = multiples(m, step), *rows = multiples(m, 3), *columns = multiples(k, 2);
    float *a = random_floats(3 * m + 2 * k, 1, 1), *b = random_floats((k - 1) * (n + 1) + n, 1, 2);
    float *want = random_floats(size, 1, 3), *got = random_floats(size, 1, 3);

    plain.grid_product(want, c_rows, (struct gs_grid){ a, rows, columns }, b, n + 1, m, n, k, add);
    fast.grid_product(got, c_rows, (struct gs_grid){ a, rows, columns }, b, n + 1, m, n, k, add);
    for (size_t i = 0; i < size; i++)
        assert_near(got[i], want[i], 2e-7 * (double)(k + 4));
    free(got);
    free(want);
    free(b);
    free(a);
    free(columns);
    free(rows);
    free(c_rows);
}

static void products_agree(void **isa)
{
    use(isa);
    for (size_t m = 1; m <= 13; m++)
        for (size_t n = 1; n <= 150; n += n < 66 ? 1 : 7)
            compare_product(m, n, 1 + (m + n) % 9, n % 2);
    compare_product(7, 96, 2100, false);
    compare_product(7, 70, 1025, true);
}

static void compare_packed_product(size_t m, size_t n, size_t k, bool transposed)
{
    float *a = random_floats(m * k, 1, 1), *b = random_floats(k * n, 1, 2);
    float *packed = allocate(gs_packed_floats(n, k), sizeof *packed), *c[3];

    for (int way = 0; way < 3; way++) {
        const struct gs_kernels *kernels = way ? &fast : &plain;

        c[way] = random_floats(m * n + 1, 1, 3);
        kernels->pack_bands(packed, b, n, k, transposed);
        kernels->packed_product(c[way], a, packed, m, n, k, way == 2);
    }
    for (size_t i = 0; i <= m * n; i++)
        assert_near(c[1][i], c[0][i], 2e-7 * (double)(k + 4));
    assert_memory_equal(c[2], c[1], (m * n + 1) * sizeof(float));
    for (int way = 0; way < 3; way++)
        free(c[way]);
    free(packed);
    free(b);
    free(a);
}

static void packed_products_agree(void **isa)
{
    use(isa);
    for (size_t m = 1; m <= 13; m++)
        for (size_t n = 1; n <= 150; n += n < 66 ? 1 : 7)
            compare_packed_product(m, n, 1 + (3 * m + n) % 37, (m + n / 2) % 2);
}

/* All arrays lie in one, so that a write beyond any of them shows. */
static void run_cells(const struct gs_kernels *k, float *x, size_t n)
{
    float *h = x, *c = h + n, *before = c + n, *dh = before + n, *dc = dh + n, *gates = dc + n;
    float *du = gates + 4 * n, *gru = du + 4 * n, *s = gru + 3 * n, *gru_du = s + 3 * n;

    k->lstm_cell(h, c, gates, before, n);
    k->lstm_cell_backward(du, dc, dh, c, gates, before, n);
    k->gru_cell(gru_du + 3 * n, s, gru, before, n);
    k->gru_cell_backward(gru_du, dh, s, gru, before, n);
}

static void cells_agree(void **isa)
{
    use(isa);
    for (size_t n = 1; n <= 70; n++) {
        const size_t size = 23 * n + 1;
        float *want = random_floats(size, 2, n), *got = random_floats(size, 2, n);

        run_cells(&plain, want, n);
        run_cells(&fast, got, n);
        for (size_t i = 0; i < size; i++)
            assert_near(got[i], want[i], 2e-6);
        free(got);
        free(want);
    }
}

static void sparse_products_agree(void **isa)
{
    static const uint32_t starts[] = { 0, 3, 3, 4, 7 }, places[] = { 5, 0, 9, 2, 9, 9, 1 };
    enum { M = GS_COUNT(starts) - 1, FARTHEST = 9 };

    use(isa);
    for (size_t n = 1; n <= 400; n++) {
        size_t size = (M - 1) * (n / 2) + n;
        uint32_t *c_rows = multiples(M, n / 2);
        float *values = random_floats(GS_COUNT(places), 1, 1),
              *b = random_floats(FARTHEST + n, 1, 2);
        float *want = random_floats(size, 1, 3), *got = random_floats(size, 1, 3);

        plain.sparse_product(want, c_rows, (struct gs_sparse){ starts, places, values }, b, M, n);
        fast.sparse_product(got, c_rows, (struct gs_sparse){ starts, places, values }, b, M, n);
        for (size_t i = 0; i < size; i++)
            assert_near(got[i], want[i], 1e-6);
        free(got);
        free(want);
        free(b);
        free(values);
        free(c_rows);
    }
}

static void transposes_agree(void **isa)
{
    use(isa);
    for (size_t rows = 1; rows <= 35; rows++)
        for (size_t columns = 1; columns <= 35; columns++) {
            size_t size = (columns - 1) * (rows + 2) + rows;
            float *from = random_floats((rows - 1) * (columns + 1) + columns, 1, rows);
            float *want = allocate(size, sizeof *want), *got = allocate(size, sizeof *got);

            plain.transpose(want, rows + 2, from, columns + 1, rows, columns);
            fast.transpose(got, rows + 2, from, columns + 1, rows, columns);
            assert_memory_equal(got, want, size * sizeof *got);
            free(got);
            free(want);
            free(from);
        }
}

static void squashing_agrees_at_every_scale(void **isa)
{
    enum { N = 1003 };
    float want[N], got[N];

    use(isa);
    for (int power = -20; power <= 10; power++) {
        float *x = random_floats(N, ldexp(1, power), 1);

        plain.apply((struct gs_formula){ .function = GS_F_SIGMOID }, want, x, x, x, N);
        fast.apply((struct gs_formula){ .function = GS_F_SIGMOID }, got, x, x, x, N);
        for (size_t i = 0; i < N; i++)
            assert_near(got[i], want[i], 6e-7 * want[i] + 2e-38);
        plain.apply((struct gs_formula){ .function = GS_F_TANH }, want, x, x, x, N);
        fast.apply((struct gs_formula){ .function = GS_F_TANH }, got, x, x, x, N);
        for (size_t i = 0; i < N; i++)
            assert_near(got[i], want[i], 1e-6 * fabsf(want[i]));
        free(x);
    }
}

static void the_first_of_equal_maxima_is_kept(void **isa)
{
    enum { N = 37 };
    float best[2][N];
    uint32_t where[2][N];

    use(isa);
    for (uint32_t pass = 0; pass < 6; pass++) {
        float *x = random_floats(N, 1, pass % 3);

        plain.running_max(best[0], where[0], x, 100 * pass, N, pass == 0);
        fast.running_max(best[1], where[1], x, 100 * pass, N, pass == 0);
        free(x);
    }
    assert_memory_equal(best[0], best[1], sizeof best[0]);
    assert_memory_equal(where[0], where[1], sizeof where[0]);
    for (size_t i = 0; i < N; i++)
        assert_true(where[1][i] < 300 && where[1][i] % 100 == i);
}

static void moments_agree_and_notice_nan(void **isa)
{
    use(isa);
    for (size_t n = 1; n < 20000; n += 1 + n / 3) {
        float *x = random_floats(n, 2, n);
        const struct gs_moments want = plain.moments(x, n), got = fast.moments(x, n);

        assert_near(got.sum, want.sum, 1e-6 * sqrt(want.squares));
        assert_near(got.squares, want.squares, 1e-6 * want.squares);
        assert_near(got.largest, want.largest, 0);
        x[n - 1] = NAN;
        assert_true(isnan(fast.moments(x, n).squares));
        free(x);
    }
}

static void digits_are_identical(void **isa)
{
    enum { N = 203 };
    int64_t want[2][N] = { 0 }, got[2][N] = { 0 };

    use(isa);
    for (int power = -5; power <= 62; power++) {
        float *x = random_floats(N, 1, (uint64_t)power);

        plain.add_digits(want[0], want[1], x, ldexp(0.9F, power), N);
        fast.add_digits(got[0], got[1], x, ldexp(0.9F, power), N);
        free(x);
    }
    assert_true(want[0][0] != 0 && want[1][N - 1] != 0);
    assert_memory_equal(got, want, sizeof got);
}

/* Frees both. */
static void compare_results(float *results[2], size_t count, double tolerance)
{
    for (size_t i = 0; i < count; i++)
        if (results[1][i] != results[0][i] && !(isnan(results[0][i]) && isnan(results[1][i])))
            assert_near(results[1][i], results[0][i], tolerance * (1 + fabsf(results[0][i])));
    free(results[0]);
    free(results[1]);
}

static void paired_sums_agree(void **isa)
{
    static const uint32_t starts[] = { 0, 3, 3, 4 },
                          places[][2] = { { 0, 5 }, { 7, 1 }, { 2, 2 }, { 9, 0 } };
    float *x = random_floats(400, 1, 1), *c[2];

    use(isa);
    for (size_t n = 1; n < 280; n++) {
        for (int way = 0; way < 2; way++)
            (way ? fast : plain)
                .paired_sums(c[way] = random_floats(3 * n + 1, 1, 2),
                             (struct gs_pairs){ starts, places }, x, x + 99, 3, n, n % 2);
        compare_results(c, 3 * n + 1, 5e-7);
    }
    free(x);
}

static void functions_agree(void **isa)
{
    enum { N = 1003 };
    float *x = random_floats(3 * N, 8, 1), *y[2];

    use(isa);
    for (size_t i = 0; i < 3 * N; i += 7)
        x[i] = i % 2 ? 0 : truncf(x[i]);
    for (enum gs_function f = 0; f < GS_FUNCTIONS; f++) {
        for (int way = 0; way < 2; way++)
            (way ? fast : plain)
                .apply((struct gs_formula){ f, -0.5F, 2 }, y[way] = random_floats(N + 1, 1, 2), x,
                       x + N, x + 2 * N, N);
        compare_results(y, N + 1, 4e-6);
    }
    free(x);
}

static void norms_agree(void **isa)
{
    enum { ROWS = 5, MOST = 90 };
    float *x = random_floats(MOST * (2 * ROWS + 4), 1, 1), *results[2];
    const float *z = x + ROWS * MOST, *v = z + ROWS * MOST;
    const struct gs_column_factors f = { v, v + MOST, v + 2 * MOST, v + 3 * MOST };

    use(isa);
    for (size_t n = 1; n <= MOST; n++) {
        const size_t size = (ROWS + 6) * n + 3;

        for (int way = 0; way < 2; way++) {
            const struct gs_kernels *k = way ? &fast : &plain;
            float *y = results[way] = random_floats(size, 1, 2), *statistics = y + (ROWS + 6) * n;

            k->centred_sums(y, y + n, n % 2 ? z : NULL, x, v, ROWS, n);
            k->layer_norm(y + 2 * n, statistics, x, f.of_x, f.shift, n, 0.1F);
            k->layer_norm_backward(y + 3 * n, y + 4 * n, y + 5 * n, z, statistics, x, f.of_x, n);
            k->rescale_columns(y + 6 * n, x, n % 2 ? z : NULL, f, ROWS, n);
        }
        compare_results(results, size, 2e-6);
    }
    free(x);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_SIMD(products_agree),
        ON_SIMD(packed_products_agree),
        ON_SIMD(cells_agree),
        ON_SIMD(sparse_products_agree),
        ON_SIMD(paired_sums_agree),
        ON_SIMD(functions_agree),
        ON_SIMD(norms_agree),
        ON_SIMD(transposes_agree),
        ON_SIMD(squashing_agrees_at_every_scale),
        ON_SIMD(the_first_of_equal_maxima_is_kept),
        ON_SIMD(moments_agree_and_notice_nan),
        ON_SIMD(digits_are_identical),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
