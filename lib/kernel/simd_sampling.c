/* The kernels of sampling.c, on vectors. */
#include "kernel/vector.h"

/* Whether cell (row, column) of the permutation's grid comes at or after item `bound`. */
GS_INLINE vint at_least(vuint row, vuint column, uint64_t bound, uint32_t bits)
{
    uint32_t bound_row = (uint32_t)(bound >> bits),
             bound_column = (uint32_t)(bound - ((uint64_t)bound_row << bits));

    return (row > bound_row) | ((row == bound_row) & (column >= bound_column));
}

GS_INLINE vuint load_ids(const uint32_t *from)
{
    vuint v;

    memcpy(&v, from, sizeof v);
    return v;
}

GS_INLINE void store_ids(uint32_t *to, vuint v)
{
    memcpy(to, &v, sizeof v);
}

/* Each round waits for the multiplications of the one before, so several vectors go together. */
enum { GROUP = 4, BLOCK = GROUP * LANES };

/* Plain loops narrow the numbers, which compilers do better than their conversions of vectors. */
GS_INLINE void survivors_of_block(uint8_t *flags, const struct gs_permutation *p,
                                  const uint64_t *items, uint64_t k)
{
    uint32_t high[BLOCK], low[BLOCK];
    vuint rows[GROUP], columns[GROUP];
    vint outside = { 0 };

#pragma omp simd
    for (size_t i = 0; i < BLOCK; i++) {
        high[i] = (uint32_t)(items[i] >> p->bits);
        low[i] = (uint32_t)items[i] & UINT32_MAX >> (32 - p->bits);
    }
    UNROLLED
    for (size_t g = 0; g < GROUP; g++) {
        rows[g] = load_ids(high + g * LANES);
        columns[g] = load_ids(low + g * LANES);
    }
    for (uint32_t r = 0; r < p->rounds; r += 2) {
        UNROLLED
        for (size_t g = 0; g < GROUP; g++)
            columns[g] ^= mix32(rows[g] + p->keys[r]) >> (32 - p->bits);
        UNROLLED
        for (size_t g = 0; g < GROUP; g++) {
            rows[g] += (mix32(columns[g] + p->keys[r + 1]) >> 12) * p->rows >> 20;
            rows[g] -= (vuint)(rows[g] >= p->rows) & p->rows;
        }
    }
    UNROLLED
    for (size_t g = 0; g < GROUP; g++) {
        outside |= at_least(rows[g], columns[g], p->size, p->bits);
        store_ids(high + g * LANES, rows[g]);
        store_ids(low + g * LANES, (vuint)at_least(rows[g], columns[g], k, p->bits));
    }
#pragma omp simd
    for (size_t i = 0; i < BLOCK; i++)
        flags[i] = low[i] & 1;
    for (size_t i = 0; any(outside) && i < BLOCK; i++)
        if (high[i] >= p->size >> p->bits) /* may have to walk on, which is rare */
            flags[i] = gs_permute(p, items[i]) >= k;
}

static void survivors(uint8_t *flags, const struct gs_permutation *permutation,
                      const uint64_t *items, size_t count, uint64_t k)
{
    const struct gs_permutation p = *permutation;
    size_t i = 0;

    for (; i + BLOCK <= count; i += BLOCK)
        survivors_of_block(flags + i, &p, items + i, k);
    for (; i < count; i++)
        flags[i] = gs_permute(&p, items[i]) >= k;
}

GS_INLINE vlong mix64(vlong x)
{
    x = (x ^ x >> 30) * GS_MIX64_A;
    x = (x ^ x >> 27) * GS_MIX64_B;
    return x ^ x >> 31;
}

/* In the upper halves: gs_below, of the lower halves of n. */
GS_INLINE vlong below(vlong bits, vlong n)
{
    return wide_product(bits >> 32, n) + (wide_product(bits, n) >> 32);
}

/* A subset in each lane. The even lanes and the odd draw their 64 bits apart. */
static void subsets(uint32_t (*places)[GS_SUBSETS], uint32_t count, uint64_t key,
                    const uint32_t *counters, const uint32_t *sizes)
{
    enum { VECTORS = GS_SUBSETS / LANES };
    vlong even[VECTORS], odd[VECTORS];

    for (size_t v = 0; v < VECTORS; v++) {
        const vlong pairs = (vlong)load_ids(counters + v * LANES);

        even[v] = mix64(key + ((pairs & UINT32_MAX) + 1) * GS_GOLDEN64);
        odd[v] = mix64(key + ((pairs >> 32) + 1) * GS_GOLDEN64);
    }
    for (uint32_t j = 0; j < count; j++) {
        UNROLLED
        for (size_t v = 0; v < VECTORS; v++) {
            const vlong ranges = (vlong)(load_ids(sizes + v * LANES) - (count - j - 1)),
                        low = below(mix64(even[v] += GS_GOLDEN64), ranges),
                        high = below(mix64(odd[v] += GS_GOLDEN64), ranges >> 32);

            store_ids(places[j] + v * LANES, (vuint)(low >> 32 | (high & ~(uint64_t)UINT32_MAX)));
        }
    }
    for (uint32_t j = 1; j < count; j++) {
        vint taken[VECTORS] = { 0 };

        for (uint32_t k = 0; k < j; k++) {
            UNROLLED
            for (size_t v = 0; v < VECTORS; v++)
                taken[v] |= load_ids(places[k] + v * LANES) == load_ids(places[j] + v * LANES);
        }
        UNROLLED
        for (size_t v = 0; v < VECTORS; v++)
            store_ids(places[j] + v * LANES,
                      (vuint)choose(taken[v], (vfloat)(load_ids(sizes + v * LANES) - (count - j)),
                                    (vfloat)load_ids(places[j] + v * LANES)));
    }
}

/* Outliers are taken to be few: they are marked in a word, whose ones are then counted off. */
static uint32_t outliers(uint32_t *places, uint32_t *ids, uint32_t count, uint32_t shift,
                         uint32_t low, uint32_t span)
{
    uint32_t found = 0, i = 0;

    for (; count - i >= 64; i += 64) {
        uint64_t marks = 0;

        UNROLLED
        for (uint32_t j = 0; j < 64; j += LANES) {
            const vuint v = load_ids(ids + i + j);

            marks |= (uint64_t)lane_bits(v - low >= span) << j;
            store_ids(ids + i + j, v + shift);
        }
        for (; marks; marks &= marks - 1)
            places[found++] = i + (uint32_t)__builtin_ctzll(marks);
    }
    for (; i < count; i++) {
        places[found] = i;
        found += ids[i] - low >= span;
        ids[i] += shift;
    }
    return found;
}

void GS_FOR_ISA(gs_install_sampling)(struct gs_kernels *table)
{
    table->survivors = survivors;
    table->subsets = subsets;
    table->outliers = outliers;
}
