#include "nn/trace.h"

#include "nn/ops/ops.h"

static struct gs_value shape_of(const struct gs_net *net, const struct gs_net_input *b,
                                const struct gs_variable *v)
{
    struct gs_value value = { v->shape.rank, .type = v->type };

    for (size_t d = 0; d < value.rank; d++)
        value.dims[d] = v->shape.dims[d];
    if (v->source == GS_FROM_PICKS)
        return (struct gs_value){ 1, { b->outputs }, .type = GS_INTEGER };
    if (v->source != GS_FROM_BATCH)
        return value;
    if (net->packs_tokens)
        return (struct gs_value){ 1, { b->rows }, .type = GS_INTEGER };
    if (value.rank == 1 && value.dims[0] == 0)
        value.dims[0] = b->steps;
    value = gs_value_unsqueeze(value, 0);
    value.dims[0] = b->steps ? b->rows / b->steps : b->rows;
    return value;
}

/* The value of a variable that no node computes. */
static struct gs_value given_value(struct gs_plan *p, const struct gs_variable *v)
{
    const struct gs_value value = gs_plan_value(p, shape_of(p->net, &p->batch, v));

    if (value.storage) {
        struct gs_storage *s = gs_plan_storage(p, &value);

        s->source = v->source;
        s->known = v->values;
        s->needs_gradient = v->trained && p->batch.training;
        if (v->source == GS_FROM_WEIGHTS)
            s->values.offset = s->gradient.offset = p->net->params.tensors.at[v->tensor].offset;
    }
    return value;
}

static void trace_node(struct gs_plan *p, const struct gs_node *node, struct gs_value *x)
{
    for (size_t i = 0; i < gs_max(node->n_inputs, GS_NAMED_INPUTS); i++)
        x[i] = p->values[i < node->n_inputs ? node->inputs[i] : 0];
    p->values[node->output] = node->op->build(p, node, x);
    for (size_t i = 0; i < node->n_outputs; i++)
        if (gs_plan_wants(p, node, i) && !p->values[node->output + i].storage)
            (void)gs_plan_fail(p, "its output number %zu is not supported", i + 1);
    if (p->failed && node->name)
        gs_err_prefix(p->err, "%s (%s)", node->name, node->op->name);
}

static struct gs_value picked_rows(struct gs_plan *p, struct gs_value y)
{
    const struct gs_value picks = given_value(p, &(struct gs_variable){ .source = GS_FROM_PICKS });

    return gs_plan_take(p, gs_plan_reshape(p, y, GS_DIMS(p->batch.rows, p->net->problem.classes)),
                        0, picks);
}

/* The loss writes the output's gradient, so the output gets a dense storage of its own. */
static void set_output(struct gs_plan *p, struct gs_value y)
{
    if (!p->failed && p->batch.picks_logits)
        y = picked_rows(p, y);
    if (p->failed)
        return;
    p->output = y;
    if (gs_plan_storage(p, &y)->source != GS_FROM_NODE || !gs_plan_is_whole(p, &y) ||
        !gs_value_is_dense(&y))
        gs_plan_copy(p, p->output = gs_plan_value(p, y), y);
}

struct gs_net_input gs_net_example(const struct gs_net *net, uint32_t samples)
{
    const uint32_t steps = !net->reads_tokens ? 0 : net->example_steps ? net->example_steps : 16;
    const uint32_t rows = samples * (uint32_t)gs_max(steps, 1);

    return (struct gs_net_input){ .samples = samples,
                                  .rows = rows,
                                  .steps = steps,
                                  .outputs =
                                      gs_task_is_per_token(net->problem.task) ? rows : samples,
                                  .training = true,
                                  .dropout = true };
}

struct gs_value *gs_net_trace_values(const struct gs_net *net, struct gs_plan *p,
                                     const struct gs_net_input *batch, struct gs_err *err)
{
    size_t most = GS_NAMED_INPUTS;

    for (uint32_t i = 0; i < net->n_nodes; i++)
        most = gs_max(most, net->nodes.at[i].n_inputs);

    struct gs_value *values = gs_zalloc(net->n_variables + 1 + most, sizeof *values, err);

    *p = (struct gs_plan){ .batch = *batch, .net = net, .values = values, .err = err };
    if (!values)
        return NULL;
    for (uint32_t v = 1; v <= net->n_variables; v++)
        if (net->variables.at[v].source != GS_FROM_NODE)
            values[v] = given_value(p, &net->variables.at[v]);
    for (uint32_t i = 0; !p->failed && i < net->n_nodes; i++)
        trace_node(p, &net->nodes.at[i], values + net->n_variables + 1);
    p->values = NULL;
    set_output(p, values[net->output]);
    if (!p->failed)
        return values;
    free(values);
    return NULL;
}

int gs_net_trace(const struct gs_net *net, struct gs_plan *p, const struct gs_net_input *batch,
                 struct gs_err *err)
{
    struct gs_value *values = gs_net_trace_values(net, p, batch, err);
    const int rc = values ? 0 : -1;

    free(values);
    return rc;
}

int gs_net_plan(const struct gs_net *net, struct gs_plan *p, const struct gs_net_input *batch,
                struct gs_err *err)
{
    if (gs_net_trace(net, p, batch, err) < 0)
        return -1;
    if (batch->outputs &&
        gs_value_count(&p->output) != (size_t)batch->outputs * net->problem.classes)
        return gs_fail(err, "the network gives %zu values for a batch with %u targets of %u",
                       gs_value_count(&p->output), batch->outputs, net->problem.classes);
    gs_plan_fuse(p);
    return p->failed || gs_plan_crop(p, err) < 0 ? -1 : gs_plan_memory(p, err);
}
