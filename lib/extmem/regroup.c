#include "extmem/regroup.h"

/* Where each part's rows start once they are grouped, or NULL. */
static uint64_t *part_starts(const struct gs_grouping *g, struct gs_err *err)
{
    uint64_t *starts = gs_zalloc(g->parts + UINT64_C(1), sizeof *starts, err);

    for (uint32_t row = 0; starts && row < g->rows; row++)
        starts[g->part_of[row] + 1] += gs_row_bytes(g->sizes, row);
    for (uint32_t part = 0; starts && part < g->parts; part++)
        starts[part + 1] += starts[part];
    return starts;
}

static size_t buffer_size(uint64_t spare, uint32_t parts)
{
    return gs_min(spare / 2 / parts + 1, 1 << 17);
}

int gs_group_rows(struct gs_spool *to, const struct gs_spool *from, const struct gs_grouping *g,
                  uint64_t *spare, struct gs_err *err)
{
    if (gs_spool_plan(to, (double)from->size, spare, err) < 0 ||
        gs_spool_extend(to, from->size, err) < 0)
        return -1;
    const size_t room = buffer_size(*spare, g->parts);
    struct gs_window window = gs_window_init(*from, 0);
    uint64_t *next = part_starts(g, err);
    size_t *used = next ? gs_zalloc(g->parts, sizeof *used, err) : NULL;
    char *buffers = used ? gs_alloc(g->parts, room, err) : NULL;
    int rc = buffers ? 0 : -1;

    for (uint32_t row = 0; rc == 0 && row < g->rows; row++) {
        const uint32_t part = g->part_of[row];
        const uint64_t end = gs_row_start(g->sizes, row + 1);

        for (uint64_t at = gs_row_start(g->sizes, row), take; rc == 0 && at < end; at += take) {
            take = gs_min(end - at, room - used[part]);
            rc = gs_window_copy(&window, at, buffers + part * room + used[part], take, err);
            if (rc == 0 && (used[part] += take) == room) {
                rc = gs_spool_set(to, next[part], buffers + part * room, room, err);
                next[part] += room;
                used[part] = 0;
            }
        }
    }
    for (uint32_t part = 0; rc == 0 && part < g->parts; part++)
        rc = gs_spool_set(to, next[part], buffers + part * room, used[part], err);
    gs_window_free(&window);
    GS_FREE(buffers, used, next);
    return rc;
}

int gs_ungroup_rows(struct gs_spool *to, const struct gs_spool *from, const struct gs_grouping *g,
                    uint64_t *spare, struct gs_err *err)
{
    if (gs_spool_plan(to, (double)from->size, spare, err) < 0)
        return -1;
    const size_t room = buffer_size(*spare, g->parts);
    uint64_t *next = part_starts(g, err);
    struct gs_window *windows = next ? gs_zalloc(g->parts, sizeof *windows, err) : NULL;
    int rc = windows ? 0 : -1;

    for (uint32_t part = 0; windows && part < g->parts; part++)
        windows[part] = gs_window_init(*from, room);
    for (uint32_t row = 0; rc == 0 && row < g->rows; row++) {
        const uint32_t part = g->part_of[row];

        for (uint64_t size = gs_row_bytes(g->sizes, row), take; rc == 0 && size > 0; size -= take) {
            const void *bytes =
                gs_window_at(&windows[part], next[part], take = gs_min(size, room), err);

            rc = bytes ? gs_spool_put(to, bytes, take, err) : -1;
            next[part] += take;
        }
    }
    for (uint32_t part = 0; windows && part < g->parts; part++)
        gs_window_free(&windows[part]);
    free(windows);
    free(next);
    return rc;
}
