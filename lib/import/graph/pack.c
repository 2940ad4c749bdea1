#include "import/graph/pack.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/message.h"
#include "dataset/graph_write.h"
#include "import/graph/formats.h"
#include "import/graph/typed/typed.h"

static int check_usage(const char *in, const struct gs_pack_graph_params *p, struct gs_err *err)
{
    const char *paths[] = {
        p->edges ? p->edges : in, p->features,      p->labels, p->sets[GS_TRAIN],
        p->sets[GS_VALID],        p->sets[GS_TEST], p->nodes,  p->negatives[GS_VALID],
        p->negatives[GS_TEST]
    };
    int piped = 0;

    for (size_t i = 0; i < GS_COUNT(paths); i++)
        piped += paths[i] && strcmp(paths[i], "-") == 0;
    if (piped > 1)
        return gs_fail_usage(err, "only one input can be standard input%s",
                             p->edges ? "" : ", and without --edges that is the edges");
    if (p->edges && strcmp(in, "-") != 0)
        return gs_fail_usage(err, "give either '%s' or --edges, not both", in);
    if (p->normalize_rows && p->columns.standardize)
        return gs_fail_usage(err, "give either --normalize-rows or --standardize, not both");
    return gs_column_options_check(&p->columns, err);
}

static int set_headers(struct gs_builder *b, const char *option, const char *list,
                       enum gs_choice choice, struct gs_err *err)
{
    static const char *const names[GS_INPUT_KINDS] = { "features,all", "labels,all", "edges,all",
                                                       "sets,all" };

    for (struct gs_field name; gs_list_next(&list, &name);) {

        if (!gs_field_among(name, "edges,features,labels,sets,all"))
            return gs_fail_usage(err, "%s takes edges, features, labels, sets or all, not '%.*s'",
                                 option, GS_SHOW(name));
        for (int kind = 0; kind < GS_INPUT_KINDS; kind++)
            if (gs_field_among(name, names[kind]))
                b->dialects[kind].header = choice;
    }
    return 0;
}

static int set_dialects(struct gs_builder *b, struct gs_err *err)
{
    static const char decimals[] = { 0, '.', ',' };
    const struct gs_pack_graph_params *p = b->p;
    struct gs_dialect dialect = { .comments = p->comments, .no_quotes = p->no_quotes };

    if (p->delimiter && gs_dialect_delimiter(&dialect, p->delimiter, err) < 0)
        return -1;
    for (int kind = 0; kind < GS_INPUT_KINDS; kind++)
        b->dialects[kind] = dialect;
    for (int kind = GS_INPUT_FEATURES; kind <= GS_INPUT_LABELS; kind++) {
        b->dialects[kind].decimal = decimals[p->decimal];
        gs_dialect_expect(&b->dialects[kind], &p->columns, p->id_column);
    }
    b->dialects[GS_INPUT_FEATURES].named[5] = p->time_column;
    b->dialects[GS_INPUT_EDGES].named[0] = p->edge_columns;
    if (set_headers(b, "--header", p->header, GS_YES, err) < 0)
        return -1;
    return set_headers(b, "--no-header", p->no_header, GS_NO, err);
}

static void report(const struct gs_builder *b, const struct gs_graph *g,
                   const struct gs_edge_counts *changes)
{
    uint32_t sizes[GS_SPLITS] = { 0 }, unlabelled = 0;
    char done[200];

    for (uint32_t v = 0; v < g->nodes; v++) {
        sizes[g->split[v]]++;
        unlabelled += g->labels[v] == GS_UNLABELLED;
    }
    gs_note("%" PRIu32 " nodes (%" PRIu32 " unlabelled), %" PRIu64 " edges, %" PRIu32
            " features, %" PRIu32 " %s; %" PRIu32 " train, %" PRIu32 " valid, %" PRIu32 " test",
            g->nodes, unlabelled, g->offsets[g->nodes], g->width, g->classes,
            g->regression ? "targets"
            : g->targets  ? "classes (multi-label)"
                          : "classes",
            sizes[GS_TRAIN], sizes[GS_VALID], sizes[GS_TEST]);
    if (g->directed)
        strcpy(done, "kept as they are");
    else
        snprintf(done, sizeof done,
                 "%" PRIu64 " reverse edges added, %" PRIu64 " duplicates merged, %" PRIu64
                 " self-loops dropped",
                 changes->reversed, changes->merged, changes->loops);
    gs_note("%" PRIu64 " edges read, %s; %" PRIu64 " rows skipped%s", b->n_edges, done, b->skipped,
            b->notes);
}

static int read_input(struct gs_builder *b, const char *in, struct gs_err *err)
{
    struct gs_pack_graph_params *p = b->p;
    struct gs_source *source = NULL;

    if (gs_options_name_types(p))
        return gs_typed_read_loose(b->typed, err);
    if (p->nodes && p->features)
        return gs_fail_usage(err, "give either --nodes or --features, not both");
    p->features = p->nodes ? p->nodes : p->features;
    const bool failed = ((p->link_split || p->weight_column || p->time_column) &&
                         gs_typed_adopt(b->typed, err) < 0) ||
                        gs_source_open(&source, p->edges ? p->edges : in, err) < 0 ||
                        gs_builder_read_all(b, source, err) < 0;

    gs_source_free(source);
    return failed ? -1 : 0;
}

static int make_graph(struct gs_builder *b, struct gs_graph *g, struct gs_edge_counts *changes,
                      struct gs_err *err)
{
    if (b->typed->n_relations > 0)
        return gs_typed_read_links(b->typed, err) < 0 ? -1
                                                      : gs_typed_finish(b->typed, g, changes, err);
    if (gs_builder_finish(b, g, changes, err) < 0 || gs_builder_finish_split(b, g, err) < 0 ||
        gs_builder_finish_features(b, g, err) < 0)
        return -1;
    return gs_builder_finish_schema(b, g, 0, &g->schema, err);
}

/* A line for each original id. The types are in their final order by now. */
static int write_parts(struct gs_output *out, const struct gs_typed_builder *typed,
                       struct gs_err *err)
{
    int rc = typed->n_types && typed->types[0]->b->parts
                 ? 0
                 : gs_fail_usage(err, "--save-parts is for DistDGL's partition folders");

    for (uint32_t type = 0; rc == 0 && type < typed->n_types; type++) {
        const struct gs_builder *b = typed->types[type]->b;
        uint32_t *parts = gs_alloc(b->nodes.count, sizeof *parts, err);

        rc = parts ? 0 : -1;
        for (uint32_t v = 0; rc == 0 && v < b->nodes.count; v++)
            parts[b->numbers ? b->numbers[v] : v] = b->parts[v];
        for (uint32_t v = 0; rc == 0 && v < b->nodes.count; v++)
            rc = gs_output_printf(out, err, "%" PRIu32 "\n", parts[v]);
        free(parts);
    }
    return rc;
}

int gs_pack_graph(const char *in, const struct gs_pack_graph_params *params, struct gs_err *err)
{
    struct gs_pack_graph_params p = *params;
    struct gs_builder b = gs_builder_init(&p);
    struct gs_typed_builder typed = gs_typed_builder_init(&b);
    struct gs_graph graph = { 0 };
    struct gs_edge_counts changes;
    struct gs_output *output = NULL, *parts = NULL;

    b.typed = &typed;
    const bool failed =
        check_usage(in, &p, err) < 0 || gs_split_options_check(&p, err) < 0 ||
        set_dialects(&b, err) < 0 || gs_output_open(&output, p.out, GS_OUTPUT_SHARD, err) < 0 ||
        (p.save_parts && gs_output_open(&parts, p.save_parts, GS_OUTPUT_TEXT, err) < 0) ||
        read_input(&b, in, err) < 0 || make_graph(&b, &graph, &changes, err) < 0 ||
        (parts && write_parts(parts, &typed, err) < 0) || gs_graph_write(output, &graph, err) < 0 ||
        (parts && gs_output_commit(parts, err) < 0) || gs_output_commit(output, err) < 0;

    if (!failed && typed.n_relations > 0)
        gs_typed_report(&typed, &graph, &changes);
    else if (!failed)
        report(&b, &graph, &changes);
    gs_graph_free(&graph);
    gs_typed_builder_free(&typed);
    gs_builder_free(&b);
    gs_output_free(output);
    gs_output_free(parts);
    return failed ? -1 : 0;
}
