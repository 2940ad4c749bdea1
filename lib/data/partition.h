/* Assigns the nodes of any undirected graph to parts. */
#ifndef GS_DATA_PARTITION_H
#define GS_DATA_PARTITION_H

#include "base/memory.h"

enum gs_part_method { GS_PART_METIS, GS_PART_RANDOM };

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

struct gs_part_problem {
    uint32_t nodes;
    const uint64_t *offsets;    /* [nodes + 1] */
    const uint32_t *neighbours; /* symmetric, without loops or repeats */

    /* Besides the number of nodes, balance these. Either may be NULL. */
    const uint64_t *load_offsets; /* node v brings load_offsets[v + 1] - load_offsets[v] */
    const uint8_t *marked;        /* the number of nodes for which this is not 0 */
};

/* Fill part_of[nodes]. Equal input gives an equal result. Unless an assignment says so, no part
 * is empty. */
GS_MUST_USE int gs_partition(uint32_t *part_of, const struct gs_part_problem *problem,
                             const struct gs_part_params *params, struct gs_err *err);

#endif
