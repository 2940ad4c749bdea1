/* From a file, or the graph in a model, to a network that fits the data. */
#include <string.h>

#include "base/message.h"
#include "base/text.h"
#include "nn/finish.h"
#include "nn/ids.h"
#include "nn/onnx/input.h"
#include "nn/onnx/onnx.h"
#include "nn/onnx/translate.h"
#include "nn/ops/table.h"
#include "nn/trace.h"

static int list_constants(struct gs_onnx *onnx, const struct gs_onnx_graph *g)
{
    uint32_t number;

    for (const struct gs_onnx_value *v = g->values.at; v < g->values.at + g->names.count; v++)
        if (v->initializer && !v->role &&
            gs_names_intern(&onnx->constants, v->name, strlen(v->name), &number, g->file->err) < 0)
            return -1;
    return 0;
}

/* The output's shape for such a batch, which has no axes if the graph does not take it. */
static struct gs_value output_for(const struct gs_net *net, struct gs_net_input batch)
{
    struct gs_plan plan;
    struct gs_err ignored;
    const struct gs_value y =
        gs_net_trace(net, &plan, &batch, &ignored) < 0 ? GS_NO_VALUE : plan.output;

    gs_plan_free(&plan);
    return y;
}

/* PyTorch's own loss wants [samples, classes, tokens]. Where there are as many classes as tokens,
 * a longer sequence tells which is which. */
static int move_classes_last(struct gs_net *net, struct gs_err *err)
{
    struct gs_net_input batch = gs_net_example(net, 2);
    struct gs_value y =
        gs_task_is_per_token(net->problem.task) ? output_for(net, batch) : GS_NO_VALUE;

    if (y.rank == 3 && y.dims[1] == y.dims[2] && !net->fixed_steps) {
        batch.rows = batch.samples * ++batch.steps;
        y = output_for(net, batch);
    }
    if (y.rank != 3 || y.dims[1] == batch.steps || y.dims[2] != batch.steps)
        return 0;

    const struct gs_attribute perm = { "perm", 3, (const double[]){ 0, 2, 1 }, NULL };
    const struct gs_node transpose = { gs_operator_named("Transpose"),
                                       .inputs = &net->output,
                                       .n_inputs = 1,
                                       .n_outputs = 1,
                                       .attributes = &perm,
                                       .n_attributes = 1 };

    return (net->output = gs_net_add_node(net, transpose, err)) ? 0 : -1;
}

/* A graph that takes just one size of batch has had that size traced into it. */
static void explain_fixed_batch(const struct gs_net *net, struct gs_err *err)
{
    enum { MOST_TRIED = 64 };
    const struct gs_err cause = *err;
    uint32_t fitting = 0, size = 0;

    for (uint32_t samples = 1; net->output && samples <= MOST_TRIED && fitting < 2; samples++)
        if (output_for(net, gs_net_example(net, samples)).dims[0] == samples) {
            size = samples;
            fitting++;
        }
    if (fitting == 1)
        gs_fail_usage(err,
                      "takes only batches of %u; export it with dynamic_axes, and write x.size(0) "
                      "for len(x); %s",
                      size, cause.text);
}

/* The loss is applied all the same, as FLUTE's ECG task has it. */
static void warn_of_probabilities(const struct gs_onnx_graph *g, const struct gs_problem *problem)
{
    const Onnx__NodeProto *last = g->output->producer;

    if (last && problem->task != GS_REGRESS &&
        (gs_onnx_is(last, "Softmax") || gs_onnx_is(last, "Sigmoid")))
        gs_warn("%s: ends in a %s, but the loss takes logits, so training will be slow; leave that "
                "layer out",
                g->file->path, last->op_type);
}

static int build(struct gs_onnx *onnx, struct gs_net *net, struct gs_onnx_graph *g,
                 struct gs_onnx_file *f, const struct gs_problem *problem)
{
    struct gs_onnx_feed feed;

    *net = (struct gs_net){ .problem = *problem };
    if (gs_onnx_prepare(g, f) < 0 || gs_onnx_fit_input(&feed, g, problem) < 0 ||
        gs_onnx_add_input(g, net, &feed) < 0 || gs_onnx_translate(g, net) < 0 ||
        list_constants(onnx, g) < 0)
        return -1;
    if (!net->params.count)
        return gs_fail(f->err, "has no weights; export it with export_params=True");
    if ((net->reads_tokens = !problem->dims)) {
        net->fixed_steps = (uint32_t)gs_onnx_fixed_steps(&feed.sample);
        net->example_steps = net->fixed_steps ? net->fixed_steps : onnx->example_steps;
    }
    if (f->path && feed.transposed)
        gs_note("%s has the channels of an image %s, so the samples are transposed", f->path,
                feed.perm[1] == 3 ? "first" : "last");
    if (f->path && net->fixed_steps)
        gs_note("%s takes sequences of %u ids, so longer ones are cut and shorter ones are padded "
                "with 0",
                f->path, net->fixed_steps);
    if (f->path)
        warn_of_probabilities(g, problem);
    if (move_classes_last(net, f->err) == 0 && gs_net_finish(net, f->err) == 0)
        return gs_net_find_id_limits(net, f->err);
    explain_fixed_batch(net, f->err);
    return -1;
}

/* These keys tell of the weights, and not of the graph. */
static int take_history(struct gs_onnx *onnx, struct gs_onnx_file *f)
{
    enum { MOST_KEYS = 64 };
    Onnx__ModelProto *model = f->model;
    size_t kept = 0;

    for (size_t i = 0; i < model->n_metadata_props; i++) {
        Onnx__StringStringEntryProto *entry = model->metadata_props[i];

        if (!entry->key || !entry->value || !gs_starts_with(entry->key, GS_ONNX_KEY_PREFIX))
            model->metadata_props[kept++] = entry;
        else if (onnx->history.count < MOST_KEYS &&
                 gs_dict_set(&onnx->history, f->err, entry->key + strlen(GS_ONNX_KEY_PREFIX), "%s",
                             entry->value) < 0)
            return -1;
    }
    model->n_metadata_props = kept;
    return 0;
}

/* The model must need no other file. */
static int bring_inside(struct gs_onnx_file *f, Onnx__TensorProto *proto)
{
    struct gs_onnx_tensor t;

    if (!proto || proto->data_location != ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL)
        return 0;
    if (gs_onnx_tensor_open(&t, f, proto) < 0)
        return -1;
    proto->has_data_location = false;
    proto->data_location = ONNX__TENSOR_PROTO__DATA_LOCATION__DEFAULT;
    return 0;
}

static int keep_graph(struct gs_onnx *onnx, const struct gs_onnx_graph *g)
{
    struct gs_onnx_file *f = g->file;

    for (const struct gs_onnx_value *v = g->values.at; v < g->values.at + g->names.count; v++)
        if (v->role) {
            v->initializer->has_raw_data = false;
            v->initializer->n_float_data = v->initializer->n_external_data = 0;
        } else if (bring_inside(f, v->initializer) < 0) {
            return -1;
        }
    for (size_t n = 0; n < f->graph->n_node; n++)
        for (size_t a = 0; a < f->graph->node[n]->n_attribute; a++)
            if (bring_inside(f, f->graph->node[n]->attribute[a]->t) < 0)
                return -1;
    if ((onnx->size = onnx__model_proto__get_packed_size(f->model)) > INT32_MAX)
        return gs_fail(f->err, "has more than 2 GiB of constants");
    if (!(onnx->graph = gs_alloc(onnx->size, 1, f->err)))
        return -1;
    onnx__model_proto__pack(f->model, onnx->graph);
    return 0;
}

int gs_onnx_read(struct gs_onnx *onnx, struct gs_net *net, const char *path,
                 const struct gs_problem *problem, struct gs_err *err)
{
    struct gs_onnx_file f;
    struct gs_onnx_graph g = { 0 };
    int rc = gs_onnx_file_open(&f, path, err);

    if (rc == 0 && (build(onnx, net, &g, &f, problem) < 0 || take_history(onnx, &f) < 0 ||
                    keep_graph(onnx, &g) < 0))
        rc = gs_fail_in(err, path);
    gs_onnx_graph_free(&g);
    gs_onnx_file_close(&f);
    return rc;
}

int gs_onnx_rebuild(struct gs_onnx *onnx, struct gs_net *net, const struct gs_problem *problem,
                    struct gs_err *err)
{
    struct gs_onnx_file f;
    struct gs_onnx_graph g = { 0 };
    const int rc = gs_onnx_file_parse(&f, onnx->graph, onnx->size, err) < 0
                       ? -1
                       : build(onnx, net, &g, &f, problem);

    gs_onnx_graph_free(&g);
    gs_onnx_file_close(&f);
    return rc;
}
