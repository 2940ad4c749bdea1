/* The CPU's ways to convolve, with each table of kernels, against the definition. */
#include "tensor/cpu/convolve.h"
#include "nn/params.h"
#include "support/check.h"
#include "tensor/product.h"

struct example {
    size_t samples, channels, filters, in[2], size[2], stride, pad, gap;
    bool bias;
};

static const struct example examples[] = {
    { 2, 3, 5, { 7, 9 }, { 3, 3 }, 1, 1, 0, true },
    { 13, 19, 21, { 10, 7 }, { 3, 3 }, 1, 0, 0, false },
    { 1, 8, 8, { 31, 30 }, { 3, 3 }, 1, 2, 0, true },
    { 2, 300, 140, { 2, 2 }, { 3, 3 }, 1, 1, 0, true },    /* several slices */
    { 100, 140, 270, { 1, 1 }, { 3, 3 }, 1, 1, 0, false }, /* and several blocks */
    { 30, 70, 9, { 6, 5 }, { 3, 2 }, 2, 1, 0, true },
    { 2, 5, 67, { 8, 9 }, { 2, 3 }, 1, 3, 2, false },
};

static float *drawn(size_t count, uint64_t key)
{
    float *x = allocate(count, sizeof *x);

    gs_fill_uniform(x, count, 1, key);
    return x;
}

/* Run a block with the places of each product in y, x and w. */
#define EACH_PRODUCT(p, ...)                                                                       \
    for (size_t out = 0; out < (p).samples * w->out[0] * w->out[1]; out++)                         \
        for (size_t tap = 0; tap < area; tap++) {                                                  \
            const size_t row = out / w->out[1] % w->out[0] * w->stride[0] +                        \
                               tap / w->size[1] * (1 + w->gap[0]) - w->pad[0];                     \
            const size_t column =                                                                  \
                out % w->out[1] * w->stride[1] + tap % w->size[1] * (1 + w->gap[1]) - w->pad[1];   \
            const size_t in = (out / w->out[1] / w->out[0] * w->in[0] + row) * w->in[1] + column;  \
            if (row < w->in[0] && column < w->in[1])                                               \
                for (size_t f = 0; f < (p).filters; f++)                                           \
                    for (size_t c = 0; c < (p).channels; c++) {                                    \
                        const size_t iy = out * (p).filters + f, ix = in * (p).channels + c;       \
                        const size_t iw = (f * (p).channels + c) * area + tap;                     \
                        __VA_ARGS__                                                                \
                    }                                                                              \
        }

static void check_all(const float *found, const double *wanted, size_t count)
{
    double largest = 0;

    for (size_t i = 0; i < count; i++)
        largest = fmax(largest, fabs(wanted[i]));
    for (size_t i = 0; i < count; i++)
        assert_near(found[i], wanted[i], 1e-5 * largest);
}

/* In bfloat16, the definition is given rounded operands and the operation is not. */
static double operand(float x, enum gs_precision precision)
{
    return precision == GS_BFLOAT16 ? gs_from_bf16(gs_to_bf16(x)) : x;
}

static void check_example(const struct example *e, enum gs_precision precision)
{
    static const char *const isas[] = { "portable", "avx2", "avx512", "neon" };
    const struct gs_convolver *const ways[] = { &gs_by_patches, &gs_by_taps, &gs_by_im2col,
                                                &gs_by_winograd };
    struct gs_convolve_backward b = { .forward = { e->samples, e->channels, .filters = e->filters,
                                                   .precision = precision } };
    struct gs_convolve *p = &b.forward;
    struct gs_sliding *w = &p->window;

    for (size_t d = 0; d < 2; d++) {
        w->in[d] = e->in[d];
        w->size[d] = e->size[d];
        w->stride[d] = e->stride;
        w->pad[d] = e->pad;
        w->gap[d] = e->gap;
        w->out[d] = (e->in[d] + 2 * e->pad - (e->size[d] - 1) * (1 + e->gap) - 1) / e->stride + 1;
    }

    const size_t area = w->size[0] * w->size[1], nw = area * p->channels * p->filters;
    const size_t nx = p->samples * w->in[0] * w->in[1] * p->channels,
                 ny = p->samples * w->out[0] * w->out[1] * p->filters;
    double *y = allocate(ny + nx + nw, sizeof *y), *dx = y + ny, *dw = dx + nx;
    float *given = drawn(ny + nx + nw + p->filters, 1);

    b.dy = given;
    p->x = given + ny;
    p->w = p->x + nx;
    p->bias = e->bias ? p->w + nw : NULL;
    for (size_t i = 0; p->bias && i < ny; i++)
        y[i] = p->bias[i % p->filters];
    EACH_PRODUCT(*p, {
        const double input = operand(p->x[ix], precision), weight = operand(p->w[iw], precision),
                     dy = operand(b.dy[iy], precision);

        y[iy] += input * weight;
        dx[ix] += dy * weight;
        dw[iw] += dy * input;
    });
    for (size_t i = 0; i < GS_COUNT(isas); i++)
        for (size_t way = 0; way < (area == 9 ? 4U : 3U) && gs_kernels_for(&gs_kernel, isas[i]);
             way++) {
            if (precision == GS_BFLOAT16 && ways[way] != &gs_by_im2col)
                continue;
            p->y = drawn(ny + nx + nw, 2);
            b.dx = p->y + ny;
            b.dw = b.dx + nx;
            ways[way]->forward(p);
            ways[way]->backward(&b);
            check_all(p->y, y, ny);
            check_all(b.dx, dx, nx);
            check_all(b.dw, dw, nw);
            free(p->y);
        }
    free(given);
    free(y);
}

static void every_way_gives_the_definition(void **state)
{
    (void)state;
    for (size_t i = 0; i < GS_COUNT(examples); i++)
        for (enum gs_precision precision = GS_FLOAT32; precision <= GS_BFLOAT16; precision++)
            check_example(&examples[i], precision);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(every_way_gives_the_definition) };

    return gs_backend_open(NULL, &err) < 0 || gs_products_init(&err) < 0 ||
           cmocka_run_group_tests(tests, NULL, NULL);
}
