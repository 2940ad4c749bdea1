/* MH-Aug's Metropolis-Hastings chain over augmented graphs. gtrain(1) has the formulas.
 * There is one chain for the whole job: every rank makes the same draws and the same decisions. */
#ifndef GS_GNN_CHAIN_H
#define GS_GNN_CHAIN_H

#include "gnn/ego.h"
#include "run/log.h"
#include "run/state.h"

struct gs_chain_side {
    double mu, sigma, a, b, lam1, lam2;
};

struct gs_chain_params {
    struct gs_chain_side edges, nodes;
    uint32_t max_proposals;
};

struct gs_chain {
    struct gs_drop previous, current;
    uint64_t proposals, accepted, stalls;

    const struct gs_chain_params *params;
    uint64_t key;
    struct gs_ego ego;
    struct gs_masks masks;
    struct gs_pair *ratios, *strictness; /* by own node */
};

/* Collective. Starts at the original graph. Keeps `graph` and `params`. Free it even after failure.
 */
GS_MUST_USE int gs_chain_init(struct gs_chain *chain, struct gs_graph_share *graph,
                              const struct gs_chain_params *params, uint32_t hops, uint64_t seed,
                              struct gs_err *err);

/* Add the two states and the counters to what checkpoints hold. */
GS_MUST_USE int gs_chain_register(struct gs_chain *chain, struct gs_state *state,
                                  struct gs_err *err);

/* Set the target from the normalised entropy of the prediction for each own node. */
void gs_chain_aim(struct gs_chain *chain, const float *entropies);

/* Collective. Propose until one is accepted or max_proposals have failed, which is a stall.
 * Logs each proposal. */
GS_MUST_USE int gs_chain_advance(struct gs_chain *chain, struct gs_log *log, uint64_t epoch,
                                 struct gs_err *err);

/* Collective. The exponent E of the target, for the graph that these masks make. */
GS_MUST_USE int gs_chain_energy(struct gs_chain *chain, const struct gs_masks *masks,
                                double *energy, struct gs_err *err);

/* log alpha, less the difference of the energies. */
double gs_chain_log_correction(const struct gs_chain *chain, const struct gs_drop *from,
                               const struct gs_drop *to);

/* The shares of edges and nodes that are dropped. */
struct gs_pair gs_drop_shares(const struct gs_drop *drop, const struct gs_graph_info *info);

void gs_chain_free(struct gs_chain *chain);

#endif
