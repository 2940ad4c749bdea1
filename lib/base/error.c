#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

void gs_err_set(struct gs_err *err, enum gs_status status, int errnum, const char *fmt, ...)
{
    va_list args;

    va_start(args, fmt);
    vsnprintf(err->text, sizeof err->text, fmt, args);
    va_end(args);
    if (errnum)
        gs_catf(err->text, sizeof err->text, ": %s", strerror(errnum));
    err->status = status;
    err->on_all_ranks = err->damaged = false;
}

void gs_err_prefix(struct gs_err *err, const char *fmt, ...)
{
    const struct gs_err cause = *err;
    va_list args;

    va_start(args, fmt);
    vsnprintf(err->text, sizeof err->text, fmt, args);
    va_end(args);
    gs_catf(err->text, sizeof err->text, ": %s", cause.text);
}
