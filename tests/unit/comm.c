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

/* Rank 0 sends the last rank more than two chunks, while the other pairs have nothing. */
static void a_transfer_of_several_chunks_arrives_whole(void **state)
{
    const uint64_t count = (UINT64_C(130) << 20) / sizeof count, ranks = gs_ranks();
    const bool sends = gs_rank() == 0, receives = gs_rank() == ranks - 1;
    uint64_t *send_starts = allocate(ranks + 1, sizeof count),
             *receive_starts = allocate(ranks + 1, sizeof count);
    uint64_t *sent = allocate(sends ? count : 0, sizeof count),
             *received = allocate(receives ? count : 0, sizeof count), wrong = 0;

    (void)state;
    send_starts[ranks] = sends ? count : 0;
    for (uint64_t r = 1; r <= ranks; r++)
        receive_starts[r] = receives ? count : 0;
    for (uint64_t i = 0; sends && i < count; i++)
        sent[i] = ~i;
    gs_comm_alltoallv(received, receive_starts, sent, send_starts, sizeof count);
    for (uint64_t i = 0; receives && i < count; i++)
        wrong += received[i] != ~i;
    assert_int_equal(wrong, 0);
    free(send_starts);
    free(receive_starts);
    free(sent);
    free(received);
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
        cmocka_unit_test(a_transfer_of_several_chunks_arrives_whole),
        cmocka_unit_test(one_ranks_failure_becomes_everyones),
    };

    if (gs_comm_init(1, &err) < 0)
        return gs_comm_finish(-1, &err);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);

    return gs_comm_finish(failed ? gs_fail(&err, "a test failed") : 0, &err);
}
