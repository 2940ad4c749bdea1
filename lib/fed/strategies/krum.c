/* Krum and Multi-Krum (Blanchard et al., arXiv 1703.02757). Of K updates, f are presumed bad.
 *
 *     score[i] = the sum of |update i - update j|^2 over the max(1, K - f - 2) nearest others j
 *     G        = the weighted mean of the m updates of least score
 *
 * Krum has m = 1, and Multi-Krum by default m = K - f - 2. Of equal scores, the lower client's
 * wins. */
#include "base/message.h"
#include "base/sort.h"
#include "fed/strategies/strategy.h"

struct candidate {
    double score;
    const struct gs_report *report;
};

struct krum {
    GS_ARRAY(uint64_t) starts;  /* of each rank's share of the pairs */
    GS_ARRAY(uint32_t) pairs;   /* [pairs][2] rows of f->updates */
    GS_ARRAY(double) distances; /* [pairs] */
    GS_ARRAY(double) nearest;
    GS_ARRAY(struct candidate) candidates;
    GS_BUFFER(uint32_t) own_pairs;
    GS_BUFFER(double) own_distances;
    size_t kept;
};

/* The guarantee needs K >= 2 f + 3. */
static size_t most_bad(size_t updates)
{
    return updates > 3 ? (updates - 3) / 2 : 0;
}

static int keep_one(struct gs_fed_settings *s, struct gs_err *err)
{
    (void)err;
    s->krum_keep = 1;
    return 0;
}

static int init(struct gs_federation *f, struct gs_err *err)
{
    const struct gs_fed_settings *s = f->settings;

    if (s->krum_bad != GS_NOT_SET && s->krum_bad > most_bad(s->most_clients))
        gs_warn("Krum withstands at most %zu bad clients among %u, not the %u of --krum-bad",
                most_bad(s->most_clients), s->most_clients, s->krum_bad);
    return gs_reserve(&((struct krum *)f->state)->starts, gs_ranks() + (size_t)1, err);
}

static void release(void *state)
{
    struct krum *k = state;

    GS_FREE(k->starts.at, k->pairs.at, k->distances.at, k->nearest.at, k->candidates.at);
    gs_buffer_free(k->own_pairs.at);
    gs_buffer_free(k->own_distances.at);
}

static size_t pair_index(size_t i, size_t j)
{
    return i > j ? i * (i - 1) / 2 + j : j * (j - 1) / 2 + i;
}

/* Collective. The ranks share the pairs out. */
static int measure_pairs(struct gs_federation *f, size_t n, struct gs_err *err)
{
    struct krum *k = f->state;
    const size_t pairs = pair_index(n, 0);

    for (size_t rank = 0; rank <= gs_ranks(); rank++)
        k->starts.at[rank] = pairs * rank / gs_ranks();

    const size_t first = k->starts.at[gs_rank()], own = k->starts.at[gs_rank() + 1] - first;

    if (gs_reserve(&k->pairs, 2 * pairs, err) < 0 || gs_reserve(&k->distances, pairs, err) < 0 ||
        gs_buffer_reserve(&k->own_pairs, 2 * own, err) < 0 ||
        gs_buffer_reserve(&k->own_distances, own, err) < 0)
        return -1;
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < i; j++) {
            k->pairs.at[2 * pair_index(i, j)] = f->round.rows.at[i];
            k->pairs.at[2 * pair_index(i, j) + 1] = f->round.rows.at[j];
        }
    if (own) {
        gs_copy(k->own_pairs.at, k->pairs.at + 2 * first, 2 * own * sizeof *k->pairs.at);
        GS_RUN(gs_squared_distances, f->trained, f->size, own, k->own_distances.at, f->updates.at,
               k->own_pairs.at);
        gs_copy(k->distances.at + first, k->own_distances.at, own * sizeof *k->distances.at);
    }
    gs_comm_allgather_pieces(k->distances.at, k->starts.at, sizeof *k->distances.at);
    return 0;
}

static double score_of(struct krum *k, size_t i, size_t n, size_t neighbours)
{
    size_t others = 0;
    double score = 0;

    for (size_t j = 0; j < n; j++)
        if (j != i)
            k->nearest.at[others++] = k->distances.at[pair_index(i, j)];
    qsort(k->nearest.at, others, sizeof *k->nearest.at, gs_compare_reals);
    for (size_t j = 0; j < gs_min(neighbours, others); j++)
        score += k->nearest.at[j];
    return score;
}

static int by_score(const void *a, const void *b)
{
    const struct candidate *x = a, *y = b;
    const int order = gs_compare_reals(&x->score, &y->score);

    return order ? order : (x->report > y->report) - (x->report < y->report);
}

static int aggregate(struct gs_federation *f, struct gs_err *err)
{
    const struct gs_fed_settings *s = f->settings;
    const struct gs_round *r = &f->round;
    struct krum *k = f->state;
    const size_t n = r->outcomes[GS_ACCEPTED];
    const size_t bad = s->krum_bad == GS_NOT_SET ? most_bad(n) : gs_min(s->krum_bad, n - 1);
    const size_t neighbours = gs_max(n - bad, 3) - 2;
    size_t count = 0;
    double weight = 0;

    if (gs_reserve(&k->nearest, n, err) < 0 || gs_reserve(&k->candidates, n, err) < 0 ||
        measure_pairs(f, n, err) < 0)
        return -1;
    for (const struct gs_report *c = r->reports.at; c < r->reports.at + r->size; c++)
        if (c->outcome == GS_ACCEPTED) {
            k->candidates.at[count] = (struct candidate){ score_of(k, count, n, neighbours), c };
            count++;
        }
    qsort(k->candidates.at, n, sizeof *k->candidates.at, by_score);
    k->kept = s->krum_keep == GS_NOT_SET ? neighbours : gs_min(s->krum_keep, n);
    for (size_t i = 0; i < k->kept; i++)
        weight += k->candidates.at[i].report->weight;
    for (size_t i = 0; i < k->kept; i++) {
        const struct gs_report *c = k->candidates.at[i].report;

        gs_combine(f, f->gradient, c->weight / weight, gs_update_of(f, c), 1,
                   i ? f->gradient : NULL);
    }
    return 0;
}

static void log_round(const struct gs_federation *f, struct gs_json *json)
{
    const struct krum *k = f->state;
    const size_t kept = f->round.stepped ? k->kept : 0;
    size_t bad = 0;

    for (size_t i = 0; i < kept; i++)
        bad += k->candidates.at[i].report->bad;
    gs_json_count(json, "kept", kept);
    if (f->settings->attack.share > 0)
        gs_json_count(json, "bad_kept", bad);
}

const struct gs_strategy gs_krum = {
    .name = "krum",
    .options = "--krum-bad",
    .keeps_updates = true,
    .robust = true,
    .configure = keep_one,
    .state_size = sizeof(struct krum),
    .init = init,
    .free = release,
    .aggregate = aggregate,
    .log = log_round,
};

const struct gs_strategy gs_multi_krum = {
    .name = "multi-krum",
    .options = "--krum-bad|--krum-keep",
    .keeps_updates = true,
    .robust = true,
    .state_size = sizeof(struct krum),
    .init = init,
    .free = release,
    .aggregate = aggregate,
    .log = log_round,
};
