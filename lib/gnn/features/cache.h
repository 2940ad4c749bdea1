/* The other ranks' rows that a rank reads without asking: all of those that it shares memory with,
 * and copies of the remote ones that its samples will name most often. Features never change, so
 * the choice is made once, from the graph, and can change traffic but no result. */
#ifndef GS_GNN_FEATURES_CACHE_H
#define GS_GNN_FEATURES_CACHE_H

#include "base/bits.h"
#include "comm/shared.h"
#include "gnn/features/demand.h"
#include "kernel/kernel.h"

struct gs_cache_params {
    uint64_t size; /* in bytes, the index included; the same on all ranks */
    struct gs_demand_params demand;
};

#define GS_NO_CACHE ((struct gs_cache_params){ 0 })

/* Zeroed, it is empty. */
struct gs_cache {
    struct gs_shared_table shared; /* by number */
    uint32_t count;                /* of copies */
    struct gs_numbered_set nodes;  /* by number; a node's place among them is that of its row */
};

/* The most rows that it will hold. */
uint32_t gs_cache_capacity(const struct gs_graph_share *graph, struct gs_cache_params params,
                           size_t row_size);

/* Collective. `table` has the own nodes' rows; the copies go into the space after them, or
 * after the shared rows if the caller has opened those. */
GS_MUST_USE int gs_cache_fill(struct gs_cache *cache, const struct gs_graph_share *graph,
                              struct gs_cache_params params, void *table, size_t row_size,
                              struct gs_err *err);

/* `first` plus the place of a node's row, or `otherwise` if it has none. Which of the two cannot be
 * predicted, and takes no branch. */
static inline uint32_t gs_cache_place(const struct gs_cache *cache, uint32_t number, uint32_t first,
                                      uint32_t otherwise)
{
    if (cache->count == 0)
        return otherwise;
    const uint32_t place = first + gs_numbered_set_place(&cache->nodes, number);

    return otherwise + gs_bit(cache->nodes.words, number) * (place - otherwise);
}

void gs_cache_free(struct gs_cache *cache);

#endif
