/* Neighbour sampling. A node's owner draws for it, keyed by its original id, so a sample does not
 * depend on how the graph is divided. */
#ifndef GS_GNN_SAMPLE_H
#define GS_GNN_SAMPLE_H

#include "base/idmap.h"
#include "gnn/view.h"

enum { GS_MAX_LAYERS = 16 };

/* In place of a node's number: one whose features count as zero. */
#define GS_DROPPED UINT32_MAX

/* The edges that one layer aggregates over, as a list of sources for each of its targets. */
struct gs_block {
    uint32_t count;               /* of targets */
    GS_ARRAY(uint32_t) targets;   /* node numbers */
    GS_ARRAY(uint32_t) originals; /* their original ids */
    GS_ARRAY(uint64_t) offsets;

    /* In block 0: node numbers or GS_DROPPED, and after the last list the same for each target.
     * In later blocks: places among the targets of the block before, whose first targets are this
     * block's. */
    GS_ARRAY(uint32_t) sources;
};

static inline uint64_t gs_block_edges(const struct gs_block *block)
{
    return block->offsets.at[block->count];
}

/* Input layer first. Zeroed, it is ready to be drawn into, again and again. */
struct gs_sample {
    struct gs_block blocks[GS_MAX_LAYERS];
    float scale; /* of the input features */
};

/* What an owner says about a node before it sends the list. */
struct gs_draw_head {
    uint32_t original, self, count;
};

struct gs_sampler {
    const struct gs_graph_share *graph;
    uint32_t layers;
    uint32_t fan_out[GS_MAX_LAYERS]; /* input layer first; UINT32_MAX for all */

    /* Scratch, which starts zeroed. */
    struct gs_idmap met;
    struct gs_exchange exchange;
    struct gs_block served, received;
    GS_ARRAY(struct gs_draw_head) heads, answers;
    GS_ARRAY(uint64_t) starts;
};

/* Collective. Draw the blocks for `count` distinct nodes, given by number. */
GS_MUST_USE int gs_sample_draw(struct gs_sampler *sampler, struct gs_sample *sample,
                               const struct gs_view *view, const uint32_t *seeds, uint32_t count,
                               uint64_t key, struct gs_err *err);

/* A uniform subset of `count` distinct places below `degree`, where count < degree. */
void gs_choose(uint32_t *places, uint32_t count, uint32_t degree, uint64_t key);

void gs_sample_free(struct gs_sample *sample);
void gs_sampler_free(struct gs_sampler *sampler);

#endif
