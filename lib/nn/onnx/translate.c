#include "nn/onnx/translate.h"

#include <stdio.h>
#include <string.h>

#include "base/message.h"
#include "nn/onnx/pytorch.h"
#include "nn/ops/table.h"

#define KIND(name) ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__##name

enum { MAX_ATTRIBUTES = 32, MAX_ATTRIBUTE_VALUES = 4096 };

/* A file cannot name our own operators, which trust their attributes. Only a rewrite can. */
static const struct gs_operator *operator_of(const struct gs_onnx_graph *g,
                                             const Onnx__NodeProto *node)
{
    const bool rewritten = node->op_type != g->file->graph->node[node - g->nodes]->op_type;

    return gs_onnx_is(node, node->op_type) && (rewritten || !strchr(node->op_type, '.'))
               ? gs_operator_named(node->op_type)
               : NULL;
}

static int refuse_unknown(struct gs_onnx_graph *g)
{
    struct gs_names unknown = { 0 };
    struct gs_mentions list = { 0 };
    int rc = 0;

    for (const Onnx__NodeProto *node = g->nodes; rc == 0 && node < g->nodes + g->n_nodes; node++) {
        const bool foreign = !gs_onnx_is(node, node->op_type);
        const uint32_t before = unknown.count;
        char name[96];
        uint32_t number;

        if (!gs_onnx_needed(g, node) || gs_onnx_is(node, "Constant") || operator_of(g, node))
            continue;
        snprintf(name, sizeof name, "%s%s%s", foreign ? node->domain : "", foreign ? "::" : "",
                 node->op_type);
        if ((rc = gs_names_intern(&unknown, name, strlen(name), &number, g->file->err)) == 0 &&
            unknown.count > before)
            gs_mention(&list, name);
    }
    if (rc == 0 && unknown.count)
        rc = gs_fail(g->file->err,
                     "uses %s not supported: %s; graphshard-networks(7) lists those that are",
                     unknown.count > 1 ? "operators that are" : "an operator that is", list.text);
    gs_names_free(&unknown);
    return rc;
}

int gs_onnx_prepare(struct gs_onnx_graph *g, struct gs_onnx_file *f)
{
    return gs_onnx_graph_index(g, f) < 0 || gs_onnx_rewrite(g) < 0 || gs_onnx_graph_mark(g) < 0 ||
                   refuse_unknown(g) < 0
               ? -1
               : gs_onnx_assign_roles(g);
}

static int open_whole(struct gs_onnx_tensor *t, struct gs_onnx_file *f, Onnx__TensorProto *proto)
{
    if (gs_onnx_tensor_open(t, f, proto) < 0)
        return -1;
    return t->hollow ? gs_fail(f->err, "has a constant without values") : 0;
}

static uint32_t add_constant(struct gs_net *net, const struct gs_onnx_tensor *t, struct gs_err *err)
{
    float *values = gs_alloc(t->count, sizeof *values, err);

    if (!values)
        return 0;
    gs_onnx_tensor_values(t, values);

    const uint32_t variable = gs_net_add_constant(net, t->type, t->shape, values, err);

    free(values);
    return variable;
}

static int add_initializers(struct gs_onnx_graph *g, struct gs_net *net)
{
    struct gs_err *err = g->file->err;
    struct gs_onnx_value *const end = g->values.at + g->names.count;
    uint64_t total = 0;

    for (const struct gs_onnx_value *v = g->values.at; v < end; v++)
        total += v->role && !v->tensor.hollow ? v->tensor.count : 0;

    float *values = net->owned = gs_alloc(total, sizeof *values, err);

    if (!values)
        return -1;
    for (struct gs_onnx_value *v = g->values.at; v < end; v++) {
        struct gs_initializer start = { GS_INIT_CONSTANT, .fixed = true };

        if (!v->needed || !v->initializer)
            continue;
        if (v->role && !v->tensor.hollow) {
            start = (struct gs_initializer){ GS_INIT_GIVEN, .fixed = true, .values = values };
            gs_onnx_tensor_values(&v->tensor, values);
            values += v->tensor.count;
        }
        if (!(v->variable = v->role
                                ? gs_net_add_parameter(net, v->name, v->tensor.shape, start, err)
                                : add_constant(net, &v->tensor, err)))
            return -1;
        if (v->role == GS_ONNX_FIXED)
            net->variables.at[v->variable].trained = false;
    }
    return 0;
}

/* Numbers in an attribute, as the tensor that they stand for. `proto` is room for it. */
static Onnx__TensorProto *as_tensor(Onnx__AttributeProto *a, Onnx__TensorProto *proto,
                                    int64_t *length)
{
    const bool list = a->type == KIND(FLOATS) || a->type == KIND(INTS),
               real = a->type == KIND(FLOAT) || a->type == KIND(FLOATS);

    if (!list && !real && a->type != KIND(INT))
        return a->type == KIND(TENSOR) ? a->t : NULL;
    *length = list ? (int64_t)(real ? a->n_floats : a->n_ints) : 1;
    *proto = (Onnx__TensorProto){ .name = a->name,
                                  .n_dims = list,
                                  .dims = length,
                                  .data_type =
                                      real ? GS_ONNX_FLOAT : ONNX__TENSOR_PROTO__DATA_TYPE__INT64,
                                  .n_float_data = (size_t)*length,
                                  .float_data = list ? a->floats : &a->f,
                                  .n_int64_data = (size_t)*length,
                                  .int64_data = list ? a->ints : &a->i };
    return proto;
}

static uint32_t add_constant_node(struct gs_onnx_graph *g, struct gs_net *net,
                                  const Onnx__NodeProto *node)
{
    Onnx__TensorProto room;
    int64_t length;
    Onnx__TensorProto *proto = node->n_attribute == 1 && node->n_output == 1
                                   ? as_tensor(node->attribute[0], &room, &length)
                                   : NULL;
    struct gs_onnx_tensor t;

    if (!proto) {
        gs_fail(g->file->err, "is not one tensor of numbers");
        return 0;
    }
    return open_whole(&t, g->file, proto) < 0 ? 0 : add_constant(net, &t, g->file->err);
}

static const char *join(struct gs_onnx_file *f, const ProtobufCBinaryData *words, size_t count)
{
    size_t size = 1;

    for (size_t i = 0; i < count; i++)
        size += words[i].len + 1;

    char *text = gs_onnx_alloc(f, size, 1), *end = text;

    for (size_t i = 0; text && i < count; i++) {
        if (i)
            *end++ = ',';
        if (words[i].len)
            end = mempcpy(end, words[i].data, words[i].len);
    }
    return text;
}

static int convert_attribute(struct gs_onnx_file *f, Onnx__AttributeProto *a,
                             struct gs_attribute *to)
{
    Onnx__TensorProto room;
    int64_t length;
    Onnx__TensorProto *proto = as_tensor(a, &room, &length);
    struct gs_onnx_tensor t;

    *to = (struct gs_attribute){ .name = a->name ? a->name : "" };
    if (a->type == KIND(STRING) || a->type == KIND(STRINGS))
        return (to->text =
                    a->type == KIND(STRING) ? join(f, &a->s, 1) : join(f, a->strings, a->n_strings))
                   ? 0
                   : -1;
    if (!proto)
        return gs_fail(f->err, "its attribute '%s' is neither numbers nor text", to->name);
    if (open_whole(&t, f, proto) < 0)
        return -1;
    if (t.count > MAX_ATTRIBUTE_VALUES)
        return gs_fail(f->err, "its attribute '%s' has more than %d values", to->name,
                       MAX_ATTRIBUTE_VALUES);

    double *values = gs_onnx_alloc(f, t.count, sizeof *values);

    for (to->values = values; values && to->count < t.count; to->count++)
        values[to->count] = gs_onnx_tensor_value(&t, to->count);
    return values ? 0 : -1;
}

static uint32_t add_node(struct gs_onnx_graph *g, struct gs_net *net, const Onnx__NodeProto *from)
{
    struct gs_attribute attributes[MAX_ATTRIBUTES + 1];
    uint32_t *inputs = gs_onnx_alloc(g->file, from->n_input, sizeof *inputs);
    struct gs_node node = { .op = operator_of(g, from),
                            .name = gs_onnx_node_name(from),
                            .opset = g->file->opset,
                            .inputs = inputs,
                            .n_inputs = from->n_input,
                            .n_outputs = from->n_output,
                            .attributes = attributes };
    const Onnx__AttributeProto *fill =
        gs_onnx_is(from, "ConstantOfShape") ? gs_onnx_attribute(from, "value") : NULL;
    const double fill_type = fill && fill->t ? fill->t->data_type : GS_ONNX_FLOAT;

    if (!inputs ||
        (from->n_attribute > MAX_ATTRIBUTES && gs_fail(g->file->err, "has too many attributes")))
        return 0;
    for (size_t i = 0; i < from->n_input; i++)
        inputs[i] = *from->input[i] ? gs_onnx_input(g, from, i)->variable : 0;
    for (size_t i = 0; i < from->n_attribute; i++)
        if (convert_attribute(g->file, from->attribute[i], &attributes[node.n_attributes++]) < 0)
            return 0;
    if (fill)
        attributes[node.n_attributes++] = (struct gs_attribute){ "to", 1, &fill_type, NULL };
    return gs_net_add_node(net, node, g->file->err);
}

int gs_onnx_translate(struct gs_onnx_graph *g, struct gs_net *net)
{
    if (add_initializers(g, net) < 0)
        return -1;
    for (const Onnx__NodeProto *node = g->nodes; node < g->nodes + g->n_nodes; node++) {
        if (!gs_onnx_needed(g, node))
            continue;

        const uint32_t first =
            gs_onnx_is(node, "Constant") ? add_constant_node(g, net, node) : add_node(g, net, node);

        if (!first) {
            gs_err_prefix(g->file->err, "node '%s'", gs_onnx_node_name(node));
            return -1;
        }
        for (size_t i = 0; i < node->n_output; i++)
            if (*node->output[i])
                gs_onnx_value(g, node->output[i])->variable = first + (uint32_t)i;
    }
    net->output = g->output->variable;
    return 0;
}
