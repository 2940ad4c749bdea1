/* Operations that follow indices: gathers, and sums over lists of rows. */
#ifndef GS_TENSOR_SPARSE_H
#define GS_TENSOR_SPARSE_H

#include "tensor/elementwise.h"

/* y[i] = scale * row items[i] of x, plus y[i] itself if `add` */
struct gs_gather {
    size_t rows;
    float *y;
    struct gs_rows x;
    const uint32_t *items;
    float scale;
    bool add;
};
GS_DECLARE_OP(gs_gather);

/* y[items[i]] += scale * x[i], for rows of `width`, in the order of i */
struct gs_scatter_add {
    size_t rows, width;
    float *y;
    const float *x;
    const uint32_t *items;
    float scale;
};
GS_DECLARE_OP(gs_scatter_add);

/* y[i] = scale * the weighted sum, or mean, of the rows of x in list i, plus y[i] itself if `add`.
 * The mean divides by the length of the list, and an empty list gives zeros. */
struct gs_segment_sum {
    size_t rows;
    float *y;
    struct gs_rows x;
    struct gs_lists lists;
    float scale;
    bool mean, add;
};
GS_DECLARE_OP(gs_segment_sum);

/* A segment sum, a gather and a repeated row, which a device does in one launch. All have `rows`
 * rows, and none adds to its output. Either of the last two is left out if its y is NULL. */
struct gs_sum_and_gather {
    size_t rows;
    struct gs_segment_sum sum;
    struct gs_gather gather;
    struct gs_repeat_row repeat;
    size_t
        done; /* the first so many rows of the sum and the gather are there, and may be skipped */
};
GS_DECLARE_OP(gs_sum_and_gather);

/* Transpose `rows` lists, with `entries` items in all, each below `columns`. List u of the result
 * names the lists that hold u, in order, with the weights of their sum or mean. A gradient can then
 * be gathered rather than scattered. */
struct gs_transpose_lists {
    size_t rows, columns, entries;
    struct gs_lists lists;
    bool mean;
    uint64_t *offsets;   /* [columns + 2], of which the last is scratch */
    uint32_t *items;     /* [entries] */
    float *weights;      /* [entries] */
    uint64_t *positions; /* [entries] or NULL: where each was among the items of `lists` */
};
GS_DECLARE_OP(gs_transpose_lists);

#endif
