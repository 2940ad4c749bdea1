#include "dataset/relations.h"

#include <inttypes.h>

#include "base/message.h"
#include "base/text.h"
#include "dataset/link_split.h"
#include "extmem/sorter.h"

#define REVERSE_PREFIX "rev_"

/* A relation of the finished graph. */
struct member {
    struct gs_relation relation;
    struct gs_pair_list own;
    struct member *reverse;
    bool derived; /* its edges are those of `reverse`, turned round */
    bool dropped;
};

struct job {
    struct gs_graph *g;
    struct gs_edge_counts *changes;
    struct member *members, *links; /* the second is one of the first, or NULL */
    uint32_t count;
};

static int compare_triples(const void *left, const void *right)
{
    const struct gs_relation *a = left, *b = right;
    const int by_name = strcmp(a->name, b->name);

    if (a->source != b->source)
        return a->source < b->source ? -1 : 1;
    return by_name ? by_name
                   : (a->destination > b->destination) - (a->destination < b->destination);
}

static int compare_members(const void *left, const void *right)
{
    return compare_triples(*(struct member *const *)left, *(struct member *const *)right);
}

static bool are_opposite(const struct gs_relation *a, const struct gs_relation *b)
{
    return a->source == b->destination && a->destination == b->source;
}

static bool is_named_reverse(const struct gs_relation *r, const struct gs_relation *of)
{
    return are_opposite(r, of) && gs_starts_with(r->name, REVERSE_PREFIX) &&
           strcmp(r->name + strlen(REVERSE_PREFIX), of->name) == 0;
}

static int add_listed(struct job *job, struct gs_listed_relation *listed,
                      const struct gs_link_plan *plan, struct gs_err *err)
{
    const struct gs_graph *g = job->g;
    struct member *m = &job->members[job->count++];
    bool symmetric = listed->relation.source == listed->relation.destination;
    struct gs_edge_counts changes = { 0 };
    uint64_t leaked = 0;

    m->relation = listed->relation;
    if (gs_pairs_sort(&m->own, &listed->rows, g->spare, err) < 0 ||
        (symmetric && g->directed && gs_pairs_are_symmetric(&symmetric, &m->own, err) < 0) ||
        ((!g->directed || listed->holds_links) &&
         gs_pairs_merge(&m->own, symmetric, &changes, &leaked, err) < 0))
        return -1;
    m->reverse = symmetric ? m : NULL;
    job->changes->merged += changes.merged;
    job->changes->loops += changes.loops;
    if (leaked > 0)
        gs_warn("%" PRIu64 " rows of %s are links of a later set too, and are kept there alone",
                leaked, m->relation.name);
    if (!listed->holds_links)
        return 0;
    job->links = m;
    return gs_links_assign(&m->own, plan, g->spare, err) < 0
               ? -1
               : gs_links_hold_out(job->g, &m->own, &m->relation, err);
}

static void derive(struct member *m, struct member *from)
{
    gs_spool_free(&m->own.rows);
    m->relation.weighted = from->relation.weighted;
    m->relation.timed = from->relation.timed;
    m->derived = true;
    m->reverse = from;
    from->reverse = m;
}

/* Another relation between the same types may give the held-out links away. If it is the links over
 * again, it is made afresh as their reverse, or else dropped. If it is some of them, it loses those
 * that are held out. Otherwise it is data of its own. */
static int protect_links(struct member *links, struct member *m, struct gs_err *err)
{
    const struct gs_relation *r = &links->relation;
    const bool opposite = are_opposite(&m->relation, r), named = is_named_reverse(&m->relation, r);
    struct gs_overlap o;

    if (!opposite && (m->relation.source != r->source || m->relation.destination != r->destination))
        return 0;
    if (gs_pairs_compare(&o, &links->own, &m->own, err) < 0)
        return -1;
    if (named || (o.shared == m->own.count && 10 * o.shared_training >= 9 * o.training)) {
        if (!links->reverse && opposite && (named || 2 * o.transposed > o.shared)) {
            derive(m, links);
            gs_note("%s is the reverse of %s, and gets the training links alone", m->relation.name,
                    r->name);
        } else {
            m->dropped = true;
            gs_warn("%s repeats the links of %s, and was left out", m->relation.name, r->name);
        }
    } else if (o.shared_held_out > 0 && 10 * o.shared >= 9 * m->own.count) {
        gs_warn("%s is mostly links of %s; the %" PRIu64 " that are held out were taken from it",
                m->relation.name, r->name, o.shared_held_out);
        return gs_pairs_remove_held_out(&m->own, &links->own, err);
    } else if (o.shared_held_out > 0) {
        gs_warn("%" PRIu64 " of the %" PRIu64
                " held-out pairs are also joined by %s; leave that out if it gives them away",
                o.shared_held_out, o.held_out, m->relation.name);
    }
    return 0;
}

static bool lacks_reverse(const struct member *m)
{
    return !m->reverse && !m->dropped;
}

static int find_reverse(struct job *job, struct member *m, struct gs_err *err)
{
    for (struct member *other = m + 1; lacks_reverse(m) && other < job->members + job->count;
         other++) {
        struct gs_overlap o;

        if (m == job->links || other == job->links || !lacks_reverse(other) ||
            !are_opposite(&m->relation, &other->relation) || m->own.count != other->own.count)
            continue;
        if (gs_pairs_compare(&o, &m->own, &other->own, err) < 0)
            return -1;
        if (o.transposed == m->own.count) {
            m->reverse = other;
            other->reverse = m;
        }
    }
    return 0;
}

static int add_reverse(struct job *job, struct member *of, struct gs_err *err)
{
    struct member *m = &job->members[job->count];
    const char *name = of->relation.name;

    for (const struct member *other = job->members; other < m; other++)
        if (is_named_reverse(&other->relation, &of->relation))
            return gs_fail(err, "%s is not the reverse of %s; rename it, or give --directed",
                           other->relation.name, name);
    m->relation = (struct gs_relation){ .source = of->relation.destination,
                                        .destination = of->relation.source };
    if (strlen(REVERSE_PREFIX) + strlen(name) >= sizeof m->relation.name)
        return gs_fail(err, "the name %s is too long to have a reverse; shorten it", name);
    memcpy(stpcpy(m->relation.name, REVERSE_PREFIX), name, strlen(name));
    derive(m, of);
    job->count++;
    return 0;
}

/* DGL would drop a type that nothing enters after the first layer. */
static void add_self_relations(struct job *job)
{
    for (uint32_t type = 0; type < job->g->types->n_types; type++) {
        struct member *m = job->members;

        while (m < job->members + job->count && (m->dropped || m->relation.destination != type))
            m++;
        if (m == job->members + job->count) {
            *m = (struct member){
                .relation = { .name = "self", .source = type, .destination = type }, .reverse = m
            };
            job->count++;
        }
    }
}

static int choose_members(struct job *job, struct gs_err *err)
{
    const uint32_t listed = job->count;

    for (struct member *m = job->members; job->links && m < job->members + listed; m++)
        if (m != job->links && protect_links(job->links, m, err) < 0)
            return -1;
    for (struct member *m = job->members; m < job->members + listed; m++)
        if (find_reverse(job, m, err) < 0)
            return -1;
    for (struct member *m = job->members; !job->g->directed && m < job->members + listed; m++)
        if (lacks_reverse(m) && add_reverse(job, m, err) < 0)
            return -1;
    add_self_relations(job);
    return 0;
}

/* Put the members in order of their triples, and describe them in the graph's types. */
static int number_members(struct job *job, struct member **order, struct gs_err *err)
{
    struct gs_graph_types *t = job->g->types;
    uint32_t count = 0;

    for (uint32_t i = 0; i < job->count; i++)
        if (!job->members[i].dropped)
            order[count++] = &job->members[i];
    if (count > GS_MAX_RELATIONS_OF_GRAPH)
        return gs_fail(err, "%" PRIu32 " relations with the reverses; a graph has at most %d",
                       count, GS_MAX_RELATIONS_OF_GRAPH);
    qsort(order, count, sizeof(struct member *), compare_members);
    t->n_relations = count;
    t->link_relation = GS_NO_TYPE;
    for (uint32_t i = 0; i < count; i++) {
        struct gs_relation *r = &t->relations[i];

        *r = order[i]->relation;
        r->edges = 0;
        r->reverse = GS_NO_TYPE;
        for (uint32_t j = 0; j < count; j++)
            r->reverse = order[i]->reverse == order[j] ? j : r->reverse;
        t->link_relation = order[i] == job->links ? i : t->link_relation;
        t->weighted |= r->weighted;
        t->timed |= r->timed;
    }
    t->timed |= t->node_times && !job->links;
    return 0;
}

/* The sorter takes its first two words, or with times all three. */
struct entry {
    uint32_t source, target;
    uint32_t relation;
    float weight;
    int64_t time;
};

/* Where nodes are the samples, an edge without a time appears with the later of its ends. */
static int add_entry(struct gs_sorter *sorter, struct gs_graph *g, uint32_t relation,
                     const struct gs_pair_row *row, bool reversed, struct gs_err *err)
{
    struct gs_relation *r = &g->types->relations[relation];
    const struct gs_edge edge = gs_pair_edge(row, reversed);
    struct entry e = { edge.source, edge.target, relation, r->weighted ? row->weight : 1,
                       row->time };

    if (e.time == GS_NO_TIME && g->node_times && g->types->link_relation == GS_NO_TYPE) {
        e.time =
            g->node_times[g->node_times[e.source] > g->node_times[e.target] ? e.source : e.target];
        r->timed |= e.time != GS_NO_TIME;
    }
    r->edges++;
    return gs_sorter_add(sorter, &e, sorter->words * sizeof(uint64_t), err);
}

/* In the order of pairs, the sources of any one target ascend. So a stable sort by target alone
 * puts the in-lists in order of relation, source and time. */
static int add_entries(struct gs_sorter *sorter, struct job *job, uint32_t relation,
                       const struct member *m, struct gs_err *err)
{
    const struct gs_pair_list *pairs = m->derived ? &m->reverse->own : &m->own;
    struct gs_pair_scan scan = gs_pair_scan(pairs);
    int rc = 0;

    while (rc >= 0 && (rc = gs_pair_scan_next(&scan, err)) > 0)
        for (const struct gs_pair_row *row = scan.rows; rc >= 0 && row < scan.rows + scan.count;
             row++)
            if (row->set == GS_TRAIN &&
                (rc = add_entry(sorter, job->g, relation, row, m->derived, err)) == 0 &&
                pairs->folded)
                rc = add_entry(sorter, job->g, relation, row, true, err);
    gs_pair_scan_free(&scan);
    return rc;
}

static int store_entries(struct gs_graph *g, struct gs_sorter *sorter, struct gs_err *err)
{
    const struct gs_graph_types *t = g->types;
    const uint64_t *record;
    int rc;

    while ((rc = gs_sorter_next(sorter, &record, err)) > 0) {
        struct entry e = { 0 };

        memcpy(&e, record, sorter->words * sizeof *record);
        g->offsets[e.target + 1]++;
        if (gs_spool_put(&g->spooled[GS_SOURCES], &e.source, sizeof e.source, err) < 0 ||
            (t->n_relations > 1 && gs_spool_put(&g->spooled[GS_EDGE_RELATIONS],
                                                &(uint8_t){ (uint8_t)e.relation }, 1, err) < 0) ||
            (t->weighted &&
             gs_spool_put(&g->spooled[GS_EDGE_WEIGHTS], &e.weight, sizeof e.weight, err) < 0) ||
            (t->timed && gs_spool_put(&g->spooled[GS_EDGE_TIMES], &e.time, sizeof e.time, err) < 0))
            return -1;
    }
    for (uint32_t v = 0; v < g->nodes; v++)
        g->offsets[v + 1] += g->offsets[v];
    return rc;
}

static int connect(struct job *job, struct member **order, struct gs_err *err)
{
    struct gs_graph *g = job->g;
    struct gs_graph_types *t = g->types;
    struct gs_sorter sorter = { 0 };
    uint64_t rows = 0;

    for (uint32_t i = 0; i < job->count; i++)
        rows += job->members[i].own.rows.size / sizeof(struct gs_pair_row);
    int rc = (g->offsets = gs_zalloc(g->nodes + UINT64_C(1), sizeof *g->offsets, err))
                 ? gs_sorter_start(&sorter, 2 + t->timed, 32, 2 * rows, g->spare, err)
                 : -1;

    t->timed = false;
    for (uint32_t i = 0; rc == 0 && i < t->n_relations; i++) {
        rc = add_entries(&sorter, job, i, order[i], err);
        t->timed |= t->relations[i].timed;
    }
    if (rc == 0)
        rc = gs_sorter_sort(&sorter, err) < 0 ? -1 : store_entries(g, &sorter, err);
    gs_sorter_free(&sorter);
    return rc;
}

int gs_graph_relate(struct gs_graph *g, struct gs_listed_relation *listed, uint32_t count,
                    const struct gs_link_plan *plan, struct gs_edge_counts *changes,
                    struct gs_err *err)
{
    const uint64_t most = UINT64_C(2) * count + g->types->n_types;
    struct job job = { g, changes, gs_zalloc(most, sizeof *job.members, err), NULL, 0 };
    struct member **order = job.members ? gs_alloc(most, sizeof(struct member *), err) : NULL;
    int rc = order ? 0 : -1;

    *changes = (struct gs_edge_counts){ 0 };
    qsort(listed, count, sizeof *listed, compare_triples);
    for (uint32_t i = 0; rc == 0 && i < count; i++)
        rc = add_listed(&job, &listed[i], plan, err);
    if (rc == 0)
        rc = choose_members(&job, err) < 0 || number_members(&job, order, err) < 0
                 ? -1
                 : connect(&job, order, err);
    for (uint32_t i = 0; i < count; i++)
        gs_spool_free(&listed[i].rows);
    for (uint32_t i = 0; i < job.count; i++)
        gs_spool_free(&job.members[i].own.rows);
    free(job.members);
    free(order);
    return rc;
}
