/* gexport for knowledge-graph models. */
#ifndef GS_KGE_EXPORT_H
#define GS_KGE_EXPORT_H

#include "shard/output.h"
#include "shard/set.h"

/* Write the tables and names of a model or checkpoint into a folder. With a `dataset`, it is
 * DGL-KE's model folder for a data set of that name. The output still has to be committed. */
GS_MUST_USE int gs_kge_export(struct gs_output *out, struct gs_set *set, const char *dataset,
                              struct gs_err *err);

#endif
