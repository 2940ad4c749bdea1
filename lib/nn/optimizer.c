#include "nn/optimizer.h"

#include <math.h>
#include <string.h>

#include "nn/adam.h"
#include "nn/spec.h"

/* One tensor's step: its weights, gradient and moments. */
struct step {
    const struct gs_rule *rule;
    float *x, *g, *m, *s, *peak;
    size_t n;
    uint64_t number; /* from 1 */
    float rate, decay, beta1, beta2, rest1, rest2, epsilon;
};

static void add_decay(const struct step *t)
{
    if (t->decay != 0)
        gs_kernel.axpy(t->g, t->decay, t->x, t->n);
}

/* The direction that momentum makes of the gradient, of which it takes this share. */
static const float *with_momentum(const struct step *t, double share)
{
    float keep = (float)t->rule->momentum, take = t->number == 1 ? 1 : (float)share;

    if (keep == 0)
        return t->g;
#pragma omp simd
    for (size_t i = 0; i < t->n; i++)
        t->m[i] = keep * t->m[i] + take * t->g[i];
    if (!t->rule->nesterov)
        return t->m;
    gs_kernel.axpy(t->g, keep, t->m, t->n);
    return t->g;
}

static void sgd(const struct step *t)
{
    add_decay(t);
    gs_kernel.axpy(t->x, -t->rate, with_momentum(t, 1 - t->rule->dampening), t->n);
}

static void lars_sgd(const struct step *t)
{
    add_decay(t);

    const float *y = with_momentum(t, 1 - t->rule->momentum);

    gs_kernel.axpy(
        t->x, (float)-fmin(10, t->rate * gs_norm(t->x, t->n) / (gs_norm(y, t->n) + 1e-8)), y, t->n);
}

static void lars(const struct step *t)
{
    double x = gs_norm(t->x, t->n), g = gs_norm(t->g, t->n);

    add_decay(t);
    if (x > 0 && g > 0)
        gs_scale(t->g, (float)(0.001 * x / (g + t->decay * x + 1e-8)), t->n);
    gs_kernel.axpy(t->x, -t->rate, with_momentum(t, 1 - t->rule->dampening), t->n);
}

static struct gs_adam_step adam_coefficients(const struct step *t)
{
    return gs_adam_coefficients(&(struct gs_adam){ .rate = t->rate,
                                                   .decay = t->decay,
                                                   .beta1 = t->rule->beta1,
                                                   .beta2 = t->rule->beta2,
                                                   .epsilon = t->epsilon,
                                                   .steps = t->number });
}

static void update_moments(const struct step *t)
{
#pragma omp simd
    for (size_t i = 0; i < t->n; i++) {
        t->m[i] = t->beta1 * t->m[i] + t->rest1 * t->g[i];
        t->s[i] = t->beta2 * t->s[i] + t->rest2 * t->g[i] * t->g[i];
    }
}

static void adam(const struct step *t)
{
    const struct gs_adam_step c = adam_coefficients(t);

    if (!t->rule->amsgrad) {
        gs_kernel.adam(t->x, t->m, t->s, t->g, t->n, &c);
        return;
    }
    add_decay(t);
    update_moments(t);
#pragma omp simd
    for (size_t i = 0; i < t->n; i++) {
        t->peak[i] = t->s[i] > t->peak[i] ? t->s[i] : t->peak[i];
        t->x[i] -= c.step * t->m[i] / (sqrtf(t->peak[i]) * c.root_scale + c.epsilon);
    }
}

static void adamax(const struct step *t)
{
    float step = adam_coefficients(t).step;

    add_decay(t);
#pragma omp simd
    for (size_t i = 0; i < t->n; i++) {
        float old = t->beta2 * t->s[i], fresh = fabsf(t->g[i]) + t->epsilon;

        t->m[i] = t->beta1 * t->m[i] + t->rest1 * t->g[i];
        t->s[i] = old > fresh ? old : fresh;
        t->x[i] -= step * t->m[i] / t->s[i];
    }
}

static void adamw(const struct step *t)
{
    struct gs_adam_step c = adam_coefficients(t);

    c.step = t->rule->correct_bias ? c.step / c.root_scale : t->rate;
    c.root_scale = 1;
    c.decay = 0;
    gs_kernel.adam(t->x, t->m, t->s, t->g, t->n, &c);
    gs_scale(t->x, 1 - t->rate * t->decay, t->n);
}

static void lamb(const struct step *t)
{
    update_moments(t);
#pragma omp simd
    for (size_t i = 0; i < t->n; i++)
        t->g[i] = t->m[i] / (sqrtf(t->s[i]) + t->epsilon) + t->decay * t->x[i];

    double x = fmin(gs_norm(t->x, t->n), 10), y = gs_norm(t->g, t->n);

    gs_kernel.axpy(t->x, (float)(-t->rate * (x > 0 && y > 0 ? x / y : 1)), t->g, t->n);
}

/* FedAdam, FedYogi and FedAdagrad differ in the second moment alone. */
static void adaptive(const struct step *t)
{
    add_decay(t);
    for (size_t i = 0; i < t->n; i++) {
        float square = t->g[i] * t->g[i], s = t->number == 1 ? t->epsilon * t->epsilon : t->s[i];

        t->s[i] = t->rule->type == GS_FED_ADAM ? t->beta2 * s + t->rest2 * square
                  : t->rule->type == GS_FED_YOGI
                      ? s - t->rest2 * square * (float)((s > square) - (s < square))
                      : s + square;
        t->m[i] = t->beta1 * t->m[i] + t->rest1 * t->g[i];
        t->x[i] -= t->rate * t->m[i] / (sqrtf(t->s[i]) + t->epsilon);
    }
}

#define MOMENTUM "weight_decay momentum nesterov"
#define ADAPTIVE "weight_decay betas eps"
static const struct {
    void (*apply)(const struct step *);
    const char *settings;
    double beta2, epsilon; /* zero for those with momentum alone */
} rules[] = {
    [GS_SGD] = { sgd, MOMENTUM " dampening", 0, 0 },
    [GS_ADAM] = { adam, ADAPTIVE " amsgrad", 0.999, 1e-8 },
    [GS_ADAMAX] = { adamax, ADAPTIVE, 0.999, 1e-8 },
    [GS_ADAMW] = { adamw, ADAPTIVE " correct_bias", 0.999, 1e-6 },
    [GS_LAMB] = { lamb, ADAPTIVE, 0.999, 1e-6 },
    [GS_LARS_SGD] = { lars_sgd, MOMENTUM, 0, 0 },
    [GS_LARS] = { lars, MOMENTUM " dampening", 0, 0 },
    [GS_FED_ADAM] = { adaptive, ADAPTIVE, 0.99, 1e-3 },
    [GS_FED_YOGI] = { adaptive, ADAPTIVE, 0.99, 1e-3 },
    [GS_FED_ADAGRAD] = { adaptive, ADAPTIVE, 0.99, 1e-3 },
};

static int parse_rule(struct gs_rule *r, char *text, struct gs_err *err)
{
    const char *betas = NULL;
    struct gs_opt fields[] = { GS_OPT_CHOICE("type", GS_RULES, &r->type, ""),
                               GS_OPT_REAL("weight_decay", "X", &r->decay, 0, 1e6, ""),
                               GS_OPT_REAL("momentum", "X", &r->momentum, 0, 1, ""),
                               GS_OPT_REAL("dampening", "X", &r->dampening, 0, 1, ""),
                               GS_OPT_TEXT("betas", "A,B", &betas, ""),
                               GS_OPT_REAL("eps", "X", &r->epsilon, 1e-18, 1e6, ""),
                               GS_OPT_SWITCH("nesterov", &r->nesterov, ""),
                               GS_OPT_SWITCH("amsgrad", &r->amsgrad, ""),
                               GS_OPT_SWITCH("correct_bias", &r->correct_bias, ""),
                               GS_OPT_END };

    *r = (struct gs_rule){ .correct_bias = true };
    if (gs_spec_parse(text, fields, err) < 0 ||
        gs_spec_allow(fields, rules[r->type].settings, err) < 0)
        return -1;

    double pair[2] = { 0.9, rules[r->type].beta2 };

    if (betas && (gs_parse_reals(betas, pair, 2) != 2 || fmin(pair[0], pair[1]) < 0 ||
                  fmax(pair[0], pair[1]) >= 1))
        return gs_fail_usage(err, "betas takes two numbers from 0 to below 1, not '%s'", betas);
    r->beta1 = pair[0];
    r->beta2 = pair[1];
    if (r->epsilon == 0)
        r->epsilon = rules[r->type].epsilon;
    return 0;
}

int gs_rule_parse(struct gs_rule *rule, const char *text, struct gs_err *err)
{
    char *copy = gs_strdup(text, err);
    int rc = copy ? parse_rule(rule, copy, err) : -1;

    free(copy);
    return rc;
}

int gs_optimizer_init(struct gs_optimizer *o, const struct gs_rule *rule,
                      const struct gs_params *layout, struct gs_err *err)
{
    *o = (struct gs_optimizer){ .rule = *rule, .layout = layout };
    o->n_moments = rules[rule->type].epsilon > 0 ? 2U + rule->amsgrad : rule->momentum > 0;
    o->moments = gs_zalloc(layout->size, o->n_moments * sizeof *o->moments, err);
    return o->moments ? 0 : -1;
}

void gs_optimizer_reset(struct gs_optimizer *o)
{
    o->steps = 0;
    memset(o->moments, 0, o->n_moments * o->layout->size * sizeof *o->moments);
}

void gs_optimizer_copy(struct gs_optimizer *o, const struct gs_optimizer *from)
{
    o->steps = from->steps;
    memcpy(o->moments, from->moments, o->n_moments * o->layout->size * sizeof *o->moments);
}

int gs_optimizer_register(struct gs_optimizer *o, struct gs_state *state, const char *prefix,
                          struct gs_err *err)
{
    if (gs_state_add(state, GS_PROGRESS, prefix,
                     GS_VECTOR("moments", GS_F32, o->n_moments * o->layout->size), o->moments,
                     err) < 0)
        return -1;
    return gs_state_add_scalars(state, prefix, &(struct gs_scalar){ "steps", GS_I64, &o->steps }, 1,
                                err);
}

static float *moment(const struct gs_optimizer *o, uint32_t which, uint64_t offset)
{
    return which < o->n_moments ? o->moments + which * o->layout->size + offset : NULL;
}

void gs_optimizer_step(struct gs_optimizer *o, float *weights, float *gradients, double scale,
                       double rate, const bool *frozen)
{
    const struct gs_rule *r = &o->rule;
    /* Plain descent is linear in the gradient, which spares a pass over it. */
    bool plain = r->type == GS_SGD && r->momentum == 0 && r->decay == 0;
    struct step t = { .rule = r,
                      .number = ++o->steps,
                      .rate = (float)(plain ? rate * scale : rate),
                      .decay = (float)r->decay,
                      .beta1 = (float)r->beta1,
                      .beta2 = (float)r->beta2,
                      .rest1 = (float)(1 - r->beta1),
                      .rest2 = (float)(1 - r->beta2),
                      .epsilon = (float)r->epsilon };

    for (size_t i = 0; i < o->layout->count; i++) {
        const struct gs_tensor *tensor = &o->layout->tensors.at[i];

        if (frozen && frozen[i])
            continue;
        t.n = gs_tensor_floats(tensor);
        t.x = weights + tensor->offset;
        t.g = gradients + tensor->offset;
        t.m = moment(o, 0, tensor->offset);
        t.s = moment(o, 1, tensor->offset);
        t.peak = moment(o, 2, tensor->offset);
        if (!plain && scale != 1)
            gs_scale(t.g, (float)scale, t.n);
        rules[r->type].apply(&t);
    }
}

void gs_optimizer_free(struct gs_optimizer *o)
{
    free(o->moments);
}
