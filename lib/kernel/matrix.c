/* The portable kernels of matrix.h. They are also the reference for the vector ones. */
#include "kernel/install.h"

static void narrow(gs_bf16 *to, const float *from, size_t n)
{
#pragma omp simd
    for (size_t i = 0; i < n; i++)
        to[i] = gs_narrow(from[i]);
}

static void round_all(float *to, const float *from, size_t n)
{
#pragma omp simd
    for (size_t i = 0; i < n; i++)
        to[i] = gs_widen(gs_narrow(from[i]));
}

static float entry(const struct gs_product *p, struct gs_operand x, size_t row, size_t column)
{
    const float value = *gs_operand_from(x, row, column).at;

    return p->precision == GS_BFLOAT16 ? gs_widen(gs_narrow(value)) : value;
}

static void skipping(const struct gs_product *p)
{
    for (size_t i = 0; i < p->m; i++) {
        float *c = p->c + i * p->stride;

        if (!p->add)
            memset(c, 0, p->n * sizeof *c);
        for (size_t l = 0; l < p->k; l++) {
            const float factor = entry(p, p->a, i, l);

            for (size_t j = 0; factor != 0 && j < p->n; j++)
                c[j] += factor * entry(p, p->b, l, j);
        }
    }
}

void gs_install_matrix_portable(struct gs_kernels *table)
{
    table->matrix = (struct gs_matrix_kernels){ narrow, round_all, skipping, NULL };
}
