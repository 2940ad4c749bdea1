/* Numbers as text, near misses among names, and small helpers for strings. */
#ifndef GS_BASE_TEXT_H
#define GS_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/error.h"

static inline bool gs_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Add to the string in a buffer of `size` bytes, as far as it fits. */
GS_PRINTF(3) void gs_catf(char *text, size_t size, const char *fmt, ...);

/* Each takes the whole string or returns false. Reals must be finite. */
bool gs_parse_u64(const char *text, uint64_t *value);
bool gs_parse_i64(const char *text, int64_t *value);
bool gs_parse_real(const char *text, double *value);

/* Read up to `most` comma-separated reals. Returns how many, or 0 if the list is malformed. */
size_t gs_parse_reals(const char *text, double *values, size_t most);

/* The shortest decimal that reads back as `value`. Returns `buffer`. */
enum { GS_NUMBER_SIZE = 32 };
char *gs_real_text(char buffer[GS_NUMBER_SIZE], double value);

/* The Levenshtein distance between the first 127 bytes of each. */
uint32_t gs_edit_distance(const char *a, const char *b);

/* The length of the UTF-8 character that starts at `bytes`, or 0 if none validly does. */
size_t gs_utf8_length(const char *bytes, size_t available);

/* The double nearest to `value` rounded to so many significant decimal digits. */
double gs_round_digits(double value, int digits);

#endif
