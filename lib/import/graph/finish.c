/* The last step of building a graph: nodes get their final numbers and names. */
#include <inttypes.h>

#include "base/bits.h"
#include "base/memory_limit.h"
#include "base/message.h"
#include "import/graph/labels.h"

/* Move row v to numbers[v], following the cycles so that nothing is held twice. */
static int permute_rows(void *rows, size_t size, const uint32_t *numbers, uint32_t count,
                        struct gs_err *err)
{
    uint64_t *placed = gs_zalloc(gs_bit_words(count), sizeof *placed, err);
    char *spare = placed ? gs_alloc(1, size, err) : NULL, *base = rows;
    int rc = spare ? 0 : -1;

    for (uint32_t v = 0; rc == 0 && v < count; v++)
        for (uint32_t to = numbers[v]; to != v && !gs_bit(placed, to); to = numbers[to]) {
            memcpy(spare, base + to * size, size);
            memcpy(base + to * size, base + v * size, size);
            memcpy(base + v * size, spare, size);
            gs_bit_set(placed, to);
            gs_bit_set(placed, v);
        }
    free(spare);
    free(placed);
    return rc;
}

static int renumber_edges(struct gs_edge *edges, size_t count, void *context, struct gs_err *err)
{
    const uint32_t *numbers = context;

    (void)err;
    for (struct gs_edge *e = edges; e < edges + count; e++)
        *e = (struct gs_edge){ numbers[e->source], numbers[e->target] };
    return 0;
}

static int sort_nodes(struct gs_builder *b, struct gs_graph *g, struct gs_err *err)
{
    const uint32_t *numbers = b->numbers = gs_ids_sort(&b->nodes, NULL, &g->node_names, err);
    int rc = -1;

    if (numbers && gs_feature_rows_permute(&b->features, numbers, err) == 0 &&
        permute_rows(g->labels, sizeof *g->labels, numbers, g->nodes, err) == 0 &&
        (!g->node_times ||
         permute_rows(g->node_times, sizeof *g->node_times, numbers, g->nodes, err) == 0) &&
        (!g->targets ||
         permute_rows(g->targets, gs_graph_target_size(g), numbers, g->nodes, err) == 0))
        rc = permute_rows(g->split, sizeof *g->split, numbers, g->nodes, err);
    if (rc == 0)
        rc = gs_builder_visit_edges(b, renumber_edges, b->numbers, true, err);
    return rc;
}

static int name_rows(struct gs_builder *b, struct gs_graph *g, struct gs_err *err)
{
    int rc = 0;

    g->node_names = b->node_names;
    b->node_names = (struct gs_names){ 0 };
    for (uint64_t v = g->node_names.count; rc == 0 && b->nodes.first > 0 && v < g->nodes; v++)
        rc = gs_names_put_number(&g->node_names, v + b->nodes.first, err);
    return rc;
}

static void drop_unlabelled_from_sets(struct gs_graph *g)
{
    uint32_t dropped = 0;

    for (uint32_t v = 0; v < g->nodes; v++)
        if (g->labels[v] == GS_UNLABELLED && g->split[v] != GS_UNSPLIT) {
            g->split[v] = GS_UNSPLIT;
            dropped++;
        }
    if (dropped)
        gs_warn("nodes of the split that have no label were left out of it: %" PRIu32, dropped);
}

/* The most memory that finishing and writing the graph take, besides buffers and what is held. */
static double memory_to_finish(const struct gs_builder *b)
{
    enum { SORTING = 56 }; /* for each id */
    const double nodes = b->nodes.count;
    const double arrays =
        GS_FINISH_BYTES_PER_NODE +
        (b->p->columns.regression    ? (double)b->targets.width * sizeof(float)
         : b->p->columns.multi_label ? (double)gs_max(b->targets.width, b->classes.count)
                                     : 0);

    if (b->nodes.state == GS_IDS_ROWS)
        return nodes * (arrays + (b->nodes.first > 0 ? GS_NUMBERED_NAME_BYTES : 0));
    return nodes * (arrays + SORTING) + 2 * (double)b->nodes.names.size;
}

int gs_builder_finish(struct gs_builder *b, struct gs_graph *g, struct gs_edge_counts *changes,
                      struct gs_err *err)
{
    b->has_split = b->split || b->n_row_sets;
    for (uint32_t v = 0; v < b->n_row_sets; v++)
        if (gs_builder_add_to_set(b, v, b->row_sets.at[v], err) < 0)
            return -1;
    if (b->n_times > 0 && b->n_times < b->nodes.count &&
        gs_builder_time(b, b->nodes.count - 1, GS_NO_TIME, err) < 0)
        return -1;
    *g = (struct gs_graph){ .nodes = b->nodes.count,
                            .node_times = b->times.at,
                            .width = b->features.width,
                            .directed = b->p->directed,
                            .regression = b->p->columns.regression,
                            .split = b->split };
    b->split = NULL;
    b->times.at = NULL;
    gs_ids_drop_cache(&b->nodes);
    if (gs_memory_for_buffers(&g->spare, memory_to_finish(b), err) < 0 ||
        (!g->split && !(g->split = gs_zalloc(g->nodes, sizeof *g->split, err))) ||
        gs_builder_finish_labels(b, g, err) < 0)
        return -1;
    drop_unlabelled_from_sets(g);
    if (gs_ids_warn_of_strays(&b->nodes, "node", err) < 0 ||
        gs_ids_warn_of_strays(&b->classes, "class", err) < 0)
        return -1;
    if ((b->nodes.state == GS_IDS_ROWS ? name_rows(b, g, err) : sort_nodes(b, g, err)) < 0)
        return -1;
    g->spooled[GS_FEATURES] = b->features.spool;
    b->features.spool = (struct gs_spool){ 0 };
    return gs_graph_connect(g, &b->edges, changes, err);
}
