/* Sums in a fixed order, and gathering, with O(log P) messages from each of P ranks.
 *
 * MPI leaves the order of a reduction to the library, which chooses by the network, so reals cannot
 * go through MPI_Allreduce. MPI_Allgatherv counts in ints, and Open MPI makes a ring of it, with P
 * messages from each rank, once a piece has a few kilobytes. */
#include "comm/comm.h"
#include "comm/traffic.h"

/* Up to this many bytes, the number of rounds matters more than the volume. */
enum { SHORT_VECTOR = 32 << 10 };

/* Rank r's piece is items [starts[r], starts[r + 1]). */
struct vector {
    char *items;
    const uint64_t *starts;
    size_t item_size;
};

struct span {
    char *at;
    size_t size;
};

typedef void adder(void *sum, const void *terms, size_t size);

static struct {
    GS_ARRAY(uint64_t) starts;
    GS_ARRAY(char) terms;
} scratch;

static struct {
    bool (*work)(void *context);
    void *context;
} idle;

void gs_comm_while_waiting(bool (*work)(void *context), void *context)
{
    idle.work = work;
    idle.context = context;
}

static void wait_for(int pending, MPI_Request *requests)
{
    int done = false;

    while (idle.work) {
        WAITING(MPI_Testall(pending, requests, &done, MPI_STATUSES_IGNORE));
        if (done || !idle.work(idle.context))
            break;
    }
    if (!done)
        WAITING(MPI_Waitall(pending, requests, MPI_STATUSES_IGNORE));
}

static void add_floats(void *sum, const void *terms, size_t size)
{
#pragma omp simd
    for (size_t i = 0; i < size / sizeof(float); i++)
        ((float *)sum)[i] += ((const float *)terms)[i];
}

static void add_doubles(void *sum, const void *terms, size_t size)
{
    for (size_t i = 0; i < size / sizeof(double); i++)
        ((double *)sum)[i] += ((const double *)terms)[i];
}

static void add_integers(void *sum, const void *terms, size_t size)
{
#pragma omp simd
    for (size_t i = 0; i < size / sizeof(uint64_t); i++)
        ((uint64_t *)sum)[i] += ((const uint64_t *)terms)[i];
}

/* Send two spans to one rank, and receive two from another. An empty span costs no message. */
static void send_receive(const struct span sent[2], uint32_t to, const struct span received[2],
                         uint32_t from)
{
    for (size_t done = 0;; done += CHUNK) {
        MPI_Request *requests = gs_traffic.requests;
        int pending = 0;

        for (const struct span *s = received; s < received + 2; s++)
            if (done < s->size)
                MPI_Irecv(s->at + done, (int)gs_min(s->size - done, CHUNK), MPI_BYTE, (int)from,
                          REDUCE_TAG, MPI_COMM_WORLD, &requests[pending++]);
        for (const struct span *s = sent; s < sent + 2; s++)
            if (done < s->size)
                MPI_Isend(s->at + done, (int)gs_min(s->size - done, CHUNK), MPI_BYTE, (int)to,
                          REDUCE_TAG, MPI_COMM_WORLD, &requests[pending++]);
        if (pending == 0)
            break;
        wait_for(pending, requests);
    }
    gs_traffic.bytes_sent += sent[0].size + sent[1].size;
}

static uint32_t rank_after(uint32_t distance)
{
    return (gs_rank() + distance) % gs_ranks();
}

/* The pieces of `count` ranks from `first`. The second span is for those that wrap round to 0. */
static void find_pieces(struct span spans[2], const struct vector *v, uint32_t first,
                        uint32_t count)
{
    const uint64_t end = gs_min(first + count, gs_ranks());
    const uint64_t bounds[2][2] = { { v->starts[first], v->starts[end] },
                                    { v->starts[0], v->starts[first + count - end] } };

    for (int i = 0; i < 2; i++)
        spans[i] = (struct span){ v->items + bounds[i][0] * v->item_size,
                                  (bounds[i][1] - bounds[i][0]) * v->item_size };
}

/* How many pieces, starting with its own, each rank holds after so many rounds of halving. */
static uint32_t pieces_after(uint32_t rounds)
{
    return ((gs_ranks() - 1) >> rounds) + 1;
}

/* Recursive halving round a circle, which suits any P: in each of ceil(log2 P) rounds, a rank hands
 * the far half of its partial sums to the rank whose piece is the first of them. It sends P - 1
 * pieces in all, which is the least possible. The order of the additions depends on P alone. */
static void reduce_scatter(const struct vector *v, char *terms, adder *add)
{
    for (uint32_t round = 0; pieces_after(round) > 1; round++) {
        const uint32_t kept = pieces_after(round + 1), moved = pieces_after(round) - kept;
        struct span sent[2], sums[2];

        find_pieces(sent, v, rank_after(kept), moved);
        find_pieces(sums, v, gs_rank(), moved);
        const struct span received[2] = { { terms, sums[0].size },
                                          { terms + sums[0].size, sums[1].size } };

        send_receive(sent, rank_after(kept), received, rank_after(gs_ranks() - kept));
        for (int i = 0; i < 2; i++)
            add(sums[i].at, received[i].at, sums[i].size);
    }
}

uint64_t gs_comm_starts(uint64_t *starts, uint64_t count)
{
    starts[0] = 0;
    gs_comm_allgather(starts + 1, &count, sizeof count);
    for (uint32_t r = 0; r < gs_ranks(); r++)
        starts[r + 1] += starts[r];
    return starts[gs_ranks()];
}

/* The rounds of reduce_scatter, backwards. */
void gs_comm_allgather_pieces(void *all, const uint64_t *starts, size_t item_size)
{
    const struct vector v = { all, starts, item_size };
    uint32_t round = 0;

    while (pieces_after(round) > 1)
        round++;
    while (round-- > 0) {
        const uint32_t held = pieces_after(round + 1), moved = pieces_after(round) - held;
        struct span sent[2], received[2];

        find_pieces(sent, &v, gs_rank(), moved);
        find_pieces(received, &v, rank_after(held), moved);
        send_receive(sent, rank_after(gs_ranks() - held), received, rank_after(held));
    }
}

void gs_comm_reduce_scatter(int64_t *values, const uint64_t *starts, size_t item_size,
                            int64_t *terms)
{
    reduce_scatter(&(struct vector){ (char *)values, starts, item_size }, (char *)terms,
                   add_integers);
}

/* Recursive doubling among the largest power of two of the ranks. Each of the others hands its
 * terms to one of those, and gets the result back. Partners agree because a + b equals b + a. */
static void sum_short(char *values, size_t size, adder *add)
{
    _Alignas(double) char terms[SHORT_VECTOR];
    const struct span own[2] = { { values, size } }, theirs[2] = { { terms, size } };
    const struct span none[2] = { { 0 } };
    const uint32_t core = UINT32_C(1) << (31 - __builtin_clz(gs_ranks())), twin = gs_rank() ^ core;

    if (gs_rank() >= core) {
        send_receive(own, twin, none, twin);
        send_receive(none, twin, own, twin);
        return;
    }
    if (twin < gs_ranks()) {
        send_receive(none, twin, theirs, twin);
        add(values, terms, size);
    }
    for (uint32_t bit = 1; bit < core; bit *= 2) {
        send_receive(own, gs_rank() ^ bit, theirs, gs_rank() ^ bit);
        add(values, terms, size);
    }
    if (twin < gs_ranks())
        send_receive(own, twin, none, twin);
}

static int sum(void *values, size_t count, size_t item_size, adder *add, struct gs_err *err)
{
    const uint32_t ranks = gs_ranks();

    if (ranks == 1 || count * item_size <= SHORT_VECTOR) {
        sum_short(values, count * item_size, add);
        return 0;
    }
    if (gs_reserve(&scratch.starts, ranks + UINT64_C(1), err) < 0 ||
        gs_reserve(&scratch.terms, gs_ceil_div(count, ranks) * (ranks / 2) * item_size, err) < 0)
        return -1;
    for (uint32_t r = 0; r <= ranks; r++)
        scratch.starts.at[r] = gs_piece_start(count, ranks, r);
    reduce_scatter(&(struct vector){ values, scratch.starts.at, item_size }, scratch.terms.at, add);
    gs_comm_allgather_pieces(values, scratch.starts.at, item_size);
    return 0;
}

int gs_comm_sum_doubles(double *values, size_t count, struct gs_err *err)
{
    return sum(values, count, sizeof *values, add_doubles, err);
}

int gs_comm_sum_floats(float *values, size_t count, struct gs_err *err)
{
    return sum(values, count, sizeof *values, add_floats, err);
}
