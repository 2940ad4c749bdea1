/* What operators are built from. These functions check shapes, add steps to a plan where a view
 * will not do, and have gradients, so an operator that only calls them needs no backward pass. */
#ifndef GS_NN_OPS_OPS_H
#define GS_NN_OPS_OPS_H

#include "nn/ops/table.h"
#include "nn/plan.h"
#include "tensor/image.h"

/* The steps that fuse.c joins. The attributes of a map are a gs_formula, a product's is a bool that
 * says whether dy is mostly zeros, and those of the others are the arguments of their operations.
 */
extern const struct gs_step_type gs_map_step, gs_matmul_step, gs_dropout_step, gs_conv_step,
    gs_max_pool_step, gs_norm_step, gs_take_step;

/* map.c */

/* f(a, b, c), with broadcasting, for as many inputs as are present. The result has the type of a,
 * unless f compares. The second function has alpha = 1. */
struct gs_value gs_plan_apply(struct gs_plan *p, struct gs_formula f, struct gs_value a,
                              struct gs_value b, struct gs_value c);
struct gs_value gs_plan_map(struct gs_plan *p, enum gs_function f, struct gs_value a,
                            struct gs_value b);
struct gs_value gs_plan_scale(struct gs_plan *p, struct gs_value x, float factor);
struct gs_value gs_plan_where(struct gs_plan *p, struct gs_value condition, struct gs_value yes,
                              struct gs_value no);

/* factor times the sum along the axes whose bits are set, which stay with extent 1 */
struct gs_value gs_plan_sum(struct gs_plan *p, struct gs_value x, unsigned axes, float factor);

/* Fill a view of a new storage. */
void gs_plan_copy(struct gs_plan *p, struct gs_value to, struct gs_value from);

/* x itself or a copy, which is dense or compact. */
struct gs_value gs_plan_dense(struct gs_plan *p, struct gs_value x);
struct gs_value gs_plan_compact(struct gs_plan *p, struct gs_value x);

/* The shape to which two broadcast; and x broadcast to exactly a shape. */
struct gs_value gs_plan_common_shape(struct gs_plan *p, struct gs_value a, struct gs_value b);
struct gs_value gs_plan_broadcast(struct gs_plan *p, struct gs_value x, struct gs_value shape);

/* gs_step_type.crop for a step that turns each row of a compact x[0] into that row of y[0]. */
bool gs_step_crop_rows(struct gs_plan *p, struct gs_step *s, struct gs_crop crop, size_t width);

/* Set what a map step keeps and detaches, from its function and its inputs. */
void gs_map_step_prepare(const struct gs_plan *p, struct gs_step *s, enum gs_function f);

/* arguments.c */

/* Integers that a node has as an attribute, or else as a constant input. Either may be absent, and
 * `name` may be NULL. */
struct gs_integer_list {
    bool given;
    size_t count;
    const double *doubles;
    const float *floats;
};
struct gs_integer_list gs_plan_list(struct gs_plan *p, const struct gs_node *node, const char *name,
                                    struct gs_value input);

/* Entry i, or `otherwise` beyond the end; and an attribute's first. They saturate at 2^40. */
int64_t gs_list_entry(const struct gs_integer_list *list, size_t i, int64_t otherwise);
int64_t gs_node_integer(const struct gs_node *node, const char *name, int64_t otherwise);

/* The entries of a constant, densely and in the host's memory, or NULL. */
const float *gs_plan_known(struct gs_plan *p, struct gs_value x);

/* An axis, counted from the end if negative, or 0 on failure; and the bits of a list of them. */
size_t gs_plan_axis(struct gs_plan *p, int64_t axis, size_t rank);
unsigned gs_plan_axes(struct gs_plan *p, const struct gs_integer_list *axes, size_t rank);

/* Fail unless x has from `least` to `most` axes. Returns whether the plan is still sound. */
bool gs_plan_need_rank(struct gs_plan *p, const struct gs_value *x, size_t least, size_t most);

/* view.c */

struct gs_value gs_plan_reshape(struct gs_plan *p, struct gs_value x, struct gs_value shape);

/* If x is a reshaped copy, the value that it was copied from; otherwise x. */
struct gs_value gs_plan_before_copy(const struct gs_plan *p, struct gs_value x);

/* Images are [samples, channels, ...], but are stored with their channels last. These give x so
 * stored, and a new value so stored. */
struct gs_value gs_plan_channels_last(struct gs_plan *p, struct gs_value x);
struct gs_value gs_plan_image(struct gs_plan *p, struct gs_value shape);

/* slice.c */
struct gs_value gs_plan_concat(struct gs_plan *p, const struct gs_value *parts, size_t count,
                               size_t axis);

/* gather.c: the axes of `indices` replace one of x. An index outside it, even -1, gives zeros. */
struct gs_value gs_plan_take(struct gs_plan *p, struct gs_value x, size_t axis,
                             struct gs_value indices);

/* index.c: the reverse, for a list of indices. That axis gets the extent `size`, and entries with
 * one index are added. */
struct gs_value gs_plan_scatter(struct gs_plan *p, struct gs_value x, size_t axis,
                                struct gs_value indices, size_t size);

/* dropout.c: the operator, for a node that may be another's. */
struct gs_value gs_plan_dropout(struct gs_plan *p, const struct gs_node *node,
                                const struct gs_value *x);

/* product.c: NumPy's matmul; and x w' + bias, where the bias may be absent. */
struct gs_value gs_plan_matmul(struct gs_plan *p, struct gs_value a, struct gs_value b);
struct gs_value gs_plan_linear(struct gs_plan *p, struct gs_value x, struct gs_value w,
                               struct gs_value bias);

/* image.c: the largest entry along an axis, which stays with extent 1. */
struct gs_value gs_plan_max(struct gs_plan *p, struct gs_value x, size_t axis);

#endif
