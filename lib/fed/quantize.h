/* FLUTE's compression of an update: small entries become zero, the others one of a few levels. */
#ifndef GS_FED_QUANTIZE_H
#define GS_FED_QUANTIZE_H

#include <stdint.h>

/* Zero the finite values whose size is at most its `threshold` quantile, and round the rest to
 * 2^bits even levels between the extremes. Returns the bytes of the packed form: the extremes, a
 * bit for each value, and a level for each that stays. */
uint64_t gs_quantize(float *values, uint64_t count, double threshold, uint32_t bits);

#endif
