/* The portable kernels of neural.h. They are also the reference for the vector ones. */
#include <math.h>
#include <string.h>

#include "kernel/install.h"

static void product(float *c, const uint32_t *c_rows, struct gs_grid a, const float *b,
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

static void transpose(float *to, size_t to_stride, const float *from, size_t from_stride,
                      size_t rows, size_t columns)
{
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < columns; j++)
            to[j * to_stride + i] = from[i * from_stride + j];
}

static void pack(float *packed, const float *b, size_t n, size_t k, bool transposed)
{
    if (transposed)
        transpose(packed, n, b, k, n, k);
    else
        memcpy(packed, b, n * k * sizeof *b);
}

static void packed_product(float *c, const float *a, const float *packed, size_t m, size_t n,
                           size_t k, bool reversed)
{
    (void)reversed;
    for (size_t l = 0; l < k; l++)
        for (size_t i = 0; i < m; i++)
#pragma omp simd
            for (size_t j = 0; j < n; j++)
                c[i * n + j] += a[i * k + l] * packed[l * n + j];
}

static void sigmoid(float *y, const float *x, size_t n)
{
    for (size_t i = 0; i < n; i++)
        y[i] = 1 / (1 + expf(-x[i]));
}

static void hyperbolic_tangent(float *y, const float *x, size_t n)
{
    for (size_t i = 0; i < n; i++)
        y[i] = tanhf(x[i]);
}

static void keep_larger(float *best, uint32_t *where, const float *x, uint32_t at, size_t n,
                        bool first)
{
    for (uint32_t i = 0; i < n; i++)
        if (first || x[i] > best[i]) {
            best[i] = x[i];
            where[i] = at + i;
        }
}

static struct gs_moments moments(const float *x, size_t n)
{
    struct gs_moments m = { 0 };

    for (size_t i = 0; i < n; i++) {
        m.sum += x[i];
        m.squares += (double)x[i] * x[i];
        m.largest = fmaxf(m.largest, fabsf(x[i]));
    }
    return m;
}

static void add_digits(int64_t *high, int64_t *low, const float *x, double scale, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        int64_t digits = (int64_t)(x[i] * scale);

        high[i] += digits / (INT64_C(1) << GS_DIGIT_BITS);
        low[i] += digits % (INT64_C(1) << GS_DIGIT_BITS);
    }
}

void gs_install_neural_portable(struct gs_kernels *table)
{
    table->neural.product = product;
    table->neural.sparse_product = sparse_product;
    table->neural.pack = pack;
    table->neural.packed_product = packed_product;
    table->neural.transpose = transpose;
    table->neural.sigmoid = sigmoid;
    table->neural.tanh = hyperbolic_tangent;
    table->neural.keep_larger = keep_larger;
    table->neural.moments = moments;
    table->neural.add_digits = add_digits;
}
