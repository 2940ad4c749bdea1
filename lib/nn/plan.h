/* A plan is a network made ready for batches of one shape. The operators turn its nodes into steps
 * on values of known shapes, fuse.c joins steps, crop.c spares them the entries that nothing reads,
 * and memory.c places the values in one arena.
 *
 * A step whose inputs are all constants is run at once, on the host, and its output is a constant
 * too. A value's shape is one, so arithmetic on shapes leaves no step behind. */
#ifndef GS_NN_PLAN_H
#define GS_NN_PLAN_H

#include "nn/net.h"

/* A range of the arena, and the times of its first and last use. */
struct gs_extent {
    size_t offset, size;
    uint32_t first, last;
    struct gs_extent *host; /* whose place it takes over, or NULL */
};

struct gs_storage {
    enum gs_origin source; /* the outputs of nodes are in the arena */
    size_t size;
    bool needs_gradient;
    uint32_t readers, writers, writer; /* counts of steps, and the number of the last to write */
    struct gs_extent values, gradient;
    struct gs_crop read; /* includes all that is read of it; the period is 0 before any reader */
    bool cropped;        /* it holds only that */

    /* A constant, in the host's memory and where operations read it. */
    const float *known, *uploaded;
    float *owned;
    GS_BUFFER(float) copy;
};

enum { GS_STEP_INPUTS = 5, GS_STEP_OUTPUTS = 2 };

/* The addresses of a step's values and gradients. That of a gradient is NULL if it is not needed.
 */
struct gs_addresses {
    const struct gs_net_input *batch; /* NULL while constants are folded */
    float *x[GS_STEP_INPUTS], *dx[GS_STEP_INPUTS], *y[GS_STEP_OUTPUTS], *dy;
    bool add[GS_STEP_INPUTS]; /* to dx; otherwise overwrite it */
    enum gs_precision precision;
};

struct gs_step;
struct gs_step_type {
    void (*forward)(const struct gs_step *s, const struct gs_addresses *at);
    /* It may overwrite dy, and sets the dx from the last to the first. Only y[0] has a gradient. */
    void (*backward)(const struct gs_step *s, const struct gs_addresses *at);
    /* Optional. Make the step give only a crop of y[0]'s storage, which will hold nothing else, or
     * return false. It may append one step, which prepares x[0]. */
    bool (*crop)(struct gs_plan *p, struct gs_step *s, struct gs_crop crop);
    bool adds;     /* it heeds `add`. Other types have compact inputs, and are never asked to add */
    bool scatters; /* it always adds */
    bool in_place; /* y[0] may be x[0], and dy may be dx[0] */
    bool folds;    /* `forward` runs its operation through gs_step_run */
};

static inline void gs_step_run(const struct gs_addresses *at, const struct gs_op *op,
                               const void *arguments)
{
    if (at->batch)
        gs_backend->run(op, arguments);
    else
        op->on_all(arguments);
}

/* Sets of a step's values. */
#define GS_X(i) (1U << (i))
#define GS_Y(i) GS_X(GS_STEP_INPUTS + (i))

struct gs_step {
    const struct gs_step_type *type;
    struct gs_value x[GS_STEP_INPUTS], y[GS_STEP_OUTPUTS];
    unsigned keeps;    /* the values that the backward pass reads */
    unsigned detached; /* the inputs that get no gradient from it */
    bool updates;      /* it changes an input, and so runs even if nothing reads its outputs */
    bool looks_up;     /* it reads few rows of the weights x[0], at the indices x[1] */
    void *attributes;  /* a struct of the type's own */

    /* How each dx is written. GS_VIA_SPARE overwrites a spare block, which is then added.
     * GS_ZERO_ROWS is GS_ZERO_FIRST for a lookup that gives all of a table's gradient. */
    enum {
        GS_NO_DX,
        GS_OVERWRITE,
        GS_ACCUMULATE,
        GS_ZERO_FIRST,
        GS_ZERO_ROWS,
        GS_VIA_SPARE
    } writes[GS_STEP_INPUTS];
    struct gs_extent spares[GS_STEP_INPUTS];
};

struct gs_plan {
    struct gs_net_input batch; /* its sizes and modes alone */
    GS_ARRAY(struct gs_storage) storages;
    GS_ARRAY(struct gs_step) steps;
    uint32_t n_storages, n_steps;
    struct gs_value output;
    size_t arena_size;
    bool ready;

    const struct gs_net *net;

    /* While the nodes are turned into steps. */
    struct gs_value *values; /* by variable */
    size_t folded;           /* floats of constants */

    /* After a failure, the functions that build a plan return GS_NO_VALUE and add nothing. Their
     * callers need to check only before they rely on a shape. */
    struct gs_err *err;
    bool failed;
};

#define gs_plan_fail(p, ...)                                                                       \
    ((p)->failed = (p)->failed || gs_fail_usage((p)->err, __VA_ARGS__), GS_NO_VALUE)

static inline struct gs_storage *gs_plan_storage(const struct gs_plan *p, const struct gs_value *v)
{
    return &p->storages.at[v->storage];
}

/* Whether its entries are all of its storage, each once. */
bool gs_plan_is_whole(const struct gs_plan *p, const struct gs_value *v);

/* A value in a new storage, with the extents and type of `shape`. The first is dense, and the
 * second has its axes in the order that `model` has them in memory. */
struct gs_value gs_plan_value(struct gs_plan *p, struct gs_value shape);
struct gs_value gs_plan_value_like(struct gs_plan *p, struct gs_value shape,
                                   const struct gs_value *model);

/* Make *v a new dense constant of its extents and type. Returns its entries, which are zero until
 * the caller sets them, or NULL. */
float *gs_plan_constant(struct gs_plan *p, struct gs_value *v);
struct gs_value gs_plan_scalar(struct gs_plan *p, float number);

/* The integers first, first + step, ... */
struct gs_value gs_plan_range(struct gs_plan *p, size_t count, int64_t first, int64_t step);

/* Whether it is a constant; one whose entries share one place, so that it is *number throughout;
 * and one whose entries all equal `number`. */
bool gs_plan_is_constant(const struct gs_plan *p, const struct gs_value *v);
bool gs_plan_is_scalar(const struct gs_plan *p, const struct gs_value *v, float *number);
bool gs_plan_is_all(const struct gs_plan *p, const struct gs_value *v, float number);

/* Append a step, with a copy of `size` bytes of attributes. Returns its first output. Several steps
 * may each write a part of one storage, before any step reads it. */
struct gs_value gs_plan_step(struct gs_plan *p, struct gs_step step, const void *attributes,
                             size_t size);

/* Whether anything reads a node's output number i; and give one after the first its value. */
bool gs_plan_wants(const struct gs_plan *p, const struct gs_node *node, size_t i);
void gs_plan_set_output(struct gs_plan *p, const struct gs_node *node, size_t i, struct gs_value v);

/* fuse.c, which also drops the steps that the output does not need; then crop.c and memory.c */
void gs_plan_fuse(struct gs_plan *p);
GS_MUST_USE int gs_plan_crop(struct gs_plan *p, struct gs_err *err);
GS_MUST_USE int gs_plan_memory(struct gs_plan *p, struct gs_err *err);

void gs_plan_free(struct gs_plan *p);

#endif
