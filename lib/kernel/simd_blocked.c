/* A general matrix product, on vectors. Its plain counterpart is the BLAS.
 *
 * A block of b is packed into panels, and stays in the second cache. A few rows of a, read where
 * they lie, meet all its panels, so a and c are each visited in sequence. A transposed a is first
 * copied, some cache lines of each of its rows at a time. */
#include "base/memory.h"
#include "kernel/vector.h"

enum {
    ROWS = 6,
    VECTORS = REGISTERS / 8,
    WIDTH = VECTORS * LANES,
    DEPTH = 256,
    BLOCK = DEPTH * 256, /* floats of b */
    HEIGHT = 8 * ROWS,   /* of a copy of a */
    LINE = 16,           /* floats of a cache line */
    AHEAD = 8 * WIDTH    /* how far ahead a tile asks for its panel */
};

/* Rows of the operand that will be read next. Each tile prefetches `pace` of them. */
struct ahead {
    const float *at;
    size_t stride, rows, n, pace;
};

/* The part of x from entry (row, column) on, up to the given extents. */
static struct ahead part_ahead(struct gs_operand x, size_t row, size_t column, size_t rows,
                               size_t columns, size_t tiles)
{
    const size_t lines = x.transposed ? columns : rows;

    if (rows == 0 || columns == 0)
        return (struct ahead){ 0 };
    return (struct ahead){ gs_operand_from(x, row, column).at, x.stride, lines,
                           x.transposed ? rows : columns, gs_ceil_div(lines, tiles) };
}

GS_INLINE void prefetch_some(struct ahead *next)
{
    for (size_t i = 0; i < next->pace && next->rows > 0;
         i++, next->rows--, next->at += next->stride)
        for (size_t j = 0; j < next->n; j += LINE)
            __builtin_prefetch(next->at + j, 0, 2);
}

/* `p` has at most ROWS rows and DEPTH terms, and the panels from `b` on have its columns. The last
 * three arguments are constants. */
GS_INLINE void tile(const struct gs_product *p, const float *b, size_t column, size_t rows,
                    size_t vectors, bool copied)
{
    const size_t row_step = copied ? 1 : p->a.stride, left = p->n - column;
    const float *a = p->a.at, *lower = a + (rows > 3 ? 3 * row_step : 0);
    const bool adds = p->add || p->bias;
    const size_t addend_step = p->add ? p->stride : 0;
    const float *addend = p->add ? p->c : p->bias;
    float *c = p->c + column;
    vfloat sums[ROWS][VECTORS] = { 0 };

    UNROLLED
    for (size_t r = 0; r < rows; r++) {
        UNROLLED
        for (size_t j = 0; j < vectors * LANES; j += LINE)
            __builtin_prefetch(c + r * p->stride + j + LINE - 1, 1);
    }
#pragma GCC unroll 4
    for (size_t l = p->k; l > 0;
         l--, b += WIDTH, a += copied ? HEIGHT : 1, lower += copied ? HEIGHT : 1) {
        UNROLLED
        for (size_t j = 0; j < vectors * LANES; j += LINE)
            __builtin_prefetch(b + AHEAD + j);
        UNROLLED
        for (size_t r = 0; r < rows; r++) {
            const vfloat factor = splat((r < 3 ? a : lower)[r % 3 * row_step]);

            UNROLLED
            for (size_t v = 0; v < vectors; v++)
                sums[r][v] += factor * load(b + v * LANES);
        }
    }
    UNROLLED
    for (size_t r = 0; r < rows; r++, c += p->stride) {
        UNROLLED
        for (size_t v = 0; v < vectors; v++) {
            const size_t n = v + 1 < vectors ? LANES : left - v * LANES;

            if (adds)
                sums[r][v] += load_some(addend + r * addend_step + column + v * LANES, n);
            store_some(c + v * LANES, sums[r][v], n);
        }
    }
}

GS_INLINE void strip(const struct gs_product *p, const float *panels, struct ahead *next,
                     size_t rows, bool copied)
{
    size_t j = 0;

    for (; j + WIDTH - LANES < p->n; j += WIDTH) {
        prefetch_some(next);
        tile(p, panels + j * p->k, j, rows, VECTORS, copied);
    }
    UNROLLED
    for (size_t vectors = 1; vectors < VECTORS; vectors++)
        if (j < p->n && gs_ceil_div(p->n - j, LANES) == vectors)
            tile(p, panels + j * p->k, j, rows, vectors, copied);
}

/* `p` is one block. */
GS_INLINE void strips(struct gs_product p, const float *panels, struct ahead next, bool copied)
{
    for (size_t left = p.m; left > 0; left -= p.m) {
        /* Two tiles of four rows keep the processor busier than one of six and one of two. */
        p.m = left == 7 || left == 8 ? 4 : gs_min(left, ROWS);
        UNROLLED
        for (size_t rows = 1; rows <= ROWS; rows++)
            if (p.m == rows)
                strip(&p, panels, &next, rows, copied);
        p.a.at += p.m * (copied ? 1 : p.a.stride);
        p.c += p.m * p.stride;
    }
}

/* to[k][width] = the start of the rows of `from`, of which n floats are read */
GS_INLINE void copy_rows(float *to, size_t width, const float *from, size_t stride, size_t k,
                         size_t n)
{
    for (size_t l = 0; l < k; l++, to += width, from += stride) {
        UNROLLED
        for (size_t j = 0; j < width; j += LANES)
            store(to + j, j < n ? load_some(from + j, n - j) : splat(0));
    }
}

static void pack(float *panels, struct gs_operand b, size_t k, size_t n)
{
    enum { RUN = 8 }; /* rows of b, which are so each read in sequence */

    for (size_t j = 0; b.transposed && j < n; j += WIDTH) {
        if (n - j < WIDTH)
            memset(panels + j * k, 0, k * WIDTH * sizeof *panels);
        gs_kernel.transpose(panels + j * k, WIDTH, b.at + j * b.stride, b.stride,
                            gs_min(WIDTH, n - j), k);
    }
    for (size_t l = 0; !b.transposed && l < k; l += RUN) {
        const size_t count = gs_min(RUN, k - l);
        size_t j = 0;

        for (; j + WIDTH <= n; j += WIDTH)
            copy_rows(panels + j * k + l * WIDTH, WIDTH, b.at + l * b.stride + j, b.stride, count,
                      WIDTH);
        if (j < n)
            copy_rows(panels + j * k + l * WIDTH, WIDTH, b.at + l * b.stride + j, b.stride, count,
                      n - j);
    }
}

static size_t tiles_of(const struct gs_product *p)
{
    return gs_max(1, gs_ceil_div(gs_min(p->m, HEIGHT), ROWS) * (p->n / WIDTH));
}

static void multiply_block(struct gs_product p, const float *panels, struct ahead next_b)
{
    _Alignas(64) float copy[DEPTH / 2 * HEIGHT];
    const struct gs_operand a = p.a;

    for (size_t i = 0, m = p.m; i < m; i += HEIGHT, p.c += HEIGHT * p.stride) {
        p.m = gs_min(HEIGHT, m - i);
        p.a.at = a.transposed ? copy : a.at + i * a.stride;

        const size_t later = gs_min(HEIGHT, m - i - p.m);
        const struct ahead next =
            later ? part_ahead(a, i + p.m, 0, later, p.k, tiles_of(&p)) : next_b;

        if (a.transposed) {
            copy_rows(copy, HEIGHT, a.at + i, a.stride, p.k, p.m);
            strips(p, panels, next, true);
        } else {
            strips(p, panels, next, false);
        }
    }
}

static void blocked_product(const struct gs_product *p)
{
    /* A wider block repays the copy of a sooner. */
    const size_t deepest = p->a.transposed ? DEPTH / 2 : DEPTH;
    const size_t depth = gs_ceil_div(p->k, gs_ceil_div(p->k, deepest)),
                 widest = BLOCK / depth / WIDTH * WIDTH;
    const size_t width =
        gs_ceil_div(gs_ceil_div(p->n, gs_max(1, gs_ceil_div(p->n, widest))), WIDTH) * WIDTH;
    _Alignas(64) float panels[BLOCK + AHEAD];
    struct gs_product block = *p;

    for (size_t j = 0; j < p->n; j += width)
        for (size_t l = 0; l < p->k; l += depth) {
            block.n = gs_min(width, p->n - j);
            block.k = gs_min(depth, p->k - l);
            block.add = p->add || l > 0;
            block.a = gs_operand_from(p->a, 0, l);
            block.c = p->c + j;
            block.bias = p->bias ? p->bias + j : NULL;
            pack(panels, gs_operand_from(p->b, l, j), block.k, block.n);

            const size_t later = p->k - l - block.k;

            multiply_block(
                block, panels,
                part_ahead(p->b, l + block.k, j, gs_min(depth, later), block.n, tiles_of(&block)));
        }
}

void GS_FOR_ISA(gs_install_blocked)(struct gs_kernels *table)
{
    table->blocked_product = blocked_product;
}
