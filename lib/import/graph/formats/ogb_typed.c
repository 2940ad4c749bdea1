/* The Open Graph Benchmark's layout for graphs with types. Ids count from 0 in each type. */
#include <inttypes.h>
#include <stdio.h>

#include "import/graph/formats.h"
#include "import/graph/formats/ogb.h"
#include "import/graph/typed/edges.h"

#define TRIPLETS "raw/triplet-type-list.csv*"

enum { PATTERN_SIZE = 512 };

static int declare_relations(struct gs_builder *b, struct gs_table *t, struct gs_err *err)
{
    int rc;

    if (t->columns != 3)
        return gs_fail(err, "%s: expected a source type, a name and a destination type in each row",
                       t->name);
    while ((rc = gs_table_next(t, err)) > 0)
        if (!gs_typed_relation(b->typed, t->rows.fields.at, err))
            return gs_table_blame(t, err);
    return rc;
}

/* A row of types, and a row of their counts. */
static int declare_types(struct gs_builder *b, struct gs_table *t, struct gs_err *err)
{
    if (t->sample_rows != 2)
        return gs_fail(err,
                       "%s: expected one count for each type; sets of many graphs cannot be read",
                       t->name);
    for (size_t c = 0; c < t->columns; c++) {
        struct gs_type_input *type = gs_typed_type(b->typed, gs_table_sample(t, 0, c), err);
        uint64_t count;

        if (!type)
            return gs_fail_in(err, t->name);
        if (!gs_field_digits(gs_table_sample(t, 1, c), &count))
            return gs_fail(err, "%s: the count of %s is no number", t->name, type->name);
        if (gs_builder_rows(type->b, count, t->name, err) < 0)
            return -1;
    }
    return 0;
}

static uint32_t find(const struct gs_source *source, const char *folder, const char *name,
                     const char *file)
{
    char pattern[PATTERN_SIZE];

    snprintf(pattern, sizeof pattern, "raw/%s/%s/%s.csv*", folder, name, file);
    return gs_source_find(source, pattern, 0);
}

/* The time is a file beside the features: "year" stands for node_year. */
static int read_nodes(struct gs_type_input *type, struct gs_source *source, struct gs_err *err)
{
    const char *time = type->p.time_column;
    struct gs_stream *in = NULL;
    char file[128];

    snprintf(file, sizeof file, "%s%s", time && strncmp(time, "node_", 5) == 0 ? "" : "node_",
             time ? time : "");
    const uint32_t times = time ? find(source, "node-feat", type->name, file) : GS_NO_NAME;

    if (!type->b->node_file)
        return gs_fail(err, "%s: num-node-dict lacks the type %s", source->name, type->name);
    const bool failed =
        gs_builder_file(type->b, source, find(source, "node-feat", type->name, "node-feat"),
                        GS_INPUT_FEATURES, GS_UNSPLIT, err) < 0 ||
        gs_builder_file(type->b, source, find(source, "node-label", type->name, "node-label"),
                        GS_INPUT_LABELS, GS_UNSPLIT, err) < 0 ||
        (times != GS_NO_NAME && (gs_source_read(&in, source, times, err) < 0 ||
                                 gs_builder_read_times(type->b, in, err) < 0));

    gs_stream_free(in);
    return failed ? -1 : 0;
}

static int read_edges(struct gs_relation_input *r, struct gs_source *source, struct gs_err *err)
{
    char folder[GS_TRIPLE_NAME_SIZE + 8];
    struct gs_stream *in = NULL;
    uint64_t stated = 0;

    snprintf(folder, sizeof folder, "%s___%s___%s", r->ends[0]->name, r->listed.relation.name,
             r->ends[1]->name);
    const uint32_t edges = find(source, "relations", folder, "edge"),
                   count = find(source, "relations", folder, "num-edge-list");

    if (edges == GS_NO_NAME)
        return gs_fail(err, "%s: lacks raw/relations/%s/edge.csv.gz", source->name, folder);
    int rc = (count != GS_NO_NAME &&
              gs_ogb_read_count(r->ends[0]->b, source, count, &stated, err) < 0) ||
                     gs_source_read(&in, source, edges, err) < 0
                 ? -1
                 : gs_relation_read(r, in, GS_UNSPLIT, err);

    if (rc == 0 && count != GS_NO_NAME && stated != r->rows[GS_TRAIN])
        rc = gs_fail(err, "%s: has %" PRIu64 " edges, but num-edge-list says %" PRIu64,
                     gs_stream_name(in), r->rows[GS_TRAIN], stated);
    gs_stream_free(in);
    return rc;
}

static int read_layout(struct gs_builder *b, struct gs_source *source, struct gs_err *err)
{
    struct gs_typed_builder *t = b->typed;
    bool labelled = false;

    gs_builder_expect_bare_csv(b);
    if (!gs_source_has(source, "raw/num-node-dict.csv*"))
        return gs_fail(err,
                       "%s: lacks raw/num-node-dict.csv.gz; convert OGB's binary files with "
                       "examples/to_npz.py",
                       source->name);
    if (gs_builder_table(b, source, TRIPLETS, declare_relations, err) < 0 ||
        gs_builder_table(b, source, "raw/num-node-dict.csv*", declare_types, err) < 0 ||
        gs_typed_apply_options(t, err) < 0)
        return -1;
    for (uint32_t i = 0; i < t->n_types; i++)
        if (read_nodes(t->types[i], source, err) < 0)
            return -1;
    for (uint32_t i = 0; i < t->n_relations; i++)
        if (read_edges(t->relations[i], source, err) < 0)
            return -1;
    for (uint32_t i = 0; i < t->n_types; i++) {
        struct gs_type_input *type = t->types[i];

        if (type->b->n_labels == 0 ||
            (b->p->target_type && strcmp(b->p->target_type, type->name) != 0))
            continue;
        if (gs_ogb_read_sets(type->b, source, type->name, err) < 0)
            return -1;
        labelled = true;
    }
    return labelled ? 0 : gs_ogb_read_sets(b, source, NULL, err);
}

const struct gs_graph_layout gs_ogb_typed_layout = { .files = { TRIPLETS }, .read = read_layout };
