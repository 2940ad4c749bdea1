/* The weights that a run starts from, other than those of a model, which run/init.c reads; and what
 * they must pass before the first round. */
#include <inttypes.h>
#include <string.h>

#include "base/message.h"
#include "base/text.h"
#include "dataset/schema.h"
#include "fed/federation.h"
#include "nn/pretrained.h"

/* So the order of a table's columns changes a run only by rounding. */
static int permute_first_weights(struct gs_federation *f, struct gs_err *err)
{
    const char *layers = gs_dict_get(&f->run.meta, "layers");
    const struct gs_tensor *first = f->net.params.tensors.at;

    if (!layers || !gs_starts_with(layers, "linear") || first->dims != 2 ||
        first->shape[1] != gs_problem_width(&f->data.problem))
        return 0;
    return gs_permute_weights_by_name(f->weights + first->offset, first->shape[0], first->shape[1],
                                      gs_dict_get(&f->run.meta, GS_SCHEMA_KEY), err);
}

static int load_pretrained(struct gs_federation *f, struct gs_err *err)
{
    const size_t bytes = f->size * sizeof *f->weights;
    float *weights = gs_alloc(bytes, 1, err);

    if (!weights)
        return -1;
    gs_copy(weights, f->weights, bytes);

    const bool failed =
        gs_pretrained_load(&f->net, weights, f->settings->run.init, err) < 0 ||
        gs_dict_set(&f->run.meta, err, "init_id", "%016" PRIx64, gs_digest(weights, bytes, 0)) < 0;

    gs_copy(f->weights, weights, bytes);
    free(weights);
    f->run.init_loaded = true;
    return failed ? -1 : 0;
}

int gs_start_weights(struct gs_federation *f, struct gs_err *err)
{
    const struct gs_fed_settings *s = f->settings;

    if (gs_net_init(&f->net, f->weights, s->xavier, gs_key(s->run.seed, "weights"), err) < 0 ||
        permute_first_weights(f, err) < 0)
        return -1;
    free(f->net.owned);
    f->net.owned = NULL;
    return s->pretrained ? load_pretrained(f, err) : 0;
}

/* Each rank has read these files for itself, perhaps from a disk of its own. */
static int check_ranks_agree(const struct gs_federation *f, struct gs_err *err)
{
    static const char *const keys[] = { GS_ONNX_GRAPH_ID, GS_ONNX_WEIGHTS_ID, "init_id" };
    uint64_t own = 0, first;

    for (size_t i = 0; i < GS_COUNT(keys); i++) {
        const char *id = gs_dict_get(&f->run.meta, keys[i]);

        own = id ? gs_digest(id, strlen(id), own) : own;
    }
    first = own;
    gs_comm_broadcast(&first, sizeof first);
    return own == first
               ? 0
               : gs_fail(err, "rank %u has read another file for --arch or --init than rank 0",
                         gs_rank());
}

int gs_account_for_start(struct gs_federation *f, struct gs_err *err)
{
    const struct gs_fed_settings *s = f->settings;
    const struct gs_record exported = { .name = (char *)s->arch, .meta = f->onnx.history },
                           unknown = { .name = (char *)s->run.init };
    const bool from_file = f->onnx.graph && (s->pretrained || !s->run.init);
    const bool failed =
        check_ranks_agree(f, err) < 0 ||
        (from_file && exported.meta.count &&
         gs_guarantee_start_from(&f->guarantee, &exported, &f->data, err) < 0) ||
        (s->pretrained && gs_guarantee_start_from(&f->guarantee, &unknown, &f->data, err) < 0);

    if (!failed && f->privacy.noisy && from_file && !exported.meta.count && !s->privacy.public_init)
        gs_note(
            "epsilon holds only if no data of these clients went into %s; tracing a module with "
            "their samples puts some into batch norm's statistics",
            s->arch);
    return gs_comm_agree(failed ? -1 : 0, err);
}

/* Unlabelled text has no targets but its own tokens, which a graph must not be able to see. */
int gs_check_causal(struct gs_federation *f, struct gs_err *err)
{
    const struct gs_problem *p = &f->net.problem;
    const uint32_t length = f->net.example_steps, members[] = { 0, 1 }, pad = p->marks.pad;
    struct gs_worker *w = f->workers;

    if (!gs_net_pads(&f->net) || p->task != GS_CONTINUE || p->marks.masked || p->tokens < 3)
        return 0;

    int32_t *ids = gs_alloc(length, 2 * sizeof *ids, err);
    const struct gs_samples two = { 2, length, .x = (const char *)ids, .dtype = GS_I32,
                                    .divisor = 1 };
    double largest = 0, change = 0;

    /* They agree in their first tokens alone. */
    for (uint32_t i = 0; ids && i < 2 * length; i++)
        ids[i] = (int32_t)((pad + 1 + (i > length)) % p->tokens);

    const bool failed = !ids ||
                        gs_fed_batch_fill(&w->batch, &f->net, &two, members, 2, 0, err) < 0 ||
                        gs_fed_batch_score(&w->batch, &f->net, &w->runner, f->weights, err) < 0;

    for (uint32_t c = 0; !failed && c < p->classes; c++) {
        largest = fmax(largest, fabsf(w->runner.logits[c]));
        change =
            fmax(change, fabsf(w->runner.logits[c] -
                               w->runner.logits[gs_member_row(&w->batch, 1, 0) * p->classes + c]));
    }
    free(ids);
    if (change > 1e-4 * largest)
        return gs_fail_usage(err,
                             "%s: sees later tokens, so it cannot learn to predict them; for a "
                             "masked language model, "
                             "pack the data by WordPiece or with --mask-id",
                             f->settings->arch);
    return failed ? -1 : 0;
}
