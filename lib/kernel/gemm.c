#include "kernel/gemm.h"

#include <cblas.h>

void gs_gemm_init(void)
{
    /* The OpenMP build of OpenBLAS follows gs_threads_init instead. */
    if (openblas_get_parallel() == OPENBLAS_THREAD)
        openblas_set_num_threads(1);
}

void gs_gemm(float *c, size_t stride, struct gs_operand a, struct gs_operand b, size_t m, size_t n,
             size_t k, bool add)
{
    cblas_sgemm(CblasRowMajor, a.transposed ? CblasTrans : CblasNoTrans,
                b.transposed ? CblasTrans : CblasNoTrans, (blasint)m, (blasint)n, (blasint)k, 1,
                a.at, (blasint)a.stride, b.at, (blasint)b.stride, add, c, (blasint)stride);
}

const char *gs_gemm_core(void)
{
    return openblas_get_corename();
}
