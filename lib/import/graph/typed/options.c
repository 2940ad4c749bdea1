/* Hands options to types and relations. "NAME=VALUE" confines a value to one that is declared. */

#include "base/paths.h"
#include "base/text.h"
#include "import/graph/typed/typed.h"

/* The field of `p` that the argument has set in the user's own parameters. */
static const char **field_of(struct gs_pack_graph_params *p, const struct gs_argument *a)
{
    return (const char **)((char *)p + ((const char *)a->option->value - (const char *)p->given));
}

static bool is_among(const struct gs_argument *a, const char *options)
{
    return a->option->type == GS_T_TEXT && gs_field_among(gs_field(a->option->names), options);
}

#define NODE_FILES "--nodes,--features,--labels"
#define SET_FILES "--train,--valid,--test,--valid-negatives,--test-negatives"
#define NODE_COLUMNS                                                                               \
    "--id-column,--label-column,--feature-columns,--ignore-columns,--category-columns"
#define EDGE_OPTIONS "--edges,--edge-columns,--weight-column,--time-column"

/* An argument, and what its prefix names. */
struct confined {
    const struct gs_argument *argument;
    const char *value;
    struct gs_type_input *type;
    struct gs_relation_input *relation;
};

static struct confined confine(const struct gs_typed_builder *t, const struct gs_argument *a)
{
    const struct gs_field prefix = { a->value, strcspn(a->value, "=") };
    struct confined c = { a, a->value, NULL, NULL };

    if (a->value[prefix.length] &&
        is_among(a, NODE_FILES "," NODE_COLUMNS ",--time-column,--train,--valid,--test"))
        c.type = gs_typed_find_type(t, prefix);
    if (a->value[prefix.length] && is_among(a, EDGE_OPTIONS "," SET_FILES))
        c.relation = gs_typed_find_relation(t, prefix);
    if (c.type || c.relation)
        c.value += prefix.length + 1;
    return c;
}

static void give_to_relation(struct gs_relation_input *r, const struct confined *c)
{
    if (is_among(c->argument, "--edges")) {
        r->file = c->value;
    } else if (is_among(c->argument, "--edge-columns")) {
        r->edge_columns = c->value;
    } else if (is_among(c->argument, "--weight-column")) {
        r->weight_column = c->value;
        r->needs_weight = c->relation != NULL;
    } else {
        r->time_column = c->value;
        r->needs_time = c->relation && !c->type;
    }
}

/* The type that labels without a prefix belong to: the one that is chosen, or that alone has a
 * file. */
static struct gs_type_input *find_target(const struct gs_typed_builder *t)
{
    struct gs_type_input *labelled = NULL, *listed = NULL;
    uint32_t n_labelled = 0, n_listed = 0;

    if (t->plain->p->target_type)
        return gs_typed_find_type(t, gs_field(t->plain->p->target_type));
    for (uint32_t i = 0; i < t->n_types; i++) {
        struct gs_type_input *type = t->types[i];

        labelled = type->p.labels && ++n_labelled ? type : labelled;
        listed =
            (type->p.nodes || type->p.features || t->n_types == 1) && ++n_listed ? type : listed;
    }
    return n_labelled == 1 ? labelled : n_labelled == 0 && n_listed == 1 ? listed : NULL;
}

enum { LIST_SIZE = 600 };

static const char *list_types(char list[LIST_SIZE], const struct gs_typed_builder *t)
{
    for (uint32_t i = 0; i < t->n_types; i++)
        gs_catf(list, LIST_SIZE, " %s", t->types[i]->name);
    return list;
}

static int give(struct gs_typed_builder *t, const struct confined *c, struct gs_err *err)
{
    const struct gs_argument *a = c->argument;
    const bool to_all = !c->type && !c->relation;
    struct gs_type_input *type = c->type;

    if (is_among(a, SET_FILES)) {
        if (c->relation && !c->type && !c->relation->listed.holds_links)
            return gs_fail_usage(err, "%s %s needs --link-split with that relation",
                                 a->option->names, a->value);
        *field_of(type && !gs_typed_links(t) ? &type->p : t->plain->p, a) = c->value;
        return 0;
    }
    if (to_all && is_among(a, NODE_FILES ",--label-column") &&
        !(type = t->n_types == 1                     ? t->types[0]
                 : is_among(a, "--nodes,--features") ? NULL
                                                     : find_target(t)))
        return gs_fail_usage(err, "%s %s: put TYPE= before it, with one of%s", a->option->names,
                             a->value, list_types((char[LIST_SIZE]){ 0 }, t));
    if (to_all && is_among(a, "--edges"))
        return gs_fail_usage(
            err,
            "--edges %s: put its relation before it, as SRC:NAME:DST=, in letters, digits, _ and -",
            a->value);
    for (uint32_t i = 0;
         is_among(a, NODE_FILES "," NODE_COLUMNS ",--time-column") && i < t->n_types; i++)
        if (type ? type == t->types[i] : to_all)
            *field_of(&t->types[i]->p, a) = c->value;
    for (uint32_t i = 0; is_among(a, EDGE_OPTIONS) && i < t->n_relations; i++)
        if (to_all || c->relation == t->relations[i])
            give_to_relation(t->relations[i], c);
    return 0;
}

/* The parser has checked only whole values, and the last of each option. */
static int check_path(const struct gs_typed_builder *t, const struct confined *c,
                      struct gs_err *err)
{
    const char *path = c->value, *out = t->plain->p->out;
    const struct gs_opt opts[] = {
        GS_OPT_TEXT("--output", "FILE", &out, ""),
        GS_OPT_TEXT(c->argument->option->names, c->argument->option->arg, &path, ""), GS_OPT_END
    };

    return gs_check_paths(opts, true, err);
}

static int check_names(struct gs_typed_builder *t, struct gs_err *err)
{
    const struct gs_pack_graph_params *p = t->plain->p;
    struct gs_relation_input *links =
        p->link_split ? gs_typed_find_relation(t, gs_field(p->link_split)) : NULL;
    char list[LIST_SIZE] = "";

    if (p->target_type && !gs_typed_find_type(t, gs_field(p->target_type)))
        return gs_fail_usage(err, "--target-ntype %s: name one of%s", p->target_type,
                             list_types(list, t));
    if (p->link_split && !links) {
        for (struct gs_relation_input **r = t->relations; r < t->relations + t->n_relations; r++)
            gs_catf(list, sizeof list, " %s:%s:%s", (*r)->ends[0]->name, (*r)->listed.relation.name,
                    (*r)->ends[1]->name);
        return gs_fail_usage(err, "--link-split %s: name one of%s", p->link_split, list);
    }
    if (links)
        links->listed.holds_links = true;
    return 0;
}

/* Confined values come first, for find_target to see, and again last, to override the others. */
int gs_typed_apply_options(struct gs_typed_builder *t, struct gs_err *err)
{
    const struct gs_argument *const arguments = t->plain->p->arguments;
    int piped = 0;

    if (check_names(t, err) < 0)
        return -1;
    for (const struct gs_argument *a = arguments; a->option; a++) {
        for (uint32_t i = 0;
             is_among(a, NODE_FILES "," NODE_COLUMNS "," EDGE_OPTIONS "," SET_FILES) &&
             i < t->n_types;
             i++)
            *field_of(&t->types[i]->p, a) = NULL;
        if (is_among(a, SET_FILES))
            *field_of(t->plain->p, a) = NULL;
    }
    for (int pass = 0; pass < 3; pass++)
        for (const struct gs_argument *a = arguments; a->option; a++) {
            if (!is_among(a, NODE_FILES "," NODE_COLUMNS "," EDGE_OPTIONS "," SET_FILES))
                continue;
            const struct confined c = confine(t, a);

            piped += pass == 0 && strcmp(c.value, "-") == 0;
            if ((c.type || c.relation) == (pass != 1) &&
                (give(t, &c, err) < 0 || check_path(t, &c, err) < 0))
                return -1;
        }
    for (uint32_t i = 0; i < t->n_types; i++) {
        struct gs_type_input *type = t->types[i];

        for (int kind = GS_INPUT_FEATURES; kind <= GS_INPUT_LABELS; kind++)
            gs_dialect_expect(&type->b->dialects[kind], &type->p.columns, type->p.id_column);
    }
    return piped > 1 ? gs_fail_usage(err, "only one input can be standard input") : 0;
}
