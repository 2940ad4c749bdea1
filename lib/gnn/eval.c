#include "gnn/eval.h"

#include "comm/io.h"
#include "dataset/split_id.h"
#include "gnn/links/recommend.h"
#include "gnn/model.h"
#include "gnn/node_tables.h"

struct evaluation {
    const struct gs_gnn_eval_params *p;
    enum gs_split split;
    bool redrawn; /* the split may hold training data, and gets no score */
    struct gs_output *predictions, *embeddings[GS_MAX_TYPES];
    char *embedding_paths[GS_MAX_TYPES];
    struct gs_set *set;
    struct gs_gnn_data data;
    struct gs_gnn net;
    struct gs_names classes; /* the model's */
    struct gs_gnn_labels labels;
    struct gs_inference inference;
    struct gs_gnn_score score;
    struct gs_recommend_metrics recommended, popular;
    struct gs_progress progress;
};

/* Only a type's name counts as a prefix. Any other file is for the target type. */
static int open_embeddings(struct evaluation *e, const struct gs_dict_entry *entry,
                           const char *model, struct gs_err *err)
{
    const struct gs_gnn_shape *shape = &e->net.shape;
    const struct gs_graph_types *t = e->data.topology.types;
    const bool links = gs_target_is_links(&shape->target);
    const uint32_t named = gs_find_type(t, entry->key),
                   type = named == GS_NO_TYPE ? shape->target.types[0] : named;
    const char *prefix = named == GS_NO_TYPE ? entry->key : "";

    if (!links && shape->layers == 1)
        return gs_fail_everywhere(err, "%s: has one layer, and so no embeddings", model);
    if (!(gs_target_reach(&shape->target, t, links ? 0 : 1) >> type & 1))
        return gs_fail_everywhere(
            err, "%s: has no embeddings of %s, since training never used them", model, entry->key);
    if (e->embedding_paths[type] || (named == GS_NO_TYPE && gs_target_sides(&shape->target) > 1))
        return gs_everywhere(gs_fail_usage(err,
                                           "give --embeddings once for each type, such as %s=FILE",
                                           t->types[type].name),
                             err);
    if (!(e->embedding_paths[type] =
              gs_format(err, "%s%s%s", prefix, *prefix ? "=" : "", entry->value)))
        return -1;
    return gs_comm_open_output(&e->embeddings[type], e->embedding_paths[type], GS_OUTPUT_TEXT, err);
}

static int check_request(const struct evaluation *e, struct gs_err *err)
{
    const struct gs_gnn_eval_params *p = e->p;
    const bool links = gs_target_is_links(&e->net.shape.target),
               empty = !gs_gnn_labels_count(&e->labels, e->split);

    if (!links && p->link_option)
        return gs_fail_usage(err, "%s is only for knowledge graphs and links", p->link_option);
    if (links && (p->predictions || p->sources) && !p->top_k)
        return gs_fail_usage(err, "for links, %s needs --top-k",
                             p->sources ? "--sources" : "--predictions");
    if (p->sources && !p->predictions)
        return gs_fail_usage(err, "--sources needs --predictions");
    if (links && empty && !p->sources && (p->top_k || !p->embeddings.count))
        return gs_fail(err,
                       "%s: holds out no %s links; choose another --split, or ask for --embeddings "
                       "or --sources",
                       e->set->name, gs_split_name(e->split));
    return 0;
}

/* Before the model is read, which may take long. */
static int check_split(const struct evaluation *e, const struct gs_set *model, struct gs_err *err)
{
    const bool links = !gs_gnn_tasks[gs_gnn_task_of_model(&model->records[0]->meta)]->loss;

    if (links || e->data.share.info.split_sizes[e->split] || e->p->predictions ||
        e->p->embeddings.count)
        return 0;
    if (e->data.share.info.types.link_relation != GS_NO_TYPE)
        return gs_fail(err,
                       "%s: is for another graph: it predicts nodes, and %s is packed for links",
                       model->name, e->set->name);
    return gs_fail(err, "%s: has no %s nodes; choose another --split, or ask for --predictions",
                   e->set->name, gs_split_name(e->split));
}

/* Collective. */
static int check_unseen(struct evaluation *e, const struct gs_set *model, struct gs_err *err)
{
    int rc = 0;

    if (gs_rank() == 0 && e->split != GS_TRAIN &&
        (e->redrawn = gs_split_is_redrawn(&model->records[0]->meta, &e->set->records[0]->meta)))
        rc = gs_split_refuse(model->name, e->set->name, e->split,
                             e->p->predictions || e->p->embeddings.count, err);
    gs_comm_broadcast(&e->redrawn, sizeof e->redrawn);
    return gs_comm_agree(rc, err);
}

static int set_up(struct evaluation *e, struct gs_set *model, const char *path, struct gs_err *err)
{
    const struct gs_gnn_eval_params *p = e->p;
    const struct gs_gnn_shape *shape = &e->net.shape;

    if ((p->predictions &&
         gs_comm_open_output(&e->predictions, p->predictions, GS_OUTPUT_TEXT, err) < 0) ||
        gs_comm_open_set(&e->set, path, "graph", err) < 0 ||
        gs_gnn_data_read(&e->data, e->set, err) < 0 ||
        gs_comm_agree(gs_rank() == 0 ? check_split(e, model, err) : 0, err) < 0 ||
        gs_gnn_load(&e->net, model, &e->data, e->set, err) < 0 ||
        (!gs_target_is_links(&shape->target) &&
         (gs_gnn_class_names(&e->classes, model, shape->classes, err) < 0 ||
          gs_gnn_match_classes(&e->data.share.own, &e->classes, model->name, e->set->name, err) <
              0)) ||
        gs_gnn_labels_init(&e->labels, &e->data.topology, &shape->target, e->set, shape->classes,
                           err) < 0 ||
        (e->net.target_moments &&
         gs_gnn_labels_standardize(&e->labels, e->net.target_moments, err) < 0) ||
        gs_everywhere(check_request(e, err), err) < 0 || check_unseen(e, model, err) < 0)
        return -1;
    for (size_t i = 0; i < p->embeddings.count; i++)
        if (open_embeddings(e, &p->embeddings.entries.at[i], model->name, err) < 0)
            return -1;
    e->progress = gs_progress_start("rows", 0, (uint64_t)e->labels.nodes->count * shape->layers);
    gs_inference_init(&e->inference, &e->net, e->data.features, p->chunk);
    e->inference.keeps_logits |= p->predictions != NULL;
    e->inference.progress = &e->progress;
    e->score.protocol = p->protocol;
    e->score.protocol.baseline = true;
    return 0;
}

static int write_files(struct evaluation *e, struct gs_err *err)
{
    const struct gs_gnn_eval_params *p = e->p;
    const struct gs_recommend_params popular = { p->top_k, e->split, .by_popularity = true,
                                                 .graph = e->set },
                                     own = { p->top_k,       e->split,       p->sources, false,
                                             p->predictions, e->predictions, e->set };

    for (uint32_t type = 0; type < e->net.n_types; type++)
        if (e->embedding_paths[type] &&
            gs_write_embeddings(e->embeddings[type], e->embedding_paths[type], &e->inference, type,
                                e->set, err) < 0)
            return -1;
    if (!p->top_k)
        return p->predictions ? gs_write_predictions(e->predictions, &e->inference, &e->labels,
                                                     e->set, &e->classes, err)
                              : 0;
    if (!p->sources && gs_recommend(&e->popular, &e->inference, &e->labels, &popular, err) < 0)
        return -1;
    return gs_recommend(&e->recommended, &e->inference, &e->labels, &own, err);
}

static void add_classes(struct gs_json *json, const struct evaluation *e)
{
    const struct gs_class_tally *tallies = e->score.classes.at;

    gs_json_list(json, "per_class");
    for (uint32_t c = 0; tallies && c < e->net.shape.classes; c++) {
        gs_json_object(json, NULL);
        gs_json_text(json, "class", gs_name(&e->classes, c));
        gs_json_count(json, "count", tallies[c].actual);
        gs_json_real(json, "precision", gs_tally_precision(&tallies[c]));
        gs_json_real(json, "recall", gs_tally_recall(&tallies[c]));
        gs_json_real(json, "f1", gs_tally_f1(&tallies[c]));
        gs_json_object_end(json);
    }
    gs_json_list_end(json);
}

static void add_metrics(struct gs_json *json, const struct evaluation *e, const double *metrics,
                        const struct gs_recommend_metrics *lists)
{
    gs_metrics_json(json, &e->labels, e->net.task, metrics, "", "");
    if (e->p->top_k && !e->p->sources) {
        gs_json_real(json, "recall_at_k", lists->recall);
        gs_json_real(json, "ndcg_at_k", lists->ndcg);
    }
}

static void add_figures(struct gs_json *json, const struct evaluation *e)
{
    gs_json_count(json, "count", e->score.count);
    add_metrics(json, e, e->score.metrics, &e->recommended);
    if (e->net.task->classes)
        add_classes(json, e);
    if (e->p->top_k) {
        gs_json_count(json, "top_k", e->p->top_k);
        gs_json_count(json, "sources", e->recommended.sources);
    }
    if (e->score.negatives) {
        gs_link_protocol_json(json, &e->score);
        gs_json_object(json, "popularity");
        add_metrics(json, e, e->score.trivial, &e->popular);
        gs_json_object_end(json);
    }
}

int gs_gnn_eval(struct gs_set *model, const char *path, enum gs_split split,
                const struct gs_gnn_eval_params *p, struct gs_json *json, struct gs_err *err)
{
    struct evaluation e = { .p = p, .split = split };
    const bool failed = set_up(&e, model, path, err) < 0 ||
                        gs_infer(&e.inference, &e.labels, split, err) < 0 ||
                        gs_score_split(&e.score, &e.inference, &e.labels, split, err) < 0 ||
                        write_files(&e, err) < 0;

    if (!failed && e.redrawn)
        gs_json_count(json, "count", 0);
    else if (!failed)
        add_figures(json, &e);
    gs_score_free(&e.score);
    gs_inference_free(&e.inference);
    gs_gnn_labels_free(&e.labels);
    gs_names_free(&e.classes);
    gs_gnn_free(&e.net);
    gs_gnn_data_free(&e.data);
    gs_set_free(e.set);
    gs_output_free(e.predictions);
    for (size_t type = 0; type < GS_MAX_TYPES; type++) {
        gs_output_free(e.embeddings[type]);
        free(e.embedding_paths[type]);
    }
    return failed ? -1 : 0;
}
