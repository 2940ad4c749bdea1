#include "comm/comm.h"

#include <inttypes.h>
#include <mpi.h>
#include <sched.h>
#include <string.h>

#include "base/cli.h"
#include "base/message.h"
#include "kernel/kernel.h"

/* MPI counts in ints, so transfers go in chunks. */
enum { CHUNK = 64 << 20 };

enum { PIECE_TAG, UNUSED_TAG };

static struct {
    bool started;
    uint32_t rank, ranks;
    uint64_t bytes_sent;
    double wait_seconds;
    int in_flight;             /* requests */
    MPI_Request *requests;     /* two for each rank */
    uint64_t *slices, *copies; /* the starts that gs_comm_sum_floats exchanges by */
    GS_ARRAY(double) doubles;
    GS_ARRAY(float) floats;
} job = { .ranks = 1 };

/* Makes an MPI call that blocks, and counts its time. */
#define WAITING(call)                                                                              \
    do {                                                                                           \
        job.wait_seconds -= gs_now();                                                              \
        call;                                                                                      \
        job.wait_seconds += gs_now();                                                              \
    } while (0)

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

double gs_comm_wait_seconds(void)
{
    return job.wait_seconds;
}

void gs_comm_progress(void)
{
    int found;

    if (gs_thread() == 0 && job.in_flight > 0)
        MPI_Iprobe(MPI_ANY_SOURCE, UNUSED_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

int gs_comm_agree(int rc, struct gs_err *err)
{
    uint32_t first = rc < 0 ? job.rank : job.ranks;

    if (job.ranks > 1) {
        WAITING(MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_UINT32_T, MPI_MIN, MPI_COMM_WORLD));
        if (first < job.ranks)
            WAITING(MPI_Bcast(err, sizeof *err, MPI_BYTE, (int)first, MPI_COMM_WORLD));
    }
    return gs_everywhere(first < job.ranks ? -1 : 0, err);
}

void gs_comm_broadcast(void *bytes, size_t size)
{
    for (size_t done = 0; job.ranks > 1 && done < size; done += CHUNK)
        WAITING(MPI_Bcast((char *)bytes + done, (int)gs_min(size - done, CHUNK), MPI_BYTE, 0,
                          MPI_COMM_WORLD));
    job.bytes_sent += job.rank == 0 ? size * (job.ranks - 1) : 0;
}

void gs_comm_allgather(void *all, const void *mine, size_t size)
{
    if (job.ranks > 1)
        WAITING(MPI_Allgather(mine, (int)size, MPI_BYTE, all, (int)size, MPI_BYTE, MPI_COMM_WORLD));
    else
        memcpy(all, mine, size);
    job.bytes_sent += size * (job.ranks - 1);
}

void gs_comm_alltoall(uint64_t *theirs, const uint64_t *mine)
{
    if (job.ranks > 1)
        WAITING(MPI_Alltoall(mine, 1, MPI_UINT64_T, theirs, 1, MPI_UINT64_T, MPI_COMM_WORLD));
    else
        *theirs = *mine;
    job.bytes_sent += sizeof *mine * (job.ranks - 1);
}

/* A round of MPI_Alltoallv, less this rank's own piece. That call's offsets are ints, and to cut it
 * into rounds all ranks would first have to agree on their number; pairs of ranks need not. One tag
 * serves for transfers that overlap, since all ranks post them in the same order. */
static void post_chunks(struct gs_transfer *t)
{
    MPI_Request *requests = t->requests;

    for (uint32_t distance = 1; distance < job.ranks; distance++) {
        uint32_t from = (job.rank + job.ranks - distance) % job.ranks;
        uint64_t at = t->receive_starts[from] * t->item_size + t->posted,
                 end = t->receive_starts[from + 1] * t->item_size;

        if (at < end)
            MPI_Irecv(t->received + at, (int)gs_min(end - at, CHUNK), MPI_BYTE, (int)from,
                      PIECE_TAG, MPI_COMM_WORLD, &requests[t->pending++]);
    }
    for (uint32_t distance = 1; distance < job.ranks; distance++) {
        uint32_t to = (job.rank + distance) % job.ranks, piece = t->same ? job.rank : to;
        uint64_t at = t->send_starts[piece] * t->item_size + t->posted,
                 end = t->send_starts[piece + 1] * t->item_size;

        if (at >= end)
            continue;
        MPI_Isend(t->sent + at, (int)gs_min(end - at, CHUNK), MPI_BYTE, (int)to, PIECE_TAG,
                  MPI_COMM_WORLD, &requests[t->pending++]);
        job.bytes_sent += gs_min(end - at, CHUNK);
    }
    t->posted += CHUNK;
    job.in_flight += t->pending;
}

static void wait_for_chunks(struct gs_transfer *t)
{
    if (t->pending > 0)
        WAITING(MPI_Waitall(t->pending, t->requests, MPI_STATUSES_IGNORE));
    job.in_flight -= t->pending;
    t->pending = 0;
}

static void start(struct gs_transfer *t)
{
    const uint64_t own = t->send_starts[job.rank + 1] - t->send_starts[job.rank];

    post_chunks(t);
    if (own > 0 && !t->same)
        memcpy(t->received + t->receive_starts[job.rank] * t->item_size,
               t->sent + t->send_starts[job.rank] * t->item_size, own * t->item_size);
}

int gs_transfer_start(struct gs_transfer *t, void *received, const uint64_t *receive_starts,
                      const void *sent, const uint64_t *send_starts, size_t item_size,
                      struct gs_err *err)
{
    if (!t->requests && !(t->requests = gs_alloc(job.ranks, 2 * sizeof(MPI_Request), err)))
        return -1;
    *t = (struct gs_transfer){ received,  sent,  receive_starts,         send_starts,
                               item_size, false, .requests = t->requests };
    start(t);
    return 0;
}

void gs_transfer_wait(struct gs_transfer *t)
{
    while (t->pending > 0) {
        wait_for_chunks(t);
        post_chunks(t);
    }
}

void gs_transfer_free(struct gs_transfer *t)
{
    wait_for_chunks(t);
    free(t->requests);
}

void gs_comm_allgather_pieces(void *all, const uint64_t *starts, size_t item_size)
{
    struct gs_transfer t = { all, all, starts, starts, item_size, true, .requests = job.requests };

    start(&t);
    gs_transfer_wait(&t);
}

void gs_comm_alltoallv(void *received, const uint64_t *receive_starts, const void *sent,
                       const uint64_t *send_starts, size_t item_size)
{
    struct gs_transfer t = { received,  sent,  receive_starts,          send_starts,
                             item_size, false, .requests = job.requests };

    start(&t);
    gs_transfer_wait(&t);
}

static void reduce_counts(uint64_t *values, size_t count, MPI_Op op)
{
    const size_t most = CHUNK / sizeof *values;

    for (size_t done = 0; job.ranks > 1 && done < count; done += most)
        WAITING(MPI_Allreduce(MPI_IN_PLACE, values + done, (int)gs_min(count - done, most),
                              MPI_UINT64_T, op, MPI_COMM_WORLD));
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
