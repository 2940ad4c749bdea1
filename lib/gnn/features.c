#include "gnn/features.h"

#include "comm/comm.h"

/* A dense product does about this many multiplications in the time of one that follows an index. */
enum { DENSE_ADVANTAGE = 16, NARROWEST = 64 };

int gs_features_init(struct gs_features *f, struct gs_graph_share *g, struct gs_err *err)
{
    const uint64_t nodes = g->own.nodes, width = g->own.width,
                   most = g->info.nodes * width / DENSE_ADVANTAGE;
    const float *dense = g->own.features;
    uint64_t own = 0, all;

    *f = (struct gs_features){ .graph = g };
    if (width < NARROWEST)
        return 0;
    for (uint64_t i = 0; i < nodes * width && own <= most; i++)
        own += dense[i] != 0;
    all = own;
    gs_comm_sum_counts(&all, 1);
    if (all > most)
        return 0;
    if (!(f->offsets = gs_zalloc(nodes + 1, sizeof *f->offsets, err)) ||
        !(f->columns = gs_alloc(own, sizeof *f->columns, err)) ||
        !(f->values = gs_alloc(own, sizeof *f->values, err)))
        return -1;
    for (uint64_t v = 0, held = 0; v < nodes; v++) {
        for (uint32_t j = 0; j < width; j++)
            if (dense[v * width + j] != 0) {
                f->columns[held] = j;
                f->values[held++] = dense[v * width + j];
            }
        f->offsets[v + 1] = held;
    }
    f->sparse = true;
    f->lists = (struct gs_lists){ f->offsets, f->columns, f->values };
    free(g->own.features);
    g->own.features = NULL;
    return 0;
}

void gs_features_free(struct gs_features *f)
{
    free(f->offsets);
    free(f->columns);
    free(f->values);
}
