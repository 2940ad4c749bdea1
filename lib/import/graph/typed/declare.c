#include "import/graph/typed/typed.h"

static int copy_name(char name[GS_TYPE_NAME_SIZE], struct gs_field field, struct gs_err *err)
{
    if (!gs_is_type_name(field.text, field.length))
        return gs_fail(
            err, "'%.*s' cannot name a type or relation; use up to %d letters, digits, _ and -",
            GS_SHOW(field), GS_TYPE_NAME_SIZE - 1);
    memcpy(name, field.text, field.length);
    return 0;
}

bool gs_triple_parse(struct gs_field triple[3], struct gs_field text, const char *separator)
{
    for (int i = 0; i < 3; i++) {
        const char *end = i < 2 ? memmem(text.text, text.length, separator, strlen(separator))
                                : text.text + text.length;

        if (!end || !gs_is_type_name(text.text, (size_t)(end - text.text)))
            return false;
        triple[i] = (struct gs_field){ text.text, (size_t)(end - text.text) };
        if (i < 2)
            text = (struct gs_field){ end + strlen(separator),
                                      text.length - triple[i].length - strlen(separator) };
    }
    return true;
}

struct gs_type_input *gs_typed_find_type(const struct gs_typed_builder *t, struct gs_field name)
{
    for (uint32_t i = 0; i < t->n_types; i++)
        if (gs_field_is(name, t->types[i]->name))
            return t->types[i];
    return NULL;
}

static struct gs_relation_input *find_triple(const struct gs_typed_builder *t,
                                             const struct gs_field triple[3])
{
    for (struct gs_relation_input *const *r = t->relations; r < t->relations + t->n_relations; r++)
        if (gs_field_is(triple[0], (*r)->ends[0]->name) &&
            gs_field_is(triple[1], (*r)->listed.relation.name) &&
            gs_field_is(triple[2], (*r)->ends[1]->name))
            return *r;
    return NULL;
}

struct gs_relation_input *gs_typed_find_relation(const struct gs_typed_builder *t,
                                                 struct gs_field name)
{
    struct gs_relation_input *found = NULL;
    struct gs_field triple[3];
    uint32_t matches = 0;

    if (gs_triple_parse(triple, name, ":"))
        return find_triple(t, triple);
    for (uint32_t i = 0; i < t->n_relations; i++)
        if (gs_field_is(name, t->relations[i]->listed.relation.name)) {
            found = t->relations[i];
            matches++;
        }
    return matches == 1 ? found : NULL;
}

struct gs_relation_input *gs_typed_links(const struct gs_typed_builder *t)
{
    for (uint32_t i = 0; i < t->n_relations; i++)
        if (t->relations[i]->listed.holds_links)
            return t->relations[i];
    return NULL;
}

struct gs_type_input *gs_typed_type(struct gs_typed_builder *t, struct gs_field name,
                                    struct gs_err *err)
{
    if (t->plain->relation)
        gs_typed_builder_free(t);
    struct gs_type_input *type = gs_typed_find_type(t, name);

    if (type)
        return type;
    if (t->n_types == GS_MAX_TYPES) {
        gs_fail(err, "more than %d types of node", GS_MAX_TYPES);
        return NULL;
    }
    if (!(type = gs_zalloc(1, sizeof *type, err)))
        return NULL;
    t->types[t->n_types++] = type;
    type->p = *t->plain->p;
    type->own = gs_builder_init(&type->p);
    type->b = &type->own;
    type->b->by_position = t->plain->by_position;
    memcpy(type->b->dialects, t->plain->dialects, sizeof type->b->dialects);
    return copy_name(type->name, name, err) < 0 ? NULL : type;
}

struct gs_relation_input *gs_typed_relation(struct gs_typed_builder *t,
                                            const struct gs_field triple[3], struct gs_err *err)
{
    struct gs_type_input *source = gs_typed_type(t, triple[0], err),
                         *destination = source ? gs_typed_type(t, triple[2], err) : NULL;
    struct gs_relation_input *r = NULL;

    if (destination && find_triple(t, triple))
        gs_fail(err, "the relation %.*s:%.*s:%.*s is given twice; join its files",
                GS_SHOW(triple[0]), GS_SHOW(triple[1]), GS_SHOW(triple[2]));
    else if (destination && t->n_relations == GS_MAX_RELATIONS_OF_GRAPH)
        gs_fail(err, "more than %d relations", GS_MAX_RELATIONS_OF_GRAPH);
    else if (destination)
        r = gs_zalloc(1, sizeof *r, err);
    if (!r)
        return NULL;
    t->relations[t->n_relations++] = r;
    r->ends[0] = source;
    r->ends[1] = destination;
    return copy_name(r->listed.relation.name, triple[1], err) < 0 ? NULL : r;
}

int gs_typed_adopt(struct gs_typed_builder *t, struct gs_err *err)
{
    const struct gs_field triple[] = { gs_field(GS_PLAIN_TYPE), gs_field(GS_PLAIN_RELATION),
                                       gs_field(GS_PLAIN_TYPE) };
    struct gs_relation_input *r = gs_typed_relation(t, triple, err);
    const struct gs_pack_graph_params *p = t->plain->p;

    if (!r)
        return -1;
    r->ends[0]->b = t->plain;
    r->weight_column = p->weight_column;
    r->time_column = p->time_column;
    r->listed.holds_links = p->link_split != NULL;
    t->plain->relation = r;
    return 0;
}

void gs_typed_builder_free(struct gs_typed_builder *t)
{
    for (uint32_t i = 0; i < t->n_types; i++) {
        gs_builder_free(&t->types[i]->own);
        free(t->types[i]);
    }
    for (uint32_t i = 0; i < t->n_relations; i++) {
        gs_spool_free(&t->relations[i]->listed.rows);
        for (int set = 0; set < GS_SPLITS; set++)
            gs_spool_free(&t->relations[i]->negatives[set]);
        free(t->relations[i]);
    }
    t->n_types = t->n_relations = 0;
    t->plain->relation = NULL;
}
