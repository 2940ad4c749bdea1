#include "shard/partial.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/paths.h"
#include "base/random.h"
#include "shard/files.h"
#include "shard/format.h"

/* A name holds digests of the target's name and of the machine, the writer's pid and a nonce. */
#define TARGET_PREFIX ".partial-%016" PRIx64 "-"
#define MACHINE_PREFIX "%016" PRIx64 "-"
#define EARLIER_SUFFIX ".old"
enum { PREFIX_SIZE = 32, WEEK = 7 * 24 * 3600 };

static struct gs_partial *volatile watched;
static volatile sig_atomic_t deferring, deferred;
static pthread_t writer;
static pid_t process;

/* This runs in a signal handler, where opendir must not. */
static void remove_flat(const char *path)
{
    _Alignas(struct dirent64) char entries[4096];
    const int folder = unlink(path) == 0 ? -1 : open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);

    if (folder < 0)
        return;
    for (long size; (size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;)
        for (long at = 0; at < size; at += ((struct dirent64 *)(entries + at))->d_reclen)
            unlinkat(folder, ((struct dirent64 *)(entries + at))->d_name, 0);
    close(folder);
    rmdir(path);
}

static void on_signal(int number)
{
    if (getpid() == process) {                        /* and not a child of it */
        if (!pthread_equal(pthread_self(), writer)) { /* which would go on making files */
            pthread_kill(writer, number);
            return;
        }
        if (deferring) {
            deferred = number;
            return;
        }
        for (const struct gs_partial *p = watched; p; p = p->next)
            remove_flat(p->path);
    }
    sigset_t only;

    sigemptyset(&only);
    sigaddset(&only, number);
    signal(number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    _exit(128 + number); /* the first process of a container is immune to its own signals */
}

/* Signals that the process catches or ignores are left as they are. */
static void catch_fatal_signals(void)
{
    static const int numbers[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGPIPE, SIGALRM,
                                   SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU };
    struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART }, usual;

    process = getpid();
    writer = pthread_self();
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < GS_COUNT(numbers); i++)
        if (sigaction(numbers[i], NULL, &usual) == 0 && usual.sa_handler == SIG_DFL)
            sigaction(numbers[i], &action, NULL);
}

void gs_partial_defer_signals(bool defer)
{
    deferring = defer;
    if (!defer && deferred)
        raise(deferred);
}

/* Processes that agree on this can see each other: they share a kernel and a space of pids. */
static uint64_t find_machine(void)
{
    const int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    char boot[64];
    const ssize_t size = fd < 0 ? -1 : read(fd, boot, sizeof boot);
    struct stat pids;

    if (fd >= 0)
        close(fd);
    if (size <= 0 || stat("/proc/self/ns/pid", &pids) < 0)
        return gs_nonce();
    return gs_digest(boot, (size_t)size, pids.st_ino);
}

static uint64_t machine(void)
{
    static uint64_t known;

    return known ? known : (known = find_machine());
}

static uint64_t target_digest(const struct gs_partial *p)
{
    const char *slash = strrchr(p->target, '/'), *name = slash ? slash + 1 : p->target;

    return gs_digest(name, strlen(name), 0);
}

int gs_partial_init(struct gs_partial *p, const char *output, struct gs_err *err)
{
    char target[PATH_MAX];

    *p = (struct gs_partial){ 0 };
    /* realpath gives "." and ".." names that can be renamed. */
    if (!(gs_is_folder(output) && realpath(output, target)) &&
        gs_follow_links(target, output, err) < 0)
        return -1;
    if (!(p->target = gs_strdup(target, err)) || !(p->parent = gs_strdup(dirname(target), err)) ||
        !(p->path = gs_format(err, "%s/" TARGET_PREFIX MACHINE_PREFIX "%ld-%016" PRIx64, p->parent,
                              target_digest(p), machine(), (long)getpid(), gs_nonce())) ||
        !(p->earlier = gs_format(err, "%s" EARLIER_SUFFIX, p->path)))
        return -1;
    if (!process)
        catch_fatal_signals();
    p->next = watched;
    __atomic_store_n(&watched, p, __ATOMIC_RELEASE);
    return 0;
}

void gs_partial_free(struct gs_partial *p)
{
    for (struct gs_partial *volatile *link = &watched; *link; link = &(*link)->next)
        if (*link == p) {
            *link = p->next;
            break;
        }
    GS_FREE(p->target, p->parent, p->path, p->earlier);
}

/* `owner` is the part of the name that follows the target's digest. */
static bool is_abandoned(const char *path, const char *owner)
{
    char here[PREFIX_SIZE];
    const size_t length = (size_t)snprintf(here, sizeof here, MACHINE_PREFIX, machine());
    struct stat info;

    if (strncmp(owner, here, length) == 0)
        return kill((pid_t)strtol(owner + length, NULL, 10), 0) < 0 && errno == ESRCH;
    return lstat(path, &info) == 0 && time(NULL) - info.st_mtime > WEEK;
}

void gs_partial_sweep(const struct gs_partial *p)
{
    char prefix[PREFIX_SIZE];
    const size_t length = (size_t)snprintf(prefix, sizeof prefix, TARGET_PREFIX, target_digest(p));
    DIR *folder = opendir(p->parent);
    char path[PATH_MAX];
    struct gs_err ignored;

    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        /* While the target is absent, an earlier output that was moved away is the only copy. */
        if (strncmp(entry->d_name, prefix, length) != 0 ||
            (strstr(entry->d_name, EARLIER_SUFFIX) && access(p->target, F_OK) < 0))
            continue;

        /* A writer that is alive after all then fails, and cannot commit a folder with gaps. */
        if (gs_path(path, &ignored, "%s/%s", p->parent, entry->d_name) == 0 &&
            is_abandoned(path, entry->d_name + length) && rename(path, p->path) == 0)
            gs_remove_tree(p->path);
    }
    if (folder)
        closedir(folder);
}
