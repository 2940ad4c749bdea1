/* Which nodes or links a step trains on. Each epoch shuffles all of them and cuts that one list
 * into batches; a rank takes the members that it owns, which may be none. */
#ifndef GS_GNN_SAMPLE_BATCH_H
#define GS_GNN_SAMPLE_BATCH_H

#include "gnn/sample/link_batch.h"
#include "gnn/sample/sample.h"

/* The graphs that a batch is sampled on. Without augmentation there is only the first. */
enum gs_view_role { GS_ORIGINAL, GS_PREVIOUS, GS_CURRENT, GS_VIEWS };

/* This rank's part of one batch. Zeroed, it is ready to be drawn into, again and again. */
struct gs_gnn_batch {
    uint64_t step;             /* counted from the start of the run */
    uint64_t size, extra_size; /* of the batch over all ranks */

    /* Node numbers without repeats: the labelled members, then any extra ones not among them. */
    const uint32_t *seeds;
    uint32_t n_seeds, n_labelled;

    /* The extra members, drawn from the whole type: their numbers and places among the seeds. */
    const uint32_t *extra, *extra_places;
    uint32_t n_extra;

    struct gs_link_batch *links; /* in place of all those nodes, or NULL */

    struct gs_batch_lists { /* what those point to, if it was drawn */
        struct gs_idmap seeds;
        GS_ARRAY(uint32_t) extra, extra_places;
        struct gs_link_batch links;
    } lists;
};

void gs_gnn_batch_free(struct gs_gnn_batch *batch);

enum gs_extra { GS_NO_EXTRA, GS_DRAWN_EXTRA, GS_ALL_NODES };

struct gs_batches {
    const struct gs_graph_share *graph;
    const struct gs_own_nodes *nodes; /* of the target type */
    struct gs_link_batches links;     /* if it has a graph */
    uint64_t batch_size, per_epoch, seed;
    enum gs_extra with;
    double extra_ratio; /* of drawn extra members to labelled ones: 1, unless it is lowered */

    uint32_t *training;          /* in order of original id: the index, or GS_NO_ID if not ours */
    struct gs_idmap by_original; /* own nodes' indices */
};

/* Collective. Free it even after failure. */
GS_MUST_USE int gs_batches_init(struct gs_batches *batches, const struct gs_topology *graph,
                                const struct gs_target *target,
                                const struct gs_target_params *params, uint64_t batch_size,
                                enum gs_extra with, uint64_t seed, struct gs_err *err);

/* The number of extra members in a batch of `size`. Fewer are the first of more. */
uint64_t gs_batches_extra_size(const struct gs_batches *batches, uint64_t size);

/* Collective. */
GS_MUST_USE int gs_batches_get(struct gs_batches *batches, uint64_t step,
                               struct gs_gnn_batch *batch, struct gs_err *err);

void gs_batches_free(struct gs_batches *batches);

/* What one view's sample is drawn from: the extra members in the current view, and all the seeds in
 * the others. */
struct gs_sample_start gs_batch_start(const struct gs_gnn_batch *batch, enum gs_view_role role,
                                      uint64_t seed);

/* What a batch must not see. */
struct gs_restriction gs_batch_restriction(const struct gs_gnn_batch *batch,
                                           const struct gs_graph_types *types);

/* Collective. Hide from a view what the batch must not see, and draw its sample on the host. */
GS_MUST_USE int gs_batch_sample(const struct gs_gnn_batch *batch, struct gs_gnn_sampler *sampler,
                                struct gs_gnn_sample *sample, enum gs_view_role role,
                                struct gs_view *view, uint64_t seed, struct gs_err *err);

/* A length for a run that validation cannot end: 20 epochs, or 500 steps if that is more. */
uint32_t gs_default_epochs(uint64_t examples, uint64_t batch_size);

/* Make `map` give the index of each own node's original id. */
GS_MUST_USE int gs_index_originals(struct gs_idmap *map, const struct gs_graph_share *graph,
                                   struct gs_err *err);

#endif
