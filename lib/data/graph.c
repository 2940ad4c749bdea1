#include "data/graph.h"

#include <math.h>

static double degree(const struct gs_graph *g, uint32_t v)
{
    return (double)(g->offsets[v + 1] - g->offsets[v]);
}

int gs_graph_profile_degrees(struct gs_graph *g, struct gs_err *err)
{
    enum { WIDTH = 5 };

    free(g->features);
    if (!(g->features = gs_alloc(g->nodes, WIDTH * sizeof *g->features, err)))
        return -1;
    g->width = WIDTH;
    for (uint32_t v = 0; v < g->nodes; v++) {
        const double own = degree(g, v);
        double least = own > 0 ? INFINITY : 0, most = 0, sum = 0, squares = 0;

        for (uint64_t e = g->offsets[v]; e < g->offsets[v + 1]; e++) {
            const double other = degree(g, g->sources[e]);

            least = fmin(least, other);
            most = fmax(most, other);
            sum += other;
            squares += other * other;
        }
        const double mean = sum / fmax(own, 1), variance = squares / fmax(own, 1) - mean * mean;
        const double profile[WIDTH] = { own, least, most, mean, sqrt(fmax(variance, 0)) };

        for (size_t i = 0; i < WIDTH; i++)
            g->features[(size_t)v * WIDTH + i] = (float)log1p(profile[i]);
    }
    return 0;
}

int gs_graph_data_id(const struct gs_graph *g, uint64_t *data_id, struct gs_err *err)
{
    const uint64_t n = g->nodes, shape[] = { n, g->width, g->classes };
    uint64_t id = gs_digest(shape, sizeof shape, 0);

    id = gs_digest(g->offsets, (n + 1) * sizeof *g->offsets, id);
    id = gs_digest(g->sources, g->offsets[n] * sizeof *g->sources, id);
    if (!g->spooled)
        id = gs_digest(g->features, n * g->width * sizeof *g->features, id);
    else if (gs_spool_digest(g->spooled, &id, err) < 0)
        return -1;
    id = gs_digest(g->labels, n * sizeof *g->labels, id);
    if (g->targets)
        id = gs_digest(g->targets, n * g->classes, id);
    id = gs_digest(g->split, n * sizeof *g->split, id);
    id = gs_digest(g->node_names.text.at, g->node_names.size, id);
    *data_id = gs_digest(g->class_names.text.at, g->class_names.size, id);
    return 0;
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
