#include "gnn/view.h"

#include <string.h>

#include "base/threads.h"

enum { TILE = 4096, BATCH = 1024 };

/* The flags of the in-edges of nodes [first, end). Their ids go to the kernel in batches. */
static void draw_edges(uint8_t *flags, const struct gs_graph_share *g, uint64_t first, uint64_t end,
                       const struct gs_permutation *order, uint64_t dropped)
{
    enum { STRIDE = 8 }; /* writing past a short list costs less than a mispredicted branch */
    const uint64_t *offsets = g->own.offsets;
    uint64_t ids[BATCH + STRIDE], held = 0;

    flags += offsets[first];
    for (uint64_t v = first; v < end; v++)
        for (uint64_t id = g->first_edges[v], left = offsets[v + 1] - offsets[v]; left > 0;) {
            uint64_t take = gs_min(gs_min(left, STRIDE), BATCH - held);

            for (uint64_t j = 0; j < STRIDE; j++)
                ids[held + j] = id + j;
            id += take;
            left -= take;
            if ((held += take) == BATCH) {
                gs_kernel.survivors(flags, order, ids, held, dropped);
                flags += held;
                held = 0;
            }
        }
    gs_kernel.survivors(flags, order, ids, held, dropped);
}

int gs_masks_draw(struct gs_masks *m, const struct gs_graph_share *g, const struct gs_drop *drop,
                  struct gs_err *err)
{
    const struct gs_permutation edge_order = gs_permutation(gs_random(drop->key, 0), g->info.edges);
    const struct gs_permutation node_order = gs_permutation(gs_random(drop->key, 1), g->info.nodes);
    const uint64_t own = g->own.nodes, known = own + g->n_halo;

    if (gs_reserve(&m->edges, g->own.offsets[own], err) < 0 ||
        gs_reserve(&m->nodes, known, err) < 0)
        return -1;
    GS_PARALLEL_FOR
    for (uint64_t first = 0; first < own; first += TILE)
        draw_edges(m->edges.at, g, first, gs_min(first + TILE, own), &edge_order, drop->edges);
    GS_PARALLEL_FOR
    for (uint64_t first = 0; first < known; first += TILE) {
        uint64_t ids[TILE], count = gs_min(TILE, known - first);

        for (uint64_t i = 0; i < count; i++)
            ids[i] = g->originals[first + i];
        gs_kernel.survivors(m->nodes.at + first, &node_order, ids, count, drop->nodes);
    }
    return 0;
}

void gs_masks_free(struct gs_masks *m)
{
    free(m->edges.at);
    free(m->nodes.at);
}

int gs_view_make(struct gs_view *view, const struct gs_graph_share *g, const struct gs_drop *drop,
                 struct gs_masks *masks, struct gs_err *err)
{
    const uint64_t own = g->own.nodes, known = own + g->n_halo, *offsets = g->own.offsets;

    view->in = (struct gs_lists){ offsets, g->own.sources };
    view->kept = NULL;
    view->scale = (float)((double)g->info.nodes / (double)(g->info.nodes - drop->nodes));
    if (!drop->edges && !drop->nodes)
        return 0;
    if (gs_masks_draw(masks, g, drop, err) < 0 || gs_reserve(&view->offsets, own + 1, err) < 0 ||
        gs_reserve(&view->sources, offsets[own], err) < 0 ||
        gs_reserve(&view->nodes, known, err) < 0)
        return -1;
    view->offsets.at[0] = 0;
    for (uint64_t v = 0, kept = 0; v < own; v++) {
        for (uint64_t e = offsets[v]; e < offsets[v + 1]; e++) {
            view->sources.at[kept] = g->own.sources[e];
            kept += masks->edges.at[e];
        }
        view->offsets.at[v + 1] = kept;
    }
    view->in = (struct gs_lists){ view->offsets.at, view->sources.at };
    view->kept = memcpy(view->nodes.at, masks->nodes.at, known);
    return 0;
}

void gs_view_free(struct gs_view *view)
{
    free(view->offsets.at);
    free(view->sources.at);
    free(view->nodes.at);
}
