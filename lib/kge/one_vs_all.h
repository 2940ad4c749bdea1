/* 1vsAll training: softmax cross-entropy over all entities. A step is synchronous, and every row
 * gets its whole gradient in one update, so ranks and threads change only the rounding. */
#ifndef GS_KGE_ONE_VS_ALL_H
#define GS_KGE_ONE_VS_ALL_H

#include "kge/sweep.h"

/* One query against some of the entities. */
struct gs_kge_softmax {
    float top, sum; /* the sum of exp(score - top) */
    float answer;   /* its score, or 0 if it is not among them */
};

struct gs_kge_one_vs_all {
    struct gs_kge_sweep sweep; /* open its batch, with one key on all ranks, and fill it */
    uint64_t most_kept;        /* floats of scores that are kept rather than computed twice */

    /* Rows of this rank that the examples name. They are updated last, when all is known. */
    struct gs_kge_list totals[GS_KGE_TABLES];
    uint64_t *named; /* a bit for each entity of this rank */

    GS_ARRAY(float) scores;
    GS_ARRAY(float) by_thread;
    GS_ARRAY(struct gs_kge_softmax) softmaxes, gathered; /* by thread, or rank, and query */
};

/* Free it even after failure. */
GS_MUST_USE int gs_kge_one_vs_all_init(struct gs_kge_one_vs_all *o,
                                       const struct gs_kge_tables *tables,
                                       const struct gs_kge_objective *objective,
                                       struct gs_err *err);
void gs_kge_one_vs_all_free(struct gs_kge_one_vs_all *o);

/* Collective. Train on the batches of all ranks as one, and add to this rank's batch's sums. */
GS_MUST_USE int gs_kge_one_vs_all_step(struct gs_kge_one_vs_all *o, float rate, struct gs_err *err);

#endif
