/* Finds a table's columns by name, number and meaning. Graphs, triples and clients all choose here.
 */
#include <inttypes.h>
#include <strings.h>

#include "base/text.h"
#include "io/column_names.h"
#include "io/table.h"

bool gs_table_is_text(const struct gs_table *t, size_t column)
{
    size_t words = 0, numbers = 0;

    for (size_t row = 0; row < t->sample_rows; row++) {
        words += gs_field_is_word(gs_table_sample(t, row, column));
        numbers += gs_field_is_numeric(gs_table_sample(t, row, column));
    }
    return words > numbers;
}

int gs_table_use_header(struct gs_table *t, struct gs_err *err)
{
    gs_names_free(&t->header);
    for (size_t c = 0; c < t->columns; c++) {
        const struct gs_field name = gs_table_sample(t, 0, c);

        if (gs_names_add(&t->header, name.text, name.length, err) < 0)
            return -1;
    }
    t->header_line = t->first_line;
    t->sample_start++;
    t->sample_rows--;
    t->doubtful = t->numbered = false;
    return 0;
}

size_t gs_table_find_meaning(const struct gs_table *t, unsigned meanings)
{
    for (uint32_t c = 0; c < t->header.count; c++)
        if (gs_column_meaning(gs_field(gs_name(&t->header, c))) & meanings)
            return c;
    return GS_NO_COLUMN;
}

size_t gs_table_find_first(const struct gs_table *t, const char *words)
{
    return gs_column_find(t->header.count ? &t->header : &t->sample, t->columns, words);
}

size_t gs_table_find(const struct gs_table *t, struct gs_field name)
{
    size_t in_other_case = GS_NO_COLUMN;
    uint64_t number;

    if (gs_field_digits(name, &number) && number >= 1 && number <= t->columns)
        return number - 1;
    for (uint32_t c = 0; c < t->header.count; c++) {
        const char *column_name = gs_name(&t->header, c);

        if (strncasecmp(column_name, name.text, name.length) != 0 || column_name[name.length])
            continue;
        if (strncmp(column_name, name.text, name.length) == 0)
            return c;
        in_other_case = gs_min(in_other_case, c);
    }
    return in_other_case;
}

/* Column names may hold dashes themselves, so try the entire item, then every way to cut it. */
static bool find_range(const struct gs_table *t, struct gs_field item, size_t *first, size_t *last)
{
    *first = *last = gs_table_find(t, item);
    for (size_t cut = 1; *last == GS_NO_COLUMN && cut < item.length; cut++) {
        struct gs_field from = { item.text, cut };
        struct gs_field to = { item.text + cut + 1, item.length - cut - 1 };

        if (item.text[cut] == '-' && (*first = gs_table_find(t, from)) != GS_NO_COLUMN)
            *last = to.length ? gs_table_find(t, to) : t->columns - 1;
    }
    return *last != GS_NO_COLUMN && *first <= *last;
}

const char *gs_table_list(const struct gs_table *t, gs_column_filter *chosen, const void *context,
                          char *text, size_t size)
{
    enum { MAX_ITEM = 64 };
    size_t more = 0;

    *text = '\0';
    for (uint32_t c = 0; c < t->columns; c++) {
        const char *name = gs_column_name(t, c), *comma = *text ? ", " : "";

        if (chosen && !chosen(c, context))
            continue;
        if (strlen(text) + MAX_ITEM + sizeof " and 4294967295 more" > size)
            more++;
        else if (*name)
            gs_catf(text, size, "%s'%.60s'", comma, name);
        else
            gs_catf(text, size, "%scolumn %" PRIu32, comma, c + 1);
    }
    if (more)
        gs_catf(text, size, " and %zu more", more);
    return text;
}

static int fail_select(const struct gs_table *t, const char *option, struct gs_field item,
                       struct gs_err *err)
{
    char names[400];

    return gs_fail(err, "%s: no column '%.*s' for %s; it has columns 1 to %zu%s%s", t->name,
                   GS_SHOW(item), option, t->columns, t->header.count ? ": " : ", and no header",
                   t->header.count ? gs_table_list(t, NULL, NULL, names, sizeof names) : "");
}

int gs_table_select(const struct gs_table *t, const char *option, const char *list, size_t *columns,
                    size_t most, size_t *count, struct gs_err *err)
{
    *count = 0;
    for (struct gs_field item; gs_list_next(&list, &item);) {
        size_t first, last;

        if (!find_range(t, item, &first, &last))
            return fail_select(t, option, item, err);
        if (last - first >= most - *count)
            return gs_fail_usage(err, "%s names more than %zu column%s", option, most,
                                 most == 1 ? "" : "s");
        while (first <= last)
            columns[(*count)++] = first++;
    }
    return 0;
}
