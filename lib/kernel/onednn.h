/* Products in bfloat16 through oneDNN, which uses AMX or AVX512_BF16. The library is optional and
 * large, so it is loaded at the first call. */
#ifndef GS_KERNEL_ONEDNN_H
#define GS_KERNEL_ONEDNN_H

#include "kernel/kernel.h"

enum { GS_ONEDNN_SIDE = 256 };

/* Whether this build has oneDNN, and the processor instructions for bfloat16. */
bool gs_onednn_is_fast(void);

/* On the calling thread alone. No extent exceeds GS_ONEDNN_SIDE. False if oneDNN declines. */
bool gs_onednn_product(const struct gs_product *p);

#endif
