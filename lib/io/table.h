/* The one reader of delimited text. It works out the dialect from the first rows, then streams.
 * gpack(1) gives the rules, under "Tables". Its messages name the options --delimiter, --decimal,
 * --header, --no-header, --comments and --no-quotes, so a tool that lets it detect offers them. */
#ifndef GS_IO_TABLE_H
#define GS_IO_TABLE_H

#include <inttypes.h>

#include "io/column_names.h"
#include "io/row_reader.h"

enum gs_choice { GS_DETECT, GS_YES, GS_NO };

/* Zeroed, it leaves everything to be detected. */
struct gs_dialect {
    char delimiter; /* ' ' stands for any run of spaces and tabs */
    char decimal;   /* '.' or ',' */
    enum gs_choice header, comments;
    bool no_quotes, no_trim;
    bool minimal_quotes; /* see io/row_reader.h */
    bool open_ended;     /* a row that is split at tabs may have more fields than the others */
    bool any_words;      /* data may be any words, so usual names of columns do not show a header */
    const char *long_delimiter; /* of several characters, or NULL */
    const char
        *named[6]; /* the user's lists of columns, or NULL; a row with such a name is the header */
};

/* Fields exactly as they stand between delimiters. Only empty rows are skipped. */
#define GS_VERBATIM(d)                                                                             \
    ((struct gs_dialect){ .delimiter = (d),                                                        \
                          .decimal = '.',                                                          \
                          .header = GS_NO,                                                         \
                          .comments = GS_NO,                                                       \
                          .no_quotes = true,                                                       \
                          .no_trim = true })

struct gs_table {
    const char *name;
    size_t columns;         /* every row has this many; 0 if the table is empty */
    struct gs_names header; /* a name per column, or none */
    size_t sample_rows;     /* how many rows gs_table_sample shows */
    uint64_t skipped;       /* comments, titles, empty rows and repeats of the header, so far */

    /* A row must have so many fields. They start as `columns`, and a caller may widen the range;
     * fields that a row lacks are then empty, and rows.width says how many it has. */
    size_t min_fields, max_fields;
    bool uneven; /* the rows of the sample differ in their number of fields */

    /* A first row of up to three integers that has another width than the rest counts them. */
    uint64_t count_line, counts[3]; /* its line, or 0 if there is none */
    size_t n_counts;

    /* The first row is read as data, but might be a header. Callers know more, and decide. */
    bool doubtful; /* it is all words, which the rest of the sample does not resemble */
    bool numbered; /* it is 0, 1, 2, ..., which is what pandas calls unnamed columns */

    struct gs_dialect dialect;
    struct gs_row_reader rows;
    struct gs_names sample;
    size_t sample_start;
    uint64_t header_line, titles_end; /* the second: the first line of data, if titles lead to it */
    uint64_t first_line, data_rows;   /* of the sample; that were read so far */
    bool decimal_known; /* from the user or the sample; otherwise dialect.decimal is a point */
    bool named_rows;    /* the first column holds text */
};

/* The stream stays the caller's and must outlive the table. Close it even after failure. */
GS_MUST_USE int gs_table_open(struct gs_table *table, struct gs_stream *stream,
                              const struct gs_dialect *dialect, struct gs_err *err);
void gs_table_close(struct gs_table *table);

/* Go on to the next row. Yields 1, 0 at the end, or -1. */
GS_MUST_USE int gs_table_next(struct gs_table *table, struct gs_err *err);

/* A field of the present row. It stays valid until the next row is read. */
static inline struct gs_field gs_table_field(const struct gs_table *table, size_t column)
{
    return table->rows.fields.at[column];
}

/* A field of this table as a number (see gs_field_number); true and false are 1 and 0. Yields 1, 0
 * if it is none, or -1 if it could be two. The caller adds the line to that message. */
GS_MUST_USE int gs_table_number(const struct gs_table *table, struct gs_field field, double *value,
                                struct gs_err *err);

/* Some fields of the present row as finite numbers. True and false count as 1 and 0. */
GS_MUST_USE int gs_table_reals(const struct gs_table *table, const size_t *columns, size_t count,
                               float *values, struct gs_err *err);

/* A field of one of the first rows of data, to choose columns by. */
static inline struct gs_field gs_table_sample(const struct gs_table *table, size_t row,
                                              size_t column)
{
    size_t cell = (table->sample_start + row) * table->columns + column;

    return gs_field(gs_name(&table->sample, (uint32_t)cell));
}

/* Whether the column's sample holds more words than numbers. */
bool gs_table_is_text(const struct gs_table *table, size_t column);

/* The first column whose name has one of these meanings (io/column_names.h), or GS_NO_COLUMN. */
size_t gs_table_find_meaning(const struct gs_table *table, unsigned meanings);

/* As gs_column_find, in the header or else in the first row, which must exist. */
size_t gs_table_find_first(const struct gs_table *table, const char *words);

/* The column with this number, counted from 1, or else this name; or GS_NO_COLUMN. */
size_t gs_table_find(const struct gs_table *table, struct gs_field name);

/* Resolve an option's list of columns and ranges, such as "age,3-7,f1-f9,12-". Stores up to `most`
 * and fails if there are more. */
GS_MUST_USE int gs_table_select(const struct gs_table *table, const char *option, const char *list,
                                size_t *columns, size_t most, size_t *count, struct gs_err *err);

/* The column's name, or "" without a header. */
static inline const char *gs_column_name(const struct gs_table *table, size_t column)
{
    return column < table->header.count ? gs_name(&table->header, (uint32_t)column) : "";
}

/* Spell the `chosen` columns, or all, for a message: "'age', column 5". Returns `text`. */
typedef bool gs_column_filter(size_t column, const void *context);
const char *gs_table_list(const struct gs_table *table, gs_column_filter *chosen,
                          const void *context, char *text, size_t size);

/* Fail, saying that a field of the present row has this fault. */
GS_MUST_USE GS_PRINTF(4) int gs_table_fail_cell(const struct gs_table *table, size_t column,
                                                struct gs_err *err, const char *fmt, ...);

/* Before any row is read: take the first row of the sample, which must exist, for the header. */
GS_MUST_USE int gs_table_use_header(struct gs_table *table, struct gs_err *err);

/* Put the file and the present line in front of the message in `err`, and yield -1. */
#define gs_table_blame(table, err) gs_fail_at(err, "%s:%" PRIu64, (table)->name, (table)->rows.line)
#define gs_table_fail(table, err, ...) (gs_fail(err, __VA_ARGS__), gs_table_blame(table, err))

/* Take the value of --delimiter, which is kept: any text, or "tab", "\t" or "space". */
GS_MUST_USE int gs_dialect_delimiter(struct gs_dialect *dialect, const char *text,
                                     struct gs_err *err);

/* For table.c. Detection reads ahead, so the table's lines must be held. */
GS_MUST_USE int gs_table_detect(struct gs_table *table, struct gs_err *err);

#endif
