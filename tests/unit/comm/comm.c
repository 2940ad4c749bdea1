/* Runs alone, and from ranks.bats and scale.bats on several ranks. */
#include "comm/comm.h"

#include <string.h>
#include <unistd.h>

#include "comm/exchange.h"
#include "support/check.h"

static float term(uint32_t rank, size_t i)
{
    return (float)ldexp(gs_normal(gs_random(rank, i)), (int)(i % 20));
}

static void assert_same_everywhere(const void *bytes, size_t size)
{
    void *first = memcpy(allocate(size, 1), bytes, size);

    gs_comm_broadcast(first, size);
    assert_memory_equal(first, bytes, size);
    free(first);
}

/* Short and long vectors take different ways. */
static const size_t counts[] = { 1, 7, 4096, 4097, 8192, 8193, 10007 };

static void all_ranks_get_the_same_sums_of_reals(void **state)
{
    static float floats[10007];
    static double doubles[10007];

    (void)state;
    for (const size_t *count = counts; count < counts + GS_COUNT(counts); count++) {
        for (size_t i = 0; i < *count; i++)
            doubles[i] = (floats[i] = term(gs_rank(), i)) / 3.0;
        must(gs_comm_sum_floats(floats, *count, &err));
        must(gs_comm_sum_doubles(doubles, *count, &err));
        assert_same_everywhere(floats, *count * sizeof *floats);
        assert_same_everywhere(doubles, *count * sizeof *doubles);
        for (size_t i = 0; i < *count; i++) {
            double sum = 0, scale = 0;

            for (uint32_t r = 0; r < gs_ranks(); r++) {
                sum += term(r, i);
                scale += fabsf(term(r, i)) * (double)gs_ranks();
            }
            assert_near(floats[i], sum, scale * 0x1p-24);
            assert_near(doubles[i], sum / 3, scale * 0x1p-52);
        }
    }
}

static bool count_down(void *left)
{
    return *(uint64_t *)left > 0 && --*(uint64_t *)left > 0;
}

/* The last rank comes late, so the others have to wait, for longer than their work lasts. */
static void work_while_waiting_changes_no_sum(void **state)
{
    static float plain[10007], busy[10007];

    (void)state;
    for (const size_t *count = counts; count < counts + GS_COUNT(counts); count++) {
        uint64_t left = 3;

        for (size_t i = 0; i < *count; i++)
            plain[i] = busy[i] = term(gs_rank(), i);
        must(gs_comm_sum_floats(plain, *count, &err));
        gs_comm_while_waiting(count_down, &left);
        if (gs_rank() == gs_ranks() - 1)
            usleep(10000);
        must(gs_comm_sum_floats(busy, *count, &err));
        gs_comm_while_waiting(NULL, NULL);
        assert_memory_equal(plain, busy, *count * sizeof *plain);
        uint64_t done = 3 - left;

        gs_comm_sum_counts(&done, 1);
        assert_int_equal(done > 0, gs_ranks() > 1);
    }
}

/* Some pieces are empty, the first does not start at 0, and items have two integers. */
static void uneven_pieces_are_summed_and_gathered(void **state)
{
    const uint32_t ranks = gs_ranks();
    uint64_t *starts = allocate(ranks + 1, sizeof *starts);

    (void)state;
    starts[0] = 3;
    for (uint32_t r = 0; r < ranks; r++)
        starts[r + 1] = starts[r] + (r % 3 == 1 ? 0 : 100 * r + 1);
    const int64_t first = 2 * (int64_t)starts[0], end = 2 * (int64_t)starts[ranks];
    int64_t *values = allocate((size_t)end, sizeof *values),
            *terms = allocate((size_t)(end - first), sizeof *terms);

    for (int64_t i = 0; i < end; i++)
        values[i] = gs_rank() * i - 500;
    gs_comm_reduce_scatter(values, starts, 2 * sizeof *values, terms);
    gs_comm_allgather_pieces(values, starts, 2 * sizeof *values);
    for (int64_t i = 0; i < end; i++)
        assert_int_equal(values[i], i < first ? gs_rank() * i - 500
                                              : ranks * (ranks - 1) / 2 * i - INT64_C(500) * ranks);
    free(terms);
    free(values);
    free(starts);
}

static void a_piece_of_several_chunks_is_gathered_whole(void **state)
{
    const uint64_t count = (UINT64_C(65) << 20) / sizeof(uint64_t);
    uint64_t starts[] = { 0, count, count + 5 }, wrong = 0;

    (void)state;
    if (gs_ranks() != 2)
        return;
    uint64_t *all = allocate(starts[2], sizeof *all);

    for (uint64_t i = starts[gs_rank()]; i < starts[gs_rank() + 1]; i++)
        all[i] = ~i;
    gs_comm_allgather_pieces(all, starts, sizeof *all);
    for (uint64_t i = 0; i < starts[2]; i++)
        wrong += all[i] != ~i;
    assert_int_equal(wrong, 0);
    free(all);
}

static uint64_t count_between(uint32_t from, uint32_t to, uint64_t call)
{
    const uint64_t draw = gs_random(gs_random(from, to), call);

    return draw % 3 == 0 ? draw : 0;
}

static void sparse_counts_stay_with_their_call(void **state)
{
    uint64_t *mine = allocate(gs_ranks(), 2 * sizeof *mine), *theirs = mine + gs_ranks();

    (void)state;
    for (uint64_t call = 0; call < 100; call++) {
        for (uint32_t r = 0; r < gs_ranks(); r++)
            mine[r] = count_between(gs_rank(), r, call);
        gs_comm_alltoall(theirs, mine);
        for (uint32_t r = 0; r < gs_ranks(); r++)
            assert_int_equal(theirs[r], count_between(r, gs_rank(), call));
    }
    free(mine);
}

static void rows_come_from_their_owners(void **state)
{
    enum { EACH = 50, ASKED = 300 };
    uint64_t *owners = allocate(gs_ranks() + 1, sizeof *owners), table[EACH], rows[ASKED],
             changed[ASKED];
    uint32_t ids[ASKED], count = gs_rank() == 2 ? 0 : ASKED;
    struct gs_exchange x = { 0 }, other = { 0 };

    (void)state;
    for (uint32_t r = 0; r < gs_ranks(); r++) /* rank 1 owns nothing, and rank 2 asks nothing */
        owners[r + 1] = owners[r] + (r == 1 ? 0 : EACH);
    for (uint64_t i = 0; i < EACH; i++)
        table[i] = gs_mix64(owners[gs_rank()] + i);
    for (uint32_t i = 0; i < count; i++)
        ids[i] = (uint32_t)gs_below(gs_random(gs_rank(), i), owners[gs_ranks()]);
    must(gs_exchange_ask(&x, owners, ids, count, &err));
    must(gs_exchange_pull_start(&x, rows, table, sizeof *table, &err));
    /* Neither a change of the table nor another exchange may disturb the rows in flight. */
    for (uint64_t i = 0; i < EACH; i++)
        table[i] = ~table[i];
    must(gs_exchange_ask(&other, owners, ids, count, &err));
    must(gs_exchange_pull(&other, changed, table, sizeof *table, &err));
    gs_comm_progress();
    gs_exchange_wait(&x);
    for (uint32_t i = 0; i < count; i++)
        assert_int_equal(changed[i], ~rows[i]);
    gs_exchange_free(&other);
    for (uint32_t i = 0; i < count; i++)
        assert_int_equal(rows[x.slots.at[i]], gs_mix64(ids[i]));
    gs_exchange_free(&x);
    free(owners);
}

/* Rank 0 sends the last rank `count` words, which depend on `key`. */
struct message {
    uint64_t *send_starts, *receive_starts, *sent, *received, count, key;
    struct gs_transfer transfer;
};

static void start_message(struct message *m, uint64_t count, uint64_t key)
{
    const uint64_t ranks = gs_ranks(), sent = gs_rank() == 0 ? count : 0;

    *m = (struct message){ .count = gs_rank() == ranks - 1 ? count : 0, .key = key };
    m->send_starts = allocate(ranks + 1, sizeof count);
    m->receive_starts = allocate(ranks + 1, sizeof count);
    m->sent = allocate(sent, sizeof count);
    m->received = allocate(m->count, sizeof count);
    m->send_starts[ranks] = sent;
    for (uint64_t r = 1; r <= ranks; r++)
        m->receive_starts[r] = m->count;
    for (uint64_t i = 0; i < sent; i++)
        m->sent[i] = key + i;
    must(gs_transfer_start(&m->transfer, m->received, m->receive_starts, m->sent, m->send_starts,
                           sizeof count, &err));
}

static void finish_message(struct message *m)
{
    uint64_t wrong = 0;

    gs_transfer_wait(&m->transfer);
    for (uint64_t i = 0; i < m->count; i++)
        wrong += m->received[i] != m->key + i;
    assert_int_equal(wrong, 0);
    gs_transfer_free(&m->transfer);
    free(m->send_starts);
    free(m->receive_starts);
    free(m->sent);
    free(m->received);
}

static void transfers_of_several_chunks_arrive_whole_though_they_overlap(void **state)
{
    struct message first, second, third;

    (void)state;
    start_message(&first, (UINT64_C(130) << 20) / sizeof(uint64_t), UINT64_C(1) << 40);
    start_message(&second, (UINT64_C(65) << 20) / sizeof(uint64_t), UINT64_C(2) << 40);
    start_message(&third, 1000, UINT64_C(3) << 40);
    finish_message(&second);
    finish_message(&first);
    finish_message(&third);
}

/* It is too large to be sent unasked, and the receiver does not wait until it has come. */
static void a_transfer_moves_on_by_progress_alone(void **state)
{
    struct message m;

    (void)state;
    start_message(&m, 1 << 20, 1);
    while (m.count && ((volatile uint64_t *)m.received)[m.count - 1] != m.count)
        gs_comm_progress();
    finish_message(&m);
}

static void one_ranks_failure_becomes_everyones(void **state)
{
    (void)state;
    assert_int_equal(
        gs_comm_agree(gs_rank() == gs_ranks() - 1 ? gs_fail(&err, "the last") : 0, &err), -1);
    assert_string_equal(err.text, "the last");
    assert_true(err.on_all_ranks);
}

static void many_asks_at_once_equal_single_ones(void **state)
{
    enum { ASKS = 3, EACH = 50, MOST = 40 };
    uint64_t *owners = allocate(gs_ranks() + 1, sizeof *owners);
    struct gs_exchange many[ASKS] = { 0 }, carrier = { 0 }, single = { 0 };
    struct gs_question questions[ASKS];
    uint32_t ids[ASKS][MOST];

    (void)state;
    for (uint32_t r = 0; r < gs_ranks(); r++) /* rank 1 owns nothing, and rank 2 asks nothing */
        owners[r + 1] = owners[r] + (r == 1 ? 0 : EACH);
    for (size_t a = 0; a < ASKS; a++) {
        for (size_t i = 0; i < MOST; i++)
            ids[a][i] = (uint32_t)gs_below(gs_random(gs_rank(), a * MOST + i), owners[gs_ranks()]);
        questions[a] = (struct gs_question){ &many[a], owners, ids[a],
                                             gs_rank() == 2 || a == 1 ? 0 : MOST - a };
    }
    must(gs_exchange_ask_many(&carrier, questions, ASKS, &err));
    for (size_t a = 0; a < ASKS; a++) {
        must(gs_exchange_ask(&single, owners, ids[a], questions[a].count, &err));
        assert_int_equal(many[a].n_wanted, single.n_wanted);
        assert_memory_equal(many[a].wanted_starts, single.wanted_starts,
                            (gs_ranks() + 1) * sizeof *owners);
        assert_memory_equal(many[a].wanted.at, single.wanted.at, single.n_wanted * sizeof **ids);
        assert_memory_equal(many[a].slots.at, single.slots.at, questions[a].count * sizeof **ids);
        gs_exchange_free(&many[a]);
    }
    gs_exchange_free(&single);
    gs_exchange_free(&carrier);
    free(owners);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_ranks_get_the_same_sums_of_reals),
        cmocka_unit_test(work_while_waiting_changes_no_sum),
        cmocka_unit_test(uneven_pieces_are_summed_and_gathered),
        cmocka_unit_test(a_piece_of_several_chunks_is_gathered_whole),
        cmocka_unit_test(sparse_counts_stay_with_their_call),
        cmocka_unit_test(rows_come_from_their_owners),
        cmocka_unit_test(many_asks_at_once_equal_single_ones),
        cmocka_unit_test(transfers_of_several_chunks_arrive_whole_though_they_overlap),
        cmocka_unit_test(a_transfer_moves_on_by_progress_alone),
        cmocka_unit_test(one_ranks_failure_becomes_everyones),
    };

    if (gs_comm_init(1, &err) < 0)
        return gs_comm_finish(-1, &err);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);

    return gs_comm_finish(failed ? gs_fail(&err, "a test failed") : 0, &err);
}
