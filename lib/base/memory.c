#include "base/memory.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/memory_limit.h"

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

void *gs_alloc(uint64_t count, uint64_t size, struct gs_err *err)
{
    size_t bytes;
    void *block = NULL;

    if (gs_expect_memory((double)count * (double)size, err) < 0)
        return NULL;
    if (!__builtin_mul_overflow(count, size, &bytes) && bytes <= PTRDIFF_MAX) {
        bool huge = bytes >= 2 * (size_t)HUGE_PAGE;

        if (posix_memalign(&block, huge ? HUGE_PAGE : CACHE_LINE, bytes ? bytes : 1) != 0)
            block = NULL;
        else if (huge) /* only advice: random row gathers then miss the TLB less */
            madvise(block, bytes / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    }
    if (!block)
        gs_fail(err, "out of memory: %.0f MB more are needed",
                ceil((double)count * (double)size / 1e6));
    return block;
}

void *gs_zalloc(uint64_t count, uint64_t size, struct gs_err *err)
{
    void *block = gs_alloc(count, size, err);

    return block ? memset(block, 0, count * size) : NULL;
}

char *gs_strdup(const char *text, struct gs_err *err)
{
    return gs_format(err, "%s", text);
}

char *gs_vformat(struct gs_err *err, const char *fmt, va_list args)
{
    char *text;

    if (vasprintf(&text, fmt, args) >= 0)
        return text;
    gs_fail(err, "out of memory");
    return NULL;
}

char *gs_format(struct gs_err *err, const char *fmt, ...)
{
    va_list args;

    va_start(args, fmt);
    char *text = gs_vformat(err, fmt, args);
    va_end(args);
    return text;
}

/* Slack makes growth rare, and sizes that vary from step to step stay inside it. But it is used
 * with no further check, and so counts as taken: there is less of it where memory is short. */
uint64_t gs_capacity_for(uint64_t count, size_t size)
{
    double slack = (double)count / 2;

    if (slack * (double)size > HUGE_PAGE)
        slack = fmax(fmin(slack, gs_memory_left() / 32 / (double)size), slack / 8);
    return gs_max(count, count + (uint64_t)slack + 16);
}

int gs_resize(void *pointer, size_t *capacity, uint64_t count, size_t size, bool keep,
              struct gs_err *err)
{
    const uint64_t items = gs_capacity_for(count, size);
    void *old, *block = gs_alloc(items, size, err);

    if (!block)
        return -1;
    memcpy(&old, pointer, sizeof old);
    if (keep && old)
        memcpy(block, old, *capacity * size);
    free(old);
    memcpy(pointer, &block, sizeof block);
    *capacity = items;
    return 0;
}

uint64_t gs_peak_rss(void)
{
    struct rusage usage = { 0 };

    getrusage(RUSAGE_SELF, &usage);
    return (uint64_t)usage.ru_maxrss * 1024;
}
