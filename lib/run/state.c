#include "run/state.h"

#include "comm/comm.h"
#include "shard/writer.h"

int gs_state_add(struct gs_state *state, enum gs_role role, const char *prefix,
                 struct gs_tensor tensor, void *data, struct gs_err *err)
{
    if (gs_grow(&state->arrays, state->count + 1, err) < 0 ||
        !(tensor.name = gs_format(err, "%s%s", prefix, tensor.name)))
        return -1;
    state->arrays.at[state->count++] = (struct gs_array){ tensor, role, data };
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

    if (!tensors || !data)
        goto done;
    for (size_t i = 0; i < state->count; i++) {
        const struct gs_array *a = &state->arrays.at[i];
        uint64_t rows = a->tensor.shape[0], first = gs_piece_start(rows, set->parts, part);

        if (!(a->role & roles))
            continue;
        tensors[count] = a->tensor;
        tensors[count].shape[0] = gs_piece_start(rows, set->parts, part + 1) - first;
        data[count++] =
            rows ? (const char *)a->data + first * gs_tensor_row_size(&a->tensor) : NULL;
    }
    rc = gs_write_record(out, set, part, meta, tensors, data, count, err);
done:
    free(data);
    free(tensors);
    return rc;
}

int gs_state_read(const struct gs_state *state, unsigned roles, struct gs_set *set,
                  struct gs_err *err)
{
    int rc = 0;

    /* One reader and a broadcast spare the file system a storm of small reads. */
    for (size_t i = 0; gs_rank() == 0 && rc == 0 && i < state->count; i++) {
        const struct gs_array *a = &state->arrays.at[i];

        if (a->role & roles)
            rc = gs_set_read_rows(set, a->tensor, 0, a->tensor.shape[0], a->data, err);
    }
    if (gs_comm_agree(rc, err) < 0)
        return -1;
    for (size_t i = 0; i < state->count; i++)
        if (state->arrays.at[i].role & roles)
            gs_comm_broadcast(state->arrays.at[i].data,
                              gs_tensor_size(&state->arrays.at[i].tensor));
    return 0;
}

uint64_t gs_state_digest(const struct gs_state *state, unsigned roles)
{
    uint64_t digest = 0;

    for (size_t i = 0; i < state->count; i++)
        if (state->arrays.at[i].role & roles)
            digest = gs_digest(state->arrays.at[i].data,
                               gs_tensor_size(&state->arrays.at[i].tensor), digest);
    return digest;
}

void gs_state_free(struct gs_state *state)
{
    for (size_t i = 0; i < state->count; i++)
        free((char *)state->arrays.at[i].tensor.name);
    free(state->arrays.at);
    *state = (struct gs_state){ 0 };
}
