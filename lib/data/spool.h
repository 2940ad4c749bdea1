/* A buffered scratch file, for what is too large for memory: appended to, then read. */
#ifndef GS_DATA_SPOOL_H
#define GS_DATA_SPOOL_H

#include <stdio.h>

#include "base/memory.h"

/* Zeroed, it is empty. */
struct gs_spool {
    FILE *file;
    uint64_t size;
    uint64_t next; /* where the last read ended, plus one; 0 before the first */
};

GS_MUST_USE int gs_spool_put(struct gs_spool *spool, const void *bytes, size_t size,
                             struct gs_err *err);

/* Fail, giving both sizes, unless so many more bytes can be put. */
GS_MUST_USE int gs_spool_expect(struct gs_spool *spool, double bytes, struct gs_err *err);

/* Nothing may be put after this. */
GS_MUST_USE int gs_spool_get(struct gs_spool *spool, uint64_t offset, void *bytes, size_t size,
                             struct gs_err *err);

/* Replace *digest by gs_digest of all that was put, with *digest as the seed. */
GS_MUST_USE int gs_spool_digest(struct gs_spool *spool, uint64_t *digest, struct gs_err *err);

void gs_spool_free(struct gs_spool *spool);

#endif
