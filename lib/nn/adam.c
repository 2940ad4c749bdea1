#include "nn/adam.h"

#include <math.h>

#include "base/threads.h"

int gs_adam_init(struct gs_adam *a, const struct gs_params *params, double rate, double decay,
                 struct gs_err *err)
{
    *a = (struct gs_adam){
        .rate = rate, .decay = decay, .beta1 = 0.9, .beta2 = 0.999, .epsilon = 1e-8
    };
    a->first = gs_zalloc(params->size, sizeof *a->first, err);
    a->second = a->first ? gs_zalloc(params->size, sizeof *a->second, err) : NULL;
    return a->second ? 0 : -1;
}

int gs_adam_register(struct gs_adam *a, const struct gs_params *params, struct gs_state *state,
                     struct gs_err *err)
{
    if (gs_params_register(params, a->first, state, GS_PROGRESS, "gs.adam.first.", err) < 0 ||
        gs_params_register(params, a->second, state, GS_PROGRESS, "gs.adam.second.", err) < 0)
        return -1;
    return gs_state_add_scalars(state, "gs.adam.",
                                &(struct gs_scalar){ "steps", GS_I64, &a->steps }, 1, err);
}

struct gs_adam_step gs_adam_coefficients(const struct gs_adam *a)
{
    double t = (double)a->steps;

    return (struct gs_adam_step){
        .beta1 = (float)a->beta1,
        .beta2 = (float)a->beta2,
        .rest1 = (float)(1 - a->beta1),
        .rest2 = (float)(1 - a->beta2),
        .epsilon = (float)a->epsilon,
        .decay = (float)a->decay,
        .step = (float)(a->rate / (1 - pow(a->beta1, t))),
        .root_scale = (float)(1 / sqrt(1 - pow(a->beta2, t))),
    };
}

bool gs_adam_update(struct gs_adam *a, struct gs_params *p)
{
    enum { TILE = 1 << 14 };
    _Atomic bool finite = true;

    a->steps++;
    const struct gs_adam_step step = gs_adam_coefficients(a);

    GS_PARALLEL_FOR
    for (uint64_t i = 0; i < p->size; i += TILE) {
        size_t n = gs_min(TILE, p->size - i);

        gs_kernel.adam(p->values + i, a->first + i, a->second + i, p->gradients + i, n, &step);
        if (!gs_kernel.all_finite(p->values + i, n))
            finite = false;
    }
    return finite;
}

void gs_adam_free(struct gs_adam *a)
{
    free(a->first);
    free(a->second);
}
