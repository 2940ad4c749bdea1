/* Models that a run writes along the way. */
#ifndef GS_RUN_SNAPSHOT_H
#define GS_RUN_SNAPSHOT_H

#include "run/run.h"

/* Collective. Write the present weights to `path`, as a model like the run's own. */
GS_MUST_USE int gs_run_write_snapshot(const struct gs_run *run, const char *path,
                                      struct gs_err *err);

#endif
