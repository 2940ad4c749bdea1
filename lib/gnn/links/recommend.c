#include "gnn/links/recommend.h"

#include "base/sort.h"
#include "gnn/links/search.h"
#include "io/name_list.h"

/* A node's id is its place in its type. */
struct recommender {
    const struct gs_recommend_params *p;
    struct gs_link_search search;
    struct gs_node_names own_names[GS_LINK_SIDES];
    struct gs_names names[GS_LINK_SIDES]; /* all of them, on rank 0 */
    uint32_t *starts, *answers;           /* the split's links, if they are asked about */
    uint32_t *source_ids;
    struct gs_hit *hits;
    size_t k;
};

static int read_names(struct recommender *r, struct gs_err *err)
{
    for (size_t side = 0; side < GS_LINK_SIDES; side++)
        if (gs_node_names_read(&r->own_names[side], r->search.sides[side].nodes, r->p->graph, err) <
                0 ||
            (r->p->writes && gs_node_names_gather(&r->names[side], &r->own_names[side], err) < 0))
            return -1;
    return 0;
}

/* Collective. Each owner finds its own among the names. */
static int find_sources(struct recommender *r, const struct gs_names *wanted, uint64_t *numbers,
                        struct gs_err *err)
{
    const struct gs_own_nodes *nodes = r->search.sides[GS_SOURCE_SIDE].nodes;
    struct gs_names *own = &r->own_names[GS_SOURCE_SIDE].own;

    if (gs_names_index(own, err) < 0 || gs_idmap_reset(&r->search.sources, wanted->count, err) < 0)
        return -1;
    for (uint32_t i = 0; i < wanted->count; i++) {
        const uint32_t row = gs_names_get(own, gs_name(wanted, i));

        numbers[i] =
            row == GS_NO_NAME ? 0 : UINT64_C(1) + nodes->graph->first + gs_own_index(nodes, row);
    }
    gs_comm_max_counts(numbers, wanted->count);
    for (uint32_t i = 0; i < wanted->count; i++) {
        if (!numbers[i])
            return gs_fail_everywhere(err, "%s: the graph has no source '%.200s'", r->p->sources,
                                      gs_name(wanted, i));
        gs_idmap_add(&r->search.sources, (uint32_t)(numbers[i] - 1));
    }
    return 0;
}

static int read_sources(struct recommender *r, struct gs_err *err)
{
    struct gs_names wanted = { 0 };
    uint64_t *numbers = NULL;
    const bool failed =
        gs_comm_agree(gs_name_list_read(&wanted, r->p->sources, false, err), err) < 0 ||
        !(numbers = gs_alloc(wanted.count, sizeof *numbers, err)) ||
        find_sources(r, &wanted, numbers, err) < 0;

    free(numbers);
    gs_names_free(&wanted);
    return failed ? -1 : 0;
}

/* Collective. Turn the numbers of one side's nodes into ids. */
static int find_ids(const struct recommender *r, size_t side, uint32_t *ids,
                    const uint32_t *numbers, size_t count, struct gs_err *err)
{
    const struct gs_own_nodes *nodes = r->search.sides[side].nodes;
    uint64_t *all = gs_zalloc(count, sizeof *all, err);

    if (!all)
        return -1;
    for (size_t i = 0; i < count; i++)
        if (numbers[i] - nodes->graph->first < nodes->graph->own.nodes)
            all[i] = r->own_names[side]
                         .division.ids[gs_own_row(nodes, numbers[i] - nodes->graph->first)];
    gs_comm_sum_counts(all, count);
    for (size_t i = 0; i < count; i++)
        ids[i] = (uint32_t)all[i];
    free(all);
    return 0;
}

static void judge(struct gs_recommend_metrics *m, const struct recommender *r, size_t source,
                  const struct gs_hit *hits)
{
    uint32_t *wanted = r->answers + r->starts[source];
    const size_t count = gs_sort_distinct(wanted, r->starts[source + 1] - r->starts[source]);
    double found = 0, gain = 0, best = 0;

    for (size_t place = 0; place < r->k; place++) {
        const size_t at = gs_lower_bound(wanted, count, hits[place].id);
        const bool hit = at < count && wanted[at] == hits[place].id;
        const double worth = hit || place < count ? 1 / log2((double)place + 2) : 0;

        found += hit;
        gain += hit ? worth : 0;
        best += place < count ? worth : 0;
    }
    m->recall += found / (double)count;
    m->ndcg += gain / best;
}

static int put_block(const struct recommender *r, size_t first, size_t count, struct gs_err *err)
{
    struct gs_output *out = r->p->out;

    for (size_t i = 0; out && i < count * r->k; i++)
        if (r->hits[i].id != UINT32_MAX &&
            (gs_output_cell(out,
                            gs_name(&r->names[GS_SOURCE_SIDE], r->source_ids[first + i / r->k]),
                            "\t", err) < 0 ||
             gs_output_printf(out, err, "%zu\t", i % r->k + 1) < 0 ||
             gs_output_cell(out, gs_name(&r->names[GS_DESTINATION_SIDE], r->hits[i].id), "\t",
                            err) < 0 ||
             gs_output_printf(out, err, "%.9g\n", r->hits[i].score) < 0))
            return -1;
    return 0;
}

static int set_up(struct recommender *r, struct gs_err *err)
{
    const struct gs_recommend_params *p = r->p;
    struct gs_link_search *s = &r->search;

    if (read_names(r, err) < 0 ||
        (p->sources ? read_sources(r, err)
                    : gs_link_search_questions(s, p->split, &r->starts, &r->answers, err)) < 0 ||
        gs_link_search_exclude(s, p->sources ? GS_TEST : p->split - 1, err) < 0)
        return -1;
    const size_t count = s->sources.count;

    r->k = gs_min(p->k, r->own_names[GS_DESTINATION_SIDE].division.total);
    if (!(r->hits = gs_alloc(s->block * r->k, sizeof *r->hits, err)) ||
        !(r->source_ids = gs_alloc(count, sizeof *r->source_ids, err)) ||
        find_ids(r, GS_SOURCE_SIDE, r->source_ids, s->sources.ids.at, count, err) < 0 ||
        (r->answers &&
         find_ids(r, GS_DESTINATION_SIDE, r->answers, r->answers, r->starts[count], err) < 0))
        return -1;
    return gs_comm_agree(
        p->out ? gs_output_printf(p->out, err, "source\trank\tdestination\tscore\n") : 0, err);
}

static int recommend(struct gs_recommend_metrics *m, struct recommender *r, struct gs_err *err)
{
    struct gs_link_search *s = &r->search;

    *m = (struct gs_recommend_metrics){ .sources = s->sources.count };
    for (size_t first = 0; first < m->sources; first += s->block) {
        const size_t count = gs_min(s->block, m->sources - first);
        struct gs_retrieval retrieval = { 0 };

        if (gs_link_search_block(s, &retrieval, first, count, NULL, 0, err) < 0 ||
            gs_top_k(&s->space, &retrieval, r->own_names[GS_DESTINATION_SIDE].division.ids, r->k,
                     r->hits, err) < 0 ||
            gs_comm_agree(put_block(r, first, count, err), err) < 0)
            return -1;
        for (size_t i = 0; r->answers && i < count; i++)
            judge(m, r, first + i, r->hits + i * r->k);
    }
    m->recall /= r->answers ? (double)m->sources : NAN;
    m->ndcg /= r->answers ? (double)m->sources : NAN;
    return gs_comm_agree(r->p->out ? gs_output_commit(r->p->out, err) : 0, err);
}

int gs_recommend(struct gs_recommend_metrics *m, const struct gs_inference *f,
                 const struct gs_gnn_labels *labels, const struct gs_recommend_params *p,
                 struct gs_err *err)
{
    struct recommender r = { .p = p };
    const bool failed = gs_link_search_init(&r.search, f, labels, p->by_popularity, err) < 0 ||
                        set_up(&r, err) < 0 || recommend(m, &r, err) < 0;

    for (size_t side = 0; side < GS_LINK_SIDES; side++) {
        gs_node_names_free(&r.own_names[side]);
        gs_names_free(&r.names[side]);
    }
    gs_link_search_free(&r.search);
    GS_FREE(r.starts, r.answers, r.source_ids, r.hits);
    return failed ? -1 : 0;
}
