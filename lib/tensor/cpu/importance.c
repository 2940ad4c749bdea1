#include "tensor/cpu/importance.h"

#include <math.h>

#include "kernel/kernel.h"

int gs_importance_reset(struct gs_importance *w, size_t count, struct gs_err *err)
{
    if (gs_idmap_reset(&w->entities, count, err) < 0 || gs_reserve(&w->first, count, err) < 0 ||
        gs_reserve(&w->next, count, err) < 0 || gs_reserve(&w->log_weights, count, err) < 0)
        return -1;
    w->count = count;
    w->answers = 0;
    for (size_t j = 0; j < count; j++) {
        w->log_weights.at[j] = -INFINITY;
        w->first.at[j] = GS_NO_ID;
    }
    return 0;
}

static void give_weight(struct gs_importance *w, uint32_t j, uint32_t number, float log_weight)
{
    w->log_weights.at[j] = log_weight;
    w->next.at[j] = w->first.at[number];
    w->first.at[number] = j;
}

void gs_importance_add_answer(struct gs_importance *w, uint32_t j, uint32_t entity)
{
    if (gs_idmap_add(&w->entities, entity) == w->answers)
        give_weight(w, j, w->answers++, 0);
}

void gs_importance_add_draw(struct gs_importance *w, uint32_t j, uint32_t entity, float log_weight)
{
    const uint32_t number = gs_idmap_add(&w->entities, entity);

    if (number >= w->answers)
        give_weight(w, j, number, log_weight);
}

static void leave_out(const struct gs_importance *w, float *y, uint32_t entity)
{
    const uint32_t number = gs_idmap_find(&w->entities, entity);

    for (uint32_t j = number == GS_NO_ID ? number : w->first.at[number]; j != GS_NO_ID;
         j = w->next.at[j])
        y[j] = -INFINITY;
}

void gs_importance_apply(const struct gs_importance *w, float *y, const float *scores,
                         const struct gs_triple_example *e, float anchor_score)
{
    gs_kernel.axpby(y, 1, scores, 1, w->log_weights.at, w->count);
    leave_out(w, y, e->answer);
    leave_out(w, y, e->anchor);
    y[w->count] = e->anchor == e->answer ? -INFINITY : anchor_score;
}
