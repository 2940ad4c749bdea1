/* A block holds the edges of one relation that one layer aggregates over, as a list of sources
 * for each target. */
#ifndef GS_GNN_SAMPLE_BLOCK_H
#define GS_GNN_SAMPLE_BLOCK_H

#include "base/idmap.h"
#include "dataset/graph_types.h"
#include "kernel/operands.h"
#include "tensor/buffer.h"

/* Added to the number of a node whose features count as zero. */
#define GS_DROPPED (UINT32_C(1) << 31)

enum { GS_MAX_LAYERS = 16 };

/* What a kind of layer wants of its lists. D counts a node's neighbours and one self-loop. */
struct gs_edge_rule {
    bool self_loops; /* each list starts with its target, and names it nowhere else */
    bool unbiased;   /* with those: a neighbour's weight is the number that it was drawn for */
    bool normalized; /* with those: every weight is divided by sqrt(D_u D_v) */
};

/* A block as operations see it, in buffers. */
struct gs_subgraph {
    size_t targets, edges;
    struct gs_lists lists;
    const uint32_t *selves; /* the targets' own rows; NULL if those come first, in float32 */
    const uint32_t *ids;    /* their original ids, which key dropout */
};

struct gs_block {
    uint32_t count;               /* of targets */
    GS_ARRAY(uint32_t) targets;   /* node numbers */
    GS_ARRAY(uint32_t) originals; /* their original ids */
    GS_ARRAY(uint64_t) offsets;

    /* In block 0: node numbers, and after the last list that of each target, with GS_DROPPED where
     * it applies. In later blocks: places among the previous layer's targets of the
     * source type, which start with this layer's targets of that type. */
    GS_ARRAY(uint32_t) sources;

    bool weighted;
    GS_ARRAY(float) weights;

    struct gs_subgraph subgraph;
    GS_BUFFER(uint64_t) spare_offsets;
    GS_BUFFER(uint32_t) spare_sources, spare_ids;
    GS_BUFFER(float) spare_weights;

    /* Only from a resident sampler: the nodes whose places the lists hold, if they hold places. */
    GS_BUFFER(uint32_t) listed;
    size_t n_listed;
};

static inline uint64_t gs_block_edges(const struct gs_block *block)
{
    return block->offsets.at[block->count];
}

/* How many of block 0's `sources` name nodes. */
static inline uint64_t gs_block_reads(const struct gs_block *block)
{
    return gs_block_edges(block) + block->count;
}

/* Reserve the targets, their original ids and offsets, and copy `targets` if not NULL. */
GS_MUST_USE int gs_block_begin(struct gs_block *block, const uint32_t *targets, uint32_t count,
                               struct gs_err *err);

/* For one layer's blocks into the types whose bits are in `reach`: list each type's targets and
 * then its new sources in met[type], and make the lists refer to them by place. All are below
 * `bound`. */
GS_MUST_USE int gs_blocks_renumber(struct gs_block *blocks, const struct gs_graph_types *types,
                                   uint64_t reach, struct gs_idmap *met, uint64_t bound,
                                   struct gs_err *err);

/* Set `subgraph`, once the sources are places among rows. */
GS_MUST_USE int gs_block_upload(struct gs_block *block, bool is_input, struct gs_err *err);

void gs_block_free(struct gs_block *block);

/* Zeroed, it is ready to be drawn into, again and again. */
struct gs_gnn_sample {
    struct gs_block *blocks; /* [layers][relations], input layer first; some may be unused */
    size_t count;
};

GS_MUST_USE int gs_gnn_sample_reserve(struct gs_gnn_sample *sample, size_t blocks,
                                      struct gs_err *err);

/* About how many bytes its blocks fill on the host. */
uint64_t gs_gnn_sample_size(const struct gs_gnn_sample *sample);

void gs_gnn_sample_free(struct gs_gnn_sample *sample);

#endif
