/* Spares steps the entries that nothing reads. A transformer that classifies by one token, for
 * example, needs only that token's rows from its last layer, except for the keys and values.
 *
 * From the last step to the first, each storage learns what its readers read. If that is at most
 * half, its writer is cropped, and then itself reads less. */
#include <string.h>

#include "nn/plan.h"

static const struct gs_crop everything = { 1, 0, 1 };

/* The narrowest crop of this period that includes v. */
static struct gs_crop crop_round(const struct gs_value *v, size_t period)
{
    struct gs_crop crop = { period, v->offset % period, 1 };

    for (size_t d = 0; d < v->rank; d++) {
        if (v->dims[d] == 0)
            return everything;
        if (v->strides[d] % period)
            crop.count += (v->dims[d] - 1) * v->strides[d];
    }
    return crop.first + crop.count <= period ? crop : everything;
}

/* The period is the size of the storage or one of v's strides. */
static struct gs_crop best_crop(const struct gs_value *v, size_t size)
{
    struct gs_crop best = crop_round(v, size);

    for (size_t d = 0; d < v->rank; d++)
        if (v->strides[d] && size % v->strides[d] == 0) {
            const struct gs_crop crop = crop_round(v, v->strides[d]);

            best = crop.count * best.period < best.count * crop.period ? crop : best;
        }
    return best;
}

static void note_reader(const struct gs_plan *p, const struct gs_value *v)
{
    struct gs_storage *s = gs_plan_storage(p, v);

    if (!v->storage || !s->writers)
        return;
    if (!s->read.period) {
        s->read = best_crop(v, s->size);
        return;
    }

    const struct gs_crop old = s->read, more = crop_round(v, old.period);
    const size_t first = gs_min(old.first, more.first),
                 end = gs_max(old.first + old.count, more.first + more.count);

    s->read =
        more.period == old.period ? (struct gs_crop){ old.period, first, end - first } : everything;
}

static void note_inputs(const struct gs_plan *p, const struct gs_step *s)
{
    for (size_t i = 0; i < GS_STEP_INPUTS; i++)
        note_reader(p, &s->x[i]);
}

/* The plan's arrays may move, so this works on copies. */
static void try_to_crop(struct gs_plan *p, uint32_t number)
{
    struct gs_step s = p->steps.at[number];
    struct gs_storage y = *gs_plan_storage(p, s.y);
    const uint32_t end = p->n_steps;

    if (!s.type->crop || s.updates || gs_plan_storage(p, &s.y[1])->readers || y.writers != 1 ||
        gs_value_places(s.y) != y.size || !y.read.period || 2 * y.read.count > y.read.period ||
        !s.type->crop(p, &s, y.read) || p->failed)
        return;
    y.size = y.size / y.read.period * y.read.count;
    y.cropped = true;
    *gs_plan_storage(p, s.y) = y;
    p->steps.at[number] = s;
    if (p->n_steps > end)
        note_inputs(p, &p->steps.at[end]);
}

/* Each step from `first` on moves before the one that it prepares. They came in reverse order. */
static int place_new_steps(struct gs_plan *p, uint32_t first, struct gs_err *err)
{
    struct gs_step *steps = p->steps.at;
    const size_t count = p->n_steps - first;
    struct gs_step *added = gs_alloc(count, sizeof *added, err);

    if (!added)
        return -1;
    memcpy(added, steps + first, count * sizeof *added);
    for (size_t from = first, to = p->n_steps, next = 0; next < count;) {
        steps[--to] = steps[--from];
        if (steps[to].x->storage == added[next].y->storage)
            steps[--to] = added[next++];
    }
    free(added);
    return 0;
}

int gs_plan_crop(struct gs_plan *p, struct gs_err *err)
{
    const uint32_t count = p->n_steps;

    note_reader(p, &p->output);
    for (uint32_t i = count; i-- > 0 && !p->failed;) {
        try_to_crop(p, i);
        note_inputs(p, &p->steps.at[i]);
    }
    if (p->failed)
        return -1;
    for (struct gs_step *s = p->steps.at; s < p->steps.at + p->n_steps; s++)
        for (struct gs_value *x = s->x; x < s->x + GS_STEP_INPUTS; x++)
            if (gs_plan_storage(p, x)->cropped)
                *x = gs_value_within(*x, gs_plan_storage(p, x)->read);
    return p->n_steps > count ? place_new_steps(p, count, err) : 0;
}
