#include "shard/show.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/json_tree.h"
#include "base/message.h"
#include "base/options.h"
#include "shard/output.h"
#include "shard/set.h"

enum { SCHEMA_DEPTH = 8 };

/* A graph's types and schemas are JSON on one line. */
static bool is_json(const char *key, const char *text)
{
    const bool is_list = strcmp(key, "node_types") == 0 || strcmp(key, "relations") == 0;
    yajl_val tree = (is_list || gs_starts_with(key, "schema")) && !strchr(text, '\n')
                        ? gs_json_parse(text, SCHEMA_DEPTH)
                        : NULL;
    const bool valid = is_list ? YAJL_IS_ARRAY(tree) && !strchr(text, '/') : YAJL_IS_OBJECT(tree);

    yajl_tree_free(tree);
    return valid;
}

/* Metadata is all text. Give it back its type, except where digits are an id. */
static void put_typed(struct gs_json *json, const char *key, const char *text)
{
    const char *suffix = strrchr(key, '_');
    bool is_id = suffix && strcmp(suffix, "_id") == 0;
    uint64_t count;
    double real;

    if (!is_id && gs_parse_u64(text, &count))
        gs_json_count(json, key, count);
    else if (!is_id && gs_parse_real(text, &real))
        gs_json_real(json, key, real);
    else if (strcmp(text, "true") == 0 || strcmp(text, "false") == 0)
        gs_json_bool(json, key, *text == 't');
    else if (is_json(key, text))
        gs_json_number(json, key, text); /* which copies it as it is */
    else
        gs_json_text(json, key, text);
}

static void put_options(struct gs_json *json, const struct gs_dict *meta)
{
    bool any = false;

    for (size_t i = 0; i < meta->count; i++) {
        const struct gs_dict_entry *entry = &meta->entries.at[i];
        char key[GS_OPT_TEXT_SIZE];

        if (!gs_starts_with(entry->key, GS_OPTION_PREFIX))
            continue;
        if (!any)
            gs_json_object(json, "options");
        any = true;
        snprintf(key, sizeof key, "%s", entry->key + strlen(GS_OPTION_PREFIX));
        for (char *dash = key; (dash = strchr(dash, '-'));)
            *dash = '_';
        put_typed(json, key, entry->value);
    }
    if (any)
        gs_json_object_end(json);
}

static int show_json(struct gs_output *out, const struct gs_record *r, struct gs_err *err)
{
    struct gs_json json = { 0 };

    gs_json_begin(&json);
    gs_json_text(&json, "kind", r->set.kind);
    gs_json_count(&json, "version", GS_FORMAT_VERSION);
    gs_json_count(&json, "parts", r->set.parts);
    for (size_t i = 0; i < r->meta.count; i++)
        if (!gs_starts_with(r->meta.entries.at[i].key, GS_OPTION_PREFIX))
            put_typed(&json, r->meta.entries.at[i].key, r->meta.entries.at[i].value);
    put_options(&json, &r->meta);
    int rc = gs_output_json(out, &json, err);
    gs_json_free(&json);
    return rc;
}

static int show_schema(struct gs_output *out, const char *key, const char *text, struct gs_err *err)
{
    enum { MOST_SHOWN = 20 };
    yajl_val tree = gs_json_parse(text, SCHEMA_DEPTH),
             list = gs_json_member(tree, "columns", yajl_t_array);
    const size_t count = list ? list->u.array.len : 0;
    int rc = gs_output_printf(out, err, "%-27s %zu column%s%s\n", key, count, count == 1 ? "" : "s",
                              count > MOST_SHOWN ? ", which --json lists" : "");

    for (size_t i = 0; rc == 0 && count <= MOST_SHOWN && i < count; i++) {
        yajl_val column = list->u.array.values[i],
                 name = gs_json_member(column, "name", yajl_t_string),
                 kind = gs_json_member(column, "kind", yajl_t_string),
                 width = gs_json_member(column, "width", yajl_t_number);

        if (name && kind && width)
            rc = gs_output_printf(
                out, err, "  %-25s %s, width %s%s%s\n", name->u.string, kind->u.string,
                width->u.number.r,
                gs_json_member(column, "deviation", yajl_t_array) ? ", standardised" : "",
                gs_json_member(column, "flagged", yajl_t_true) ? ", gaps flagged" : "");
    }
    yajl_tree_free(tree);
    return rc;
}

static int show_text(struct gs_output *out, const struct gs_set *set, struct gs_err *err)
{
    const struct gs_record *r = set->records[0];
    int rc = gs_output_printf(out, err, "%-28s%s\n%-28s%d\n%-28s%" PRIu32 "\n", "kind", r->set.kind,
                              "version", GS_FORMAT_VERSION, "parts", r->set.parts);

    for (size_t i = 0; rc == 0 && i < r->meta.count; i++) {
        const char *key = r->meta.entries.at[i].key;
        const bool option = gs_starts_with(key, GS_OPTION_PREFIX);
        const char *value = r->meta.entries.at[i].value;

        rc = gs_starts_with(key, "schema")
                 ? show_schema(out, key, value, err)
                 : gs_output_printf(out, err, option ? "--%-25s %s\n" : "%-27s %s\n",
                                    option ? key + strlen(GS_OPTION_PREFIX) : key, value);
    }
    if (rc == 0)
        rc = gs_output_printf(out, err, "\ntensors%s:\n",
                              r->set.parts > 1 ? ", rows summed over the parts" : "");
    for (size_t i = 0; rc == 0 && i < r->n_tensors; i++) {
        const struct gs_tensor whole = gs_set_joined(set, r->tensors[i]);
        char shape[GS_SHAPE_TEXT_SIZE];

        rc = gs_output_printf(out, err, "%-27s %s\n", whole.name, gs_shape_text(&whole, shape));
    }
    return rc;
}

int gs_show(const char *in, const char *out_path, const struct gs_show_params *p,
            struct gs_err *err)
{
    struct gs_output *out = NULL;
    struct gs_set *set = NULL;
    int rc = -1;

    if (gs_output_open(&out, out_path, GS_OUTPUT_TEXT, err) == 0 &&
        gs_set_open(&set, in, err) == 0 && gs_set_open_parts(set, err) == 0 &&
        (!p->check || gs_set_verify(set, err) == 0) &&
        (p->json ? show_json(out, set->records[0], err) : show_text(out, set, err)) == 0)
        rc = gs_output_commit(out, err);
    if (rc == 0 && p->check)
        gs_note("%s: every checksum holds", set->name);
    gs_set_free(set);
    gs_output_free(out);
    return rc;
}
