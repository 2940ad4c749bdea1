#include "io/row_reader.h"

#include <inttypes.h>

/* Every scan here stops at the '\n' that follows a line. */

static inline bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static inline const char *skip_padding(const struct gs_row_reader *r, const char *c)
{
    while (is_blank(*c) && (r->delimiter == ' ' || (r->trim && *c != r->delimiter)))
        c++;
    return c;
}

/* Move *cursor to the end of an unquoted field. */
static inline struct gs_field bare_field(const struct gs_row_reader *r, const char **cursor)
{
    const char delimiter = r->delimiter, other = delimiter == ' ' ? '\t' : '\n';
    const char *start = *cursor, *c = start;

    while (*c != delimiter && *c != '\n' && *c != other)
        c++;
    *cursor = c;
    while (r->trim && c > start && is_blank(c[-1]))
        c--;
    return (struct gs_field){ start, (size_t)(c - start) };
}

/* Move *cursor from the end of a field to the start of the next, if there is one. */
static inline bool next_field(const struct gs_row_reader *r, const char **cursor)
{
    if (**cursor == '\n')
        return false;
    *cursor = skip_padding(r, *cursor + 1);
    return r->delimiter != ' ' || **cursor != '\n';
}

static inline int add_field(struct gs_row_reader *r, struct gs_field field, struct gs_err *err)
{
    if (gs_push(&r->fields, &r->count, err, field) < 0)
        return -1;
    r->width = field.length ? r->count : r->width;
    return 0;
}

/* A spreadsheet's "#N/A" is a value. */
static inline bool is_comment(const struct gs_row_reader *r, const char *c)
{
    return *c == '%' || (*c == '#' && !gs_field_is_missing(bare_field(r, &c)));
}

static int fail_quote(const struct gs_row_reader *r, const char *fault, struct gs_err *err)
{
    return gs_fail(err, "%s:%" PRIu64 ": %s; if quotes are part of the names, give --no-quotes",
                   gs_stream_name(r->lines.stream), r->line, fault);
}

/* Append the quoted field at *cursor to `unquoted`. It may run over several lines. */
static int quoted_field(struct gs_row_reader *r, const char **cursor, size_t *used,
                        struct gs_err *err)
{
    const char *c = *cursor + 1;

    for (; c[0] != '"' || c[1] == '"'; c += *c == '"' ? 2 : 1) {
        while (*c == '\n') {
            struct gs_field line;
            int rc = *used > GS_MAX_LINE ? 0 : gs_lines_next(&r->lines, &line, err);

            if (rc <= 0)
                return rc < 0 ? -1 : fail_quote(r, "a quote is never closed", err);
            if (gs_grow(&r->unquoted, *used + line.length + 1, err) < 0)
                return -1;
            r->unquoted.at[(*used)++] = '\n';
            c = line.text;
        }
        if (c[0] == '"' && c[1] != '"')
            break;
        r->unquoted.at[(*used)++] = *c;
    }
    c = r->delimiter == ' ' ? c + 1 : skip_padding(r, c + 1);
    *cursor = c;
    if (*c != '\n' && *c != r->delimiter && !is_blank(*c))
        return fail_quote(r, "text follows a closing quote", err);
    return 0;
}

/* Whether a quoted field starts here that holds a quote, a comma or the delimiter. */
static bool needs_quotes(const struct gs_row_reader *r, const char *c)
{
    bool needed = false;

    for (c++; *c != '\n' && (c[0] != '"' || c[1] == '"'); c += *c == '"' ? 2 : 1)
        needed |= *c == '"' || *c == ',' || *c == r->delimiter;
    return needed && *c == '"' && (c[1] == r->delimiter || c[1] == '\n');
}

static int split_quoted(struct gs_row_reader *r, struct gs_field line, struct gs_err *err)
{
    const char *c = skip_padding(r, line.text);
    size_t used = 0;

    r->count = r->width = 0;
    if (gs_reserve(&r->unquoted, line.length, err) < 0)
        return -1;
    do {
        size_t start = used;

        if (*c != '"' || (r->minimal_quotes && r->delimiter == '\t' && !needs_quotes(r, c))) {
            struct gs_field field = bare_field(r, &c);

            memcpy(r->unquoted.at + used, field.text, field.length);
            used += field.length;
        } else if (quoted_field(r, &c, &used, err) < 0) {
            return -1;
        }
        if (add_field(r, (struct gs_field){ NULL, used - start }, err) < 0)
            return -1;
    } while (next_field(r, &c));

    /* Only now has the buffer stopped moving. */
    used = 0;
    for (size_t i = 0; i < r->count; used += r->fields.at[i++].length)
        r->fields.at[i].text = r->unquoted.at + used;
    /* A lone "" is how a table of one column says that a value is missing. */
    r->width += r->count == 1 && r->width == 0;
    return 1;
}

static int shorten_delimiters(struct gs_row_reader *r, struct gs_field *line, struct gs_err *err)
{
    const size_t length = strlen(r->long_delimiter);
    size_t used = 0;

    if (gs_reserve(&r->unquoted, line->length + 1, err) < 0)
        return -1;
    for (size_t i = 0; i <= line->length;) {
        const bool found =
            line->length - i >= length && memcmp(line->text + i, r->long_delimiter, length) == 0;

        r->unquoted.at[used++] = found ? r->delimiter : line->text[i];
        i += found ? length : 1;
    }
    *line = (struct gs_field){ r->unquoted.at, used - 1 };
    return 0;
}

int gs_row_reader_next(struct gs_row_reader *r, struct gs_err *err)
{
    struct gs_field line;
    int rc = gs_lines_next(&r->lines, &line, err);

    if (rc <= 0)
        return rc;
    if (r->long_delimiter && shorten_delimiters(r, &line, err) < 0)
        return -1;
    const char *c = skip_padding(r, line.text);
    r->line = r->lines.number;
    r->count = r->width = 0;
    r->comment = r->comments && is_comment(r, c);
    if (r->comment) {
        r->tight = !is_blank(c[1]) && c[1] != '\n' && c[1] != c[0];
        c = skip_padding(r, c + 1);
    }
    do {
        if (*c == '"' && r->quotes && !r->comment && !r->long_delimiter)
            return split_quoted(r, line, err);
        if (add_field(r, bare_field(r, &c), err) < 0)
            return -1;
    } while (next_field(r, &c));
    return 1;
}

void gs_row_reader_free(struct gs_row_reader *r)
{
    gs_lines_free(&r->lines);
    free(r->fields.at);
    free(r->unquoted.at);
}
