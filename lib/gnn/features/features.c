#include "gnn/features/features.h"

#include <math.h>
#include <string.h>

#include "comm/comm.h"
#include "tensor/sparse.h"

/* A dense product does about this many multiplications in the time of one that follows an index. */
enum { DENSE_ADVANTAGE = 16, NARROWEST = 64 };

enum { BLOCK = 2 << 20 }; /* floats that are read at a time, on their way to bfloat16 */

static int read_narrowed(struct gs_features *f, struct gs_set *set, struct gs_err *err)
{
    const struct gs_own_nodes *n = f->nodes;
    const struct gs_graph_share *g = n->graph;
    const uint64_t width = f->rows.width, most = gs_ceil_div(BLOCK, width);
    float *block = gs_alloc(most * width, sizeof *block, err);
    int rc = block ? 0 : -1;

    for (uint64_t row = 0; rc == 0 && row < n->count; row += most) {
        const uint64_t count = gs_min(most, n->count - row), first = gs_own_index(n, row);

        if ((rc = gs_graph_features_read(block, set, &g->info, g->part_starts, n->type,
                                         g->first + first,
                                         gs_own_index(n, row + count - 1) + 1 - first, err)) == 0)
            gs_kernel.to_bf16((gs_bf16 *)f->table + row * width, block, count * width);
    }
    free(block);
    return rc;
}

/* With space for `spare` more rows. */
static int read_table(struct gs_features *f, struct gs_set *set, uint64_t spare, struct gs_err *err)
{
    const struct gs_graph_share *g = f->nodes->graph;

    if (!(f->table =
              f->cache.shared.rows
                  ? f->cache.shared.own
                  : gs_alloc((f->nodes->count + spare) * gs_row_size(&f->rows) + GS_BF16_SLACK, 1,
                             err)))
        return -1;
    f->rows.near = f->table;
    f->host_rows = f->rows;
    return f->rows.precision == GS_BFLOAT16
               ? read_narrowed(f, set, err)
               : gs_graph_features_read(f->table, set, &g->info, g->part_starts, f->nodes->type,
                                        g->first, g->own.nodes, err);
}

static float entry(const struct gs_features *f, uint64_t i)
{
    return f->rows.precision == GS_BFLOAT16 ? gs_from_bf16(((const gs_bf16 *)f->table)[i])
                                            : ((const float *)f->table)[i];
}

static void free_table(struct gs_features *f)
{
    if (!f->cache.shared.rows)
        free(f->table);
    gs_cache_free(&f->cache);
    f->cache = (struct gs_cache){ 0 };
    f->rows.near = f->host_rows.near = f->table = NULL;
}

/* Collective. */
static int list_if_sparse(struct gs_features *f, struct gs_err *err)
{
    const uint64_t nodes = f->nodes->count, width = f->rows.width,
                   most = f->nodes->graph->info.types.types[f->nodes->type].count * width /
                          DENSE_ADVANTAGE;
    uint64_t own = 0, all;

    if (width < NARROWEST)
        return 0;
    for (uint64_t i = 0; i < nodes * width && own <= most; i++)
        own += entry(f, i) != 0;
    all = own;
    gs_comm_sum_counts(&all, 1);
    if (all > most)
        return 0;
    if (!(f->offsets = gs_zalloc(nodes + 1, sizeof *f->offsets, err)) ||
        !(f->columns = gs_alloc(own, sizeof *f->columns, err)) ||
        !(f->values = gs_alloc(own, sizeof *f->values, err)))
        return -1;
    for (uint64_t v = 0, held = 0; v < nodes; v++) {
        for (uint32_t j = 0; j < width; j++)
            if (entry(f, v * width + j) != 0) {
                f->columns[held] = j;
                f->values[held++] = entry(f, v * width + j);
            }
        f->offsets[v + 1] = held;
    }
    f->sparse = true;
    f->lists = (struct gs_lists){ f->offsets, f->columns, f->values };
    free_table(f);
    return 0;
}

/* A third of the device's memory is left for activations. */
static int upload(struct gs_features *f, struct gs_err *err)
{
    const uint64_t row_size = gs_row_size(&f->rows), size = f->rows.n_near * row_size;

    f->rows.near = NULL;
    if ((f->streamed = size > gs_buffer_available() / 3 * 2))
        return 0;
    if (!(f->rows.near = f->device_table = gs_buffer_alloc(size + row_size, 1, err)))
        return -1;
    gs_copy(f->device_table, f->table, size);
    f->rows.far = (char *)f->device_table + size;
    gs_zero((char *)f->device_table + size, row_size);
    return 0;
}

int gs_features_read(struct gs_features *f, const struct gs_own_nodes *nodes, struct gs_set *set,
                     enum gs_precision precision, bool dense, struct gs_cache_params cache,
                     struct gs_err *err)
{
    const struct gs_graph_share *g = nodes->graph;

    *f = (struct gs_features){ nodes, .rows = { .n_near = nodes->count,
                                                .width = g->info.types.types[nodes->type].width,
                                                .precision = precision } };
    if (f->rows.width == 0)
        return 0;
    const uint64_t row_size = gs_row_size(&f->rows), spare = gs_cache_capacity(g, cache, row_size);

    if (cache.size && gs_backend->host_memory)
        gs_shared_table_open(&f->cache.shared, g->owners, row_size,
                             spare * row_size + GS_BF16_SLACK);
    /* A device multiplies zeros faster than it follows indices. */
    if (gs_comm_agree(read_table(f, set, spare, err), err) < 0 ||
        (!dense && gs_backend->host_memory && list_if_sparse(f, err) < 0) ||
        (!f->sparse && cache.size &&
         gs_cache_fill(&f->cache, g, cache, f->table, row_size, err) < 0))
        return -1;
    f->host_rows.n_near = f->rows.n_near += f->cache.shared.rows ? 0 : f->cache.count;
    return gs_backend->host_memory ? 0 : upload(f, err);
}

static int gather_sparse(struct gs_block *b, const struct gs_features *f, const uint32_t *nodes,
                         size_t count, struct gs_err *err)
{
    if (gs_block_begin(b, NULL, (uint32_t)count, err) < 0)
        return -1;
    uint64_t *offsets = b->offsets.at;

    for (size_t i = 0; i < count; i++)
        offsets[i + 1] = offsets[i] + f->offsets[nodes[i] + 1] - f->offsets[nodes[i]];
    if (gs_reserve(&b->sources, offsets[count] + count, err) < 0 ||
        gs_reserve(&b->weights, offsets[count], err) < 0)
        return -1;
    for (size_t i = 0; i < count; i++) {
        const uint64_t from = f->offsets[nodes[i]], length = offsets[i + 1] - offsets[i];

        memcpy(b->sources.at + offsets[i], f->columns + from, length * sizeof *f->columns);
        memcpy(b->weights.at + offsets[i], f->values + from, length * sizeof *f->values);
    }
    b->weighted = true;
    return gs_block_upload(b, false, err);
}

int gs_features_gather(struct gs_feature_batch *b, const struct gs_features *f,
                       const uint32_t *nodes, size_t count, struct gs_err *err)
{
    if (f->sparse)
        return gather_sparse(&b->sparse, f, nodes, count, err);
    const size_t size = count * f->rows.width;

    if (gs_buffer_reserve(&b->dense, size, err) < 0 ||
        (f->streamed ? gs_reserve(&b->host_dense, size, err) < 0
                     : !(nodes = gs_on_backend(&b->sparse.spare_ids, nodes, count, err))))
        return -1;
    if (f->streamed) {
        gs_kernel.gather(b->host_dense.at, &f->host_rows, nodes, count, 1);
        gs_copy(b->dense.at, b->host_dense.at, size * sizeof *b->dense.at);
        return 0;
    }
    GS_RUN(gs_gather, .rows = count, .y = b->dense.at, .x = f->rows, .items = nodes, .scale = 1);
    return 0;
}

void gs_feature_batch_free(struct gs_feature_batch *b)
{
    gs_buffer_free(b->dense.at);
    free(b->host_dense.at);
    gs_block_free(&b->sparse);
}

int gs_features_training_norm(const struct gs_features *f, double *norm, struct gs_err *err)
{
    const struct gs_graph_share *g = f->nodes->graph;
    double squares = 0;

    for (uint64_t v = 0; v < f->nodes->count; v++) {
        const uint64_t first = f->sparse ? f->offsets[v] : v * f->rows.width,
                       end = f->sparse ? f->offsets[v + 1] : first + f->rows.width;

        for (uint64_t i = first; g->own.split[gs_own_index(f->nodes, v)] == GS_TRAIN && i < end;
             i++) {
            const double x = f->sparse ? f->values[i] : entry(f, i);

            squares += x * x;
        }
    }
    if (gs_comm_sum_doubles(&squares, 1, err) < 0)
        return -1;
    *norm = sqrt(squares / (double)g->info.split_sizes[GS_TRAIN]);
    return 0;
}

void gs_features_free(struct gs_features *f)
{
    free_table(f);
    gs_buffer_free(f->device_table);
    GS_FREE(f->offsets, f->columns, f->values);
}
