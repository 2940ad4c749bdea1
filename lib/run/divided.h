/* Arrays whose rows are divided among the ranks. They pass between ranks and files a few megabytes
 * at a time, so no rank ever holds one whole. */
#ifndef GS_RUN_DIVIDED_H
#define GS_RUN_DIVIDED_H

#include "shard/set.h"
#include "shard/writer.h"

#define GS_NOT_HELD UINT32_MAX

/* Which rows this rank holds. Every id below `total` is held by exactly one rank. */
struct gs_division {
    /* The tensor in which a checkpoint lists the ids of each part's rows; NULL if the ranks hold
     * ranges of ids in order, and a list would say nothing. */
    const char *name;
    uint64_t total;
    uint32_t count;
    const uint32_t *ids; /* each row's original id */
    uint32_t *order;     /* the rows, by rising id; NULL if that is how they lie */
};

/* Work out `order` from the other fields. */
GS_MUST_USE int gs_division_sort(struct gs_division *d, struct gs_err *err);

/* The row that holds `id`, or GS_NOT_HELD. */
uint32_t gs_division_find(const struct gs_division *d, uint32_t id);

/* This rank's rows of an array. Rows of text are strings, each with its NUL, in a U8 tensor. */
struct gs_divided {
    const struct gs_division *division;
    bool text;
    const uint64_t *text_starts; /* where each string starts */
};

/* The rest are collective. `own` has the shape of this rank's rows, which are at `data`. */

/* Show all rows, in order of id, to a function on rank 0. */
typedef int gs_row_visitor(void *context, const char *row, size_t size, struct gs_err *err);
GS_MUST_USE int gs_divided_visit(struct gs_divided array, const struct gs_tensor *own,
                                 const void *data, gs_row_visitor *visit, void *context,
                                 struct gs_err *err);

/* Fill this rank's rows, which are not text, from a model or from a checkpoint of any division.
 * Each rank reads its share of the set's parts and passes rows on to those that hold them. */
GS_MUST_USE int gs_divided_read(const struct gs_division *d, const struct gs_tensor *own,
                                void *data, struct gs_set *set, struct gs_err *err);

/* A digest of the whole array that does not depend on how it is divided. */
uint64_t gs_divided_digest(const struct gs_division *d, const struct gs_tensor *own,
                           const void *data);

#endif
