#include "shard/output.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cell.h"
#include "base/random.h"
#include "shard/files.h"

struct gs_output {
    enum gs_output_type type;
    char *name;   /* for messages */
    char *target; /* with links resolved; NULL if written directly */
    char *parent, *aside, *earlier;
    bool folder, started;
    int fd;
    size_t used;
    char buffer[1 << 18];
};

static bool is_part(const char *name)
{
    return fnmatch("part-[0-9][0-9][0-9][0-9][0-9].shard", name, 0) == 0;
}

static int check_folder_contents(const struct gs_output *out, struct gs_err *err)
{
    struct gs_listing list;
    int rc = gs_list_folder(&list, out->target, err);

    for (size_t i = 0; rc == 0 && i < list.count; i++) {
        const char *name = list.names.at[i];
        char *path = gs_format(err, "%s/%s", out->target, name);

        if (!path)
            rc = -1;
        else if (out->type != GS_OUTPUT_PARTS || !is_part(name) || gs_is_folder(path))
            rc = gs_fail(err, "%s: will not replace a folder that holds '%s'; choose another path",
                         out->name, name);
        free(path);
    }
    gs_listing_free(&list);
    return rc;
}

static int check_replaceable(const struct gs_output *out, struct gs_err *err)
{
    struct stat info;

    if (stat(out->target, &info) < 0)
        return errno == ENOENT ? 0 : gs_fail_errno(err, "%s", out->name);
    if (S_ISDIR(info.st_mode) != out->folder)
        return gs_fail(err, "%s: is a %s, but the output is a %s; choose another path", out->name,
                       out->folder ? "file" : "folder", out->folder ? "folder" : "file");
    return out->folder ? check_folder_contents(out, err) : 0;
}

static int start(struct gs_output *out, struct gs_err *err)
{
    if (out->started || !out->target)
        return 0;
    if (out->folder
            ? mkdir(out->aside, 0777) < 0
            : (out->fd = open(out->aside, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) < 0)
        return gs_fail_errno(err, "%s: cannot create", out->name);
    out->started = true;
    return 0;
}

static void discard(struct gs_output *out)
{
    if (out->fd >= 0)
        close(out->fd);
    if (out->started)
        gs_remove_tree(out->aside);
    out->fd = -1;
    out->started = false;
}

static int prepare_aside(struct gs_output *out, const char *path, struct gs_err *err)
{
    if (!(out->target = realpath(path, NULL)) && !(out->target = gs_strdup(path, err)))
        return -1;
    char *copy = gs_strdup(out->target, err);
    if (!copy)
        return -1;
    out->parent = gs_strdup(dirname(copy), err);
    free(copy);
    if (!out->parent ||
        !(out->aside = gs_format(err, "%s/.partial-%016" PRIx64, out->parent, gs_nonce())))
        return -1;
    if (!(out->earlier = gs_format(err, "%s.old", out->aside)))
        return -1;
    out->folder = out->type == GS_OUTPUT_PARTS || out->type == GS_OUTPUT_FOLDER;
    if (!out->folder && path[strlen(path) - 1] == '/')
        return gs_fail(err, "%s: names a folder, but the output is a file", path);
    if (check_replaceable(out, err) < 0 || start(out, err) < 0)
        return -1;
    discard(out); /* that was a trial: a run that is killed hours from now should leave nothing */
    return 0;
}

static int prepare(struct gs_output *out, const char *path, struct gs_err *err)
{
    bool standard = strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
    struct stat info;

    if (!(out->name = gs_strdup(standard ? "standard output" : path, err)))
        return -1;
    if (!standard && (stat(path, &info) < 0 || S_ISREG(info.st_mode) || S_ISDIR(info.st_mode)))
        return prepare_aside(out, path, err);
    if (out->type == GS_OUTPUT_FOLDER)
        return gs_fail_usage(err, "the output is a folder; name it with -o");
    out->fd = standard ? dup(STDOUT_FILENO) : open(path, O_WRONLY | O_CLOEXEC);
    if (out->fd < 0)
        return gs_fail_errno(err, "%s", out->name);
    if (out->type != GS_OUTPUT_TEXT && isatty(out->fd))
        return gs_fail_usage(err, "will not write binary data to a terminal; use -o or a pipe");
    return 0;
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

int gs_output_flush(struct gs_output *out, struct gs_err *err)
{
    size_t used = out->used;

    out->used = 0;
    return start(out, err) < 0 ? -1 : gs_write_all(out->fd, out->buffer, used, out->name, err);
}

static int finish_file(struct gs_output *out, struct gs_err *err)
{
    if (gs_output_flush(out, err) < 0)
        return -1;
    if (out->fd < 0)
        return 0;
    if (out->target && fsync(out->fd) < 0)
        return gs_fail_errno(err, "%s: cannot sync", out->name);
    int closed = close(out->fd);
    out->fd = -1;
    return closed < 0 ? gs_fail_errno(err, "%s: cannot write", out->name) : 0;
}

int gs_output_member(struct gs_output *out, const char *name, struct gs_err *err)
{
    char *path;

    if (!out->folder)
        return 0;
    if (finish_file(out, err) < 0 || !(path = gs_format(err, "%s/%s", out->aside, name)))
        return -1;
    out->fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (out->fd < 0)
        gs_fail_errno(err, "%s/%s: cannot create", out->name, name);
    free(path);
    return out->fd < 0 ? -1 : 0;
}

int gs_output_write(struct gs_output *out, const void *bytes, size_t size, struct gs_err *err)
{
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
    char *text;

    va_start(args, fmt);
    int length = vasprintf(&text, fmt, args);
    va_end(args);
    if (length < 0)
        return gs_fail(err, "out of memory");
    int rc = gs_output_write(out, text, (size_t)length, err);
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

int gs_output_stage(struct gs_output *out, struct gs_err *err)
{
    return finish_file(out, err);
}

/* rename() cannot replace a folder that has contents. */
static int swap_folders(struct gs_output *out, struct gs_err *err)
{
    if (renameat2(AT_FDCWD, out->aside, AT_FDCWD, out->target, RENAME_EXCHANGE) == 0) {
        char *earlier = out->aside;

        out->aside = out->earlier;
        out->earlier = earlier;
        return 0;
    }
    /* NFS and Lustre have no exchange. Between two renames the path is empty, never partial. */
    if ((errno != EINVAL && errno != ENOSYS && errno != EOPNOTSUPP) ||
        rename(out->target, out->earlier) < 0)
        return gs_fail_errno(err, "%s: cannot replace", out->name);
    if (rename(out->aside, out->target) == 0)
        return 0;
    gs_fail_errno(err, "%s: cannot replace", out->name);
    if (rename(out->earlier, out->target) < 0)
        gs_err_prefix(err, "the earlier output is now %s", out->earlier);
    return -1;
}

/* What was there stays at `earlier` until the new name is durable, and comes back if it is not. */
static int put_in_place(struct gs_output *out, struct gs_err *err)
{
    bool replacing = access(out->target, F_OK) == 0;
    bool saved = replacing && (out->folder || link(out->target, out->earlier) == 0);
    int rc = 0;

    if (out->folder && replacing) {
        if (swap_folders(out, err) < 0)
            return -1;
    } else if (rename(out->aside, out->target) < 0) {
        rc = gs_fail_errno(err, "%s: cannot rename into place", out->name);
    }
    if (rc == 0 && (rc = gs_sync_folder(out->parent, err)) < 0) {
        if (out->folder || !replacing)
            rename(out->target, out->aside);
        if (saved && rename(out->earlier, out->target) < 0) {
            gs_err_prefix(err, "the earlier output is now %s", out->earlier);
            return -1;
        }
    }
    gs_remove_tree(out->earlier);
    return rc;
}

int gs_output_commit(struct gs_output *out, struct gs_err *err)
{
    if (finish_file(out, err) < 0)
        return -1;
    if (!out->target)
        return 0;
    if (out->folder && (gs_sync_folder(out->aside, err) < 0 || check_replaceable(out, err) < 0))
        return -1;
    return put_in_place(out, err);
}

void gs_output_free(struct gs_output *out)
{
    if (!out)
        return;
    discard(out);
    free(out->name);
    free(out->target);
    free(out->parent);
    free(out->aside);
    free(out->earlier);
    free(out);
}
