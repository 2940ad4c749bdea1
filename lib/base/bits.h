/* Sets of small integers, as arrays of 64-bit words. */
#ifndef GS_BASE_BITS_H
#define GS_BASE_BITS_H

#include <stdbool.h>
#include <stdint.h>

static inline uint64_t gs_bit_words(uint64_t bits)
{
    return bits / 64 + 1;
}

static inline bool gs_bit(const uint64_t *words, uint64_t i)
{
    return words[i / 64] >> i % 64 & 1;
}

static inline void gs_bit_set(uint64_t *words, uint64_t i)
{
    words[i / 64] |= UINT64_C(1) << i % 64;
}

static inline uint64_t gs_bit_count(const uint64_t *words, uint64_t n_words)
{
    uint64_t count = 0;

    for (uint64_t w = 0; w < n_words; w++)
        count += (uint64_t)__builtin_popcountll(words[w]);
    return count;
}

#endif
