/* Adam with bias correction and coupled weight decay, as torch.optim.Adam has them. */
#ifndef GS_NN_ADAM_H
#define GS_NN_ADAM_H

#include "kernel/kernel.h"
#include "nn/params.h"

struct gs_adam {
    double rate, decay, beta1, beta2, epsilon;
    uint64_t steps;
    float *first, *second; /* moments, laid out like the parameters */
};

/* With betas of 0.9 and 0.999, and an epsilon of 1e-8. Free it even after failure. */
GS_MUST_USE int gs_adam_init(struct gs_adam *adam, const struct gs_params *params, double rate,
                             double decay, struct gs_err *err);

/* Add the moments and the step count to what checkpoints hold. */
GS_MUST_USE int gs_adam_register(struct gs_adam *adam, const struct gs_params *params,
                                 struct gs_state *state, struct gs_err *err);

/* What the kernel needs for step number adam->steps, counted from 1. */
struct gs_adam_step gs_adam_coefficients(const struct gs_adam *adam);

/* Apply params->gradients. Returns whether every weight is still finite. */
bool gs_adam_update(struct gs_adam *adam, struct gs_params *params);

void gs_adam_free(struct gs_adam *adam);

#endif
