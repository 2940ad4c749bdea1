#include "dataset/graph_read.h"

#include <math.h>
#include <string.h>

int gs_graph_invalid(const struct gs_record *r, const char *what, struct gs_err *err)
{
    return gs_fail(err, "%s: not a valid graph: %s", r->name, what);
}

static int read_counts(struct gs_graph_info *info, const struct gs_record *r, struct gs_err *err)
{
    const char *directed = gs_record_text(r, "directed", err);
    const char *multi_label = gs_dict_get(&r->meta, "multi_label");

    *info = (struct gs_graph_info){ .directed = directed && strcmp(directed, "true") == 0 };
    if (!directed || gs_record_id(r, "data_id", &info->data_id, err) < 0 ||
        gs_record_count(r, "nodes", GS_MAX_NODES, &info->nodes, err) < 0 ||
        gs_record_count(r, "edges", UINT64_C(1) << 43, &info->edges, err) < 0 ||
        (!gs_record_has_types(r) &&
         gs_record_count(r, "features", GS_MAX_WIDTH, &info->width, err) < 0) ||
        gs_record_count(r, "classes", GS_MAX_WIDTH, &info->classes, err) < 0)
        return -1;
    for (enum gs_split s = GS_TRAIN; !gs_dict_get(&r->meta, "link_relation") && s < GS_SPLITS; s++)
        if (gs_record_count(r, gs_split_name(s), info->nodes, &info->split_sizes[s], err) < 0)
            return -1;
    info->multi_label = multi_label != NULL;
    if (multi_label && (strcmp(multi_label, "true") != 0 || info->classes == 0))
        return gs_graph_invalid(r, "multi_label must be true, and needs classes", err);
    if (!(info->regression = gs_dict_get(&r->meta, "targets") != NULL))
        return 0;
    const bool has_classes = info->classes > 0;

    if (gs_record_count(r, "targets", GS_MAX_WIDTH, &info->classes, err) < 0)
        return -1;
    return has_classes || info->classes == 0
               ? gs_graph_invalid(r, "regression needs targets, and no classes", err)
               : 0;
}

int gs_graph_info_read(struct gs_graph_info *info, const struct gs_record *r, struct gs_err *err)
{
    struct gs_graph_types *t = &info->types;
    uint64_t edges = 0;

    if (read_counts(info, r, err) < 0)
        return -1;
    if (!gs_record_has_types(r)) {
        gs_graph_types_init(t, (uint32_t)info->nodes, (uint32_t)info->width, info->edges,
                            info->directed, info->classes > 0);
        return 0;
    }
    if (gs_graph_types_read(t, r, err) < 0)
        return -1;
    info->width = t->n_types == 1 ? t->types[0].width : 0;
    for (uint32_t i = 0; i < t->n_relations; i++)
        edges += t->relations[i].edges;
    if (edges != info->edges ||
        t->types[t->n_types - 1].first + t->types[t->n_types - 1].count != info->nodes ||
        (t->labelled_type == GS_NO_TYPE) != (info->classes == 0))
        return gs_graph_invalid(r, "its types and relations do not add up", err);
    return 0;
}

/* Where each type starts among a part's nodes. Its tensor of features says how many it has. */
static int find_type_starts(uint64_t starts[GS_MAX_TYPES + 1], const struct gs_record *r,
                            const struct gs_graph_types *t, uint64_t nodes, struct gs_err *err)
{
    char name[GS_FEATURES_NAME_SIZE];

    starts[0] = 0;
    for (uint32_t type = 0; type < t->n_types; type++) {
        const struct gs_tensor *features =
            gs_record_expect(r,
                             GS_MATRIX(gs_features_name(name, t, type), GS_F32,
                                       t->n_types > 1 ? GS_ANY : nodes, GS_ANY),
                             err);

        if (!features)
            return -1;
        starts[type + 1] = starts[type] + gs_min(features->shape[0], nodes + 1);
    }
    return starts[t->n_types] == nodes ? 0 : gs_graph_invalid(r, "its types do not add up", err);
}

static bool are_weights(const float *weights, uint64_t count)
{
    bool valid = true;

    for (uint64_t i = 0; i < count; i++)
        valid &= weights[i] > 0 && isfinite(weights[i]);
    return valid;
}

/* The nodes that a slice takes from one part. */
struct piece {
    const struct gs_record *record;
    uint64_t rows;        /* of the part */
    uint64_t skip, count; /* among them */
    uint64_t at;          /* in the slice */
    uint64_t first_edge;  /* in the part */
};

static int get_vector(const struct piece *p, const char *name, enum gs_dtype dtype, void *slice,
                      struct gs_err *err)
{
    return gs_record_get(p->record, GS_VECTOR(name, dtype, p->rows), p->skip, p->count,
                         (char *)slice + p->at * gs_dtype_size(dtype), err);
}

static int read_offsets(struct gs_graph *g, struct piece *p, struct gs_err *err)
{
    const struct gs_tensor *sources =
        gs_record_expect(p->record, GS_VECTOR("sources", GS_I32, GS_ANY), err);
    uint64_t *offsets = g->offsets + p->at, before = offsets[0];

    if (!sources || gs_record_get(p->record, GS_VECTOR("offsets", GS_I64, p->rows + 1), p->skip,
                                  p->count + 1, offsets, err) < 0)
        return -1;
    for (uint64_t i = 0; i < p->count; i++)
        if (offsets[i] > offsets[i + 1] || offsets[i + 1] > sources->shape[0])
            return gs_graph_invalid(p->record, "an in-list lies outside the edges", err);
    p->first_edge = offsets[0];
    for (uint64_t i = 0; i <= p->count; i++)
        offsets[i] += before - p->first_edge;
    return 0;
}

static int check_piece(const struct gs_graph_slice *s, const struct gs_graph_info *info,
                       const struct piece *p, struct gs_err *err)
{
    const struct gs_graph *g = &s->graph;

    for (uint64_t v = p->at; v < p->at + p->count; v++) {
        if (s->originals[v] >= info->nodes || s->first_edges[v] > info->edges ||
            g->offsets[v + 1] - g->offsets[v] > gs_min(info->edges - s->first_edges[v], UINT32_MAX))
            return gs_graph_invalid(p->record, "a node or edge id is out of range", err);
        if (g->split[v] >= GS_SPLITS || g->labels[v] >= (int64_t)info->classes ||
            g->labels[v] < (g->split[v] == GS_UNSPLIT ? GS_UNLABELLED : 0))
            return gs_graph_invalid(p->record, "a label or split is out of range", err);
    }
    for (uint64_t e = g->offsets[p->at]; e < g->offsets[p->at + p->count]; e++)
        if (g->sources[e] >= info->nodes)
            return gs_graph_invalid(p->record, "an edge comes from no node", err);
    return 0;
}

static int check_types(const struct gs_graph_slice *s, const struct gs_graph_types *t,
                       const struct piece *p, struct gs_err *err)
{
    const struct gs_graph *g = &s->graph;
    uint64_t starts[GS_MAX_TYPES + 1];
    uint32_t type = 0;

    if (find_type_starts(starts, p->record, t, p->rows, err) < 0)
        return -1;
    for (uint64_t v = p->at; v < p->at + p->count; v++) {
        while (p->skip + v - p->at >= starts[type + 1])
            type++;
        if (!gs_type_has(&t->types[type], s->originals[v]) ||
            (type != t->labelled_type && g->labels[v] != GS_UNLABELLED))
            return gs_graph_invalid(p->record, "a node is not of its type", err);
        for (uint64_t e = g->offsets[v], least = 0; e < g->offsets[v + 1]; e++) {
            const uint32_t relation = g->relations ? g->relations[e] : 0;

            if (relation < least || relation >= t->n_relations ||
                t->relations[relation].destination != type)
                return gs_graph_invalid(p->record, "an edge is not of its relation", err);
            least = relation;
        }
    }
    return 0;
}

/* What only a graph with types has. */
static int read_typed(struct gs_graph_slice *s, const struct gs_graph_types *t,
                      const struct piece *p, struct gs_err *err)
{
    const struct gs_graph *g = &s->graph;
    const uint64_t edge = g->offsets[p->at], edges = g->offsets[p->at + p->count] - edge;
    char *const arrays[] = { [GS_EDGE_RELATIONS] = (char *)g->relations,
                             (char *)g->weights,
                             (char *)g->times };

    for (enum gs_bulk bulk = GS_EDGE_RELATIONS; bulk < GS_TARGETS; bulk++) {
        struct gs_bulk_form form;

        gs_bulk_form_init(&form, g, bulk);
        form.tensor.shape[0] = GS_ANY;
        if (arrays[bulk] && gs_record_get(p->record, form.tensor, p->first_edge, edges,
                                          arrays[bulk] + edge * form.sizes.unit, err) < 0)
            return -1;
    }
    if (g->node_times && get_vector(p, "node_times", GS_I64, g->node_times, err) < 0)
        return -1;
    if (g->weights && !are_weights(g->weights + edge, edges))
        return gs_graph_invalid(p->record, "a weight is not above 0", err);
    return check_types(s, t, p, err);
}

static int read_targets(const struct gs_graph *g, const struct piece *p, struct gs_err *err)
{
    if (gs_record_get(p->record, gs_graph_targets(g, p->rows), p->skip, p->count,
                      g->targets + p->at * gs_graph_target_size(g), err) < 0)
        return -1;
    for (uint64_t v = p->at; v < p->at + p->count; v++) {
        bool valid = g->labels[v] <= 0;

        for (uint64_t i = v * g->classes; i < (v + 1) * g->classes; i++)
            valid &= g->regression ? isfinite(g->real_targets[i]) != 0
                                   : g->targets[i] <= (g->labels[v] != GS_UNLABELLED);
        if (!valid)
            return gs_graph_invalid(p->record, "a label or target is out of range", err);
    }
    return 0;
}

static int read_piece(struct gs_graph_slice *s, const struct gs_graph_info *info,
                      const struct piece *p, struct gs_err *err)
{
    const struct gs_graph *g = &s->graph;
    uint64_t edge = g->offsets[p->at], edges = g->offsets[p->at + p->count] - edge;

    if (get_vector(p, "node_ids", GS_I32, s->originals, err) < 0 ||
        get_vector(p, "first_edges", GS_I64, s->first_edges, err) < 0 ||
        gs_record_get(p->record, GS_VECTOR("sources", GS_I32, GS_ANY), p->first_edge, edges,
                      g->sources + edge, err) < 0 ||
        get_vector(p, "labels", GS_I32, g->labels, err) < 0 ||
        get_vector(p, "split", GS_U8, g->split, err) < 0 ||
        (g->targets && read_targets(g, p, err) < 0))
        return -1;
    if (check_piece(s, info, p, err) < 0)
        return -1;
    return gs_graph_types_are_plain(&info->types) ? 0 : read_typed(s, &info->types, p, err);
}

int gs_graph_slice_read(struct gs_graph_slice *s, struct gs_set *set,
                        const struct gs_graph_info *info, const uint64_t *starts, uint64_t first,
                        uint64_t end, struct gs_err *err)
{
    struct gs_graph *g = &s->graph;
    uint64_t n = end - first;
    struct piece *pieces = gs_zalloc(set->id.parts, sizeof *pieces, err);
    int rc = -1;

    *s = (struct gs_graph_slice){ .graph = { .nodes = (uint32_t)n,
                                             .width = (uint32_t)info->width,
                                             .classes = (uint32_t)info->classes,
                                             .directed = info->directed,
                                             .regression = info->regression } };
    if (!pieces || !(g->offsets = gs_zalloc(n + 1, sizeof *g->offsets, err)))
        goto done;
    for (uint32_t part = 0; part < set->id.parts; part++) {
        uint64_t from = gs_max(first, starts[part]), to = gs_min(end, starts[part + 1]);

        if (from >= to)
            continue;
        pieces[part] = (struct piece){ gs_set_part(set, part, err),
                                       starts[part + 1] - starts[part],
                                       from - starts[part],
                                       to - from,
                                       from - first,
                                       0 };
        if (!pieces[part].record || read_offsets(g, &pieces[part], err) < 0)
            goto done;
    }
    if (!(s->originals = gs_alloc(n, sizeof *s->originals, err)) ||
        !(s->first_edges = gs_alloc(n, sizeof *s->first_edges, err)) ||
        !(g->sources = gs_alloc(g->offsets[n], sizeof *g->sources, err)) ||
        (info->types.n_relations > 1 &&
         !(g->relations = gs_alloc(g->offsets[n], sizeof *g->relations, err))) ||
        (info->types.weighted &&
         !(g->weights = gs_alloc(g->offsets[n], sizeof *g->weights, err))) ||
        (info->types.timed && !(g->times = gs_alloc(g->offsets[n], sizeof *g->times, err))) ||
        (info->types.node_times && !(g->node_times = gs_alloc(n, sizeof *g->node_times, err))) ||
        !(g->labels = gs_alloc(n, sizeof *g->labels, err)) ||
        ((info->multi_label || info->regression) &&
         !(g->targets = gs_alloc(n, gs_graph_target_size(g), err))) ||
        !(g->split = gs_alloc(n, sizeof *g->split, err)))
        goto done;
    for (uint32_t part = 0; part < set->id.parts; part++)
        if (pieces[part].count &&
            (!gs_set_part(set, part, err) || read_piece(s, info, &pieces[part], err) < 0))
            goto done;
    rc = 0;
done:
    free(pieces);
    return rc;
}

static int read_mapped(float *rows, const struct gs_record *r, struct gs_tensor stored,
                       uint64_t first, uint64_t count, const struct gs_feature_map *map,
                       struct gs_err *err)
{
    const uint64_t height = 1 + (1 << 18) / gs_max(map->stored, 1);
    float *block = gs_alloc(height * map->stored, sizeof *block, err);
    int rc = block ? 0 : -1;

    for (uint64_t done = 0; rc == 0 && done < count; done += height)
        if ((rc = gs_record_get(r, stored, first + done, gs_min(height, count - done), block,
                                err)) == 0)
            gs_feature_map_apply(map, block, gs_min(height, count - done),
                                 rows + done * map->width);
    free(block);
    return rc;
}

int gs_graph_features_read(float *rows, struct gs_set *set, const struct gs_graph_info *info,
                           const uint64_t *starts, uint32_t type, uint64_t first, uint64_t count,
                           struct gs_err *err)
{
    const uint64_t width = info->types.types[type].width;
    const struct gs_feature_map *map =
        info->maps && info->maps[type].active ? &info->maps[type] : NULL;
    uint64_t type_starts[GS_MAX_TYPES + 1];
    char name[GS_FEATURES_NAME_SIZE];

    gs_features_name(name, &info->types, type);
    for (uint32_t part = 0; part < set->id.parts; part++) {
        const struct gs_record *r;

        if (gs_max(first, starts[part]) >= gs_min(first + count, starts[part + 1]))
            continue;
        if (!(r = gs_set_part(set, part, err)) ||
            find_type_starts(type_starts, r, &info->types, starts[part + 1] - starts[part], err) <
                0)
            return -1;
        const uint64_t start = starts[part] + type_starts[type],
                       end = starts[part] + type_starts[type + 1];
        const uint64_t from = gs_max(first, start), to = gs_min(first + count, end);

        if (from >= to)
            continue;
        const struct gs_tensor stored =
            GS_MATRIX(name, GS_F32, end - start, map ? map->stored : width);

        if ((map ? read_mapped(rows, r, stored, from - start, to - from, map, err)
                 : gs_record_get(r, stored, from - start, to - from, rows, err)) < 0)
            return -1;
        rows += (to - from) * width;
    }
    return 0;
}

int gs_link_rows_read(void *rows, struct gs_set *set, const struct gs_graph_info *info,
                      enum gs_split split, enum gs_link_array array, uint64_t first, uint64_t end,
                      struct gs_err *err)
{
    const struct gs_tensor whole = gs_link_tensor(&info->types, split, array);
    uint64_t *starts = gs_alloc(set->id.parts + UINT64_C(1), sizeof *starts, err);
    bool valid = true;

    if (!starts)
        return -1;
    for (uint32_t part = 0; part <= set->id.parts; part++)
        starts[part] = gs_piece_start(whole.shape[0], set->id.parts, part);
    const int rc = gs_set_read_slice(set, whole, starts, first, end - first, rows, err);

    free(starts);
    if (rc < 0)
        return -1;
    for (uint64_t i = 0; whole.dims == 2 && i < 2 * (end - first); i++)
        valid &= ((const uint32_t *)rows)[i] < info->nodes;
    if (valid && (array != GS_LINK_WEIGHTS || are_weights(rows, end - first)))
        return 0;
    return gs_fail(err, "%s: not a valid graph: %s is out of range", set->name, whole.name);
}

bool gs_graph_sources_fit(const struct gs_graph *g, const struct gs_graph_types *t,
                          const uint32_t *originals)
{
    bool fit = true;

    for (uint64_t e = 0; t->n_types > 1 && e < g->offsets[g->nodes]; e++)
        fit &= gs_type_has(&t->types[t->relations[g->relations ? g->relations[e] : 0].source],
                           originals[g->sources[e]]);
    return fit;
}

void gs_graph_slice_free(struct gs_graph_slice *s)
{
    gs_graph_free(&s->graph);
    free(s->originals);
    free(s->first_edges);
}
