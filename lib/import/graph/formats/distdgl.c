/* DistDGL's partition folders. NAME.json gives each part a range of global ids for every type and
 * relation, and names its files. A node's place in its type follows those ranges, part after part.
 */
#include <inttypes.h>
#include <stdio.h>

#include "base/bits.h"
#include "base/json_tree.h"
#include "base/memory_limit.h"
#include "import/columns/targets.h"
#include "import/graph/formats.h"
#include "import/graph/formats/distdgl_data.h"
#include "import/graph/typed/edges.h"
#include "io/lines.h"

#define GRAPHBOLT "fused_csc_sampling_graph.pt"

enum { MAX_JSON = 1 << 26, JSON_DEPTH = 8 };

struct range {
    uint64_t start, end;
    uint64_t before; /* how many of its type or relation the earlier parts have */
};

/* The ranges of node_map or edge_map. */
struct id_map {
    struct range *ranges; /* [names][parts] */
    const char **names;
    size_t count;
};

struct reader {
    struct gs_builder *b;
    struct gs_typed_builder *typed; /* its types and relations are in the order of the maps */
    struct gs_source *source;
    const char *json; /* its path in the source */
    yajl_val tree;
    uint32_t parts;
    struct id_map nodes, edges;

    /* Of the part whose edges are being read. */
    uint32_t part;
    struct gs_dgl_file graph;
    const struct gs_dgl_tensor *node_ids, *edge_ids, *inner;
    struct gs_distdgl_edge_data *data; /* by relation */
    uint32_t (*ends)[2];               /* by relation: the numbers of its types */
    uint64_t *seen;                    /* a bit for each edge that it owns */
};

/* A lone file stands for its folder, which a pipe lacks. */
static bool is_named_json(const struct gs_source *source)
{
    const char *suffix = strrchr(source->name, '.');
    char start[4096];
    struct gs_err unread;

    return suffix && strcmp(suffix, ".json") == 0 && source->stream &&
           gs_stream_is_file(source->stream) &&
           gs_stream_start(source->stream, start, sizeof start, &unread) == 0 &&
           (strstr(start, "\"graph_name\"") || strstr(start, "\"edge_map\""));
}

static bool matches(const struct gs_source *source)
{
    if (source->single)
        return is_named_json(source);
    return gs_source_has(source, "*.json") && (gs_source_has(source, "part*/graph.dgl") ||
                                               gs_source_has(source, "part*/node_feat.dgl") ||
                                               gs_source_has(source, "part*/" GRAPHBOLT));
}

static int parse_json(yajl_val *tree, struct gs_source *source, uint32_t file, struct gs_err *err)
{
    GS_ARRAY(char) text = { 0 };
    struct gs_stream *in;
    struct gs_field line;
    size_t size = 0;
    int rc;

    *tree = NULL;
    if (gs_source_read(&in, source, file, err) < 0)
        return -1;

    struct gs_lines lines = gs_lines_init(in);

    while ((rc = gs_lines_next(&lines, &line, err)) > 0 && size < MAX_JSON &&
           (rc = gs_grow(&text, size + line.length + 1, err)) == 0) {
        *(char *)mempcpy(text.at + size, line.text, line.length) = '\0';
        size += line.length;
    }
    if (rc == 0 && size > 0)
        *tree = gs_json_parse(text.at, JSON_DEPTH);
    free(text.at);
    gs_lines_free(&lines);
    gs_stream_free(in);
    return rc < 0 ? -1 : 0;
}

/* The folder may hold other JSON files. */
static int find_json(struct reader *r, const char *wanted, struct gs_err *err)
{
    for (uint32_t file = 0; (file = gs_source_find(r->source, "*.json", file)) != GS_NO_NAME;
         file++) {
        const char *path = gs_name(&r->source->paths, file);
        yajl_val tree;

        if (wanted && strcmp(path, wanted) != 0)
            continue;
        if (parse_json(&tree, r->source, file, err) < 0)
            return -1;
        const bool fits = gs_json_member(tree, "node_map", yajl_t_any) != NULL;

        if (!fits || r->tree)
            yajl_tree_free(tree);
        if (fits && r->tree)
            return gs_fail(err, "%s: holds both %s and %s; name one of them", r->source->name,
                           r->json, path);
        if (fits) {
            r->tree = tree;
            r->json = path;
        }
    }
    return r->tree ? 0
                   : gs_fail(err, "%s: has no whole JSON file with DistDGL's node_map",
                             r->source->name);
}

static int fail_json(const struct reader *r, const char *fault, struct gs_err *err)
{
    return gs_fail(err, "%s/%s: %s", r->source->name, r->json, fault);
}

static bool read_count(uint64_t *count, yajl_val value)
{
    const bool valid = YAJL_IS_INTEGER(value) && value->u.number.i >= 0;

    *count = valid ? (uint64_t)value->u.number.i : 0;
    return valid;
}

static struct range *range_of(const struct reader *r, const struct id_map *map, size_t name,
                              uint32_t part)
{
    return &map->ranges[name * r->parts + part];
}

static uint64_t length_of(const struct range *range)
{
    return range->end - range->start;
}

/* The ranges of a name ascend, and together the ranges are as many ids as the total. */
static int read_map(struct reader *r, struct id_map *map, const char *key, const char *total_key,
                    struct gs_err *err)
{
    yajl_val object = gs_json_member(r->tree, key, yajl_t_object);
    uint64_t total, sum = 0;

    if (!object || !read_count(&total, gs_json_member(r->tree, total_key, yajl_t_number)) ||
        object->u.object.len > GS_MAX_RELATIONS_OF_GRAPH)
        return fail_json(
            r,
            "needs num_nodes, num_edges, and a node_map and an edge_map by type, of not too many",
            err);
    map->names = object->u.object.keys;
    map->count = object->u.object.len;
    if (!(map->ranges = gs_alloc(map->count * r->parts, sizeof *map->ranges, err)))
        return -1;
    for (size_t i = 0; i < map->count; i++)
        for (uint32_t part = 0; part < r->parts; part++) {
            yajl_val list = object->u.object.values[i];
            yajl_val pair = YAJL_IS_ARRAY(list) && list->u.array.len == r->parts
                                ? list->u.array.values[part]
                                : NULL;
            struct range *range = range_of(r, map, i, part);

            if (!YAJL_IS_ARRAY(pair) || pair->u.array.len != 2 ||
                !read_count(&range->start, pair->u.array.values[0]) ||
                !read_count(&range->end, pair->u.array.values[1]) || range->start > range->end ||
                range->end > total || (part > 0 && range->start < range[-1].end) ||
                (sum += length_of(range)) > total)
                return fail_json(r, "its maps need a range of ids for each part, in order", err);
            range->before = part ? range[-1].before + length_of(&range[-1]) : 0;
        }
    return sum == total ? 0
                        : fail_json(r, "its maps do not add up to num_nodes and num_edges", err);
}

static int declare(struct reader *r, struct gs_err *err)
{
    struct gs_typed_builder *typed = r->typed;
    uint64_t parts, nodes;

    if (!read_count(&parts, gs_json_member(r->tree, "num_parts", yajl_t_number)) || parts < 1 ||
        parts > GS_MAX_PARTS ||
        !read_count(&nodes, gs_json_member(r->tree, "num_nodes", yajl_t_number)) ||
        nodes > GS_MAX_NODES)
        return fail_json(r, "num_parts or num_nodes is missing or out of range", err);
    r->parts = (uint32_t)parts;
    if (gs_expect_memory(24 * (double)nodes, err) < 0 ||
        read_map(r, &r->nodes, "node_map", "num_nodes", err) < 0 ||
        read_map(r, &r->edges, "edge_map", "num_edges", err) < 0 ||
        !(r->ends = gs_zalloc(r->edges.count, sizeof *r->ends, err)) ||
        !(r->data = gs_zalloc(r->edges.count, sizeof *r->data, err)))
        return -1;
    for (size_t i = 0; i < r->nodes.count; i++)
        if (!gs_typed_type(typed, gs_field(r->nodes.names[i]), err))
            return gs_fail_in(err, r->json);
    for (size_t i = 0; i < r->edges.count; i++) {
        struct gs_field triple[3];

        if (!gs_triple_parse(triple, gs_field(r->edges.names[i]), ":"))
            return fail_json(r,
                             "its relations are not SRC:NAME:DST; convert it with DGL's "
                             "tools/change_etype_to_canonical_etype.py",
                             err);
        if (!gs_typed_relation(typed, triple, err))
            return gs_fail_in(err, r->json);
        for (uint32_t type = 0; type < typed->n_types; type++)
            for (int side = 0; side < 2; side++)
                r->ends[i][side] =
                    typed->relations[i]->ends[side] == typed->types[type] ? type : r->ends[i][side];
    }
    if (typed->n_types != r->nodes.count || r->edges.count == 0)
        return fail_json(r, "the types of its node_map are not those of its edge_map", err);
    return gs_typed_apply_options(typed, err);
}

/* A path starts from the JSON's folder. Early versions wrote the folder's own path before it. */
static uint32_t find_file(const struct reader *r, const char *path)
{
    const char *slash = strrchr(r->json, '/');
    const size_t folder = slash ? (size_t)(slash + 1 - r->json) : 0;

    for (; strchr(path, '/'); path = strchr(path, '/') + 1)
        for (uint32_t i = 0; i < r->source->paths.count; i++)
            if (strncmp(gs_name(&r->source->paths, i), r->json, folder) == 0 &&
                strcmp(gs_name(&r->source->paths, i) + folder, path) == 0)
                return i;
    return GS_NO_NAME;
}

static int open_file(struct gs_dgl_file *file, const struct reader *r, uint32_t part,
                     const char *key, struct gs_err *err)
{
    const bool is_graph = strcmp(key, "part_graph") == 0;
    char name[32];

    snprintf(name, sizeof name, "part-%" PRIu32, part);

    yajl_val value =
        gs_json_member(gs_json_member(r->tree, name, yajl_t_object), key, yajl_t_string);

    if (!value)
        return gs_fail(
            err, "%s/%s: %s has no %s%s", r->source->name, r->json, name, key,
            is_graph
                ? "; GraphBolt's files are pickles, so partition the graph without use_graphbolt"
                : "");

    const uint32_t found = find_file(r, value->u.string);
    struct gs_stream *in = NULL;

    if (found == GS_NO_NAME)
        return gs_fail(err, "%s: lacks %s, which %s names; all parts must be in one folder",
                       r->source->name, value->u.string, r->json);

    const int rc = gs_source_read(&in, r->source, found, err) < 0
                       ? -1
                       : (is_graph ? gs_dgl_open_graph : gs_dgl_open_tensors)(file, in, err);

    gs_stream_free(in);
    return rc;
}

static int close_type(struct reader *r, uint32_t type, struct gs_err *err)
{
    struct gs_builder *b = r->typed->types[type]->b;
    const struct gs_column_options *o = &b->p->columns;
    const struct range *last = range_of(r, &r->nodes, type, r->parts - 1);
    const uint64_t count = last->before + length_of(last);

    if ((b->nodes.count ? gs_builder_close_nodes(b, r->json, err)
                        : gs_builder_rows(b, count, r->json, err)) < 0 ||
        !(b->parts = gs_alloc(count, sizeof *b->parts, err)))
        return -1;
    for (uint32_t part = 0; part < r->parts; part++) {
        const struct range *range = range_of(r, &r->nodes, type, part);

        for (uint64_t v = 0; v < length_of(range); v++)
            b->parts[range->before + v] = part;
    }
    return gs_wants_targets(o) || o->classify
               ? 0
               : gs_check_class_count(&b->classes, b->n_labels, r->json, err);
}

static int read_nodes(struct reader *r, struct gs_err *err)
{
    bool named = false;
    int rc = 0;

    for (uint32_t part = 0; rc == 0 && part < r->parts; part++) {
        struct gs_dgl_file file = { 0 };

        rc = open_file(&file, r, part, "node_feats", err);
        for (uint32_t type = 0; rc == 0 && type < r->nodes.count; type++) {
            const struct range *range = range_of(r, &r->nodes, type, part);

            if (length_of(range) > 0)
                rc = gs_distdgl_read_nodes(r->typed->types[type], &file, (uint32_t)range->before,
                                           (uint32_t)length_of(range), err);
        }
        gs_dgl_close(&file);
    }
    for (uint32_t type = 0; rc == 0 && type < r->nodes.count; type++) {
        named |= r->typed->types[type]->b->nodes.count > 0;
        rc = close_type(r, type, err);
    }
    if (rc == 0 && !named && r->b->p->id_column && strcmp(r->b->p->id_column, "none") != 0)
        return gs_fail(err, "--id-column %s: no type of node has such a tensor",
                       r->b->p->id_column);
    if (!named)
        gs_builder_note(r->b, "nodes have DistDGL's numbers, not their first ids; --id-column "
                              "takes those from a tensor");
    return rc;
}

/* The place in its type of the part's node `local`. */
static int find_node(const struct reader *r, uint32_t type, uint64_t local, uint32_t *node,
                     struct gs_err *err)
{
    const uint64_t id = (uint64_t)gs_dgl_integer(r->node_ids, local);
    const struct range *ranges = range_of(r, &r->nodes, type, 0);
    uint32_t low = 0, high = r->parts - 1;

    while (low < high) {
        const uint32_t middle = (low + high) / 2;

        if (id < ranges[middle].end)
            high = middle;
        else
            low = middle + 1;
    }
    if (id < ranges[low].start || id >= ranges[low].end)
        return gs_fail(err, "an edge has the node %" PRIu64 ", which is not of the type %s", id,
                       r->nodes.names[type]);
    *node = (uint32_t)(ranges[low].before + id - ranges[low].start);
    return 0;
}

/* Edges that are not inner are copies of other parts'. */
static int add_edge(uint64_t source, uint64_t destination, uint64_t place, void *reader,
                    struct gs_err *err)
{
    struct reader *r = reader;
    const uint64_t id = (uint64_t)gs_dgl_integer(r->edge_ids, place);
    uint64_t bit = 0;

    if (gs_dgl_integer(r->inner, place) == 0)
        return 0;
    for (size_t i = 0; i < r->edges.count; i++) {
        const struct range *range = range_of(r, &r->edges, i, r->part);
        struct gs_edge_row row;

        if (id < range->start || id >= range->end) {
            bit += length_of(range);
            continue;
        }
        if (gs_bit(r->seen, bit += id - range->start))
            break;
        gs_bit_set(r->seen, bit);
        if (find_node(r, r->ends[i][0], source, &row.source, err) < 0 ||
            find_node(r, r->ends[i][1], destination, &row.target, err) < 0 ||
            gs_distdgl_fill_row(&row, &r->data[i], id - range->start, err) < 0)
            return gs_fail_in(err, r->graph.name);
        return gs_relation_add(r->typed->relations[i], &row, err);
    }
    return gs_fail(err, "%s: has the edge %" PRIu64 " twice, or edge_map gives it to another part",
                   r->graph.name, id);
}

static bool is_column(const struct gs_dgl_tensor *t, uint64_t rows)
{
    return t && gs_dgl_has_integers(t) && t->rows == rows && t->width == 1;
}

static int read_part_edges(struct reader *r, const struct gs_dgl_file *tensors, struct gs_err *err)
{
    const struct gs_dgl_file *g = &r->graph;
    uint64_t owned = 0;

    r->node_ids = gs_dgl_find(&g->data, "_ID");
    r->edge_ids = gs_dgl_find(&g->edge_data, "_ID");
    r->inner = gs_dgl_find(&g->edge_data, "inner_edge");
    if (g->edges > 0 && (!is_column(r->node_ids, g->nodes) || !is_column(r->edge_ids, g->edges) ||
                         !is_column(r->inner, g->edges)))
        return gs_fail(err, "%s: lacks the _ID of its nodes or edges, or inner_edge", g->name);
    for (size_t i = 0; i < r->edges.count; i++) {
        const uint64_t count = length_of(range_of(r, &r->edges, i, r->part));

        owned += count;
        if (count > 0 && gs_distdgl_find_edge_data(&r->data[i], r->typed->relations[i],
                                                   r->edges.names[i], tensors, count, err) < 0)
            return -1;
    }
    if (owned <= g->edges && (!(r->seen = gs_zalloc(gs_bit_words(owned), sizeof *r->seen, err)) ||
                              gs_dgl_visit_edges(g, add_edge, r, err) < 0))
        return -1;
    if (owned > g->edges || gs_bit_count(r->seen, gs_bit_words(owned)) != owned)
        return gs_fail(err, "%s: lacks some of the %" PRIu64 " edges that edge_map gives it",
                       g->name, owned);
    return 0;
}

static void note_edge_tensors(struct reader *r, const struct gs_dgl_tensors *all)
{
    for (uint32_t i = 0; i < all->names.count; i++) {
        const struct gs_dgl_tensor *t = &all->tensors.at[i];
        bool used = false;

        for (const struct gs_distdgl_edge_data *d = r->data; d < r->data + r->edges.count; d++)
            used |= t == d->weights || t == d->times || t == d->masks[GS_TRAIN] ||
                    t == d->masks[GS_VALID] || t == d->masks[GS_TEST];
        if (!used)
            gs_builder_note(r->b, "not used: %s%s", gs_name(&all->names, i),
                            strstr(gs_name(&all->names, i), "/test_mask") ? " (see --link-split)"
                                                                          : "");
    }
}

static int read_edges(struct reader *r, struct gs_err *err)
{
    int rc = 0;

    for (r->part = 0; rc == 0 && r->part < r->parts; r->part++) {
        struct gs_dgl_file tensors = { 0 };

        if (open_file(&r->graph, r, r->part, "part_graph", err) < 0 ||
            open_file(&tensors, r, r->part, "edge_feats", err) < 0 ||
            read_part_edges(r, &tensors, err) < 0)
            rc = -1;
        else if (r->part == 0)
            note_edge_tensors(r, &tensors.data);
        free(r->seen);
        r->seen = NULL;
        gs_dgl_close(&tensors);
        gs_dgl_close(&r->graph);
    }
    return rc;
}

/* `json` is the path of the one to read, or NULL. */
static int read_folder(struct gs_builder *b, struct gs_source *source, const char *json,
                       struct gs_err *err)
{
    struct reader r = { .b = b, .typed = b->typed, .source = source };

    b->by_position = b->p->directed = true;

    const bool failed = find_json(&r, json, err) < 0 || declare(&r, err) < 0 ||
                        read_nodes(&r, err) < 0 || read_edges(&r, err) < 0;

    yajl_tree_free(r.tree);
    GS_FREE(r.nodes.ranges, r.edges.ranges, r.ends, r.data);
    return failed ? -1 : 0;
}

static int read_layout(struct gs_builder *b, struct gs_source *source, struct gs_err *err)
{
    const char *slash = strrchr(source->name, '/');
    struct gs_source *folder = NULL;

    if (!source->single)
        return read_folder(b, source, NULL, err);

    char *path =
        slash ? gs_format(err, "%.*s", (int)gs_max((size_t)(slash - source->name), 1), source->name)
              : gs_strdup(".", err);
    const int rc = !path || gs_source_open(&folder, path, err) < 0
                       ? -1
                       : read_folder(b, folder, slash ? slash + 1 : source->name, err);

    gs_source_free(folder);
    free(path);
    return rc;
}

const struct gs_graph_layout gs_distdgl_layout = {
    .matches = matches, .read = read_layout, .has_columns = true, .has_parts = true
};
