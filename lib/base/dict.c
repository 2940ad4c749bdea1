#include "base/dict.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static struct gs_dict_entry *find(const struct gs_dict *dict, const char *key)
{
    for (size_t i = 0; i < dict->count; i++)
        if (strcmp(dict->entries.at[i].key, key) == 0)
            return &dict->entries.at[i];
    return NULL;
}

int gs_dict_set(struct gs_dict *dict, struct gs_err *err, const char *key, const char *fmt, ...)
{
    struct gs_dict_entry *entry = find(dict, key);
    va_list args;
    char *copy;

    va_start(args, fmt);
    char *value = gs_vformat(err, fmt, args);
    va_end(args);
    if (!value)
        return -1;
    if (entry) {
        free(entry->value);
        entry->value = value;
        return 0;
    }
    if (gs_grow(&dict->entries, dict->count + 1, err) < 0 || !(copy = gs_strdup(key, err))) {
        free(value);
        return -1;
    }
    dict->entries.at[dict->count++] = (struct gs_dict_entry){ copy, value };
    return 0;
}

int gs_dict_merge(struct gs_dict *dict, const struct gs_dict *from, struct gs_err *err)
{
    for (size_t i = 0; i < from->count; i++)
        if (gs_dict_set(dict, err, from->entries.at[i].key, "%s", from->entries.at[i].value) < 0)
            return -1;
    return 0;
}

const char *gs_dict_get(const struct gs_dict *dict, const char *key)
{
    const struct gs_dict_entry *entry = find(dict, key);

    return entry ? entry->value : NULL;
}

void gs_dict_remove(struct gs_dict *dict, const char *key)
{
    struct gs_dict_entry *entry = find(dict, key);

    if (!entry)
        return;
    GS_FREE(entry->key, entry->value);
    memmove(entry, entry + 1, (size_t)(dict->entries.at + --dict->count - entry) * sizeof *entry);
}

void gs_dict_free(struct gs_dict *dict)
{
    for (size_t i = 0; i < dict->count; i++)
        GS_FREE(dict->entries.at[i].key, dict->entries.at[i].value);
    free(dict->entries.at);
    *dict = (struct gs_dict){ 0 };
}
