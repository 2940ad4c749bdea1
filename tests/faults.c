/* A library for LD_PRELOAD that makes one operation on files go wrong, and counts allocations.
 *
 *   FAULT_AT=N         the Nth write, sync, rename or mkdir under the working directory
 *   FAULT_SIGNAL=S     is preceded by this signal; without one, it fails as on a full disk
 *   FAULT_AWAIT=1      which is not raised, but waited for
 *   FAULT_RANK=R       on this rank alone
 *   FAULT_REPORT=FILE  gets the name of that operation
 *   NO_EXCHANGE=1      renameat2 is unsupported, as on NFS and Lustre
 *   ALLOCATIONS=FILE   gets the number of allocations made */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define NEXT(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

static long operations;
static _Atomic long allocations;

static long setting(const char *name)
{
    const char *text = getenv(name);

    return text ? strtol(text, NULL, 10) : 0;
}

static void report(const char *variable, const char *text)
{
    const char *path = getenv(variable);
    FILE *file = path ? fopen(path, "w") : NULL;

    if (file) {
        fprintf(file, "%s\n", text);
        fclose(file);
    }
}

static volatile sig_atomic_t arrived;

static void note_arrival(int number)
{
    arrived = number;
}

static void await(int number)
{
    struct sigaction usual;

    sigaction(number, &(struct sigaction){ .sa_handler = note_arrival }, &usual);
    while (!arrived)
        usleep(10000);
    sigaction(number, &usual, NULL);
}

static bool fails(const char *operation, const char *path)
{
    char here[PATH_MAX];

    if (!getcwd(here, sizeof here) || (*path == '/' && strncmp(path, here, strlen(here)) != 0) ||
        setting("FAULT_RANK") != setting("PMIX_RANK") || ++operations != setting("FAULT_AT"))
        return false;
    report("FAULT_REPORT", operation);
    if (setting("FAULT_AWAIT"))
        await((int)setting("FAULT_SIGNAL"));
    if (setting("FAULT_SIGNAL"))
        return raise((int)setting("FAULT_SIGNAL")) != 0;
    errno = ENOSPC;
    return true;
}

static bool fails_on(const char *operation, int fd)
{
    char link[64], path[PATH_MAX] = "";

    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return fd > STDERR_FILENO && readlink(link, path, sizeof path - 1) > 0 && *path == '/' &&
           fails(operation, path);
}

ssize_t write(int fd, const void *buf, size_t n)
{
    return fails_on("write", fd) ? -1 : NEXT(write)(fd, buf, n);
}

int fsync(int fd)
{
    return fails_on("sync", fd) ? -1 : NEXT(fsync)(fd);
}

int mkdir(const char *path, mode_t mode)
{
    return fails("mkdir", path) ? -1 : NEXT(mkdir)(path, mode);
}

int rename(const char *old, const char *new)
{
    return fails("rename", old) ? -1 : NEXT(rename)(old, new);
}

int renameat2(int oldfd, const char *old, int newfd, const char *new, unsigned flags)
{
    errno = EINVAL;
    return setting("NO_EXCHANGE") || fails("rename", old)
               ? -1
               : NEXT(renameat2)(oldfd, old, newfd, new, flags);
}

/* All of the library's arrays come from here. */
int posix_memalign(void **memptr, size_t alignment, size_t size)
{
    allocations++;
    return NEXT(posix_memalign)(memptr, alignment, size);
}

__attribute__((destructor)) static void report_allocations(void)
{
    char text[32];

    snprintf(text, sizeof text, "%ld", allocations);
    report("ALLOCATIONS", text);
}
