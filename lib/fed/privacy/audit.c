#include "fed/privacy/audit.h"

#include <math.h>
#include <string.h>

#include "base/sort.h"
#include "kernel/kernel.h"

/* Put the rows of the embedding in order of falling norm, then of rising id. */
static void rank_rows(uint64_t *ranking, const struct gs_tensor *table, const float *rows)
{
    for (uint64_t id = 0; id < table->shape[0]; id++) {
        float norm =
            (float)sqrt(gs_kernel.moments(rows + id * table->shape[1], table->shape[1]).squares);
        uint32_t bits;

        memcpy(&bits, &norm, sizeof bits);
        ranking[id] = (uint64_t)~bits << 32 | id;
    }
    qsort(ranking, table->shape[0], sizeof *ranking, gs_compare_u64);
}

int gs_audit_extraction(struct gs_auditor *a, const struct gs_audit_settings *s,
                        struct gs_walk walk, struct gs_worker *w, const float *update,
                        struct gs_extraction *result, struct gs_err *err)
{
    const struct gs_tensor *table = &walk.net->params.tensors.at[0];
    const struct gs_net_input *batch = &w->batch.input;
    uint64_t rows = table->shape[0], cells = 0, tokens = 0, found = 0, distinct = 0, rare = 0;
    int more;

    if (!(update = gs_on_host(&a->table, update + table->offset, gs_tensor_floats(table), err)) ||
        gs_reserve(&a->uses, rows, err) < 0 || gs_reserve(&a->ranking, rows, err) < 0)
        return -1;
    memset(a->uses.at, 0, rows * sizeof *a->uses.at);
    while ((more = gs_walk_next(&walk, w, err)) > 0) {
        cells += (uint64_t)batch->samples * batch->steps;
        for (uint32_t r = 0; r < batch->rows; r++) {
            a->uses.at[(size_t)w->batch.x.at[r]] += w->batch.x.at[r] > 0;
            tokens += w->batch.x.at[r] > 0;
        }
    }
    rank_rows(a->ranking.at, table, update);
    for (uint64_t i = 0; i < gs_min(cells, rows); i++) {
        uint32_t id = (uint32_t)a->ranking.at[i];

        found += a->uses.at[id];
        distinct += a->uses.at[id] > 0;
        rare += a->uses.at[id] > 0 && id > s->word_rank;
    }
    result->overlap = tokens ? (double)found / (double)tokens : 0;
    result->rare = distinct ? (double)rare / (double)distinct : 0;
    return more;
}

int gs_audit_leakage(struct gs_auditor *a, const struct gs_audit_settings *s, struct gs_walk walk,
                     struct gs_worker *w, const float *model, const float *update, double weight,
                     float *const spare[2], double *leakage, struct gs_err *err)
{
    const struct gs_net *net = walk.net;
    size_t bytes = net->params.size * sizeof *model;
    float *attacked = spare[0];
    double tiny = exp(-s->leakage_bound), largest = 1;
    int more;

    if (!a->attacker.moments &&
        gs_optimizer_init(&a->attacker, &s->attacker.rule, &net->params, err) < 0)
        return -1;
    gs_optimizer_reset(&a->attacker);
    gs_copy(attacked, model, bytes);
    gs_copy(spare[1], update, bytes);
    gs_optimizer_step(&a->attacker, attacked, spare[1], weight, s->attacker.rate, NULL);
    walk.dropout = false;
    while ((more = gs_walk_next(&walk, w, err)) > 0) {
        if (!w->batch.scored)
            continue;
        if (gs_fed_batch_score(&w->batch, net, &w->runner, model, err) < 0 ||
            gs_fed_batch_score(&w->batch, net, &w->other_runner, attacked, err) < 0)
            return -1;
        for (size_t row = 0; row < w->batch.input.outputs; row++) {
            if (w->batch.targets.at[row] == GS_UNSCORED)
                continue;

            double before = -w->runner.losses[row];
            double after = -w->other_runner.losses[row];
            /* Rounding can make a token certain. The divisor must not then change sign. */
            double ratio = fmin((before + tiny) / fmin(after + tiny, -tiny), 1 / tiny);

            largest = fmax(largest, s->weighted ? ratio * exp(fmax(before, after)) : ratio);
        }
    }
    *leakage = log(largest);
    return more;
}

void gs_auditor_free(struct gs_auditor *a)
{
    GS_FREE(a->ranking.at, a->uses.at, a->table.at);
    gs_optimizer_free(&a->attacker);
}
