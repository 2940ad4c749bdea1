#include "gnn/infer.h"

#include <math.h>

#include "comm/comm.h"
#include "nn/loss.h"

enum { TILE = GS_SAGE_TILE };

/* One layer over the whole share. */
struct sweep {
    struct gs_inference *inference;
    const struct gs_sage *sage;
    const struct gs_graph_share *graph;
    uint32_t layer;
    const float *in;
    float *out;       /* NULL in the last layer, whose logits are judged tile by tile */
    bool transformed; /* W_neigh narrows the rows, so it comes before the mean and the exchange */
    size_t scratch;   /* floats for each thread */
};

static void judge(const struct sweep *s, size_t node, const float *logits, float *p)
{
    const uint32_t classes = (uint32_t)s->sage->layers[s->layer].out;
    const struct gs_softmax softmax = gs_softmax(logits, p, classes);
    const int32_t label = s->graph->own.labels[node];
    struct gs_inference *f = s->inference;

    f->predictions.at[node] = gs_argmax(logits, classes);
    f->losses.at[node] = label < 0 ? 0 : gs_cross_entropy(&softmax, (uint32_t)label, 0, NULL);
    f->entropies.at[node] = gs_entropy(&softmax, 0, NULL) / logf((float)classes);
}

static void sweep_tile(const struct sweep *s, size_t first, size_t rows, struct gs_lists neighbours)
{
    const struct gs_sage_layer *y = &s->sage->layers[s->layer];
    float *mean = s->inference->tiles.at + gs_thread() * s->scratch;
    float *out = s->out ? s->out + first * y->out : mean + TILE * gs_min(y->in, y->out);

    gs_sage_apply_self(s->sage, s->layer, out, s->in + first * y->in, rows);
    gs_kernel.aggregate(mean, &s->inference->fetch.rows, neighbours, rows, 1, true);
    if (s->transformed)
        gs_kernel.axpy(out, 1, mean, rows * y->out);
    else
        gs_sage_apply_neighbour(s->sage, s->layer, out, mean, rows, true);
    if (s->out)
        gs_kernel.relu_dropout(out, rows * y->out, 0, gs_dropout(0));
    for (size_t i = 0; !s->out && i < rows; i++)
        judge(s, first + i, out + i * y->out, out + TILE * y->out);
}

static int sweep_chunk(const struct sweep *s, const float *messages, size_t first, size_t end,
                       struct gs_err *err)
{
    const struct gs_sage_layer *y = &s->sage->layers[s->layer];
    const struct gs_graph *g = &s->graph->own;
    const uint64_t first_edge = g->offsets[first], edges = g->offsets[end] - first_edge;
    struct gs_inference *f = s->inference;

    if (gs_reserve(&f->offsets, end - first + 1, err) < 0 ||
        gs_reserve(&f->sources, edges, err) < 0)
        return -1;
    for (size_t v = first; v <= end; v++)
        f->offsets.at[v - first] = g->offsets[v] - first_edge;
    for (uint64_t e = 0; e < edges; e++)
        f->sources.at[e] = gs_graph_number(s->graph, g->sources[first_edge + e]);
    if (gs_fetch_rows(&f->fetch, s->graph, messages, gs_min(y->in, y->out), f->sources.at, edges,
                      err) < 0)
        return -1;
    GS_PARALLEL_FOR
    for (size_t v = first; v < end; v += TILE)
        sweep_tile(s, v, gs_min(TILE, end - v),
                   (struct gs_lists){ f->offsets.at + (v - first), f->sources.at });
    return 0;
}

static int sweep_layer(struct sweep *s, uint64_t chunk, struct gs_err *err)
{
    const struct gs_sage_layer *y = &s->sage->layers[s->layer];
    const size_t own = s->graph->own.nodes;
    struct gs_inference *f = s->inference;
    uint64_t largest = 0;

    s->transformed = y->out < y->in;
    s->scratch = TILE * (gs_min(y->in, y->out) + 2 * y->out);
    if (gs_reserve(&f->tiles, gs_threads() * s->scratch, err) < 0 ||
        gs_reserve(&f->messages, s->transformed ? own * y->out : 0, err) < 0)
        return -1;
    if (s->transformed) {
        GS_PARALLEL_FOR
        for (size_t v = 0; v < own; v += TILE)
            gs_sage_apply_neighbour(s->sage, s->layer, f->messages.at + v * y->out,
                                    s->in + v * y->in, gs_min(TILE, own - v), false);
    }
    /* A rank that has finished goes on answering the others. */
    for (uint32_t r = 0; r < gs_ranks(); r++)
        largest = gs_max(largest, s->graph->owners[r + 1] - s->graph->owners[r]);
    for (size_t v = 0; v < largest; v += chunk)
        if (sweep_chunk(s, s->transformed ? f->messages.at : s->in, gs_min(v, own),
                        gs_min(v + chunk, own), err) < 0)
            return -1;
    return 0;
}

int gs_infer(struct gs_inference *f, const struct gs_sage *sage, const struct gs_graph_share *g,
             uint64_t chunk, struct gs_err *err)
{
    const size_t own = g->own.nodes;
    struct sweep s = { .inference = f, .sage = sage, .graph = g, .in = g->own.features };

    if (gs_reserve(&f->predictions, own, err) < 0 || gs_reserve(&f->losses, own, err) < 0 ||
        gs_reserve(&f->entropies, own, err) < 0)
        return -1;
    for (; s.layer < sage->n_layers; s.layer++, s.in = s.out) {
        bool last = s.layer + 1 == sage->n_layers;

        if (!last && gs_reserve(&f->hidden[s.layer % 2], own * sage->layers[s.layer].out, err) < 0)
            return -1;
        s.out = last ? NULL : f->hidden[s.layer % 2].at;
        if (sweep_layer(&s, gs_ceil_div(chunk, TILE) * TILE, err) < 0)
            return -1;
    }
    /* Any such logit makes its row's entropy NaN. */
    return gs_comm_agree(gs_kernel.all_finite(f->entropies.at, own)
                             ? 0
                             : gs_fail(err, "the model's output is not finite: training diverged, "
                                            "or the features are too large"),
                         err);
}

int gs_infer_score(const struct gs_inference *f, const struct gs_graph_share *g,
                   enum gs_split split, struct gs_score *score, struct gs_err *err)
{
    enum { CORRECT, LOSS, SUMS };
    double sums[SUMS] = { 0 };

    for (uint32_t v = 0; v < g->own.nodes; v++)
        if (g->own.split[v] == split) {
            sums[CORRECT] += (int64_t)f->predictions.at[v] == g->own.labels[v];
            sums[LOSS] += f->losses.at[v];
        }
    if (gs_comm_sum_doubles(sums, SUMS, err) < 0)
        return -1;
    score->count = g->info.split_sizes[split];
    score->accuracy = score->count ? sums[CORRECT] / (double)score->count : NAN;
    score->loss = score->count ? sums[LOSS] / (double)score->count : NAN;
    return 0;
}

void gs_inference_free(struct gs_inference *f)
{
    free(f->predictions.at);
    free(f->losses.at);
    free(f->entropies.at);
    gs_fetch_free(&f->fetch);
    free(f->hidden[0].at);
    free(f->hidden[1].at);
    free(f->messages.at);
    free(f->tiles.at);
    free(f->offsets.at);
    free(f->sources.at);
}
