/* A run's copy of the weights that validated best. */
#include "run/run.h"

#include "tensor/buffer.h"

#define BEST_PREFIX "gs.best."

int gs_run_add_best(struct gs_run *run, struct gs_err *err)
{
    for (size_t i = 0, count = run->state.count; i < count; i++) {
        struct gs_array a = run->state.arrays.at[i];

        if (!(a.role & GS_IN_MODELS))
            continue;
        if (a.role == GS_WEIGHTS && !(a.data = gs_alloc(gs_tensor_size(&a.tensor), 1, err)))
            return -1;
        if (gs_state_add_array(&run->best, "", a, err) < 0) {
            free(a.role == GS_WEIGHTS ? a.data : NULL);
            return -1;
        }
        if (a.role != GS_WEIGHTS)
            continue;
        a.role = GS_PROGRESS;
        if (gs_state_add_array(&run->state, BEST_PREFIX, a, err) < 0)
            return -1;
    }
    return 0;
}

/* The two states have the same weights in the same order, among other arrays. */
static void copy_weights(const struct gs_state *to, const struct gs_state *from)
{
    const struct gs_array *copy = to->arrays.at;

    for (const struct gs_array *a = from->arrays.at; a < from->arrays.at + from->count; a++) {
        if (a->role != GS_WEIGHTS)
            continue;
        while (copy->role != GS_WEIGHTS)
            copy++;
        gs_copy(copy++->data, a->data, gs_tensor_size(&a->tensor));
    }
}

int gs_run_validated(struct gs_run *run, double score, double loss, bool *improved,
                     struct gs_err *err)
{
    gs_plateau_add(&run->plateau, run->done, score, loss);
    if (!(*improved = score > run->best_score))
        return 0;
    if (!run->best.count && gs_run_add_best(run, err) < 0)
        return -1;
    run->best_score = score;
    copy_weights(&run->best, &run->state);
    return 0;
}

bool gs_run_keeps_best(const struct gs_run *run)
{
    return run->params->keep == GS_KEEP_BEST && run->best.count;
}

void gs_run_recall(struct gs_run *run)
{
    if (gs_run_keeps_best(run))
        copy_weights(&run->state, &run->best);
}

void gs_run_free_best(struct gs_run *run)
{
    for (size_t i = 0; i < run->best.count; i++)
        if (run->best.arrays.at[i].role == GS_WEIGHTS)
            free(run->best.arrays.at[i].data);
    gs_state_free(&run->best);
}
