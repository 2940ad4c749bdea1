/* The kernels of product.c, on vectors. */
#include "base/memory.h"
#include "kernel/vector.h"

/* A tile of sums fills three quarters of the registers. */
enum { TILE_ROWS = 6, TILE_VECTORS = REGISTERS / 8, DEPTH = 1024 };

struct panel {
    float *c;
    const uint32_t *c_rows;
    struct gs_grid a;
    const float *b;
    size_t b_stride, k;
    size_t last; /* the width of the last vector */
    bool add;
};

/* `rows`, `vectors` and `whole` are constants, so the sums stay in registers. */
GS_INLINE void tile(const struct panel *p, size_t first, int rows, int vectors, bool whole)
{
    const float *a[TILE_ROWS], *b = p->b;
    vfloat sums[TILE_ROWS][TILE_VECTORS] = { 0 };
    size_t last = whole ? LANES : p->last % LANES;

    UNROLLED
    for (int r = 0; r < rows; r++)
        a[r] = p->a.at + p->a.rows[first + (size_t)r];
    for (size_t l = 0; l < p->k; l++, b += p->b_stride) {
        size_t column = p->a.columns[l];
        vfloat row[TILE_VECTORS];

        UNROLLED
        for (int v = 0; v < vectors; v++)
            row[v] = load_some(b + v * LANES, v == vectors - 1 ? last : LANES);
        UNROLLED
        for (int r = 0; r < rows; r++) {
            vfloat factor = splat(a[r][column]);

            UNROLLED
            for (int v = 0; v < vectors; v++)
                sums[r][v] += factor * row[v];
        }
    }
    UNROLLED
    for (int r = 0; r < rows; r++) {
        float *c = p->c + p->c_rows[first + (size_t)r];

        UNROLLED
        for (int v = 0; v < vectors; v++, c += LANES) {
            size_t n = v == vectors - 1 ? last : LANES;

            store_some(c, p->add ? load_some(c, n) + sums[r][v] : sums[r][v], n);
        }
    }
}

GS_INLINE void tiles(const struct panel *p, size_t m, int vectors, bool whole)
{
    size_t i = 0;

    for (; m - i >= TILE_ROWS; i += TILE_ROWS)
        tile(p, i, TILE_ROWS, vectors, whole);
    UNROLLED
    for (int rows = 1; rows < TILE_ROWS; rows++)
        if (m - i == (size_t)rows)
            tile(p, i, rows, vectors, whole);
}

static void multiply_panel(struct panel p, size_t m, size_t vectors)
{
    UNROLLED
    for (int v = 1; v <= TILE_VECTORS; v++)
        if (vectors == (size_t)v && p.last == LANES)
            tiles(&p, m, v, true);
        else if (vectors == (size_t)v)
            tiles(&p, m, v, false);
}

static void grid_product(float *c, const uint32_t *c_rows, struct gs_grid a, const float *b,
                         size_t b_stride, size_t m, size_t n, size_t k, bool add)
{
    for (size_t j = 0; j < n;) {
        /* Panels of equal width: a narrow last one would load more than it multiplies. */
        size_t left = (n - j + LANES - 1) / LANES;
        size_t vectors = left / ((left + TILE_VECTORS - 1) / TILE_VECTORS);
        size_t width = vectors == left ? n - j : vectors * LANES;

        for (size_t l = 0; l < k; l += DEPTH)
            multiply_panel((struct panel){ .c = c + j,
                                           .c_rows = c_rows,
                                           .a = { a.at, a.rows, a.columns + l },
                                           .b = b + l * b_stride + j,
                                           .b_stride = b_stride,
                                           .k = k - l < DEPTH ? k - l : DEPTH,
                                           .last = width - (vectors - 1) * LANES,
                                           .add = add || l > 0 },
                           m, vectors);
        j += width;
    }
}

enum { ROW_VECTORS = 12 };

/* `vectors` is a constant, and the last of them has `last` floats. */
GS_INLINE void sparse_panel(float *c, const uint32_t *c_rows, struct gs_sparse a, const float *b,
                            size_t m, int vectors, size_t last)
{
    for (size_t i = 0; i < m; i++) {
        vfloat sums[ROW_VECTORS] = { 0 };
        float *row = c + c_rows[i];

        for (size_t l = a.starts[i]; l < a.starts[i + 1]; l++) {
            const float *term = b + a.places[l];

            UNROLLED
            for (int v = 0; v < vectors; v++)
                sums[v] +=
                    a.values[l] * load_some(term + v * LANES, v == vectors - 1 ? last : LANES);
        }
        UNROLLED
        for (int v = 0; v < vectors; v++, row += LANES) {
            size_t n = v == vectors - 1 ? last : LANES;

            store_some(row, load_some(row, n) + sums[v], n);
        }
    }
}

static void sparse_product(float *c, const uint32_t *c_rows, struct gs_sparse a, const float *b,
                           size_t m, size_t n)
{
    for (size_t j = 0; j < n; j += (size_t)ROW_VECTORS * LANES) {
        size_t left = (n - j + LANES - 1) / LANES,
               vectors = left < ROW_VECTORS ? left : ROW_VECTORS;

        UNROLLED
        for (int v = 1; v <= ROW_VECTORS; v++)
            if (vectors == (size_t)v)
                sparse_panel(c + j, c_rows, a, b + j, m, v, n - j - (vectors - 1) * LANES);
    }
}

/* `vectors` is a constant, and each of them has `last` floats. */
GS_INLINE void paired_panel(float *c, struct gs_pairs pairs, const float *a, const float *b,
                            size_t m, size_t n, bool add, size_t vectors, size_t last)
{
    for (size_t i = 0; i < m; i++, c += n) {
        vfloat sums[ROW_VECTORS];

        UNROLLED
        for (size_t v = 0; v < vectors; v++)
            sums[v] = add ? load_some(c + v * LANES, last) : splat(0);
        for (size_t l = pairs.starts[i]; l < pairs.starts[i + 1]; l++) {
            const float *left = a + pairs.places[l][0], *right = b + pairs.places[l][1];

            UNROLLED
            for (size_t v = 0; v < vectors; v++)
                sums[v] += load_some(left + v * LANES, last) * load_some(right + v * LANES, last);
        }
        UNROLLED
        for (size_t v = 0; v < vectors; v++)
            store_some(c + v * LANES, sums[v], last);
    }
}

static void paired_sums(float *c, struct gs_pairs pairs, const float *a, const float *b, size_t m,
                        size_t n, bool add)
{
    size_t j = 0;

    UNROLLED
    for (size_t vectors = 8; vectors > 0; vectors /= 2)
        for (; j + vectors * LANES <= n; j += vectors * LANES)
            paired_panel(c + j, pairs, a + j, b + j, m, n, add, vectors, LANES);
    if (j < n)
        paired_panel(c + j, pairs, a + j, b + j, m, n, add, 1, (n - j) % LANES);
}

GS_INLINE void transpose_square(float *to, size_t to_stride, const float *from, size_t from_stride,
                                size_t rows, size_t columns)
{
    vfloat square[LANES];

    UNROLLED
    for (size_t i = 0; i < LANES; i++)
        square[i] = i < rows ? load_some(from + i * from_stride, columns) : splat(0);
    transpose_vectors(square);
    UNROLLED
    for (size_t j = 0; j < LANES; j++)
        if (j < columns)
            store_some(to + j * to_stride, square[j], rows);
}

static void transpose(float *to, size_t to_stride, const float *from, size_t from_stride,
                      size_t rows, size_t columns)
{
    for (size_t i = 0; i < rows; i += LANES, to += LANES, from += LANES * from_stride) {
        size_t j = 0;

        for (; i + LANES <= rows && j + LANES <= columns; j += LANES)
            transpose_square(to + j * to_stride, to_stride, from + j, from_stride, LANES, LANES);
        for (; j < columns; j += LANES)
            transpose_square(to + j * to_stride, to_stride, from + j, from_stride, rows - i,
                             columns - j);
    }
}

void GS_FOR_ISA(gs_install_product)(struct gs_kernels *table)
{
    table->grid_product = grid_product;
    table->sparse_product = sparse_product;
    table->paired_sums = paired_sums;
    table->transpose = transpose;
}
