/* The kernels of sparse.c, on vectors. Rows lie at random in a table far larger than the caches,
 * so each loop asks for the rows that it will need a little later. */
#include "base/memory.h"
#include "kernel/vector.h"

/* A row's first line is asked for some rows before the others, which would otherwise all wait for
 * the translation of its page. From much further ahead, the translation would be lost again.
 * Rows of one or two lines are asked for earlier, to keep as many lines on their way. */
enum { AHEAD = 12, SCOUT = 20, FURTHEST = 3 * SCOUT };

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
    return load_bf16(row + v * LANES * sizeof(gs_bf16));
}

/* Some columns of all lists: `n` from `column` on. */
struct panel {
    const struct gs_rows *rows;
    struct gs_lists lists;
    size_t count, column, n;
    float scale;
    unsigned how;
};

/* Where the panel starts in the rows of the items [first, end), and of some after. */
struct window {
    uint64_t first, end;
    uintptr_t rows[WINDOW + FURTHEST]; /* integers, since they lie in two arrays */
};

GS_INLINE const char *as_row(uintptr_t address)
{
    return (const char *)address; /* NOLINT(performance-no-int-to-ptr) */
}

static void move_window(struct window *w, const struct panel *p, uint64_t first)
{
    const struct gs_rows rows = *p->rows;
    const uint32_t *items = p->lists.items + first;
    const size_t left = p->lists.offsets[p->count] - first, known = gs_min(left, WINDOW + FURTHEST),
                 size = gs_row_size(&rows), skip = p->column * gs_precision_size(rows.precision);
    const char *near = (const char *)rows.near + skip;
    const uintptr_t to_far = (uintptr_t)rows.far - (uintptr_t)rows.near - rows.n_near * size;

    w->first = first;
    w->end = first + gs_min(left, WINDOW);
    /* Vectors can do this: it has no branch, and its factors have 32 bits. */
#pragma omp simd
    for (size_t i = 0; i < known; i++)
        w->rows[i] = (uintptr_t)near + (uint64_t)items[i] * (uint32_t)size +
                     (to_far & -(uintptr_t)(items[i] >= rows.n_near));
    for (size_t i = 0; size > UINT32_MAX && i < known; i++)
        w->rows[i] = (uintptr_t)gs_row_at(&rows, items[i]) + skip;
    for (size_t i = known; i < w->end - first + FURTHEST; i++)
        w->rows[i] = (uintptr_t)near;
}

/* How many rows are on their way at once depends on how few instructions each takes. */
GS_INLINE void add_rows(vfloat sums[PANEL], const uintptr_t *rows, size_t count,
                        const float *weights, size_t n, size_t vectors, enum gs_precision precision)
{
    static const float one = 1;
    const size_t size = gs_precision_size(precision), step = weights != NULL,
                 bytes = vectors * LANES * size,
                 lead = bytes <= LINE       ? 3
                        : bytes <= 2 * LINE ? 2
                                            : 1;

    weights = weights ? weights : &one;
    for (const uintptr_t *end = rows + count; rows < end; rows++, weights += step) {
        const char *row = as_row(rows[0]), *later = as_row(rows[lead * AHEAD]);

        __builtin_prefetch(as_row(rows[lead * SCOUT]));
#pragma GCC unroll 14
        for (size_t j = LINE; j < bytes; j += LINE)
            __builtin_prefetch(later + j);
        __builtin_prefetch(later + n * size - 1); /* rows need not start on a line */
        /* Or the compiler would spread those out, and keep each vector's offset on the stack. */
        __asm__ volatile("" : "+r"(row));
#pragma GCC unroll 14
        for (size_t j = 0; j < vectors; j++)
            sums[j] += *weights * load_from(row, j, j + 1 < vectors, n - j * LANES, precision);
    }
}

/* The panel needs exactly `vectors` vectors. A list longer than the window is summed in pieces. */
GS_INLINE void sum_panel(float *out, const struct panel *panel, size_t vectors,
                         enum gs_precision precision)
{
    const struct panel p = *panel;
    const size_t width = p.rows->width;
    struct window w;

    move_window(&w, panel, p.lists.offsets[0]);
    for (size_t i = 0; i < p.count; i++, out += width) {
        const uint64_t first = p.lists.offsets[i], end = p.lists.offsets[i + 1];
        const float factor =
            p.how & GS_AVERAGE && end > first ? p.scale / (float)(end - first) : p.scale;

        for (uint64_t e = first; e == first || e < end; e += WINDOW) {
            const size_t length = gs_min(end - e, WINDOW);
            const bool add = p.how & GS_ADD || e > first;

            if (e + length > w.end)
                move_window(&w, panel, e);
            vfloat sums[PANEL] = { 0 };

            add_rows(sums, w.rows + (e - w.first), length,
                     p.lists.weights ? p.lists.weights + e : NULL, p.n, vectors, precision);
#pragma GCC unroll 14
            for (size_t j = 0; j < vectors; j++) {
                float *to = out + j * LANES;
                const size_t lanes = j + 1 < vectors ? LANES : p.n - j * LANES;

                store_some(to, add ? load_some(to, lanes) + sums[j] * factor : sums[j] * factor,
                           lanes);
            }
        }
    }
}

GS_INLINE void segment_sum_from(float *out, const struct gs_rows *rows, enum gs_precision precision,
                                struct gs_lists lists, size_t count, float scale, unsigned how)
{
    for (size_t column = 0; column < rows->width; column += PANEL * LANES) {
        const size_t n = gs_min(rows->width - column, PANEL * LANES);
        const struct panel p = { rows, lists, count, column, n, scale, how };

        /* A constant number of vectors lets the sums stay in registers. */
        /* clang-format off */
#define CASE(v) case v: sum_panel(out + column, &p, v, precision); break
        switch (gs_ceil_div(n, LANES)) {
            CASE(1); CASE(2); CASE(3); CASE(4); CASE(5); CASE(6); CASE(7);
            CASE(8); CASE(9); CASE(10); CASE(11); CASE(12); CASE(13); CASE(14);
        }
        /* clang-format on */
    }
}

GS_INLINE struct gs_rows in(enum gs_precision precision, struct gs_rows rows)
{
    rows.precision = precision;
    return rows;
}

static void segment_sum(float *out, const struct gs_rows *rows, struct gs_lists lists, size_t count,
                        float scale, unsigned how)
{
    if (rows->precision == GS_BFLOAT16)
        segment_sum_from(out, rows, GS_BFLOAT16, lists, count, scale, how);
    else
        segment_sum_from(out, rows, GS_FLOAT32, lists, count, scale, how);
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
    table->segment_sum = segment_sum;
    table->gather = gather;
}
