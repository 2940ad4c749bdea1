#include "base/memory.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/room.h"

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

void *gs_alloc(uint64_t count, uint64_t size, struct gs_err *err)
{
    size_t bytes;
    void *block = NULL;

    if (gs_expect_room((double)count * (double)size, err) < 0)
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

char *gs_format(struct gs_err *err, const char *fmt, ...)
{
    va_list args;
    char *text;

    va_start(args, fmt);
    int length = vasprintf(&text, fmt, args);
    va_end(args);
    if (length < 0) {
        gs_fail(err, "out of memory");
        return NULL;
    }
    return text;
}

/* The C library moves a very large block by remapping its pages, so nothing is held twice. Its
 * place within a page, and so its alignment, then stays. Returns whether that was so. */
static bool remap(void **block, size_t old_bytes, double bytes, struct gs_err *err)
{
    if (old_bytes < 16 * (size_t)HUGE_PAGE || gs_expect_room(bytes - (double)old_bytes, err) < 0)
        return false;
    void *moved = realloc(*block, (size_t)bytes);

    *block = moved ? moved : *block;
    return moved && (uintptr_t)moved % CACHE_LINE == 0;
}

int gs_resize(void *pointer, size_t *capacity, uint64_t count, size_t size, bool keep,
              struct gs_err *err)
{
    /* Untouched slack costs no memory, and sizes that vary from step to step stay inside it. */
    uint64_t room = gs_max(count, count + count / 2 + 16);
    void *old;

    memcpy(&old, pointer, sizeof old);
    const bool grown =
        keep && old && remap(&old, *capacity * size, (double)room * (double)size, err);

    memcpy(pointer, &old, sizeof old);
    if (grown) {
        *capacity = room;
        return 0;
    }
    void *block = gs_alloc(room, size, err);

    if (!block && !(block = gs_alloc(room = count + count / 16, size, err)))
        return -1;
    if (keep && old)
        memcpy(block, old, *capacity * size);
    free(old);
    memcpy(pointer, &block, sizeof block);
    *capacity = room;
    return 0;
}

uint64_t gs_peak_rss(void)
{
    struct rusage usage = { 0 };

    getrusage(RUSAGE_SELF, &usage);
    return (uint64_t)usage.ru_maxrss * 1024;
}
