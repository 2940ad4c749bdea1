#include "shard/direct.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/message.h"
#include "base/paths.h"
#include "base/stop.h"
#include "base/text.h"

/* What the process has opened. No tool has as many outputs. */
static struct {
    dev_t device;
    ino_t inode;
    bool binary;
} opened[8];
static size_t n_opened;

const char *gs_output_name(const char *path)
{
    const int fd = gs_standard_output(path);

    return fd == STDOUT_FILENO ? "standard output" : fd == STDERR_FILENO ? "standard error" : path;
}

int gs_is_direct(const char *path, struct gs_err *err)
{
    struct stat info;

    if (gs_standard_output(path) >= 0)
        return 1;
    if (stat(path, &info) < 0)
        return errno == ENOENT ? 0 : gs_fail_errno(err, "%s", path);
    /* /dev/fd can lead to a file that has no name to rename over. */
    return S_ISREG(info.st_mode) ? info.st_nlink == 0 && gs_starts_with(path, "/dev/fd/")
                                 : !S_ISDIR(info.st_mode);
}

/* A blocking open of a named pipe would wait for its reader beyond any signal or time limit. */
static int open_named(const char *path, struct gs_err *err)
{
    const double since = gs_now();
    struct stat info;
    const bool polling = gs_stops_are_caught() && stat(path, &info) == 0 && S_ISFIFO(info.st_mode);
    int fd;

    while ((fd = open(path, O_WRONLY | O_CLOEXEC | (polling ? O_NONBLOCK : 0))) < 0) {
        if (!polling || errno != ENXIO)
            return gs_fail_errno(err, "%s", path);
        if (gs_check_stall(since, path, err) < 0)
            return -1;
        poll(NULL, 0, GS_STALL_POLL);
    }
    return fd;
}

static int check_destination(int fd, const char *name, bool binary, struct gs_err *err)
{
    struct stat info;

    if (binary && isatty(fd))
        return gs_fail_usage(err, "will not write binary data to a terminal; use -o or a pipe");
    if (fstat(fd, &info) < 0)
        return gs_fail_errno(err, "%s", name);
    if (S_ISCHR(info.st_mode)) /* /dev/null takes anything */
        return 0;
    for (size_t i = 0; i < n_opened; i++) {
        if (opened[i].device != info.st_dev || opened[i].inode != info.st_ino)
            continue;
        if (opened[i].binary == binary)
            return 0;
        return gs_fail_usage(err, "%s: would get both text and a shard; give one of them a file",
                             name);
    }
    if (n_opened < GS_COUNT(opened)) {
        opened[n_opened].device = info.st_dev;
        opened[n_opened].inode = info.st_ino;
        opened[n_opened++].binary = binary;
    }
    return 0;
}

int gs_open_direct(const char *path, bool binary, struct gs_err *err)
{
    const int standard = gs_standard_output(path);
    const int fd = standard < 0 ? open_named(path, err) : fcntl(standard, F_DUPFD_CLOEXEC, 0);

    if (fd < 0)
        return standard < 0 ? -1 : gs_fail_errno(err, "%s", gs_output_name(path));
    if (check_destination(fd, gs_output_name(path), binary, err) == 0)
        return fd;
    close(fd);
    return -1;
}
