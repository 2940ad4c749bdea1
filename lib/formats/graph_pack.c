#include "formats/graph_pack.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/message.h"
#include "base/text.h"
#include "data/graph_write.h"
#include "formats/matrix.h"

#define DEFAULT_RATIO "0.6,0.2,0.2"

static bool has_sets(const struct gs_pack_graph_params *p)
{
    return p->sets[GS_TRAIN] || p->sets[GS_VALID] || p->sets[GS_TEST];
}

static int check_usage(const char *in, const struct gs_pack_graph_params *p, struct gs_err *err)
{
    const char *paths[] = { p->edges ? p->edges : in, p->features,       p->labels,
                            p->sets[GS_TRAIN],        p->sets[GS_VALID], p->sets[GS_TEST] };
    int piped = 0;

    for (size_t i = 0; i < GS_COUNT(paths); i++)
        piped += paths[i] && strcmp(paths[i], "-") == 0;
    if (piped > 1)
        return gs_fail_usage(err, "only one input can be standard input%s",
                             p->edges ? "" : ", and without --edges that is the edges");
    if (p->edges && strcmp(in, "-") != 0)
        return gs_fail_usage(err, "give either '%s' or --edges, not both", in);
    if ((p->split_ratio || p->stratify || p->per_class) && (has_sets(p) || p->split))
        return gs_fail_usage(err, "%s excludes --split, --train, --valid and --test",
                             p->split_ratio ? "--split-ratio"
                             : p->stratify  ? "--stratify"
                                            : "--per-class");
    if (p->per_class && p->split_ratio)
        return gs_fail_usage(err, "give either --per-class or --split-ratio, not both");
    return 0;
}

static int set_headers(struct gs_draft *d, const char *option, const char *list,
                       enum gs_choice choice, struct gs_err *err)
{
    static const char *const names[GS_ROLES] = { "features,all", "labels,all", "edges,all",
                                                 "sets,all" };

    for (; list; list = *list ? list + 1 : NULL) {
        const struct gs_field name = { list, strcspn(list, ",") };

        if (!gs_field_among(name, "edges,features,labels,sets,all"))
            return gs_fail_usage(err, "%s takes edges, features, labels, sets or all, not '%.*s'",
                                 option, GS_SHOW(name));
        for (int role = 0; role < GS_ROLES; role++)
            if (gs_field_among(name, names[role]))
                d->dialects[role].header = choice;
        list += name.length;
    }
    return 0;
}

static int set_dialects(struct gs_draft *d, struct gs_err *err)
{
    static const char decimals[] = { 0, '.', ',' };
    const struct gs_pack_graph_params *p = d->p;
    struct gs_dialect dialect = { .comments = p->comments, .no_quotes = p->no_quotes };

    if (p->delimiter && gs_delimiter_parse(p->delimiter, &dialect.delimiter, err) < 0)
        return -1;
    for (int role = 0; role < GS_ROLES; role++)
        d->dialects[role] = dialect;
    d->dialects[GS_ROLE_FEATURES].decimal = decimals[p->decimal];
    if (set_headers(d, "--header", p->header, GS_YES, err) < 0)
        return -1;
    return set_headers(d, "--no-header", p->no_header, GS_NO, err);
}

/* One of the files that options name, open but not yet read. Zeroed, there is none. */
struct loose {
    struct gs_source *source;
    struct gs_stream *in; /* unless the source is a SciPy matrix */
    enum { PLAIN, SCIPY, MATRIX_MARKET, METIS } format;
};

static int identify(struct loose *f, enum gs_edge_format wanted, struct gs_err *err)
{
    bool market = false, metis = wanted == GS_METIS_EDGES;

    if (!f->source->single && gs_is_scipy(f->source)) {
        f->format = SCIPY;
        return 0;
    }
    if (gs_source_only(&f->in, f->source, err) < 0)
        return -1;
    if (gs_stream_content(f->in) != GS_TEXT)
        return 0;
    if (gs_is_matrix_market(f->in, &market, err) < 0 ||
        (wanted == GS_ANY_EDGES && gs_is_metis(f->in, &metis, err) < 0))
        return -1;
    f->format = market ? MATRIX_MARKET : metis ? METIS : PLAIN;
    return 0;
}

static int read_one(struct gs_draft *d, const struct loose *f, enum gs_role role, enum gs_split set,
                    struct gs_err *err)
{
    switch (f->format) {
    case SCIPY:
        return gs_draft_scipy(d, f->source, role, err);
    case MATRIX_MARKET:
        return gs_draft_matrix_market(d, f->in, role, err);
    case METIS:
        return gs_draft_metis(d, f->in, err);
    default:
        return gs_draft_read(d, f->in, role, set, err);
    }
}

static int read_path(struct gs_draft *d, const char *path, enum gs_role role, enum gs_split set,
                     struct gs_err *err)
{
    struct loose f = { 0 };
    const bool failed =
        path && (gs_source_open(&f.source, path, err) < 0 ||
                 identify(&f, GS_TABLE_EDGES, err) < 0 || read_one(d, &f, role, set, err) < 0);

    gs_stream_free(f.in);
    gs_source_free(f.source);
    return failed ? -1 : 0;
}

/* A matrix of edges says how many nodes there are, so labels wait for it. */
static int read_files(struct gs_draft *d, const struct loose *edges, struct gs_err *err)
{
    struct gs_pack_graph_params *p = d->p;
    const bool matrix = edges->format != PLAIN;

    if (!p->first_id_given && (edges->format == MATRIX_MARKET || edges->format == METIS)) {
        p->first_id = 1;
        gs_draft_remark(d, "ids count from 1 in all files (see --first-id)");
    }
    if (read_path(d, p->features, GS_ROLE_FEATURES, GS_UNSPLIT, err) < 0 ||
        (matrix && read_one(d, edges, GS_ROLE_EDGES, GS_UNSPLIT, err) < 0) ||
        read_path(d, p->labels, GS_ROLE_LABELS, GS_UNSPLIT, err) < 0 ||
        (!matrix && read_one(d, edges, GS_ROLE_EDGES, GS_UNSPLIT, err) < 0))
        return -1;
    if (p->first_id && !matrix && d->nodes.state != GS_IDS_ROWS)
        return gs_fail_usage(err, "--first-id is for features or labels that come without ids");
    for (enum gs_split set = GS_TRAIN; set < GS_SPLITS; set++)
        if (read_path(d, p->sets[set], GS_ROLE_SETS, set, err) < 0)
            return -1;
    return 0;
}

static int read_loose(struct gs_draft *d, struct gs_source *source, struct gs_err *err)
{
    const struct gs_pack_graph_params *p = d->p;
    const bool is_table = p->edge_format == GS_ANY_EDGES &&
                          (p->edge_columns || p->delimiter || d->dialects[GS_ROLE_EDGES].header);
    struct loose edges = { .source = source };

    if (source->single && gs_source_find(source, "edge_index.npy", 0) == 0)
        d->square_edges = GS_PAIRS_IN_COLUMNS;
    const int rc = identify(&edges, is_table ? GS_TABLE_EDGES : p->edge_format, err) < 0
                       ? -1
                       : read_files(d, &edges, err);

    gs_stream_free(edges.in);
    return rc;
}

static int refuse_source(const struct gs_source *source, struct gs_err *err)
{
#define UNPICKLE "; convert them with examples/to_npz.py, or with numpy.savez"
    static const struct {
        const char *pattern, *verdict;
    } others[] = {
        { "ind.*.graph", "Planetoid's pickles" UNPICKLE },
        { "*.pkl", "Python pickles" UNPICKLE },
        { "raw/triplet-type-list.csv*",
          "a graph with several types of node, which cannot be read" },
        { "xl/workbook.*", "a spreadsheet; save it as CSV" },
        { "*.pt", "PyTorch's pickles" UNPICKLE },
        { "*.npy", "arrays, but none named edge_index, edges or adj_indptr" },
    };

    for (size_t i = 0; i < GS_COUNT(others); i++)
        if (gs_source_find(source, others[i].pattern, 0) != GS_NO_NAME)
            return gs_fail(err, "%s: holds %s", source->name, others[i].verdict);
    return gs_fail(err,
                   "%s: is in no layout of a whole data set; name its files with --edges, "
                   "--features and --labels",
                   source->name);
}

static int check_columns(const struct gs_pack_graph_params *p, struct gs_err *err)
{
    if (p->feature_columns && !p->features)
        return gs_fail_usage(err, "--feature-columns needs --features");
    if ((p->id_column || p->label_column) && !p->features && !p->labels)
        return gs_fail_usage(err, "--id-column and --label-column need --features or --labels");
    return 0;
}

static int read_source(struct gs_draft *d, struct gs_source *source, struct gs_err *err)
{
    static const struct layout {
        bool (*matches)(const struct gs_source *source);
        int (*read)(struct gs_draft *d, struct gs_source *source, struct gs_err *err);
    } layouts[] = {
        { gs_is_ogb, gs_draft_ogb },         { gs_is_graphsaint, gs_draft_graphsaint },
        { gs_is_dgl_csv, gs_draft_dgl_csv }, { gs_is_linqs, gs_draft_linqs },
        { gs_is_npz, gs_draft_npz },
    };
    const struct gs_pack_graph_params *p = d->p;
    const struct layout *layout = layouts;

    if (p->edges || source->single || gs_is_scipy(source))
        return check_columns(p, err) < 0 ? -1 : read_loose(d, source, err);
    while (!layout->matches(source))
        if (++layout == layouts + GS_COUNT(layouts))
            return refuse_source(source, err);
    if (p->features || p->labels || has_sets(p) || p->edge_columns || p->first_id || p->delimiter ||
        p->header || p->no_header || p->edge_format || p->id_column ||
        (layout->read != gs_draft_dgl_csv && (p->label_column || p->feature_columns)))
        return gs_fail_usage(err, "%s is a whole data set, and takes no options for loose files",
                             source->name);
    return layout->read(d, source, err);
}

static void report(const struct gs_draft *d, const struct gs_graph *g,
                   const struct gs_edge_counts *changes)
{
    uint32_t sizes[GS_SPLITS] = { 0 }, unlabelled = 0;
    char done[200];

    for (uint32_t v = 0; v < g->nodes; v++) {
        sizes[g->split[v]]++;
        unlabelled += g->labels[v] == GS_UNLABELLED;
    }
    gs_note("%" PRIu32 " nodes (%" PRIu32 " unlabelled), %" PRIu64 " edges, %" PRIu32
            " features, %" PRIu32 " classes%s; %" PRIu32 " train, %" PRIu32 " valid, %" PRIu32
            " test",
            g->nodes, unlabelled, g->offsets[g->nodes], g->width, g->classes,
            g->targets ? " (multi-label)" : "", sizes[GS_TRAIN], sizes[GS_VALID], sizes[GS_TEST]);
    if (g->directed)
        strcpy(done, "kept as they are");
    else
        snprintf(done, sizeof done,
                 "%" PRIu64 " reverse edges added, %" PRIu64 " duplicates merged, %" PRIu64
                 " self-loops dropped",
                 changes->reversed, changes->merged, changes->loops);
    gs_note("%" PRIu64 " edges read, %s; %" PRIu64 " rows skipped%s", d->n_edges, done, d->skipped,
            d->remarks);
}

/* How to split what has no split of its own. */
struct recipe {
    double ratios[GS_SPLITS];
    uint64_t counts[GS_SPLITS]; /* of each class */
};

static int parse_recipe(struct recipe *r, const struct gs_pack_graph_params *p, struct gs_err *err)
{
    double counts[2] = { 1, 0 };
    bool valid = !p->per_class || gs_parse_reals(p->per_class, counts, 2) == 2;

    for (size_t i = 0; valid && i < 2; i++)
        if ((valid = counts[i] >= !i && counts[i] <= GS_MAX_NODES && counts[i] == floor(counts[i])))
            r->counts[GS_TRAIN + i] = (uint64_t)counts[i];
    if (!valid)
        return gs_fail_usage(err, "--per-class takes two counts, such as 20,30, not '%s'",
                             p->per_class);
    return gs_split_parse(p->split_ratio ? p->split_ratio : DEFAULT_RATIO, r->ratios, err);
}

/* A class that is too small has no node left for the test. */
static int warn_of_small_classes(const struct gs_graph *g, struct gs_err *err)
{
    bool *tested = gs_zalloc(g->classes, sizeof *tested, err);
    uint32_t small = g->classes;

    if (!tested)
        return -1;
    for (uint32_t v = 0; v < g->nodes; v++)
        if (g->split[v] == GS_TEST && !tested[g->labels[v]]) {
            tested[g->labels[v]] = true;
            small--;
        }
    if (small)
        gs_warn("--per-class leaves no test node in %" PRIu32 " of the %" PRIu32 " classes", small,
                g->classes);
    free(tested);
    return 0;
}

static int split_graph(struct gs_draft *d, const struct recipe *r, struct gs_graph *g,
                       struct gs_err *err)
{
    const struct gs_pack_graph_params *p = d->p;

    if (!p->stratify && !p->per_class)
        gs_split_deal(g->split, g->nodes, g->labels, r->ratios, p->seed);
    else if (g->targets)
        return gs_fail_usage(err, "--stratify and --per-class need one class to a node");
    else if (gs_split_by_class(g->split, g->nodes, g->labels, g->classes, r->ratios,
                               p->per_class ? r->counts : NULL, p->seed, err) < 0)
        return -1;
    gs_draft_remark(d, "%ssplit %s%s at random with seed %" PRIu64,
                    gs_draft_resplits(d) ? "" : "no split given, so ",
                    p->per_class     ? p->per_class
                    : p->split_ratio ? p->split_ratio
                                     : DEFAULT_RATIO,
                    p->stratify || p->per_class ? " in each class" : "", p->seed);
    return p->per_class ? warn_of_small_classes(g, err) : 0;
}

static int make_graph(struct gs_draft *d, const struct recipe *recipe, struct gs_graph *g,
                      struct gs_edge_counts *changes, struct gs_err *err)
{
    const struct gs_pack_graph_params *p = d->p;
    const bool has_split = d->split != NULL;

    if (p->split && !d->chose_split)
        return gs_fail(err, "--split %s: this data has no splits to choose from", p->split);
    if (p->degree_features && d->features.width)
        return gs_fail_usage(err, "--degree-features is for a graph that has no features");
    if (gs_draft_finish(d, g, changes, err) < 0 ||
        (p->degree_features && gs_graph_profile_degrees(g, err) < 0))
        return -1;
    if (gs_draft_resplits(d) && g->classes == 0)
        gs_warn("a split divides the labelled nodes, and there are none");
    return !has_split && g->classes > 0 ? split_graph(d, recipe, g, err) : 0;
}

int gs_pack_graph(const char *in, const char *out, const struct gs_pack_graph_params *params,
                  struct gs_err *err)
{
    struct gs_pack_graph_params p = *params;
    struct gs_draft d = { .p = &p, .features.normalize = p.normalize_rows };
    struct gs_graph graph = { 0 };
    struct gs_edge_counts changes;
    struct gs_output *output = NULL;
    struct gs_source *source = NULL;
    struct recipe recipe;
    int rc = -1;

    if (check_usage(in, &p, err) < 0 || set_dialects(&d, err) < 0 ||
        parse_recipe(&recipe, &p, err) < 0 ||
        gs_output_open(&output, out, GS_OUTPUT_SHARD, err) < 0 ||
        gs_source_open(&source, p.edges ? p.edges : in, err) < 0)
        goto done;
    /* One table named twice is read once, so that its label column is known to be no feature. */
    const bool shared = p.features && p.labels && strcmp(p.features, p.labels) == 0;
    if (shared)
        p.labels = NULL;
    if (read_source(&d, source, err) < 0)
        goto done;
    if (shared && d.n_labels == 0) {
        gs_fail(err, "%s: which column holds the labels? Give --label-column", p.features);
        goto done;
    }
    if (make_graph(&d, &recipe, &graph, &changes, err) < 0 ||
        gs_graph_write(output, &graph, err) < 0 || gs_output_commit(output, err) < 0)
        goto done;
    report(&d, &graph, &changes);
    rc = 0;
done:
    gs_graph_free(&graph);
    gs_draft_free(&d);
    gs_source_free(source);
    gs_output_free(output);
    return rc;
}
