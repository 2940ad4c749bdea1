#include "gnn/settings.h"

#include <inttypes.h>

/* In the order of GS_PRESETS. Each side is mu, sigma, a, b, lam1, lam2. */
static const struct preset {
    struct gs_chain_side edges, nodes;
    double kl, entropy_weight;
    double tuned_nodes, tuned_edges; /* the size of the graph that it was made for */
} presets[] = {
    { { 0.6, 0.03, 100, 1, 1, 0 }, { 0.2, 0.03, 100, 1, 1, 0 }, 2, 0.2, 2708, 10556 },
    { { 0.3, 0.1, 10, 1, 5, 1e-4 }, { 0.7, 0.01, 1, 1, 1, 1e-3 }, 0.5, 0.5, 2708, 10556 },
    { { 0.2, 0.005, 5, 1, 1, 1e-4 }, { 0.5, 0.1, 10, 0.1, 10, 1e-3 }, 0.2, 0.5, 3327, 9104 },
};

int gs_gnn_settings_check(const struct gs_gnn_settings *s, uint32_t fan_out[GS_MAX_LAYERS],
                          struct gs_err *err)
{
    double values[GS_MAX_LAYERS];
    size_t count = gs_parse_reals(s->fan_out, values, GS_MAX_LAYERS);

    for (size_t l = 0; l < count; l++)
        if (values[l] < -1 || values[l] > INT32_MAX || values[l] != floor(values[l]))
            count = 0;
        else
            fan_out[l] = values[l] < 0 ? UINT32_MAX : (uint32_t)values[l];
    if (count == 0)
        return gs_fail_usage(
            err, "--fan-out takes a whole number or -1 for each layer, such as 10,25, not '%s'",
            s->fan_out);
    if (count != s->layers)
        return gs_fail_usage(err, "--fan-out %s is for %zu layers, but --num-layers is %" PRIu32,
                             s->fan_out, count, s->layers);
    if (s->objective.dropout >= 1)
        return gs_fail_usage(err, "--dropout must be below 1");
    return gs_run_check(&s->run, err);
}

static void fall_back(double *value, double preset)
{
    if (isnan(*value))
        *value = preset;
}

static void resolve_side(struct gs_chain_side *side, const struct gs_chain_side *preset,
                         double lam1_scale, double lam2_scale)
{
    fall_back(&side->mu, preset->mu);
    fall_back(&side->sigma, preset->sigma);
    fall_back(&side->a, preset->a);
    fall_back(&side->b, preset->b);
    fall_back(&side->lam1, preset->lam1 * lam1_scale);
    fall_back(&side->lam2, preset->lam2 * lam2_scale);
}

void gs_gnn_settings_resolve(struct gs_gnn_settings *s, const struct gs_graph_info *info)
{
    const struct preset *p = &presets[s->preset];

    /* The energy is a sum over nodes: unscaled, a larger graph would accept next to nothing. */
    const double node_scale = fmin(1, p->tuned_nodes / (double)info->nodes);
    const double edge_scale = fmin(1, p->tuned_edges / (double)gs_max(info->edges, 1));

    if (!s->classes)
        s->classes = (uint32_t)info->classes;
    if (!(s->objective.augmented = s->augmentation != GS_AUG_NONE))
        return;
    resolve_side(&s->chain.edges, &p->edges, node_scale, edge_scale);
    resolve_side(&s->chain.nodes, &p->nodes, node_scale, node_scale);
    fall_back(&s->objective.kl, p->kl);
    fall_back(&s->objective.entropy_weight, p->entropy_weight);
}
