#include "fed/staging.h"

#include <string.h>

#include "fed/targets.h"
#include "tensor/samples.h"

/* A record starts with this. The arrays that follow have items of four bytes, but for the last. */
struct header {
    uint64_t key;
    uint32_t scored;
};

struct layout {
    size_t labels, targets, rows, picks, step_starts, samples, size;
};

static size_t sample_size(const struct gs_samples *s)
{
    return s->width * gs_dtype_size(s->dtype);
}

/* The device's copy of the split that these samples are from, or NULL. It may take a quarter of
 * what is free, so that the three splits leave room to compute. */
static int find_split(struct gs_batch_staging *s, const struct gs_samples *samples,
                      struct gs_resident_split **found, struct gs_err *err)
{
    struct gs_resident_split *r = &s->splits[samples->split];
    const uint64_t count = samples->split_size;

    if (count && !r->tried && count <= UINT32_MAX &&
        count <= gs_buffer_available() / 4 / sample_size(samples) &&
        (!(r->copied = gs_zalloc(count, sizeof *r->copied, err)) ||
         !(r->x = gs_buffer_alloc(count, sample_size(samples), err))))
        return -1;
    r->tried |= count > 0;
    *found = count && r->x ? r : NULL;
    return 0;
}

static void copy_once(struct gs_resident_split *r, const struct gs_fed_batch *b)
{
    const struct gs_samples *s = b->samples;

    for (uint32_t m = 0; m < b->input.rows; m++)
        if (!r->copied[s->first + b->members.at[m]]) {
            gs_copy(r->x + s->first * sample_size(s), s->x, s->count * sample_size(s));
            memset(r->copied + s->first, true, s->count);
        }
}

/* Padding repeats a sample, so that it can hold nothing that the network would not have met. */
static void name_samples(char *record, const struct layout *at, const struct gs_fed_batch *b,
                         struct gs_resident_split *resident)
{
    const struct gs_samples *s = b->samples;
    uint32_t *items = (uint32_t *)(record + at->rows);

    for (uint32_t m = 0; m < b->input.rows; m++) {
        if (at->samples < at->size)
            memcpy(record + at->samples + m * sample_size(s),
                   s->x + b->members.at[m] * sample_size(s), sample_size(s));
        items[m] =
            at->samples < at->size ? m : b->members.at[m] + (resident ? (uint32_t)s->first : 0);
    }
    for (uint32_t m = b->input.rows; m < b->padded.rows; m++)
        items[m] = items[0];
    if (resident)
        copy_once(resident, b);
}

/* Copy `count` items of four bytes, and repeat `padding` up to `total`. */
static void put(char *to, const void *items, size_t count, size_t total, const void *padding)
{
    if (count)
        memcpy(to, items, 4 * count);
    for (size_t i = count; i < total; i++)
        memcpy(to + 4 * i, padding, 4);
}

static void put_targets(void *to, const struct gs_fed_batch *b, const struct gs_net *net)
{
    const size_t n = net->problem.classes;

    for (uint32_t m = 0; m < b->input.outputs; m++)
        for (size_t c = 0, at = b->places.at[m] * n; c < n; c++, at++) {
            const float y = b->samples->targets[b->members.at[m] * n + c];

            if (net->problem.task == GS_REGRESS)
                ((float *)to)[at] = gs_target_standardized(net, c, y);
            else
                ((uint8_t *)to)[at] = y != 0;
        }
}

static void put_tokens(char *record, const struct layout *at, const struct gs_fed_batch *b,
                       const struct gs_net_input *shape, bool packed)
{
    const float none = -1;

    put(record + at->rows, b->x.at, b->input.rows, shape->rows, &none);
    if (packed || shape->picks_logits)
        put(record + at->picks, b->picks.at, b->input.outputs, shape->outputs, &none);
    if (packed)
        put(record + at->step_starts, b->step_starts.at, b->input.steps + (size_t)1,
            shape->steps + (size_t)1, &b->input.rows);
}

static int load_samples(struct gs_batch_staging *s, const struct gs_fed_batch *b, const void *x,
                        const char *items, uint32_t replicas, struct gs_err *err)
{
    const struct gs_samples *samples = b->samples;

    if (gs_buffer_reserve_replicas(&s->x, s->input.rows * samples->width, replicas, err) < 0)
        return -1;
    GS_RUN(gs_load_samples, s->input.rows, samples->width, s->x.at, x,
           samples->dtype == GS_U8    ? GS_STORED_BYTES
           : samples->dtype == GS_I32 ? GS_STORED_INTEGERS
                                      : GS_STORED_FLOATS,
           (const uint32_t *)items, samples->divisor);
    s->input.x = s->x.at;
    return 0;
}

static struct layout layout_of(const struct gs_net_input *shape, const struct gs_net *net,
                               size_t sample_size)
{
    const bool tokens = net->reads_tokens;
    const size_t targets = gs_task_has_targets(net->problem.task) ? net->problem.classes : 0;
    struct layout at = { .labels = sizeof(struct header) };

    at.targets = at.labels + sizeof(int32_t) * shape->outputs;
    at.rows = at.targets + sizeof(float) * targets * shape->outputs;
    at.picks = at.rows + sizeof(uint32_t) * shape->rows;
    at.step_starts = at.picks + (tokens ? sizeof(float) * shape->outputs : 0);
    at.samples = at.step_starts + (tokens ? sizeof(uint32_t) * (shape->steps + (size_t)1) : 0);
    at.size = at.samples + shape->rows * sample_size;
    return at;
}

/* Returns how far apart the records are, or 0. That is the size of a whole replica of their buffer
 * if there are several, so that they cross as one block. */
static size_t reserve_records(struct gs_batch_staging *s, size_t size, uint32_t count,
                              uint32_t replicas, struct gs_err *err)
{
    if (!gs_backend->host_memory && gs_buffer_reserve_replicas(&s->copies, size, replicas, err) < 0)
        return 0;
    size = count > 1 ? gs_replica_size(s->copies.capacity) : size;
    return gs_reserve(&s->records, count * size, err) < 0 ? 0 : size;
}

int gs_stage(struct gs_batch_staging *s, const struct gs_fed_batch *const *batches, uint32_t count,
             const struct gs_net *net, uint32_t replicas, struct gs_err *err)
{
    const struct gs_samples *samples = batches[0]->samples;
    const bool tokens = net->reads_tokens, moves = !tokens && !gs_backend->host_memory;
    struct gs_net_input *in = &s->input;
    struct gs_resident_split *resident = NULL;

    *in = batches[0]->input;
    in->rows = batches[0]->padded.rows;
    in->outputs = batches[0]->padded.outputs;
    in->samples = tokens ? in->samples : in->rows;
    for (uint32_t i = 1; tokens && i < count; i++) {
        in->samples = (uint32_t)gs_max(in->samples, batches[i]->input.samples);
        in->steps = (uint32_t)gs_max(in->steps, batches[i]->input.steps);
    }
    if (moves && find_split(s, samples, &resident, err) < 0)
        return -1;

    const struct layout at = layout_of(in, net, moves && !resident ? sample_size(samples) : 0);
    const size_t size = reserve_records(s, at.size, count, replicas, err);

    if (!size)
        return -1;
    for (uint32_t i = 0; i < count; i++) {
        const struct gs_fed_batch *b = batches[i];
        char *record = s->records.at + i * size;

        *(struct header *)record = (struct header){ b->key, (uint32_t)gs_max(b->scored, 1) };
        put(record + at.labels, b->targets.at, b->input.outputs, in->outputs,
            &(int32_t){ GS_UNSCORED });
        if (at.targets < at.rows)
            put_targets(memset(record + at.targets, 0, at.rows - at.targets), b, net);
        if (tokens)
            put_tokens(record, &at, b, in, net->packs_tokens);
        else
            name_samples(record, &at, b, resident);
    }

    char *record = gs_backend->host_memory ? s->records.at : s->copies.at;

    gs_copy(record, s->records.at, size);
    in->key = (const uint64_t *)(record + offsetof(struct header, key));
    s->scored = (const uint32_t *)(record + offsetof(struct header, scored));
    s->targets = record + at.targets;
    s->labels = (const int32_t *)(record + at.labels);
    if (!tokens)
        return load_samples(s, batches[0],
                            resident ? resident->x
                            : moves  ? record + at.samples
                                     : samples->x,
                            record + at.rows, replicas, err);
    in->x = (const float *)(record + at.rows);
    in->picks = (const float *)(record + at.picks);
    in->step_starts = (const uint32_t *)(record + at.step_starts);
    return 0;
}

void gs_batch_staging_free(struct gs_batch_staging *s)
{
    free(s->records.at);
    gs_buffer_free(s->copies.at);
    gs_buffer_free(s->x.at);
    for (size_t split = 0; split < GS_SPLITS; split++) {
        gs_buffer_free(s->splits[split].x);
        free(s->splits[split].copied);
    }
}
