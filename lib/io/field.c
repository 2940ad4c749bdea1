#include "io/field.h"

#include <float.h>
#include <math.h>
#include <regex.h>
#include <stdlib.h>
#include <strings.h>
#include <utf8proc.h>

enum { MAX_LENGTH = 400, MAX_POWER = 59 };

#define TEN(x)                                                                                     \
    1e##x##0, 1e##x##1, 1e##x##2, 1e##x##3, 1e##x##4, 1e##x##5, 1e##x##6, 1e##x##7, 1e##x##8,      \
        1e##x##9
static const double powers[MAX_POWER + 1] = { TEN(0), TEN(1), TEN(2), TEN(3), TEN(4), TEN(5) };

/* digits * 10^exponent */
struct decimal {
    uint64_t digits;
    int exponent;
    bool negative, cut; /* cut: there were further digits, not all zero */
};

bool gs_field_among(struct gs_field field, const char *words)
{
    for (struct gs_field word; gs_list_next(&words, &word);)
        if (word.length == field.length && strncasecmp(word.text, field.text, word.length) == 0)
            return true;
    return false;
}

bool gs_text_matches(const char *text, const char *pattern)
{
    regex_t regex;

    if (regcomp(&regex, pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0)
        return false;
    const bool found = regexec(&regex, text, 0, NULL, 0) == 0;

    regfree(&regex);
    return found;
}

bool gs_field_is_missing(struct gs_field field)
{
    if (field.length > 0 && *field.text >= '0' && *field.text <= '9')
        return false;
    return gs_field_among(field, ",nan,na,n/a,null,none,?,-,inf,-inf,infinity,-infinity,"
                                 "#n/a,#div/0!,#ref!,#value!,#name?,#num!,#null!,\\N,<na>");
}

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline const char *scan_digits(const char *c, const char *end, bool fraction,
                                      struct decimal *d)
{
    for (; c < end && is_digit(*c); c++)
        if (d->digits < UINT64_C(1000000000000000000)) {
            d->digits = d->digits * 10 + (uint64_t)(*c - '0');
            d->exponent -= fraction;
        } else {
            d->cut |= *c != '0';
            d->exponent += !fraction;
        }
    return c;
}

static inline bool scan(struct gs_field field, char point, struct decimal *d)
{
    const char *c = field.text, *end = c + field.length;

    if (field.length == 0 || field.length > MAX_LENGTH)
        return false;
    *d = (struct decimal){ .negative = *c == '-' };
    const char *first = c += *c == '-' || *c == '+';
    c = scan_digits(c, end, false, d);
    if (c < end && *c == point) {
        c = scan_digits(c + 1, end, true, d);
        first++;
    }
    if (c == first || c == end)
        return c != first;
    if ((*c != 'e' && *c != 'E') || ++c == end)
        return false;

    int sign = *c == '-' ? -1 : 1, power = 0;
    for (first = c += *c == '-' || *c == '+'; c < end && is_digit(*c); c++)
        power = power < 100000 ? power * 10 + (*c - '0') : power;
    d->exponent += sign * power;
    return c == end && c != first;
}

bool gs_field_integer(struct gs_field field, int64_t *value)
{
    struct decimal d;

    if (!scan(field, '.', &d) || d.cut || d.exponent > 0)
        return false;
    for (; d.exponent < 0 && d.digits % 10 == 0; d.exponent++)
        d.digits /= 10;
    if (d.exponent < 0 || d.digits > INT64_MAX)
        return false;
    *value = d.negative ? -(int64_t)d.digits : (int64_t)d.digits;
    return true;
}

static float round_exactly(struct gs_field field, char point)
{
    char text[MAX_LENGTH + 1];

    for (size_t i = 0; i < field.length; i++)
        text[i] = field.text[i] == point ? '.' : field.text[i];
    text[field.length] = '\0';
    return strtof(text, NULL);
}

/* The product in doubles is within a few units in the last of 53 places. That settles the
 * rounding to 24 unless it lies as close to the midpoint of two floats, which is left to libc. */
bool gs_field_real(struct gs_field field, char point, float *value)
{
    enum { MIDPOINT = 1 << 28, MARGIN = 16 };
    struct decimal d;
    uint64_t bits;

    if (!scan(field, point, &d))
        return false;
    if (abs(d.exponent) <= MAX_POWER) {
        double x = d.exponent < 0 ? (double)d.digits / powers[-d.exponent]
                                  : (double)d.digits * powers[d.exponent];

        memcpy(&bits, &x, sizeof bits);
        if (((bits - MIDPOINT + MARGIN) & (2 * MIDPOINT - 1)) > 2 * MARGIN && x <= FLT_MAX &&
            (x >= FLT_MIN || d.digits == 0)) {
            *value = (float)(d.negative ? -x : x);
            return true;
        }
    }
    *value = round_exactly(field, point);
    return true;
}

bool gs_field_is_number(struct gs_field field)
{
    struct decimal d;

    return scan(field, '.', &d) || scan(field, ',', &d);
}

/* Remove one of these texts, which end with NULL, from the start or the end of the field. */
static bool strip(struct gs_field *field, const char *const *texts, bool at_end)
{
    for (; *texts; texts++) {
        const size_t length = strlen(*texts);

        if (length <= field->length &&
            memcmp(field->text + (at_end ? field->length - length : 0), *texts, length) == 0) {
            field->text += at_end ? 0 : length;
            field->length -= length;
            return true;
        }
    }
    return false;
}

#define TEXTS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define SPACES " ", "\u00a0", "\u202f"

/* Remove a sign, a currency and a per cent sign. Returns the divisor that they stand for. */
static double strip_units(struct gs_field *field)
{
    static const char *const minus[] = { "-", "\u2212", NULL }, *const spaces[] = { SPACES, NULL };
    static const char *const currencies[] = { "$", "\u20ac", "\u00a3", "\u00a5", "\u20b9", NULL };
    bool negative =
        field->length > 2 && field->text[0] == '(' && field->text[field->length - 1] == ')';

    if (negative)
        *field = (struct gs_field){ field->text + 1, field->length - 2 };
    negative = negative || strip(field, minus, false);
    const bool percent = strip(field, TEXTS("%"), true);

    if (percent || strip(field, currencies, true))
        strip(field, spaces, true);
    else if (strip(field, currencies, false))
        while (strip(field, spaces, false))
            continue;
    negative = negative || strip(field, minus, false);
    return (negative ? -1 : 1) * (percent ? 100 : 1);
}

/* Copy a number without its thousands separators. Groups have three digits, or as in India two
 * before the last. */
static bool ungroup(struct gs_field field, char point, char text[MAX_LENGTH + 1])
{
    size_t used = 0, groups = 0, digits;

    for (;; groups++) {
        for (digits = 0; field.length > 0 && is_digit(*field.text); field.length--, digits++)
            text[used++] = *field.text++;
        if (!strip(&field, TEXTS(point == '.' ? "," : ".", "'", "\u2019", SPACES), false))
            break;
        if (digits < (groups ? 2 + (field.text[-1] != ',') : 1U) || digits > 3 || text[0] == '0')
            return false;
    }
    for (size_t i = 0; i < field.length; i++)
        text[used++] = field.text[i] == point ? '.' : field.text[i] == '.' ? '?' : field.text[i];
    text[used] = '\0';
    return (groups == 0 || digits == 3) && text[0] != '-';
}

bool gs_field_number(struct gs_field field, char point, double *value)
{
    struct decimal d;

    /* Both operands are exact here, so the quotient is rounded correctly. */
    if (scan(field, point, &d) && d.digits >> 53 == 0 && d.exponent <= 0 && d.exponent >= -22) {
        *value = (d.negative ? -1 : 1) * ((double)d.digits / powers[-d.exponent]);
        return true;
    }
    const double divisor = strip_units(&field);
    char text[MAX_LENGTH + 1] = "";

    if (field.length > MAX_LENGTH || !ungroup(field, point, text) || !scan(gs_field(text), '.', &d))
        return false;
    *value = strtod(text, NULL) / divisor;
    return true;
}

bool gs_field_is_numeric(struct gs_field field)
{
    double value;

    return gs_field_number(field, '.', &value) ||
           (memchr(field.text, ',', field.length) && gs_field_number(field, ',', &value));
}

bool gs_field_is_word(struct gs_field field)
{
    return !gs_field_is_numeric(field) && !gs_field_is_missing(field) &&
           !gs_field_among(field, "true,false");
}

size_t gs_field_vector(struct gs_field field, float *values, size_t capacity)
{
    static const char *const blanks[] = { " ", "\n", NULL };
    size_t count = 0;
    char separator = 0;

    const bool bracketed = strip(&field, TEXTS("[", "{", "("), false);
    if (bracketed && !strip(&field, TEXTS("]", "}", ")"), true))
        return 0;
    while (strip(&field, blanks, false) || strip(&field, blanks, true))
        continue;
    for (float value;;) {
        struct gs_field item = { field.text, 0 };

        while (item.length < field.length && !strchr(",;| \n", item.text[item.length]))
            item.length++;
        if (!gs_field_real(item, '.', &value) || !isfinite(value))
            return 0;
        if (count < capacity)
            values[count] = value;
        count++;
        field = (struct gs_field){ field.text + item.length, field.length - item.length };
        if (field.length == 0)
            return bracketed || count > 1 ? count : 0;
        while (strip(&field, blanks, false))
            continue;
        const char next = strip(&field, TEXTS(",", ";", "|"), false) ? field.text[-1] : ' ';

        /* Two kinds of separator, as in "1,5;2,5", mean something else. */
        if (separator && next != separator)
            return 0;
        separator = next;
        while (strip(&field, blanks, false))
            continue;
    }
}

uint32_t gs_take_utf8(struct gs_field *text)
{
    int32_t code = (uint8_t)*text->text;
    const ssize_t length =
        code < 0x80 ? 1
                    : utf8proc_iterate((const uint8_t *)text->text, (ssize_t)text->length, &code);

    text->text += length < 0 ? 1 : length;
    text->length -= length < 0 ? 1 : (size_t)length;
    return length < 0 ? 0xfffd : (uint32_t)code;
}

char *gs_put_utf8(char *to, uint32_t code)
{
    return to + utf8proc_encode_char((int32_t)code, (uint8_t *)to);
}
