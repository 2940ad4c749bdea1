#include "gnn/sample/emit.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/message.h"
#include "comm/comm.h"
#include "comm/io.h"
#include "gnn/augment/views.h"
#include "gnn/features/features.h"
#include "run/job.h"
#include "shard/files.h"
#include "shard/writer.h"

struct emitted_nodes {
    GS_ARRAY(uint32_t) originals, rows;
    GS_ARRAY(uint8_t) kept;
    GS_ARRAY(float) features;
};

struct emitter {
    struct gs_emit_params *p;
    struct gs_output *out;
    struct gs_set *set;
    struct gs_graph_share graph;
    struct gs_topology topology;
    struct gs_features features[GS_MAX_TYPES]; /* if they are asked for */
    struct gs_batches batches;
    struct gs_gnn_batch batch;
    struct gs_gnn_sampler sampler;
    struct gs_views state;
    struct gs_masks masks;
    struct gs_dict meta;
    size_t n_views;
    struct emitted_view {
        struct gs_view view;
        struct gs_gnn_sample sample;
        struct emitted_nodes nodes[GS_MAX_TYPES];
    } views[GS_VIEWS];
    GS_ARRAY(char) labels;
    GS_ARRAY(uint32_t) pairs;

    /* The record in hand. */
    struct gs_tensor *tensors;
    const void **data;
    char (*names)[GS_BATCH_NAME_SIZE];
    size_t n_tensors;
};

const char *gs_batch_tensor_name(char buffer[GS_BATCH_NAME_SIZE], const struct gs_graph_types *t,
                                 struct gs_batch_tensor which, const char *name)
{
    static const char *const prefixes[GS_VIEWS] = { "", "previous.", "current." };
    const bool typed = t->n_relations > 1 && which.of != GS_NO_TYPE;
    char layer[16] = "", triple[GS_TRIPLE_NAME_SIZE];

    if (which.layer >= 0)
        snprintf(layer, sizeof layer, ".%d", which.layer);
    snprintf(buffer, GS_BATCH_NAME_SIZE, "%s%s%s%s%s", prefixes[which.role], name, layer,
             typed ? "." : "",
             !typed            ? ""
             : which.layer < 0 ? t->types[which.of].name
                               : gs_relation_triple(triple, t, &t->relations[which.of]));
    return buffer;
}

static void add(struct emitter *e, struct gs_batch_tensor which, struct gs_tensor tensor,
                const void *data)
{
    tensor.name =
        gs_batch_tensor_name(e->names[e->n_tensors], e->topology.types, which, tensor.name);
    e->tensors[e->n_tensors] = tensor;
    e->data[e->n_tensors++] = data;
}

static int add_nodes(struct emitter *e, enum gs_view_role role, uint32_t type, struct gs_err *err)
{
    const struct gs_batch_tensor which = { role, -1, type };
    const struct gs_view *view = &e->views[role].view;
    struct emitted_nodes *n = &e->views[role].nodes[type];
    const struct gs_rows features = e->features[type].host_rows;
    const uint32_t *ids = e->sampler.met[type].ids.at, count = e->sampler.met[type].count;

    if (gs_reserve(&n->originals, count, err) < 0 || gs_reserve(&n->kept, count, err) < 0 ||
        gs_reserve(&n->rows, features.width ? count : 0, err) < 0 ||
        gs_reserve(&n->features, count * features.width, err) < 0)
        return -1;
    /* Apart, the loops are short enough for the processor to overlap their reads. */
    if (e->graph.in_original_order)
        memcpy(n->originals.at, ids, count * sizeof *ids);
    else
        for (uint32_t i = 0; i < count; i++)
            n->originals.at[i] = e->graph.originals[ids[i]];
    add(e, which, GS_VECTOR("nodes", GS_I32, count), n->originals.at);
    if (role != GS_ORIGINAL) {
        memset(n->kept.at, 1, count);
        for (uint32_t i = 0; view->host.kept && i < count; i++)
            n->kept.at[i] = view->host.kept[ids[i]];
        add(e, which, GS_VECTOR("kept", GS_U8, count), n->kept.at);
    }
    if (!features.width)
        return 0;
    for (uint32_t i = 0; i < count; i++)
        n->rows.at[i] = gs_own_row(&e->topology.nodes[type], ids[i]);
    gs_kernel.gather(n->features.at, &features, n->rows.at, count, view->scale);
    for (uint32_t i = 0; role != GS_ORIGINAL && i < count; i++)
        if (!n->kept.at[i])
            memset(n->features.at + i * features.width, 0, features.width * sizeof(float));
    add(e, which, GS_MATRIX("features", GS_F32, count, features.width), n->features.at);
    return 0;
}

static int add_view(struct emitter *e, const struct gs_gnn_batch *batch, enum gs_view_role role,
                    struct gs_err *err)
{
    struct emitted_view *v = &e->views[role];
    struct gs_gnn_sampler *s = &e->sampler;
    const struct gs_graph_types *t = e->topology.types;

    if (gs_batch_sample(batch, s, &v->sample, role, &v->view, e->p->seed, err) < 0 ||
        gs_blocks_renumber(v->sample.blocks, t, gs_target_reach(&s->target, t, s->layers - 1),
                           s->met, e->graph.own.nodes, err) < 0)
        return -1;
    for (uint32_t type = 0; type < t->n_types; type++)
        if (gs_target_reach(&s->target, t, s->layers) >> type & 1 &&
            add_nodes(e, role, type, err) < 0)
            return -1;
    for (uint32_t i = 0; i < v->sample.count; i++) {
        const struct gs_batch_tensor which = { role, (int)(i / t->n_relations),
                                               i % t->n_relations };
        const struct gs_block *b = &v->sample.blocks[i];

        if (!b->offsets.at) /* it cannot reach the target */
            continue;
        add(e, which, GS_VECTOR("offsets", GS_I64, b->count + UINT64_C(1)), b->offsets.at);
        add(e, which, GS_VECTOR("sources", GS_I32, gs_block_edges(b)), b->sources.at);
        if (b->weighted)
            add(e, which, GS_VECTOR("weights", GS_F32, gs_block_edges(b)), b->weights.at);
    }
    return 0;
}

static int add_labels(struct emitter *e, const struct gs_gnn_batch *batch, struct gs_err *err)
{
    const struct gs_batch_tensor which = { GS_ORIGINAL, -1, GS_NO_TYPE };
    const struct gs_graph *g = &e->graph.own;
    const struct gs_tensor tensor =
        g->targets ? GS_MATRIX("labels", e->graph.info.regression ? GS_F32 : GS_U8, batch->size,
                               g->classes)
                   : GS_VECTOR("labels", GS_I32, batch->size);
    const char *table = g->targets ? (const char *)g->targets : (const char *)g->labels;
    const size_t size = gs_tensor_row_size(&tensor);

    if (gs_reserve(&e->labels, batch->size * size, err) < 0)
        return -1;
    for (size_t i = 0; i < batch->size; i++)
        memcpy(e->labels.at + i * size, table + batch->seeds[i] * size, size);
    add(e, which, tensor, e->labels.at);
    if (e->p->views)
        add(e, which, GS_VECTOR("extra", GS_I32, batch->n_extra), batch->extra_places);
    return 0;
}

static int add_links(struct emitter *e, const struct gs_link_batch *l, struct gs_err *err)
{
    const struct gs_batch_tensor which = { GS_ORIGINAL, -1, GS_NO_TYPE };
    const size_t size = l->size, rows = l->joint ? 1 : size;

    if (gs_reserve(&e->pairs, 2 * size + rows * l->k, err) < 0)
        return -1;
    for (size_t i = 0; i < size; i++) {
        e->pairs.at[2 * i] = e->graph.originals[l->links.at[i].source];
        e->pairs.at[2 * i + 1] = e->graph.originals[l->links.at[i].target];
    }
    for (size_t i = 0; i < rows * l->k; i++)
        e->pairs.at[2 * size + i] = e->graph.originals[l->candidates.at[size + i]];
    add(e, which, GS_MATRIX("links", GS_I32, size, 2), e->pairs.at);
    add(e, which, GS_MATRIX("negatives", GS_I32, rows, l->k), e->pairs.at + 2 * size);
    add(e, which, GS_MATRIX("valid", GS_U8, size, l->k), l->valid.at);
    return 0;
}

static int emit(struct emitter *e, const struct gs_set_id *set, uint32_t part, uint64_t step,
                struct gs_err *err)
{
    struct gs_gnn_batch *batch = &e->batch;

    e->n_tensors = 0;
    if (gs_batches_get(&e->batches, step, batch, err) < 0 ||
        (batch->links ? add_links(e, batch->links, err) : add_labels(e, batch, err)) < 0)
        return -1;
    for (enum gs_view_role role = 0; role < e->n_views; role++)
        if (add_view(e, batch, role, err) < 0)
            return -1;
    if (gs_dict_set(&e->meta, err, "epoch", "%" PRIu64, step / e->batches.per_epoch + 1) < 0 ||
        gs_dict_set(&e->meta, err, "step", "%" PRIu64, step % e->batches.per_epoch) < 0 ||
        gs_write_record(e->out, set, part, &e->meta, e->tensors, e->data, e->n_tensors, err) < 0)
        return -1;
    return gs_output_flush(e->out, err); /* the reader is waiting */
}

static int describe(struct emitter *e, struct gs_err *err)
{
    const struct gs_emit_params *p = e->p;
    const struct gs_graph_info *info = &e->graph.info;
    char triple[GS_TRIPLE_NAME_SIZE];

    if (gs_dict_set(&e->meta, err, "data_id", "%016" PRIx64, info->data_id) < 0 ||
        gs_dict_set(&e->meta, err, "features", "%" PRIu64, info->width) < 0 ||
        gs_dict_set(&e->meta, err, "classes", "%" PRIu64, info->classes) < 0 ||
        gs_dict_set(&e->meta, err, "seed", "%" PRIu64, p->seed) < 0 ||
        gs_dict_set(&e->meta, err, "fan_out", "%s", p->fan_out) < 0 ||
        gs_dict_set(&e->meta, err, "batch_size", "%" PRIu32, p->batch_size) < 0 ||
        gs_dict_set(&e->meta, err, "first_epoch", "%" PRIu32, p->first_epoch) < 0 ||
        gs_dict_set(&e->meta, err, "last_epoch", "%" PRIu32, p->epochs) < 0)
        return -1;
    if (gs_target_is_links(&e->sampler.target) &&
        (gs_dict_set(&e->meta, err, "link_relation", "%s",
                     gs_relation_triple(triple, &info->types,
                                        &info->types.relations[e->sampler.target.relation])) < 0 ||
         gs_dict_set(&e->meta, err, "negatives", "%" PRIu32, p->target.negatives) < 0 ||
         gs_dict_set(&e->meta, err, "joint", "%d", p->target.sampler == GS_JOINT_NEGATIVES) < 0 ||
         gs_dict_set(&e->meta, err, "temporal", "%d", p->target.temporal) < 0 ||
         gs_dict_set(&e->meta, err, "recipe", "%d", p->target.recipe) < 0))
        return -1;
    return p->views ? gs_views_describe(&e->state, &e->meta, err) : 0;
}

static int read_features(struct emitter *e, struct gs_err *err)
{
    uint64_t width = 0;

    for (uint32_t k = 0; k < e->topology.types->n_types; k++) {
        if (gs_features_read(&e->features[k], &e->topology.nodes[k], e->set, GS_FLOAT32, true,
                             GS_NO_CACHE, err) < 0)
            return -1;
        width += e->features[k].rows.width;
    }
    return width ? 0 : gs_fail(err, "%s: has no features", gs_input_name(e->p->graph));
}

static int set_up(struct emitter *e, struct gs_err *err)
{
    struct gs_emit_params *p = e->p;

    if (gs_ranks() > 1)
        return gs_everywhere(
            gs_fail_usage(err, "runs as one process; gtrain samples on many ranks by itself"), err);
    if (gs_output_open(&e->out, p->output, GS_OUTPUT_SHARD, err) < 0 ||
        gs_comm_open_set(&e->set, p->graph, "graph", err) < 0 ||
        gs_graph_share_read(&e->graph, e->set, err) < 0 ||
        gs_topology_init(&e->topology, &e->graph, err) < 0 ||
        gs_target_choose(&e->sampler.target, &p->target, &e->graph.info, gs_input_name(p->graph),
                         err) < 0 ||
        (p->features && read_features(e, err) < 0) ||
        (p->views && gs_views_load(&e->state, p->views, &e->graph.info, err) < 0))
        return -1;
    if (p->epochs == GS_NOT_SET)
        p->epochs = gs_default_epochs(gs_target_examples(&e->sampler.target, &e->graph.info),
                                      p->batch_size);
    if (p->first_epoch > p->epochs)
        return gs_fail_usage(
            err, "--first-epoch %" PRIu32 " comes after the last, --num-epochs %" PRIu32,
            p->first_epoch, p->epochs);

    const struct gs_drop drops[GS_VIEWS] = { { 0 }, e->state.previous, e->state.current };
    e->n_views = p->views ? GS_VIEWS : 1;
    for (size_t role = 0; role < e->n_views; role++)
        if (gs_view_make(&e->views[role].view, &e->topology, &drops[role], false, &e->masks, err) <
            0)
            return -1;
    const struct gs_graph_types *t = e->topology.types;
    const size_t most =
        3 + 3 * GS_VIEWS * (t->n_types + (size_t)e->sampler.layers * t->n_relations);

    if (!(e->tensors = gs_alloc(most, sizeof *e->tensors, err)) ||
        !(e->data = gs_alloc(most, sizeof *e->data, err)) ||
        !(e->names = gs_alloc(most, sizeof *e->names, err)) ||
        gs_batches_init(&e->batches, &e->topology, &e->sampler.target, &p->target, p->batch_size,
                        p->views ? GS_DRAWN_EXTRA : GS_NO_EXTRA, p->seed, err) < 0)
        return -1;
    return describe(e, err);
}

static int emit_all(struct emitter *e, struct gs_err *err)
{
    const uint64_t first = (e->p->first_epoch - 1) * e->batches.per_epoch,
                   count = e->p->epochs * e->batches.per_epoch - first;
    struct gs_progress bar = gs_progress_start("batches", 0, count);
    uint64_t id = e->p->features;

    if (count > UINT32_MAX)
        return gs_fail(err,
                       "%" PRIu64
                       " batches are more than a stream can hold; write fewer epochs at a time",
                       count);
    for (size_t i = 0; i < e->meta.count; i++)
        id = gs_digest(e->meta.entries.at[i].value, strlen(e->meta.entries.at[i].value), id);
    const struct gs_set_id set = gs_set_id("batch", id, (uint32_t)count);

    for (uint32_t part = 0; part < count; part++) {
        if (emit(e, &set, part, first + part, err) < 0)
            return -1;
        if (strcmp(e->p->output, "-") != 0) /* in a pipe, the reader shows progress */
            gs_progress_update(&bar, part + UINT64_C(1), "epoch %" PRIu64,
                               (first + part) / e->batches.per_epoch + 1);
    }
    return gs_output_commit(e->out, err);
}

int gs_emit_batches(struct gs_emit_params *p, struct gs_err *err)
{
    struct emitter e = { .p = p, .sampler.graph = &e.graph };
    bool failed = gs_sampler_configure(&e.sampler, p->fan_out, err) < 0 ||
                  gs_job_start(p->threads, err) < 0 || set_up(&e, err) < 0 || emit_all(&e, err) < 0;

    for (struct emitted_view *v = e.views; v < e.views + GS_VIEWS; v++) {
        gs_view_free(&v->view);
        gs_gnn_sample_free(&v->sample);
        for (struct emitted_nodes *n = v->nodes; n < v->nodes + GS_MAX_TYPES; n++)
            GS_FREE(n->originals.at, n->rows.at, n->kept.at, n->features.at);
    }
    GS_FREE(e.labels.at, e.pairs.at, e.tensors, (void *)e.data, e.names);
    gs_dict_free(&e.meta);
    gs_masks_free(&e.masks);
    gs_sampler_free(&e.sampler);
    gs_gnn_batch_free(&e.batch);
    gs_batches_free(&e.batches);
    for (size_t k = 0; k < GS_MAX_TYPES; k++)
        gs_features_free(&e.features[k]);
    gs_topology_free(&e.topology);
    gs_graph_share_free(&e.graph);
    gs_set_free(e.set);
    gs_output_free(e.out);
    return failed ? -1 : 0;
}
