/* More operations on vectors, for the kernels of kernel/kge.h. */
#ifndef GS_KERNEL_VECTOR_KGE_H
#define GS_KERNEL_VECTOR_KGE_H

#include "kernel/vector.h"

GS_INLINE uint32_t count_lanes(vint condition)
{
#ifdef __AVX512F__
    return (uint32_t)__builtin_popcount(_mm512_movepi32_mask((__m512i)condition));
#else
    return (uint32_t)__builtin_popcount((unsigned)_mm256_movemask_ps((__m256)condition));
#endif
}

/* a * b + c, rounded once wherever it is inlined. */
GS_INLINE vfloat fused(vfloat a, vfloat b, vfloat c)
{
    return GS_INTRINSIC(fmadd_ps)(a, b, c);
}

GS_INLINE vfloat absolute(vfloat v)
{
    return (vfloat)((vint)v & INT32_MAX);
}

/* Interleave the lower, or the upper, halves of two vectors. */
GS_INLINE vfloat interleave(vfloat a, vfloat b, bool upper)
{
#ifdef __AVX512F__
    vint from = (lane_numbers() >> 1) + (lane_numbers() & 1) * LANES + (upper ? LANES / 2 : 0);

    return _mm512_permutex2var_ps(a, (__m512i)from, b);
#else
    vfloat low = _mm256_unpacklo_ps(a, b), high = _mm256_unpackhi_ps(a, b);

    return upper ? _mm256_permute2f128_ps(low, high, 0x31)
                 : _mm256_permute2f128_ps(low, high, 0x20);
#endif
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

#endif
