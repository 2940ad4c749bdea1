/* Messages and progress on standard error, each one line that starts with the tool's name. */
#ifndef GS_BASE_MESSAGE_H
#define GS_BASE_MESSAGE_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum gs_voice {
    GS_SILENT, /* ranks other than 0 */
    GS_QUIET,  /* warnings only */
    GS_NORMAL
};

void gs_message_init(const char *tool, enum gs_voice voice);
const char *gs_tool_name(void);

GS_PRINTF(3) void gs_say(enum gs_voice needed, const char *label, const char *fmt, ...);
#define gs_note(...) gs_say(GS_NORMAL, "", __VA_ARGS__)
#define gs_warn(...) gs_say(GS_QUIET, "warning: ", __VA_ARGS__)

/* Print the error, whatever the voice, and return its exit status. */
int gs_report(const struct gs_err *err);

/* A list of names for a message: "a, b, c and 12 more". Zeroed, it is empty. */
struct gs_mentions {
    char text[640];
    size_t count;
    size_t shown, length; /* of the names that there was room for */
};

void gs_mention(struct gs_mentions *list, const char *name);

/* A bar on a terminal; in a batch log, a plain line every half minute. Cheap to update. */
#define GS_OPEN_ENDED UINT64_MAX /* a total that is not known */
struct gs_progress {
    const char *unit; /* plural: "steps" */
    uint64_t first, total;
    double started, shown;
    bool terminal;
};

struct gs_progress gs_progress_start(const char *unit, uint64_t done, uint64_t total);
GS_PRINTF(3) void gs_progress_update(struct gs_progress *bar, uint64_t done, const char *fmt, ...);

/* "3 of 10", or "3" if the total is GS_OPEN_ENDED. */
enum { GS_PROGRESS_TEXT_SIZE = 48 };
const char *gs_progress_text(char buffer[GS_PROGRESS_TEXT_SIZE], uint64_t done, uint64_t total);

/* Seconds on a monotonic clock. */
double gs_now(void);

/* The CPU seconds that this process has used, on all its threads. */
double gs_cpu_now(void);

#endif
