/* Which nodes a step trains on. Each epoch shuffles all training nodes and cuts that one list into
 * batches; a rank takes the members that it owns, which may be none. */
#ifndef GS_GNN_BATCH_H
#define GS_GNN_BATCH_H

#include "base/idmap.h"
#include "data/graph_share.h"

/* This rank's part of one batch. */
struct gs_batch {
    uint64_t size; /* of the whole batch, over all ranks */

    /* Node numbers without repeats: the labelled members, then any extra ones not among them. */
    const uint32_t *seeds;
    uint32_t n_seeds, n_labelled;

    /* The extra members, drawn from all nodes: their numbers, and their places among the seeds. */
    const uint32_t *extra, *extra_places;
    uint32_t n_extra;
};

struct gs_batches {
    const struct gs_graph_share *graph;
    uint64_t batch_size, per_epoch, seed;
    bool with_extra;

    uint32_t *training;          /* in order of original id: the index, or GS_NO_ID if not ours */
    struct gs_idmap by_original; /* own nodes' indices */
    struct gs_idmap seeds;
    uint32_t *extra, *extra_places;
};

/* Collective. `with_extra` adds to each batch as many nodes again. Free it even after failure. */
GS_MUST_USE int gs_batches_init(struct gs_batches *batches, const struct gs_graph_share *graph,
                                uint64_t batch_size, bool with_extra, uint64_t seed,
                                struct gs_err *err);

/* The batch of a step, counted from the start of the run. It lasts until the next call. */
GS_MUST_USE int gs_batches_get(struct gs_batches *batches, uint64_t step, struct gs_batch *batch,
                               struct gs_err *err);

void gs_batches_free(struct gs_batches *batches);

#endif
