#include "dataset/clients_write.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/message.h"
#include "base/random.h"
#include "base/text.h"
#include "dataset/schema.h"
#include "dataset/split_id.h"
#include "shard/writer.h"

void gs_clients_begin(struct gs_clients_writer *d, const char *name)
{
    d->client = name;
    d->has_sample = false;
    for (size_t s = 0; s < GS_SPLITS; s++)
        d->splits[s].has_client = false;
}

void gs_clients_count_if_empty(struct gs_clients_writer *d)
{
    d->empty_clients += !d->has_sample;
}

static int check_like_earlier(struct gs_clients_writer *d, const struct gs_client_sample *s,
                              struct gs_err *err)
{
    static const char *const labels[] = {
        [GS_CLASSIFY] = "one label", [GS_TAG] = "a label for each token",
        [GS_CONTINUE] = "no label",  [GS_REGRESS] = "targets",
        [GS_MULTI_LABEL] = "flags",
    };
    struct gs_problem *p = &d->problem;
    char own[GS_SHAPE_TEXT_SIZE], theirs[GS_SHAPE_TEXT_SIZE];

    if (d->samples == 0) {
        p->task = s->task;
        p->dims = s->dims;
        p->classes = s->n_targets ? s->n_targets : p->classes;
        memcpy(p->shape, s->shape, sizeof p->shape);
    }
    if (s->task != p->task)
        return gs_fail(err, "a sample has %s, but earlier ones have %s", labels[s->task],
                       labels[p->task]);
    if (gs_task_has_targets(s->task) && s->n_targets != p->classes)
        return gs_fail(err, "a sample has %u %s, but earlier ones have %u", s->n_targets,
                       labels[s->task], p->classes);
    if (s->dims != p->dims || memcmp(s->shape, p->shape, s->dims * sizeof *s->shape) != 0)
        return gs_fail(err, "a sample has the shape %s, but earlier ones have %s",
                       gs_sample_shape_text(s->dims, s->shape, own),
                       gs_sample_shape_text(p->dims, p->shape, theirs));
    return 0;
}

static int update_ranges(struct gs_clients_writer *d, const struct gs_client_sample *s,
                         size_t labels, struct gs_err *err)
{
    for (size_t i = 0; i < s->length; i++) {
        float x = s->x[i];

        if (!isfinite(x))
            return gs_fail(err,
                           "a sample has a value that is not finite, or too large for float32");
        d->fractional = d->fractional || fabsf(x) >= GS_MAX_ID || (float)(int32_t)x != x;
        d->lowest = x < d->lowest ? x : d->lowest;
        d->highest = x > d->highest ? x : d->highest;
        if (!s->dims && (d->fractional || x < 0))
            return gs_fail(err, "%g is not a token id%s", x,
                           s->task == GS_CONTINUE ? ", and other samples need labels" : "");
    }
    for (const float *t = s->targets; t < s->targets + s->n_targets; t++)
        if (s->task == GS_REGRESS ? !isfinite(*t) : *t != 0 && *t != 1)
            return gs_fail(err,
                           s->task == GS_REGRESS
                               ? "the target %g is not finite"
                               : "%g among the flags of classes, which are 0 and 1",
                           *t);
    for (size_t i = 0; i < labels; i++)
        d->problem.classes = (uint32_t)gs_max(d->problem.classes, (uint32_t)s->y[i] + 1);
    return 0;
}

enum gs_split gs_clients_drawn_split(const struct gs_clients_writer *d, uint64_t sample)
{
    if (d->split_ratios[GS_TRAIN] + d->split_ratios[GS_VALID] + d->split_ratios[GS_TEST] == 0)
        return GS_TRAIN;

    double place = gs_uniform(gs_random(gs_key(d->seed, "split"), sample));
    enum gs_split split = GS_TRAIN;

    while (split < GS_SPLITS && (place -= d->split_ratios[split]) > 0)
        split++;
    return split;
}

static int open_client(struct gs_split_buffer *s, const char *name, struct gs_err *err)
{
    if (gs_grow(&s->client_starts, s->names.count + (size_t)2, err) < 0)
        return -1;
    s->client_starts.at[s->names.count] = s->samples;
    s->has_client = true;
    s->digest = gs_digest(name, strlen(name), s->digest);
    return gs_names_put(&s->names, name, err);
}

/* The order of a table's columns does not matter. */
static uint64_t digest_sample(const struct gs_client_sample *sample, uint64_t seed)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < sample->length; i++) {
        uint32_t bits;

        memcpy(&bits, &sample->x[i], sizeof bits);
        sum += gs_random(seed, bits);
    }
    return gs_random(seed, sum);
}

int gs_clients_add(struct gs_clients_writer *d, enum gs_split split,
                   const struct gs_client_sample *sample, struct gs_err *err)
{
    size_t labels = sample->task == GS_CLASSIFY ? 1 : sample->task == GS_TAG ? sample->length : 0;
    size_t x_size = sample->length * sizeof *sample->x,
           y_size = labels * sizeof *sample->y + sample->n_targets * sizeof *sample->targets;
    const void *y = labels ? (const void *)sample->y : sample->targets;
    size_t chosen = split == GS_TRAIN ? gs_clients_drawn_split(d, d->draws++) : split;

    if (check_like_earlier(d, sample, err) < 0 || update_ranges(d, sample, labels, err) < 0)
        return -1;
    d->samples++;
    d->has_sample = true;
    if (chosen == GS_SPLITS)
        return 0;

    struct gs_split_buffer *s = &d->splits[chosen];

    if ((!s->has_client && open_client(s, d->client, err) < 0) ||
        (!sample->dims && gs_spool_put(&s->sample_starts, &s->values, sizeof s->values, err) < 0) ||
        gs_spool_put(&s->x, sample->x, x_size, err) < 0 ||
        (y_size && gs_spool_put(&s->y, y, y_size, err) < 0))
        return -1;
    s->digest = gs_digest(sample->x, x_size, s->digest);
    s->digest = y_size ? gs_digest(y, y_size, s->digest) : s->digest;
    if (chosen != split)
        d->split_id += digest_sample(sample, gs_digest(d->client, strlen(d->client), chosen));
    s->values += sample->length;
    s->client_starts.at[s->names.count] = ++s->samples;
    return 0;
}

static void finish_problem(struct gs_clients_writer *d)
{
    struct gs_problem *p = &d->problem;

    if (d->divisor == 0 || !p->dims)
        d->divisor = 1;
    if (!d->fractional && d->lowest >= 0 && d->divisor == 1)
        p->tokens = (uint32_t)gs_max(gs_max(p->tokens, gs_marks_bound(&p->marks)),
                                     (uint32_t)d->highest + 1);
    if (p->task == GS_CONTINUE)
        p->classes = p->tokens;
}

static uint64_t names_digest(const struct gs_names *names, uint64_t seed)
{
    return gs_digest(names->size ? names->text.at : "", names->size, seed);
}

/* Standardising makes another data set, though it changes no stored value. */
static int describe_schema(const struct gs_clients_writer *d, struct gs_dict *meta,
                           uint64_t *data_id, struct gs_err *err)
{
    struct gs_schema schema;
    const int rc = gs_schema_parse(&schema, d->schema, gs_problem_width(&d->problem), err);

    if (gs_schema_is_standardized(&schema))
        *data_id = gs_digest(d->schema, strlen(d->schema), *data_id);
    gs_schema_free(&schema);
    return rc < 0 ? gs_fail_in(err, GS_SCHEMA_FILE)
                  : gs_dict_set(meta, err, GS_SCHEMA_KEY, "%s", d->schema);
}

static int describe(const struct gs_clients_writer *d, struct gs_dict *meta, uint64_t *data_id,
                    struct gs_err *err)
{
    static const enum gs_split order[] = { GS_TRAIN, GS_VALID, GS_TEST, GS_SERVER };
    uint64_t coding = names_digest(&d->words, names_digest(&d->class_names, 0));
    char divisor[GS_NUMBER_SIZE];

    *data_id = 0;
    for (size_t i = 0; i < GS_COUNT(order); i++) {
        const struct gs_split_buffer *s = &d->splits[order[i]];
        const struct gs_split_keys *keys = &gs_split_keys[order[i]];

        *data_id = gs_random(*data_id, s->digest);
        if (gs_dict_set(meta, err, keys->clients, "%u", s->names.count) < 0 ||
            gs_dict_set(meta, err, keys->samples, "%" PRIu64, s->samples) < 0)
            return -1;
    }
    if (gs_problem_describe(&d->problem, meta, err) < 0 ||
        gs_dict_set(meta, err, "divisor", "%s", gs_real_text(divisor, d->divisor)) < 0 ||
        gs_dict_set(meta, err, "coding_id", "%016" PRIx64, coding) < 0)
        return -1;
    for (size_t i = 0; i < meta->count; i++)
        *data_id =
            gs_digest(meta->entries.at[i].value, strlen(meta->entries.at[i].value), *data_id);
    if ((d->schema && d->problem.dims && describe_schema(d, meta, data_id, err) < 0) ||
        (d->marks_drawn && d->split_id && d->split_ratios[GS_TRAIN] > 0 &&
         gs_dict_set(meta, err, GS_SPLIT_ID, "%016" PRIx64, d->split_id) < 0) ||
        gs_dict_set(meta, err, "empty_clients", "%" PRIu64, d->empty_clients) < 0)
        return -1;
    return gs_dict_set(meta, err, "data_id", "%016" PRIx64, *data_id);
}

/* Copy a spool: its floats as integers of `dtype`, or with GS_F32 its bytes as they are. */
static int put_spool(struct gs_writer *w, struct gs_spool *spool, enum gs_dtype dtype,
                     struct gs_err *err)
{
    enum { CHUNK = 1 << 13 };
    float values[CHUNK];
    union {
        uint8_t bytes[CHUNK];
        int32_t words[CHUNK];
    } whole;

    for (uint64_t at = 0; at < spool->size; at += sizeof values) {
        size_t count = gs_min(sizeof values, spool->size - at) / sizeof *values;

        if (gs_spool_get(spool, at, values, count * sizeof *values, err) < 0)
            return -1;
        for (size_t i = 0; dtype == GS_U8 && i < count; i++)
            whole.bytes[i] = (uint8_t)values[i];
        for (size_t i = 0; dtype == GS_I32 && i < count; i++)
            whole.words[i] = (int32_t)values[i];
        if (gs_writer_put(w, dtype == GS_F32 ? (void *)values : &whole,
                          count * gs_dtype_size(dtype), err) < 0)
            return -1;
    }
    gs_spool_free(spool);
    return 0;
}

static size_t declare_split(const struct gs_clients_writer *d, enum gs_split split,
                            enum gs_dtype dtype, struct gs_tensor *t)
{
    const struct gs_split_buffer *s = &d->splits[split];
    const struct gs_split_keys *keys = &gs_split_keys[split];
    size_t n = 0;

    t[n++] = GS_VECTOR(keys->client_starts, GS_I64, s->names.count + UINT64_C(1));
    t[n++] = GS_VECTOR(keys->names, GS_U8, s->names.size);
    if (!d->problem.dims)
        t[n++] = GS_VECTOR(keys->sample_starts, GS_I64, s->samples + 1);
    t[n++] = gs_clients_x(&d->problem, split, dtype, s->samples, s->values);
    t[n++] = gs_clients_y(&d->problem, split, s->samples, s->values);
    return n;
}

static int put_split(struct gs_writer *w, struct gs_split_buffer *s, enum gs_dtype dtype,
                     struct gs_err *err)
{
    if (gs_writer_put(w, s->client_starts.at, (s->names.count + (size_t)1) * sizeof(uint64_t),
                      err) < 0 ||
        gs_writer_put(w, s->names.text.at, s->names.size, err) < 0 ||
        (s->sample_starts.size &&
         gs_spool_put(&s->sample_starts, &s->values, sizeof s->values, err) < 0) ||
        put_spool(w, &s->sample_starts, GS_F32, err) < 0 || put_spool(w, &s->x, dtype, err) < 0)
        return -1;
    return put_spool(w, &s->y, GS_F32, err);
}

static void report(const struct gs_clients_writer *d)
{
    char shape[GS_SHAPE_TEXT_SIZE];

    gs_note("%u clients; %" PRIu64 " training, %" PRIu64 " validation and %" PRIu64
            " test samples of shape %s; %u %s",
            d->splits[GS_TRAIN].names.count, d->splits[GS_TRAIN].samples,
            d->splits[GS_VALID].samples, d->splits[GS_TEST].samples,
            gs_sample_shape_text(d->problem.dims, d->problem.shape, shape), d->problem.classes,
            d->problem.task == GS_REGRESS       ? "targets"
            : d->problem.task == GS_MULTI_LABEL ? "classes (multi-label)"
                                                : "classes");
    if (d->empty_clients)
        gs_note("left out %" PRIu64 " training users that have no usable sample", d->empty_clients);
}

int gs_clients_write(struct gs_clients_writer *d, struct gs_output *out, struct gs_err *err)
{
    enum gs_dtype dtype = d->fractional                         ? GS_F32
                          : d->lowest >= 0 && d->highest <= 255 ? GS_U8
                                                                : GS_I32;
    struct gs_tensor tensors[2 + 5 * GS_SPLITS] = {
        GS_VECTOR(GS_CLASS_NAMES, GS_U8, d->class_names.size),
        GS_VECTOR(GS_WORD_NAMES, GS_U8, d->words.size),
    };
    struct gs_dict meta = { 0 };
    struct gs_writer *w = NULL;
    size_t count = 2;
    uint64_t data_id;
    int rc = -1;

    if (d->samples == 0)
        return gs_fail(err, "no user has a usable sample");
    finish_problem(d);
    for (enum gs_split split = 0; split < GS_SPLITS; split++)
        if (d->splits[split].samples)
            count += declare_split(d, split, dtype, tensors + count);
    if (describe(d, &meta, &data_id, err) < 0)
        goto done;

    const struct gs_set_id set = gs_set_id("clients", data_id, 1);

    if (gs_writer_open(&w, out, &set, 0, &meta, tensors, count, err) < 0 ||
        gs_writer_put(w, d->class_names.text.at, d->class_names.size, err) < 0 ||
        gs_writer_put(w, d->words.text.at, d->words.size, err) < 0)
        goto done;
    for (enum gs_split split = 0; split < GS_SPLITS; split++)
        if (d->splits[split].samples && put_split(w, &d->splits[split], dtype, err) < 0)
            goto done;
    if ((rc = gs_writer_finish(w, err)) == 0)
        report(d);
done:
    gs_writer_free(w);
    gs_dict_free(&meta);
    return rc;
}

void gs_clients_writer_free(struct gs_clients_writer *d)
{
    for (struct gs_split_buffer *s = d->splits; s < d->splits + GS_SPLITS; s++) {
        gs_names_free(&s->names);
        free(s->client_starts.at);
        gs_spool_free(&s->x);
        gs_spool_free(&s->y);
        gs_spool_free(&s->sample_starts);
    }
    gs_names_free(&d->class_names);
    gs_names_free(&d->words);
    free(d->schema);
}
