/* Decides how each gradient is written, and places all values and gradients in one arena. Time
 * counts the steps forward from 1, then the loss, then the steps backward. Two blocks may overlap
 * if their times do not. */
#include <string.h>

#include "nn/plan.h"

struct schedule {
    struct gs_plan *plan;
    struct gs_extent **blocks; /* those of the arena, by their first use */
    size_t count;
};

static struct gs_storage *storage_of(const struct schedule *m, const struct gs_value *v)
{
    return gs_plan_storage(m->plan, v);
}

static void use(struct schedule *m, const struct gs_storage *s, struct gs_extent *b, uint32_t time)
{
    if (!b->first && s->source == GS_FROM_NODE)
        m->blocks[m->count++] = b;
    if (!b->first)
        *b = (struct gs_extent){ b->offset, s->size, .first = time };
    b->last = (uint32_t)gs_max(b->last, time);
}

/* The first to write a gradient overwrites it if it can, and the others add to it. */
static void plan_backward(struct schedule *m, struct gs_step *s, uint32_t time)
{
    struct gs_storage *y = storage_of(m, s->y);

    if (!y->gradient.first)
        return;
    use(m, y, &y->gradient, time);
    for (size_t i = GS_STEP_INPUTS; i-- > 0;) {
        struct gs_storage *x = storage_of(m, &s->x[i]);
        const size_t count = gs_value_places(&s->x[i]);

        if (!x->needs_gradient || s->detached & GS_X(i))
            continue;
        s->writes[i] = x->gradient.first ? s->type->adds ? GS_ACCUMULATE : GS_VIA_SPARE
                       : s->type->scatters || count < x->size ? GS_ZERO_FIRST
                                                              : GS_OVERWRITE;
        use(m, x, &x->gradient, time);
        if (s->writes[i] == GS_VIA_SPARE)
            use(m, &(struct gs_storage){ .size = count }, &s->spares[i], time);
        if (s->looks_up && x->readers == 1) { /* the optimiser needs the indices */
            s->writes[i] = GS_ZERO_ROWS;
            use(m, storage_of(m, &s->x[1]), &storage_of(m, &s->x[1])->values, UINT32_MAX);
        }
    }
    for (size_t i = 0; i < GS_STEP_INPUTS + GS_STEP_OUTPUTS; i++) {
        struct gs_storage *kept =
            storage_of(m, i < GS_STEP_INPUTS ? &s->x[i] : &s->y[i - GS_STEP_INPUTS]);

        if (s->keeps & GS_X(i))
            use(m, kept, &kept->values, time);
    }
}

/* Let `next` take the place of `old`, if one starts when the other ends. This spares the cache. */
static void reuse(struct gs_extent *old, struct gs_extent *next)
{
    if (next->first && old->last == next->first) {
        next->host = old->host ? old->host : old;
        next->host->last = next->last;
    }
}

static bool works_in_place(const struct schedule *m, const struct gs_step *s)
{
    const struct gs_storage *x = storage_of(m, s->x), *y = storage_of(m, s->y);

    for (size_t i = 1; i < GS_STEP_INPUTS; i++)
        if (s->x[i].storage == s->x->storage)
            return false;
    return s->type->in_place && x->source == GS_FROM_NODE && gs_value_same_layout(s->x, s->y) &&
           x->size == y->size && gs_plan_is_whole(m->plan, s->x);
}

/* First fit. `live` has the blocks that are still in use, by rising offset. */
static void place(const struct schedule *m, struct gs_extent **live)
{
    enum { LINE = GS_ALIGNMENT / sizeof(float) };

    for (size_t i = 0, n_live = 0; i < m->count; i++) {
        struct gs_extent *b = m->blocks[i];
        size_t kept = 0, at = 0;

        if (b->host) {
            b->offset = b->host->offset;
            continue;
        }
        for (size_t j = 0; j < n_live; j++)
            if (live[j]->last >= b->first)
                live[kept++] = live[j];
        b->size = gs_ceil_div(b->size, LINE) * LINE;
        for (; at < kept && b->offset + b->size > live[at]->offset; at++)
            b->offset = live[at]->offset + live[at]->size;
        for (n_live = kept + 1; kept > at; kept--)
            live[kept] = live[kept - 1];
        live[at] = b;
        m->plan->arena_size = gs_max(m->plan->arena_size, b->offset + b->size);
    }
}

int gs_plan_memory(struct gs_plan *p, struct gs_err *err)
{
    const size_t most = 2 * (size_t)p->n_storages + GS_STEP_INPUTS * (size_t)p->n_steps;
    const uint32_t n = p->n_steps;
    struct schedule m = { p, gs_alloc(2 * most, sizeof(struct gs_extent *), err), 0 };
    struct gs_storage *output = storage_of(&m, &p->output);
    struct gs_step *steps = p->steps.at;

    if (!m.blocks)
        return -1;
    for (uint32_t i = 0; i < n; i++)
        for (size_t v = 0; v < GS_STEP_INPUTS + GS_STEP_OUTPUTS; v++) {
            struct gs_storage *s = storage_of(
                &m, v < GS_STEP_INPUTS ? &steps[i].x[v] : &steps[i].y[v - GS_STEP_INPUTS]);

            use(&m, s, &s->values, i + 1);
        }
    use(&m, output, &output->values, n + 1);
    if (p->batch.training)
        use(&m, output, &output->gradient, n + 1);
    for (uint32_t i = n; i-- > 0;)
        plan_backward(&m, &steps[i], 2 * n + 1 - i);
    for (uint32_t i = 0; i < n; i++)
        if (works_in_place(&m, &steps[i]))
            reuse(&storage_of(&m, steps[i].x)->values, &storage_of(&m, steps[i].y)->values);
    for (uint32_t i = n; i-- > 0;)
        if (steps[i].writes[0] == GS_OVERWRITE && works_in_place(&m, &steps[i]))
            reuse(&storage_of(&m, steps[i].y)->gradient, &storage_of(&m, steps[i].x)->gradient);
    place(&m, m.blocks + most);
    free(m.blocks);
    return 0;
}
