#include "kge/train/average.h"

#include <math.h>

#include "tensor/elementwise.h"

enum { PACE = 4 };

int gs_kge_average_init(struct gs_kge_average *a, const struct gs_kge_tables *model,
                        const struct gs_kge_streams *streams, bool wanted, uint64_t interval,
                        struct gs_err *err)
{
    *a = (struct gs_kge_average){ wanted ? model : NULL, *model, streams, .interval = interval };
    for (int id = 0; wanted && id < GS_EMBEDDINGS; id++)
        a->iterate.at[id].values = NULL;
    for (int id = 0; wanted && id < GS_EMBEDDINGS && model->at[id].width; id++) {
        struct gs_embedding *x = &a->iterate.at[id];

        if (!(x->values = gs_buffer_alloc(x->count, x->width * sizeof(float), err)))
            return -1;
    }
    return 0;
}

void gs_kge_average_free(struct gs_kge_average *a)
{
    for (int id = 0; a->mean && id < GS_EMBEDDINGS; id++)
        gs_buffer_free(a->iterate.at[id].values);
}

int gs_kge_average_register(struct gs_kge_average *a, struct gs_state *state, struct gs_err *err)
{
    if (!a->mean)
        return 0;
    for (enum gs_embedding_id id = 0; id < GS_EMBEDDINGS && a->mean->at[id].width; id++) {
        struct gs_array x = gs_kge_table_array(a->mean, id);

        x.role = GS_PROGRESS;
        x.data = a->iterate.at[id].values;
        if (gs_state_add_array(state, "gs.iterate.", x, err) < 0)
            return -1;
    }
    return gs_state_add_scalars(state, "gs.kge.",
                                &(struct gs_scalar){ "averaged", GS_I64, &a->updated }, 1, err);
}

void gs_kge_average_restart(struct gs_kge_average *a)
{
    for (int id = 0; a->mean && id < GS_EMBEDDINGS && a->mean->at[id].width; id++) {
        const struct gs_embedding *m = &a->mean->at[id];

        gs_copy(a->iterate.at[id].values, m->values, m->count * m->width * sizeof(float));
    }
    a->updated = 0;
}

uint64_t gs_kge_average_due(const struct gs_kge_average *a, uint64_t done)
{
    return a->mean
               ? gs_min((done / a->interval + 1) * a->interval, gs_kge_epoch_end(a->streams, done))
               : UINT64_MAX;
}

/* The first updates only copy the iterate, so more of them leave no trace. */
void gs_kge_average_update(struct gs_kge_average *a, uint64_t done)
{
    const bool early = done <= PACE * a->interval;
    const float share =
        early ? 1 : (float)fmin(1, PACE * (double)(done - a->updated) / (double)done);

    if (!early && done != gs_kge_average_due(a, done - 1))
        return;
    for (int id = 0; a->mean && id < GS_EMBEDDINGS && a->mean->at[id].width; id++) {
        const struct gs_embedding *m = &a->mean->at[id];

        GS_RUN(gs_axpby, m->count, m->width, m->values, 1 - share, share, m->values,
               a->iterate.at[id].values);
    }
    a->updated = done;
}
