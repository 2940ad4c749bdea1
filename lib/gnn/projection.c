#include "gnn/projection.h"

#include <string.h>

#include "comm/comm.h"

int gs_projection_begin(struct gs_projection *p, uint64_t most, struct gs_err *err)
{
    return gs_idmap_reset(&p->nodes, most, err);
}

void gs_projection_name(struct gs_projection *p, uint32_t *nodes, uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        nodes[i] = nodes[i] & GS_DROPPED ? 0 : 1 + gs_idmap_add(&p->nodes, nodes[i]);
}

static struct gs_lists served_lists(const struct gs_projection *p)
{
    return (struct gs_lists){ p->offsets.at, p->columns.at, p->values.at };
}

static int collect_sparse(struct gs_projection *p, const struct gs_features *f,
                          const uint32_t *nodes, struct gs_err *err)
{
    if (gs_reserve(&p->offsets, p->n_served + 1, err) < 0)
        return -1;
    uint64_t *offsets = p->offsets.at;

    offsets[0] = 0;
    for (size_t i = 0; i < p->n_served; i++)
        offsets[i + 1] = offsets[i] + f->offsets[nodes[i] + 1] - f->offsets[nodes[i]];
    if (gs_reserve(&p->columns, offsets[p->n_served], err) < 0 ||
        gs_reserve(&p->values, offsets[p->n_served], err) < 0)
        return -1;
    for (size_t i = 0; i < p->n_served; i++) {
        const uint64_t from = f->offsets[nodes[i]], length = offsets[i + 1] - offsets[i];

        memcpy(p->columns.at + offsets[i], f->columns + from, length * sizeof *f->columns);
        memcpy(p->values.at + offsets[i], f->values + from, length * sizeof *f->values);
    }
    return 0;
}

/* out[count] = the products of these own nodes. */
static int multiply(struct gs_projection *p, const struct gs_features *f, struct gs_gnn *net,
                    enum gs_term term, const uint32_t *nodes, size_t count, float *out,
                    struct gs_err *err)
{
    const struct gs_matrix *w = &net->layers[0].matrices[term];

    p->n_served = count;
    if (f->sparse) {
        if (collect_sparse(p, f, nodes, err) < 0 || gs_gnn_turn(net, err) < 0)
            return -1;
        const struct gs_rows by_column = gs_rows_of(net->turned[term].at, w->out);

        gs_aggregate_all(out, &by_column, served_lists(p), count, 1, GS_SUM);
        return 0;
    }

    const struct gs_rows features = gs_rows_of(f->graph->own.features, w->in);
    if (gs_reserve(&p->values, count * w->in, err) < 0)
        return -1;
    GS_PARALLEL_FOR
    for (size_t i = 0; i < count; i += GS_TILE) {
        gs_kernel.gather(p->values.at + i * w->in, &features, nodes + i, gs_min(GS_TILE, count - i),
                         1);
        gs_matrix_apply(w, out + i * w->out, p->values.at + i * w->in, gs_min(GS_TILE, count - i),
                        false);
    }
    return 0;
}

int gs_projection_forward(struct gs_projection *p, const struct gs_features *f, struct gs_gnn *net,
                          enum gs_term term, struct gs_err *err)
{
    const size_t width = net->layers[0].matrices[term].out, named = p->nodes.count;
    struct gs_exchange *x = &p->exchange;

    p->count = 1 + named;
    if (gs_reserve(&p->rows, p->count * width, err) < 0 ||
        gs_reserve(&p->gradients, p->count * width, err) < 0)
        return -1;
    memset(p->rows.at, 0, width * sizeof(float));
    memset(p->gradients.at, 0, p->count * width * sizeof(float));
    if (gs_ranks() == 1)
        return multiply(p, f, net, term, p->nodes.ids.at, named, p->rows.at + width, err);
    if (gs_exchange_ask(x, f->graph->owners, p->nodes.ids.at, named, err) < 0 ||
        gs_reserve(&p->served, x->n_wanted * width, err) < 0 ||
        gs_reserve(&p->in_transit, named * width, err) < 0 ||
        multiply(p, f, net, term, x->wanted.at, x->n_wanted, p->served.at, err) < 0)
        return -1;
    gs_exchange_answer(x, p->in_transit.at, p->served.at, width * sizeof(float));
    const struct gs_rows by_slot = gs_rows_of(p->in_transit.at, width);

    gs_kernel.gather(p->rows.at + width, &by_slot, x->slots.at, named, 1);
    return 0;
}

int gs_projection_backward(struct gs_projection *p, const struct gs_features *f,
                           const struct gs_matrix *w, struct gs_algebra *algebra,
                           struct gs_err *err)
{
    const struct gs_exchange *x = &p->exchange;
    const size_t row_size = w->out * sizeof(float);
    const float *to_served = p->gradients.at + w->out;

    if (gs_ranks() > 1) {
        for (size_t i = 0; i < p->nodes.count; i++)
            memcpy(p->in_transit.at + x->slots.at[i] * w->out, to_served + i * w->out, row_size);
        gs_comm_alltoallv(p->served.at, x->wanted_starts, p->in_transit.at, x->asked_starts,
                          row_size);
        to_served = p->served.at;
    }
    if (!f->sparse)
        return gs_matrix_gradient(algebra, w, to_served, p->values.at, p->n_served, err);
    if (gs_reverse(algebra, served_lists(p), p->n_served, w->in, GS_SUM, false, err) < 0 ||
        gs_reserve(&p->turned_gradient, w->in * w->out, err) < 0)
        return -1;
    const struct gs_rows by_node = gs_rows_of(to_served, w->out);

    gs_aggregate_all(p->turned_gradient.at, &by_node, algebra->readers, w->in, 1, GS_SUM);
    gs_transpose(w->gradients, p->turned_gradient.at, w->in, w->out, true);
    return 0;
}

void gs_projection_free(struct gs_projection *p)
{
    free(p->rows.at);
    free(p->gradients.at);
    gs_idmap_free(&p->nodes);
    gs_exchange_free(&p->exchange);
    free(p->in_transit.at);
    free(p->served.at);
    free(p->turned_gradient.at);
    free(p->offsets.at);
    free(p->columns.at);
    free(p->values.at);
}
