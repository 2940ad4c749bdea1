/* One step of training on sampled negatives, as DGL-KE makes it. */
#ifndef GS_KGE_SAMPLED_H
#define GS_KGE_SAMPLED_H

#include "kge/batch.h"
#include "kge/scorer.h"

/* One thread's working space. */
struct gs_kge_sampled {
    uint32_t chunk; /* so many examples share as many drawn negatives */
    bool by_degree; /* and each other's answers */
    uint32_t
        block; /* examples that go forward and back together, while their rows are in the cache */
    uint32_t run; /* examples whose pull on the candidates is taken at once */
    size_t stride;
    struct gs_kge_scorer scorer;
    float *queries, *g;                                  /* of a run */
    float *d_queries, *scores, *positives, *d_positives; /* of a block */
    float *d_projection, *scratch;
    struct gs_idmap entities; /* to find those that are in both of their lists */
    float rate;
};

/* Free it even after failure. */
GS_MUST_USE int gs_kge_sampled_init(struct gs_kge_sampled *s, const struct gs_kge_model *m,
                                    uint32_t chunk, bool by_degree, struct gs_err *err);
void gs_kge_sampled_free(struct gs_kge_sampled *s);

/* Take the gradients of a batch that has its rows, and `chunk` negatives for each chunk, even a
 * short last one. Then update the rows that this rank holds. */
GS_MUST_USE int gs_kge_sampled_step(struct gs_kge_sampled *s, struct gs_kge_batch *b, float rate,
                                    struct gs_err *err);

#endif
