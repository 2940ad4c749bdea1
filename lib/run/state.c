#include "run/state.h"

#include "base/random.h"
#include "comm/comm.h"
#include "comm/io.h"
#include "tensor/buffer.h"

int gs_state_add_array(struct gs_state *state, const char *prefix, struct gs_array array,
                       struct gs_err *err)
{
    if (gs_grow(&state->arrays, state->count + 1, err) < 0 ||
        !(array.tensor.name = gs_format(err, "%s%s", prefix, array.tensor.name)))
        return -1;
    struct gs_array *a = &state->arrays.at[state->count++];

    *a = array;
    a->mirror = gs_on_device(a->data) ? gs_alloc(gs_tensor_size(&a->tensor), 1, err) : NULL;
    return gs_on_device(a->data) && !a->mirror ? -1 : 0;
}

/* The array's present bytes, where the host can use them. */
static void *on_host(const struct gs_array *a)
{
    if (!a->mirror)
        return a->data;
    gs_copy(a->mirror, a->data, gs_tensor_size(&a->tensor));
    return a->mirror;
}

int gs_state_add(struct gs_state *state, enum gs_role role, const char *prefix,
                 struct gs_tensor tensor, void *data, struct gs_err *err)
{
    return gs_state_add_array(
        state, prefix, (struct gs_array){ .tensor = tensor, .role = role, .data = data }, err);
}

int gs_state_add_division(struct gs_state *state, const struct gs_division *d, struct gs_err *err)
{
    const struct gs_array ids = { .tensor = GS_VECTOR(d->name, GS_I32, d->count),
                                  .role = GS_ROW_IDS,
                                  .data = (void *)d->ids,
                                  .divided.division = d };

    return gs_state_add_array(state, "", ids, err);
}

int gs_state_add_optional(struct gs_state *state, const char *prefix, struct gs_tensor tensor,
                          void *data, struct gs_err *err)
{
    if (gs_state_add(state, GS_PROGRESS, prefix, tensor, data, err) < 0)
        return -1;
    state->arrays.at[state->count - 1].optional = true;
    return 0;
}

int gs_state_add_scalars(struct gs_state *state, const char *prefix,
                         const struct gs_scalar *scalars, size_t count, struct gs_err *err)
{
    for (const struct gs_scalar *s = scalars; s < scalars + count; s++)
        if (gs_state_add(state, GS_PROGRESS, prefix, GS_VECTOR(s->name, s->dtype, 1), s->value,
                         err) < 0)
            return -1;
    return 0;
}

int gs_state_write(const struct gs_state *state, unsigned roles, struct gs_output *out,
                   const struct gs_set_id *set, uint32_t part, const struct gs_dict *meta,
                   struct gs_err *err)
{
    struct gs_tensor *tensors = gs_alloc(state->count, sizeof *tensors, err);
    const void **data = gs_alloc(state->count, sizeof *data, err);
    size_t count = 0;
    int rc = -1;

    for (size_t i = 0; tensors && data && i < state->count; i++) {
        const struct gs_array *a = &state->arrays.at[i];
        const uint32_t parts = a->divided.division ? 1 : set->parts,
                       own = a->divided.division ? 0 : part;
        const uint64_t rows = a->tensor.shape[0], first = gs_piece_start(rows, parts, own);

        if (!(a->role & roles))
            continue;
        tensors[count] = a->tensor;
        tensors[count].shape[0] = gs_piece_start(rows, parts, own + 1) - first;
        data[count++] =
            rows ? (const char *)on_host(a) + first * gs_tensor_row_size(&a->tensor) : NULL;
    }
    if (tensors && data && gs_backend_check(err) == 0)
        rc = gs_write_record(out, set, part, meta, tensors, data, count, err);
    free(data);
    free(tensors);
    return rc;
}

static int put_row(void *writer, const char *row, size_t size, struct gs_err *err)
{
    return gs_writer_put(writer, row, size, err);
}

static int put_whole(const struct gs_array *a, struct gs_writer *writer, struct gs_err *err)
{
    const void *data = on_host(a);

    if (gs_backend_check(err) < 0)
        return -1;
    if (a->divided.division)
        return gs_divided_visit(a->divided, &a->tensor, data, put_row, writer, err);
    return gs_comm_agree(writer ? gs_writer_put(writer, data, gs_tensor_size(&a->tensor), err) : 0,
                         err);
}

int gs_state_write_gathered(const struct gs_state *state, unsigned roles, struct gs_output *out,
                            const struct gs_set_id *set, const struct gs_dict *meta,
                            struct gs_err *err)
{
    struct gs_tensor *tensors = gs_alloc(state->count, sizeof *tensors, err);
    struct gs_writer *writer = NULL;
    size_t count = 0;

    if (!tensors)
        return -1;
    for (const struct gs_array *a = state->arrays.at; a < state->arrays.at + state->count; a++)
        if (a->role & roles) {
            tensors[count++] = a->tensor;
            if (a->divided.division)
                gs_comm_sum_counts(tensors[count - 1].shape, 1);
        }
    int rc = gs_comm_agree(
        out ? gs_writer_open(&writer, out, set, 0, meta, tensors, count, err) : 0, err);

    for (size_t i = 0; rc == 0 && i < state->count; i++)
        if (state->arrays.at[i].role & roles)
            rc = put_whole(&state->arrays.at[i], writer, err);
    if (rc == 0)
        rc = gs_comm_agree(writer ? gs_writer_finish(writer, err) : 0, err);
    gs_writer_free(writer);
    free(tensors);
    return rc;
}

static int read_array(const struct gs_array *a, void *data, struct gs_set *set, struct gs_err *err)
{
    bool absent = gs_rank() == 0 && a->optional && !gs_record_find(set->records[0], a->tensor.name);

    if (a->divided.division)
        return gs_divided_read(a->divided.division, &a->tensor, data, set, err);
    if (a->optional)
        gs_comm_broadcast(&absent, sizeof absent);
    return absent ? 0 : gs_comm_read_array(set, a->tensor, data, err);
}

int gs_state_read(const struct gs_state *state, unsigned roles, struct gs_set *set,
                  struct gs_err *err)
{
    for (const struct gs_array *a = state->arrays.at; a < state->arrays.at + state->count; a++) {
        if (!(a->role & roles))
            continue;
        if (read_array(a, on_host(a), set, err) < 0)
            return -1;
        if (a->mirror)
            gs_copy(a->data, a->mirror, gs_tensor_size(&a->tensor));
    }
    return 0;
}

uint64_t gs_state_digest(const struct gs_state *state, unsigned roles)
{
    uint64_t digest = 0;

    for (const struct gs_array *a = state->arrays.at; a < state->arrays.at + state->count; a++) {
        if (a->role & roles && a->divided.division)
            digest =
                gs_random(digest, gs_divided_digest(a->divided.division, &a->tensor, on_host(a)));
        else if (a->role & roles)
            digest = gs_digest(on_host(a), gs_tensor_size(&a->tensor), digest);
    }
    return digest;
}

void gs_state_free(struct gs_state *state)
{
    for (size_t i = 0; i < state->count; i++) {
        free((char *)state->arrays.at[i].tensor.name);
        free(state->arrays.at[i].mirror);
    }
    free(state->arrays.at);
    *state = (struct gs_state){ 0 };
}
