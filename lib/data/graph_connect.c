/* From a list of edges to sorted in-lists. Scattering edges straight to their targets would miss
 * the cache on each, so they go to a few buckets of neighbouring targets first, and each bucket is
 * then sorted inside the cache. */
#include <string.h>

#include "data/graph.h"

enum { BUCKET_SIZE = 1 << 15, MOST_BUCKETS = 1 << 11, LOCAL_BITS = 16, DIGIT_BITS = 11 };

/* An entry is a source, doubled, plus 1 if the list had the edge in that direction. While a bucket
 * is sorted, the target's place in the bucket stands in the upper half of a 64-bit key. */
struct builder {
    struct gs_graph *g;
    unsigned shift; /* from a target to its bucket */
    uint64_t buckets;
    uint64_t *ends;    /* of the buckets' entries, which are in g->sources */
    uint16_t *locals;  /* beside them */
    uint64_t *keys[2]; /* each has room for the largest bucket */
    uint64_t *places;  /* by digit */
    uint64_t kept, listed, loops;
};

static void count_entries(struct builder *b, const struct gs_edge *edges, uint64_t count)
{
    for (const struct gs_edge *e = edges; e < edges + count; e++) {
        const bool link = !b->g->directed && e->source != e->target;

        b->ends[e->target >> b->shift] += b->g->directed || link;
        b->ends[e->source >> b->shift] += link;
        b->loops += !b->g->directed && !link;
    }
}

/* Turn sizes into starts, and return the largest size. */
static uint64_t accumulate(uint64_t *sizes, uint64_t count)
{
    uint64_t largest = 0;

    for (uint64_t i = 0, total = 0; i < count; i++) {
        const uint64_t size = sizes[i];

        sizes[i] = total;
        total += size;
        largest = gs_max(largest, size);
    }
    return largest;
}

static inline void place(const struct builder *b, uint32_t target, uint32_t entry)
{
    const uint64_t at = b->ends[target >> b->shift]++;

    b->g->sources[at] = entry;
    b->locals[at] = (uint16_t)(target & ((1U << b->shift) - 1));
}

static void scatter(struct builder b, const struct gs_edge *edges, uint64_t count)
{
    for (const struct gs_edge *e = edges; e < edges + count; e++) {
        const bool link = !b.g->directed && e->source != e->target;

        if (b.g->directed || link)
            place(&b, e->target, 2 * e->source + 1);
        if (link)
            place(&b, e->source, 2 * e->target);
    }
}

/* A stable sort of keys[0] by `bits` bits from `low` up. */
static void sort_by(struct builder *b, uint64_t count, unsigned low, unsigned bits)
{
    uint64_t *restrict from = b->keys[0], *restrict to = b->keys[1], *restrict places = b->places;
    const uint64_t mask = (UINT64_C(1) << bits) - 1;

    memset(places, 0, (mask + 1) * sizeof *places);
    for (uint64_t i = 0; i < count; i++)
        places[from[i] >> low & mask]++;
    accumulate(places, mask + 1);
    for (uint64_t i = 0; i < count; i++)
        to[places[from[i] >> low & mask]++] = from[i];
    b->keys[0] = to;
    b->keys[1] = from;
}

/* Sort a bucket, and move it down over the duplicates that were merged before it. */
static void finish_bucket(struct builder *b, uint64_t bucket)
{
    const uint64_t first = bucket ? b->ends[bucket - 1] : 0, count = b->ends[bucket] - first;
    const unsigned bits = 32 - (unsigned)__builtin_clz(b->g->nodes | 1),
                   digit = (unsigned)gs_ceil_div(bits, gs_ceil_div(bits, DIGIT_BITS));
    const bool merges = !b->g->directed;
    uint64_t *ends = b->g->offsets + 1 + (bucket << b->shift);
    uint64_t kept = b->kept, listed = 0, previous = UINT64_MAX;
    uint32_t *sources = b->g->sources;

    if (count == 0)
        return;
    for (uint64_t i = 0; i < count; i++)
        b->keys[0][i] = (uint64_t)b->locals[first + i] << 32 | sources[first + i];
    for (unsigned low = 0; low < bits; low += digit)
        sort_by(b, count, 1 + low, (unsigned)gs_min(digit, bits - low));
    sort_by(b, count, 32, b->shift);
    for (const uint64_t *key = b->keys[0], *end = key + count; key < end; key++) {
        const bool repeat = merges && *key >> 1 == previous >> 1;

        listed += *key & 1 & ~(repeat & previous);
        previous = *key | (repeat & previous);
        kept -= repeat;
        sources[kept++] = (uint32_t)*key >> 1;
        ends[*key >> 32] = kept;
    }
    b->kept = kept;
    b->listed += listed;
}

static int build(struct builder *b, const struct gs_edge *edges, uint64_t count, struct gs_err *err)
{
    struct gs_graph *g = b->g;
    const uint64_t entries = count * (g->directed ? 1 : 2);

    while (b->shift < LOCAL_BITS &&
           g->nodes >> b->shift > gs_min(entries / BUCKET_SIZE, MOST_BUCKETS))
        b->shift++;
    b->buckets = (g->nodes >> b->shift) + 1;
    if (!(g->offsets = gs_zalloc(g->nodes + UINT64_C(1), sizeof *g->offsets, err)) ||
        !(g->sources = gs_alloc(entries, sizeof *g->sources, err)) ||
        !(b->locals = gs_alloc(entries, sizeof *b->locals, err)) ||
        !(b->ends = gs_zalloc(b->buckets, sizeof *b->ends, err)) ||
        !(b->places = gs_alloc(1U << gs_max(b->shift, DIGIT_BITS), sizeof *b->places, err)))
        return -1;
    count_entries(b, edges, count);
    const uint64_t largest = accumulate(b->ends, b->buckets);

    if (!(b->keys[0] = gs_alloc(largest, sizeof *b->keys[0], err)) ||
        !(b->keys[1] = gs_alloc(largest, sizeof *b->keys[1], err)))
        return -1;
    scatter(*b, edges, count);
    for (uint64_t bucket = 0; bucket < b->buckets; bucket++)
        finish_bucket(b, bucket);
    for (uint32_t v = 0; v < g->nodes; v++) /* an empty list ends where the one before it does */
        g->offsets[v + 1] = gs_max(g->offsets[v + 1], g->offsets[v]);
    return 0;
}

int gs_graph_connect(struct gs_graph *g, const struct gs_edge *edges, uint64_t count,
                     struct gs_edge_counts *changes, struct gs_err *err)
{
    struct builder b = { .g = g };
    const int rc = build(&b, edges, count, err);

    if (changes)
        *changes = (struct gs_edge_counts){ .reversed = b.kept - b.listed,
                                            .merged = count - b.loops - b.listed,
                                            .loops = b.loops };
    free(b.ends);
    free(b.locals);
    free(b.keys[0]);
    free(b.keys[1]);
    free(b.places);
    return rc;
}
