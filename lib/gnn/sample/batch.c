#include "gnn/sample/batch.h"

#include "base/sort.h"
#include "comm/comm.h"

/* Gather the original ids of all training nodes, sort them, and put own indices in their place. */
static int list_training_nodes(struct gs_batches *b, struct gs_err *err)
{
    const struct gs_graph_share *g = b->graph;
    const uint64_t total = g->info.split_sizes[GS_TRAIN];
    uint64_t mine = 0, *starts = gs_zalloc(gs_ranks() + UINT64_C(1), sizeof *starts, err);
    uint32_t *ids = gs_alloc(total, sizeof *ids, err);
    int rc = -1;

    if (!starts || !ids || !(b->training = gs_alloc(total, sizeof *b->training, err)))
        goto done;
    for (uint32_t v = 0; v < g->own.nodes; v++)
        mine += g->own.split[v] == GS_TRAIN;
    gs_comm_allgather(starts + 1, &mine, sizeof mine);
    for (uint32_t r = 0; r < gs_ranks(); r++)
        starts[r + 1] += starts[r];
    for (uint64_t v = 0, next = starts[gs_rank()]; v < g->own.nodes; v++)
        if (g->own.split[v] == GS_TRAIN)
            ids[next++] = g->originals[v];
    gs_comm_allgather_pieces(ids, starts, sizeof *ids);
    gs_sort_u32(ids, total);
    for (uint64_t i = 0; i < total; i++)
        b->training[i] = GS_NO_ID;
    for (uint32_t v = 0; v < g->own.nodes; v++)
        if (g->own.split[v] == GS_TRAIN)
            b->training[gs_lower_bound(ids, total, g->originals[v])] = v;
    rc = 0;
done:
    free(ids);
    free(starts);
    return rc;
}

int gs_index_originals(struct gs_idmap *map, const struct gs_graph_share *g, struct gs_err *err)
{
    if (gs_idmap_reset(map, g->own.nodes, err) < 0)
        return -1;
    for (uint32_t v = 0; v < g->own.nodes; v++)
        gs_idmap_add(map, g->originals[v]);
    return 0;
}

uint32_t gs_default_epochs(uint64_t examples, uint64_t batch_size)
{
    const uint64_t per_epoch = gs_ceil_div(examples, batch_size);

    return (uint32_t)gs_max(20, gs_ceil_div(500, gs_max(per_epoch, 1)));
}

int gs_batches_init(struct gs_batches *b, const struct gs_topology *t,
                    const struct gs_target *target, const struct gs_target_params *params,
                    uint64_t batch_size, enum gs_extra with, uint64_t seed, struct gs_err *err)
{
    const struct gs_graph_share *g = t->share;
    const bool links = gs_target_is_links(target);

    *b = (struct gs_batches){ .graph = g,
                              .nodes = &t->nodes[target->types[0]],
                              .seed = seed,
                              .with = with,
                              .extra_ratio = 1 };
    if (links && (gs_index_originals(&b->by_original, g, err) < 0 ||
                  gs_link_batches_init(&b->links, t, target, params, &b->by_original, err) < 0))
        return -1;
    const uint64_t total = links ? b->links.total : g->info.split_sizes[GS_TRAIN];

    b->batch_size = gs_min(batch_size, total);
    b->per_epoch = gs_ceil_div(total, batch_size);
    if (links)
        return 0;
    if (list_training_nodes(b, err) < 0)
        return -1;
    return with == GS_DRAWN_EXTRA ? gs_index_originals(&b->by_original, g, err) : 0;
}

/* The training nodes lie far apart, so a run of them is asked for before one is used. */
static void add_labelled(const struct gs_batches *b, struct gs_idmap *seeds,
                         const struct gs_permutation *order, uint64_t first, uint64_t end)
{
    enum { RUN = 64 };

    for (; first < end; first += RUN) {
        const size_t count = gs_min(RUN, end - first);
        const uint32_t *indices[RUN];

        for (size_t i = 0; i < count; i++)
            __builtin_prefetch(indices[i] = b->training + gs_permute(order, first + i));
        for (size_t i = 0; i < count; i++)
            if (*indices[i] != GS_NO_ID)
                gs_idmap_add(seeds, b->graph->first + *indices[i]);
    }
}

static void add_extra(struct gs_batches *b, struct gs_gnn_batch *batch, uint32_t index)
{
    struct gs_batch_lists *l = &batch->lists;

    l->extra.at[batch->n_extra] = b->graph->first + index;
    l->extra_places.at[batch->n_extra++] = gs_idmap_add(&l->seeds, b->graph->first + index);
}

static void draw_extra(struct gs_batches *b, struct gs_gnn_batch *batch)
{
    const struct gs_node_type *type = &b->graph->info.types.types[b->nodes->type];
    const struct gs_permutation order =
        gs_permutation(gs_random(gs_key(b->seed, "extra nodes"), batch->step), type->count);

    for (uint64_t i = 0; i < batch->extra_size; i++) {
        uint32_t index =
            gs_idmap_find(&b->by_original, type->first + (uint32_t)gs_permute(&order, i));

        if (index != GS_NO_ID)
            add_extra(b, batch, index);
    }
}

uint64_t gs_batches_extra_size(const struct gs_batches *b, uint64_t size)
{
    if (b->with == GS_DRAWN_EXTRA)
        return gs_max(1, (uint64_t)(b->extra_ratio * (double)size + 0.5));
    return b->with == GS_ALL_NODES ? b->graph->info.types.types[b->nodes->type].count : 0;
}

static int get_nodes(struct gs_batches *b, uint64_t step, struct gs_gnn_batch *batch,
                     struct gs_err *err)
{
    const uint64_t total = b->graph->info.split_sizes[GS_TRAIN],
                   first = step % b->per_epoch * b->batch_size;
    const struct gs_permutation order =
        gs_permutation(gs_random(gs_key(b->seed, "batches"), step / b->per_epoch), total);
    struct gs_batch_lists *l = &batch->lists;

    *batch = (struct gs_gnn_batch){ .step = step,
                                    .size = gs_min(b->batch_size, total - first),
                                    .lists = *l };
    batch->extra_size = gs_batches_extra_size(b, batch->size);
    const uint64_t most = gs_min(batch->extra_size, b->nodes->count);

    if (gs_idmap_reset(&l->seeds, gs_min(batch->size + most, b->graph->own.nodes), err) < 0 ||
        gs_reserve(&l->extra, most, err) < 0 || gs_reserve(&l->extra_places, most, err) < 0)
        return -1;
    batch->extra = l->extra.at;
    batch->extra_places = l->extra_places.at;
    add_labelled(b, &l->seeds, &order, first, first + batch->size);
    batch->n_labelled = l->seeds.count;
    if (b->with == GS_DRAWN_EXTRA)
        draw_extra(b, batch);
    for (uint32_t v = 0; b->with == GS_ALL_NODES && v < b->nodes->count; v++)
        add_extra(b, batch, gs_own_index(b->nodes, v));
    batch->seeds = l->seeds.ids.at;
    batch->n_seeds = l->seeds.count;
    return 0;
}

int gs_batches_get(struct gs_batches *b, uint64_t step, struct gs_gnn_batch *batch,
                   struct gs_err *err)
{
    struct gs_link_batch *l = &batch->lists.links;

    if (!b->links.graph)
        return get_nodes(b, step, batch, err);
    if (gs_link_batch_draw(&b->links, l, b->batch_size, step, b->seed, err) < 0 ||
        (b->with != GS_NO_EXTRA && gs_link_batch_weigh_seeds(&b->links, l, err) < 0))
        return -1;
    *batch =
        (struct gs_gnn_batch){ .step = step, .size = l->size, .links = l, .lists = batch->lists };
    return 0;
}

void gs_batches_free(struct gs_batches *b)
{
    free(b->training);
    gs_link_batches_free(&b->links);
    gs_idmap_free(&b->by_original);
}

void gs_gnn_batch_free(struct gs_gnn_batch *b)
{
    gs_idmap_free(&b->lists.seeds);
    gs_link_batch_free(&b->lists.links);
    GS_FREE(b->lists.extra.at, b->lists.extra_places.at);
}

struct gs_sample_start gs_batch_start(const struct gs_gnn_batch *b, enum gs_view_role role,
                                      uint64_t seed)
{
    struct gs_sample_start start = { { role == GS_CURRENT ? b->extra : b->seeds },
                                     { role == GS_CURRENT ? b->n_extra : b->n_seeds },
                                     gs_random(gs_key(seed, "neighbours"),
                                               b->step * GS_VIEWS + role) };

    for (size_t side = 0; b->links && side < GS_LINK_SIDES; side++) {
        start.seeds[side] = b->links->seeds[side].ids.at;
        start.counts[side] = b->links->seeds[side].count;
    }
    return start;
}

struct gs_restriction gs_batch_restriction(const struct gs_gnn_batch *b,
                                           const struct gs_graph_types *types)
{
    return b->links ? b->links->hidden
                    : (struct gs_restriction){ .before = gs_split_horizon(types, GS_TRAIN) };
}

int gs_batch_sample(const struct gs_gnn_batch *b, struct gs_gnn_sampler *sampler,
                    struct gs_gnn_sample *sample, enum gs_view_role role, struct gs_view *view,
                    uint64_t seed, struct gs_err *err)
{
    const struct gs_restriction hidden = gs_batch_restriction(b, view->graph->types);
    const struct gs_sample_job job = { sample, view, gs_batch_start(b, role, seed) };

    return gs_view_restrict(view, &hidden, err) < 0 ? -1 : gs_samples_draw(sampler, &job, 1, err);
}
