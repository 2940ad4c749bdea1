/* Differential privacy for clients' updates: the clipping, the noise, and what they buy. */
#ifndef GS_FED_PRIVACY_H
#define GS_FED_PRIVACY_H

#include "fed/accountant.h"
#include "fed/settings.h"

/* Zeroed, it is off. */
struct gs_privacy {
    const struct gs_fed_settings *settings;
    bool on, noisy;
    double local_z, local_deviation, local_delta; /* zero without local noise */
    double global_z;                              /* zero without global noise */
    bool accounted;                               /* there is noise, and weights are equal */
    bool exact; /* the run is the very mechanism that the accountant analyses */
    double delta;
    struct gs_ledger ledger;
    uint64_t salt; /* of the keys of noise */
};

/* Turns a target epsilon into s->privacy.sigma, for runs to record. Keeps `s`. */
GS_MUST_USE int gs_privacy_init(struct gs_privacy *p, struct gs_fed_settings *s, uint32_t clients,
                                struct gs_err *err);

/* On a client: bound the update's norm and add local noise. Returns the weight, with its own. */
double gs_privacy_protect(const struct gs_privacy *p, float *update, uint64_t size, double weight,
                          uint64_t key);

/* Rounding to levels can lengthen an update past the bound that the global noise relies on. This
 * scales it back, levels and all. */
void gs_privacy_rebound(const struct gs_privacy *p, float *update, uint64_t size);

/* On the server: add global noise to the mean of `count` updates, where `divisor` stands for their
 * number, and charge the round. Returns the deviation of that noise. */
double gs_privacy_release(struct gs_privacy *p, float *mean, uint64_t size, double q,
                          uint64_t count, double divisor, uint64_t key);

/* Add what has been spent so far, if it is accounted for, to an event. */
void gs_privacy_json(const struct gs_privacy *p, struct gs_json *json);

/* Say it, and add it to a model's header. */
GS_MUST_USE int gs_privacy_conclude(const struct gs_privacy *p, struct gs_dict *meta,
                                    struct gs_err *err);

/* Set `salt` from the run's data, start and settings. Runs that differ in those then have
 * independent noise even under one seed; equal noise could be cancelled by comparing them. */
GS_MUST_USE int gs_privacy_salt(struct gs_privacy *p, const struct gs_run *run, struct gs_err *err);

/* Add the epsilon so far to a model's keys, if there is one; or take it out again. */
GS_MUST_USE int gs_privacy_record(const struct gs_privacy *p, struct gs_dict *meta,
                                  struct gs_err *err);
void gs_privacy_unrecord(struct gs_dict *meta);

#endif
