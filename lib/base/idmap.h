/* Numbers distinct ids 0, 1, 2, ... in order of first appearance. Made to be reset every step. */
#ifndef GS_BASE_IDMAP_H
#define GS_BASE_IDMAP_H

#include "base/memory.h"
#include "base/random.h"

struct gs_idmap {
    GS_ARRAY(uint32_t) ids; /* by number */
    uint32_t count;
    GS_ARRAY(uint32_t) slots; /* open addressing; a number plus one, or 0 where empty */
    uint32_t shift;
};

/* Empty the map and make room for `most` distinct ids. A zeroed map is ready for this. */
GS_MUST_USE int gs_idmap_reset(struct gs_idmap *map, uint64_t most, struct gs_err *err);
void gs_idmap_free(struct gs_idmap *map);

/* The number of `id`, which is added if new. */
static inline uint32_t gs_idmap_add(struct gs_idmap *map, uint32_t id)
{
    uint32_t mask = UINT32_MAX >> map->shift;

    for (uint32_t s = id * GS_GOLDEN32 >> map->shift;; s = (s + 1) & mask) {
        uint32_t held = map->slots.at[s];

        if (!held) {
            map->ids.at[map->count] = id;
            map->slots.at[s] = ++map->count;
            return map->count - 1;
        }
        if (map->ids.at[held - 1] == id)
            return held - 1;
    }
}

#endif
