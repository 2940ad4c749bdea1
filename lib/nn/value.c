#include "nn/value.h"

size_t gs_value_span(const struct gs_value *v, size_t first, size_t end)
{
    size_t span = 1;

    for (size_t d = first; d < end; d++)
        span *= v->dims[d];
    return span;
}

size_t gs_value_places(const struct gs_value *v)
{
    size_t places = 1;

    for (size_t d = 0; d < v->rank; d++)
        places *= v->strides[d] ? v->dims[d] : gs_min(v->dims[d], 1);
    return places;
}

bool gs_value_fits(const struct gs_value *v)
{
    double size = 1;

    for (size_t d = 0; d < v->rank; d++)
        size *= (double)gs_max(v->dims[d], 1);
    return size <= INT32_MAX;
}

bool gs_value_same_shape(const struct gs_value *a, const struct gs_value *b)
{
    for (size_t d = 0; d < a->rank; d++)
        if (a->dims[d] != b->dims[d])
            return false;
    return a->rank == b->rank;
}

bool gs_value_same_layout(const struct gs_value *a, const struct gs_value *b)
{
    for (size_t d = 0; d < a->rank; d++)
        if (a->dims[d] > 1 && a->strides[d] != b->strides[d])
            return false;
    return gs_value_same_shape(a, b) && a->offset == b->offset;
}

struct gs_value gs_value_dense(struct gs_value v)
{
    for (size_t d = v.rank, stride = 1; d-- > 0; stride *= gs_max(v.dims[d], 1))
        v.strides[d] = stride;
    return v;
}

struct gs_value gs_value_ordered_like(struct gs_value v, const struct gs_value *model)
{
    size_t strides[GS_MAX_RANK];

    for (size_t d = 0; d < v.rank; d++) {
        strides[d] = 1;
        for (size_t e = 0; e < v.rank; e++)
            if (model->strides[e] < model->strides[d] ||
                (model->strides[e] == model->strides[d] && e > d))
                strides[d] *= gs_max(v.dims[e], 1);
    }
    for (size_t d = 0; d < v.rank; d++)
        v.strides[d] = strides[d];
    return v;
}

bool gs_value_is_dense(const struct gs_value *v)
{
    const struct gs_value dense = gs_value_dense(*v);

    return gs_value_same_layout(v, &dense);
}

bool gs_value_is_compact(const struct gs_value *v)
{
    const struct gs_value compact = gs_value_ordered_like(*v, v);

    return gs_value_same_layout(v, &compact);
}

struct gs_value gs_value_permute(struct gs_value v, const size_t *order)
{
    struct gs_value y = v;

    for (size_t d = 0; d < v.rank; d++) {
        y.dims[d] = v.dims[order[d]];
        y.strides[d] = v.strides[order[d]];
    }
    return y;
}

struct gs_value gs_value_move_axis(struct gs_value v, size_t from, size_t to)
{
    size_t order[GS_MAX_RANK] = { 0 };

    for (size_t d = 0, other = 0; d < v.rank; d++) {
        other += d != to && other == from;
        order[d] = d == to ? from : other++;
    }
    return gs_value_permute(v, order);
}

struct gs_value gs_value_slice(struct gs_value v, size_t axis, size_t first, size_t count,
                               size_t step)
{
    v.offset += count ? first * v.strides[axis] : 0;
    v.dims[axis] = count;
    v.strides[axis] *= count > 1 ? step : 1;
    return v;
}

struct gs_value gs_value_select(struct gs_value v, size_t axis, size_t index)
{
    if (axis >= v.rank)
        return v;
    v = gs_value_move_axis(gs_value_slice(v, axis, index, 1, 1), axis, v.rank - 1);
    v.rank--;
    return v;
}

struct gs_value gs_value_unsqueeze(struct gs_value v, size_t axis)
{
    v.dims[v.rank] = v.strides[v.rank] = 1;
    v.rank++;
    return gs_value_move_axis(v, v.rank - 1, axis);
}

struct gs_value gs_value_broadcast(struct gs_value v, const struct gs_value *shape)
{
    while (v.rank < shape->rank)
        v = gs_value_unsqueeze(v, 0);
    for (size_t d = 0; d < shape->rank; d++) {
        v.strides[d] = v.dims[d] == shape->dims[d] ? v.strides[d] : 0;
        v.dims[d] = shape->dims[d];
    }
    return v;
}

/* From the last axis on, the new axes use up runs of old ones that follow on in memory. */
bool gs_value_try_reshape(struct gs_value *v, const struct gs_value *shape)
{
    struct gs_value y = gs_value_dense(*shape);
    size_t old = v->rank, left = 1, stride = 1;

    for (size_t d = gs_value_count(v) ? y.rank : 0; d-- > 0;) {
        while (left % y.dims[d] != 0 && old > 0) {
            if (v->dims[--old] == 1)
                continue;
            if (left == 1)
                stride = v->strides[old];
            else if (v->strides[old] != stride * left)
                return false;
            left *= v->dims[old];
        }
        y.strides[d] = stride;
        stride *= y.dims[d];
        left /= y.dims[d];
    }
    y.offset = v->offset;
    y.storage = v->storage;
    y.type = v->type;
    *v = y;
    return true;
}

struct gs_value gs_value_crop(struct gs_value v, size_t axis, struct gs_crop crop)
{
    v = gs_value_unsqueeze(v, axis);
    v.dims[axis] = v.dims[axis + 1] / crop.period;
    v.strides[axis] = v.strides[axis + 1] * crop.period;
    return gs_value_slice(v, axis + 1, crop.first, crop.count, 1);
}

size_t gs_value_crop_axis(const struct gs_value *v, struct gs_crop *crop)
{
    for (size_t d = 0; v->rank < GS_MAX_RANK && d < v->rank; d++) {
        const size_t stride = v->strides[d];

        if (stride && v->dims[d] * stride % crop->period == 0 && crop->period % stride == 0 &&
            crop->first % stride == 0 && crop->count % stride == 0) {
            *crop = (struct gs_crop){ crop->period / stride, crop->first / stride,
                                      crop->count / stride };
            return d;
        }
    }
    return v->rank;
}

struct gs_value gs_value_within(struct gs_value v, struct gs_crop crop)
{
    for (size_t d = 0; d < v.rank; d++)
        if (v.strides[d] >= crop.period)
            v.strides[d] = v.strides[d] / crop.period * crop.count;
    v.offset = v.offset / crop.period * crop.count + v.offset % crop.period - crop.first;
    return v;
}
