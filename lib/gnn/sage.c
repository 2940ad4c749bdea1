#include "gnn/sage.h"

#include <math.h>
#include <string.h>

#include "base/threads.h"
#include "kernel/gemm.h"

enum {
    TILE = GS_SAGE_TILE,
    MAX_SLABS = 16 /* partial sums of a weight gradient */
};

int gs_sage_init(struct gs_sage *s, const struct gs_sage_shape *shape, struct gs_err *err)
{
    *s = (struct gs_sage){ .n_layers = shape->layers };
    for (uint32_t l = 0; l < s->n_layers; l++) {
        struct gs_sage_layer *y = &s->layers[l];

        y->in = l == 0 ? shape->features : shape->hidden;
        y->out = l + 1 == s->n_layers ? shape->classes : shape->hidden;
        const struct gs_tensor matrix = GS_MATRIX(NULL, GS_F32, y->out, y->in),
                               vector = GS_VECTOR(NULL, GS_F32, y->out);

        if (gs_params_declare(&s->params, matrix, &y->self, err, "layers.%u.fc_self.weight", l) <
                0 ||
            gs_params_declare(&s->params, vector, &y->bias, err, "layers.%u.fc_self.bias", l) < 0 ||
            gs_params_declare(&s->params, matrix, &y->neighbour, err, "layers.%u.fc_neigh.weight",
                              l) < 0)
            return -1;
    }
    return gs_params_allocate(&s->params, err);
}

void gs_sage_randomise(struct gs_sage *s, uint64_t seed)
{
    for (uint32_t l = 0; l < s->n_layers; l++) {
        const struct gs_sage_layer *y = &s->layers[l];
        const uint64_t key = gs_random(gs_key(seed, "weights"), l);
        const double glorot = M_SQRT2 * sqrt(6 / (double)(y->in + y->out));

        gs_fill_uniform(s->params.values + y->self, y->out * y->in, glorot, gs_random(key, 0));
        gs_fill_uniform(s->params.values + y->bias, y->out, 1 / sqrt((double)y->in),
                        gs_random(key, 1));
        gs_fill_uniform(s->params.values + y->neighbour, y->out * y->in, glorot, gs_random(key, 2));
    }
}

void gs_sage_free(struct gs_sage *s)
{
    gs_params_free(&s->params);
}

void gs_sage_apply_self(const struct gs_sage *s, uint32_t l, float *out, const float *self,
                        size_t rows)
{
    const struct gs_sage_layer *y = &s->layers[l];

    for (size_t i = 0; i < rows; i++)
        memcpy(out + i * y->out, s->params.values + y->bias, y->out * sizeof *out);
    gs_gemm(out, y->out, GS_AS_IS(self, y->in), GS_TRANSPOSED(s->params.values + y->self, y->in),
            rows, y->out, y->in, true);
}

void gs_sage_apply_neighbour(const struct gs_sage *s, uint32_t l, float *out, const float *mean,
                             size_t rows, bool add)
{
    const struct gs_sage_layer *y = &s->layers[l];

    gs_gemm(out, y->out, GS_AS_IS(mean, y->in),
            GS_TRANSPOSED(s->params.values + y->neighbour, y->in), rows, y->out, y->in, add);
}

/* The rows that a layer's W_self reads. */
static const float *selves(const struct gs_sage_pass *p, uint32_t l)
{
    return l == 0 ? p->inputs.at : p->outputs[l - 1].at;
}

/* A tile goes from gathering to dropout while its rows are in cache. */
static void forward_tile(const struct gs_sage *s, uint32_t l, const struct gs_sage_pass *p,
                         const struct gs_rows *below, size_t first, uint64_t key)
{
    const struct gs_sage_layer *y = &s->layers[l];
    const struct gs_block *b = &p->sample->blocks[l];
    const size_t rows = gs_min(TILE, b->count - first);
    const float scale = l == 0 ? p->sample->scale : 1;
    float *mean = p->means[l].at + first * y->in, *out = p->outputs[l].at + first * y->out;

    if (l == 0)
        gs_kernel.gather(p->inputs.at + first * y->in, below,
                         b->sources.at + gs_block_edges(b) + first, rows, scale);
    gs_sage_apply_self(s, l, out, selves(p, l) + first * y->in, rows);
    gs_kernel.aggregate(mean, below, (struct gs_lists){ b->offsets.at + first, b->sources.at },
                        rows, scale, true);
    gs_sage_apply_neighbour(s, l, out, mean, rows, true);
    for (size_t i = 0; l + 1 < s->n_layers && i < rows; i++)
        gs_kernel.relu_dropout(out + i * y->out, y->out,
                               (uint32_t)gs_random(key, b->originals.at[first + i]), p->dropout);
}

int gs_sage_forward(const struct gs_sage *s, struct gs_sage_pass *p, const struct gs_sample *sample,
                    const struct gs_rows *features, struct gs_dropout dropout, uint64_t key,
                    struct gs_err *err)
{
    struct gs_rows below = *features;

    p->sample = sample;
    p->dropout = dropout;
    if (gs_reserve(&p->inputs, sample->blocks[0].count * features->width, err) < 0)
        return -1;
    for (uint32_t l = 0; l < s->n_layers; l++) {
        const struct gs_sage_layer *y = &s->layers[l];
        const uint32_t count = sample->blocks[l].count;

        if (gs_reserve(&p->means[l], count * y->in, err) < 0 ||
            gs_reserve(&p->outputs[l], count * y->out, err) < 0)
            return -1;
        GS_PARALLEL_FOR
        for (size_t first = 0; first < count; first += TILE)
            forward_tile(s, l, p, &below, first, gs_random(key, l));
        below = (struct gs_rows){ .near = p->outputs[l].at, .n_near = count, .width = y->out };
    }
    p->logits = below.near;
    return 0;
}

/* The weight gradients are sums over rows. Slabs of rows are summed apart, then added in order. */
static int weight_gradients(struct gs_sage *s, uint32_t l, const struct gs_sage_pass *p,
                            const float *to_out, struct gs_sage_scratch *scratch,
                            struct gs_err *err)
{
    enum { PIECE = 1 << 13 };
    const struct gs_sage_layer *y = &s->layers[l];
    const uint32_t count = p->sample->blocks[l].count,
                   slabs = (uint32_t)gs_min(MAX_SLABS, gs_ceil_div(count, TILE));
    const size_t matrix = y->out * y->in, bias = y->bias - y->self,
                 neighbour = y->neighbour - y->self, size = neighbour + matrix;

    if (gs_reserve(&scratch->slabs, slabs * size, err) < 0)
        return -1;
    GS_PARALLEL_FOR
    for (uint32_t task = 0; task < 2 * slabs; task++) {
        const size_t first = gs_piece_start(count, slabs, task / 2),
                     end = gs_piece_start(count, slabs, task / 2 + 1);
        const float *from = task % 2 ? p->means[l].at : selves(p, l);
        float *slab =
            scratch->slabs.at + task / 2 * size; /* laid out like the layer's parameters */

        /* OpenBLAS multiplies small matrices without first copying them. */
        for (size_t i = first; i < end; i += TILE)
            gs_gemm(slab + task % 2 * neighbour, y->in, GS_TRANSPOSED(to_out + i * y->out, y->out),
                    GS_AS_IS(from + i * y->in, y->in), y->out, y->in, gs_min(TILE, end - i),
                    i > first);
        if (task % 2)
            continue;
        memset(slab + matrix, 0, (neighbour - matrix) * sizeof *slab);
        for (size_t i = first; i < end; i++)
            gs_kernel.axpy(slab + bias, 1, to_out + i * y->out, y->out);
    }
    GS_PARALLEL_FOR
    for (size_t at = 0; at < size; at += PIECE)
        for (uint32_t slab = 0; slab < slabs; slab++)
            gs_kernel.axpy(s->params.gradients + y->self + at, 1,
                           scratch->slabs.at + slab * size + at, gs_min(PIECE, size - at));
    return 0;
}

/* For each source, the targets that read it: gradients can then be gathered, not scattered. */
static int list_readers(struct gs_sage_scratch *scratch, const struct gs_block *b, size_t sources,
                        struct gs_err *err)
{
    const uint64_t edges = gs_block_edges(b);

    if (gs_reserve(&scratch->offsets, sources + 2, err) < 0 ||
        gs_reserve(&scratch->readers, edges, err) < 0)
        return -1;
    uint64_t *offsets = memset(scratch->offsets.at, 0, (sources + 2) * sizeof *offsets);

    for (uint64_t e = 0; e < edges; e++)
        offsets[b->sources.at[e] + 2]++;
    for (size_t u = 0; u < sources; u++)
        offsets[u + 2] += offsets[u + 1];
    for (uint32_t i = 0; i < b->count; i++)
        for (uint64_t e = b->offsets.at[i]; e < b->offsets.at[i + 1]; e++)
            scratch->readers.at[offsets[b->sources.at[e] + 1]++] = i;
    return 0;
}

/* From the gradient of layer l's output to that of layer l - 1's, before its ReLU. */
static int input_gradients(const struct gs_sage *s, uint32_t l, const struct gs_sage_pass *p,
                           const float *to_out, float *to_in, struct gs_sage_scratch *scratch,
                           struct gs_err *err)
{
    const struct gs_sage_layer *y = &s->layers[l];
    const struct gs_block *b = &p->sample->blocks[l];
    const size_t sources = p->sample->blocks[l - 1].count;
    const float *weights = s->params.values;

    if (gs_reserve(&scratch->to_means, b->count * y->in, err) < 0 ||
        list_readers(scratch, b, sources, err) < 0)
        return -1;
    GS_PARALLEL_FOR
    for (size_t first = 0; first < b->count; first += TILE) {
        const size_t rows = gs_min(TILE, b->count - first);
        float *to_mean = scratch->to_means.at + first * y->in;

        gs_gemm(to_mean, y->in, GS_AS_IS(to_out + first * y->out, y->out),
                GS_AS_IS(weights + y->neighbour, y->in), rows, y->in, y->out, false);
        for (size_t i = first; i < first + rows; i++, to_mean += y->in) {
            const float share = 1 / (float)gs_max(1, b->offsets.at[i + 1] - b->offsets.at[i]);

#pragma omp simd
            for (size_t j = 0; j < y->in; j++)
                to_mean[j] *= share;
        }
    }

    const struct gs_rows to_means = { .near = scratch->to_means.at,
                                      .n_near = b->count,
                                      .width = y->in };
    GS_PARALLEL_FOR
    for (size_t first = 0; first < sources; first += TILE) {
        const size_t rows = gs_min(TILE, sources - first);
        float *tile = to_in + first * y->in;

        gs_kernel.aggregate(tile, &to_means,
                            (struct gs_lists){ scratch->offsets.at + first, scratch->readers.at },
                            rows, 1, false);
        if (first < b->count)
            gs_gemm(tile, y->in, GS_AS_IS(to_out + first * y->out, y->out),
                    GS_AS_IS(weights + y->self, y->in), gs_min(rows, b->count - first), y->in,
                    y->out, true);
        gs_kernel.relu_dropout_backward(tile, p->outputs[l - 1].at + first * y->in, rows * y->in,
                                        p->dropout.scale);
    }
    return 0;
}

int gs_sage_backward(struct gs_sage *s, const struct gs_sage_pass *p, const float *gradient,
                     struct gs_sage_scratch *scratch, struct gs_err *err)
{
    for (uint32_t l = s->n_layers - 1; l > 0; l--) {
        if (weight_gradients(s, l, p, gradient, scratch, err) < 0 ||
            gs_reserve(&scratch->to_outputs[l % 2],
                       p->sample->blocks[l - 1].count * s->layers[l].in, err) < 0 ||
            input_gradients(s, l, p, gradient, scratch->to_outputs[l % 2].at, scratch, err) < 0)
            return -1;
        gradient = scratch->to_outputs[l % 2].at;
    }
    return weight_gradients(s, 0, p, gradient, scratch, err);
}

void gs_sage_pass_free(struct gs_sage_pass *p)
{
    free(p->inputs.at);
    for (size_t l = 0; l < GS_MAX_LAYERS; l++) {
        free(p->means[l].at);
        free(p->outputs[l].at);
    }
}

void gs_sage_scratch_free(struct gs_sage_scratch *scratch)
{
    free(scratch->slabs.at);
    free(scratch->to_means.at);
    free(scratch->to_outputs[0].at);
    free(scratch->to_outputs[1].at);
    free(scratch->offsets.at);
    free(scratch->readers.at);
}
