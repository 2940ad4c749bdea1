#include "formats/matrix.h"

#include <inttypes.h>
#include <math.h>

#include "formats/draft_targets.h"

/* Features that came with ids are joined by them, and not by their order. */
static bool joins_by_id(const struct gs_draft_matrix *m)
{
    return m->role == GS_ROLE_EDGES && m->draft->nodes.state == GS_IDS_CLOSED;
}

int gs_matrix_start(struct gs_draft_matrix *m, struct gs_err *err)
{
    struct gs_draft *d = m->draft;

    if (m->role == GS_ROLE_EDGES && m->rows != m->columns)
        return gs_fail(err, "%s: is %" PRIu64 " x %" PRIu64 ", but an adjacency matrix is square",
                       m->name, m->rows, m->columns);
    if (m->role == GS_ROLE_SETS || (m->role == GS_ROLE_LABELS && !d->p->multi_label))
        return gs_fail(err, "%s: is a matrix, but %s", m->name,
                       m->role == GS_ROLE_SETS ? "a set is a list of ids or a mask"
                                               : "a node has one class; give --multi-label");
    if (joins_by_id(m) && m->rows != d->nodes.count)
        return gs_fail(err, "%s: has %" PRIu64 " nodes, and %s has %" PRIu32, m->name, m->rows,
                       d->node_file, d->nodes.count);
    if (!joins_by_id(m) && gs_draft_rows(d, m->rows, m->name, err) < 0)
        return -1;
    if (m->role == GS_ROLE_FEATURES &&
        gs_feature_rows_start(&d->features, m->rows, m->columns, err) < 0)
        return gs_fail_in(err, m->name);
    if (m->role != GS_ROLE_LABELS)
        return 0;
    int rc = gs_draft_flag_width(d, m->columns, m->name, err);

    for (uint32_t v = 0; rc == 0 && v < m->rows; v++) /* an empty row is zeros */
        rc = gs_draft_flag(d, v, 0, false, err);
    return rc;
}

static int node_of(const struct gs_draft_matrix *m, uint64_t index, uint32_t *node,
                   struct gs_err *err)
{
    struct gs_draft *d = m->draft;
    const int64_t id = (int64_t)index + d->p->first_id;

    *node = (uint32_t)index;
    if (joins_by_id(m) && gs_ids_integer(&d->nodes, id, node, err) < 0)
        return -1;
    if (*node == GS_NO_NAME)
        return gs_fail(err, "node %" PRId64 " has no row in %s; see --first-id", id, d->node_file);
    return 0;
}

/* Put the rows before `row`, and add the entry to that one. */
static int add_feature(struct gs_feature_rows *f, struct gs_entry entry, struct gs_err *err)
{
    while (f->count < entry.row)
        if (gs_feature_rows_put(f, err) < 0)
            return -1;
    if (!isfinite(f->row[entry.column] += entry.value))
        return gs_fail(err, "row %" PRIu32 " (from 0) overflows float32", entry.row);
    return 0;
}

int gs_matrix_add(struct gs_draft_matrix *m, uint64_t row, uint64_t column, float value,
                  struct gs_err *err)
{
    const struct gs_entry entry = { (uint32_t)row, (uint32_t)column, value };
    uint32_t source, target;

    if (row >= m->rows || column >= m->columns)
        return gs_fail(err, "an entry lies outside the matrix of %" PRIu64 " x %" PRIu64, m->rows,
                       m->columns);
    if (value == 0)
        return 0;
    if (m->role == GS_ROLE_EDGES)
        return node_of(m, row, &source, err) < 0 || node_of(m, column, &target, err) < 0
                   ? -1
                   : gs_draft_edge(m->draft, source, target, err);
    if (m->role == GS_ROLE_LABELS)
        return value == 1 ? gs_draft_flag(m->draft, entry.row, entry.column, true, err)
                          : gs_fail(err, "row %" PRIu64 " (from 0) holds %g, which is not 0 or 1",
                                    row, value);
    if (m->by_row)
        return add_feature(&m->draft->features, entry, err);
    if (gs_grow(&m->waiting, m->n_waiting + 1, err) < 0)
        return -1;
    m->waiting.at[m->n_waiting++] = entry;
    return 0;
}

/* By value too, so that sums do not depend on the sort. */
static int compare_entries(const void *left, const void *right)
{
    const struct gs_entry *a = left, *b = right;

    return a->row != b->row ? (a->row > b->row) - (a->row < b->row)
                            : (a->value > b->value) - (a->value < b->value);
}

static int finish_features(struct gs_draft_matrix *m, struct gs_err *err)
{
    struct gs_feature_rows *f = &m->draft->features;
    int rc = 0;

    if (m->n_waiting > 0)
        qsort(m->waiting.at, m->n_waiting, sizeof *m->waiting.at, compare_entries);
    for (size_t i = 0; rc == 0 && i < m->n_waiting; i++)
        rc = add_feature(f, m->waiting.at[i], err);
    while (rc == 0 && f->width > 0 && f->count < m->rows)
        rc = gs_feature_rows_put(f, err);
    return rc < 0 ? gs_fail_in(err, m->name) : 0;
}

int gs_matrix_end(struct gs_draft_matrix *m, int rc, struct gs_err *err)
{
    if (rc == 0 && m->role == GS_ROLE_FEATURES)
        rc = finish_features(m, err);
    free(m->waiting.at);
    return rc;
}
