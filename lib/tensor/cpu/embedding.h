/* An example's way from its rows to its query, and from the query's gradient back to the rows.
 * Dropout, projections and regularisers are applied here. */
#ifndef GS_TENSOR_CPU_EMBEDDING_H
#define GS_TENSOR_CPU_EMBEDDING_H

#include "tensor/cpu/row_list.h"

/* The floats of scratch space that an example needs, forward or backward. */
size_t gs_example_scratch_size(const struct gs_triple_batch *b);

/* An example's entities after dropout and projection. */
struct gs_example_ends {
    const float *anchor, *answer;
};

/* Compose an example's query. Its ends may lie in `scratch`. */
struct gs_example_ends gs_example_forward(const struct gs_triple_batch *b,
                                          const struct gs_triple_example *e, float *query,
                                          float *scratch);

/* Dropout on a row or its gradient. Returns `x` if there is no dropout, and otherwise `y`. */
const float *gs_row_dropout(const struct gs_triple_batch *b, enum gs_row_role role, uint64_t tag,
                            float *y, const float *x);

/* The kinds of slots, in the order in which they are applied. Both lists of projections number
 * their entries as that of relations does. */
enum {
    GS_ENTITY_LIST,
    GS_NEGATIVE_LIST,
    GS_RELATION_LIST,
    GS_POSITIVE_PROJECTIONS,
    GS_NEGATIVE_PROJECTIONS,
    GS_ROW_LISTS
};

/* An example, and the entries of its rows by enum gs_row_role. */
struct gs_listed_example {
    struct gs_triple_example example;
    uint32_t entries[GS_AS_CANDIDATE];
};

struct gs_batch_gradient {
    const struct gs_triple_batch *batch;
    GS_ARRAY(struct gs_listed_example) examples;
    struct gs_row_list lists[GS_ROW_LISTS];
    GS_ARRAY(float) scratch;
};

/* This thread's gradient, emptied, with the rows of the batch's examples in its lists and space for
 * so many negatives. NULL is as for gs_cpu_scratch. */
GS_MUST_USE struct gs_batch_gradient *gs_batch_gradient_get(const struct gs_triple_batch *b,
                                                            size_t negatives);

/* What is known about an example once it has met its candidates. */
struct gs_example_gradient {
    const float *query;
    float *dquery, *dprojection; /* from the candidates; both are overwritten */
    struct {
        float score, gradient;
    } answer, anchor; /* where the query met them apart from the candidates; otherwise 0 */
};

/* Add the gradients of example i to the lists. Returns its part of GS_SUM_PENALTY. */
double gs_example_backward(struct gs_batch_gradient *g, size_t i,
                           const struct gs_example_gradient *dy);

/* gs_row_list_add_slot with the batch's GS_LP penalty. Returns its part of GS_SUM_PENALTY. */
double gs_add_penalized_slot(const struct gs_triple_batch *b, struct gs_row_list *list,
                             uint32_t entry, const float *g);

#endif
