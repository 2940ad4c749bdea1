/* Central data in a .npy or IDX array, with a sample or a label in each row. */
#include <inttypes.h>

#include "import/clients/formats.h"
#include "io/npy.h"

static int read_npy_targets(struct gs_central *c, struct gs_npy *a, struct gs_err *err)
{
    if (a->dims < 1 || a->dims > 2 || a->shape[0] > UINT32_MAX || a->shape[1] < 1 ||
        a->shape[1] >= GS_MAX_ID)
        return gs_fail(err, "%s: is %s, not a row of labels for each sample", a->name,
                       a->shape_text);
    c->labelled = a->shape[0];
    c->n_targets = (uint32_t)a->shape[1];
    return gs_reserve(&c->targets, a->count, err) < 0 ? -1 : gs_npy_matrix(a, c->targets.at, err);
}

static int read_npy_labels(struct gs_central *c, struct gs_npy *a, struct gs_err *err)
{
    struct gs_field label;

    if (c->p->columns.regression || (c->p->columns.multi_label && a->count != a->shape[0]))
        return read_npy_targets(c, a, err);
    if (a->count != a->shape[0])
        return gs_fail(err, "%s: is %s, not a list of labels; see --multi-label and --regression",
                       a->name, a->shape_text);
    for (uint64_t i = 0; i < a->count; i++) {
        if (gs_npy_text(a, &label, err) < 0)
            return -1;
        if (gs_central_add_label(c, label, err) < 0)
            return gs_fail_at(err, "%s: row %" PRIu64, a->name, i);
    }
    return 0;
}

/* An array that comes column by column, as pandas makes them, has to fit in memory. */
static int read_npy_columns(struct gs_central *c, struct gs_npy *a, struct gs_err *err)
{
    if (a->dims > 2)
        return gs_fail(err, "%s: is in Fortran's order; save numpy.ascontiguousarray of it",
                       a->name);

    float *values = gs_alloc(a->count, sizeof *values, err);
    int rc = values && gs_npy_matrix(a, values, err) == 0
                 ? gs_spool_put(&c->rows, values, a->count * sizeof *values, err)
                 : -1;

    c->count = a->shape[0];
    free(values);
    return rc;
}

static int read_npy(struct gs_central *c, struct gs_stream *in, enum gs_contents contents,
                    struct gs_err *err)
{
    struct gs_npy a;
    int rc = gs_npy_open(&a, in, err);

    if (rc == 0)
        rc = contents == GS_HAS_LABELS ? read_npy_labels(c, &a, err)
                                       : gs_central_set_shape(c, a.name, a.dims, a.shape, err);
    c->splits[c->split].has_pixels |=
        contents != GS_HAS_LABELS && gs_stream_content(in) == GS_IDX && a.kind == 'u';
    if (rc == 0 && contents != GS_HAS_LABELS && a.fortran)
        rc = read_npy_columns(c, &a, err);
    while (rc == 0 && contents != GS_HAS_LABELS && c->count < a.shape[0])
        rc = gs_npy_floats(&a, c->row.at, c->width, err) < 0 ? -1 : gs_central_add_row(c, err);
    gs_npy_close(&a);
    return rc;
}

const struct gs_clients_format gs_clients_npy = { .content = GS_NPY, .read_central = read_npy };

const struct gs_clients_format gs_clients_idx = { .content = GS_IDX, .read_central = read_npy };
