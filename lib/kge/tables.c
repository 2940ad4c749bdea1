#include "kge/tables.h"

#include <math.h>

#include "base/random.h"
#include "comm/comm.h"
#include "tensor/reduce.h"

#define SQUARES_PREFIX "gs.adagrad."

static const struct gs_division *division_of(const struct gs_kge_tables *t, enum gs_embedding_id id)
{
    return id == GS_ENTITY_TABLE ? &t->entities.division : &t->relations.division;
}

static int divide_evenly(struct gs_kge_partition *p, uint64_t rows, struct gs_err *err)
{
    const uint32_t first = (uint32_t)gs_piece_start(rows, gs_ranks(), gs_rank());
    const uint32_t count = (uint32_t)gs_piece_start(rows, gs_ranks(), gs_rank() + 1) - first;
    uint64_t *owners = gs_alloc(gs_ranks() + UINT64_C(1), sizeof *owners, err);
    uint32_t *ids = gs_alloc(count, sizeof *ids, err);

    *p = (struct gs_kge_partition){ owners, first, { .total = rows, .count = count, .ids = ids } };
    if (!owners || !ids)
        return -1;
    for (uint32_t r = 0; r <= gs_ranks(); r++)
        owners[r] = gs_piece_start(rows, gs_ranks(), r);
    for (uint32_t i = 0; i < count; i++)
        ids[i] = first + i;
    return 0;
}

int gs_kge_tables_init(struct gs_kge_tables *t, const struct gs_kge_model *model,
                       const struct gs_triples_share *share, struct gs_err *err)
{
    const struct gs_division entities = { GS_KGE_ENTITY_IDS, model->entities, share->count,
                                          share->originals, NULL };

    *t = (struct gs_kge_tables){ model, .entities = { share->owners, share->first, entities } };
    if (gs_division_sort(&t->entities.division, err) < 0 ||
        divide_evenly(&t->relations, model->relations << model->reciprocal, err) < 0)
        return -1;
    for (enum gs_embedding_id id = 0; id < GS_EMBEDDINGS && model->widths[id]; id++) {
        struct gs_embedding *table = &t->at[id];

        *table =
            (struct gs_embedding){ .width = model->widths[id], .count = division_of(t, id)->count };
        if (!(table->values = gs_buffer_alloc(table->count, table->width * sizeof(float), err)))
            return -1;
    }
    return 0;
}

void gs_kge_tables_free(struct gs_kge_tables *t)
{
    for (int id = 0; id < GS_EMBEDDINGS; id++)
        GS_BUFFERS_FREE(t->at[id].values, t->at[id].squares);
    GS_FREE(t->entities.division.order, (void *)t->relations.owners,
            (void *)t->relations.division.ids);
}

static int draw(const struct gs_kge_tables *t, enum gs_embedding_id id, double deviation,
                uint64_t seed, struct gs_err *err)
{
    const struct gs_embedding *table = &t->at[id];
    const uint64_t key = gs_key(seed, gs_kge_tensor(t->model, id).name);
    const double radius = id == GS_PROJECTION_TABLE ? 1 : t->model->radius;
    const size_t width = table->width, block = gs_ceil_div(gs_threads() << 14, width);
    float *rows = gs_alloc(block, width * sizeof *rows, err);

    if (!rows)
        return -1;
    for (size_t first = 0; first < table->count; first += block) {
        const size_t count = gs_min(block, table->count - first);

#pragma omp parallel for num_threads(gs_threads())
        for (size_t i = 0; i < count; i++) {
            const uint64_t row_key = gs_random(key, division_of(t, id)->ids[first + i]);

            for (size_t j = 0; j < width; j++)
                rows[i * width + j] =
                    (float)(deviation > 0 ? deviation * gs_normal(gs_random(row_key, j))
                                          : radius * (2 * gs_uniform(gs_random(row_key, j)) - 1));
        }
        gs_copy(table->values + first * width, rows, count * width * sizeof *rows);
    }
    free(rows);
    return 0;
}

int gs_kge_tables_reset(struct gs_kge_tables *t, enum gs_adagrad adagrad, double deviation,
                        uint64_t seed, struct gs_err *err)
{
    for (enum gs_embedding_id id = 0; id < GS_EMBEDDINGS && t->at[id].width; id++) {
        struct gs_embedding *table = &t->at[id];

        table->adagrad = adagrad;

        const size_t size = gs_squares_width(table) * sizeof(float);

        if ((!table->squares && !(table->squares = gs_buffer_alloc(table->count, size, err))) ||
            draw(t, id, deviation, seed, err) < 0)
            return -1;
        gs_zero(table->squares, table->count * size);
    }
    return 0;
}

struct gs_array gs_kge_table_array(const struct gs_kge_tables *t, enum gs_embedding_id id)
{
    struct gs_array array = { .tensor = gs_kge_tensor(t->model, id),
                              .role = GS_WEIGHTS,
                              .data = t->at[id].values,
                              .divided.division = division_of(t, id) };

    array.tensor.shape[0] = t->at[id].count;
    return array;
}

int gs_kge_tables_register(const struct gs_kge_tables *t, struct gs_state *state,
                           struct gs_err *err)
{
    for (enum gs_embedding_id id = 0; id < GS_EMBEDDINGS && t->at[id].width; id++) {
        const struct gs_embedding *table = &t->at[id];
        struct gs_array array = gs_kge_table_array(t, id);

        if (gs_state_add_array(state, "", array, err) < 0)
            return -1;
        array.tensor.shape[1] = gs_squares_width(table);
        array.role = GS_PROGRESS;
        array.data = table->squares;
        if (table->squares && gs_state_add_array(state, SQUARES_PREFIX, array, err) < 0)
            return -1;
    }
    return gs_state_add_division(state, &t->entities.division, err);
}

int gs_kge_tables_finite(const struct gs_kge_tables *t, bool *finite, struct gs_err *err)
{
    double sum = 0, *total = gs_buffer_zalloc(1, sizeof sum, err);

    if (!total)
        return -1;
    for (const struct gs_embedding *table = t->at; table < t->at + GS_EMBEDDINGS; table++)
        GS_RUN(gs_accumulate, table->count * table->width, total, 1, .x = table->values);
    gs_copy(&sum, total, sizeof sum);
    gs_buffer_free(total);
    if (gs_backend_check(err) < 0 || gs_comm_sum_doubles(&sum, 1, err) < 0)
        return -1;
    *finite = isfinite(sum);
    return 0;
}
