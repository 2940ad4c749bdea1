/* A batch of examples and the rows that they use: from rows to queries, and from the queries'
 * gradients back to rows. Dropout, regularisers and TransR's projections are applied here. */
#ifndef GS_KGE_BATCH_H
#define GS_KGE_BATCH_H

#include "kge/list.h"
#include "kge/loss.h"

/* A triple with one end asked for. */
struct gs_kge_example {
    uint32_t anchor, relation, answer; /* rows of the tables */
    enum gs_kge_side side;
    float weight;
    uint32_t tag; /* the caller's; distinct within a batch */
    uint32_t anchor_entry, relation_entry, answer_entry;
};

struct gs_kge_example gs_kge_example(const struct gs_kge_model *m, struct gs_triple triple,
                                     enum gs_kge_side side, uint32_t tag);

/* DGL-KE's lists, in the order in which it applies them. Both lists of projections number their
 * entries as that of relations does. */
enum {
    GS_ENTITY_LIST,
    GS_NEGATIVE_LIST,
    GS_RELATION_LIST,
    GS_POSITIVE_PROJECTIONS,
    GS_NEGATIVE_PROJECTIONS,
    GS_KGE_LISTS
};

/* Set the first two fields and zero the rest. */
struct gs_kge_batch {
    const struct gs_kge_tables *tables;
    const struct gs_kge_objective *objective; /* NULL outside training */

    GS_ARRAY(struct gs_kge_example) examples;
    uint32_t count;
    GS_ARRAY(uint32_t) negatives; /* entries of their list, one for each draw */
    uint32_t n_negatives;
    struct gs_kge_list lists[GS_KGE_LISTS];
    uint64_t key; /* of dropout */
    double sums[GS_KGE_SUMS];
};

/* Empty the batch, all but its sums, and make room. */
GS_MUST_USE int gs_kge_batch_open(struct gs_kge_batch *b, uint32_t examples, uint32_t negatives,
                                  uint64_t key, struct gs_err *err);
void gs_kge_batch_free(struct gs_kge_batch *b);

void gs_kge_batch_add(struct gs_kge_batch *b, struct gs_kge_example example);
void gs_kge_batch_add_negative(struct gs_kge_batch *b, uint32_t entity);

/* Bring together the examples [first, end) that share a projection, if the model has any. */
void gs_kge_batch_group(struct gs_kge_batch *b, uint32_t first, uint32_t end);

/* Add the batch's lists to the traffic of their tables. */
GS_MUST_USE int gs_kge_batch_request(struct gs_kge_batch *b,
                                     struct gs_kge_traffic traffic[GS_KGE_TABLES],
                                     struct gs_err *err);

/* The floats of scratch space that the next two need. */
size_t gs_kge_scratch_size(const struct gs_kge_model *m);

/* Fold example i. Returns its answer as the query sees it, which may lie in `scratch`. */
const float *gs_kge_batch_query(const struct gs_kge_batch *b, uint32_t i, float *query,
                                float *scratch);

/* What is known about an example once it has met its candidates. */
struct gs_kge_outcome {
    const float *query;
    float *d_query;      /* from the candidates; overwritten */
    float *d_projection; /* likewise, for TransR */
    float positive, d_positive;
};

/* Add example i's gradients to the lists. */
void gs_kge_batch_backward(struct gs_kge_batch *b, uint32_t i, const struct gs_kge_outcome *outcome,
                           float *scratch);

/* Dropout on an entity row that serves as candidate `which`, or on its gradient. If there is no
 * dropout this returns `row`, and otherwise `to`. */
const float *gs_kge_batch_drop(const struct gs_kge_batch *b, uint64_t which, float *to,
                               const float *row);

/* Add the gradient of draw n to the list of negatives. */
void gs_kge_batch_negative_backward(struct gs_kge_batch *b, uint32_t n, const float *g);

/* After all backward calls: make one slot of an entity of the examples, merged in `list`. */
void gs_kge_batch_finish(struct gs_kge_batch *b, struct gs_kge_list *list, uint32_t entry);

/* Move the batch's sums over to `sums`. */
void gs_kge_batch_report(struct gs_kge_batch *b, double sums[GS_KGE_SUMS]);

#endif
