/* Failures. Whoever detects one describes it once; callers pass -1 up to main. */
#ifndef GS_BASE_ERROR_H
#define GS_BASE_ERROR_H

#include <stdbool.h>

#define GS_MUST_USE __attribute__((warn_unused_result))
#define GS_PRINTF(fmt) __attribute__((format(printf, fmt, (fmt) + 1)))

/* The exit status that a failure leads to. */
enum gs_status { GS_OK = 0, GS_FAILED = 1, GS_USAGE = 2, GS_STOPPED = 75 };

struct gs_err {
    enum gs_status status;
    bool on_all_ranks; /* every rank holds this same error, so none waits in a collective */
    bool damaged;      /* bytes were read and are wrong, so trying again cannot help */
    char text[1024];
};

/* Fill in `err`. A non-zero `errnum` appends ": " and its description. */
GS_PRINTF(4)
void gs_err_set(struct gs_err *err, enum gs_status status, int errnum, const char *fmt, ...);

/* Put "PREFIX: " in front of the message, for a caller that knows the file or line. */
GS_PRINTF(2) void gs_err_prefix(struct gs_err *err, const char *fmt, ...);

/* These describe a failure and yield -1. They are macros so that the compiler sees the -1. */
static inline int gs_failure(void)
{
    return -1;
}
#define gs_fail(err, ...) (gs_err_set(err, GS_FAILED, 0, __VA_ARGS__), gs_failure())
#define gs_fail_errno(err, ...) (gs_err_set(err, GS_FAILED, errno, __VA_ARGS__), gs_failure())
#define gs_fail_usage(err, ...) (gs_err_set(err, GS_USAGE, 0, __VA_ARGS__), gs_failure())
#define gs_fail_damaged(err, ...)                                                                  \
    (gs_err_set(err, GS_FAILED, 0, __VA_ARGS__), (err)->damaged = true, gs_failure())
#define gs_fail_stopped(err, ...) (gs_err_set(err, GS_STOPPED, 0, __VA_ARGS__), gs_failure())

/* For a failure that every rank is known to meet at this point. */
#define gs_fail_everywhere(err, ...)                                                               \
    (gs_err_set(err, GS_FAILED, 0, __VA_ARGS__), (err)->on_all_ranks = true, gs_failure())

/* Put a place, or just a file's name, in front of a failure that has been described; yield -1. */
#define gs_fail_at(err, ...) (gs_err_prefix(err, __VA_ARGS__), gs_failure())
#define gs_fail_in(err, file) gs_fail_at(err, "%s", file)

/* Likewise where a file has given an option its value, so that the fault is not one of usage. */
#define gs_fail_as_data(err, ...) ((err)->status = GS_FAILED, gs_fail_at(err, __VA_ARGS__))

#endif
