#include "tensor/device/ops/pairs.h"

enum { SIDE = 64, MOST_PROJECTED = 1 << 26 };

struct gs_device_pairs gs_device_pairs(const struct gs_queries *q, size_t batches, size_t n,
                                       bool exact)
{
    const struct gs_comparison *c = &q->comparison;
    const size_t size = (size_t)c->width * c->row_width;
    struct gs_device_pairs p = { *c, batches, q->count / batches, n, q->x, .exact = exact };

    if (c->projected) {
        p.projections = gs_device_scratch(q->count * size, sizeof(float));
        p.projected = gs_device_scratch(q->count * n * c->width, sizeof(float));
        GS_LAUNCH(stack_projections, gs_groups_for(q->count * size), p.projections, q->projections,
                  q->projection_ids, q->count, c->row_width, c->width);
    }
    return p;
}

size_t gs_device_slab(const struct gs_queries *q, size_t rows, size_t floats)
{
    if (q->comparison.projected)
        floats = gs_min(floats, MOST_PROJECTED / q->comparison.width);
    return gs_max(1, gs_min(rows, floats / gs_max(1, q->count)));
}

/* c[m][n] = a[m][k] b[k][n] for each batch, where each matrix is dense or a dense one's transpose
 */
static void multiply(const struct gs_device_pairs *p, float *c, const float *a, bool transpose_a,
                     const float *b, bool transpose_b, const size_t mnk[3], bool add)
{
    const size_t m = mnk[0], n = mnk[1], k = mnk[2];

    gs_device_multiply(&(struct gs_device_product){ m,
                                                    n,
                                                    k,
                                                    c,
                                                    n,
                                                    { a, transpose_a ? m : k, transpose_a },
                                                    { b, transpose_b ? k : n, transpose_b },
                                                    1,
                                                    add,
                                                    p->comparison.precision,
                                                    p->batches,
                                                    m * k,
                                                    k * n,
                                                    m * n });
}

static void compare(const struct gs_device_pairs *p, struct gs_comparison c, float *scores,
                    const float *x, size_t m, const float *y, size_t n)
{
    if (c.measure == GS_DOT && !p->exact)
        multiply(p, scores, x, false, y, true, (size_t[]){ m, n, c.width }, false);
    else
        GS_LAUNCH(compare_tiles, p->batches * gs_ceil_div(m, SIDE) * gs_ceil_div(n, SIDE), scores,
                  x, y, m, n, c.width, (uint32_t)c.measure, c.limit);
}

void gs_device_pairs_forward(const struct gs_device_pairs *p)
{
    const struct gs_comparison *c = &p->comparison;

    if (!c->projected) {
        compare(p, *c, p->scores, p->queries, p->m, p->rows, p->n);
        return;
    }
    compare(p, (struct gs_comparison){ GS_DOT, .width = c->row_width }, p->projected, p->rows, p->n,
            p->projections, p->m * c->width);
    GS_LAUNCH(compare_projected, gs_groups_for(p->batches * p->m * p->n), p->scores, p->queries,
              p->projected, p->batches, p->m, p->n, c->width);
}

void gs_device_pairs_backward(const struct gs_device_pairs *p, float *dqueries, float *drows,
                              float *dprojections, bool add)
{
    const struct gs_comparison *c = &p->comparison;
    const size_t m = p->m, n = p->n, width = c->width;

    if (c->projected) {
        GS_LAUNCH(projected_backward, gs_groups_for(p->batches * m * width), dqueries, p->projected,
                  p->scores, p->queries, p->batches, m, n, width);
        multiply(p, drows, p->projected, false, p->projections, false,
                 (size_t[]){ n, c->row_width, m * width }, false);
        multiply(p, dprojections, p->projected, true, p->rows, false,
                 (size_t[]){ m * width, c->row_width, n }, add);
    } else if (c->measure == GS_DOT) {
        multiply(p, dqueries, p->scores, false, p->rows, false, (size_t[]){ m, width, n }, true);
        multiply(p, drows, p->scores, true, p->queries, false, (size_t[]){ n, width, m }, false);
    } else {
        GS_LAUNCH(distances_backward, gs_groups_for(p->batches * (m + n) * width), dqueries, drows,
                  p->scores, p->queries, p->rows, p->batches, m, n, width, (uint32_t)c->measure);
    }
}
