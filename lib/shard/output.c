#include "shard/output.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cell.h"
#include "base/paths.h"
#include "base/stop.h"
#include "shard/direct.h"
#include "shard/files.h"
#include "shard/partial.h"
#include "tensor/backend.h"

struct gs_output {
    enum gs_output_type type;
    char *name;              /* for messages */
    struct gs_partial aside; /* its target is NULL if the output is written directly */
    bool folder, started, stoppable;
    uint64_t since_signal; /* bytes */
    int fd;
    size_t used;
    char buffer[1 << 18];
};

static int check_folder_contents(const struct gs_output *out, struct gs_err *err)
{
    struct gs_listing list;
    int rc = gs_list_folder(&list, out->aside.target, err);

    for (size_t i = 0; rc == 0 && i < list.count; i++) {
        const char *name = list.names.at[i];
        char path[PATH_MAX];

        if ((rc = gs_path(path, err, "%s/%s", out->aside.target, name)) == 0 &&
            (out->type != GS_OUTPUT_PARTS ||
             fnmatch("part-[0-9][0-9][0-9][0-9][0-9].shard", name, 0) != 0 || gs_is_folder(path)))
            rc = gs_fail(err, "%s: will not replace a folder that holds '%s'; choose another path",
                         out->name, name);
    }
    gs_listing_free(&list);
    return rc;
}

static int check_replaceable(const struct gs_output *out, struct gs_err *err)
{
    struct stat info;

    if (stat(out->aside.target, &info) < 0)
        return errno == ENOENT ? 0 : gs_fail_errno(err, "%s", out->name);
    if (S_ISDIR(info.st_mode) != out->folder)
        return gs_fail(err, "%s: is a %s, but the output is a %s; choose another path", out->name,
                       out->folder ? "file" : "folder", out->folder ? "folder" : "file");
    if (out->type == GS_OUTPUT_TEXT)
        return gs_check_no_shard(out->name, err);
    return out->folder ? check_folder_contents(out, err) : 0;
}

/* Whatever replaces a file starts private, and is opened up only as far as that file was. */
static int create_file(const char *path, const char *replaced)
{
    const bool replacing = access(replaced, F_OK) == 0 || errno != ENOENT;
    const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, replacing ? 0600 : 0666);

    if (fd >= 0 && replacing)
        gs_copy_access(fd, replaced);
    return fd;
}

static int create_folder(const char *path, const char *replaced)
{
    const bool replacing = access(replaced, F_OK) == 0 || errno != ENOENT;

    if (mkdir(path, replacing ? 0700 : 0777) < 0)
        return -1;

    const int fd = replacing ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;

    if (fd >= 0) {
        gs_copy_access(fd, replaced);
        close(fd);
    }
    return 0;
}

static int start(struct gs_output *out, struct gs_err *err)
{
    const struct gs_partial *p = &out->aside;

    if (out->started || !p->target)
        return 0;
    if (out->folder ? create_folder(p->path, p->target) < 0
                    : (out->fd = create_file(p->path, p->target)) < 0)
        return gs_fail_errno(err, "%s: cannot create", out->name);
    out->started = true;
    return 0;
}

static void discard(struct gs_output *out)
{
    if (out->fd >= 0)
        close(out->fd);
    if (out->started)
        gs_remove_tree(out->aside.path);
    out->fd = -1;
    out->started = false;
}

static int prepare_aside(struct gs_output *out, const char *path, struct gs_err *err)
{
    if (gs_partial_init(&out->aside, path, err) < 0)
        return -1;
    out->folder = out->type == GS_OUTPUT_PARTS || out->type == GS_OUTPUT_FOLDER;
    if (!out->folder && path[strlen(path) - 1] == '/')
        return gs_fail(err, "%s: names a folder, but the output is a file", path);
    if (check_replaceable(out, err) < 0)
        return -1;
    if (out->type != GS_OUTPUT_PART) /* all ranks would list the same folder, to find nothing */
        gs_partial_sweep(&out->aside);
    if (start(out, err) < 0)
        return -1;
    discard(out); /* that was a trial: a run that is killed hours from now should leave nothing */
    return 0;
}

static int prepare(struct gs_output *out, const char *path, struct gs_err *err)
{
    const int direct =
        *path ? gs_is_direct(path, err) : gs_fail_usage(err, "an output has an empty path");

    if (direct < 0 || !(out->name = gs_strdup(gs_output_name(path), err)))
        return -1;
    if (!direct)
        return prepare_aside(out, path, err);
    if (out->type == GS_OUTPUT_FOLDER)
        return gs_fail_usage(err, "the output is a folder; name it with -o");
    return (out->fd = gs_open_direct(path, out->type != GS_OUTPUT_TEXT, err)) < 0 ? -1 : 0;
}

int gs_output_open(struct gs_output **out, const char *path, enum gs_output_type type,
                   struct gs_err *err)
{
    if (!(*out = gs_zalloc(1, sizeof **out, err)))
        return -1;
    (*out)->type = type;
    (*out)->fd = -1;
    if (prepare(*out, path, err) == 0)
        return 0;
    gs_output_free(*out);
    *out = NULL;
    return -1;
}

void gs_output_heed_signals(struct gs_output *out)
{
    out->stoppable = true;
}

int gs_output_flush(struct gs_output *out, struct gs_err *err)
{
    size_t used = out->used;

    out->used = 0;
    return start(out, err) < 0 ? -1 : gs_write_all(out->fd, out->buffer, used, out->name, err);
}

int gs_output_stage(struct gs_output *out, struct gs_err *err)
{
    if (gs_output_flush(out, err) < 0)
        return -1;
    if (out->fd < 0)
        return 0;
    if (out->aside.target && fsync(out->fd) < 0)
        return gs_fail_errno(err, "%s: cannot sync", out->name);
    int closed = close(out->fd);
    out->fd = -1;
    return closed < 0 ? gs_fail_errno(err, "%s: cannot write", out->name) : 0;
}

int gs_output_member(struct gs_output *out, const char *name, struct gs_err *err)
{
    char path[PATH_MAX], replaced[PATH_MAX];

    if (!out->folder)
        return 0;
    if (gs_output_stage(out, err) < 0 || gs_path(path, err, "%s/%s", out->aside.path, name) < 0 ||
        gs_path(replaced, err, "%s/%s", out->aside.target, name) < 0)
        return -1;
    out->fd = create_file(path, replaced);
    return out->fd < 0 ? gs_fail_errno(err, "%s/%s: cannot create", out->name, name) : 0;
}

int gs_output_write(struct gs_output *out, const void *bytes, size_t size, struct gs_err *err)
{
    enum { GRACE = 4 << 20 }; /* so little is sooner written than left to another job */

    if (out->stoppable && gs_told_to_stop() && (out->since_signal += size) > GRACE)
        return gs_fail_stopped(err, "stopped by a signal while writing %s", out->name);
    if (size >= sizeof out->buffer - out->used && gs_output_flush(out, err) < 0)
        return -1;
    if (size >= sizeof out->buffer)
        return gs_write_all(out->fd, bytes, size, out->name, err);
    if (size)
        memcpy(out->buffer + out->used, bytes, size);
    out->used += size;
    return 0;
}

int gs_output_printf(struct gs_output *out, struct gs_err *err, const char *fmt, ...)
{
    va_list args;

    va_start(args, fmt);
    char *text = gs_vformat(err, fmt, args);
    va_end(args);
    const int rc = text ? gs_output_write(out, text, strlen(text), err) : -1;
    free(text);
    return rc;
}

int gs_output_cell(struct gs_output *out, const char *name, const char *after, struct gs_err *err)
{
    if (gs_cell_is_plain(name))
        return gs_output_printf(out, err, "%s%s", name, after);
    char *cell = gs_cell(name, err);
    int rc = cell ? gs_output_printf(out, err, "%s%s", cell, after) : -1;

    free(cell);
    return rc;
}

int gs_output_json(struct gs_output *out, struct gs_json *json, struct gs_err *err)
{
    const char *line;
    size_t length;

    return gs_json_end(json, &line, &length, err) < 0 ? -1
                                                      : gs_output_write(out, line, length, err);
}

static int exchange(const struct gs_partial *p)
{
    return renameat2(AT_FDCWD, p->path, AT_FDCWD, p->target, RENAME_EXCHANGE);
}

/* The earlier output could not be put back, so it must stay where it is. */
static int stranded(struct gs_output *out, const char *where, struct gs_err *err)
{
    out->started &= where != out->aside.path;
    return gs_fail_at(err, "the earlier output is now %s", where);
}

/* What was there stays at `earlier` until the new name is durable, and comes back if it is not. */
static int rename_into_place(struct gs_output *out, bool replacing, struct gs_err *err)
{
    const struct gs_partial *p = &out->aside;
    const bool saved = replacing && (out->folder ? rename(p->target, p->earlier)
                                                 : link(p->target, p->earlier)) == 0;

    if (out->folder && replacing && !saved)
        return gs_fail_errno(err, "%s: cannot replace", out->name);

    const bool renamed = rename(p->path, p->target) == 0;
    const int rc = renamed ? gs_sync_folder(p->parent, err)
                           : gs_fail_errno(err, "%s: cannot rename into place", out->name);

    if (rc < 0 && renamed && (out->folder || !replacing))
        rename(p->target, p->path);
    if (rc < 0 && saved && (renamed || out->folder) && rename(p->earlier, p->target) < 0)
        return stranded(out, p->earlier, err);
    gs_remove_tree(p->earlier);
    return rc;
}

/* rename() cannot replace a folder that has contents, so folders are exchanged. NFS and Lustre
 * cannot do that: there the path is empty between two renames, but never partial. */
static int put_in_place(struct gs_output *out, struct gs_err *err)
{
    const struct gs_partial *p = &out->aside;
    const bool replacing = access(p->target, F_OK) == 0 || errno != ENOENT;

    if (!out->folder || !replacing)
        return rename_into_place(out, replacing, err);
    if (exchange(p) < 0)
        return errno == EINVAL || errno == ENOSYS || errno == EOPNOTSUPP
                   ? rename_into_place(out, true, err)
                   : gs_fail_errno(err, "%s: cannot replace", out->name);
    if (gs_sync_folder(p->parent, err) < 0)
        return exchange(p) < 0 ? stranded(out, p->path, err) : -1;
    discard(out);
    return 0;
}

int gs_output_commit(struct gs_output *out, struct gs_err *err)
{
    if (gs_backend_check(err) < 0 || gs_output_stage(out, err) < 0)
        return -1;
    if (!out->aside.target)
        return 0;
    if (out->folder &&
        (gs_sync_folder(out->aside.path, err) < 0 || check_replaceable(out, err) < 0))
        return -1;
    gs_partial_defer_signals(true);
    const int rc = put_in_place(out, err);

    gs_partial_defer_signals(false);
    return rc;
}

void gs_output_free(struct gs_output *out)
{
    if (!out)
        return;
    discard(out);
    free(out->name);
    gs_partial_free(&out->aside);
    free(out);
}
