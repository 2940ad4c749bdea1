/* Portable kernels that follow indices. They are also the reference for the vector ones. */
#include <string.h>

#include "kernel/install.h"

static void aggregate(float *out, const struct gs_rows *rows, struct gs_lists lists, size_t count,
                      float scale, bool mean)
{
    for (size_t i = 0; i < count; i++, out += rows->width) {
        uint64_t first = lists.offsets[i], end = lists.offsets[i + 1];
        float factor = mean && end > first ? scale / (float)(end - first) : scale;

        memset(out, 0, rows->width * sizeof *out);
        for (uint64_t e = first; e < end; e++) {
            const float *row = gs_row(rows, lists.items[e]);

            for (size_t j = 0; j < rows->width; j++)
                out[j] += row[j];
        }
        for (size_t j = 0; j < rows->width; j++)
            out[j] *= factor;
    }
}

static void gather(float *out, const struct gs_rows *rows, const uint32_t *items, size_t count,
                   float scale)
{
    for (size_t i = 0; i < count; i++, out += rows->width) {
        const float *row = gs_row(rows, items[i]);

        for (size_t j = 0; j < rows->width; j++)
            out[j] = scale * row[j];
    }
}

static void survivors(uint8_t *flags, const struct gs_permutation *p, const uint64_t *items,
                      size_t count, uint64_t k)
{
    for (size_t i = 0; i < count; i++)
        flags[i] = gs_permute(p, items[i]) >= k;
}

void gs_install_sparse_portable(struct gs_kernels *table)
{
    table->aggregate = aggregate;
    table->gather = gather;
    table->survivors = survivors;
}
