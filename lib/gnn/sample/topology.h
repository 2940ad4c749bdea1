/* A rank's nodes by type, and its edges by relation, where operations can read them. A graph
 * without types is the case of one of each, and then nothing is copied. */
#ifndef GS_GNN_SAMPLE_TOPOLOGY_H
#define GS_GNN_SAMPLE_TOPOLOGY_H

#include "dataset/graph_share.h"
#include "kernel/operands.h"
#include "tensor/buffer.h"

/* The own nodes of one type. Whatever is kept by type has a row for each, in order of index. */
struct gs_own_nodes {
    const struct gs_graph_share *graph;
    uint32_t type, count;
    const uint32_t *indices, *rows; /* by row and by index; NULL if the two are the same */
};

static inline uint32_t gs_own_index(const struct gs_own_nodes *nodes, size_t row)
{
    return nodes->indices ? nodes->indices[row] : (uint32_t)row;
}

static inline uint32_t gs_own_row(const struct gs_own_nodes *nodes, uint32_t index)
{
    return nodes->rows ? nodes->rows[index] : index;
}

struct gs_topology {
    struct gs_graph_share *share;
    const struct gs_graph_types *types;
    struct gs_own_nodes nodes[GS_MAX_TYPES];

    /* Own node v's edges of relation r are list v * stride + slots[r], in order of time if they
     * have one. The first relation into each type has slot 0. */
    uint32_t stride;
    uint8_t slots[GS_MAX_RELATIONS_OF_GRAPH];
    struct gs_lists host_in;

    /* These are in buffers. `by_node` has each node's lists joined, and no weights. */
    struct gs_lists in, by_node;
    const int64_t *times;
    const uint64_t *first_edges;
    const uint32_t *originals;

    /* A device has the entire graph and its features, and so draws the samples too. Otherwise the
     * host does. Set this before making a view. */
    bool resident;

    uint32_t *indices, *rows;
    uint64_t *offsets;
    GS_BUFFER(uint64_t) spare_offsets, spare_node_offsets, spare_first_edges;
    GS_BUFFER(uint32_t) spare_sources, spare_originals;
    GS_BUFFER(float) spare_weights;
    GS_BUFFER(int64_t) spare_times;
};

static inline uint64_t gs_topology_list(const struct gs_topology *t, uint32_t v, uint32_t relation)
{
    return (uint64_t)v * t->stride + t->slots[relation];
}

/* Keeps `share`, and sorts its edges by time. Free the topology even after failure. */
GS_MUST_USE int gs_topology_init(struct gs_topology *topology, struct gs_graph_share *share,
                                 struct gs_err *err);
void gs_topology_free(struct gs_topology *topology);

#endif
