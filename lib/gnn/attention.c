#include "gnn/attention.h"

#include <math.h>
#include <string.h>

#include "base/threads.h"

#define LEAK 0.2F

/* The distance between the heads of an output row: 0 where they are averaged. */
static size_t output_step(const struct gs_gnn_layer *y)
{
    return y->out == y->heads.width ? 0 : y->heads.width;
}

static const float *message(const struct gs_attention *a, uint64_t edge)
{
    return gs_row(&a->messages, a->block->sources.at[edge]);
}

/* What multiplies each message of the edges [from, to) of target i: its share, dropout and the
 * scales. */
static void weigh(float *weights, const struct gs_attention *a, size_t i, uint64_t from,
                  uint64_t to)
{
    const size_t heads = a->layer->heads.count, n = (to - from) * heads;
    const float *shares = a->shares + from * heads;
    const uint64_t key = gs_random(a->key, a->block->originals.at[i]) +
                         (from - a->block->offsets.at[i]) * heads * GS_GOLDEN32;
    struct gs_dropout dropout = a->dropout;

    dropout.scale *= a->scale / (output_step(a->layer) ? 1 : (float)heads);
#pragma omp simd
    for (size_t j = 0; j < n; j++)
        weights[j] = fabsf(shares[j]);
    gs_kernel.relu_dropout(weights, n, (uint32_t)key, dropout);
}

static void share_out(const struct gs_attention *a, uint64_t first, uint64_t end)
{
    const struct gs_heads heads = a->layer->heads;
    float own[GS_MAX_HEADS], top[GS_MAX_HEADS], sum[GS_MAX_HEADS];

    gs_kernel.head_dots(own, a->layer->target_attention.values, heads.width, message(a, first),
                        heads);
    for (size_t h = 0; h < heads.count; h++) {
        top[h] = -INFINITY;
        sum[h] = 0;
    }
    for (uint64_t e = first; e < end; e++) {
        float *scores = a->shares + e * heads.count;

        gs_kernel.head_dots(scores, a->layer->source_attention.values, heads.width, message(a, e),
                            heads);
#pragma omp simd
        for (size_t h = 0; h < heads.count; h++) {
            float score = a->scale * (scores[h] + own[h]), leaked = LEAK * score;

            scores[h] = score > leaked ? score : leaked;
            top[h] = scores[h] > top[h] ? scores[h] : top[h];
        }
    }
    for (float *s = a->shares + first * heads.count; s < a->shares + end * heads.count;
         s += heads.count)
        for (size_t h = 0; h < heads.count; h++) {
            float weight = expf(s[h] - top[h]);

            sum[h] += weight;
            s[h] = copysignf(weight, s[h]);
        }
    for (float *s = a->shares + first * heads.count; s < a->shares + end * heads.count;
         s += heads.count)
#pragma omp simd
        for (size_t h = 0; h < heads.count; h++)
            s[h] /= sum[h];
}

void gs_attend(const struct gs_attention *a, float *out, size_t first, size_t rows)
{
    const struct gs_heads heads = a->layer->heads;
    enum { RUN = 16 }; /* edges */
    float weights[RUN * GS_MAX_HEADS];

    for (size_t i = first; i < first + rows; i++, out += a->layer->out) {
        const uint64_t from = a->block->offsets.at[i], to = a->block->offsets.at[i + 1];

        share_out(a, from, to);
        for (uint64_t e = from; e < to; e++) {
            if ((e - from) % RUN == 0)
                weigh(weights, a, i, e, gs_min(e + RUN, to));
            gs_kernel.head_axpy(out, output_step(a->layer),
                                weights + (e - from) % RUN * heads.count, message(a, e),
                                heads.width, heads);
        }
    }
}

struct back {
    const struct gs_attention *a;
    const float *to_out;
    float *weights, *to_scores; /* [edges][heads]: what the message was multiplied by, and the
                                   gradient of a . z */
    float *to_own;              /* [targets][heads]: the same for the target's half of the scores */
    float *as_source, *as_target; /* [sources][heads]: those two, summed for each message */
};

static void back_at_target(const struct back *b, size_t i)
{
    const struct gs_attention *a = b->a;
    const struct gs_heads heads = a->layer->heads;
    const size_t k = heads.count;
    const uint64_t from = a->block->offsets.at[i], to = a->block->offsets.at[i + 1];
    float mean[GS_MAX_HEADS], *own = b->to_own + i * k;

    for (size_t h = 0; h < k; h++)
        mean[h] = own[h] = 0;
    weigh(b->weights + from * k, a, i, from, to);
    for (uint64_t e = from; e < to; e++) {
        float *weights = b->weights + e * k, *gradient = b->to_scores + e * k;

        gs_kernel.head_dots(gradient, b->to_out + i * a->layer->out, output_step(a->layer),
                            message(a, e), heads);
#pragma omp simd
        for (size_t h = 0; h < k; h++) {
            gradient[h] *= weights[h];
            mean[h] += gradient[h];
        }
    }
    for (uint64_t e = from; e < to; e++)
#pragma omp simd
        for (size_t h = 0; h < k; h++) {
            const float share = a->shares[e * k + h];
            float *gradient = &b->to_scores[e * k + h];

            *gradient = (*gradient - fabsf(share) * mean[h]) * a->scale * (share < 0 ? LEAK : 1);
            own[h] += *gradient;
        }
}

static void back_at_source(const struct back *b, const struct gs_algebra *reversed, size_t u,
                           float *to_message)
{
    const struct gs_gnn_layer *y = b->a->layer;
    const size_t k = y->heads.count, width = y->heads.width;
    float *as_source = b->as_source + u * k, *as_target = b->as_target + u * k;

    for (size_t h = 0; h < k; h++)
        as_source[h] = as_target[h] = 0;
    for (uint64_t r = reversed->readers.offsets[u]; r < reversed->readers.offsets[u + 1]; r++) {
        const uint64_t i = reversed->readers.items[r], e = reversed->positions.at[r];

        gs_kernel.head_axpy(to_message, width, b->weights + e * k, b->to_out + i * y->out,
                            output_step(y), y->heads);
        gs_kernel.axpy(as_source, 1, b->to_scores + e * k, k);
        if (e == b->a->block->offsets.at[i])
            gs_kernel.axpy(as_target, 1, b->to_own + i * k, k);
    }
    gs_kernel.head_axpy(to_message, width, as_source, y->source_attention.values, width, y->heads);
    gs_kernel.head_axpy(to_message, width, as_target, y->target_attention.values, width, y->heads);
}

struct weighted_messages {
    const struct gs_attention *a;
    const float *weights;
};

static void sum_messages(float *slab, size_t first, size_t end, const void *context)
{
    const struct weighted_messages *m = context;
    const struct gs_heads heads = m->a->layer->heads;

    memset(slab, 0, heads.count * heads.width * sizeof *slab);
    for (size_t u = first; u < end; u++)
        gs_kernel.head_axpy(slab, heads.width, m->weights + u * heads.count,
                            gs_row(&m->a->messages, (uint32_t)u), heads.width, heads);
}

int gs_attend_back(const struct gs_attention *a, const float *to_out, float *to_messages,
                   size_t sources, struct gs_attention_scratch *s, struct gs_algebra *algebra,
                   struct gs_err *err)
{
    const struct gs_gnn_layer *y = a->layer;
    const size_t k = y->heads.count, size = a->messages.width, count = a->block->count,
                 edges = gs_block_edges(a->block);

    if (gs_reserve(&s->edges, 2 * edges * k, err) < 0 ||
        gs_reserve(&s->targets, count * k, err) < 0 ||
        gs_reserve(&s->sources, 2 * sources * k, err) < 0 ||
        gs_reverse(algebra, gs_block_lists(a->block), count, sources, GS_SUM, true, err) < 0)
        return -1;
    const struct back b = { a,
                            to_out,
                            s->edges.at,
                            s->edges.at + edges * k,
                            s->targets.at,
                            s->sources.at,
                            s->sources.at + sources * k };

    GS_PARALLEL_FOR
    for (size_t first = 0; first < count; first += GS_TILE)
        for (size_t i = first; i < gs_min(first + GS_TILE, count); i++)
            back_at_target(&b, i);
    GS_PARALLEL_FOR
    for (size_t first = 0; first < sources; first += GS_TILE)
        for (size_t u = first; u < gs_min(first + GS_TILE, sources); u++)
            back_at_source(&b, algebra, u, to_messages + u * size);
    if (gs_sum_slabs(algebra, y->source_attention.gradients, size, sources, sum_messages,
                     &(struct weighted_messages){ a, b.as_source }, err) < 0)
        return -1;
    return gs_sum_slabs(algebra, y->target_attention.gradients, size, sources, sum_messages,
                        &(struct weighted_messages){ a, b.as_target }, err);
}

void gs_attention_scratch_free(struct gs_attention_scratch *s)
{
    free(s->edges.at);
    free(s->targets.at);
    free(s->sources.at);
}
