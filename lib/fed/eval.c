#include "fed/eval.h"

#include <string.h>

#include "comm/io.h"
#include "dataset/split_id.h"
#include "fed/evaluate.h"
#include "fed/inputs.h"
#include "fed/model.h"
#include "fed/targets.h"

/* Logits, of which every rank holds all to find the ROC AUC of more than two classes. */
enum { MOST_RANKED = 1 << 26 };

struct loaded {
    struct gs_clients data;
    struct gs_net net;
    struct gs_personal personal;
    struct gs_state state;
    float *weights;
    struct gs_worker *workers;
    bool redrawn; /* the split may hold training data, and gets no score */
};

static int read_personal(struct loaded *m, struct gs_set *model, const struct gs_record *first,
                         uint32_t owners, struct gs_err *err)
{
    const char *strategy = gs_dict_get(&first->meta, GS_OPTION_PREFIX "strategy");
    const bool norms_only = strategy && strcmp(strategy, "fedbn") == 0;
    uint64_t clients, size;

    if (gs_record_count(first, "personal_models", INT32_MAX, &clients, err) < 0 ||
        gs_record_count(first, "personal_name_bytes", INT64_MAX, &size, err) < 0 ||
        gs_names_read_set(&m->personal.names, model, GS_PERSONAL_NAMES, size, err) < 0)
        return -1;
    if (m->personal.names.count != clients)
        return gs_fail(err, "%s: does not name each of its private models", model->name);
    return gs_personal_init(&m->personal, &m->net, norms_only, owners, err) < 0
               ? -1
               : gs_personal_register(&m->personal, &m->state, GS_WEIGHTS, err);
}

/* Make room for what the model's header announces. */
static int prepare(struct loaded *m, struct gs_set *model, struct gs_evaluation *e,
                   struct gs_err *err)
{
    const struct gs_record *first = gs_set_part(model, 0, err);
    const char *oov = first ? gs_record_text(first, GS_OPTION_PREFIX "oov-correct", err) : NULL;
    const char *candidates =
        first ? gs_dict_get(&first->meta, GS_OPTION_PREFIX "candidates") : NULL;
    uint64_t max_words;

    if (!oov ||
        gs_record_count(first, GS_OPTION_PREFIX "eval-max-words", UINT32_MAX, &max_words, err) <
            0 ||
        gs_inputs_from_model(&m->data, first, NULL, err) < 0 ||
        gs_fed_net_rebuild(&m->net, model, &m->data, err) < 0 ||
        !(e->weights = m->weights =
              gs_buffer_zalloc(m->net.params.size, sizeof *m->weights, err)) ||
        gs_params_register(&m->net.params, m->weights, &m->state, GS_WEIGHTS, "", err) < 0)
        return -1;
    if (m->net.problem.task == GS_REGRESS && gs_record_find(first, GS_TARGET_MEAN) &&
        gs_target_scale_register(&m->net, &m->state, err) < 0)
        return -1;
    e->max_words = (uint32_t)max_words;
    e->oov_correct = strcmp(oov, "true") == 0;
    e->candidates = candidates && strcmp(candidates, "true") == 0;
    e->wants_auc = m->data.splits[e->split].samples <= MOST_RANKED / m->net.problem.classes;
    if (!m->data.splits[e->split].samples)
        return gs_fail(err, "%s: has no %s split", m->data.set->name, gs_split_name(e->split));
    m->redrawn = e->split != GS_TRAIN && gs_split_is_redrawn(&first->meta, &m->data.record->meta);
    if (m->redrawn && gs_rank() == 0 &&
        gs_split_refuse(model->name, m->data.set->name, e->split, e->predictions != NULL, err) < 0)
        return -1;
    if (!gs_dict_get(&first->meta, "personal_models"))
        return 0;
    e->personal = &m->personal;
    return read_personal(m, model, first, e->alone ? 1 : gs_ranks(), err);
}

int gs_fed_eval(struct gs_set *model, const char *data, enum gs_split split,
                const char *predictions, struct gs_json *json, struct gs_err *err)
{
    struct loaded m = { 0 };
    struct gs_evaluation e = { .data = &m.data,
                               .split = split,
                               .net = &m.net,
                               .shows_progress = true,
                               .alone = predictions != NULL };
    struct gs_scores scores;
    int rc = -1;

    if ((m.workers = gs_zalloc(gs_threads(), sizeof *m.workers, err)) &&
        (!predictions ||
         gs_comm_open_output(&e.predictions, predictions, GS_OUTPUT_TEXT, err) == 0) &&
        gs_clients_open(&m.data, data, err) == 0 &&
        gs_comm_agree(prepare(&m, model, &e, err), err) == 0 &&
        gs_state_read(&m.state, GS_WEIGHTS, model, err) == 0 &&
        gs_fed_evaluate(&e, m.workers, &scores, err) == 0) {
        if (m.redrawn)
            gs_json_count(json, "count", 0);
        else
            gs_scores_json(&scores, json);
        rc = gs_comm_agree(e.predictions ? gs_output_commit(e.predictions, err) : 0, err);
    }
    gs_output_free(e.predictions);
    gs_workers_free(m.workers, gs_threads());
    gs_state_free(&m.state);
    gs_personal_free(&m.personal);
    gs_buffer_free(m.weights);
    gs_net_free(&m.net);
    gs_clients_close(&m.data);
    return rc;
}
