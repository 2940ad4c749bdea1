#include "base/threads.h"

#include <omp.h>
#ifdef __SSE__
#include <xmmintrin.h>
#endif

static uint32_t thread_count = 1;

void gs_threads_init(uint32_t threads)
{
    thread_count = threads;
    /* Our loops name their own count. OpenBLAS built on OpenMP reads this one, and must not
     * split a product: that would change its bytes. */
    omp_set_num_threads(1);
#ifdef __SSE__
    /* Decayed weights and moments sink into denormals, which are many times slower. Treat them
     * as zero; threads started later inherit the mode. */
    enum { FLUSH_TO_ZERO = 0x8000, DENORMALS_ARE_ZERO = 0x40 };
    _mm_setcsr(_mm_getcsr() | FLUSH_TO_ZERO | DENORMALS_ARE_ZERO);
#endif
}

uint32_t gs_threads(void)
{
    return thread_count;
}

uint32_t gs_thread(void)
{
    return (uint32_t)omp_get_thread_num();
}
