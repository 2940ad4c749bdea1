#include "dataset/layout.h"

int gs_layout_init(struct gs_layout *l, uint32_t items, const uint32_t *part_of, uint32_t parts,
                   struct gs_err *err)
{
    *l = (struct gs_layout){ .parts = parts };
    if (!(l->starts = gs_zalloc(parts + UINT64_C(2), sizeof *l->starts, err)) ||
        !(l->originals = gs_alloc(items, sizeof *l->originals, err)) ||
        !(l->numbers = gs_alloc(items, sizeof *l->numbers, err)))
        return -1;
    for (uint32_t i = 0; i < items; i++)
        l->starts[(part_of ? part_of[i] : 0) + 2]++;
    for (uint32_t p = 0; p < parts; p++)
        l->starts[p + 2] += l->starts[p + 1];
    for (uint32_t i = 0; i < items; i++) {
        l->numbers[i] = (uint32_t)l->starts[(part_of ? part_of[i] : 0) + 1]++;
        l->originals[l->numbers[i]] = i;
    }
    return 0;
}

void gs_layout_free(struct gs_layout *l)
{
    GS_FREE(l->starts, l->originals, l->numbers);
}

uint64_t gs_layout_digest(const struct gs_layout *l, uint64_t data_id)
{
    uint64_t digest = gs_digest(l->starts, (l->parts + (size_t)1) * sizeof *l->starts, data_id);

    return gs_digest(l->originals, l->starts[l->parts] * sizeof *l->originals, digest);
}

uint64_t *gs_layout_read_starts(const struct gs_record *r, uint64_t items, struct gs_err *err)
{
    uint64_t count = r->set.parts + UINT64_C(1), *starts = gs_alloc(count, sizeof *starts, err);

    if (starts &&
        gs_record_get(r, GS_VECTOR("part_starts", GS_I64, count), 0, count, starts, err) == 0) {
        bool valid = starts[0] == 0 && starts[count - 1] == items;

        for (uint32_t p = 0; p < r->set.parts; p++)
            valid &= starts[p] <= starts[p + 1];
        if (valid)
            return starts;
        gs_fail(err, "%s: the parts do not add up to the data set", r->name);
    }
    free(starts);
    return NULL;
}

uint32_t gs_layout_rank_part(uint32_t parts, uint32_t rank, uint32_t ranks)
{
    return (uint32_t)((uint64_t)rank * parts / ranks);
}
