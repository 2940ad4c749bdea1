#include "comm/exchange.h"

#include <string.h>

#include "base/sort.h"

/* counts[1...] become starts. */
static void accumulate(uint64_t *counts, uint32_t ranks)
{
    counts[0] = 0;
    for (uint32_t r = 0; r < ranks; r++)
        counts[r + 1] += counts[r];
}

int gs_exchange_ask(struct gs_exchange *x, const uint64_t *owners, const uint32_t *ids,
                    uint64_t count, struct gs_err *err)
{
    const uint32_t ranks = gs_ranks();

    if (!x->asked_starts &&
        !(x->asked_starts = gs_alloc(ranks + UINT64_C(1), 3 * sizeof *x->asked_starts, err)))
        return -1;
    if (gs_reserve(&x->slots, count, err) < 0 || gs_reserve(&x->grouped, count, err) < 0)
        return -1;
    x->wanted_starts = x->asked_starts + ranks + 1;
    uint64_t *next = x->wanted_starts + ranks + 1;

    memset(x->asked_starts, 0, (ranks + (size_t)1) * sizeof *x->asked_starts);
    for (uint64_t i = 0; i < count; i++) {
        x->slots.at[i] = gs_piece_of(owners, ranks, ids[i]);
        x->asked_starts[x->slots.at[i] + 1]++;
    }
    gs_comm_alltoall(x->wanted_starts + 1, x->asked_starts + 1);
    accumulate(x->asked_starts, ranks);
    accumulate(x->wanted_starts, ranks);
    memcpy(next, x->asked_starts, ranks * sizeof *next);
    for (uint64_t i = 0; i < count; i++) {
        uint32_t owner = x->slots.at[i];

        x->slots.at[i] = (uint32_t)next[owner]++;
        x->grouped.at[x->slots.at[i]] = (uint32_t)(ids[i] - owners[owner]);
    }
    x->n_wanted = x->wanted_starts[ranks];
    if (gs_reserve(&x->wanted, x->n_wanted, err) < 0)
        return -1;
    gs_comm_alltoallv(x->wanted.at, x->wanted_starts, x->grouped.at, x->asked_starts, sizeof *ids);
    return 0;
}

void gs_exchange_answer(const struct gs_exchange *x, void *by_slot, const void *answers,
                        size_t item_size)
{
    gs_comm_alltoallv(by_slot, x->asked_starts, answers, x->wanted_starts, item_size);
}

int gs_exchange_pull_start(struct gs_exchange *x, void *by_slot, const void *table, size_t row_size,
                           struct gs_err *err)
{
    enum { TILE = 4096, AHEAD = 8 };
    const char *rows = table;

    if (gs_reserve(&x->outgoing, x->n_wanted * row_size, err) < 0)
        return -1;
    GS_PARALLEL_FOR
    for (uint64_t first = 0; first < x->n_wanted; first += TILE) {
        uint64_t end = gs_min(first + TILE, x->n_wanted);

        for (uint64_t i = first; i < end; i++) {
            const char *later = rows + x->wanted.at[gs_min(i + AHEAD, end - 1)] * row_size;

            for (size_t at = 0; at < gs_min(row_size, 512); at += 64)
                __builtin_prefetch(later + at);
            memcpy(x->outgoing.at + i * row_size, rows + x->wanted.at[i] * row_size, row_size);
        }
    }
    return gs_transfer_start(&x->transfer, by_slot, x->asked_starts, x->outgoing.at,
                             x->wanted_starts, row_size, err);
}

void gs_exchange_wait(struct gs_exchange *x)
{
    gs_transfer_wait(&x->transfer);
}

int gs_exchange_pull(struct gs_exchange *x, void *by_slot, const void *table, size_t row_size,
                     struct gs_err *err)
{
    if (gs_exchange_pull_start(x, by_slot, table, row_size, err) < 0)
        return -1;
    gs_exchange_wait(x);
    return 0;
}

void gs_exchange_push(const struct gs_exchange *x, void *by_wanted, const void *by_slot,
                      size_t item_size)
{
    gs_comm_alltoallv(by_wanted, x->wanted_starts, by_slot, x->asked_starts, item_size);
}

void gs_exchange_free(struct gs_exchange *x)
{
    gs_transfer_free(&x->transfer);
    free(x->slots.at);
    free(x->asked_starts);
    free(x->wanted.at);
    free(x->grouped.at);
    free(x->outgoing.at);
}
