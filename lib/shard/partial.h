/* The hidden file or flat folder in which an output is written, beside its target. A signal that
 * ends the process removes it first. After KILL, the next writer of the same target does. */
#ifndef GS_SHARD_PARTIAL_H
#define GS_SHARD_PARTIAL_H

#include "base/error.h"

struct gs_partial {
    char *target, *parent; /* the output's path with links followed, and its folder */
    char *path;
    char *earlier; /* where what was at the target waits while the output takes its place */

    struct gs_partial *next; /* of those that a signal removes */
};

/* Choose the names. Nothing is made. Free it even after failure; until then it must not move. */
GS_MUST_USE int gs_partial_init(struct gs_partial *p, const char *output, struct gs_err *err);
void gs_partial_free(struct gs_partial *p);

/* Remove, as far as possible, what writers of the same target have left: those of this machine
 * that have ended, and others that have written nothing for a week. */
void gs_partial_sweep(const struct gs_partial *p);

/* While `defer` holds, such a signal waits, so that the renames of a commit are all made. */
void gs_partial_defer_signals(bool defer);

#endif
