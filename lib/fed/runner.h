/* Runs a network and its loss on batches. */
#ifndef GS_FED_RUNNER_H
#define GS_FED_RUNNER_H

#include "fed/staging.h"
#include "nn/workspace.h"

/* Zeroed, it is ready for one batch at a time; for more, set work.replicas first. */
struct gs_fed_runner {
    struct gs_workspace work;
    struct gs_batch_staging staging;

    /* By row, in the host's memory. */
    float *logits, *losses;
    uint32_t *predictions;

    GS_BUFFER(uint32_t) row_predictions;
    GS_ARRAY(uint32_t) host_predictions;
    GS_BUFFER(float) row_losses;
    GS_ARRAY(float) host_logits, host_losses;
};

/* Add the mean loss over the targets to *loss, and set its gradient. Both are zero if there is no
 * target. The weights, the gradients and the loss are buffers, and `lookups` is as for
 * gs_net_backward. There is a batch for each of the present replicas, and all have one shape. */
GS_MUST_USE int gs_fed_batch_gradient(const struct gs_fed_batch *const *batches, uint32_t count,
                                      const struct gs_net *net, struct gs_fed_runner *r,
                                      const float *weights, float *gradients,
                                      struct gs_lookups *lookups, double *loss, struct gs_err *err);

/* Set the gradient of gs_soft_cross_entropy's sum over the rows, for `targets` in a buffer. */
GS_MUST_USE int gs_fed_batch_distil(const struct gs_fed_batch *b, const struct gs_net *net,
                                    struct gs_fed_runner *r, const float *weights,
                                    const float *targets, float temperature, float *gradients,
                                    struct gs_err *err);

/* Set r->losses and r->predictions, the likeliest classes, for a batch that has a target. The
 * second function also sets r->logits, which the first leaves NULL. Both wait for the back end. */
GS_MUST_USE int gs_fed_batch_predict(const struct gs_fed_batch *b, const struct gs_net *net,
                                     struct gs_fed_runner *r, const float *weights,
                                     struct gs_err *err);
GS_MUST_USE int gs_fed_batch_score(const struct gs_fed_batch *b, const struct gs_net *net,
                                   struct gs_fed_runner *r, const float *weights,
                                   struct gs_err *err);

void gs_fed_runner_free(struct gs_fed_runner *r);

#endif
