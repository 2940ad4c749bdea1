/* This rank's rows of a model's tables, and the Adagrad accumulators that go with them.
 * Entities are divided as the data set is; relations and projections in equal ranges. */
#ifndef GS_KGE_TABLES_H
#define GS_KGE_TABLES_H

#include "kge/model.h"
#include "run/state.h"

/* Rank r holds the rows from owners[r] up to owners[r + 1], and this rank those from `first`. */
struct gs_kge_partition {
    const uint64_t *owners;
    uint32_t first;
    struct gs_division division;
};

struct gs_kge_tables {
    const struct gs_kge_model *model;
    struct gs_embedding at[GS_EMBEDDINGS];
    struct gs_kge_partition entities, relations;
};

/* Allocate the values. Keeps `model` and `share`. Free the tables even after failure. */
GS_MUST_USE int gs_kge_tables_init(struct gs_kge_tables *t, const struct gs_kge_model *model,
                                   const struct gs_triples_share *share, struct gs_err *err);
void gs_kge_tables_free(struct gs_kge_tables *t);

/* Start training, or start it again: zero accumulators, and values that are normal with this
 * deviation or, if it is 0, uniform as in DGL-KE. A row depends on the seed and its original id. */
GS_MUST_USE int gs_kge_tables_reset(struct gs_kge_tables *t, enum gs_adagrad adagrad,
                                    double deviation, uint64_t seed, struct gs_err *err);

/* One table's values, as a run's state lists them. */
struct gs_array gs_kge_table_array(const struct gs_kge_tables *t, enum gs_embedding_id id);

/* Add the values, and the accumulators if there are any. */
GS_MUST_USE int gs_kge_tables_register(const struct gs_kge_tables *t, struct gs_state *state,
                                       struct gs_err *err);

/* Collective. Whether all ranks' values are finite. */
GS_MUST_USE int gs_kge_tables_finite(const struct gs_kge_tables *t, bool *finite,
                                     struct gs_err *err);

static inline bool gs_kge_holds(const struct gs_kge_partition *p, uint32_t row)
{
    return row - p->first < p->division.count;
}

#endif
