/* Runs alone, and from ranks.bats on several ranks. */
#include "comm/comm.h"
#include "check.h"
#include "comm/exchange.h"

static float term(uint32_t rank, size_t i)
{
    return (float)ldexp(gs_normal(gs_random(rank, i)), (int)(i % 20));
}

static void floats_are_added_in_rank_order(void **state)
{
    float values[1001];

    (void)state;
    for (size_t count = 1; count <= GS_COUNT(values); count += 100) {
        for (size_t i = 0; i < count; i++)
            values[i] = term(gs_rank(), i);
        must(gs_comm_sum_floats(values, count, &err));
        for (size_t i = 0; i < count; i++) {
            float sum = 0;

            for (uint32_t r = 0; r < gs_ranks(); r++)
                sum += term(r, i);
            assert_near(values[i], sum, 0);
        }
    }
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(floats_are_added_in_rank_order),
        cmocka_unit_test(rows_come_from_their_owners),
        cmocka_unit_test(transfers_of_several_chunks_arrive_whole_though_they_overlap),
        cmocka_unit_test(a_transfer_moves_on_by_progress_alone),
        cmocka_unit_test(one_ranks_failure_becomes_everyones),
    };

    if (gs_comm_init(1, &err) < 0)
        return gs_comm_finish(-1, &err);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);

    return gs_comm_finish(failed ? gs_fail(&err, "a test failed") : 0, &err);
}
