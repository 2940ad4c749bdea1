/* From a list of edges to sorted in-lists. Scattering edges straight to their targets would miss
 * the cache on each, so they go to a few buckets of neighbouring targets first, and each bucket is
 * then sorted inside the cache. Where memory is too small for that, they go through a sorter. */
#include <string.h>

#include "dataset/graph.h"
#include "extmem/sorter.h"

enum { BUCKET_SIZE = 1 << 15, MOST_BUCKETS = 1 << 11, LOCAL_BITS = 16, DIGIT_BITS = 11 };

/* An entry is a source, doubled, plus 1 if the list had the edge in that direction. While a bucket
 * is sorted, the target's place in the bucket stands in the upper half of a 64-bit key. */
struct builder {
    struct gs_graph *g;
    struct gs_window edges;
    unsigned shift; /* from a target to its bucket */
    uint64_t buckets;
    uint64_t *ends;    /* of the buckets' entries, which are in g->sources */
    uint16_t *locals;  /* beside them */
    uint64_t *keys[2]; /* each can hold the largest bucket */
    uint64_t *places;  /* by digit */
    struct gs_sorter sorter;
    uint64_t kept, listed, loops;
};

typedef int edge_visitor(struct builder *b, const struct gs_edge *edges, uint64_t count,
                         struct gs_err *err);

static int visit_edges(struct builder *b, edge_visitor *visit, struct gs_err *err)
{
    for (uint64_t at = 0; at < b->edges.spool.size; at = b->edges.end) {
        const struct gs_edge *edges = gs_window_at(&b->edges, at, sizeof *edges, err);

        if (!edges || visit(b, edges, (b->edges.end - at) / sizeof *edges, err) < 0)
            return -1;
    }
    return 0;
}

static int count_entries(struct builder *b, const struct gs_edge *edges, uint64_t count,
                         struct gs_err *err)
{
    (void)err;
    for (const struct gs_edge *e = edges; e < edges + count; e++) {
        const bool link = !b->g->directed && e->source != e->target;

        b->ends[e->target >> b->shift] += b->g->directed || link;
        b->ends[e->source >> b->shift] += link;
        b->loops += !b->g->directed && !link;
    }
    return 0;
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

static int scatter(struct builder *builder, const struct gs_edge *edges, uint64_t count,
                   struct gs_err *err)
{
    const struct builder b = *builder; /* so that no store can alias it */

    (void)err;
    for (const struct gs_edge *e = edges; e < edges + count; e++) {
        const bool link = !b.g->directed && e->source != e->target;

        if (b.g->directed || link)
            place(&b, e->target, 2 * e->source + 1);
        if (link)
            place(&b, e->source, 2 * e->target);
    }
    return 0;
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

static int build_in_memory(struct builder *b, uint64_t entries, uint64_t largest,
                           struct gs_err *err)
{
    if (!(b->g->sources = gs_alloc(entries, sizeof *b->g->sources, err)) ||
        !(b->locals = gs_alloc(entries, sizeof *b->locals, err)) ||
        !(b->places = gs_alloc(1U << gs_max(b->shift, DIGIT_BITS), sizeof *b->places, err)) ||
        !(b->keys[0] = gs_alloc(largest, sizeof *b->keys[0], err)) ||
        !(b->keys[1] = gs_alloc(largest, sizeof *b->keys[1], err)) ||
        visit_edges(b, scatter, err) < 0)
        return -1;
    for (uint64_t bucket = 0; bucket < b->buckets; bucket++)
        finish_bucket(b, bucket);
    b->g->spare -= entries * sizeof *b->g->sources;
    return 0;
}

static int add_key(struct builder *b, uint64_t target, uint32_t entry, struct gs_err *err)
{
    const uint64_t key = target << 32 | entry;

    return gs_sorter_put(&b->sorter, &key, err);
}

static int add_keys(struct builder *b, const struct gs_edge *edges, uint64_t count,
                    struct gs_err *err)
{
    for (const struct gs_edge *e = edges; e < edges + count; e++) {
        const bool link = !b->g->directed && e->source != e->target;

        if (((b->g->directed || link) && add_key(b, e->target, 2 * e->source + 1, err) < 0) ||
            (link && add_key(b, e->source, 2 * e->target, err) < 0))
            return -1;
    }
    return 0;
}

static int build_in_spool(struct builder *b, struct gs_spool *edges, uint64_t entries,
                          struct gs_err *err)
{
    struct gs_graph *g = b->g;
    uint64_t previous = UINT64_MAX;
    const uint64_t *key;
    int rc;

    if (gs_sorter_start(&b->sorter, 1, 1, entries, g->spare, err) < 0 ||
        visit_edges(b, add_keys, err) < 0)
        return -1;
    gs_spool_free(edges);
    if (gs_sorter_sort(&b->sorter, err) < 0)
        return -1;
    while ((rc = gs_sorter_next(&b->sorter, &key, err)) > 0) {
        const bool repeat = !g->directed && *key >> 1 == previous >> 1;
        const uint32_t source = (uint32_t)*key >> 1;

        b->listed += *key & 1 & ~(repeat & previous);
        previous = *key | (repeat & previous);
        if (!repeat && gs_spool_put(&g->spooled[GS_SOURCES], &source, sizeof source, err) < 0)
            return -1;
        g->offsets[1 + (*key >> 32)] = b->kept += !repeat;
    }
    return rc;
}

static int build(struct builder *b, struct gs_spool *edges, uint64_t count, struct gs_err *err)
{
    struct gs_graph *g = b->g;
    const uint64_t entries = count * (g->directed ? 1 : 2);

    while (b->shift < LOCAL_BITS &&
           g->nodes >> b->shift > gs_min(entries / BUCKET_SIZE, MOST_BUCKETS))
        b->shift++;
    b->buckets = (g->nodes >> b->shift) + 1;
    if (!(g->offsets = gs_zalloc(g->nodes + UINT64_C(1), sizeof *g->offsets, err)) ||
        !(b->ends = gs_zalloc(b->buckets, sizeof *b->ends, err)) ||
        visit_edges(b, count_entries, err) < 0)
        return -1;
    const uint64_t largest = accumulate(b->ends, b->buckets);
    const bool fits =
        entries * (sizeof *g->sources + sizeof *b->locals) + 2 * largest * sizeof *b->keys[0] <=
        g->spare;

    if ((fits ? build_in_memory(b, entries, largest, err)
              : build_in_spool(b, edges, entries, err)) < 0)
        return -1;
    for (uint32_t v = 0; v < g->nodes; v++) /* an empty list ends where the one before it does */
        g->offsets[v + 1] = gs_max(g->offsets[v + 1], g->offsets[v]);
    return 0;
}

int gs_graph_connect(struct gs_graph *g, struct gs_spool *edges, struct gs_edge_counts *changes,
                     struct gs_err *err)
{
    const uint64_t count = edges->size / sizeof(struct gs_edge);
    struct builder b = { .g = g, .edges = gs_window_init(*edges, 0) };
    const int rc = build(&b, edges, count, err);

    if (changes)
        *changes = (struct gs_edge_counts){ .reversed = b.kept - b.listed,
                                            .merged = count - b.loops - b.listed,
                                            .loops = b.loops };
    gs_sorter_free(&b.sorter);
    gs_window_free(&b.edges);
    gs_spool_free(edges);
    GS_FREE(b.ends, b.locals, b.keys[0], b.keys[1], b.places);
    return rc;
}
