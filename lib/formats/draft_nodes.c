/* Features and labels. One table may hold both. */
#include <inttypes.h>

#include "formats/draft_targets.h"
#include "formats/heading.h"

/* What the columns of a node table are for. */
struct plan {
    size_t id, label, index; /* each may be GS_NO_COLUMN */
    size_t *features, width;
    size_t *flags, classes; /* a column per class, in place of `label` */
    bool *is_flag;          /* by column */
    bool reads_labels;
};

int gs_draft_label(struct gs_draft *d, uint32_t node, struct gs_field label, struct gs_err *err)
{
    uint32_t number;

    if (d->p->multi_label)
        return gs_draft_class_list(d, node, label, err);
    if (gs_draft_class(d, label, &number, err) < 0 || gs_draft_reach_label(d, node, err) < 0)
        return -1;
    if (d->labels.at[node] != GS_NO_NAME && d->labels.at[node] != number)
        return gs_fail(err,
                       "a second label, '%.*s', for a node that has '%s'; each has one class "
                       "without --multi-label",
                       GS_SHOW(label), gs_name(&d->classes.names, d->labels.at[node]));
    d->skipped += d->labels.at[node] == number;
    d->labels.at[node] = number;
    return 0;
}

/* Text, or integers that hardly repeat. A repeat or two is a fault to report, not a feature. */
static bool looks_like_ids(const struct gs_table *t, size_t column)
{
    size_t repeats = 0, words = 0;

    if (gs_table_is_text(t, column))
        return true;
    for (size_t row = 0; row < t->sample_rows; row++) {
        const struct gs_field cell = gs_table_sample(t, row, column);
        size_t earlier = 0;
        int64_t whole;

        if (gs_field_is_number(cell) && cell.text[strspn(cell.text, "0123456789")] &&
            !(gs_field_whole(cell, &whole) && whole >= 0 && t->sample_rows > 4))
            return false;
        words += !gs_field_is_number(cell);
        while (earlier < row && strcmp(cell.text, gs_table_sample(t, earlier, column).text) != 0)
            earlier++;
        repeats += earlier < row;
    }
    return words < t->sample_rows && repeats <= (t->sample_rows + 5) / 10;
}

static bool is_listed(const struct plan *plan, size_t column)
{
    for (size_t i = 0; i < plan->width; i++)
        if (plan->features[i] == column)
            return true;
    return false;
}

static int pick(const struct gs_table *t, const char *option, const char *name, size_t *column,
                struct gs_err *err)
{
    size_t count;

    *column = GS_NO_COLUMN;
    return strcmp(name, "none") == 0 ? 0 : gs_table_select(t, option, name, column, 1, &count, err);
}

/* One column holds a class or a list of them; several hold a flag each. */
static int pick_labels(const struct gs_draft *d, const struct gs_table *t, struct plan *plan,
                       struct gs_err *err)
{
    size_t count;

    if (strcmp(d->p->label_column, "none") == 0)
        return 0;
    if (gs_table_select(t, "--label-column", d->p->label_column, plan->flags, t->columns, &count,
                        err) < 0)
        return -1;
    if (count == 1) {
        plan->label = plan->flags[0];
        return 0;
    }
    if (!d->p->multi_label)
        return gs_fail_usage(err, "--label-column names more than 1 column, which needs "
                                  "--multi-label");
    for (; plan->classes < count; plan->classes++) {
        const size_t c = plan->flags[plan->classes];

        if (plan->is_flag[c])
            return gs_fail_usage(err, "--label-column names column %zu twice", c + 1);
        plan->is_flag[c] = true;
    }
    return 0;
}

/* An option is meant for one table, but the other may have a column of the same name. */
static size_t namesake(const struct gs_table *t, const char *name)
{
    uint64_t number;

    if (!name || gs_field_digits(gs_field(name), &number))
        return GS_NO_COLUMN;
    return gs_table_find(t, gs_field(name));
}

static int plan_label(const struct gs_draft *d, const struct gs_table *t, bool is_labels,
                      struct plan *plan, struct gs_err *err)
{
    const char *wanted = d->p->label_column;

    plan->reads_labels = is_labels || !d->p->labels;
    if (wanted && plan->reads_labels)
        return pick_labels(d, t, plan, err);
    if ((plan->label = namesake(t, wanted)) != GS_NO_COLUMN)
        return 0;
    for (uint32_t c = 0; c < t->header.count; c++) {
        struct gs_field name = gs_field(gs_name(&t->header, c));
        bool coordinate = gs_field_among(name, "y") && namesake(t, "x") != GS_NO_COLUMN;

        if (!(gs_heading_meaning(name) & GS_MEANS_LABEL) || coordinate || is_listed(plan, c))
            continue;
        if (d->p->multi_label && is_labels && plan->label != GS_NO_COLUMN &&
            gs_draft_is_flags(d, t, c))
            continue;
        if (plan->label != GS_NO_COLUMN)
            return gs_fail(err, "%s: the labels may be '%s' or '%s'; give --label-column%s",
                           t->name, gs_name(&t->header, (uint32_t)plan->label), name.text,
                           is_labels ? "" : " and --feature-columns");
        plan->label = c;
    }
    return 0;
}

static int plan_id(struct gs_draft *d, const struct gs_table *t, bool is_labels, struct plan *plan,
                   struct gs_err *err)
{
    const char *wanted = d->p->id_column;
    size_t first = 0;

    if (wanted && d->nodes.state == GS_IDS_OPEN)
        return pick(t, "--id-column", wanted, &plan->id, err);
    if ((plan->id = namesake(t, wanted)) != GS_NO_COLUMN ||
        (plan->id = gs_table_find_meaning(t, GS_MEANS_ID)) != GS_NO_COLUMN)
        return 0;

    while (first == plan->index || first == plan->label ||
           (first < t->columns && plan->is_flag[first]))
        first++;
    /* Of labels, the last column that is left holds the labels themselves. */
    const bool spare =
        first + (is_labels && plan->label == GS_NO_COLUMN && !plan->classes) < t->columns &&
        !(d->p->multi_label && is_labels && gs_draft_is_flags(d, t, first));
    const size_t named = gs_table_find_meaning(t, GS_MEANS_SOME_ID);
    if (named != GS_NO_COLUMN && named != plan->label && !plan->is_flag[named] &&
        !is_listed(plan, named) && t->columns > 1 && looks_like_ids(t, named))
        plan->id = named;
    else if (spare && t->columns > 1 && !is_listed(plan, first) &&
             (is_labels || looks_like_ids(t, first)))
        plan->id = first;
    else
        plan->id = plan->index;
    if (!is_labels && plan->id != GS_NO_COLUMN) {
        d->guessed_ids = true;
        gs_draft_remark(d, "ids from column %zu of %s", plan->id + 1, t->name);
    }
    return 0;
}

static bool is_taken(const struct plan *plan, size_t column)
{
    return column == plan->id || column == plan->label || column == plan->index ||
           plan->is_flag[column];
}

static int plan_features(const struct gs_draft *d, const struct gs_table *t, struct plan *plan,
                         struct gs_err *err)
{
    const bool listed = plan->width > 0;
    const size_t candidates = listed ? plan->width : t->columns;

    plan->width = 0;
    for (size_t i = 0; i < candidates; i++) {
        size_t c = listed ? plan->features[i] : i;
        const char *name = t->header.count ? gs_name(&t->header, (uint32_t)c) : "";

        if (is_taken(plan, c))
            continue;
        if (!listed && gs_heading_meaning(gs_field(name)) & (GS_MEANS_SPLIT | GS_MEANS_ID))
            return gs_fail(err,
                           "%s: column %zu (%s) seems to be no feature; give --feature-columns",
                           t->name, c + 1, name);
        if (!listed && !d->by_position && gs_table_is_text(t, c))
            return gs_fail(err,
                           "%s: column %zu holds text, such as '%.*s'; give --label-column or "
                           "--feature-columns",
                           t->name, c + 1, GS_SHOW(gs_table_sample(t, t->sample_rows - 1, c)));
        plan->features[plan->width++] = c;
    }
    return 0;
}

/* Unless it was named, the label is the one column that is left. */
static int plan_remaining_label(const struct gs_table *t, struct plan *plan, struct gs_err *err)
{
    size_t left = 0, last = 0;

    if (plan->label != GS_NO_COLUMN)
        return 0;
    for (size_t c = 0; c < t->columns; c++)
        if (!is_taken(plan, c)) {
            left++;
            last = c;
        }
    if (left != 1)
        return gs_fail(err,
                       "%s: %zu columns might hold labels, and a node has one class; give "
                       "--label-column or --multi-label",
                       t->name, left);
    plan->label = last;
    return 0;
}

/* The columns that are left hold a flag each, unless one is headed as the labels and no other
 * looks like flags. */
static int plan_remaining_flags(const struct gs_draft *d, const struct gs_table *t,
                                struct plan *plan, struct gs_err *err)
{
    bool matrix = plan->label == GS_NO_COLUMN;
    size_t left = 0;

    for (size_t c = 0; c < t->columns; c++)
        if (c != plan->id && c != plan->index && !is_listed(plan, c)) {
            plan->flags[left++] = c;
            matrix = matrix || (c != plan->label && gs_draft_is_flags(d, t, c));
        }
    if (!matrix || left < 2)
        return 0;
    plan->label = GS_NO_COLUMN;
    for (; plan->classes < left; plan->classes++) {
        const size_t c = plan->flags[plan->classes];
        const char *name = t->header.count ? gs_name(&t->header, (uint32_t)c) : "";

        if (gs_heading_meaning(gs_field(name)) & (GS_MEANS_SPLIT | GS_MEANS_ID))
            return gs_fail(err, "%s: column %zu (%s) seems to be no class; give --label-column",
                           t->name, c + 1, name);
        plan->is_flag[c] = true;
    }
    return 0;
}

/* A network that is given its labels as features learns nothing else. */
static int check_no_feature(const struct gs_draft *d, const struct gs_table *t, size_t column,
                            const char *what, struct gs_err *err)
{
    const char *name = t->header.count ? gs_name(&t->header, (uint32_t)column) : "";

    if (*name && gs_names_find(&d->feature_headings, name, strlen(name)) != GS_NO_NAME)
        return gs_fail(err, "%s: the %s '%s' is a column of %s too; give --feature-columns",
                       t->name, what, name, d->node_file);
    return 0;
}

static int plan_targets(struct gs_draft *d, const struct gs_table *t, bool is_labels,
                        struct plan *plan, struct gs_err *err)
{
    const char delimiter = t->rows.delimiter;

    if (!d->p->label_column && (is_labels || plan->width > 0) &&
        plan_remaining_flags(d, t, plan, err) < 0)
        return -1;
    if (plan->classes == 0 && is_labels && t->columns > 1 && t->header.count == 0 &&
        !d->dialects[GS_ROLE_LABELS].delimiter && (delimiter == '|' || delimiter == ';'))
        return gs_fail(err,
                       "%s: '%c' may separate columns or classes; add a header, or give "
                       "--delimiter",
                       t->name, delimiter);
    if (plan->classes == 0)
        return 0;
    for (size_t i = 0; i < plan->classes; i++)
        if (check_no_feature(d, t, plan->flags[i], "class", err) < 0)
            return -1;
    return gs_draft_flag_columns(d, t, plan->flags, plan->classes, err);
}

/* The labels may come in a later file, and must not turn out to be among these features. */
static int keep_feature_headings(struct gs_draft *d, const struct gs_table *t,
                                 const struct plan *plan, struct gs_err *err)
{
    uint32_t number;

    for (size_t i = 0; t->header.count && i < plan->width; i++) {
        const struct gs_field name = gs_field(gs_name(&t->header, (uint32_t)plan->features[i]));

        if (!gs_field_is_number(name) &&
            gs_names_intern(&d->feature_headings, name.text, name.length, &number, err) < 0)
            return -1;
    }
    return 0;
}

static int make_plan(struct gs_draft *d, const struct gs_table *t, bool is_labels,
                     struct plan *plan, struct gs_err *err)
{
    const char *list = is_labels ? NULL : d->p->feature_columns;

    if (t->sample_rows == 0)
        return gs_fail(err, "%s: has no rows", t->name);
    if (t->numbered)
        return gs_fail(err,
                       "%s: the first row, 0, 1, 2, ..., may be data or column names; give "
                       "--header or --no-header",
                       t->name);
    if (!(plan->features = gs_alloc(t->columns, sizeof *plan->features, err)) ||
        !(plan->flags = gs_alloc(t->columns, sizeof *plan->flags, err)) ||
        !(plan->is_flag = gs_zalloc(t->columns, sizeof *plan->is_flag, err)) ||
        (list && gs_table_select(t, "--feature-columns", list, plan->features, t->columns,
                                 &plan->width, err) < 0))
        return -1;
    if (gs_table_find_meaning(t, GS_MEANS_INDEX) == 0 && t->columns > 1)
        plan->index = 0;
    plan->reads_labels = is_labels;
    if (!d->by_position &&
        (plan_label(d, t, is_labels, plan, err) < 0 || plan_id(d, t, is_labels, plan, err) < 0))
        return -1;
    if (plan->id != GS_NO_COLUMN && (plan->id == plan->label || plan->is_flag[plan->id]))
        return gs_fail(err, "%s: column %zu cannot hold both ids and labels; give --id-column",
                       t->name, plan->id + 1);
    if (d->p->multi_label && plan->reads_labels && plan_targets(d, t, is_labels, plan, err) < 0)
        return -1;
    if (is_labels && !plan->classes && plan_remaining_label(t, plan, err) < 0)
        return -1;
    if (is_labels)
        return plan->classes ? 0 : check_no_feature(d, t, plan->label, "label", err);
    if (plan->label != GS_NO_COLUMN && !d->p->label_column)
        gs_draft_remark(d, "column '%s' holds labels, not a feature",
                        gs_name(&t->header, (uint32_t)plan->label));
    plan->reads_labels = plan->reads_labels && (plan->label != GS_NO_COLUMN || plan->classes);
    if (plan_features(d, t, plan, err) < 0)
        return -1;
    return list ? 0 : keep_feature_headings(d, t, plan, err);
}

static int read_row(struct gs_draft *d, const struct gs_table *t, const struct plan *plan,
                    bool is_labels, uint32_t row, struct gs_err *err)
{
    uint32_t node = row;

    if (row == GS_MAX_NODES)
        return gs_table_fail(t, err, "more than %d nodes", GS_MAX_NODES);
    if (plan->id != GS_NO_COLUMN && gs_draft_node_in(d, t, plan->id, &node, err) < 0)
        return -1;
    if (!is_labels && node != row)
        return gs_table_fail(t, err, "a second row for node '%.*s'%s",
                             GS_SHOW(gs_table_field(t, plan->id)),
                             d->guessed_ids ? "; if these are no ids, give --id-column none" : "");
    if (gs_table_reals(t, plan->features, plan->width, d->features.row, err) < 0)
        return -1;
    if (plan->width > 0 && gs_feature_rows_put(&d->features, err) < 0)
        return gs_table_blame(t, err);
    if (plan->reads_labels &&
        (plan->classes ? gs_draft_flag_row(d, node, t, plan->flags, err)
                       : gs_draft_label(d, node, gs_table_field(t, plan->label), err)) < 0)
        return gs_table_blame(t, err);
    return 0;
}

static int read_rows(struct gs_draft *d, struct gs_table *t, const struct plan *plan,
                     bool is_labels, struct gs_err *err)
{
    /* With nothing to count against, a gap in a lone column of labels could shift them unseen. */
    const bool unchecked = is_labels && plan->id == GS_NO_COLUMN && d->nodes.state == GS_IDS_OPEN;
    uint64_t skipped_at_top = 0;
    uint32_t rows = 0;
    int rc;

    if (!is_labels && gs_feature_rows_start(&d->features, d->nodes.count, plan->width, err) < 0)
        return gs_fail_in(err, t->name);
    for (; (rc = gs_table_next(t, err)) > 0; rows++) {
        if (rows == 0)
            skipped_at_top = t->skipped;
        if (unchecked && t->skipped > skipped_at_top)
            return gs_table_fail(t, err, "a gap above this row; write nan for a missing label");
        if (read_row(d, t, plan, is_labels, rows, err) < 0)
            return -1;
    }
    d->skipped += t->skipped;
    if (rc < 0 || plan->id == GS_NO_COLUMN)
        return rc < 0 ? -1 : gs_draft_rows(d, rows, t->name, err);
    return is_labels ? 0 : gs_draft_close_nodes(d, t->name, err);
}

/* A first row of words, whose label no other node shares, may well have been a header. */
static int check_first_label(const struct gs_draft *d, const struct gs_table *t, struct gs_err *err)
{
    if (gs_draft_shares_first_class(d))
        return 0;
    for (uint32_t v = 1; !d->p->multi_label && v < d->n_labels; v++)
        if (d->labels.at[v] == d->labels.at[0])
            return 0;
    return gs_fail(err,
                   "%s: the first row may be data or column names; give --header or --no-header",
                   t->name);
}

static int read_table(struct gs_draft *d, struct gs_stream *in, enum gs_role role,
                      struct gs_err *err)
{
    const bool is_labels = role == GS_ROLE_LABELS, first_file = d->nodes.state == GS_IDS_OPEN;
    struct plan plan = { .id = GS_NO_COLUMN, .label = GS_NO_COLUMN, .index = GS_NO_COLUMN };
    struct gs_table t;
    int rc = -1;

    if (gs_table_open(&t, in, &d->dialects[role], err) == 0 &&
        make_plan(d, &t, is_labels, &plan, err) == 0)
        rc = read_rows(d, &t, &plan, is_labels, err);
    if (rc == 0 && t.doubtful && first_file && plan.reads_labels)
        rc = check_first_label(d, &t, err);
    free(plan.features);
    free(plan.flags);
    free(plan.is_flag);
    gs_table_close(&t);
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

static int read_feature_array(struct gs_draft *d, struct gs_npy *a, struct gs_err *err)
{
    if (d->p->feature_columns || (d->p->label_column && !d->p->labels) ||
        (d->p->id_column && !d->p->labels && strcmp(d->p->id_column, "none") != 0))
        return gs_fail_usage(err, "%s: an array is read whole; only tables have columns to choose",
                             a->name);
    if (a->kind != 'O' && (a->dims < 1 || a->dims > 2 || a->shape[1] > GS_MAX_WIDTH))
        return gs_fail(err, "%s: has shape %s; features are nodes x up to %d values", a->name,
                       a->shape_text, GS_MAX_WIDTH);
    if (a->kind == 'O') /* this says what to do with a pickle */
        return gs_npy_floats(a, NULL, 1, err);
    if (gs_draft_rows(d, a->shape[0], a->name, err) < 0)
        return -1;
    if (gs_feature_rows_start(&d->features, a->shape[0], a->shape[1], err) < 0)
        return gs_fail_in(err, a->name);
    if (a->fortran)
        return read_feature_columns(&d->features, a, err);
    for (uint64_t v = 0; a->count > 0 && v < a->shape[0]; v++)
        if (gs_npy_floats(a, d->features.row, a->shape[1], err) < 0 ||
            gs_feature_rows_put(&d->features, err) < 0)
            return -1;
    return 0;
}

static int read_label_array(struct gs_draft *d, struct gs_npy *a, struct gs_err *err)
{
    struct gs_field label;

    if (d->p->multi_label && d->p->label_column)
        return gs_fail_usage(err, "%s: an array is read whole; only tables have columns to choose",
                             a->name);
    if (d->p->multi_label && a->dims == 2 && a->shape[1] != 1)
        return gs_draft_flag_array(d, a, err);
    if (d->p->multi_label && a->dims > 2)
        return gs_fail(err, "%s: has shape %s; labels are nodes x classes", a->name, a->shape_text);
    if (a->count != a->shape[0] && a->count != a->shape[1])
        return gs_fail(err,
                       "%s: has shape %s, but a node has one class; give --multi-label, or "
                       "if one-hot, take argmax",
                       a->name, a->shape_text);
    for (uint32_t v = 0; v < gs_min(a->count, GS_MAX_NODES); v++) {
        if (gs_npy_text(a, &label, err) < 0)
            return -1;
        if (gs_draft_label(d, v, label, err) < 0) {
            gs_err_prefix(err, "%s: row %" PRIu32 " (from 0)", a->name, v);
            return -1;
        }
    }
    return gs_draft_rows(d, a->count, a->name, err);
}

static int read_nodes(struct gs_draft *d, struct gs_stream *in, enum gs_role role,
                      struct gs_err *err)
{
    struct gs_npy a;

    if (gs_stream_content(in) != GS_NPY)
        return read_table(d, in, role, err);
    int rc = gs_npy_open(&a, in, err);
    if (rc == 0)
        rc = role == GS_ROLE_LABELS ? read_label_array(d, &a, err) : read_feature_array(d, &a, err);
    gs_npy_close(&a);
    return rc;
}

int gs_draft_features(struct gs_draft *d, struct gs_stream *in, struct gs_err *err)
{
    return read_nodes(d, in, GS_ROLE_FEATURES, err);
}

int gs_draft_labels(struct gs_draft *d, struct gs_stream *in, struct gs_err *err)
{
    return read_nodes(d, in, GS_ROLE_LABELS, err);
}
