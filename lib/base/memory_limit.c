#include "base/memory_limit.h"

#include <limits.h>
#include <malloc.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/text.h"

#if defined __has_feature && !defined __SANITIZE_ADDRESS__
#if __has_feature(address_sanitizer)
#define UNDER_SANITIZER
#endif
#elif defined __SANITIZE_ADDRESS__
#define UNDER_SANITIZER
#endif

enum {
    MIB = 1 << 20,
    UNCHECKED = 4 * MIB,    /* what requests may add up to before the next check */
    FIXED_BUFFERS = 6 * MIB /* of readers, spools and writers, and code that has yet to run */
};

static double budget = INFINITY;

/* Word number `index` of a file's first line, or `otherwise` if that is no number. */
static double number_in(const char *path, int index, double otherwise)
{
    FILE *file = fopen(path, "re");
    char line[128], *at = line, *end = line;
    double value = otherwise;

    if (!file)
        return otherwise;
    for (bool read = fgets(line, sizeof line, file); read && index >= 0; index--)
        value = strtod(at = end, &end);
    fclose(file);
    return end > at ? value : otherwise;
}

/* The least limit of a group and of those above it. */
static double group_limit(const char *root, char *group, const char *file)
{
    double least = INFINITY;

    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
        char path[2 * PATH_MAX];

        *end = '\0';
        snprintf(path, sizeof path, "%s%s/%s", root, group, file);
        least = fmin(least, number_in(path, 0, INFINITY));
    }
    return least;
}

static double limit(void)
{
    FILE *groups = fopen("/proc/self/cgroup", "re");
    char line[PATH_MAX], *mark;
    struct sysinfo machine;
    struct rlimit resident;
    double least = INFINITY;

    if (sysinfo(&machine) == 0)
        least = ((double)machine.totalram + (double)machine.totalswap) * machine.mem_unit;
    if (getrlimit(RLIMIT_RSS, &resident) == 0)
        least = fmin(least, (double)resident.rlim_cur);
    while (groups && fgets(line, sizeof line, groups))
        if (strncmp(line, "0::", 3) == 0)
            least = fmin(least, group_limit("/sys/fs/cgroup", line + 3, "memory.max"));
        else if ((mark = strstr(line, ":memory:")))
            least = fmin(least, group_limit("/sys/fs/cgroup/memory", mark + strlen(":memory:"),
                                            "memory.limit_in_bytes"));
    if (groups)
        fclose(groups);
    return least;
}

enum statm_field { MAPPED, RESIDENT, RESIDENT_OF_FILES };

static double own_bytes(enum statm_field field)
{
    return number_in("/proc/self/statm", (int)field, 0) * (double)sysconf(_SC_PAGESIZE);
}

/* The size in the last element of malloc_info's report that starts so: that for all arenas. */
static double reported_size(const char *report, const char *element)
{
    static const char key[] = "size=\"";
    const char *size = NULL;

    for (const char *at = report; (at = strstr(at, element)); at++)
        size = strstr(at, key);
    return size ? strtod(size + strlen(key), NULL) : 0;
}

/* What malloc has taken from the system. mallinfo counts that in ints, and mallinfo2 is newer than
 * the C library of many clusters. */
static double heap_size(void)
{
    char *report = NULL;
    size_t length;
    FILE *file = open_memstream(&report, &length);
    double bytes = 0;

    if (!file)
        return 0;
    malloc_info(0, file);
    if (fclose(file) == 0 && report)
        bytes = reported_size(report, "<system type=\"current\"") +
                reported_size(report, "<total type=\"mmap\"");
    free(report);
    return bytes;
}

/* Pages that are allocated but not yet written. The system does not count them until they are. */
static double untouched(void)
{
    return fmax(heap_size() - (own_bytes(RESIDENT) - own_bytes(RESIDENT_OF_FILES)), 0);
}

static double held(void)
{
#ifdef UNDER_SANITIZER /* most of it would be the sanitizer's */
    return 0;
#else
    return own_bytes(RESIDENT) + untouched();
#endif
}

/* What the machine can give without swapping, with others' programs as they are now. */
static double available(void)
{
    static const char key[] = "MemAvailable:";
    FILE *file = fopen("/proc/meminfo", "re");
    double bytes = INFINITY;
    char line[128];

    while (file && fgets(line, sizeof line, file))
        if (gs_starts_with(line, key))
            bytes = 1024 * strtod(line + strlen(key), NULL);
    if (file)
        fclose(file);
    return bytes - untouched();
}

static double address_space_left(void)
{
    struct rlimit space;

    return getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur != RLIM_INFINITY
               ? fmax((double)space.rlim_cur - own_bytes(MAPPED), 0)
               : INFINITY;
}

static double left_by_system(double now_held)
{
    return fmax(fmin(limit() - now_held, address_space_left()), 0);
}

uint64_t gs_mapped_bytes(void)
{
    return (uint64_t)own_bytes(MAPPED);
}

/* A trial also meets the limits that cannot be read off: ulimit -d, and strict overcommit. */
static bool can_map(size_t bytes)
{
    void *trial = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    return trial != MAP_FAILED && munmap(trial, bytes) == 0;
}

int gs_expect_address_space(size_t bytes, struct gs_err *err)
{
    const double needed = (double)bytes, left = address_space_left();

    if (needed > left)
        return gs_fail(err,
                       "out of memory: %.0f MB more of address space are needed, and ulimit -v "
                       "leaves %.0f MB",
                       needed / 1e6, left / 1e6);
    return can_map(bytes)
               ? 0
               : gs_fail(err, "out of memory: %.0f MB more cannot be mapped", needed / 1e6);
}

void gs_set_memory_limit(uint64_t bytes)
{
    budget = bytes ? (double)bytes : INFINITY;
    if (bytes) { /* or else the C library keeps freed blocks of up to 32 MB */
        mallopt(M_MMAP_THRESHOLD, 3 * MIB / 4);
        mallopt(M_TRIM_THRESHOLD, MIB);
    }
}

double gs_memory_left(void)
{
    const double now_held = held();

    return fmax(fmin(left_by_system(now_held), budget - now_held), 0);
}

static int expect(double bytes, struct gs_err *err)
{
    const double now_held = held(), left = left_by_system(now_held), total = now_held + bytes;

    if (bytes > left)
        return gs_fail(err, "out of memory: %.0f MB more are needed, and %.0f MB are left",
                       ceil(bytes / 1e6), floor(left / 1e6));
    if (total > budget) /* what is held varies a little from run to run */
        return gs_fail(err, "--memory is too small: at least %.0fM are needed",
                       ceil(total / MIB) + 1);
    return 0;
}

int gs_expect_memory(double bytes, struct gs_err *err)
{
    static _Atomic uint64_t unchecked;

    /* A check reads several files, so small requests share one. */
    if (bytes < MIB && (double)atomic_fetch_add(&unchecked, (uint64_t)bytes) + bytes < UNCHECKED)
        return 0;
    unchecked = 0;
    return expect(bytes, err);
}

int gs_memory_for_buffers(uint64_t *spare, double resident, struct gs_err *err)
{
    const double taken = resident + FIXED_BUFFERS;

    if (expect(taken + GS_LEAST_SPARE, err) < 0)
        return -1;
    const double rest = isinf(budget) ? (fmin(gs_memory_left(), available()) - taken) / 2
                                      : gs_memory_left() - taken;

    *spare = (uint64_t)fmin(fmax(rest, GS_LEAST_SPARE), 0x1p62);
    return 0;
}
