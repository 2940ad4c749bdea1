#include "gnn/settings.h"

#include <inttypes.h>
#include <string.h>

#include "shard/files.h"
#include "tensor/links.h"

int gs_gnn_settings_sampler(const struct gs_gnn_settings *s, struct gs_gnn_sampler *sampler,
                            struct gs_err *err)
{
    sampler->layers = s->shape.layers;
    sampler->target = s->shape.target;
    memset(sampler->fan_out, 0xff, sizeof sampler->fan_out);
    if (s->fan_out && gs_sampler_configure(sampler, s->fan_out, err) < 0)
        return -1;
    if (sampler->layers != s->shape.layers)
        return gs_fail_usage(err,
                             "--fan-out %s is for %" PRIu32 " layers, but --num-layers is %" PRIu32,
                             s->fan_out, sampler->layers, s->shape.layers);
    return 0;
}

static int check_classes(const struct gs_gnn_settings *s, const struct gs_graph_info *info,
                         struct gs_err *err)
{
    const char *name = gs_input_name(s->graph);
    const uint32_t classes = s->shape.classes;
    const struct gs_gnn_task *task = gs_gnn_tasks[s->shape.task];

    if (classes < info->classes || (task->independent && classes > info->classes))
        return gs_fail(err, "%s: has %" PRIu64 " classes, %s than --n-classes %" PRIu32, name,
                       info->classes, classes < info->classes ? "more" : "fewer", classes);
    if (classes < 2 && !task->independent)
        return gs_fail(err, "%s: has only one class", name);
    if (gs_metric_ranks(s->metric) && !task->has_metric(s->metric, classes))
        return gs_fail(err, "%s: has %" PRIu32 " classes, and --metric %s is for two", name,
                       classes, s->metric == GS_ROC_AUC ? "roc-auc" : "average-precision");
    return 0;
}

static uint64_t validation_size(const struct gs_gnn_settings *s, const struct gs_graph_info *info)
{
    return gs_target_is_links(&s->shape.target)
               ? info->types.sets[GS_VALID].links * (info->types.link_relation != GS_NO_TYPE)
               : info->split_sizes[GS_VALID];
}

static int check_task(const struct gs_gnn_settings *s, const struct gs_graph_info *info,
                      struct gs_err *err)
{
    const struct gs_gnn_task *task = gs_gnn_tasks[s->shape.task];
    const bool links = gs_target_is_links(&s->shape.target);

    if (gs_opts_require(s->opts,
                        "--n-classes|--class-weights|--entropy-weight|--confidence|--option-loss",
                        task->classes, "--task node", err) < 0 ||
        gs_opts_require(s->opts, "--decoder|--loss|--popularity|--ties|--neg-sample-size-eval",
                        links, "--task link", err) < 0 ||
        gs_opts_require(s->opts, "--extra-ratio", !links && !s->full_batch, "minibatches of nodes",
                        err) < 0 ||
        gs_opts_require(s->opts, "--embed-dim|--sparse-lr", s->shape.embed_dim != GS_NOT_SET,
                        "nodes without features, or --use-node-embeddings", err) < 0 ||
        (task->classes && check_classes(s, info, err) < 0))
        return -1;
    if (links && s->full_batch)
        return gs_fail_usage(err,
                             "--full-batch would hide every link from the step that predicts it");
    if (links && s->shape.popularity && !gs_decoder_types[s->shape.decoder]->query)
        return gs_fail_usage(err, "--decoder %s takes no --popularity",
                             gs_decoder_types[s->shape.decoder]->name);
    if (links && s->shape.popularity > 1 && !(s->target.temporal && info->types.split_by_time))
        return gs_fail_usage(
            err, "--popularity above 1 needs --temporal, and links that are split by time");
    if (links && s->metric == GS_ROC_AUC && !info->types.sets[GS_VALID].negatives)
        return gs_fail(err,
                       "%s: has no fixed negatives for validation, which --metric roc-auc needs",
                       gs_input_name(s->graph));
    if (!task->has_metric(s->metric, s->shape.classes) &&
        !(task->classes && s->metric == GS_MICRO_F1))
        return gs_fail_usage(err, "--metric %s does not apply to this task",
                             gs_metric_key(s->metric));
    if (s->patience && !validation_size(s, info))
        return gs_fail(err, "%s: has no validation %s, which --patience needs",
                       gs_input_name(s->graph), links ? "links" : "nodes");
    return 0;
}

static void fall_back(uint32_t *value, uint32_t otherwise)
{
    if (*value == GS_NOT_SET)
        *value = otherwise;
}

static void resolve_links(struct gs_gnn_settings *s, const struct gs_graph_info *info)
{
    const bool recommends = s->target.recipe && s->target.temporal && info->types.split_by_time;

    fall_back(&s->shape.decoder, 0);
    fall_back(&s->link_loss, s->target.recipe ? GS_LINK_SOFTMAX : GS_LINK_BCE);
    fall_back(&s->shape.popularity,
              recommends && gs_decoder_types[s->shape.decoder]->query ? 5 : 0);
    fall_back(&s->protocol.ties, 0);
    s->shape.classes = s->shape.hidden;
    s->decay = isnan(s->decay) ? 0 : s->decay;
}

static void resolve_learnt_rows(struct gs_gnn_settings *s, const struct gs_graph_types *t)
{
    bool any = s->shape.embed_all;

    for (uint32_t k = 0; k < t->n_types; k++)
        any |= t->types[k].width == 0;
    fall_back(&s->shape.embed_dim, s->shape.hidden);
    s->shape.embed_dim = any ? s->shape.embed_dim : GS_NOT_SET;
    s->sparse_rate = any && isnan(s->sparse_rate) ? s->rate : s->sparse_rate;
}

int gs_gnn_settings_resolve(struct gs_gnn_settings *s, const struct gs_graph_info *info,
                            const struct gs_views *outside, const struct gs_replay_header *stream,
                            struct gs_err *err)
{
    const bool fixed_fractions =
        outside ? outside->fixed_fractions : s->augment.method == GS_AUG_DROP;
    struct gs_target *target = &s->shape.target;

    s->target.recipe = s->link_loss == GS_NOT_SET;
    if (stream && stream->target.task == GS_LINK_TASK) {
        s->target.negatives = stream->target.negatives;
        s->target.sampler = stream->target.sampler;
        s->target.temporal = stream->target.temporal;
    }
    if (gs_target_choose(target, &s->target, info, gs_input_name(s->graph), err) < 0)
        return -1;
    if (stream && memcmp(target, &stream->predicts, sizeof *target) != 0)
        return gs_fail(
            err,
            "%s: was drawn for another task; give gsample and gtrain the same --task and target",
            gs_input_name(s->batches));
    if (stream)
        s->target.recipe = s->link_loss == GS_NOT_SET && stream->target.recipe;
    const struct gs_gnn_task *task =
        gs_gnn_tasks[s->shape.task = gs_gnn_task_of_graph(info, target)];

    if (!s->shape.classes)
        s->shape.classes = (uint32_t)info->classes;
    if (gs_target_is_links(target))
        resolve_links(s, info);
    resolve_learnt_rows(s, &info->types);
    if (isnan(s->dropout))
        s->dropout = task->dropout;
    if (s->metric_from_task)
        s->metric = task->default_metric(info, s->shape.classes);
    if (!gs_opt_is_set(s->opts, "--eval-every") && !s->full_batch && gs_target_is_links(target))
        s->eval_every = 1;
    if (s->epochs == GS_NOT_SET && !(validation_size(s, info) && s->eval_every))
        s->epochs = gs_default_epochs(gs_target_examples(target, info), s->batch_size);
    fall_back(&s->loss.option_loss,
              s->augment.preset == GS_AUTO_PRESET ? GS_PSEUDO_LABELS : GS_DIVERGENCE);
    if (s->augmented && !task->classes)
        s->loss.entropy_weight = 0;
    if (s->augmented)
        gs_augment_weights(&s->augment, info, target, !fixed_fractions || s->preset_chosen,
                           &s->loss.kl, &s->loss.entropy_weight);
    gs_augment_resolve(&s->augment, info, target);
    return check_task(s, info, err);
}

/* Weight decay is a prior, whose part in a mean loss falls with the number of labels. Larger
 * features let smaller weights make the same logits, which weakens it in proportion. The factor
 * gives the usual 5e-4 on Cora with normalised rows; the bounds are for unscaled features. */
int gs_gnn_choose_decay(struct gs_gnn_settings *s, const struct gs_features *features,
                        struct gs_err *err)
{
    const struct gs_features *own = &features[s->shape.target.types[0]];
    double norm = 1 / sqrt(3); /* that of a new learnt row */

    if (!isnan(s->decay))
        return 0;
    if (own->rows.width && gs_features_training_norm(own, &norm, err) < 0)
        return -1;
    const double labels = (double)own->nodes->graph->info.split_sizes[GS_TRAIN] *
                          (gs_gnn_tasks[s->shape.task]->independent ? s->shape.classes : 1);

    s->decay = gs_round_digits(fmin(0.25 * fmin(norm, 6) / labels, 0.01), 2);
    return 0;
}
