/* gtrain: the loop over epochs and steps. */
#ifndef GS_GNN_TRAIN_H
#define GS_GNN_TRAIN_H

#include "gnn/settings.h"

/* Joins the job: pass the result to gs_comm_finish. Settings that are unset get their values. */
GS_MUST_USE int gs_gnn_train(struct gs_gnn_settings *settings, struct gs_err *err);

#endif
