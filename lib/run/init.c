/* --init: a run that starts from another's weights. */
#include "run/run.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "comm/io.h"
#include "run/settings.h"

static int check_init(const struct gs_run *run, const struct gs_record *model, struct gs_err *err)
{
    if (gs_settings_expect_method(model, gs_dict_get(&run->meta, "method"), err) < 0)
        return -1;
    return run->check_init ? run->check_init(model, run->check_init_context, err) : 0;
}

/* A model with more layers may well agree in all those that this one has. */
static int check_nothing_left(const struct gs_state *state, const struct gs_record *model,
                              struct gs_err *err)
{
    for (const struct gs_tensor *t = model->tensors; t < model->tensors + model->n_tensors; t++) {
        bool used = gs_starts_with(t->name, "gs.");

        for (size_t i = 0; i < state->count; i++)
            used |= strcmp(state->arrays.at[i].tensor.name, t->name) == 0;
        if (!used)
            return gs_fail(err, "%s: has a tensor '%s', which this model lacks", model->name,
                           t->name);
    }
    return 0;
}

int gs_run_open_init(struct gs_run *run, struct gs_err *err)
{
    return run->init ? 0 : gs_comm_open_set(&run->init, run->params->init, "model|checkpoint", err);
}

int gs_run_load_init(struct gs_run *run, struct gs_err *err)
{
    struct gs_state taken = run->state;
    int rc = -1;

    taken.count = run->init_arrays ? run->init_arrays : taken.count;
    if (gs_run_open_init(run, err) < 0)
        return -1;

    struct gs_set *set = run->init;

    if (gs_comm_agree(gs_rank() == 0 ? check_init(run, set->records[0], err) : 0, err) == 0 &&
        (run->read_init ? run->read_init(set, run->check_init_context, err)
                        : gs_state_read(&taken, GS_WEIGHTS, set, err)) == 0 &&
        gs_comm_agree(gs_rank() == 0 ? check_nothing_left(&run->state, set->records[0], err) : 0,
                      err) == 0)
        rc = gs_dict_set(&run->meta, err, "init_id", "%016" PRIx64,
                         gs_state_digest(&taken, GS_WEIGHTS));
    gs_set_free(set);
    run->init = NULL;
    return rc;
}
