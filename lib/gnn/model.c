#include "gnn/model.h"

#include <inttypes.h>
#include <string.h>

#include "base/message.h"
#include "base/text.h"
#include "comm/comm.h"
#include "gnn/links/popularity.h"
#include "run/settings.h"
#include "tensor/attention.h"

#define TARGET_KEY "target"

/* The name of the target's type or relation. */
static const char *target_name(char text[GS_TRIPLE_NAME_SIZE], const struct gs_gnn *net)
{
    const struct gs_graph_types *t = net->graph->types;
    const struct gs_target *target = &net->shape.target;

    return gs_target_is_links(target) ? gs_relation_triple(text, t, &t->relations[target->relation])
                                      : t->types[target->types[0]].name;
}

int gs_gnn_describe(const struct gs_gnn *net, struct gs_dict *meta, struct gs_err *err)
{
    const struct gs_graph_share *g = net->graph->share;
    char name[GS_TRIPLE_NAME_SIZE];

    if (gs_dict_set(meta, err, "method", "gnn") < 0 ||
        gs_dict_set(meta, err, "data_id", "%016" PRIx64, g->info.data_id) < 0 ||
        gs_dict_set(meta, err, "features", "%" PRIu64, g->info.width) < 0 ||
        gs_dict_set(meta, err, "classes", "%" PRIu32, net->shape.classes) < 0 ||
        gs_dict_merge(meta, &g->schemas, err) < 0 ||
        (net->task->marker && gs_dict_set(meta, err, net->task->marker, "true") < 0))
        return -1;
    return net->n_relations > 1 ? gs_dict_set(meta, err, TARGET_KEY, "%s", target_name(name, net))
                                : 0;
}

/* An option that the model lacks has the value 0. */
static int read_shape(struct gs_gnn_shape *s, const struct gs_record *r, struct gs_err *err)
{
    struct gs_opt opts[] = {
        GS_OPT_CHOICE("--arch", GS_NAMES_OF(gs_gnn_layer_types), &s->arch, ""),
        GS_OPT_CHOICE("--precision", GS_PRECISIONS, &s->precision, ""),
        GS_OPT_CHOICE("--decoder", GS_NAMES_OF(gs_decoder_types), &s->decoder, ""),
        GS_OPT_U32("--num-layers", "N", &s->layers, 1, GS_MAX_LAYERS, ""),
        GS_OPT_U32("--num-hidden", "N", &s->hidden, 1, GS_MAX_WIDTH, ""),
        GS_OPT_U32("--num-heads", "N", &s->heads, 1, GS_MAX_HEADS, ""),
        GS_OPT_U32("--embed-dim", "N", &s->embed_dim, 1, GS_MAX_WIDTH, ""),
        GS_OPT_U32("--popularity", "N", &s->popularity, 0, GS_MAX_POPULARITY, ""),
        GS_OPT_SWITCH("--use-node-embeddings", &s->embed_all, ""),
        GS_OPT_SWITCH("--residual", &s->residual, ""),
        GS_OPT_SWITCH("--layer-norm", &s->layer_norm, ""),
    };
    uint64_t classes;

    if (gs_settings_expect_method(r, "gnn", err) < 0 ||
        !gs_record_text(r, GS_OPTION_PREFIX "arch", err) ||
        gs_record_count(r, "classes", GS_MAX_WIDTH, &classes, err) < 0)
        return -1;
    for (struct gs_opt *opt = opts; opt < opts + GS_COUNT(opts); opt++) {
        char key[GS_OPT_KEY_SIZE];
        const char *value = gs_dict_get(&r->meta, gs_opt_key(opt, key));

        if (value && gs_opt_set(opt, value, err) < 0)
            return gs_fail(err,
                           opt->type == GS_T_CHOICE
                               ? "%s: has %s %s, which this build does not know; upgrade graphshard"
                               : "%s: not a valid model: it has %s %s",
                           r->name, opt->names, value);
    }
    s->classes = (uint32_t)classes;
    s->task = gs_gnn_task_of_model(&r->meta);
    if (!s->classes || !s->layers || !s->hidden || !s->heads || (s->embed_all && !s->embed_dim) ||
        (s->popularity && (gs_gnn_tasks[s->task]->loss || !gs_decoder_types[s->decoder]->query)))
        return gs_fail(err, "%s: not a valid model: its shape is incomplete", r->name);
    return 0;
}

static int find_target(struct gs_gnn_shape *s, const struct gs_record *r,
                       const struct gs_graph_types *t, const char *graph, struct gs_err *err)
{
    const char *name = gs_dict_get(&r->meta, TARGET_KEY);
    const bool links = !gs_gnn_tasks[s->task]->loss;
    const uint32_t i = !name ? 0 : links ? gs_find_relation(t, name) : gs_find_type(t, name);
    const uint32_t packed = links ? t->link_relation : t->labelled_type;

    if ((name != NULL) != (t->n_relations > 1))
        return gs_fail(err, "%s: is for another graph: only %s has several relations", r->name,
                       name ? "it" : graph);
    if (i == GS_NO_TYPE || (packed != GS_NO_TYPE && packed != i))
        return gs_fail(err, "%s: is for another graph: it predicts %s, which %s is not packed for",
                       r->name, name, graph);
    s->target = links ? gs_target_of_links(t, i) : (struct gs_target){ { i, i }, GS_NO_TYPE };
    return 0;
}

static int check_fit(struct gs_gnn_shape *s, const struct gs_record *r,
                     const struct gs_graph_info *info, const char *graph, struct gs_err *err)
{
    uint64_t data_id, features;

    if (read_shape(s, r, err) < 0 || gs_record_id(r, "data_id", &data_id, err) < 0 ||
        gs_record_count(r, "features", GS_MAX_WIDTH, &features, err) < 0 ||
        find_target(s, r, &info->types, graph, err) < 0)
        return -1;
    const uint32_t task = gs_gnn_task_of_graph(info, &s->target);
    const uint64_t classes = gs_target_is_links(&s->target) ? 0 : info->classes;

    if (info->width != features || classes > s->classes ||
        (classes && (info->multi_label || info->regression) && classes != s->classes))
        return gs_fail(err,
                       "%s: is for another graph: it has %" PRIu64 " features and %" PRIu32
                       " classes, and %s has %" PRIu64 " and %" PRIu64,
                       r->name, features, s->classes, graph, info->width, info->classes);
    if (classes > 0 && task != s->task)
        return gs_fail(err, "%s: is for another graph: %s is %s, and the other is not", r->name,
                       s->task ? "it" : graph, gs_gnn_tasks[s->task ? s->task : task]->name);
    for (uint32_t k = 0; k < info->types.n_types; k++)
        if (!info->types.types[k].width && !s->embed_dim)
            return gs_fail(err, "%s: is for another graph: %s has no features for %s", r->name,
                           graph, info->types.types[k].name);
    if (info->data_id != data_id && features && !gs_dict_get(&r->meta, GS_SCHEMA_KEY))
        gs_warn("%s was trained on other data than %s; features are matched by position", r->name,
                graph);
    return 0;
}

/* A relation or type that the graph lacks would otherwise go unnoticed. */
static int check_all_used(const struct gs_gnn *net, const struct gs_record *r, struct gs_err *err)
{
    size_t unused = 0;

    for (const struct gs_tensor *t = r->tensors; t < r->tensors + r->n_tensors; t++)
        unused += !gs_starts_with(t->name, "gs.");
    for (size_t k = 0; k < net->n_types; k++)
        unused -= net->learnt[k].width > 0;
    return unused == net->params.count
               ? 0
               : gs_fail(err, "%s: is for another graph, with more relations or other types",
                         r->name);
}

int gs_gnn_read_weights(struct gs_gnn *net, struct gs_set *model, struct gs_err *err)
{
    const struct gs_graph_info *info = &net->graph->share->info;
    struct gs_state state = { 0 };
    uint64_t data_id = 0, unknown;
    int rc =
        gs_gnn_register(net, &state, err) < 0 ? -1 : gs_state_read(&state, GS_WEIGHTS, model, err);

    gs_state_free(&state);
    if (rc < 0 ||
        gs_comm_agree(gs_rank() == 0 ? gs_record_id(model->records[0], "data_id", &data_id, err)
                                     : 0,
                      err) < 0)
        return -1;
    gs_comm_broadcast(&data_id, sizeof data_id);
    for (size_t k = 0; k < net->n_types; k++) {
        if (!net->learnt[k].width)
            continue;
        if (gs_learnt_read(&net->learnt[k], model, data_id == info->data_id, &unknown, err) < 0)
            return -1;
        if (unknown)
            gs_warn("%s has no learnt row for %" PRIu64 " of the %" PRIu32
                    " nodes of type %s; they get %s",
                    model->name, unknown, info->types.types[k].count, info->types.types[k].name,
                    net->learnt[k].moments[0] ? "random ones" : "zeros");
    }
    gs_gnn_changed(net);
    return 0;
}

int gs_gnn_load(struct gs_gnn *net, struct gs_set *model, struct gs_gnn_data *data,
                struct gs_set *set, struct gs_err *err)
{
    const struct gs_record *r = gs_rank() == 0 ? model->records[0] : NULL;
    struct gs_gnn_shape shape = { 0 };

    *net = (struct gs_gnn){ 0 };
    if (gs_graph_share_adopt(&data->share, model, set->name, err) < 0 ||
        gs_comm_agree(r ? check_fit(&shape, r, &data->share.info, set->name, err) : 0, err) < 0)
        return -1;
    gs_comm_broadcast(&shape, sizeof shape);
    if (gs_gnn_init(net, &shape, &data->topology, set, err) < 0 ||
        gs_gnn_read_weights(net, model, err) < 0 ||
        gs_comm_agree(r ? check_all_used(net, r, err) : 0, err) < 0)
        return -1;
    return gs_gnn_data_read_features(data, set, &shape, GS_NO_CACHE, err);
}

/* In a checkpoint the names are spread over the parts, like any tensor. */
static int size_of_names(struct gs_set *model, uint64_t *size, struct gs_err *err)
{
    for (uint32_t part = 0; part < model->id.parts; part++) {
        const struct gs_record *r = gs_set_part(model, part, err);
        const struct gs_tensor *names = r ? gs_record_find(r, "gs.class_names") : NULL;

        if (!r)
            return -1;
        *size += names ? names->shape[0] : 0;
    }
    return 0;
}

int gs_gnn_class_names(struct gs_names *names, struct gs_set *model, uint32_t classes,
                       struct gs_err *err)
{
    uint64_t size = 0;

    if (gs_comm_agree(gs_rank() == 0 ? size_of_names(model, &size, err) : 0, err) < 0)
        return -1;
    gs_comm_broadcast(&size, sizeof size);

    const struct gs_tensor tensor = GS_VECTOR("gs.class_names", GS_U8, size);
    char *text = gs_zalloc(size + 1, 1, err);
    int rc =
        text ? gs_comm_agree(gs_rank() == 0 ? gs_set_read(model, tensor, text, err) : 0, err) : -1;

    if (rc == 0)
        gs_comm_broadcast(text, size);
    for (uint64_t at = 0; rc == 0 && at < size; at += strlen(text + at) + 1)
        rc = gs_names_put(names, text + at, err);
    free(text);
    return rc < 0 ? -1 : gs_names_complete(names, classes, err);
}

int gs_gnn_match_classes(struct gs_graph *g, struct gs_names *classes, const char *model,
                         const char *graph, struct gs_err *err)
{
    int32_t *outputs = gs_alloc(g->classes, sizeof *outputs, err);
    int rc = outputs && gs_names_complete(&g->class_names, g->classes, err) == 0
                 ? gs_names_index(classes, err)
                 : -1;

    for (uint32_t c = 0; rc == 0 && c < g->classes; c++) {
        const char *name = gs_name(&g->class_names, c);
        const bool in_place = c < classes->count && strcmp(name, gs_name(classes, c)) == 0;
        const uint32_t output = in_place ? c : gs_names_get(classes, name);

        if (output == GS_NO_NAME || (g->targets && !in_place))
            rc = gs_fail_everywhere(err, "%s: is for another graph: it %s the class '%s' of %s",
                                    model, output == GS_NO_NAME ? "lacks" : "has in another place",
                                    name, graph);
        outputs[c] = (int32_t)output;
    }
    for (uint32_t v = 0; rc == 0 && !g->targets && v < g->nodes; v++)
        if (g->labels[v] >= 0)
            g->labels[v] = outputs[g->labels[v]];
    free(outputs);
    return rc;
}

int gs_gnn_adopt(struct gs_graph_share *g, struct gs_set *model, const char *graph,
                 struct gs_err *err)
{
    const struct gs_record *r = gs_set_part(model, 0, err);
    struct gs_names classes = { 0 };
    struct gs_err mismatch;
    uint64_t count = 0;

    if (gs_comm_agree(!r || gs_settings_expect_method(r, "gnn", err) < 0 ||
                              gs_record_count(r, "classes", GS_MAX_WIDTH, &count, err) < 0
                          ? -1
                          : 0,
                      err) < 0 ||
        gs_graph_share_adopt(g, model, graph, err) < 0)
        return -1;
    if (g->own.targets || g->own.class_names.count == 0)
        return 0;

    const int rc = gs_gnn_class_names(&classes, model, (uint32_t)count, err);

    if (rc < 0 || classes.count != count ||
        gs_gnn_match_classes(&g->own, &classes, model->name, graph, &mismatch) < 0) {
        gs_names_free(&classes);
        return rc;
    }
    gs_names_free(&g->own.class_names);
    g->own.class_names = classes;
    g->info.classes = g->own.classes = classes.count;
    return 0;
}

int gs_gnn_check_classes(const struct gs_record *model, const void *names, struct gs_err *err)
{
    const struct gs_names *own = names;
    const struct gs_tensor *theirs = gs_record_find(model, "gs.class_names");
    bool same = (theirs ? gs_tensor_size(theirs) : 0) == own->size;

    if (strcmp(model->set.kind, "model") != 0 && model->set.parts > 1)
        return 0; /* a checkpoint spreads them over its parts */
    if (same && own->size > 0) {
        char *text = gs_alloc(own->size, 1, err);
        const int rc = text ? gs_record_read(model, theirs, 0, theirs->shape[0], text, err) : -1;

        same = rc == 0 && memcmp(text, own->text.at, own->size) == 0;
        free(text);
        if (rc < 0)
            return -1;
    }
    if (!same)
        gs_warn("%s has other classes than the graph; its outputs are taken in order", model->name);
    return 0;
}
