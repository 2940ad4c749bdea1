/* Agreement, broadcasts and sums. */
#include <string.h>

#include "comm/comm.h"
#include "comm/traffic.h"
#include "kernel/kernel.h"

static struct {
    GS_ARRAY(uint64_t) starts;
    GS_ARRAY(double) doubles;
    GS_ARRAY(float) floats;
} scratch;

int gs_comm_agree(int rc, struct gs_err *err)
{
    uint32_t first = rc < 0 ? gs_rank() : gs_ranks();

    if (gs_ranks() > 1) {
        WAITING(MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_UINT32_T, MPI_MIN, MPI_COMM_WORLD));
        if (first < gs_ranks())
            WAITING(MPI_Bcast(err, sizeof *err, MPI_BYTE, (int)first, MPI_COMM_WORLD));
    }
    return gs_everywhere(first < gs_ranks() ? -1 : 0, err);
}

void gs_comm_broadcast(void *bytes, size_t size)
{
    for (size_t done = 0; gs_ranks() > 1 && done < size; done += CHUNK)
        WAITING(MPI_Bcast((char *)bytes + done, (int)gs_min(size - done, CHUNK), MPI_BYTE, 0,
                          MPI_COMM_WORLD));
    gs_traffic.bytes_sent += gs_rank() == 0 ? size * (gs_ranks() - 1) : 0;
}

void gs_comm_allgather(void *all, const void *mine, size_t size)
{
    if (gs_ranks() > 1)
        WAITING(MPI_Allgather(mine, (int)size, MPI_BYTE, all, (int)size, MPI_BYTE, MPI_COMM_WORLD));
    else
        memcpy(all, mine, size);
    gs_traffic.bytes_sent += size * (gs_ranks() - 1);
}

void gs_comm_alltoall(uint64_t *theirs, const uint64_t *mine)
{
    if (gs_ranks() > 1)
        WAITING(MPI_Alltoall(mine, 1, MPI_UINT64_T, theirs, 1, MPI_UINT64_T, MPI_COMM_WORLD));
    else
        *theirs = *mine;
    gs_traffic.bytes_sent += sizeof *mine * (gs_ranks() - 1);
}

static void reduce_counts(uint64_t *values, size_t count, MPI_Op op)
{
    const size_t most = CHUNK / sizeof *values;

    for (size_t done = 0; gs_ranks() > 1 && done < count; done += most)
        WAITING(MPI_Allreduce(MPI_IN_PLACE, values + done, (int)gs_min(count - done, most),
                              MPI_UINT64_T, op, MPI_COMM_WORLD));
    gs_traffic.bytes_sent += gs_ranks() > 1 ? count * sizeof *values : 0;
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
    if (gs_ranks() == 1)
        return 0;
    if (gs_reserve(&scratch.doubles, count * gs_ranks(), err) < 0)
        return -1;
    gs_comm_allgather(scratch.doubles.at, values, count * sizeof *values);
    for (size_t i = 0; i < count; i++) {
        values[i] = 0;
        for (uint32_t r = 0; r < gs_ranks(); r++)
            values[i] += scratch.doubles.at[r * count + i];
    }
    return 0;
}

/* For gradients: each rank adds up one slice and passes it round. */
int gs_comm_sum_floats(float *values, size_t count, struct gs_err *err)
{
    if (gs_ranks() == 1)
        return 0;

    uint64_t first = gs_piece_start(count, gs_ranks(), gs_rank());
    uint64_t size = gs_piece_start(count, gs_ranks(), gs_rank() + 1) - first;

    if (gs_reserve(&scratch.starts, 2 * (gs_ranks() + UINT64_C(1)), err) < 0 ||
        gs_reserve(&scratch.floats, size * gs_ranks(), err) < 0)
        return -1;
    uint64_t *slices = scratch.starts.at, *copies = slices + gs_ranks() + 1;

    for (uint32_t r = 0; r <= gs_ranks(); r++) {
        slices[r] = gs_piece_start(count, gs_ranks(), r);
        copies[r] = r * size;
    }
    gs_comm_alltoallv(scratch.floats.at, copies, values, slices, sizeof *values);
    memcpy(values + first, scratch.floats.at, size * sizeof *values);
    for (uint32_t r = 1; r < gs_ranks(); r++)
        gs_kernel.axpy(values + first, 1, scratch.floats.at + r * size, size);
    gs_comm_allgather_pieces(values, slices, sizeof *values);
    return 0;
}
