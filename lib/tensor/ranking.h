/* Queries against the rows of a table: their scores, the best of them, and how many beat an answer.
 *
 *     score(i, j) = clamp(measure(query[i], table[j] P[i]))
 *
 * where the projection P[i] is the identity unless the comparison says otherwise. A score depends
 * on its own operands alone, in all of these operations, so rounding never decides a tie. */
#ifndef GS_TENSOR_RANKING_H
#define GS_TENSOR_RANKING_H

#include "kernel/operands.h"
#include "tensor/buffer.h"

struct gs_comparison {
    enum gs_measure measure;
    float limit;    /* if above 0, scores are clamped to +-limit, and have no gradient there */
    bool projected; /* rows are multiplied by a [row_width][width] matrix first; only with GS_L1 */
    uint32_t width, row_width;   /* of a query, and of a row of the table */
    enum gs_precision precision; /* of products with many candidates; bfloat16 only trains GS_DOT */
};

/* A Euclidean distance follows from a dot product too. */
static inline bool gs_compares_by_products(const struct gs_comparison *c)
{
    return c->measure == GS_DOT || c->measure == GS_L2;
}

struct gs_queries {
    struct gs_comparison comparison;
    size_t count;
    const float *x; /* [count][width] */

    /* If projected: P[i] is row projection_ids[i] of these. Equal ids had better be adjacent. */
    struct gs_rows projections;
    const uint32_t *projection_ids;
};

/* The rows `items` of a table, or its first rows if `items` is NULL. */
struct gs_candidate_rows {
    size_t count;
    const float *table;
    const uint32_t *items;
};

/* Dot products may become cosines, or x.y / (|x|^2 + |y|^2 - x.y). Either is 0 for a zero row. */
enum gs_normalization { GS_UNNORMALIZED, GS_COSINE, GS_JACCARD };

/* scores[queries][candidates] */
struct gs_score_all {
    float *scores;
    struct gs_queries queries;
    struct gs_candidate_rows candidates;
    enum gs_normalization normalization;
};
GS_DECLARE_OP(gs_score_all);

/* scores[a] = query i against row answers[a], for a from starts[i] up to starts[i + 1] */
struct gs_score_answers {
    size_t rows; /* queries */
    float *scores;
    struct gs_queries queries;
    struct gs_rows table;
    const uint32_t *starts, *answers;
};
GS_DECLARE_OP(gs_score_answers);

/* The candidates ascend, and may repeat only if nothing is excluded. */
struct gs_filtered_queries {
    struct gs_queries queries;
    struct gs_candidate_rows candidates;
    struct gs_lists excluded; /* for each query, distinct rows of the table in ascending order */
};

/* For each answer to a query, count the candidates that score above it and those that tie with it.
 * The answer's own row and the query's excluded rows do not count. */
struct gs_count_rivals {
    struct gs_filtered_queries among;
    size_t n_answers;
    const uint32_t *starts;  /* [queries + 1]: query i has the answers from starts[i] on */
    const uint32_t *answers; /* rows of the table, or beyond it for those that are elsewhere */
    const float *answer_scores;

    /* [n_answers][2], and then a number that is 0 unless some score is not finite */
    uint64_t *counts;
};
GS_DECLARE_OP(gs_count_rivals);

/* A hit is a key that sorts before those of lower scores, and of equal scores with higher ids. Its
 * low half is the id. GS_FAULTY_HIT stands for a score that is not finite. */
#define GS_NO_HIT UINT64_MAX
#define GS_FAULTY_HIT 0

uint64_t gs_hit_key(float score, uint32_t id);
float gs_hit_score(uint64_t key);

/* hits[queries][k] = each query's best candidates that are not excluded, in order, and then
 * GS_NO_HIT if there are too few. No candidate may repeat. */
struct gs_select_best {
    struct gs_filtered_queries among;
    const uint32_t *ids; /* of the table's rows; NULL for their numbers */
    size_t k;
    uint64_t *hits;
};
GS_DECLARE_OP(gs_select_best);

#endif
