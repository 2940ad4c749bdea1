/* What one core can do at best, as JSON: multiply-adds on registers, and rows of 400 bytes read at
 * random from 200 MB. It shares no code with the kernels that are judged by it. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#ifdef __AVX512F__
enum { LANES = 16 };
#else
enum { LANES = 8 };
#endif
enum { CHAINS = 12, TURNS = 1 << 24, ROW = 400, ROWS = 500000, READS = 1 << 20, TRIES = 7 };

typedef float vector __attribute__((vector_size(LANES * sizeof(float))));

static volatile float sink;

static double now(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

static double flops(void)
{
    const float factor = sink;
    const double started = now();
    vector sums[CHAINS];

    for (int i = 0; i < CHAINS; i++)
        sums[i] = (vector){ 0 } + sink;
    for (int turn = 0; turn < TURNS; turn++)
#pragma GCC unroll 12
        for (int i = 0; i < CHAINS; i++)
            sums[i] = sums[i] * factor + factor;
    for (int i = 0; i < CHAINS; i++)
        for (int lane = 0; lane < LANES; lane++)
            sink = sums[i][lane];
    return 2.0 * LANES * CHAINS * TURNS / (now() - started);
}

/* Each line of a row is asked for well ahead, and then touched once. */
static double bytes(const unsigned char *table, const size_t *starts, size_t ahead)
{
    const double started = now();
    unsigned sum = 0;

    for (size_t i = 0; i + ahead < READS; i++)
#pragma GCC unroll 8
        for (size_t line = 0; line < 8; line++) {
            const size_t at = line < 7 ? 64 * line : ROW - 1;

            __builtin_prefetch(table + starts[i + ahead] + at);
            sum += table[starts[i] + at];
        }
    sink = (float)sum;
    return (double)ROW * READS / (now() - started);
}

int main(void)
{
    static size_t starts[READS];
    const size_t size = (size_t)ROW * ROWS;
    double most_flops = 0, most_bytes = 0;
    void *table;

    if (posix_memalign(&table, 2 << 20, size) != 0)
        return EXIT_FAILURE;
    madvise(table, size, MADV_HUGEPAGE);
    memset(table, 1, size);
    for (size_t i = 0; i < READS; i++)
        starts[i] = (size_t)lrand48() % ROWS * ROW;
    for (size_t attempt = 0; attempt < TRIES; attempt++) {
        sink = 0.5F;
        const double f = flops(), b = bytes(table, starts, 8 + 4 * attempt);

        most_flops = f > most_flops ? f : most_flops;
        most_bytes = b > most_bytes ? b : most_bytes;
    }
    free(table);
    printf("{\"flops\": %g, \"bytes\": %g}\n", most_flops, most_bytes);
    return EXIT_SUCCESS;
}
