/* The part of vector.h that needs the intrinsics of AVX2 or AVX-512. */
#ifndef GS_KERNEL_VECTOR_AVX_H
#define GS_KERNEL_VECTOR_AVX_H

#include <immintrin.h>

#ifdef __AVX512F__
#define GS_INTRINSIC(name) _mm512_##name
#else
#define GS_INTRINSIC(name) _mm256_##name
#endif

GS_INLINE vfloat splat(float x)
{
    return GS_INTRINSIC(set1_ps)(x);
}

GS_INLINE vfloat load(const float *from)
{
    return GS_INTRINSIC(loadu_ps)(from);
}

GS_INLINE void store(float *to, vfloat v)
{
    GS_INTRINSIC(storeu_ps)(to, v);
}

/* The first `n` floats, where n <= LANES, without a branch; the rest load as zero. */
GS_INLINE vfloat load_first(const float *from, size_t n)
{
#ifdef __AVX512F__
    return _mm512_maskz_loadu_ps((__mmask16)((1U << n) - 1), from);
#else
    return _mm256_maskload_ps(from, (__m256i)(lane_numbers() < (int32_t)n));
#endif
}

/* The first `n` floats, where n < LANES. */
GS_INLINE void store_first(float *to, vfloat v, size_t n)
{
#ifdef __AVX512F__
    _mm512_mask_storeu_ps(to, (__mmask16)((1U << n) - 1), v);
#else
    /* In pieces, since AMD's processors take some forty operations over AVX2's masked store. */
    __m128 rest = _mm256_castps256_ps128(v);

    if (n & 4) {
        _mm_storeu_ps(to, rest);
        rest = _mm256_extractf128_ps(v, 1);
    }
    if (n & 2) {
        memcpy(to + (n & 4), &rest, 2 * sizeof *to);
        rest = _mm_movehl_ps(rest, rest);
    }
    if (n & 1)
        to[n - 1] = rest[0];
#endif
}

/* Bit i is the condition in lane i. */
GS_INLINE uint32_t lane_bits(vint condition)
{
#ifdef __AVX512F__
    return _mm512_movepi32_mask((__m512i)condition);
#else
    return (uint32_t)_mm256_movemask_ps((__m256)condition);
#endif
}

/* a * b + c, rounded once wherever it is inlined. */
GS_INLINE vfloat fused(vfloat a, vfloat b, vfloat c)
{
    return GS_INTRINSIC(fmadd_ps)(a, b, c);
}

/* If either is NaN, the result is `b`. */
GS_INLINE vfloat maximum(vfloat a, vfloat b)
{
    return GS_INTRINSIC(max_ps)(a, b);
}

GS_INLINE vfloat root(vfloat v)
{
    return GS_INTRINSIC(sqrt_ps)(v);
}

GS_INLINE float sum_lanes(vfloat v)
{
#ifdef __AVX512F__
    return _mm512_reduce_add_ps(v);
#else
    __m128 x = _mm256_castps256_ps128(v) + _mm256_extractf128_ps(v, 1);

    x += _mm_movehl_ps(x, x);
    return x[0] + x[1];
#endif
}

GS_INLINE float max_lanes(vfloat v)
{
#ifdef __AVX512F__
    return _mm512_reduce_max_ps(v);
#else
    __m128 x = _mm_max_ps(_mm256_castps256_ps128(v), _mm256_extractf128_ps(v, 1));

    x = _mm_max_ps(x, _mm_movehl_ps(x, x));
    return x[0] > x[1] ? x[0] : x[1];
#endif
}

#ifdef __AVX512F__
/* Interleave the lower, or the upper, halves of two vectors. */
GS_INLINE vfloat interleave(vfloat a, vfloat b, bool upper)
{
    vint from = (lane_numbers() >> 1) + (lane_numbers() & 1) * LANES + (upper ? LANES / 2 : 0);

    return _mm512_permutex2var_ps(a, (__m512i)from, b);
}
#else
/* AVX2 cannot interleave in one step. So this swaps the square's upper right and lower left
 * quarters, and then transposes each quarter. */
GS_INLINE void transpose_by_halves(vfloat v[LANES])
{
    vfloat swapped[LANES];

    UNROLLED
    for (int i = 0; i < 4; i++) {
        swapped[i] = _mm256_permute2f128_ps(v[i], v[i + 4], 0x20);
        swapped[i + 4] = _mm256_permute2f128_ps(v[i], v[i + 4], 0x31);
    }
    UNROLLED
    for (int i = 0; i < LANES; i += 4) {
        const vfloat *x = swapped + i;
        const vfloat low[] = { _mm256_unpacklo_ps(x[0], x[2]), _mm256_unpacklo_ps(x[1], x[3]) };
        const vfloat high[] = { _mm256_unpackhi_ps(x[0], x[2]), _mm256_unpackhi_ps(x[1], x[3]) };

        v[i] = _mm256_unpacklo_ps(low[0], low[1]);
        v[i + 1] = _mm256_unpackhi_ps(low[0], low[1]);
        v[i + 2] = _mm256_unpacklo_ps(high[0], high[1]);
        v[i + 3] = _mm256_unpackhi_ps(high[0], high[1]);
    }
}
#endif

/* Each neighbouring pair of lanes added: those of `a`, then those of `b`. */
GS_INLINE vfloat add_pairs(vfloat a, vfloat b)
{
#ifdef __AVX512F__
    const vint even = 2 * lane_numbers();

    return _mm512_permutex2var_ps(a, (__m512i)even, b) +
           _mm512_permutex2var_ps(a, (__m512i)(even + 1), b);
#else
    return (vfloat)_mm256_permute4x64_pd((__m256d)_mm256_hadd_ps(a, b), 0xd8);
#endif
}

/* The products of the lanes' lower halves. */
GS_INLINE vlong wide_product(vlong a, vlong b)
{
#ifdef __AVX512F__
    return (vlong)_mm512_mul_epu32((__m512i)a, (__m512i)b);
#else
    return (vlong)_mm256_mul_epu32((__m256i)a, (__m256i)b);
#endif
}

GS_INLINE vfloat load_bf16(const void *halves)
{
#ifdef __AVX512F__
    return (vfloat)((vuint)_mm512_cvtepu16_epi32(_mm256_loadu_si256(halves)) << 16);
#else
    return (vfloat)((vuint)_mm256_cvtepu16_epi32(_mm_loadu_si128(halves)) << 16);
#endif
}

#endif
