/* Inputs and outputs of a job with several ranks. All of these are collective. */
#ifndef GS_COMM_IO_H
#define GS_COMM_IO_H

#include "shard/output.h"
#include "shard/set.h"

/* Open a set of one of the '|'-separated `kinds` on every rank. Rank 0 opens its first part, and
 * tells the others which set to expect; in a folder they have opened no file yet. */
GS_MUST_USE int gs_comm_open_set(struct gs_set **set, const char *path, const char *kinds,
                                 struct gs_err *err);

/* Open an output on rank 0. On the others *out is NULL. */
GS_MUST_USE int gs_comm_open_output(struct gs_output **out, const char *path,
                                    enum gs_output_type type, struct gs_err *err);

#endif
