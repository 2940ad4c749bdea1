#include "fed/onnx.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/message.h"
#include "dataset/schema.h"
#include "export/export.h"
#include "fed/targets.h"

#define GRAPH "gs.onnx"
#define GRAPH_SIZE "onnx_bytes"

static bool has_suffix(const char *path)
{
    const char *dot = strrchr(path, '.');

    return dot && strcasecmp(dot, ".onnx") == 0;
}

bool gs_arch_is_onnx(const char *arch)
{
    return arch && (has_suffix(arch) || (strchr(arch, '/') && !strchr(arch, '=')));
}

static int load_graph(struct gs_onnx *onnx, struct gs_set *set, struct gs_err *err)
{
    const struct gs_record *first = gs_set_part(set, 0, err);

    if (!first || gs_record_count(first, GRAPH_SIZE, INT32_MAX, &onnx->size, err) < 0 ||
        !(onnx->graph = gs_alloc(onnx->size, 1, err)))
        return -1;
    return gs_set_read(set, GS_VECTOR(GRAPH, GS_U8, onnx->size), onnx->graph, err);
}

static int rebuild(struct gs_onnx *onnx, struct gs_net *net, struct gs_set *set,
                   const struct gs_problem *problem, struct gs_err *err)
{
    if (load_graph(onnx, set, err) < 0)
        return -1;
    return gs_onnx_rebuild(onnx, net, problem, err) < 0 ? gs_fail_as_data(err, "%s", set->name) : 0;
}

/* A graph may take only some lengths, so it is tried with one that the data has. */
static int choose_example(struct gs_onnx *onnx, const struct gs_clients *data, struct gs_err *err)
{
    enum { LOOKED_AT = 64 };
    struct gs_samples first = { 0 };
    enum gs_split split = GS_TRAIN;

    while (!data->splits[split].samples && split != GS_SERVER)
        split = (split + 1) % GS_SPLITS;

    const uint64_t count = data->problem.dims ? 0 : gs_min(LOOKED_AT, data->splits[split].samples);
    const int rc = count ? gs_clients_fetch(data, split, 0, count, &first, err) : 0;

    onnx->example_steps = (uint32_t)gs_max(1, gs_problem_width(&data->problem));
    for (uint64_t i = 0; rc == 0 && i < count; i++)
        onnx->example_steps = (uint32_t)gs_max(onnx->example_steps, gs_sample_length(&first, i));
    gs_samples_free(&first);
    return rc;
}

int gs_fed_onnx_rebuild(struct gs_net *net, struct gs_set *model, const struct gs_problem *problem,
                        const struct gs_clients *data, struct gs_err *err)
{
    struct gs_onnx onnx = { 0 };
    const int rc =
        choose_example(&onnx, data, err) < 0 ? -1 : rebuild(&onnx, net, model, problem, err);

    gs_onnx_free(&onnx);
    return rc;
}

static int take_from_checkpoint(struct gs_onnx *onnx, struct gs_net *net, const char *folder,
                                const struct gs_problem *problem, uint64_t *weights_id,
                                struct gs_err *err)
{
    struct gs_set *set = NULL;
    const bool failed = gs_set_open(&set, folder, err) < 0 ||
                        gs_record_id(set->records[0], GS_ONNX_WEIGHTS_ID, weights_id, err) < 0 ||
                        rebuild(onnx, net, set, problem, err) < 0;

    gs_set_free(set);
    return failed ? -1 : 0;
}

/* ONNX does not tell a buffer from a parameter, so name the tensors that may be buffers. */
static void list_trained(const struct gs_net *net, const struct gs_fed_settings *s)
{
    struct gs_mentions unusual = { 0 };

    for (const struct gs_variable *v = net->variables.at + 1;
         v <= net->variables.at + net->n_variables; v++) {
        const char *name = v->source == GS_FROM_WEIGHTS && v->trained
                               ? net->params.tensors.at[v->tensor].name
                               : "weight";

        if (!strstr(name, "weight") && !strstr(name, "bias"))
            gs_mention(&unusual, name);
    }
    if (unusual.count && !s->freeze)
        gs_note("%s: besides weights and biases, these are trained unless --freeze names them: %s",
                s->arch, unusual.text);
}

static int take_from_file(struct gs_onnx *onnx, struct gs_net *net, struct gs_fed_settings *s,
                          const struct gs_problem *problem, uint64_t *weights_id,
                          struct gs_err *err)
{
    const char *slash = strrchr(s->arch, '/');

    if (gs_onnx_read(onnx, net, s->arch, problem, err) < 0)
        return -1;
    list_trained(net, s);
    for (const struct gs_variable *v = net->variables.at + 1;
         v <= net->variables.at + net->n_variables; v++)
        if (v->source == GS_FROM_WEIGHTS)
            *weights_id =
                gs_digest(v->initializer.values, gs_tensor_size(&net->params.tensors.at[v->tensor]),
                          *weights_id);
    s->arch = !has_suffix(s->arch) ? "model.onnx" : slash ? slash + 1 : s->arch;
    return 0;
}

int gs_fed_onnx_build(struct gs_onnx *onnx, struct gs_net *net, struct gs_fed_settings *s,
                      const struct gs_problem *problem, const struct gs_clients *data,
                      struct gs_dict *meta, struct gs_err *err)
{
    uint64_t weights_id = 0;

    if (choose_example(onnx, data, err) < 0)
        return -1;
    if (s->max_words)
        onnx->example_steps = (uint32_t)gs_min(onnx->example_steps, s->max_words);
    if ((s->run.checkpoint && !gs_opt_given(s->opts, "--arch")
             ? take_from_checkpoint(onnx, net, s->run.checkpoint, problem, &weights_id, err)
             : take_from_file(onnx, net, s, problem, &weights_id, err)) < 0 ||
        gs_dict_set(meta, err, GS_ONNX_GRAPH_ID, "%016" PRIx64,
                    gs_digest(onnx->graph, onnx->size, 0)) < 0 ||
        gs_dict_set(meta, err, GS_ONNX_WEIGHTS_ID, "%016" PRIx64, weights_id) < 0)
        return -1;
    return gs_dict_set(meta, err, GRAPH_SIZE, "%" PRIu64, onnx->size);
}

int gs_fed_onnx_register(const struct gs_onnx *onnx, struct gs_state *state, struct gs_err *err)
{
    return onnx->graph ? gs_state_add(state, GS_CONSTANT, "", GS_VECTOR(GRAPH, GS_U8, onnx->size),
                                      onnx->graph, err)
                       : 0;
}

/* How the inputs were made, and what a private run that starts from the exported file must know. */
static int describe_history(struct gs_dict *history, const struct gs_record *model,
                            struct gs_err *err)
{
    static const char *const keys[] = { "method", "data_id", "noise_source", "epsilon",
                                        "delta",  "divisor", GS_SCHEMA_KEY };

    for (size_t i = 0; i < GS_COUNT(keys); i++) {
        const char *value = gs_dict_get(&model->meta, keys[i]);
        char mark[64];

        snprintf(mark, sizeof mark, GS_WITHHELD_PREFIX "%s", keys[i]);
        if (value && !gs_dict_get(&model->meta, mark) &&
            gs_dict_set(history, err, keys[i], "%s", value) < 0)
            return -1;
    }
    return 0;
}

static int allocate_scaling(struct gs_onnx_scaling *s, uint64_t count, struct gs_err *err)
{
    if (!(s->mean = gs_alloc(count, 2 * sizeof *s->mean, err)))
        return -1;
    s->deviation = s->mean + count;
    s->count = count;
    return 0;
}

static int read_input_scaling(struct gs_onnx_scaling *s, const struct gs_record *model,
                              uint64_t width, struct gs_err *err)
{
    const char *text = gs_dict_get(&model->meta, GS_SCHEMA_KEY);
    struct gs_schema schema = { 0 };
    int rc =
        text && gs_schema_parse(&schema, text, width, err) < 0 ? gs_fail_in(err, model->name) : 0;

    if (rc == 0 && gs_schema_is_standardized(&schema) &&
        (rc = allocate_scaling(s, width, err)) == 0)
        gs_warn("model.onnx takes inputs that are standardised as the schema in metadata.json "
                "says; inference.onnx does that itself");
    for (uint64_t i = 0; i < s->count; i++) {
        s->mean[i] = 0;
        s->deviation[i] = 1;
    }
    for (const struct gs_column *c = schema.columns.at;
         s->count && c < schema.columns.at + schema.names.count; c++)
        for (uint32_t i = c->first; c->standardized && i < c->first + c->width; i++) {
            s->mean[i] = (float)schema.scalings.at[i].mean;
            s->deviation[i] = (float)schema.scalings.at[i].deviation;
        }
    gs_schema_free(&schema);
    return rc;
}

static int read_target_scaling(struct gs_onnx_scaling *s, struct gs_set *model, uint64_t count,
                               struct gs_err *err)
{
    if (!gs_record_find(model->records[0], GS_TARGET_DEVIATION))
        return 0;
    if (allocate_scaling(s, count, err) < 0 ||
        gs_set_read(model, GS_VECTOR(GS_TARGET_MEAN, GS_F32, count), s->mean, err) < 0 ||
        gs_set_read(model, GS_VECTOR(GS_TARGET_DEVIATION, GS_F32, count), s->deviation, err) < 0)
        return -1;
    gs_warn("model.onnx predicts targets that are standardised by target.mean and "
            "target.deviation; inference.onnx undoes that");
    return 0;
}

static bool names_fit_files(const struct gs_record *model)
{
    for (size_t i = 0; i < model->n_tensors; i++)
        if (strchr(model->tensors[i].name, '/'))
            return false;
    return true;
}

int gs_fed_onnx_export(struct gs_output *out, struct gs_set *model, struct gs_err *err)
{
    const struct gs_record *first = model->records[0];
    struct gs_onnx onnx = { 0 };
    struct gs_onnx_trained t = { .weights = model };
    int rc = -1;

    if (gs_problem_read(&t.problem, first, err) == 0 && load_graph(&onnx, model, err) == 0 &&
        describe_history(&t.history, first, err) == 0 &&
        read_input_scaling(&t.inputs, first, gs_problem_width(&t.problem), err) == 0 &&
        read_target_scaling(&t.targets, model, t.problem.classes, err) == 0 &&
        gs_onnx_export(out, &onnx, &t, err) == 0)
        rc = names_fit_files(first) ? gs_plain_export(out, model, err) : 0;
    free(t.inputs.mean);
    free(t.targets.mean);
    gs_dict_free(&t.history);
    gs_onnx_free(&onnx);
    return rc;
}
