#include "gnn/fetch.h"

#include <string.h>

#include "comm/comm.h"

int gs_fetch_rows(struct gs_fetch *f, const struct gs_graph_share *g, const float *table,
                  size_t width, uint32_t *nodes, uint64_t count, struct gs_err *err)
{
    const uint32_t own = g->own.nodes, zeros = own, fetched = own + 1, first = g->first;

    if (gs_idmap_reset(&f->wanted, gs_min(count, g->info.nodes - own), err) < 0)
        return -1;
    for (uint64_t i = 0; i < count; i++) {
        uint32_t number = nodes[i];
        bool foreign = (number - first >= own) & (number < GS_DROPPED);

        nodes[i] = foreign ? fetched + gs_idmap_add(&f->wanted, number)
                           : (uint32_t)gs_min(number - first, zeros);
    }
    if (gs_exchange_ask(&f->exchange, g->owners, f->wanted.ids.at, f->wanted.count, err) < 0 ||
        gs_reserve(&f->far, (f->wanted.count + (size_t)1) * width, err) < 0 ||
        gs_exchange_pull(&f->exchange, f->far.at + width, table, width * sizeof *table, err) < 0)
        return -1;
    memset(f->far.at, 0, width * sizeof *table);
    for (uint64_t i = 0; f->wanted.count > 0 && i < count; i++)
        if (nodes[i] >= fetched)
            nodes[i] = fetched + f->exchange.slots.at[nodes[i] - fetched];
    f->rows = (struct gs_rows){ table, f->far.at, own, width };
    return 0;
}

void gs_fetch_free(struct gs_fetch *f)
{
    gs_idmap_free(&f->wanted);
    gs_exchange_free(&f->exchange);
    free(f->far.at);
}
