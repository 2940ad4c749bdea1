#include "dataset/clients_read.h"

#include <math.h>
#include <string.h>

#include "base/memory_limit.h"
#include "comm/comm.h"
#include "comm/io.h"

void gs_samples_values(const struct gs_samples *s, uint64_t first, size_t count, float *values)
{
    const uint8_t *bytes = (const uint8_t *)s->x;
    const int32_t *words = (const int32_t *)s->x;
    const float divisor = s->divisor;

    if (s->dtype == GS_U8) {
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            values[i] = (float)bytes[first + i] / divisor;
        return;
    }
    if (s->dtype == GS_F32)
        memcpy(values, s->x + first * sizeof *values, count * sizeof *values);
    for (size_t i = 0; s->dtype == GS_I32 && i < count; i++)
        values[i] = (float)words[first + i];
    for (size_t i = 0; divisor != 1 && i < count; i++)
        values[i] /= divisor;
}

void gs_samples_free(struct gs_samples *s)
{
    GS_FREE(s->own_starts.at, s->own_x.at, s->own_y.at, s->mapped.at, s->row.at);
}

/* Whether each of the `count` pieces has from 1 to `most` items. */
static bool rising(const uint64_t *starts, uint64_t count, uint64_t most)
{
    for (uint64_t i = 0; i < count; i++)
        if (starts[i + 1] <= starts[i] || starts[i + 1] - starts[i] > most)
            return false;
    return true;
}

static int fail_range(const struct gs_clients *d, const char *tensor, struct gs_err *err)
{
    return gs_fail(err, "%s: tensor '%s' has values out of range", d->record->name, tensor);
}

static int open_split(struct gs_clients *d, enum gs_split split, struct gs_err *err)
{
    const struct gs_split_keys *keys = &gs_split_keys[split];
    const struct gs_record *r = d->record;
    const struct gs_tensor *x = gs_record_find(r, keys->x);
    struct gs_clients_split *s = &d->splits[split];
    uint64_t clients;

    if (gs_record_count(r, keys->samples, INT64_MAX, &s->samples, err) < 0 ||
        gs_record_count(r, keys->clients, gs_min(INT32_MAX, s->samples), &clients, err) < 0)
        return -1;
    if (!s->samples)
        return 0;
    s->clients = (uint32_t)clients;

    enum gs_dtype dtype = x && (x->dtype == GS_U8 || x->dtype == GS_I32) ? x->dtype : GS_F32;

    if (!(s->x = gs_record_expect(r, gs_clients_x(&d->problem, split, dtype, s->samples, GS_ANY),
                                  err)) ||
        !(s->y = gs_record_expect(r, gs_clients_y(&d->problem, split, s->samples, s->x->shape[0]),
                                  err)) ||
        (!d->problem.dims &&
         !(s->sample_starts =
               gs_record_expect(r, GS_VECTOR(keys->sample_starts, GS_I64, s->samples + 1), err))) ||
        !(s->starts = gs_alloc(clients + 1, sizeof *s->starts, err)) ||
        gs_record_get(r, GS_VECTOR(keys->client_starts, GS_I64, clients + 1), 0, clients + 1,
                      s->starts, err) < 0)
        return -1;
    if (s->starts[0] != 0 || s->starts[clients] != s->samples ||
        !rising(s->starts, clients, UINT32_MAX))
        return fail_range(d, keys->client_starts, err);
    return d->problem.tokens && (dtype == GS_F32 || d->divisor != 1) ? fail_range(d, keys->x, err)
                                                                     : 0;
}

static int read_header(struct gs_clients *d, struct gs_err *err)
{
    const struct gs_record *r = d->record = gs_set_part(d->set, 0, err);
    const char *divisor = r ? gs_record_text(r, "divisor", err) : NULL;

    if (!divisor || gs_problem_read(&d->problem, r, err) < 0 ||
        gs_record_id(r, "data_id", &d->data_id, err) < 0 ||
        gs_record_id(r, "coding_id", &d->coding_id, err) < 0 ||
        gs_record_count(r, "empty_clients", UINT64_MAX, &d->empty_clients, err) < 0)
        return -1;
    if (!gs_parse_real(divisor, &d->divisor) || d->divisor <= 0)
        return gs_fail(err, "%s: 'divisor' is %s, not a positive number", r->name, divisor);
    for (enum gs_split split = 0; split < GS_SPLITS; split++)
        if (open_split(d, split, err) < 0)
            return -1;
    return 0;
}

int gs_clients_open(struct gs_clients *d, const char *path, struct gs_err *err)
{
    *d = (struct gs_clients){ 0 };
    return gs_comm_open_set(&d->set, path, "clients", err) < 0
               ? -1
               : gs_comm_agree(read_header(d, err), err);
}

int gs_clients_view(struct gs_clients *d, struct gs_set *set, struct gs_err *err)
{
    *d = (struct gs_clients){ .set = set };
    return read_header(d, err);
}

void gs_clients_close(struct gs_clients *d)
{
    for (size_t split = 0; split < GS_SPLITS; split++)
        free(d->splits[split].starts);
    gs_feature_map_free(&d->map);
    free(d->outputs);
    gs_names_free(&d->class_names);
    gs_set_free(d->set);
}

int gs_clients_adopt(struct gs_clients *d, const char *schema, struct gs_err *err)
{
    struct gs_problem *p = &d->problem;

    if (gs_feature_map_between(&d->map, gs_dict_get(&d->record->meta, GS_SCHEMA_KEY),
                               gs_problem_width(p), false, schema, err) < 0)
        return -1;
    if (d->map.width != d->map.stored) {
        memset(p->shape, 0, sizeof p->shape);
        p->dims = 1;
        p->shape[0] = d->map.width;
    }
    p->tokens = d->map.active ? 0 : p->tokens;
    return 0;
}

int gs_clients_class_names(const struct gs_clients *d, struct gs_names *names, struct gs_err *err)
{
    return d->outputs ? gs_names_copy(names, &d->class_names, 0, d->class_names.count, err)
                      : gs_names_read(names, d->record, GS_CLASS_NAMES, d->problem.classes, err);
}

int gs_clients_adopt_classes(struct gs_clients *d, const struct gs_names *classes,
                             struct gs_err *err)
{
    const uint32_t count = d->problem.classes;
    uint32_t *outputs = gs_alloc(count, sizeof *outputs, err);
    struct gs_names own = { 0 };
    int rc = !outputs || gs_clients_class_names(d, &own, err) < 0
                 ? -1
                 : own.count == count &&
                       (!gs_task_has_targets(d->problem.task) || count == classes->count);

    for (uint32_t c = 0; rc > 0 && c < count; c++)
        rc = (outputs[c] = gs_names_get(classes, gs_name(&own, c))) != GS_NO_NAME;
    if (rc > 0 && gs_names_copy(&d->class_names, classes, 0, classes->count, err) < 0)
        rc = -1;
    gs_names_free(&own);
    if (rc <= 0) {
        free(outputs);
        return rc;
    }
    d->outputs = outputs;
    d->stored_classes = count;
    d->problem.classes = classes->count;
    return 1;
}

static bool all_below(const void *values, enum gs_dtype dtype, uint64_t count, uint32_t bound)
{
    const uint8_t *bytes = values;
    const uint32_t *words = values;
    bool below = true;

    for (uint64_t i = 0; i < count; i++)
        below &= (dtype == GS_U8 ? bytes[i] : words[i]) < bound;
    return below;
}

static bool labels_are_valid(const struct gs_clients *d, const struct gs_samples *s, uint64_t rows)
{
    const struct gs_problem *p = &d->problem;
    bool valid = true;

    if (!gs_task_has_targets(p->task))
        return all_below(s->y, GS_I32, rows, d->outputs ? d->stored_classes : p->classes);
    for (const float *t = s->targets; t < s->targets + rows * p->classes; t++)
        valid &= p->task == GS_REGRESS ? isfinite(*t) != 0 : *t == 0 || *t == 1;
    return valid;
}

static int load(const struct gs_clients *d, const struct gs_clients_split *split, uint64_t first,
                struct gs_samples *s, struct gs_err *err)
{
    const struct gs_record *r = d->record;
    uint64_t x_first = first, x_rows = s->count;

    if (!s->width) {
        if (gs_reserve(&s->own_starts, s->count + 1, err) < 0 ||
            gs_record_read(r, split->sample_starts, first, s->count + 1, s->own_starts.at, err) < 0)
            return -1;
        s->starts = s->own_starts.at;
        if (!rising(s->starts, s->count, GS_MAX_SAMPLE) || s->starts[s->count] > split->x->shape[0])
            return fail_range(d, split->sample_starts->name, err);
        x_first = s->starts[0];
        x_rows = gs_sample_start(s, s->count);
    }

    enum gs_task task = d->problem.task;
    uint64_t y_first = !gs_task_is_per_token(task) ? first : task == GS_TAG ? x_first : 0;
    uint64_t y_rows = !gs_task_is_per_token(task) ? s->count : task == GS_TAG ? x_rows : 0;

    if (gs_reserve(&s->own_x, x_rows * gs_tensor_row_size(split->x), err) < 0 ||
        gs_reserve(&s->own_y, y_rows * gs_tensor_row_size(split->y), err) < 0 ||
        gs_record_read(r, split->x, x_first, x_rows, s->own_x.at, err) < 0 ||
        gs_record_read(r, split->y, y_first, y_rows, s->own_y.at, err) < 0)
        return -1;
    s->x = s->own_x.at;
    s->y = (const int32_t *)s->own_y.at;
    if (d->problem.tokens &&
        !all_below(s->x, s->dtype, gs_sample_start(s, s->count), d->problem.tokens))
        return fail_range(d, split->x->name, err);
    return labels_are_valid(d, s, y_rows) ? 0 : fail_range(d, split->y->name, err);
}

static int map_inputs(const struct gs_feature_map *map, struct gs_samples *s, struct gs_err *err)
{
    if (gs_reserve(&s->row, map->stored, err) < 0 ||
        gs_reserve(&s->mapped, s->count * map->width, err) < 0)
        return -1;
    for (uint64_t i = 0; i < s->count; i++) {
        gs_samples_values(s, i * map->stored, map->stored, s->row.at);
        gs_feature_map_apply(map, s->row.at, 1, s->mapped.at + i * map->width);
    }
    s->x = (const char *)s->mapped.at;
    s->dtype = GS_F32;
    s->divisor = 1;
    return 0;
}

static int map_labels(const struct gs_clients *d, struct gs_samples *s, struct gs_err *err)
{
    const uint32_t width = d->problem.classes;
    int32_t *labels = (int32_t *)s->own_y.at;
    float *targets = (float *)s->own_y.at;

    if (gs_reserve(&s->row, width, err) < 0)
        return -1;
    for (uint64_t i = 0; d->problem.task == GS_CLASSIFY && i < s->count; i++)
        labels[i] = (int32_t)d->outputs[labels[i]];
    for (uint64_t i = 0; gs_task_has_targets(d->problem.task) && i < s->count; i++) {
        memcpy(s->row.at, targets + i * width, width * sizeof *targets);
        for (uint32_t c = 0; c < width; c++)
            targets[i * width + d->outputs[c]] = s->row.at[c];
    }
    return 0;
}

int gs_clients_fetch(const struct gs_clients *d, enum gs_split split, uint64_t first,
                     uint64_t count, struct gs_samples *s, struct gs_err *err)
{
    s->count = count;
    s->split = split;
    s->first = first;
    s->split_size = d->splits[split].samples;
    s->width = gs_problem_width(&d->problem);
    s->dtype = d->splits[split].x->dtype;
    s->divisor = (float)d->divisor;
    if (load(d, &d->splits[split], first, s, err) < 0 ||
        (d->map.active && map_inputs(&d->map, s, err) < 0))
        return -1;
    return d->outputs ? map_labels(d, s, err) : 0;
}

int gs_clients_longest(const struct gs_clients *d, enum gs_split split, uint64_t *longest,
                       struct gs_err *err)
{
    enum { RUN = 4096 };
    const struct gs_clients_split *s = &d->splits[split];
    uint64_t starts[RUN + 1];

    *longest = gs_problem_width(&d->problem);
    for (uint64_t first = 0; s->sample_starts && first < s->samples; first += RUN) {
        const uint64_t count = gs_min(RUN, s->samples - first);

        if (gs_record_read(d->record, s->sample_starts, first, count + 1, starts, err) < 0)
            return -1;
        if (!rising(starts, count, GS_MAX_SAMPLE))
            return fail_range(d, s->sample_starts->name, err);
        for (uint64_t i = 0; i < count; i++)
            *longest = gs_max(*longest, starts[i + 1] - starts[i]);
    }
    return 0;
}

int gs_clients_cache(struct gs_clients *d, enum gs_split split, uint64_t *budget,
                     struct gs_err *err)
{
    const struct gs_clients_split *s = &d->splits[split];
    const struct gs_tensor *tensors[] = { s->x, s->y, s->sample_starts, NULL };
    uint64_t size = 0;

    for (size_t i = 0; tensors[i]; i++)
        size += gs_tensor_size(tensors[i]);
    if (size > *budget)
        return 0;
    *budget -= size;
    if (gs_expect_memory((double)size, err) < 0)
        return -1;
    for (size_t i = 0; tensors[i]; i++)
        if (gs_blocks_keep(d->set->records[0], tensors[i], err) < 0)
            return -1;
    return 0;
}

int gs_clients_names(const struct gs_clients *d, enum gs_split split, struct gs_names *names,
                     struct gs_err *err)
{
    const char *tensor = gs_split_keys[split].names;
    uint32_t clients = d->splits[split].clients;

    if (clients && gs_names_read(names, d->record, tensor, clients, err) < 0)
        return -1;
    return names->count == clients ? 0 : fail_range(d, tensor, err);
}

uint32_t *gs_clients_match(const struct gs_clients *data, enum gs_split split,
                           struct gs_names *among, struct gs_err *err)
{
    struct gs_names names = { 0 };
    uint32_t *matches = NULL;

    if (gs_names_index(among, err) == 0 && gs_clients_names(data, split, &names, err) == 0)
        matches = gs_alloc(names.count, sizeof *matches, err);
    for (uint32_t c = 0; matches && c < names.count; c++)
        matches[c] = gs_names_get(among, gs_name(&names, c));
    gs_names_free(&names);
    return matches;
}
