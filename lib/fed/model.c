#include "fed/model.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <inttypes.h>
#include <pcre2.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/message.h"
#include "base/text.h"
#include "dataset/split_id.h"
#include "nn/arch.h"
#include "tensor/product.h"

/* A ReLU and a max-pool commute, so pooling comes first and the ReLU has a quarter of the work. */
static const struct named {
    const char *name, *alias, *layers;
    uint32_t tokens; /* at least */
} named[] = {
    { "lr", NULL, "linear:name=net.linear", 0 },
    { "lr-sigmoid", NULL, "linear:name=net.linear,sigmoid", 0 },
    { "cnn", NULL,
      "conv:32:3:name=net.conv2d_1,relu,conv:64:3:name=net.conv2d_2,maxpool:2,relu,dropout:0.25,"
      "linear:128:name=net.linear_1,relu,dropout:0.5,linear:name=net.linear_2",
      0 },
    { "cnn-leaf", NULL,
      "conv:32:5:pad=2:name=net.conv1,maxpool:2,relu,conv:64:5:pad=2:name=net.conv2,maxpool:2,relu,"
      "linear:2048:name=net.fc1,relu,linear:name=net.fc2",
      0 },
    { "lenet", NULL,
      "conv:6:5:name=net.conv1,maxpool:2,relu,conv:16:5:name=net.conv2,maxpool:2,relu,"
      "linear:120:name=net.fc1,relu,linear:84:name=net.fc2,relu,linear:name=net.fc3",
      0 },
    { "resnet18", "resnet",
      "conv:64:7:2:3:bias=false:name=net.conv1,groupnorm:name=net.bn1,maxpool:3:2:1,relu,"
      "block:64:name=net.layer1.0,block:64:name=net.layer1.1,"
      "block:128:2:name=net.layer2.0,block:128:name=net.layer2.1,"
      "block:256:2:name=net.layer3.0,block:256:name=net.layer3.1,"
      "block:512:2:name=net.layer4.0,block:512:name=net.layer4.1,meanpool,linear:name=net.fc",
      0 },
    { "lstm", "rnn",
      "embed:8:padding:name=net.embeddings,lstm:256:2:name=net.lstm,linear:name=net.fc", 90 },
    { "gru", NULL,
      "embed:160:tied:name=embedding,gru:512:name=rnn,linear:160:bias=false:name=squeeze,unembed",
      0 },
};

static struct named look_up(const char *arch)
{
    for (const struct named *n = named; n < named + GS_COUNT(named); n++)
        if (strcasecmp(arch, n->name) == 0 || (n->alias && strcasecmp(arch, n->alias) == 0))
            return *n;
    return (struct named){ .layers = arch };
}

int gs_fed_arch_check(const char *arch, struct gs_err *err)
{
    if (strcasecmp(arch, "bert") == 0)
        return gs_fail_usage(err, "BERT is not built in; export it as graphshard-networks(7) says");
    if (gs_arch_is_onnx(arch) || gs_arch_check(look_up(arch).layers, err) == 0)
        return 0;
    return strpbrk(arch, ":,")
               ? -1
               : gs_fail_usage(err,
                               "'%s' is none of lr, lr-sigmoid, cnn, cnn-leaf, "
                               "lenet, resnet18, lstm and gru, nor a list of layers or FILE.onnx",
                               arch);
}

/* Widen the data's problem to the sizes that were asked for. */
static int widen(struct gs_problem *p, const struct gs_fed_settings *s, uint32_t least_tokens,
                 const char *data, struct gs_err *err)
{
    if (s->inputs && s->inputs != gs_problem_width(p))
        return gs_fail_usage(err, "%s: its samples do not have %u values (--input-dim)", data,
                             s->inputs);
    if (s->classes && s->classes < p->classes)
        return gs_fail_usage(err, "%s: has %u classes, more than %u (--num-classes)", data,
                             p->classes, s->classes);
    if (s->tokens && s->tokens < p->tokens)
        return gs_fail_usage(err, "%s: has %u token ids, more than %u (--vocab-size)", data,
                             p->tokens, s->tokens);
    if (p->tokens)
        p->tokens = s->tokens ? s->tokens : (uint32_t)gs_max(p->tokens, least_tokens);
    if (p->task == GS_TAG)
        p->classes = (uint32_t)gs_max(p->classes, least_tokens);
    p->classes = (uint32_t)gs_max(p->task == GS_CONTINUE ? p->tokens : p->classes, s->classes);
    return 0;
}

/* A masked language model needs a network that sees a whole sequence at once. */
static int choose_masking(struct gs_token_marks *marks, const struct gs_fed_settings *s,
                          const char *data, struct gs_err *err)
{
    if (gs_opts_require(s->opts, "--mlm-probability", marks->masked,
                        "data for a masked language model", err) < 0)
        return -1;
    marks->masked &= s->mask_probability > 0;
    marks->probability = marks->masked ? s->mask_probability : 0;
    if (marks->masked && !gs_arch_is_onnx(s->arch))
        return gs_fail_usage(
            err,
            "%s: is for a masked language model, which needs --arch FILE.onnx; to predict "
            "each next token instead, give --mlm-probability 0",
            data);
    return 0;
}

static int build_list(struct gs_net *net, const struct named *arch,
                      const struct gs_problem *problem, const char *data, struct gs_dict *meta,
                      struct gs_err *err)
{
    if (gs_arch_build(net, arch->layers, problem, err) < 0)
        return gs_fail_at(err, "--arch%s%s does not fit %s", arch->name ? " " : "",
                          arch->name ? arch->name : "", data);
    if (problem->task == GS_CONTINUE && net->problem.classes != problem->tokens)
        return gs_fail_usage(err, "--arch: the last layer must give a value for each of %u tokens",
                             problem->tokens);
    return gs_dict_set(meta, err, "layers", "%s", arch->layers);
}

int gs_fed_net_build(struct gs_net *net, struct gs_onnx *onnx, struct gs_fed_settings *s,
                     const struct gs_clients *data, struct gs_dict *meta, struct gs_err *err)
{
    const struct named arch = look_up(s->arch);
    struct gs_problem problem = data->problem;
    char divisor[GS_NUMBER_SIZE];

    if (gs_products_init(err) < 0 || widen(&problem, s, arch.tokens, data->set->name, err) < 0 ||
        choose_masking(&problem.marks, s, data->set->name, err) < 0)
        return -1;
    if (gs_dict_set(meta, err, "method", GS_FED_METHOD) < 0 ||
        gs_dict_set(meta, err, "data_id", "%016" PRIx64, data->data_id) < 0 ||
        gs_split_id_record(meta, &data->record->meta, err) < 0 ||
        gs_dict_set(meta, err, "coding_id", "%016" PRIx64, data->coding_id) < 0 ||
        gs_dict_set(meta, err, "divisor", "%s", gs_real_text(divisor, data->divisor)) < 0 ||
        gs_problem_describe(&problem, meta, err) < 0 ||
        (gs_arch_is_onnx(s->arch)
             ? gs_fed_onnx_build(onnx, net, s, &problem, data, meta, err)
             : build_list(net, &arch, &problem, data->set->name, meta, err)) < 0)
        return -1;
    net->precision = s->precision;
    return gs_dict_set(meta, err, "parameters", "%" PRIu64, net->n_weights);
}

static const char *misfit(const struct gs_net *net, uint64_t coding, const struct gs_clients *data)
{
    const struct gs_problem *own = &net->problem, *theirs = &data->problem;

    if (own->task != theirs->task)
        return "its samples are labelled in another way";
    if (!net->reads_tokens && gs_problem_width(own) != gs_problem_width(theirs))
        return "its samples have another size";
    if (net->reads_tokens &&
        (!theirs->tokens || (net->packs_tokens && theirs->tokens > own->tokens)))
        return "its samples are not the model's tokens";
    if (own->marks.pad != theirs->marks.pad ||
        (own->marks.masked && own->marks.mask != theirs->marks.mask))
        return "it has other ids for padding or the mask";
    if (theirs->classes > own->classes)
        return "it has more classes";
    return coding != data->coding_id ? "it has another vocabulary, or other class names" : NULL;
}

static int rebuild_list(struct gs_net *net, const struct gs_record *model,
                        const struct gs_problem *problem, struct gs_err *err)
{
    const char *layers = gs_record_text(model, "layers", err);

    if (layers && gs_arch_build(net, layers, problem, err) < 0)
        return gs_fail_as_data(err, "%s", model->name);
    return layers ? 0 : -1;
}

int gs_fed_net_rebuild(struct gs_net *net, struct gs_set *set, const struct gs_clients *data,
                       struct gs_err *err)
{
    const struct gs_record *model = gs_set_part(set, 0, err);
    struct gs_problem problem;
    uint64_t coding;

    if (!model || gs_problem_read(&problem, model, err) < 0 ||
        gs_record_id(model, "coding_id", &coding, err) < 0 || gs_products_init(err) < 0 ||
        (gs_dict_get(&model->meta, GS_ONNX_GRAPH_ID)
             ? gs_fed_onnx_rebuild(net, set, &problem, data, err)
             : rebuild_list(net, model, &problem, err)) < 0)
        return -1;

    const char *why = misfit(net, coding, data);

    return why ? gs_fail(err, "%s: does not fit %s: %s", data->set->name, model->name, why)
               : gs_fed_warn_of_coding(model, data, err);
}

int gs_fed_warn_of_coding(const struct gs_record *model, const struct gs_clients *data,
                          struct gs_err *err)
{
    const char *divisor = gs_record_text(model, "divisor", err);
    char own[GS_NUMBER_SIZE];
    uint64_t coding;

    if (!divisor || gs_record_id(model, "coding_id", &coding, err) < 0)
        return -1;
    if (coding != data->coding_id)
        gs_warn("%s has another vocabulary or other class names than %s; its weights are taken by "
                "number",
                model->name, data->set->name);
    if (strcmp(divisor, gs_real_text(own, data->divisor)) != 0)
        gs_warn("%s was trained on inputs divided by %s, and those of %s are divided by %s",
                model->name, divisor, data->set->name, own);
    return 0;
}

/* Set unmatched[i] if the name of tensor i does not start with a match of the pattern. */
static int match_names(bool *unmatched, const struct gs_params *params, const char *pattern,
                       struct gs_err *err)
{
    int code;
    PCRE2_SIZE at;
    pcre2_code *regex =
        pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, PCRE2_ANCHORED, &code, &at, NULL);
    pcre2_match_data *match = regex ? pcre2_match_data_create(1, NULL) : NULL;
    const int rc =
        match ? 0 : gs_fail_usage(err, "--updatable: '%s' is not a regular expression", pattern);

    for (size_t i = 0; match && i < params->count; i++)
        unmatched[i] = pcre2_match(regex, (PCRE2_SPTR)params->tensors.at[i].name,
                                   PCRE2_ZERO_TERMINATED, 0, 0, match, NULL) < 0;
    pcre2_match_data_free(match);
    pcre2_code_free(regex);
    return rc;
}

/* Whether the tensor has the name of `length` bytes, or is in a module that has. */
static bool is_within(const char *tensor, const char *name, size_t length)
{
    return strncmp(tensor, name, length) == 0 && (!tensor[length] || tensor[length] == '.');
}

static const char *nearest_tensor(const struct gs_params *params, const char *name)
{
    const char *nearest = params->tensors.at[0].name;

    for (size_t i = 1; i < params->count; i++)
        if (gs_edit_distance(name, params->tensors.at[i].name) < gs_edit_distance(name, nearest))
            nearest = params->tensors.at[i].name;
    return nearest;
}

/* Set frozen[i] if the list names tensor i or a module that holds it. */
static int freeze_listed(bool *frozen, const struct gs_params *params,
                         const struct gs_names *constants, const char *list, struct gs_err *err)
{
    for (size_t length; *(list += strspn(list, ", ")); list += length) {
        char name[128];
        bool found = false;

        length = strcspn(list, ", ");
        for (size_t i = 0; i < params->count; i++)
            if (is_within(params->tensors.at[i].name, list, length))
                found = frozen[i] = true;
        for (uint32_t i = 0; i < constants->count; i++)
            found |= is_within(gs_name(constants, i), list, length);
        snprintf(name, sizeof name, "%.*s", (int)gs_min(length, sizeof name), list);
        if (!found)
            return gs_fail_usage(err,
                                 "--freeze: no tensor or module is called '%s'; the nearest is %s",
                                 name, nearest_tensor(params, name));
    }
    return 0;
}

int gs_frozen_init(struct gs_frozen *f, struct gs_net *net, const struct gs_names *constants,
                   const struct gs_fed_settings *s, struct gs_err *err)
{
    const struct gs_tensor *tensors = net->params.tensors.at;
    size_t count = net->params.count, moving = 0, named_count = 0;

    if (!(f->on_clients = gs_zalloc(count, 2 * sizeof(bool), err)) ||
        (s->updatable && match_names(f->on_clients, &net->params, s->updatable, err) < 0) ||
        (s->freeze && freeze_listed(f->on_clients, &net->params, constants, s->freeze, err) < 0))
        return -1;
    f->on_server = f->on_clients + count;
    for (size_t i = 0; i < count; i++) {
        struct gs_variable *v = gs_net_parameter(net, i);
        bool is_named = s->freeze_layer && strcmp(s->freeze_layer, tensors[i].name) == 0;

        f->on_clients[i] |= !v->trained && !gs_net_is_statistic(net, i);
        v->trained &= !f->on_clients[i];
        f->on_server[i] = f->on_clients[i] || is_named;
        named_count += is_named;
        if (gs_net_is_statistic(net, i)) {
            v->frozen = f->on_server[i];
            f->on_clients[i] = f->on_server[i] = true;
        }
        moving += !f->on_server[i];
    }
    if (moving > 0 && moving < count - net->n_statistics)
        gs_note("%zu of the %zu tensors are trained", moving, count - net->n_statistics);
    if (s->freeze_layer && !named_count)
        return gs_fail_usage(err, "--freeze-layer: no tensor is called %s; the first is %s",
                             s->freeze_layer, tensors[0].name);
    return moving ? 0
                  : gs_fail_usage(
                        err,
                        "--freeze, --updatable and --freeze-layer leave no tensor to train; the "
                        "first is called %s",
                        tensors[0].name);
}

void gs_zero_frozen(const struct gs_net *net, float *flat, const bool *frozen)
{
    const struct gs_params *p = &net->params;

    for (size_t i = 0; i < p->count - net->n_statistics; i++) {
        const struct gs_tensor *t = &p->tensors.at[i];
        uint64_t first = t->offset + (frozen[i] ? 0 : gs_tensor_floats(t));
        uint64_t end = i + 1 < p->count ? t[1].offset : p->size;

        if (first < end)
            gs_zero(flat + first, (end - first) * sizeof *flat);
    }
}
