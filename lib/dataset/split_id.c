#include "dataset/split_id.h"

#include <inttypes.h>
#include <string.h>

#include "base/message.h"
#include "base/text.h"
#include "dataset/graph.h"
#include "dataset/triples.h"

#define REDRAWN                                                                                    \
    "%s: gpack drew its split at random, and %s was trained on another, so the %s set may hold "   \
    "training data"
#define NOT_DRAWN "0000000000000000"

static uint64_t digest_name(const struct gs_names *names, uint32_t id, uint64_t seed)
{
    char digits[GS_NUMBER_SIZE];
    const char *name = gs_name_or_id(names, id, digits);

    return gs_digest(name, strlen(name) + 1, seed);
}

static uint64_t digest_node(const struct gs_graph *g, uint32_t v, uint64_t seed)
{
    const uint32_t first = g->types ? g->types->types[gs_type_of(g->types, v)].first : 0;

    return digest_name(&g->node_names, g->node_names.count ? v : v - first, seed);
}

static int add_links(uint64_t *sum, const struct gs_graph *g, enum gs_split set, struct gs_err *err)
{
    struct gs_window links = gs_window_init(g->held_out[set][GS_LINK_PAIRS], 0);
    const uint64_t count = links.spool.size / sizeof(struct gs_edge);
    const struct gs_edge *link;
    uint64_t i = 0;

    for (; i < count && (link = gs_window_item(&links, struct gs_edge, i, err)); i++)
        *sum += digest_node(g, link->target, digest_node(g, link->source, set));
    gs_window_free(&links);
    return i < count ? -1 : 0;
}

/* It is a sum, so that the order of the items does not matter. */
int gs_graph_mark_drawn(struct gs_graph *g, struct gs_err *err)
{
    uint64_t sum = 1;

    for (uint32_t v = 0; v < g->nodes; v++)
        if (g->split[v] >= GS_VALID)
            sum += digest_node(g, v, g->split[v]);
    if (add_links(&sum, g, GS_VALID, err) < 0 || add_links(&sum, g, GS_TEST, err) < 0)
        return -1;
    return gs_dict_set(&g->schemas, err, GS_SPLIT_ID, "%016" PRIx64, sum);
}

int gs_triples_mark_drawn(struct gs_triples *kg, struct gs_err *err)
{
    int rc = 0;

    for (enum gs_split set = GS_VALID; rc == 0 && set < GS_SPLITS; set++) {
        struct gs_triple_scan scan = gs_triple_scan(kg, set);

        while ((rc = gs_triple_scan_next(&scan, err)) > 0) {
            const uint64_t head = digest_name(&kg->entity_names, scan.triple.head, set),
                           query = digest_name(&kg->relation_names, scan.triple.relation, head);

            kg->split_id += digest_name(&kg->entity_names, scan.triple.tail, query);
        }
        gs_triple_scan_free(&scan);
    }
    return rc;
}

int gs_split_id_record(struct gs_dict *model, const struct gs_dict *data, struct gs_err *err)
{
    const char *id = gs_dict_get(data, GS_SPLIT_ID);

    return gs_dict_set(model, err, GS_SPLIT_ID, "%s", id ? id : NOT_DRAWN);
}

static bool both_differ(const struct gs_dict *a, const struct gs_dict *b, const char *key)
{
    const char *first = gs_dict_get(a, key), *second = gs_dict_get(b, key);

    return first && second && strcmp(first, second) != 0;
}

bool gs_split_is_redrawn(const struct gs_dict *model, const struct gs_dict *data)
{
    return both_differ(model, data, GS_SPLIT_ID) && both_differ(model, data, "data_id") &&
           strcmp(gs_dict_get(data, GS_SPLIT_ID), NOT_DRAWN) != 0;
}

int gs_split_refuse(const char *model, const char *data, enum gs_split split, bool other_work,
                    struct gs_err *err)
{
    if (!other_work)
        return gs_fail(err,
                       REDRAWN "; evaluate on the shard that it was trained on, or name what it "
                               "has not seen with gpack's --%s",
                       data, model, gs_split_name(split), gs_split_name(split));
    gs_warn(REDRAWN ", and gets no score", data, model, gs_split_name(split));
    return 0;
}

int gs_split_check_start(const struct gs_record *model, const struct gs_dict *data, bool by_name,
                         struct gs_err *err)
{
    static const char advice[] = "name sets that it has not seen with gpack's --valid and --test";

    if (!gs_split_is_redrawn(&model->meta, data))
        return 0;
    if (by_name)
        return gs_fail(err,
                       "%s: was trained on another split than gpack drew for the data, whose "
                       "held-out sets it would so have seen; %s",
                       model->name, advice);
    gs_warn("%s was trained on another split than gpack drew for the data; if that is the same "
            "data, %s",
            model->name, advice);
    return 0;
}
