/* Central data in a table. */
#include <inttypes.h>

#include "base/message.h"
#include "import/clients/formats.h"
#include "import/columns/targets.h"

struct reader {
    struct gs_central *central;
    struct gs_staged_columns *columns;
    struct gs_table table;
    struct gs_roles roles;
    enum gs_contents contents;
    float *targets; /* of the present row */
    uint64_t skipped;
};

static int plan_labels(struct reader *r, struct gs_err *err)
{
    const struct gs_pack_clients_params *p = r->central->p;
    struct gs_roles *roles = &r->roles;
    const bool alone = r->contents == GS_HAS_LABELS;

    if (gs_roles_assign(roles, GS_ROLE_LABEL, "--label-column", p->columns.labels, err) < 0 ||
        gs_roles_assign(roles, GS_ROLE_KEY, "--client-column", p->client_column, err) < 0 ||
        (!p->columns.labels && (gs_roles_find_label(roles, err) < 0 ||
                                (alone && gs_roles_rest_are_labels(roles, err) < 0))))
        return -1;
    if (roles->n_labels)
        return 0;
    return gs_fail(err,
                   "%s: %s. To score new rows, add a column of labels with any one that the model "
                   "knows, and read geval's --predictions",
                   r->table.name,
                   p->columns.labels ? "the samples in a table need labels"
                                     : "no column is called label; give --label-column");
}

/* Later tables have their targets put in the order of the first. */
static int plan_targets(struct reader *r, struct gs_err *err)
{
    struct gs_names *known = &r->columns->target_names;
    struct gs_roles *roles = &r->roles;

    r->central->n_targets = (uint32_t)roles->n_labels;
    if (!(r->targets = gs_alloc(roles->n_labels, sizeof *r->targets, err)))
        return -1;
    if (known->count == 0)
        return gs_label_column_names(known, roles, err);
    if (gs_names_index(&r->table.header, err) < 0)
        return -1;
    for (uint32_t i = 0; r->table.header.count && i < gs_min(known->count, roles->n_labels); i++) {
        const uint32_t column = gs_names_get(&r->table.header, gs_name(known, i));

        if (column == GS_NO_NAME || roles->of[column] != GS_ROLE_LABEL)
            return gs_fail(err,
                           "%s: its labels lack the column '%s' of the first table; give "
                           "--label-column by name",
                           r->table.name, gs_name(known, i));
        roles->labels[i] = column;
    }
    return 0;
}

static int plan(struct reader *r, struct gs_err *err)
{
    struct gs_central *c = r->central;
    const struct gs_column_options *o = &c->p->columns;
    struct gs_feature_coder *coder = &r->columns->coder;
    const enum gs_table_use use = !(r->contents & GS_HAS_SAMPLES) ? GS_NO_FEATURES
                                  : coder->count                  ? GS_LATER_FEATURES
                                                                  : GS_FIRST_FEATURES;

    if (gs_roles_init(&r->roles, &r->table, o, use, err) < 0 ||
        gs_roles_find_sets(&r->roles, err) < 0)
        return -1;
    if (r->contents & GS_HAS_LABELS
            ? plan_labels(r, err) < 0 ||
                  ((o->regression || r->roles.n_labels > 1) && plan_targets(r, err) < 0)
            : gs_roles_find_label(&r->roles, err) < 0)
        return -1;
    r->roles.has_sets &= c->split == GS_TRAIN && !c->p->split_ratio && !c->sets.at;
    if ((c->p->skip_gaps || c->p->skip_unlabelled) &&
        r->contents != (GS_HAS_SAMPLES | GS_HAS_LABELS))
        return gs_fail_usage(err,
                             "%s: rows can be skipped only where one table has samples and labels",
                             r->table.name);
    if (use == GS_NO_FEATURES)
        return 0;
    return gs_feature_coder_bind(coder, &r->roles, c->split == GS_TRAIN, err) < 0
               ? -1
               : gs_central_set_shape(c, r->table.name, 2, (uint64_t[]){ 0, coder->width }, err);
}

static int read_labels(struct reader *r, struct gs_err *err)
{
    struct gs_central *c = r->central;
    const struct gs_table *t = &r->table;

    if (r->roles.key != GS_NO_COLUMN && gs_table_field(t, r->roles.key).length == 0)
        return gs_fail(err, "a sample has no client");
    if (r->roles.key != GS_NO_COLUMN && (gs_grow(&c->owners, c->labelled + 1, err) < 0 ||
                                         gs_ids_text(&c->clients, gs_table_field(t, r->roles.key),
                                                     &c->owners.at[c->labelled], err) < 0))
        return -1;
    if (!r->targets)
        return gs_central_add_label(c, gs_table_field(t, r->roles.labels[0]), err);
    for (size_t i = 0; i < r->roles.n_labels; i++)
        if (gs_parse_target(t, gs_table_field(t, r->roles.labels[i]), &r->targets[i], err) < 0)
            return -1;
    return gs_central_add_targets(c, r->targets, err);
}

static bool lacks_label(const struct reader *r)
{
    for (size_t i = 0; i < r->roles.n_labels; i++) {
        const struct gs_field cell = gs_table_field(&r->table, r->roles.labels[i]);

        if (r->targets ? gs_field_is_missing(cell) : gs_label_is_missing(cell))
            return true;
    }
    return false;
}

static int read_row(struct reader *r, uint64_t row, struct gs_err *err)
{
    struct gs_central *c = r->central;
    const struct gs_table *t = &r->table;
    const bool unlabelled = r->contents & GS_HAS_LABELS && lacks_label(r);
    enum gs_split set;

    if ((unlabelled && (c->p->skip_unlabelled || c->p->skip_gaps)) ||
        (c->p->skip_gaps && gs_feature_coder_has_gap(&r->columns->coder, t))) {
        r->skipped++;
        return 0;
    }
    if (unlabelled && r->contents & GS_HAS_SAMPLES)
        return gs_table_fail(t, err, "a sample has no label; mend it, or give --skip-unlabelled");
    if (r->contents & GS_HAS_SAMPLES &&
        (gs_feature_coder_read(&r->columns->coder, t, c->row.at, err) < 0 ||
         gs_central_add_row(c, err) < 0))
        return -1;
    if ((r->contents & GS_HAS_LABELS && read_labels(r, err) < 0) ||
        (r->roles.has_sets &&
         (gs_roles_read_set(&r->roles, &set, err) < 0 || gs_grow(&c->sets, row + 1, err) < 0)))
        return gs_table_blame(t, err);
    if (r->roles.has_sets)
        c->sets.at[row] = (uint8_t)set;
    return 0;
}

static int read_table(struct gs_central *c, struct gs_stream *in, enum gs_contents contents,
                      struct gs_err *err)
{
    const struct gs_pack_clients_params *p = c->p;
    struct gs_dialect dialect = { .decimal = "\0.,"[p->decimal],
                                  .header = p->header      ? GS_YES
                                            : p->no_header ? GS_NO
                                                           : GS_DETECT,
                                  .comments = p->comments,
                                  .no_quotes = p->no_quotes };
    struct reader r = { .central = c, .columns = c->splits->columns, .contents = contents };

    if (p->delimiter && gs_dialect_delimiter(&dialect, p->delimiter, err) < 0)
        return -1;
    gs_dialect_expect(&dialect, &p->columns, p->client_column);

    int rc = gs_table_open(&r.table, in, &dialect, err) < 0 ? -1 : plan(&r, err);

    while (rc == 0 && (rc = gs_table_next(&r.table, err)) > 0)
        rc = read_row(&r, r.table.data_rows - 1 - r.skipped, err);
    if (rc == 0 && r.skipped)
        gs_note("%s: skipped %" PRIu64 " rows with gaps", r.table.name, r.skipped);
    if (rc == 0 && contents & GS_HAS_LABELS && c->split == GS_TRAIN && !p->columns.multi_label &&
        !p->columns.classify)
        rc = gs_check_class_count(&r.columns->classes, c->labelled, r.table.name, err);
    free(r.targets);
    gs_roles_free(&r.roles);
    gs_table_close(&r.table);
    return rc;
}

const struct gs_clients_format gs_clients_table = { .content = GS_TEXT,
                                                    .read_central = read_table };
