/* A short ordered list of text keys and values: a record's metadata, a run's settings. */
#ifndef GS_BASE_DICT_H
#define GS_BASE_DICT_H

#include "base/memory.h"

struct gs_dict_entry {
    char *key, *value;
};

/* Zeroed, it is empty. It owns copies of its strings. */
struct gs_dict {
    GS_ARRAY(struct gs_dict_entry) entries;
    size_t count;
};

/* Add `key`, or replace its value. */
GS_MUST_USE GS_PRINTF(4) int gs_dict_set(struct gs_dict *dict, struct gs_err *err, const char *key,
                                         const char *fmt, ...);
GS_MUST_USE int gs_dict_merge(struct gs_dict *dict, const struct gs_dict *from, struct gs_err *err);

/* The value, or NULL. */
const char *gs_dict_get(const struct gs_dict *dict, const char *key);

void gs_dict_remove(struct gs_dict *dict, const char *key);
void gs_dict_free(struct gs_dict *dict);

#endif
