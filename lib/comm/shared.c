/* MPI's shared windows are files in /dev/shm, which containers keep small, and they cannot have
 * huge pages, without which reading rows at random is slower than sending them. */
#include "comm/shared.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory_limit.h"
#include "comm/traffic.h"

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25 /* from Linux 6.1 on; older kernels refuse it */
#endif

enum { PAGE = 4096, HUGE_PAGE = 2 << 20, SMALLEST = 8 * HUGE_PAGE };

static uint64_t borrowed, earlier_peak;

static bool all_of(MPI_Comm group, bool mine)
{
    int all = mine;

    WAITING(MPI_Allreduce(MPI_IN_PLACE, &all, 1, MPI_INT, MPI_LAND, group));
    return all;
}

/* The group's first rank makes a file without a name, and the others open its descriptor. Where
 * they are in other containers, that path leads nowhere, or to another file. */
static int open_file(MPI_Comm group, bool first, size_t size)
{
    struct {
        char path[64];
        struct stat info;
    } file = { 0 };
    struct stat found;
    const int fd = first ? memfd_create("graphshard", MFD_CLOEXEC) : -1;

    if (fd >= 0 && ftruncate(fd, (off_t)size) == 0 && fstat(fd, &file.info) == 0)
        snprintf(file.path, sizeof file.path, "/proc/%ld/fd/%d", (long)getpid(), fd);
    WAITING(MPI_Bcast(&file, sizeof file, MPI_BYTE, 0, group));
    if (first)
        return fd;
    return stat(file.path, &found) == 0 && found.st_dev == file.info.st_dev &&
                   found.st_ino == file.info.st_ino
               ? open(file.path, O_RDWR | O_CLOEXEC)
               : -1;
}

/* The file's `size` bytes at the start of a huge page, and then the spare ones; or NULL. */
static char *map_file(struct gs_shared_table *t, int fd, size_t size, size_t spare)
{
    const int access = PROT_READ | PROT_WRITE;
    const size_t length = HUGE_PAGE + size + spare;
    char *at = fd < 0 ? MAP_FAILED : mmap(NULL, length, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (at == MAP_FAILED)
        return NULL;
    t->mapping = at;
    t->length = length;
    at += -(uintptr_t)at % HUGE_PAGE;
    madvise(at + size, spare / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    return mmap(at, size, access, MAP_SHARED | MAP_FIXED, fd, 0) == MAP_FAILED ? NULL : at;
}

/* Make the huge pages that end in (from, to]. The system joins pages only where there is one. */
static bool make_huge_pages(char *file, size_t from, size_t to)
{
    from = from / HUGE_PAGE * HUGE_PAGE;
    to = to / HUGE_PAGE * HUGE_PAGE;
    for (size_t at = from; at < to; at += HUGE_PAGE)
        file[at] = 0;
    return madvise(file + from, to - from, MADV_COLLAPSE) == 0;
}

static bool share(struct gs_shared_table *t, MPI_Comm group, const uint64_t *owners,
                  size_t row_size, size_t spare)
{
    int place, members;

    MPI_Comm_rank(group, &place);
    MPI_Comm_size(group, &members);
    const uint64_t *own = owners + gs_rank();

    t->first = own[-place];
    t->count = own[members - place] - t->first;
    const size_t bytes = t->count * row_size, size = gs_ceil_div(bytes, HUGE_PAGE) * HUGE_PAGE,
                 start = size - bytes + (own[0] - t->first) * row_size,
                 own_bytes = (own[1] - own[0]) * row_size;

    if (members == 1 || bytes < SMALLEST ||
        !all_of(group, 2.0 * members * (double)(size + spare) < gs_memory_left()))
        return false;
    const uint64_t peak = gs_comm_peak_memory();
    const int fd = open_file(group, place == 0, size);
    char *file = map_file(t, fd, size, spare);
    const bool mapped = all_of(group, file);

    if (fd >= 0)
        close(fd);
    /* Each rank makes its own pages, so that they are near its processor. */
    if (!mapped || !file || !all_of(group, make_huge_pages(file, start, start + own_bytes)) ||
        !all_of(group, madvise(file, size, MADV_COLLAPSE) == 0))
        return false;
    for (size_t at = 0; at < size; at += PAGE) /* all are resident from now on */
        (void)((volatile char *)file)[at];
    earlier_peak = peak;
    borrowed = size - own_bytes;
    t->rows = file + size - bytes;
    t->own = file + start;
    return true;
}

void gs_shared_table_open(struct gs_shared_table *t, const uint64_t *owners, size_t row_size,
                          size_t spare)
{
    MPI_Comm node, group;

    *t = (struct gs_shared_table){ 0 };
    if (gs_ranks() == 1 || owners[gs_ranks()] * row_size < SMALLEST)
        return;
    /* Among consecutive ranks of a node, this difference is the same. */
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_split(node, (int)(gs_rank() - gs_local_rank()), 0, &group);
    if (!share(t, group, owners, row_size, spare))
        gs_shared_table_close(t);
    MPI_Comm_free(&group);
    MPI_Comm_free(&node);
}

void gs_shared_table_close(struct gs_shared_table *t)
{
    if (t->mapping)
        munmap(t->mapping, t->length);
    *t = (struct gs_shared_table){ 0 };
}

uint64_t gs_comm_peak_memory(void)
{
    const uint64_t peak = gs_peak_rss();

    return gs_max(earlier_peak, peak - gs_min(borrowed, peak));
}
