/* Training embeddings of triples on sampled negatives, as DGL-KE does.
 *
 * With p the score of an example's answer and n[j] those of its K negatives, its loss is
 *
 *     pointwise        (l(-p - shift) + sum_j a[j] l(n[j] + shift)) / 2
 *     pairwise         sum_j l(n[j] - p) / K
 *     cross-entropy    log(exp(p) + sum_j exp(n[j])) - p
 *     corrected        log(exp(p) + sum_j w[j] exp(n[j])) - p
 *
 * where l(x) is softplus(x), or for the hinge max(0, x + margin). The weights a[j] are 1 / K or,
 * with a temperature above 0, softmax(temperature n), which counts as a constant.
 *
 * The weights w[j] make the sum an unbiased estimate of that over all other entities. The
 * example's anchor, often the answer's nearest rival, is a negative too. It weighs 1, as do the
 * distinct answers of the chunk if they are negatives. Drawn negatives stand for the rest, and
 * weigh exp(shift) = entities / draws. Repeats of those entities weigh 0, as does the example's
 * answer.
 *
 * The gradient by n[j] is then its share of the softmax. A share below `least_share` is rounded to
 * that or to 0, at random and without bias, so the backward pass can skip most candidates.
 */
#ifndef GS_TENSOR_SAMPLED_H
#define GS_TENSOR_SAMPLED_H

#include "tensor/embedding.h"

/* Local entities are those of a range and of a list, the halo. Shared negatives save traffic
 * without bias: the first chunk of a group draws from all entities, and the others repeat its draws
 * outside the range and replace the rest with fresh local ones. */
enum gs_negative_source { GS_SHARED_NEGATIVES, GS_ALL_NEGATIVES, GS_LOCAL_NEGATIVES };
enum { GS_SHARING_CHUNKS = 8 };

struct gs_negative_sampler {
    enum gs_negative_source source;
    uint32_t chunk, entities, first, held, n_halo;
    const uint32_t *halo;
};

/* Examples from an endless stream over some triples. Pass n is in the order of the permutation with
 * the key gs_random(key, n). Example i gets the tag i. Negatives are optional. */
struct gs_draw_batch {
    size_t count;
    struct gs_triple_example *examples;
    const uint32_t *triples; /* [n_triples][head, relation, tail] */
    const float *weights;    /* NULL for all ones */
    uint64_t n_triples, key, position;
    bool both_sides; /* a pass has each triple from both sides; if not, only from `side` */
    enum gs_triple_side side;
    uint32_t inverses; /* as for gs_triple_example */

    size_t n_negatives;
    uint32_t *negatives;
    struct gs_negative_sampler sampler;
    uint64_t negatives_key;
};
GS_DECLARE_OP(gs_draw_batch);

enum gs_loss_form { GS_POINTWISE, GS_PAIRWISE, GS_SAMPLED_SOFTMAX, GS_CORRECTED_SOFTMAX };

struct gs_sampled_loss {
    enum gs_loss_form form;
    bool hinge;
    float shift, margin, temperature, least_share;
};

/* A projection is updated twice in a step: for the positives' scores, then for the negatives'. */
static inline size_t gs_updates_per_row(enum gs_embedding_id table)
{
    return table == GS_PROJECTION_TABLE ? 2 : 1;
}

static inline size_t gs_update_width(const struct gs_embedding *table, enum gs_embedding_id id)
{
    return gs_updates_per_row(id) * (table->width + 1);
}

/* One step. The examples are cut into chunks, and each chunk shares `chunk` of the negatives. With
 * `by_degree`, the other answers of its chunk are negatives of an example too.
 *
 * A slot is a use of a row that has a gradient of its own: one for each distinct anchor or answer,
 * one for each negative, and one for each example's relation. All gradients are taken first. A row
 * then gets one update for each kind of slot that it has, in that order, by the sum of those slots'
 * gradients; row-wise, its accumulator grows by the sum of their mean squares.
 *
 * Several threads may make steps on the same tables at once, and take no locks (Hogwild). */
struct gs_sampled_step {
    struct gs_triple_batch batch;
    struct gs_sampled_loss loss;
    uint32_t chunk;
    bool by_degree;
    const uint32_t *negatives; /* `chunk` for each chunk, even a short last one */

    /* The same examples and negatives, under ids that are equal wherever the entities are; fetched
     * rows' need not be. An example's tag is its index. */
    const struct gs_triple_example *drawn_examples;
    const uint32_t *drawn_negatives;

    /* The updates of fetched rows go here instead, as [n_fetched][gs_updates_per_row][width + 1]:
     * the gradient, and then the mean squares. A fetched row must have slots of one kind only. */
    float *updates[GS_EMBEDDINGS];
};
GS_DECLARE_OP(gs_sampled_step);

/* Apply such updates to the rows `items`, which may repeat. */
struct gs_update_rows {
    size_t rows, updates_per_row;
    struct gs_embedding table;
    const uint32_t *items;
    const float *updates;
    float rate;
};
GS_DECLARE_OP(gs_update_rows);

#endif
