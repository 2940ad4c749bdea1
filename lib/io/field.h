/* A piece of text from a user's file, and the numbers that it may spell. */
#ifndef GS_IO_FIELD_H
#define GS_IO_FIELD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* It holds no NUL and need not end in one. */
struct gs_field {
    const char *text;
    size_t length;
};

/* The arguments for "%.*s" in a message. */
#define GS_SHOW(field) (int)((field).length < 60 ? (field).length : 60), (field).text

static inline struct gs_field gs_field(const char *text)
{
    return (struct gs_field){ text, strlen(text) };
}

static inline bool gs_field_is(struct gs_field field, const char *text)
{
    return strncmp(text, field.text, field.length) == 0 && !text[field.length];
}

/* Take the next item, which may be empty, of a comma-separated list. That is NULL after the last.
 */
static inline bool gs_list_next(const char **list, struct gs_field *item)
{
    if (!*list)
        return false;
    *item = (struct gs_field){ *list, strcspn(*list, ",") };
    *list = item->text[item->length] ? *list + item->length + 1 : NULL;
    return true;
}

/* Whether the field is one of the comma-separated `words`, in either case. */
bool gs_field_among(struct gs_field field, const char *words);

/* Whether the text matches one of our own extended regular expressions, in either case. */
bool gs_text_matches(const char *text, const char *pattern);

/* Whether it is empty, a usual mark for a missing value, or a spreadsheet's error. */
bool gs_field_is_missing(struct gs_field field);

/* Up to 19 digits and nothing else. */
static inline bool gs_field_digits(struct gs_field field, uint64_t *value)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < field.length; i++) {
        unsigned digit = (unsigned char)field.text[i] - (unsigned)'0';

        if (digit > 9)
            return false;
        sum = sum * 10 + digit;
    }
    *value = sum;
    return field.length > 0 && field.length <= 19;
}

/* An integer, also as programs write one that has been a real: "3.0", "3.000000e+00". A form
 * that has lost digits, "1.2E+11", is not one. */
bool gs_field_integer(struct gs_field field, int64_t *value);

/* A decimal number with `point` as its separator, rounded correctly; too large a one gives an
 * infinity. "nan" and "inf" are not numbers. */
bool gs_field_real(struct gs_field field, char point, float *value);

/* Whether it is a number with either separator. */
bool gs_field_is_number(struct gs_field field);

/* A number as a spreadsheet shows it: "1,200.50", "1 200", "$5", "(30)" for -30, "12%" for 0.12. */
bool gs_field_number(struct gs_field field, char point, double *value);

/* Whether it is such a number, with either separator. */
bool gs_field_is_numeric(struct gs_field field);

/* The number of items in a vector such as "0,1,0", "[1.5, 2]", "[1. 2.]", "{1,2}" or "1|2", or 0 if
 * it is none. Stores up to `capacity` of them. A lone number needs brackets to be a vector. */
size_t gs_field_vector(struct gs_field field, float *values, size_t capacity);

/* Whether it is something other than a number, a truth value or a mark for a missing value. */
bool gs_field_is_word(struct gs_field field);

/* Take one code point from a field that is not empty. A byte that starts none gives U+FFFD. */
uint32_t gs_take_utf8(struct gs_field *text);

/* Write a code point as up to four bytes, and return their end. */
char *gs_put_utf8(char *to, uint32_t code);

#endif
