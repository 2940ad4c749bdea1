#include "gnn/features/cache.h"

#include <string.h>

#include "base/sort.h"
#include "comm/comm.h"

/* Demands are sorted into classes by their upper bits, which is precise enough to choose by. */
enum { CLASSES = 1 << 15 };

/* Rows are copied a batch at a time, which bounds what their owners must put aside. */
enum { BATCH_BYTES = 4 << 20 };

uint32_t gs_cache_capacity(const struct gs_graph_share *g, struct gs_cache_params params,
                           size_t row_size)
{
    const uint64_t index = gs_numbered_set_size(g->info.nodes);

    return params.size <= index || row_size == 0
               ? 0
               : (uint32_t)gs_min((params.size - index) / row_size, g->n_halo);
}

/* Collective. The numbers, ascending, of the `count` halo nodes in most demand, apart from those at
 * the places [near, far) of the halo. */
static uint32_t *choose(const struct gs_graph_share *g, uint32_t count, uint32_t near, uint32_t far,
                        struct gs_demand_params params, struct gs_err *err)
{
    const uint32_t candidates = g->n_halo - (far - near);
    uint64_t must_choose = count > 0 && count < candidates;

    gs_comm_max_counts(&must_choose, 1);
    uint32_t *chosen = gs_alloc(count, sizeof *chosen, err);

    if (!must_choose || !chosen) {
        for (uint32_t i = 0; chosen && i < count; i++)
            chosen[i] = g->halo[i < near ? i : i - near + far];
        return chosen;
    }
    float *all = gs_demands(g, params, err);
    uint32_t sizes[CLASSES] = { 0 }, lowest = CLASSES - 1, left = count;

    if (!all) {
        free(chosen);
        return NULL;
    }
    float *demands = all + g->own.nodes;

    memmove(demands + near, demands + far, (g->n_halo - far) * sizeof *demands);
    for (uint32_t i = 0; i < candidates; i++)
        sizes[gs_to_bf16(demands[i])]++;
    while (sizes[lowest] < left)
        left -= sizes[lowest--];
    for (uint32_t i = 0, taken = 0; taken < count; i++) {
        const bool last_class = gs_to_bf16(demands[i]) == lowest && left > 0;

        if (last_class || gs_to_bf16(demands[i]) > lowest)
            chosen[taken++] = g->halo[i < near ? i : i - near + far];
        left -= last_class;
    }
    free(all);
    return chosen;
}

static int copy_rows(const struct gs_graph_share *g, const uint32_t *chosen, uint32_t count,
                     char *copies, const void *table, size_t row_size, struct gs_err *err)
{
    const uint64_t batch = gs_ceil_div(BATCH_BYTES, gs_max(row_size, 1));
    struct gs_exchange exchange = { 0 };
    uint64_t longest = count;
    int rc = 0;

    gs_comm_max_counts(&longest, 1);
    for (uint64_t start = 0; rc == 0 && start < longest; start += batch) {
        const uint64_t first = gs_min(start, count);

        if (gs_exchange_ask(&exchange, g->owners, chosen + first, gs_min(batch, count - first),
                            err) < 0 ||
            gs_exchange_pull(&exchange, copies + first * row_size, table, row_size, err) < 0)
            rc = -1;
    }
    gs_exchange_free(&exchange);
    return rc;
}

int gs_cache_fill(struct gs_cache *cache, const struct gs_graph_share *g,
                  struct gs_cache_params params, void *table, size_t row_size, struct gs_err *err)
{
    if (gs_ranks() == 1)
        return 0;

    const struct gs_shared_table *s = &cache->shared;
    const uint32_t near = (uint32_t)gs_lower_bound(g->halo, g->n_halo, (uint32_t)s->first),
                   far = (uint32_t)gs_lower_bound(g->halo, g->n_halo,
                                                  (uint32_t)(s->first + s->count)),
                   count = (uint32_t)gs_min(gs_cache_capacity(g, params, row_size),
                                            g->n_halo - (far - near));
    char *copies =
        s->rows ? s->rows + s->count * row_size : (char *)table + g->own.nodes * row_size;
    uint32_t *chosen = choose(g, count, near, far, params.demand, err);
    int rc = chosen ? gs_numbered_set_init(&cache->nodes, count ? g->info.nodes : 0, err) : -1;

    if (rc == 0) {
        for (uint32_t i = 0; i < count; i++)
            gs_bit_set(cache->nodes.words, chosen[i]);
        cache->count = gs_numbered_set_close(&cache->nodes);
        rc = copy_rows(g, chosen, count, copies, table, row_size, err);
    }
    free(chosen);
    return rc;
}

void gs_cache_free(struct gs_cache *cache)
{
    gs_shared_table_close(&cache->shared);
    gs_numbered_set_free(&cache->nodes);
}
