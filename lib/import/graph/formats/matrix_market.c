/* Matrix Market files: a banner, the sizes, and then entries by coordinates or column by column. */
#include <inttypes.h>
#include <math.h>
#include <strings.h>

#include "import/graph/matrix.h"

#define BANNER "%%MatrixMarket"

struct reader {
    struct gs_row_reader rows;
    struct gs_matrix_input matrix;
    bool dense, pattern;
    float mirror; /* what an entry is multiplied by across the diagonal; 0 if it is not */
    uint64_t entries;
};

static bool matches(const struct gs_graph_input *in)
{
    const size_t mark =
        in->start.length >= 3 && memcmp(in->start.text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    /* Network Repository's files have only one percent sign. */
    const size_t skip = in->start.length > mark + 1 && in->start.text[mark + 1] != '%';

    return in->start.length >= mark + strlen(BANNER) &&
           strncasecmp(in->start.text + mark, &BANNER[skip], strlen(BANNER) - skip) == 0;
}

static int blame(const struct reader *r, struct gs_err *err)
{
    return gs_fail_at(err, "%s:%" PRIu64, r->matrix.name, r->rows.line);
}

/* Yields 1, 0 at the end, or -1. */
static int next_row(struct reader *r, struct gs_err *err)
{
    int rc;

    do
        rc = gs_row_reader_next(&r->rows, err);
    while (rc > 0 && (r->rows.comment || r->rows.width == 0));
    return rc;
}

static int read_banner(struct reader *r, struct gs_err *err)
{
    if (gs_row_reader_next(&r->rows, err) < 0)
        return -1;
    const struct gs_field *words = r->rows.fields.at;

    if (r->rows.count != 5 || !gs_field_among(words[1], "matrix") ||
        !gs_field_among(words[2], "coordinate,array") ||
        !gs_field_among(words[3], "real,double,integer,unsigned-integer,pattern") ||
        !gs_field_among(words[4], "general,symmetric,skew-symmetric"))
        return gs_fail(err,
                       "%s:1: only a real, integer or pattern matrix that is general, symmetric or "
                       "skew-symmetric can be read",
                       r->matrix.name);
    r->dense = gs_field_among(words[2], "array");
    r->pattern = gs_field_among(words[3], "pattern") && !r->dense;
    r->mirror = gs_field_among(words[4], "general")     ? 0.0F
                : gs_field_among(words[4], "symmetric") ? 1.0F
                                                        : -1.0F;
    return 0;
}

/* Network Repository has files in which the sizes are commented out. */
static bool comment_has_sizes(const struct reader *r)
{
    const struct gs_field *fields = r->rows.fields.at;
    uint64_t sizes[3];

    return r->pattern && r->rows.tight && r->rows.count == 3 &&
           gs_field_digits(fields[0], &sizes[0]) && gs_field_digits(fields[1], &sizes[1]) &&
           gs_field_digits(fields[2], &sizes[2]) && sizes[0] == sizes[1];
}

static int read_sizes(struct reader *r, struct gs_err *err)
{
    struct gs_matrix_input *m = &r->matrix;
    int rc;

    do
        rc = gs_row_reader_next(&r->rows, err);
    while (rc > 0 && (r->rows.width == 0 || (r->rows.comment && !comment_has_sizes(r))));

    const struct gs_field *sizes = r->rows.fields.at;

    if (rc < 0)
        return -1;
    if (rc == 0 || r->rows.count != (r->dense ? 2 : 3) || !gs_field_digits(sizes[0], &m->rows) ||
        !gs_field_digits(sizes[1], &m->columns) ||
        (!r->dense && !gs_field_digits(sizes[2], &r->entries)) ||
        (r->mirror != 0 && m->rows != m->columns)) {
        gs_fail(err, "expected the numbers of rows, of columns%s%s",
                r->mirror != 0 ? " (as many)" : "", r->dense ? "" : " and of entries");
        return blame(r, err);
    }
    if (gs_matrix_start(m, err) < 0)
        return -1;
    if (r->dense)
        r->entries = r->mirror == 0  ? m->rows * m->columns
                     : r->mirror > 0 ? m->rows * (m->rows + 1) / 2
                                     : m->rows * (m->rows - 1) / 2;
    return 0;
}

/* Of an edge's weight, only whether it is zero counts, and float32 could not always tell. */
static bool parse_value(const struct reader *r, struct gs_field text, float *value)
{
    if (!gs_field_real(text, '.', value))
        return false;
    if (r->matrix.kind == GS_INPUT_EDGES) {
        const size_t zeros = gs_min(strspn(text.text, "+-0."), text.length);

        *value = zeros < text.length && text.text[zeros] >= '1' && text.text[zeros] <= '9';
    }
    return isfinite(*value);
}

/* A dense matrix says where its entry goes in `at`. */
static int read_entry(struct reader *r, uint64_t at[2], struct gs_err *err)
{
    const struct gs_field *fields = r->rows.fields.at;
    const size_t indices = r->dense ? 0 : 2;
    float value = 1;

    if (r->rows.count != indices + !r->pattern)
        return gs_fail(err, "%zu fields where an entry has %zu", r->rows.count,
                       indices + !r->pattern);
    for (size_t i = 0; i < indices; i++)
        if (!gs_field_digits(fields[i], &at[i]) || at[i]-- == 0)
            return gs_fail(err, "'%.*s' is not an index from 1", GS_SHOW(fields[i]));
    if (!r->pattern && !parse_value(r, fields[indices], &value))
        return gs_fail(err, "'%.*s' is not a finite number", GS_SHOW(fields[indices]));
    if (gs_matrix_add(&r->matrix, at[0], at[1], value, err) < 0)
        return -1;
    return r->mirror != 0 && at[0] != at[1]
               ? gs_matrix_add(&r->matrix, at[1], at[0], r->mirror * value, err)
               : 0;
}

static int read_entries(struct reader *r, struct gs_err *err)
{
    uint64_t at[2] = { r->mirror < 0, 0 }, count = 0;
    int rc;

    for (; (rc = next_row(r, err)) > 0 && count < r->entries; count++) {
        if (read_entry(r, at, err) < 0)
            return blame(r, err);
        if (++at[0] == r->matrix.rows) {
            at[1]++;
            at[0] = r->mirror == 0 ? 0 : at[1] + (r->mirror < 0);
        }
    }
    if (rc >= 0 && (rc > 0 || count < r->entries))
        return gs_fail(err, "%s: has %s entries than the %" PRIu64 " that it declares",
                       r->matrix.name, rc > 0 ? "more" : "fewer", r->entries);
    return rc;
}

static int read_file(struct gs_builder *b, const struct gs_graph_input *in, struct gs_err *err)
{
    struct reader r = { .rows = { .lines.stream = in->stream, .delimiter = ' ', .comments = true },
                        .matrix = {
                            .builder = b, .kind = in->kind, .name = gs_stream_name(in->stream) } };
    const bool failed =
        read_banner(&r, err) < 0 || read_sizes(&r, err) < 0 || read_entries(&r, err) < 0;

    gs_row_reader_free(&r.rows);
    return gs_matrix_end(&r.matrix, failed ? -1 : 0, err);
}

const struct gs_matrix_format gs_matrix_market_format = { .matches = matches,
                                                          .read = read_file,
                                                          .counts_from_one = true };
