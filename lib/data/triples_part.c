#include "data/triples_part.h"

#include "data/graph_part.h"
#include "data/triples_read.h"
#include "data/triples_write.h"

static int as_graph(struct gs_graph *g, const struct gs_triples *kg, struct gs_err *err)
{
    const struct gs_triple_list *train = &kg->sets[GS_TRAIN];
    struct gs_edge *edges = gs_alloc(train->count, sizeof *edges, err);
    int rc = -1;

    *g = (struct gs_graph){ .nodes = kg->entities, .directed = true };
    if (edges && (g->split = gs_zalloc(g->nodes, sizeof *g->split, err))) {
        for (uint64_t i = 0; i < train->count; i++)
            edges[i] = (struct gs_edge){ train->triples.at[i].head, train->triples.at[i].tail };
        rc = gs_graph_connect(g, edges, train->count, NULL, err);
    }
    free(edges);
    return rc;
}

int gs_triples_part(struct gs_set *set, const struct gs_part_params *params, struct gs_output *out,
                    struct gs_output *report, struct gs_err *err)
{
    struct gs_part_params p = *params;
    struct gs_triples kg;
    struct gs_graph g = { 0 };
    struct gs_graph_cut cut = { 0 };
    int rc = -1;

    p.balance_train = false;
    if (gs_triples_read(&kg, set, err) == 0 && as_graph(&g, &kg, err) == 0 &&
        gs_graph_cut(&cut, &g, &p, err) == 0 &&
        gs_triples_write(out, &kg, cut.part_of, p.parts, cut.report.cut, err) == 0 &&
        gs_output_commit(out, err) == 0) {
        cut.figures[0].name = "entities";
        cut.figures[1].name = "triples";
        cut.report.n_balanced = 2;
        rc = gs_part_report(&cut.report, report, err);
    }
    gs_graph_cut_free(&cut);
    gs_graph_free(&g);
    gs_triples_free(&kg);
    return rc;
}
