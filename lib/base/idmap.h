/* Numbers distinct ids 0, 1, 2, ... in order of first appearance. Made to be reset every step. */
#ifndef GS_BASE_IDMAP_H
#define GS_BASE_IDMAP_H

#include "base/memory.h"
#include "base/random.h"

struct gs_idmap {
    GS_ARRAY(uint32_t) ids; /* by number */
    uint32_t count;
    GS_ARRAY(uint32_t) slots; /* open addressing; a number plus one, or 0 where empty */
    uint32_t factor, shift;   /* of the hash */
};

/* Empty the map and make room for `most` distinct ids. A zeroed map is ready for this. */
GS_MUST_USE int gs_idmap_reset(struct gs_idmap *map, uint64_t most, struct gs_err *err);

/* Likewise, for ids below `bound`. If that is not far above `most`, each gets a slot of its own. */
GS_MUST_USE int gs_idmap_reset_below(struct gs_idmap *map, uint64_t most, uint64_t bound,
                                     struct gs_err *err);

/* Replace each of `ids`, of which only the bits in `mask` count, as gs_idmap_add does. */
void gs_idmap_add_all(struct gs_idmap *map, uint32_t *ids, uint64_t count, uint32_t mask);

/* Add ids that differ from each other and from all before. */
void gs_idmap_add_distinct(struct gs_idmap *map, const uint32_t *ids, uint32_t count);

void gs_idmap_free(struct gs_idmap *map);

/* The slot that holds `id`, or the empty one where it belongs. */
static inline uint32_t *gs_idmap_slot(const struct gs_idmap *map, uint32_t id)
{
    uint32_t mask = UINT32_MAX >> map->shift, s = id * map->factor >> map->shift;

    while (map->slots.at[s] && map->ids.at[map->slots.at[s] - 1] != id)
        s = (s + 1) & mask;
    return &map->slots.at[s];
}

/* The number of `id`, or GS_NO_ID. */
#define GS_NO_ID UINT32_MAX
static inline uint32_t gs_idmap_find(const struct gs_idmap *map, uint32_t id)
{
    return *gs_idmap_slot(map, id) - 1;
}

/* The number of `id`, which is added if new. */
static inline uint32_t gs_idmap_add(struct gs_idmap *map, uint32_t id)
{
    uint32_t *slot = gs_idmap_slot(map, id);

    if (!*slot) {
        map->ids.at[map->count] = id;
        *slot = ++map->count;
    }
    return *slot - 1;
}

#endif
