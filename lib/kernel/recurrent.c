/* Portable kernels for the steps of recurrent layers, and the reference for the vector ones. */
#include <math.h>

#include "kernel/install.h"

static void pack_bands(float *packed, const float *b, size_t n, size_t k, bool transposed)
{
    for (size_t l = 0; l < k; l++)
        for (size_t j = 0; j < n; j++)
            packed[l * n + j] = b[transposed ? j * k + l : l * n + j];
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

static float sigmoid(float x)
{
    return 1 / (1 + expf(-x));
}

static void lstm_cell(float *h, float *c, float *gates, const float *before, size_t n)
{
    float *i = gates, *f = i + n, *g = f + n, *o = g + n;

    for (size_t j = 0; j < n; j++) {
        i[j] = sigmoid(i[j]);
        f[j] = sigmoid(f[j]);
        g[j] = tanhf(g[j]);
        o[j] = sigmoid(o[j]);
        c[j] = f[j] * before[j] + i[j] * g[j];
        h[j] = o[j] * tanhf(c[j]);
    }
}

static void gru_cell(float *h, const float *s, float *gates, const float *before, size_t n)
{
    float *r = gates, *z = r + n, *fresh = z + n;

    for (size_t j = 0; j < n; j++) {
        r[j] = sigmoid(r[j] + s[j]);
        z[j] = sigmoid(z[j] + s[n + j]);
        fresh[j] = tanhf(fresh[j] + r[j] * s[2 * n + j]);
        h[j] = fresh[j] + z[j] * (before[j] - fresh[j]);
    }
}

static void lstm_cell_backward(float *du, float *dc, const float *dh, const float *c,
                               const float *gates, const float *before, size_t n)
{
    for (size_t j = 0; j < n; j++) {
        const float i = gates[j], f = gates[n + j], g = gates[2 * n + j], o = gates[3 * n + j];
        const float tanh_c = tanhf(c[j]), d = dc[j] + dh[j] * o * (1 - tanh_c * tanh_c);

        du[j] = d * g * i * (1 - i);
        du[n + j] = d * before[j] * f * (1 - f);
        du[2 * n + j] = d * i * (1 - g * g);
        du[3 * n + j] = dh[j] * tanh_c * o * (1 - o);
        dc[j] = d * f;
    }
}

static void gru_cell_backward(float *du, float *dh, float *s, const float *gates,
                              const float *before, size_t n)
{
    for (size_t j = 0; j < n; j++) {
        const float r = gates[j], z = gates[n + j], fresh = gates[2 * n + j];
        const float dn = du[2 * n + j] = dh[j] * (1 - z) * (1 - fresh * fresh);

        s[j] = du[j] = dn * s[2 * n + j] * r * (1 - r);
        s[n + j] = du[n + j] = dh[j] * (before[j] - fresh) * z * (1 - z);
        s[2 * n + j] = dn * r;
        dh[j] *= z;
    }
}

void gs_install_recurrent_portable(struct gs_kernels *table)
{
    table->pack_bands = pack_bands;
    table->packed_product = packed_product;
    table->lstm_cell = lstm_cell;
    table->gru_cell = gru_cell;
    table->lstm_cell_backward = lstm_cell_backward;
    table->gru_cell_backward = gru_cell_backward;
}
