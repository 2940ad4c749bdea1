#include "gnn/chain.h"

#include <math.h>

#include "comm/comm.h"

int gs_chain_init(struct gs_chain *c, struct gs_graph_share *g,
                  const struct gs_chain_params *params, uint32_t hops, uint64_t seed,
                  struct gs_err *err)
{
    *c = (struct gs_chain){ .params = params, .key = gs_key(seed, "proposals") };
    if (!(c->ratios = gs_alloc(g->own.nodes, sizeof *c->ratios, err)) ||
        !(c->strictness = gs_alloc(g->own.nodes, sizeof *c->strictness, err)))
        return -1;
    return gs_ego_init(&c->ego, g, hops, &c->masks, err);
}

int gs_chain_register(struct gs_chain *c, struct gs_state *state, struct gs_err *err)
{
    const struct gs_scalar scalars[] = {
        { "previous.key", GS_I64, &c->previous.key },
        { "previous.edges", GS_I64, &c->previous.edges },
        { "previous.nodes", GS_I64, &c->previous.nodes },
        { "current.key", GS_I64, &c->current.key },
        { "current.edges", GS_I64, &c->current.edges },
        { "current.nodes", GS_I64, &c->current.nodes },
        { "proposals", GS_I64, &c->proposals },
        { "accepted", GS_I64, &c->accepted },
        { "stalls", GS_I64, &c->stalls },
    };

    return gs_state_add_scalars(state, "gs.chain.", scalars, GS_COUNT(scalars), err);
}

static double square(double x)
{
    return x * x;
}

static double strictness(const struct gs_chain_side *side, double entropy)
{
    return side->lam1 / (2 * square(side->a * entropy + side->b));
}

void gs_chain_aim(struct gs_chain *c, const float *entropies)
{
    for (uint32_t v = 0; v < c->ego.graph->own.nodes; v++)
        c->strictness[v] = (struct gs_pair){ strictness(&c->params->edges, entropies[v]),
                                             strictness(&c->params->nodes, entropies[v]) };
}

int gs_chain_energy(struct gs_chain *c, const struct gs_masks *masks, double *energy,
                    struct gs_err *err)
{
    struct gs_pair sum = { 0 };

    if (gs_ego_ratios(&c->ego, c->ratios, masks, err) < 0)
        return -1;
    for (uint32_t v = 0; v < c->ego.graph->own.nodes; v++) {
        sum.edges += c->strictness[v].edges * square(c->ratios[v].edges - c->params->edges.mu);
        sum.nodes += c->strictness[v].nodes * square(c->ratios[v].nodes - c->params->nodes.mu);
    }
    *energy = -(sum.edges + sum.nodes);
    return gs_comm_sum_doubles(energy, 1, err);
}

static double share(uint64_t dropped, uint64_t of)
{
    return of ? (double)dropped / (double)of : 0;
}

struct gs_pair gs_drop_shares(const struct gs_drop *drop, const struct gs_graph_info *info)
{
    return (struct gs_pair){ share(drop->edges, info->edges), share(drop->nodes, info->nodes) };
}

/* How much of a normal round `mean` lies in [0, 1]. */
static double mass_inside(double mean, double sigma)
{
    return gs_normal_cdf((1 - mean) / sigma) - gs_normal_cdf(-mean / sigma);
}

/* log Z + lam2 B, without the part of B that is the same for every state. */
static double side_terms(const struct gs_chain_side *side, uint64_t dropped, uint64_t of)
{
    return log(mass_inside(share(dropped, of), side->sigma)) +
           side->lam2 * (lgamma((double)(of - dropped) + 1) + lgamma((double)dropped + 1));
}

double gs_chain_log_correction(const struct gs_chain *c, const struct gs_drop *from,
                               const struct gs_drop *to)
{
    const struct gs_chain_params *p = c->params;
    const struct gs_graph_info *info = &c->ego.graph->info;

    return (side_terms(&p->edges, from->edges, info->edges) -
            side_terms(&p->edges, to->edges, info->edges)) +
           (side_terms(&p->nodes, from->nodes, info->nodes) -
            side_terms(&p->nodes, to->nodes, info->nodes));
}

/* A share from the normal round the present one, truncated to [0, 1), as a count. */
static uint64_t propose_count(uint64_t dropped, uint64_t of, double sigma, uint64_t bits)
{
    double mean = share(dropped, of);
    double p = gs_normal_cdf(-mean / sigma) + gs_uniform(bits) * mass_inside(mean, sigma);
    double count = (double)of * (mean + sigma * gs_normal_quantile(p));

    return count < 1 ? 0 : gs_min((uint64_t)count, of - 1);
}

static int energy_of(struct gs_chain *c, const struct gs_drop *drop, double *energy,
                     struct gs_err *err)
{
    return gs_masks_draw(&c->masks, c->ego.graph, drop, err) < 0
               ? -1
               : gs_chain_energy(c, &c->masks, energy, err);
}

static void log_proposal(struct gs_log *log, const struct gs_chain *c, uint64_t epoch,
                         const struct gs_drop *drop, double log_u, double log_alpha)
{
    struct gs_pair shares = gs_drop_shares(drop, &c->ego.graph->info);

    if (!log->path)
        return;
    struct gs_json *json = gs_log_begin(log, "proposal");

    gs_json_count(json, "epoch", epoch);
    gs_json_count(json, "proposal", c->proposals);
    gs_json_real(json, "delta_e", shares.edges);
    gs_json_real(json, "delta_v", shares.nodes);
    gs_json_real(json, "log_u", log_u);
    gs_json_real(json, "log_alpha", log_alpha);
    gs_json_bool(json, "accepted", log_u < log_alpha);
    gs_log_end(log);
}

int gs_chain_advance(struct gs_chain *c, struct gs_log *events, uint64_t epoch, struct gs_err *err)
{
    enum { MASKS, EDGE_COUNT, NODE_COUNT, VERDICT };
    const struct gs_chain_params *p = c->params;
    const struct gs_graph_info *info = &c->ego.graph->info;
    double energy, next_energy;

    if (energy_of(c, &c->current, &energy, err) < 0)
        return -1;
    for (uint32_t tries = 0; tries < p->max_proposals; tries++) {
        const uint64_t key = gs_random(c->key, c->proposals++);
        struct gs_drop next = {
            gs_random(key, MASKS),
            propose_count(c->current.edges, info->edges, p->edges.sigma,
                          gs_random(key, EDGE_COUNT)),
            propose_count(c->current.nodes, info->nodes, p->nodes.sigma,
                          gs_random(key, NODE_COUNT)),
        };

        /* Processors of different kinds may round libm's results differently. Rank 0 decides. */
        gs_comm_broadcast(&next, sizeof next);
        if (energy_of(c, &next, &next_energy, err) < 0)
            return -1;
        double log_u = log(gs_uniform(gs_random(key, VERDICT)));
        double log_alpha = next_energy - energy + gs_chain_log_correction(c, &c->current, &next);
        bool accepted = log_u < log_alpha;

        gs_comm_broadcast(&accepted, sizeof accepted);
        log_proposal(events, c, epoch, &next, log_u, log_alpha);
        if (accepted) {
            c->previous = c->current;
            c->current = next;
            c->accepted++;
            return 0;
        }
    }
    c->stalls++;
    return 0;
}

void gs_chain_free(struct gs_chain *c)
{
    gs_ego_free(&c->ego);
    gs_masks_free(&c->masks);
    free(c->ratios);
    free(c->strictness);
}
