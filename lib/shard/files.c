#include "shard/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <libgen.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/paths.h"
#include "base/stop.h"
#include "shard/direct.h"

/* Standard output is shared with other processes, so it must not be made non-blocking. A pipe that
 * polls as writable takes PIPE_BUF bytes without blocking. */
int gs_write_all(int fd, const void *bytes, size_t size, const char *name, struct gs_err *err)
{
    struct stat info;
    const bool may_stall =
        size > 0 && gs_stops_are_caught() && fstat(fd, &info) == 0 && !S_ISREG(info.st_mode);
    bool full = false;

    for (size_t done = 0; done < size;) {
        if ((may_stall || full) && gs_wait_for(fd, POLLOUT, name, err) < 0)
            return -1;
        ssize_t n = write(fd, (const char *)bytes + done,
                          may_stall ? gs_min(size - done, PIPE_BUF) : size - done);

        full = n < 0 && errno == EAGAIN;
        if (n < 0 && errno != EINTR && !full)
            return gs_fail_errno(err, "%s: cannot write", name);
        done += n < 0 ? 0 : (size_t)n;
    }
    return 0;
}

int gs_read_at(int fd, void *bytes, size_t size, uint64_t offset, const char *name,
               struct gs_err *err)
{
    for (size_t done = 0; done < size;) {
        ssize_t n = pread(fd, (char *)bytes + done, size - done, (off_t)(offset + done));

        if (n < 0 && errno != EINTR)
            return gs_fail_errno(err, "%s: cannot read", name);
        if (n == 0)
            return gs_fail_damaged(err, "%s: truncated at byte %" PRIu64, name, offset + done);
        done += n < 0 ? 0 : (size_t)n;
    }
    return 0;
}

int gs_open_input(const char *path, struct gs_err *err)
{
    const char *name = gs_input_name(path);
    struct stat info;
    /* The wait for a named pipe's writer is left to gs_read_some, which a signal can end. */
    const int waiting = stat(path, &info) == 0 && S_ISFIFO(info.st_mode) ? O_NONBLOCK : 0,
              fd = name == path ? open(path, O_RDONLY | O_CLOEXEC | waiting) : dup(STDIN_FILENO);

    if (fd < 0)
        return gs_fail_errno(err, "%s", name);
    if (!isatty(fd))
        return fd;
    close(fd);
    return gs_fail_usage(err, "no input: name a file, or pipe one in (see --help)");
}

ssize_t gs_read_some(int fd, void *bytes, size_t size, const char *name, struct gs_err *err)
{
    while (gs_wait_for(fd, POLLIN, name, err) == 0) {
        const ssize_t n = read(fd, bytes, size);

        if (n >= 0)
            return n;
        if (errno != EINTR && errno != EAGAIN)
            return gs_fail_errno(err, "%s: cannot read", name);
    }
    return -1;
}

int gs_check_no_shard(const char *path, struct gs_err *err)
{
    const int shard = gs_is_shard(path, err);

    if (shard > 0)
        return gs_fail(err, "%s: is a shard, and the output is text; choose another path", path);
    return shard;
}

static int check_creatable(const char *path, struct gs_err *err)
{
    char copy[PATH_MAX];

    if (gs_path(copy, err, "%s", path) < 0)
        return -1;
    return access(dirname(copy), W_OK | X_OK) < 0 ? gs_fail_errno(err, "%s: cannot create", path)
                                                  : 0;
}

int gs_append(const char *path, const char *text, struct gs_err *err)
{
    const int direct = gs_is_direct(path, err);

    if (direct < 0 || (!direct && gs_check_no_shard(path, err) < 0))
        return -1;

    const int fd = direct
                       ? gs_open_direct(path, false, err)
                       : open(path, O_WRONLY | O_APPEND | O_CLOEXEC | (*text ? O_CREAT : 0), 0666);

    if (fd < 0 && direct)
        return -1;
    if (fd < 0)
        return errno == ENOENT && !*text ? check_creatable(path, err)
                                         : gs_fail_errno(err, "%s", path);
    int rc = gs_write_all(fd, text, strlen(text), path, err);

    return close(fd) < 0 && rc == 0 ? gs_fail_errno(err, "%s: cannot write", path) : rc;
}

int gs_scratch_file(struct gs_err *err)
{
    const char *folder = getenv("TMPDIR");
    char path[PATH_MAX];

    if (!folder || !*folder)
        folder = "/tmp";
    snprintf(path, sizeof path, "%s/graphshard-XXXXXX", folder);
    const int fd = mkostemp(path, O_CLOEXEC);

    if (fd < 0)
        return gs_fail_errno(err, "cannot make a scratch file in %s (set TMPDIR)", folder);
    unlink(path);
    return fd;
}

static int spool(int from, const char *name, uint64_t *size, struct gs_err *err)
{
    char buffer[1 << 16];
    int to = gs_scratch_file(err);

    for (*size = 0; to >= 0;) {
        const ssize_t n =
            gs_told_to_stop()
                ? gs_fail_stopped(err, "stopped by a signal while waiting for %s", name)
                : gs_read_some(from, buffer, sizeof buffer, name, err);

        if (n == 0)
            return to;
        if (n < 0 || gs_write_all(to, buffer, (size_t)n, "scratch file in $TMPDIR", err) < 0) {
            close(to);
            break;
        }
        *size += (uint64_t)n;
    }
    return -1;
}

int gs_open_seekable(const char *path, uint64_t *start, uint64_t *end, struct gs_err *err)
{
    const char *name = gs_input_name(path);
    int fd = gs_open_input(path, err), copy = -1;
    struct stat info;

    if (fd < 0)
        return -1;
    *start = 0;
    if (fstat(fd, &info) < 0) {
        gs_fail_errno(err, "%s", name);
    } else if (S_ISREG(info.st_mode)) {
        *end = (uint64_t)info.st_size;
        *start = gs_min((uint64_t)lseek(fd, 0, SEEK_CUR), *end);
        return fd;
    } else {
        copy = spool(fd, name, end, err);
    }
    close(fd);
    return copy;
}

int gs_sync_folder(const char *path, struct gs_err *err)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), rc = 0;

    if (fd < 0) /* a drop box can be written but not opened */
        return errno == EACCES ? 0 : gs_fail_errno(err, "%s", path);
    if (fsync(fd) < 0 && errno != EINVAL) /* some file systems cannot sync a folder */
        rc = gs_fail_errno(err, "%s: cannot sync", path);
    close(fd);
    return rc;
}

void gs_copy_access(int fd, const char *from)
{
    static const char acl_name[] = "system.posix_acl_access";
    struct stat info;

    if (stat(from, &info) < 0)
        return;

    char acl[4096];
    const ssize_t acl_size = getxattr(from, acl_name, acl, sizeof acl);
    const bool no_acl = acl_size < 0 && (errno == ENODATA || errno == ENOTSUP);
    mode_t mode = S_ISDIR(info.st_mode) ? (info.st_mode & 07777) | S_IRWXU : info.st_mode & 0777;

    if (no_acl)
        fremovexattr(fd, acl_name); /* the folder may have handed one down */
    /* What the old group or list allowed must not pass to a different group. */
    if ((fchown(fd, info.st_uid, info.st_gid) < 0 && fchown(fd, (uid_t)-1, info.st_gid) < 0) ||
        !(no_acl || (acl_size >= 0 && fsetxattr(fd, acl_name, acl, (size_t)acl_size, 0) == 0)))
        mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3;
    fchmod(fd, mode);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

int gs_list_folder(struct gs_listing *list, const char *path, struct gs_err *err)
{
    DIR *folder = opendir(path);
    const struct dirent *entry;
    int rc = 0;

    *list = (struct gs_listing){ 0 };
    if (!folder)
        return gs_fail_errno(err, "%s", path);
    for (errno = 0; rc == 0 && (entry = readdir(folder)); errno = 0) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        if (gs_grow(&list->names, list->count + 1, err) < 0 ||
            !(list->names.at[list->count++] = gs_strdup(entry->d_name, err)))
            rc = -1;
    }
    if (rc == 0 && errno)
        rc = gs_fail_errno(err, "%s: cannot list", path);
    closedir(folder);
    if (rc < 0)
        gs_listing_free(list);
    else if (list->count)
        qsort(list->names.at, list->count, sizeof *list->names.at, compare_names);
    return rc;
}

void gs_listing_free(struct gs_listing *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->names.at[i]);
    free(list->names.at);
    *list = (struct gs_listing){ 0 };
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *place)
{
    (void)info, (void)type, (void)place;
    remove(path);
    return 0;
}

void gs_remove_tree(const char *path)
{
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

bool gs_is_folder(const char *path)
{
    struct stat info;

    return strcmp(path, "-") != 0 && stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

const char *gs_input_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}
