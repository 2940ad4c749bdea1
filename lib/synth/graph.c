/* Nodes are made in order of falling expected degree; the one in place i has class i mod C. */
#include "synth/graph.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/memory_limit.h"
#include "base/random.h"
#include "dataset/graph_write.h"
#include "dataset/relations.h"
#include "synth/links.h"

/* With types, each has an equal share of every class and degree: places come in blocks of one node
 * of each class, and the blocks take the types in turn. */

static uint32_t type_at(const struct gs_graph_synth_params *p, uint32_t place)
{
    return place / p->classes % p->node_types;
}

/* The nearest place of the same class that has this type. */
static uint32_t place_in_type(const struct gs_graph_synth_params *p, uint32_t place, uint32_t type)
{
    const uint64_t near =
        place + (uint64_t)type * p->classes - (uint64_t)type_at(p, place) * p->classes;

    return (uint32_t)(near < p->nodes ? near : near - (uint64_t)p->node_types * p->classes);
}

/* Fill graph->types, and ids[nodes] with a shuffle within each type. */
static int make_types(struct gs_graph *g, const struct gs_graph_synth_params *p, uint32_t *ids,
                      struct gs_err *err)
{
    struct gs_permutation shuffles[GS_MAX_TYPES];
    uint32_t taken[GS_MAX_TYPES] = { 0 };

    if ((uint64_t)p->node_types * p->classes > p->nodes)
        return gs_fail_usage(
            err, "%" PRIu32 " nodes cannot fill %" PRIu32 " classes in %" PRIu32 " types", p->nodes,
            p->classes, p->node_types);
    if (p->featureless > p->node_types)
        return gs_fail_usage(err, "--featureless is more than --node-types");
    struct gs_graph_types *t = g->types = gs_zalloc(1, sizeof *t, err);

    if (!t)
        return -1;
    t->n_types = p->node_types;
    t->labelled_type = p->link_split ? GS_NO_TYPE : 0;
    for (uint32_t place = 0; place < p->nodes; place++)
        t->types[type_at(p, place)].count++;
    for (uint32_t i = 0; i < t->n_types; i++) {
        struct gs_node_type *type = &t->types[i];

        snprintf(type->name, sizeof type->name, t->n_types > 10 ? "n%02" PRIu32 : "n%" PRIu32, i);
        type->first = i ? type[-1].first + type[-1].count : 0;
        type->width = i + p->featureless < t->n_types ? p->features : 0;
        shuffles[i] = gs_permutation(gs_random(gs_key(p->seed, "ids"), i), type->count);
    }
    g->width = t->n_types == 1 ? t->types[0].width : 0;
    for (uint32_t place = 0; place < p->nodes; place++) {
        const uint32_t type = type_at(p, place);

        ids[place] = t->types[type].first + (uint32_t)gs_permute(&shuffles[type], taken[type]++);
    }
    return 0;
}

/* Relations join each type to the next, then to the next but one, and so on. With their reverses
 * they count twice, so an odd one stays within the first type. Returns how many are listed. */
static uint32_t list_relations(struct gs_listed_relation *listed,
                               const struct gs_graph_synth_params *p)
{
    const uint32_t types = p->node_types,
                   wanted = p->relations ? p->relations : (uint32_t)gs_max(2 * (types - 1), 1);
    const uint32_t between = types > 1 ? wanted / 2 : 0, count = wanted - between;

    for (uint32_t i = 0; i < count; i++) {
        struct gs_relation *r = &listed[i].relation;

        *r = (struct gs_relation){ .weighted = p->weights, .timed = p->times };
        snprintf(r->name, sizeof r->name, "r%" PRIu32, i);
        if (i < between) {
            r->source = i % types;
            r->destination = (r->source + 1 + i / types % (types - 1)) % types;
        }
    }
    listed[0].holds_links = p->link_split;
    return count;
}

/* Links within a class weigh more. Times are spread evenly over a year of seconds. */
static int deal_links(struct gs_listed_relation *listed, uint32_t count,
                      const struct gs_spool *links, const struct gs_graph_synth_params *p,
                      const uint32_t *ids, struct gs_err *err)
{
    enum { START = 1700000000, YEAR = 365 * 86400 };
    struct gs_window window = gs_window_init(*links, 0);
    const uint64_t key = gs_key(p->seed, "relations");
    int rc = 0;

    for (uint64_t i = 0; rc == 0 && i < links->size / sizeof(struct gs_edge); i++) {
        struct gs_edge e;

        if ((rc = gs_window_copy(&window, i * sizeof e, &e, sizeof e, err)) < 0)
            break;
        const uint32_t low = (uint32_t)gs_min(e.source, e.target), high = e.source + e.target - low;
        const uint64_t bits = gs_random(key, (uint64_t)low << 32 | high);
        struct gs_listed_relation *r = &listed[(bits >> 40) % count];
        const struct gs_edge_row row = {
            .source = ids[place_in_type(p, bits & 1 ? low : high, r->relation.source)],
            .target = ids[place_in_type(p, bits & 1 ? high : low, r->relation.destination)],
            .time = p->times ? START + (int64_t)((uint32_t)bits >> 3) % YEAR : GS_NO_TIME,
            .weight = (float)(1 + (bits >> 1 & 3) + (low % p->classes == high % p->classes)),
            .set = GS_TRAIN,
        };

        rc = gs_spool_put(&r->rows, &row, sizeof row, err);
    }
    gs_window_free(&window);
    return rc;
}

/* Give a graph that has its nodes, labels and split its types and relations. The node in place i,
 * by falling expected degree, is ids[i]. */
static int make_relations(struct gs_graph *g, const struct gs_graph_synth_params *p, uint64_t count,
                          const uint32_t *ids, struct gs_err *err)
{
    const struct gs_link_plan plan = { p->times ? GS_LINKS_BY_TIME : GS_RANDOM_LINKS,
                                       { 0, 0.85, 0.05, 0.1 },
                                       p->seed };
    struct gs_listed_relation *listed = gs_zalloc(GS_MAX_RELATIONS_OF_GRAPH, sizeof *listed, err);
    uint32_t *places = listed ? gs_alloc(p->nodes, sizeof *places, err) : NULL;
    const uint32_t n_listed = places ? list_relations(listed, p) : 0;
    struct gs_spool links = { 0 };
    uint64_t spare = g->spare;

    for (uint32_t place = 0; places && place < p->nodes; place++)
        places[place] = place;
    int rc = !places || gs_synth_links(&links, p, count, places, &spare, err) < 0
                 ? -1
                 : deal_links(listed, n_listed, &links, p, ids, err);

    gs_spool_free(&links);
    free(places);
    if (rc == 0)
        rc = gs_graph_relate(g, listed, n_listed, &plan, &(struct gs_edge_counts){ 0 }, err);
    for (uint32_t i = 0; i < n_listed; i++)
        gs_spool_free(&listed[i].rows);
    free(listed);
    return rc;
}

/* Each class's centre, whose expected length is `signal`; or NULL. */
static float *make_centres(const struct gs_graph_synth_params *p, struct gs_err *err)
{
    const uint64_t width = p->features, key = gs_key(p->seed, "centres");
    float *centres = gs_alloc(p->classes, width * sizeof *centres, err);

    for (uint64_t i = 0; centres && i < p->classes * width; i++)
        centres[i] = (float)(p->signal / sqrt((double)width) * gs_normal(gs_random(key, i)));
    return centres;
}

/* Unit normal noise round the centres. */
static int make_features(struct gs_graph *g, const struct gs_graph_synth_params *p, uint32_t type,
                         struct gs_err *err)
{
    const uint64_t width = p->features, key = gs_key(p->seed, "noise");
    const uint64_t first = g->types ? g->types->types[type].first : 0,
                   count = g->types ? g->types->types[type].count : g->nodes;
    struct gs_spool *features = &g->spooled[GS_FEATURES + type];
    float *centres = make_centres(p, err);
    float *row = centres ? gs_alloc(width, sizeof *row, err) : NULL;
    int rc =
        row ? gs_spool_plan(features, (double)(count * width * sizeof *row), &g->spare, err) : -1;

    for (uint64_t v = first; rc == 0 && v < first + count; v++) {
        for (uint64_t j = 0; j < width; j++)
            row[j] = centres[(uint64_t)g->labels[v] * width + j] +
                     (float)gs_normal(gs_random(key, v * width + j));
        rc = gs_spool_put(features, row, width * sizeof *row, err);
    }
    free(row);
    free(centres);
    return rc;
}

/* For each class a random direction, and then how far along it features must reach; or NULL. */
static double *make_directions(const struct gs_graph_synth_params *p, struct gs_err *err)
{
    const uint64_t width = p->features, key = gs_key(p->seed, "directions");
    /* The features' spread along a direction, so that --signal leaves the classes' sizes alike. */
    const double far = 1.5 * sqrt(1 + p->signal * p->signal / (double)width);
    double *directions = gs_alloc(p->classes, (width + 1) * sizeof *directions, err);

    for (uint64_t c = 0; directions && c < p->classes; c++) {
        double *direction = directions + c * (width + 1), squares = 0;

        for (uint64_t j = 0; j < width; j++) {
            direction[j] = gs_normal(gs_random(key, c * width + j));
            squares += direction[j] * direction[j];
        }
        direction[width] = far * sqrt(squares);
    }
    return directions;
}

/* A node has its community's class. It also has class c if its features reach far enough along
 * c's direction: about half of the community before c does, and few of the others. */
static int make_targets(struct gs_graph *g, const struct gs_graph_synth_params *p,
                        struct gs_err *err)
{
    const uint64_t width = g->width, classes = g->classes;
    struct gs_window features = gs_window_init(g->spooled[GS_FEATURES], 0);
    struct gs_spool *targets = &g->spooled[GS_TARGETS];
    double *directions = make_directions(p, err);
    int rc = directions ? gs_spool_plan(targets, (double)(g->nodes * classes), &g->spare, err) : -1;

    for (uint64_t v = 0; rc == 0 && v < g->nodes; v++) {
        const float *x = gs_window_at(&features, v * width * sizeof *x, width * sizeof *x, err);
        const uint64_t community = (uint64_t)g->labels[v];

        rc = x ? 0 : -1;
        for (uint64_t c = 0; rc == 0 && c < classes; c++) {
            const double *direction = directions + c * (width + 1);
            const double bar = (community + 1) % classes == c ? 0 : direction[width];
            double reach = 0;

            for (uint64_t j = 0; j < width; j++)
                reach += direction[j] * x[j];
            rc = gs_spool_put(targets, &(uint8_t){ community == c || reach > bar }, 1, err);
        }
    }
    memset(g->labels, 0, g->nodes * sizeof *g->labels);
    gs_window_free(&features);
    free(directions);
    return rc;
}

/* Communities lie 10 apart, and the noise has a deviation of 2. */
static int make_real_targets(struct gs_graph *g, const struct gs_graph_synth_params *p,
                             uint32_t labelled, struct gs_err *err)
{
    const uint64_t key = gs_key(p->seed, "targets");

    g->regression = true;
    g->classes = 1;
    if (!(g->real_targets = gs_zalloc(g->nodes, sizeof *g->real_targets, err)))
        return -1;
    for (uint32_t v = 0; v < labelled; v++) {
        g->real_targets[v] = (float)(100 + 10.0 * g->labels[v] + 2 * gs_normal(gs_random(key, v)));
        g->labels[v] = 0;
    }
    return 0;
}

static int make_links(struct gs_graph *g, const struct gs_graph_synth_params *p, uint64_t count,
                      const uint32_t *ids, struct gs_err *err)
{
    const uint64_t spare = g->spare;
    struct gs_spool links = { 0 };
    int rc = gs_synth_links(&links, p, count, ids, &g->spare, err);
    const uint64_t held = spare - g->spare;

    if (rc == 0)
        rc = gs_graph_connect(g, &links, NULL, err);
    gs_spool_free(&links);
    g->spare += held;
    return rc;
}

/* The memory that cannot be spared, for the graph and for writing it. */
static double resident(const struct gs_graph_synth_params *p, uint64_t links)
{
    const double per_node = sizeof(uint64_t) + sizeof(int32_t) + 1 + GS_WRITE_BYTES_PER_NODE;
    const double per_centre = p->multi_label ? sizeof(double) : sizeof(float);

    return p->nodes * per_node + (p->classes + 2.0) * (p->features + 1.0) * per_centre +
           gs_synth_links_resident(p->nodes, links);
}

static int split_ratios(double ratios[GS_SPLITS], const struct gs_graph_synth_params *p,
                        uint32_t nodes, struct gs_err *err)
{
    static const uint32_t tenths[GS_SPLITS] = { [GS_TRAIN] = 1, [GS_VALID] = 1, [GS_TEST] = 2 };
    int64_t left = nodes;

    for (int s = GS_TRAIN; s < GS_SPLITS; s++)
        left -= p->split[s] > 0 ? p->split[s] : 0;
    if (left < 0)
        return gs_fail_usage(
            err, "--train, --valid and --test add up to more than the %" PRIu32 " nodes", nodes);
    for (int s = GS_TRAIN; s < GS_SPLITS; s++) {
        int64_t size = p->split[s];

        if (size < 0) { /* validation leaves room for the test set */
            size = (int64_t)gs_min(gs_ceil_div((uint64_t)nodes * tenths[s], 10),
                                   (uint64_t)(s == GS_VALID ? left / 2 : left));
            left -= size;
        }
        ratios[s] = (double)size / nodes;
    }
    return 0;
}

static bool is_typed(const struct gs_graph_synth_params *p)
{
    return p->node_types > 1 || p->relations > 1 || p->featureless || p->weights || p->times ||
           p->link_split;
}

/* The labels are the communities until the features are made. */
static int make_graph(struct gs_graph *g, const struct gs_graph_synth_params *p, uint64_t links,
                      uint32_t *ids, struct gs_err *err)
{
    const struct gs_permutation shuffle = gs_permutation(gs_key(p->seed, "ids"), p->nodes);
    double ratios[GS_SPLITS] = { 0 };

    if (is_typed(p) && make_types(g, p, ids, err) < 0)
        return -1;
    for (uint32_t place = 0; place < p->nodes; place++) {
        ids[place] = g->types ? ids[place] : (uint32_t)gs_permute(&shuffle, place);
        g->labels[ids[place]] = (int32_t)(place % p->classes);
    }
    const uint32_t labelled = p->link_split ? 0 : g->types ? g->types->types[0].count : p->nodes;

    if (labelled > 0 && split_ratios(ratios, p, labelled, err) < 0)
        return -1;
    if (labelled > 0)
        gs_split_randomly(g->split, labelled, NULL, ratios, p->seed);
    if ((g->types ? make_relations : make_links)(g, p, links, ids, err) < 0)
        return -1;
    for (uint32_t type = 0; type + p->featureless < p->node_types; type++)
        if (make_features(g, p, type, err) < 0)
            return -1;
    for (uint32_t v = labelled; v < p->nodes; v++)
        g->labels[v] = GS_UNLABELLED;
    g->classes = labelled ? g->classes : 0;
    if (g->types && gs_graph_types_are_plain(g->types)) {
        free(g->types);
        g->types = NULL;
    }
    return p->regression    ? make_real_targets(g, p, labelled, err)
           : p->multi_label ? make_targets(g, p, err)
                            : 0;
}

int gs_graph_synth(struct gs_graph *g, const struct gs_graph_synth_params *p, struct gs_err *err)
{
    const uint64_t most = (uint64_t)p->nodes * (p->nodes - 1),
                   edges =
                       p->edges < 0 ? gs_min(UINT64_C(10) * p->nodes, most) : (uint64_t)p->edges;
    uint32_t *ids = NULL;
    int rc = -1;

    *g = (struct gs_graph){ .nodes = p->nodes, .width = p->features, .classes = p->classes };
    if (!p->classes || p->classes > p->nodes)
        return gs_fail_usage(err, "%" PRIu32 " nodes cannot fill %" PRIu32 " classes", p->nodes,
                             p->classes);
    if (edges > most)
        return gs_fail_usage(err, "%" PRIu32 " nodes have room for %" PRIu64 " edges, not %" PRIu64,
                             p->nodes, most, edges);
    if (p->multi_label + p->regression + p->link_split > 1)
        return gs_fail_usage(err, "give only one of --multi-label, --regression and --link-split");
    if (p->multi_label && (p->node_types > 1 || p->featureless))
        return gs_fail_usage(err, "--multi-label needs one type, which has features");
    if (gs_memory_for_buffers(&g->spare, resident(p, edges / 2), err) == 0 &&
        (ids = gs_alloc(p->nodes, sizeof *ids, err)) &&
        (g->labels = gs_alloc(p->nodes, sizeof *g->labels, err)) &&
        (g->split = gs_zalloc(p->nodes, sizeof *g->split, err)))
        rc = make_graph(g, p, edges / 2, ids, err);
    free(ids);
    return rc;
}
