/* Divides a graph into parts. */
#ifndef GS_DATA_GRAPH_PART_H
#define GS_DATA_GRAPH_PART_H

#include "data/partition.h"
#include "shard/output.h"
#include "shard/set.h"

/* Read the graph in `set`, write and commit it in parts to `out`, and report; `report` may be NULL.
 */
GS_MUST_USE int gs_graph_part(struct gs_set *set, const struct gs_part_params *params,
                              struct gs_output *out, struct gs_output *report, struct gs_err *err);

#endif
