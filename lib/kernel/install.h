/* Each family of kernels puts itself into the table. A simd_*.c file is compiled once for each
 * instruction set, and GS_FOR_ISA gives its function that set's suffix. */
#ifndef GS_KERNEL_INSTALL_H
#define GS_KERNEL_INSTALL_H

#include "kernel/kernel.h"

#define GS_FAMILY(name)                                                                            \
    void name##_portable(struct gs_kernels *table);                                                \
    void name##_neon(struct gs_kernels *table);                                                    \
    void name##_avx2(struct gs_kernels *table);                                                    \
    void name##_avx512(struct gs_kernels *table)

GS_FAMILY(gs_install_elementwise);
GS_FAMILY(gs_install_functions);
GS_FAMILY(gs_install_norm);
GS_FAMILY(gs_install_winograd);
GS_FAMILY(gs_install_reduce);
GS_FAMILY(gs_install_update);
GS_FAMILY(gs_install_distance);
GS_FAMILY(gs_install_product);
GS_FAMILY(gs_install_recurrent);
GS_FAMILY(gs_install_blocked);
GS_FAMILY(gs_install_zero_skipping);
GS_FAMILY(gs_install_sparse);
GS_FAMILY(gs_install_sampling);

/* For the functions that have no vector form. */
void gs_apply_portable(struct gs_formula f, float *y, const float *as, const float *bs,
                       const float *cs, size_t n);

#endif
