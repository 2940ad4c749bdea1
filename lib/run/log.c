#include "run/log.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/message.h"
#include "base/stop.h"
#include "comm/comm.h"
#include "config.h"
#include "kernel/kernel.h"
#include "shard/direct.h"
#include "shard/files.h"
#include "shard/format.h"
#include "shard/output.h"
#include "tensor/backend.h"

enum { BUFFER_SIZE = 1 << 16 };

static void advance(struct gs_log_mark *mark, const char *line, size_t length)
{
    mark->size += length;
    mark->digest = gs_digest(line, length, mark->digest);
}

/* Copy lines from the old log until they make up `wanted`, or else to its end. */
static int copy_lines(struct gs_log *log, const char *path, const struct gs_log_mark *wanted,
                      struct gs_output *out, struct gs_err *err)
{
    FILE *old = fopen(path, "re");
    char *line = NULL;
    size_t capacity = 0;
    int rc = 0;

    if (!old)
        return errno == ENOENT ? 0 : gs_fail_errno(err, "%s", path);
    while (rc == 0 && (!wanted->size || memcmp(&log->mark, wanted, sizeof *wanted) != 0)) {
        ssize_t length = getline(&line, &capacity, old);

        if (length < 0) {
            if (!feof(old))
                rc = gs_fail_errno(err, "%s: cannot read", path);
            else if (log->mark.size)
                gs_warn("%s: is not the log that the checkpoint was written with; appending to it",
                        path);
            break;
        }
        if (line[length - 1] != '\n')
            line[length++] = '\n'; /* in place of the NUL */
        advance(&log->mark, line, (size_t)length);
        rc = gs_output_write(out, line, (size_t)length, err);
    }
    free(line);
    fclose(old);
    return rc;
}

/* The log becomes a new file, so a job that this one has displaced cannot write into it. */
static int replace_file(struct gs_log *log, const char *path, const struct gs_log_mark *resume,
                        struct gs_err *err)
{
    struct gs_output *out;
    int rc = gs_output_open(&out, path, GS_OUTPUT_TEXT, err);

    if (rc == 0 && resume)
        rc = copy_lines(log, path, resume, out, err);
    if (rc == 0)
        rc = gs_output_commit(out, err);
    gs_output_free(out);
    return rc;
}

int gs_log_open(struct gs_log *log, const char *path, const struct gs_log_mark *resume,
                struct gs_err *err)
{
    const int direct = gs_is_direct(path, err);

    if (direct < 0 || (!direct && replace_file(log, path, resume, err) < 0))
        return -1;
    if (direct)
        gs_survive_closed_pipes();
    log->fd =
        direct ? gs_open_direct(path, false, err) : open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (log->fd < 0)
        return direct ? -1 : gs_fail_errno(err, "%s", path);
    log->path = gs_output_name(path);
    log->direct = direct;
    return 0;
}

struct gs_json *gs_log_begin(struct gs_log *log, const char *event)
{
    gs_json_begin(&log->json);
    gs_json_text(&log->json, "event", event);
    return &log->json;
}

struct gs_json *gs_log_begin_job(struct gs_log *log, const char *event)
{
    struct gs_json *json = gs_log_begin(log, event);

    gs_json_text(json, "tool", gs_tool_name());
    gs_json_text(json, "version", PACKAGE_VERSION);
    gs_json_count(json, "ranks", gs_ranks());
    gs_json_count(json, "threads", gs_threads());
    gs_json_text(json, "isa", gs_kernel.isa);
    gs_json_text(json, "device", gs_backend->name);
    return json;
}

/* A pipe takes PIPE_BUF bytes whole or not at all, so one that stalls is left with whole lines. */
static size_t next_write(const struct gs_log *log, size_t done)
{
    const char *from = log->buffer.at + done;
    const size_t left = log->used - done;
    const char *end = log->direct && left > PIPE_BUF ? memrchr(from, '\n', PIPE_BUF) : NULL;

    return end ? (size_t)(end + 1 - from) : left;
}

/* Whoever watches a log may leave or stall. That must not cost the run. */
static void write_buffer(struct gs_log *log)
{
    for (size_t done = 0, size; !log->failed && !log->dropped && done < log->used; done += size) {
        size = next_write(log, done);
        if (gs_write_all(log->fd, log->buffer.at + done, size, log->path, &log->error) == 0)
            continue;
        const bool stalled = log->error.status == GS_STOPPED;

        log->dropped = stalled || errno == EPIPE;
        log->failed = !log->dropped;
        if (log->dropped)
            gs_warn("%s: its reader has %s, so the log ends here", log->path,
                    stalled ? "stalled" : "gone");
    }
    log->used = 0;
}

void gs_log_end(struct gs_log *log)
{
    const char *line;
    size_t length;

    if (!log->path || log->failed || log->dropped)
        return;
    if (gs_json_end(&log->json, &line, &length, &log->error) < 0 ||
        gs_grow(&log->buffer, BUFFER_SIZE + length, &log->error) < 0) {
        log->failed = true;
        return;
    }
    memcpy(log->buffer.at + log->used, line, length);
    log->used += length;
    advance(&log->mark, line, length);
    if (log->used >= BUFFER_SIZE)
        write_buffer(log);
}

enum item { COUNT, REAL, TEXT };

static int add_by_rank(struct gs_json *json, const char *key, enum item item, const void *own,
                       size_t size, struct gs_err *err)
{
    char *all = gs_alloc(gs_ranks(), size, err);

    if (!all)
        return -1;
    gs_comm_allgather(all, own, size);
    gs_json_list(json, key);
    for (uint32_t r = 0; r < gs_ranks(); r++)
        if (item == COUNT)
            gs_json_count(json, NULL, ((uint64_t *)all)[r]);
        else if (item == REAL)
            gs_json_real(json, NULL, ((double *)all)[r]);
        else
            gs_json_text(json, NULL, all + r * size);
    gs_json_list_end(json);
    free(all);
    return 0;
}

int gs_log_by_rank(struct gs_json *json, const char *key, uint64_t value, struct gs_err *err)
{
    return add_by_rank(json, key, COUNT, &value, sizeof value, err);
}

int gs_log_seconds_by_rank(struct gs_json *json, const char *key, double value, struct gs_err *err)
{
    return add_by_rank(json, key, REAL, &value, sizeof value, err);
}

int gs_log_hosts(struct gs_json *json, struct gs_err *err)
{
    char own[256] = "";

    gethostname(own, sizeof own - 1);
    return add_by_rank(json, "hosts", TEXT, own, sizeof own, err);
}

int gs_log_flush(struct gs_log *log, bool durable, struct gs_err *err)
{
    if (!log->path)
        return 0;
    write_buffer(log);
    if (log->failed) {
        *err = log->error;
        return -1;
    }
    if (durable && fsync(log->fd) < 0 && errno != EINVAL) /* pipes cannot be synced */
        return gs_fail_errno(err, "%s: cannot sync", log->path);
    return 0;
}

void gs_log_close(struct gs_log *log)
{
    if (log->path) {
        write_buffer(log);
        close(log->fd);
    }
    gs_json_free(&log->json);
    free(log->buffer.at);
    *log = (struct gs_log){ 0 };
}
