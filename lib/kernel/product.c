/* Portable kernels for the products of convolutions, and the reference for the vector ones. */
#include <string.h>

#include "kernel/install.h"

static void grid_product(float *c, const uint32_t *c_rows, struct gs_grid a, const float *b,
                         size_t b_stride, size_t m, size_t n, size_t k, bool add)
{
    for (size_t i = 0; i < m; i++) {
        float *row = c + c_rows[i];

        for (size_t j = 0; !add && j < n; j++)
            row[j] = 0;
        for (size_t l = 0; l < k; l++) {
            float factor = a.at[(size_t)a.rows[i] + a.columns[l]];

#pragma omp simd
            for (size_t j = 0; j < n; j++)
                row[j] += factor * b[l * b_stride + j];
        }
    }
}

static void sparse_product(float *c, const uint32_t *c_rows, struct gs_sparse a, const float *b,
                           size_t m, size_t n)
{
    for (size_t i = 0; i < m; i++)
        for (size_t l = a.starts[i]; l < a.starts[i + 1]; l++)
#pragma omp simd
            for (size_t j = 0; j < n; j++)
                c[c_rows[i] + j] += a.values[l] * b[a.places[l] + j];
}

static void paired_sums(float *c, struct gs_pairs pairs, const float *a, const float *b, size_t m,
                        size_t n, bool add)
{
    for (size_t i = 0; i < m; i++, c += n) {
        if (!add)
            memset(c, 0, n * sizeof *c);
        for (size_t l = pairs.starts[i]; l < pairs.starts[i + 1]; l++)
#pragma omp simd
            for (size_t j = 0; j < n; j++)
                c[j] += a[pairs.places[l][0] + j] * b[pairs.places[l][1] + j];
    }
}

static void transpose(float *to, size_t to_stride, const float *from, size_t from_stride,
                      size_t rows, size_t columns)
{
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < columns; j++)
            to[j * to_stride + i] = from[i * from_stride + j];
}

void gs_install_product_portable(struct gs_kernels *table)
{
    table->grid_product = grid_product;
    table->sparse_product = sparse_product;
    table->paired_sums = paired_sums;
    table->transpose = transpose;
}

void gs_install_blocked_portable(struct gs_kernels *table)
{
    table->blocked_product = NULL;
}
