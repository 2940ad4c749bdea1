#include "gnn/eval.h"

#include <inttypes.h>
#include <string.h>

#include "base/message.h"
#include "comm/comm.h"
#include "gnn/infer.h"
#include "shard/files.h"

struct heading {
    struct gs_sage_shape shape;
    uint64_t data_id;
};

static int read_heading(struct heading *h, const struct gs_record *r, struct gs_err *err)
{
    const char *arch = gs_record_text(r, GS_OPTION_PREFIX "arch", err);
    uint64_t layers, features, hidden, classes;

    if (!arch || gs_record_id(r, "data_id", &h->data_id, err) < 0 ||
        gs_record_count(r, GS_OPTION_PREFIX "num-layers", GS_MAX_LAYERS, &layers, err) < 0 ||
        gs_record_count(r, GS_OPTION_PREFIX "num-hidden", GS_MAX_WIDTH, &hidden, err) < 0 ||
        gs_record_count(r, "features", GS_MAX_WIDTH, &features, err) < 0 ||
        gs_record_count(r, "classes", GS_MAX_WIDTH, &classes, err) < 0)
        return -1;
    if (strcmp(arch, "sage") != 0)
        return gs_fail(err,
                       "%s: is a %s network, which this build does not know; upgrade graphshard",
                       r->name, arch);
    if (!layers || !features || !hidden || classes < 2)
        return gs_fail(err, "%s: not a valid model: it has an empty layer", r->name);
    h->shape = (struct gs_sage_shape){ (uint32_t)layers, (uint32_t)features, (uint32_t)hidden,
                                       (uint32_t)classes };
    return 0;
}

static int load_model(struct gs_sage *sage, struct heading *h, struct gs_set *model,
                      struct gs_err *err)
{
    struct gs_state state = { 0 };
    int rc = gs_comm_agree(gs_rank() == 0 ? read_heading(h, model->records[0], err) : 0, err);

    if (rc < 0)
        return -1;
    gs_comm_broadcast(h, sizeof *h);
    if (gs_comm_agree(gs_sage_init(sage, &h->shape, err), err) < 0 ||
        gs_params_register(&sage->params, sage->params.values, &state, GS_WEIGHTS, "", err) < 0 ||
        gs_state_read(&state, GS_WEIGHTS, model, err) < 0)
        rc = -1;
    gs_state_free(&state);
    return rc;
}

static int check_fit(const struct heading *h, const char *model, const struct gs_graph_info *info,
                     const char *graph, enum gs_split split, struct gs_err *err)
{
    if (info->width != h->shape.features || info->classes > h->shape.classes)
        return gs_fail(err,
                       "%s: is for another graph: it has %" PRIu32 " features and %" PRIu32
                       " classes, and %s has %" PRIu64 " and %" PRIu64,
                       model, h->shape.features, h->shape.classes, graph, info->width,
                       info->classes);
    if (!info->split_sizes[split])
        return gs_fail(err, "%s: has no %s nodes; choose another --split", graph,
                       gs_split_name(split));
    if (info->data_id != h->data_id)
        gs_warn(
            "%s was trained on other data than %s; features and classes are matched by position",
            model, graph);
    return 0;
}

int gs_gnn_eval(struct gs_set *model, const char *path, enum gs_split split, uint64_t chunk,
                struct gs_json *json, struct gs_err *err)
{
    struct heading h = { 0 };
    struct gs_sage sage = { 0 };
    struct gs_graph_share graph = { 0 };
    struct gs_inference inference = { 0 };
    struct gs_score score;
    int rc = -1;

    if (load_model(&sage, &h, model, err) == 0 && gs_graph_share_load(&graph, path, err) == 0 &&
        gs_everywhere(check_fit(&h, model->name, &graph.info, gs_input_name(path), split, err),
                      err) == 0 &&
        gs_infer(&inference, &sage, &graph, chunk, err) == 0 &&
        (rc = gs_infer_score(&inference, &graph, split, &score, err)) == 0) {
        gs_json_count(json, "count", score.count);
        gs_json_real(json, "accuracy", score.accuracy);
        gs_json_real(json, "loss", score.loss);
    }
    gs_inference_free(&inference);
    gs_graph_share_free(&graph);
    gs_sage_free(&sage);
    return rc;
}
