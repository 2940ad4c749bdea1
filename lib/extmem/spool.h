/* A long array of bytes that need not fit in memory: appended to, then read. Its end is in a
 * buffer, and the rest in a nameless file in $TMPDIR, which is made when the buffer overflows. */
#ifndef GS_EXTMEM_SPOOL_H
#define GS_EXTMEM_SPOOL_H

#include <string.h>

#include "base/memory.h"
#include "shard/record.h"

/* Zeroed, it is empty. */
struct gs_spool {
    uint64_t size;
    uint64_t stored; /* so many bytes are in the file or record, and the others in `tail` */
    char *tail;
    size_t capacity; /* of `tail`; 0 if that is not the spool's own */
    bool has_file;
    int fd;

    const struct gs_record *record;
    uint64_t offset; /* in its data */
};

/* Spools that only stand for bytes that lie elsewhere, to be read while those last. */
struct gs_spool gs_spool_of_memory(const void *bytes, uint64_t size);
GS_MUST_USE int gs_spool_of_tensor(struct gs_spool *spool, const struct gs_record *record,
                                   struct gs_tensor want, struct gs_err *err);

/* Fail, giving both sizes, unless $TMPDIR has room for so many more bytes. */
GS_MUST_USE int gs_spool_expect(struct gs_spool *spool, double bytes, struct gs_err *err);

/* Prepare an empty spool for so many bytes. If they are a small share of *spare, they are taken
 * from that and stay in memory. */
GS_MUST_USE int gs_spool_plan(struct gs_spool *spool, double bytes, uint64_t *spare,
                              struct gs_err *err);

/* Append bytes. The first function is the slow path of the second. */
GS_MUST_USE int gs_spool_overflow(struct gs_spool *spool, const void *bytes, size_t size,
                                  struct gs_err *err);

GS_MUST_USE static inline int gs_spool_put(struct gs_spool *spool, const void *bytes, size_t size,
                                           struct gs_err *err)
{
    const uint64_t used = spool->size - spool->stored;

    if (size == 0 || used + size > spool->capacity)
        return gs_spool_overflow(spool, bytes, size, err);
    memcpy(spool->tail + used, bytes, size);
    spool->size += size;
    return 0;
}

/* Make an empty spool so long, for gs_spool_set to fill in any order. */
GS_MUST_USE int gs_spool_extend(struct gs_spool *spool, uint64_t size, struct gs_err *err);

/* Read or replace bytes that are there. Each call may go to the file; a window does not. */
GS_MUST_USE int gs_spool_get(const struct gs_spool *spool, uint64_t offset, void *bytes,
                             size_t size, struct gs_err *err);
GS_MUST_USE int gs_spool_set(struct gs_spool *spool, uint64_t offset, const void *bytes,
                             size_t size, struct gs_err *err);

/* Replace *digest by gs_digest of all the bytes, with *digest as the seed. */
GS_MUST_USE int gs_spool_digest(const struct gs_spool *spool, uint64_t *digest, struct gs_err *err);

/* Turn the spool into an array for the caller to free, or NULL. */
GS_MUST_USE void *gs_spool_take(struct gs_spool *spool, struct gs_err *err);

void gs_spool_free(struct gs_spool *spool);

/* A buffered reader of a spool, which must not change meanwhile. Reads may have any size, and are
 * fast if their offsets mostly ascend. */
struct gs_window {
    struct gs_spool spool;
    size_t ahead;

    const char *bytes; /* those from `first` to `end` */
    uint64_t first, end;
    GS_ARRAY(char) buffer;
};

/* The window reads `ahead` bytes at a time, or a default amount if that is 0. */
static inline struct gs_window gs_window_init(struct gs_spool spool, size_t ahead)
{
    return (struct gs_window){ .spool = spool, .ahead = ahead };
}

/* The slow path of gs_window_at. */
GS_MUST_USE const void *gs_window_move(struct gs_window *window, uint64_t offset, size_t size,
                                       struct gs_err *err);

/* These bytes, until the next call; or NULL. Items of one type keep their alignment. */
GS_MUST_USE static inline const void *gs_window_at(struct gs_window *window, uint64_t offset,
                                                   size_t size, struct gs_err *err)
{
    if (window->bytes && offset >= window->first && offset + size <= window->end)
        return window->bytes + (offset - window->first);
    return gs_window_move(window, offset, size, err);
}

/* Likewise item `index` of an array of this type. */
#define gs_window_item(window, type, index, err)                                                   \
    ((const type *)gs_window_at(window, (index) * sizeof(type), sizeof(type), err))

/* Likewise, copied to `to`. */
static inline int gs_window_copy(struct gs_window *window, uint64_t offset, void *to, size_t size,
                                 struct gs_err *err)
{
    const void *bytes = gs_window_at(window, offset, size, err);

    return bytes ? (memcpy(to, bytes, size), 0) : -1;
}

void gs_window_free(struct gs_window *window);

#endif
