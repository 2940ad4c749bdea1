#include "dataset/feature_map.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/message.h"
#include "shard/format.h"

struct matcher {
    struct gs_feature_map *map;
    const struct gs_schema *from, *to;
    bool scaled;
};

static int add_term(struct gs_feature_map *map, struct gs_feature_term term, struct gs_err *err)
{
    if (gs_grow(&map->terms, map->count + (size_t)1, err) < 0)
        return -1;
    map->active |= term.from != term.to || term.to != map->count || term.scale != 1 ||
                   term.shift != 0 || term.flag != GS_NO_NAME;
    map->terms.at[map->count++] = term;
    return 0;
}

static int add_copy(struct gs_feature_map *map, uint32_t from, uint32_t to, struct gs_err *err)
{
    return add_term(map, (struct gs_feature_term){ from, to, GS_NO_NAME, 1, 0, 0 }, err);
}

/* Undo the scaling of feature i of column a, and apply that of feature j of column b. */
static int add_number(struct matcher *m, const struct gs_column *a, uint32_t i,
                      const struct gs_column *b, uint32_t j, struct gs_err *err)
{
    const struct gs_scaling none = { 0, 1 }, theirs = m->from->scalings.at[a->first + i],
                            own = m->to->scalings.at[b->first + j];
    const struct gs_scaling undone = m->scaled && a->standardized ? theirs : none,
                            done = b->standardized ? own : none;
    const bool refills = a->flagged && i < a->width && theirs.mean != own.mean;

    return add_term(m->map,
                    (struct gs_feature_term){ .from = a->first + i,
                                              .to = b->first + j,
                                              .flag = refills ? a->first + a->width : GS_NO_NAME,
                                              .scale = undone.deviation / done.deviation,
                                              .shift = (undone.mean - done.mean) / done.deviation,
                                              .fill = own.mean - done.mean },
                    err);
}

/* As it is written, or else in another case. */
static uint32_t find_name(const struct gs_names *names, const char *name)
{
    uint32_t found = gs_names_get(names, name);

    for (uint32_t c = 0; found == GS_NO_NAME && c < names->count; c++)
        if (strcasecmp(name, gs_name(names, c)) == 0)
            found = c;
    return found;
}

static uint32_t find_category(const struct gs_column *c, const char *name)
{
    return c->kind == GS_HASHED_COLUMN ? (uint32_t)(gs_digest(name, strlen(name), 0) % c->width)
                                       : find_name(&c->categories, name);
}

static int match_categories(struct matcher *m, const struct gs_column *a, const struct gs_column *b,
                            const char *column, struct gs_err *err)
{
    uint32_t unknown = 0;
    const char *example = NULL;

    for (uint32_t i = 0; i < a->width; i++) {
        const char *name = gs_name(&a->categories, i);
        const uint32_t j = find_category(b, name);

        if (j != GS_NO_NAME && add_copy(m->map, a->first + i, b->first + j, err) < 0)
            return -1;
        if (j == GS_NO_NAME && *name && unknown++ == 0)
            example = name;
    }
    if (unknown == a->width)
        return gs_fail(err, "the model knows no category of the column '%s', such as '%.60s'",
                       column, example);
    if (unknown)
        gs_warn("categories of '%s' that the model does not know, such as '%.60s': %" PRIu32,
                column, example, unknown);
    return 0;
}

static bool has_categories(const struct gs_column *c)
{
    return c->kind == GS_CATEGORY_COLUMN || c->kind == GS_HASHED_COLUMN;
}

static int add_constant(struct gs_feature_map *map, uint32_t to, double value, struct gs_err *err)
{
    return add_term(map, (struct gs_feature_term){ 0, to, GS_NO_NAME, 0, value, 0 }, err);
}

static int fill_with_gaps(struct matcher *m, const struct gs_column *b, const char *name,
                          struct gs_err *err)
{
    gs_warn("the column '%s' is empty in the data, so the model sees only gaps there", name);
    if (has_categories(b)) {
        const uint32_t gap = find_category(b, "");

        return gap == GS_NO_NAME ? 0 : add_constant(m->map, b->first + gap, 1, err);
    }
    for (uint32_t i = b->first; !b->standardized && i < b->first + b->width; i++)
        if (add_constant(m->map, i, m->to->scalings.at[i].mean, err) < 0)
            return -1;
    return b->flagged ? add_constant(m->map, b->first + b->width, 1, err) : 0;
}

/* A larger unit shrinks the values towards 0, which may be only a few deviations from the mean. */
static void check_range(const struct matcher *m, const struct gs_column *a,
                        const struct gs_column *b, const char *name)
{
    enum { FAR = 3, SHRUNK = 8 };
    const struct gs_scaling data = m->from->scalings.at[a->first],
                            model = m->to->scalings.at[b->first];

    if (b->kind != GS_NUMBER_COLUMN || !b->standardized || (!a->standardized && data.mean == 0))
        return;
    if (fabs(data.mean - model.mean) > FAR * model.deviation ||
        (a->standardized && data.deviation != 1 && /* which stands for none */
         (data.deviation > SHRUNK * model.deviation ||
          SHRUNK * hypot(data.mean, data.deviation) < hypot(model.mean, model.deviation))))
        gs_warn("the column '%s' lies far from what the model was trained on: its mean is %.4g, "
                "and the model's %.4g with deviation %.4g; is its unit the same?",
                name, data.mean, model.mean, model.deviation);
}

static int match_column(struct matcher *m, uint32_t from, uint32_t to, struct gs_err *err)
{
    const struct gs_column *a = &m->from->columns.at[from], *b = &m->to->columns.at[to];
    const char *name = gs_name(&m->to->names, to);

    if (b->width == 0)
        return 0;
    if (a->width == 0)
        return fill_with_gaps(m, b, name, err);
    if (a->kind == GS_CATEGORY_COLUMN && has_categories(b))
        return match_categories(m, a, b, name, err);
    if (has_categories(a) || has_categories(b))
        return gs_fail(
            err, "the column '%s' has categories in the %s alone; see gpack's --category-columns",
            name, has_categories(a) ? "data" : "model");
    if (a->width != b->width)
        return gs_fail(err,
                       "the column '%s' has %" PRIu32 " numbers in the model, and %" PRIu32
                       " in the data",
                       name, b->width, a->width);
    check_range(m, a, b, name);
    for (uint32_t i = 0; i < a->width; i++)
        if (add_number(m, a, i, b, i, err) < 0)
            return -1;
    return a->flagged && b->flagged
               ? add_copy(m->map, a->first + a->width, b->first + b->width, err)
               : 0;
}

static int match_by_name(struct matcher *m, struct gs_err *err)
{
    const struct gs_names *given = &m->from->names, *wanted = &m->to->names;
    const char *example = NULL;
    uint32_t unused = 0;

    for (uint32_t c = 0; c < wanted->count; c++) {
        const uint32_t from = find_name(given, gs_name(wanted, c));

        if (m->to->columns.at[c].width == 0)
            continue;
        if (from == GS_NO_NAME && m->to->columns.at[c].kind == GS_DEGREES_COLUMN)
            return gs_fail(err, "the data was packed without --degree-features");
        if (from == GS_NO_NAME)
            return gs_fail(
                err, "the model takes the column '%s', which is not among the data's features",
                gs_name(wanted, c));
        if (match_column(m, from, c, err) < 0)
            return -1;
    }
    for (uint32_t c = 0; c < given->count; c++) {
        const uint32_t to = find_name(wanted, gs_name(given, c));

        if (m->from->columns.at[c].width &&
            (to == GS_NO_NAME || m->to->columns.at[to].width == 0) && unused++ == 0)
            example = gs_name(given, c);
    }
    if (unused)
        gs_warn("columns that the model does not take, such as '%s': %" PRIu32, example, unused);
    return 0;
}

static uint32_t count_filled(const struct gs_schema *s)
{
    uint32_t count = 0;

    for (uint32_t c = 0; c < s->names.count; c++)
        count += s->columns.at[c].width > 0;
    return count;
}

/* Empty columns have no position. */
static int match_by_position(struct matcher *m, struct gs_err *err)
{
    const struct gs_column *a = m->from->columns.at, *b = m->to->columns.at;
    int rc = 0;

    if (gs_schema_is_named(m->from) != gs_schema_is_named(m->to))
        gs_warn("the %s has no names of columns, so they are matched by position",
                gs_schema_is_named(m->to) ? "data" : "model");
    if (count_filled(m->from) == count_filled(m->to) &&
        (m->to->names.count != 1 || has_categories(b))) {
        for (uint32_t from = 0, to = 0; rc == 0 && to < m->to->names.count; to++) {
            if (b[to].width == 0)
                continue;
            while (a[from].width == 0)
                from++;
            rc = match_column(m, from++, to, err);
        }
        return rc;
    }
    if (m->from->width != m->to->width)
        return gs_fail(err, "the model takes %" PRIu32 " features, and the data has %" PRIu32,
                       m->to->width, m->from->width);
    for (uint32_t i = 0; rc == 0 && i < m->to->width; i++) {
        while (i == a->first + a->width + a->flagged)
            a++;
        while (i == b->first + b->width + b->flagged)
            b++;
        rc = add_number(m, a, i - a->first, b, i - b->first, err);
    }
    return rc;
}

int gs_feature_map_init(struct gs_feature_map *map, const struct gs_schema *from, bool scaled,
                        const struct gs_schema *to, struct gs_err *err)
{
    struct matcher m = { map, from, to, scaled };
    const bool normalized = scaled && from->normalize_rows;

    *map = (struct gs_feature_map){ .stored = from->width, .width = to->width };
    if (from->width == 0 && to->width > 0)
        return gs_fail(err, "the model takes %" PRIu32 " features, and the data has 0", to->width);
    if (normalized && !to->normalize_rows)
        return gs_fail(err, "the data was packed with --normalize-rows, and the model's was not");
    if ((gs_schema_is_named(from) && gs_schema_is_named(to) ? match_by_name(&m, err)
                                                            : match_by_position(&m, err)) < 0)
        return -1;
    map->active |=
        map->stored != map->width || map->count != map->width || normalized != to->normalize_rows;
    for (uint32_t c = 0; to->normalize_rows && c < to->names.count; c++)
        if (to->columns.at[c].kind != GS_DEGREES_COLUMN)
            map->normalized += to->columns.at[c].width + to->columns.at[c].flagged;
    return 0;
}

int gs_feature_map_between(struct gs_feature_map *map, const char *data, uint64_t width,
                           bool scaled, const char *model, struct gs_err *err)
{
    struct gs_schema from = { 0 }, to = { 0 };

    *map = (struct gs_feature_map){ .stored = (uint32_t)width, .width = (uint32_t)width };
    if (!data && !model)
        return 0;

    int rc = gs_schema_parse(&from, data, width, err) < 0 ||
                     gs_schema_parse(&to, model, model ? GS_ANY : width, err) < 0
                 ? -1
                 : 0;

    /* The models of the first release do not say whether their data was normalised. */
    if (rc == 0 && !model && (to.normalize_rows = from.normalize_rows))
        gs_warn("the data has --normalize-rows, and the model does not record that its own had");
    if (rc == 0)
        rc = gs_feature_map_init(map, &from, scaled, &to, err);
    gs_schema_free(&from);
    gs_schema_free(&to);
    return rc;
}

static void normalize(float *row, uint32_t width)
{
    double sum = 0;

    for (uint32_t i = 0; i < width; i++)
        sum += row[i];
    for (uint32_t i = 0; sum != 0 && i < width; i++)
        row[i] = (float)(row[i] / sum);
}

void gs_feature_map_apply(const struct gs_feature_map *map, const float *x, uint64_t rows, float *y)
{
    memset(y, 0, rows * map->width * sizeof *y);
    for (uint64_t r = 0; r < rows; r++, x += map->stored, y += map->width) {
        for (const struct gs_feature_term *t = map->terms.at; t < map->terms.at + map->count; t++)
            y[t->to] += (float)(t->flag != GS_NO_NAME && x[t->flag] != 0
                                    ? t->fill
                                    : t->scale * x[t->from] + t->shift);
        normalize(y, map->normalized);
    }
}

void gs_feature_map_free(struct gs_feature_map *map)
{
    free(map->terms.at);
    *map = (struct gs_feature_map){ 0 };
}
