/* Reads a whole graph back into original order, a slice at a time. */
#include <math.h>

#include "base/memory_limit.h"
#include "dataset/graph_read.h"
#include "dataset/layout.h"
#include "dataset/schema.h"
#include "dataset/split_id.h"

enum { MOST_SLICE = 16 << 20, SLICE_PER_NODE = 32 }; /* bytes */

struct job {
    struct gs_graph *g;
    struct gs_set *set;
    struct gs_graph_info info;
    uint64_t *starts;
    uint64_t longest; /* in-list */
    uint32_t *originals, *part_of;
    struct gs_spool grouped[GS_BULKS]; /* of a set of several parts, with original ids */
};

static bool has_targets(const struct job *job)
{
    return job->info.multi_label || job->info.regression;
}

static int read_ids(struct job *job, const struct gs_record *r, struct gs_err *err)
{
    const uint64_t first = job->starts[r->part], count = job->starts[r->part + 1] - first;
    uint32_t *ids = job->originals + first;

    if (gs_record_get(r, GS_VECTOR("node_ids", GS_I32, count), 0, count, ids, err) < 0)
        return -1;
    for (uint64_t i = 0; i < count; i++) {
        if (ids[i] >= job->info.nodes)
            return gs_graph_invalid(r, "a node or edge id is out of range", err);
        if (job->part_of[ids[i]] != UINT32_MAX)
            return gs_graph_invalid(r, "two nodes have one id", err);
        if (i > 0 && ids[i] < ids[i - 1])
            return gs_graph_invalid(r, "its nodes are out of order", err);
        job->part_of[ids[i]] = r->part;
    }
    return 0;
}

/* Append the features of a slice's nodes, type by type. */
static int take_features(struct job *job, const struct gs_graph_slice *slice, uint64_t first,
                         struct gs_err *err)
{
    const struct gs_graph_types *t = &job->info.types;
    int rc = 0;

    for (uint32_t type = 0, start = 0, end = 0; rc == 0 && type < t->n_types; type++, start = end) {
        while (end < slice->graph.nodes && gs_type_has(&t->types[type], slice->originals[end]))
            end++;
        const size_t size = t->types[type].width * sizeof(float);
        float *rows = gs_alloc(end - start, size, err);

        if (!rows ||
            gs_graph_features_read(rows, job->set, &job->info, job->starts, type, first + start,
                                   end - start, err) < 0 ||
            gs_spool_put(&job->grouped[GS_FEATURES + type], rows, (end - start) * size, err) < 0)
            rc = -1;
        free(rows);
    }
    return rc;
}

/* Until all are read, g->offsets holds degrees. */
static int take_slice(struct job *job, struct gs_graph_slice *slice, uint64_t first,
                      struct gs_err *err)
{
    struct gs_graph *g = job->g, *from = &slice->graph;

    for (uint32_t i = 0; i < from->nodes; i++) {
        const uint32_t v = slice->originals[i];

        g->offsets[v + 1] = from->offsets[i + 1] - from->offsets[i];
        g->labels[v] = from->labels[i];
        g->split[v] = from->split[i];
        if (g->node_times)
            g->node_times[v] = from->node_times[i];
    }
    if (!gs_graph_sources_fit(from, &job->info.types, job->originals))
        return gs_fail(err, "%s: not a valid graph: an edge is not of its relation",
                       job->set->name);
    if (job->set->id.parts == 1)
        return 0;
    for (uint64_t e = 0; e < from->offsets[from->nodes]; e++)
        from->sources[e] = job->originals[from->sources[e]];
    for (enum gs_bulk bulk = 0; bulk < GS_FEATURES; bulk++) {
        const struct gs_spool rows = gs_graph_bulk(from, bulk);

        if (gs_spool_put(&job->grouped[bulk], rows.tail, rows.size, err) < 0)
            return -1;
    }
    return take_features(job, slice, first, err);
}

/* The bytes of an edge, and the most of a node's features. */
static uint64_t edge_size(const struct gs_graph_types *t)
{
    return sizeof(uint32_t) + (t->n_relations > 1) + t->weighted * sizeof(float) +
           t->timed * sizeof(int64_t);
}

static uint64_t features_size(const struct gs_graph_types *t)
{
    uint64_t width = 0;

    for (uint32_t type = 0; type < t->n_types; type++)
        width = gs_max(width, t->types[type].width);
    return width * sizeof(float);
}

/* Move *end past as many of a part's nodes as make a slice, and at least one. */
static int choose_slice(const struct job *job, struct gs_window *offsets, uint64_t *end,
                        struct gs_err *err)
{
    const uint64_t per_node = SLICE_PER_NODE + features_size(&job->info.types) +
                              (has_targets(job) ? gs_graph_target_size(job->g) : 0);
    const uint64_t nodes = offsets->spool.size / sizeof(uint64_t) - 1,
                   most = gs_min(job->g->spare / 2, MOST_SLICE);
    uint64_t bytes = 0;

    do {
        const uint64_t *list = gs_window_at(offsets, *end * sizeof *list, 2 * sizeof *list, err);

        if (!list)
            return -1;
        bytes += per_node + (list[1] - list[0]) * edge_size(&job->info.types);
    } while (++*end < nodes && bytes < most);
    return 0;
}

static int read_part(struct job *job, const struct gs_record *r, struct gs_err *err)
{
    const uint64_t start = job->starts[r->part], count = job->starts[r->part + 1] - start;
    struct gs_window offsets = { 0 };
    int rc = gs_spool_of_tensor(&offsets.spool, r, GS_VECTOR("offsets", GS_I64, count + 1), err);

    for (uint64_t first = 0, end = 0; rc == 0 && first < count; first = end) {
        struct gs_graph_slice slice = { 0 };

        if (choose_slice(job, &offsets, &end, err) < 0 ||
            gs_graph_slice_read(&slice, job->set, &job->info, job->starts, start + first,
                                start + end, err) < 0 ||
            take_slice(job, &slice, start + first, err) < 0)
            rc = -1;
        gs_graph_slice_free(&slice);
    }
    gs_window_free(&offsets);
    return rc;
}

static int visit_parts(struct job *job,
                       int (*visit)(struct job *, const struct gs_record *, struct gs_err *),
                       struct gs_err *err)
{
    for (uint32_t part = 0; part < job->set->id.parts; part++) {
        const struct gs_record *r = gs_set_part(job->set, part, err);

        if (!r || visit(job, r, err) < 0)
            return -1;
    }
    return 0;
}

static int read_names(struct job *job, const struct gs_record *r, struct gs_err *err)
{
    struct gs_graph *g = job->g;

    if (r->part == 0 && gs_names_read(&g->class_names, r, "gs.class_names", g->classes, err) < 0)
        return -1;
    return gs_names_read(&g->node_names, r, "gs.node_names",
                         job->starts[r->part + 1] - job->starts[r->part], err);
}

static int restore_names(struct job *job, struct gs_err *err)
{
    struct gs_names grouped = job->g->node_names;

    job->g->node_names = (struct gs_names){ 0 };
    const int rc = grouped.count == job->g->nodes
                       ? gs_restore_names(&job->g->node_names, &grouped, job->originals, err)
                       : 0;

    gs_names_free(&grouped);
    return rc;
}

/* Leave the bulk in the record if there is only one, or else put it back in original order. */
static int restore_bulk(struct job *job, const struct gs_record *r, struct gs_err *err)
{
    struct gs_graph *g = job->g;
    int rc = 0;

    for (enum gs_bulk bulk = 0; rc == 0 && bulk < GS_BULKS; bulk++) {
        struct gs_bulk_form f;

        gs_bulk_form_init(&f, g, bulk);
        if (bulk == GS_TARGETS ? !has_targets(job) : !f.used)
            continue;
        if (job->set->id.parts == 1)
            rc = gs_spool_of_tensor(&g->spooled[bulk], r, f.tensor, err);
        else
            rc = gs_ungroup_rows(&g->spooled[bulk], &job->grouped[bulk],
                                 &(struct gs_grouping){ f.count, job->set->id.parts,
                                                        job->part_of + f.first, f.sizes },
                                 &g->spare, err);
        gs_spool_free(&job->grouped[bulk]);
    }
    return rc;
}

static int restore_links(struct job *job, enum gs_split split, enum gs_link_array array,
                         struct gs_err *err)
{
    const struct gs_tensor whole = gs_link_tensor(&job->info.types, split, array);
    union {
        uint32_t ends[1 << 13];
        int64_t times[1 << 12];
    } block;

    for (uint64_t first = 0, end; first < whole.shape[0]; first = end) {
        end = gs_min(first + GS_COUNT(block.times), whole.shape[0]);
        if (gs_link_rows_read(&block, job->set, &job->info, split, array, first, end, err) < 0)
            return -1;
        for (uint64_t i = 0; whole.dims == 2 && i < 2 * (end - first); i++)
            block.ends[i] = job->originals[block.ends[i]];
        if (gs_spool_put(&job->g->held_out[split][array], &block,
                         (end - first) * gs_tensor_row_size(&whole), err) < 0)
            return -1;
    }
    return 0;
}

static int copy_types(struct job *job, const struct gs_record *r, struct gs_err *err)
{
    struct gs_graph *g = job->g;

    if (!(g->types = gs_alloc(1, sizeof *g->types, err)))
        return -1;
    *g->types = job->info.types;
    for (const struct gs_dict_entry *e = r->meta.entries.at; e < r->meta.entries.at + r->meta.count;
         e++)
        if (strncmp(e->key, GS_SCHEMA_KEY ".", sizeof GS_SCHEMA_KEY) == 0 &&
            gs_dict_set(&g->schemas, err, e->key, "%s", e->value) < 0)
            return -1;
    return 0;
}

/* Find the longest in-list, which a slice must hold. The header's counts and the offsets are
 * trusted with memory only as far as the record bears them out. */
static int find_longest(struct job *job, const struct gs_record *r, struct gs_err *err)
{
    const uint64_t count = job->starts[r->part + 1] - job->starts[r->part];
    struct gs_window offsets = { 0 };
    const uint64_t *list;
    uint64_t v = 0;

    if (!gs_record_expect(r, GS_VECTOR("node_ids", GS_I32, count), err) ||
        gs_spool_of_tensor(&offsets.spool, r, GS_VECTOR("offsets", GS_I64, count + 1), err) < 0)
        return -1;
    for (; v < count && (list = gs_window_at(&offsets, v * sizeof *list, 2 * sizeof *list, err));
         v++)
        job->longest =
            gs_max(job->longest, gs_min(list[1] - list[0], r->data_size / sizeof(uint32_t)));
    gs_window_free(&offsets);
    return v < count ? -1 : 0;
}

static int allocate(struct job *job, uint32_t more_per_node, uint64_t most_spare,
                    struct gs_err *err)
{
    struct gs_graph *g = job->g;
    const double n = g->nodes, own = sizeof *g->offsets + sizeof *g->labels + sizeof *g->split +
                                     (job->info.types.node_times ? sizeof *g->node_times : 0.0);
    const double reading =
        n * 2 * sizeof *job->originals + (double)(job->longest * edge_size(&job->info.types));

    if (gs_memory_for_buffers(&g->spare,
                              n * own + fmax(reading, n * more_per_node) +
                                  gs_names_bytes(job->set, "gs.node_names", g->nodes),
                              err) < 0 ||
        !(g->offsets = gs_zalloc(g->nodes + UINT64_C(1), sizeof *g->offsets, err)) ||
        !(g->labels = gs_alloc(g->nodes, sizeof *g->labels, err)) ||
        !(g->split = gs_alloc(g->nodes, sizeof *g->split, err)) ||
        (job->info.types.node_times &&
         !(g->node_times = gs_alloc(g->nodes, sizeof *g->node_times, err))) ||
        !(job->originals = gs_alloc(g->nodes, sizeof *job->originals, err)) ||
        !(job->part_of = gs_alloc(g->nodes, sizeof *job->part_of, err)))
        return -1;
    memset(job->part_of, 0xff, g->nodes * sizeof *job->part_of);
    g->spare = gs_min(g->spare, most_spare);
    if (job->set->id.parts > 1 &&
        (gs_spool_plan(&job->grouped[GS_SOURCES], (double)gs_set_tensor_size(job->set, "sources"),
                       &g->spare, err) < 0 ||
         gs_spool_plan(&job->grouped[GS_FEATURES], (double)gs_set_tensor_size(job->set, "features"),
                       &g->spare, err) < 0))
        return -1;
    return 0;
}

static int open_graph(struct job *job, uint32_t more_per_node, uint64_t most_spare,
                      struct gs_err *err)
{
    struct gs_graph *g = job->g;
    const struct gs_graph_info *info = &job->info;
    const struct gs_record *r;
    uint64_t data_id;

    if (gs_set_expect(job->set, "graph", err) < 0 || !(r = gs_set_part(job->set, 0, err)) ||
        gs_graph_info_read(&job->info, r, err) < 0 ||
        !(job->starts = gs_layout_read_starts(r, info->nodes, err)))
        return -1;
    *g = (struct gs_graph){ .nodes = (uint32_t)info->nodes,
                            .width = (uint32_t)info->width,
                            .classes = (uint32_t)info->classes,
                            .directed = info->directed,
                            .regression = info->regression };
    const char *schema = gs_dict_get(&r->meta, GS_SCHEMA_KEY);
    const char *split_id = gs_dict_get(&r->meta, GS_SPLIT_ID);

    if ((schema && !(g->schema = gs_strdup(schema, err))) ||
        (split_id && gs_dict_set(&g->schemas, err, GS_SPLIT_ID, "%s", split_id) < 0) ||
        (gs_record_has_types(r) && copy_types(job, r, err) < 0) ||
        visit_parts(job, find_longest, err) < 0 ||
        allocate(job, more_per_node, most_spare, err) < 0 || visit_parts(job, read_ids, err) < 0 ||
        visit_parts(job, read_names, err) < 0 || visit_parts(job, read_part, err) < 0)
        return -1;
    for (uint32_t v = 0; v < g->nodes; v++)
        g->offsets[v + 1] += g->offsets[v];
    if ((job->set->id.parts > 1 && restore_names(job, err) < 0) || restore_bulk(job, r, err) < 0)
        return -1;
    for (enum gs_split split = GS_VALID; split < GS_SPLITS; split++)
        for (enum gs_link_array array = 0; array < GS_LINK_ARRAYS; array++)
            if (restore_links(job, split, array, err) < 0)
                return -1;
    if (gs_graph_data_id(g, &data_id, err) < 0)
        return -1;
    return data_id == info->data_id
               ? 0
               : gs_graph_invalid(r, "its content does not match its data_id", err);
}

int gs_graph_open(struct gs_graph *g, struct gs_set *set, uint32_t more_per_node,
                  uint64_t most_spare, struct gs_err *err)
{
    struct job job = { .g = g, .set = set };

    *g = (struct gs_graph){ 0 };
    const int rc = open_graph(&job, more_per_node, most_spare, err);

    for (int bulk = 0; bulk < GS_BULKS; bulk++)
        gs_spool_free(&job.grouped[bulk]);
    GS_FREE(job.starts, job.originals, job.part_of);
    return rc;
}

int gs_graph_read(struct gs_graph *g, struct gs_set *set, struct gs_err *err)
{
    if (gs_graph_open(g, set, 0, UINT64_MAX, err) < 0 ||
        !(g->sources = gs_spool_take(&g->spooled[GS_SOURCES], err)) ||
        ((!g->types || g->types->n_types == 1) &&
         !(g->features = gs_spool_take(&g->spooled[GS_FEATURES], err))) ||
        (g->spooled[GS_EDGE_RELATIONS].size &&
         !(g->relations = gs_spool_take(&g->spooled[GS_EDGE_RELATIONS], err))) ||
        (g->spooled[GS_EDGE_WEIGHTS].size &&
         !(g->weights = gs_spool_take(&g->spooled[GS_EDGE_WEIGHTS], err))) ||
        (g->spooled[GS_EDGE_TIMES].size &&
         !(g->times = gs_spool_take(&g->spooled[GS_EDGE_TIMES], err))))
        return -1;
    if (!gs_graph_has_targets(g))
        return 0;
    return (g->targets = gs_spool_take(&g->spooled[GS_TARGETS], err)) ? 0 : -1;
}
