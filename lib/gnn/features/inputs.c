#include "gnn/features/inputs.h"

/* A use is a relation's term: relation * GS_TERMS + term. */
static bool is_used(const struct gs_gnn_inputs *in, size_t use)
{
    const struct gs_gnn_layer *layer = &in->net->layers[use / GS_TERMS];

    return layer->used && layer->weights[use % GS_TERMS].values;
}

static uint32_t type_of(const struct gs_gnn_inputs *in, size_t use)
{
    return in->net->layers[use / GS_TERMS].types[use % GS_TERMS];
}

static size_t uses(const struct gs_gnn_inputs *in)
{
    return in->net->n_relations * GS_TERMS;
}

static bool is_fetched(const struct gs_gnn_inputs *in, uint32_t type)
{
    return in->net->inputs >> type & 1 && !in->net->learnt[type].width &&
           !in->features[type].sparse && !in->net->type->attention;
}

int gs_gnn_inputs_init(struct gs_gnn_inputs *in, struct gs_gnn *net,
                       const struct gs_features *features, struct gs_err *err)
{
    *in = (struct gs_gnn_inputs){ .net = net, .features = features };
    if (!(in->rows = gs_zalloc(net->n_relations, sizeof *in->rows, err)) ||
        !(in->projections = gs_zalloc(uses(in) + net->n_types, sizeof *in->projections, err)) ||
        gs_reserve(&in->lists, GS_VIEWS * uses(in), err) < 0)
        return -1;
    in->n_projections = uses(in) + net->n_types;
    for (size_t use = 0; use < uses(in); use++) {
        const uint32_t type = type_of(in, use);

        if (net->graph->resident)
            in->rows[0][use].x = features->rows;
        else if (is_used(in, use) && net->learnt[type].width)
            gs_projection_init(&in->projections[uses(in) + type], net, &features[type], NULL, 0);
        else if (is_used(in, use) && !is_fetched(in, type))
            gs_projection_init(&in->projections[use], net, &features[type],
                               &net->layers[use / GS_TERMS], use % GS_TERMS);
    }
    return 0;
}

/* Group g is use g or, beyond those, all uses of a type. */
static bool in_group(const struct gs_gnn_inputs *in, size_t use, size_t group)
{
    return is_used(in, use) &&
           (group < uses(in) ? use == group : type_of(in, use) == group - uses(in));
}

/* Put a group's nodes in `lists`, and return how many lists that makes. */
static size_t list_nodes(struct gs_gnn_inputs *in, struct gs_gnn_minibatch *m, size_t steps,
                         size_t views, size_t group)
{
    size_t count = 0;

    for (size_t i = 0; i < steps * views; i++)
        for (size_t use = 0; use < uses(in); use++) {
            const struct gs_block *b = &m[i / views].samples[i % views].blocks[use / GS_TERMS];

            if (in_group(in, use, group))
                in->lists.at[count++] =
                    use % GS_TERMS == GS_SELF
                        ? (struct gs_node_list){ b->sources.at + gs_block_edges(b), b->count }
                        : (struct gs_node_list){ b->sources.at, gs_block_edges(b) };
        }
    return count;
}

static void give_rows(struct gs_gnn_inputs *in, size_t group, const struct gs_gnn_input *rows)
{
    for (size_t use = 0; use < uses(in); use++)
        if (in_group(in, use, group))
            in->rows[use / GS_TERMS][use % GS_TERMS] = *rows;
}

int gs_gnn_inputs_request(struct gs_gnn_inputs *in, struct gs_gnn_minibatch *m, size_t count,
                          size_t views, struct gs_fetch *fetches, struct gs_err *err)
{
    if (gs_reserve(&in->lists, count * views * uses(in), err) < 0)
        return -1;
    for (size_t i = 0; i < count; i++)
        m[i].fetches = fetches;
    for (uint32_t type = 0; type < in->net->n_types; type++) {
        const struct gs_features *f = &in->features[type];

        fetches[type].everything = f->streamed;
        if (is_fetched(in, type) &&
            gs_fetch_start(&fetches[type], f->nodes, f->host_rows, &f->cache, in->lists.at,
                           list_nodes(in, m, count, views, uses(in) + type), err) < 0)
            return -1;
    }
    return 0;
}

static int ask_owners(struct gs_gnn_inputs *in, struct gs_gnn_minibatch *m, size_t views,
                      size_t group, struct gs_err *err)
{
    struct gs_projection *p = &in->projections[group];
    const struct gs_node_list *first = in->lists.at,
                              *end = first + list_nodes(in, m, 1, views, group);
    const struct gs_graph_info *info = &p->features->nodes->graph->info;
    struct gs_gnn_input rows;
    uint64_t most = 0;

    for (const struct gs_node_list *l = first; l < end; l++)
        most += l->count;
    if (gs_idmap_reset_below(&p->nodes,
                             gs_min(most, info->types.types[p->features->nodes->type].count),
                             info->nodes, err) < 0)
        return -1;
    for (const struct gs_node_list *l = first; l < end; l++)
        gs_projection_add(p, l->nodes, l->count);
    if (gs_projection_forward(p, &rows, err) < 0)
        return -1;
    give_rows(in, group, &rows);
    return 0;
}

int gs_gnn_inputs_prepare(struct gs_gnn_inputs *in, struct gs_gnn_minibatch *m, size_t views,
                          struct gs_err *err)
{
    const struct gs_gnn *net = in->net;

    if (net->graph->resident)
        return 0;
    for (size_t group = 0; group < in->n_projections; group++)
        if (in->projections[group].net && ask_owners(in, m, views, group, err) < 0)
            return -1;
    for (uint32_t type = 0; type < net->n_types; type++) {
        struct gs_gnn_input rows = { 0 };

        if (!is_fetched(in, type))
            continue;
        if (gs_fetch_rows(&rows.x, &m->fetches[type], in->features[type].rows.near, err) < 0)
            return -1;
        give_rows(in, uses(in) + type, &rows);
    }
    for (size_t view = 0; view < views; view++)
        for (size_t i = 0; i < m->samples[view].count; i++)
            if (net->layers[i].used &&
                gs_block_upload(&m->samples[view].blocks[i], net->layers[i].first, err) < 0)
                return -1;
    return 0;
}

int gs_gnn_inputs_backward(struct gs_gnn_inputs *in, struct gs_gnn_scratch *scratch,
                           struct gs_err *err)
{
    for (struct gs_projection *p = in->projections; p < in->projections + in->n_projections; p++)
        if (p->net && gs_projection_backward(p, scratch, err) < 0)
            return -1;
    return 0;
}

int gs_gnn_inputs_update(struct gs_gnn_inputs *in, double rate, uint64_t step, struct gs_err *err)
{
    for (struct gs_projection *p = in->projections + uses(in);
         p < in->projections + in->n_projections; p++)
        if (p->net && gs_projection_update(p, rate, step, err) < 0)
            return -1;
    return 0;
}

bool gs_gnn_inputs_are_constant(const struct gs_gnn_inputs *in)
{
    for (size_t group = 0; group < in->n_projections; group++)
        if (in->projections[group].net)
            return false;
    return true;
}

void gs_gnn_minibatch_free(struct gs_gnn_minibatch *m)
{
    gs_gnn_batch_free(&m->batch);
    for (size_t view = 0; view < GS_VIEWS; view++)
        gs_gnn_sample_free(&m->samples[view]);
}

void gs_gnn_inputs_free(struct gs_gnn_inputs *in)
{
    for (size_t i = 0; i < in->n_projections; i++)
        gs_projection_free(&in->projections[i]);
    GS_FREE(in->rows, in->projections, in->lists.at);
}
