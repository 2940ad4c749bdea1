/* A run's copy of the weights that validated best. What trainers call is in run.h. */
#ifndef GS_RUN_BEST_H
#define GS_RUN_BEST_H

#include "run/run.h"

/* Make room for it: a model's worth in run->best, and part of every checkpoint. */
GS_MUST_USE int gs_run_add_best(struct gs_run *run, struct gs_err *err);

void gs_run_free_best(struct gs_run *run);

#endif
