#include "gnn/sample/block.h"

#include <string.h>

int gs_block_begin(struct gs_block *b, const uint32_t *targets, uint32_t count, struct gs_err *err)
{
    if (gs_reserve(&b->targets, count, err) < 0 || gs_reserve(&b->originals, count, err) < 0 ||
        gs_reserve(&b->offsets, count + UINT64_C(1), err) < 0)
        return -1;
    b->count = count;
    b->weighted = false;
    b->offsets.at[0] = 0;
    if (targets)
        memcpy(b->targets.at, targets, count * sizeof *targets);
    return 0;
}

int gs_blocks_renumber(struct gs_block *blocks, const struct gs_graph_types *t, uint64_t reach,
                       struct gs_idmap *met, uint64_t bound, struct gs_err *err)
{
    const struct gs_block *targets[GS_MAX_TYPES] = { 0 };
    uint64_t edges[GS_MAX_TYPES] = { 0 };

    for (uint32_t r = 0; r < t->n_relations; r++)
        if (reach >> t->relations[r].destination & 1) {
            targets[t->relations[r].destination] = &blocks[r];
            edges[t->relations[r].source] += gs_block_edges(&blocks[r]);
        }
    for (uint32_t k = 0; k < t->n_types; k++) {
        const uint32_t count = targets[k] ? targets[k]->count : 0;

        if (gs_idmap_reset_below(&met[k], gs_min(count + edges[k], bound), bound, err) < 0)
            return -1;
        if (count)
            gs_idmap_add_distinct(&met[k], targets[k]->targets.at, count);
    }
    for (uint32_t r = 0; r < t->n_relations; r++)
        if (reach >> t->relations[r].destination & 1)
            gs_idmap_add_all(&met[t->relations[r].source], blocks[r].sources.at,
                             gs_block_edges(&blocks[r]), ~GS_DROPPED);
    return 0;
}

int gs_block_upload(struct gs_block *b, bool is_input, struct gs_err *err)
{
    struct gs_subgraph *g = &b->subgraph;

    *g = (struct gs_subgraph){ .targets = b->count, .edges = gs_block_edges(b) };
    if (!(g->lists.offsets =
              gs_on_backend(&b->spare_offsets, b->offsets.at, g->targets + 1, err)) ||
        !(g->lists.items = gs_on_backend(&b->spare_sources, b->sources.at,
                                         is_input ? gs_block_reads(b) : g->edges, err)) ||
        !(g->ids = gs_on_backend(&b->spare_ids, b->originals.at, g->targets, err)) ||
        (b->weighted &&
         !(g->lists.weights = gs_on_backend(&b->spare_weights, b->weights.at, g->edges, err))))
        return -1;
    g->selves = is_input ? g->lists.items + g->edges : NULL;
    return 0;
}

void gs_block_free(struct gs_block *b)
{
    free(b->weights.at);
    free(b->targets.at);
    free(b->originals.at);
    free(b->offsets.at);
    free(b->sources.at);
    GS_BUFFERS_FREE(b->spare_offsets.at, b->spare_sources.at, b->spare_ids.at, b->spare_weights.at,
                    b->listed.at);
}

int gs_gnn_sample_reserve(struct gs_gnn_sample *sample, size_t blocks, struct gs_err *err)
{
    if (!sample->blocks && !(sample->blocks = gs_zalloc(blocks, sizeof *sample->blocks, err)))
        return -1;
    sample->count = blocks;
    return 0;
}

uint64_t gs_gnn_sample_size(const struct gs_gnn_sample *sample)
{
    uint64_t size = 0;

    for (const struct gs_block *b = sample->blocks; b < sample->blocks + sample->count; b++)
        if (b->count)
            size += b->count * (2 * sizeof *b->targets.at + sizeof *b->offsets.at) +
                    gs_block_reads(b) * (sizeof *b->sources.at + b->weighted * sizeof(float));
    return size;
}

void gs_gnn_sample_free(struct gs_gnn_sample *sample)
{
    for (size_t i = 0; i < sample->count; i++)
        gs_block_free(&sample->blocks[i]);
    free(sample->blocks);
}
