/* DGL's CSV data sets: meta.yaml names a table for each type of node and of edge. A node's field
 * may hold a whole vector, with commas between its numbers. */
#include <inttypes.h>
#include <stdio.h>

#include "base/message.h"
#include "import/graph/formats.h"
#include "import/graph/typed/edges.h"
#include "io/yaml.h"

#define META "meta.yaml"

static const char *setting(const struct gs_dict *meta, const char *key, const char *otherwise)
{
    const char *value = gs_dict_get(meta, key);

    return value && *value ? value : otherwise;
}

/* The name of the column that has the earliest of these, or NULL. */
static const char *find_name(const struct gs_table *t, const char *words)
{
    const size_t column = gs_column_find(&t->header, t->header.count, words);

    return column == GS_NO_COLUMN ? NULL : gs_column_name(t, column);
}

/* Where one column is called the features it has them all; otherwise every column left has some.
 * Beside a column x of single numbers, y is a coordinate. */
static void choose_columns(struct gs_column_options *o, const struct gs_table *t)
{
    const size_t x = gs_table_find_first(t, "x");
    const bool x_is_vector =
        x != GS_NO_COLUMN && gs_field_vector(gs_table_sample(t, 0, x), NULL, 0) > 1;

    if (!o->labels)
        o->labels = find_name(t, x != GS_NO_COLUMN && !x_is_vector
                                     ? "label,labels,node_label,class,target"
                                     : "label,labels,node_label,y,class,target");
    if (!o->features)
        o->features = find_name(t, x_is_vector ? "feat,feats,feature,features,node_feat,x"
                                               : "feat,feats,feature,features,node_feat");
}

static int read_node_table(struct gs_builder *b, struct gs_table *t, const char *id,
                           struct gs_err *err)
{
    const struct gs_column_options given = b->p->columns;
    struct gs_column_options *o = &b->p->columns;
    const bool has_graphs = find_name(t, "graph_id") != NULL;
    char *ignored = NULL;

    if (t->sample_rows == 0 || gs_table_find(t, gs_field(id)) == GS_NO_COLUMN)
        return gs_fail(err, "%s: needs a column called %s, and rows", t->name, id);
    if (has_graphs &&
        !(o->ignored = ignored = gs_format(err, "graph_id%s%s", given.ignored ? "," : "",
                                           given.ignored ? given.ignored : "")))
        return -1;
    choose_columns(o, t);
    if (o->labels && !given.labels)
        gs_builder_note(b, "labels from '%s'", o->labels);
    b->p->id_column = id;
    b->kind = GS_INPUT_FEATURES;
    const int rc = gs_feature_reader.table(b, t, err);

    if (has_graphs && rc < 0 && strstr(err->text, "a second row"))
        gs_err_prefix(err, "a set of several graphs (graph_id) cannot be read");
    else if (has_graphs && rc == 0)
        gs_warn("%s: graph_id is not used, so all nodes make one graph", t->name);
    b->p->id_column = NULL;
    o->labels = given.labels;
    o->features = given.features;
    o->ignored = given.ignored;
    b->skipped += t->skipped;
    free(ignored);
    return rc;
}

/* A name in meta.yaml is no pattern, and starts from the folder of that file. */
static int open_named(struct gs_stream **in, struct gs_source *source, const char *name,
                      struct gs_err *err)
{
    const char *meta = gs_name(&source->paths, gs_source_find(source, META, 0));
    const size_t folder = strlen(meta) - strlen(META);

    *in = NULL;
    name += strncmp(name, "./", 2) == 0 ? 2 : 0;
    for (uint32_t file = 0; file < source->paths.count; file++) {
        const char *path = gs_name(&source->paths, file);

        if (strncmp(path, meta, folder) == 0 && strcmp(path + folder, name) == 0)
            return gs_source_read(in, source, file, err);
    }
    return gs_fail(err, "%s: lacks '%s', which " META " names", source->name, name);
}

/* The key of entry `i` under node_data or edge_data. */
static const char *entry(const struct gs_dict *meta, const char *list, uint32_t i, const char *key,
                         const char *otherwise)
{
    char path[64];

    snprintf(path, sizeof path, "%s_data.%" PRIu32 ".%s", list, i, key);
    return setting(meta, path, otherwise);
}

static int read_nodes(struct gs_builder *b, struct gs_source *source, const struct gs_dict *meta,
                      uint32_t i, struct gs_err *err)
{
    struct gs_table t = { 0 };
    struct gs_stream *in;
    const bool failed =
        open_named(&in, source, entry(meta, "node", i, "file_name", ""), err) < 0 ||
        gs_table_open(&t, in, &b->dialects[GS_INPUT_EDGES], err) < 0 ||
        read_node_table(b, &t, entry(meta, "node", i, "node_id_field", "node_id"), err) < 0;

    gs_table_close(&t);
    gs_stream_free(in);
    return failed ? -1 : 0;
}

/* Masks in a table of edges split its links, unless the nodes have sets or the user has chosen. */
static int follow_masks(struct gs_builder *b, struct gs_relation_input **r,
                        const struct gs_table *t, struct gs_err *err)
{
    struct gs_typed_builder *typed = b->typed;
    bool node_sets = b->n_row_sets > 0;

    for (uint32_t i = 0; i < typed->n_types; i++)
        node_sets |= typed->types[i]->b->n_row_sets > 0;
    const int masked = node_sets || gs_builder_ignores_sets(b) ? 0 : gs_table_has_sets(t, err);

    if (masked <= 0)
        return masked;
    if (gs_typed_links(typed))
        return gs_fail(
            err, "%s: several tables of edges have masks; choose a relation with --link-split",
            t->name);
    if (!*r && gs_typed_adopt(typed, err) < 0)
        return -1;
    *r = *r ? *r : typed->plain->relation;
    (*r)->listed.holds_links = true;
    return 0;
}

/* `r` is NULL for a plain graph. */
static int read_edges(struct gs_builder *b, struct gs_relation_input *r, struct gs_source *source,
                      const struct gs_dict *meta, uint32_t i, struct gs_err *err)
{
    char *ends = gs_format(err, "%s,%s", entry(meta, "edge", i, "src_id_field", "src_id"),
                           entry(meta, "edge", i, "dst_id_field", "dst_id"));
    struct gs_table t = { 0 };
    struct gs_stream *in = NULL;
    int rc = !ends || open_named(&in, source, entry(meta, "edge", i, "file_name", ""), err) < 0 ||
                     gs_table_open(&t, in, &b->dialects[GS_INPUT_EDGES], err) < 0
                 ? -1
                 : follow_masks(b, &r, &t, err);
    const char **columns = r ? &r->edge_columns : &b->p->edge_columns;

    *columns = ends;
    if (rc == 0)
        rc = r ? gs_relation_read_table(r, &t, GS_UNSPLIT, err) : gs_edge_reader.table(b, &t, err);
    *columns = NULL;
    b->skipped += r ? 0 : t.skipped;
    gs_table_close(&t);
    gs_stream_free(in);
    free(ends);
    return rc;
}

/* Types and relations keep the order of their entries. */
static int declare(struct gs_typed_builder *typed, const struct gs_dict *meta, struct gs_err *err)
{
    for (uint32_t i = 0; entry(meta, "node", i, "file_name", NULL); i++) {
        const char *name = entry(meta, "node", i, "ntype", "_V");

        if (!gs_typed_type(typed, gs_field(name), err))
            return -1;
        if (typed->n_types == i)
            return gs_fail(err, "the type %s has two tables", name);
    }
    const uint32_t types = typed->n_types;

    for (uint32_t i = 0; entry(meta, "edge", i, "file_name", NULL); i++) {
        struct gs_field triple[3];

        if (!gs_triple_parse(triple, gs_field(entry(meta, "edge", i, "etype", "_V\n_E\n_V")), "\n"))
            return gs_fail(err, "an etype must list three names of letters, digits, _ and -");
        if (!gs_typed_relation(typed, triple, err))
            return -1;
    }
    return typed->n_types == types ? 0
                                   : gs_fail(err, "the type %s has no entry under node_data",
                                             typed->types[types]->name);
}

static int read_typed(struct gs_builder *b, struct gs_source *source, const struct gs_dict *meta,
                      struct gs_err *err)
{
    struct gs_typed_builder *typed = b->typed;

    if (declare(typed, meta, err) < 0)
        return gs_fail_at(err, "%s: " META, source->name);
    int rc = gs_typed_apply_options(typed, err);

    for (uint32_t i = 0; rc == 0 && i < typed->n_types; i++)
        rc = read_nodes(typed->types[i]->b, source, meta, i, err);
    for (uint32_t i = 0; rc == 0 && i < typed->n_relations; i++)
        rc = read_edges(b, typed->relations[i], source, meta, i, err);
    return rc;
}

static int read_tables(struct gs_builder *b, struct gs_source *source, const struct gs_dict *meta,
                       struct gs_err *err)
{
    struct gs_dialect *dialect = &b->dialects[GS_INPUT_EDGES];

    if (gs_dict_get(meta, "graph_data.file_name"))
        return gs_fail(err, "%s: is a set of many graphs, which cannot be read", source->name);
    if (!entry(meta, "node", 0, "file_name", NULL) || !entry(meta, "edge", 0, "file_name", NULL))
        return gs_fail(err, "%s: " META " needs a file_name under node_data and under edge_data",
                       source->name);
    *dialect = (struct gs_dialect){ .decimal = '.', .header = GS_YES, .comments = GS_NO };
    if (gs_dialect_delimiter(dialect, setting(meta, "separator", ","), err) < 0)
        return gs_fail(err, "%s: the separator in " META " is not one character", source->name);
    if (entry(meta, "node", 1, "file_name", NULL) || entry(meta, "edge", 1, "file_name", NULL) ||
        (b->relation && entry(meta, "edge", 0, "etype", NULL)))
        return read_typed(b, source, meta, err);
    return read_nodes(b, source, meta, 0, err) < 0
               ? -1
               : read_edges(b, b->relation, source, meta, 0, err);
}

static int read_layout(struct gs_builder *b, struct gs_source *source, struct gs_err *err)
{
    struct gs_dict meta = { 0 };
    struct gs_stream *in;

    b->by_position = true;
    const bool failed = gs_builder_open(&in, source, META, err) < 0 ||
                        gs_yaml_read_stream(&meta, in, err) < 0 ||
                        read_tables(b, source, &meta, err) < 0;

    gs_stream_free(in);
    gs_dict_free(&meta);
    return failed ? -1 : 0;
}

const struct gs_graph_layout gs_dgl_csv_layout = { .files = { META },
                                                   .read = read_layout,
                                                   .has_columns = true };
