#include "tensor/product.h"

#include "kernel/gemm.h"
#include "kernel/multiply.h"
#include "tensor/cpu/cpu.h"

int gs_products_init(struct gs_err *err)
{
    return gs_gemm_init(err);
}

static void matmul(const void *arguments, size_t first, size_t rows)
{
    const struct gs_matmul *p = arguments;

    gs_multiply(&(struct gs_product){ p->c + first * p->n, p->n, gs_operand_from(p->a, first, 0),
                                      p->b, rows, p->n, p->k, p->add, p->precision, p->bias },
                p->sparse_a);
}
GS_OP_ON_TILES(gs_matmul, matmul);

static void batched_matmul(const void *arguments)
{
    const struct gs_batched_matmul *p = arguments;

    for (size_t i = 0; i < p->counts[0]; i++)
        for (size_t j = 0; j < p->counts[1]; j++) {
            struct gs_product one = { p->c, p->c_stride, p->a,
                                      p->b, p->m,        p->n,
                                      p->k, p->add,      .precision = p->precision };

            one.c += i * p->c_steps[0] + j * p->c_steps[1];
            one.a.at += i * p->a_steps[0] + j * p->a_steps[1];
            one.b.at += i * p->b_steps[0] + j * p->b_steps[1];
            gs_multiply(&one, false);
        }
}
GS_OP_ON_ALL(gs_batched_matmul, batched_matmul);

/* Dense rows go tile by tile, because OpenBLAS multiplies small matrices without copying them. */
static void outer_products(float *sum, bool add, size_t first, size_t end, const void *context)
{
    const struct gs_weight_gradient *p = context;
    const size_t tile = p->sparse_dy ? 16 * GS_CPU_TILE : GS_CPU_TILE;

    for (size_t i = first; i < end; i += tile) {
        gs_multiply(&(struct gs_product){ sum, p->in, GS_TRANSPOSED(p->dy + i * p->out, p->out),
                                          GS_AS_IS(p->x + i * p->in, p->in), p->out, p->in,
                                          gs_min(tile, end - i), add || i > first,
                                          .precision = p->precision },
                    p->sparse_dy);
        gs_cpu_poll();
    }
}

static void weight_gradient(const void *arguments)
{
    const struct gs_weight_gradient *p = arguments;

    gs_cpu_sum_rows(p->dw, p->add, p->out * p->in, p->rows, outer_products, p);
}
GS_OP_ON_ALL(gs_weight_gradient, weight_gradient);

static void transpose(const void *arguments)
{
    enum { SIDE = 16 }; /* a cache line each way */
    const struct gs_transpose *p = arguments;
    const size_t rows = p->rows, columns = p->columns;

    GS_PARALLEL_FOR
    for (size_t left = 0; left < columns; left += SIDE)
        for (size_t top = 0; top < rows; top += SIDE)
            for (size_t c = left; c < gs_min(left + SIDE, columns); c++)
                for (size_t r = top, end = gs_min(top + SIDE, rows); r < end; r++)
                    p->y[c * rows + r] = p->x[r * columns + c] + (p->add ? p->y[c * rows + r] : 0);
}
GS_OP_ON_ALL(gs_transpose, transpose);
