#include "formats/npy_write.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

int gs_npy_start(struct gs_output *out, const char *prefix, const struct gs_tensor *tensor,
                 struct gs_err *err)
{
    static const char *const types[GS_DTYPES] = { "|u1", "<i4", "<i8", "<f4", "<f8" };
    enum { SIZE = 192, PREAMBLE = 10 };
    char header[SIZE] = { '\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, (char)(SIZE - PREAMBLE), 0 };
    char *at = header + PREAMBLE, *file = gs_format(err, "%s%s.npy", prefix, tensor->name);
    int rc = file ? 0 : -1;

    at += sprintf(at, "{'descr': '%s', 'fortran_order': False, 'shape': (", types[tensor->dtype]);
    for (uint32_t d = 0; d < tensor->dims; d++)
        at += sprintf(at, "%" PRIu64 ", ", tensor->shape[d]);
    at += sprintf(at, "), }");
    memset(at, ' ', (size_t)(header + SIZE - at));
    header[SIZE - 1] = '\n';
    if (rc == 0 && strchr(file, '/'))
        rc = gs_fail(err, "'%s' cannot be the name of a file", file);
    if (rc == 0 && (rc = gs_output_member(out, file, err)) == 0)
        rc = gs_output_write(out, header, SIZE, err);
    free(file);
    return rc;
}

int gs_npy_copy(struct gs_output *out, const char *prefix, const struct gs_tensor *whole,
                struct gs_set *set, struct gs_err *err)
{
    const uint64_t row_size = gs_tensor_row_size(whole), rows = row_size ? whole->shape[0] : 0;
    const uint64_t block = gs_ceil_div(16 << 20, gs_max(1, row_size));
    char *bytes = gs_alloc(block, row_size, err);
    int rc = bytes ? gs_npy_start(out, prefix, whole, err) : -1;

    for (uint64_t first = 0; rc == 0 && first < rows; first += block) {
        const uint64_t count = gs_min(block, rows - first);

        if ((rc = gs_set_read_rows(set, *whole, first, count, bytes, err)) == 0)
            rc = gs_output_write(out, bytes, count * row_size, err);
    }
    free(bytes);
    return rc;
}

int gs_npy_copy_all(struct gs_output *out, struct gs_set *set, struct gs_err *err)
{
    const struct gs_record *first = set->records[0];

    for (const struct gs_tensor *t = first->tensors; t < first->tensors + first->n_tensors; t++) {
        struct gs_tensor whole = *t;

        if (strncmp(t->name, "gs.", strlen("gs.")) == 0)
            continue;
        for (uint32_t part = 1; part < set->id.parts; part++) {
            const struct gs_record *r = gs_set_part(set, part, err);
            const struct gs_tensor *more = r ? gs_record_find(r, t->name) : NULL;

            if (!r)
                return -1;
            whole.shape[0] += more ? more->shape[0] : 0;
        }
        if (gs_npy_copy(out, "", &whole, set, err) < 0)
            return -1;
    }
    return 0;
}
