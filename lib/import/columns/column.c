#include "import/columns/column.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

#include "io/name_list.h"

enum {
    MAX_CATEGORIES = 1000,
    MAX_ASKED_CATEGORIES = 1 << 16,
    MOST_DATES = 12,       /* as categories */
    MOST_MIXED_UNITS = 12, /* values such as 1st and 2nd, as categories */
    MAX_TRACKED_IDS = 1 << 16,
    LEAST_ROWS_OF_IDS = 20, /* fewer numbers may look like ids by chance */
    LONG_ID = 8             /* digits */
};

/* "None" may well be a category, and an infinity is a fault. */
bool gs_is_gap(struct gs_field cell, enum gs_column_kind kind, const char *missing)
{
    if (missing && gs_field_among(cell, missing))
        return true;
    if (cell.length > 0 && isdigit((unsigned char)cell.text[cell.length - 1]))
        return false;
    return gs_field_is_missing(cell) &&
           !gs_field_among(cell,
                           kind == GS_CATEGORY_COLUMN ? "none" : "inf,-inf,infinity,-infinity");
}

/* Cut a cell such as "28 kg", "$7.5k" or "USD 12" into its number and its unit, if it has one. */
static bool split_unit(struct gs_field cell, struct gs_field *amount, char unit[GS_UNIT_SIZE])
{
    struct gs_field word = { cell.text, gs_min(cell.length, 3) };
    size_t end = cell.length;

    if (gs_field_among(word, "USD,EUR,GBP,CHF,JPY,CNY,INR,CAD,AUD,BRL,SEK,NOK,DKK,PLN")) {
        *amount = gs_field_trim((struct gs_field){ cell.text + 3, cell.length - 3 });
    } else {
        if (end > 1 && strchr("23", cell.text[end - 1]) &&
            isalpha((unsigned char)cell.text[end - 2]))
            end--; /* as in m2 */
        while (end > 0 && !isdigit((unsigned char)cell.text[end - 1]))
            end--;
        *amount = (struct gs_field){ cell.text, end };
        word = gs_field_trim((struct gs_field){ cell.text + end, cell.length - end });
    }
    if (word.length == 0 || word.length >= GS_UNIT_SIZE || memchr(word.text, ' ', word.length) ||
        (isascii(*word.text) && !isalpha((unsigned char)*word.text)) ||
        !gs_field_is_numeric(*amount) || gs_field_is_numeric(cell))
        return false;
    snprintf(unit, GS_UNIT_SIZE, "%.*s", (int)word.length, word.text);
    return true;
}

/* Numbers with units are numbers. If the units differ, a few values are categories, and more are
 * numbers that will be refused. */
static bool find_unit(const struct gs_table *t, size_t place, const char *missing,
                      char unit[GS_UNIT_SIZE])
{
    const char *seen[MOST_MIXED_UNITS + 1];
    size_t cells = 0, measures = 0, alike = 0, distinct = 0;
    char first[GS_UNIT_SIZE] = "", own[GS_UNIT_SIZE];

    for (size_t row = 0; row < t->sample_rows; row++) {
        const struct gs_field cell = gs_table_sample(t, row, place);
        size_t i = 0;

        if (gs_is_gap(cell, GS_NUMBER_COLUMN, missing))
            continue;
        cells++;
        if (!split_unit(cell, &(struct gs_field){ 0 }, own))
            continue;
        if (measures++ == 0)
            memcpy(first, own, sizeof first);
        alike += strcmp(first, own) == 0;
        while (i < distinct && strcmp(seen[i], cell.text) != 0)
            i++;
        if (i == distinct && distinct < GS_COUNT(seen))
            seen[distinct++] = cell.text;
    }
    if (2 * measures <= cells || (alike < cells && distinct <= MOST_MIXED_UNITS))
        return false;
    memcpy(unit, first, sizeof first);
    return true;
}

struct gs_input_column gs_input_column_init(const struct gs_table *t, size_t place, bool asked,
                                            bool as_is, const char *missing)
{
    const unsigned meaning = gs_column_meaning(gs_field(gs_column_name(t, place)));
    struct gs_input_column c = { .place = place, .width = 1, .asked = asked };
    size_t cells = 0, numbers = 0, integers = 0, padded = 0, vectors = 0, width = 0;
    const char *example = "", *word = NULL;
    bool one_word = true; /* beside numbers, it marks the gaps however often it occurs */
    struct gs_err ambiguous;

    for (size_t row = 0; row < t->sample_rows; row++) {
        const struct gs_field cell = gs_table_sample(t, row, place);
        const size_t items = gs_field_vector(cell, NULL, 0);

        if (gs_is_gap(cell, GS_NUMBER_COLUMN, missing))
            continue;
        cells++;
        example = cell.text;
        if (gs_field_is_word(cell)) {
            one_word &= !word || strcmp(word, cell.text) == 0;
            word = cell.text;
        }
        numbers += !(as_is && items) && gs_table_number(t, cell, &(double){ 0 }, &ambiguous) != 0;
        integers += gs_field_integer(cell, &(int64_t){ 0 });
        padded += cell.length > 1 && *cell.text == '0' && gs_field_digits(cell, &(uint64_t){ 0 });
        vectors += items > 0;
        width = width ? width : items;
    }
    const bool judges = t->header.count > 0 && !asked && !as_is;

    c.named_as_id = judges && meaning & (GS_MEANS_ID | GS_MEANS_SOME_ID | GS_MEANS_CODE) &&
                    (integers == cells || 2 * numbers < cells);
    c.undecided = cells == 0;
    if (numbers < cells && 2 * vectors >= cells) {
        c.kind = GS_VECTOR_COLUMN;
        c.width = (uint32_t)gs_min(width, UINT32_MAX);
    } else if (!as_is && !c.named_as_id && 2 * numbers < cells &&
               find_unit(t, place, missing, c.unit)) {
        c.kind = GS_NUMBER_COLUMN;
    } else if ((2 * numbers < cells && !(one_word && numbers >= 10)) || c.named_as_id ||
               (judges && padded && integers == cells)) {
        c.kind = GS_CATEGORY_COLUMN;
    }
    c.has_dates = c.kind == GS_CATEGORY_COLUMN &&
                  gs_text_matches(example, "^[0-9]{1,4}[-/.]([0-9]{1,2}|[a-z]{3})[-/.][0-9]{1,4}");
    c.ids.possible = c.kind == GS_NUMBER_COLUMN && !asked && !as_is;
    c.ids.hinted = gs_text_matches(gs_column_name(t, place), "([^ab]id|number|row|record)$");
    c.ids.ascending = c.ids.same_length = true;
    return c;
}

static void forget_values(struct gs_input_column *c)
{
    gs_ids_free(&c->values);
    c->values = (struct gs_ids){ 0 };
}

/* Most columns soon show a fraction or repeats, and cost nothing from then on. */
static int track_ids(struct gs_input_column *c, struct gs_field cell, struct gs_err *err)
{
    const uint32_t known = c->values.names.count;
    uint32_t number = known;
    uint64_t id;

    if (known < MAX_TRACKED_IDS &&
        gs_names_intern(&c->values.names, cell.text, cell.length, &number, err) < 0)
        return -1;
    c->ids.repeats += number != known;
    if (!gs_field_digits(cell, &id) || c->ids.repeats > 2 + known / 50) {
        c->ids.possible = false;
        forget_values(c);
        return 0;
    }
    c->ids.ascending &= known == 0 || id > c->ids.most;
    c->ids.same_length &= known == 0 || cell.length == c->ids.length;
    c->ids.least = known ? gs_min(c->ids.least, id) : id;
    c->ids.most = gs_max(c->ids.most, id);
    c->ids.length = cell.length;
    return 0;
}

static bool has_pattern_of_ids(const struct gs_input_column *c)
{
    return c->ids.ascending || (c->ids.most - c->ids.least) / 2 < c->cells ||
           (c->ids.same_length && c->ids.length >= LONG_ID);
}

bool gs_input_column_may_be_id(const struct gs_input_column *c)
{
    return c->kind == GS_NUMBER_COLUMN && c->ids.possible && c->ids.repeats == 0 && c->cells > 5 &&
           c->ids.most - c->ids.least < c->cells;
}

bool gs_input_column_is_id(const struct gs_input_column *c)
{
    const uint64_t distinct = c->values.count - (c->gaps > 0);

    if (c->kind != GS_CATEGORY_COLUMN)
        return c->ids.possible && ((c->ids.hinted && c->ids.repeats == 0 && c->cells > 3) ||
                                   (c->cells >= LEAST_ROWS_OF_IDS && has_pattern_of_ids(c)));
    if (c->asked || c->overflowed)
        return c->overflowed;
    if (c->has_dates && distinct > MOST_DATES)
        return true;
    if (c->named_as_id)
        return 2 * distinct >= c->cells;
    return distinct >= 6 &&
           (10 * distinct >= 9 * c->cells || (distinct > 32 && 2 * distinct > c->cells));
}

static int read_category(struct gs_input_column *c, const struct gs_table *t, struct gs_field cell,
                         bool learns, float *staged, struct gs_err *err)
{
    uint32_t number = GS_NO_NAME;

    c->values.state = learns ? GS_IDS_OPEN : GS_IDS_CLOSED;
    if (!c->overflowed && gs_ids_text(&c->values, cell, &number, err) < 0)
        return -1;
    *staged = number == GS_NO_NAME ? MAX_ASKED_CATEGORIES : (float)number;
    c->unknown += number == GS_NO_NAME && cell.length > 0;
    if (c->values.count <= (c->asked ? MAX_ASKED_CATEGORIES : MAX_CATEGORIES))
        return 0;
    if (c->asked)
        return gs_table_fail_cell(t, c->place, err,
                                  "is one category too many; leave the column out");
    c->overflowed = true;
    forget_values(c);
    return 0;
}

static int read_vector(const struct gs_input_column *c, const struct gs_table *t,
                       struct gs_field cell, float *staged, struct gs_err *err)
{

    if (gs_field_vector(cell, staged, c->width) == c->width)
        return 0;
    return gs_table_fail_cell(
        t, c->place, err,
        "is not a list of %u finite numbers, as others are; mend it, or give --ignore-columns",
        c->width);
}

static int check_currency(struct gs_input_column *c, const struct gs_table *t, struct gs_field cell,
                          struct gs_err *err)
{
    static const char *const signs[] = { "$", "\u20ac", "\u00a3", "\u00a5", "\u20b9" };

    if (isdigit((unsigned char)*cell.text) && isdigit((unsigned char)cell.text[cell.length - 1]))
        return 0;
    for (size_t i = 0; i < GS_COUNT(signs); i++) {
        if (signs[i] == c->currency || !memmem(cell.text, cell.length, signs[i], strlen(signs[i])))
            continue;
        if (!c->currency) {
            c->currency = signs[i];
            continue;
        }
        return gs_table_fail_cell(
            t, c->place, err,
            "is not in %s, as others are; convert them to one currency, or give "
            "--ignore-columns",
            c->currency);
    }
    return 0;
}

static int read_measure(struct gs_input_column *c, const struct gs_table *t, struct gs_field cell,
                        bool learns, float *staged, struct gs_err *err)
{
    char unit[GS_UNIT_SIZE];
    struct gs_field amount;
    double value;
    const int rc = split_unit(cell, &amount, unit) && strcmp(unit, c->unit) == 0
                       ? gs_table_number(t, amount, &value, err)
                       : 0;

    if (rc < 0)
        return gs_table_blame(t, err);
    if (rc > 0 && isfinite(*staged = (float)value))
        return c->ids.possible && learns ? track_ids(c, amount, err) : 0;
    return gs_table_fail_cell(
        t, c->place, err,
        "is not a number in '%s', as others are; write them in one unit, or give --missing, "
        "--category-columns or --ignore-columns",
        c->unit);
}

/* A column that began with gaps alone takes the kind of its first value. */
static int decide(struct gs_input_column *c, struct gs_field cell, struct gs_err *err)
{
    c->undecided = false;
    if (c->kind != GS_NUMBER_COLUMN || !gs_field_is_word(cell) ||
        split_unit(cell, &(struct gs_field){ 0 }, c->unit))
        return 0;
    c->kind = GS_CATEGORY_COLUMN;
    return gs_ids_text(&c->values, gs_field(""), &(uint32_t){ 0 }, err);
}

int gs_input_column_read(struct gs_input_column *c, const struct gs_table *t, const char *missing,
                         bool learns, float *staged, struct gs_err *err)
{
    const struct gs_field cell = gs_table_field(t, c->place);

    if (gs_is_gap(cell, c->kind, missing)) {
        c->gaps += learns;
        for (uint32_t i = 0; i < c->width; i++)
            staged[i] = NAN;
        return c->kind == GS_CATEGORY_COLUMN
                   ? read_category(c, t, gs_field(""), learns, staged, err)
                   : 0;
    }
    c->cells += learns;
    if (c->undecided && decide(c, cell, err) < 0)
        return -1;
    if (c->kind == GS_CATEGORY_COLUMN)
        return read_category(c, t, cell, learns, staged, err);
    if (c->kind == GS_VECTOR_COLUMN)
        return read_vector(c, t, cell, staged, err);
    if (check_currency(c, t, cell, err) < 0)
        return -1;
    if (*c->unit)
        return read_measure(c, t, cell, learns, staged, err);
    if (gs_table_reals(t, &c->place, 1, staged, err) == 0)
        return c->ids.possible && learns ? track_ids(c, cell, err) : 0;
    return !gs_field_is_word(cell)
               ? -1
               : gs_table_fail_cell(
                     t, c->place, err,
                     "is not a finite number, as others are; mend it, or give --missing, "
                     "--category-columns or --ignore-columns");
}
