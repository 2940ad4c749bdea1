/* Layers that are one matrix: linear maps, embeddings, and an embedding read backwards. */
#include <math.h>
#include <string.h>

#include "kernel/gemm.h"
#include "kernel/kernel.h"
#include "nn/layer.h"

void gs_repeat_row(float *rows, const float *row, size_t count, size_t width)
{
    memcpy(rows, row, width * sizeof *row);
    for (size_t done = 1; done < count; done *= 2)
        memcpy(rows + done * width, rows, gs_min(done, count - done) * width * sizeof *row);
}

void gs_add_rows(float *row, const float *rows, size_t count, size_t width)
{
    enum { WIDE = 1024 };
    size_t together = WIDE / width, r = 0;

    /* Short rows go side by side, so that no addition waits for the one before. */
    if (together > 1 && count >= 2 * together) {
        float sums[WIDE] = { 0 };

        for (; r + together <= count; r += together)
            gs_kernel.axpy(sums, 1, rows + r * width, together * width);
        gs_add_rows(row, sums, together, width);
    }
    for (; r < count; r++)
        gs_kernel.axpy(row, 1, rows + r * width, width);
}

void gs_affine(float *y, const float *x, const float *w, const float *b, size_t rows, size_t in,
               size_t out)
{
    if (b)
        gs_repeat_row(y, b, rows, out);
    gs_gemm(y, out, GS_AS_IS(x, in), GS_TRANSPOSED(w, in), rows, out, in, b != NULL);
}

void gs_affine_backward(float *dx, float *dw, float *db, const float *dy, const float *x,
                        const float *w, size_t rows, size_t in, size_t out)
{
    if (db)
        gs_add_rows(memset(db, 0, out * sizeof *db), dy, rows, out);
    gs_gemm(dw, in, GS_TRANSPOSED(dy, out), GS_AS_IS(x, in), out, in, rows, false);
    if (dx)
        gs_gemm(dx, in, GS_AS_IS(dy, out), GS_AS_IS(w, in), rows, in, out, false);
}

static void linear_forward(const struct gs_layer *l, const struct gs_pass *p)
{
    gs_affine(p->y, p->x, p->weights + l->weight,
              l->bias == GS_NO_TENSOR ? NULL : p->weights + l->bias, p->rows, l->in.channels,
              l->out.channels);
}

static void linear_backward(const struct gs_layer *l, const struct gs_pass *p)
{
    gs_affine_backward(p->dx, p->gradients + l->weight,
                       l->bias == GS_NO_TENSOR ? NULL : p->gradients + l->bias, p->dy, p->x,
                       p->weights + l->weight, p->rows, l->in.channels, l->out.channels);
}

static const struct gs_layer_type linear = { .forward = linear_forward,
                                             .backward = linear_backward };

int gs_add_linear(struct gs_net *net, const char *name, uint32_t size, bool bias,
                  struct gs_err *err)
{
    struct gs_layer *l;

    if (gs_add_flatten(net, err) < 0 ||
        !(l = gs_net_append(net, &linear, net->count, GS_FLAT(size), err)))
        return -1;

    const struct gs_start start = GS_UNIFORM(1 / sqrt(l->in.channels));

    if (gs_net_declare(net, &l->weight, name, GS_MATRIX("weight", GS_F32, size, l->in.channels),
                       start, err) < 0)
        return -1;
    return bias ? gs_net_declare(net, &l->bias, name, GS_VECTOR("bias", GS_F32, size), start, err)
                : 0;
}

static void embed_forward(const struct gs_layer *l, const struct gs_pass *p)
{
    size_t size = l->out.channels;

    for (size_t r = 0; r < p->rows; r++)
        memcpy(p->y + r * size, p->weights + l->weight + (size_t)p->x[r] * size,
               size * sizeof *p->y);
}

static void embed_backward(const struct gs_layer *l, const struct gs_pass *p)
{
    size_t size = l->out.channels;
    float *table = p->gradients + l->weight;

    if (!l->tied) /* otherwise the output layer has begun the gradient */
        memset(table, 0, l->tokens * size * sizeof *table);
    for (size_t r = 0; r < p->rows; r++)
        if (p->x[r] > 0 || !l->padding)
            gs_kernel.axpy(table + (size_t)p->x[r] * size, 1, p->dy + r * size, size);
}

int gs_add_embed(struct gs_net *net, const char *name, uint32_t size, bool padding, bool tied,
                 struct gs_err *err)
{
    static const struct gs_layer_type embed = { .forward = embed_forward,
                                                .backward = embed_backward };
    const struct gs_start start = { .law = tied ? GS_UNIFORM_START : GS_NORMAL_START,
                                    .scale = tied ? sqrt(3.0 / size) : 1,
                                    .fixed = true,
                                    .zero_first_row = padding };
    uint32_t tokens = net->problem.tokens;

    if (net->count > 0)
        return gs_fail_usage(err, "must come first");
    if (!tokens)
        return gs_fail_usage(err, "needs text or token ids, and the samples are other numbers");
    net->reads_tokens = true;

    struct gs_layer *l = gs_net_append(net, &embed, 0, GS_FLAT(size), err);

    if (!l ||
        gs_net_declare(net, &l->weight, name,
                       GS_MATRIX(tied ? "table" : "weight", GS_F32, tokens, size), start, err) < 0)
        return -1;
    l->tokens = tokens;
    l->padding = padding;
    l->tied = tied;
    return tied ? gs_net_declare(net, &l->bias, name, GS_VECTOR("unembedding_bias", GS_F32, tokens),
                                 (struct gs_start){ .law = GS_CONSTANT_START }, err)
                : 0;
}

int gs_add_unembed(struct gs_net *net, struct gs_err *err)
{
    if (!net->reads_tokens || !net->layers.at[0].tied)
        return gs_fail_usage(err, "needs embed:SIZE:tied as the first layer");

    const struct gs_layer embed = net->layers.at[0];
    struct gs_layer *l = gs_net_append(net, &linear, net->count, GS_FLAT(embed.tokens), err);

    if (!l)
        return -1;
    if (l->in.channels != embed.out.channels)
        return gs_fail_usage(err, "is given %u values, but the embedding has %u", l->in.channels,
                             embed.out.channels);
    l->weight = embed.weight;
    l->bias = embed.bias;
    l->tied = true;
    return 0;
}
