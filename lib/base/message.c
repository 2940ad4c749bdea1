#include "base/message.h"

#include <inttypes.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/stop.h"

#define ERASE_LINE "\r\033[K"

static const char *tool_name = "graphshard";
static enum gs_voice tool_voice = GS_NORMAL;
static bool bar_on_screen;

void gs_message_init(const char *tool, enum gs_voice voice)
{
    tool_name = tool;
    tool_voice = voice;
}

const char *gs_tool_name(void)
{
    return tool_name;
}

/* Messages quote users' paths and names, which must not break the line or drive the terminal. */
static void say(const char *label, char *text)
{
    struct gs_err stalled;

    /* A reader that has stalled must not keep a run from saving its work and ending. */
    if (gs_stops_are_caught() && gs_wait_for(STDERR_FILENO, POLLOUT, "messages", &stalled) < 0)
        return;
    for (char *c = text; *c; c++)
        if ((unsigned char)*c < ' ' || *c == 127)
            *c = '?';
    fprintf(stderr, "%s%s: %s%s\n", bar_on_screen ? ERASE_LINE : "", tool_name, label, text);
    bar_on_screen = false;
}

void gs_say(enum gs_voice needed, const char *label, const char *fmt, ...)
{
    char text[2048];
    va_list args;

    if (tool_voice < needed)
        return;
    va_start(args, fmt);
    vsnprintf(text, sizeof text, fmt, args);
    va_end(args);
    say(label, text);
}

int gs_report(const struct gs_err *err)
{
    gs_say(GS_SILENT, "", "%s", err->text);
    return (int)err->status;
}

struct gs_progress gs_progress_start(const char *unit, uint64_t done, uint64_t total)
{
    double now = gs_now();

    return (struct gs_progress){ unit, done, total, now, now, isatty(STDERR_FILENO) };
}

const char *gs_progress_text(char buffer[GS_PROGRESS_TEXT_SIZE], uint64_t done, uint64_t total)
{
    if (total == GS_OPEN_ENDED)
        snprintf(buffer, GS_PROGRESS_TEXT_SIZE, "%" PRIu64, done);
    else
        snprintf(buffer, GS_PROGRESS_TEXT_SIZE, "%" PRIu64 " of %" PRIu64, done, total);
    return buffer;
}

void gs_progress_update(struct gs_progress *bar, uint64_t done, const char *fmt, ...)
{
    enum { WIDTH = 16 };
    double now = gs_now();
    char detail[80], figures[200];
    va_list args;

    if (tool_voice < GS_NORMAL || done <= bar->first || done > bar->total ||
        now - bar->shown < (bar->terminal ? 0.2 : 30))
        return;
    bar->shown = now;
    va_start(args, fmt);
    vsnprintf(detail, sizeof detail, fmt, args);
    va_end(args);

    const bool bounded = bar->total != GS_OPEN_ENDED;
    const double rate = (double)(done - bar->first) / (now - bar->started);
    char count[GS_PROGRESS_TEXT_SIZE], left[40] = "";

    if (bounded) {
        const uint64_t seconds = (uint64_t)((double)(bar->total - done) / rate);

        snprintf(left, sizeof left, "%" PRIu64 ":%02u:%02u left, ", seconds / 3600,
                 (unsigned)(seconds / 60 % 60), (unsigned)(seconds % 60));
    }
    snprintf(figures, sizeof figures, "%.*f %s/s, %s%s", rate < 100, rate, bar->unit, left, detail);
    gs_progress_text(count, done, bar->total);
    if (!bar->terminal) {
        gs_note("%s %s, %s", count, bar->unit, figures);
        return;
    }
    if (bounded)
        fprintf(stderr, ERASE_LINE "[%-*.*s] %.60s", WIDTH, (int)(WIDTH * done / bar->total),
                "################", figures);
    else
        fprintf(stderr, ERASE_LINE "[%*s] %.60s", WIDTH, count, figures);
    bar_on_screen = true;
}

void gs_mention(struct gs_mentions *list, const char *name)
{
    enum { LONGEST = 127, ENDING = 32 };
    char *end = list->text + list->length;

    if (list->shown < list->count++ ||
        list->length + strnlen(name, LONGEST) + ENDING > sizeof list->text) {
        sprintf(end, " and %zu more", list->count - list->shown);
        return;
    }
    list->length += (size_t)sprintf(end, "%s%.*s", list->shown++ ? ", " : "", LONGEST, name);
}
