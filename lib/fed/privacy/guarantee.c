#include "fed/privacy/guarantee.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/message.h"
#include "fed/onnx.h"

#define KEY_ID "noise_key_id"
#define STATE_PREFIX "gs.fed.privacy."

/* Release 0.1.0 recorded an epsilon for noise that followed from the seed, and lacks this key. */
#define NOISE_SOURCE "noise_source"

/* A digest would confirm a guess at the data, or at weights that were trained on it without noise.
 * The seed gives away the noise of a run that release 0.1.0 began. */
static const char *const withheld[] = {
    "data_id", "split_id",         "unlabelled_id", "augmented_id",
    "init_id", GS_ONNX_WEIGHTS_ID, KEY_ID,          (GS_OPTION_PREFIX "seed"),
    NULL
};

static int shares_clients(const struct gs_clients *data, bool *shared, struct gs_err *err)
{
    struct gs_names train = { 0 }, valid = { 0 };
    const bool failed = gs_clients_names(data, GS_TRAIN, &train, err) < 0 ||
                        gs_clients_names(data, GS_VALID, &valid, err) < 0 ||
                        gs_names_index(&train, err) < 0;

    for (uint32_t c = 0; !failed && c < valid.count; c++)
        *shared |= gs_names_get(&train, gs_name(&valid, c)) != GS_NO_NAME;
    gs_names_free(&train);
    gs_names_free(&valid);
    return failed ? -1 : 0;
}

/* Validation has no noise, so it must not steer the run if it shows the training clients. */
static int find_obstacle(struct gs_guarantee *g, const struct gs_clients *data, struct gs_err *err)
{
    const struct gs_fed_settings *s = g->privacy->settings;
    const char *steering = gs_steering_option(s);
    bool shared = false;

    if ((g->obstacle = gs_privacy_obstacle(s)) || !data->splits[GS_VALID].samples ||
        !s->valid_every || (!steering && s->run.keep != GS_KEEP_BEST))
        return 0;
    if (shares_clients(data, &shared, err) < 0)
        return -1;
    if (shared)
        g->obstacle = steering ? steering : "--keep best";
    return 0;
}

static const char *steering_remark(const struct gs_guarantee *g)
{
    return g->privacy->bounded ? ", which the training clients' validation data steers" : "";
}

/* The noise for a target was found for the checkpoint's length, and its key made the noise so far.
 */
static int check_checkpoint(struct gs_guarantee *g, const struct gs_record *saved,
                            struct gs_err *err)
{
    const struct gs_fed_settings *s = g->privacy->settings;
    uint64_t rounds = s->rounds, id;

    if (gs_dict_get(&saved->meta, GS_OPTION_PREFIX "target-epsilon") &&
        gs_record_count(saved, GS_OPTION_PREFIX "rounds", UINT64_MAX, &rounds, err) < 0)
        return -1;
    if (rounds != s->rounds)
        return gs_fail(err,
                       "%s: its --global-sigma spends --target-epsilon in %" PRIu64
                       " rounds, not %u; leave out --rounds, or give --checkpoint another folder",
                       s->run.checkpoint, rounds, s->rounds);
    if (!gs_dict_get(&saved->meta, KEY_ID))
        return 0;
    if (gs_record_id(saved, KEY_ID, &id, err) < 0)
        return -1;
    if (s->privacy.key_file && id != g->secret_id)
        return gs_fail(err,
                       "%s: was written with another --noise-key; leave that out, or give "
                       "--checkpoint another folder",
                       s->run.checkpoint);
    g->secret_id = id;
    return 0;
}

/* On rank 0. `saved` is NULL unless the run continues. */
static int prepare(struct gs_guarantee *g, const struct gs_record *saved,
                   const struct gs_clients *data, struct gs_err *err)
{
    const struct gs_privacy_settings *s = &g->privacy->settings->privacy;

    if (gs_noise_key_load(&g->secret, s->key_file, err) < 0 || find_obstacle(g, data, err) < 0)
        return -1;
    g->secret_id = gs_noise_key_id(&g->secret);
    if (saved)
        return check_checkpoint(g, saved, err);
    if (g->obstacle && !isnan(s->target_epsilon))
        return gs_fail_usage(err, "--target-epsilon cannot be met: no bound is known with %s%s",
                             g->obstacle, steering_remark(g));
    return 0;
}

static int register_state(struct gs_guarantee *g, struct gs_state *state, struct gs_err *err)
{
    struct gs_privacy *p = g->privacy;
    const struct {
        struct gs_tensor tensor;
        void *data;
    } arrays[] = {
        { GS_VECTOR("key", GS_U8, sizeof p->key.bytes), p->key.bytes },
        { GS_VECTOR("ledger", GS_F64, GS_ORDERS), p->ledger.spent },
        { GS_VECTOR("history", GS_I64, 1), &g->before.history },
        { GS_VECTOR("start_epsilon", GS_F64, 1), &g->before.epsilon },
        { GS_VECTOR("start_delta", GS_F64, 1), &g->before.delta },
    };

    for (size_t i = 0; i < GS_COUNT(arrays); i++)
        if (gs_state_add_optional(state, STATE_PREFIX, arrays[i].tensor, arrays[i].data, err) < 0)
            return -1;
    return 0;
}

int gs_guarantee_open(struct gs_guarantee *g, struct gs_privacy *privacy, struct gs_run *run,
                      const struct gs_clients *data, struct gs_err *err)
{
    struct gs_set *set = NULL;

    if (!privacy->noisy)
        return 0;
    g->privacy = privacy;
    run->withheld = withheld;
    run->checkpoints.secret = true;
    if (gs_comm_agree(gs_noise_init(err), err) < 0 ||
        (run->params->checkpoint && gs_checkpoints_newest(&run->checkpoints, &set, true, err) < 0))
        return -1;
    const int rc = gs_rank() == 0 ? prepare(g, set ? set->records[0] : NULL, data, err)
                                  : find_obstacle(g, data, err);

    gs_set_free(set);
    return gs_comm_agree(rc < 0 ? -1 : register_state(g, &run->state, err), err);
}

static bool has_value(const struct gs_record *model, const char *key, const char *value)
{
    const char *text = gs_dict_get(&model->meta, key);

    return text && strcmp(text, value) == 0;
}

static bool read_amount(const struct gs_record *model, const char *key, double *amount)
{
    const char *text = gs_dict_get(&model->meta, key);

    return text && gs_parse_real(text, amount) && *amount >= 0;
}

/* Whether the weights follow from a seed alone. A private model withholds both digests, and so
 * proves nothing by lacking one. */
static bool is_untrained(const struct gs_record *model)
{
    return has_value(model, GS_OPTION_PREFIX "rounds", "0") &&
           !gs_dict_get(&model->meta, GS_SCHEMA_KEY) && gs_dict_get(&model->meta, "data_id") &&
           !gs_dict_get(&model->meta, "init_id") && !gs_dict_get(&model->meta, GS_ONNX_WEIGHTS_ID);
}

/* No digest can show that two data sets have no client in common, and a private model has none at
 * all. So the start counts as made from these clients, unless the user says otherwise. */
int gs_guarantee_start_from(struct gs_guarantee *g, const struct gs_record *model,
                            const struct gs_clients *data, struct gs_err *err)
{
    char data_id[GS_NUMBER_SIZE];

    if (!g->privacy || is_untrained(model))
        return 0;
    snprintf(data_id, sizeof data_id, "%016" PRIx64, data->data_id);
    if (g->privacy->settings->privacy.public_init)
        return has_value(model, "data_id", data_id)
                   ? gs_fail_usage(err, "%s: was trained on %s itself; leave out --public-init",
                                   model->name, data->set->name)
                   : 0;
    if (!has_value(model, NOISE_SOURCE, "key") ||
        !read_amount(model, "epsilon", &g->before.epsilon) ||
        !read_amount(model, "delta", &g->before.delta))
        g->before.history = GS_UNKNOWN_START;
    return 0;
}

static bool holds(const struct gs_guarantee *g)
{
    return g->privacy && !g->obstacle && g->before.history == GS_ACCOUNTED;
}

static const char *start_option(const struct gs_guarantee *g)
{
    return g->privacy->settings->run.init ? "--init" : "--arch";
}

static void warn_of_no_bound(const struct gs_guarantee *g)
{
    if (g->before.history == GS_SEEDED_NOISE)
        gs_warn("the model gets no epsilon: its first rounds had no secret noise; for one, start "
                "again with another --checkpoint folder");
    else if (g->obstacle)
        gs_warn("the model gets no epsilon: no bound is known with %s%s", g->obstacle,
                steering_remark(g));
    else if (g->before.history == GS_UNKNOWN_START)
        gs_warn("the model gets no epsilon, since that of %s is not known; if no data of these "
                "clients went into it, give --public-init",
                start_option(g));
}

static int derive_key(struct gs_guarantee *g, const struct gs_run *run, struct gs_err *err)
{
    struct gs_dict identity = { 0 };
    const int rc = gs_dict_merge(&identity, &run->meta, err) < 0
                       ? -1
                       : gs_opts_record(run->opts, GS_FIXED, &identity, err);

    g->privacy->key = gs_noise_key_derive(&g->secret, &identity);
    gs_dict_free(&identity);
    if (run->resumed)
        g->before.history = GS_SEEDED_NOISE;
    return rc;
}

int gs_guarantee_begin(struct gs_guarantee *g, struct gs_run *run, struct gs_err *err)
{
    if (!g->privacy)
        return 0;
    struct gs_noise_key *key = &g->privacy->key;

    if (gs_comm_agree(gs_rank() == 0 && !gs_noise_key_exists(key) ? derive_key(g, run, err) : 0,
                      err) < 0)
        return -1;
    gs_comm_broadcast(key, sizeof *key);
    gs_comm_broadcast(&g->before, sizeof g->before);
    gs_comm_broadcast(&g->secret_id, sizeof g->secret_id);
    warn_of_no_bound(g);
    if (gs_dict_set(&run->meta, err, KEY_ID, "%016" PRIx64, g->secret_id) < 0 ||
        (g->before.history != GS_SEEDED_NOISE &&
         gs_dict_set(&run->meta, err, NOISE_SOURCE, "key") < 0))
        return -1;
    return gs_guarantee_record(g, &run->meta, err);
}

/* The start and the rounds compose by adding their epsilons and their deltas. */
static double total_epsilon(const struct gs_guarantee *g)
{
    return g->before.epsilon + gs_ledger_epsilon(&g->privacy->ledger, g->privacy->delta).tight;
}

static double total_delta(const struct gs_guarantee *g)
{
    return g->before.delta + g->privacy->delta;
}

static double flute_epsilon(const struct gs_privacy *p)
{
    return gs_ledger_epsilon(&p->flute_ledger, p->delta).classic;
}

int gs_guarantee_record(const struct gs_guarantee *g, struct gs_dict *meta, struct gs_err *err)
{
    char text[GS_NUMBER_SIZE];

    if (!holds(g))
        return 0;
    if (gs_dict_set(meta, err, "epsilon", "%s", gs_real_text(text, total_epsilon(g))) < 0 ||
        gs_dict_set(meta, err, "delta", "%s", gs_real_text(text, total_delta(g))) < 0)
        return -1;
    return gs_dict_set(meta, err, "epsilon_exact", "true");
}

void gs_guarantee_json(const struct gs_guarantee *g, struct gs_json *json)
{
    const struct gs_privacy *p = g->privacy;

    if (p && p->local_z > 0)
        gs_json_real(json, "local_epsilon", gs_release_epsilon(p->local_z, p->local_delta));
    if (!p || !p->equal_weights)
        return;
    if (holds(g))
        gs_json_real(json, "epsilon", total_epsilon(g));
    gs_json_real(json, "epsilon_classic", flute_epsilon(p));
    gs_json_real(json, "delta", holds(g) ? total_delta(g) : p->delta);
    gs_json_bool(json, "epsilon_exact", holds(g));
}

void gs_guarantee_tell(const struct gs_guarantee *g)
{
    const struct gs_privacy *p = g->privacy;

    if (p && p->local_z > 0 && g->before.history != GS_SEEDED_NOISE)
        gs_note("each update that a client sent has a true epsilon of %.5g at delta %g against an "
                "update of zero, and %.5g against any other",
                gs_release_epsilon(p->local_z, p->local_delta), p->local_delta,
                gs_release_epsilon(p->local_z / 2, p->local_delta));
    if (!holds(g))
        return;
    gs_note("epsilon is %.5g at delta %g; see PRIVACY in fedround(1)", total_epsilon(g),
            total_delta(g));
    if (g->before.epsilon > 0)
        gs_note("that includes the %.5g of %s", g->before.epsilon, start_option(g));
    if (p->settings->sampling == GS_FIXED_COHORT)
        gs_note("FLUTE's figure for these rounds is %.5g, which is no bound for fixed cohorts",
                flute_epsilon(p));
}
