/* The optimisers of FLUTE and of Reddi et al., over flat weights. fedround(1) gives the rules. */
#ifndef GS_NN_OPTIMIZER_H
#define GS_NN_OPTIMIZER_H

#include "nn/params.h"

struct gs_update;

/* A row of the table. Each file of optimizers/ defines one, or a close family. */
struct gs_optimizer_type {
    const char *name, *settings;
    void (*apply)(const struct gs_update *u);
    double beta2, epsilon; /* defaults; zero if it has no second moment */
    double server_rate,
        client_rate; /* fedround's defaults, chosen on the validation data of four tasks */
    bool per_tensor; /* it takes the norms of tensors */
};

extern const struct gs_optimizer_type *const gs_optimizer_types[];
extern const struct gs_optimizer_type gs_sgd, gs_adam, gs_adamax, gs_adamw, gs_lamb, gs_lars_sgd,
    gs_lars, gs_fed_adam, gs_fed_yogi, gs_fed_adagrad;

/* An optimiser with its settings. */
struct gs_rule {
    const struct gs_optimizer_type *type;
    double decay, momentum, dampening, beta1, beta2, epsilon;
    bool nesterov, amsgrad, correct_bias;
};

/* From a word such as "sgd:momentum=0.9". */
GS_MUST_USE int gs_rule_parse(struct gs_rule *rule, const char *text, struct gs_err *err);

/* Whether its step is w -= rate g. */
static inline bool gs_rule_is_plain_descent(const struct gs_rule *rule)
{
    return rule->type == &gs_sgd && rule->momentum == 0 && rule->decay == 0;
}

/* How many gradients' worth SGD moves in so many steps, where each gradient is reduced by `pull`
 * times the way so far: Wang et al.'s |a|_1. For other rules, it is that of plain SGD. */
double gs_effective_steps(const struct gs_rule *rule, uint64_t steps, double pull);

struct gs_optimizer {
    struct gs_rule rule;
    const struct gs_params *layout;
    uint64_t steps;
    uint32_t n_moments;
    float *moments; /* a buffer of [n_moments][layout->size] */
};

/* Keeps `layout`. Free the optimiser even after failure. */
GS_MUST_USE int gs_optimizer_init(struct gs_optimizer *o, const struct gs_rule *rule,
                                  const struct gs_params *layout, struct gs_err *err);

/* Likewise with moments for several replicas (tensor/buffer.h), which gs_optimizer_reset zeroes. */
GS_MUST_USE int gs_optimizer_init_replicas(struct gs_optimizer *o, const struct gs_rule *rule,
                                           const struct gs_params *layout, uint32_t replicas,
                                           struct gs_err *err);

/* How many vectors like the weights an optimiser keeps. */
uint32_t gs_rule_moments(const struct gs_rule *rule);

/* Forget every step. */
void gs_optimizer_reset(struct gs_optimizer *o);

/* Take the state of another with the same rule and layout. */
void gs_optimizer_copy(struct gs_optimizer *o, const struct gs_optimizer *from);

/* Add the state to what checkpoints hold, under names that start with `prefix`. */
GS_MUST_USE int gs_optimizer_register(struct gs_optimizer *o, struct gs_state *state,
                                      const char *prefix, struct gs_err *err);

/* One step along `scale` times `gradients`, which it overwrites. Both arrays are buffers, and the
 * gradient is zero between tensors. Tensor i stays as it is if frozen[i]; `frozen` may be NULL. */
void gs_optimizer_step(struct gs_optimizer *o, float *weights, float *gradients, double scale,
                       double rate, const bool *frozen);

void gs_optimizer_free(struct gs_optimizer *o);

#endif
