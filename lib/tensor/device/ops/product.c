#include "tensor/product.h"

#include "tensor/device/contraction.h"
#include "tensor/device/primitives.h"
#include "tensor/elementwise.h"

static void matmul(const void *arguments)
{
    const struct gs_matmul *p = arguments;

    if (p->bias)
        GS_RUN(gs_repeat_row, p->rows, p->n, p->c, p->bias);
    gs_device_multiply_replicas(&(struct gs_device_product){ p->rows, p->n, p->k, p->c, p->n, p->a,
                                                             p->b, 1, p->add || p->bias,
                                                             p->precision, .count = 1 });
}

/* A matrix with a gap after each row. */
static struct gs_operand operand(struct gs_example *e, size_t rows, size_t columns, bool transposed)
{
    const size_t stride = (transposed ? rows : columns) + 3;

    return (struct gs_operand){ gs_example_floats(e, (transposed ? columns : rows) * stride),
                                stride, transposed };
}

static void matmul_example(struct gs_example *e)
{
    const size_t m = gs_example_size(e, 9, 40), n = gs_example_size(e, 7, 40),
                 k = gs_example_size(e, 21, 40);

    for (unsigned i = 0; i < 4; i++) {
        const struct gs_operand a = operand(e, m, k, i & 1), b = operand(e, k, n, i & 2);
        const float *bias = i == 3 ? gs_example_floats(e, n) : NULL;

        GS_RUN(gs_matmul, m, n, k, gs_example_floats(e, m * n), a, b, .add = i % 3, .bias = bias);
    }
}

static void batched_matmul(const void *arguments)
{
    gs_device_contract_matrices(arguments, 1);
}

/* The results of the inner axis lie side by side, as attention's heads do, and share b. */
static void batched_matmul_example(struct gs_example *e)
{
    const size_t m = gs_example_size(e, 3, 40), n = gs_example_size(e, 4, 70),
                 k = gs_example_size(e, 5, 300);

    for (unsigned i = 0; i < 2; i++) {
        const float *a = gs_example_floats(e, 4 * m * k), *b = gs_example_floats(e, 2 * k * n);

        GS_RUN(gs_batched_matmul, m, n, k, { 2, 2 }, gs_example_floats(e, 4 * m * n), 2 * n,
               { a, i ? m : k, i }, { b, i ? n : k, !i }, { 2 * m * n, n }, { m * k, 2 * m * k },
               { k * n, 0 }, i, GS_FLOAT32);
    }
}

static void weight_gradient(const void *arguments)
{
    const struct gs_weight_gradient *p = arguments;

    if (p->rows == 0 && !p->add)
        gs_zero(p->dw, p->out * p->in * sizeof *p->dw);
    gs_device_multiply_replicas(&(struct gs_device_product){
        p->out, p->in, p->rows, p->dw, p->in, GS_TRANSPOSED(p->dy, p->out), GS_AS_IS(p->x, p->in),
        1, p->add, p->precision, .count = 1 });
}

static void weight_gradient_example(struct gs_example *e)
{
    const size_t rows = gs_example_size(e, 21, 40), out = gs_example_size(e, 7, 20),
                 in = gs_example_size(e, 9, 20);
    const float *dy = gs_example_floats(e, rows * out), *x = gs_example_floats(e, rows * in);

    for (unsigned i = 0; i < 3; i++)
        GS_RUN(gs_weight_gradient, i < 2 ? rows : 0, out, in, gs_example_floats(e, out * in), dy, x,
               .add = i == 1);
}

static void transpose(const void *arguments)
{
    enum { SIDE = 16 };
    const struct gs_transpose *p = arguments;

    GS_LAUNCH(transpose, gs_ceil_div(p->rows, SIDE) * gs_ceil_div(p->columns, SIDE), p->y, p->x,
              p->rows, p->columns, p->add);
}

static void transpose_example(struct gs_example *e)
{
    const size_t rows = gs_example_size(e, 19, 50), columns = gs_example_size(e, 35, 50);
    const float *x = gs_example_floats(e, rows * columns);

    for (unsigned add = 0; add < 2; add++)
        GS_RUN(gs_transpose, rows, columns, gs_example_floats(e, rows * columns), x, add);
}

const struct gs_device_op gs_device_product[] = {
    { &gs_matmul_op, matmul, matmul_example },
    { &gs_batched_matmul_op, batched_matmul, batched_matmul_example },
    { &gs_weight_gradient_op, weight_gradient, weight_gradient_example },
    { &gs_transpose_op, transpose, transpose_example },
    { 0 },
};
