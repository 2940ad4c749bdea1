/* Brings in the rows that a rank needs and does not hold. Those that it holds are read where they
 * lie. Other work can be done between the start and the wait, while the rows travel. */
#ifndef GS_GNN_FEATURES_FETCH_H
#define GS_GNN_FEATURES_FETCH_H

#include "gnn/features/cache.h"
#include "gnn/sample/block.h"
#include "gnn/sample/topology.h"

/* Node numbers, which a fetch replaces by the places of their rows in its `rows`. */
struct gs_node_list {
    uint32_t *nodes;
    uint64_t count;
};

/* Zeroed, it is ready. */
struct gs_fetch {
    struct gs_rows rows; /* those of the table; a row of zeros; those fetched */
    bool everything; /* set this to fetch own rows too, where operations cannot read the table */

    GS_ARRAY(uint32_t *) absent; /* the entries of the lists whose rows travel */
    uint64_t n_absent;
    struct gs_idmap wanted;
    struct gs_exchange exchange;
    GS_ARRAY(char) far;
    GS_ARRAY(float) widened;
    GS_BUFFER(char) spare_far;
    const void *shared, *uploaded;
};

/* Collective. `table` is on the host. It has a row for each of `own`, and `cache`, which may be
 * NULL, was filled for it. The lists name only that type. A row is fetched once however often
 * the lists name it. */
GS_MUST_USE int gs_fetch_start(struct gs_fetch *fetch, const struct gs_own_nodes *own,
                               struct gs_rows table, const struct gs_cache *cache,
                               const struct gs_node_list *lists, size_t n_lists,
                               struct gs_err *err);

/* Collective. The rows can be read after this. */
void gs_fetch_wait(struct gs_fetch *fetch);

/* Collective. Wait, and turn the fetched rows into float32 if they are in bfloat16. */
GS_MUST_USE int gs_fetch_widen(struct gs_fetch *fetch, struct gs_err *err);

/* Collective. Wait, and give the rows as operations can read them. `table` is that buffer. */
GS_MUST_USE int gs_fetch_rows(struct gs_rows *rows, struct gs_fetch *fetch, const void *table,
                              struct gs_err *err);

/* About how many bytes it fills. */
uint64_t gs_fetch_size(const struct gs_fetch *fetch);

void gs_fetch_free(struct gs_fetch *fetch);

#endif
