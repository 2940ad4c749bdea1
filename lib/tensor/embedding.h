/* Embeddings of triples (head, relation, tail): their tables, and how they are scored.
 *
 * An example asks for one end of a triple. The other end, its anchor a, is composed with the
 * relation r into a query q, which is compared with candidates as tensor/ranking.h says:
 *
 *                       asked for the tail             asked for the head
 *     GS_TRANSLATION    q = a + r                      q = a - r
 *     GS_LINEAR_MAP     q = a M                        q = M a         M = r as [width][width]
 *     GS_PRODUCTS       q[tail] += f a[head] r[rel]    q[head] += f a[tail] r[rel]
 *
 * GS_PRODUCTS cuts each row into equal parts, and sums over terms (f, head, rel, tail) that name
 * one part of each; parts are multiplied entry by entry. If the comparison is projected, the anchor
 * is projected too, by the relation's row of the third table. */
#ifndef GS_TENSOR_EMBEDDING_H
#define GS_TENSOR_EMBEDDING_H

#include "tensor/ranking.h"

enum gs_composition { GS_TRANSLATION, GS_LINEAR_MAP, GS_PRODUCTS };

/* What GS_PRODUCTS takes for r. */
enum gs_relation_form {
    GS_STORED_ROW,
    GS_PHASES,      /* two parts: cos and sin of pi * phase_scale * the row, which has one */
    GS_UNIT_MODULUS /* entry j of each part, divided by the length of all the parts' entries j */
};

enum { GS_MAX_PARTS_OF_ROW = 4, GS_MAX_TERMS = GS_MAX_PARTS_OF_ROW * GS_MAX_PARTS_OF_ROW };

struct gs_score_function {
    enum gs_composition composition;
    struct gs_comparison comparison;

    uint32_t parts;
    bool hypercomplex; /* the parts are the components of complex numbers or quaternions */
    enum gs_relation_form relation_form;
    float phase_scale;
    struct gs_product_term {
        float factor; /* 0 ends the list */
        uint8_t head, relation, tail;
    } terms[GS_MAX_TERMS + 1];
};

enum gs_embedding_id { GS_ENTITY_TABLE, GS_RELATION_TABLE, GS_PROJECTION_TABLE, GS_EMBEDDINGS };

/* Adagrad: squares += g^2, then row -= rate g / (sqrt(squares) + GS_ADAGRAD_EPSILON). Row-wise, a
 * row has one accumulator, which grows by the mean of g^2. */
enum gs_adagrad { GS_ROW_ADAGRAD, GS_FLOAT_ADAGRAD };

/* The `count` rows that this process holds and updates. Ids from `count` on stand for rows that
 * have been fetched from others. */
struct gs_embedding {
    size_t width; /* 0 if there is no such table */
    uint32_t count, n_fetched;
    float *values;
    const float *fetched;
    enum gs_adagrad adagrad;
    float *squares; /* NULL outside training */
};

static inline struct gs_rows gs_embedding_rows(const struct gs_embedding *table)
{
    return (struct gs_rows){ table->values, table->fetched, table->count, table->width,
                             GS_FLOAT32 };
}

static inline size_t gs_squares_width(const struct gs_embedding *table)
{
    return table->adagrad == GS_ROW_ADAGRAD ? 1 : table->width;
}

enum gs_triple_side { GS_TAIL, GS_HEAD };

struct gs_triple_example {
    uint32_t anchor, relation, answer;
    enum gs_triple_side side; /* of the answer */
    float weight;
    uint32_t tag; /* keys its dropout */
};

/* If `inverses` is not 0, relation r + inverses is r backwards, and only tails are asked for. */
static inline struct gs_triple_example gs_triple_example(uint32_t head, uint32_t relation,
                                                         uint32_t tail, enum gs_triple_side side,
                                                         uint32_t inverses)
{
    if (side == GS_TAIL)
        return (struct gs_triple_example){ head, relation, tail, GS_TAIL, 1, 0 };
    return (struct gs_triple_example){ tail, relation + inverses,
                                       head, inverses ? GS_TAIL : side,
                                       1,    0 };
}

/* For qsort: by relation, and then by tag. */
int gs_triple_example_order(const void *a, const void *b);

/* GS_LP is coefficient * the sum of |x|^norm over each slot (tensor/sampled.h). GS_N3 is
 * coefficient / batch_size * the cubed moduli of each example's rows, phases aside. */
enum gs_regularizer { GS_LP, GS_N3 };

struct gs_regularization {
    uint32_t regularizer, norm;
    double coefficient;
    double entity_dropout, relation_dropout;
};

/* Sums over examples. The penalty is multiplied by the batch size. */
enum { GS_SUM_EXAMPLES, GS_SUM_LOSS, GS_SUM_POSITIVE, GS_SUM_NEGATIVE, GS_SUM_PENALTY, GS_SUMS };

/* The dropout key of a row is gs_random(gs_random(key, its role), the example's tag). That
 * which rounds an example's gradients of scores is made likewise. */
enum gs_row_role { GS_AS_ANCHOR, GS_AS_ANSWER, GS_AS_RELATION, GS_AS_CANDIDATE, GS_AS_SCORES };

struct gs_triple_batch {
    struct gs_score_function score;
    struct gs_embedding tables[GS_EMBEDDINGS];
    size_t count;
    const struct gs_triple_example *examples;

    /* Zero outside training. */
    struct gs_regularization regularization;
    uint64_t key;        /* of dropout */
    uint32_t batch_size; /* an example counts weight / batch_size, in a short batch too */
    float rate;
    double *sums; /* [GS_SUMS], which operations add to */
};

/* queries[count][width], and the examples' relations, which serve as their projection_ids */
struct gs_compose_queries {
    struct gs_triple_batch batch;
    float *queries;
    uint32_t *relations;
};
GS_DECLARE_OP(gs_compose_queries);

/* The result of that operation. */
static inline struct gs_queries gs_composed_queries(const struct gs_compose_queries *p)
{
    return (struct gs_queries){ p->batch.score.comparison, p->batch.count, p->queries,
                                gs_embedding_rows(&p->batch.tables[GS_PROJECTION_TABLE]),
                                p->relations };
}

#endif
