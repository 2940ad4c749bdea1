/* gtrain: the loop over epochs and steps. */
#ifndef GS_GNN_TRAIN_H
#define GS_GNN_TRAIN_H

#include "gnn/settings.h"

/* Joins the job: pass the result to gs_comm_finish. `opts` is the table that points into
 * `settings`, whose unset values are filled in once the graph is known. */
GS_MUST_USE int gs_gnn_train(struct gs_gnn_settings *settings, const struct gs_opt *opts,
                             struct gs_err *err);

#endif
