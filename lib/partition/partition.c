#include "partition/partition.h"

#include <inttypes.h>

#include "base/message.h"
#include "base/random.h"
#include "partition/coarsen.h"
#include "partition/metis.h"
#include "partition/refine.h"

/* --part-method stream makes passes over the edges, with memory in proportion to the nodes. It is
 * the semi-external multilevel scheme of Akhremtsev, Sanders and Schulz (2015): merge clusters
 * until the graph is small, partition that, and improve the result on the way back. Only arrays by
 * node are in memory; each step reads the links in sequence. */

struct job {
    const struct gs_part_params *params;
    uint64_t small; /* the links, plus twice the nodes, of a graph that is left to METIS */
};

static bool is_small(const struct job *job, const struct gs_part_problem *g)
{
    return g->offsets[g->nodes] + UINT64_C(2) * g->nodes <= job->small;
}

static int solve(uint32_t *part_of, const struct job *job, const struct gs_part_problem *g,
                 struct gs_err *err);

/* part_of has each node's cluster at first. */
static int solve_clusters(uint32_t *part_of, uint32_t clusters, const struct job *job,
                          const struct gs_part_problem *g, struct gs_err *err)
{
    struct gs_coarse_graph coarse;
    uint32_t *coarse_parts = NULL;
    int rc = -1;

    if (gs_contract(&coarse, g, part_of, clusters, err) == 0 &&
        (coarse_parts = gs_alloc(clusters, sizeof *coarse_parts, err)))
        rc = solve(coarse_parts, job, &coarse.graph, err);
    for (uint32_t v = 0; rc == 0 && v < g->nodes; v++)
        part_of[v] = coarse_parts[part_of[v]];
    free(coarse_parts);
    gs_coarse_graph_free(&coarse);
    return rc;
}

static int solve(uint32_t *part_of, const struct job *job, const struct gs_part_problem *g,
                 struct gs_err *err)
{
    const struct gs_part_params *p = job->params;
    const uint64_t key = gs_random(gs_key(p->seed, "clusters"), g->nodes);
    uint32_t clusters;

    if (g->weights && is_small(job, g))
        return gs_part_metis(part_of, g, p, err) < 0 ? -1
                                                     : gs_restream(part_of, true, g, p->parts, err);
    if (gs_cluster(part_of, &clusters, g, p->parts, key, err) < 0)
        return -1;
    const bool shrinks = clusters <= g->nodes / 2 && clusters >= UINT64_C(4) * p->parts;

    if (shrinks && solve_clusters(part_of, clusters, job, g, err) < 0)
        return -1;
    return gs_restream(part_of, shrinks, g, p->parts, err);
}

/* As gs_partition, in at least two parts, of which some may stay empty. The result does not depend
 * on problem->spare. */
static int stream(uint32_t *part_of, const struct gs_part_problem *g,
                  const struct gs_part_params *p, struct gs_err *err)
{
    const struct job job = { p, (1 << 15) + g->nodes / 4 };

    return solve(part_of, &job, g, err);
}

static int take_assignment(uint32_t *part_of, uint32_t nodes, const struct gs_part_params *p,
                           struct gs_err *err)
{
    if (p->n_assigned != nodes)
        return gs_fail(err, "%s: has %" PRIu64 " part numbers for %" PRIu32 " nodes",
                       p->assignment_name, p->n_assigned, nodes);
    for (uint32_t v = 0; v < nodes; v++)
        if ((part_of[v] = p->assignment[v]) >= p->parts)
            return gs_fail(err,
                           "%s: puts node %" PRIu32 " in part %" PRIu32
                           ", but --num-parts is %" PRIu32 " and parts count from 0",
                           p->assignment_name, v, part_of[v], p->parts);
    return 0;
}

/* Like cards, the marked ones first. */
static void deal(uint32_t *part_of, const struct gs_part_problem *g, const struct gs_part_params *p)
{
    const struct gs_permutation order = gs_permutation(gs_key(p->seed, "partition"), g->nodes);
    uint32_t dealt[2] = { 0 };

    for (uint32_t v = 0; g->marked && v < g->nodes; v++)
        dealt[0] += g->marked[v] != 0;
    for (uint32_t i = 0; i < g->nodes; i++) {
        uint64_t v = gs_permute(&order, i);

        part_of[v] = dealt[g->marked && g->marked[v]]++ % p->parts;
    }
}

/* METIS balances all nodes together, and restreaming then evens out the types. */
static int use_metis(uint32_t *part_of, const struct gs_part_problem *g,
                     const struct gs_part_params *p, struct gs_err *err)
{
    if (gs_part_metis(part_of, g, p, err) < 0)
        return -1;
    return g->types > 1 ? gs_restream(part_of, true, g, p->parts, err) : 0;
}

static int minimise_cut(uint32_t *part_of, const struct gs_part_problem *g,
                        const struct gs_part_params *p, struct gs_err *err)
{
    const bool insists = p->method == GS_PART_METIS;

    if (p->method == GS_PART_STREAM)
        return stream(part_of, g, p, err);
    if (gs_metis_expect_index(g, err) < 0) {
        if (insists)
            return gs_fail_in(err, "--part-method stream is needed");
    } else if (gs_metis_expect_room(g, err) == 0) {
        return use_metis(part_of, g, p, err);
    } else if (insists) { /* the estimate is for the worst kind of graph */
        gs_warn("%s; if that fails, use --part-method stream", err->text);
        return use_metis(part_of, g, p, err);
    }
    gs_note("%s; using --part-method stream", err->text);
    return stream(part_of, g, p, err);
}

/* Parts of small graphs may be left empty. Fill those from the parts that have too many. */
static int fill_empty_parts(uint32_t *part_of, uint32_t nodes, uint32_t parts, struct gs_err *err)
{
    uint32_t *sizes = gs_zalloc(parts, sizeof *sizes, err), fair = nodes / parts, v = 0;

    if (!sizes)
        return -1;
    for (uint32_t u = 0; u < nodes; u++)
        sizes[part_of[u]]++;
    for (uint32_t part = 0; part < parts; part++) {
        if (sizes[part] > 0)
            continue;
        for (; sizes[part] < fair && v < nodes; v++)
            if (sizes[part_of[v]] > fair) {
                sizes[part_of[v]]--;
                sizes[part_of[v] = part]++;
            }
    }
    free(sizes);
    return 0;
}

int gs_partition(uint32_t *part_of, const struct gs_part_problem *g, const struct gs_part_params *p,
                 struct gs_err *err)
{
    if (p->assignment)
        return take_assignment(part_of, g->nodes, p, err);
    if (p->parts > g->nodes)
        return gs_fail(err, "%" PRIu32 " nodes cannot fill %" PRIu32 " parts", g->nodes, p->parts);
    if (p->method == GS_PART_RANDOM || p->parts == 1) { /* METIS divides by zero on one part */
        deal(part_of, g, p);
        return 0;
    }
    return minimise_cut(part_of, g, p, err) < 0
               ? -1
               : fill_empty_parts(part_of, g->nodes, p->parts, err);
}
