#include "io/name_list.h"

#include <ctype.h>
#include <inttypes.h>

#include "io/lines.h"
#include "io/source.h"

#define DELIMITERS "\t|,; "

struct gs_field gs_field_trim(struct gs_field f)
{
    for (; f.length > 0 && isspace((unsigned char)*f.text); f.length--)
        f.text++;
    while (f.length > 0 && isspace((unsigned char)f.text[f.length - 1]))
        f.length--;
    return f;
}

static int read_lines(struct gs_names *names, struct gs_stream *in, bool numbered,
                      struct gs_err *err)
{
    struct gs_lines lines = gs_lines_init(in);
    struct gs_field line;
    int rc = gs_stream_content(in) == GS_TEXT ? 1 : gs_stream_refuse(in, "a list of names", err);

    while (rc > 0 && (rc = gs_lines_next(&lines, &line, err)) > 0) {
        line = gs_field_trim(line);
        while (rc > 0 && numbered && line.length > 0 && names->count + 1 < lines.number)
            rc = gs_names_add(names, "", 0, err) < 0 ? -1 : 1;
        if (rc > 0 && line.length > 0 && gs_names_add(names, line.text, line.length, err) < 0)
            rc = -1;
    }
    gs_lines_free(&lines);
    return rc == 0 && names->count == 0 ? gs_fail(err, "%s: lists nothing", gs_stream_name(in))
                                        : rc;
}

int gs_name_list_read(struct gs_names *names, const char *path, bool numbered, struct gs_err *err)
{
    struct gs_stream *in;
    const int rc = gs_source_file(&in, path, err) < 0 ? -1 : read_lines(names, in, numbered, err);

    gs_stream_free(in);
    return rc;
}

/* One way to read the lines of a map. */
struct layout {
    char delimiter;
    enum { ID_FIRST, ID_LAST, ID_SECOND, ID_PLACES } place;
    bool regular; /* names do not hold the delimiter unquoted, so there may be further columns */
};

static bool is_quoted(struct gs_field f)
{
    return f.length >= 2 && f.text[0] == '"' && f.text[f.length - 1] == '"';
}

/* The end of the field that starts here. Between tabs, a quote is like any character. */
static const char *field_end(const char *c, char delimiter)
{
    const bool opens = *c == '"' && delimiter != '\t';

    for (bool quoted = false; *c && (quoted || *c != delimiter); c++)
        quoted ^= opens && *c == '"';
    return c;
}

static size_t count_fields(const char *line, char delimiter)
{
    size_t count = 1;

    for (; *(line = field_end(line, delimiter)); line++)
        count++;
    return count;
}

static struct gs_field between(const char *start, const char *end)
{
    return gs_field_trim((struct gs_field){ start, (size_t)(end - start) });
}

static bool cut(const char *line, const struct layout *l, uint64_t *id, struct gs_field *name)
{
    const char *first = field_end(line, l->delimiter), *last = strrchr(line, l->delimiter),
               *end = line + strlen(line);

    if (!*first)
        return false;
    const char *second = l->regular ? field_end(first + 1, l->delimiter) : end;
    struct gs_field number = l->place == ID_FIRST  ? between(line, first)
                             : l->place == ID_LAST ? between(last + 1, end)
                                                   : between(first + 1, second);

    *name = l->place == ID_FIRST
                ? between(first + 1, second)
                : between(line, l->regular || l->place == ID_SECOND ? first : last);
    if (is_quoted(number))
        number = (struct gs_field){ number.text + 1, number.length - 2 };
    if (number.length > 2 && memcmp(number.text + number.length - 2, ".0", 2) == 0)
        number.length -= 2;
    return name->length > 0 && gs_field_digits(number, id);
}

/* Whether the lines from `first` have each id once. If so, by_id has their names. */
static bool fits(struct gs_field *by_id, const struct gs_names *lines, uint32_t first,
                 const struct layout *l)
{
    const uint32_t count = lines->count - first;

    memset(by_id, 0, count * sizeof *by_id);
    for (uint32_t i = first; i < lines->count; i++) {
        struct gs_field name;
        uint64_t id;

        if (!cut(gs_name(lines, i), l, &id, &name) || id >= count || by_id[id].text)
            return false;
        by_id[id] = name;
    }
    return true;
}

/* The delimiter with which the lines from `first` are a map, or 0. If both ends are ids, the name
 * comes first after a count, as in OpenKE, and otherwise last, as in DGL-KE. */
static char find_layout(struct gs_field *by_id, const struct gs_names *lines, uint32_t first,
                        bool counted)
{
    for (const char *d = DELIMITERS; *d; d++) {
        const size_t fields = count_fields(gs_name(lines, first), *d);
        struct layout l = { *d, .regular = *d != ' ' };

        for (uint32_t i = first; fields > 1 && *d != '\t' && l.regular && i < lines->count; i++)
            l.regular = count_fields(gs_name(lines, i), *d) == fields;
        for (unsigned i = 0; fields > 1 && i < ID_PLACES; i++) {
            l.place = (i + counted) % ID_PLACES;
            if (fits(by_id, lines, first, &l))
                return *d;
        }
    }
    return 0;
}

static bool has_id(const char *line)
{
    struct gs_field name;
    uint64_t id;

    for (const char *d = DELIMITERS; *d; d++)
        if (cut(line, &(struct layout){ *d, ID_FIRST, false }, &id, &name) ||
            (*d != ' ' && cut(line, &(struct layout){ *d, ID_SECOND, true }, &id, &name)) ||
            (*d != ' ' && cut(line, &(struct layout){ *d, ID_LAST, false }, &id, &name)))
            return true;
    return false;
}

/* Whether lines that are no map were still meant as one: they have columns, or most have ids. */
static bool has_columns(const struct gs_names *lines)
{
    uint64_t numbered = 0;

    for (uint32_t i = 0; i < lines->count; i++) {
        if (strchr(gs_name(lines, i), '\t'))
            return true;
        numbered += has_id(gs_name(lines, i));
    }
    return numbered > 1 && 2 * numbered > lines->count;
}

/* A count, or a header and any titles above it. At least two lines are left after the latter. */
static uint32_t count_top_lines(const struct gs_names *lines, bool counts)
{
    enum { MOST = 8 };

    for (uint32_t top = 1; top <= MOST && top + !counts < lines->count; top++)
        if (counts || has_id(gs_name(lines, top)))
            return top;
    return lines->count > 2;
}

/* The field lies in text that we own, so its doubled quotes are undone in place. */
static struct gs_field unquote(struct gs_field f)
{
    char *to = (char *)f.text;

    for (size_t i = 1; i + 1 < f.length; i++) {
        i += f.text[i] == '"' && f.text[i + 1] == '"';
        *to++ = f.text[i];
    }
    return (struct gs_field){ f.text, (size_t)(to - f.text) };
}

static int arrange(struct gs_name_map *map, const struct gs_names *lines, struct gs_field *by_id,
                   const char *file, struct gs_err *err)
{
    uint64_t stated = 0;
    const bool counts = lines->count > 1 && gs_field_digits(gs_field(gs_name(lines, 0)), &stated);
    char delimiter = find_layout(by_id, lines, 0, false);
    const uint32_t top = delimiter ? 0 : count_top_lines(lines, counts);
    const bool headed = top > 0 && (delimiter = find_layout(by_id, lines, top, counts));
    const uint32_t count = lines->count - (headed ? top : 0);
    bool all_quoted = true;

    if (!delimiter && has_columns(lines))
        return gs_fail(err, "%s: its ids must count from 0, each once, beside their names", file);
    if ((map->counted = counts && headed) && stated != count)
        return gs_fail(err,
                       "%s:1: counts %" PRIu64 " names where %" PRIu32
                       " follow; if the file is complete, mend that line",
                       file, stated, count);
    for (uint32_t id = 0; id < count; id++) {
        by_id[id] = delimiter ? by_id[id] : gs_field(gs_name(lines, id));
        all_quoted &= is_quoted(by_id[id]);
    }
    for (uint32_t id = 0; id < count; id++) {
        const bool quoted = all_quoted || (delimiter && delimiter != '\t' && is_quoted(by_id[id]));
        const struct gs_field name = quoted ? unquote(by_id[id]) : by_id[id];

        if (gs_names_add(&map->names, name.text, name.length, err) < 0)
            return -1;
    }
    return gs_names_index(&map->names, err);
}

int gs_name_map_read(struct gs_name_map *map, struct gs_stream *in, struct gs_err *err)
{
    struct gs_names lines = { 0 };
    struct gs_field *by_id = NULL;
    int rc = -1;

    *map = (struct gs_name_map){ .distinct = true };
    if (read_lines(&lines, in, false, err) == 0 &&
        (by_id = gs_alloc(lines.count, sizeof *by_id, err)))
        rc = arrange(map, &lines, by_id, gs_stream_name(in), err);
    for (uint32_t id = 0; rc == 0 && id < map->names.count; id++)
        map->distinct &= gs_names_get(&map->names, gs_name(&map->names, id)) == id;
    free(by_id);
    gs_names_free(&lines);
    return rc;
}
