/* gtrain's settings, and what they come to once the graph is known. */
#ifndef GS_GNN_SETTINGS_H
#define GS_GNN_SETTINGS_H

#include "gnn/augment/augment.h"
#include "gnn/augment/loss.h"
#include "gnn/sample/replay.h"
#include "nn/optimizer.h"
#include "nn/schedule.h"
#include "run/run.h"

struct gs_gnn_settings {
    const char *graph, *views, *batches, *graph_name, *summary;
    struct gs_run_params run;

    struct gs_gnn_shape shape; /* 0 classes: those of the graph */
    struct gs_target_params target;
    uint32_t link_loss; /* like the shape's decoder and popularity, it may be GS_NOT_SET */
    struct gs_link_protocol protocol;
    const char *fan_out; /* NULL for all neighbours */
    const char *class_weights;
    bool full_batch;
    uint32_t epochs; /* GS_NOT_SET: until validation stops improving */
    uint32_t batch_size, batch_size_eval, log_every, eval_every, patience;
    uint32_t metric;
    bool metric_from_task;
    uint64_t total_proposals, cache_size;
    double rate, sparse_rate, decay, dropout, attention_dropout;
    struct gs_rule optimizer;
    struct gs_schedule schedule;

    bool augmented;     /* by `augment`, or by views made elsewhere */
    bool preset_chosen; /* its loss weights then apply to --aug drop as well */
    struct gs_augment_params augment;
    struct gs_augment_loss_params loss;
    double extra_ratio;

    /* With `batches`: take over what the stream says, or refuse it. */
    int (*follow_stream)(struct gs_gnn_settings *settings, const struct gs_replay_header *stream,
                         struct gs_err *err);
    struct gs_opt *opts; /* for that function */
};

/* Give the sampler its layers, fan-outs and target. */
GS_MUST_USE int gs_gnn_settings_sampler(const struct gs_gnn_settings *settings,
                                        struct gs_gnn_sampler *sampler, struct gs_err *err);

/* Fill in what depends on the graph, and check that they fit it. `outside` has the views of --views
 * or of the stream, and is NULL if there are none; so is `stream`. */
GS_MUST_USE int gs_gnn_settings_resolve(struct gs_gnn_settings *settings,
                                        const struct gs_graph_info *info,
                                        const struct gs_views *outside,
                                        const struct gs_replay_header *stream, struct gs_err *err);

/* Collective. Choose the weight decay, unless it is set. `features` go by type. */
GS_MUST_USE int gs_gnn_choose_decay(struct gs_gnn_settings *settings,
                                    const struct gs_features *features, struct gs_err *err);

#endif
