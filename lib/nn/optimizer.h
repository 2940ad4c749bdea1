/* The optimisers of FLUTE and of Reddi et al., over flat weights. fedround(1) gives the rules. */
#ifndef GS_NN_OPTIMIZER_H
#define GS_NN_OPTIMIZER_H

#include "nn/params.h"

#define GS_RULES "sgd|adam|adamax|adamw|lamb|larssgd|lars|fedadam|fedyogi|fedadagrad"
enum gs_rule_type {
    GS_SGD,
    GS_ADAM,
    GS_ADAMAX,
    GS_ADAMW,
    GS_LAMB,
    GS_LARS_SGD,
    GS_LARS,
    GS_FED_ADAM,
    GS_FED_YOGI,
    GS_FED_ADAGRAD
};

struct gs_rule {
    uint32_t type;
    double decay, momentum, dampening, beta1, beta2, epsilon;
    bool nesterov, amsgrad, correct_bias;
};

/* From a word such as "sgd:momentum=0.9". */
GS_MUST_USE int gs_rule_parse(struct gs_rule *rule, const char *text, struct gs_err *err);

struct gs_optimizer {
    struct gs_rule rule;
    const struct gs_params *layout;
    uint64_t steps;
    uint32_t n_moments;
    float *moments; /* [n_moments][layout->size] */
};

/* Keeps `layout`. Free the optimiser even after failure. */
GS_MUST_USE int gs_optimizer_init(struct gs_optimizer *o, const struct gs_rule *rule,
                                  const struct gs_params *layout, struct gs_err *err);

/* Forget every step. */
void gs_optimizer_reset(struct gs_optimizer *o);

/* Take the state of another with the same rule and layout. */
void gs_optimizer_copy(struct gs_optimizer *o, const struct gs_optimizer *from);

/* Add the state to what checkpoints hold, under names that start with `prefix`. */
GS_MUST_USE int gs_optimizer_register(struct gs_optimizer *o, struct gs_state *state,
                                      const char *prefix, struct gs_err *err);

/* One step along `scale` times `gradients`, which it uses up. Tensor i stays as it is if
 * frozen[i]; `frozen` may be NULL. Runs on the calling thread. */
void gs_optimizer_step(struct gs_optimizer *o, float *weights, float *gradients, double scale,
                       double rate, const bool *frozen);

void gs_optimizer_free(struct gs_optimizer *o);

#endif
