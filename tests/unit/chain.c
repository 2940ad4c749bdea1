/* MH-Aug: masks, ego ratios and the chain. */
#include <string.h>

#include "gnn/settings.h"
#include "graphs.h"

static const struct gs_edge path[] = { { 0, 1 }, { 1, 0 }, { 1, 2 }, { 2, 1 } };

static struct gs_chain_params preset(uint32_t which, uint64_t nodes, uint64_t edges)
{
    struct gs_gnn_settings s = { .augmentation = GS_AUG_MH,
                                 .preset = which,
                                 .chain = { GS_CHAIN_SIDE_UNSET, GS_CHAIN_SIDE_UNSET, 1 } };

    gs_gnn_settings_resolve(&s, &(struct gs_graph_info){ .nodes = nodes, .edges = edges });
    return s.chain;
}

static void the_worked_example_comes_out(void **state)
{
    struct gs_chain_params params = preset(1, 3, 4);
    const struct gs_drop none = { 0 }, one_each = { 0, 1, 1 };
    const double totals[] = { 5, 7, 5 }, edge_ratios[] = { 1.0 / 5, 3.0 / 7, 1.0 / 5 },
                 node_ratios[] = { 2.0 / 5, 2.0 / 7, 1.0 / 5 };
    struct gs_graph_share graph;
    struct gs_chain chain;
    double before, after;

    (void)state;
    share_of_edges(&graph, 3, path, GS_COUNT(path));
    must(gs_chain_init(&chain, &graph, &params, 2, 1, &err));
    gs_chain_aim(&chain, (float[]){ 0, 0.5F, 1 });
    must(gs_masks_draw(&chain.masks, &graph, &none, &err));
    must(gs_chain_energy(&chain, &chain.masks, &before, &err));
    chain.masks.edges.at[graph.own.offsets[1]] = 0; /* the edge from 0 to 1 */
    chain.masks.nodes.at[0] = 0;
    must(gs_chain_energy(&chain, &chain.masks, &after, &err));
    for (size_t v = 0; v < 3; v++) {
        assert_near(chain.ego.totals[v], totals[v], 0);
        assert_near(chain.ratios[v].edges, edge_ratios[v], 1e-12);
        assert_near(chain.ratios[v].nodes, node_ratios[v], 1e-12);
    }
    assert_near(before, -0.648248, 1e-5);
    assert_near(after, -0.140745, 1e-5);
    double correction = gs_chain_log_correction(&chain, &none, &one_each);

    assert_near(after - before + correction, -0.871325, 1e-5);
    params.edges.lam2 = params.nodes.lam2 = 0;
    double z_terms = gs_chain_log_correction(&chain, &none, &one_each);

    assert_near(z_terms, -1.380065, 1e-5);
    assert_near(correction - z_terms, 0.001237, 1e-5);
    gs_chain_free(&chain);
    gs_graph_share_free(&graph);
}

static uint64_t zeros(const uint8_t *flags, uint64_t count)
{
    uint64_t found = 0;

    for (uint64_t i = 0; i < count; i++)
        found += !flags[i];
    return found;
}

static void a_view_drops_exactly_as_many_as_it_says(void **state)
{
    const struct gs_drop drop = { 9, 12345, 1000 };
    struct gs_graph_share graph;
    struct gs_masks masks = { 0 };
    struct gs_view view = { 0 };

    (void)state;
    synthetic_share(&graph, 5000, 40000);
    must(gs_view_make(&view, &graph, &drop, &masks, &err));
    assert_int_equal(zeros(masks.edges.at, 40000), 12345);
    assert_int_equal(zeros(view.kept, 5000), 1000);
    assert_near(view.scale, 1.25, 0);
    for (uint64_t v = 0, kept = 0; v < 5000; v++) {
        for (uint64_t e = graph.own.offsets[v]; e < graph.own.offsets[v + 1]; e++)
            if (masks.edges.at[e])
                assert_int_equal(view.in.items[kept++], graph.own.sources[e]);
        assert_int_equal(view.in.offsets[v + 1], kept);
    }
    gs_view_free(&view);
    gs_masks_free(&masks);
    gs_graph_share_free(&graph);
}

/* With the energy and the binomials switched off the target is flat, so only the correction for
 * the truncated proposal keeps the chain from shunning the ends. */
static void a_flat_target_is_visited_evenly(void **state)
{
    const struct gs_chain_side flat = { .sigma = 0.5, .b = 1 };
    const struct gs_chain_params params = { flat, flat, 1 };
    uint64_t visits[5 * 5] = { 0 };
    float entropies[250] = { 0 };
    struct gs_graph_share graph;
    struct gs_chain chain;
    struct gs_log log = { 0 };

    (void)state;
    synthetic_share(&graph, 250, 250);
    must(gs_chain_init(&chain, &graph, &params, 1, 1, &err));
    gs_chain_aim(&chain, entropies);
    for (uint64_t i = 1; i <= 80000; i++) {
        must(gs_chain_advance(&chain, &log, i, &err));
        if (i % 8 == 0) /* far enough apart to be independent */
            visits[chain.current.edges / 50 * 5 + chain.current.nodes / 50]++;
    }
    assert_uniform(visits, GS_COUNT(visits));
    assert_true(chain.stalls > 0 && chain.accepted + chain.stalls == chain.proposals);
    gs_chain_free(&chain);
    gs_graph_share_free(&graph);
}

static void a_preset_is_scaled_down_for_a_larger_graph(void **state)
{
    const struct gs_chain_params own = preset(1, 2708, 10556), large = preset(1, 27080, 1055600);

    (void)state;
    assert_near(own.edges.lam1, 5, 0);
    assert_near(large.edges.lam1, 0.5, 1e-12);
    assert_near(large.nodes.lam1, 0.1, 1e-12);
    assert_near(large.edges.lam2, 1e-6, 1e-18);
    assert_near(large.nodes.lam2, 1e-4, 1e-18);
    assert_near(large.edges.mu, own.edges.mu, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_worked_example_comes_out),
        cmocka_unit_test(a_view_drops_exactly_as_many_as_it_says),
        cmocka_unit_test(a_flat_target_is_visited_evenly),
        cmocka_unit_test(a_preset_is_scaled_down_for_a_larger_graph),
    };

    return gs_comm_init(1, &err) < 0 || cmocka_run_group_tests(tests, NULL, NULL);
}
