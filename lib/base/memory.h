/* Allocation with checked sizes. Everything here is released with free(). */
#ifndef GS_BASE_MEMORY_H
#define GS_BASE_MEMORY_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include "base/error.h"

#define GS_COUNT(array) (sizeof(array) / sizeof *(array))

/* `count` items of `size` bytes, aligned to a cache line; large blocks ask for huge pages.
 * Returns NULL only on failure, even for a count of 0. */
GS_MUST_USE void *gs_alloc(uint64_t count, uint64_t size, struct gs_err *err);
GS_MUST_USE void *gs_zalloc(uint64_t count, uint64_t size, struct gs_err *err);

/* Free several blocks, for the destructors of structs with many arrays. */
#define GS_FREE(...) gs_free_all((void *[]){ __VA_ARGS__ }, GS_COUNT(((void *[]){ __VA_ARGS__ })))
static inline void gs_free_all(void *const *blocks, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(blocks[i]);
}

GS_MUST_USE char *gs_strdup(const char *text, struct gs_err *err);
GS_MUST_USE GS_PRINTF(2) char *gs_format(struct gs_err *err, const char *fmt, ...);
GS_MUST_USE char *gs_vformat(struct gs_err *err, const char *fmt, va_list args);

/* An array that grows and never shrinks, so a loop that reuses one soon stops allocating.
 * Zeroed, it is empty. */
#define GS_ARRAY(type)                                                                             \
    struct {                                                                                       \
        type *at;                                                                                  \
        size_t capacity;                                                                           \
    }

/* Make room for `count` items, yielding 0 or -1. gs_grow keeps the contents, gs_reserve need not.
 */
#define gs_grow(array, count, err) GS_RESIZE(array, count, true, err)
#define gs_reserve(array, count, err) GS_RESIZE(array, count, false, err)

/* Put an item after the first *count, and count it. */
#define gs_push(array, count, err, ...)                                                            \
    (gs_grow(array, *(count) + (size_t)1, err) < 0                                                 \
         ? -1                                                                                      \
         : ((array)->at[(*(count))++] = (__VA_ARGS__), 0))

#define GS_RESIZE(a, count, keep, err)                                                             \
    ((a)->at && (count) <= (a)->capacity                                                           \
         ? 0                                                                                       \
         : gs_resize(&(a)->at, &(a)->capacity, count, sizeof *(a)->at, keep, err))
GS_MUST_USE int gs_resize(void *pointer, size_t *capacity, uint64_t count, size_t size, bool keep,
                          struct gs_err *err);

/* The capacity that an array gets when it has to hold `count` items. */
uint64_t gs_capacity_for(uint64_t count, size_t size);

static inline uint64_t gs_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t gs_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t gs_ceil_div(uint64_t a, uint64_t b)
{
    return a / b + (a % b != 0);
}

/* Where piece `i` starts when `total` items are cut into `pieces` near-equal pieces. */
static inline uint64_t gs_piece_start(uint64_t total, uint32_t pieces, uint32_t i)
{
    return total / pieces * i + total % pieces * i / pieces;
}

/* The most memory that this process has held, in bytes. */
uint64_t gs_peak_rss(void);

#endif
