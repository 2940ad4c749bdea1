#include "fed/client_vectors.h"

#include "comm/comm.h"
#include "tensor/buffer.h"

int gs_client_vectors_init(struct gs_client_vectors *v, const char *name, uint32_t clients,
                           uint64_t size, uint32_t owners, struct gs_err *err)
{
    const uint32_t rank = gs_rank();
    const uint32_t count =
        rank < gs_min(owners, clients) ? (uint32_t)gs_ceil_div(clients - rank, owners) : 0;
    uint32_t *ids = gs_alloc(count, sizeof *ids, err);

    *v = (struct gs_client_vectors){
        .owners = owners,
        .size = size,
        .division = { .name = name, .total = clients, .count = count, .ids = ids }
    };
    if (!ids)
        return -1;
    for (uint32_t i = 0; i < count; i++)
        ids[i] = rank + i * owners;
    if ((v->rows = gs_buffer_zalloc(count, size * sizeof *v->rows, err)))
        return 0;
    return gs_fail_at(err, "a copy of the weights for %u clients on each rank", count);
}

int gs_client_vectors_register(const struct gs_client_vectors *v, struct gs_state *state,
                               enum gs_role role, const char *name, struct gs_err *err)
{
    const struct gs_array array = { .tensor = GS_MATRIX("", GS_F32, v->division.count, v->size),
                                    .role = role,
                                    .data = v->rows,
                                    .divided.division = &v->division };

    return gs_state_add_division(state, &v->division, err) < 0
               ? -1
               : gs_state_add_array(state, name, array, err);
}

void gs_client_vectors_free(struct gs_client_vectors *v)
{
    free((uint32_t *)v->division.ids);
    gs_buffer_free(v->rows);
}
