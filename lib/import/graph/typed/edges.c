#include "import/graph/typed/edges.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "import/graph/read.h"
#include "io/timestamp.h"

/* The columns of a table, or GS_NO_COLUMN. */
struct edge_table {
    size_t ends[2], weight, time;
    struct gs_roles roles; /* of its masks */
};

int gs_relation_add(struct gs_relation_input *r, const struct gs_edge_row *row, struct gs_err *err)
{
    r->rows[row->set]++;
    return gs_spool_put(&r->listed.rows, row, sizeof *row, err);
}

/* A column called as the type is, such as movie or movieId. */
static size_t find_type_column(const struct gs_table *t, const struct gs_type_input *type)
{
    char letters[GS_COLUMN_KEY_SIZE], words[4 * GS_COLUMN_KEY_SIZE];
    const struct gs_field key = gs_column_key(gs_field(type->name), letters);

    snprintf(words, sizeof words, "%.*sid,%.*s", GS_SHOW(key), GS_SHOW(key));
    return key.length + 2 < GS_COLUMN_KEY_SIZE && key.length > 0
               ? gs_column_find(&t->header, t->header.count, words)
               : GS_NO_COLUMN;
}

static bool is_free(const struct edge_table *e, size_t column)
{
    return column != e->weight && column != e->time &&
           (!e->roles.of || e->roles.of[column] == GS_NO_ROLE);
}

/* Between two types, the order of a header's columns says nothing. It must name both ends, or name
 * one and leave a single column for the other. */
static int find_named_ends(const struct gs_relation_input *r, const struct gs_table *t,
                           struct edge_table *e, struct gs_err *err)
{
    const size_t index = gs_table_find_meaning(t, GS_MEANS_INDEX);
    size_t *ends = e->ends, left = 0, last = GS_NO_COLUMN;

    for (int side = 0; side < 2; side++)
        ends[side] = find_type_column(t, r->ends[side]);
    for (int side = 0; side < 2; side++) {
        const size_t c = gs_table_find_meaning(t, side ? GS_MEANS_TARGET : GS_MEANS_SOURCE);

        if (ends[side] == GS_NO_COLUMN && c != ends[!side])
            ends[side] = c;
    }
    for (size_t c = 0; c < t->columns; c++)
        if (is_free(e, c) && c != index && c != ends[0] && c != ends[1]) {
            last = c;
            left++;
        }
    for (int side = 0; side < 2; side++)
        if (ends[side] == GS_NO_COLUMN && ends[!side] != GS_NO_COLUMN && left == 1)
            ends[side] = last;
    if (ends[0] != GS_NO_COLUMN && ends[1] != GS_NO_COLUMN && ends[0] != ends[1])
        return 0;
    return gs_fail(err,
                   "%s: which columns hold the ids of %s and of %s? Name them in that order, with "
                   "--edge-columns %s:%s:%s=A,B",
                   t->name, r->ends[0]->name, r->ends[1]->name, r->ends[0]->name,
                   r->listed.relation.name, r->ends[1]->name);
}

/* A table of just two columns needs no names, though the relation's own table had others. */
static int choose_ends(const struct gs_relation_input *r, const struct gs_table *t,
                       enum gs_split set, struct edge_table *e, struct gs_err *err)
{
    const char *given = r->edge_columns           ? r->edge_columns
                        : r->ends[0]->b->relation ? r->ends[0]->b->p->edge_columns
                                                  : NULL;
    size_t *ends = e->ends, left = 0;

    if (given && gs_edge_table_ends(t, given, ends, err) >= 0)
        return 0;
    if (given && (set == GS_UNSPLIT || t->columns != 2))
        return -1;
    if (r->ends[0] != r->ends[1] && t->header.count && t->columns > 1)
        return find_named_ends(r, t, e, err);
    if (gs_edge_table_ends(t, NULL, ends, err) >= 0 && ends[0] != e->weight &&
        ends[1] != e->weight && ends[0] != e->time && ends[1] != e->time)
        return 0;
    for (size_t c = 0; c < t->columns; c++)
        if (is_free(e, c) && left++ < 2)
            ends[left - 1] = c;
    if (left == 2 && gs_table_find_meaning(t, GS_MEANS_TARGET) != ends[0] &&
        gs_table_find_meaning(t, GS_MEANS_SOURCE) != ends[1])
        return 0;
    return gs_fail(
        err,
        "%s: which of its %zu column%s are source and target? Give --edge-columns, such as 1,2",
        t->name, t->columns, t->columns == 1 ? "" : "s");
}

static int find_value(size_t *column, const struct gs_table *t, const char *option,
                      const char *name, bool needed, struct gs_err *err)
{
    *column = name ? gs_table_find(t, gs_field(name)) : GS_NO_COLUMN;
    return needed && *column == GS_NO_COLUMN
               ? gs_table_select(t, option, name, column, 1, &(size_t){ 0 }, err)
               : 0;
}

static int find_sets(struct gs_roles *roles, const struct gs_table *t, struct gs_err *err)
{
    static const struct gs_column_options none;

    if (t->header.count == 0 || t->sample_rows == 0)
        return 0;
    return gs_roles_init(roles, t, &none, GS_NO_FEATURES, err) < 0 ? -1
                                                                   : gs_roles_find_sets(roles, err);
}

int gs_table_has_sets(const struct gs_table *t, struct gs_err *err)
{
    struct gs_roles roles = { 0 };
    const int rc = find_sets(&roles, t, err) < 0 ? -1 : roles.has_sets;

    gs_roles_free(&roles);
    return rc;
}

static bool is_unused(size_t c, const void *columns)
{
    const struct edge_table *e = columns;

    return c != e->ends[0] && c != e->ends[1] && c != e->weight && c != e->time &&
           (!e->roles.of || e->roles.of[c] != GS_ROLE_SET);
}

static int plan(struct gs_relation_input *r, const struct gs_table *t, enum gs_split set,
                struct edge_table *e, struct gs_err *err)
{
    const struct gs_pack_graph_params *p = r->ends[0]->b->p;
    struct gs_relation *relation = &r->listed.relation;
    const bool own = set == GS_UNSPLIT;
    char list[200];

    if (find_value(&e->weight, t, "--weight-column",
                   own || relation->weighted ? r->weight_column : NULL, own && r->needs_weight,
                   err) < 0 ||
        find_value(&e->time, t, "--time-column", own || relation->timed ? r->time_column : NULL,
                   own && r->needs_time, err) < 0 ||
        (own && r->listed.holds_links && !p->split_ratio && !p->split_by &&
         find_sets(&e->roles, t, err) < 0) ||
        choose_ends(r, t, set, e, err) < 0)
        return -1;
    for (int side = 0; side < 2; side++)
        if (e->ends[side] == e->weight || e->ends[side] == e->time)
            return gs_fail(
                err, "%s: column %zu cannot hold both ids and weights or times; see --edge-columns",
                t->name, e->ends[side] + 1);
    relation->weighted |= e->weight != GS_NO_COLUMN;
    relation->timed |= e->time != GS_NO_COLUMN;
    r->has_sets |= e->roles.has_sets;
    if (*gs_table_list(t, is_unused, e, list, sizeof list))
        gs_builder_note(r->ends[0]->b, "edges of %s from columns %zu and %zu, without %s", t->name,
                        e->ends[0] + 1, e->ends[1] + 1, list);
    return 0;
}

static int read_values(struct gs_edge_row *row, const struct gs_table *t,
                       const struct edge_table *e, struct gs_err *err)
{
    enum gs_split set = row->set;
    double weight = 1;

    if (e->weight != GS_NO_COLUMN) {
        const struct gs_field cell = gs_table_field(t, e->weight);
        const int rc = gs_table_number(t, cell, &weight, err);

        if (rc <= 0 || !((float)weight > 0) || !isfinite((float)weight))
            return rc < 0 ? -1
                          : gs_fail(err,
                                    "the weight '%.*s' is not a number above 0; mend it, or remove "
                                    "the row",
                                    GS_SHOW(cell));
    }
    if ((e->time != GS_NO_COLUMN &&
         gs_field_time(gs_table_field(t, e->time), &row->time, err) < 0) ||
        (e->roles.has_sets && gs_roles_read_set(&e->roles, &set, err) < 0))
        return -1;
    /* Where no mask is for training, that has the rest. */
    row->set = set == GS_UNSPLIT && e->roles.sets[GS_TRAIN] == GS_NO_COLUMN &&
                       e->roles.sets[GS_UNSPLIT] == GS_NO_COLUMN
                   ? GS_TRAIN
                   : set;
    row->weight = (float)weight;
    return 0;
}

/* Unless it is given a spool of negatives, the pair goes to the relation. */
static int put(struct gs_relation_input *r, const struct gs_edge_row *row,
               struct gs_spool *negatives, struct gs_err *err)
{
    return negatives ? gs_spool_put(negatives, &(struct gs_edge){ row->source, row->target },
                                    sizeof(struct gs_edge), err)
                     : gs_relation_add(r, row, err);
}

/* A header that the table reader cannot know may still name the types. */
static int find_header(const struct gs_relation_input *r, struct gs_table *t, struct gs_err *err)
{
    char words[2 * GS_TYPE_NAME_SIZE + 2];

    snprintf(words, sizeof words, "%s,%s", r->ends[0]->name, r->ends[1]->name);
    if (!t->doubtful || t->dialect.header != GS_DETECT)
        return 0;
    for (size_t c = 0; c < t->columns; c++)
        if (gs_field_among(gs_table_sample(t, 0, c), words))
            return gs_table_use_header(t, err);
    return 0;
}

static int read_table(struct gs_relation_input *r, struct gs_table *t, enum gs_split set,
                      struct gs_spool *negatives, struct gs_err *err)
{
    struct edge_table e = { { 0, 1 }, GS_NO_COLUMN, GS_NO_COLUMN, { 0 } };
    bool recurs = false; /* a node of the first row */
    struct gs_edge first = { 0 };
    int rc =
        t->sample_rows > 0 && (find_header(r, t, err) < 0 || plan(r, t, set, &e, err) < 0) ? -1 : 0;

    while (rc >= 0 && (rc = gs_table_next(t, err)) > 0) {
        struct gs_edge_row row = { .time = GS_NO_TIME, .set = set == GS_UNSPLIT ? GS_TRAIN : set };

        if (gs_builder_node_in(r->ends[0]->b, t, e.ends[0], &row.source, err) < 0 ||
            gs_builder_node_in(r->ends[1]->b, t, e.ends[1], &row.target, err) < 0) {
            rc = -1;
            break;
        }
        rc = read_values(&row, t, &e, err) < 0 ? gs_table_blame(t, err)
                                               : put(r, &row, negatives, err);
        if (t->data_rows == 1)
            first = (struct gs_edge){ row.source, row.target };
        else
            recurs |= row.source == first.source || row.target == first.target ||
                      (r->ends[0] == r->ends[1] &&
                       (row.source == first.target || row.target == first.source));
    }
    if (rc == 0 && t->doubtful && t->dialect.header == GS_DETECT && t->data_rows > 2 && !recurs &&
        set == GS_UNSPLIT && !r->ends[0]->b->node_file && !r->ends[1]->b->node_file)
        rc = gs_fail(err,
                     "%s: the first row may be an edge or a header; give --header edges or "
                     "--no-header edges",
                     t->name);
    if (rc == 0 && t->data_rows == 0 && !r->ends[0]->b->by_position)
        rc = gs_fail(err, "%s: holds no edges", t->name);
    r->ends[0]->b->skipped += t->skipped;
    gs_roles_free(&e.roles);
    return rc;
}

int gs_relation_read_table(struct gs_relation_input *r, struct gs_table *t, enum gs_split set,
                           struct gs_err *err)
{
    return read_table(r, t, set, NULL, err);
}

/* The items are pairs, or else all sources and then all targets. */
static int read_items(struct gs_relation_input *r, struct gs_npy *a, bool in_pairs,
                      enum gs_split set, struct gs_spool *negatives, struct gs_err *err)
{
    struct gs_edge_row row = { .time = GS_NO_TIME,
                               .weight = 1,
                               .set = set == GS_UNSPLIT ? GS_TRAIN : set };
    struct gs_spool sources = { 0 };
    int rc = 0;

    for (uint64_t i = 0; rc == 0 && !in_pairs && i < a->count / 2; i++)
        if ((rc = gs_builder_nodes_of(r->ends[0]->b, a, &row.source, 1, err)) == 0)
            rc = gs_spool_put(&sources, &row.source, sizeof row.source, err);
    struct gs_window window = gs_window_init(sources, 0);

    for (uint64_t i = 0; rc == 0 && i < a->count / 2; i++)
        if ((in_pairs ? gs_builder_nodes_of(r->ends[0]->b, a, &row.source, 1, err)
                      : gs_edge_source(&row.source, &window, i, err)) < 0 ||
            gs_builder_nodes_of(r->ends[1]->b, a, &row.target, 1, err) < 0 ||
            put(r, &row, negatives, err) < 0)
            rc = -1;
    gs_window_free(&window);
    gs_spool_free(&sources);
    return rc;
}

static int read_array(struct gs_relation_input *r, struct gs_npy *a, enum gs_split set,
                      struct gs_spool *negatives, struct gs_err *err)
{
    const unsigned layout = r->ends[0]->b->square_edges;
    const bool square = a->shape[0] == 2 && a->shape[1] == 2;
    const bool in_columns = square ? !negatives && layout == GS_PAIRS_IN_COLUMNS : a->shape[0] == 2;

    if (a->kind == 'O') /* this says what to do with a pickle */
        return gs_npy_integers(a, NULL, 1, err);
    if (negatives && a->dims == 3 && a->shape[2] == 2 && a->shape[1] > 0) {
        if (a->fortran)
            return gs_fail(
                err, "%s: is in Fortran's order; save it through numpy.ascontiguousarray", a->name);
        if (a->shape[0] != r->rows[set])
            return gs_fail(err,
                           "%s: has negatives for %" PRIu64 " links, but %" PRIu64
                           " are listed for the %s set",
                           a->name, a->shape[0], r->rows[set], gs_split_name(set));
        r->negatives_per_link[set] = a->shape[1];
        return read_items(r, a, true, set, negatives, err);
    }
    if (a->dims != 2 || (a->shape[0] != 2 && a->shape[1] != 2))
        return gs_fail(err, "%s: has shape %s; pairs are 2 x M or M x 2%s", a->name, a->shape_text,
                       negatives ? ", or links x K x 2" : "");
    if (square && !negatives && layout == GS_EITHER_WAY)
        return gs_fail(err, "%s: in a 2x2 array the edges may be rows or columns; give a table",
                       a->name);
    return read_items(r, a, in_columns == a->fortran, set, negatives, err);
}

static int read_file(struct gs_relation_input *r, struct gs_stream *in, enum gs_split set,
                     struct gs_spool *negatives, struct gs_err *err)
{
    struct gs_dialect dialect = r->ends[0]->b->dialects[GS_INPUT_EDGES];
    struct gs_table t;
    struct gs_npy a;
    int rc;

    if (gs_stream_content(in) == GS_NPY) {
        rc = gs_npy_open(&a, in, err) < 0 ? -1 : read_array(r, &a, set, negatives, err);
        gs_npy_close(&a);
        return rc;
    }
    dialect.named[1] = r->edge_columns;
    dialect.named[2] = r->weight_column;
    dialect.named[3] = r->time_column;
    rc = gs_table_open(&t, in, &dialect, err) < 0 ? -1 : read_table(r, &t, set, negatives, err);
    gs_table_close(&t);
    return rc;
}

int gs_relation_read(struct gs_relation_input *r, struct gs_stream *in, enum gs_split set,
                     struct gs_err *err)
{
    r->has_sets |= set != GS_UNSPLIT;
    return read_file(r, in, set, NULL, err);
}

int gs_relation_read_negatives(struct gs_relation_input *r, struct gs_stream *in, enum gs_split set,
                               struct gs_err *err)
{
    gs_builder_close_ids(r->ends[0]->b);
    gs_builder_close_ids(r->ends[1]->b);
    return read_file(r, in, set, &r->negatives[set], err);
}

static int fill_rows(struct gs_spool *rows, struct gs_npy *a, bool are_times, struct gs_err *err)
{
    enum { BLOCK = 1024 };
    struct gs_edge_row block[BLOCK];
    int64_t times[BLOCK];
    float weights[BLOCK];

    while (a->done < a->count) {
        const uint64_t count = gs_min(BLOCK, a->count - a->done),
                       at = rows->size - (a->count - a->done) * sizeof *block;

        if ((are_times ? gs_npy_integers(a, times, count, err)
                       : gs_npy_floats(a, weights, count, err)) < 0 ||
            gs_spool_get(rows, at, block, count * sizeof *block, err) < 0)
            return -1;
        for (uint64_t i = 0; i < count; i++)
            if (are_times)
                block[i].time = times[i];
            else if (!((block[i].weight = weights[i]) > 0))
                return gs_fail(err, "%s: the weight %g is not above 0", a->name, weights[i]);
        if (gs_spool_set(rows, at, block, count * sizeof *block, err) < 0)
            return -1;
    }
    return 0;
}

int gs_relation_read_values(struct gs_relation_input *r, struct gs_stream *in, uint64_t count,
                            bool are_times, struct gs_err *err)
{
    struct gs_npy a;
    int rc = gs_npy_open(&a, in, err);

    if (rc == 0 && (a.count != count || a.shape[0] != count))
        rc = gs_fail(err, "%s: has shape %s for %" PRIu64 " edges", a.name, a.shape_text, count);
    if (rc == 0)
        rc = fill_rows(&r->listed.rows, &a, are_times, err);
    *(are_times ? &r->listed.relation.timed : &r->listed.relation.weighted) = true;
    gs_npy_close(&a);
    return rc;
}
