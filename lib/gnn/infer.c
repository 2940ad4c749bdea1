#include "gnn/infer.h"

#include <string.h>

#include "comm/comm.h"
#include "gnn/target.h"

/* One layer over the whole share. */
struct sweep {
    struct gs_inference *f;
    const struct gs_graph_share *graph;
    uint32_t layer;
    const struct gs_gnn_layer *y;
    const float *in; /* NULL for sparse features */
    float *out;      /* NULL in the last layer, whose logits are judged tile by tile */
    bool in_full;
    bool projected; /* the matrix comes before the exchange: where it must, or narrows the rows */
    size_t scratch; /* floats for each thread */

    /* The chunk in hand. */
    size_t first;
    struct gs_lists lists;
    struct gs_attention attention;
};

static bool keeps_logits(const struct gs_inference *f)
{
    return f->net->shape.multi_label || f->net->shape.classes == 2;
}

static void judge(const struct sweep *s, uint32_t v, const float *logits, float *p)
{
    const uint32_t classes = (uint32_t)s->y->out;
    const struct gs_graph *g = &s->graph->own;
    const struct gs_verdict x = gs_verdict(logits, p, NULL, classes, s->f->net->shape.multi_label);
    struct gs_inference *f = s->f;

    f->doubts.at[v] = gs_verdict_doubt(&x);
    if (!s->in_full)
        return;
    f->predictions.at[v] = gs_argmax(logits, classes);
    f->confidences.at[v] = p[f->predictions.at[v]];
    f->losses.at[v] = g->labels[v] < 0 ? 0 : gs_verdict_loss(&x, g, v, NULL, 0);
    if (keeps_logits(f))
        memcpy(f->logits.at + (size_t)v * classes, logits, classes * sizeof *logits);
}

/* Own rows from `first` on, times one of the layer's matrices. */
static void multiply(const struct sweep *s, enum gs_term term, float *out, size_t first,
                     size_t rows, bool add)
{
    const struct gs_matrix *w = &s->y->matrices[term];
    const struct gs_rows by_column = gs_rows_of(s->f->net->turned[term].at, w->out);

    if (s->in)
        gs_matrix_apply(w, out, s->in + first * w->in, rows, add);
    else
        gs_kernel.aggregate(out, &by_column, gs_lists_from(s->f->features->lists, first), rows, 1,
                            add ? GS_ADD : GS_SUM);
}

static void sweep_tile(const struct sweep *s, size_t first, size_t rows)
{
    const struct gs_gnn *net = s->f->net;
    const struct gs_gnn_layer *y = s->y;
    const struct gs_lists lists = gs_lists_from(s->lists, first - s->first);
    float *logits = s->f->tiles.at + gs_thread() * s->scratch, *p = logits + GS_TILE * y->out,
          *combined = p + y->out;
    float *out = s->out ? s->out + first * y->out : logits;

    gs_gnn_fill_bias(y, out, rows);
    if (net->shape.arch == GS_SAGE)
        multiply(s, GS_SELF, out, first, rows, true);
    if (net->shape.arch == GS_GAT) {
        gs_attend(&s->attention, out, first - s->first, rows);
    } else if (s->projected) {
        gs_kernel.aggregate(out, &s->attention.messages, lists, rows, 1,
                            gs_gnn_combination(net) | GS_ADD);
    } else {
        gs_kernel.aggregate(combined, &s->attention.messages, lists, rows, 1,
                            gs_gnn_combination(net));
        gs_matrix_apply(&y->matrices[GS_NEIGHBOUR], out, combined, rows, true);
    }
    if (s->out)
        gs_kernel.relu_dropout(out, rows * y->out, 0, gs_dropout(0));
    for (size_t i = 0; !s->out && i < rows; i++)
        judge(s, (uint32_t)(first + i), out + i * y->out, p);
}

/* The whole in-lists of the nodes [first, end), in the form of a sample's input block. */
static int make_block(struct gs_block *b, const struct gs_graph_share *g, size_t first, size_t end,
                      struct gs_err *err)
{
    const uint64_t first_edge = g->own.offsets[first], edges = g->own.offsets[end] - first_edge;

    if (gs_block_begin(b, NULL, (uint32_t)(end - first), err) < 0 ||
        gs_reserve(&b->sources, edges + b->count, err) < 0)
        return -1;
    for (uint64_t e = 0; e < edges; e++)
        b->sources.at[e] = gs_graph_number(g, g->own.sources[first_edge + e]);
    for (size_t v = first; v < end; v++) {
        b->offsets.at[v - first + 1] = g->own.offsets[v + 1] - first_edge;
        b->targets.at[v - first] = b->sources.at[edges + v - first] = g->first + (uint32_t)v;
        b->originals.at[v - first] = g->originals[v];
    }
    return 0;
}

/* Set the sweep's lists and the rows that they refer to. */
static int gather_chunk(struct sweep *s, const float *table, size_t width, size_t end,
                        struct gs_err *err)
{
    struct gs_inference *f = s->f;
    const uint32_t arch = f->net->shape.arch;

    if (arch == GS_SAGE && gs_ranks() == 1) { /* the graph's own lists will do */
        s->lists = gs_lists_from(f->view.in, s->first);
        s->attention.messages = gs_rows_of(table, width);
        return 0;
    }
    if (make_block(&f->block, s->graph, s->first, end, err) < 0 ||
        (arch != GS_SAGE &&
         gs_block_close(&f->block, NULL, &f->view, s->graph, &f->loops, err) < 0) ||
        gs_fetch_rows(&f->fetch, s->graph, table, width, f->block.sources.at,
                      gs_block_edges(&f->block), err) < 0 ||
        gs_reserve(&f->shares, arch == GS_GAT ? gs_block_edges(&f->block) * s->y->heads.count : 0,
                   err) < 0)
        return -1;
    s->lists = gs_block_lists(&f->block);
    s->attention =
        (struct gs_attention){ s->y, &f->block, f->fetch.rows, 1, gs_dropout(0), 0, f->shares.at };
    return 0;
}

static int sweep_layer(struct sweep *s, struct gs_err *err)
{
    struct gs_inference *f = s->f;
    const struct gs_matrix *w = &s->y->matrices[GS_NEIGHBOUR];
    const size_t own = s->graph->own.nodes, chunk = gs_ceil_div(f->chunk, GS_TILE) * GS_TILE;
    uint64_t largest = 0;

    s->projected = f->net->shape.arch == GS_GAT || !s->in || w->out < w->in;
    s->scratch = GS_TILE * (2 * s->y->out + (s->projected ? 0 : w->in));
    if (gs_reserve(&f->tiles, gs_threads() * s->scratch, err) < 0 ||
        gs_reserve(&f->messages, s->projected ? own * w->out : 0, err) < 0)
        return -1;
    GS_PARALLEL_FOR
    for (size_t v = 0; v < (s->projected ? own : 0); v += GS_TILE)
        multiply(s, GS_NEIGHBOUR, f->messages.at + v * w->out, v, gs_min(GS_TILE, own - v), false);

    /* A rank that has finished goes on answering the others. */
    for (uint32_t r = 0; r < gs_ranks(); r++)
        largest = gs_max(largest, s->graph->owners[r + 1] - s->graph->owners[r]);
    for (size_t start = 0; start < largest; start += chunk) {
        const size_t end = gs_min(start + chunk, own);

        s->first = gs_min(start, own);
        if (gather_chunk(s, s->projected ? f->messages.at : s->in, s->projected ? w->out : w->in,
                         end, err) < 0)
            return -1;
        GS_PARALLEL_FOR
        for (size_t v = s->first; v < end; v += GS_TILE)
            sweep_tile(s, v, gs_min(GS_TILE, end - v));
    }
    return 0;
}

static int make_room(struct gs_inference *f, bool in_full, struct gs_err *err)
{
    const struct gs_graph_share *g = f->features->graph;
    const size_t own = g->own.nodes, judged = in_full ? own : 0;

    if (!f->view.in.offsets && gs_view_make(&f->view, g, &(struct gs_drop){ 0 },
                                            f->net->shape.arch == GS_GCN, NULL, err) < 0)
        return -1;
    if (gs_reserve(&f->doubts, own, err) < 0 || gs_reserve(&f->predictions, judged, err) < 0 ||
        gs_reserve(&f->confidences, judged, err) < 0 || gs_reserve(&f->losses, judged, err) < 0 ||
        gs_reserve(&f->logits, keeps_logits(f) ? judged * f->net->shape.classes : 0, err) < 0)
        return -1;
    return f->features->sparse ? gs_gnn_turn(f->net, err) : 0;
}

int gs_infer(struct gs_inference *f, bool in_full, struct gs_err *err)
{
    const struct gs_graph_share *g = f->features->graph;
    struct sweep s = { .f = f, .graph = g, .in = g->own.features, .in_full = in_full };

    if (make_room(f, in_full, err) < 0)
        return -1;
    for (; s.layer < f->net->shape.layers; s.layer++, s.in = s.out) {
        bool last = s.layer + 1 == f->net->shape.layers;

        s.y = &f->net->layers[s.layer];
        if (!last && gs_reserve(&f->hidden[s.layer % 2], g->own.nodes * s.y->out, err) < 0)
            return -1;
        s.out = last ? NULL : f->hidden[s.layer % 2].at;
        f->embeddings = s.layer > 0 ? s.in : NULL;
        if (sweep_layer(&s, err) < 0)
            return -1;
    }
    /* Any such logit makes its row's entropy NaN. */
    return gs_comm_agree(gs_kernel.all_finite(f->doubts.at, g->own.nodes)
                             ? 0
                             : gs_fail(err, "the model's output is not finite: training diverged, "
                                            "or the features are too large"),
                         err);
}

void gs_inference_free(struct gs_inference *f)
{
    free(f->doubts.at);
    free(f->predictions.at);
    free(f->confidences.at);
    free(f->losses.at);
    free(f->logits.at);
    gs_view_free(&f->view);
    gs_block_free(&f->block);
    gs_fetch_free(&f->fetch);
    gs_loop_scratch_free(&f->loops);
    free(f->hidden[0].at);
    free(f->hidden[1].at);
    free(f->messages.at);
    free(f->shares.at);
    free(f->tiles.at);
}
