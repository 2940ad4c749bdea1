/* Assigns the nodes of any undirected graph to parts. */
#ifndef GS_PARTITION_PARTITION_H
#define GS_PARTITION_PARTITION_H

#include "partition/problem.h"

#define GS_PART_METHODS "auto|metis|stream|random"
enum gs_part_method { GS_PART_AUTO, GS_PART_METIS, GS_PART_STREAM, GS_PART_RANDOM };

enum { GS_STREAM_BYTES_PER_NODE = 48 }; /* if each level of streaming only halves the nodes */

struct gs_part_params {
    uint32_t parts;
    uint32_t method; /* enum gs_part_method */
    uint64_t seed;
    bool balance_edges, balance_train;

    /* If not NULL, the part of each node, to be checked and used as it is. */
    const uint32_t *assignment;
    uint64_t n_assigned;
    const char *assignment_name;
};

/* Fill part_of[nodes]. Equal input and an equal method give an equal result; GS_PART_AUTO is METIS
 * where that fits, and else says that it streams. Unless an assignment says so, no part is empty.
 */
GS_MUST_USE int gs_partition(uint32_t *part_of, const struct gs_part_problem *problem,
                             const struct gs_part_params *params, struct gs_err *err);

#endif
