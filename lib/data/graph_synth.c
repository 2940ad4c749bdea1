/* Nodes are made in order of falling expected degree; the one in place i has class i mod C. */
#include "data/graph_synth.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/random.h"

/* Place i comes with a chance that falls as 1/sqrt(i), so degrees have a power law of exponent 3.
 */
static uint32_t popular_place(uint64_t bits, uint32_t nodes)
{
    double u = gs_uniform(bits);

    return (uint32_t)gs_min((uint64_t)(u * u * nodes), nodes - 1);
}

static struct gs_edge draw_link(const struct gs_graph_synth_params *p, uint64_t key, bool uniform)
{
    if (uniform)
        return (struct gs_edge){ (uint32_t)gs_below(gs_random(key, 0), p->nodes),
                                 (uint32_t)gs_below(gs_random(key, 1), p->nodes) };

    uint32_t a = popular_place(gs_random(key, 0), p->nodes),
             b = popular_place(gs_random(key, 1), p->nodes);
    uint32_t kin = b - b % p->classes + a % p->classes;

    if (gs_uniform(gs_random(key, 2)) < p->homophily)
        b = kin < p->nodes ? kin : kin - p->classes;
    return (struct gs_edge){ a, b };
}

/* Add a link to a hash set with `size` slots, unless it is there or is a loop. */
static bool is_new(uint64_t *set, uint64_t size, struct gs_edge e)
{
    uint64_t code = gs_max(e.source, e.target) << 32 | gs_min(e.source, e.target);
    uint64_t slot = gs_below(gs_mix64(code), size);

    if (e.source == e.target)
        return false;
    while (set[slot] && set[slot] != code)
        slot = slot + 1 < size ? slot + 1 : 0;
    bool absent = !set[slot];

    set[slot] = code;
    return absent;
}

static int make_links(struct gs_graph *g, const struct gs_graph_synth_params *p,
                      const uint32_t *ids, struct gs_err *err)
{
    enum { PATIENCE = 32 }; /* in a dense graph the likely links run out */
    const uint64_t most = (uint64_t)p->nodes * (p->nodes - 1), key = gs_key(p->seed, "links");
    const uint64_t edges =
                       p->edges < 0 ? gs_min(UINT64_C(10) * p->nodes, most) : (uint64_t)p->edges,
                   count = edges / 2;

    if (edges > most)
        return gs_fail_usage(err, "%" PRIu32 " nodes have room for %" PRIu64 " edges, not %" PRIu64,
                             p->nodes, most, edges);

    struct gs_edge *links = gs_alloc(count, sizeof *links, err);
    uint64_t *set = links ? gs_zalloc(2 * count, sizeof *set, err) : NULL;
    int rc = set ? 0 : -1;

    for (uint64_t i = 0; rc == 0 && i < count; i++) {
        struct gs_edge e;
        uint64_t tries = 0;

        do
            e = draw_link(p, gs_random(gs_random(key, i), tries), tries >= PATIENCE);
        while (tries++, !is_new(set, 2 * count, e));
        links[i] = (struct gs_edge){ ids[e.source], ids[e.target] };
    }
    free(set);
    if (rc == 0)
        rc = gs_graph_connect(g, links, count, NULL, err);
    free(links);
    return rc;
}

/* Unit normal noise round a centre for each class, whose expected length is `signal`. */
static int make_features(struct gs_graph *g, const struct gs_graph_synth_params *p,
                         struct gs_err *err)
{
    const uint64_t width = g->width, centre_key = gs_key(p->seed, "centres"),
                   noise_key = gs_key(p->seed, "noise");
    float *centres = gs_alloc(g->classes, width * sizeof *centres, err);

    if (!centres || !(g->features = gs_alloc(g->nodes, width * sizeof *g->features, err))) {
        free(centres);
        return -1;
    }
    for (uint64_t i = 0; i < g->classes * width; i++)
        centres[i] = (float)(p->signal / sqrt((double)width) * gs_normal(gs_random(centre_key, i)));
    for (uint64_t v = 0; v < g->nodes; v++)
        for (uint64_t j = 0; j < width; j++)
            g->features[v * width + j] = centres[(uint64_t)g->labels[v] * width + j] +
                                         (float)gs_normal(gs_random(noise_key, v * width + j));
    free(centres);
    return 0;
}

/* A node has its community's class. It also has class c if its features reach far enough along a
 * random direction of c's own: about half of the community before c does, and few of the others. */
static int make_targets(struct gs_graph *g, const struct gs_graph_synth_params *p,
                        struct gs_err *err)
{
    const uint64_t width = g->width, classes = g->classes, key = gs_key(p->seed, "directions");
    /* The features' spread along a direction, so that --signal leaves the classes' sizes alike. */
    const double far = 1.5 * sqrt(1 + p->signal * p->signal / (double)width);
    double *direction = gs_alloc(width, sizeof *direction, err);

    if (!direction || !(g->targets = gs_alloc(g->nodes, classes, err))) {
        free(direction);
        return -1;
    }
    for (uint64_t c = 0; c < classes; c++) {
        double squares = 0;

        for (uint64_t j = 0; j < width; j++) {
            direction[j] = gs_normal(gs_random(key, c * width + j));
            squares += direction[j] * direction[j];
        }
        for (uint64_t v = 0; v < g->nodes; v++) {
            const uint64_t community = (uint64_t)g->labels[v];
            const double bar = (community + 1) % classes == c ? 0 : far * sqrt(squares);
            double reach = 0;

            for (uint64_t j = 0; j < width; j++)
                reach += direction[j] * g->features[v * width + j];
            g->targets[v * classes + c] = community == c || reach > bar;
        }
    }
    memset(g->labels, 0, g->nodes * sizeof *g->labels);
    free(direction);
    return 0;
}

static int split_ratios(double ratios[GS_SPLITS], const struct gs_graph_synth_params *p,
                        struct gs_err *err)
{
    static const uint32_t tenths[GS_SPLITS] = { [GS_TRAIN] = 1, [GS_VALID] = 1, [GS_TEST] = 2 };
    int64_t left = p->nodes;

    for (int s = GS_TRAIN; s < GS_SPLITS; s++)
        left -= p->split[s] > 0 ? p->split[s] : 0;
    if (left < 0)
        return gs_fail_usage(
            err, "--train, --valid and --test add up to more than the %" PRIu32 " nodes", p->nodes);
    for (int s = GS_TRAIN; s < GS_SPLITS; s++) {
        int64_t size = p->split[s];

        if (size < 0) { /* validation leaves room for the test set */
            size = (int64_t)gs_min(gs_ceil_div((uint64_t)p->nodes * tenths[s], 10),
                                   (uint64_t)(s == GS_VALID ? left / 2 : left));
            left -= size;
        }
        ratios[s] = (double)size / p->nodes;
    }
    return 0;
}

int gs_graph_synth(struct gs_graph *g, const struct gs_graph_synth_params *p, struct gs_err *err)
{
    const struct gs_permutation shuffle = gs_permutation(gs_key(p->seed, "ids"), p->nodes);
    double ratios[GS_SPLITS] = { 0 };
    uint32_t *ids = NULL;
    int rc = -1;

    *g = (struct gs_graph){ .nodes = p->nodes, .width = p->features, .classes = p->classes };
    if (p->classes > p->nodes)
        return gs_fail_usage(err, "%" PRIu32 " nodes cannot fill %" PRIu32 " classes", p->nodes,
                             p->classes);
    if (split_ratios(ratios, p, err) == 0 && (ids = gs_alloc(p->nodes, sizeof *ids, err)) &&
        (g->labels = gs_alloc(p->nodes, sizeof *g->labels, err)) &&
        (g->split = gs_alloc(p->nodes, sizeof *g->split, err))) {
        for (uint32_t place = 0; place < p->nodes; place++) {
            ids[place] = (uint32_t)gs_permute(&shuffle, place);
            g->labels[ids[place]] = (int32_t)(place % p->classes);
        }
        gs_split_deal(g->split, p->nodes, NULL, ratios, p->seed);
        rc = make_links(g, p, ids, err) < 0 ? -1 : make_features(g, p, err);
    }
    if (rc == 0 && p->multi_label)
        rc = make_targets(g, p, err);
    free(ids);
    return rc;
}
