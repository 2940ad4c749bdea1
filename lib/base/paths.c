#include "base/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/message.h"

/* These mean the same in every tool. */
#define OUTPUTS                                                                                    \
    "--output|--log|--summary|--report|--predictions|--embeddings|--save-vocab|--save-parts"
#define PATH_VALUES "FILE|DIR|PATH|MODEL|TRIPLES"

int gs_standard_output(const char *path)
{
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        return STDOUT_FILENO;
    return strcmp(path, "/dev/stderr") == 0 ? STDERR_FILENO : -1;
}

int gs_path(char path[PATH_MAX], struct gs_err *err, const char *fmt, ...)
{
    va_list args;

    va_start(args, fmt);
    const int length = vsnprintf(path, PATH_MAX, fmt, args);
    va_end(args);
    return length < PATH_MAX ? 0 : gs_fail(err, "%s: %s", path, strerror(ENAMETOOLONG));
}

int gs_follow_links(char target[PATH_MAX], const char *path, struct gs_err *err)
{
    char link[PATH_MAX];
    size_t kept = 0; /* of the path so far, before the next one */

    for (const char *next = path; kept + strlen(next) < PATH_MAX; next = link) {
        size_t length = kept + strlen(next);

        memcpy(target + kept, next, strlen(next) + 1);
        while (length > 1 && target[length - 1] == '/')
            target[--length] = '\0';

        const ssize_t size = readlink(target, link, sizeof link - 1);
        const char *slash = strrchr(target, '/');
        struct stat info;

        if (size < 0)
            return errno == EINVAL || errno == ENOENT ? 0 : gs_fail_errno(err, "%s", path);
        if (stat(target, &info) < 0 && errno != ENOENT) /* such as a loop of links */
            return gs_fail_errno(err, "%s", path);
        link[size] = '\0';
        kept = *link == '/' || !slash ? 0 : (size_t)(slash + 1 - target);
    }
    return gs_fail(err, "%s: %s", path, strerror(ENAMETOOLONG));
}

int gs_is_shard(const char *path, struct gs_err *err)
{
    static const char opening[] = "{\"__metadata__\":{\"format\":\"graphshard\"";
    char bytes[sizeof opening] = "";
    struct stat info;

    if (stat(path, &info) < 0)
        return errno == ENOENT ? 0 : gs_fail_errno(err, "%s", path);
    if (!S_ISREG(info.st_mode))
        return 0;

    const int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return errno == EACCES || errno == ENOENT ? 0 : gs_fail_errno(err, "%s", path);

    const int rc = pread(fd, bytes, sizeof bytes - 1, sizeof(uint64_t)) < 0
                       ? gs_fail_errno(err, "%s: cannot read", path)
                       : strcmp(bytes, opening) == 0;

    close(fd);
    return rc;
}

static bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* What an option's path leads to. */
struct place {
    char option[GS_OPT_TEXT_SIZE];
    const char *path;
    bool is_output, is_standard;
    char target[PATH_MAX];
    struct stat info;        /* of the target or, if that is yet to be made, of its folder */
    char name[NAME_MAX + 1]; /* there; empty if it exists */
};

/* Among the choices of "NAME|FILE.onnx", only a value with that ending is taken for a path. */
static bool takes_path(const struct gs_opt *opt)
{
    const char *value = *(const char **)opt->value, *ending = strstr(opt->arg, "|FILE.");

    return ending ? value && strcasestr(value, ending + strlen("|FILE"))
                  : gs_is_among(opt->arg, PATH_VALUES);
}

/* A path that leads nowhere is left for whoever opens it to report. */
static bool locate(struct place *p, const struct gs_opt *opt)
{
    const bool is_path = opt->type == GS_T_ARG || (opt->type == GS_T_TEXT && takes_path(opt));
    char copy[PATH_MAX];
    struct gs_err ignored;

    if (!is_path || !(p->path = *(const char **)opt->value))
        return false;
    p->is_output = gs_is_among(gs_opt_name(opt, p->option), OUTPUTS);
    p->name[0] = '\0';

    const int fd = p->is_output                ? gs_standard_output(p->path)
                   : strcmp(p->path, "-") == 0 ? STDIN_FILENO
                                               : -1;

    if ((p->is_standard = fd >= 0))
        return fstat(fd, &p->info) == 0 && S_ISREG(p->info.st_mode);
    if (gs_follow_links(p->target, p->path, &ignored) < 0)
        return false;
    if (stat(p->path, &p->info) == 0)
        return S_ISREG(p->info.st_mode) || S_ISDIR(p->info.st_mode);
    memcpy(copy, p->target, sizeof copy);
    snprintf(p->name, sizeof p->name, "%s", basename(copy));
    return stat(dirname(copy), &p->info) == 0;
}

static bool is_folder(const struct place *p)
{
    return !*p->name && S_ISDIR(p->info.st_mode);
}

/* Whether `path` lies in the folder, at any depth. If so, `entry` is the way to it from there. */
static bool lies_in(const char *path, const struct stat *folder, char entry[NAME_MAX + 1])
{
    char copy[PATH_MAX], parent[PATH_MAX];
    struct stat info;

    snprintf(copy, sizeof copy, "%s", path);
    snprintf(entry, NAME_MAX + 1, "%s", basename(copy));
    if (!realpath(dirname(copy), parent))
        return false;
    while (stat(*parent ? parent : "/", &info) < 0 || !same_file(&info, folder)) {
        char *slash = strrchr(parent, '/');

        if (!slash)
            return false;
        snprintf(entry, NAME_MAX + 1, "%s", slash + 1);
        *slash = '\0';
    }
    return true;
}

static int check_inside(const struct place *out, const char *path, const struct place *folder,
                        bool reads_any_file, struct gs_err *err)
{
    char entry[NAME_MAX + 1];

    if (!lies_in(path, &folder->info, entry))
        return 0;
    if (folder->is_output || fnmatch("part-[0-9]*.shard", entry, 0) == 0 ||
        fnmatch("checkpoint-[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]", entry, 0) == 0)
        return gs_fail_usage(err, "%s: would put %s among the shards of %s; choose another path",
                             out->path, out->option, folder->path);
    if (!reads_any_file || *out->name || is_folder(out) || out->info.st_size == 0)
        return 0;

    const int shard = gs_is_shard(out->path, err); /* then it is an earlier output */

    if (shard == 0)
        return gs_fail_usage(err,
                             "%s: %s would replace a file in the input folder %s; choose another "
                             "path, or remove it",
                             out->path, out->option, folder->path);
    return shard < 0 ? -1 : 0;
}

/* Whether the output is a later state of what the input holds. */
static bool renews(const struct place *out, const struct place *in)
{
    return strcmp(out->option, "--output") == 0 &&
           strcmp(in->option, strcmp(gs_tool_name(), "gaug") == 0 ? "--views" : "--init") == 0;
}

static int check_pair(const struct place *out, const struct place *other, bool reads_any_file,
                      struct gs_err *err)
{
    if (is_folder(other)) {
        if (out->is_standard)
            return 0;
        /* A link in the folder is read as a file of it, wherever it leads. */
        return check_inside(out, out->path, other, reads_any_file, err) < 0
                   ? -1
                   : check_inside(out, out->target, other, reads_any_file, err);
    }
    /* Outputs that share a descriptor replace nothing, and gs_open_direct sees to them. */
    if (!same_file(&out->info, &other->info) || strcmp(out->name, other->name) != 0 ||
        (out->is_standard && other->is_standard && other->is_output) || renews(out, other))
        return 0;
    return gs_fail_usage(err, "%s: is both %s and %s; choose another path",
                         out->is_standard ? other->path : out->path, out->option, other->option);
}

int gs_check_paths(const struct gs_opt *opts, bool reads_any_file, struct gs_err *err)
{
    struct place a, b;

    for (const struct gs_opt *out = opts; out->type != GS_T_END; out++) {
        if (!locate(&a, out) || !a.is_output)
            continue;
        for (const struct gs_opt *other = opts; other->type != GS_T_END; other++)
            if (other != out && locate(&b, other) && check_pair(&a, &b, reads_any_file, err) < 0)
                return -1;
    }
    return 0;
}
