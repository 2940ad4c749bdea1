/* A trainer's state, as a list of named arrays that stay in the trainer's memory. Models and
 * checkpoints are both written from such a list and read back into one. */
#ifndef GS_RUN_STATE_H
#define GS_RUN_STATE_H

#include "shard/output.h"
#include "shard/set.h"

enum gs_role {
    GS_WEIGHTS = 1,  /* in models and checkpoints */
    GS_CONSTANT = 2, /* in both, and never read back: names */
    GS_PROGRESS = 4  /* in checkpoints alone: the optimiser, counters, the best weights so far */
};

/* Every rank holds all of the array, and the same bytes. */
struct gs_array {
    struct gs_tensor tensor;
    enum gs_role role;
    void *data;
};

/* Zeroed, it is empty. */
struct gs_state {
    GS_ARRAY(struct gs_array) arrays;
    size_t count;
};

/* Add an array under the name `prefix` + tensor.name. */
GS_MUST_USE int gs_state_add(struct gs_state *state, enum gs_role role, const char *prefix,
                             struct gs_tensor tensor, void *data, struct gs_err *err);

/* One 64-bit count (GS_I64) or double (GS_F64) of a trainer's progress. */
struct gs_scalar {
    const char *name;
    enum gs_dtype dtype;
    void *value;
};

GS_MUST_USE int gs_state_add_scalars(struct gs_state *state, const char *prefix,
                                     const struct gs_scalar *scalars, size_t count,
                                     struct gs_err *err);

/* Write part `part` of `set`: that share of the rows of each array that has one of the `roles`. */
GS_MUST_USE int gs_state_write(const struct gs_state *state, unsigned roles, struct gs_output *out,
                               const struct gs_set_id *set, uint32_t part,
                               const struct gs_dict *meta, struct gs_err *err);

/* Collective. Fill the arrays that have one of the `roles` from a set with any number of parts. */
GS_MUST_USE int gs_state_read(const struct gs_state *state, unsigned roles, struct gs_set *set,
                              struct gs_err *err);

/* A digest of the arrays that have one of the `roles`. */
uint64_t gs_state_digest(const struct gs_state *state, unsigned roles);

void gs_state_free(struct gs_state *state);

#endif
