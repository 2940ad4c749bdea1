#include "nn/workspace.h"

#include "tensor/elementwise.h"

static bool fits(const struct gs_net *net, const struct gs_plan *p, const struct gs_net_input *b)
{
    const struct gs_net_input *own = &p->batch;

    return p->ready && own->rows == b->rows && own->outputs == b->outputs &&
           (net->packs_tokens || own->steps == b->steps) && own->training == b->training &&
           own->dropout == b->dropout && own->fixed_statistics == b->fixed_statistics;
}

static int find_plan(const struct gs_net *net, struct gs_workspace *w, const struct gs_net_input *b,
                     struct gs_err *err)
{
    for (w->plan = w->plans; w->plan < w->plans + GS_COUNT(w->plans); w->plan++)
        if (fits(net, w->plan, b))
            return 0;
    gs_plan_free(w->plan = &w->plans[w->planned++ % GS_COUNT(w->plans)]);
    if (gs_net_plan(net, w->plan, b, err) < 0)
        return -1;
    for (struct gs_storage *s = w->plan->storages.at;
         s <= w->plan->storages.at + w->plan->n_storages; s++) {
        if (s->known && !s->readers) {
            free(s->owned);
            s->known = s->owned = NULL;
        }
        if (s->known && !(s->uploaded = gs_on_backend(&s->copy, s->known, s->size, err)))
            return -1;
    }
    w->plan->ready = true;
    return 0;
}

static float *values_at(const struct gs_workspace *w, const struct gs_value *v)
{
    const struct gs_storage *s = gs_plan_storage(w->plan, v);
    const float *const bases[] = { [GS_FROM_NODE] = w->arena.at,
                                   [GS_FROM_BATCH] = w->batch->x,
                                   [GS_FROM_PICKS] = w->batch->picks,
                                   [GS_FROM_WEIGHTS] = w->weights,
                                   [GS_FROM_CONSTANT] = s->uploaded };

    return v->storage ? (float *)bases[s->source] + s->values.offset + v->offset : NULL;
}

static float *gradient_at(const struct gs_workspace *w, const struct gs_value *v, float *gradients)
{
    const struct gs_storage *s = gs_plan_storage(w->plan, v);

    return (s->source == GS_FROM_WEIGHTS ? gradients : w->arena.at) + s->gradient.offset +
           v->offset;
}

static struct gs_addresses addresses_of(const struct gs_workspace *w, const struct gs_step *s)
{
    struct gs_addresses at = { .batch = w->batch,
                               .precision =
                                   w->batch->training ? w->plan->net->precision : GS_FLOAT32 };

    for (size_t i = 0; i < GS_STEP_INPUTS; i++)
        at.x[i] = values_at(w, &s->x[i]);
    for (size_t i = 0; i < GS_STEP_OUTPUTS; i++)
        at.y[i] = values_at(w, &s->y[i]);
    return at;
}

int gs_net_forward(const struct gs_net *net, struct gs_workspace *w, const float *weights,
                   const struct gs_net_input *batch, struct gs_err *err)
{
    if (find_plan(net, w, batch, err) < 0 ||
        gs_buffer_reserve_replicas(&w->arena, w->plan->arena_size, w->replicas, err) < 0)
        return -1;
    w->batch = batch;
    w->weights = weights;
    for (const struct gs_step *s = w->plan->steps.at; s < w->plan->steps.at + w->plan->n_steps;
         s++) {
        const struct gs_addresses at = addresses_of(w, s);

        s->type->forward(s, &at);
    }
    w->logits = values_at(w, &w->plan->output);
    w->dlogits = batch->training ? gradient_at(w, &w->plan->output, NULL) : NULL;
    return 0;
}

static void zero_rows(const struct gs_workspace *w, const struct gs_step *s, float *gradients,
                      struct gs_lookups *lookups)
{
    const struct gs_lookup lookup = { gs_plan_storage(w->plan, s->x)->gradient.offset,
                                      s->x->dims[0], gs_value_span(s->x, 1, s->x->rank),
                                      gs_value_count(&s->x[1]), values_at(w, &s->x[1]) };
    struct gs_lookup *at = lookups->at + lookups->count++;

    for (; at > lookups->at && at[-1].offset > lookup.offset; at--)
        *at = at[-1];
    *at = lookup;
    GS_RUN(gs_zero_lookup, gradients, lookup);
}

static void step_backward(const struct gs_workspace *w, const struct gs_step *s, float *gradients,
                          struct gs_lookups *lookups)
{
    struct gs_addresses at = addresses_of(w, s);
    bool needed = false;

    for (size_t i = 0; i < GS_STEP_INPUTS; i++) {
        if (s->writes[i] == GS_NO_DX)
            continue;
        at.dx[i] = s->writes[i] == GS_VIA_SPARE ? w->arena.at + s->spares[i].offset
                                                : gradient_at(w, &s->x[i], gradients);
        at.add[i] = s->writes[i] != GS_OVERWRITE && s->writes[i] != GS_VIA_SPARE;
        if (s->writes[i] == GS_ZERO_ROWS && lookups && lookups->count < GS_COUNT(lookups->at))
            zero_rows(w, s, gradients, lookups);
        else if (s->writes[i] == GS_ZERO_ROWS || s->writes[i] == GS_ZERO_FIRST)
            gs_zero(at.dx[i] - s->x[i].offset,
                    gs_plan_storage(w->plan, &s->x[i])->size * sizeof(float));
        needed = true;
    }
    if (!needed)
        return;
    at.dy = gradient_at(w, s->y, gradients);
    s->type->backward(s, &at);
    for (size_t i = 0; i < GS_STEP_INPUTS; i++)
        if (s->writes[i] == GS_VIA_SPARE) {
            float *dx = gradient_at(w, &s->x[i], gradients);

            GS_RUN(gs_axpby, 1, gs_value_count(&s->x[i]), dx, 1, 1, dx, at.dx[i]);
        }
}

void gs_net_backward(struct gs_workspace *w, float *gradients, struct gs_lookups *lookups)
{
    const struct gs_plan *p = w->plan;

    for (const struct gs_storage *s = p->storages.at; s <= p->storages.at + p->n_storages; s++)
        if (s->source == GS_FROM_WEIGHTS && !s->gradient.first)
            gs_zero(gradients + s->gradient.offset, s->size * sizeof *gradients);
    for (uint32_t i = p->n_steps; i-- > 0;)
        step_backward(w, &p->steps.at[i], gradients, lookups);
}

void gs_workspace_free(struct gs_workspace *w)
{
    for (size_t i = 0; i < GS_COUNT(w->plans); i++)
        gs_plan_free(&w->plans[i]);
    gs_buffer_free(w->arena.at);
}
