/* Some of a holder's samples, laid out for the network in the host's memory. */
#ifndef GS_FED_BATCH_H
#define GS_FED_BATCH_H

#include "dataset/clients_read.h"
#include "nn/net.h"

#define GS_UNSCORED (-1)

/* The rows of input and of logits that a batch is filled up to, with rows that have no target. */
struct gs_padding {
    uint32_t rows, outputs;
};

/* Zeroed, it is ready to be filled, again and again. */
struct gs_fed_batch {

    struct gs_net_input input;           /* its sizes and modes alone */
    struct gs_padding padded;            /* at least those sizes */
    uint64_t key;                        /* of dropout, and of masked tokens */
    float label_smoothing, loss_divisor; /* in training; a divisor of 0 stands for 1 */
    uint32_t scored;                     /* the rows of logits that have a target */
    uint32_t size;             /* as FLUTE counts: tokens of unlabelled text, otherwise samples */
    GS_ARRAY(int32_t) targets; /* by row of logits */

    /* By member: its number in `samples`, how many of its tokens are used, and its place in each
     * step. */
    const struct gs_samples *samples;
    GS_ARRAY(uint32_t) members, lengths, places;

    /* Of tokens alone. Rows of numbers stay in `samples` until they are staged. */
    GS_ARRAY(float) x, picks;
    GS_ARRAY(uint32_t) step_starts, next_place;
};

/* The tokens of a sample that are used: if they are packed, up to its last target; and of
 * unlabelled text at most `max_words` unless that is 0. */
uint32_t gs_used_length(const struct gs_net *net, const struct gs_samples *samples, uint64_t i,
                        uint32_t max_words);

/* Keeps `samples`. The batch has no padding. */
GS_MUST_USE int gs_fed_batch_fill(struct gs_fed_batch *b, const struct gs_net *net,
                                  const struct gs_samples *samples, const uint32_t *members,
                                  uint32_t count, uint32_t max_words, struct gs_err *err);

/* Ask the network for little more than the rows of logits that have a target, which is all that
 * training needs. Members then no longer know their rows. Other kinds of batch stay as they are. */
GS_MUST_USE int gs_fed_batch_keep_scored(struct gs_fed_batch *b, const struct gs_net *net,
                                         struct gs_err *err);

/* How many rows of logits a member has, and which is its row number `step`. */
static inline uint32_t gs_member_outputs(const struct gs_fed_batch *b, const struct gs_net *net,
                                         uint32_t member)
{
    return gs_task_is_per_token(net->problem.task) ? b->lengths.at[member] : 1;
}

static inline size_t gs_member_row(const struct gs_fed_batch *b, uint32_t member, uint32_t step)
{
    return b->places.at[member] + (step ? b->step_starts.at[step] : 0);
}

void gs_fed_batch_free(struct gs_fed_batch *b);

#endif
