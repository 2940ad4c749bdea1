/* Brings in the rows that a rank needs and does not own. Its own are read where they lie. */
#ifndef GS_GNN_FETCH_H
#define GS_GNN_FETCH_H

#include "gnn/sample.h"

/* Zeroed, it is ready. */
struct gs_fetch {
    struct gs_rows rows; /* own rows; a row of zeros; the rows fetched */

    struct gs_idmap wanted;
    struct gs_exchange exchange;
    GS_ARRAY(float) far;
};

/* Collective. `table` has a row for each own node. Each of `nodes`, a number, is
 * replaced by the place of its row in fetch->rows. A row is fetched once however often it is named.
 */
GS_MUST_USE int gs_fetch_rows(struct gs_fetch *fetch, const struct gs_graph_share *graph,
                              const float *table, size_t width, uint32_t *nodes, uint64_t count,
                              struct gs_err *err);

void gs_fetch_free(struct gs_fetch *fetch);

#endif
