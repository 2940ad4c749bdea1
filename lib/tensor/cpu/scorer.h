/* Compares queries with a tile of candidates, forward and backward. Training, ranking and searches
 * all go through here, so a triple has one score. */
#ifndef GS_TENSOR_CPU_SCORER_H
#define GS_TENSOR_CPU_SCORER_H

#include "tensor/cpu/cpu.h"
#include "tensor/ranking.h"

/* Candidates in a tile of a table; and the stride of its scores, an odd number of cache lines. */
enum { GS_SCORER_TILE = 128, GS_SCORER_STRIDE = GS_SCORER_TILE + 16 };

struct gs_scorer {
    struct gs_comparison comparison;
    GS_ARRAY(float) gathered; /* for callers to copy candidates to */
    GS_ARRAY(float) drows;    /* the candidates' gradients, over all backward calls on them */
    struct gs_prefetch ahead; /* for callers to say what they will need next */
    bool sparse;              /* for callers to say that most gradients of scores are zero */

    const float *rows, *projection;
    size_t count;
    bool packed, has_gradient;
    GS_ARRAY(float) projected, dprojected, panels, squares, column_sums;
};

/* This thread's scorer, ready for up to `most` candidates. NULL is as for gs_cpu_scratch. */
GS_MUST_USE struct gs_scorer *gs_scorer_get(const struct gs_comparison *c, size_t most);

/* Take these rows as the candidates. They must not change while they are in use. */
void gs_scorer_load(struct gs_scorer *s, const float *rows, size_t count);

/* Queries that meet the candidates together, and so have the same projection. */
struct gs_query_block {
    const float *x;
    size_t count;
    const float *projection; /* or NULL */
    float *scores;           /* [count][stride] */
    size_t stride;
};

/* The longest block at the start of the queries [first, end). */
struct gs_query_block gs_query_block(const struct gs_queries *q, size_t first, size_t end,
                                     float *scores, size_t stride);

void gs_scorer_forward(struct gs_scorer *s, const struct gs_query_block *q);

/* The same for all the blocks of the queries [first, end). */
void gs_scorer_forward_all(struct gs_scorer *s, const struct gs_queries *q, size_t first,
                           size_t end, float *scores, size_t stride);

/* From `g`, the gradient of q->scores, set `dqueries`, or with `add` add to it; and add to
 * `dprojection`, if there is a projection. Leaves in `g` what the next function needs. */
void gs_scorer_backward(struct gs_scorer *s, const struct gs_query_block *q, float *g,
                        float *dqueries, bool add, float *dprojection);

/* Complete s->drows for the candidates [first, end), from the queries and `g` of every backward
 * call since the last time. It must be called for all the candidates, in order. */
void gs_scorer_backward_rows(struct gs_scorer *s, const struct gs_query_block *q, const float *g,
                             size_t first, size_t end);

/* One query against one row that has been projected already. The backward function adds to `dquery`
 * and overwrites `drow`. */
float gs_compare_pair(const struct gs_comparison *c, const float *query, const float *row);
void gs_compare_pair_backward(const struct gs_comparison *c, float *dquery, float *drow,
                              const float *query, const float *row, float score, float g);

/* y = x P for `count` rows; dx += dy P'; dP += x' dy */
void gs_project_rows(const struct gs_comparison *c, float *y, const float *x, size_t count,
                     const float *projection);
void gs_project_rows_backward(const struct gs_comparison *c, float *dx, const float *dy,
                              size_t count, const float *projection);
void gs_projection_gradient(const struct gs_comparison *c, float *dprojection, const float *x,
                            const float *dy, size_t count);

#endif
