#include "import/columns/roles.h"

bool gs_parse_flag(struct gs_field field, bool *set)
{
    int64_t integer;

    if (gs_field_integer(field, &integer)) {
        *set = integer == 1;
        return integer == 0 || integer == 1;
    }
    *set = gs_field_among(field, "true");
    return *set || gs_field_among(field, "false");
}

bool gs_column_is_flags(const struct gs_table *t, size_t column)
{
    const size_t first = t->doubtful; /* it may be a header */
    bool set;

    for (size_t row = first; row < t->sample_rows; row++) {
        const struct gs_field cell = gs_table_sample(t, row, column);

        if (!gs_parse_flag(cell, &set) && !gs_field_is_missing(cell) && !gs_field_among(cell, "-1"))
            return false;
    }
    return t->sample_rows > first;
}

enum gs_split gs_split_of_word(struct gs_field word)
{
    return gs_field_among(word, "train,training")             ? GS_TRAIN
           : gs_field_among(word, "val,valid,validation,dev") ? GS_VALID
           : gs_field_among(word, "test,testing")             ? GS_TEST
                                                              : GS_SPLITS;
}

static unsigned meaning_of(const struct gs_table *t, size_t column)
{
    return t->header.count ? gs_column_meaning(gs_field(gs_column_name(t, column))) : 0;
}

bool gs_column_has_no_role(size_t column, const void *roles)
{
    return ((const struct gs_roles *)roles)->of[column] == GS_NO_ROLE;
}

void gs_roles_set(struct gs_roles *r, size_t column, enum gs_column_role role)
{
    r->of[column] = role;
    if (role == GS_ROLE_KEY)
        r->key = column;
    if (role == GS_ROLE_LABEL)
        r->labels[r->n_labels++] = column;
    if (role == GS_ROLE_FEATURE)
        r->listed[r->n_listed++] = column;
}

int gs_roles_assign(struct gs_roles *r, enum gs_column_role role, const char *option,
                    const char *list, struct gs_err *err)
{
    const struct gs_table *t = r->table;
    size_t count = 0, *columns = gs_alloc(t->columns, sizeof *columns, err);
    int rc = !columns ? -1
             : !list || strcmp(list, "none") == 0
                 ? 0
                 : gs_table_select(t, option, list, columns, role == GS_ROLE_KEY ? 1 : t->columns,
                                   &count, err);

    if (rc == 0 && count > 1 && role == GS_ROLE_LABEL && !gs_wants_targets(r->options))
        rc = gs_fail_usage(
            err, "%s names more than 1 column, which needs --regression or --multi-label", option);
    for (size_t i = 0; rc == 0 && i < count; i++)
        if (r->of[columns[i]] == role)
            rc = gs_fail_usage(err, "%s names column %zu twice", option, columns[i] + 1);
        else if (r->of[columns[i]] == GS_ROLE_LABEL || r->of[columns[i]] == GS_ROLE_KEY)
            rc = gs_fail(err, "%s: column %zu cannot hold both ids and labels; see %s", t->name,
                         columns[i] + 1, option);
        else
            gs_roles_set(r, columns[i], role);
    free(columns);
    return rc;
}

static int ignore(struct gs_roles *r, enum gs_table_use use, struct gs_err *err)
{
    const char *list = r->options->ignored;

    if (gs_roles_assign(r, GS_ROLE_IGNORED, "--ignore-columns", list, err) == 0)
        return 0;
    for (uint32_t c = 0; use == GS_LATER_FEATURES && c < r->table->header.count; c++)
        if (gs_field_among(gs_field(gs_column_name(r->table, c)), list))
            r->of[c] = GS_ROLE_IGNORED;
    return use == GS_LATER_FEATURES ? 0 : -1;
}

int gs_roles_init(struct gs_roles *r, const struct gs_table *t, const struct gs_column_options *o,
                  enum gs_table_use use, struct gs_err *err)
{
    *r = (struct gs_roles){ .table = t, .options = o, .key = GS_NO_COLUMN };
    for (enum gs_split set = 0; set < GS_SPLITS; set++)
        r->sets[set] = GS_NO_COLUMN;
    if (t->sample_rows == 0)
        return gs_fail(err, "%s: has no rows", t->name);
    if (t->numbered)
        return gs_fail(err,
                       "%s: the first row, 0, 1, 2, ..., may be data or column names; give "
                       "--header or --no-header",
                       t->name);
    if (!(r->of = gs_zalloc(t->columns, sizeof *r->of, err)) ||
        !(r->listed = gs_alloc(t->columns, sizeof *r->listed, err)) ||
        !(r->labels = gs_alloc(t->columns, sizeof *r->labels, err)) ||
        (use != GS_NO_FEATURES &&
         (gs_roles_assign(r, GS_ROLE_FEATURE, "--feature-columns", o->features, err) < 0 ||
          ignore(r, use, err) < 0)))
        return -1;
    for (size_t c = 0; c + 1 < t->columns && meaning_of(t, c) & GS_MEANS_INDEX; c++)
        r->of[c] = GS_ROLE_INDEX;
    return 0;
}

void gs_roles_free(struct gs_roles *r)
{
    GS_FREE(r->of, r->listed, r->labels);
}

/* Beside x, y is a coordinate. Among the flags of classes, one may be called "class". */
int gs_roles_find_label(struct gs_roles *r, struct gs_err *err)
{
    const struct gs_table *t = r->table;
    const size_t x = t->header.count ? gs_table_find(t, gs_field("x")) : GS_NO_COLUMN;
    const bool has_x = x != GS_NO_COLUMN && gs_field_vector(gs_table_sample(t, 0, x), NULL, 0) < 3;

    for (size_t c = 0; c < t->columns; c++) {
        if (r->of[c] != GS_NO_ROLE || !(meaning_of(t, c) & GS_MEANS_LABEL) ||
            (has_x && gs_field_among(gs_field(gs_column_name(t, c)), "y")) ||
            (r->options->multi_label && r->n_labels && gs_column_is_flags(t, c)))
            continue;
        if (r->n_labels)
            return gs_fail(err, "%s: the labels may be '%s' or '%s'; give --label-column", t->name,
                           gs_column_name(t, r->labels[0]), gs_column_name(t, c));
        gs_roles_set(r, c, GS_ROLE_LABEL);
    }
    return 0;
}

int gs_roles_rest_are_labels(struct gs_roles *r, struct gs_err *err)
{
    const struct gs_table *t = r->table;
    bool takes_rest = r->n_labels == 0;

    for (size_t c = 0; r->options->multi_label && c < t->columns; c++)
        takes_rest |= r->of[c] == GS_NO_ROLE && gs_column_is_flags(t, c);
    if (!takes_rest)
        return 0;
    r->n_labels = 0;
    for (size_t c = 0; c < t->columns; c++)
        if (r->of[c] == GS_NO_ROLE || r->of[c] == GS_ROLE_LABEL)
            gs_roles_set(r, c, GS_ROLE_LABEL);
    if (r->n_labels == 0 || (r->n_labels > 1 && !gs_wants_targets(r->options)))
        return gs_fail(err,
                       "%s: %zu columns might hold labels; give --label-column, --multi-label "
                       "or --regression",
                       t->name, r->n_labels);
    for (size_t i = 0; r->n_labels > 1 && i < r->n_labels; i++)
        if (meaning_of(t, r->labels[i]) & (GS_MEANS_SPLIT | GS_MEANS_ID))
            return gs_fail(err, "%s: column %zu (%s) seems to be no class; give --label-column",
                           t->name, r->labels[i] + 1, gs_column_name(t, r->labels[i]));
    return 0;
}

static size_t find_free(const struct gs_roles *r, const char *words)
{
    const size_t c = gs_column_find(&r->table->header, r->table->header.count, words);

    return c != GS_NO_COLUMN && r->of[c] == GS_NO_ROLE ? c : GS_NO_COLUMN;
}

/* A lone "valid" or "test" is more likely a property of the row. */
int gs_roles_find_sets(struct gs_roles *r, struct gs_err *err)
{
    const struct gs_table *t = r->table;
    const size_t words = find_free(r, "split,set,subset,partition");
    const size_t train = find_free(r, "trainmask,istrain");
    const bool bare = find_free(r, "train") != GS_NO_COLUMN && find_free(r, "test") != GS_NO_COLUMN;
    bool spelt = false;

    for (size_t row = 0; words != GS_NO_COLUMN && row < t->sample_rows; row++)
        spelt |= gs_split_of_word(gs_table_sample(t, row, words)) != GS_SPLITS;
    if (!spelt && words != GS_NO_COLUMN && meaning_of(t, words) & GS_MEANS_SPLIT)
        return gs_fail(err,
                       "%s: the column split should say train, valid or test; see "
                       "--ignore-columns and --feature-columns",
                       t->name);
    r->sets[GS_UNSPLIT] = spelt ? words : GS_NO_COLUMN;
    r->sets[GS_TRAIN] = bare ? find_free(r, "train") : train;
    r->sets[GS_VALID] = find_free(r, bare ? "val,valid" : "valmask,validmask");
    r->sets[GS_TEST] = find_free(r, bare ? "test" : "testmask,istest");
    for (enum gs_split set = 0; set < GS_SPLITS; set++)
        if (r->sets[set] != GS_NO_COLUMN) {
            r->of[r->sets[set]] = GS_ROLE_SET;
            r->has_sets = true;
        }
    return 0;
}

int gs_roles_read_set(const struct gs_roles *r, enum gs_split *found, struct gs_err *err)
{
    *found = GS_UNSPLIT;
    if (r->sets[GS_UNSPLIT] != GS_NO_COLUMN) {
        const struct gs_field word = gs_table_field(r->table, r->sets[GS_UNSPLIT]);

        if (!gs_field_is_missing(word) && (*found = gs_split_of_word(word)) == GS_SPLITS)
            return gs_fail(err, "'%.*s' is not train, valid, test or empty", GS_SHOW(word));
    }
    for (enum gs_split set = GS_TRAIN; set < GS_SPLITS; set++) {
        bool member = false;

        if (r->sets[set] != GS_NO_COLUMN &&
            !gs_parse_flag(gs_table_field(r->table, r->sets[set]), &member))
            return gs_fail(err, "'%.*s' in the mask %s is not true, false, 0 or 1",
                           GS_SHOW(gs_table_field(r->table, r->sets[set])),
                           gs_column_name(r->table, r->sets[set]));
        if (member && *found != GS_UNSPLIT && *found != set)
            return gs_fail(err, "the row is in both the %s and the %s set, which must not overlap",
                           gs_split_name(*found), gs_split_name(set));
        *found = member ? set : *found;
    }
    return 0;
}
