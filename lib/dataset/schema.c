#include "dataset/schema.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/json.h"
#include "base/json_tree.h"

enum { MAX_FEATURES = 1 << 26, MAX_DEPTH = 8, BUCKETS = 64 };

static const char *const kinds[GS_COLUMN_KINDS] = { "number", "vector", "category", "hashed",
                                                    "degrees" };

struct gs_column *gs_schema_add(struct gs_schema *s, const char *name, enum gs_column_kind kind,
                                uint64_t width, bool flagged, struct gs_err *err)
{
    const uint32_t count = s->names.count, first = s->width;

    if (width > MAX_FEATURES || first + width + flagged > MAX_FEATURES) {
        gs_fail(err, "the columns make more than %d features", MAX_FEATURES);
        return NULL;
    }
    if (gs_grow(&s->columns, count + (size_t)1, err) < 0 ||
        gs_grow(&s->scalings, first + width + flagged, err) < 0 ||
        gs_names_put(&s->names, name, err) < 0)
        return NULL;
    while (s->width < first + width + flagged)
        s->scalings.at[s->width++] = (struct gs_scaling){ 0, 1 };
    s->columns.at[count] = (struct gs_column){
        .kind = kind, .first = first, .width = (uint32_t)width, .flagged = flagged
    };
    return &s->columns.at[count];
}

bool gs_schema_is_named(const struct gs_schema *s)
{
    return s->names.count > 0 && *gs_name(&s->names, 0);
}

bool gs_schema_is_standardized(const struct gs_schema *s)
{
    for (uint32_t c = 0; c < s->names.count; c++)
        if (s->columns.at[c].standardized)
            return true;
    return false;
}

static void put_names(struct gs_json *json, const char *key, const struct gs_names *names)
{
    gs_json_list(json, key);
    for (uint32_t i = 0; i < names->count; i++)
        gs_json_text(json, NULL, gs_name(names, i));
    gs_json_list_end(json);
}

static void put_column(struct gs_json *json, const struct gs_schema *s, uint32_t number)
{
    const struct gs_column *c = &s->columns.at[number];
    const struct gs_scaling *scalings = s->scalings.at + c->first;
    bool has_mean = c->standardized;

    gs_json_object(json, NULL);
    gs_json_text(json, "name", gs_name(&s->names, number));
    gs_json_text(json, "kind", kinds[c->kind]);
    gs_json_count(json, "width", c->width);
    if (c->flagged)
        gs_json_bool(json, "flagged", true);
    if (c->kind == GS_CATEGORY_COLUMN)
        put_names(json, "categories", &c->categories);
    for (uint32_t i = 0; i < c->width; i++)
        has_mean |= scalings[i].mean != 0;
    for (int list = 0; list < has_mean + c->standardized; list++) {
        gs_json_list(json, list ? "deviation" : "mean");
        for (uint32_t i = 0; i < c->width; i++)
            gs_json_real(json, NULL, list ? scalings[i].deviation : scalings[i].mean);
        gs_json_list_end(json);
    }
    gs_json_object_end(json);
}

/* Whether it says more than the width does. A lone vector is an array, whatever its name. */
static bool is_informative(const struct gs_schema *s)
{
    for (const struct gs_column *c = s->columns.at; c < s->columns.at + s->names.count; c++)
        if (c->flagged || c->standardized || c->kind == GS_CATEGORY_COLUMN ||
            c->kind == GS_HASHED_COLUMN || (c->kind == GS_DEGREES_COLUMN && c->first > 0))
            return true;
    return s->normalize_rows || (gs_schema_is_named(s) &&
                                 (s->names.count > 1 || s->columns.at->kind != GS_VECTOR_COLUMN));
}

int gs_schema_text(char **text, const struct gs_schema *s, struct gs_err *err)
{
    struct gs_json json = { 0 };
    const char *line;
    size_t length;

    *text = NULL;
    if (s->width == 0 || !is_informative(s))
        return 0;
    gs_json_begin(&json);
    gs_json_list(&json, "columns");
    for (uint32_t c = 0; c < s->names.count; c++)
        put_column(&json, s, c);
    gs_json_list_end(&json);
    if (s->normalize_rows)
        gs_json_bool(&json, "normalize_rows", true);
    if (s->classes.count)
        put_names(&json, "classes", &s->classes);
    if (gs_json_end(&json, &line, &length, err) == 0)
        *text = gs_format(err, "%.*s", (int)length - 1, line);
    gs_json_free(&json);
    return *text ? 0 : -1;
}

static int fail_invalid(struct gs_err *err)
{
    return gs_fail(err, "its schema is not valid");
}

static int parse_names(struct gs_names *names, yajl_val list, struct gs_err *err)
{
    for (size_t i = 0; list && i < list->u.array.len; i++) {
        const char *name = YAJL_GET_STRING(list->u.array.values[i]);

        if (!name)
            return fail_invalid(err);
        if (gs_names_put(names, name, err) < 0)
            return -1;
    }
    return gs_names_index(names, err);
}

/* Item i of a list of `count` finite numbers, or NaN. */
static double item(yajl_val list, size_t count, size_t i, double without_list)
{
    if (!list)
        return without_list;
    return list->u.array.len == count && YAJL_IS_DOUBLE(list->u.array.values[i])
               ? YAJL_GET_DOUBLE(list->u.array.values[i])
               : NAN;
}

static int parse_column(struct gs_schema *s, yajl_val object, uint64_t limit, struct gs_err *err)
{
    yajl_val name = gs_json_member(object, "name", yajl_t_string),
             kind_name = gs_json_member(object, "kind", yajl_t_string),
             width = gs_json_member(object, "width", yajl_t_number),
             means = gs_json_member(object, "mean", yajl_t_array),
             deviations = gs_json_member(object, "deviation", yajl_t_array);
    enum gs_column_kind kind = 0;

    if (!name || !kind_name || !YAJL_IS_INTEGER(width) || width->u.number.i < 0 ||
        (uint64_t)width->u.number.i > limit || s->width > limit)
        return fail_invalid(err);
    while (strcmp(kind_name->u.string, kinds[kind]) != 0)
        if (++kind == GS_COLUMN_KINDS)
            return gs_fail(err, "has a column of the kind '%.40s', which this build does not know",
                           kind_name->u.string);

    struct gs_column *c =
        gs_schema_add(s, name->u.string, kind, (uint64_t)width->u.number.i,
                      gs_json_member(object, "flagged", yajl_t_true) != NULL, err);

    if (!c ||
        parse_names(&c->categories, gs_json_member(object, "categories", yajl_t_array), err) < 0)
        return -1;
    c->standardized = deviations != NULL;
    for (uint32_t i = 0; i < c->width; i++) {
        const struct gs_scaling scaling = { item(means, c->width, i, 0),
                                            item(deviations, c->width, i, 1) };

        if (!isfinite(scaling.mean) || !isfinite(scaling.deviation) || scaling.deviation <= 0)
            return fail_invalid(err);
        s->scalings.at[c->first + i] = scaling;
    }
    if (c->width == 0 && (kind != GS_NUMBER_COLUMN || c->flagged))
        return fail_invalid(err);
    return c->categories.count == (kind == GS_CATEGORY_COLUMN ? c->width : 0) ? 0
                                                                              : fail_invalid(err);
}

int gs_schema_parse(struct gs_schema *s, const char *text, uint64_t width, struct gs_err *err)
{
    *s = (struct gs_schema){ 0 };
    if (!text)
        return width == 0 || width == GS_ANY ||
                       gs_schema_add(s, "", GS_VECTOR_COLUMN, width, false, err)
                   ? 0
                   : -1;

    yajl_val root = gs_json_parse(text, MAX_DEPTH);
    yajl_val columns = gs_json_member(root, "columns", yajl_t_array);
    int rc = columns ? parse_names(&s->classes, gs_json_member(root, "classes", yajl_t_array), err)
                     : fail_invalid(err);

    for (size_t i = 0; rc == 0 && i < columns->u.array.len; i++)
        rc = parse_column(s, columns->u.array.values[i], gs_min(width, MAX_FEATURES), err);
    s->normalize_rows = gs_json_member(root, "normalize_rows", yajl_t_true) != NULL;
    yajl_tree_free(root);
    if (rc == 0 && width != GS_ANY && s->width != width)
        return gs_fail(err, "its schema has %" PRIu32 " features, not %" PRIu64, s->width, width);
    return rc < 0 ? -1 : gs_names_index(&s->names, err);
}

int gs_schema_without_statistics(struct gs_schema *copy, const struct gs_schema *s,
                                 struct gs_err *err)
{
    *copy = (struct gs_schema){ .normalize_rows = s->normalize_rows };
    for (uint32_t i = 0; i < s->names.count; i++) {
        const struct gs_column *c = &s->columns.at[i];
        const bool hashes = c->kind == GS_CATEGORY_COLUMN;

        if (!gs_schema_add(copy, gs_name(&s->names, i), hashes ? GS_HASHED_COLUMN : c->kind,
                           hashes ? BUCKETS : c->width, false, err))
            return -1;
    }
    return 0;
}

static int by_name(const void *a, const void *b, void *names)
{
    const uint32_t i = *(const uint32_t *)a, j = *(const uint32_t *)b;
    const int order = strcmp(gs_name(names, i), gs_name(names, j));

    return order ? order : (i > j) - (i < j);
}

uint32_t *gs_schema_ranks(const struct gs_schema *s, struct gs_err *err)
{
    uint32_t *order = gs_alloc(s->names.count, sizeof *order, err);
    uint32_t *ranks = order ? gs_alloc(s->width, sizeof *ranks, err) : NULL, rank = 0;

    for (uint32_t i = 0; ranks && i < s->names.count; i++)
        order[i] = i;
    if (ranks)
        qsort_r(order, s->names.count, sizeof *order, by_name, (void *)&s->names);
    for (uint32_t i = 0; ranks && i < s->names.count; i++) {
        const struct gs_column *c = &s->columns.at[order[i]];

        for (uint32_t k = 0; k < c->width + c->flagged; k++)
            ranks[c->first + k] = rank++;
    }
    free(order);
    return ranks;
}

void gs_schema_free(struct gs_schema *s)
{
    for (uint32_t c = 0; c < s->names.count; c++)
        gs_names_free(&s->columns.at[c].categories);
    gs_names_free(&s->names);
    gs_names_free(&s->classes);
    free(s->columns.at);
    free(s->scalings.at);
    *s = (struct gs_schema){ 0 };
}
