/* Describes any set from its headers. */
#ifndef GS_SHARD_SHOW_H
#define GS_SHARD_SHOW_H

#include "base/error.h"

struct gs_show_params {
    bool json;
    bool check; /* verify every byte first */
};

/* Write a summary of the set at `in` to `out`. "-" means standard input or output. */
GS_MUST_USE int gs_show(const char *in, const char *out, const struct gs_show_params *p,
                        struct gs_err *err);

#endif
