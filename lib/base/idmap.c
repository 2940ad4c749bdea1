#include "base/idmap.h"

#include <string.h>

int gs_idmap_reset(struct gs_idmap *map, uint64_t most, struct gs_err *err)
{
    uint32_t bits = 4;

    if (most > INT32_MAX)
        return gs_fail(err, "a batch touches more than 2^31 rows; use a smaller one");
    while (UINT64_C(1) << bits < 2 * most)
        bits++;
    size_t slots = (size_t)1 << bits;
    if (gs_reserve(&map->ids, most, err) < 0 || gs_reserve(&map->slots, slots, err) < 0)
        return -1;
    memset(map->slots.at, 0, slots * sizeof *map->slots.at);
    map->shift = 32 - bits;
    map->count = 0;
    return 0;
}

void gs_idmap_free(struct gs_idmap *map)
{
    free(map->ids.at);
    free(map->slots.at);
}
