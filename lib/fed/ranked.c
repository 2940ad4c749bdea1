#include "fed/ranked.h"

#include <math.h>

#include "base/sort.h"
#include "comm/comm.h"

enum { FRACTION_BITS = 30 };

/* Two classes rank the samples in opposite orders, so one of them will do. */
static uint32_t first_class(const struct gs_ranked *r)
{
    return r->classes == 2;
}

int gs_ranked_init(struct gs_ranked *r, enum gs_ranked_kind kind, uint32_t classes,
                   struct gs_err *err)
{
    *r = (struct gs_ranked){ kind, .classes = classes };
    return kind != GS_RANK_SAMPLES || (r->by_class = gs_zalloc(classes, sizeof *r->by_class, err))
               ? 0
               : -1;
}

static void add_candidates(struct gs_ranked *r, const float *logits, uint32_t label)
{
    double metrics[GS_CANDIDATE_METRICS];

    if (!gs_rank_candidates(logits, r->classes, label + 1, metrics))
        return;
    for (size_t m = 0; m < GS_COUNT(r->sums); m++)
        __atomic_fetch_add(
            &r->sums[m],
            m < GS_CANDIDATE_METRICS ? (uint64_t)llround(ldexp(metrics[m], FRACTION_BITS)) : 1,
            __ATOMIC_RELAXED);
}

/* A class's score is its log odds, which keep their order where probabilities round to 1. */
static int add_sample(struct gs_ranked *r, const float *logits, uint32_t label, struct gs_err *err)
{
    const uint32_t top = gs_argmax(logits, r->classes);
    double rest = 0; /* the probability of all other classes, over that of the likeliest */
    int rc = 0;

    for (uint32_t c = 0; r->classes > 2 && c < r->classes; c++)
        rest += c == top ? 0 : exp((double)logits[c] - logits[top]);
#pragma omp critical(gs_fed_ranked)
    for (uint32_t c = first_class(r); rc == 0 && c < r->classes; c++) {
        const double z = (double)logits[c] - logits[top];
        const float odds = r->classes == 2
                               ? logits[1] - logits[0]
                               : (float)(z - (c == top ? log(rest) : log1p(rest - exp(z))));

        rc = gs_ranking_add(&r->by_class[c], odds, c == label, err);
    }
    return rc;
}

int gs_ranked_add(struct gs_ranked *r, const float *logits, uint32_t label, struct gs_err *err)
{
    if (r->kind == GS_RANK_CANDIDATES)
        add_candidates(r, logits, label);
    return r->kind == GS_RANK_SAMPLES ? add_sample(r, logits, label, err) : 0;
}

int gs_ranked_measure(struct gs_ranked *r, struct gs_ranked_scores *s, struct gs_err *err)
{
    double present = 0;

    *s = (struct gs_ranked_scores){ .kind = r->kind };
    if (r->kind == GS_RANK_CANDIDATES)
        gs_comm_sum_counts(r->sums, GS_COUNT(r->sums));
    for (size_t m = 0; m < GS_CANDIDATE_METRICS; m++)
        s->candidates[m] =
            ldexp((double)r->sums[m], -FRACTION_BITS) / (double)r->sums[GS_CANDIDATE_METRICS];
    for (uint32_t c = first_class(r); r->by_class && c < r->classes; c++) {
        struct gs_ranking_metrics own;

        if (gs_ranking_measure(&r->by_class[c], &own, err) < 0)
            return -1;
        if (isnan(own.roc_auc))
            continue;
        s->samples.roc_auc += own.roc_auc;
        s->samples.average_precision += own.average_precision;
        present++;
    }
    s->samples.roc_auc /= present;
    s->samples.average_precision /= present;
    return 0;
}

void gs_ranked_free(struct gs_ranked *r)
{
    for (uint32_t c = 0; r->by_class && c < r->classes; c++)
        gs_ranking_free(&r->by_class[c]);
    free(r->by_class);
}

void gs_ranked_json(const struct gs_ranked_scores *s, struct gs_json *json)
{
    static const char *const keys[GS_CANDIDATE_METRICS] = { "auc", "mrr", "ndcg1", "ndcg5",
                                                            "ndcg10" };

    for (size_t m = 0; s->kind == GS_RANK_CANDIDATES && m < GS_CANDIDATE_METRICS; m++)
        gs_json_real(json, keys[m], s->candidates[m]);
    if (s->kind != GS_RANK_SAMPLES)
        return;
    gs_json_real(json, "roc_auc", s->samples.roc_auc);
    gs_json_real(json, "average_precision", s->samples.average_precision);
}
