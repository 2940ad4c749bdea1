#include "data/partition.h"

#include <inttypes.h>
#include <metis.h>
#include <stdio.h>
#include <unistd.h>

#include "base/random.h"

enum { MAX_CONSTRAINTS = 3 };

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

/* Fill weights[nodes][constraints] and return the number of constraints. One that METIS could
 * not meet, for want of anything to share out, would only spoil the others. */
static idx_t weigh(idx_t *weights, const struct gs_part_problem *g, uint32_t parts)
{
    uint64_t load = g->load_offsets ? g->load_offsets[g->nodes] : 0, marked = 0;
    uint64_t unit = load / (IDX_MAX / 2) + 1; /* the sum must fit an idx_t */

    for (uint32_t v = 0; g->marked && v < g->nodes; v++)
        marked += g->marked[v] != 0;
    for (uint32_t v = 0; v < g->nodes; v++) {
        *weights++ = 1;
        if (g->load_offsets && load >= parts)
            *weights++ = (idx_t)(g->load_offsets[v + 1] / unit - g->load_offsets[v] / unit);
        if (g->marked && marked >= parts)
            *weights++ = g->marked[v] != 0;
    }
    return 1 + (load >= parts) + (marked >= parts);
}

/* METIS prints its complaints on standard output, which may be our product. */
static int call_metis(idx_t nodes, idx_t constraints, idx_t *offsets, idx_t *neighbours,
                      idx_t *weights, const struct gs_part_params *p, idx_t *part_of,
                      struct gs_err *err)
{
    idx_t options[METIS_NOPTIONS], parts = (idx_t)p->parts, cut;
    int saved = dup(STDOUT_FILENO);

    METIS_SetDefaultOptions(options);
    options[METIS_OPTION_SEED] = (idx_t)(gs_key(p->seed, "partition") >> 33);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    int status = METIS_PartGraphKway(&nodes, &constraints, offsets, neighbours, weights, NULL, NULL,
                                     &parts, NULL, NULL, options, &cut, part_of);

    fflush(stdout);
    if (saved >= 0) {
        dup2(saved, STDOUT_FILENO);
        close(saved);
    }
    if (status != METIS_OK)
        return gs_fail(err, "METIS %s; --part-method random does without it",
                       status == METIS_ERROR_MEMORY ? "ran out of memory" : "failed");
    return 0;
}

static int run_metis(uint32_t *part_of, const struct gs_part_problem *g,
                     const struct gs_part_params *p, struct gs_err *err)
{
    const uint64_t n = g->nodes, entries = g->offsets[n];

    if (entries > IDX_MAX || MAX_CONSTRAINTS * n > IDX_MAX)
        return gs_fail(err,
                       "%" PRIu64 " nodes and %" PRIu64
                       " edges are more than METIS can index with %d bits; use --part-method "
                       "random or --assignment",
                       n, entries, IDXTYPEWIDTH);

    idx_t *offsets = gs_alloc(n + 1 + entries + MAX_CONSTRAINTS * n + n, sizeof *offsets, err);
    if (!offsets)
        return -1;
    idx_t *neighbours = offsets + n + 1, *weights = neighbours + entries,
          *result = weights + MAX_CONSTRAINTS * n;

    for (uint64_t v = 0; v <= n; v++)
        offsets[v] = (idx_t)g->offsets[v];
    for (uint64_t e = 0; e < entries; e++)
        neighbours[e] = (idx_t)g->neighbours[e];
    int rc = call_metis((idx_t)n, weigh(weights, g, p->parts), offsets, neighbours, weights, p,
                        result, err);

    for (uint64_t v = 0; rc == 0 && v < n; v++)
        part_of[v] = (uint32_t)result[v];
    free(offsets);
    return rc;
}

/* METIS leaves parts of small graphs empty. Fill those from the parts that have too many. */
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
    return run_metis(part_of, g, p, err) < 0 ? -1
                                             : fill_empty_parts(part_of, g->nodes, p->parts, err);
}
