/* The weights w[j] of a chunk's candidates in the corrected softmax of tensor/sampled.h. */
#ifndef GS_TENSOR_CPU_IMPORTANCE_H
#define GS_TENSOR_CPU_IMPORTANCE_H

#include "base/idmap.h"
#include "tensor/sampled.h"

struct gs_importance {
    size_t count;
    GS_ARRAY(float) log_weights;

    /* An entity's candidates that have a weight form a list, which GS_NO_ID ends. */
    struct gs_idmap entities;
    uint32_t answers;               /* these have the first numbers */
    GS_ARRAY(uint32_t) first, next; /* by entity, and by candidate */
};

/* Start on a chunk with so many candidates, all of weight 0. */
GS_MUST_USE int gs_importance_reset(struct gs_importance *w, size_t count, struct gs_err *err);

/* Candidate j is an answer of the chunk or, after all of those, a drawn negative. */
void gs_importance_add_answer(struct gs_importance *w, uint32_t j, uint32_t entity);
void gs_importance_add_draw(struct gs_importance *w, uint32_t j, uint32_t entity, float log_weight);

/* y[count + 1] = an example's scores plus the logarithms of their weights, and last its anchor's */
void gs_importance_apply(const struct gs_importance *w, float *y, const float *scores,
                         const struct gs_triple_example *e, float anchor_score);

#endif
