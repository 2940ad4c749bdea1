#include "base/room.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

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

int gs_expect_room(double bytes, struct gs_err *err)
{
    if (bytes < 32e6)
        return 0;
    const double held = number_in("/proc/self/statm", 1, 0) * (double)sysconf(_SC_PAGESIZE);
    const double left = fmax(limit() - held, 0);

    if (bytes <= left)
        return 0;
    return gs_fail(err, "out of memory: %.0f MB more are needed, and %.0f MB are left", bytes / 1e6,
                   left / 1e6);
}
