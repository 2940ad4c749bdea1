#include "nn/loss.h"

#include "kernel/kernel.h"

static float log_p(const struct gs_softmax *s, uint32_t c)
{
    return s->logits[c] - s->log_sum;
}

struct gs_softmax gs_softmax(const float *logits, float *p, uint32_t classes)
{
    return (struct gs_softmax){ logits, p, gs_kernel.softmax(p, logits, classes), classes };
}

uint32_t gs_argmax(const float *logits, uint32_t classes)
{
    uint32_t best = 0;
    float top = logits[0];

    for (uint32_t c = 1; c < classes; c++) {
        best = logits[c] > top ? c : best;
        top = logits[c] > top ? logits[c] : top;
    }
    return best;
}

float gs_cross_entropy(const struct gs_softmax *s, uint32_t label, float weight, float *gradient)
{
    if (gradient) {
        gs_kernel.axpy(gradient, weight, s->p, s->classes);
        gradient[label] -= weight;
    }
    return -log_p(s, label);
}

float gs_entropy(const struct gs_softmax *s, float weight, float *gradient)
{
    float entropy = 0;

    for (uint32_t c = 0; c < s->classes; c++)
        entropy -= s->p[c] * log_p(s, c);
    for (uint32_t c = 0; gradient && c < s->classes; c++)
        gradient[c] -= weight * s->p[c] * (log_p(s, c) + entropy);
    return entropy;
}

float gs_divergence(const struct gs_softmax *p, const struct gs_softmax *q, float weight,
                    float *p_gradient, float *q_gradient)
{
    float divergence = 0;

    for (uint32_t c = 0; c < p->classes; c++)
        divergence += p->p[c] * (log_p(p, c) - log_p(q, c));
    for (uint32_t c = 0; p_gradient && c < p->classes; c++)
        p_gradient[c] += weight * p->p[c] * (log_p(p, c) - log_p(q, c) - divergence);
    for (uint32_t c = 0; q_gradient && c < p->classes; c++)
        q_gradient[c] += weight * (q->p[c] - p->p[c]);
    return divergence;
}
