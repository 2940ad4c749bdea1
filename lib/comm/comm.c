#include "comm/comm.h"

#include <inttypes.h>
#include <mpi.h>
#include <sched.h>
#include <string.h>

#include "base/cli.h"
#include "kernel/kernel.h"

/* MPI counts in ints, so transfers go in chunks. */
enum { CHUNK = 64 << 20 };

static struct {
    bool started;
    uint32_t rank, ranks;
    uint64_t bytes_sent;
    MPI_Request *requests;     /* two for each rank */
    uint64_t *slices, *copies; /* the starts that gs_comm_sum_floats exchanges by */
    GS_ARRAY(double) doubles;
    GS_ARRAY(float) floats;
} job = { .ranks = 1 };

static uint64_t count_from_environment(const char *name)
{
    const char *text = getenv(name);
    uint64_t count;

    return text && gs_parse_u64(text, &count) ? count : 0;
}

/* This rank's CPUs, shared out among the ranks of its node that may run on them too. */
static int default_threads(uint64_t *threads, struct gs_err *err)
{
    cpu_set_t mine = { 0 }, *all = NULL;
    int neighbours = 1, sharing = 0;

    if (sched_getaffinity(0, sizeof mine, &mine) < 0)
        CPU_SET(0, &mine);
    if (job.started) {
        MPI_Comm node;

        MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
        MPI_Comm_size(node, &neighbours);
        if (!(all = gs_alloc((uint64_t)neighbours, sizeof *all, err)))
            return -1;
        MPI_Allgather(&mine, sizeof mine, MPI_BYTE, all, sizeof mine, MPI_BYTE, node);
        MPI_Comm_free(&node);
    }
    for (int i = 0; all && i < neighbours; i++) {
        CPU_AND(&all[i], &all[i], &mine);
        sharing += CPU_COUNT(&all[i]) > 0;
    }
    free(all);

    uint64_t asked = count_from_environment("OMP_NUM_THREADS"),
             granted = count_from_environment("SLURM_CPUS_PER_TASK");
    uint64_t cpus = gs_max(1, (uint64_t)CPU_COUNT(&mine) / gs_max(1, (uint64_t)sharing));

    *threads = gs_min(asked ? asked : granted ? gs_min(granted, cpus) : cpus, GS_MAX_THREADS);
    return 0;
}

static int start_mpi(struct gs_err *err)
{
    int provided, rank, ranks;

    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    job.started = true;
    job.rank = (uint32_t)rank;
    job.ranks = (uint32_t)ranks;
    if (!(job.requests = gs_alloc(job.ranks, 2 * sizeof(MPI_Request), err)) ||
        !(job.slices = gs_alloc(job.ranks + UINT64_C(1), 2 * sizeof *job.slices, err)))
        return -1;
    job.copies = job.slices + job.ranks + 1;
    return 0;
}

int gs_comm_init(uint32_t threads, struct gs_err *err)
{
    uint64_t tasks = count_from_environment("SLURM_STEP_NUM_TASKS"), cpus;

    if (gs_comm_launched() && start_mpi(err) < 0)
        return -1;
    /* mpirun starts its daemons with srun, so under it the step's tasks are not the ranks. */
    if (tasks > 1 && job.ranks == 1 && !getenv("OMPI_COMM_WORLD_SIZE"))
        return gs_fail_usage(err,
                             "srun started %" PRIu64
                             " copies that cannot reach each other; use srun --mpi=pmix, or mpirun",
                             tasks);
    if (default_threads(&cpus, err) < 0)
        return -1;
    gs_threads_init(threads ? threads : (uint32_t)cpus);
    return gs_comm_agree(gs_kernels_init(err), err);
}

int gs_comm_finish(int rc, const struct gs_err *err)
{
    int status = rc < 0 ? (int)err->status : GS_OK;
    bool alone = rc < 0 && !err->on_all_ranks && job.ranks > 1;

    /* Before MPI starts, only the command line can be at fault, and it is the same for all. */
    if (rc < 0 && (alone || (job.started ? job.rank == 0 : gs_launcher_rank() <= 0)))
        gs_report(err);
    if (alone)
        MPI_Abort(MPI_COMM_WORLD, status);
    if (job.started)
        MPI_Finalize();
    return status;
}

uint32_t gs_rank(void)
{
    return job.rank;
}

uint32_t gs_ranks(void)
{
    return job.ranks;
}

bool gs_comm_launched(void)
{
    return gs_launcher_rank() >= 0;
}

uint64_t gs_comm_bytes_sent(void)
{
    return job.bytes_sent;
}

int gs_comm_agree(int rc, struct gs_err *err)
{
    uint32_t first = rc < 0 ? job.rank : job.ranks;

    if (job.ranks > 1) {
        MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_UINT32_T, MPI_MIN, MPI_COMM_WORLD);
        if (first < job.ranks)
            MPI_Bcast(err, sizeof *err, MPI_BYTE, (int)first, MPI_COMM_WORLD);
    }
    return gs_everywhere(first < job.ranks ? -1 : 0, err);
}

void gs_comm_broadcast(void *bytes, size_t size)
{
    for (size_t done = 0; job.ranks > 1 && done < size; done += CHUNK)
        MPI_Bcast((char *)bytes + done, (int)gs_min(size - done, CHUNK), MPI_BYTE, 0,
                  MPI_COMM_WORLD);
    job.bytes_sent += job.rank == 0 ? size * (job.ranks - 1) : 0;
}

void gs_comm_allgather(void *all, const void *mine, size_t size)
{
    if (job.ranks > 1)
        MPI_Allgather(mine, (int)size, MPI_BYTE, all, (int)size, MPI_BYTE, MPI_COMM_WORLD);
    else
        memcpy(all, mine, size);
    job.bytes_sent += size * (job.ranks - 1);
}

void gs_comm_alltoall(uint64_t *theirs, const uint64_t *mine)
{
    if (job.ranks > 1)
        MPI_Alltoall(mine, 1, MPI_UINT64_T, theirs, 1, MPI_UINT64_T, MPI_COMM_WORLD);
    else
        *theirs = *mine;
    job.bytes_sent += sizeof *mine * (job.ranks - 1);
}

/* MPI_Alltoallv, less this rank's own piece. That call's offsets are ints, and to cut it into
 * rounds all ranks would first have to agree on their number; pairs of ranks need not.
 * With `same`, every rank is sent this rank's piece. */
static void swap_pieces(char *received, const uint64_t *receive_starts, const char *sent,
                        const uint64_t *send_starts, size_t item_size, bool same)
{
    for (uint64_t done = 0; job.ranks > 1; done += CHUNK) {
        int pending = 0;

        for (uint32_t distance = 1; distance < job.ranks; distance++) {
            uint32_t from = (job.rank + job.ranks - distance) % job.ranks;
            uint64_t at = receive_starts[from] * item_size + done,
                     end = receive_starts[from + 1] * item_size;

            if (at < end)
                MPI_Irecv(received + at, (int)gs_min(end - at, CHUNK), MPI_BYTE, (int)from, 0,
                          MPI_COMM_WORLD, &job.requests[pending++]);
        }
        for (uint32_t distance = 1; distance < job.ranks; distance++) {
            uint32_t to = (job.rank + distance) % job.ranks, piece = same ? job.rank : to;
            uint64_t at = send_starts[piece] * item_size + done,
                     end = send_starts[piece + 1] * item_size;

            if (at >= end)
                continue;
            MPI_Isend(sent + at, (int)gs_min(end - at, CHUNK), MPI_BYTE, (int)to, 0, MPI_COMM_WORLD,
                      &job.requests[pending++]);
            job.bytes_sent += gs_min(end - at, CHUNK);
        }
        if (!pending)
            break;
        MPI_Waitall(pending, job.requests, MPI_STATUSES_IGNORE);
    }
}

void gs_comm_allgather_pieces(void *all, const uint64_t *starts, size_t item_size)
{
    swap_pieces(all, starts, all, starts, item_size, true);
}

void gs_comm_alltoallv(void *received, const uint64_t *receive_starts, const void *sent,
                       const uint64_t *send_starts, size_t item_size)
{
    uint64_t own = send_starts[job.rank + 1] - send_starts[job.rank];

    if (own > 0)
        memcpy((char *)received + receive_starts[job.rank] * item_size,
               (const char *)sent + send_starts[job.rank] * item_size, own * item_size);
    swap_pieces(received, receive_starts, sent, send_starts, item_size, false);
}

static void reduce_counts(uint64_t *values, size_t count, MPI_Op op)
{
    const size_t most = CHUNK / sizeof *values;

    for (size_t done = 0; job.ranks > 1 && done < count; done += most)
        MPI_Allreduce(MPI_IN_PLACE, values + done, (int)gs_min(count - done, most), MPI_UINT64_T,
                      op, MPI_COMM_WORLD);
    job.bytes_sent += job.ranks > 1 ? count * sizeof *values : 0;
}

void gs_comm_sum_counts(uint64_t *values, size_t count)
{
    reduce_counts(values, count, MPI_SUM);
}

void gs_comm_max_counts(uint64_t *values, size_t count)
{
    reduce_counts(values, count, MPI_MAX);
}

/* For a few figures: every rank gets them all and adds them up. */
int gs_comm_sum_doubles(double *values, size_t count, struct gs_err *err)
{
    if (job.ranks == 1)
        return 0;
    if (gs_reserve(&job.doubles, count * job.ranks, err) < 0)
        return -1;
    gs_comm_allgather(job.doubles.at, values, count * sizeof *values);
    for (size_t i = 0; i < count; i++) {
        values[i] = 0;
        for (uint32_t r = 0; r < job.ranks; r++)
            values[i] += job.doubles.at[r * count + i];
    }
    return 0;
}

/* For gradients: each rank adds up one slice and passes it round. */
int gs_comm_sum_floats(float *values, size_t count, struct gs_err *err)
{
    if (job.ranks == 1)
        return 0;

    uint64_t first = gs_piece_start(count, job.ranks, job.rank);
    uint64_t size = gs_piece_start(count, job.ranks, job.rank + 1) - first;

    for (uint32_t r = 0; r <= job.ranks; r++) {
        job.slices[r] = gs_piece_start(count, job.ranks, r);
        job.copies[r] = r * size;
    }
    if (gs_reserve(&job.floats, size * job.ranks, err) < 0)
        return -1;
    gs_comm_alltoallv(job.floats.at, job.copies, values, job.slices, sizeof *values);
    memcpy(values + first, job.floats.at, size * sizeof *values);
    for (uint32_t r = 1; r < job.ranks; r++)
        gs_kernel.axpy(values + first, 1, job.floats.at + r * size, size);
    gs_comm_allgather_pieces(values, job.slices, sizeof *values);
    return 0;
}
