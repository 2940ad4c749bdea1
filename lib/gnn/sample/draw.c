#include "gnn/sample/draw.h"

#include "base/threads.h"
#include "comm/comm.h"
#include "tensor/sampling.h"

/* Few enough nodes that the edges which they prefetch are still in cache when they are read. */
enum { TILE = 128 };

enum { GROUP = GS_SUBSETS, AHEAD = 24 }; /* nodes */

static uint32_t name_of(const struct gs_draw_rule *r, uint32_t index)
{
    const uint32_t number = gs_graph_number(r->graph, index);

    return r->kept ? number | (r->kept[index] ? 0 : GS_DROPPED) : number;
}

/* Likewise for many, in loops without branches. On one rank, indices are numbers already. */
static void name_all(const struct gs_draw_rule *r, uint32_t *nodes, uint64_t count)
{
    enum { RUN = 2048 };
    const uint8_t *kept = r->kept;

    for (uint64_t n; count > 0; nodes += n, count -= n) {
        uint8_t flags[RUN];

        n = gs_min(count, RUN);
        if (kept)
            for (uint64_t i = 0; i < n; i++)
                flags[i] = kept[nodes[i]];
        if (gs_ranks() > 1)
            gs_graph_numbers(r->graph, nodes, n);
        if (!kept)
            continue;
#pragma omp simd
        for (uint64_t i = 0; i < n; i++)
            nodes[i] |= (flags[i] ^ 1U) * GS_DROPPED;
    }
}

static void heads_of_tile(struct gs_draw_head *heads, struct gs_draw_candidates *candidates,
                          const struct gs_draw_rule *rule, const uint32_t *nodes, uint32_t first,
                          uint64_t count)
{
    const struct gs_draw_rule r = *rule;
    const uint32_t own = r.graph->own.nodes, *originals = r.graph->originals;
    const bool in_order = r.graph->in_original_order;
    const bool as_stored = !r.view->changes.active && !r.view->host.in.weights;
    const size_t stride = r.view->graph->stride;
    const struct gs_lists in = gs_lists_from(r.view->host.in, r.view->graph->slots[r.relation]);

    for (uint64_t i = 0; i < count; i++) {
        const uint32_t v = nodes[i] - first,
                       later = (uint32_t)gs_min(nodes[gs_min(i + AHEAD, count - 1)] - first, own);

        __builtin_prefetch(in.offsets + later * stride);
        if (!in_order)
            __builtin_prefetch(originals + later);
        if (v >= own) {
            candidates[i] = (struct gs_draw_candidates){ 0 };
            continue;
        }
        const uint64_t *list = in.offsets + v * stride;
        const struct gs_neighbors n =
            as_stored
                ? (struct gs_neighbors){ .count = list[1] - list[0], .items = in.items + list[0] }
                : gs_view_neighbors(r.view, v, r.relation);

        candidates[i] = (struct gs_draw_candidates){ n.items, n.weights, n.count };
        heads[i] = (struct gs_draw_head){ in_order ? v : originals[v], name_of(&r, v),
                                          (uint32_t)gs_min(n.count, r.fan_out) };
    }
}

int gs_draw_heads(struct gs_draws *d, const struct gs_draw_rule *r, const uint32_t *nodes,
                  uint32_t first, uint64_t count, struct gs_err *err)
{
    enum { NODES = 1024 };

    if (gs_reserve(&d->heads, count, err) < 0 || gs_reserve(&d->candidates, count, err) < 0)
        return -1;
    d->count = count;
    GS_PARALLEL_FOR
    for (uint64_t i = 0; i < count; i += NODES)
        heads_of_tile(d->heads.at + i, d->candidates.at + i, r, nodes + i, first,
                      gs_min(NODES, count - i));
    return 0;
}

static bool must_choose(const struct gs_draws *d, const struct gs_draw_rule *r, uint64_t i)
{
    return d->candidates.at[i].degree > r->fan_out;
}

/* For each of a group's nodes that must choose, a uniform subset of its places. */
static void choose_few(uint32_t places[GS_FEW_DRAWS][GROUP], const struct gs_draws *d,
                       const struct gs_draw_rule *r, uint64_t first, size_t nodes)
{
    uint32_t originals[GROUP], degrees[GROUP];
    bool any = false;

    for (size_t g = 0; g < GROUP; g++) {
        const uint64_t i = first + gs_min(g, nodes - 1);
        const struct gs_draw_candidates c = d->candidates.at[i];

        /* Most lists are short, so their ends can travel while the places are drawn. */
        __builtin_prefetch(c.at);
        __builtin_prefetch(c.at + gs_max(c.degree, 1) - 1);
        any |= must_choose(d, r, i);
        originals[g] = d->heads.at[i].original;
        degrees[g] = (uint32_t)gs_max(c.degree, r->fan_out);
    }
    if (any)
        gs_kernel.subsets(places, r->fan_out, r->key, originals, degrees);
}

/* Write the places that node i takes, and send for the edges there. Beyond a few, the search for
 * repeats would take too long, and the start of a permutation serves. */
static void take_places(uint32_t *taken, const uint32_t *few, const struct gs_draws *d,
                        const struct gs_draw_rule *r, uint64_t i)
{
    const struct gs_draw_candidates c = d->candidates.at[i];
    const struct gs_draw_head head = d->heads.at[i];

    if (!must_choose(d, r, i)) {
        for (uint32_t j = 0; j < c.degree; j++)
            __builtin_prefetch(c.at + (taken[j] = j));
    } else if (r->fan_out <= GS_FEW_DRAWS) {
        for (size_t j = 0; j < head.count; j++)
            __builtin_prefetch(c.at + (taken[j] = few[j * GROUP]));
    } else {
        const struct gs_permutation order =
            gs_permutation(gs_random(r->key, head.original), c.degree);

        for (uint32_t j = 0; j < head.count; j++)
            __builtin_prefetch(c.at + (taken[j] = (uint32_t)gs_permute(&order, j)));
    }
}

static void lists_of_tile(const struct gs_draws *d, const struct gs_draw_rule *r,
                          struct gs_block *b, uint64_t first, uint64_t end)
{
    const uint64_t *offsets = b->offsets.at;
    uint32_t *sources = b->sources.at;
    uint32_t places[GS_FEW_DRAWS][GROUP] = { 0 };

    for (uint64_t i = first; i < end; i += GROUP) {
        const size_t nodes = gs_min(GROUP, end - i);

        if (r->fan_out <= GS_FEW_DRAWS)
            choose_few(places, d, r, i, nodes);
        for (size_t g = 0; g < nodes; g++)
            take_places(sources + offsets[i + g], (const uint32_t *)places + g, d, r, i + g);
    }
    for (uint64_t i = first; i < end; i++) {
        const uint32_t *in = d->candidates.at[i].at;

        for (uint64_t e = offsets[i]; b->weighted && in && e < offsets[i + 1]; e++)
            b->weights.at[e] = d->candidates.at[i].weights[sources[e]];

        for (uint32_t *s = sources + offsets[i], *last = sources + offsets[i + 1]; s < last; s++)
            *s = in ? in[*s] : 0;
    }
    name_all(r, sources + offsets[first], offsets[end] - offsets[first]);
}

void gs_draw_lists(const struct gs_draws *d, const struct gs_draw_rule *r, struct gs_block *b)
{
    GS_PARALLEL_FOR
    for (uint64_t i = 0; i < d->count; i += TILE)
        lists_of_tile(d, r, b, i, gs_min(i + TILE, d->count));
}

void gs_draws_free(struct gs_draws *d)
{
    free(d->heads.at);
    free(d->candidates.at);
}
