/* What the device's training steps share: from examples to queries, from the queries' gradients
 * back to one gradient for each use of a row, and from those to the tables. */
#ifndef GS_TENSOR_DEVICE_OPS_EMBEDDING_H
#define GS_TENSOR_DEVICE_OPS_EMBEDDING_H

#include "tensor/device/ops/pairs.h"
#include "tensor/sampled.h"

/* The uses of rows are numbered: each example's anchor and answer, then the negatives, and then
 * each example's relation. All arrays are scratch space. */
struct gs_device_step {
    const struct gs_triple_batch *batch;
    const struct gs_sampled_step *sampled; /* NULL for 1vsAll */
    size_t padded;                         /* examples, with those that fill the last chunk */
    size_t n_negatives, n_candidates;      /* the latter are [chunks][negatives, then answers] */

    uint32_t *rows; /* by use; relations follow the last entity */
    float *ends;    /* [count][anchor, answer][width], after dropout and projection */
    float *candidates;
    float *
        terms; /* [uses][GS_SUMS]: the parts of the batch's sums; an example's are its relation's */
};

/* Set queries[padded] and relations[padded], and all of the step but its terms. */
struct gs_device_step gs_device_step_forward(const struct gs_triple_batch *b,
                                             const struct gs_sampled_step *sampled, float *queries,
                                             uint32_t *relations);

static inline size_t gs_first_relation_use(const struct gs_device_step *s)
{
    return 2 * s->batch->count + s->n_negatives;
}

/* The gradients from the scores. Those that a step does not have are NULL. */
struct gs_device_gradients {
    const float *dqueries, *danswers, *danchors; /* [count][width] */
    const float *dcandidates;
    const float *dprojections; /* [count][width][row_width] */
    const float *deferred;     /* as in tensor/one_vs_all.h */
};

/* Update the tables and the sums. The examples' terms must have been set, all but the penalty. */
void gs_device_step_backward(const struct gs_device_step *s, const struct gs_device_gradients *dy);

/* The indices of keys[n], by key and then by index, in scratch space. Keys are below `bound`. */
const uint32_t *gs_device_order(const uint32_t *keys, size_t n, size_t bound);

/* For examples of operations: a batch for each kind below GS_EXAMPLE_BATCHES. Together they have
 * every composition, measure, regulariser and form of Adagrad. If `runs` is not NULL, examples
 * are in runs of one relation, and it gets their number. */
enum { GS_EXAMPLE_BATCHES = 7 };
struct gs_triple_batch gs_example_batch(struct gs_example *e, unsigned kind, size_t *runs);

#endif
