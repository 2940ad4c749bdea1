#include "import/graph/formats.h"

static const struct gs_graph_layout *const layouts[] = {
    &gs_distdgl_layout,    &gs_ogb_typed_layout,
    &gs_npz_typed_layout,  &gs_ogb_layout,
    &gs_graphsaint_layout, &gs_dgl_csv_layout,
    &gs_linqs_layout,      &gs_tu_layout,
    &gs_npz_layout,        NULL
};

static const struct gs_matrix_format *const matrix_formats[] = {
    &gs_scipy_format, &gs_matrix_market_format, &gs_adjacency_list_format, &gs_metis_format, NULL
};

/* A file that an option names. Without a format, it is a table or an array. */
struct file {
    struct gs_graph_input in;
    const struct gs_matrix_format *format;
};

static int identify(struct file *f, struct gs_err *err)
{
    const uint8_t *bytes = (const uint8_t *)"";
    size_t size = 0;

    if (f->in.source->single &&
        (gs_source_only(&f->in.stream, f->in.source, err) < 0 ||
         (gs_stream_content(f->in.stream) == GS_TEXT &&
          gs_stream_peek(f->in.stream, GS_STREAM_BUFFER, &bytes, &size, err) < 0)))
        return -1;
    f->in.start = (struct gs_field){ (const char *)bytes, size };
    for (size_t i = 0; !f->format && matrix_formats[i]; i++)
        if (matrix_formats[i]->matches(&f->in))
            f->format = matrix_formats[i];
    return f->format || f->in.stream ? 0 : gs_source_only(&f->in.stream, f->in.source, err);
}

int gs_builder_read_path(struct gs_builder *b, const char *path, enum gs_input_kind kind,
                         enum gs_split set, struct gs_err *err)
{
    struct file f = { .in = { .kind = kind, .set = set } };
    const bool failed =
        path && (gs_source_open(&f.in.source, path, err) < 0 || identify(&f, err) < 0 ||
                 (f.format ? f.format->read : gs_builder_read)(b, &f.in, err) < 0);

    gs_stream_free(f.in.stream);
    gs_source_free(f.in.source);
    return failed ? -1 : 0;
}

/* One table named twice is read once, so that its label column is known to be no feature. */
static int read_features(struct gs_builder *b, struct gs_err *err)
{
    struct gs_pack_graph_params *p = b->p;
    const char *path = p->nodes ? p->nodes : p->features;
    const bool shared = path && p->labels && strcmp(path, p->labels) == 0;

    p->labels = shared ? NULL : p->labels;
    if (gs_builder_read_path(b, path, GS_INPUT_FEATURES, GS_UNSPLIT, err) < 0)
        return -1;
    return shared && b->n_labels == 0
               ? gs_fail(err, "%s: which column holds the labels? Give --label-column", path)
               : 0;
}

int gs_builder_read_nodes(struct gs_builder *b, struct gs_err *err)
{
    return read_features(b, err) < 0
               ? -1
               : gs_builder_read_path(b, b->p->labels, GS_INPUT_LABELS, GS_UNSPLIT, err);
}

/* A matrix of edges says how many nodes there are, so labels wait for it. */
static int read_files(struct gs_builder *b, const struct file *edges, struct gs_err *err)
{
    struct gs_pack_graph_params *p = b->p;
    const struct gs_matrix_format *matrix =
        edges->format && !edges->format->has_ids ? edges->format : NULL;

    if (!p->first_id_given && matrix && matrix->counts_from_one) {
        p->first_id = 1;
        gs_builder_note(b, "ids count from 1 in all files (see --first-id)");
    }
    if (read_features(b, err) < 0 || (matrix && matrix->read(b, &edges->in, err) < 0) ||
        gs_builder_read_path(b, p->labels, GS_INPUT_LABELS, GS_UNSPLIT, err) < 0 ||
        (!matrix &&
         (edges->format ? edges->format->read : gs_builder_read)(b, &edges->in, err) < 0))
        return -1;
    if (p->first_id && !matrix && b->nodes.state != GS_IDS_ROWS)
        return gs_fail_usage(err, "--first-id is for features or labels that come without ids");
    for (enum gs_split set = GS_TRAIN; !p->link_split && set < GS_SPLITS; set++)
        if (gs_builder_read_path(b, p->sets[set], GS_INPUT_SETS, set, err) < 0)
            return -1;
    return 0;
}

static int read_loose(struct gs_builder *b, struct gs_source *source, struct gs_err *err)
{
    const struct gs_pack_graph_params *p = b->p;
    struct file edges = { .in = { GS_INPUT_EDGES, .source = source,
                                  .edge_format = p->edge_format } };

    if (p->edge_format == GS_ANY_EDGES &&
        (p->edge_columns || p->weight_column || p->delimiter || b->dialects[GS_INPUT_EDGES].header))
        edges.in.edge_format = GS_TABLE_EDGES;
    if ((p->columns.features || p->columns.categories || p->columns.ignored) && !p->features)
        return gs_fail_usage(err, "%s needs --features",
                             p->columns.features  ? "--feature-columns"
                             : p->columns.ignored ? "--ignore-columns"
                                                  : "--category-columns");
    if ((p->id_column || p->columns.labels) && !p->features && !p->labels)
        return gs_fail_usage(err, "--id-column and --label-column need --features or --labels");
    if (source->single && gs_source_find(source, "edge_index.npy", 0) == 0)
        b->square_edges = GS_PAIRS_IN_COLUMNS;
    const int rc = identify(&edges, err) < 0 ? -1 : read_files(b, &edges, err);

    gs_stream_free(edges.in.stream);
    return rc;
}

static int refuse_source(const struct gs_source *source, struct gs_err *err)
{
#define UNPICKLE "; convert them with examples/to_npz.py, or with numpy.savez"
    static const struct {
        const char *pattern, *description;
    } others[] = {
        { "ind.*.graph", "Planetoid's pickles" UNPICKLE },
        { "*.pkl", "Python pickles" UNPICKLE },
        { "xl/workbook.*", "a spreadsheet; save it as CSV" },
        { "*.pt", "PyTorch's pickles" UNPICKLE },
        { "*.npy", "arrays, but none named edge_index, edges or adj_indptr" },
    };

    for (size_t i = 0; i < GS_COUNT(others); i++)
        if (gs_source_has(source, others[i].pattern))
            return gs_fail(err, "%s: holds %s", source->name, others[i].description);
    return gs_fail(err,
                   "%s: is in no layout of a whole data set; name its files with --edges, "
                   "--features and --labels",
                   source->name);
}

static bool matches(const struct gs_graph_layout *l, const struct gs_source *source)
{
    return l->matches ? l->matches(source)
                      : gs_source_has(source, l->files[0]) &&
                            (!l->files[1] || gs_source_has(source, l->files[1]));
}

int gs_builder_read_all(struct gs_builder *b, struct gs_source *source, struct gs_err *err)
{
    const struct gs_pack_graph_params *p = b->p;
    const struct gs_graph_layout *const *layout = layouts;

    if (p->edges || (source->single && !gs_distdgl_layout.matches(source)) ||
        gs_scipy_format.matches(&(struct gs_graph_input){ .source = source }))
        return read_loose(b, source, err);
    while (!matches(*layout, source))
        if (!*++layout)
            return refuse_source(source, err);
    if (p->features || p->labels || (gs_pack_has_sets(p) && !p->link_split) || p->edge_columns ||
        p->first_id || p->delimiter || p->header || p->no_header || p->edge_format ||
        (p->id_column && !(*layout)->has_parts) ||
        (!(*layout)->has_columns &&
         (p->columns.labels || p->columns.features || p->columns.categories || p->columns.ignored)))
        return gs_fail_usage(err, "%s is a whole data set, and takes no options for loose files",
                             source->name);
    return (*layout)->read(b, source, err);
}
