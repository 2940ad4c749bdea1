#include "fed/local.h"

#include <math.h>

#include "base/sort.h"
#include "fed/model.h"
#include "tensor/optimizer.h"

enum purpose { SHUFFLE, DROPOUT, STRAGGLE };

void gs_workers_free(struct gs_worker *workers, uint32_t count)
{
    for (uint32_t t = 0; workers && t < count; t++) {
        struct gs_worker *w = &workers[t];

        gs_samples_free(&w->samples);
        gs_fed_batch_free(&w->batch);
        gs_fed_runner_free(&w->runner);
        gs_fed_runner_free(&w->other_runner);
        gs_buffer_free(w->weights.at);
        gs_buffer_free(w->totals.at);
        GS_FREE(w->sorted.at, w->order.at, w->cuts.at);
    }
    free(workers);
}

int gs_workers_agree(const struct gs_worker *workers, struct gs_err *err)
{
    int rc = 0;

    for (uint32_t t = 0; rc == 0 && t < gs_threads(); t++)
        if (workers[t].failed) {
            *err = workers[t].err;
            rc = -1;
        }
    return gs_comm_agree(rc, err);
}

/* Sort the samples by length, and cut them into batches of a limited number of tokens. */
static int cut_by_tokens(struct gs_walk *walk, struct gs_worker *w, struct gs_err *err)
{
    uint32_t count = (uint32_t)w->samples.count;
    uint64_t tokens = 0;

    if (gs_reserve(&w->sorted, count, err) < 0 || gs_reserve(&w->order, count, err) < 0 ||
        gs_reserve(&w->cuts, count + (size_t)1, err) < 0)
        return -1;
    for (uint32_t i = 0; i < count; i++)
        w->sorted.at[i] =
            (uint64_t)gs_used_length(walk->net, &w->samples, i, walk->max_words) << 32 | i;
    qsort(w->sorted.at, count, sizeof *w->sorted.at, gs_compare_u64);
    for (uint32_t i = 0; i < count; i++) {
        uint64_t length = w->sorted.at[i] >> 32;

        if (i == 0 || tokens + length > walk->settings->batch_tokens ||
            i - w->cuts.at[walk->batches - 1] == walk->settings->batch_size) {
            w->cuts.at[walk->batches++] = i;
            tokens = 0;
        }
        tokens += length;
        w->order.at[i] = (uint32_t)w->sorted.at[i];
    }
    w->cuts.at[walk->batches] = count;
    return 0;
}

static int start_walk(struct gs_walk *walk, struct gs_worker *w, struct gs_err *err)
{
    const struct gs_local_settings *r = walk->settings;

    if (!r->batch_tokens)
        walk->batches = (uint32_t)gs_ceil_div(w->samples.count, r->batch_size);
    if ((r->batch_tokens ? cut_by_tokens(walk, w, err)
                         : gs_reserve(&w->order, gs_min(r->batch_size, w->samples.count), err)) < 0)
        return -1;
    walk->limit = (uint64_t)walk->batches * r->epochs;
    if (walk->straggles)
        walk->limit = 1 + gs_below(gs_random(walk->key, STRAGGLE), walk->limit - 1);
    return 0;
}

/* Batches of tokens keep their members and are shuffled whole; otherwise the samples are. */
static const uint32_t *members_of(const struct gs_walk *walk, struct gs_worker *w, uint32_t index,
                                  uint32_t *count)
{
    const struct gs_local_settings *r = walk->settings;
    uint64_t first = (uint64_t)index * r->batch_size;

    if (r->batch_tokens) {
        const uint32_t *cut =
            w->cuts.at + (r->in_order ? index : gs_permute(&walk->shuffle, index));

        *count = cut[1] - cut[0];
        return w->order.at + cut[0];
    }
    *count = (uint32_t)gs_min(r->batch_size, w->samples.count - first);
    for (uint32_t m = 0; m < *count; m++)
        w->order.at[m] =
            (uint32_t)(r->in_order ? first + m : gs_permute(&walk->shuffle, first + m));
    return w->order.at;
}

int gs_walk_next(struct gs_walk *walk, struct gs_worker *w, struct gs_err *err)
{
    const struct gs_local_settings *r = walk->settings;

    if (walk->steps == 0 && start_walk(walk, w, err) < 0)
        return -1;
    if (walk->steps == walk->limit || (r->max_samples && walk->size >= r->max_samples))
        return 0;

    uint32_t index = (uint32_t)(walk->steps % walk->batches), count;

    if (index == 0)
        walk->shuffle = gs_permutation(gs_random(gs_random(walk->key, SHUFFLE), walk->steps),
                                       r->batch_tokens ? walk->batches : w->samples.count);

    const uint32_t *members = members_of(walk, w, index, &count);

    w->batch.key = gs_random(gs_random(walk->key, DROPOUT), walk->steps++);
    if (gs_fed_batch_fill(&w->batch, walk->net, &w->samples, members, count, walk->max_words, err) <
        0)
        return -1;
    if (walk->padding.rows)
        w->batch.padded = walk->padding;
    w->batch.input.dropout = walk->dropout;
    w->batch.input.fixed_statistics = walk->fixed_statistics;
    w->batch.label_smoothing = (float)r->label_smoothing;
    w->batch.loss_divisor = (float)r->loss_divisor;
    walk->size += w->batch.size;
    return 1;
}

/* One step of neighbours whose batches have one shape. */
static int step_together(const struct gs_training *t, const struct gs_fed_batch *const *batches,
                         uint32_t count, struct gs_err *err)
{
    const struct gs_net *net = t->walk.net;
    double *totals = t->leader->totals.at;
    const struct gs_clip_norm clip = { net->trained_size, t->gradients, t->walk.settings->clip,
                                       totals + 1 };
    /* Only then do the rows of an embedding that the batch has not used stay as they are. */
    const bool sparse = !t->adjust && gs_rule_is_plain_descent(&t->optimizer->rule);
    struct gs_lookups lookups = { 0 };

    gs_replicate(t->replica, count);
    if (gs_fed_batch_gradient(batches, count, net, &t->leader->runner, t->weights, t->gradients,
                              sparse ? &lookups : NULL, totals, err) < 0)
        return -1;
    if (t->adjust)
        t->adjust(t->context, totals);
    gs_zero_frozen(net, t->gradients, t->frozen);
    if (lookups.count) {
        GS_RUN(gs_sparse_descent, clip, t->weights, (float)t->rate, &lookups);
        t->optimizer->steps++;
    } else {
        gs_backend->run(&gs_clip_norm_op, &clip);
        gs_optimizer_step(t->optimizer, t->weights, t->gradients, 1, t->rate, t->frozen);
    }
    return 0;
}

/* A batch without a token has no steps for a recurrent layer to take. */
static bool go_together(const struct gs_net *net, const struct gs_fed_batch *a,
                        const struct gs_fed_batch *b)
{
    return b && a->scored && b->scored && a->padded.rows == b->padded.rows &&
           a->padded.outputs == b->padded.outputs &&
           (!gs_net_pads(net) || a->input.steps == b->input.steps);
}

/* A step of each holder that has a batch left. Returns whether any had, or -1. */
static int step_all(struct gs_training *t, uint32_t count, struct gs_err *err)
{
    const struct gs_fed_batch *batches[GS_MAX_REPLICAS];
    const uint64_t steps = t->optimizer->steps;
    bool any = false;

    for (uint32_t i = 0; i < count; i++) {
        const int more = gs_walk_next(&t[i].walk, t[i].worker, err);

        if (more < 0 ||
            (more && gs_fed_batch_keep_scored(&t[i].worker->batch, t[i].walk.net, err) < 0))
            return -1;
        batches[i] = more ? &t[i].worker->batch : NULL;
        any |= more;
    }
    for (uint32_t first = 0, end = 1; first < count; first = end++) {
        if (!batches[first])
            continue;
        while (end < count && go_together(t->walk.net, batches[first], batches[end]))
            end++;
        t->optimizer->steps = steps;
        if (step_together(t + first, batches + first, end - first, err) < 0)
            return -1;
    }
    return any;
}

int gs_train_locally(struct gs_training *t, uint32_t count, struct gs_err *err)
{
    struct gs_worker *w = t->leader;
    double totals[GS_MAX_REPLICAS][3]; /* t->loss, t->sum and t->squares */
    int more;

    if (gs_buffer_reserve_replicas(&w->totals, GS_COUNT(*totals), w->runner.work.replicas, err) < 0)
        return -1;
    gs_replicate(t->replica, count);
    gs_zero(w->totals.at, sizeof *totals);
    do
        more = step_all(t, count, err);
    while (more > 0);
    gs_replicate(t->replica, count);
    gs_copy(totals, w->totals.at, sizeof *totals);
    for (uint32_t i = 0; i < count; i++) {
        t[i].loss = totals[i][0];
        t[i].sum = totals[i][1];
        t[i].squares = totals[i][2];
        t[i].diverged = !isfinite(t[i].loss) || !isfinite(t[i].squares);
    }
    return more < 0 ? -1 : gs_backend_check(err);
}
