#include "fed/runner.h"

#include "tensor/loss.h"
#include "tensor/reduce.h"

static float loss_scale(const struct gs_fed_batch *b)
{
    return b->loss_divisor > 0 ? 1 / b->loss_divisor : 1;
}

static int forward(const struct gs_fed_batch *const *batches, uint32_t count,
                   const struct gs_net *net, struct gs_fed_runner *r, const float *weights,
                   bool training, struct gs_err *err)
{
    struct gs_batch_staging *s = &r->staging;

    if (gs_stage(s, batches, count, net, r->work.replicas, err) < 0)
        return -1;
    s->input.training = training;
    if (gs_buffer_reserve_replicas(&r->row_losses, s->input.outputs, r->work.replicas, err) < 0 ||
        gs_net_forward(net, &r->work, weights, &s->input, err) < 0)
        return -1;
    if (net->problem.task == GS_REGRESS)
        GS_RUN(gs_squared_error, s->input.outputs, net->problem.classes, r->work.logits, s->targets,
               s->labels, .dy = r->work.dlogits, .scale = loss_scale(batches[0]),
               .divisor = s->scored, .losses = r->row_losses.at);
    else
        GS_RUN(gs_cross_entropy, s->input.outputs, net->problem.classes, r->work.logits, s->labels,
               net->problem.task == GS_MULTI_LABEL ? s->targets : NULL, .dlogits = r->work.dlogits,
               .scale = loss_scale(batches[0]), .divisor = s->scored,
               .smoothing = training ? batches[0]->label_smoothing : 0, .losses = r->row_losses.at);
    return 0;
}

int gs_fed_batch_gradient(const struct gs_fed_batch *const *batches, uint32_t count,
                          const struct gs_net *net, struct gs_fed_runner *r, const float *weights,
                          float *gradients, struct gs_lookups *lookups, double *loss,
                          struct gs_err *err)
{
    if (count == 1 && !batches[0]->scored) {
        gs_zero(gradients, net->params.size * sizeof *gradients);
        return 0;
    }
    if (forward(batches, count, net, r, weights, true, err) < 0)
        return -1;
    GS_RUN(gs_accumulate, r->staging.input.outputs, loss, loss_scale(batches[0]), r->row_losses.at,
           r->staging.scored);
    gs_net_backward(&r->work, gradients, lookups);
    return 0;
}

int gs_fed_batch_distil(const struct gs_fed_batch *b, const struct gs_net *net,
                        struct gs_fed_runner *r, const float *weights, const float *targets,
                        float temperature, float *gradients, struct gs_err *err)
{
    if (forward(&b, 1, net, r, weights, true, err) < 0)
        return -1;
    GS_RUN(gs_soft_cross_entropy, b->input.outputs, net->problem.classes, r->work.dlogits,
           r->work.logits, targets, temperature);
    gs_net_backward(&r->work, gradients, NULL);
    return 0;
}

int gs_fed_batch_predict(const struct gs_fed_batch *b, const struct gs_net *net,
                         struct gs_fed_runner *r, const float *weights, struct gs_err *err)
{
    const size_t rows = b->input.outputs;

    r->logits = NULL;
    if (forward(&b, 1, net, r, weights, false, err) < 0 ||
        gs_buffer_reserve_replicas(&r->row_predictions, rows, r->work.replicas, err) < 0)
        return -1;
    GS_RUN(gs_argmax_rows, rows, net->problem.classes, r->row_predictions.at, r->work.logits);
    if (!(r->losses = gs_on_host(&r->host_losses, r->row_losses.at, rows, err)) ||
        !(r->predictions = gs_on_host(&r->host_predictions, r->row_predictions.at, rows, err)))
        return -1;
    return gs_backend_check(err);
}

int gs_fed_batch_score(const struct gs_fed_batch *b, const struct gs_net *net,
                       struct gs_fed_runner *r, const float *weights, struct gs_err *err)
{
    const size_t count = (size_t)b->input.outputs * net->problem.classes;

    if (gs_fed_batch_predict(b, net, r, weights, err) < 0 ||
        !(r->logits = gs_on_host(&r->host_logits, r->work.logits, count, err)))
        return -1;
    return gs_backend_check(err);
}

void gs_fed_runner_free(struct gs_fed_runner *r)
{
    gs_workspace_free(&r->work);
    gs_batch_staging_free(&r->staging);
    gs_buffer_free(r->row_losses.at);
    gs_buffer_free(r->row_predictions.at);
    GS_FREE(r->host_predictions.at, r->host_logits.at, r->host_losses.at);
}
