/* PyTorch's SGD:  g += decay w;  m = momentum m + (1 - dampening) g;  w -= rate m */
#include "nn/optimizers/update.h"

static void apply(const struct gs_update *u)
{
    /* Plain descent is linear in the gradient, which spares a pass over it. */
    const bool plain = gs_rule_is_plain_descent(u->rule);

    gs_update_mix(u, plain ? 1 : u->scale, u->g, u->rule->decay, u->w);
    gs_update_mix(u, 1, u->w, -u->rate * (plain ? u->scale : 1),
                  gs_update_momentum(u, 1 - u->rule->dampening));
}

const struct gs_optimizer_type gs_sgd = { "sgd", GS_MOMENTUM_SETTINGS " dampening", apply,
                                          .server_rate = 1, .client_rate = 0.1 };
