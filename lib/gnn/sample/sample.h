/* Neighbour sampling. A node's owner draws for it, keyed by its original id, so a sample does not
 * depend on how the graph is divided. */
#ifndef GS_GNN_SAMPLE_SAMPLE_H
#define GS_GNN_SAMPLE_SAMPLE_H

#include "gnn/sample/draw.h"
#include "gnn/sample/target.h"

struct gs_gnn_sampler {
    const struct gs_graph_share *graph;
    uint32_t layers;
    uint32_t fan_out[GS_MAX_LAYERS]; /* input layer first; UINT32_MAX for all */
    struct gs_target target;

    /* Scratch, which starts zeroed. */
    struct gs_idmap met[GS_MAX_TYPES];
    struct gs_draws own;
    GS_ARRAY(struct gs_block_draw) draws;
    size_t n_draws;
    GS_ARRAY(struct gs_question) questions;
    struct gs_exchange carrier;
    uint64_t *seen; /* `n_seen` empty sets of nodes */
    uint32_t n_seen;
};

/* The distinct nodes of each side that get an output, by number; and the key of the draws. */
struct gs_sample_start {
    const uint32_t *seeds[GS_LINK_SIDES];
    uint32_t counts[GS_LINK_SIDES];
    uint64_t key;
};

struct gs_sample_job {
    struct gs_gnn_sample *sample;
    const struct gs_view *view;
    struct gs_sample_start start;
};

/* Collective. For each job, draw the blocks that can reach the target. Many jobs take no more
 * rounds of messages than one. Unless the target is links, the seeds must be this rank's own. */
GS_MUST_USE int gs_samples_draw(struct gs_gnn_sampler *sampler, const struct gs_sample_job *jobs,
                                size_t count, struct gs_err *err);

/* How many different nodes the input blocks name. */
GS_MUST_USE int gs_sample_inputs(struct gs_gnn_sampler *sampler, const struct gs_gnn_sample *sample,
                                 uint64_t *count, struct gs_err *err);

/* Parse a --fan-out list into the sampler's `layers` and `fan_out`. */
GS_MUST_USE int gs_sampler_configure(struct gs_gnn_sampler *sampler, const char *fan_out,
                                     struct gs_err *err);

void gs_sampler_free(struct gs_gnn_sampler *sampler);

#endif
