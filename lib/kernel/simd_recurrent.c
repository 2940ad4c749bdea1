/* The kernels of recurrent.c, on vectors. */
#include "base/memory.h"
#include "kernel/vector.h"

/* A packed matrix is cut into bands of columns, and each band lies in sequence. A tile takes two
 * bands if its rows leave registers for that, and otherwise one. */
enum {
    BAND_VECTORS = 3,
    BAND = BAND_VECTORS * LANES,
    TILE_SUMS = 3 * REGISTERS / 4,
    TILE_ROWS = TILE_SUMS / BAND_VECTORS,
    TILE_VECTORS = 2 * BAND_VECTORS
};
_Static_assert(GS_WIDEST_BAND % BAND == 0, "gs_packed_floats must cover whole bands");

/* `count` rows of a band, of which b has n columns */
GS_INLINE void copy_to_band(float *band, const float *b, size_t stride, size_t count, size_t n)
{
    for (; count > 0; count--, band += BAND, b += stride) {
        UNROLLED
        for (size_t j = 0; j < BAND; j += LANES)
            store(band + j, j < n ? load_some(b + j, n - j) : splat(0));
    }
}

static void pack_bands(float *packed, const float *b, size_t n, size_t k, bool transposed)
{
    enum { RUN = 4 }; /* rows of b, which are so each read in sequence */

    for (size_t j = 0; transposed && j < n; j += BAND) {
        if (n - j < BAND)
            memset(packed + j * k, 0, k * BAND * sizeof *packed);
        gs_kernel.transpose(packed + j * k, BAND, b + j * k, k, gs_min(BAND, n - j), k);
    }
    for (size_t l = 0; !transposed && l < k; l += RUN) {
        const size_t count = gs_min(RUN, k - l);
        size_t j = 0;

        for (; j + BAND <= n; j += BAND)
            copy_to_band(packed + j * k + l * BAND, b + l * n + j, n, count, BAND);
        if (j < n)
            copy_to_band(packed + j * k + l * BAND, b + l * n + j, n, count, n - j);
    }
}

/* Some rows of c and of a, from the column where a band starts. */
struct band_job {
    float *c;
    const float *a, *band;
    size_t n, k, columns;
};

/* `rows` and `vectors` are constants. The shorter side of the tile is held in registers. */
GS_INLINE void band_tile(struct band_job p, size_t rows, size_t vectors)
{
    const bool wide = rows < vectors;
    const size_t longer = wide ? vectors : rows, shorter = wide ? rows : vectors;
    const float *b = p.band;
    vfloat sums[TILE_ROWS][TILE_VECTORS] = { 0 };

    UNROLLED
    for (size_t r = 0; r < rows; r++) {
        UNROLLED
        for (size_t v = 0; v < vectors; v++)
            __builtin_prefetch(p.c + r * p.n + v * LANES, 1);
    }
#pragma GCC unroll 2
    for (const float *a = p.a; a < p.a + p.k; a++, b += BAND) {
        UNROLLED
        for (size_t i = 0; i < longer; i++) {
            UNROLLED
            for (size_t j = 0; j < shorter; j++) {
                const size_t r = wide ? j : i, v = wide ? i : j;

                sums[r][v] +=
                    a[r * p.k] * load(b + v / BAND_VECTORS * p.k * BAND + v % BAND_VECTORS * LANES);
            }
        }
    }
    UNROLLED
    for (size_t r = 0; r < rows; r++) {
        UNROLLED
        for (size_t v = 0; v < vectors; v++) {
            const size_t left = v + 1 < vectors ? LANES : p.columns - v * LANES;
            float *c = p.c + r * p.n + v * LANES;

            store_some(c, load_some(c, left) + sums[r][v], left);
        }
    }
}

GS_INLINE size_t vectors_for(size_t rows)
{
    return rows * TILE_VECTORS <= TILE_SUMS ? TILE_VECTORS : BAND_VECTORS;
}

GS_INLINE void band_tile_of(struct band_job p, size_t rows)
{
    UNROLLED
    for (size_t vectors = 1; vectors <= TILE_VECTORS; vectors++)
        if (vectors <= vectors_for(rows) && vectors == gs_ceil_div(p.columns, LANES))
            band_tile(p, rows, vectors);
}

static void packed_product(float *c, const float *a, const float *packed, size_t m, size_t n,
                           size_t k, bool reversed)
{
    /* Tiles of equal height: a low last one would have too few sums to keep the processor busy. */
    const size_t height = m ? gs_ceil_div(m, gs_ceil_div(m, TILE_ROWS)) : 1;
    const size_t width = vectors_for(height) * LANES, groups = gs_ceil_div(n, width);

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
    /* The matrix has pushed everything else out of the cache, and it comes back during the tanh. */
    EACH_VECTOR(n, {
        UNROLLED
        for (size_t j = 0; j < 4 * (size_t)LANES; j += 16) {
            __builtin_prefetch(gates + 4 * i + j);
            __builtin_prefetch(du + 4 * i + j, 1);
        }
        __builtin_prefetch(before + i);
        store_some(du + i, hyperbolic(load_some(c + i, lanes)), lanes);
    });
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
