/* Each client's private model, and its weight alpha in that client's predictions. Under FedBN it
 * has only the tensors of batch norm, which replace the server's. The rank that holds them trains
 * and evaluates the client. */
#ifndef GS_FED_PERSONAL_H
#define GS_FED_PERSONAL_H

#include "fed/client_vectors.h"
#include "nn/net.h"

#define GS_PERSONAL_NAMES "gs.personal.names"

/* Zeroed, there are none. */
struct gs_personal {
    struct gs_client_vectors models; /* each laid out like the network's weights */
    float *alphas;                   /* 0 until the client has trained */
    struct gs_names names;

    const struct gs_params *layout;
    bool *norms; /* NULL; or by tensor, those that the models hold, one after another */
};

/* Allocate a model for each of p->names, which the caller has filled. Keeps `net`. */
GS_MUST_USE int gs_personal_init(struct gs_personal *p, const struct gs_net *net, bool norms_only,
                                 uint32_t owners, struct gs_err *err);

/* Add them to a run's state: with GS_WEIGHTS, to its models too, along with the names. */
GS_MUST_USE int gs_personal_register(struct gs_personal *p, struct gs_state *state,
                                     enum gs_role role, struct gs_err *err);

void gs_personal_free(struct gs_personal *p);

/* The rest are for the client's owner. With `norms`, set `weights` to the server's with the
 * client's own in place, and keep those of `weights` as its own. */
void gs_personal_overlay(const struct gs_personal *p, uint32_t client, float *weights,
                         const float *server);
void gs_personal_keep(const struct gs_personal *p, uint32_t client, const float *weights);

static inline float *gs_personal_model(const struct gs_personal *p, uint32_t client)
{
    return gs_client_vector(&p->models, client);
}

static inline float *gs_personal_alpha(const struct gs_personal *p, uint32_t client)
{
    return p->alphas + client / p->models.owners;
}

#endif
