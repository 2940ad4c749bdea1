/* With --average, steps move an iterate x, and the model is a running mean of it. At step t, the
 * mean m that was last updated at step s becomes
 *
 *     m = (1 - a) m + a x        a = min(1, 4 (t - s) / t)
 *
 * This is Shamir and Zhang's polynomial decay: step t counts as t^3, so the mean looks a fifth of
 * the run back, whatever its length. It removes noise as a falling rate would, but at every step.
 *
 * The steps of the updates do not depend on the run's length, so a run that is made longer has the
 * bytes of one that was long from the start. */
#ifndef GS_KGE_TRAIN_AVERAGE_H
#define GS_KGE_TRAIN_AVERAGE_H

#include "kge/tables.h"
#include "kge/train/streams.h"

struct gs_kge_average {
    const struct gs_kge_tables *mean; /* NULL without --average */
    struct gs_kge_tables iterate;     /* the model's tables, if need be with values of their own */
    const struct gs_kge_streams *streams;
    uint64_t interval, updated; /* in steps */
};

/* Keeps `model`, which must have its accumulators, and `streams`. Free the average even after
 * failure. */
GS_MUST_USE int gs_kge_average_init(struct gs_kge_average *a, const struct gs_kge_tables *model,
                                    const struct gs_kge_streams *streams, bool wanted,
                                    uint64_t interval, struct gs_err *err);
void gs_kge_average_free(struct gs_kge_average *a);

GS_MUST_USE int gs_kge_average_register(struct gs_kge_average *a, struct gs_state *state,
                                        struct gs_err *err);

/* The model has been given its first values: start the iterate there. */
void gs_kge_average_restart(struct gs_kge_average *a);

/* The step after `done` at which an update is due. */
uint64_t gs_kge_average_due(const struct gs_kge_average *a, uint64_t done);

/* Call this at those steps, and wherever the model is needed. */
void gs_kge_average_update(struct gs_kge_average *a, uint64_t done);

#endif
