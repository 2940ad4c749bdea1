#include "tensor/cpu/scorer.h"

#include <math.h>
#include <string.h>

#include "kernel/gemm.h"
#include "kernel/multiply.h"

struct gs_scorer *gs_scorer_get(const struct gs_comparison *c, size_t most)
{
    static _Thread_local struct gs_scorer scorer;
    struct gs_scorer *s = &scorer;
    const size_t projected = c->projected ? most * c->width : 0;
    struct gs_err err;

    s->comparison = *c;
    s->ahead.next = s->ahead.count = 0;
    s->sparse = false;
    if (gs_reserve(&s->gathered, most * c->row_width, &err) == 0 &&
        gs_reserve(&s->drows, most * c->row_width, &err) == 0 &&
        gs_reserve(&s->projected, projected, &err) == 0 &&
        gs_reserve(&s->dprojected, projected, &err) == 0 &&
        gs_reserve(&s->panels, gs_panel_floats(most, c->width), &err) == 0 &&
        gs_reserve(&s->squares, most, &err) == 0 && gs_reserve(&s->column_sums, most, &err) == 0)
        return s;
    gs_backend_fail(&err);
    return NULL;
}

void gs_scorer_load(struct gs_scorer *s, const float *rows, size_t count)
{
    s->rows = rows;
    s->count = count;
    s->projection = NULL;
    s->packed = s->has_gradient = false;
    memset(s->column_sums.at, 0, count * sizeof *s->column_sums.at);
}

void gs_project_rows(const struct gs_comparison *c, float *y, const float *x, size_t count,
                     const float *projection)
{
    gs_kernel.thin_product(y, GS_AS_IS(x, c->row_width), projection, count, c->width, c->row_width,
                           false, NULL);
}

void gs_project_rows_backward(const struct gs_comparison *c, float *dx, const float *dy,
                              size_t count, const float *projection)
{
    gs_gemm(dx, c->row_width, GS_AS_IS(dy, c->width), GS_TRANSPOSED(projection, c->width), count,
            c->row_width, c->width, true);
}

void gs_projection_gradient(const struct gs_comparison *c, float *dprojection, const float *x,
                            const float *dy, size_t count)
{
    gs_kernel.thin_product(dprojection, GS_TRANSPOSED(x, c->row_width), dy, c->row_width, c->width,
                           count, true, NULL);
}

struct gs_query_block gs_query_block(const struct gs_queries *q, size_t first, size_t end,
                                     float *scores, size_t stride)
{
    struct gs_query_block b = { q->x + first * q->comparison.width, end - first, NULL, scores,
                                stride };

    if (q->comparison.projected) {
        const uint32_t *ids = q->projection_ids + first;

        b.projection = gs_row(&q->projections, ids[0]);
        b.count = 1;
        while (first + b.count < end && ids[b.count] == ids[0])
            b.count++;
    }
    return b;
}

/* The candidates under the projection of these queries. */
static const float *projected_rows(struct gs_scorer *s, const struct gs_query_block *q)
{
    if (q->projection != s->projection) {
        gs_project_rows(&s->comparison, s->projected.at, s->rows, s->count, q->projection);
        s->projection = q->projection;
        s->packed = false;
    }
    return q->projection ? s->projected.at : s->rows;
}

/* A NaN stays one. */
static float clamp(float score, float limit)
{
    return score > limit ? limit : score < -limit ? -limit : score;
}

static float square_of(const float *row, size_t width)
{
    return gs_kernel.measure_pair(GS_DOT, row, row, width);
}

/* A Euclidean distance follows from a dot product, at half the work of taking differences. Only
 * rows that lie close together, for their length, need those. */
static void products_to_distances(const struct gs_scorer *s, const struct gs_query_block *q,
                                  const float *rows)
{
    const size_t width = s->comparison.width;

    for (size_t i = 0; i < q->count; i++) {
        const float *query = q->x + i * width;
        float *scores = q->scores + i * q->stride;

        if (gs_kernel.dots_to_distances(scores, square_of(query, width), s->squares.at, s->count))
            for (size_t j = 0; j < s->count; j++)
                if (scores[j] > 0)
                    scores[j] = gs_kernel.measure_pair(GS_L2, query, rows + j * width, width);
    }
}

static void compare_packed(struct gs_scorer *s, const struct gs_query_block *q)
{
    const struct gs_comparison c = s->comparison;
    const bool euclidean = c.measure == GS_L2;
    const float *rows = projected_rows(s, q);

    if (!s->packed) {
        for (size_t j = 0; euclidean && j < s->count; j++)
            s->squares.at[j] = square_of(rows + j * c.width, c.width);
        gs_kernel.pack_panels(s->panels.at, rows, s->count, c.width);
        s->packed = true;
    }
    gs_kernel.pairwise(euclidean ? GS_DOT : c.measure, q->scores, q->stride, q->x, q->count,
                       s->panels.at, s->count, c.width, &s->ahead);
    if (euclidean)
        products_to_distances(s, q, rows);
}

void gs_scorer_forward(struct gs_scorer *s, const struct gs_query_block *q)
{
    const struct gs_comparison c = s->comparison;

    if (c.precision == GS_BFLOAT16)
        gs_multiply(&(struct gs_product){ q->scores, q->stride, GS_AS_IS(q->x, c.width),
                                          GS_TRANSPOSED(s->rows, c.width), q->count, s->count,
                                          c.width, .precision = c.precision },
                    false);
    else
        compare_packed(s, q);
    for (size_t i = 0; c.limit > 0 && i < q->count; i++) {
        float *scores = q->scores + i * q->stride;

#pragma omp simd
        for (size_t j = 0; j < s->count; j++)
            scores[j] = clamp(scores[j], c.limit);
    }
}

void gs_scorer_forward_all(struct gs_scorer *s, const struct gs_queries *q, size_t first,
                           size_t end, float *scores, size_t stride)
{
    for (size_t i = first; i < end;) {
        const struct gs_query_block block =
            gs_query_block(q, i, end, scores + (i - first) * stride, stride);

        gs_scorer_forward(s, &block);
        i += block.count;
    }
}

static void stop_at_limit(const struct gs_query_block *q, float *g, size_t count, float limit)
{
    for (size_t at = 0; at < q->count * q->stride; at += q->stride)
#pragma omp simd
        for (size_t j = at; j < at + count; j++)
            g[j] = fabsf(q->scores[j]) >= limit ? 0 : g[j];
}

/* y[m][width] = g[m][k] * x[k][width], plus y itself if `add` */
static void combine_rows(struct gs_scorer *s, float *y, struct gs_operand g, const float *x,
                         size_t m, size_t k, bool add)
{
    const size_t n = s->comparison.width;
    const struct gs_product p = {
        y, n, g, GS_AS_IS(x, n), m, n, k, add, .precision = s->comparison.precision
    };

    if (s->sparse)
        gs_kernel.zero_skipping_product(&p);
    else if (p.precision == GS_BFLOAT16)
        gs_multiply(&p, false);
    else
        gs_kernel.thin_product(y, g, x, m, n, k, add, &s->ahead);
}

/* The gradient of a Euclidean distance lies along the difference of its sides. With g divided by
 * the distance, that is the gradient of a dot product, less a multiple of the row itself. */
static void products_backward(struct gs_scorer *s, const struct gs_query_block *q, float *g,
                              float *dqueries, bool add)
{
    const size_t width = s->comparison.width, n = s->count;
    const bool euclidean = s->comparison.measure == GS_L2;

    for (size_t i = 0; euclidean && i < q->count; i++) {
        const float sum = gs_kernel.divide_by_distances(g + i * q->stride, s->column_sums.at,
                                                        q->scores + i * q->stride, n);
        const float *query = q->x + i * width;
        float *dquery = dqueries + i * width;

        gs_kernel.axpby(dquery, -sum, query, add, add ? dquery : query, width);
    }
    combine_rows(s, dqueries, GS_AS_IS(g, q->stride), s->rows, q->count, n, add || euclidean);
}

static void distances_backward(struct gs_scorer *s, const struct gs_query_block *q, const float *g,
                               float *dqueries, float *dprojection)
{
    const struct gs_comparison *c = &s->comparison;

    if (!s->has_gradient)
        memset(s->drows.at, 0, s->count * c->row_width * sizeof(float));
    s->has_gradient = true;
    if (q->projection)
        memset(s->dprojected.at, 0, s->count * c->width * sizeof(float));
    gs_kernel.pairwise_backward(c->measure, dqueries,
                                q->projection ? s->dprojected.at : s->drows.at, g, q->stride, q->x,
                                q->count, projected_rows(s, q), s->count, c->width);
    if (q->projection) {
        gs_project_rows_backward(c, s->drows.at, s->dprojected.at, s->count, q->projection);
        gs_projection_gradient(c, dprojection, s->rows, s->dprojected.at, s->count);
    }
}

void gs_scorer_backward(struct gs_scorer *s, const struct gs_query_block *q, float *g,
                        float *dqueries, bool add, float *dprojection)
{
    if (s->comparison.limit > 0)
        stop_at_limit(q, g, s->count, s->comparison.limit);
    if (gs_compares_by_products(&s->comparison)) {
        products_backward(s, q, g, dqueries, add);
        return;
    }
    if (!add)
        memset(dqueries, 0, q->count * s->comparison.width * sizeof *dqueries);
    distances_backward(s, q, g, dqueries, dprojection);
}

void gs_scorer_backward_rows(struct gs_scorer *s, const struct gs_query_block *q, const float *g,
                             size_t first, size_t end)
{
    const size_t width = s->comparison.width;

    if (!gs_compares_by_products(&s->comparison))
        return; /* one kernel has served both sides */
    combine_rows(s, s->drows.at + first * width, GS_TRANSPOSED(g + first, q->stride), q->x,
                 end - first, q->count, s->has_gradient);
    for (size_t j = first; s->comparison.measure == GS_L2 && j < end; j++) {
        gs_kernel.axpy(s->drows.at + j * width, -s->column_sums.at[j], s->rows + j * width, width);
        s->column_sums.at[j] = 0;
    }
    s->has_gradient |= end == s->count;
}

float gs_compare_pair(const struct gs_comparison *c, const float *query, const float *row)
{
    const float score = gs_kernel.measure_pair(c->measure, query, row, c->width);

    return c->limit > 0 ? clamp(score, c->limit) : score;
}

void gs_compare_pair_backward(const struct gs_comparison *c, float *dquery, float *drow,
                              const float *query, const float *row, float score, float g)
{
    if (c->limit > 0 && fabsf(score) >= c->limit)
        g = 0;
    if (!gs_compares_by_products(c)) {
        memset(drow, 0, c->width * sizeof *drow);
        gs_kernel.pairwise_backward(c->measure, dquery, drow, &g, 1, query, 1, row, 1, c->width);
    } else if (c->measure == GS_L2) {
        g = score < 0 ? g / -score : 0;
        gs_kernel.axpby(drow, g, query, -g, row, c->width);
        gs_kernel.axpby(dquery, 1, dquery, -1, drow, c->width);
    } else {
        gs_kernel.axpby(dquery, 1, dquery, g, row, c->width);
        gs_kernel.axpby(drow, g, query, 0, query, c->width);
    }
}
