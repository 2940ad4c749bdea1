/* Ranks and collectives. Without a launcher there is one rank and MPI is never started.
 *
 * A function that all ranks must call together is marked "collective", here and in the folders
 * above. If one fails with err->on_all_ranks set, all have failed alike and can end in order.
 * Any other failure must be passed straight up to gs_comm_finish, which ends the other ranks. */
#ifndef GS_COMM_COMM_H
#define GS_COMM_COMM_H

#include "base/memory.h"
#include "base/options.h"
#include "base/threads.h"

#define GS_OPT_THREADS(v)                                                                          \
    GS_OPT_U32("--threads", "N", v, 0, GS_MAX_THREADS,                                             \
               "threads of each rank; 0 for as many as it has CPUs")

/* Join the job, then set up this rank's threads (0: as many as it has CPUs). */
GS_MUST_USE int gs_comm_init(uint32_t threads, struct gs_err *err);

/* Leave the job. Reports `err` if rc < 0, and returns the exit status. */
int gs_comm_finish(int rc, const struct gs_err *err);

uint32_t gs_rank(void);
uint32_t gs_ranks(void);

/* This rank's number among those on its node. */
uint32_t gs_local_rank(void);

/* Whether mpirun or srun started this process. */
bool gs_comm_launched(void);

/* What this rank has sent to others so far, and how long it has waited for them or for data. */
uint64_t gs_comm_bytes_sent(void);
double gs_comm_wait_seconds(void);

/* MPI moves data only while it is called. Work that overlaps a transfer calls this now and then,
 * from any thread; it costs nothing when there is none. */
void gs_comm_progress(void);

/* From now on, a sum of reals that has to wait for another rank calls `work` instead, again and
 * again while that returns true. It must be brief, and make no call of this folder but
 * gs_comm_progress. NULL ends this. */
void gs_comm_while_waiting(bool (*work)(void *context), void *context);

/* Collective: fail on all ranks, with the lowest failing rank's error, if `rc` < 0 on any.
 * `rc` must come from work that made no collective call. */
GS_MUST_USE int gs_comm_agree(int rc, struct gs_err *err);

/* Passes on `rc`, marking a failure as one that every rank is known to meet at this point. */
GS_MUST_USE static inline int gs_everywhere(int rc, struct gs_err *err)
{
    if (rc < 0)
        err->on_all_ranks = true;
    return rc;
}

/* The rest are collective. */

/* From rank 0. */
void gs_comm_broadcast(void *bytes, size_t size);

/* all[r] = rank r's `size` bytes, which are few. */
void gs_comm_allgather(void *all, const void *mine, size_t size);

/* starts[r] = the sum of the counts of the ranks before r, for r up to gs_ranks(). Returns the
 * last.
 */
uint64_t gs_comm_starts(uint64_t *starts, uint64_t count);

/* Rank r contributes items [starts[r], starts[r + 1]) of `all`, and every rank gets them all. */
void gs_comm_allgather_pieces(void *all, const uint64_t *starts, size_t item_size);

/* theirs[r] = what rank r has in mine[this rank]. Zeros are not sent, so among P ranks this costs
 * each a message for every count that is not zero, and log P more. */
void gs_comm_alltoall(uint64_t *theirs, const uint64_t *mine);

/* Send items [send_starts[r], send_starts[r + 1]) to rank r, and receive likewise. The two sides
 * must already agree on the counts. There is no limit on size, and no message for nothing. */
void gs_comm_alltoallv(void *received, const uint64_t *receive_starts, const void *sent,
                       const uint64_t *send_starts, size_t item_size);

/* gs_comm_alltoallv in two halves, with any work, collective or not, between them. Its arguments
 * must last until the wait. Zeroed, it is ready to start, and a wait returns at once. */
struct gs_transfer {
    char *received;
    const char *sent;
    const uint64_t *receive_starts, *send_starts;
    size_t item_size;

    uint64_t posted; /* bytes of each piece */
    int pending;
    void *requests;
};

GS_MUST_USE int gs_transfer_start(struct gs_transfer *transfer, void *received,
                                  const uint64_t *receive_starts, const void *sent,
                                  const uint64_t *send_starts, size_t item_size,
                                  struct gs_err *err);
void gs_transfer_wait(struct gs_transfer *transfer);

/* Waits for what is in flight, since MPI still has the buffers. */
void gs_transfer_free(struct gs_transfer *transfer);

/* Sums and maxima over the ranks, in place. Reals are added in a tree that depends only on `count`
 * and the number of ranks, so every rank gets the same bytes whatever the network. */
void gs_comm_sum_counts(uint64_t *values, size_t count);
void gs_comm_max_counts(uint64_t *values, size_t count);
GS_MUST_USE int gs_comm_sum_doubles(double *values, size_t count, struct gs_err *err);
GS_MUST_USE int gs_comm_sum_floats(float *values, size_t count, struct gs_err *err);

/* Items are `item_size` bytes of integers. Rank r gets the sums of items [starts[r], starts[r + 1])
 * in place, and its others are overwritten. `terms` is workspace for all items between the starts.
 */
void gs_comm_reduce_scatter(int64_t *values, const uint64_t *starts, size_t item_size,
                            int64_t *terms);

#endif
