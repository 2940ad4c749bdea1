#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "base/memory.h"

void gs_catf(char *text, size_t size, const char *fmt, ...)
{
    const size_t used = strlen(text);
    va_list args;

    va_start(args, fmt);
    vsnprintf(text + used, size - used, fmt, args);
    va_end(args);
}

bool gs_parse_u64(const char *text, uint64_t *value)
{
    char *end;

    errno = 0;
    *value = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && !errno;
}

bool gs_parse_i64(const char *text, int64_t *value)
{
    char *end;

    errno = 0;
    *value = strtoll(text, &end, 10);
    return end > text && !*end && !errno;
}

bool gs_parse_real(const char *text, double *value)
{
    return gs_parse_reals(text, value, 1) == 1;
}

size_t gs_parse_reals(const char *text, double *values, size_t most)
{
    for (size_t n = 0; n < most; n++) {
        char *end;

        values[n] = strtod(text, &end);
        if (end == text || !isfinite(values[n]) || (*end && *end != ','))
            break;
        if (!*end)
            return n + 1;
        text = end + 1;
    }
    return 0;
}

char *gs_real_text(char buffer[GS_NUMBER_SIZE], double value)
{
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(buffer, GS_NUMBER_SIZE, "%.*g", digits, value);
        if (strtod(buffer, NULL) == value)
            break;
    }
    return buffer;
}

uint32_t gs_edit_distance(const char *a, const char *b)
{
    enum { LONGEST = 127 };
    uint32_t row[LONGEST + 1];
    size_t a_length = strnlen(a, LONGEST), b_length = strnlen(b, LONGEST);

    for (size_t j = 0; j <= b_length; j++)
        row[j] = (uint32_t)j;
    for (size_t i = 0; i < a_length; i++) {
        uint32_t diagonal = row[0]++;

        for (size_t j = 0; j < b_length; j++) {
            uint32_t replace = diagonal + (a[i] != b[j]);

            diagonal = row[j + 1];
            row[j + 1] = (uint32_t)gs_min(replace, gs_min(row[j], diagonal) + 1);
        }
    }
    return row[b_length];
}

size_t gs_utf8_length(const char *bytes, size_t available)
{
    if ((uint8_t)*bytes < 0x80)
        return 1;
    const ssize_t length =
        utf8proc_iterate((const uint8_t *)bytes, (ssize_t)available, &(int32_t){ 0 });

    return length < 0 ? 0 : (size_t)length;
}

double gs_round_digits(double value, int digits)
{
    char text[GS_NUMBER_SIZE];

    snprintf(text, sizeof text, "%.*g", digits, value);
    return strtod(text, NULL);
}
