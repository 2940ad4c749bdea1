#include "gnn/loader.h"

int gs_loader_start(struct gs_gnn_loader *l, struct gs_gnn_objective *objective, struct gs_run *run,
                    struct gs_err *err)
{
    if (!(l->windows = gs_zalloc(2, sizeof *l->windows, err)))
        return -1;
    l->objective = objective;
    l->run = run;
    l->length = 1;
    l->current = l->windows;
    l->next = l->windows + 1;
    return 0;
}

static int draw_on_device(struct gs_gnn_loader *l, struct gs_gnn_minibatch *m, uint32_t *inputs,
                          struct gs_err *err)
{
    const struct gs_gnn_objective *o = l->objective;

    if (gs_batches_get(&l->batches, l->run->done, &m->batch, err) < 0)
        return -1;
    for (enum gs_view_role role = 0; role < o->n_views; role++)
        if (gs_resident_draw(&l->resident, &m->samples[role], &o->views[role],
                             gs_batch_start(&m->batch, role, o->seed),
                             role == GS_ORIGINAL ? inputs : NULL, err) < 0)
            return -1;
    return 0;
}

static int read_stream(struct gs_gnn_loader *l, struct gs_gnn_window *w, struct gs_err *err)
{
    struct gs_gnn_objective *o = l->objective;
    struct gs_gnn_minibatch *m = w->steps;

    if (gs_replay_batch(&l->replay, &l->batches, w->first, &m->batch, err) < 0)
        return gs_run_starved(l->run, err);
    for (enum gs_view_role role = 0; role < o->n_views; role++)
        if (gs_replay_sample(&l->replay, &m->batch, &m->samples[role], role, &o->views[role], err) <
            0)
            return -1;
    return 0;
}

static int sample(struct gs_gnn_loader *l, struct gs_gnn_window *w, struct gs_err *err)
{
    struct gs_gnn_objective *o = l->objective;
    struct gs_sample_job jobs[GS_LONGEST_WINDOW * GS_VIEWS];
    size_t count = 0;

    for (uint64_t step = w->first; step < w->end; step++) {
        struct gs_gnn_minibatch *m = &w->steps[step - w->first];

        if (gs_batches_get(&l->batches, step, &m->batch, err) < 0)
            return -1;
        const struct gs_restriction hidden =
            gs_batch_restriction(&m->batch, o->views->graph->types);

        for (enum gs_view_role role = 0; role < o->n_views; role++) {
            if (gs_view_restrict(&o->views[role], &hidden, err) < 0)
                return -1;
            jobs[count++] = (struct gs_sample_job){ &m->samples[role], &o->views[role],
                                                    gs_batch_start(&m->batch, role, o->seed) };
        }
    }
    return gs_samples_draw(&l->sampler, jobs, count, err);
}

static int draw(struct gs_gnn_loader *l, struct gs_gnn_window *w, uint64_t first,
                struct gs_err *err)
{
    const uint64_t left = l->batches.per_epoch - first % l->batches.per_epoch;

    w->first = first;
    w->end = first + gs_ceil_div(left, gs_ceil_div(left, l->length));
    if ((l->replay.graph ? read_stream(l, w, err) : sample(l, w, err)) < 0)
        return -1;
    for (struct gs_gnn_minibatch *m = w->steps; m < w->steps + (w->end - first); m++)
        if (gs_sample_inputs(&l->sampler, &m->samples[GS_ORIGINAL], &m->inputs, err) < 0)
            return -1;
    return gs_gnn_objective_request(l->objective, w->steps, w->end - first, w->fetches, err);
}

/* Collective. From the size of this window, choose a length at which one takes a small part of what
 * each rank holds anyway. */
static void choose_length(struct gs_gnn_loader *l, const struct gs_gnn_window *w)
{
    enum { PART = 6, LEAST = 1 << 20, MOST = 64 << 20 };
    const struct gs_gnn_inputs *in = &l->objective->engine.inputs;
    const struct gs_graph *own = &l->sampler.graph->own;
    uint64_t held = own->offsets[own->nodes] * sizeof *own->sources, size = 1;

    for (size_t type = 0; type < in->net->n_types; type++) {
        const struct gs_features *f = &in->features[type];

        held += f->table ? f->nodes->count * gs_row_size(&f->rows) : 0;
        size += gs_fetch_size(&w->fetches[type]);
    }
    for (const struct gs_gnn_minibatch *m = w->steps; m < w->steps + (w->end - w->first); m++)
        for (size_t view = 0; view < l->objective->n_views; view++)
            size += gs_gnn_sample_size(&m->samples[view]);
    const uint64_t fitting = gs_min(gs_max(held / PART, LEAST), MOST) * (w->end - w->first) / size;
    uint64_t shortfall = GS_LONGEST_WINDOW - gs_min(gs_max(fitting, 1), GS_LONGEST_WINDOW);

    gs_comm_max_counts(&shortfall, 1);
    l->length = GS_LONGEST_WINDOW - shortfall;
}

static struct gs_gnn_minibatch *take(const struct gs_gnn_loader *l, struct gs_gnn_window *w,
                                     uint64_t step)
{
    if (step < w->first || step >= w->end)
        return NULL;
    for (size_t type = 0; type < l->objective->engine.net->n_types; type++)
        gs_fetch_wait(&w->fetches[type]);
    return &w->steps[step - w->first];
}

struct gs_gnn_minibatch *gs_loader_get(struct gs_gnn_loader *l, uint32_t *inputs,
                                       struct gs_err *err)
{
    const uint64_t step = l->run->done;
    struct gs_gnn_window *w = l->current;

    if (l->objective->engine.net->graph->resident)
        return draw_on_device(l, w->steps, inputs, err) < 0 ? NULL : w->steps;
    if (step < w->end)
        return take(l, w, step);
    const bool drawn = step < l->next->end;

    if (drawn) {
        l->current = l->next;
        l->next = w;
        w = l->current;
    } else if (draw(l, w, step, err) < 0) {
        return NULL;
    }
    /* A stream is not read ahead. Each step of links hides its own from the views. */
    if (gs_ranks() > 1 && !l->replay.graph && w->end % l->batches.per_epoch > 0) {
        if (!drawn && !w->steps->batch.links)
            choose_length(l, w);
        if (draw(l, l->next, w->end, err) < 0)
            return NULL;
    }
    return take(l, w, step);
}

struct gs_gnn_minibatch *gs_loader_peek(struct gs_gnn_loader *l)
{
    const uint64_t step = l->run->done + 1;

    return take(l, step < l->current->end ? l->current : l->next, step);
}

void gs_loader_free(struct gs_gnn_loader *l)
{
    for (struct gs_gnn_window *w = l->windows; w && w < l->windows + 2; w++) {
        for (size_t type = 0; type < GS_MAX_TYPES; type++)
            gs_fetch_free(&w->fetches[type]);
        for (size_t i = 0; i < GS_LONGEST_WINDOW; i++)
            gs_gnn_minibatch_free(&w->steps[i]);
    }
    free(l->windows);
    gs_replay_close(&l->replay);
    gs_resident_free(&l->resident);
    gs_sampler_free(&l->sampler);
    gs_batches_free(&l->batches);
}
