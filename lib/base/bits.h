/* Sets of small integers, as arrays of 64-bit words. */
#ifndef GS_BASE_BITS_H
#define GS_BASE_BITS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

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

/* Spelt out, since without the instruction the compiler's builtin is a call. */
static inline uint32_t gs_ones(uint64_t word)
{
    word -= word >> 1 & 0x5555555555555555;
    word = (word & 0x3333333333333333) + (word >> 2 & 0x3333333333333333);
    return (uint32_t)(((word + (word >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56);
}

static inline uint64_t gs_bit_count(const uint64_t *words, uint64_t n_words)
{
    uint64_t count = 0;

    for (uint64_t w = 0; w < n_words; w++)
        count += gs_ones(words[w]);
    return count;
}

/* A set that tells each member's place in ascending order: set bits in `words`, then close it. */
struct gs_numbered_set {
    uint64_t *words, n_words;
    uint32_t *before; /* each word */
};

/* The bytes that it takes for numbers below `bound`. */
static inline uint64_t gs_numbered_set_size(uint64_t bound)
{
    return gs_bit_words(bound) * (sizeof(uint64_t) + sizeof(uint32_t));
}

/* Free it even after failure. */
GS_MUST_USE int gs_numbered_set_init(struct gs_numbered_set *set, uint64_t bound,
                                     struct gs_err *err);

/* Returns the number of members, which must be below 2^32. */
uint32_t gs_numbered_set_close(struct gs_numbered_set *set);

static inline uint32_t gs_numbered_set_place(const struct gs_numbered_set *set, uint64_t member)
{
    return set->before[member / 64] +
           gs_ones(set->words[member / 64] & ((UINT64_C(1) << member % 64) - 1));
}

void gs_numbered_set_free(struct gs_numbered_set *set);

#endif
