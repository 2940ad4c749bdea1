/* Neighbour sampling. A node's owner draws for it, keyed by its original id, so a sample does not
 * depend on how the graph is divided. */
#ifndef GS_GNN_SAMPLE_H
#define GS_GNN_SAMPLE_H

#include "base/idmap.h"
#include "gnn/draw.h"
#include "gnn/view.h"

enum { GS_MAX_LAYERS = 16 };

/* The edges that one layer aggregates over, as a list of sources for each of its targets. */
struct gs_block {
    uint32_t count;               /* of targets */
    GS_ARRAY(uint32_t) targets;   /* node numbers */
    GS_ARRAY(uint32_t) originals; /* their original ids */
    GS_ARRAY(uint64_t) offsets;

    /* In block 0: node numbers, and after the last list that of each target, with GS_DROPPED where
     * it applies. In later blocks: places among the targets of the block before, whose first
     * targets are this block's. */
    GS_ARRAY(uint32_t) sources;

    /* After gs_block_close, each list starts with its target, and none follow the lists. */
    bool closed, weighted;
    GS_ARRAY(float) weights;
};

static inline uint64_t gs_block_edges(const struct gs_block *block)
{
    return block->offsets.at[block->count];
}

/* How many of block 0's `sources` name nodes. */
static inline uint64_t gs_block_reads(const struct gs_block *block)
{
    return gs_block_edges(block) + (block->closed ? 0 : block->count);
}

static inline struct gs_lists gs_block_lists(const struct gs_block *block)
{
    return (struct gs_lists){ block->offsets.at, block->sources.at,
                              block->weighted ? block->weights.at : NULL };
}

/* Make room for the targets, their original ids and offsets, and copy `targets` if not NULL. */
GS_MUST_USE int gs_block_begin(struct gs_block *block, const uint32_t *targets, uint32_t count,
                               struct gs_err *err);

/* List the targets and then the new sources in `met`, and make the lists refer to them by place.
 * All are below `bound`. */
GS_MUST_USE int gs_block_renumber(struct gs_block *block, struct gs_idmap *met, uint64_t bound,
                                  struct gs_err *err);

void gs_block_free(struct gs_block *block);

/* Input layer first. Zeroed, it is ready to be drawn into, again and again. */
struct gs_sample {
    struct gs_block blocks[GS_MAX_LAYERS];
};

struct gs_sampler {
    const struct gs_graph_share *graph;
    uint32_t layers;
    uint32_t fan_out[GS_MAX_LAYERS]; /* input layer first; UINT32_MAX for all */

    /* Scratch, which starts zeroed. */
    struct gs_idmap met;
    struct gs_draws own, asked; /* for this rank's targets, and for those that others ask about */
    GS_ARRAY(uint32_t) foreign, foreign_places; /* the targets that other ranks own */
    struct gs_exchange exchange;
    struct gs_transfer transfer;
    struct gs_block served, received;
    GS_ARRAY(struct gs_draw_head) answers;
    GS_ARRAY(uint64_t) starts;
    uint64_t *seen; /* `n_seen` empty sets of nodes */
    uint32_t n_seen;
};

/* Collective. Draw the blocks for `count` distinct nodes, given by number. */
GS_MUST_USE int gs_sample_draw(struct gs_sampler *sampler, struct gs_sample *sample,
                               const struct gs_view *view, const uint32_t *seeds, uint32_t count,
                               uint64_t key, struct gs_err *err);

/* How many different nodes the input block names. */
GS_MUST_USE int gs_sample_inputs(struct gs_sampler *sampler, const struct gs_sample *sample,
                                 uint64_t *count, struct gs_err *err);

/* Parse a --fan-out list into the sampler's `layers` and `fan_out`. */
GS_MUST_USE int gs_sampler_configure(struct gs_sampler *sampler, const char *fan_out,
                                     struct gs_err *err);

void gs_sample_free(struct gs_sample *sample);
void gs_sampler_free(struct gs_sampler *sampler);

#endif
