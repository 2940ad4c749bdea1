#include "dataset/graph.h"

#include <math.h>
#include <stdio.h>

const char *gs_features_name(char name[GS_FEATURES_NAME_SIZE], const struct gs_graph_types *t,
                             uint32_t type)
{
    const bool several = t && t->n_types > 1;

    snprintf(name, GS_FEATURES_NAME_SIZE, "features%s%s", several ? "." : "",
             several ? t->types[type].name : "");
    return name;
}

void gs_bulk_form_init(struct gs_bulk_form *f, const struct gs_graph *g, enum gs_bulk bulk)
{
    const struct gs_graph_types *t = g->types;
    const uint64_t edges = g->offsets[g->nodes];
    const uint32_t type = bulk - GS_FEATURES;

    *f = (struct gs_bulk_form){ .count = g->nodes };
    if (bulk < GS_TARGETS) {
        const struct gs_tensor tensors[] = { GS_VECTOR("sources", GS_I32, edges),
                                             GS_VECTOR("edge_relations", GS_U8, edges),
                                             GS_VECTOR("edge_weights", GS_F32, edges),
                                             GS_VECTOR("edge_times", GS_I64, edges) };
        const bool used[] = { true, t && t->n_relations > 1, t && t->weighted, t && t->timed };

        f->used = used[bulk];
        f->tensor = tensors[bulk];
        f->sizes.offsets = g->offsets;
    } else if (bulk == GS_TARGETS) {
        f->used = gs_graph_has_targets(g);
        f->tensor = gs_graph_targets(g, g->nodes);
    } else if ((f->used = type < (t ? t->n_types : 1))) {
        f->first = t ? t->types[type].first : 0;
        f->count = t ? t->types[type].count : g->nodes;
        f->tensor = GS_MATRIX(gs_features_name(f->name, t, type), GS_F32, f->count,
                              t ? t->types[type].width : g->width);
    }
    f->sizes.unit = gs_tensor_row_size(&f->tensor);
}

struct gs_spool gs_graph_bulk(const struct gs_graph *g, enum gs_bulk bulk)
{
    const void *const arrays[] = { g->sources, g->relations, g->weights,
                                   g->times,   g->targets,   g->features };
    struct gs_bulk_form form;

    if (bulk > GS_FEATURES || !arrays[bulk])
        return g->spooled[bulk];
    gs_bulk_form_init(&form, g, bulk);
    return gs_spool_of_memory(arrays[bulk], gs_tensor_size(&form.tensor));
}

struct gs_tensor gs_link_tensor(const struct gs_graph_types *t, enum gs_split split,
                                enum gs_link_array array)
{
    static const char *const names[][GS_LINK_ARRAYS] = {
        { "valid_links", "valid_times", "valid_weights", "valid_negatives" },
        { "test_links", "test_times", "test_weights", "test_negatives" },
    };
    const struct gs_relation *r =
        t && t->link_relation != GS_NO_TYPE ? &t->relations[t->link_relation] : NULL;
    const char *name = names[split - GS_VALID][array];
    const uint64_t links = r ? t->sets[split].links : 0;

    if (array == GS_LINK_TIMES)
        return GS_VECTOR(name, GS_I64, r && r->timed ? links : 0);
    if (array == GS_LINK_WEIGHTS)
        return GS_VECTOR(name, GS_F32, r && r->weighted ? links : 0);
    return GS_MATRIX(name, GS_I32,
                     r && array == GS_LINK_NEGATIVES ? t->sets[split].negatives : links, 2);
}

static double degree(const struct gs_graph *g, uint32_t v)
{
    return (double)(g->offsets[v + 1] - g->offsets[v]);
}

int gs_graph_profile_degrees(struct gs_graph *g, uint32_t type, struct gs_err *err)
{
    enum { WIDTH = GS_DEGREE_FEATURES };
    struct gs_node_type only = { .count = g->nodes, .width = g->width },
                        *t = g->types ? &g->types->types[type] : &only;
    const size_t size = t->width * sizeof(float);
    struct gs_spool earlier = g->spooled[GS_FEATURES + type];
    struct gs_window rows = gs_window_init(earlier, 0);
    struct gs_window sources = gs_window_init(gs_graph_bulk(g, GS_SOURCES), 0);
    struct gs_spool *features = &g->spooled[GS_FEATURES + type];

    *features = (struct gs_spool){ 0 };
    t->width += WIDTH;
    g->width = t->count == g->nodes ? t->width : 0;
    int rc = gs_spool_plan(features, (double)t->count * t->width * sizeof(float), &g->spare, err);

    for (uint32_t v = t->first; rc == 0 && v < t->first + t->count; v++) {
        const double own = degree(g, v);
        double least = own > 0 ? INFINITY : 0, most = 0, sum = 0, squares = 0;

        for (uint64_t e = g->offsets[v]; rc == 0 && e < g->offsets[v + 1]; e++) {
            uint32_t u;

            rc = gs_edge_source(&u, &sources, e, err);
            const double other = degree(g, u);

            least = fmin(least, other);
            most = fmax(most, other);
            sum += other;
            squares += other * other;
        }
        const double mean = sum / fmax(own, 1), variance = squares / fmax(own, 1) - mean * mean;
        const double profile[WIDTH] = { own, least, most, mean, sqrt(fmax(variance, 0)) };
        float row[WIDTH];

        for (size_t i = 0; i < WIDTH; i++)
            row[i] = (float)log1p(profile[i]);
        if (rc == 0 && size > 0) {
            const void *others = gs_window_at(&rows, (v - t->first) * size, size, err);

            rc = others ? gs_spool_put(features, others, size, err) : -1;
        }
        if (rc == 0)
            rc = gs_spool_put(features, row, sizeof row, err);
    }
    gs_window_free(&rows);
    gs_spool_free(&earlier);
    gs_window_free(&sources);
    return rc;
}

static int digest_bulk(const struct gs_graph *g, enum gs_bulk bulk, uint64_t *id,
                       struct gs_err *err)
{
    const struct gs_spool bytes = gs_graph_bulk(g, bulk);

    return gs_spool_digest(&bytes, id, err);
}

/* Go on to what only a graph with types has. */
static int digest_types(const struct gs_graph *g, uint64_t *id, struct gs_err *err)
{
    struct gs_dict keys = { 0 };
    int rc = gs_graph_types_write(&keys, g->types, err);

    for (size_t i = 0; i < keys.count; i++)
        *id = gs_digest(keys.entries.at[i].value, strlen(keys.entries.at[i].value), *id);
    gs_dict_free(&keys);
    if (g->node_times)
        *id = gs_digest(g->node_times, g->nodes * sizeof *g->node_times, *id);
    for (enum gs_bulk bulk = GS_EDGE_RELATIONS; rc == 0 && bulk < GS_FEATURES + g->types->n_types;
         bulk++)
        rc = bulk == GS_TARGETS || bulk == GS_FEATURES ? 0 : digest_bulk(g, bulk, id, err);
    for (enum gs_split split = GS_VALID; split < GS_SPLITS; split++)
        for (int array = 0; rc == 0 && array < GS_LINK_ARRAYS; array++)
            rc = gs_spool_digest(&g->held_out[split][array], id, err);
    return rc;
}

int gs_graph_data_id(const struct gs_graph *g, uint64_t *data_id, struct gs_err *err)
{
    const uint64_t n = g->nodes, shape[] = { n, g->width, g->classes };
    uint64_t id = gs_digest(shape, sizeof shape, 0);

    id = gs_digest(g->offsets, (n + 1) * sizeof *g->offsets, id);
    if (digest_bulk(g, GS_SOURCES, &id, err) < 0 || digest_bulk(g, GS_FEATURES, &id, err) < 0)
        return -1;
    id = gs_digest(g->labels, n * sizeof *g->labels, id);
    if (gs_graph_has_targets(g) && digest_bulk(g, GS_TARGETS, &id, err) < 0)
        return -1;
    id = gs_digest(g->split, n * sizeof *g->split, id);
    id = gs_digest(g->node_names.text.at, g->node_names.size, id);
    *data_id = gs_digest(g->class_names.text.at, g->class_names.size, id);
    return g->types ? digest_types(g, data_id, err) : 0;
}

void gs_graph_free(struct gs_graph *g)
{
    GS_FREE(g->offsets, g->sources, g->features, g->labels, g->targets, g->split, g->schema,
            g->types, g->relations, g->weights, g->times, g->node_times);
    gs_dict_free(&g->schemas);
    for (int split = 0; split < GS_SPLITS; split++)
        for (int array = 0; array < GS_LINK_ARRAYS; array++)
            gs_spool_free(&g->held_out[split][array]);
    gs_names_free(&g->node_names);
    gs_names_free(&g->class_names);
    for (int bulk = 0; bulk < GS_BULKS; bulk++)
        gs_spool_free(&g->spooled[bulk]);
    *g = (struct gs_graph){ 0 };
}
