#include "data/graph_part.h"

#include "data/graph_read.h"
#include "data/graph_write.h"
#include "data/layout.h"

enum { NODES, EDGES, TRAIN, HALO, FIGURES };

/* Only the links of `to` are set. */
static int symmetrise(struct gs_graph *to, const struct gs_graph *g, struct gs_err *err)
{
    struct gs_edge *edges = gs_alloc(g->offsets[g->nodes], sizeof *edges, err);

    if (!edges)
        return -1;
    for (uint32_t v = 0; v < g->nodes; v++)
        for (uint64_t e = g->offsets[v]; e < g->offsets[v + 1]; e++)
            edges[e] = (struct gs_edge){ g->sources[e], v };
    to->nodes = g->nodes;
    int rc = gs_graph_connect(to, edges, g->offsets[g->nodes], NULL, err);

    free(edges);
    return rc;
}

static int assign(uint32_t *part_of, const struct gs_graph *g, const struct gs_part_params *p,
                  struct gs_part_report *report, struct gs_err *err)
{
    struct gs_graph undirected = { 0 };
    const struct gs_graph *links = g->directed ? &undirected : g;
    uint8_t *training = gs_alloc(g->nodes, sizeof *training, err);
    int rc = training && (!g->directed || symmetrise(&undirected, g, err) == 0) ? 0 : -1;

    for (uint32_t v = 0; rc == 0 && v < g->nodes; v++)
        training[v] = g->split[v] == GS_TRAIN;
    if (rc == 0) {
        const struct gs_part_problem problem = { g->nodes, links->offsets, links->sources,
                                                 p->balance_edges ? g->offsets : NULL,
                                                 p->balance_train ? training : NULL };

        report->links = links->offsets[g->nodes] / 2;
        rc = gs_partition(part_of, &problem, p, err);
    }
    for (uint32_t v = 0; rc == 0 && v < g->nodes; v++)
        for (uint64_t e = links->offsets[v]; e < links->offsets[v + 1]; e++)
            report->cut += part_of[links->sources[e]] < part_of[v];
    gs_graph_free(&undirected);
    free(training);
    return rc;
}

/* Fill counts[FIGURES][parts]. */
static int measure(uint64_t *counts, const struct gs_graph *g, const uint32_t *part_of,
                   uint32_t parts, struct gs_err *err)
{
    uint32_t *met_by = gs_zalloc(g->nodes, sizeof *met_by, err); /* the last such part, plus one */
    struct gs_layout layout = { 0 };
    int rc = met_by ? gs_layout_init(&layout, g->nodes, part_of, parts, err) : -1;

    for (uint32_t i = 0; rc == 0 && i < g->nodes; i++) {
        uint32_t v = layout.originals[i], part = part_of[v];

        counts[NODES * parts + part]++;
        counts[EDGES * parts + part] += g->offsets[v + 1] - g->offsets[v];
        counts[TRAIN * parts + part] += g->split[v] == GS_TRAIN;
        for (uint64_t e = g->offsets[v]; e < g->offsets[v + 1]; e++) {
            uint32_t u = g->sources[e];

            counts[HALO * parts + part] += part_of[u] != part && met_by[u] != part + 1;
            met_by[u] = part + 1;
        }
    }
    gs_layout_free(&layout);
    free(met_by);
    return rc;
}

int gs_graph_cut(struct gs_graph_cut *cut, const struct gs_graph *g, const struct gs_part_params *p,
                 struct gs_err *err)
{
    const uint32_t parts = p->parts;

    *cut = (struct gs_graph_cut){ 0 };
    if (!(cut->counts = gs_zalloc(parts, FIGURES * sizeof *cut->counts, err)) ||
        !(cut->part_of = gs_alloc(g->nodes, sizeof *cut->part_of, err)))
        return -1;
    cut->figures[NODES] = (struct gs_part_figure){ "nodes", cut->counts + NODES * parts };
    cut->figures[EDGES] = (struct gs_part_figure){ "edges", cut->counts + EDGES * parts };
    cut->figures[TRAIN] = (struct gs_part_figure){ "train", cut->counts + TRAIN * parts };
    cut->report = (struct gs_part_report){ .parts = parts,
                                           .halo = cut->counts + HALO * parts,
                                           .balanced = cut->figures,
                                           .n_balanced = GS_COUNT(cut->figures) };
    if (assign(cut->part_of, g, p, &cut->report, err) < 0)
        return -1;
    return measure(cut->counts, g, cut->part_of, parts, err);
}

void gs_graph_cut_free(struct gs_graph_cut *cut)
{
    free(cut->part_of);
    free(cut->counts);
}

int gs_graph_part(struct gs_set *set, const struct gs_part_params *p, struct gs_output *out,
                  struct gs_output *report, struct gs_err *err)
{
    struct gs_graph g;
    struct gs_graph_cut cut = { 0 };
    int rc = -1;

    if (gs_graph_read(&g, set, err) == 0 && gs_graph_cut(&cut, &g, p, err) == 0 &&
        gs_graph_write_parts(out, &g, cut.part_of, p->parts, cut.report.cut, err) == 0 &&
        gs_output_commit(out, err) == 0)
        rc = gs_part_report(&cut.report, report, err);
    gs_graph_cut_free(&cut);
    gs_graph_free(&g);
    return rc;
}
