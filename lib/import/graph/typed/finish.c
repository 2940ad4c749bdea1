/* Each type is finished as a graph without edges. Those are then laid end to end and connected. */
#include <inttypes.h>
#include <stdio.h>

#include "base/bits.h"
#include "base/message.h"
#include "dataset/split_id.h"
#include "dataset/time_split.h"
#include "import/graph/typed/edges.h"

#define LINK_RATIO "0.85,0.05,0.1"

static int compare_names(const void *left, const void *right)
{
    return strcmp((*(struct gs_type_input *const *)left)->name,
                  (*(struct gs_type_input *const *)right)->name);
}

static uint32_t number_of(const struct gs_typed_builder *t, const struct gs_type_input *type)
{
    uint32_t number = 0;

    while (t->types[number] != type)
        number++;
    return number;
}

/* Matrices and the like give their edges to the builder. */
static int add_plain_edges(struct gs_edge *edges, size_t count, void *relation, struct gs_err *err)
{
    for (const struct gs_edge *e = edges; e < edges + count; e++)
        if (gs_relation_add(relation,
                            &(struct gs_edge_row){ e->source, e->target, GS_NO_TIME, 1, GS_TRAIN },
                            err) < 0)
            return -1;
    return 0;
}

static int check_columns_found(const struct gs_typed_builder *t, struct gs_err *err)
{
    const struct gs_pack_graph_params *p = t->plain->p;
    bool weighted = false, timed = false;

    for (uint32_t i = 0; i < t->n_relations; i++) {
        weighted |= t->relations[i]->listed.relation.weighted;
        timed |= t->relations[i]->listed.relation.timed;
    }
    for (uint32_t i = 0; i < t->n_types; i++)
        timed |= t->types[i]->b->n_times > 0;
    if (p->weight_column && !weighted)
        return gs_fail(err, "--weight-column %s: no table of edges has that column",
                       p->weight_column);
    return p->time_column && !timed
               ? gs_fail(err, "--time-column %s: no table has that column", p->time_column)
               : 0;
}

/* Only one type keeps its labels. */
static int choose_labelled(const struct gs_typed_builder *t, uint32_t *labelled, struct gs_err *err)
{
    const struct gs_pack_graph_params *p = t->plain->p;

    *labelled = GS_NO_TYPE;
    for (uint32_t i = 0; i < t->n_types; i++) {
        if (t->types[i]->b->n_labels == 0 ||
            (p->target_type && strcmp(p->target_type, t->types[i]->name) != 0))
            continue;
        if (*labelled != GS_NO_TYPE && !gs_typed_links(t))
            return gs_fail(err, "both %s and %s have labels; choose one with --target-ntype",
                           t->types[*labelled]->name, t->types[i]->name);
        *labelled = i;
    }
    if (*labelled == GS_NO_TYPE && (p->target_type || gs_wants_targets(&p->columns)))
        return gs_fail(err, "%s: found no labels; see --labels and --label-column",
                       p->target_type          ? "--target-ntype"
                       : p->columns.regression ? "--regression"
                                               : "--multi-label");
    return 0;
}

static int finish_type(struct gs_type_input *type, bool labelled, bool splits,
                       struct gs_graph *part, struct gs_err *err)
{
    struct gs_builder *b = type->b;

    if (b->nodes.count == 0)
        return gs_fail(err, "the type %s has no nodes", type->name);
    gs_builder_close_ids(b);
    if (!labelled) {
        if (b->n_labels > 0)
            gs_builder_note(b, "its labels are not used");
        b->p->columns.regression = b->p->columns.multi_label = false;
        b->n_labels = 0;
        gs_ids_free(&b->classes);
        b->classes = (struct gs_ids){ 0 };
        gs_names_free(&b->class_names);
    }
    if (!splits) {
        free(b->split);
        b->split = NULL;
        b->n_row_sets = 0;
    }
    if (gs_builder_finish(b, part, NULL, err) < 0 ||
        (splits && gs_builder_finish_split(b, part, err) < 0))
        return -1;
    return gs_builder_finish_features(b, part, err);
}

static int allocate(const struct gs_typed_builder *t, struct gs_graph *g, struct gs_err *err)
{
    uint64_t nodes = 0;

    for (uint32_t i = 0; i < t->n_types; i++) {
        nodes += t->types[i]->b->nodes.count;
        g->types->node_times |= t->types[i]->b->n_times > 0;
    }
    if (nodes > GS_MAX_NODES)
        return gs_fail(err, "more than %d nodes", GS_MAX_NODES);
    g->nodes = (uint32_t)nodes;
    if (!(g->labels = gs_alloc(nodes, sizeof *g->labels, err)) ||
        !(g->split = gs_alloc(nodes, sizeof *g->split, err)) ||
        (g->types->node_times && !(g->node_times = gs_alloc(nodes, sizeof *g->node_times, err))))
        return -1;
    return 0;
}

/* Once any type has names, those of the others are their places. */
static int append_names(struct gs_graph *g, uint32_t number, const struct gs_names *names,
                        struct gs_err *err)
{
    int rc = 0;

    for (uint32_t i = 0; (names->count || g->node_names.count) && i <= number; i++) {
        const struct gs_node_type *type = &g->types->types[i];

        for (uint32_t v = g->node_names.count - type->first; rc == 0 && v < type->count; v++)
            rc = i == number && names->count ? gs_names_put(&g->node_names, gs_name(names, v), err)
                                             : gs_names_put_number(&g->node_names, v, err);
    }
    return rc;
}

static int append_type(struct gs_graph *g, uint32_t number, struct gs_graph *part,
                       struct gs_err *err)
{
    struct gs_node_type *type = &g->types->types[number];

    type->first = number ? type[-1].first + type[-1].count : 0;
    type->count = part->nodes;
    type->width = part->width;
    g->width = g->types->n_types == 1 ? part->width : 0;
    g->spare = part->spare;
    g->spooled[GS_FEATURES + number] = part->spooled[GS_FEATURES];
    part->spooled[GS_FEATURES] = (struct gs_spool){ 0 };
    memcpy(g->labels + type->first, part->labels, part->nodes * sizeof *g->labels);
    memcpy(g->split + type->first, part->split, part->nodes * sizeof *g->split);
    for (uint32_t v = 0; g->node_times && v < part->nodes; v++)
        g->node_times[type->first + v] = part->node_times ? part->node_times[v] : GS_NO_TIME;
    if (part->classes > 0) {
        g->types->labelled_type = number;
        g->classes = part->classes;
        g->regression = part->regression;
        g->class_names = part->class_names;
        part->class_names = (struct gs_names){ 0 };
    }
    if (part->targets && !(g->targets = gs_zalloc(g->nodes, gs_graph_target_size(g), err)))
        return -1;
    if (part->targets)
        memcpy(g->targets + type->first * gs_graph_target_size(g), part->targets,
               part->nodes * gs_graph_target_size(g));
    return append_names(g, number, &part->node_names, err);
}

static int join_types(struct gs_typed_builder *t, struct gs_graph *g, struct gs_err *err)
{
    uint32_t labelled;
    int rc = choose_labelled(t, &labelled, err) < 0 ? -1 : allocate(t, g, err);

    g->types->n_types = t->n_types;
    g->types->labelled_type = GS_NO_TYPE;
    for (uint32_t i = 0; rc == 0 && i < t->n_types; i++) {
        struct gs_graph part = { 0 };

        memcpy(g->types->types[i].name, t->types[i]->name, GS_TYPE_NAME_SIZE);
        if ((rc = finish_type(t->types[i], i == labelled, i == labelled && !gs_typed_links(t),
                              &part, err)) == 0)
            rc = append_type(g, i, &part, err);
        if (rc == 0)
            rc = gs_dict_merge(&g->schemas, &part.schemas, err);
        gs_graph_free(&part);
    }
    return rc;
}

/* Give original ids to the pairs that start items of this size, and mark their nodes. */
static int renumber(struct gs_spool *items, size_t size, const struct gs_relation_input *r,
                    const struct gs_graph *g, uint64_t *used, struct gs_err *err)
{
    const uint32_t firsts[] = { g->types->types[r->listed.relation.source].first,
                                g->types->types[r->listed.relation.destination].first };
    uint32_t block[6 * 1024];

    for (uint64_t at = 0; at < items->size; at += sizeof block) {
        const size_t bytes = gs_min(sizeof block, items->size - at);

        if (gs_spool_get(items, at, block, bytes, err) < 0)
            return -1;
        for (uint32_t *ends = block; ends < block + bytes / sizeof *block;
             ends += size / sizeof *block)
            for (int side = 0; side < 2; side++) {
                const uint32_t *numbers = r->ends[side]->b->numbers;

                gs_bit_set(used, ends[side] =
                                     firsts[side] + (numbers ? numbers[ends[side]] : ends[side]));
            }
        if (gs_spool_set(items, at, block, bytes, err) < 0)
            return -1;
    }
    return 0;
}

/* Ids of another kind than the edges' make nodes of their own. */
static int check_labels_meet_edges(const struct gs_graph *g, const uint64_t *used,
                                   struct gs_err *err)
{
    for (uint32_t v = 0; v < g->nodes; v++)
        if (g->labels[v] != GS_UNLABELLED && gs_bit(used, v))
            return 0;
    return gs_fail(
        err, "no id in the labels of %s occurs in the edges; see --id-column and --edge-columns",
        g->types->types[g->types->labelled_type].name);
}

static int take_relations(struct gs_typed_builder *t, struct gs_graph *g,
                          struct gs_listed_relation *listed, struct gs_err *err)
{
    uint64_t *used = gs_zalloc(gs_bit_words(g->nodes), sizeof *used, err);
    int rc = used ? 0 : -1;

    for (uint32_t i = 0; rc == 0 && i < t->n_relations; i++) {
        struct gs_relation_input *r = t->relations[i];

        r->listed.relation.source = number_of(t, r->ends[0]);
        r->listed.relation.destination = number_of(t, r->ends[1]);
        rc = renumber(&r->listed.rows, sizeof(struct gs_edge_row), r, g, used, err);
        listed[i] = r->listed;
        r->listed.rows = (struct gs_spool){ 0 };
        for (enum gs_split set = GS_VALID; rc == 0 && r->listed.holds_links && set < GS_SPLITS;
             set++) {
            rc = renumber(&r->negatives[set], sizeof(struct gs_edge), r, g, used, err);
            g->types->sets[set].negatives = r->negatives[set].size / sizeof(struct gs_edge);
            g->types->sets[set].per_link = r->negatives_per_link[set];
            g->held_out[set][GS_LINK_NEGATIVES] = r->negatives[set];
            r->negatives[set] = (struct gs_spool){ 0 };
        }
    }
    if (rc == 0 && g->classes > 0 && !t->types[g->types->labelled_type]->b->node_file)
        rc = check_labels_meet_edges(g, used, err);
    free(used);
    return rc;
}

/* Links that have times are split by them, since training on the future is a leak. */
static int plan_links(struct gs_link_plan *plan, const struct gs_typed_builder *t,
                      struct gs_err *err)
{
    const struct gs_pack_graph_params *p = t->plain->p;
    const struct gs_relation_input *r = gs_typed_links(t);
    const char *ratio = p->split_ratio ? p->split_ratio : LINK_RATIO;

    *plan = (struct gs_link_plan){ .method = GS_GIVEN_LINKS, .seed = p->seed };
    if (!r || r->has_sets)
        return 0;
    if (p->split_by == GS_SPLIT_BY_TIME && !r->listed.relation.timed)
        return gs_fail(err, "--split-by time: %s has no times; see --time-column",
                       r->listed.relation.name);
    plan->method = r->listed.relation.timed && p->split_by != GS_SPLIT_AT_RANDOM ? GS_LINKS_BY_TIME
                                                                                 : GS_RANDOM_LINKS;
    if (plan->method == GS_LINKS_BY_TIME)
        gs_builder_note(t->plain, "links split %s by time", ratio);
    else
        gs_builder_note(t->plain, "links split %s at random with seed %" PRIu64, ratio, p->seed);
    return gs_split_parse(ratio, plan->ratios, err);
}

static int connect(struct gs_typed_builder *t, struct gs_graph *g, struct gs_edge_counts *changes,
                   struct gs_err *err)
{
    struct gs_listed_relation *listed = gs_zalloc(t->n_relations, sizeof *listed, err);
    struct gs_link_plan plan;
    const bool failed = !listed || plan_links(&plan, t, err) < 0 ||
                        take_relations(t, g, listed, err) < 0 ||
                        gs_graph_relate(g, listed, t->n_relations, &plan, changes, err) < 0 ||
                        (plan.method == GS_RANDOM_LINKS && gs_graph_mark_drawn(g, err) < 0);

    for (uint32_t i = 0; listed && i < t->n_relations; i++)
        gs_spool_free(&listed[i].rows);
    free(listed);
    if (failed || !g->node_times || gs_typed_links(t))
        return failed ? -1 : 0;
    gs_set_times_clear(g->types);
    for (uint32_t v = 0; v < g->nodes; v++)
        gs_set_times_add(g->types, g->split[v], g->node_times[v]);
    gs_set_times_finish(g->types);
    return 0;
}

static int add_schemas(struct gs_typed_builder *t, struct gs_graph *g, struct gs_err *err)
{
    int rc = 0;

    for (uint32_t i = 0; rc == 0 && i < t->n_types; i++) {
        char key[sizeof GS_SCHEMA_KEY + GS_TYPE_NAME_SIZE], *schema = NULL;

        snprintf(key, sizeof key, GS_SCHEMA_KEY ".%s", t->types[i]->name);
        rc = gs_builder_finish_schema(t->types[i]->b, g, i, t->n_types == 1 ? &g->schema : &schema,
                                      err);
        if (rc == 0 && schema)
            rc = gs_dict_set(&g->schemas, err, key, "%s", schema);
        free(schema);
    }
    return rc;
}

int gs_typed_finish(struct gs_typed_builder *t, struct gs_graph *g, struct gs_edge_counts *changes,
                    struct gs_err *err)
{
    struct gs_builder *plain = t->plain;

    *g = (struct gs_graph){ .directed = plain->p->directed };
    qsort(t->types, t->n_types, sizeof(struct gs_type_input *), compare_names);
    if (plain->relation &&
        gs_builder_visit_edges(plain, add_plain_edges, plain->relation, false, err) < 0)
        return -1;
    gs_spool_free(&plain->edges);
    if (!(g->types = gs_zalloc(1, sizeof *g->types, err)) || check_columns_found(t, err) < 0 ||
        join_types(t, g, err) < 0 || connect(t, g, changes, err) < 0 || add_schemas(t, g, err) < 0)
        return -1;
    if (gs_graph_types_are_plain(g->types)) {
        free(g->types);
        g->types = NULL;
    }
    return 0;
}

static void report_sets(const struct gs_graph *g, const struct gs_graph_types *types)
{
    uint64_t sizes[GS_SPLITS] = { 0 };
    char what[GS_TRIPLE_NAME_SIZE + 64];

    for (uint32_t v = 0; v < g->nodes; v++)
        sizes[g->split[v]]++;
    if (types->link_relation != GS_NO_TYPE) {
        snprintf(what, sizeof what, "links of %s",
                 gs_relation_triple((char[GS_TRIPLE_NAME_SIZE]){ 0 }, types,
                                    &types->relations[types->link_relation]));
        for (enum gs_split set = GS_TRAIN; set < GS_SPLITS; set++)
            sizes[set] = types->sets[set].links;
    } else if (g->classes > 0) {
        snprintf(what, sizeof what, "%" PRIu32 " %s of %s", g->classes,
                 g->regression ? "targets" : "classes", types->types[types->labelled_type].name);
    } else {
        gs_note("no labels and no held-out links (see --label-column and --link-split)");
        return;
    }
    gs_note("%s; %" PRIu64 " train, %" PRIu64 " valid, %" PRIu64 " test", what, sizes[GS_TRAIN],
            sizes[GS_VALID], sizes[GS_TEST]);
}

void gs_typed_report(const struct gs_typed_builder *t, const struct gs_graph *g,
                     const struct gs_edge_counts *changes)
{
    const struct gs_graph_types *types = g->types;
    char triple[GS_TRIPLE_NAME_SIZE];
    struct gs_graph_types plain;
    uint64_t rows = 0, skipped = 0;

    if (!types) {
        gs_graph_types_init(&plain, g->nodes, g->width, g->offsets[g->nodes], g->directed,
                            g->classes > 0);
        types = &plain;
    }
    for (uint32_t i = 0; i < types->n_types; i++) {
        const struct gs_builder *b = t->types[i]->b;

        gs_note("%s: %" PRIu32 " nodes, %" PRIu32 " features%s", types->types[i].name,
                types->types[i].count, types->types[i].width, b == t->plain ? "" : b->notes);
        skipped += b->skipped;
    }
    for (const struct gs_relation *r = types->relations; r < types->relations + types->n_relations;
         r++)
        gs_note("%s: %" PRIu64 " edges%s%s", gs_relation_triple(triple, types, r), r->edges,
                r->weighted ? ", weighted" : "", r->timed ? ", timed" : "");
    report_sets(g, types);
    for (uint32_t i = 0; i < t->n_relations; i++)
        for (int set = 0; set < GS_SPLITS; set++)
            rows += t->relations[i]->rows[set];
    gs_note("%" PRIu64 " edges read, %s%" PRIu64 " duplicates merged, %" PRIu64
            " self-loops dropped; %" PRIu64 " rows skipped%s",
            rows, g->directed ? "" : "reverses added, ", changes->merged, changes->loops, skipped,
            t->plain->notes);
}
