#include "base/idmap.h"

#include <string.h>

int gs_idmap_reset_below(struct gs_idmap *map, uint64_t most, uint64_t bound, struct gs_err *err)
{
    uint32_t bits = 4;

    if (most > INT32_MAX)
        return gs_fail(err, "a batch touches more than 2^31 rows; use a smaller one");
    const bool direct = bound <= gs_min(16 * most, INT32_MAX);

    while (UINT64_C(1) << bits < (direct ? bound : 2 * most))
        bits++;
    size_t slots = (size_t)1 << bits;
    if (gs_reserve(&map->ids, most + 1, err) < 0 || gs_reserve(&map->slots, slots, err) < 0)
        return -1;
    memset(map->slots.at, 0, slots * sizeof *map->slots.at);
    map->shift = 32 - bits;
    map->factor = direct ? UINT32_C(1) << map->shift : GS_GOLDEN32;
    map->count = 0;
    return 0;
}

int gs_idmap_reset(struct gs_idmap *map, uint64_t most, struct gs_err *err)
{
    return gs_idmap_reset_below(map, most, UINT64_MAX, err);
}

void gs_idmap_add_all(struct gs_idmap *map, uint32_t *ids, uint64_t count, uint32_t mask)
{
    enum { AHEAD = 16 };
    uint32_t *slots = map->slots.at, *listed = map->ids.at, n = map->count;

    if (map->factor == GS_GOLDEN32) {
        for (uint64_t i = 0; i < count; i++) {
            __builtin_prefetch(
                slots + ((ids[gs_min(i + AHEAD, count - 1)] & mask) * GS_GOLDEN32 >> map->shift));
            ids[i] = gs_idmap_add(map, ids[i] & mask);
        }
        return;
    }
    /* No ids collide, and whether one is new, which cannot be predicted, takes no branch. */
    for (uint64_t i = 0; i < count; i++) {
        const uint32_t id = ids[i] & mask, old = slots[id], fresh = old == 0;

        __builtin_prefetch(slots + (ids[gs_min(i + AHEAD, count - 1)] & mask));
        listed[n] = id;
        n += fresh;
        ids[i] = (slots[id] = old + fresh * n) - 1;
    }
    map->count = n;
}

void gs_idmap_add_distinct(struct gs_idmap *map, const uint32_t *ids, uint32_t count)
{
    uint32_t *slots = map->slots.at, *listed = map->ids.at, n = map->count;
    const bool direct = map->factor != GS_GOLDEN32;

    for (uint32_t i = 0; i < count; i++) {
        listed[n] = ids[i];
        *(direct ? slots + ids[i] : gs_idmap_slot(map, ids[i])) = ++n;
    }
    map->count = n;
}

void gs_idmap_free(struct gs_idmap *map)
{
    free(map->ids.at);
    free(map->slots.at);
}
