#include "import/columns/features.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/message.h"
#include "import/columns/column.h"

enum { MAX_STAGED = 1 << 24, LIST_SIZE = 160 };

/* Of one staged value over the training rows, by Welford's update. */
struct gs_statistics {
    double count, mean, squares;
    bool varies; /* it has been something other than 0 and 1 */
};

/* Names for a message. Zeroed, it is empty. */
struct list {
    char text[LIST_SIZE + sizeof ", ..."];
    uint32_t count;
    bool full;
};

static void list_add(struct list *l, const struct gs_feature_coder *f, uint32_t column)
{
    const size_t used = strlen(l->text);
    char name[72];

    if (f->names.count)
        snprintf(name, sizeof name, "'%.60s'", gs_name(&f->names, column));
    else
        snprintf(name, sizeof name, "column %zu", f->columns.at[column].place + 1);
    const bool fits = used + strlen(", ") + strlen(name) < LIST_SIZE;

    if (!l->full)
        snprintf(l->text + used, sizeof l->text - used, "%s%s", used ? ", " : "",
                 fits ? name : "...");
    l->full |= !fits;
    l->count++;
}

/* The header's names made distinct, as pandas does: a second "x" is "x.1". */
static int distinct_names(struct gs_names *names, const struct gs_table *t, struct gs_err *err)
{
    for (uint32_t c = 0, number = 0; c < t->header.count; c++)
        for (uint32_t copy = 0; names->count == c; copy++) {
            const char *name = gs_name(&t->header, c);
            char *text = copy || !*name ? gs_format(err, "%s.%" PRIu32, name, copy ? copy : c + 1)
                                        : gs_strdup(name, err);
            const int rc = text ? gs_names_intern(names, text, strlen(text), &number, err) : -1;

            free(text);
            if (rc < 0)
                return -1;
        }
    return 0;
}

static int add_column(struct gs_feature_coder *f, struct gs_input_column column, struct gs_err *err)
{
    if (column.width > MAX_STAGED - f->width)
        return gs_fail(err, "a row has more than %d features", MAX_STAGED);
    if (gs_grow(&f->columns, f->count + (size_t)1, err) < 0)
        return -1;
    column.first = f->width;
    f->width += column.width;
    f->columns.at[f->count++] = column;
    return 0;
}

static int allocate_statistics(struct gs_feature_coder *f, struct gs_err *err)
{
    return (f->statistics = gs_zalloc(f->width, sizeof *f->statistics, err)) ? 0 : -1;
}

/* pandas saves an array under the header 0, 1, 2, ... */
static bool header_is_numbers(const struct gs_table *t, const size_t *places, size_t count)
{
    uint64_t value;

    for (size_t i = 0; i < count; i++)
        if (!gs_field_digits(gs_field(gs_column_name(t, places[i])), &value) || value != i)
            return false;
    return true;
}

static size_t choose_places(const struct gs_roles *r, size_t *places)
{
    const bool listed = r->options->features != NULL;
    size_t count = 0;

    for (size_t i = 0; i < (listed ? r->n_listed : r->table->columns); i++) {
        const size_t c = listed ? r->listed[i] : i;

        if (r->of[c] == (listed ? GS_ROLE_FEATURE : GS_NO_ROLE))
            places[count++] = c;
    }
    return count;
}

static int define_columns(struct gs_feature_coder *f, const struct gs_table *t,
                          const struct gs_names *names, const size_t *places, size_t count,
                          struct gs_err *err)
{
    const struct gs_column_options *o = f->options;
    struct gs_roles coded; /* "ignored" marks the columns of categories */
    int rc =
        gs_roles_init(&coded, t, o, GS_NO_FEATURES, err) < 0
            ? -1
            : gs_roles_assign(&coded, GS_ROLE_IGNORED, "--category-columns", o->categories, err);

    f->has_header = t->header.count > 0 && !header_is_numbers(t, places, count);
    for (size_t i = 0; rc == 0 && i < count; i++) {
        const bool is_coded = coded.of[places[i]] == GS_ROLE_IGNORED;
        struct gs_input_column c =
            gs_input_column_init(t, places[i], o->features || is_coded, f->as_is, o->missing);
        const struct gs_field name =
            gs_field(f->has_header ? gs_name(names, (uint32_t)places[i]) : "");

        if (is_coded) {
            c.kind = GS_CATEGORY_COLUMN;
            c.width = 1;
        }
        if (add_column(f, c, err) < 0 ||
            (f->has_header && gs_names_add(&f->names, name.text, name.length, err) < 0))
            rc = gs_fail_in(err, t->name);
    }
    gs_roles_free(&coded);
    return rc < 0 || gs_names_index(&f->names, err) < 0 ? -1 : allocate_statistics(f, err);
}

static int match_columns(struct gs_feature_coder *f, const struct gs_table *t,
                         const struct gs_names *names, const size_t *places, size_t count,
                         struct gs_err *err)
{
    const bool by_name = f->has_header && t->header.count > 0;

    if (!by_name && count != f->count)
        return gs_fail(err, "%s: has %zu columns of features, where the first table has %" PRIu32,
                       t->name, count, f->count);
    for (uint32_t c = 0; c < f->count; c++) {
        const struct gs_field name = gs_field(by_name ? gs_name(&f->names, c) : "");
        struct gs_input_column *column = &f->columns.at[c];
        const uint32_t exact = gs_names_find(names, name.text, name.length);

        column->place = !by_name                   ? places[c]
                        : exact != GS_NO_NAME      ? exact
                        : gs_field_is_number(name) ? GS_NO_COLUMN
                                                   : gs_table_find(t, name);
        if (column->place == GS_NO_COLUMN && column->cells > 0 && !gs_input_column_is_id(column))
            return gs_fail(err,
                           "%s: lacks the column '%.*s' of the first table; add it, or give "
                           "--ignore-columns",
                           t->name, GS_SHOW(name));
    }
    if (count > f->count)
        gs_warn("%s: columns that the first table lacks are not used: %zu", t->name,
                count - f->count);
    return 0;
}

int gs_feature_coder_bind(struct gs_feature_coder *f, const struct gs_roles *r, bool learns,
                          struct gs_err *err)
{
    const struct gs_table *t = r->table;
    size_t *places = gs_alloc(t->columns, sizeof *places, err);
    struct gs_names names = { 0 };
    const bool first = !f->statistics;
    char list[LIST_SIZE];
    const int rc = !places || distinct_names(&names, t, err) < 0
                       ? -1
                       : (first ? define_columns : match_columns)(f, t, &names, places,
                                                                  choose_places(r, places), err);

    f->learns = learns || first;
    gs_names_free(&names);
    free(places);
    if (rc == 0 && first && r->options->features &&
        *gs_table_list(t, gs_column_has_no_role, r, list, sizeof list))
        gs_note("left out as not in --feature-columns: %s", list);
    return rc;
}

int gs_feature_coder_bind_array(struct gs_feature_coder *f, uint32_t width, struct gs_err *err)
{
    const struct gs_input_column all = { .kind = GS_VECTOR_COLUMN, .width = width, .cells = 1 };

    return add_column(f, all, err) < 0 ? -1 : allocate_statistics(f, err);
}

bool gs_feature_coder_has_gap(const struct gs_feature_coder *f, const struct gs_table *t)
{
    for (const struct gs_input_column *c = f->columns.at; c < f->columns.at + f->count; c++)
        if (c->place != GS_NO_COLUMN && !c->undecided &&
            gs_is_gap(gs_table_field(t, c->place), c->kind, f->options->missing))
            return true;
    return false;
}

int gs_feature_coder_read(struct gs_feature_coder *f, const struct gs_table *t, float *staged,
                          struct gs_err *err)
{
    for (struct gs_input_column *c = f->columns.at; c < f->columns.at + f->count; c++)
        if (c->place == GS_NO_COLUMN)
            memset(staged + c->first, 0, c->width * sizeof *staged);
        else if (gs_input_column_read(c, t, f->options->missing, f->learns, staged + c->first,
                                      err) < 0)
            return -1;
    return 0;
}

void gs_feature_coder_observe(struct gs_feature_coder *f, const float *staged)
{
    for (uint32_t i = 0; i < f->width; i++) {
        struct gs_statistics *s = &f->statistics[i];
        const double x = staged[i], step = x - s->mean;

        if (isnan(x))
            continue;
        s->mean += step / ++s->count;
        s->squares += step * (x - s->mean);
        s->varies |= x != 0 && x != 1;
    }
}

static int add_categories(struct gs_schema *schema, struct gs_input_column *c, const char *name,
                          struct gs_err *err)
{
    struct gs_column *column =
        gs_schema_add(schema, name, GS_CATEGORY_COLUMN, c->values.count, false, err);

    if (!column || !(c->places = gs_ids_sort(&c->values, NULL, &column->categories, err)) ||
        gs_names_complete(&column->categories, column->width, err) < 0)
        return -1;
    if (c->unknown)
        gs_note("cells of '%s' with a category that training lacks: %" PRIu64, name, c->unknown);
    return gs_ids_warn_of_strays(&c->values, "category", err) < 0
               ? -1
               : gs_names_index(&column->categories, err);
}

/* Unasked, only single numbers under a header are standardised, and not those that are flags. */
static int add_numbers(struct gs_feature_coder *f, const struct gs_input_column *c,
                       const char *name, struct gs_err *err)
{
    const struct gs_statistics *statistics = f->statistics + c->first;
    struct gs_column *column = gs_schema_add(&f->schema, name, c->kind, c->width, c->gaps > 0, err);

    if (!column)
        return -1;
    column->standardized = f->options->standardize ||
                           (!f->options->no_standardize && !f->as_is && !f->scaled_otherwise &&
                            f->has_header && c->kind == GS_NUMBER_COLUMN && statistics->varies);
    for (uint32_t i = 0; i < c->width; i++) {
        const struct gs_statistics *s = &statistics[i];

        if (!f->schema.normalize_rows && (column->standardized || c->kind == GS_NUMBER_COLUMN))
            f->schema.scalings.at[column->first + i] = (struct gs_scaling){
                s->mean, column->standardized && s->squares > 0 ? sqrt(s->squares / s->count) : 1
            };
    }
    return 0;
}

enum fate { NUMBERS, STANDARDIZED, UNITS, CATEGORIES, GAPS, EMPTY, NAMED_IDS, IDS, SUSPECT, FATES };

static void report(const struct list lists[FATES])
{
    static const char *const notes[] = {
        [NUMBERS] = "features as they are",
        [STANDARDIZED] = "features standardised on the training rows",
        [UNITS] = "numbers read without their unit",
        [CATEGORIES] = "features with one flag for each category",
        [GAPS] = "features whose gaps have the mean and a flag",
        [EMPTY] = "left out as empty",
        [NAMED_IDS] = "left out as ids",
    };

    for (size_t i = 0; i < GS_COUNT(notes); i++)
        if (lists[i].count)
            gs_note("%s (%" PRIu32 "): %s", notes[i], lists[i].count, lists[i].text);
    if (lists[IDS].count)
        gs_warn("left out for having too many different values, like ids or dates: %s; "
                "--feature-columns takes them if it lists all the features, --category-columns "
                "makes a flag of each value, and --ignore-columns says that they are not wanted",
                lists[IDS].text);
    if (lists[SUSPECT].count)
        gs_warn("taken for features, though they look like ids or labels: %s; see --ignore-columns "
                "and --feature-columns",
                lists[SUSPECT].text);
}

static bool is_named_as_label(const char *name)
{
    return *name && name[1] && gs_column_meaning(gs_field(name)) & GS_MEANS_LABEL;
}

int gs_feature_coder_finish(struct gs_feature_coder *f, struct gs_err *err)
{
    struct list lists[FATES] = { 0 };

    for (uint32_t i = 0; i < f->count; i++) {
        struct gs_input_column *c = &f->columns.at[i];
        const char *name = f->has_header ? gs_name(&f->names, i) : "";
        const bool is_id = gs_input_column_is_id(c), is_coded = c->kind == GS_CATEGORY_COLUMN;

        c->number = GS_NO_NAME;
        if (c->cells == 0 || (is_id && (f->has_header || is_coded))) {
            list_add(&lists[c->cells == 0 ? EMPTY : c->named_as_id ? NAMED_IDS : IDS], f, i);
            /* A model that takes the column must know that it is there. */
            if (c->undecided && f->has_header &&
                !gs_schema_add(&f->schema, name, GS_NUMBER_COLUMN, 0, false, err))
                return -1;
            continue;
        }
        c->number = f->schema.names.count;
        if ((is_coded ? add_categories(&f->schema, c, name, err) : add_numbers(f, c, name, err)) <
            0)
            return -1;

        const struct gs_column *column = &f->schema.columns.at[c->number];

        if (is_id || (f->has_header && gs_input_column_may_be_id(c)) ||
            (!c->asked && is_named_as_label(name)))
            list_add(&lists[SUSPECT], f, i);
        if (*c->unit && !is_coded)
            list_add(&lists[UNITS], f, i);
        if (column->flagged)
            list_add(&lists[GAPS], f, i);
        if (f->has_header || is_coded)
            list_add(&lists[is_coded               ? CATEGORIES
                            : column->standardized ? STANDARDIZED
                                                   : NUMBERS],
                     f, i);
    }
    report(lists);
    return gs_names_index(&f->schema.names, err);
}

void gs_feature_coder_code(const struct gs_feature_coder *f, const float *staged, float *features)
{
    memset(features, 0, f->schema.width * sizeof *features);
    for (const struct gs_input_column *c = f->columns.at; c < f->columns.at + f->count; c++) {
        if (c->number == GS_NO_NAME)
            continue;

        const struct gs_column *column = &f->schema.columns.at[c->number];
        const float *x = staged + c->first;
        float *y = features + column->first;
        const bool gap = isnan(*x);

        if (c->kind == GS_CATEGORY_COLUMN) {
            const uint32_t category = gap ? gs_names_find(&c->values.names, "", 0) : (uint32_t)*x;

            if (category < column->width)
                y[c->places[category]] = 1;
            continue;
        }
        for (uint32_t i = 0; i < c->width; i++)
            y[i] = gap ? (float)f->schema.scalings.at[column->first + i].mean : x[i];
        if (column->flagged)
            y[c->width] = gap;
    }
}

bool gs_feature_coder_is_plain(const struct gs_feature_coder *f)
{
    for (const struct gs_input_column *c = f->columns.at; c < f->columns.at + f->count; c++)
        if (c->kind == GS_CATEGORY_COLUMN || c->gaps || c->cells == 0 || gs_input_column_is_id(c))
            return false;
    return true;
}

void gs_feature_coder_free(struct gs_feature_coder *f)
{
    for (uint32_t c = 0; c < f->count; c++) {
        gs_ids_free(&f->columns.at[c].values);
        free(f->columns.at[c].places);
    }
    free(f->columns.at);
    free(f->statistics);
    gs_names_free(&f->names);
    gs_schema_free(&f->schema);
}
