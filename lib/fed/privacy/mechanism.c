#include "fed/privacy/mechanism.h"

#include "base/message.h"
#include "tensor/aggregate.h"

/* Adaptive clipping (Andrew et al., arXiv 1905.03871) moves the bound C towards a quantile of the
 * updates' norms. Each of K clients sends b = 1/2 if its norm is at most C, and otherwise -1/2:
 *
 *     C' = C exp(-rate (1/2 + (sum(b) + N(0, sigma^2)) / K - quantile))
 *
 * Let updates get noise of z_u C. In units of the two noises, a client's update and b together have
 * a norm of at most sqrt(z_u^-2 + (2 sigma)^-2). So if that is 1 / z, the two sums cost as much as
 * one with the multiplier z, which is what the accountant charges. */

/* Given z, or 0 without noise: choose sigma unless it is set, and find z_u.
 * The paper's sigma of K / 20 leaves nothing for the updates of a small cohort. At sigma = z, they
 * get 15% more noise than under a fixed bound. */
static int split_noise(struct gs_fed_settings *s, double z, double *update_z, struct gs_err *err)
{
    double *sigma = &s->privacy.clip_noise;

    if (isnan(*sigma))
        *sigma = z > 0 ? fmax(s->most_clients / 20.0, z) : 0;
    if (z > 0 && !(2 * *sigma > z))
        return gs_fail_usage(err,
                             "--clip-noise %g alone would spend more than --global-sigma %.7g "
                             "allows; it must exceed half of that",
                             *sigma, z);
    *update_z = z > 0 ? z / sqrt(1 - pow(z / (2 * *sigma), 2)) : 0;
    return 0;
}

/* C', from the sum of b. `noise` is a new stream. */
static double next_bound(const struct gs_privacy_settings *s, double clip, double sum,
                         double clients, struct gs_noise noise)
{
    const double noisy = s->clip_noise > 0 ? sum + s->clip_noise * gs_noise_normal(noise, 0) : sum;
    const double next = clip * exp(-s->clip_rate * (0.5 + noisy / clients - s->clip_quantile));

    return fmin(fmax(next, GS_LEAST_CLIP), GS_MOST_CLIP);
}

/* By how many clipping bounds one client can move the sum. In a cohort of fixed size a newcomer
 * displaces another client, whose update may point the other way. Given the cohort and whom the
 * newcomer would displace, that is the sampled Gaussian mechanism at twice the sensitivity; and a
 * mixture of such pairs diverges no more than the worst of them. */
static double sensitivity(const struct gs_fed_settings *s)
{
    return s->sampling == GS_POISSON ? 1 : 2;
}

const char *gs_privacy_obstacle(const struct gs_fed_settings *s)
{
    if (s->learnt_weights)
        return "--strategy dga-rl";
    if (s->softmax_weights)
        return "a --dga-weight other than mean";
    if (s->stale > 0) /* a client can count twice in one round */
        return "--stale-prob";
    if (!isnan(s->audit.adaptive)) /* one client decides whether others count */
        return "--adaptive-leakage";
    if (isnan(s->privacy.local_epsilon))
        return NULL;

    /* The local noises must add up to a Gaussian whose deviation no client affects. */
    if (s->sampling == GS_POISSON)
        return "--local-epsilon with --sampling poisson";
    if (!isnan(s->quant_threshold))
        return "--local-epsilon with --quant-thresh";
    if (!isnan(s->audit.max_overlap))
        return "--local-epsilon with --max-allowed-overlap";
    return isnan(s->audit.max_leakage) ? NULL : "--local-epsilon with --max-allowed-leakage";
}

static int find_noise(struct gs_fed_settings *s, double delta, uint32_t clients, struct gs_err *err)
{
    struct gs_privacy_settings *ps = &s->privacy;

    ps->sigma = sensitivity(s) * gs_noise_for(ps->target_epsilon, delta,
                                              (double)s->most_clients / clients, s->rounds);
    if (isnan(ps->sigma))
        return gs_fail_usage(err, "no noise reaches --target-epsilon %g at a delta of %g",
                             ps->target_epsilon, delta);
    gs_note("--target-epsilon %g takes --global-sigma %.7g", ps->target_epsilon, ps->sigma);
    return 0;
}

int gs_privacy_init(struct gs_privacy *p, struct gs_fed_settings *s, uint32_t clients,
                    struct gs_err *err)
{
    const struct gs_privacy_settings *ps = &s->privacy;
    bool has_delta = !isnan(ps->delta);

    *p = (struct gs_privacy){ .settings = s, .clips = !isnan(ps->clip), .noisy = gs_adds_noise(s) };
    p->delta = has_delta ? ps->delta : fmin(1e-7, 1 / (clients * log(clients)));
    if (!isnan(ps->target_epsilon) && isnan(ps->sigma) && find_noise(s, p->delta, clients, err) < 0)
        return -1;
    if (!isnan(ps->local_epsilon)) {
        p->local_delta = has_delta ? ps->delta : 1e-7;
        p->local_z = gs_textbook_noise(ps->local_epsilon, p->local_delta);
        p->local_deviation = p->local_z * hypot(ps->clip, s->softmax_weights ? ps->max_weight : 0);
    }
    p->update_z = p->global_z = isnan(ps->sigma) ? 0 : ps->sigma;
    p->clip = ps->clip;
    p->adapts = !isnan(ps->clip_quantile);
    p->equal_weights = p->noisy && !s->softmax_weights && !s->learnt_weights;
    p->bounded = p->noisy && !gs_privacy_obstacle(s);
    return p->adapts ? split_noise(s, p->global_z, &p->update_z, err) : 0;
}

static void clip(const struct gs_privacy *p, float *update, uint64_t size)
{
    GS_RUN(gs_bound_norm, size, update, p->clip, p->local_z > 0);
}

double gs_privacy_protect(const struct gs_privacy *p, float *update, uint64_t size, double weight,
                          uint64_t round, uint32_t client)
{
    const struct gs_privacy_settings *s = &p->settings->privacy;

    clip(p, update, size);
    if (p->local_z == 0)
        return weight;

    const struct gs_noise noise = gs_noise_stream(&p->key, "local noise", round, client);

    GS_RUN(gs_add_noise, size, size, update, noise.source, p->local_deviation);
    if (!p->settings->softmax_weights)
        return weight;
    weight = fmin(s->weight_scaler * weight, s->max_weight) +
             p->local_deviation * gs_noise_normal(noise, size);
    return fmin(fmax(weight, s->min_weight), s->max_weight) / s->weight_scaler;
}

void gs_privacy_reclip(const struct gs_privacy *p, float *update, uint64_t size)
{
    if (p->global_z > 0 && p->local_z == 0)
        clip(p, update, size);
}

double gs_privacy_release(struct gs_privacy *p, float *mean, uint64_t size,
                          const struct gs_release *r)
{
    enum { TILE = 1 << 14 };
    /* Whether a client diverges depends on its data, so its local noise must not go missing. */
    const double missing = p->bounded && p->local_z > 0 ? r->divisor - (double)r->count : 0;
    const double added = hypot(p->update_z, sqrt(missing) * p->local_z);
    const double deviation = added > 0 ? added * p->clip / r->divisor : 0;
    const double z = p->global_z > 0 ? p->global_z : sqrt(r->divisor) * p->local_z;

    if (deviation > 0)
        GS_RUN(gs_add_noise, size, TILE, mean,
               gs_noise_stream(&p->key, "global noise", r->round, 0).source, deviation);
    if (p->bounded)
        gs_ledger_charge(&p->ledger, r->q, z / sensitivity(p->settings), 1);
    if (p->equal_weights)
        gs_ledger_charge(&p->flute_ledger, r->q, z, 1);
    return deviation;
}

void gs_privacy_adapt(struct gs_privacy *p, const struct gs_release *r, uint64_t clipped)
{
    if (p->adapts)
        p->clip = next_bound(&p->settings->privacy, p->clip, (double)r->count / 2 - (double)clipped,
                             r->divisor, gs_noise_stream(&p->key, "clipped count", r->round, 0));
}
