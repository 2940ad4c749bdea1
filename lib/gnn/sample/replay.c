#include "gnn/sample/replay.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "comm/comm.h"
#include "gnn/sample/emit.h"

static int invalid(const struct gs_replay *r, const char *what, struct gs_err *err)
{
    return gs_fail(err, "%s: not a valid batch: %s",
                   r->sequence.record ? r->sequence.record->name : "--batches", what);
}

static int read_target(struct gs_replay *r, const struct gs_record *first, struct gs_err *err)
{
    struct gs_replay_header *h = &r->header;
    const char *name = gs_dict_get(&first->meta, "link_relation");
    const uint32_t relation = name ? gs_find_relation(r->types, name) : GS_NO_TYPE,
                   type = r->types->labelled_type;
    uint64_t negatives, joint, temporal, recipe;

    h->predicts = (struct gs_target){ { type, type }, GS_NO_TYPE };
    h->target.task = GS_NOT_SET;
    if (name ? relation == GS_NO_TYPE : type == GS_NO_TYPE)
        return invalid(r, "it is for a target that the graph lacks", err);
    if (!name)
        return 0;
    if (gs_record_count(first, "negatives", GS_MAX_NEGATIVES, &negatives, err) < 0 ||
        gs_record_count(first, "joint", 1, &joint, err) < 0 ||
        gs_record_count(first, "temporal", 1, &temporal, err) < 0 ||
        gs_record_count(first, "recipe", 1, &recipe, err) < 0)
        return -1;
    h->predicts = gs_target_of_links(r->types, relation);
    h->target = (struct gs_target_params){ GS_LINK_TASK, (uint32_t)negatives, (uint32_t)joint,
                                           .temporal = temporal, .recipe = recipe };
    return negatives ? 0 : invalid(r, "its settings do not fit together", err);
}

static int read_header(struct gs_replay *r, const char *path, struct gs_err *err)
{
    struct gs_replay_header *h = &r->header;
    struct gs_gnn_sampler parsed;
    const char *fan_out;

    if (gs_sequence_open(&r->sequence, path, "batch", err) < 0)
        return -1;
    const struct gs_record *first = r->sequence.record;

    if (gs_expect_graph(first, &r->graph->info, err) < 0 ||
        gs_record_count(first, "seed", UINT64_MAX, &h->seed, err) < 0 ||
        gs_record_count(first, "batch_size", INT32_MAX, &h->batch_size, err) < 0 ||
        gs_record_count(first, "first_epoch", INT32_MAX, &h->first_epoch, err) < 0 ||
        gs_record_count(first, "last_epoch", INT32_MAX, &h->last_epoch, err) < 0 ||
        !(fan_out = gs_record_text(first, "fan_out", err)) || read_target(r, first, err) < 0)
        return -1;
    snprintf(h->fan_out, sizeof h->fan_out, "%s", fan_out);
    if (gs_sampler_configure(&parsed, h->fan_out, err) < 0 || !h->batch_size || !h->first_epoch ||
        first->set.parts !=
            (h->last_epoch - h->first_epoch + 1) *
                gs_ceil_div(gs_target_examples(&h->predicts, &r->graph->info), h->batch_size))
        return invalid(r, "its settings do not fit together", err);
    h->layers = parsed.layers;
    h->augmented = gs_dict_get(&first->meta, "current_id") != NULL;
    return h->augmented ? gs_views_parse(&h->views, first, &r->graph->info, err) : 0;
}

int gs_replay_open(struct gs_replay *r, const char *path, const struct gs_topology *t,
                   struct gs_err *err)
{
    const struct gs_graph_share *g = t->share;

    *r = (struct gs_replay){ .graph = g, .types = t->types };
    if (gs_comm_agree(gs_rank() == 0 ? read_header(r, path, err) : 0, err) < 0)
        return -1;
    gs_comm_broadcast(&r->header, sizeof r->header);
    r->per_epoch =
        gs_ceil_div(gs_target_examples(&r->header.predicts, &g->info), r->header.batch_size);
    r->step = (r->header.first_epoch - 1) * r->per_epoch;
    return gs_index_originals(&r->by_original, g, err);
}

/* Read a vector of the record in hand into a GS_ARRAY, on every rank. */
#define GET(r, which, name, dtype, array, count, err)                                              \
    get(r, which, GS_VECTOR(name, dtype, GS_ANY), &(array)->at, &(array)->capacity, count, err)

static int get(struct gs_replay *r, struct gs_batch_tensor which, struct gs_tensor want,
               void *pointer, size_t *capacity, uint64_t *count, struct gs_err *err)
{
    char name[GS_BATCH_NAME_SIZE];
    const size_t size = gs_dtype_size(want.dtype);
    const struct gs_tensor *tensor = NULL;
    void *items;

    want.name = gs_batch_tensor_name(name, r->types, which, want.name);
    if (gs_comm_agree(
            gs_rank() == 0 && !(tensor = gs_record_expect(r->sequence.record, want, err)) ? -1 : 0,
            err) < 0)
        return -1;
    *count = tensor ? tensor->shape[0] : 0;
    gs_comm_broadcast(count, sizeof *count);
    if (*count >= *capacity && gs_resize(pointer, capacity, *count + 1, size, false, err) < 0)
        return -1;
    memcpy(&items, pointer, sizeof items);
    if (gs_comm_agree(tensor ? gs_record_read(r->sequence.record, tensor, 0, *count, items, err)
                             : 0,
                      err) < 0)
        return -1;
    gs_comm_broadcast(items, *count * size);
    return 0;
}

/* `below` counts the rows that the lists may refer to, and `most` those that may have lists. */
static bool lists_hold(const struct gs_block *b, uint64_t n_offsets, uint64_t edges, uint64_t below,
                       uint64_t most)
{
    bool valid = n_offsets > 0 && n_offsets <= most + 1 && b->offsets.at[0] == 0 &&
                 b->offsets.at[n_offsets - 1] == edges;

    for (uint64_t i = 1; valid && i < n_offsets; i++)
        valid = b->offsets.at[i - 1] <= b->offsets.at[i];
    for (uint64_t e = 0; valid && e < edges; e++)
        valid = b->sources.at[e] < below &&
                (!b->weighted || (b->weights.at[e] > 0 && isfinite(b->weights.at[e])));
    return valid;
}

/* Each node's owner supplies its number. */
static int read_nodes(struct gs_replay *r, enum gs_view_role role, uint32_t type,
                      struct gs_err *err)
{
    const struct gs_batch_tensor which = { role, -1, type };
    struct gs_replay_nodes *v = &r->nodes[role][type];
    uint64_t flags;

    if (GET(r, which, "nodes", GS_I32, &v->originals, &v->count, err) < 0 ||
        (role != GS_ORIGINAL && GET(r, which, "kept", GS_U8, &v->kept, &flags, err) < 0) ||
        gs_reserve(&v->numbers, v->count, err) < 0)
        return -1;
    if (role != GS_ORIGINAL && flags != v->count)
        return gs_everywhere(invalid(r, "its lists do not fit together", err), err);
    bool known = v->count <= r->graph->info.nodes;

    for (uint64_t i = 0; i < v->count; i++) {
        const uint32_t index = gs_idmap_find(&r->by_original, v->originals.at[i]);

        v->numbers.at[i] = index == GS_NO_ID ? 0 : UINT64_C(1) + r->graph->first + index;
    }
    gs_comm_max_counts(v->numbers.at, v->count);
    for (uint64_t i = 0; i < v->count; i++)
        known &= v->numbers.at[i] > 0 && gs_type_has(&r->types->types[type], v->originals.at[i]);
    return known ? 0 : gs_everywhere(invalid(r, "it names a node that the graph lacks", err), err);
}

static uint64_t reach_at(const struct gs_replay *r, uint32_t hops)
{
    return gs_target_reach(&r->header.predicts, r->types, hops);
}

/* Turn each type's count of sources into its count of targets. */
static int read_layer(struct gs_replay *r, enum gs_view_role role, uint32_t l, uint64_t *counts,
                      struct gs_err *err)
{
    const uint64_t reach = reach_at(r, r->header.layers - 1 - l);
    uint64_t below[GS_MAX_TYPES], n_offsets, edges, n_weights;

    memcpy(below, counts, sizeof below);
    for (uint32_t i = 0; i < r->types->n_relations; i++) {
        const struct gs_relation *relation = &r->types->relations[i];
        const struct gs_batch_tensor which = { role, (int)l, i };
        struct gs_block *b = &r->lists[role].blocks[l * r->types->n_relations + i];

        if (!(reach >> relation->destination & 1))
            continue;
        if (GET(r, which, "offsets", GS_I64, &b->offsets, &n_offsets, err) < 0 ||
            GET(r, which, "sources", GS_I32, &b->sources, &edges, err) < 0 ||
            ((b->weighted = relation->weighted) &&
             GET(r, which, "weights", GS_F32, &b->weights, &n_weights, err) < 0))
            return -1;
        if ((b->weighted && n_weights != edges) ||
            !lists_hold(b, n_offsets, edges, below[relation->source], below[relation->destination]))
            return gs_everywhere(invalid(r, "its lists do not fit together", err), err);
        counts[relation->destination] = gs_min(counts[relation->destination], n_offsets - 1);
    }
    return 0;
}

static int read_view(struct gs_replay *r, enum gs_view_role role, uint64_t seeds,
                     struct gs_err *err)
{
    uint64_t counts[GS_MAX_TYPES] = { 0 };

    if (gs_gnn_sample_reserve(&r->lists[role], (size_t)r->header.layers * r->types->n_relations,
                              err) < 0)
        return -1;
    for (uint32_t type = 0; type < r->types->n_types; type++) {
        if (reach_at(r, r->header.layers) >> type & 1 && read_nodes(r, role, type, err) < 0)
            return -1;
        counts[type] = r->nodes[role][type].count;
    }
    for (uint32_t l = 0; l < r->header.layers; l++)
        if (read_layer(r, role, l, counts, err) < 0)
            return -1;
    for (uint32_t type = 0; type < r->types->n_types; type++)
        r->nodes[role][type].outputs = counts[type];
    return counts[r->header.predicts.types[0]] < seeds
               ? gs_everywhere(invalid(r, "its lists do not fit together", err), err)
               : 0;
}

/* The index of the node at a place of the original view, or GS_NO_ID if it is not this rank's. */
static uint32_t own_index(const struct gs_replay *r, uint32_t place)
{
    const uint64_t index =
        r->nodes[GS_ORIGINAL][r->header.predicts.types[0]].numbers.at[place] - 1 - r->graph->first;

    return index < r->graph->own.nodes ? (uint32_t)index : GS_NO_ID;
}

static int take_own_members(struct gs_replay *r, struct gs_gnn_batch *b, struct gs_err *err)
{
    const uint64_t most = b->size + b->extra_size;

    if (gs_idmap_reset(&r->seed_places, most, err) < 0 || gs_reserve(&r->seeds, most, err) < 0 ||
        gs_reserve(&r->own_extra, most, err) < 0 ||
        gs_reserve(&r->own_extra_places, most, err) < 0 ||
        gs_reserve(&r->current_places, most, err) < 0)
        return -1;
    for (uint32_t place = 0; place < b->size; place++) {
        if (own_index(r, place) == GS_NO_ID)
            continue;
        if (r->graph->own.split[own_index(r, place)] != GS_TRAIN)
            return invalid(r, "it trains on a node outside the training set", err);
        gs_idmap_add(&r->seed_places, place);
    }
    b->n_labelled = r->seed_places.count;
    for (uint32_t i = 0; i < b->extra_size; i++) {
        if (own_index(r, r->extra.at[i]) == GS_NO_ID)
            continue;
        r->current_places.at[b->n_extra] = i;
        r->own_extra.at[b->n_extra] = r->graph->first + own_index(r, r->extra.at[i]);
        r->own_extra_places.at[b->n_extra++] = gs_idmap_add(&r->seed_places, r->extra.at[i]);
    }
    for (b->n_seeds = 0; b->n_seeds < r->seed_places.count; b->n_seeds++)
        r->seeds.at[b->n_seeds] = r->graph->first + own_index(r, r->seed_places.ids.at[b->n_seeds]);
    b->seeds = r->seeds.at;
    b->extra = r->own_extra.at;
    b->extra_places = r->own_extra_places.at;
    return 0;
}

static int skip_to(struct gs_replay *r, uint64_t step, struct gs_err *err)
{
    if (r->step > step)
        return gs_fail(err,
                       "%s: starts at epoch %" PRIu64 ", but training is at epoch %" PRIu64
                       "; see gsample --first-epoch",
                       r->sequence.name, r->header.first_epoch, step / r->per_epoch + 1);
    for (; r->step < step; r->step++)
        if (gs_sequence_next(&r->sequence, err) < 0)
            return -1;
    return 0;
}

int gs_replay_batch(struct gs_replay *r, struct gs_batches *batches, uint64_t step,
                    struct gs_gnn_batch *b, struct gs_err *err)
{
    const bool links = gs_target_is_links(&r->header.predicts);
    const uint64_t before = step % r->per_epoch * r->header.batch_size;

    *b = (struct gs_gnn_batch){
        .step = step,
        .lists = b->lists,
        .size =
            links ? 0 : gs_min(r->header.batch_size, r->graph->info.split_sizes[GS_TRAIN] - before)
    };
    if (gs_comm_agree(gs_rank() == 0 ? skip_to(r, step, err) : 0, err) < 0 ||
        (!links && batches->with != GS_NO_EXTRA &&
         GET(r, ((struct gs_batch_tensor){ GS_ORIGINAL, -1, GS_NO_TYPE }), "extra", GS_I32,
             &r->extra, &b->extra_size, err) < 0))
        return -1;
    uint64_t seeds = b->size;

    b->extra_size = gs_min(b->extra_size, gs_batches_extra_size(batches, b->size));
    for (uint64_t i = 0; i < b->extra_size; i++)
        seeds = gs_max(seeds, r->extra.at[i] + UINT64_C(1));
    for (enum gs_view_role role = 0; role < (r->header.augmented ? GS_VIEWS : 1); role++)
        if (read_view(r, role, role == GS_CURRENT ? b->extra_size : seeds, err) < 0)
            return -1;
    return links ? gs_batches_get(batches, step, b, err)
                 : gs_comm_agree(take_own_members(r, b, err), err);
}

static uint32_t number_at(const struct gs_replay_nodes *v, bool augmented, uint32_t place)
{
    return (uint32_t)(v->numbers.at[place] - 1) |
           (augmented && !v->kept.at[place] ? GS_DROPPED : 0);
}

/* Replace the numbers of the seeds of links by their places in the record. */
static int place_seeds(struct gs_replay *r, struct gs_sample_start *start, enum gs_view_role role,
                       struct gs_err *err)
{
    for (size_t side = 0; side < gs_target_sides(&r->header.predicts); side++) {
        const struct gs_replay_nodes *v = &r->nodes[role][r->header.predicts.types[side]];

        if (gs_idmap_reset(&r->seed_places, v->outputs, err) < 0 ||
            gs_reserve(&r->link_places[side], start->counts[side], err) < 0)
            return -1;
        for (uint32_t place = 0; place < v->outputs; place++)
            gs_idmap_add(&r->seed_places, number_at(v, false, place));
        for (uint32_t i = 0; i < start->counts[side]; i++)
            if ((r->link_places[side].at[i] =
                     gs_idmap_find(&r->seed_places, start->seeds[side][i])) == GS_NO_ID ||
                r->seed_places.count < v->outputs)
                return invalid(r, "its links are not those that its settings give", err);
        start->seeds[side] = r->link_places[side].at;
    }
    return 0;
}

/* The lists of these places, with the targets and sources still as places. */
static int copy_lists(struct gs_block *to, const struct gs_block *from, const uint32_t *places,
                      uint32_t count, struct gs_err *err)
{
    if (gs_block_begin(to, places, count, err) < 0)
        return -1;
    for (uint32_t i = 0; i < count; i++)
        to->offsets.at[i + 1] =
            to->offsets.at[i] + from->offsets.at[places[i] + 1] - from->offsets.at[places[i]];
    if (gs_reserve(&to->sources, gs_block_edges(to) + count, err) < 0 ||
        ((to->weighted = from->weighted) && gs_reserve(&to->weights, gs_block_edges(to), err) < 0))
        return -1;
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t at = to->offsets.at[i], first = from->offsets.at[places[i]],
                       length = to->offsets.at[i + 1] - at;

        memcpy(to->sources.at + at, from->sources.at + first, length * sizeof *to->sources.at);
        if (to->weighted)
            memcpy(to->weights.at + at, from->weights.at + first, length * sizeof *to->weights.at);
    }
    return 0;
}

/* Turn a block's targets, and the sources of a first one, from places into numbers. */
static void name_nodes(struct gs_block *b, const struct gs_replay_nodes *sources,
                       const struct gs_replay_nodes *targets, bool first, bool augmented)
{
    for (uint64_t e = 0; first && e < gs_block_edges(b); e++)
        b->sources.at[e] = number_at(sources, augmented, b->sources.at[e]);
    for (uint32_t i = 0; i < b->count; i++) {
        b->sources.at[gs_block_edges(b) + i] = number_at(targets, augmented, b->targets.at[i]);
        b->originals.at[i] = targets->originals.at[b->targets.at[i]];
        b->targets.at[i] = number_at(targets, false, b->targets.at[i]);
    }
}

int gs_replay_sample(struct gs_replay *r, const struct gs_gnn_batch *batch,
                     struct gs_gnn_sample *sample, enum gs_view_role role, struct gs_view *view,
                     struct gs_err *err)
{
    const struct gs_graph_types *t = r->types;
    const struct gs_restriction hidden = gs_batch_restriction(batch, t);
    struct gs_sample_start start = gs_batch_start(batch, role, 0);

    if (!batch->links)
        start.seeds[0] = role == GS_CURRENT ? r->current_places.at : r->seed_places.ids.at;
    if ((batch->links && gs_comm_agree(place_seeds(r, &start, role, err), err) < 0) ||
        gs_view_restrict(view, &hidden, err) < 0 ||
        gs_gnn_sample_reserve(sample, r->lists[role].count, err) < 0)
        return -1;
    for (uint32_t hops = 0, l = r->header.layers; l-- > 0; hops++) {
        const uint64_t reach = reach_at(r, hops), first = (uint64_t)l * t->n_relations;

        for (uint32_t i = 0; i < t->n_relations; i++) {
            const uint32_t k = t->relations[i].destination, side = k != r->header.predicts.types[0];

            if (reach >> k & 1 &&
                copy_lists(&sample->blocks[first + i], &r->lists[role].blocks[first + i],
                           hops ? r->met[k].ids.at : start.seeds[side],
                           hops ? r->met[k].count : start.counts[side], err) < 0)
                return -1;
        }
        if (l > 0 && gs_blocks_renumber(sample->blocks + first, t, reach, r->met,
                                        r->graph->info.nodes, err) < 0)
            return -1;
        for (uint32_t i = 0; i < t->n_relations; i++)
            if (reach >> t->relations[i].destination & 1)
                name_nodes(&sample->blocks[first + i], &r->nodes[role][t->relations[i].source],
                           &r->nodes[role][t->relations[i].destination], l == 0,
                           role != GS_ORIGINAL);
    }
    return 0;
}

void gs_replay_close(struct gs_replay *r)
{
    for (size_t k = 0; k < GS_MAX_TYPES; k++) {
        for (size_t role = 0; role < GS_VIEWS; role++)
            GS_FREE(r->nodes[role][k].originals.at, r->nodes[role][k].kept.at,
                    r->nodes[role][k].numbers.at);
        gs_idmap_free(&r->met[k]);
    }
    for (size_t role = 0; role < GS_VIEWS; role++)
        gs_gnn_sample_free(&r->lists[role]);
    gs_sequence_close(&r->sequence);
    gs_idmap_free(&r->by_original);
    gs_idmap_free(&r->seed_places);
    GS_FREE(r->extra.at, r->seeds.at, r->own_extra.at, r->own_extra_places.at, r->current_places.at,
            r->link_places[0].at, r->link_places[1].at);
}
