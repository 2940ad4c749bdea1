/* The kernels of sparse.c, on vectors. Rows lie at random in a table far larger than the caches,
 * so each loop asks for the rows that it will need a little later. */
#include "base/memory.h"
#include "kernel/vector.h"

/* A row's first line is asked for some rows before the others, which would otherwise all wait for
 * the translation of its page. From much further ahead, the translation would be lost again. */
enum { AHEAD = 12, SCOUT = 20 };

enum {
    LINE = 64,    /* bytes */
    PANEL = 14,   /* vectors of a row that are summed in registers at a time */
    WINDOW = 1024 /* items whose rows are looked up together */
};

/* Vector number `v` of a row. Lanes from `n` on are not to be used, unless it is `whole`. */
GS_INLINE vfloat load_from(const char *row, size_t v, bool whole, size_t n,
                           enum gs_precision precision)
{
    const float *floats = (const float *)(const void *)row + v * LANES;

    if (precision == GS_FLOAT32)
        return whole ? load(floats) : load_first(floats, n);
    const void *halves = row + v * LANES * sizeof(gs_bf16);
#ifdef __AVX512F__
    return (vfloat)((vuint)_mm512_cvtepu16_epi32(_mm256_loadu_si256(halves)) << 16);
#else
    return (vfloat)((vuint)_mm256_cvtepu16_epi32(_mm_loadu_si128(halves)) << 16);
#endif
}

/* Up to WINDOW items of one list. */
struct piece {
    const char *const *rows; /* and SCOUT more */
    const float *weights;
    size_t count, weight_step;
    float factor;
    bool add;
};

/* Columns [column, column + n), where n needs exactly `vectors` vectors. How many rows are on their
 * way at once depends on how few instructions each takes. */
GS_INLINE void sum_panel(float *out, struct piece p, enum gs_precision precision, size_t column,
                         size_t n, size_t vectors)
{
    const size_t whole = vectors - 1, rest = n - whole * LANES, size = gs_precision_size(precision);
    vfloat sums[PANEL] = { 0 };

    for (const char *const *end = p.rows + p.count; p.rows < end;
         p.rows++, p.weights += p.weight_step) {
        const char *row = p.rows[0] + column * size, *later = p.rows[AHEAD] + column * size;

        __builtin_prefetch(p.rows[SCOUT] + column * size);
#pragma GCC unroll 14
        for (size_t j = LINE; j < vectors * LANES * size; j += LINE)
            __builtin_prefetch(later + j);
        __builtin_prefetch(later + n * size - 1); /* rows need not start on a line */
        /* Or the compiler would spread those out, and keep each vector's offset on the stack. */
        __asm__ volatile("" : "+r"(row));
#pragma GCC unroll 14
        for (size_t j = 0; j < vectors; j++)
            sums[j] += *p.weights * load_from(row, j, j < whole, rest, precision);
    }
#pragma GCC unroll 14
    for (size_t j = 0; j < vectors; j++) {
        float *to = out + column + j * LANES;
        const size_t lanes = j < whole ? LANES : rest;

        store_some(to, p.add ? load_some(to, lanes) + sums[j] * p.factor : sums[j] * p.factor,
                   lanes);
    }
}

GS_INLINE void sum_piece(float *out, struct piece p, enum gs_precision precision, size_t width)
{
    for (size_t column = 0; column < width; column += PANEL * LANES) {
        const size_t n = gs_min(width - column, PANEL * LANES);

        /* A constant number of vectors lets the sums stay in registers. */
        /* clang-format off */
#define CASE(v) case v: sum_panel(out, p, precision, column, n, v); break
        switch (gs_ceil_div(n, LANES)) {
            CASE(1); CASE(2); CASE(3); CASE(4); CASE(5); CASE(6); CASE(7);
            CASE(8); CASE(9); CASE(10); CASE(11); CASE(12); CASE(13); CASE(14);
        }
        /* clang-format on */
    }
}

/* The rows of the items [first, end), of all the `count` that there are; and of some after. */
struct window {
    uint64_t first, end;
    const char *rows[WINDOW + SCOUT];
};

static void move_window(struct window *w, const struct gs_rows *table, const uint32_t *items,
                        uint64_t first, uint64_t count)
{
    const struct gs_rows rows = *table;
    const size_t known = gs_min(count - first, WINDOW + SCOUT), size = gs_row_size(&rows);

    w->first = first;
    w->end = gs_min(first + WINDOW, count);
    if (!rows.far && size <= UINT32_MAX) {
#pragma omp simd
        for (size_t i = 0; i < known; i++)
            w->rows[i] = (const char *)rows.near + (uint64_t)items[first + i] * (uint32_t)size;
    } else {
        for (size_t i = 0; i < known; i++)
            w->rows[i] = gs_row_at(&rows, items[first + i]);
    }
    for (size_t i = known; i < w->end - first + SCOUT; i++)
        w->rows[i] = rows.near;
}

GS_INLINE void aggregate_from(float *out, const struct gs_rows *rows, enum gs_precision precision,
                              struct gs_lists lists, size_t count, float scale, unsigned how)
{
    static const float one = 1;
    const size_t width = rows->width;
    struct window w;

    move_window(&w, rows, lists.items, lists.offsets[0], lists.offsets[count]);
    for (size_t i = 0; i < count; i++, out += width) {
        const uint64_t first = lists.offsets[i], end = lists.offsets[i + 1];
        const float factor = how & GS_AVERAGE && end > first ? scale / (float)(end - first) : scale;

        for (uint64_t e = first; e == first || e < end; e += WINDOW) {
            const size_t length = gs_min(end - e, WINDOW);

            if (e + length > w.end)
                move_window(&w, rows, lists.items, e, lists.offsets[count]);
            sum_piece(out,
                      (struct piece){ w.rows + (e - w.first),
                                      lists.weights ? lists.weights + e : &one, length,
                                      lists.weights != NULL, factor, how & GS_ADD || e > first },
                      precision, width);
        }
    }
}

GS_INLINE struct gs_rows in(enum gs_precision precision, struct gs_rows rows)
{
    rows.precision = precision;
    return rows;
}

static void aggregate(float *out, const struct gs_rows *rows, struct gs_lists lists, size_t count,
                      float scale, unsigned how)
{
    if (rows->precision == GS_BFLOAT16)
        aggregate_from(out, rows, GS_BFLOAT16, lists, count, scale, how);
    else
        aggregate_from(out, rows, GS_FLOAT32, lists, count, scale, how);
}

GS_INLINE void gather_from(float *out, const struct gs_rows rows, const uint32_t *items,
                           size_t count, float scale)
{
    /* The hardware follows a long row by itself. */
    const size_t n = rows.width, whole = n / LANES, head = gs_min(gs_row_size(&rows), 8 * LINE);

    for (size_t i = 0; i < count; i++, out += n) {
        const char *row = gs_row_at(&rows, items[i]),
                   *later = gs_row_at(&rows, items[gs_min(i + AHEAD, count - 1)]);

        __builtin_prefetch(gs_row_at(&rows, items[gs_min(i + SCOUT, count - 1)]));
        for (size_t j = LINE; j < head; j += LINE)
            __builtin_prefetch(later + j);
        __builtin_prefetch(later + head - 1);
#pragma GCC unroll 4
        for (size_t v = 0; v < whole; v++)
            store(out + v * LANES, scale * load_from(row, v, true, LANES, rows.precision));
        if (n % LANES)
            store_some(out + whole * LANES,
                       scale * load_from(row, whole, false, n % LANES, rows.precision), n % LANES);
    }
}

static void gather(float *out, const struct gs_rows *rows, const uint32_t *items, size_t count,
                   float scale)
{
    if (rows->precision == GS_BFLOAT16)
        gather_from(out, in(GS_BFLOAT16, *rows), items, count, scale);
    else
        gather_from(out, in(GS_FLOAT32, *rows), items, count, scale);
}

void GS_FOR_ISA(gs_install_sparse)(struct gs_kernels *table)
{
    table->aggregate = aggregate;
    table->gather = gather;
}
