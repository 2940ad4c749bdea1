#include <inttypes.h>
#include <stdio.h>

#include "formats/heading.h"
#include "formats/numbered_edges.h"

enum { CHUNK = 1024, MAX_UNNAMED_COLUMNS = 4 };

/* Without a header, the ends come first; but matrices and triples also start with two ids. */
static bool may_be_other_data(const struct gs_table *t)
{
    if (t->columns == 2 || gs_table_sample(t, 0, 2).text[0] == '{') /* NetworkX's attributes */
        return false;
    return t->columns > MAX_UNNAMED_COLUMNS || t->sample_rows == 2 ||
           (t->columns == 3 && gs_table_is_text(t, 2) && gs_table_is_text(t, 1));
}

static int choose_ends(struct gs_draft *d, const struct gs_table *t, size_t ends[2],
                       struct gs_err *err)
{
    size_t count;

    if (t->columns < 2)
        return gs_fail(err, "%s: has one column, and an edge has two ends; see --delimiter",
                       t->name);
    if (d->p->edge_columns) {
        if (gs_table_select(t, "--edge-columns", d->p->edge_columns, ends, 2, &count, err) < 0)
            return -1;
        return count == 2 ? 0 : gs_fail_usage(err, "--edge-columns takes a source and a target");
    }
    ends[0] = gs_table_find_meaning(t, GS_MEANS_SOURCE);
    ends[1] = gs_table_find_meaning(t, GS_MEANS_TARGET);
    if (t->columns == 2 && (ends[0] == GS_NO_COLUMN) != (ends[1] == GS_NO_COLUMN)) {
        const bool source_named = ends[0] != GS_NO_COLUMN;

        ends[source_named] = 1 - ends[!source_named];
    } else if (ends[0] == GS_NO_COLUMN || ends[1] == GS_NO_COLUMN) {
        ends[0] = t->columns > 2 && gs_table_find_meaning(t, GS_MEANS_INDEX) == 0;
        ends[1] = ends[0] + 1;
        if (gs_table_find_meaning(t, GS_MEANS_TARGET) == ends[0] ||
            gs_table_find_meaning(t, GS_MEANS_SOURCE) == ends[1])
            return gs_fail(err,
                           "%s: the source may not come first; give --edge-columns, such as 2,1",
                           t->name);
        if (t->header.count ? t->columns > ends[1] + 1 &&
                                  gs_table_find_meaning(t, GS_MEANS_OTHER) != ends[1] + 1
                            : may_be_other_data(t))
            return gs_fail(err,
                           "%s: which of its %zu columns are source and target? Give "
                           "--edge-columns, such as 1,2",
                           t->name, t->columns);
    }
    if (t->columns > 2)
        gs_draft_remark(d, "edges from columns %zu and %zu of %zu", ends[0] + 1, ends[1] + 1,
                        t->columns);
    return 0;
}

/* Whether the first row could count what follows: nodes and edges, a matrix's rows, columns and
 * entries, or the nodes and links of a METIS graph whose nodes are all alike. */
static bool could_be_counts(const struct gs_draft *d, const struct gs_table *t, uint64_t nodes,
                            uint64_t second)
{
    const uint64_t rows = d->n_edges - 1;
    uint64_t third = 0;

    if (nodes > GS_MAX_NODES || nodes + 2 < d->nodes.count || rows > nodes * nodes)
        return false;
    if (t->columns > 2 && nodes == second)
        gs_field_digits(gs_table_sample(t, 0, 2), &third);
    return second == rows || third == rows ||
           (nodes >= rows && second > 0 && 2 * second % rows == 0 &&
            2 * second / rows <= t->columns && rows > 16);
}

/* Where no file lists the nodes, a header that went unnoticed has become an edge. It shows as one
 * that touches no other, or as counts. */
static bool first_edge_is_suspect(const struct gs_draft *d, const struct gs_table *t)
{
    const struct gs_edge first = d->edges.at[0];
    uint64_t nodes, edges;

    if (t->dialect.header != GS_DETECT || t->header.count > 0 || d->n_edges < 3)
        return false;
    if (gs_field_digits(gs_table_sample(t, 0, 0), &nodes) &&
        gs_field_digits(gs_table_sample(t, 0, 1), &edges))
        return could_be_counts(d, t, nodes, edges);
    for (const struct gs_edge *e = d->edges.at + 1; t->doubtful && e < d->edges.at + d->n_edges;
         e++)
        if (e->source == first.source || e->source == first.target || e->target == first.source ||
            e->target == first.target)
            return false;
    return t->doubtful && !d->node_file;
}

/* Whether no other file names nodes, before the edges or after them. */
static bool is_only_file(const struct gs_draft *d)
{
    const struct gs_pack_graph_params *p = d->p;

    return !d->by_position && d->nodes.state == GS_IDS_OPEN && d->nodes.count == 0 &&
           !p->first_id && !p->sets[GS_TRAIN] && !p->sets[GS_VALID] && !p->sets[GS_TEST];
}

static int read_table(struct gs_draft *d, struct gs_table *t, struct gs_err *err)
{
    size_t ends[2] = { 0, 1 };
    int rc;

    if (t->sample_rows > 0 && choose_ends(d, t, ends, err) < 0)
        return -1;
    rc = is_only_file(d) ? gs_draft_numbered_edges(d, t, ends, err) : gs_table_next(t, err);
    for (; rc > 0; rc = gs_table_next(t, err)) {
        if (gs_grow(&d->edges, d->n_edges + 1, err) < 0)
            return -1;
        struct gs_edge *edge = &d->edges.at[d->n_edges++];
        if (gs_draft_node_in(d, t, ends[0], &edge->source, err) < 0 ||
            gs_draft_node_in(d, t, ends[1], &edge->target, err) < 0)
            return -1;
    }
    d->skipped += t->skipped;
    if (rc == 0 && d->n_edges > 0 && first_edge_is_suspect(d, t))
        return gs_fail(err,
                       "%s: the first row ('%.*s', '%.*s') may be an edge or a header; give "
                       "--header edges, --no-header edges or --edge-format metis",
                       t->name, GS_SHOW(gs_table_sample(t, 0, 0)),
                       GS_SHOW(gs_table_sample(t, 0, 1)));
    return rc;
}

/* The nodes that the next items of the array name. */
static int read_ends(struct gs_draft *d, struct gs_npy *a, uint32_t *nodes, size_t count,
                     struct gs_err *err)
{
    const bool text = a->kind == 'U' || a->kind == 'S';
    int64_t ids[CHUNK];
    char digits[24];

    if (!text && gs_npy_integers(a, ids, count, err) < 0)
        return -1;
    for (size_t i = 0; i < count; i++) {
        struct gs_field id;

        if (text ? gs_npy_text(a, &id, err) : gs_ids_integer(&d->nodes, ids[i], &nodes[i], err))
            return -1;
        if (!text && nodes[i] != GS_NO_NAME)
            continue;
        if (!text) {
            snprintf(digits, sizeof digits, "%" PRId64, ids[i]);
            id = gs_field(digits);
        }
        if (gs_draft_node(d, id, &nodes[i], err) < 0) {
            gs_err_prefix(err, "%s", a->name);
            return -1;
        }
    }
    return 0;
}

static int read_array(struct gs_draft *d, struct gs_npy *a, struct gs_err *err)
{
    const bool square = a->shape[0] == 2 && a->shape[1] == 2;
    const bool in_columns = square ? d->square_edges == GS_PAIRS_IN_COLUMNS : a->shape[0] == 2;
    const bool sources_first = in_columns != a->fortran;
    const uint64_t edges = a->count / 2;
    uint32_t nodes[CHUNK];

    if (a->kind != 'O' && (a->dims != 2 || (a->shape[0] != 2 && a->shape[1] != 2)))
        return gs_fail(err,
                       "%s: has shape %s; edges are 2 x M or M x 2 (for a matrix, see "
                       "numpy.nonzero)",
                       a->name, a->shape_text);
    if (square && d->square_edges == GS_EITHER_WAY)
        return gs_fail(err, "%s: in a 2x2 array the edges may be rows or columns; give a table",
                       a->name);
    if (gs_reserve(&d->edges, edges, err) < 0)
        return -1;
    for (uint64_t done = 0; done < a->count; done += CHUNK) {
        const size_t count = gs_min(CHUNK, a->count - done);

        if (read_ends(d, a, nodes, count, err) < 0)
            return -1;
        for (uint64_t i = done; i < done + count; i++) {
            bool target = sources_first ? i >= edges : i % 2;
            struct gs_edge *edge = &d->edges.at[sources_first ? i - target * edges : i / 2];

            *(target ? &edge->target : &edge->source) = nodes[i - done];
        }
    }
    d->n_edges = edges;
    return 0;
}

int gs_draft_edges(struct gs_draft *d, struct gs_stream *in, struct gs_err *err)
{
    int rc;

    if (gs_stream_content(in) == GS_NPY) {
        struct gs_npy a;

        rc = gs_npy_open(&a, in, err) < 0 ? -1 : read_array(d, &a, err);
        gs_npy_close(&a);
    } else {
        struct gs_table t;

        rc = gs_table_open(&t, in, &d->dialects[GS_ROLE_EDGES], err);
        rc = rc < 0 ? -1 : read_table(d, &t, err);
        gs_table_close(&t);
    }
    if (rc == 0 && d->n_edges == 0 && !(d->by_position && d->nodes.count > 0))
        return gs_fail(err, "%s: holds no edges", gs_stream_name(in));
    if (d->nodes.state == GS_IDS_OPEN)
        d->nodes.state = GS_IDS_CLOSED;
    return rc;
}
