/* Links of one relation. The outputs z of two nodes give their pair a score (links/decoder.h),
 * which training raises above those of random pairs (links/loss.h).
 *
 * A held-out link's rank is 1, plus the candidates that score higher, plus those that tie as the
 * protocol says. The candidates are the fixed negatives if there are any. Otherwise they are the
 * destinations other than the source and its links of any split. */
#include <string.h>

#include "gnn/links/search.h"

static void from_ranks(double *metrics, const double *ranks, size_t count)
{
    static const double cuts[GS_METRICS - GS_HITS] = { 1, 3, 10, 20, 50, 100 };

    memset(metrics + GS_LINK_MRR, 0, (GS_METRICS - GS_LINK_MRR) * sizeof *metrics);
    for (size_t i = 0; i < count; i++) {
        metrics[GS_LINK_MRR] += 1 / ranks[i];
        metrics[GS_MEAN_RANK] += ranks[i];
        for (size_t k = 0; k < GS_COUNT(cuts); k++)
            metrics[GS_HITS + k] += ranks[i] <= cuts[k];
    }
    for (size_t m = GS_LINK_MRR; m < GS_METRICS; m++)
        metrics[m] /= (double)count;
}

static int descending(const void *a, const void *b)
{
    return (*(const float *)a < *(const float *)b) - (*(const float *)a > *(const float *)b);
}

/* How many of the descending scores are above x or, if `or_equal`, not below it. */
static double count_above(const float *scores, size_t count, float x, bool or_equal)
{
    size_t low = 0;

    while (low < count) {
        const size_t middle = (low + count) / 2;

        if (scores[middle] > x || (or_equal && scores[middle] == x))
            low = middle + 1;
        else
            count = middle;
    }
    return (double)low;
}

static int against_fixed(struct gs_gnn_score *s, double *metrics, struct gs_link_search *search,
                         const struct gs_links *l, struct gs_err *err)
{
    const double tied = s->protocol.ties == GS_TIES_PESSIMISTIC ? 1
                        : s->protocol.ties == GS_TIES_MEAN      ? 0.5
                                                                : 0;
    const size_t n = l->counts.links, all = n + l->counts.negatives,
                 k = l->counts.per_link ? l->counts.per_link : l->counts.negatives;
    float *scores = gs_alloc(all, sizeof *scores, err);
    double *ranks = gs_alloc(n, sizeof *ranks, err);
    struct gs_ranking_metrics curve;
    bool failed = !scores || !ranks || gs_link_search_score(search, scores, l->pairs, n, err) < 0 ||
                  gs_link_search_score(search, scores + n, l->negatives, all - n, err) < 0;

    for (size_t i = gs_rank(); !failed && i < all; i += gs_ranks())
        failed = gs_ranking_add(&s->ranking, scores[i], i < n, err) < 0;
    for (size_t i = 0; !failed && i < n; i++) {
        float *rivals = scores + n + i * l->counts.per_link;

        if (i == 0 || l->counts.per_link)
            qsort(rivals, k, sizeof *rivals, descending);
        ranks[i] = 1 + (1 - tied) * count_above(rivals, k, scores[i], false) +
                   tied * count_above(rivals, k, scores[i], true);
    }
    if (!failed && !(failed = gs_ranking_measure(&s->ranking, &curve, err) < 0)) {
        from_ranks(metrics, ranks, n);
        metrics[GS_ROC_AUC] = curve.roc_auc;
    }
    GS_FREE(scores, ranks);
    return failed ? -1 : 0;
}

/* The own rows among a sample of the destination type, or NULL. */
static uint32_t *sample_candidates(size_t *count, const struct gs_own_nodes *nodes,
                                   const struct gs_link_protocol *p, struct gs_err *err)
{
    const struct gs_node_type *type = &nodes->graph->info.types.types[nodes->type];
    const struct gs_permutation order = gs_permutation(gs_key(p->seed, "candidates"), type->count);
    uint32_t *rows = gs_alloc(gs_min((uint64_t)p->sample, nodes->count), sizeof *rows, err);

    for (uint32_t row = 0; rows && row < nodes->count; row++)
        if (gs_permute(&order, nodes->graph->originals[gs_own_index(nodes, row)] - type->first) <
            (uint64_t)p->sample)
            rows[(*count)++] = row;
    return rows;
}

static int against_all(struct gs_gnn_score *s, double *metrics, struct gs_link_search *search,
                       enum gs_split split, bool sampled, struct gs_err *err)
{
    struct gs_retrieval r = { 0 };
    uint32_t *starts, *answers, *listed = NULL,
                                *own_starts = gs_alloc(search->block + 1, sizeof *starts, err);
    double *ranks = NULL;
    bool failed = gs_link_search_questions(search, split, &starts, &answers, err) < 0 ||
                  !own_starts || gs_link_search_exclude(search, GS_TEST, err) < 0 ||
                  !(ranks = gs_alloc(starts[search->sources.count], sizeof *ranks, err)) ||
                  (sampled && !(r.listed = listed = sample_candidates(
                                    &r.n_listed, search->labels->nodes, &s->protocol, err)));

    r.starts = own_starts;
    for (size_t first = 0; !failed && first < search->sources.count; first += search->block) {
        const size_t count = gs_min(search->block, search->sources.count - first);

        for (size_t i = 0; i <= count; i++)
            own_starts[i] = starts[first + i] - starts[first];
        failed =
            gs_link_search_block(search, &r, first, count, answers + starts[first],
                                 own_starts[count], err) < 0 ||
            gs_rank_answers(&search->space, &r, s->protocol.ties, ranks + starts[first], err) < 0;
    }
    if (!failed)
        from_ranks(metrics, ranks, starts[search->sources.count]);
    GS_FREE(starts, answers, listed, own_starts, ranks);
    return failed ? -1 : 0;
}

static int score(struct gs_gnn_score *s, const struct gs_inference *f,
                 const struct gs_gnn_labels *labels, enum gs_split split, struct gs_err *err)
{
    const struct gs_links *links = &labels->links[split];
    const bool sampled =
        s->protocol.sample > 0 &&
        s->protocol.sample < f->net->graph->types->types[labels->nodes->type].count;
    int rc = 0;

    s->negatives = links->counts.negatives ? "fixed" : sampled ? "sampled" : "all";
    for (int baseline = 0; rc == 0 && baseline <= s->protocol.baseline; baseline++) {
        double *metrics = baseline ? s->trivial : s->metrics;
        struct gs_link_search search;

        if ((rc = gs_link_search_init(&search, f, labels, baseline, err)) == 0)
            rc = links->counts.negatives ? against_fixed(s, metrics, &search, links, err)
                                         : against_all(s, metrics, &search, split, sampled, err);
        gs_link_search_free(&search);
    }
    return rc;
}

static bool fits(const struct gs_graph_info *graph, const struct gs_target *target)
{
    (void)graph;
    return gs_target_is_links(target);
}

static bool has_metric(enum gs_gnn_metric metric, uint32_t width)
{
    (void)width;
    return metric >= GS_LINK_MRR || metric == GS_ROC_AUC;
}

static enum gs_gnn_metric default_metric(const struct gs_graph_info *graph, uint32_t width)
{
    (void)width;
    return graph->types.sets[GS_VALID].negatives ? GS_ROC_AUC : GS_LINK_MRR;
}

const struct gs_gnn_task gs_link_prediction = {
    .name = "for links",
    .marker = "links",
    .fits = fits,
    .dropout = 0.2,
    .has_metric = has_metric,
    .default_metric = default_metric,
    .trivial = "ranking by popularity",
    .score = score,
};
