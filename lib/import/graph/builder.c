#include "import/graph/builder.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/bits.h"
#include "base/memory_limit.h"
#include "base/text.h"

void gs_builder_note(struct gs_builder *b, const char *fmt, ...)
{
    char text[sizeof b->notes];
    va_list args;

    va_start(args, fmt);
    vsnprintf(text, sizeof text, fmt, args);
    va_end(args);
    gs_catf(b->notes, sizeof b->notes, "; %.250s", text);
}

int gs_builder_edge(struct gs_builder *b, uint32_t source, uint32_t target, struct gs_err *err)
{
    b->n_edges++;
    return gs_spool_put(&b->edges, &(struct gs_edge){ source, target }, sizeof(struct gs_edge),
                        err);
}

int gs_builder_visit_edges(struct gs_builder *b, gs_edge_visitor *visit, void *context,
                           bool changes, struct gs_err *err)
{
    struct gs_edge block[1 << 13];

    for (uint64_t at = 0; at < b->edges.size; at += sizeof block) {
        const size_t size = gs_min(sizeof block, b->edges.size - at);

        if (gs_spool_get(&b->edges, at, block, size, err) < 0 ||
            visit(block, size / sizeof *block, context, err) < 0 ||
            (changes && gs_spool_set(&b->edges, at, block, size, err) < 0))
            return -1;
    }
    return 0;
}

int gs_builder_mark_ends(struct gs_builder *b, uint64_t *bits[2], struct gs_err *err)
{
    struct gs_window edges = gs_window_init(b->edges, 0);
    const uint64_t count = b->edges.size / sizeof(struct gs_edge);
    uint64_t i = 0;

    for (const struct gs_edge *e; i < count && (e = gs_window_item(&edges, struct gs_edge, i, err));
         i++) {
        gs_bit_set(bits[0], e->source);
        gs_bit_set(bits[1], e->target);
    }
    gs_window_free(&edges);
    return i < count ? -1 : 0;
}

int gs_builder_time(struct gs_builder *b, uint32_t node, int64_t time, struct gs_err *err)
{
    if (gs_grow(&b->times, node + (size_t)1, err) < 0)
        return -1;
    while (b->n_times <= node)
        b->times.at[b->n_times++] = GS_NO_TIME;
    b->times.at[node] = time;
    return 0;
}

int gs_builder_close_nodes(struct gs_builder *b, const char *file, struct gs_err *err)
{
    if (b->nodes.count == 0)
        return gs_fail(err, "%s: has no rows", file);
    b->nodes.state = GS_IDS_CLOSED;
    return (b->node_file = gs_strdup(file, err)) ? 0 : -1;
}

/* Whether the ids are row numbers, but not those of their own rows. */
static bool are_shuffled_rows(const struct gs_ids *nodes)
{
    bool ascending = true;
    uint64_t id, previous = 0;

    for (uint32_t v = 0; v < nodes->names.count; v++, previous = id) {
        if (!gs_field_digits(gs_field(gs_name(&nodes->names, v)), &id) || id > nodes->count)
            return false;
        ascending = ascending && id >= previous;
    }
    return !ascending;
}

int gs_builder_rows(struct gs_builder *b, uint64_t rows, const char *file, struct gs_err *err)
{
    if (!b->node_file && b->nodes.count > 0)
        return gs_fail(
            err, "%s: has a row per node, but no file gives the nodes an order; list ids", file);
    if (rows == 0 || rows > GS_MAX_NODES)
        return gs_fail(err, "%s: %" PRIu64 " nodes; a graph has from 1 to %d", file, rows,
                       GS_MAX_NODES);
    if (b->nodes.state == GS_IDS_OPEN) {
        /* A small file may declare more nodes than fit in memory. */
        if (gs_expect_memory(24 * (double)rows, err) < 0)
            return gs_fail_at(err, "%s: %" PRIu64 " nodes", file, rows);
        b->nodes.state = GS_IDS_ROWS;
        b->nodes.count = (uint32_t)rows;
        b->nodes.first = b->p->first_id;
        return (b->node_file = gs_strdup(file, err)) ? 0 : -1;
    }
    if (rows != b->nodes.count)
        return gs_fail(err, "%s: %" PRIu64 " rows for the %" PRIu32 " nodes of %s%s", file, rows,
                       b->nodes.count, b->node_file,
                       b->by_position ? "" : "; add a column of ids, or see --header");
    if (are_shuffled_rows(&b->nodes))
        return gs_fail(err, "%s: has no ids, and may follow the rows of %s or its ids; add ids",
                       file, b->node_file);
    return 0;
}

/* "1.23457E+11" or "1e+05". As names, they would merge nodes or split one in two. */
static bool may_be_rounded(struct gs_field id)
{
    int64_t integer;

    return id.length > 1 && memchr(id.text + 1, '+', id.length - 1) && gs_field_is_number(id) &&
           !gs_field_integer(id, &integer);
}

int gs_builder_node(struct gs_builder *b, struct gs_field id, uint32_t *node, struct gs_err *err)
{
    const struct gs_ids *nodes = &b->nodes;
    const uint32_t known = nodes->count;

    if (id.length == 0)
        return gs_fail(err, "a node id is missing");
    if (gs_ids_text(&b->nodes, id, node, err) < 0)
        return -1;
    if (*node == known && may_be_rounded(id))
        return gs_fail(err, "the id '%.*s' %s", GS_SHOW(id),
                       memchr(id.text, 'E', id.length)
                           ? "was rounded by a spreadsheet; save ids as text"
                           : "may be rounded; write ids in full (%d, or R's scipen=99)");
    if (*node != GS_NO_NAME)
        return 0;
    if (nodes->state == GS_IDS_CLOSED)
        return gs_fail(err, "node '%.*s' has no row in %s%s", GS_SHOW(id),
                       b->node_file ? b->node_file : "the edges or labels",
                       gs_ids_mix_accents(nodes, id) ? "; " GS_MIXED_ACCENTS
                       : b->guessed_ids              ? "; if that has no ids, give --id-column none"
                                                     : "");
    return gs_fail(err,
                   "node '%.*s' has no row in %s, which holds nodes %" PRIu32 " to %" PRIu64 "%s",
                   GS_SHOW(id), b->node_file, nodes->first, (uint64_t)nodes->first + known - 1,
                   b->by_position ? "" : "; see --id-column and --first-id");
}

int gs_builder_node_in(struct gs_builder *b, const struct gs_table *t, size_t column,
                       uint32_t *node, struct gs_err *err)
{
    const struct gs_field id = gs_table_field(t, column);
    const uint32_t known = b->nodes.count;

    if (gs_builder_node(b, id, node, err) == 0) {
        /* Among names, "Nan" may be somebody's. */
        if (*node == known && gs_field_is_missing(id) && !gs_table_is_text(t, column))
            return gs_table_fail(t, err, "a node id is missing ('%.*s')", GS_SHOW(id));
        return 0;
    }
    if (t->header.count == 0 && t->rows.line == t->skipped + 1 && !b->by_position)
        gs_err_prefix(err, "if this is a header, give --header; if not");
    return gs_table_blame(t, err);
}

int gs_builder_add_to_set(struct gs_builder *b, uint32_t node, enum gs_split set,
                          struct gs_err *err)
{
    char number[GS_NUMBER_SIZE];

    if (!b->split && !(b->split = gs_zalloc(b->nodes.count, sizeof *b->split, err)))
        return -1;
    const enum gs_split earlier = b->split[node];
    const char *quote = b->nodes.state == GS_IDS_ROWS ? "" : "'";

    b->skipped += earlier == set && set != GS_UNSPLIT;
    b->split[node] = (uint8_t)set;
    if (earlier == GS_UNSPLIT || earlier == set)
        return 0;
    snprintf(number, sizeof number, "%" PRIu64, (uint64_t)node + b->nodes.first);
    return gs_fail(err, "node %s%.200s%s is in both the %s and the %s set, which must not overlap",
                   quote, *quote ? gs_name(&b->nodes.names, node) : number, quote,
                   gs_split_name(earlier), gs_split_name(set));
}

int gs_builder_row_set(struct gs_builder *b, uint32_t node, enum gs_split set, struct gs_err *err)
{
    if (gs_grow(&b->row_sets, node + (size_t)1, err) < 0)
        return -1;
    while (b->n_row_sets <= node)
        b->row_sets.at[b->n_row_sets++] = GS_UNSPLIT;
    b->row_sets.at[node] = (uint8_t)set;
    return 0;
}

void gs_builder_free(struct gs_builder *b)
{
    gs_ids_free(&b->nodes);
    gs_ids_free(&b->classes);
    gs_names_free(&b->node_names);
    gs_names_free(&b->class_names);
    gs_feature_rows_free(&b->features);
    gs_feature_coder_free(&b->coder);
    gs_names_free(&b->targets.names);
    gs_spool_free(&b->edges);
    GS_FREE(b->parts, b->node_file, b->schema, b->row_sets.at, b->targets.values.at, b->labels.at,
            b->targets.members.at, b->split, b->times.at, b->numbers);
}
