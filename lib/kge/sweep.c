#include "kge/sweep.h"

#include <string.h>

#include "comm/comm.h"

int gs_kge_sweep_init(struct gs_kge_sweep *s, const struct gs_kge_tables *tables,
                      const struct gs_kge_objective *objective, struct gs_err *err)
{
    *s = (struct gs_kge_sweep){ .batch = { .tables = tables, .objective = objective } };
    if (!(s->starts = gs_zalloc(gs_ranks() + UINT64_C(1), sizeof *s->starts, err)) ||
        !(s->scratch =
              gs_alloc(gs_threads(), gs_kge_scratch_size(tables->model) * sizeof(float), err)) ||
        !(s->scorers = gs_zalloc(gs_threads(), sizeof *s->scorers, err)))
        return -1;
    for (uint32_t t = 0; t < gs_threads(); t++)
        if (gs_kge_scorer_init(&s->scorers[t], tables->model, GS_KGE_TILE, err) < 0)
            return -1;
    return 0;
}

void gs_kge_sweep_free(struct gs_kge_sweep *s)
{
    for (uint32_t t = 0; s->scorers && t < gs_threads(); t++)
        gs_kge_scorer_free(&s->scorers[t]);
    for (int t = 0; t < GS_KGE_TABLES; t++)
        gs_kge_traffic_free(&s->traffic[t]);
    gs_kge_traffic_free(&s->projection_traffic);
    gs_kge_list_free(&s->projections);
    gs_kge_batch_free(&s->batch);
    free(s->examples.at);
    free(s->queries.at);
    free(s->marks.at);
    free(s->scorers);
    free(s->scratch);
    free(s->starts);
}

static void fold_own(struct gs_kge_sweep *s)
{
    enum { RUN = 32 };
    const struct gs_kge_batch *b = &s->batch;
    const struct gs_kge_model *m = b->tables->model;

    GS_PARALLEL_FOR
    for (uint32_t first = 0; first < b->count; first += RUN) {
        struct gs_kge_scorer *scorer = &s->scorers[gs_thread()];
        float *scratch = s->scratch + gs_thread() * gs_kge_scratch_size(m);

        for (uint32_t i = first; i < gs_min(first + RUN, b->count); i++) {
            float *query = s->queries.at + (s->first + i) * m->query_width;
            const float *answer = gs_kge_batch_query(b, i, query, scratch);

            s->examples.at[s->first + i] = b->examples.at[i];
            if (b->objective)
                continue;
            /* Scored as the candidates will be, so that rounding cannot decide a tie. */
            gs_kge_scorer_load(scorer, answer, 1);
            gs_kge_score(scorer,
                         &(struct gs_kge_queries){ query, 1, NULL, &s->marks.at[s->first + i], 1 });
        }
    }
}

static int pull_projections(struct gs_kge_sweep *s, struct gs_err *err)
{
    const struct gs_kge_table *table = &s->batch.tables->at[GS_PROJECTION_TABLE];

    if (gs_kge_list_open(&s->projections, table, table->width ? s->count : 0, err) < 0)
        return -1;
    for (uint64_t i = 0; table->width && i < s->count; i++)
        s->examples.at[i].relation_entry =
            gs_kge_list_add(&s->projections, s->examples.at[i].relation);
    if (gs_kge_traffic_add(&s->projection_traffic, &s->projections, err) < 0)
        return -1;
    return gs_kge_pull(&s->projection_traffic, table, err);
}

int gs_kge_sweep_gather(struct gs_kge_sweep *s, struct gs_err *err)
{
    struct gs_kge_batch *b = &s->batch;
    const size_t width = b->tables->model->query_width;
    const uint64_t own = b->count;

    gs_comm_allgather(s->starts + 1, &own, sizeof own);
    for (uint32_t r = 0; r < gs_ranks(); r++)
        s->starts[r + 1] += s->starts[r];
    s->first = s->starts[gs_rank()];
    s->count = s->starts[gs_ranks()];
    if (gs_reserve(&s->examples, s->count, err) < 0 || gs_reserve(&s->marks, s->count, err) < 0 ||
        gs_reserve(&s->queries, s->count * width, err) < 0 ||
        gs_kge_batch_request(b, s->traffic, err) < 0)
        return -1;
    for (int t = 0; t < GS_KGE_TABLES; t++)
        if (gs_kge_pull(&s->traffic[t], &b->tables->at[t], err) < 0)
            return -1;
    gs_kge_batch_group(b, 0, b->count);
    fold_own(s);
    gs_comm_allgather_pieces(s->examples.at, s->starts, sizeof *s->examples.at);
    gs_comm_allgather_pieces(s->queries.at, s->starts, width * sizeof *s->queries.at);
    if (!b->objective)
        gs_comm_allgather_pieces(s->marks.at, s->starts, sizeof *s->marks.at);
    return pull_projections(s, err);
}

struct gs_kge_queries gs_kge_sweep_run(const struct gs_kge_sweep *s, uint64_t first, uint64_t end,
                                       float *scores)
{
    const struct gs_kge_model *m = s->batch.tables->model;
    const struct gs_kge_example *e = &s->examples.at[first];
    struct gs_kge_queries q = { s->queries.at + first * m->query_width, end - first, NULL, scores,
                                GS_KGE_STRIDE };

    if (m->kind == GS_TRANSR) {
        q.projection = gs_kge_list_row(&s->projections, e->relation_entry);
        q.count = 1;
        while (first + q.count < end && e[q.count].relation == e->relation)
            q.count++;
    }
    return q;
}

void gs_kge_sweep_score(const struct gs_kge_sweep *s, struct gs_kge_scorer *scorer, uint64_t first,
                        uint64_t end, float *scores)
{
    while (first < end) {
        const struct gs_kge_queries q = gs_kge_sweep_run(s, first, end, scores);

        gs_kge_score(scorer, &q);
        first += q.count;
        scores += q.count * GS_KGE_STRIDE;
    }
}
