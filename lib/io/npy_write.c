#include "io/npy_write.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/paths.h"
#include "base/text.h"
#include "io/field.h"

static const char *const types[GS_DTYPES] = { "|u1", "<i4", "<i8", "<f4", "<f8" };

static int start(struct gs_output *out, const char *prefix, const struct gs_tensor *tensor,
                 const char *type, struct gs_err *err)
{
    enum { SIZE = 192, PREAMBLE = 10 };
    char header[SIZE] = { '\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, (char)(SIZE - PREAMBLE), 0 };
    char *at = header + PREAMBLE, file[PATH_MAX];

    at += sprintf(at, "{'descr': '%s', 'fortran_order': False, 'shape': (", type);
    for (uint32_t d = 0; d < tensor->dims; d++)
        at += sprintf(at, "%" PRIu64 ", ", tensor->shape[d]);
    at += sprintf(at, "), }");
    memset(at, ' ', (size_t)(header + SIZE - at));
    header[SIZE - 1] = '\n';
    if (gs_path(file, err, "%s%s.npy", prefix, tensor->name) < 0)
        return -1;
    if (strchr(file, '/'))
        return gs_fail(err, "'%s' cannot be the name of a file", file);
    return gs_output_member(out, file, err) < 0 ? -1 : gs_output_write(out, header, SIZE, err);
}

int gs_npy_start(struct gs_output *out, const char *prefix, const struct gs_tensor *tensor,
                 struct gs_err *err)
{
    return start(out, prefix, tensor, types[tensor->dtype], err);
}

int gs_npy_write(struct gs_output *out, struct gs_tensor tensor, bool as_bool, const void *data,
                 struct gs_err *err)
{
    return start(out, "", &tensor, as_bool ? "|b1" : types[tensor.dtype], err) < 0
               ? -1
               : gs_output_write(out, data, gs_tensor_size(&tensor), err);
}

/* Returns how many code points there are. */
static size_t decode(uint32_t *codes, const char *name)
{
    size_t count = 0;

    for (struct gs_field rest = gs_field(name); rest.length; count++) {
        const uint32_t code = gs_take_utf8(&rest);

        if (codes)
            codes[count] = code;
    }
    return count;
}

int gs_npy_write_names(struct gs_output *out, const char *name, const struct gs_names *names,
                       struct gs_err *err)
{
    char type[GS_NUMBER_SIZE];
    size_t longest = 1;

    if (names->count == 0)
        return 0;
    for (uint32_t i = 0; i < names->count; i++)
        longest = gs_max(longest, decode(NULL, gs_name(names, i)));
    snprintf(type, sizeof type, "<U%zu", longest);
    uint32_t *codes = gs_alloc(longest, sizeof *codes, err);
    int rc = codes ? start(out, "", &GS_VECTOR(name, GS_U8, names->count), type, err) : -1;

    for (uint32_t i = 0; rc == 0 && i < names->count; i++) {
        decode(memset(codes, 0, longest * sizeof *codes), gs_name(names, i));
        rc = gs_output_write(out, codes, longest * sizeof *codes, err);
    }
    free(codes);
    return rc;
}

int gs_npy_copy_record(struct gs_output *out, const char *prefix, const struct gs_record *r,
                       struct gs_err *err)
{
    int rc = 0;

    for (const struct gs_tensor *t = r->tensors; rc == 0 && t < r->tensors + r->n_tensors; t++) {
        void *data = gs_alloc(gs_tensor_size(t), 1, err);

        if (!data || gs_record_read(r, t, 0, t->shape[0], data, err) < 0 ||
            gs_npy_start(out, prefix, t, err) < 0 ||
            gs_output_write(out, data, gs_tensor_size(t), err) < 0)
            rc = -1;
        free(data);
    }
    return rc;
}

int gs_npy_copy(struct gs_output *out, const char *prefix, const struct gs_tensor *joined,
                struct gs_set *set, struct gs_err *err)
{
    const uint64_t row_size = gs_tensor_row_size(joined), rows = row_size ? joined->shape[0] : 0;
    const uint64_t block = gs_ceil_div(16 << 20, gs_max(1, row_size));
    char *bytes = gs_alloc(block, row_size, err);
    int rc = bytes ? gs_npy_start(out, prefix, joined, err) : -1;

    for (uint64_t first = 0; rc == 0 && first < rows; first += block) {
        const uint64_t count = gs_min(block, rows - first);

        if ((rc = gs_set_read_rows(set, *joined, first, count, bytes, err)) == 0)
            rc = gs_output_write(out, bytes, count * row_size, err);
    }
    free(bytes);
    return rc;
}

int gs_npy_copy_all(struct gs_output *out, struct gs_set *set, struct gs_err *err)
{
    const struct gs_record *first = set->records[0];

    if (gs_set_open_parts(set, err) < 0)
        return -1;

    for (const struct gs_tensor *t = first->tensors; t < first->tensors + first->n_tensors; t++) {
        const struct gs_tensor joined = gs_set_joined(set, *t);

        if (!gs_starts_with(t->name, "gs.") && gs_npy_copy(out, "", &joined, set, err) < 0)
            return -1;
    }
    return 0;
}
