/* Divides a graph into parts. */
#ifndef GS_PARTITION_GRAPH_H
#define GS_PARTITION_GRAPH_H

#include "dataset/graph.h"
#include "partition/partition.h"
#include "partition/report.h"
#include "shard/set.h"

/* The memory that a cut needs besides the graph; and the most that buffers take, as more would gain
 * little. METIS comes on top. */
enum { GS_CUT_BYTES_PER_NODE = 13 + GS_STREAM_BYTES_PER_NODE, GS_CUT_SPARE = 64 << 20 };

/* Each node's part, and how good that is. */
struct gs_graph_cut {
    uint32_t *part_of;
    struct gs_part_report report;
    struct gs_part_figure
        figures[3 + GS_MAX_TYPES]; /* nodes, their in-edges, training nodes, each type */
    char names[GS_MAX_TYPES][sizeof "nodes." + GS_TYPE_NAME_SIZE];
    uint64_t *counts;
};

/* Needs only the graph's edges and split. Free the cut even after failure. */
GS_MUST_USE int gs_graph_cut(struct gs_graph_cut *cut, const struct gs_graph *graph,
                             const struct gs_part_params *params, struct gs_err *err);
void gs_graph_cut_free(struct gs_graph_cut *cut);

/* Read the graph in `set`, write and commit it in parts to `out`, and report; `report` may be NULL.
 */
GS_MUST_USE int gs_graph_part(struct gs_set *set, const struct gs_part_params *params,
                              struct gs_output *out, struct gs_output *report, struct gs_err *err);

#endif
