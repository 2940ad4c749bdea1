/* Sorting and searching arrays of numbers. */
#ifndef GS_BASE_SORT_H
#define GS_BASE_SORT_H

#include <stddef.h>
#include <stdint.h>

void gs_sort_u32(uint32_t *values, size_t count);

/* Sort the values and keep one of each. Returns how many that leaves. */
size_t gs_sort_distinct(uint32_t *values, size_t count);

/* For qsort. */
static inline int gs_compare_u64(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

static inline int gs_compare_reals(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* How many of the sorted `values` are less than `value`. */
size_t gs_lower_bound(const uint32_t *values, size_t count, uint32_t value);

/* The place of the first largest of `count` values. */
static inline uint32_t gs_argmax(const float *values, uint32_t count)
{
    uint32_t best = 0;

    for (uint32_t i = 1; i < count; i++)
        best = values[i] > values[best] ? i : best;
    return best;
}

/* The piece that holds `item`, where piece i is [starts[i], starts[i + 1]) and may be empty. */
static inline uint32_t gs_piece_of(const uint64_t *starts, uint32_t pieces, uint64_t item)
{
    uint32_t low = 0;

    while (pieces > 1) {
        uint32_t half = pieces / 2;

        low += starts[low + half] <= item ? half : 0;
        pieces -= half;
    }
    return low;
}

#endif
