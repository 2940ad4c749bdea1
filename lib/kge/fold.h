/* Every model scores a triple by folding one entity, the anchor, and the relation into a query,
 * and measuring that against the other entity. TransR does the same with projected entities. */
#ifndef GS_KGE_FOLD_H
#define GS_KGE_FOLD_H

#include "kge/model.h"

struct gs_kge_operands {
    enum gs_kge_side side; /* of the other entity */
    const float *anchor, *relation;
    float *spare; /* room for 2 * query_width floats */
};

void gs_kge_fold(const struct gs_kge_model *m, float *query, const struct gs_kge_operands *x);

/* The operands' gradients, from the query's. */
void gs_kge_unfold(const struct gs_kge_model *m, float *d_anchor, float *d_relation,
                   const float *d_query, const struct gs_kge_operands *x);

#endif
