/* Each layer's targets are the first of the layer before, so a node has one place in all layers.
 * Its distance is the fewest hops from it to a wanted seed. The layer that is h from the output
 * needs the lists of the nodes within h hops. */
#include "gnn/sample/prune.h"

#include <string.h>

/* The distances of nodes that reach no wanted seed. */
enum { UNWANTED_SEED = UINT8_MAX - 1, REMOVED };

static void compact(struct gs_block *b, const uint8_t *distances, uint32_t hops, bool self_loops,
                    bool is_input)
{
    const uint32_t *selves = b->sources.at + gs_block_edges(b), count = b->count;
    uint64_t from = 0, edges = 0;

    b->count = 0;
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t end = b->offsets.at[i + 1],
                       length = distances[i] <= hops ? end - from : self_loops;

        if (distances[i] != REMOVED) {
            memmove(b->sources.at + edges, b->sources.at + from, length * sizeof *b->sources.at);
            if (b->weighted)
                memmove(b->weights.at + edges, b->weights.at + from,
                        length * sizeof *b->weights.at);
            b->targets.at[b->count] = b->targets.at[i];
            b->originals.at[b->count] = b->originals.at[i];
            b->offsets.at[++b->count] = edges += length;
        }
        from = end;
    }
    for (uint32_t i = 0; is_input && i < count; i++)
        if (distances[i] != REMOVED)
            b->sources.at[edges++] = selves[i];
}

static uint32_t count_targets(const struct gs_pruner *p, const struct gs_block *blocks,
                              uint32_t type)
{
    for (uint32_t r = 0; r < p->types->n_relations; r++)
        if (p->types->relations[r].destination == type)
            return blocks[r].count;
    return 0;
}

static void reach_sources(uint8_t *sources, const uint8_t *targets, const struct gs_block *b,
                          uint8_t hops)
{
    for (uint32_t i = 0; i < b->count; i++)
        for (uint64_t e = b->offsets.at[i]; targets[i] <= hops && e < b->offsets.at[i + 1]; e++)
            sources[b->sources.at[e]] = (uint8_t)gs_min(sources[b->sources.at[e]], hops + 1U);
}

/* Give the nodes their distances, and the places that they will have. */
static int measure(struct gs_pruner *p, const struct gs_gnn_sample *sample, const uint8_t *wanted,
                   struct gs_err *err)
{
    const struct gs_graph_types *t = p->types;
    const struct gs_block *blocks = sample->blocks + sample->count - t->n_relations;
    const uint32_t type = p->target->types[0], seeds = count_targets(p, blocks, type);
    uint32_t counts[GS_MAX_TYPES];

    for (uint32_t k = 0; k < t->n_types; k++) {
        counts[k] = count_targets(p, sample->blocks, k);
        if (gs_reserve(&p->distances[k], counts[k], err) < 0 ||
            gs_reserve(&p->places[k], counts[k], err) < 0)
            return -1;
        memset(p->distances[k].at, REMOVED, counts[k]);
    }
    for (uint32_t i = 0; i < seeds; i++)
        p->distances[type].at[i] = wanted[i] ? 0 : UNWANTED_SEED;
    for (uint8_t hops = 0; blocks > sample->blocks; hops++, blocks -= t->n_relations)
        for (uint32_t r = 0; r < t->n_relations; r++)
            reach_sources(p->distances[t->relations[r].source].at,
                          p->distances[t->relations[r].destination].at, &blocks[r], hops);
    for (uint32_t k = 0; k < t->n_types; k++)
        for (uint32_t i = 0, place = 0; i < counts[k]; place += p->distances[k].at[i++] != REMOVED)
            p->places[k].at[i] = place;
    return 0;
}

int gs_sample_prune(struct gs_pruner *p, struct gs_gnn_sample *sample, const uint8_t *wanted,
                    struct gs_err *err)
{
    const struct gs_graph_types *t = p->types;

    if (measure(p, sample, wanted, err) < 0)
        return -1;
    for (size_t i = 0; i < sample->count; i++) {
        const struct gs_relation *relation = &t->relations[i % t->n_relations];
        const uint32_t hops = (uint32_t)((sample->count - 1 - i) / t->n_relations);
        const bool is_input = i < t->n_relations;
        struct gs_block *b = &sample->blocks[i];

        if (!(gs_target_reach(p->target, t, hops) >> relation->destination & 1))
            continue;
        compact(b, p->distances[relation->destination].at, hops, p->self_loops, is_input);
        for (uint64_t e = 0; !is_input && e < gs_block_edges(b); e++)
            b->sources.at[e] = p->places[relation->source].at[b->sources.at[e]];
        if (gs_block_upload(b, is_input, err) < 0)
            return -1;
    }
    return 0;
}

void gs_pruner_free(struct gs_pruner *p)
{
    for (size_t k = 0; k < GS_MAX_TYPES; k++)
        GS_FREE(p->distances[k].at, p->places[k].at);
}
