#include "dataset/graph_types.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

void gs_graph_types_init(struct gs_graph_types *t, uint32_t nodes, uint32_t width, uint64_t edges,
                         bool directed, bool labelled)
{
    *t = (struct gs_graph_types){
        .n_types = 1,
        .n_relations = 1,
        .types = { { GS_PLAIN_TYPE, 0, nodes, width } },
        .relations = { { GS_PLAIN_RELATION, .reverse = directed ? GS_NO_TYPE : 0,
                         .edges = edges } },
        .labelled_type = labelled ? 0 : GS_NO_TYPE,
        .link_relation = GS_NO_TYPE,
    };
}

bool gs_graph_types_are_plain(const struct gs_graph_types *t)
{
    return t->n_types == 1 && t->n_relations == 1 && !t->weighted && !t->timed && !t->node_times &&
           t->link_relation == GS_NO_TYPE;
}

bool gs_is_type_name(const char *name, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (!isascii(name[i]) ||
            (!isalnum((unsigned char)name[i]) && name[i] != '_' && name[i] != '-'))
            return false;
    return length > 0 && length < GS_TYPE_NAME_SIZE;
}

const char *gs_relation_triple(char text[GS_TRIPLE_NAME_SIZE], const struct gs_graph_types *t,
                               const struct gs_relation *r)
{
    snprintf(text, GS_TRIPLE_NAME_SIZE, "%s:%s:%s", t->types[r->source].name, r->name,
             t->types[r->destination].name);
    return text;
}

uint32_t gs_find_type(const struct gs_graph_types *t, const char *name)
{
    for (uint32_t i = 0; i < t->n_types; i++)
        if (strcmp(t->types[i].name, name) == 0)
            return i;
    return GS_NO_TYPE;
}

uint32_t gs_find_relation(const struct gs_graph_types *t, const char *name)
{
    char triple[GS_TRIPLE_NAME_SIZE];
    uint32_t found = GS_NO_TYPE, matches = 0;

    for (uint32_t i = 0; i < t->n_relations; i++)
        if (strcmp(t->relations[i].name, name) == 0 ||
            strcmp(gs_relation_triple(triple, t, &t->relations[i]), name) == 0) {
            found = i;
            matches++;
        }
    return matches == 1 ? found : GS_NO_TYPE;
}

static int fail_choice(const struct gs_graph_types *t, bool relations, const char *option,
                       const char *name, struct gs_err *err)
{
    char list[800] = "", triple[GS_TRIPLE_NAME_SIZE];

    for (uint32_t i = 0; i < (relations ? t->n_relations : t->n_types); i++)
        gs_catf(list, sizeof list, "%s%s", i ? ", " : "",
                relations ? gs_relation_triple(triple, t, &t->relations[i]) : t->types[i].name);
    return gs_fail_usage(err, "%s %.100s: name one of %s", option, name, list);
}

int gs_choose_type(uint32_t *type, const struct gs_graph_types *t, const char *option,
                   const char *name, struct gs_err *err)
{
    return (*type = gs_find_type(t, name)) == GS_NO_TYPE ? fail_choice(t, false, option, name, err)
                                                         : 0;
}

int gs_choose_relation(uint32_t *relation, const struct gs_graph_types *t, const char *option,
                       const char *name, struct gs_err *err)
{
    return (*relation = gs_find_relation(t, name)) == GS_NO_TYPE
               ? fail_choice(t, true, option, name, err)
               : 0;
}
