#include "dataset/graph_share.h"

#include <stdio.h>
#include <string.h>

#include "base/bits.h"
#include "base/text.h"
#include "comm/comm.h"
#include "dataset/layout.h"
#include "kernel/kernel.h"

static int copy_schemas(struct gs_dict *schemas, const struct gs_record *r, struct gs_err *err)
{
    gs_dict_free(schemas);
    *schemas = (struct gs_dict){ 0 };
    for (const struct gs_dict_entry *e = r->meta.entries.at; e < r->meta.entries.at + r->meta.count;
         e++)
        if (gs_starts_with(e->key, GS_SCHEMA_KEY) &&
            gs_dict_set(schemas, err, e->key, "%s", e->value) < 0)
            return -1;
    return 0;
}

static int read_own(struct gs_graph_share *s, struct gs_set *set, struct gs_err *err)
{
    const uint32_t rank = gs_rank(), ranks = gs_ranks(), parts = set->id.parts;
    const struct gs_record *r = gs_set_part(set, gs_layout_rank_part(parts, rank, ranks), err);
    struct gs_graph_slice slice = { 0 };
    struct gs_names class_names = { 0 };
    int rc = -1;

    if (r && gs_graph_info_read(&s->info, r, err) == 0 && copy_schemas(&s->schemas, r, err) == 0 &&
        gs_names_read(&class_names, r, "gs.class_names", s->info.classes, err) == 0 &&
        (s->part_starts = gs_layout_read_starts(r, s->info.nodes, err)) &&
        (s->owners = gs_alloc(ranks + UINT64_C(1), sizeof *s->owners, err))) {
        for (uint32_t i = 0; i <= ranks; i++)
            s->owners[i] = gs_rank_start(s->part_starts, parts, i, ranks);
        s->first = (uint32_t)s->owners[rank];
        rc = gs_graph_slice_read(&slice, set, &s->info, s->part_starts, s->first,
                                 s->owners[rank + 1], err);
    }
    s->own = slice.graph;
    s->own.class_names = class_names;
    s->originals = slice.originals;
    s->first_edges = slice.first_edges;
    return rc;
}

/* List the halo, and turn the sources from numbers into indices. */
static int find_halo(struct gs_graph_share *s, struct gs_err *err)
{
    const uint32_t n = s->own.nodes;
    const uint64_t edges = s->own.offsets[n];
    uint32_t *sources = s->own.sources;
    struct gs_numbered_set outside;
    int rc = -1;

    if (gs_numbered_set_init(&outside, s->info.nodes, err) < 0)
        goto done;
    for (uint64_t e = 0; e < edges; e++)
        if (sources[e] - s->first >= n)
            gs_bit_set(outside.words, sources[e]);
    if (!(s->halo = gs_alloc(gs_numbered_set_close(&outside), sizeof *s->halo, err)))
        goto done;
    for (uint64_t w = 0; w < outside.n_words; w++)
        for (uint64_t bits = outside.words[w]; bits; bits &= bits - 1)
            s->halo[s->n_halo++] = (uint32_t)(64 * w) + (uint32_t)__builtin_ctzll(bits);
    for (uint64_t e = 0; e < edges; e++)
        sources[e] = sources[e] - s->first < n ? sources[e] - s->first
                                               : n + gs_numbered_set_place(&outside, sources[e]);
    rc = 0;
done:
    gs_numbered_set_free(&outside);
    return rc;
}

static int add_halo_originals(struct gs_graph_share *s, struct gs_err *err)
{
    uint32_t *all = gs_alloc((uint64_t)s->own.nodes + s->n_halo, sizeof *all, err);

    if (!all)
        return -1;
    s->in_original_order = s->n_halo == 0;
    for (uint32_t v = 0; v < s->own.nodes; v++)
        s->in_original_order &= (all[v] = s->originals[v]) == v;
    free(s->originals);
    s->originals = all;
    if (gs_exchange_ask(&s->owners_of_halo, s->owners, s->halo, s->n_halo, err) < 0)
        return -1;
    return gs_exchange_pull(&s->owners_of_halo, all + s->own.nodes, all, sizeof *all, err);
}

/* Trainers size arrays by the header's counts, so the nodes must bear them out. */
static int check_counts(const struct gs_graph_share *s, const char *name, struct gs_err *err)
{
    uint64_t sizes[GS_SPLITS] = { 0 };

    for (uint32_t v = 0; v < s->own.nodes; v++)
        sizes[s->own.split[v]]++;
    gs_comm_sum_counts(sizes, GS_SPLITS);
    sizes[GS_UNSPLIT] = 0;
    if (memcmp(sizes, s->info.split_sizes, sizeof sizes) != 0)
        return gs_fail(err, "%s: not a valid graph: the splits are not of the sizes stated", name);
    return 0;
}

int gs_graph_share_read(struct gs_graph_share *s, struct gs_set *set, struct gs_err *err)
{
    *s = (struct gs_graph_share){ 0 };
    if (gs_comm_agree(read_own(s, set, err) < 0 ? -1 : find_halo(s, err), err) < 0 ||
        check_counts(s, set->name, err) < 0)
        return -1;
    if (add_halo_originals(s, err) < 0)
        return -1;
    if (s->info.types.n_types == 1)
        return 0;
    return gs_comm_agree(
        gs_graph_sources_fit(&s->own, &s->info.types, s->originals)
            ? 0
            : gs_fail(err, "%s: not a valid graph: an edge is not of its relation", set->name),
        err);
}

/* The halo's members are picked out, and then looked up together, so that the processor overlaps
 * the reads. */
void gs_graph_numbers(const struct gs_graph_share *s, uint32_t *nodes, uint64_t count)
{
    enum { TILE = 2048 };
    const uint32_t own = s->own.nodes, first = s->first;

    for (uint64_t start = 0; start < count; start += TILE) {
        uint32_t *tile = nodes + start, places[TILE];
        const uint32_t foreign =
            gs_kernel.outliers(places, tile, (uint32_t)gs_min(TILE, count - start), first, 0, own);

        for (const uint32_t *i = places; i < places + foreign; i++)
            tile[*i] = s->halo[tile[*i] - first - own];
    }
}

static int adopt(struct gs_graph_share *s, struct gs_set *model, const char *graph,
                 struct gs_err *err)
{
    struct gs_graph_types *t = &s->info.types;
    const struct gs_record *r = gs_set_part(model, 0, err);

    if (!r || !(s->info.maps = s->maps = gs_zalloc(t->n_types, sizeof *s->maps, err)))
        return -1;
    for (uint32_t type = 0; type < t->n_types; type++) {
        char key[sizeof GS_SCHEMA_KEY + GS_TYPE_NAME_SIZE] = GS_SCHEMA_KEY;

        if (t->n_types > 1)
            snprintf(key, sizeof key, GS_SCHEMA_KEY ".%s", t->types[type].name);
        if (gs_feature_map_between(&s->maps[type], gs_dict_get(&s->schemas, key),
                                   t->types[type].width, true, gs_dict_get(&r->meta, key), err) < 0)
            return gs_fail_at(err, "%s: is for another graph than %s", r->name, graph);
        t->types[type].width = s->maps[type].width;
    }
    if (t->n_types == 1)
        s->info.width = s->own.width = s->maps->width;
    return copy_schemas(&s->schemas, r, err);
}

int gs_graph_share_adopt(struct gs_graph_share *s, struct gs_set *model, const char *graph,
                         struct gs_err *err)
{
    return gs_comm_agree(adopt(s, model, graph, err), err);
}

void gs_graph_share_free(struct gs_graph_share *s)
{
    for (uint32_t type = 0; s->maps && type < s->info.types.n_types; type++)
        gs_feature_map_free(&s->maps[type]);
    gs_dict_free(&s->schemas);
    gs_graph_free(&s->own);
    GS_FREE(s->maps, s->part_starts, s->owners, s->first_edges, s->originals, s->halo);
    gs_exchange_free(&s->owners_of_halo);
}
