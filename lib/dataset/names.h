/* Users' own names for nodes, classes, entities and the like, numbered from 0. */
#ifndef GS_DATASET_NAMES_H
#define GS_DATASET_NAMES_H

#include "shard/set.h"

#define GS_NO_NAME UINT32_MAX

/* Zeroed, it is empty. */
struct gs_names {
    GS_ARRAY(char) text; /* each name ends in a NUL; shards store these bytes */
    uint64_t size;
    GS_ARRAY(uint64_t) starts;
    uint32_t count;

    GS_ARRAY(uint32_t) slots; /* a hash table over the first `indexed` names */
    uint64_t n_slots;
    uint32_t indexed;
};

static inline const char *gs_name(const struct gs_names *names, uint32_t number)
{
    return names->text.at + names->starts.at[number];
}

/* Append `length` bytes, none of them NUL, whether or not the name is there already. */
GS_MUST_USE int gs_names_add(struct gs_names *names, const char *name, size_t length,
                             struct gs_err *err);

/* Likewise a string; a number's digits; and the names [first, end) of another list. */
GS_MUST_USE int gs_names_put(struct gs_names *names, const char *name, struct gs_err *err);
GS_MUST_USE int gs_names_put_number(struct gs_names *names, uint64_t number, struct gs_err *err);
GS_MUST_USE int gs_names_copy(struct gs_names *names, const struct gs_names *from, uint32_t first,
                              uint32_t end, struct gs_err *err);

/* Name the items that have no name yet, up to `count`, by their numbers. */
GS_MUST_USE int gs_names_complete(struct gs_names *names, uint32_t count, struct gs_err *err);

/* Give the number of the name, adding it if it is new. */
GS_MUST_USE int gs_names_intern(struct gs_names *names, const char *name, size_t length,
                                uint32_t *number, struct gs_err *err);

/* The number of the name, or GS_NO_NAME. Sees names that were interned, and after
 * gs_names_index all of them. */
uint32_t gs_names_find(const struct gs_names *names, const char *name, size_t length);
uint32_t gs_names_get(const struct gs_names *names, const char *name);
GS_MUST_USE int gs_names_index(struct gs_names *names, struct gs_err *err);

/* Append the names in a record's tensor, which must be `count` of them or none at all. */
GS_MUST_USE int gs_names_read(struct gs_names *names, const struct gs_record *record,
                              const char *tensor, uint64_t count, struct gs_err *err);

/* Append those in the `size` bytes of a tensor that a set's parts may cut anywhere. */
GS_MUST_USE int gs_names_read_set(struct gs_names *names, struct gs_set *set, const char *tensor,
                                  uint64_t size, struct gs_err *err);

/* Add `names` to `restored`, which is empty, in original order: name i has the id originals[i]. */
GS_MUST_USE int gs_restore_names(struct gs_names *restored, const struct gs_names *names,
                                 const uint32_t *originals, struct gs_err *err);

/* The most memory that it takes to read and restore the `count` names that this tensor holds in
 * the set's parts, all of which have been opened. */
double gs_names_bytes(const struct gs_set *set, const char *tensor, uint64_t count);

void gs_names_free(struct gs_names *names);

#endif
