/* The kernels of recurrent.c, on vectors. */
#include "base/memory.h"
#include "kernel/vector.h"

/* A packed matrix is cut into bands of columns, one vector wide. A tile can so be as wide as its
 * rows leave registers for, and still read memory in sequence. */
enum { TILE_ROWS = 6, MOST_BANDS = 4, TILE_SUMS = 3 * REGISTERS / 4 };

static void pack_bands(float *packed, const float *b, size_t n, size_t k, bool transposed)
{
    enum { RUN = 16 }; /* rows of b, which stay in the cache while every band takes its part */

    for (size_t j = 0; transposed && j < n; j += LANES) {
        if (n - j < LANES)
            memset(packed + j * k, 0, k * sizeof(vfloat));
        gs_kernel.transpose(packed + j * k, LANES, b + j * k, k, gs_min(LANES, n - j), k);
    }
    for (size_t first = 0; !transposed && first < k; first += RUN)
        for (size_t j = 0; j < n; j += LANES)
            for (size_t l = first; l < gs_min(first + RUN, k); l++)
                store(packed + j * k + l * LANES, load_some(b + l * n + j, n - j));
}

/* Some rows of c and of a, from the column where some bands start. */
struct band_job {
    float *c;
    const float *a, *bands;
    size_t n, k, columns;
};

/* `rows` and `bands` are constants. The shorter side of the tile is held in registers, and
 * its sums are too many for UNROLLED. */
GS_INLINE void band_tile(struct band_job p, size_t rows, size_t bands)
{
    vfloat sums[TILE_SUMS];

#pragma GCC unroll 24
    for (size_t i = 0; i < rows * bands; i++)
        sums[i] = splat(0);
    for (size_t l = 0; l < p.k; l++) {
#pragma GCC unroll 24
        for (size_t i = 0; i < rows * bands; i++) {
            const size_t r = rows < bands ? i % rows : i / bands;
            const size_t v = rows < bands ? i / rows : i % bands;

            sums[r * bands + v] += p.a[r * p.k + l] * load(p.bands + (v * p.k + l) * LANES);
        }
    }
#pragma GCC unroll 24
    for (size_t i = 0; i < rows * bands; i++) {
        const size_t column = i % bands * LANES, left = p.columns - column;
        float *c = p.c + i / bands * p.n + column;

        store_some(c, load_some(c, left) + sums[i], left);
    }
}

GS_INLINE size_t bands_for(size_t rows)
{
    return rows * MOST_BANDS <= TILE_SUMS ? MOST_BANDS : TILE_SUMS / rows;
}

GS_INLINE void band_tile_of(struct band_job p, size_t rows)
{
    UNROLLED
    for (size_t bands = 1; bands <= MOST_BANDS; bands++)
        if (bands <= bands_for(rows) && bands == gs_ceil_div(p.columns, LANES))
            band_tile(p, rows, bands);
}

static void packed_product(float *c, const float *a, const float *packed, size_t m, size_t n,
                           size_t k, bool reversed)
{
    /* Tiles of equal height: a low last one would have too few sums to keep the processor busy. */
    const size_t height = m ? gs_ceil_div(m, gs_ceil_div(m, TILE_ROWS)) : 1;
    const size_t width = bands_for(height) * LANES, groups = gs_ceil_div(n, width);

    for (size_t g = 0; g < groups; g++) {
        const size_t j = (reversed ? groups - 1 - g : g) * width;

        for (size_t i = 0; i < m; i += height) {
            const struct band_job p = { c + i * n + j,       a + i * k, packed + j * k, n, k,
                                        gs_min(width, n - j) };

            UNROLLED
            for (size_t rows = 1; rows <= TILE_ROWS; rows++)
                if (rows == gs_min(m - i, height))
                    band_tile_of(p, rows);
        }
    }
}

/* Each function of a gate is a long chain of operations, so short loops overlap best. */
static void lstm_cell(float *h, float *c, float *gates, const float *before, size_t n)
{
    float *in = gates, *f = in + n, *g = f + n, *o = g + n;

    EACH_VECTOR(2 * n, store_some(in + i, logistic(load_some(in + i, lanes)), lanes););
    EACH_VECTOR(n, store_some(o + i, logistic(load_some(o + i, lanes)), lanes););
    EACH_VECTOR(n, {
        const vfloat fresh = hyperbolic(load_some(g + i, lanes));
        const vfloat kept = load_some(f + i, lanes) * load_some(before + i, lanes);

        store_some(g + i, fresh, lanes);
        store_some(c + i, kept + load_some(in + i, lanes) * fresh, lanes);
    });
    EACH_VECTOR(n, store_some(h + i, load_some(o + i, lanes) * hyperbolic(load_some(c + i, lanes)),
                              lanes););
}

static void gru_cell(float *h, const float *s, float *gates, const float *before, size_t n)
{
    float *r = gates, *z = r + n, *u = z + n;

    EACH_VECTOR(
        2 * n,
        store_some(r + i, logistic(load_some(r + i, lanes) + load_some(s + i, lanes)), lanes););
    EACH_VECTOR(n, {
        const vfloat reset = load_some(r + i, lanes) * load_some(s + 2 * n + i, lanes);
        const vfloat fresh = hyperbolic(load_some(u + i, lanes) + reset);

        store_some(u + i, fresh, lanes);
        store_some(h + i, fresh + load_some(z + i, lanes) * (load_some(before + i, lanes) - fresh),
                   lanes);
    });
}

static void lstm_cell_backward(float *du, float *dc, const float *dh, const float *c,
                               const float *gates, const float *before, size_t n)
{
    EACH_VECTOR(n, store_some(du + i, hyperbolic(load_some(c + i, lanes)), lanes););
    EACH_VECTOR(n, {
        const vfloat in = load_some(gates + i, lanes), f = load_some(gates + n + i, lanes),
                     g = load_some(gates + 2 * n + i, lanes),
                     o = load_some(gates + 3 * n + i, lanes);
        const vfloat tanh_c = load_some(du + i, lanes), out = load_some(dh + i, lanes) * o;
        const vfloat d = load_some(dc + i, lanes) + out * (1 - tanh_c * tanh_c);

        store_some(du + i, d * in * g * (1 - in), lanes);
        store_some(du + n + i, d * f * load_some(before + i, lanes) * (1 - f), lanes);
        store_some(du + 2 * n + i, d * in * (1 - g * g), lanes);
        store_some(du + 3 * n + i, out * tanh_c * (1 - o), lanes);
        store_some(dc + i, d * f, lanes);
    });
}

static void gru_cell_backward(float *du, float *dh, float *s, const float *gates,
                              const float *before, size_t n)
{
    EACH_VECTOR(n, {
        const vfloat r = load_some(gates + i, lanes), z = load_some(gates + n + i, lanes),
                     fresh = load_some(gates + 2 * n + i, lanes), d = load_some(dh + i, lanes);
        const vfloat dn = d * (1 - z) * (1 - fresh * fresh);
        const vfloat dr = dn * r * load_some(s + 2 * n + i, lanes) * (1 - r);
        const vfloat dz = d * (1 - z) * (load_some(before + i, lanes) - fresh) * z;

        store_some(du + i, dr, lanes);
        store_some(du + n + i, dz, lanes);
        store_some(du + 2 * n + i, dn, lanes);
        store_some(s + i, dr, lanes);
        store_some(s + n + i, dz, lanes);
        store_some(s + 2 * n + i, dn * r, lanes);
        store_some(dh + i, d * z, lanes);
    });
}

void GS_FOR_ISA(gs_install_recurrent)(struct gs_kernels *table)
{
    table->pack_bands = pack_bands;
    table->packed_product = packed_product;
    table->lstm_cell = lstm_cell;
    table->gru_cell = gru_cell;
    table->lstm_cell_backward = lstm_cell_backward;
    table->gru_cell_backward = gru_cell_backward;
}
