#include "data/graph.h"

#include "base/bits.h"
#include "base/sort.h"

/* Remove repeats from sorted in-lists. */
static void merge_duplicates(struct gs_graph *g)
{
    uint64_t kept = 0, e = 0;

    for (uint32_t v = 0; v < g->nodes; v++) {
        for (; e < g->offsets[v + 1]; e++)
            if (kept == g->offsets[v] || g->sources[kept - 1] != g->sources[e])
                g->sources[kept++] = g->sources[e];
        g->offsets[v + 1] = kept;
    }
}

/* How many of the undirected graph's edges the list holds, each counted once. */
static int count_listed(const struct gs_graph *g, const struct gs_edge *edges, uint64_t count,
                        uint64_t *listed, struct gs_err *err)
{
    uint64_t words = gs_bit_words(g->offsets[g->nodes]),
             *seen = gs_zalloc(words, sizeof *seen, err);

    if (!seen)
        return -1;
    for (const struct gs_edge *e = edges; e < edges + count; e++) {
        uint64_t first = g->offsets[e->target], degree = g->offsets[e->target + 1] - first;

        if (e->source != e->target)
            gs_bit_set(seen, first + gs_lower_bound(g->sources + first, degree, e->source));
    }
    *listed = gs_bit_count(seen, words);
    free(seen);
    return 0;
}

int gs_graph_connect(struct gs_graph *g, const struct gs_edge *edges, uint64_t count,
                     struct gs_edge_counts *changes, struct gs_err *err)
{
    struct gs_edge_counts counts = { 0 };
    uint64_t listed;

    /* Degrees are counted two places up, so that filling leaves each offset where it belongs. */
    if (!(g->offsets = gs_zalloc(g->nodes + UINT64_C(2), sizeof *g->offsets, err)) ||
        !(g->sources = gs_alloc(count, (g->directed ? 1 : 2) * sizeof *g->sources, err)))
        return -1;
    uint64_t *next = g->offsets + 1, *degrees = g->offsets + 2;

    for (const struct gs_edge *e = edges; e < edges + count; e++) {
        bool link = !g->directed && e->source != e->target;

        degrees[e->target] += g->directed || link;
        degrees[e->source] += link;
        counts.loops += !g->directed && !link;
    }
    for (uint32_t v = 1; v < g->nodes; v++)
        degrees[v] += degrees[v - 1];
    for (const struct gs_edge *e = edges; e < edges + count; e++) {
        bool link = !g->directed && e->source != e->target;

        if (g->directed || link)
            g->sources[next[e->target]++] = e->source;
        if (link)
            g->sources[next[e->source]++] = e->target;
    }
    for (uint32_t v = 0; v < g->nodes; v++)
        gs_sort_u32(g->sources + g->offsets[v], g->offsets[v + 1] - g->offsets[v]);
    if (!g->directed)
        merge_duplicates(g);
    if (!g->directed && changes) {
        if (count_listed(g, edges, count, &listed, err) < 0)
            return -1;
        counts.merged = count - counts.loops - listed;
        counts.reversed = g->offsets[g->nodes] - listed;
    }
    if (changes)
        *changes = counts;
    return 0;
}

void gs_graph_normalize(struct gs_graph *g)
{
    for (uint64_t v = 0; v < g->nodes; v++) {
        float *row = g->features + v * g->width;
        double sum = 0;

        for (uint32_t i = 0; i < g->width; i++)
            sum += row[i];
        for (uint32_t i = 0; sum != 0 && i < g->width; i++)
            row[i] = (float)(row[i] / sum);
    }
}

uint64_t gs_graph_data_id(const struct gs_graph *g)
{
    const uint64_t n = g->nodes, shape[] = { n, g->width, g->classes };
    uint64_t id = gs_digest(shape, sizeof shape, 0);

    id = gs_digest(g->offsets, (n + 1) * sizeof *g->offsets, id);
    id = gs_digest(g->sources, g->offsets[n] * sizeof *g->sources, id);
    id = gs_digest(g->features, n * g->width * sizeof *g->features, id);
    id = gs_digest(g->labels, n * sizeof *g->labels, id);
    if (g->targets)
        id = gs_digest(g->targets, n * g->classes, id);
    id = gs_digest(g->split, n * sizeof *g->split, id);
    id = gs_digest(g->node_names.text.at, g->node_names.size, id);
    return gs_digest(g->class_names.text.at, g->class_names.size, id);
}

void gs_graph_free(struct gs_graph *g)
{
    free(g->offsets);
    free(g->sources);
    free(g->features);
    free(g->labels);
    free(g->targets);
    free(g->split);
    gs_names_free(&g->node_names);
    gs_names_free(&g->class_names);
    *g = (struct gs_graph){ 0 };
}
