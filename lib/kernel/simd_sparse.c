/* The kernels of sparse.c, on vectors. Rows lie at random in a table far larger than the caches,
 * so each loop asks for the rows that it will need a little later. */
#include "base/memory.h"
#include "kernel/vector.h"

enum {
    AHEAD = 24, /* rows */
    LINE = 64,  /* bytes */
    PANEL = 14  /* vectors of a row that are summed in registers at a time */
};

/* Vector number `v` of a row. Lanes from `n` on are not to be used. */
GS_INLINE vfloat load_from(const char *row, size_t v, size_t n, enum gs_precision precision)
{
    if (precision == GS_FLOAT32)
        return load_some((const float *)(const void *)row + v * LANES, n);
    const void *halves = row + v * LANES * sizeof(gs_bf16);
#ifdef __AVX512F__
    return (vfloat)((vuint)_mm512_cvtepu16_epi32(_mm256_loadu_si256(halves)) << 16);
#else
    return (vfloat)((vuint)_mm256_cvtepu16_epi32(_mm_loadu_si128(halves)) << 16);
#endif
}

/* Columns [column, column + n) of list i, where n needs exactly `vectors` vectors. */
GS_INLINE void sum_panel(float *out, const struct gs_rows *rows, struct gs_lists lists, size_t i,
                         uint64_t last, size_t column, size_t n, float factor, bool add,
                         size_t vectors)
{
    const size_t whole = vectors - 1, rest = n - whole * LANES,
                 size = gs_precision_size(rows->precision);
    vfloat sums[PANEL] = { 0 };

    for (uint64_t e = lists.offsets[i]; e < lists.offsets[i + 1]; e++) {
        const char *row = gs_row_at(rows, lists.items[e]),
                   *later = gs_row_at(rows, lists.items[gs_min(e + AHEAD, last)]);
        const float weight = lists.weights ? lists.weights[e] : 1;

        row += column * size;
        later += column * size;
#pragma GCC unroll 14
        for (size_t j = 0; j < vectors * LANES * size; j += LINE)
            __builtin_prefetch(later + j);
        __builtin_prefetch(later + n * size - 1); /* rows need not start on a line */
#pragma GCC unroll 14
        for (size_t j = 0; j < whole; j++)
            sums[j] += weight * load_from(row, j, LANES, rows->precision);
        sums[whole] += weight * load_from(row, whole, rest, rows->precision);
    }
#pragma GCC unroll 14
    for (size_t j = 0; j < vectors; j++) {
        float *to = out + column + j * LANES;
        const size_t lanes = j < whole ? LANES : rest;

        store_some(to, add ? load_some(to, lanes) + sums[j] * factor : sums[j] * factor, lanes);
    }
}

/* `rows` is a copy, which no store can be thought to change, with a constant precision. */
GS_INLINE void aggregate_from(float *out, const struct gs_rows rows, struct gs_lists lists,
                              size_t count, float scale, unsigned how)
{
    const uint64_t last = lists.offsets[count] - 1;

    for (size_t i = 0; i < count; i++, out += rows.width) {
        uint64_t length = lists.offsets[i + 1] - lists.offsets[i];
        float factor = how & GS_AVERAGE && length ? scale / (float)length : scale;

        for (size_t column = 0; column < rows.width; column += PANEL * LANES) {
            size_t n = gs_min(rows.width - column, PANEL * LANES);

            /* A constant number of vectors lets the sums stay in registers. */
            /* clang-format off */
#define CASE(v) case v: sum_panel(out, &rows, lists, i, last, column, n, factor, how & GS_ADD, v); break
            switch (gs_ceil_div(n, LANES)) {
                CASE(1); CASE(2); CASE(3); CASE(4); CASE(5); CASE(6); CASE(7);
                CASE(8); CASE(9); CASE(10); CASE(11); CASE(12); CASE(13); CASE(14);
            }
            /* clang-format on */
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
        aggregate_from(out, in(GS_BFLOAT16, *rows), lists, count, scale, how);
    else
        aggregate_from(out, in(GS_FLOAT32, *rows), lists, count, scale, how);
}

static void gather(float *out, const struct gs_rows *table, const uint32_t *items, size_t count,
                   float scale)
{
    const struct gs_rows rows = *table;
    /* The hardware follows a long row by itself. */
    const size_t n = rows.width, head = gs_min(gs_row_size(&rows), 8 * LINE);

    for (size_t i = 0; i < count; i++, out += n) {
        const char *row = gs_row_at(&rows, items[i]),
                   *later = gs_row_at(&rows, items[gs_min(i + AHEAD, count - 1)]);

        for (size_t j = 0; j < head; j += LINE)
            __builtin_prefetch(later + j);
        __builtin_prefetch(later + head - 1);
        for (size_t j = 0; j < n; j += LANES)
            store_some(out + j, scale * load_from(row, j / LANES, n - j, rows.precision), n - j);
    }
}

/* Whether cell (row, column) of the permutation's grid comes at or after item `bound`. */
GS_INLINE vint at_least(vuint row, vuint column, uint64_t bound, uint32_t bits)
{
    uint32_t bound_row = (uint32_t)(bound >> bits),
             bound_column = (uint32_t)(bound - ((uint64_t)bound_row << bits));

    return (row > bound_row) | ((row == bound_row) & (column >= bound_column));
}

typedef uint64_t vwide __attribute__((vector_size(LANES * sizeof(uint64_t))));
typedef uint8_t vbyte __attribute__((vector_size(LANES)));

/* Each round waits for the multiplications of the one before, so several vectors go together. */
enum { GROUP = 4 };

GS_INLINE void survivors_of_group(uint8_t *flags, const struct gs_permutation *p,
                                  const uint64_t *items, uint64_t k)
{
    vuint rows[GROUP], columns[GROUP];

    for (size_t g = 0; g < GROUP; g++) {
        vwide wide;

        memcpy(&wide, items + g * LANES, sizeof wide);
        rows[g] = __builtin_convertvector(wide >> p->bits, vuint);
        columns[g] = __builtin_convertvector(wide, vuint) & UINT32_MAX >> (32 - p->bits);
    }
    for (uint32_t r = 0; r < p->rounds; r += 2)
#pragma GCC unroll 4
        for (size_t g = 0; g < GROUP; g++) {
            columns[g] ^= mix32(rows[g] + p->keys[r]) >> (32 - p->bits);
            rows[g] += (mix32(columns[g] + p->keys[r + 1]) >> 12) * p->rows >> 20;
            rows[g] -= (vuint)(rows[g] >= p->rows) & p->rows;
        }
    for (size_t g = 0; g < GROUP; g++) {
        vint outside = at_least(rows[g], columns[g], p->size, p->bits);
        vbyte bytes = __builtin_convertvector(at_least(rows[g], columns[g], k, p->bits) & 1, vbyte);

        memcpy(flags + g * LANES, &bytes, sizeof bytes);
        for (size_t lane = 0; any(outside) && lane < LANES; lane++)
            if (outside[lane]) /* has to walk on, which is rare */
                flags[g * LANES + lane] = gs_permute(p, items[g * LANES + lane]) >= k;
    }
}

static void survivors(uint8_t *flags, const struct gs_permutation *permutation,
                      const uint64_t *items, size_t count, uint64_t k)
{
    const struct gs_permutation p = *permutation;
    size_t i = 0;

    for (; i + GROUP * LANES <= count; i += GROUP * LANES)
        survivors_of_group(flags + i, &p, items + i, k);
    for (; i < count; i++)
        flags[i] = gs_permute(&p, items[i]) >= k;
}

void GS_FOR_ISA(gs_install_sparse)(struct gs_kernels *table)
{
    table->aggregate = aggregate;
    table->gather = gather;
    table->survivors = survivors;
}
