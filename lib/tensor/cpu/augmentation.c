#include "tensor/augmentation.h"

#include "tensor/cpu/cpu.h"

enum { TILE = 4096 };

/* The flags of the lists [first, end). Their ids go to the kernel in batches, and lists whose ids
 * follow on each other's count as one. */
static void mask_edges(const struct gs_draw_masks *p, const struct gs_permutation *order,
                       uint64_t first, uint64_t end)
{
    enum { BATCH = 1024 };
    enum { STRIDE = 16 }; /* writing past a short list costs less than a mispredicted branch */
    const uint64_t *offsets = p->offsets;
    uint8_t *flags = p->edge_flags + offsets[first];
    uint64_t ids[BATCH + STRIDE], held = 0;

    for (uint64_t v = first, next = first; v < end; v = next) {
        uint64_t id = p->first_edges[v];

        while (next < end && p->first_edges[next] - id == offsets[next] - offsets[v])
            next++;
        for (uint64_t left = offsets[next] - offsets[v]; left > 0;) {
            uint64_t take = gs_min(gs_min(left, STRIDE), BATCH - held);

#pragma GCC unroll 16
            for (uint64_t j = 0; j < STRIDE; j++)
                ids[held + j] = id + j;
            id += take;
            left -= take;
            if ((held += take) == BATCH) {
                gs_kernel.survivors(flags, order, ids, held, p->edges.dropped);
                flags += held;
                held = 0;
            }
        }
    }
    gs_kernel.survivors(flags, order, ids, held, p->edges.dropped);
}

static void draw_masks(const void *arguments)
{
    const struct gs_draw_masks *p = arguments;
    const struct gs_permutation edges = gs_permutation(p->edges.key, p->edges.size),
                                nodes = gs_permutation(p->nodes.key, p->nodes.size);

    GS_PARALLEL_FOR
    for (uint64_t first = 0; first < p->rows; first += TILE)
        mask_edges(p, &edges, first, gs_min(first + TILE, p->rows));
    GS_PARALLEL_FOR
    for (uint64_t first = 0; first < p->known; first += TILE) {
        uint64_t ids[TILE], count = gs_min(TILE, p->known - first);

        for (uint64_t i = 0; i < count; i++)
            ids[i] = p->originals[first + i];
        gs_kernel.survivors(p->node_flags + first, &nodes, ids, count, p->nodes.dropped);
    }
}
GS_OP_ON_ALL(gs_draw_masks, draw_masks);

static void keep_edges(const void *arguments)
{
    const struct gs_keep_edges p = *(const struct gs_keep_edges *)arguments;

    p.offsets[0] = 0;
    for (uint64_t v = 0, kept = 0; v < p.rows; v++) {
        for (uint64_t e = p.lists.offsets[v], end = p.lists.offsets[v + 1]; e < end; e++) {
            p.items[kept] = p.lists.items[e];
            kept += p.flags[e];
        }
        p.offsets[v + 1] = kept;
    }
    for (uint64_t e = 0, kept = 0; (p.lists.weights || p.times) && kept < p.offsets[p.rows]; e++) {
        if (p.lists.weights)
            p.weights[kept] = p.lists.weights[e];
        if (p.times)
            p.kept_times[kept] = p.times[e];
        kept += p.flags[e];
    }
}
GS_OP_ON_ALL(gs_keep_edges, keep_edges);

static void count_degrees(const void *arguments, size_t first, size_t rows)
{
    const struct gs_count_degrees *p = arguments;

    for (size_t v = first; v < first + rows; v++) {
        double degree = 1;

        for (uint64_t e = p->lists.offsets[v]; e < p->lists.offsets[v + 1]; e++)
            degree += p->lists.items[e] == v ? 0 : p->lists.weights ? p->lists.weights[e] : 1;
        p->degrees[v] = (float)degree;
    }
}
GS_OP_ON_TILES(gs_count_degrees, count_degrees);

/* The first hop only counts flags, which are bytes and stay in cache. It keeps running totals over
 * the entries of all lists, since a loop for each short list would end in a mispredicted branch. */
static void first_hop(const struct gs_count_walks *p, size_t v, size_t end)
{
    const uint64_t *offsets = p->lists.offsets, last = offsets[end];
    uint32_t totals[TILE + 1]; /* of kept edges in the upper half, and of kept nodes in the lower */

    for (size_t i = v; i < end; i++)
        p->to[i] = (struct gs_pair){ 1, p->node_flags[i] };
    totals[0] = 0;
    for (uint64_t first = offsets[v]; first < last; first += TILE) {
        const uint64_t count = gs_min(TILE, last - first);
        const uint32_t *items = p->lists.items + first;
        const uint8_t *edge_flags = p->edge_flags + first, *node_flags = p->node_flags;
        uint32_t total = 0;

#pragma GCC unroll 4
        for (uint64_t e = 0; e < count; e++)
            totals[e + 1] = total += (uint32_t)edge_flags[e] << 16 | node_flags[items[e]];
        for (uint64_t from = 0; from < count; v++) {
            const uint64_t to = gs_min(offsets[v + 1] - first, count);

            p->to[v].edges += (totals[to] - totals[from]) >> 16;
            p->to[v].nodes += (totals[to] - totals[from]) & UINT16_MAX;
            if (offsets[v + 1] - first > count)
                break;
            from = to;
        }
    }
}

static void next_hop(const struct gs_count_walks *p, size_t first, size_t end)
{
    enum { AHEAD = 48 };
    typedef double pair __attribute__((vector_size(sizeof(struct gs_pair)), aligned(8), may_alias));
    static const pair factors[] = { { 0, 1 }, { 1, 1 } };
    const pair *from = (const pair *)p->from;
    const uint32_t *items = p->lists.items;
    const uint8_t *flags = p->edge_flags;
    const uint64_t *offsets = p->lists.offsets;
    const size_t ahead = offsets[end] + AHEAD <= offsets[p->rows] ? AHEAD : 0;

    for (size_t v = first; v < end; v++) {
        pair sum = from[v];

        for (uint64_t e = offsets[v], last = offsets[v + 1]; e < last; e++) {
            __builtin_prefetch(from + items[e + ahead]);
            sum += from[items[e]] * factors[flags[e]];
        }
        p->to[v] = (struct gs_pair){ sum[0], sum[1] };
    }
}

static void count_walks(const void *arguments, size_t first, size_t rows)
{
    const struct gs_count_walks p = *(const struct gs_count_walks *)arguments;

    (p.from ? next_hop : first_hop)(&p, first, first + rows);
    for (size_t v = first; p.totals && v < first + rows; v++)
        p.to[v] = (struct gs_pair){ 1 - p.to[v].edges / p.totals[v].edges,
                                    1 - p.to[v].nodes / p.totals[v].edges };
}
GS_OP_ON_TILES(gs_count_walks, count_walks);

static double square(double x)
{
    return x * x;
}

static void walk_energy(const void *arguments)
{
    const struct gs_walk_energy *p = arguments;
    struct gs_pair sum = { 0 };

    for (size_t v = 0; v < p->rows; v++) {
        const double h = p->entropy ? p->entropy[v] : 1;
        const struct gs_pair ratio = p->ratios[p->items ? p->items[v] : v];

        sum.edges += p->lam1.edges / (2 * square(p->a.edges * h + p->b.edges)) *
                     square(ratio.edges - p->mu.edges);
        sum.nodes += p->lam1.nodes / (2 * square(p->a.nodes * h + p->b.nodes)) *
                     square(ratio.nodes - p->mu.nodes);
    }
    *p->energy = -(sum.edges + sum.nodes);
}
GS_OP_ON_ALL(gs_walk_energy, walk_energy);
