/* Triples in a table of names or of ids. The columns are chosen by, in this order: --columns,
 * --format, the header, the maps, OpenKE's count line, and DGL-KE's default. */
#include <inttypes.h>

#include "base/message.h"
#include "import/triples/reader.h"
#include "io/column_names.h"

enum {
    HEAD = GS_TRIPLE_HEAD,
    RELATION = GS_TRIPLE_RELATION,
    TAIL = GS_TRIPLE_TAIL,
    WEIGHT = GS_TRIPLE_WEIGHT
};

static bool is_numeric(const struct gs_table *t)
{
    return t->columns >= 3 && !gs_table_is_text(t, 0) && !gs_table_is_text(t, 1) &&
           !gs_table_is_text(t, 2);
}

/* Any words can be a triple, so the first row is a header only if it names the two ends, or names
 * a part and is unlike the other rows. */
static int find_header(struct gs_table *t, struct gs_err *err)
{
    size_t named[GS_TRIPLE_FIELDS];

    if (t->header.count > 0 || t->sample_rows == 0 || t->dialect.header != GS_DETECT)
        return 0;
    gs_triples_find_columns(&t->sample, t->columns, named);
    if ((named[HEAD] != GS_NO_COLUMN && named[TAIL] != GS_NO_COLUMN) ||
        (t->numbered && !is_numeric(t)) ||
        (t->doubtful &&
         gs_table_find_first(t, "relation,relationship,relationtype,predicate,edgetype") !=
             GS_NO_COLUMN))
        return gs_table_use_header(t, err);
    if (t->numbered)
        gs_warn("%s: 0, 1, 2 is read as a triple; give --header yes if pandas wrote it, or else "
                "--header no",
                t->name);
    return 0;
}

/* 1 if the table starts with the index of pandas or R, and else 0. */
static size_t first_column(const struct gs_table *t)
{
    return t->columns > 3 && gs_table_find_meaning(t, GS_MEANS_INDEX) == 0;
}

static int ask_for_columns(const struct gs_table *t, struct gs_err *err)
{
    char names[500];

    return gs_fail(err, "%s: which of %s are head, relation and tail? Give --columns", t->name,
                   gs_table_list(t, NULL, NULL, names, sizeof names));
}

/* Parts that the header does not name take the remaining columns in order, if just so many remain.
 */
static int place_by_header(const struct gs_table *t, size_t columns[GS_TRIPLE_FIELDS],
                           struct gs_err *err)
{
    const size_t first = first_column(t);
    size_t next = first, named = 0;

    gs_triples_find_columns(&t->header, t->columns, columns);
    /* Gephi's Type is a direction, and it keeps the relation elsewhere. */
    if (columns[RELATION] != GS_NO_COLUMN && t->columns > 3 && t->sample_rows > 0 &&
        gs_field_among(gs_table_sample(t, 0, columns[RELATION]), "directed,undirected,mixed"))
        columns[RELATION] = gs_table_find_first(t, "kind,label");
    bool in_order = true;

    for (size_t f = HEAD; f <= TAIL; f++) {
        named += columns[f] != GS_NO_COLUMN;
        in_order &= columns[f] == GS_NO_COLUMN || columns[f] == first + f;
    }
    const size_t parts =
        t->columns - first - (columns[WEIGHT] != GS_NO_COLUMN && columns[WEIGHT] >= first + 3);
    const bool placed = in_order || named == 2 || columns[RELATION] != GS_NO_COLUMN;

    if (named < 3 && !(parts == 3 && placed) && !(in_order && t->dialect.header == GS_YES))
        return ask_for_columns(t, err);
    for (size_t f = HEAD; f <= TAIL; f++) {
        while (next == columns[HEAD] || next == columns[RELATION] || next == columns[TAIL])
            next++;
        if (columns[f] == GS_NO_COLUMN)
            columns[f] = next;
        if (f != RELATION && columns[f] == columns[WEIGHT])
            return ask_for_columns(t, err);
    }
    return 0;
}

/* Whether the first column counts the rows. */
static bool has_row_numbers(const struct gs_table *t)
{
    uint64_t first = 0, number;

    for (size_t row = 0; row < t->sample_rows; row++) {
        if (!gs_field_digits(gs_table_sample(t, row, 0), &number))
            return false;
        first = row == 0 ? number : first;
        if (number != first + row)
            return false;
    }
    return t->sample_rows > 2;
}

static bool is_relation(const struct gs_triples_reader *r, struct gs_field name)
{
    return gs_names_find(r->relations.names, name.text, name.length) != GS_NO_NAME;
}

static bool holds_relations(const struct gs_triples_reader *r, const struct gs_table *t,
                            size_t column)
{
    size_t found = 0;

    for (size_t row = 0; r->relations.file && row < t->sample_rows; row++)
        found += is_relation(r, gs_table_sample(t, row, column));
    return 2 * found > t->sample_rows;
}

/* Without a header, the first table settles the order for all. */
static int find_order(struct gs_triples_reader *r, const struct gs_table *t, struct gs_err *err)
{
    if (is_numeric(t) && (r->counted_maps || t->count_line || strstr(t->name, "2id.txt"))) {
        gs_note("%s: read as OpenKE's ids of head, tail and relation", t->name);
        r->ids = true;
        r->order = "htr";
    } else if (holds_relations(r, t, 1) || holds_relations(r, t, 2) || holds_relations(r, t, 0)) {
        r->order = holds_relations(r, t, 1) ? "hrt" : holds_relations(r, t, 2) ? "htr" : "rht";
    } else if (is_numeric(t) && r->relations.file && !r->ids) {
        return gs_fail(err,
                       "%s: holds numbers, and %s names; for ids give --format udd_hrt, or udd_htr "
                       "if the relation comes last",
                       t->name, r->relations.file);
    } else if (t->columns > 3 && has_row_numbers(t) && !(r->weighted && t->columns == 4)) {
        return gs_fail(
            err, "%s: column 1 counts the rows; give --columns 2,3,4, or 1,2,3 if those are heads",
            t->name);
    } else {
        r->order = "hrt";
    }
    return 0;
}

static int choose_columns(struct gs_triples_reader *r, const struct gs_table *t, size_t needed,
                          size_t columns[GS_TRIPLE_FIELDS], struct gs_err *err)
{
    size_t count;

    if (t->columns < 3)
        return gs_fail(err, "%s: has %zu column%s where a head, a relation and a tail are needed%s",
                       t->name, t->columns, t->columns == 1 ? "" : "s",
                       t->columns == 1 ? "; give --delimiter" : "");
    columns[WEIGHT] = GS_NO_COLUMN;
    if (r->columns) {
        /* Only the training set need have the importance. */
        if (gs_table_select(t, "--columns", r->columns, columns, GS_TRIPLE_WEIGHT + r->weighted,
                            &count, err) < 0 &&
            (count < needed || err->status == GS_USAGE))
            return -1;
        if (count < 3 || columns[HEAD] == columns[RELATION] || columns[HEAD] == columns[TAIL] ||
            columns[RELATION] == columns[TAIL])
            return gs_fail_usage(err,
                                 "--columns takes three different columns: HEAD,RELATION,TAIL");
    } else if (t->header.count > 0 && !r->order) {
        if (place_by_header(t, columns, err) < 0)
            return -1;
    } else {
        if (!r->order && find_order(r, t, err) < 0)
            return -1;
        for (size_t f = HEAD; f <= TAIL; f++)
            columns[f] = first_column(t) + gs_triples_place(r, f);
    }
    if (columns[WEIGHT] == GS_NO_COLUMN)
        columns[WEIGHT] = gs_max(columns[HEAD], gs_max(columns[RELATION], columns[TAIL])) + 1;
    if (needed > WEIGHT && columns[WEIGHT] >= t->columns)
        return gs_fail(
            err,
            "%s: has %zu columns where a head, a relation, a tail and an importance are needed",
            t->name, t->columns);
    return 0;
}

static bool is_column(size_t column, const void *wanted)
{
    return column == *(const size_t *)wanted;
}

static bool is_no_field(size_t c, const void *fields)
{
    const size_t *columns = fields;

    return c != columns[HEAD] && c != columns[RELATION] && c != columns[TAIL] &&
           c != columns[WEIGHT];
}

static void note_columns(const struct gs_table *t, const size_t columns[GS_TRIPLE_FIELDS])
{
    char names[GS_TRIPLE_FIELDS][300];

    for (size_t f = HEAD; f <= TAIL; f++)
        gs_table_list(t, is_column, &columns[f], names[f], sizeof *names);
    if (*gs_table_list(t, is_no_field, columns, names[3], sizeof *names) || t->header.count > 0)
        gs_note("%s: head, relation and tail are %s, %s and %s%s%s", t->name, names[HEAD],
                names[RELATION], names[TAIL], *names[3] ? "; passed over " : "", names[3]);
}

/* A header that went unnoticed has become a triple whose three names occur nowhere else. */
static int check_first_row(const struct gs_triples_reader *r, const struct gs_table *t,
                           enum gs_split set, struct gs_err *err)
{
    struct gs_triple_scan scan = gs_triple_scan(r->kg, set);
    int rc = gs_triple_scan_next(&scan, err);
    const struct gs_triple first = scan.triple;

    while (rc > 0 && (rc = gs_triple_scan_next(&scan, err)) > 0 &&
           scan.triple.relation != first.relation && scan.triple.head != first.head &&
           scan.triple.head != first.tail && scan.triple.tail != first.head &&
           scan.triple.tail != first.tail)
        continue;
    gs_triple_scan_free(&scan);
    if (rc != 0)
        return rc < 0 ? -1 : 0;
    return gs_fail(err,
                   "%s:%" PRIu64 ": shares no name with any other row; give --header yes if it is "
                   "a header, or else --header no",
                   t->name, t->first_line);
}

static int read_rows(struct gs_triples_reader *r, struct gs_table *t, enum gs_split set,
                     const size_t *columns, struct gs_err *err)
{
    const size_t needed = gs_triples_fields(r, set);
    struct gs_field fields[GS_TRIPLE_FIELDS] = { 0 };
    uint64_t wide = 0, first_wide = 0;
    int rc;

    t->min_fields = 0;
    for (size_t f = 0; f < needed; f++)
        t->min_fields = gs_max(t->min_fields, columns[f] + 1);
    while ((rc = gs_table_next(t, err)) > 0) {
        for (size_t f = 0; f < needed; f++)
            fields[f] = gs_table_field(t, columns[f]);
        if (t->rows.width > t->columns) {
            first_wide = wide++ ? first_wide : t->rows.line;
            if (!is_relation(r, fields[RELATION]) &&
                is_relation(r, gs_table_field(t, columns[RELATION] + 1)))
                return gs_table_fail(
                    t, err, "its relation is a column too far right; a name cannot hold a tab");
        }
        if (gs_triples_reader_add(r, set, fields, t->dialect.decimal, err) == 0)
            continue;
        if (t->data_rows == 1 && t->doubtful && t->dialect.header == GS_DETECT)
            gs_err_prefix(err, "if this is a header, give --header yes; if not");
        return gs_table_blame(t, err);
    }
    if (rc == 0 && wide > 0 && t->header.count == 0)
        gs_warn("%s:%" PRIu64 ": has more fields than most rows, as %" PRIu64
                " in all do; those fields were passed over",
                t->name, first_wide, wide);
    return rc;
}

static int read_table(struct gs_triples_reader *r, struct gs_table *t, enum gs_split set,
                      struct gs_err *err)
{
    size_t columns[GS_TRIPLE_FIELDS] = { 0, 1, 2, 3 };
    const size_t needed = gs_triples_fields(r, set);

    if (t->columns == 1 && t->sample_rows == 1 && gs_field_among(gs_table_sample(t, 0, 0), "0"))
        return 0; /* a count line above nothing */
    if (t->columns > 0 &&
        (find_header(t, err) < 0 || choose_columns(r, t, needed, columns, err) < 0))
        return -1;
    columns[WEIGHT] = needed > WEIGHT ? columns[WEIGHT] : GS_NO_COLUMN;
    if (t->columns > 0 && !r->noted)
        note_columns(t, columns);
    r->noted |= t->columns > 0;
    if (read_rows(r, t, set, columns, err) < 0)
        return -1;
    r->skipped += t->skipped;
    if (set <= GS_TRAIN && t->doubtful && t->dialect.header == GS_DETECT && !r->relations.file &&
        t->data_rows > 2 * (uint64_t)r->kg->relations)
        return check_first_row(r, t, set, err);
    return 0;
}

/* Whether a map has a name that starts as a comment does. */
static bool lists_hashtags(const struct gs_triples_vocabulary *v)
{
    for (uint32_t i = 0; v->file && i < v->names->count; i++)
        if (*gs_name(v->names, i) == '#' || *gs_name(v->names, i) == '%')
            return true;
    return false;
}

/* Use what the maps say, which the table reader cannot know. Between tabs, as in DGL-KE, a quote
 * is part of a name, unless the writer has quoted every field or had to quote this one. */
static int adjust_dialect(const struct gs_triples_reader *r, struct gs_stream *in,
                          struct gs_dialect *dialect, struct gs_err *err)
{
    const uint8_t *bytes;
    size_t size;

    if (gs_stream_peek(in, 4096, &bytes, &size, err) < 0)
        return -1;
    size = gs_min(size, 4096);
    const uint8_t *tab = memchr(bytes, '\t', size);

    dialect->minimal_quotes = !memmem(bytes, size, "\"\t\"", 3);
    if (tab && r->entities.file &&
        gs_names_find(r->entities.names, (const char *)bytes, (size_t)(tab - bytes)) !=
            GS_NO_NAME) {
        dialect->no_quotes = true;
        dialect->delimiter = dialect->delimiter ? dialect->delimiter : '\t';
    }
    if (!r->ids && dialect->comments == GS_DETECT && lists_hashtags(&r->entities))
        dialect->comments = GS_NO;
    return 0;
}

static int read_file(struct gs_triples_reader *r, struct gs_stream *in, enum gs_split set,
                     struct gs_err *err)
{
    struct gs_dialect dialect = r->dialect;
    struct gs_table table = { 0 };
    const int rc =
        adjust_dialect(r, in, &dialect, err) < 0 || gs_table_open(&table, in, &dialect, err) < 0
            ? -1
            : read_table(r, &table, set, err);
    gs_table_close(&table);
    return rc;
}

const struct gs_triples_format gs_triples_table = { .read = read_file };
