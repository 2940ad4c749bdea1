#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "export/export.h"
#include "io/npy_write.h"

#define ROW_NAMES "gs.node_names."

static int write_keys(struct gs_output *out, const char *prefix, const struct gs_record *r,
                      struct gs_err *err)
{
    struct gs_json json = { 0 };
    char file[64];

    snprintf(file, sizeof file, "%smetadata.json", prefix);
    gs_json_begin(&json);
    gs_json_text(&json, "kind", r->set.kind);
    for (size_t i = 0; i < r->meta.count; i++) {
        const struct gs_dict_entry *entry = &r->meta.entries.at[i];
        char mark[128];

        snprintf(mark, sizeof mark, GS_WITHHELD_PREFIX "%s", entry->key);
        if (!gs_dict_get(&r->meta, mark))
            gs_json_text(&json, entry->key, entry->value);
    }
    const int rc = gs_output_member(out, file, err) < 0 ? -1 : gs_output_json(out, &json, err);

    gs_json_free(&json);
    return rc;
}

int gs_schema_export(struct gs_output *out, const char *file, const char *schema,
                     struct gs_err *err)
{
    if (!schema)
        return 0;
    return gs_output_member(out, file, err) < 0 ||
                   gs_output_write(out, schema, strlen(schema), err) < 0
               ? -1
               : gs_output_printf(out, err, "\n");
}

/* A graph network's learnt rows belong to the nodes that are named beside them. */
static int write_row_names(struct gs_output *out, const struct gs_record *r,
                           const struct gs_tensor *tensor, struct gs_err *err)
{
    const char *type = tensor->name + strlen(ROW_NAMES);
    struct gs_names names = { 0 };
    char name[128];

    snprintf(name, sizeof name, "embed.embeds.%s.weight", type);
    const struct gs_tensor *rows = gs_record_find(r, name);

    snprintf(name, sizeof name, "%s.node_names", type);
    const bool failed = rows && (gs_names_read(&names, r, tensor->name, rows->shape[0], err) < 0 ||
                                 gs_npy_write_names(out, name, &names, err) < 0);

    gs_names_free(&names);
    return failed ? -1 : 0;
}

/* Of our own tensors, those that give a model's rows and outputs their meaning. */
static int write_meanings(struct gs_output *out, struct gs_set *set, struct gs_err *err)
{
    const struct gs_record *r = gs_set_part(set, 0, err);
    int rc = r ? 0 : -1;

    for (size_t i = 0; rc == 0 && strcmp(set->id.kind, "model") == 0 && i < r->n_tensors; i++)
        if (gs_starts_with(r->tensors[i].name, ROW_NAMES))
            rc = write_row_names(out, r, &r->tensors[i], err);
        else if (gs_starts_with(r->tensors[i].name, "gs.target_"))
            rc = gs_npy_copy(out, "", &r->tensors[i], set, err);
    return rc;
}

int gs_plain_export(struct gs_output *out, struct gs_set *set, struct gs_err *err)
{
    if (strcmp(set->id.kind, "batch") != 0)
        return write_keys(out, "", set->records[0], err) < 0 || gs_npy_copy_all(out, set, err) < 0
                   ? -1
                   : write_meanings(out, set, err);
    for (uint32_t part = 0; part < set->id.parts; part++) {
        const struct gs_record *r = gs_set_part(set, part, err);
        char prefix[32];

        snprintf(prefix, sizeof prefix, "%06" PRIu32 ".", part);
        if (!r || write_keys(out, prefix, r, err) < 0 ||
            gs_npy_copy_record(out, prefix, r, err) < 0)
            return -1;
    }
    return 0;
}
