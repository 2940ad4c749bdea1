#include "gnn/augment.h"

#include "base/message.h"

/* In the order of --preset. Each side is mu, sigma, a, b, lam1, lam2. */
static const struct preset {
    struct gs_chain_side edges, nodes;
    double kl, entropy_weight;
    double tuned_nodes, tuned_edges; /* the size of the graph that it was made for */
} presets[] = {
    { { 0.6, 0.03, 100, 1, 1, 0 }, { 0.2, 0.03, 100, 1, 1, 0 }, 2, 0.2, 2708, 10556 },
    { { 0.3, 0.1, 10, 1, 5, 1e-4 }, { 0.7, 0.01, 1, 1, 1, 1e-3 }, 0.5, 0.5, 2708, 10556 },
    { { 0.2, 0.005, 5, 1, 1, 1e-4 }, { 0.5, 0.1, 10, 0.1, 10, 1e-3 }, 0.2, 0.5, 3327, 9104 },
};

int gs_augment_check(struct gs_augment_params *p, struct gs_opt *opts, struct gs_err *err)
{
    const bool shares_given = !isnan(p->shares.edges) || !isnan(p->shares.nodes);

    if (shares_given && !gs_opt_given(opts, "--aug"))
        p->method = GS_AUG_DROP;
    if (p->shares.nodes >= 1)
        return gs_fail_usage(err, "--drop-nodes must be below 1");
    if (shares_given && p->method != GS_AUG_DROP)
        gs_warn("--drop-edges and --drop-nodes have no effect without --aug drop");
    for (const struct gs_opt *opt = gs_opt_find(opts, "--max-proposals");
         p->method != GS_AUG_MH && opt->value; opt++)
        if (opt->given)
            gs_warn("%s has no effect without --aug mh", opt->names);
    return 0;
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

void gs_augment_resolve(struct gs_augment_params *p, const struct gs_graph_info *info)
{
    const struct preset *preset = &presets[p->preset];

    /* The energy is a sum over nodes: unscaled, a larger graph would accept next to nothing. */
    const double node_scale = fmin(1, preset->tuned_nodes / (double)info->nodes);
    const double edge_scale = fmin(1, preset->tuned_edges / (double)gs_max(info->edges, 1));

    if (p->method == GS_AUG_DROP) {
        fall_back(&p->shares.edges, isnan(p->shares.nodes) ? 0.2 : 0);
        fall_back(&p->shares.nodes, 0);
    } else if (p->method == GS_AUG_MH) {
        resolve_side(&p->chain.edges, &preset->edges, node_scale, edge_scale);
        resolve_side(&p->chain.nodes, &preset->nodes, node_scale, node_scale);
    }
}

void gs_augment_weights(const struct gs_augment_params *p, double *kl, double *entropy_weight)
{
    fall_back(kl, presets[p->preset].kl);
    fall_back(entropy_weight, presets[p->preset].entropy_weight);
}
