/* Reads features and labels from tables and arrays. One table may hold both. What its columns are
 * for follows from options, names and a sample. */
#include <inttypes.h>

#include "import/columns/column.h"
#include "import/columns/targets.h"
#include "import/graph/builder.h"
#include "import/graph/labels.h"
#include "import/graph/read.h"
#include "io/column_names.h"
#include "io/timestamp.h"

/* Text, or integers that hardly repeat. A repeat or two is a fault to report, not a feature. */
static bool looks_like_ids(const struct gs_table *t, size_t column)
{
    size_t repeats = 0, words = 0;

    if (gs_table_is_text(t, column))
        return gs_input_column_init(t, column, true, false, NULL).kind != GS_VECTOR_COLUMN;
    for (size_t row = 0; row < t->sample_rows; row++) {
        const struct gs_field cell = gs_table_sample(t, row, column);
        size_t earlier = 0;
        int64_t integer;

        if (gs_field_is_number(cell) && cell.text[strspn(cell.text, "0123456789")] &&
            !(gs_field_integer(cell, &integer) && integer >= 0 && t->sample_rows > 4))
            return false;
        words += !gs_field_is_number(cell);
        while (earlier < row && strcmp(cell.text, gs_table_sample(t, earlier, column).text) != 0)
            earlier++;
        repeats += earlier < row;
    }
    return words < t->sample_rows && repeats <= (t->sample_rows + 5) / 10;
}

/* An option is meant for one table, but the other may have a column of the same name. */
static size_t find_by_name(const struct gs_table *t, const char *name)
{
    return !name || gs_field_digits(gs_field(name), &(uint64_t){ 0 })
               ? GS_NO_COLUMN
               : gs_table_find(t, gs_field(name));
}

/* The column that --time-column names, or GS_NO_COLUMN. A number means a column of the edges. */
static size_t time_column(const struct gs_builder *b, const struct gs_table *t)
{
    return find_by_name(t, b->p->time_column);
}

static void plan_time(const struct gs_builder *b, struct gs_roles *r)
{
    const size_t time = time_column(b, r->table);

    if (time != GS_NO_COLUMN && r->of[time] == GS_NO_ROLE)
        gs_roles_set(r, time, GS_ROLE_IGNORED);
}

static int plan_label(const struct gs_builder *b, struct gs_roles *r, bool is_labels,
                      struct gs_err *err)
{
    const char *wanted = b->p->columns.labels;
    const size_t named = find_by_name(r->table, wanted);

    if (wanted && (is_labels || !b->p->labels))
        return gs_roles_assign(r, GS_ROLE_LABEL, "--label-column", wanted, err);
    if (named != GS_NO_COLUMN)
        gs_roles_set(r, named, GS_ROLE_LABEL);
    return r->n_labels ? 0 : gs_roles_find_label(r, err);
}

/* A column with a name such as paper_id, or else the first, or else pandas' index. */
static size_t guess_id(const struct gs_roles *r, bool is_labels)
{
    const struct gs_table *t = r->table;
    const size_t named = gs_table_find_meaning(t, GS_MEANS_SOME_ID);
    size_t first = 0;

    while (first < t->columns && r->of[first] != GS_NO_ROLE && r->of[first] != GS_ROLE_FEATURE)
        first++;
    if (t->columns > 1 && named != GS_NO_COLUMN && r->of[named] == GS_NO_ROLE &&
        looks_like_ids(t, named))
        return named;
    /* Of labels, the last column that is left holds the labels themselves. */
    if (t->columns > 1 && first + (is_labels && r->n_labels == 0) < t->columns &&
        r->of[first] == GS_NO_ROLE &&
        (!is_labels || r->options->regression
             ? looks_like_ids(t, first)
             : !(r->options->multi_label && gs_column_is_flags(t, first))))
        return first;
    return r->of[0] == GS_ROLE_INDEX ? 0 : GS_NO_COLUMN;
}

static int plan_id(struct gs_builder *b, struct gs_roles *r, bool is_labels, struct gs_err *err)
{
    const struct gs_table *t = r->table;
    size_t id = find_by_name(t, b->p->id_column);

    if (b->p->id_column && b->nodes.state == GS_IDS_OPEN)
        return gs_roles_assign(r, GS_ROLE_KEY, "--id-column", b->p->id_column, err);
    if (b->by_position)
        return 0;
    if (b->p->nodes && !is_labels && t->columns == 1)
        id = 0;
    if (id == GS_NO_COLUMN && (id = gs_table_find_meaning(t, GS_MEANS_ID)) == GS_NO_COLUMN &&
        (id = guess_id(r, is_labels)) != GS_NO_COLUMN && !is_labels) {
        b->guessed_ids = true;
        gs_builder_note(b, "ids from column %zu of %s", id + 1, t->name);
    }
    if (id != GS_NO_COLUMN && r->of[id] == GS_ROLE_LABEL)
        return gs_fail(err, "%s: column %zu cannot hold both ids and labels; give --id-column",
                       t->name, id + 1);
    if (id != GS_NO_COLUMN)
        gs_roles_set(r, id, GS_ROLE_KEY);
    return 0;
}

/* A network that is given its labels as features learns nothing else. */
static int check_labels(const struct gs_builder *b, const struct gs_roles *r, struct gs_err *err)
{
    const struct gs_table *t = r->table;

    for (size_t i = 0; !b->p->columns.features && i < r->n_labels; i++) {
        const struct gs_field name = gs_field(gs_column_name(t, r->labels[i]));

        if (!gs_field_is_number(name) &&
            gs_names_find(&b->coder.names, name.text, name.length) != GS_NO_NAME)
            return gs_fail(err, "%s: the %s '%s' is a column of %s too; give --ignore-columns",
                           t->name, r->n_labels > 1 && r->options->multi_label ? "class" : "label",
                           name.text, b->node_file);
    }
    if (r->options->multi_label && r->n_labels == 1 && t->columns > 1 && t->header.count == 0 &&
        !b->dialects[GS_INPUT_LABELS].delimiter && strchr("|;", t->rows.delimiter))
        return gs_fail(
            err, "%s: '%c' may separate columns or classes; add a header, or give --delimiter",
            t->name, t->rows.delimiter);
    return 0;
}

/* Without a header, nothing would show later that such a column was the labels. */
static int check_no_text(const struct gs_builder *b, const struct gs_roles *r, struct gs_err *err)
{
    const struct gs_table *t = r->table;
    const struct gs_column_options *o = r->options;

    if (t->header.count || o->features || o->categories || (o->labels && !b->p->labels))
        return 0;
    for (size_t c = 0; c < t->columns; c++)
        if (r->of[c] == GS_NO_ROLE &&
            gs_input_column_init(t, c, true, false, o->missing).kind == GS_CATEGORY_COLUMN)
            return gs_fail(err, "%s: column %zu holds text, such as '%.*s'%s", t->name, c + 1,
                           GS_SHOW(gs_table_sample(t, t->sample_rows - 1, c)),
                           b->by_position
                               ? ""
                               : "; give --label-column, --category-columns or --ignore-columns");
    return 0;
}

/* For a table of labels, or else of features, which may hold labels too. The builder is told of
 * guesses. Free the roles even after failure. */
static int plan_columns(struct gs_builder *b, const struct gs_table *t, bool is_labels,
                        struct gs_roles *r, struct gs_err *err)
{
    const struct gs_column_options *o = &b->p->columns;
    const bool takes_rest =
        !o->labels && (is_labels || (o->multi_label && o->features && !b->p->labels));

    if (gs_roles_init(r, t, o, is_labels ? GS_NO_FEATURES : GS_FIRST_FEATURES, err) < 0)
        return -1;
    plan_time(b, r);
    if (plan_label(b, r, is_labels, err) < 0 ||
        (!(is_labels && o->multi_label) && gs_roles_find_sets(r, err) < 0) ||
        plan_id(b, r, is_labels, err) < 0 ||
        ((takes_rest || (is_labels && r->n_labels == 0)) && gs_roles_rest_are_labels(r, err) < 0))
        return -1;
    if (!o->labels && r->n_labels == 1 && t->header.count &&
        t->columns > 2 - (r->key == GS_NO_COLUMN))
        gs_builder_note(b, "column '%s' holds labels, not a feature",
                        gs_column_name(t, r->labels[0]));
    return is_labels ? check_labels(b, r, err) : check_no_text(b, r, err);
}

struct node_table {
    struct gs_builder *b;
    struct gs_table *table;
    struct gs_roles roles;
    bool is_labels; /* it is the file of labels, and has no features */
    enum { NO_LABELS, ONE_CELL, MATRIX, VECTOR, REST_OF_ROW } labels;
    uint64_t labelled;
    size_t time; /* a column, or GS_NO_COLUMN */
};

static int read_labels(struct node_table *n, uint32_t node, struct gs_err *err)
{
    const struct gs_table *t = n->table;
    const struct gs_field cell = gs_table_field(t, n->roles.labels[0]);
    int rc = 0;

    n->labelled += !gs_field_is_missing(cell);
    if (n->labels == MATRIX)
        return gs_builder_label_row(n->b, node, &n->roles, err);
    if (n->labels != REST_OF_ROW)
        return (n->labels == VECTOR ? gs_builder_label_vector : gs_builder_label)(n->b, node, cell,
                                                                                  err);
    for (size_t c = 1; rc == 0 && c < t->rows.width; c++)
        rc = gs_builder_label(n->b, node, gs_table_field(t, c), err);
    return rc;
}

static int read_set(struct node_table *n, uint32_t node, struct gs_err *err)
{
    enum gs_split set;

    return gs_roles_read_set(&n->roles, &set, err) < 0 ? -1
                                                       : gs_builder_row_set(n->b, node, set, err);
}

static int read_time(const struct node_table *n, uint32_t node, struct gs_err *err)
{
    const struct gs_field cell = gs_table_field(n->table, n->time);
    int64_t time = GS_NO_TIME;

    return !gs_field_is_missing(cell) && gs_field_time(cell, &time, err) < 0
               ? -1
               : gs_builder_time(n->b, node, time, err);
}

static int read_row(struct node_table *n, uint32_t row, struct gs_err *err)
{
    struct gs_builder *b = n->b;
    const struct gs_table *t = n->table;
    const size_t id = n->roles.key;
    uint32_t node = row;

    if (row == GS_MAX_NODES)
        return gs_table_fail(t, err, "more than %d nodes", GS_MAX_NODES);
    if (id != GS_NO_COLUMN && gs_builder_node_in(b, t, id, &node, err) < 0)
        return -1;
    if (!n->is_labels && node != row)
        return gs_table_fail(t, err, "a second row for node '%.*s'%s",
                             GS_SHOW(gs_table_field(t, id)),
                             b->guessed_ids ? "; if these are no ids, give --id-column none" : "");
    if (!n->is_labels && gs_feature_coder_read(&b->coder, t, b->features.row, err) < 0)
        return -1;
    if ((!n->is_labels && b->features.width > 0 && gs_feature_rows_put(&b->features, err) < 0) ||
        (n->labels && read_labels(n, node, err) < 0) ||
        (n->time != GS_NO_COLUMN && read_time(n, node, err) < 0) ||
        (n->roles.has_sets && !b->has_set_files && !gs_builder_ignores_sets(b) &&
         !gs_pack_has_sets(b->p) && read_set(n, node, err) < 0))
        return gs_table_blame(t, err);
    return 0;
}

static int read_rows(struct node_table *n, struct gs_err *err)
{
    struct gs_builder *b = n->b;
    struct gs_table *t = n->table;
    const bool has_ids = n->roles.key != GS_NO_COLUMN;
    /* With nothing to count against, a gap in a lone column of labels could shift them unseen. */
    const bool unchecked = n->is_labels && !has_ids && b->nodes.state == GS_IDS_OPEN;
    uint64_t skipped_at_top = 0;
    uint32_t rows = 0;
    int rc;

    for (; (rc = gs_table_next(t, err)) > 0; rows++) {
        if (rows == 0)
            skipped_at_top = t->skipped;
        if (unchecked && t->skipped > skipped_at_top)
            return gs_table_fail(t, err, "a gap above this row; write nan for a missing label");
        if (read_row(n, rows, err) < 0)
            return -1;
    }
    if (rc < 0 || !has_ids)
        return rc < 0 ? -1 : gs_builder_rows(b, rows, t->name, err);
    return n->is_labels ? 0 : gs_builder_close_nodes(b, t->name, err);
}

/* The length of the vectors in the column of labels, or 0. Classes come so only in DGL's files. */
static size_t vector_width(const struct node_table *n)
{
    const bool regression = n->b->p->columns.regression;
    const struct gs_table *t = n->table;
    size_t width = 0;

    for (size_t row = 0; (regression || n->b->by_position) && !width && row < t->sample_rows;
         row++) {
        const struct gs_field cell = gs_table_sample(t, row, n->roles.labels[0]);

        if (regression ? !gs_field_is_numeric(cell) || n->b->by_position
                       : !cell.text[strspn(cell.text, "[](), .01")])
            width = gs_field_vector(cell, NULL, 0);
    }
    return regression || width > 1 ? width : 0;
}

static int choose_labels(struct node_table *n, struct gs_err *err)
{
    struct gs_builder *b = n->b;
    struct gs_column_options *o = &b->p->columns;
    const size_t count = n->roles.n_labels;

    if (count == 0 || (!n->is_labels && b->p->labels))
        return 0;
    const size_t width = count == 1 ? vector_width(n) : 0;

    n->labels = width ? VECTOR : count > 1 || o->regression ? MATRIX : ONE_CELL;
    o->multi_label |= width && !o->regression;
    if (n->labels == MATRIX && gs_label_column_names(&b->targets.names, &n->roles, err) < 0)
        return -1;
    return n->labels == ONE_CELL
               ? 0
               : gs_builder_label_width(b, width ? width : count, n->table->name, err);
}

/* Rows of different lengths, each an id and its classes. */
static int plan_lists(struct node_table *n, struct gs_err *err)
{
    struct gs_table *t = n->table;

    if (!n->b->p->columns.multi_label)
        return gs_fail(err,
                       "%s: its rows differ in length; mend them or, if each is an id and its "
                       "classes, give --multi-label",
                       t->name);
    if (gs_roles_init(&n->roles, t, &n->b->p->columns, GS_NO_FEATURES, err) < 0)
        return -1;
    gs_roles_set(&n->roles, 0, GS_ROLE_KEY);
    gs_roles_set(&n->roles, 0, GS_ROLE_LABEL);
    n->labels = REST_OF_ROW;
    t->min_fields = 1;
    t->max_fields = SIZE_MAX;
    return 0;
}

static int plan(struct node_table *n, struct gs_err *err)
{
    struct gs_builder *b = n->b;
    const struct gs_table *t = n->table;
    char list[200];

    if (n->is_labels && t->uneven && t->header.count == 0 && !b->by_position &&
        !gs_column_is_flags(t, t->columns - 1))
        return plan_lists(n, err);
    if (plan_columns(b, t, n->is_labels, &n->roles, err) < 0 || choose_labels(n, err) < 0)
        return -1;
    if ((n->is_labels || b->p->columns.features) &&
        *gs_table_list(t, gs_column_has_no_role, &n->roles, list, sizeof list))
        gs_builder_note(b, "not used in %s: %s", t->name, list);
    if (n->is_labels)
        return 0;
    b->coder.as_is |= b->by_position;
    b->coder.scaled_otherwise = b->p->normalize_rows;
    if (gs_feature_coder_bind(&b->coder, &n->roles, true, err) < 0)
        return -1;
    return gs_feature_rows_start(&b->features, b->nodes.count, b->coder.width, err) < 0
               ? gs_fail_in(err, t->name)
               : 0;
}

static int read_table(struct gs_builder *b, struct gs_table *t, struct gs_err *err)
{
    const struct gs_column_options *o = &b->p->columns;
    const bool first_file = b->nodes.state == GS_IDS_OPEN;
    struct node_table n = {
        .b = b, .table = t, .is_labels = b->kind == GS_INPUT_LABELS, .time = time_column(b, t)
    };
    int rc = plan(&n, err) < 0 ? -1 : read_rows(&n, err);

    /* A first row of words, whose label no other node has, may well have been a header. */
    if (rc == 0 && t->doubtful && first_file && n.labels && !o->regression &&
        !gs_builder_first_class_recurs(b))
        rc = gs_fail(err,
                     "%s: the first row may be data or column names; give --header or --no-header",
                     t->name);
    if (rc == 0 && n.labels && !o->multi_label && !o->classify && !b->coder.as_is &&
        !b->by_position)
        rc = gs_check_class_count(&b->classes, n.labelled, t->name, err);
    gs_roles_free(&n.roles);
    return rc;
}

static int read_feature_columns(struct gs_feature_rows *f, struct gs_npy *a, struct gs_err *err)
{
    struct gs_spool columns = { 0 };
    float chunk[4096];
    int rc = 0;

    while (rc == 0 && a->done < a->count) {
        const size_t count = gs_min(GS_COUNT(chunk), a->count - a->done);

        if ((rc = gs_npy_floats(a, chunk, count, err)) == 0)
            rc = gs_spool_put(&columns, chunk, count * sizeof *chunk, err);
    }
    if (rc == 0)
        rc = gs_feature_rows_transpose(f, &columns, err);
    gs_spool_free(&columns);
    return rc;
}

static int read_feature_array(struct gs_builder *b, struct gs_npy *a, struct gs_err *err)
{
    if (b->p->columns.features || b->p->columns.ignored || b->p->columns.categories ||
        (b->p->columns.labels && !b->p->labels) ||
        (b->p->id_column && !b->p->labels && strcmp(b->p->id_column, "none") != 0))
        return gs_fail_usage(err, "%s: an array is read whole; only tables have columns to choose",
                             a->name);
    if (a->kind != 'O' && (a->dims < 1 || a->dims > 2 || a->shape[1] > GS_MAX_WIDTH))
        return gs_fail(err, "%s: has shape %s; features are nodes x up to %d values", a->name,
                       a->shape_text, GS_MAX_WIDTH);
    if (a->kind == 'O') /* this says what to do with a pickle */
        return gs_npy_floats(a, NULL, 1, err);
    if (gs_builder_rows(b, a->shape[0], a->name, err) < 0)
        return -1;
    if (gs_feature_rows_start(&b->features, a->shape[0], a->shape[1], err) < 0)
        return gs_fail_in(err, a->name);
    if (a->fortran)
        return read_feature_columns(&b->features, a, err);
    for (uint64_t v = 0; a->count > 0 && v < a->shape[0]; v++)
        if (gs_npy_floats(a, b->features.row, a->shape[1], err) < 0 ||
            gs_feature_rows_put(&b->features, err) < 0)
            return -1;
    return 0;
}

static int read_label_array(struct gs_builder *b, struct gs_npy *a, struct gs_err *err)
{
    struct gs_field label;

    if (gs_wants_targets(&b->p->columns) && b->p->columns.labels)
        return gs_fail_usage(err, "%s: an array is read whole; only tables have columns to choose",
                             a->name);
    if (gs_wants_targets(&b->p->columns) && a->dims == 2 && a->shape[1] != 1)
        return gs_builder_label_array(b, a, err);
    if (gs_wants_targets(&b->p->columns) && a->dims > 2)
        return gs_fail(err, "%s: has shape %s; labels are nodes x classes", a->name, a->shape_text);
    if (a->count != a->shape[0] && a->count != a->shape[1])
        return gs_fail(
            err,
            "%s: has shape %s, but a node has one class; give --multi-label or --regression, or "
            "if one-hot, take argmax",
            a->name, a->shape_text);
    for (uint32_t v = 0; v < gs_min(a->count, GS_MAX_NODES); v++) {
        if (gs_npy_text(a, &label, err) < 0)
            return -1;
        if (gs_builder_label(b, v, label, err) < 0)
            return gs_fail_at(err, "%s: row %" PRIu32 " (from 0)", a->name, v);
    }
    return gs_builder_rows(b, a->count, a->name, err);
}

const struct gs_input_reader gs_feature_reader = { read_table, read_feature_array };
const struct gs_input_reader gs_label_reader = { read_table, read_label_array };
