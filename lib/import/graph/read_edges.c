/* Reads edges from tables and arrays. */
#include <inttypes.h>
#include <stdio.h>

#include "base/bits.h"
#include "base/memory_limit.h"
#include "base/text.h"
#include "import/graph/edge_checks.h"
#include "import/graph/read.h"
#include "io/column_names.h"

#define OR_LISTS ", or --edge-format adjlist if each row is a node and its neighbours"

enum { CHUNK = 1024, MAX_UNNAMED_COLUMNS = 4 };

/* Without a header, the ends come first; but matrices and triples also start with two ids. */
static bool may_be_other_data(const struct gs_table *t)
{
    if (t->columns == 2 || gs_table_sample(t, 0, 2).text[0] == '{') /* NetworkX's attributes */
        return false;
    return t->columns > MAX_UNNAMED_COLUMNS || t->sample_rows == 2 ||
           (t->columns == 3 && gs_table_is_text(t, 2) && gs_table_is_text(t, 1));
}

/* "protein1" and "protein2", or "user_a" and "user_b". */
static bool are_twins(const char *a, const char *b)
{
    const size_t length = strlen(a);

    return length > 1 && length == strlen(b) && strncmp(a, b, length - 1) == 0 &&
           strchr("1aA", a[length - 1]) && b[length - 1] == a[length - 1] + 1;
}

int gs_edge_table_ends(const struct gs_table *t, const char *given, size_t ends[2],
                       struct gs_err *err)
{
    size_t count;

    if (t->columns < 2)
        return gs_fail(err, "%s: has one column, and an edge has two ends; see --delimiter",
                       t->name);
    if (given) {
        if (gs_table_select(t, "--edge-columns", given, ends, 2, &count, err) < 0)
            return -1;
        return count == 2 ? 1 : gs_fail_usage(err, "--edge-columns takes a source and a target");
    }
    ends[0] = gs_table_find_meaning(t, GS_MEANS_SOURCE);
    ends[1] = gs_table_find_meaning(t, GS_MEANS_TARGET);
    const bool source_named = ends[0] != GS_NO_COLUMN, target_named = ends[1] != GS_NO_COLUMN;

    if (t->columns == 2 && source_named != target_named)
        ends[source_named] = 1 - ends[target_named];
    if (ends[0] != GS_NO_COLUMN && ends[1] != GS_NO_COLUMN)
        return 1;

    const size_t first = t->columns > 2 && gs_table_find_meaning(t, GS_MEANS_INDEX) == 0;
    const bool twins = are_twins(gs_column_name(t, first), gs_column_name(t, first + 1));

    if (ends[1] == first || ends[0] == first + 1)
        return gs_fail(err, "%s: the source may not come first; give --edge-columns, such as 2,1",
                       t->name);
    ends[0] = first;
    ends[1] = first + 1;
    if (t->header.count ? t->columns > first + 2 && !twins && !gs_ends_are_two_kinds(t, ends) &&
                              gs_table_find_meaning(t, GS_MEANS_OTHER) != first + 2
                        : may_be_other_data(t))
        return gs_fail(err,
                       "%s: which of its %zu columns are source and target? Give "
                       "--edge-columns, such as 1,2%s",
                       t->name, t->columns, t->uneven ? OR_LISTS : "");
    return t->header.count > 0;
}

static bool is_no_end(size_t column, const void *ends)
{
    return column != ((const size_t *)ends)[0] && column != ((const size_t *)ends)[1];
}

/* "007" is a name of its own. */
static inline bool is_plain(struct gs_field id, uint64_t *value)
{
    return gs_field_digits(id, value) && *value < GS_MAX_NODES &&
           (id.text[0] != '0' || id.length == 1);
}

/* Make the ids so far known in the usual way. */
static int look_up(struct gs_edge *edges, size_t count, void *nodes, struct gs_err *err)
{
    for (struct gs_edge *e = edges; e < edges + count; e++)
        if (gs_ids_integer(nodes, e->source, &e->source, err) < 0 ||
            gs_ids_integer(nodes, e->target, &e->target, err) < 0)
            return -1;
    return 0;
}

static int rank_ends(struct gs_edge *edges, size_t count, void *used, struct gs_err *err)
{
    (void)err;
    for (struct gs_edge *e = edges; e < edges + count; e++)
        *e = (struct gs_edge){ gs_numbered_set_place(used, e->source),
                               gs_numbered_set_place(used, e->target) };
    return 0;
}

static int close_gaps(struct gs_builder *b, struct gs_numbered_set *used, struct gs_err *err)
{
    const double bytes =
        (double)b->nodes.count * (GS_NUMBERED_NAME_BYTES + GS_FINISH_BYTES_PER_NODE);
    /* Asking now makes a refusal give the total size. */
    int rc = gs_memory_for_buffers(&(uint64_t){ 0 }, bytes, err);

    for (uint64_t w = 0; rc == 0 && w < used->n_words; w++)
        for (uint64_t bits = used->words[w]; rc == 0 && bits; bits &= bits - 1)
            rc = gs_names_put_number(&b->node_names, 64 * w + (uint64_t)__builtin_ctzll(bits), err);
    return rc < 0 ? -1 : gs_builder_visit_edges(b, rank_ends, used, true, err);
}

static int renumber(struct gs_builder *b, uint64_t bound, struct gs_err *err)
{
    struct gs_numbered_set used;
    int rc = -1;

    if (gs_numbered_set_init(&used, bound, err) == 0 &&
        gs_builder_mark_ends(b, (uint64_t *[]){ used.words, used.words }, err) == 0) {
        b->nodes.state = GS_IDS_ROWS;
        b->nodes.count = gs_numbered_set_close(&used);
        rc = b->nodes.count < bound ? close_gaps(b, &used, err) : 0;
    }
    gs_numbered_set_free(&used);
    return rc;
}

/* Most large lists of edges are pairs of plain integers, with no other file to name the nodes. Such
 * ids need no lookup: they are stored as they are, and renumbered together. Returns 0 at the end of
 * the table, 1 if the present row is the first of another kind, or -1. */
static int read_numbered(struct gs_builder *b, struct gs_table *t, const size_t ends[2],
                         struct gs_err *err)
{
    uint64_t source, target, bound = 0;
    int rc;

    while ((rc = gs_table_next(t, err)) > 0 && is_plain(gs_table_field(t, ends[0]), &source) &&
           is_plain(gs_table_field(t, ends[1]), &target)) {
        if (gs_builder_edge(b, (uint32_t)source, (uint32_t)target, err) < 0)
            return -1;
        bound = gs_max(bound, gs_max(source, target) + 1);
    }
    if (rc == 0 && bound / 64 < b->n_edges)
        return renumber(b, bound, err);
    return rc < 0 || gs_builder_visit_edges(b, look_up, &b->nodes, true, err) < 0 ? -1 : rc;
}

/* Whether no other file names nodes, before the edges or after them. */
static bool is_only_file(const struct gs_builder *b)
{
    const struct gs_pack_graph_params *p = b->p;

    return !b->by_position && b->nodes.state == GS_IDS_OPEN && b->nodes.count == 0 &&
           !p->first_id && !gs_pack_has_sets(p);
}

/* In a two-sided graph, an id is prefixed by its column's name, or by its side. */
static int read_end(struct gs_builder *b, const struct gs_table *t, const size_t ends[2], int side,
                    uint32_t *node, struct gs_err *err)
{
    const struct gs_field id = gs_table_field(t, ends[side]);

    if (b->p->two_sided != GS_YES || id.length == 0)
        return gs_builder_node_in(b, t, ends[side], node, err);

    const bool named = strcmp(gs_column_name(t, ends[0]), gs_column_name(t, ends[1])) != 0;
    char *name = gs_format(err, "%s:%.*s",
                           named  ? gs_column_name(t, ends[side])
                           : side ? "right"
                                  : "left",
                           (int)id.length, id.text);
    const int rc =
        name && gs_builder_node(b, gs_field(name), node, err) == 0 ? 0 : gs_table_blame(t, err);

    free(name);
    return rc;
}

static int read_table(struct gs_builder *b, struct gs_table *t, struct gs_err *err)
{
    const uint32_t known = b->nodes.count;
    size_t ends[2] = { 0, 1 };
    char list[200];
    const int named = t->sample_rows > 0 ? gs_edge_table_ends(t, b->p->edge_columns, ends, err) : 1;

    if (named < 0)
        return -1;
    if (*gs_table_list(t, is_no_end, ends, list, sizeof list))
        gs_builder_note(b, "edges from columns %zu and %zu of %zu, without %s", ends[0] + 1,
                        ends[1] + 1, t->columns, list);
    int rc = is_only_file(b) && b->p->two_sided != GS_YES ? read_numbered(b, t, ends, err)
                                                          : gs_table_next(t, err);

    for (; rc > 0; rc = gs_table_next(t, err)) {
        uint32_t source, target;

        if (read_end(b, t, ends, 0, &source, err) < 0 ||
            read_end(b, t, ends, 1, &target, err) < 0 ||
            gs_builder_edge(b, source, target, err) < 0)
            return -1;
    }
    if (rc < 0 && t->uneven && t->header.count == 0 && !b->by_position)
        gs_catf(err->text, sizeof err->text, OR_LISTS);
    return rc < 0 || gs_check_edge_table(b, t, ends, named, err) < 0
               ? -1
               : gs_builder_close_edges(b, t->name, known, err);
}

int gs_builder_nodes_of(struct gs_builder *b, struct gs_npy *a, uint32_t *nodes, size_t count,
                        struct gs_err *err)
{
    const bool text = a->kind == 'U' || a->kind == 'S';
    int64_t ids[CHUNK];
    char digits[24];

    if (!text && gs_npy_integers(a, ids, count, err) < 0)
        return -1;
    for (size_t i = 0; i < count; i++) {
        struct gs_field id;

        if (text ? gs_npy_text(a, &id, err) : gs_ids_integer(&b->nodes, ids[i], &nodes[i], err))
            return -1;
        if (!text && nodes[i] != GS_NO_NAME)
            continue;
        if (!text) {
            snprintf(digits, sizeof digits, "%" PRId64, ids[i]);
            id = gs_field(digits);
        }
        if (gs_builder_node(b, id, &nodes[i], err) < 0)
            return gs_fail_in(err, a->name);
    }
    return 0;
}

/* The array lists pairs; or the sources alone, and the edges wait for their targets. */
static int read_edges(struct gs_builder *b, struct gs_npy *a, bool sources_first,
                      struct gs_err *err)
{
    const uint64_t total = sources_first ? a->count / 2 : a->count;
    uint32_t nodes[CHUNK];

    for (uint64_t done = 0; done < total; done += CHUNK) {
        const size_t count = gs_min(CHUNK, total - done);

        if (gs_builder_nodes_of(b, a, nodes, count, err) < 0)
            return -1;
        for (size_t i = 0; i < count; i += sources_first ? 1 : 2)
            if (gs_builder_edge(b, nodes[i], sources_first ? 0 : nodes[i + 1], err) < 0)
                return -1;
    }
    return 0;
}

struct array_reader {
    struct gs_builder *builder;
    struct gs_npy *array;
};

static int read_targets(struct gs_edge *edges, size_t total, void *context, struct gs_err *err)
{
    const struct array_reader *r = context;
    uint32_t nodes[CHUNK];

    for (size_t done = 0; done < total; done += CHUNK) {
        const size_t count = gs_min(CHUNK, total - done);

        if (gs_builder_nodes_of(r->builder, r->array, nodes, count, err) < 0)
            return -1;
        for (size_t i = 0; i < count; i++)
            edges[done + i].target = nodes[i];
    }
    return 0;
}

static int read_array(struct gs_builder *b, struct gs_npy *a, struct gs_err *err)
{
    const bool square = a->shape[0] == 2 && a->shape[1] == 2;
    const bool in_columns = square ? b->square_edges == GS_PAIRS_IN_COLUMNS : a->shape[0] == 2;
    const bool sources_first = in_columns != a->fortran;
    const uint32_t known = b->nodes.count;

    if (a->kind != 'O' && (a->dims != 2 || (a->shape[0] != 2 && a->shape[1] != 2)))
        return gs_fail(err,
                       "%s: has shape %s; edges are 2 x M or M x 2 (for a matrix, see "
                       "numpy.nonzero)",
                       a->name, a->shape_text);
    if (square && b->square_edges == GS_EITHER_WAY)
        return gs_fail(err, "%s: in a 2x2 array the edges may be rows or columns; give a table",
                       a->name);
    if (a->kind == 'O') /* this says what to do with a pickle */
        return gs_npy_integers(a, NULL, 1, err);
    if (gs_spool_expect(&b->edges, (double)a->count * sizeof(uint32_t), err) < 0)
        return gs_fail_in(err, a->name);
    if (read_edges(b, a, sources_first, err) < 0 ||
        (sources_first &&
         gs_builder_visit_edges(b, read_targets, &(struct array_reader){ b, a }, true, err) < 0))
        return -1;
    return gs_builder_close_edges(b, a->name, known, err);
}

const struct gs_input_reader gs_edge_reader = { read_table, read_array };
