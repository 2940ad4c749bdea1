/* Queries against entities of every rank, which is what 1vsAll training and ranking have in common.
 * Entities stay where they are: each rank folds its own examples, all ranks get all the queries,
 * and each scores them against the entities that it holds, a tile at a time. */
#ifndef GS_KGE_SWEEP_H
#define GS_KGE_SWEEP_H

#include "kge/batch.h"
#include "kge/scorer.h"

/* Candidates in a tile; and the stride of its scores, an odd number of cache lines. */
enum { GS_KGE_TILE = 128, GS_KGE_STRIDE = GS_KGE_TILE + 16 };

struct gs_kge_sweep {
    struct gs_kge_batch batch; /* open it and add this rank's examples */
    struct gs_kge_traffic traffic[GS_KGE_TABLES];

    /* Of all ranks, once gathered. This rank's start at `first`. */
    uint64_t count, first;
    GS_ARRAY(struct gs_kge_example) examples;
    GS_ARRAY(float) queries;
    GS_ARRAY(float) marks;          /* outside training: each answer's score */
    struct gs_kge_list projections; /* an example's relation_entry is its entry here */
    struct gs_kge_traffic projection_traffic;

    /* By thread. */
    struct gs_kge_scorer *scorers;
    float *scratch;

    uint64_t *starts;
};

/* `objective` is NULL outside training. Free the sweep even after failure. */
GS_MUST_USE int gs_kge_sweep_init(struct gs_kge_sweep *s, const struct gs_kge_tables *tables,
                                  const struct gs_kge_objective *objective, struct gs_err *err);
void gs_kge_sweep_free(struct gs_kge_sweep *s);

/* Collective. May reorder the batch's examples. */
GS_MUST_USE int gs_kge_sweep_gather(struct gs_kge_sweep *s, struct gs_err *err);

/* The longest run of the queries [first, end) that a scorer takes at once. Its scores will go to
 * `scores`. */
struct gs_kge_queries gs_kge_sweep_run(const struct gs_kge_sweep *s, uint64_t first, uint64_t end,
                                       float *scores);

/* scores[end - first][GS_KGE_STRIDE] = those queries against the scorer's tile */
void gs_kge_sweep_score(const struct gs_kge_sweep *s, struct gs_kge_scorer *scorer, uint64_t first,
                        uint64_t end, float *scores);

#endif
