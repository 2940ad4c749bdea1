#include "formats/graph_pack.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/message.h"
#include "data/graph_write.h"
#include "formats/draft.h"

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
    if (p->split_ratio && (has_sets(p) || p->split))
        return gs_fail_usage(err, "--split-ratio excludes --split, --train, --valid and --test");
    if (p->feature_columns && !p->features)
        return gs_fail_usage(err, "--feature-columns needs --features");
    if ((p->id_column || p->label_column) && !p->features && !p->labels)
        return gs_fail_usage(err, "--id-column and --label-column need --features or --labels");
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

static int read_path(struct gs_draft *d, const char *path, enum gs_role role, enum gs_split set,
                     struct gs_err *err)
{
    struct gs_stream *in;

    if (!path)
        return 0;
    if (gs_source_file(&in, path, err) < 0)
        return -1;
    int rc = gs_draft_read(d, in, role, set, err);
    gs_stream_free(in);
    return rc;
}

/* The edges are p->edges, or else the one file of `source`. */
static int read_loose(struct gs_draft *d, struct gs_source *source, struct gs_err *err)
{
    const struct gs_pack_graph_params *p = d->p;

    if (read_path(d, p->features, GS_ROLE_FEATURES, GS_UNSPLIT, err) < 0 ||
        read_path(d, p->labels, GS_ROLE_LABELS, GS_UNSPLIT, err) < 0 ||
        read_path(d, p->edges, GS_ROLE_EDGES, GS_UNSPLIT, err) < 0 ||
        (source && gs_draft_file(d, source, 0, GS_ROLE_EDGES, GS_UNSPLIT, err) < 0))
        return -1;
    if (p->first_id && d->nodes.state != GS_IDS_ROWS)
        return gs_fail_usage(err, "--first-id is for features or labels that come without ids");
    for (enum gs_split set = GS_TRAIN; set < GS_SPLITS; set++)
        if (read_path(d, p->sets[set], GS_ROLE_SETS, set, err) < 0)
            return -1;
    return 0;
}

static int refuse_source(const struct gs_source *source, struct gs_err *err)
{
#define UNPICKLE "; load them in Python and save edge_index, x, y and masks with numpy.savez"
#define AS_TABLES ", which cannot be read; give tables with --edges and --features"
    static const struct {
        const char *pattern, *verdict;
    } others[] = {
        { "ind.*.graph", "Planetoid's pickles" UNPICKLE },
        { "*.pkl", "Python pickles" UNPICKLE },
        { "raw/triplet-type-list.csv*",
          "a graph with several types of node, which cannot be read" },
        { "*.cites", "a LINQS data set" AS_TABLES },
        { "adj_full.npz", "a GraphSAINT data set" AS_TABLES },
        { "meta.yaml", "a DGL CSV data set" AS_TABLES },
        { "indptr.npy", "a SciPy matrix; save its nonzero() as edge_index with numpy.savez" },
        { "xl/workbook.*", "a spreadsheet; save it as CSV" },
        { "*.pt", "PyTorch's pickles" UNPICKLE },
        { "*.npy", "arrays, but none named edge_index, edges or adj_indptr" },
    };

    for (size_t i = 0; i < GS_COUNT(others); i++)
        if (gs_source_find(source, others[i].pattern, 0) != GS_NO_NAME)
            return gs_fail(err, "%s: holds %s", source->name, others[i].verdict);
    return gs_fail(err,
                   "%s: not the OGB layout or an .npz; name its files with --edges, "
                   "--features and --labels",
                   source->name);
}

static int read_source(struct gs_draft *d, struct gs_source *source, struct gs_err *err)
{
    const struct gs_pack_graph_params *p = d->p;

    if (source->single) {
        if (gs_source_find(source, "edge_index.npy", 0) == 0)
            d->square_edges = GS_PAIRS_IN_COLUMNS;
        return read_loose(d, source, err);
    }
    if (!gs_is_ogb(source) && !gs_is_npz(source))
        return refuse_source(source, err);
    if (p->features || p->labels || has_sets(p) || p->edge_columns || p->first_id || p->delimiter ||
        p->header || p->no_header)
        return gs_fail_usage(err, "%s is a whole data set, and takes no options for loose files",
                             source->name);
    return gs_is_ogb(source) ? gs_draft_ogb(d, source, err) : gs_draft_npz(d, source, err);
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

static int make_graph(struct gs_draft *d, const double ratios[GS_SPLITS], struct gs_graph *g,
                      struct gs_edge_counts *changes, struct gs_err *err)
{
    const struct gs_pack_graph_params *p = d->p;
    const bool has_split = d->split != NULL;

    if (p->split && !d->chose_split)
        return gs_fail(err, "--split %s: this data has no splits to choose from", p->split);
    if (gs_draft_finish(d, g, changes, err) < 0)
        return -1;
    if (p->split_ratio && g->classes == 0)
        gs_warn("--split-ratio divides the labelled nodes, and there are none");
    if (!has_split && g->classes > 0) {
        gs_split_deal(g->split, g->nodes, g->labels, ratios, p->seed);
        gs_draft_remark(d, "%ssplit %s at random with seed %" PRIu64,
                        p->split_ratio ? "" : "no split given, so ",
                        p->split_ratio ? p->split_ratio : DEFAULT_RATIO, p->seed);
    }
    if (!p->normalize_rows)
        return 0;
    gs_graph_normalize(g);
    for (uint64_t i = 0; i < (uint64_t)g->nodes * g->width; i++)
        if (!isfinite(g->features[i]))
            return gs_fail(err, "--normalize-rows: the features of a node sum to almost zero");
    return 0;
}

int gs_pack_graph(const char *in, const char *out, const struct gs_pack_graph_params *params,
                  struct gs_err *err)
{
    struct gs_pack_graph_params p = *params;
    struct gs_draft d = { .p = &p };
    struct gs_graph graph = { 0 };
    struct gs_edge_counts changes;
    struct gs_output *output = NULL;
    struct gs_source *source = NULL;
    double ratios[GS_SPLITS];
    int rc = -1;

    if (check_usage(in, &p, err) < 0 || set_dialects(&d, err) < 0 ||
        gs_split_parse(p.split_ratio ? p.split_ratio : DEFAULT_RATIO, ratios, err) < 0 ||
        gs_output_open(&output, out, GS_OUTPUT_SHARD, err) < 0 ||
        (!p.edges && gs_source_open(&source, in, err) < 0))
        goto done;
    /* One table named twice is read once, so that its label column is known to be no feature. */
    const bool shared = p.features && p.labels && strcmp(p.features, p.labels) == 0;
    if (shared)
        p.labels = NULL;
    if ((source ? read_source(&d, source, err) : read_loose(&d, NULL, err)) < 0)
        goto done;
    if (shared && d.n_labels == 0) {
        gs_fail(err, "%s: which column holds the labels? Give --label-column", p.features);
        goto done;
    }
    if (make_graph(&d, ratios, &graph, &changes, err) < 0 ||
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
