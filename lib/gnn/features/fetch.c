#include "gnn/features/fetch.h"

#include <string.h>

#include "comm/comm.h"

enum { TILE = 1 << 13 };

/* Marks a node whose row must travel, until it has a place. */
#define ABSENT GS_DROPPED

/* The numbers from `first` on whose rows are read in place: `span` of them, with `rows` rows. */
struct held {
    uint32_t first, span, rows;
    const uint32_t *row_of; /* NULL if each has a row */
};

/* Those first, then the few others: a branch between them would often be mispredicted. */
static void place_held(struct held held, const struct gs_cache *cache, uint32_t *nodes,
                       uint32_t count)
{
    const uint32_t first = held.first, span = held.span, zeros = held.rows + cache->count;
    uint32_t others[TILE];
    const uint32_t n_others = gs_kernel.outliers(others, nodes, count, -first, first, span);

    for (uint32_t i = 0; held.row_of && i < count; i++)
        nodes[i] = nodes[i] < span ? held.row_of[nodes[i]] : nodes[i];
    for (const uint32_t *i = others; i < others + n_others; i++) {
        const uint32_t number = nodes[*i] + first;

        nodes[*i] =
            number & GS_DROPPED ? zeros : gs_cache_place(cache, number, held.rows, number | ABSENT);
    }
}

static int find_absent(struct gs_fetch *f, const struct gs_node_list *lists, size_t n_lists,
                       struct gs_err *err)
{
    f->n_absent = 0;
    for (const struct gs_node_list *l = lists; l < lists + n_lists; l++)
        for (uint64_t i = 0; i < l->count; i += TILE) {
            uint32_t places[TILE];
            const uint32_t found = gs_kernel.outliers(
                places, l->nodes + i, (uint32_t)gs_min(TILE, l->count - i), 0, 0, ABSENT);

            if (gs_grow(&f->absent, f->n_absent + found, err) < 0)
                return -1;
            for (uint32_t j = 0; j < found; j++)
                f->absent.at[f->n_absent++] = l->nodes + i + places[j];
        }
    return 0;
}

int gs_fetch_start(struct gs_fetch *f, const struct gs_own_nodes *own, struct gs_rows table,
                   const struct gs_cache *cache, const struct gs_node_list *lists, size_t n_lists,
                   struct gs_err *err)
{
    static const struct gs_cache none;
    const struct gs_graph_share *g = own->graph;
    const size_t row_size = gs_row_size(&table);
    struct held held = { 0 };

    cache = cache && !f->everything ? cache : &none;
    if ((f->shared = cache->shared.rows))
        held = (struct held){ (uint32_t)cache->shared.first, (uint32_t)cache->shared.count,
                              (uint32_t)cache->shared.count, NULL };
    else if (!f->everything)
        held = (struct held){ g->first, g->own.nodes, own->count, own->rows };
    for (const struct gs_node_list *l = lists; l < lists + n_lists; l++) {
        GS_PARALLEL_FOR
        for (uint64_t i = 0; i < l->count; i += TILE)
            place_held(held, cache, l->nodes + i, (uint32_t)gs_min(TILE, l->count - i));
    }
    if (find_absent(f, lists, held.span < g->info.nodes ? n_lists : 0, err) < 0 ||
        gs_idmap_reset(&f->wanted, gs_min(f->n_absent, g->info.nodes - held.span), err) < 0)
        return -1;
    for (uint64_t i = 0; i < f->n_absent; i++)
        *f->absent.at[i] = gs_idmap_add(&f->wanted, *f->absent.at[i] & ~ABSENT);
    if (gs_exchange_ask(&f->exchange, g->owners, f->wanted.ids.at, f->wanted.count, err) < 0 ||
        gs_reserve(&f->far, (f->wanted.count + (size_t)1) * row_size + GS_BF16_SLACK, err) < 0)
        return -1;
    for (uint64_t i = 0; own->rows && i < f->exchange.n_wanted; i++)
        f->exchange.wanted.at[i] = own->rows[f->exchange.wanted.at[i]];
    if (gs_exchange_pull_start(&f->exchange, f->far.at + row_size, table.near, row_size, err) < 0)
        return -1;
    f->rows = table;
    f->rows.n_near = held.rows + cache->count;
    f->rows.near = f->shared ? f->shared : table.near;
    f->uploaded = NULL;
    f->rows.far = memset(f->far.at, 0, row_size);
    for (uint64_t i = 0; i < f->n_absent; i++)
        *f->absent.at[i] = f->rows.n_near + 1 + f->exchange.slots.at[*f->absent.at[i]];
    return 0;
}

void gs_fetch_wait(struct gs_fetch *f)
{
    gs_exchange_wait(&f->exchange);
}

int gs_fetch_widen(struct gs_fetch *f, struct gs_err *err)
{
    const size_t size = (f->wanted.count + (size_t)1) * f->rows.width;

    gs_fetch_wait(f);
    if (f->rows.precision == GS_FLOAT32)
        return 0;
    if (gs_reserve(&f->widened, size, err) < 0)
        return -1;
    gs_from_bf16_all(f->widened.at, f->rows.far, size);
    f->rows = (struct gs_rows){ NULL, f->widened.at, f->rows.n_near, f->rows.width, GS_FLOAT32 };
    return 0;
}

int gs_fetch_rows(struct gs_rows *rows, struct gs_fetch *f, const void *table, struct gs_err *err)
{
    gs_fetch_wait(f);
    *rows = f->rows;
    rows->near = f->shared ? f->shared : table;
    if (!f->uploaded)
        f->uploaded = gs_on_backend(&f->spare_far, (const char *)f->rows.far,
                                    (f->wanted.count + (size_t)1) * gs_row_size(rows), err);
    return (rows->far = f->uploaded) ? 0 : -1;
}

uint64_t gs_fetch_size(const struct gs_fetch *f)
{
    return (f->wanted.count + f->exchange.n_wanted) *
               (gs_row_size(&f->rows) + 3 * sizeof(uint32_t)) +
           f->n_absent * 3 * sizeof *f->absent.at;
}

void gs_fetch_free(struct gs_fetch *f)
{
    gs_exchange_free(&f->exchange);
    gs_idmap_free(&f->wanted);
    free(f->absent.at);
    free(f->far.at);
    free(f->widened.at);
    gs_buffer_free(f->spare_far.at);
}
