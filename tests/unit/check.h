/* What the unit tests share. */
#ifndef GS_TESTS_CHECK_H
#define GS_TESTS_CHECK_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/memory.h"
#include "base/random.h"

static struct gs_err err;

/* cmocka's failures do not return, but it does not tell the compiler so. */
#define check(condition, ...)                                                                      \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fail_msg(__VA_ARGS__);                                                                 \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

#define must(call) check((call) >= 0, "%s: %s", #call, err.text)

/* Unlike assert_float_equal, this is in double precision and fails on NaN. */
#define assert_near(value, expected, tolerance)                                                    \
    do {                                                                                           \
        double value_ = (value), expected_ = (expected);                                           \
        check(fabs(value_ - expected_) <= (tolerance), "%s is %.9g, not %.9g", #value, value_,     \
              expected_);                                                                          \
    } while (0)

static inline void *allocate(size_t count, size_t size)
{
    void *block = gs_zalloc(count, size, &err);

    check(block, "%s", err.text);
    return block;
}

/* Pearson's test that all `cells` are equally likely, two-sided at about one in a million: counts
 * that are too even fail too. */
static inline void assert_uniform(const uint64_t *counts, size_t cells)
{
    double total = 0, statistic = 0, freedom = (double)cells - 1;

    for (size_t i = 0; i < cells; i++)
        total += (double)counts[i];
    double expected = total / (double)cells;

    for (size_t i = 0; i < cells; i++)
        statistic += pow((double)counts[i] - expected, 2) / expected;
    /* Wilson and Hilferty's normal approximation. */
    double z = (cbrt(statistic / freedom) - 1 + 2 / (9 * freedom)) / sqrt(2 / (9 * freedom));

    check(expected >= 5 && fabs(z) < 4.9, "chi-squared is %.1f on %.0f degrees of freedom",
          statistic, freedom);
}

#endif
