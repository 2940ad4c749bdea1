#include "import/clients/flute_config.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/message.h"
#include "base/text.h"
#include "import/clients/flute_keys.h"
#include "io/field.h"
#include "io/yaml.h"

int gs_flute_load(struct gs_flute_config *c, struct gs_err *err)
{
    if (c->path && gs_yaml_read(&c->keys, c->path, err) < 0)
        return -1;
    for (size_t i = 0; i < c->overrides.count; i++) {
        const struct gs_dict_entry *e = &c->overrides.entries.at[i];

        if (gs_yaml_set(&c->keys, e->key, e->value, err) < 0) {
            gs_err_prefix(err, "--set %s", e->key);
            err->status = GS_USAGE;
            return -1;
        }
    }
    return 0;
}

const char *gs_flute_get(const struct gs_flute_config *c, const char *key)
{
    const char *value = gs_dict_get(&c->keys, key);

    return value && *value ? value : NULL;
}

int gs_flute_path(struct gs_flute_config *c, const char *key, const char **path, struct gs_err *err)
{
    *path = gs_flute_get(c, key);
    if (*path && fnmatch("<add *>", *path, 0) == 0) {
        gs_note("%s is still '%s', and so names no file", key, *path);
        *path = NULL;
    }
    if (!*path || **path == '/' || !c->folder)
        return 0;
    if (gs_dict_set(&c->made, err, key, "%s/%s", c->folder, *path) < 0)
        return -1;
    *path = gs_dict_get(&c->made, key);
    return 0;
}

void gs_flute_free(struct gs_flute_config *c)
{
    gs_dict_free(&c->overrides);
    gs_dict_free(&c->keys);
    gs_dict_free(&c->made);
}

/* Whether the key, or any below it, has a value other than false. */
static bool is_on(const struct gs_flute_config *c, const char *key)
{
    for (size_t i = 0; i < c->keys.count; i++) {
        const struct gs_dict_entry *e = &c->keys.entries.at[i];

        if (gs_yaml_within(e->key, key) && *e->value &&
            (strcmp(e->key, key) != 0 ||
             (strcasecmp(e->value, "false") != 0 && strcmp(e->value, "0") != 0)))
            return true;
    }
    return false;
}

static bool is(const struct gs_flute_config *c, const char *key, const char *word)
{
    const char *value = gs_flute_get(c, key);

    return value && strcasecmp(value, word) == 0;
}

static bool is_open(const struct gs_flute_config *c, const char *gate)
{
    return !gate || (is_on(c, gate) &&
                     (!gs_starts_with(gate, METRICS) || is_on(c, METRICS "apply_metrics")));
}

static int name_key(const struct gs_flute_config *c, const char *key, struct gs_err *err)
{
    gs_err_prefix(err, "%s: %s", c->path && !gs_dict_get(&c->overrides, key) ? c->path : "--set",
                  key);
    err->status = GS_USAGE;
    return -1;
}

#define refuse(c, key, err, ...) (gs_fail(err, __VA_ARGS__), name_key(c, key, err))

/* Give an option the value that `key` stands for, unless the command line gave it one. */
static int set(struct gs_flute_config *c, struct gs_opt *opts, const char *key, const char *option,
               const char *value, struct gs_err *err)
{
    if (!value || gs_opt_given(opts, option))
        return 0;
    if (gs_opt_find(opts, option)->type == GS_T_SWITCH && gs_field_among(gs_field(value), "0,1"))
        value = *value == '1' ? "true" : "false";
    if (gs_dict_set(&c->made, err, option, "%s", value) < 0)
        return -1;

    char *text = (char *)gs_dict_get(&c->made, option);

    for (char *at = text; (at = strchr(at, '\n'));)
        *at = strcmp(option, "--updatable") == 0 ? '|' : ',';
    return gs_opt_set(gs_opt_find(opts, option), text, err) < 0 ? name_key(c, key, err) : 0;
}

/* A slip in one of these must not turn privacy on or off unnoticed. */
static int check_switches(const struct gs_flute_config *c, struct gs_err *err)
{
    static const char *const switches[] = { DP "enable_local_dp", DP "enable_global_dp",
                                            METRICS "apply_metrics" };

    for (size_t i = 0; i < GS_COUNT(switches); i++) {
        const char *value = gs_flute_get(c, switches[i]);

        if (value && !gs_field_among(gs_field(value), "true,false,1,0"))
            return refuse(c, switches[i], err, "takes true or false, not '%s'", value);
    }
    return 0;
}

static int refuse_unsupported(const struct gs_flute_config *c, struct gs_err *err)
{
    if (is_on(c, WANT_RL) && (is_on(c, RL "wantLSTM") || is_on(c, RL "batchNorm")))
        return refuse(c, is_on(c, RL "wantLSTM") ? RL "wantLSTM" : RL "batchNorm", err,
                      "is not supported; the agent is a plain perceptron");
    if (gs_flute_get(c, CLIENT "type") && !is(c, CLIENT "type", "optimization"))
        return refuse(c, CLIENT "type", err, "only 'optimization' sends an update");
    if (gs_flute_get(c, SERVER "type") && !is(c, SERVER "type", "model_optimization") &&
        !is(c, SERVER "type", "personalization"))
        return refuse(c, SERVER "type", err, "takes model_optimization or personalization");
    if (is_on(c, SERVER_TRAIN "train_data_server") && is_on(c, SERVER "server_replay_config") &&
        !is_on(c, REPLAY "server_iterations"))
        return refuse(c, REPLAY "server_iterations", err, "is needed for replay");

    const char *valid = gs_flute_get(c, GS_FLUTE_SERVER_DATA "val.max_num_words");
    const char *test = gs_flute_get(c, GS_FLUTE_SERVER_DATA "test.max_num_words");

    if (valid && test && strcmp(valid, test) != 0)
        return refuse(c, GS_FLUTE_SERVER_DATA "test.max_num_words", err,
                      "must equal that of validation");
    return 0;
}

static int apply_section(struct gs_flute_config *c, struct gs_opt *opts,
                         const struct gs_flute_section *s, struct gs_err *err)
{
    char key[128], word[1024];

    snprintf(key, sizeof key, "%s.type", s->key);

    const char *type = gs_flute_get(c, key);
    size_t used = (size_t)snprintf(
        word, sizeof word, "%s", type ? type : *(const char **)gs_opt_find(opts, s->option)->value);

    for (const char *name = s->settings; *name && used < sizeof word; name += *name == ' ') {
        int length = (int)strcspn(name, " ");

        snprintf(key, sizeof key, "%s.%.*s", s->key, length, name);
        /* FLUTE hands amsgrad to Adam alone. */
        if (gs_flute_get(c, key) &&
            (!strstr(key, "amsgrad") || (type && strcmp(type, "adam") == 0)))
            used += (size_t)snprintf(word + used, sizeof word - used, ":%.*s=%s", length, name,
                                     gs_flute_get(c, key));
        name += length;
    }
    if (used >= sizeof word)
        return refuse(c, s->key, err, "is too long");
    if (gs_opt_given(opts, s->option))
        return 0;
    if (set(c, opts, s->key, s->option, word, err) < 0)
        return -1;
    return s->check(gs_dict_get(&c->made, s->option), err) < 0 ? name_key(c, s->key, err) : 0;
}

static int apply_word_model(struct gs_flute_config *c, struct gs_opt *opts, struct gs_err *err)
{
    const char *embed = gs_flute_get(c, MODEL "embed_dim"),
               *hidden = gs_flute_get(c, MODEL "hidden_dim");
    char *layers = gs_format(err,
                             "embed:%s:tied:name=embedding,gru:%s:name=rnn,"
                             "linear:%s:bias=false:name=squeeze,unembed",
                             embed ? embed : "160", hidden ? hidden : "512", embed ? embed : "160");
    int rc = layers ? set(c, opts, MODEL "model_type", "--arch", layers, err) : -1;

    free(layers);
    if (rc < 0 || is_on(c, GS_FLUTE_CLIENT_DATA "unsorted_batch"))
        return rc;
    return set(c, opts, GS_FLUTE_CLIENT_DATA "max_num_words", "--batch-tokens",
               gs_flute_get(c, GS_FLUTE_CLIENT_DATA "max_num_words"), err);
}

/* FLUTE's models are Python classes. Those of its own tasks are known by class and folder. */
static int apply_model(struct gs_flute_config *c, struct gs_opt *opts, struct gs_err *err)
{
    static const struct {
        const char *type, *folder, *arch, *classes;
    } models[] = {
        { "LR", "", "lr-sigmoid", NULL },   { "CNN", "classif_cnn", "lenet", "10" },
        { "CNN", "femnist", "cnn", "62" },  { "RNN", "", "lstm", NULL },
        { "RESNET", "", "resnet18", NULL }, { "resnet18", "", "resnet18", NULL },
    };
    const char *type = gs_flute_get(c, MODEL "model_type");
    const char *folder = gs_flute_get(c, MODEL "model_folder");

    if (is(c, MODEL "model_type", "FEDNEWS") &&
        set(c, opts, MODEL "model_type", "--candidates", "true", err) < 0)
        return -1;
    if (!type || gs_opt_given(opts, "--arch"))
        return 0;
    if (strcasecmp(type, "GRU") == 0)
        return apply_word_model(c, opts, err);
    for (size_t i = 0; i < GS_COUNT(models); i++)
        if (strcasecmp(type, models[i].type) == 0 &&
            strstr(folder ? folder : "femnist", models[i].folder))
            return set(c, opts, MODEL "model_type", "--arch", models[i].arch, err) < 0
                       ? -1
                       : set(c, opts, MODEL "model_type", "--num-classes",
                             folder ? models[i].classes : NULL, err);
    return refuse(c, MODEL "model_type", err,
                  "%s%s%s is not built in; give its layers or its ONNX file with --arch", type,
                  folder ? " of " : "", folder ? folder : "");
}

static int apply_weighting(struct gs_flute_config *c, struct gs_opt *opts, struct gs_err *err)
{
    static const char *const named[] = { "train_loss", "mag_var_loss", "mag_mean_loss" };
    const char *method = gs_flute_get(c, SERVER "aggregate_median");
    const char *score = gs_flute_get(c, SERVER "weight_train_loss"),
               *weighting = score ? "mag" : NULL;

    for (size_t i = 0; score && i < GS_COUNT(named); i++)
        weighting = strcmp(score, named[i]) == 0 ? score : weighting;
    if (method && strcmp(method, "softmax") != 0 && strcmp(method, "mean") != 0)
        return refuse(c, SERVER "aggregate_median", err, "takes mean or softmax, not '%s'", method);
    return set(c, opts, SERVER "weight_train_loss", "--dga-weight",
               is(c, SERVER "aggregate_median", "mean") ? "mean" : weighting, err);
}

/* These come after the table's keys. */
static int apply_strategy(struct gs_flute_config *c, struct gs_opt *opts, struct gs_err *err)
{
    const char *batch = gs_flute_get(c, SEMI "bs"), *drawn = gs_flute_get(c, SEMI "unl_bs");
    const bool fewer = drawn && (!batch || strtod(drawn, NULL) < strtod(batch, NULL));

    if (is_on(c, WANT_RL) && gs_flute_get(c, "strategy") && !is(c, "strategy", "DGA"))
        return refuse(c, WANT_RL, err, "needs the strategy DGA");
    if (set(c, opts, WANT_RL, "--strategy", is_on(c, WANT_RL) ? "dga-rl" : NULL, err) < 0)
        return -1;
    return set(c, opts, fewer ? SEMI "unl_bs" : SEMI "bs", "--unlabelled-batch-size",
               fewer ? drawn : batch, err);
}

static int apply_privacy(struct gs_flute_config *c, struct gs_opt *opts, struct gs_err *err)
{
    const char *epsilon = gs_flute_get(c, DP "eps"), *sigma = gs_flute_get(c, DP "global_sigma");
    bool global = is_on(c, DP "enable_global_dp"),
         targeted = gs_opt_given(opts, "--target-epsilon");

    if (!is_on(c, DP "enable_local_dp"))
        return global ? refuse(c, DP "enable_global_dp", err, "needs enable_local_dp, which clips")
                      : 0;
    if (!gs_flute_get(c, DP "max_grad") && !gs_opt_given(opts, "--dp-clip"))
        return refuse(c, DP "max_grad", err, "is needed by enable_local_dp");
    if (!epsilon && !gs_opt_given(opts, "--local-epsilon"))
        return refuse(c, DP "eps", err, "is needed by enable_local_dp; -1 only clips");
    if (global && !sigma && !targeted && !gs_opt_given(opts, "--global-sigma"))
        return refuse(c, DP "global_sigma", err, "is needed by enable_global_dp");
    if (set(c, opts, DP "eps", "--local-epsilon", epsilon && *epsilon != '-' ? epsilon : NULL,
            err) < 0)
        return -1;
    return set(c, opts, DP "global_sigma", "--global-sigma", global && !targeted ? sigma : NULL,
               err);
}

/* FLUTE's cohorts have a fixed size, with noise too. */
static int apply_sampling(struct gs_flute_config *c, struct gs_opt *opts, struct gs_err *err)
{
    static const char key[] = SERVER "num_clients_per_iteration";

    return set(c, opts, key, "--sampling", c->path || gs_flute_get(c, key) ? "fixed" : NULL, err);
}

static int apply_start(struct gs_flute_config *c, struct gs_opt *opts, struct gs_err *err)
{
    static const char key[] = MODEL "pretrained_model_path";
    const char *path, *suffix;

    if (gs_flute_path(c, key, &path, err) < 0)
        return -1;
    if (path && !gs_opt_given(opts, "--init") && (suffix = strrchr(path, '.')) &&
        gs_field_among(gs_field(suffix), ".pt,.pth,.tar,.ckpt,.bin"))
        return refuse(c, key, err,
                      "PyTorch's files cannot be read; save the state_dict as safetensors");
    return set(c, opts, key, "--init", path, err);
}

static void remark(const struct gs_flute_config *c, struct gs_opt *opts, const char *source)
{
    static const char *const idle[] = { CLIENT "annealing_config", CLIENT "ss_config" };

    gs_flute_warn_unknown(&c->keys, source);
    if (c->path && !gs_flute_get(c, "strategy") && !gs_opt_given(opts, "--strategy"))
        gs_note("%s: names no strategy, and so has DGA, as in FLUTE's first releases", source);
    if (c->path && !gs_flute_get(c, MODEL "model_type") && !gs_opt_given(opts, "--arch"))
        gs_note("%s: names no model_type, and so has the default --arch", source);
    for (size_t i = 0; i < GS_COUNT(idle); i++)
        if (is_on(c, idle[i]))
            gs_note("%s: %s does nothing, as in FLUTE", source, idle[i]);
    if (is_on(c, SERVER "resume_from_checkpoint") && !gs_opt_given(opts, "--checkpoint"))
        gs_note("%s: resume_from_checkpoint needs --checkpoint DIR", source);
    if (is_on(c, GS_FLUTE_SERVER_DATA "val.wantLogits") ||
        is_on(c, GS_FLUTE_SERVER_DATA "test.wantLogits") ||
        is_on(c, GS_FLUTE_SERVER_DATA "wantLogits"))
        gs_note("%s: for wantLogits, run geval --predictions on the model", source);
}

int gs_flute_apply(struct gs_flute_config *c, struct gs_opt *opts, struct gs_err *err)
{
    if (check_switches(c, err) < 0 || refuse_unsupported(c, err) < 0 ||
        apply_model(c, opts, err) < 0 || apply_weighting(c, opts, err) < 0 ||
        apply_privacy(c, opts, err) < 0 || apply_start(c, opts, err) < 0 ||
        apply_sampling(c, opts, err) < 0 ||
        set(c, opts, SERVER "type", "--personalize",
            is(c, SERVER "type", "personalization") ? "true" : NULL, err) < 0)
        return -1;
    for (const struct gs_flute_key *k = gs_flute_keys; k->key; k++) {
        const char *value = gs_flute_get(c, k->key);

        if (is_open(c, k->gate) &&
            set(c, opts, k->key, k->option, value || !c->path ? value : k->fallback, err) < 0)
            return -1;
    }
    for (const struct gs_flute_section *s = gs_flute_sections; s->key; s++)
        if (is_open(c, s->gate) && is_on(c, s->key) && apply_section(c, opts, s, err) < 0)
            return -1;
    if (apply_strategy(c, opts, err) < 0)
        return -1;
    remark(c, opts, c->path ? c->path : "--set");
    return 0;
}

void gs_flute_explain(const struct gs_flute_config *c, struct gs_err *err)
{
    for (const struct gs_flute_key *k = gs_flute_keys; k->key; k++) {
        const size_t length = strlen(k->option);

        if (strncmp(err->text, k->option, length) == 0 && strchr(" :", err->text[length]) &&
            gs_flute_get(c, k->key) && gs_dict_get(&c->made, k->option)) {
            gs_err_prefix(err, "%s: %s", c->path ? c->path : "--set", k->key);
            return;
        }
    }
}
