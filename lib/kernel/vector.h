/* The vector types of the instruction set being compiled for. Operators come from the compiler's
 * vector extension; what has no operator is wrapped in vector_avx.h and vector_neon.h, so simd_*.c
 * is written once. */
#ifndef GS_KERNEL_VECTOR_H
#define GS_KERNEL_VECTOR_H

#include <string.h>

#include "kernel/install.h"

#define GS_INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

#if defined(__aarch64__)
#define GS_FOR_ISA(name) name##_neon
enum { LANES = 4, REGISTERS = 32 };
#elif defined(__AVX512F__)
#define GS_FOR_ISA(name) name##_avx512
enum { LANES = 16, REGISTERS = 32 };
#else
#define GS_FOR_ISA(name) name##_avx2
enum { LANES = 8, REGISTERS = 16 };
#endif

typedef float vfloat __attribute__((vector_size(LANES * sizeof(float))));
typedef int32_t vint __attribute__((vector_size(LANES * sizeof(int32_t))));
typedef uint32_t vuint __attribute__((vector_size(LANES * sizeof(uint32_t))));
typedef uint64_t vlong __attribute__((vector_size(sizeof(vuint)))); /* a lane covers two of those */

/* GCC 8, which clusters still have, lacks this. */
#if !defined(__clang__) && __GNUC__ < 9
#define __builtin_convertvector(v, type)                                                           \
    ({                                                                                             \
        const __typeof__(v) from_ = (v);                                                           \
        type to_ = { 0 };                                                                          \
        for (size_t i_ = 0; i_ < sizeof to_ / sizeof to_[0]; i_++)                                 \
            to_[i_] = (__typeof__(to_[0]))from_[i_];                                               \
        to_;                                                                                       \
    })
#endif

/* 0, 1, 2, ... */
GS_INLINE vint lane_numbers(void)
{
    static const int32_t numbers[16] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 };
    vint v;

    memcpy(&v, numbers, sizeof v);
    return v;
}

#ifdef __aarch64__
#include "kernel/vector_neon.h"
#else
#include "kernel/vector_avx.h"
#endif

/* These touch only the first `n` floats if there are fewer than LANES. */
GS_INLINE vfloat load_some(const float *from, size_t n)
{
    return n >= LANES ? load(from) : load_first(from, n);
}

GS_INLINE void store_some(float *to, vfloat v, size_t n)
{
    if (n >= LANES)
        store(to, v);
    else
        store_first(to, v, n);
}

/* Comparisons give -1 or 0 in each lane. */
GS_INLINE vfloat choose(vint condition, vfloat yes, vfloat no)
{
    return (vfloat)((condition & (vint)yes) | (~condition & (vint)no));
}

/* `v` in the first `n` lanes, `filler` in the others. */
GS_INLINE vfloat first_lanes(vfloat v, size_t n, float filler)
{
    return n >= LANES ? v : choose(lane_numbers() < (int32_t)n, v, splat(filler));
}

GS_INLINE bool any(vint condition)
{
    return lane_bits(condition) != 0;
}

GS_INLINE uint32_t count_lanes(vint condition)
{
    return (uint32_t)__builtin_popcount(lane_bits(condition));
}

GS_INLINE vfloat absolute(vfloat v)
{
    return (vfloat)((vint)v & INT32_MAX);
}

/* v times the sign of `s`, which is -1, 0 or 1. */
GS_INLINE vfloat times_sign(vfloat v, vfloat s)
{
#ifdef __AVX512F__
    enum { A_XOR_B_AND_C = 0x78 };

    return (vfloat)_mm512_maskz_ternarylogic_epi32(_mm512_cmpneq_ps_mask(s, splat(0)), (__m512i)v,
                                                   (__m512i)s, _mm512_set1_epi32(INT32_MIN),
                                                   A_XOR_B_AND_C);
#else
    return (vfloat)(((vint)v ^ ((vint)s & INT32_MIN)) & (s != 0));
#endif
}

/* Each perfect shuffle rotates the bits of an entry's index by one, so log2(LANES) swap the row
 * with the column. */
GS_INLINE void transpose_vectors(vfloat v[LANES])
{
#if defined(__AVX2__) && !defined(__AVX512F__)
    transpose_by_halves(v);
#else
    UNROLLED
    for (int turn = 1; turn < LANES; turn *= 2) {
        vfloat next[LANES];

        UNROLLED
        for (int i = 0; i < LANES; i++)
            next[i] = interleave(v[i / 2], v[i / 2 + LANES / 2], i % 2);
        UNROLLED
        for (int i = 0; i < LANES; i++)
            v[i] = next[i];
    }
#endif
}

/* exp(x) for x <= 0, to about 2e-7; zero below -87. With x = n ln 2 + r, it is 2^n times a
 * Taylor polynomial of r. */
GS_INLINE vfloat exp_negative(vfloat x)
{
    const float rounder = 0x1.8p23F; /* adding it leaves the nearest integer in the low bits */
    vfloat shifted = x * 0x1.715476p0F + rounder, n = shifted - rounder;
    vfloat r = x - n * 0x1.62e4p-1F - n * 0x1.7f7d1cp-20F;
    vfloat p = splat(1.0F / 5040);

    p = ((p * r + 1.0F / 720) * r + 1.0F / 120) * r + 1.0F / 24;
    p = (((p * r + 1.0F / 6) * r + 0.5F) * r + 1) * r + 1;
    return choose(x < -87, splat(0), p * (vfloat)(((vuint)shifted + 127) << 23));
}

/* The sigmoid, and the hyperbolic tangent. */
GS_INLINE vfloat logistic(vfloat v)
{
    const vfloat e = exp_negative(-absolute(v));

    return choose(v < 0, e, splat(1)) / (1 + e);
}

GS_INLINE vfloat hyperbolic(vfloat v)
{
    const vfloat e = exp_negative(-2 * absolute(v)), s = v * v;
    const vfloat far = choose(v < 0, e - 1, 1 - e) / (1 + e);
    /* Near zero 1 - e cancels, and the Taylor series serves. */
    const vfloat near = v + v * s * ((s * (-17.0F / 315) + 2.0F / 15) * s - 1.0F / 3);

    return choose(s < 0.04F, near, far);
}

/* Run `body` for each vector of n floats, with `i` its start and `lanes` its length. Whole vectors
 * get a loop of their own, free of masks. */
#define EACH_VECTOR(n, ...)                                                                        \
    do {                                                                                           \
        size_t i = 0;                                                                              \
        for (const size_t lanes = LANES; i + LANES <= (n); i += LANES) {                           \
            __VA_ARGS__                                                                            \
        }                                                                                          \
        if (i < (n)) {                                                                             \
            const size_t lanes = (n)-i;                                                            \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    } while (0)

/* For sums: `body` also gets a constant `chain`, which goes round so that an addition need not wait
 * for the one before. */
enum { CHAINS = 4 };

#define IN_CHAIN(number, ...)                                                                      \
    {                                                                                              \
        const size_t chain = number;                                                               \
        __VA_ARGS__                                                                                \
        i += LANES;                                                                                \
    }

#define EACH_VECTOR_IN_CHAINS(n, ...)                                                              \
    do {                                                                                           \
        size_t i = 0;                                                                              \
        for (const size_t lanes = LANES; i + CHAINS * lanes <= (n);) {                             \
            IN_CHAIN(0, __VA_ARGS__)                                                               \
            IN_CHAIN(1, __VA_ARGS__)                                                               \
            IN_CHAIN(2, __VA_ARGS__)                                                               \
            IN_CHAIN(3, __VA_ARGS__)                                                               \
        }                                                                                          \
        while (i < (n)) {                                                                          \
            const size_t lanes = (n)-i;                                                            \
            IN_CHAIN(0, __VA_ARGS__)                                                               \
        }                                                                                          \
    } while (0)

GS_INLINE float sum_chains(const vfloat sums[CHAINS])
{
    return sum_lanes(sums[0] + sums[1] + (sums[2] + sums[3]));
}

/* To the nearest bfloat16, as gs_to_bf16. */
GS_INLINE vfloat rounded(vfloat x)
{
    const vuint bits = (vuint)x, nearest = bits + 0x7fff + (bits >> 16 & 1);
    const vint nan = ((vint)x & INT32_MAX) > 0x7f800000;

    return (vfloat)((vuint)choose(nan, (vfloat)(bits | 0x400000), (vfloat)nearest) & 0xffff0000);
}

/* gs_mix32 in each lane. */
GS_INLINE vuint mix32(vuint x)
{
    x = (x ^ x >> 16) * GS_MIX32_A;
    return (x ^ x >> 15) * GS_MIX32_B;
}

#endif
