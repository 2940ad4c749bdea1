/* Neighbour sampling and the choice of batches. */
#include "gnn/sample/sample.h"
#include "comm/comm.h"
#include "gnn/features/demand.h"
#include "gnn/sample/batch.h"
#include "graphs.h"
#include "run/job.h"

static int draw_one(struct gs_gnn_sampler *sampler, struct gs_gnn_sample *sample,
                    const struct gs_view *view, struct gs_sample_start start, struct gs_err *error)
{
    return gs_samples_draw(sampler, &(struct gs_sample_job){ sample, view, start }, 1, error);
}

static void every_subset_of_a_short_list_is_equally_likely(void **state)
{
    uint64_t by_members[1 << 8] = { 0 }, counts[56], cells = 0;
    uint32_t places[3][GS_SUBSETS], counters[GS_SUBSETS], sizes[GS_SUBSETS];

    (void)state;
    for (uint32_t s = 0; s < GS_SUBSETS; s++) {
        counters[s] = s;
        sizes[s] = 8;
    }
    for (uint64_t trial = 0; trial < 56000 / GS_SUBSETS; trial++) {
        gs_kernel.subsets(places, 3, gs_random(1, trial), counters, sizes);
        for (size_t s = 0; s < GS_SUBSETS; s++)
            by_members[1 << places[0][s] | 1 << places[1][s] | 1 << places[2][s]]++;
    }
    for (unsigned members = 0; members < GS_COUNT(by_members); members++)
        if (__builtin_popcount(members) == 3)
            counts[cells++] = by_members[members];
        else
            assert_int_equal(by_members[members], 0);
    assert_uniform(counts, cells);
}

/* The hub of a star samples its leaves; one of them, picked by lot, is counted each time, since
 * the members of one sample are not independent. */
static void check_star(uint32_t degree, uint32_t fan_out, uint64_t dropped)
{
    struct gs_edge *edges = allocate(degree, sizeof *edges);
    uint64_t *counts = allocate(degree, sizeof *counts),
             *last_met = allocate(degree, sizeof *last_met), cells = 0;
    struct gs_graph_share graph;
    struct gs_gnn_sampler sampler = { .graph = &graph, .layers = 1, .fan_out = { fan_out } };
    struct gs_gnn_sample sample = { 0 };
    struct gs_masks masks = { 0 };
    struct gs_view view = { 0 };

    for (uint32_t u = 0; u < degree; u++)
        edges[u] = (struct gs_edge){ u, degree };
    share_of_edges(&graph, degree + 1, edges, degree);
    must(gs_view_make(&view, topology_of(&graph), &(struct gs_drop){ 3, dropped, 0 }, false, &masks,
                      &err));
    for (uint64_t trial = 1; trial <= 200 * (uint64_t)degree; trial++) {
        must(draw_one(&sampler, &sample, &view,
                      (struct gs_sample_start){ { &degree }, { 1 }, gs_random(2, trial) }, &err));
        const uint32_t *drawn = sample.blocks[0].sources.at;

        assert_int_equal(gs_block_edges(&sample.blocks[0]), fan_out);
        for (uint32_t j = 0; j < fan_out; j++) {
            assert_true(drawn[j] < degree && last_met[drawn[j]] != trial &&
                        (!dropped || masks.edges.at[drawn[j]]));
            last_met[drawn[j]] = trial;
        }
        counts[drawn[gs_below(gs_random(3, trial), fan_out)]]++;
    }
    for (uint32_t u = 0; u < degree; u++)
        if (!dropped || masks.edges.at[u])
            counts[cells++] = counts[u];
    assert_uniform(counts, cells);
    gs_view_free(&view);
    gs_masks_free(&masks);
    gs_gnn_sample_free(&sample);
    gs_sampler_free(&sampler);
    gs_graph_share_free(&graph);
    free(last_met);
    free(counts);
    free(edges);
}

static void neighbours_are_uniform_and_never_repeated(void **state)
{
    (void)state;
    check_star(11, 10, 0);
    check_star(64, 25, 0);
    check_star(65, 25, 0);
    check_star(300, 10, 0);
    check_star(150, 100, 0);
}

static void masking_comes_before_drawing(void **state)
{
    (void)state;
    check_star(100, 25, 70);
}

/* A seed must go on giving the samples that it has given: by Floyd's algorithm up to a fan-out of
 * 64, and by the start of a permutation beyond. */
static void samples_follow_their_definition(void **state)
{
    enum { DEGREE = 90, KEY = 5 };
    const uint32_t hub = DEGREE;
    const uint64_t key = gs_random(gs_random(KEY, 0), hub);
    const struct gs_permutation order = gs_permutation(key, DEGREE);
    struct gs_edge edges[DEGREE];
    struct gs_graph_share graph;
    struct gs_gnn_sampler sampler = { .graph = &graph, .layers = 1 };
    struct gs_gnn_sample sample = { 0 };
    struct gs_view view = { 0 };

    (void)state;
    for (uint32_t u = 0; u < DEGREE; u++)
        edges[u] = (struct gs_edge){ u, hub };
    share_of_edges(&graph, DEGREE + 1, edges, DEGREE);
    must(gs_view_make(&view, topology_of(&graph), &(struct gs_drop){ 0 }, false, NULL, &err));
    for (uint32_t count = 0; count <= DEGREE; count++) {
        bool taken[DEGREE] = { false };

        sampler.fan_out[0] = count;
        must(draw_one(&sampler, &sample, &view, (struct gs_sample_start){ { &hub }, { 1 }, KEY },
                      &err));
        assert_int_equal(gs_block_edges(&sample.blocks[0]), count);
        for (uint64_t j = 0, newest = DEGREE - count; j < count; j++, newest++) {
            const uint64_t drawn = gs_below(gs_random(key, j), newest + 1),
                           floyds = taken[drawn] ? newest : drawn;

            taken[floyds] = true;
            assert_int_equal(sample.blocks[0].sources.at[j], count == DEGREE ? j
                                                             : count <= 64   ? floyds
                                                                           : gs_permute(&order, j));
        }
    }
    gs_gnn_sample_free(&sample);
    gs_sampler_free(&sampler);
    gs_graph_share_free(&graph);
}

/* A tree of 61 nodes: the root, the one training node, has 10 children, and each of those has 5. */
static void demand_flows_from_training_nodes_through_the_fan_outs(void **state)
{
    enum { NODES = 61 };
    static const uint32_t fan_out[] = { 2, 4 };
    struct gs_edge edges[NODES - 1];
    struct gs_graph_share graph;

    (void)state;
    for (uint32_t u = 1; u < NODES; u++)
        edges[u - 1] = (struct gs_edge){ u, u <= 10 ? 0 : 1 + u % 10 };
    share_of_edges(&graph, NODES, edges, NODES - 1);
    graph.own.split[0] = GS_TRAIN;
    graph.info.split_sizes[GS_TRAIN] = 1;
    float *demands = gs_demands(&graph, (struct gs_demand_params){ 1000, 2, fan_out }, &err);
    const double any = 0.25 / NODES, child_as_target = any + 4.0 / 10;

    check(demands, "%s", err.text);
    assert_near(demands[0], 1 + any, 1e-6);
    assert_near(demands[1], child_as_target + 2.0 / 10, 1e-6);
    assert_near(demands[NODES - 1], any + any * 4 / 5 + child_as_target * 2 / 5, 1e-6);
    free(demands);
    gs_graph_share_free(&graph);
}

static bool is_edge(const struct gs_graph *g, uint32_t source, uint32_t target)
{
    for (uint64_t e = g->offsets[target]; e < g->offsets[target + 1]; e++)
        if (g->sources[e] == source)
            return true;
    return false;
}

static void blocks_nest_and_take_the_fan_out_input_layer_first(void **state)
{
    static const uint32_t seeds[] = { 5, 1, 200, 77 };
    struct gs_graph_share graph;
    struct gs_gnn_sampler sampler = { .graph = &graph,
                                      .layers = 4,
                                      .fan_out = { 2, 0, UINT32_MAX, 4 } };
    struct gs_gnn_sample sample = { 0 };
    struct gs_view view = { 0 };

    (void)state;
    synthetic_share(&graph, 300, 3000);
    must(gs_view_make(&view, topology_of(&graph), &(struct gs_drop){ 0 }, false, NULL, &err));
    must(draw_one(&sampler, &sample, &view, (struct gs_sample_start){ { seeds }, { 4 }, 1 }, &err));
    assert_memory_equal(sample.blocks[3].targets.at, seeds, sizeof seeds);
    for (uint32_t l = 0; l < 4; l++) {
        const struct gs_block *b = &sample.blocks[l];
        const uint32_t *below = l ? sample.blocks[l - 1].targets.at : NULL;

        for (uint32_t i = 0; i < b->count; i++) {
            uint32_t v = b->targets.at[i];

            assert_int_equal(below ? below[i] : b->sources.at[gs_block_edges(b) + i], v);
            assert_int_equal(
                b->offsets.at[i + 1] - b->offsets.at[i],
                gs_min(sampler.fan_out[l], graph.own.offsets[v + 1] - graph.own.offsets[v]));
            for (uint64_t e = b->offsets.at[i]; e < b->offsets.at[i + 1]; e++)
                assert_true(
                    is_edge(&graph.own, below ? below[b->sources.at[e]] : b->sources.at[e], v));
        }
    }
    gs_gnn_sample_free(&sample);
    gs_sampler_free(&sampler);
    gs_graph_share_free(&graph);
}

static void an_epoch_takes_each_training_node_once_and_extras_from_all(void **state)
{
    enum { NODES = 100, EPOCHS = 400 };
    uint64_t labelled[NODES] = { 0 }, extra[NODES] = { 0 }, leading[NODES] = { 0 }, cells = 0;
    struct gs_graph_share graph;
    struct gs_batches batches;
    struct gs_gnn_batch batch = { 0 };

    (void)state;
    synthetic_share(&graph, NODES, 300);
    must(gs_batches_init(&batches, topology_of(&graph), &PLAIN_TARGET, NULL, 16, GS_DRAWN_EXTRA, 1,
                         &err));
    assert_int_equal(batches.per_epoch, 4);
    for (uint64_t step = 0; step < 4 * EPOCHS; step++) {
        must(gs_batches_get(&batches, step, &batch, &err));
        assert_int_equal(batch.size, step % 4 == 3 ? 2 : 16);
        assert_true(batch.n_labelled == batch.size && batch.n_extra == batch.size);
        for (uint32_t i = 0; i < batch.size; i++) {
            assert_int_equal(labelled[batch.seeds[i]]++, step / 4);
            assert_int_equal(batch.seeds[batch.extra_places[i]], batch.extra[i]);
        }
        extra[batch.extra[0]]++;
        leading[batch.seeds[0]] += step % 4 == 0;
    }
    for (uint32_t v = 0; v < NODES; v++) {
        assert_int_equal(labelled[v], graph.own.split[v] == GS_TRAIN ? EPOCHS : 0);
        if (labelled[v])
            leading[cells++] = leading[v];
    }
    assert_uniform(extra, NODES);
    assert_uniform(leading, cells);
    gs_gnn_batch_free(&batch);
    gs_batches_free(&batches);
    gs_graph_share_free(&graph);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_subset_of_a_short_list_is_equally_likely),
        cmocka_unit_test(neighbours_are_uniform_and_never_repeated),
        cmocka_unit_test(masking_comes_before_drawing),
        cmocka_unit_test(samples_follow_their_definition),
        cmocka_unit_test(demand_flows_from_training_nodes_through_the_fan_outs),
        cmocka_unit_test(blocks_nest_and_take_the_fan_out_input_layer_first),
        cmocka_unit_test(an_epoch_takes_each_training_node_once_and_extras_from_all),
    };

    return gs_job_start(1, &err) < 0 || cmocka_run_group_tests(tests, NULL, NULL);
}
