#include "kernel/kernel.h"

#include <stdlib.h>
#include <string.h>

#include "kernel/install.h"

#define INSTALL(suffix, table)                                                                     \
    ((table)->isa = #suffix, gs_install_elementwise_##suffix(table),                               \
     gs_install_reduce_##suffix(table), gs_install_update_##suffix(table),                         \
     gs_install_distance_##suffix(table), gs_install_product_##suffix(table),                      \
     gs_install_blocked_##suffix(table), gs_install_zero_skipping_##suffix(table),                 \
     gs_install_sparse_##suffix(table), gs_install_sampling_##suffix(table),                       \
     gs_install_functions_##suffix(table), gs_install_norm_##suffix(table),                        \
     gs_install_winograd_##suffix(table), gs_install_recurrent_##suffix(table))

bool gs_kernels_for(struct gs_kernels *table, const char *isa)
{
    *table = (struct gs_kernels){ 0 };
    INSTALL(portable, table);
#ifdef __x86_64__
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                __builtin_cpu_supports("bmi2");
    bool avx512 = avx2 && __builtin_cpu_supports("avx512vl") &&
                  __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");

    if (avx2 && strcmp(isa, "avx2") == 0)
        INSTALL(avx2, table);
    if (avx512 && strcmp(isa, "avx512") == 0)
        INSTALL(avx512, table);
#elif defined(__aarch64__)
    if (strcmp(isa, "neon") == 0)
        INSTALL(neon, table);
#endif
    return strcmp(table->isa, isa) == 0;
}

int gs_kernels_init(struct gs_err *err)
{
    const char *forced = getenv("GRAPHSHARD_ISA");

    if (!forced || !*forced) {
        if (!gs_kernels_for(&gs_kernel, "avx512") && !gs_kernels_for(&gs_kernel, "neon"))
            gs_kernels_for(&gs_kernel, "avx2");
    } else if (!gs_kernels_for(&gs_kernel, forced)) {
        return gs_fail_usage(
            err,
            "GRAPHSHARD_ISA is '%s'; it takes portable, or avx2, avx512 or neon on a "
            "processor that has them",
            forced);
    }
    return 0;
}
