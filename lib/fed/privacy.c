#include "fed/privacy.h"

#include <math.h>
#include <string.h>

#include "base/message.h"
#include "base/random.h"

int gs_privacy_init(struct gs_privacy *p, struct gs_fed_settings *s, uint32_t clients,
                    struct gs_err *err)
{
    struct gs_privacy_settings *ps = &s->privacy;
    bool has_delta = !isnan(ps->delta);

    *p = (struct gs_privacy){ .settings = s, .on = !isnan(ps->clip) };
    p->delta = has_delta ? ps->delta : fmin(1e-7, 1 / (clients * log(clients)));
    if (!isnan(ps->target_epsilon)) {
        ps->sigma = gs_noise_for(ps->target_epsilon, p->delta, (double)s->most_clients / clients,
                                 s->rounds);
        if (isnan(ps->sigma))
            return gs_fail_usage(err, "no noise reaches --target-epsilon %g at a delta of %g",
                                 ps->target_epsilon, p->delta);
        gs_note("--target-epsilon %g takes --global-sigma %g", ps->target_epsilon, ps->sigma);
    }
    if (!isnan(ps->local_epsilon)) {
        p->local_delta = has_delta ? ps->delta : 1e-7;
        p->local_z = gs_textbook_noise(ps->local_epsilon, p->local_delta);
        p->local_deviation =
            p->local_z * hypot(ps->clip, gs_softmax_weights(s) ? ps->max_weight : 0);
    }
    p->global_z = isnan(ps->sigma) ? 0 : ps->sigma;
    p->noisy = p->local_z > 0 || p->global_z > 0;
    p->accounted = p->noisy && !gs_softmax_weights(s);
    /* Local noise is unbounded, a held update can count twice in one round, and an adaptive limit
     * lets one client decide whether others count. */
    p->exact = p->accounted && s->sampling == GS_POISSON && p->local_z == 0 && s->stale == 0 &&
               isnan(s->audit.adaptive);
    return 0;
}

int gs_privacy_salt(struct gs_privacy *p, const struct gs_run *run, struct gs_err *err)
{
    struct gs_dict identity = { 0 };
    const int rc = gs_dict_merge(&identity, &run->meta, err) < 0
                       ? -1
                       : gs_opts_record(run->opts, GS_FIXED, &identity, err);

    for (size_t i = 0; i < identity.count; i++)
        p->salt = gs_digest(identity.entries.at[i].value, strlen(identity.entries.at[i].value) + 1,
                            p->salt);
    gs_dict_free(&identity);
    return rc;
}

double gs_privacy_protect(const struct gs_privacy *p, float *update, uint64_t size, double weight,
                          uint64_t key)
{
    const struct gs_privacy_settings *s = &p->settings->privacy;
    double norm = gs_norm(update, size);

    if (norm > s->clip || (p->local_z > 0 && norm > 0))
        gs_scale(update, (float)fmin(s->clip / norm, 1e38), size);
    if (p->local_z == 0)
        return weight;
    key = gs_random(key, p->salt);
    gs_add_normal(update, size, p->local_deviation, gs_random(key, 0));
    if (!gs_softmax_weights(p->settings))
        return weight;
    weight = fmin(s->weight_scaler * weight, s->max_weight) +
             p->local_deviation * gs_normal(gs_random(key, 1));
    return fmin(fmax(weight, s->min_weight), s->max_weight) / s->weight_scaler;
}

void gs_privacy_rebound(const struct gs_privacy *p, float *update, uint64_t size)
{
    if (p->global_z > 0 && p->local_z == 0)
        gs_privacy_protect(p, update, size, 1, 0);
}

double gs_privacy_release(struct gs_privacy *p, float *mean, uint64_t size, double q,
                          uint64_t count, double divisor, uint64_t key)
{
    enum { TILE = 1 << 14 };
    double deviation = p->global_z > 0 ? p->global_z * p->settings->privacy.clip / divisor : 0;

    if (deviation > 0) {
        key = gs_random(key, p->salt);
        GS_PARALLEL_FOR
        for (uint64_t i = 0; i < size; i += TILE)
            gs_add_normal(mean + i, gs_min(TILE, size - i), deviation, gs_random(key, i));
    }
    if (p->accounted)
        gs_ledger_charge(&p->ledger, q,
                         p->global_z > 0 ? p->global_z : sqrt((double)count) * p->local_z, 1);
    return deviation;
}

void gs_privacy_json(const struct gs_privacy *p, struct gs_json *json)
{
    if (p->local_z > 0)
        gs_json_real(json, "local_epsilon", gs_release_epsilon(p->local_z, p->local_delta));
    if (!p->accounted)
        return;

    const struct gs_epsilon e = gs_ledger_epsilon(&p->ledger, p->delta);

    gs_json_real(json, "epsilon", e.tight);
    gs_json_real(json, "epsilon_classic", e.classic);
    gs_json_real(json, "delta", p->delta);
    gs_json_bool(json, "epsilon_exact", p->exact);
}

int gs_privacy_record(const struct gs_privacy *p, struct gs_dict *meta, struct gs_err *err)
{
    char text[GS_NUMBER_SIZE];

    if (!p->accounted)
        return 0;
    gs_real_text(text, gs_ledger_epsilon(&p->ledger, p->delta).tight);
    if (gs_dict_set(meta, err, "epsilon", "%s", text) < 0 ||
        gs_dict_set(meta, err, "delta", "%s", gs_real_text(text, p->delta)) < 0)
        return -1;
    return gs_dict_set(meta, err, "epsilon_exact", "%s", p->exact ? "true" : "false");
}

void gs_privacy_unrecord(struct gs_dict *meta)
{
    gs_dict_remove(meta, "epsilon");
    gs_dict_remove(meta, "delta");
    gs_dict_remove(meta, "epsilon_exact");
}

int gs_privacy_conclude(const struct gs_privacy *p, struct gs_dict *meta, struct gs_err *err)
{
    const struct gs_epsilon e = gs_ledger_epsilon(&p->ledger, p->delta);

    if (p->local_z > 0)
        gs_note("each update that a client sent has a true epsilon of %.5g at delta %g against an "
                "update of zero, and %.5g against any other",
                gs_release_epsilon(p->local_z, p->local_delta), p->local_delta,
                gs_release_epsilon(p->local_z / 2, p->local_delta));
    if (p->noisy && !p->accounted)
        gs_note("no epsilon is given for the model, since the clients' weights are unequal");
    if (p->accounted)
        gs_note(
            "epsilon is %s%.5g at delta %g (%.5g as FLUTE converts); see PRIVACY in fedround(1)",
            p->exact ? "" : "approximately ", e.tight, p->delta, e.classic);
    return gs_privacy_record(p, meta, err);
}
