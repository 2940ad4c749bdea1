#include "import/graph/formats/distdgl_data.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "import/graph/labels.h"
#include "io/column_names.h"

enum { MAX_FEATURE_TENSORS = 64 };

/* The tensors of one type or relation in a file. */
struct owned {
    const struct gs_dgl_file *file;
    const char *owner;
    uint64_t rows;
};

/* The name of tensor i without its owner, or NULL if it is another's. */
static const char *own_name(const struct owned *o, uint32_t i)
{
    const char *name = gs_name(&o->file->data.names, i);
    const size_t length = strlen(o->owner);

    return strncmp(name, o->owner, length) == 0 && name[length] == '/' ? name + length + 1 : NULL;
}

/* The tensor with the earliest of these comma-separated names, which may be NULL; or NULL. */
static const struct gs_dgl_tensor *find(const struct owned *o, const char *names)
{
    for (size_t length; names && *names; names += length + (names[length] == ',')) {
        length = strcspn(names, ",");
        for (uint32_t i = 0; i < o->file->data.names.count; i++)
            if (own_name(o, i) && strncmp(own_name(o, i), names, length) == 0 &&
                !own_name(o, i)[length])
                return &o->file->data.tensors.at[i];
    }
    return NULL;
}

static const char *name_of(const struct owned *o, const struct gs_dgl_tensor *t)
{
    return gs_name(&o->file->data.names, (uint32_t)(t - o->file->data.tensors.at));
}

/* A width of 0 allows any. */
static int check(const struct owned *o, const struct gs_dgl_tensor *t, uint64_t width,
                 struct gs_err *err)
{
    if (t && (t->type == GS_DGL_OTHER || t->rows != o->rows || t->width == 0 ||
              t->width > GS_MAX_WIDTH || (width && t->width != width)))
        return gs_fail(err, "%s: '%s' is not %" PRIu64 " rows of %s", o->file->name, name_of(o, t),
                       o->rows, width == 1 ? "one number" : "numbers");
    return 0;
}

static int find_masks(const struct gs_dgl_tensor *masks[GS_SPLITS], const struct owned *o,
                      struct gs_err *err)
{
    static const char *const names[GS_SPLITS] = { NULL, "train_mask", "val_mask,valid_mask",
                                                  "test_mask" };

    for (enum gs_split set = 0; set < GS_SPLITS; set++)
        if (check(o, masks[set] = find(o, names[set]), 1, err) < 0)
            return -1;
    return 0;
}

static int set_of(enum gs_split *found, const struct gs_dgl_tensor *const masks[GS_SPLITS],
                  uint64_t row, struct gs_err *err)
{
    *found = GS_UNSPLIT;
    for (enum gs_split set = GS_TRAIN; set < GS_SPLITS; set++) {
        if (!masks[set] || gs_dgl_real(masks[set], row) == 0)
            continue;
        if (*found != GS_UNSPLIT)
            return gs_fail(err, "the masks of the %s and the %s set overlap", gs_split_name(*found),
                           gs_split_name(set));
        *found = set;
    }
    return 0;
}

static int time_of(int64_t *time, const struct gs_dgl_tensor *times, uint64_t row,
                   struct gs_err *err)
{
    const double value = gs_dgl_real(times, row);

    if (!gs_dgl_has_integers(times) && !(fabs(value) < 0x1p62 && value == floor(value)))
        return gs_fail(err, "the time %g is not a whole number", value);
    *time = gs_dgl_has_integers(times) ? gs_dgl_integer(times, row) : (int64_t)value;
    return 0;
}

struct node_data {
    struct owned owned;
    const struct gs_dgl_tensor *ids, *labels, *times, *masks[GS_SPLITS],
        *features[MAX_FEATURE_TENSORS];
    uint32_t n_features;
    uint64_t width;
};

static bool is_used(const struct node_data *n, const struct gs_dgl_tensor *t)
{
    bool used = t == n->ids || t == n->labels || t == n->times;

    for (enum gs_split set = GS_TRAIN; set < GS_SPLITS; set++)
        used |= t == n->masks[set];
    for (uint32_t i = 0; i < n->n_features; i++)
        used |= t == n->features[i];
    return used;
}

static int add_feature(struct node_data *n, const struct gs_dgl_tensor *t, struct gs_err *err)
{
    if (n->n_features == MAX_FEATURE_TENSORS)
        return gs_fail(err, "%s: more than %d tensors of features; see --feature-columns",
                       n->owned.file->name, MAX_FEATURE_TENSORS);
    n->features[n->n_features++] = t;
    n->width += t->width;
    return check(&n->owned, t, 0, err);
}

/* Of the tensors that may be features, the next in order of name, so that all parts agree. */
static const struct gs_dgl_tensor *next_feature(const struct node_data *n, const char *ignored)
{
    const struct owned *o = &n->owned;
    const struct gs_dgl_tensor *next = NULL;

    for (uint32_t i = 0; i < o->file->data.names.count; i++) {
        const struct gs_dgl_tensor *t = &o->file->data.tensors.at[i];
        const char *name = own_name(o, i);

        if (name && !is_used(n, t) && !strstr(name, "mask") &&
            !(ignored && gs_field_among(gs_field(name), ignored)) &&
            !(gs_column_meaning(gs_field(name)) &
              (GS_MEANS_ID | GS_MEANS_SOME_ID | GS_MEANS_LABEL | GS_MEANS_SPLIT)) &&
            (!next || strcmp(name_of(o, t), name_of(o, next)) < 0))
            next = t;
    }
    return next;
}

static int choose_features(struct node_data *n, const struct gs_column_options *options,
                           struct gs_err *err)
{
    const struct gs_dgl_tensor *t = find(&n->owned, "feat,feats,feature,features,node_feat,x");

    for (const char *list = options->features; list && *list;) {
        char name[128];

        snprintf(name, sizeof name, "%.*s", (int)strcspn(list, ","), list);
        list += strcspn(list, ",");
        list += *list == ',';
        if (!(t = find(&n->owned, name)))
            return gs_fail(err, "%s: has no tensor '%s/%s' for --feature-columns",
                           n->owned.file->name, n->owned.owner, name);
        if (add_feature(n, t, err) < 0)
            return -1;
    }
    if (options->features ||
        (t && !is_used(n, t) && !(options->ignored && find(&n->owned, options->ignored) == t)))
        return options->features ? 0 : add_feature(n, t, err);
    while ((t = next_feature(n, options->ignored)))
        if (add_feature(n, t, err) < 0)
            return -1;
    return 0;
}

static int choose_tensors(struct node_data *n, const struct gs_pack_graph_params *p,
                          struct gs_err *err)
{
    const struct owned *o = &n->owned;
    const char *labels = p->columns.labels;

    n->ids = find(o, p->id_column);
    n->times = find(o, p->time_column);
    n->labels = find(o, labels ? labels : "label,labels,node_label,y,class,target");
    if (labels && !n->labels && strcmp(labels, "none") != 0)
        return gs_fail(err, "%s: has no tensor '%s/%s' for --label-column", o->file->name, o->owner,
                       labels);
    if (check(o, n->ids, 1, err) < 0 || check(o, n->times, 1, err) < 0 ||
        check(o, n->labels, 0, err) < 0 || find_masks(n->masks, o, err) < 0)
        return -1;
    if (n->ids && !gs_dgl_has_integers(n->ids))
        return gs_fail(err, "%s: the ids in '%s' are not integers", o->file->name,
                       name_of(o, n->ids));
    return choose_features(n, &p->columns, err);
}

/* Whether labels are floats that could not be the numbers of classes, or flags. */
static bool are_amounts(const struct gs_dgl_tensor *labels)
{
    const double most = labels->width > 1 ? 1 : (double)gs_max(labels->rows, 100);

    for (uint64_t i = 0; !gs_dgl_has_integers(labels) && i < labels->rows * labels->width; i++) {
        const double label = gs_dgl_real(labels, i);

        if (!isnan(label) && (label != floor(label) || label < -1 || label > most))
            return true;
    }
    return false;
}

/* The first part that has nodes of a type fixes what they have. */
static int start_type(struct gs_builder *b, const struct node_data *n, struct gs_err *err)
{
    struct gs_column_options *options = &b->p->columns;
    const struct gs_dgl_tensors *all = &n->owned.file->data;

    for (uint32_t i = 0; i < all->names.count; i++)
        if (own_name(&n->owned, i) && !is_used(n, &all->tensors.at[i]))
            gs_builder_note(b, "not used: %s", own_name(&n->owned, i));
    if (n->labels && !gs_wants_targets(options) && !options->classify &&
        (options->regression = are_amounts(n->labels)))
        gs_builder_note(b, "its labels are real numbers, so they are targets for regression");
    options->multi_label |= n->labels && n->labels->width > 1 && !options->regression;
    if (n->labels && gs_wants_targets(options) &&
        gs_builder_label_width(b, n->labels->width, n->owned.file->name, err) < 0)
        return -1;
    return gs_feature_rows_start(&b->features, 0, n->width, err) < 0
               ? gs_fail_in(err, n->owned.file->name)
               : 0;
}

static int read_features(struct gs_builder *b, const struct node_data *n, uint64_t row,
                         struct gs_err *err)
{
    float *value = b->features.row;

    for (const struct gs_dgl_tensor *const *t = n->features; t < n->features + n->n_features; t++)
        for (uint64_t i = 0; i < (*t)->width; i++)
            if (!isfinite(*value++ = (float)gs_dgl_real(*t, row * (*t)->width + i)))
                return gs_fail(err, "'%s' has a value that is not finite", name_of(&n->owned, *t));
    return n->width ? gs_feature_rows_put(&b->features, err) : 0;
}

static int read_labels(struct gs_builder *b, const struct gs_dgl_tensor *labels, uint32_t node,
                       uint64_t row, struct gs_err *err)
{
    char text[GS_NUMBER_SIZE];
    int rc = 0;

    if (!gs_wants_targets(&b->p->columns)) {
        const double label = gs_dgl_real(labels, row);

        snprintf(text, sizeof text, label == floor(label) && fabs(label) < 1e18 ? "%.0f" : "%g",
                 isnan(label) ? NAN : label);
        return gs_builder_label(b, node, gs_field(text), err);
    }
    for (uint32_t c = 0; rc == 0 && c < labels->width; c++)
        rc = gs_builder_label_value(b, node, c, (float)gs_dgl_real(labels, row * labels->width + c),
                                    err);
    return rc;
}

static int read_node(struct gs_builder *b, const struct node_data *n, uint32_t node, uint64_t row,
                     struct gs_err *err)
{
    uint32_t found = node;
    enum gs_split set;
    int64_t time;

    if (n->ids && gs_ids_integer(&b->nodes, gs_dgl_integer(n->ids, row), &found, err) < 0)
        return -1;
    if (found != node)
        return gs_fail(err, "the id %" PRId64 " in '%s' occurs twice", gs_dgl_integer(n->ids, row),
                       name_of(&n->owned, n->ids));
    if (read_features(b, n, row, err) < 0 ||
        (n->labels && read_labels(b, n->labels, node, row, err) < 0) ||
        (n->times &&
         (time_of(&time, n->times, row, err) < 0 || gs_builder_time(b, node, time, err) < 0)) ||
        set_of(&set, n->masks, row, err) < 0)
        return -1;
    return set == GS_UNSPLIT || gs_builder_ignores_sets(b) ? 0
                                                           : gs_builder_row_set(b, node, set, err);
}

int gs_distdgl_read_nodes(struct gs_type_input *type, const struct gs_dgl_file *file,
                          uint32_t first, uint32_t count, struct gs_err *err)
{
    struct gs_builder *b = type->b;
    struct node_data n = { .owned = { file, type->name, count } };

    if (choose_tensors(&n, b->p, err) < 0 || (first == 0 && start_type(b, &n, err) < 0))
        return -1;
    if (n.width != b->features.width ||
        (first > 0 &&
         ((n.ids != NULL) != (b->nodes.count > 0) ||
          (n.labels && gs_wants_targets(&b->p->columns) && n.labels->width != b->targets.width))))
        return gs_fail(err, "%s: has other tensors for %s than an earlier part", file->name,
                       type->name);
    for (uint32_t row = 0; (n.ids || n.labels || n.times || n.width) && row < count; row++)
        if (read_node(b, &n, first + row, row, err) < 0)
            return gs_fail_at(err, "%s: row %" PRIu32 " of %s", file->name, row, type->name);
    return 0;
}

int gs_distdgl_find_edge_data(struct gs_distdgl_edge_data *d, struct gs_relation_input *r,
                              const char *triple, const struct gs_dgl_file *file, uint64_t count,
                              struct gs_err *err)
{
    const struct gs_pack_graph_params *p = r->ends[0]->b->p;
    const struct owned o = { file, triple, count };
    struct gs_relation *relation = &r->listed.relation;

    *d = (struct gs_distdgl_edge_data){ find(&o, r->weight_column),
                                        find(&o, r->time_column),
                                        { 0 } };
    if (((r->needs_weight || relation->weighted) && !d->weights) ||
        ((r->needs_time || relation->timed) && !d->times))
        return gs_fail(err, "%s: lacks the weights or times of %s", file->name, triple);
    relation->weighted = d->weights != NULL;
    relation->timed = d->times != NULL;
    if (check(&o, d->weights, 1, err) < 0 || check(&o, d->times, 1, err) < 0 ||
        (r->listed.holds_links && !p->split_ratio && !p->split_by &&
         find_masks(d->masks, &o, err) < 0))
        return -1;
    r->has_sets |= d->masks[GS_TRAIN] || d->masks[GS_VALID] || d->masks[GS_TEST];
    return 0;
}

int gs_distdgl_fill_row(struct gs_edge_row *row, const struct gs_distdgl_edge_data *d,
                        uint64_t edge, struct gs_err *err)
{
    enum gs_split set;

    row->weight = d->weights ? (float)gs_dgl_real(d->weights, edge) : 1;
    row->time = GS_NO_TIME;
    if (!(row->weight > 0) || !isfinite(row->weight))
        return gs_fail(err, "the weight %g is not a number above 0", row->weight);
    if ((d->times && time_of(&row->time, d->times, edge, err) < 0) ||
        set_of(&set, d->masks, edge, err) < 0)
        return -1;
    row->set = set == GS_UNSPLIT && !d->masks[GS_TRAIN] ? GS_TRAIN : set;
    return 0;
}
