/* A value is a strided view of a storage, so slicing, transposing or broadcasting one moves
 * nothing. Its gradient is the same view of the storage's gradient, to which all its readers add.
 */
#ifndef GS_NN_VALUE_H
#define GS_NN_VALUE_H

#include "tensor/map.h"

/* All are stored as floats, with 0 and 1 for the truth values. */
enum gs_type { GS_FLOAT, GS_INTEGER, GS_BOOL };

/* With storage 0 it is absent, or only a shape. No two entries share a place, except along an axis
 * whose stride is 0. */
struct gs_value {
    size_t rank, dims[GS_MAX_RANK], strides[GS_MAX_RANK], offset;
    uint32_t storage;
    enum gs_type type;
};

#define GS_NO_VALUE ((struct gs_value){ 0 })
#define GS_DIMS(...)                                                                               \
    ((struct gs_value){ .rank = GS_COUNT(((size_t[]){ __VA_ARGS__ })), .dims = { __VA_ARGS__ } })

/* The product of the extents of the axes [first, end), and of all. */
size_t gs_value_span(const struct gs_value *v, size_t first, size_t end);
#define gs_value_count(v) gs_value_span(v, 0, (v)->rank)

/* How many places its entries have. */
size_t gs_value_places(const struct gs_value *v);

/* Whether it is small enough for sums and products of its extents not to overflow. */
bool gs_value_fits(const struct gs_value *v);

/* Whether it is row-major without gaps; and whether it is so with its axes in some order. */
bool gs_value_is_dense(const struct gs_value *v);
bool gs_value_is_compact(const struct gs_value *v);

bool gs_value_same_shape(const struct gs_value *a, const struct gs_value *b);

/* Whether they have one shape, and each entry at the same place of their storages. */
bool gs_value_same_layout(const struct gs_value *a, const struct gs_value *b);

/* Give it strides without gaps: row-major ones, or ones that fall in the order of `model`'s. */
struct gs_value gs_value_dense(struct gs_value v);
struct gs_value gs_value_ordered_like(struct gs_value v, const struct gs_value *model);

/* The rest make views, and trust their arguments. */

/* Axis d of the result is axis order[d]. */
struct gs_value gs_value_permute(struct gs_value v, const size_t *order);
struct gs_value gs_value_move_axis(struct gs_value v, size_t from, size_t to);
struct gs_value gs_value_slice(struct gs_value v, size_t axis, size_t first, size_t count,
                               size_t step);

/* Keep one index of an axis, and drop the axis; and add an axis of extent 1. */
struct gs_value gs_value_select(struct gs_value v, size_t axis, size_t index);
struct gs_value gs_value_unsqueeze(struct gs_value v, size_t axis);

/* Its axes become the last of `shape`'s, and those of extent 1 are repeated. */
struct gs_value gs_value_broadcast(struct gs_value v, const struct gs_value *shape);

/* Give it another shape with as many entries, unless its strides forbid that. */
bool gs_value_try_reshape(struct gs_value *v, const struct gs_value *shape);

/* The indices i for which i % period lies in [first, first + count). */
struct gs_crop {
    size_t period, first, count;
};

/* Keep only these indices of an axis, which becomes two: the periods, and the indices in each. */
struct gs_value gs_value_crop(struct gs_value v, size_t axis, struct gs_crop crop);

/* Turn a crop of v's storage into one of the axis that it returns, for gs_value_crop. Returns
 * v->rank if there is no such axis. */
size_t gs_value_crop_axis(const struct gs_value *v, struct gs_crop *crop);

/* The same entries, once their storage holds only a crop that includes them. */
struct gs_value gs_value_within(struct gs_value v, struct gs_crop crop);

#endif
