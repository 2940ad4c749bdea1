/* fedround: a federated run from its settings to its model. */
#ifndef GS_FED_TRAIN_H
#define GS_FED_TRAIN_H

#include "fed/settings.h"

/* Collective, and joins the job. `s` has passed gs_fed_check; `opts` is the table that filled it,
 * for logs and models to record. On one kind of processor, equal data and settings give equal
 * bytes, whatever the ranks, the threads and the stops on the way. */
GS_MUST_USE int gs_fed_train(struct gs_fed_settings *s, struct gs_opt *opts, struct gs_err *err);

#endif
