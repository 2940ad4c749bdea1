#include "kernel/onednn.h"

#include "config.h"

#if defined(HAVE_ONEDNN) && defined(__x86_64__)
#include <dlfcn.h>
#include <omp.h>
#include <oneapi/dnnl/dnnl.h>
#include <pthread.h>
#include <string.h>

#include "base/message.h"

static struct {
    pthread_once_t once;
    bool fast;

    /* Every version since 1.0 exports this, though no header declares it. Unlike the matmul
     * primitive, it compiles no kernel for each new shape, and ours change with every batch. */
    dnnl_status_t (*gemm)(char transpose_a, char transpose_b, dnnl_dim_t m, dnnl_dim_t n,
                          dnnl_dim_t k, float alpha, const gs_bf16 *a, dnnl_dim_t a_stride,
                          const gs_bf16 *b, dnnl_dim_t b_stride, float beta, float *c,
                          dnnl_dim_t c_stride);
} dnnl = { .once = PTHREAD_ONCE_INIT };

static void load(void)
{
    void *library = dlopen(ONEDNN_SONAME, RTLD_NOW | RTLD_LOCAL), *gemm, *query;
    __typeof__(dnnl_get_effective_cpu_isa) *isa;

    if (!library || !(gemm = dlsym(library, "dnnl_gemm_bf16bf16f32")) ||
        !(query = dlsym(library, "dnnl_get_effective_cpu_isa"))) {
        gs_warn("cannot load oneDNN, so bf16 is no faster than float32: %s", dlerror());
        return;
    }
    memcpy((void *)&dnnl.gemm, (void *)&gemm, sizeof gemm);
    memcpy((void *)&isa, (void *)&query, sizeof query);
    dnnl.fast = (isa() & dnnl_cpu_isa_avx512_core_bf16) == dnnl_cpu_isa_avx512_core_bf16;
}

bool gs_onednn_is_fast(void)
{
    return strcmp(gs_kernel.isa, "avx512") == 0 && pthread_once(&dnnl.once, load) == 0 && dnnl.fast;
}

/* Returns the stride of the copy. */
static dnnl_dim_t narrow(gs_bf16 *copy, struct gs_operand x, size_t rows, size_t columns)
{
    const size_t lines = x.transposed ? columns : rows, length = x.transposed ? rows : columns;

    for (size_t i = 0; i < lines; i++)
        gs_kernel.to_bf16(copy + i * length, x.at + i * x.stride, length);
    return (dnnl_dim_t)length;
}

bool gs_onednn_product(const struct gs_product *p)
{
    _Alignas(64) gs_bf16 a[GS_ONEDNN_SIDE * GS_ONEDNN_SIDE], b[GS_ONEDNN_SIDE * GS_ONEDNN_SIDE];
    const int threads = omp_get_max_threads();

    if (pthread_once(&dnnl.once, load) != 0 || !dnnl.gemm)
        return false;
    const dnnl_dim_t a_stride = narrow(a, p->a, p->m, p->k), b_stride = narrow(b, p->b, p->k, p->n);

    omp_set_num_threads(1);

    const dnnl_status_t status =
        dnnl.gemm(p->a.transposed ? 'T' : 'N', p->b.transposed ? 'T' : 'N', (dnnl_dim_t)p->m,
                  (dnnl_dim_t)p->n, (dnnl_dim_t)p->k, 1, a, a_stride, b, b_stride, p->add, p->c,
                  (dnnl_dim_t)p->stride);

    omp_set_num_threads(threads);
    return status == dnnl_success;
}
#else
bool gs_onednn_is_fast(void)
{
    return false;
}

bool gs_onednn_product(const struct gs_product *p)
{
    (void)p;
    return false;
}
#endif
