/* The LINQS group's data sets: NAME.content has an id, features and a class in each row, and
 * NAME.cites the cited id and then the citing one. */
#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "import/graph/formats.h"

#define CONTENT "*.content"
#define CITES "*.cites"

static int read_content(struct gs_builder *b, struct gs_table *t, struct gs_err *err)
{
    char last[GS_NUMBER_SIZE];

    if (t->columns < 2)
        return gs_fail(err, "%s: expected rows of an id, features and a class", t->name);
    snprintf(last, sizeof last, "%zu", t->columns);
    b->coder.as_is = true;
    b->p->id_column = "1";
    b->p->columns.labels = last;
    const int rc = gs_feature_reader.table(b, t, err);

    b->p->columns.labels = NULL;
    return rc;
}

/* Citeseer cites papers that it does not describe. */
static int read_cites(struct gs_builder *b, struct gs_table *t, struct gs_err *err)
{
    uint64_t unknown = 0;
    uint32_t cited, citing;
    int rc;

    if (t->columns != 2)
        return gs_fail(err, "%s: expected rows of a cited and a citing id", t->name);
    while ((rc = gs_table_next(t, err)) > 0) {
        if (gs_ids_text(&b->nodes, gs_table_field(t, 0), &cited, err) < 0 ||
            gs_ids_text(&b->nodes, gs_table_field(t, 1), &citing, err) < 0)
            return -1;
        if (cited == GS_NO_NAME || citing == GS_NO_NAME)
            unknown++;
        else if (gs_builder_edge(b, citing, cited, err) < 0)
            return -1;
    }
    if (rc == 0 && unknown > b->n_edges)
        return gs_fail(err, "%s: most of its ids have no row in %s", t->name, b->node_file);
    if (unknown)
        gs_builder_note(b, "citations of ids without features: %" PRIu64, unknown);
    b->skipped += unknown;
    return rc;
}

/* Tabs where there are any, since a class's name may have a space. WebKB's links have spaces. */
static int choose_delimiter(struct gs_stream *in, char *delimiter, struct gs_err *err)
{
    const uint8_t *bytes;
    size_t size;

    if (gs_stream_peek(in, 4096, &bytes, &size, err) < 0)
        return -1;
    *delimiter = memchr(bytes, '\t', size) ? '\t' : ' ';
    return 0;
}

static int read_file(struct gs_builder *b, struct gs_source *source, const char *pattern,
                     int (*read)(struct gs_builder *, struct gs_table *, struct gs_err *),
                     struct gs_err *err)
{
    struct gs_dialect dialect = {
        .decimal = '.', .header = GS_NO, .comments = GS_NO, .no_quotes = true
    };
    struct gs_table t = { 0 };
    struct gs_stream *in;
    const bool failed = gs_builder_open(&in, source, pattern, err) < 0 ||
                        choose_delimiter(in, &dialect.delimiter, err) < 0 ||
                        gs_table_open(&t, in, &dialect, err) < 0 || read(b, &t, err) < 0;

    b->skipped += t.skipped;
    gs_table_close(&t);
    gs_stream_free(in);
    return failed ? -1 : 0;
}

static int read_layout(struct gs_builder *b, struct gs_source *source, struct gs_err *err)
{
    return read_file(b, source, CONTENT, read_content, err) < 0
               ? -1
               : read_file(b, source, CITES, read_cites, err);
}

const struct gs_graph_layout gs_linqs_layout = { .files = { CITES, CONTENT }, .read = read_layout };
