#include "import/graph/labels.h"

#include <inttypes.h>
#include <math.h>

#include "base/message.h"
#include "import/columns/targets.h"

/* In a graph with targets, the builder's `labels` hold these states. */
enum { LABELLED, UNLABELLED };

static int grow_labels(struct gs_builder *b, uint32_t node, struct gs_err *err)
{
    if (gs_grow(&b->labels, node + (size_t)1, err) < 0)
        return -1;
    while (b->n_labels <= node)
        b->labels.at[b->n_labels++] = GS_NO_NAME;
    return 0;
}

static int find_class(struct gs_builder *b, struct gs_field name, uint32_t *class,
                      struct gs_err *err)
{
    const uint32_t known = b->classes.count;

    if (gs_ids_text(&b->classes, name, class, err) < 0)
        return -1;
    return *class == known ? gs_check_class(name, err) : 0;
}

static bool means_unlabelled(const struct gs_builder *b, struct gs_field field)
{
    return field.length == 0 ||
           gs_field_among(field, b->p->unlabelled ? b->p->unlabelled : GS_UNLABELLED_WORDS);
}

static int set_state(struct gs_builder *b, uint32_t node, uint32_t state, struct gs_err *err)
{
    if (grow_labels(b, node, err) < 0)
        return -1;
    if (b->labels.at[node] != GS_NO_NAME && b->labels.at[node] != state)
        return gs_fail(err, "a node's labels are partly missing; give all of them or none, or "
                            "see --unlabelled");
    b->labels.at[node] = state;
    return 0;
}

/* A node's targets are NaN until they are read. */
static int set_target(struct gs_builder *b, uint32_t node, uint32_t column, float value,
                      struct gs_err *err)
{
    struct gs_staged_targets *m = &b->targets;
    const size_t end = (node + (size_t)1) * m->width;

    if (gs_grow(&m->values, end, err) < 0)
        return -1;
    for (size_t i = b->n_labels * (size_t)m->width; i < end; i++)
        m->values.at[i] = NAN;
    m->values.at[end - m->width + column] = value;
    return set_state(b, node, LABELLED, err);
}

int gs_builder_flag(struct gs_builder *b, uint32_t node, uint32_t class, bool set,
                    struct gs_err *err)
{
    struct gs_staged_targets *m = &b->targets;

    if (b->p->columns.regression)
        return set_target(b, node, class, set, err);
    if (set_state(b, node, LABELLED, err) < 0 || gs_grow(&m->members, m->count + 1, err) < 0)
        return -1;
    if (set)
        m->members.at[m->count++] = (struct gs_member){ node, class };
    return 0;
}

/* `t` is NULL if the cell is an array's. */
static int read_cell(struct gs_builder *b, uint32_t node, uint32_t column, const struct gs_table *t,
                     struct gs_field cell, struct gs_err *err)
{
    float value = NAN;
    bool set;

    if (b->p->columns.regression)
        return !(b->p->unlabelled && means_unlabelled(b, cell)) &&
                       gs_parse_target(t, cell, &value, err) < 0
                   ? -1
                   : set_target(b, node, column, value, err);
    if (gs_parse_flag(cell, &set))
        return gs_builder_flag(b, node, column, set, err);
    if (means_unlabelled(b, cell))
        return set_state(b, node, UNLABELLED, err);
    return gs_fail(err, "'%.*s' in a matrix of labels, which holds 0 and 1 or false and true",
                   GS_SHOW(cell));
}

int gs_builder_label_width(struct gs_builder *b, uint64_t classes, const char *file,
                           struct gs_err *err)
{
    if (classes == 0 || classes > GS_MAX_WIDTH)
        return gs_fail(err, "%s: %" PRIu64 " classes; a matrix of labels has from 1 to %d", file,
                       classes, GS_MAX_WIDTH);
    b->targets.width = (uint32_t)classes;
    return 0;
}

int gs_builder_label_row(struct gs_builder *b, uint32_t node, const struct gs_roles *r,
                         struct gs_err *err)
{
    if (node < b->n_labels && b->labels.at[node] != GS_NO_NAME)
        return gs_fail(err, "a second row for one node in a matrix of labels; see --id-column "
                            "and --label-column");
    for (uint32_t c = 0; c < b->targets.width; c++)
        if (read_cell(b, node, c, r->table, gs_table_field(r->table, r->labels[c]), err) < 0)
            return gs_fail_at(err, "column %zu%s", r->labels[c] + 1,
                              b->by_position ? "" : " (see --label-column and --header)");
    return 0;
}

int gs_builder_label_value(struct gs_builder *b, uint32_t node, uint32_t column, float value,
                           struct gs_err *err)
{
    if (b->p->columns.regression && !isinf(value))
        return set_target(b, node, column, value, err);
    if (isnan(value))
        return set_state(b, node, UNLABELLED, err);
    if (value == 0 || value == 1)
        return gs_builder_flag(b, node, column, value == 1, err);
    return gs_fail(err,
                   isinf(value) ? "the label %g is not finite"
                                : "%g in a list of flags, which are 0 and 1; see --regression",
                   value);
}

int gs_builder_label_vector(struct gs_builder *b, uint32_t node, struct gs_field cell,
                            struct gs_err *err)
{
    const uint32_t width = b->targets.width;

    if (gs_field_is_missing(cell))
        return 0;
    float *values = gs_alloc(width, sizeof *values, err);
    int rc =
        !values ? -1
        : gs_field_vector(cell, values, width) == width
            ? 0
            : gs_fail(err, "the label is not a list of %" PRIu32 " numbers, as others are", width);

    for (uint32_t c = 0; rc == 0 && c < width; c++)
        rc = gs_builder_label_value(b, node, c, values[c], err);
    free(values);
    return rc;
}

int gs_builder_label_array(struct gs_builder *b, struct gs_npy *a, struct gs_err *err)
{
    const uint64_t rows = a->shape[0], columns = a->shape[1];
    struct gs_field cell;

    if (gs_builder_rows(b, rows, a->name, err) < 0 ||
        gs_builder_label_width(b, columns, a->name, err) < 0)
        return -1;
    for (uint64_t i = 0; i < a->count; i++) {
        const uint32_t node = (uint32_t)(a->fortran ? i % rows : i / columns),
                       class = (uint32_t)(a->fortran ? i / rows : i % columns);

        if (gs_npy_text(a, &cell, err) < 0)
            return -1;
        if (read_cell(b, node, class, NULL, cell, err) < 0)
            return gs_fail_at(err, "%s: row %" PRIu32 " (from 0)", a->name, node);
    }
    return 0;
}

/* The members from `first` on are those of the list so far. */
static int add_class(struct gs_builder *b, uint32_t node, struct gs_field name, uint64_t first,
                     struct gs_err *err)
{
    uint32_t class;

    if (means_unlabelled(b, name))
        return gs_fail(err, "a list of classes is partly missing ('%.*s'); see --unlabelled",
                       GS_SHOW(name));
    if (find_class(b, name, &class, err) < 0)
        return -1;
    for (uint64_t i = first; i < b->targets.count; i++)
        if (b->targets.members.at[i].class == class)
            return gs_fail(err, "a list has the class '%.*s' twice; flags need a column each",
                           GS_SHOW(name));
    return gs_builder_flag(b, node, class, true, err);
}

static int add_class_list(struct gs_builder *b, uint32_t node, struct gs_field list,
                          struct gs_err *err)
{
    struct gs_staged_targets *m = &b->targets;
    const uint64_t first = m->count;
    struct gs_field name;
    int rc;

    if (means_unlabelled(b, list)) {
        if (list.length > 0 && !m->noted)
            gs_builder_note(b, "'%.*s' means unlabelled", GS_SHOW(list));
        m->noted |= list.length > 0;
        return set_state(b, node, UNLABELLED, err);
    }
    if (set_state(b, node, LABELLED, err) < 0)
        return -1;
    while ((rc = gs_class_list_next(&list, &m->separator, &name, err)) > 0)
        if (add_class(b, node, name, first, err) < 0)
            return -1;
    return rc;
}

int gs_builder_label(struct gs_builder *b, uint32_t node, struct gs_field label, struct gs_err *err)
{
    uint32_t number;

    if (b->p->columns.regression) {
        b->targets.width = 1;
        return read_cell(b, node, 0, NULL, label, err);
    }
    if (b->p->columns.multi_label)
        return add_class_list(b, node, label, err);
    if (find_class(b, label, &number, err) < 0 || grow_labels(b, node, err) < 0)
        return -1;
    if (b->labels.at[node] != GS_NO_NAME && b->labels.at[node] != number)
        return gs_fail(err,
                       "a second label, '%.*s', for a node that has '%s'; each has one class "
                       "without --multi-label",
                       GS_SHOW(label), gs_name(&b->classes.names, b->labels.at[node]));
    b->skipped += b->labels.at[node] == number;
    b->labels.at[node] = number;
    return 0;
}

bool gs_builder_first_class_recurs(const struct gs_builder *b)
{
    const struct gs_member *members = b->targets.members.at;

    for (uint64_t i = 0; i < b->targets.count && members[i].node == 0; i++)
        for (uint64_t j = i + 1; j < b->targets.count; j++)
            if (members[j].node != 0 && members[j].class == members[i].class)
                return true;
    for (uint32_t v = 1; !b->p->columns.multi_label && v < b->n_labels; v++)
        if (b->labels.at[v] == b->labels.at[0])
            return true;
    return false;
}

/* Labels that were meant otherwise tend to show in the number of classes per node. */
static int check_memberships(struct gs_builder *b, const struct gs_graph *g, struct gs_err *err)
{
    uint32_t most = 0, classless = 0, flags = 0;
    bool set;

    for (uint64_t v = 0; v < g->nodes; v++) {
        uint32_t held = 0;

        for (uint32_t c = 0; c < g->classes; c++)
            held += g->targets[v * g->classes + c];
        most = (uint32_t)gs_max(most, held);
        classless += held == 0 && g->labels[v] != GS_UNLABELLED;
    }
    for (uint32_t c = 0; c < b->classes.count; c++)
        flags += gs_parse_flag(gs_field(gs_name(&b->classes.names, c)), &set);
    if (most < 2 && flags == g->classes)
        return gs_fail(err, "the labels are one column of 0 and 1; name more with --label-column, "
                            "or leave out --multi-label");
    if (most < 2)
        gs_warn("the graph is multi-label, but no node has more than one class");
    if (classless)
        gs_builder_note(b, "labelled nodes in no class: %" PRIu32, classless);
    return 0;
}

/* A node that lacks one of its targets is unlabelled. */
static void place_values(struct gs_builder *b, struct gs_graph *g)
{
    uint32_t partly = 0;

    for (uint32_t v = 0; v < gs_min(b->n_labels, g->nodes); v++) {
        const float *values = b->targets.values.at + (size_t)v * g->classes;
        uint32_t gaps = 0;

        for (uint32_t c = 0; c < g->classes; c++)
            gaps += isnan(values[c]) != 0;
        if (gaps == 0)
            memcpy(g->real_targets + (size_t)v * g->classes, values, g->classes * sizeof *values);
        g->labels[v] = gaps ? GS_UNLABELLED : 0;
        partly += gaps > 0 && gaps < g->classes;
    }
    if (partly)
        gs_warn("nodes that lack some of their targets, and count as unlabelled: %" PRIu32, partly);
}

static int finish_targets(struct gs_builder *b, struct gs_graph *g, struct gs_err *err)
{
    struct gs_staged_targets *m = &b->targets;
    uint32_t *numbers = NULL; /* a matrix keeps the order of its columns */
    int rc = -1;

    g->classes = m->width ? m->width : b->classes.count;
    if (g->classes == 0)
        return gs_fail(err, "%s: found no labels; see --labels and --label-column",
                       g->regression ? "--regression" : "--multi-label");
    if (g->classes > GS_MAX_WIDTH)
        return gs_fail(err, "more than %d classes", GS_MAX_WIDTH);
    if (m->width && b->class_names.count && b->class_names.count != m->width)
        return gs_fail(err, "%s: %" PRIu32 " class_names for %" PRIu32 " columns of labels",
                       b->node_file, b->class_names.count, m->width);
    g->class_names = m->names;
    m->names = (struct gs_names){ 0 };
    if ((!m->width && !(numbers = gs_ids_sort(&b->classes, NULL, &g->class_names, err))) ||
        !(g->labels = gs_alloc(g->nodes, sizeof *g->labels, err)) ||
        !(g->targets = gs_zalloc(g->nodes, gs_graph_target_size(g), err)))
        goto done;
    for (uint32_t v = 0; v < g->nodes; v++)
        g->labels[v] = v < b->n_labels && b->labels.at[v] == LABELLED ? 0 : GS_UNLABELLED;
    for (uint64_t i = 0; i < m->count; i++) {
        const uint64_t node = m->members.at[i].node, class = m->members.at[i].class;

        g->targets[node * g->classes + (numbers ? numbers[class] : class)] = 1;
    }
    if (g->regression)
        place_values(b, g);
    rc = g->regression ? 0 : check_memberships(b, g, err);
done:
    free(numbers);
    return rc;
}

/* Flag the labels that stand for no class, and count the others. */
static uint32_t flag_unlabelled(struct gs_builder *b, bool *omit)
{
    const struct gs_names *names = &b->classes.names;
    uint32_t classes = 0, minus = gs_names_find(names, "-1", 2);

    for (uint32_t c = 0; c < names->count; c++) {
        omit[c] = means_unlabelled(b, gs_field(gs_name(names, c)));
        classes += !omit[c];
    }
    /* Beside 1 alone, -1 is the other class. */
    if (!b->p->unlabelled && classes == 1 && minus != GS_NO_NAME &&
        gs_names_find(names, "1", 1) != GS_NO_NAME) {
        omit[minus] = false;
        classes++;
    }
    for (uint32_t c = 0; c < names->count; c++)
        if (omit[c] && *gs_name(names, c))
            gs_builder_note(b, "'%s' means unlabelled", gs_name(names, c));
    return classes;
}

/* Where the format lists names for the labels 0, 1, 2, ..., use those. */
static int name_classes(const struct gs_builder *b, struct gs_graph *g, struct gs_err *err)
{
    struct gs_names labels = g->class_names;
    int rc = 0;

    g->class_names = (struct gs_names){ 0 };
    for (uint32_t c = 0; rc == 0 && c < g->classes; c++) {
        uint64_t label = c;
        const char *name = labels.count ? gs_name(&labels, c) : "";

        if ((!labels.count || gs_field_digits(gs_field(name), &label)) &&
            label < b->class_names.count)
            name = gs_name(&b->class_names, (uint32_t)label);
        else if (!labels.count || gs_field_digits(gs_field(name), &label))
            rc = gs_fail(err, "%s: the label %" PRIu64 " has no name; class_names count from 0",
                         b->node_file, label);
        if (rc == 0)
            rc = gs_names_put(&g->class_names, name, err);
    }
    gs_names_free(&labels);
    return rc;
}

static int sort_classes(struct gs_builder *b, struct gs_graph *g, struct gs_err *err)
{
    bool *omit = gs_alloc(b->classes.count, sizeof *omit, err);
    uint32_t *numbers = NULL;
    int rc = -1;

    if (!omit || !(g->labels = gs_alloc(g->nodes, sizeof *g->labels, err)))
        goto done;
    g->classes = flag_unlabelled(b, omit);
    if (!(numbers = gs_ids_sort(&b->classes, omit, &g->class_names, err)))
        goto done;
    for (uint32_t v = 0; v < g->nodes; v++) {
        uint32_t label = v < b->n_labels ? b->labels.at[v] : GS_NO_NAME;

        g->labels[v] = label == GS_NO_NAME || omit[label] ? GS_UNLABELLED : (int32_t)numbers[label];
    }
    rc = 0;
done:
    free(numbers);
    free(omit);
    return rc;
}

int gs_builder_finish_labels(struct gs_builder *b, struct gs_graph *g, struct gs_err *err)
{
    if ((gs_wants_targets(&b->p->columns) ? finish_targets(b, g, err) : sort_classes(b, g, err)) <
            0 ||
        (b->class_names.count && name_classes(b, g, err) < 0))
        return -1;
    gs_warn_of_class_lists(&b->classes.names);
    return 0;
}
