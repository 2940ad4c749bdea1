#include "fed/batch.h"

#include <string.h>

#include "base/random.h"
#include "nn/ids.h"
#include "tensor/map.h"

/* Batches for a network that takes sequences side by side, as x[samples][steps], padded at their
 * ends.
 *
 * A masked language model is scored on each token with the marks' probability. Such a token is
 * shown as the mask 8 times in 10, as a random id once, and once as it is. */

static void mask_tokens(float *x, int32_t *targets, uint32_t length, const struct gs_problem *p,
                        uint64_t key)
{
    for (uint32_t t = 0; t < length; t++) {
        const uint64_t own = gs_random(key, t);
        const double draw = gs_uniform(own) / p->marks.probability;

        if (draw >= 1 || !gs_is_maskable(&p->marks, (uint32_t)x[t]))
            continue;
        targets[t] = (int32_t)x[t];
        if (draw < 0.9)
            x[t] = (float)(draw < 0.8 ? p->marks.mask : gs_below(gs_random(own, 0), p->tokens));
    }
}

/* The targets of one member's tokens, which are unscored so far. */
static void label_tokens(struct gs_fed_batch *b, const struct gs_problem *p,
                         const struct gs_samples *s, uint32_t sample, uint32_t m)
{
    float *x = b->x.at + b->places.at[m];
    int32_t *targets = b->targets.at + b->places.at[m];
    const uint32_t length = b->lengths.at[m];

    if (p->marks.masked)
        mask_tokens(x, targets, length, p, gs_random(gs_key(b->key, "mask"), sample));
    for (uint32_t t = 0; !p->marks.masked && t < length; t++)
        if (p->task == GS_TAG ? s->y[gs_sample_start(s, sample) + t] != 0 : t + 1 < length)
            targets[t] =
                p->task == GS_TAG ? s->y[gs_sample_start(s, sample) + t] : (int32_t)x[t + 1];
}

/* The masked tokens depend on b->key and on the members' numbers. */
static int fill_padded(struct gs_fed_batch *b, const struct gs_net *net, const struct gs_samples *s,
                       const uint32_t *members, uint32_t count, uint32_t max_words,
                       struct gs_err *err)
{
    const struct gs_problem *p = &net->problem;
    const bool per_token = gs_task_is_per_token(p->task);
    uint64_t steps = net->fixed_steps, tokens = 0;

    for (uint32_t m = 0; m < count; m++) {
        tokens += b->lengths.at[m] = gs_used_length(net, s, members[m], max_words);
        steps = gs_max(steps, b->lengths.at[m]);
    }
    if (count * steps > GS_MAX_INTEGER)
        return gs_fail(err, "a batch has more than %d tokens; make it smaller", GS_MAX_INTEGER);

    const uint32_t rows = count * (uint32_t)steps, outputs = per_token ? rows : count;

    if (gs_reserve(&b->x, rows, err) < 0 || gs_reserve(&b->targets, outputs, err) < 0 ||
        gs_reserve(&b->step_starts, steps, err) < 0)
        return -1;
    b->input = (struct gs_net_input){
        .samples = count, .rows = rows, .steps = (uint32_t)steps, .outputs = outputs
    };
    for (uint32_t t = 0; t < steps; t++)
        b->step_starts.at[t] = t;
    for (uint32_t i = 0; i < rows; i++)
        b->x.at[i] = (float)p->marks.pad;
    for (uint32_t i = 0; i < outputs; i++)
        b->targets.at[i] = per_token ? GS_UNSCORED : p->task == GS_CLASSIFY ? s->y[members[i]] : 0;
    for (uint32_t m = 0; m < count; m++) {
        b->places.at[m] = per_token ? m * (uint32_t)steps : m;
        gs_samples_values(s, gs_sample_start(s, members[m]), b->lengths.at[m], b->x.at + m * steps);
        if (per_token)
            label_tokens(b, p, s, members[m], m);
    }
    b->size = p->task == GS_CONTINUE ? (uint32_t)tokens : count;
    b->scored = 0;
    for (uint32_t i = 0; i < outputs; i++)
        b->scored += b->targets.at[i] != GS_UNSCORED;
    return 0;
}

uint32_t gs_used_length(const struct gs_net *net, const struct gs_samples *s, uint64_t i,
                        uint32_t max_words)
{
    uint32_t length =
        (uint32_t)gs_min(gs_sample_length(s, i), net->fixed_steps ? net->fixed_steps : UINT32_MAX);

    if (net->problem.task == GS_CONTINUE && max_words)
        return (uint32_t)gs_min(length, max_words);
    while (net->packs_tokens && net->problem.task == GS_TAG && length &&
           s->y[gs_sample_start(s, i) + length - 1] == 0)
        length--;
    return length;
}

/* Numbers and flags stay in the samples until they are staged. */
static int32_t label_of(const struct gs_net *net, const struct gs_samples *s, uint32_t sample)
{
    return gs_task_has_targets(net->problem.task) ? 0 : s->y[sample];
}

static int fill_rows(struct gs_fed_batch *b, const struct gs_net *net, const struct gs_samples *s,
                     const uint32_t *members, uint32_t count, struct gs_err *err)
{
    if (gs_reserve(&b->targets, count, err) < 0)
        return -1;
    for (uint32_t m = 0; m < count; m++) {
        b->targets.at[m] = label_of(net, s, members[m]);
        b->places.at[m] = m;
    }
    b->input = (struct gs_net_input){ .samples = count, .rows = count };
    b->input.outputs = b->scored = b->size = count;
    return 0;
}

/* Sort the members by falling length, counting: those that outlast one come before it. */
static int place_members(struct gs_fed_batch *b, uint32_t count, uint32_t steps, struct gs_err *err)
{
    if (gs_reserve(&b->step_starts, steps + (size_t)1, err) < 0 ||
        gs_reserve(&b->next_place, steps + (size_t)1, err) < 0)
        return -1;

    uint32_t *longer = memset(b->next_place.at, 0, (steps + (size_t)1) * sizeof *longer);
    uint32_t *starts = b->step_starts.at;

    for (uint32_t m = 0; m < count; m++)
        if (b->lengths.at[m])
            longer[b->lengths.at[m] - 1]++;
    for (uint32_t t = steps; t-- > 0;)
        longer[t] += longer[t + 1];
    starts[0] = 0;
    for (uint32_t t = 0; t < steps; t++)
        starts[t + 1] = starts[t] + longer[t];
    b->input = (struct gs_net_input){ .samples = longer[0], .rows = starts[steps], .steps = steps };
    for (uint32_t m = 0; m < count; m++)
        b->places.at[m] = longer[b->lengths.at[m]]++;
    return 0;
}

static float row_before(const struct gs_fed_batch *b, uint32_t member, uint32_t step)
{
    return step ? (float)gs_member_row(b, member, step - 1) : -1;
}

static int fill_steps(struct gs_fed_batch *b, const struct gs_net *net, const struct gs_samples *s,
                      const uint32_t *members, uint32_t count, uint32_t max_words,
                      struct gs_err *err)
{
    const enum gs_task task = net->problem.task;
    const bool per_token = gs_task_is_per_token(task);
    uint64_t steps = 0, tokens = 0;

    for (uint32_t m = 0; m < count; m++) {
        tokens += b->lengths.at[m] = gs_used_length(net, s, members[m], max_words);
        steps = gs_max(steps, b->lengths.at[m]);
    }
    if (tokens > GS_MAX_INTEGER)
        return gs_fail(err, "a batch has more than %d tokens; make it smaller", GS_MAX_INTEGER);
    if (place_members(b, count, (uint32_t)steps, err) < 0 || gs_reserve(&b->x, tokens, err) < 0 ||
        gs_reserve(&b->targets, gs_max(tokens, count), err) < 0 ||
        gs_reserve(&b->picks, gs_max(tokens, count), err) < 0)
        return -1;
    b->scored = b->input.outputs = per_token ? b->input.rows : count;
    b->size = task == GS_CONTINUE ? b->input.rows : count;
    for (uint32_t m = 0; m < count; m++) {
        uint64_t start = gs_sample_start(s, members[m]);

        if (!per_token) {
            b->targets.at[b->places.at[m]] = label_of(net, s, members[m]);
            b->picks.at[b->places.at[m]] = row_before(b, m, b->lengths.at[m]);
        }
        for (uint32_t t = 0; t < b->lengths.at[m]; t++) {
            size_t row = gs_member_row(b, m, t);

            gs_samples_values(s, start + t, 1, &b->x.at[row]);
            if (per_token)
                b->picks.at[row] = row_before(b, m, t);
            if (task == GS_CONTINUE)
                b->targets.at[row] = (int32_t)b->x.at[row];
            if (task == GS_TAG) {
                b->targets.at[row] = s->y[start + t] ? s->y[start + t] : GS_UNSCORED;
                b->scored -= !s->y[start + t];
            }
        }
    }
    return 0;
}

static int check_ids(const struct gs_net *net, const struct gs_samples *s, const uint32_t *members,
                     uint32_t count, struct gs_err *err)
{
    for (uint32_t m = 0; net->id_limits && m < count; m++)
        for (uint32_t i = 0; i < gs_sample_length(s, members[m]); i++) {
            float id;

            gs_samples_values(s, gs_sample_start(s, members[m]) + i, 1, &id);
            if (gs_net_check_id(net, i, id, err) < 0)
                return -1;
        }
    return 0;
}

int gs_fed_batch_fill(struct gs_fed_batch *b, const struct gs_net *net, const struct gs_samples *s,
                      const uint32_t *members, uint32_t count, uint32_t max_words,
                      struct gs_err *err)
{
    if (gs_reserve(&b->members, count, err) < 0 || gs_reserve(&b->lengths, count, err) < 0 ||
        gs_reserve(&b->places, count, err) < 0 || check_ids(net, s, members, count, err) < 0 ||
        (gs_net_pads(net)    ? fill_padded(b, net, s, members, count, max_words, err)
         : net->reads_tokens ? fill_steps(b, net, s, members, count, max_words, err)
                             : fill_rows(b, net, s, members, count, err)) < 0)
        return -1;
    b->samples = s;
    memcpy(b->members.at, members, count * sizeof *members);
    b->padded = (struct gs_padding){ b->input.rows, b->input.outputs };
    return 0;
}

int gs_fed_batch_keep_scored(struct gs_fed_batch *b, const struct gs_net *net, struct gs_err *err)
{
    /* Rounding up leaves few shapes, which share plans and can go side by side on a device. */
    const uint64_t unit = gs_max(1, b->input.rows / 16);
    const uint32_t outputs = (uint32_t)(gs_ceil_div(b->scored, unit) * unit);
    uint32_t kept = 0;

    if (!gs_net_pads(net) || !gs_task_is_per_token(net->problem.task) || !outputs ||
        outputs >= b->input.rows)
        return 0;
    if (gs_reserve(&b->picks, outputs, err) < 0)
        return -1;
    for (uint32_t row = 0; row < b->input.rows; row++)
        if (b->targets.at[row] != GS_UNSCORED) {
            b->targets.at[kept] = b->targets.at[row];
            b->picks.at[kept++] = (float)row;
        }
    for (; kept < outputs; kept++) {
        b->targets.at[kept] = GS_UNSCORED;
        b->picks.at[kept] = -1;
    }
    b->input.picks_logits = true;
    b->input.outputs = b->padded.outputs = outputs;
    return 0;
}

void gs_fed_batch_free(struct gs_fed_batch *b)
{
    GS_FREE(b->targets.at, b->members.at, b->lengths.at, b->places.at, b->x.at, b->picks.at,
            b->step_starts.at, b->next_place.at);
}
