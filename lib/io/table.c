#include "io/table.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

#define AMBIGUOUS "can be read in two ways; give --decimal point or --decimal comma"

int gs_table_open(struct gs_table *t, struct gs_stream *stream, const struct gs_dialect *dialect,
                  struct gs_err *err)
{
    *t = (struct gs_table){
        .name = gs_stream_name(stream),
        .dialect = *dialect,
        .rows = { .lines = { .stream = stream, .hold = true },
                  .long_delimiter = dialect->long_delimiter,
                  .quotes = !dialect->no_quotes,
                  .minimal_quotes = dialect->minimal_quotes,
                  .comments = dialect->comments != GS_NO,
                  .trim = !dialect->no_trim },
    };
    if (gs_stream_content(stream) != GS_TEXT)
        return gs_stream_refuse(stream, "a table", err);
    if ((!dialect->no_trim && gs_stream_expect_lines(stream, "a table", err) < 0) ||
        gs_table_detect(t, err) < 0)
        return -1;
    t->min_fields = t->columns;
    t->max_fields = dialect->open_ended && t->rows.delimiter == '\t' ? SIZE_MAX : t->columns;
    gs_lines_rewind(&t->rows.lines);
    t->rows.lines.hold = false;
    return 0;
}

void gs_table_close(struct gs_table *t)
{
    gs_row_reader_free(&t->rows);
    gs_names_free(&t->header);
    gs_names_free(&t->sample);
}

int gs_table_fail_cell(const struct gs_table *t, size_t column, struct gs_err *err, const char *fmt,
                       ...)
{
    const char *name = gs_column_name(t, column);
    char fault[256];
    va_list args;

    va_start(args, fmt);
    vsnprintf(fault, sizeof fault, fmt, args);
    va_end(args);
    return gs_table_fail(t, err, "'%.*s' in column %zu%s%.60s%s %s",
                         GS_SHOW(gs_table_field(t, column)), column + 1, *name ? " (" : "", name,
                         *name ? ")" : "", fault);
}

static int fail_width(const struct gs_table *t, struct gs_err *err)
{
    const struct gs_row_reader *r = &t->rows;
    const char mark[] = { '\'', r->delimiter, '\'', '\0' };

    return gs_table_fail(
        t, err,
        "%zu field%s where other rows have %zu, split at %s; mend the row, or give --delimiter",
        r->count, r->count == 1 ? "" : "s", t->columns,
        r->long_delimiter      ? r->long_delimiter
        : r->delimiter == '\t' ? "tabs"
        : r->delimiter == ' '  ? "spaces"
                               : mark);
}

static int pad_row(struct gs_table *t, struct gs_err *err)
{
    if (gs_grow(&t->rows.fields, t->columns, err) < 0)
        return -1;
    for (size_t c = t->rows.count; c < t->columns; c++)
        t->rows.fields.at[c] = gs_field("");
    return 0;
}

/* The last number counts the rows, as in OpenKE and Matrix Market, unless it is the length of each,
 * as in word2vec. */
static int check_count(const struct gs_table *t, struct gs_err *err)
{
    const bool vectors =
        t->n_counts == 2 && t->counts[1] != t->data_rows && t->columns - t->counts[1] <= 1;
    const uint64_t stated = t->counts[vectors ? 0 : t->n_counts - 1];

    if (stated == t->data_rows)
        return 0;
    return gs_fail(err,
                   "%s:%" PRIu64 ": is unlike the other rows, and as their count it says %" PRIu64
                   " where %" PRIu64 " follow; if the file is complete, mend or remove that line",
                   t->name, t->count_line, stated, t->data_rows);
}

static bool repeats_header(const struct gs_table *t)
{
    for (uint32_t c = 0; c < t->header.count; c++)
        if (!gs_field_is(gs_table_field(t, c), gs_name(&t->header, c)))
            return false;
    /* Under a header of numbers, the same numbers are data. */
    return !gs_field_is_number(gs_table_field(t, 0));
}

int gs_table_next(struct gs_table *t, struct gs_err *err)
{
    const struct gs_row_reader *r = &t->rows;
    int rc;

    while ((rc = gs_row_reader_next(&t->rows, err)) > 0) {
        const bool fits = r->count >= t->min_fields && r->width <= t->max_fields;

        if (r->line == t->count_line && fits && !t->dialect.open_ended)
            t->count_line = 0; /* the caller allows rows of that width */
        if (r->line <= t->header_line || r->line < t->titles_end || r->line == t->count_line ||
            r->width == 0) {
            t->skipped += r->line != t->header_line;
            continue;
        }
        if (!r->comment && !fits)
            return fail_width(t, err);
        if (!r->comment && r->count < t->columns && pad_row(t, err) < 0)
            return -1;
        if (!r->comment && (t->header.count == 0 || !repeats_header(t))) {
            t->data_rows++;
            return 1;
        }
        if (r->comment && r->tight && t->named_rows && t->dialect.comments == GS_DETECT &&
            (r->count == t->columns || t->columns == 0))
            return gs_table_fail(t, err,
                                 "a comment, or a name that starts like one? Give --comments yes "
                                 "or --comments no");
        t->skipped++;
    }
    return rc == 0 && t->count_line ? check_count(t, err) : rc;
}

/* Where the sample has not shown the decimal separator, a point is one, except between semicolons:
 * those come from the countries that write a thousand as 1.000. */
int gs_table_number(const struct gs_table *t, struct gs_field field, double *value,
                    struct gs_err *err)
{
    const bool is_number = gs_field_number(field, t->dialect.decimal, value);
    double other;

    if (!t->decimal_known && (t->rows.delimiter == ';' || memchr(field.text, ',', field.length)) &&
        gs_field_number(field, ',', &other) && (!is_number || other != *value))
        return gs_fail(err, "'%.*s' " AMBIGUOUS, GS_SHOW(field));
    if (is_number || !gs_field_among(field, "true,false"))
        return is_number;
    *value = gs_field_among(field, "true");
    return 1;
}

static int read_real(const struct gs_table *t, size_t column, float *value, struct gs_err *err)
{
    const struct gs_field field = gs_table_field(t, column);
    double number;
    const int rc = gs_table_number(t, field, &number, err);

    if (rc > 0 && isfinite(*value = (float)number))
        return 0;
    const char *fault = rc < 0 ? AMBIGUOUS
                        : rc == 0 && gs_field_is_numeric(field)
                            ? "has another decimal separator than the rest; write them all one way"
                            : "is not a finite number; mend it, or leave the column out";

    return gs_table_fail_cell(t, column, err, "%s", fault);
}

int gs_table_reals(const struct gs_table *t, const size_t *columns, size_t count, float *values,
                   struct gs_err *err)
{
    const bool plain = t->decimal_known || t->rows.delimiter != ';';

    for (size_t i = 0; i < count; i++)
        if (!(plain &&
              gs_field_real(gs_table_field(t, columns[i]), t->dialect.decimal, &values[i]) &&
              isfinite(values[i])) &&
            read_real(t, columns[i], &values[i], err) < 0)
            return -1;
    return 0;
}

int gs_dialect_delimiter(struct gs_dialect *dialect, const char *text, struct gs_err *err)
{
    if (gs_field_among(gs_field(text), "tab,\\t"))
        text = "\t";
    else if (gs_field_among(gs_field(text), "space"))
        text = " ";
    if (!*text || strpbrk(text, "\"\r\n") || (text[1] && isalpha((unsigned char)*text)))
        return gs_fail_usage(
            err, "--delimiter takes a character, 'tab', 'space' or marks such as '::', not '%s'",
            text);
    dialect->long_delimiter = text[1] ? text : NULL;
    dialect->delimiter = text[1] ? GS_LONG_DELIMITER : *text;
    return 0;
}
