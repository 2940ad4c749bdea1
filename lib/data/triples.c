#include "data/triples.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/bits.h"
#include "base/random.h"

int gs_triple_list_add(struct gs_triple_list *list, struct gs_triple triple, const float *weight,
                       struct gs_err *err)
{
    if (gs_grow(&list->triples, list->count + 1, err) < 0 ||
        (weight && gs_grow(&list->weights, list->count + 1, err) < 0))
        return -1;
    if (weight)
        list->weights.at[list->count] = *weight;
    list->triples.at[list->count++] = triple;
    return 0;
}

void gs_triple_list_free(struct gs_triple_list *list)
{
    free(list->triples.at);
    free(list->weights.at);
    *list = (struct gs_triple_list){ 0 };
}

/* Keep the first of equal triples. */
static int drop_repeats(struct gs_triple_list *list, struct gs_err *err)
{
    const uint64_t n_slots = list->count + list->count / 2 + 1;
    uint64_t *slots = gs_zalloc(n_slots, sizeof *slots, err), kept = 0; /* a place plus one */

    if (!slots)
        return -1;
    for (uint64_t i = 0; i < list->count; i++) {
        const struct gs_triple t = list->triples.at[i];
        uint64_t s = gs_below(gs_digest(&t, sizeof t, 0), n_slots);

        while (slots[s] && memcmp(&list->triples.at[slots[s] - 1], &t, sizeof t) != 0)
            s = s + 1 < n_slots ? s + 1 : 0;
        if (slots[s])
            continue;
        if (list->weights.at)
            list->weights.at[kept] = list->weights.at[i];
        list->triples.at[kept] = t;
        slots[s] = ++kept;
    }
    list->count = kept;
    free(slots);
    return 0;
}

/* Give to training each triple that is the first, in this order, to mention something. */
static uint64_t cover(uint8_t *split, uint64_t *seen, const struct gs_triples *kg,
                      const struct gs_permutation *order)
{
    uint64_t taken = 0;

    for (uint64_t n = 0; n < order->size; n++) {
        const uint64_t i = gs_permute(order, n);
        const struct gs_triple t = kg->sets[GS_UNSPLIT].triples.at[i];
        const uint64_t relation = (uint64_t)kg->entities + t.relation;

        if (gs_bit(seen, t.head) && gs_bit(seen, t.tail) && gs_bit(seen, relation))
            continue;
        gs_bit_set(seen, t.head);
        gs_bit_set(seen, t.tail);
        gs_bit_set(seen, relation);
        split[i] = GS_TRAIN;
        taken++;
    }
    return taken;
}

/* Deal the others from the far end of the order, where `cover` takes fewest. Returns how far
 * training exceeds its share. */
static uint64_t deal_rest(uint8_t *split, uint64_t covering, const double ratios[GS_SPLITS],
                          const struct gs_permutation *order)
{
    const uint64_t count = order->size;
    uint64_t room[GS_SPLITS] = { 0 }, end = 0;
    double share = 0;

    for (int s = GS_TRAIN; s < GS_SPLITS; s++) {
        share += ratios[s];
        room[s] = gs_min(count, (uint64_t)round(share * (double)count)) - end;
        end += room[s];
    }
    const uint64_t extra = covering - gs_min(covering, room[GS_TRAIN]);
    const uint64_t held_out = room[GS_VALID] + room[GS_TEST];

    room[GS_TRAIN] -= covering - extra;
    if (held_out > count - covering) /* both give way, in proportion */
        room[GS_TEST] =
            (uint64_t)ceil((double)room[GS_TEST] * (double)(count - covering) / (double)held_out);
    for (uint64_t n = count, s = GS_TEST; n-- > 0;) {
        const uint64_t i = gs_permute(order, n);

        while (s > GS_UNSPLIT && !room[s])
            s--;
        if (split[i] == GS_UNSPLIT && s > GS_UNSPLIT) {
            split[i] = (uint8_t)s;
            room[s]--;
        }
    }
    return extra;
}

int gs_triples_split(struct gs_triples *kg, const double ratios[GS_SPLITS], uint64_t seed,
                     struct gs_triple_split_counts *counts, struct gs_err *err)
{
    struct gs_triple_list *all = &kg->sets[GS_UNSPLIT];
    const uint64_t given = all->count;
    uint64_t *seen = NULL;
    uint8_t *split = NULL;
    int rc = -1;

    if (drop_repeats(all, err) < 0 || !(split = gs_zalloc(all->count, sizeof *split, err)) ||
        !(seen =
              gs_zalloc(gs_bit_words((uint64_t)kg->entities + kg->relations), sizeof *seen, err)))
        goto done;
    const struct gs_permutation order = gs_permutation(gs_key(seed, "split"), all->count);

    counts->repeats = given - all->count;
    counts->extra = deal_rest(split, cover(split, seen, kg, &order), ratios, &order);
    for (uint64_t i = 0; i < all->count; i++) {
        const float *weight = all->weights.at && split[i] == GS_TRAIN ? &all->weights.at[i] : NULL;

        if (split[i] != GS_UNSPLIT &&
            gs_triple_list_add(&kg->sets[split[i]], all->triples.at[i], weight, err) < 0)
            goto done;
    }
    gs_triple_list_free(all);
    rc = 0;
done:
    free(seen);
    free(split);
    return rc;
}

const char *gs_name_or_id(const struct gs_names *names, uint32_t id, char buffer[GS_NUMBER_SIZE])
{
    if (names->count)
        return gs_name(names, id);
    snprintf(buffer, GS_NUMBER_SIZE, "%" PRIu32, id);
    return buffer;
}

int gs_restore_names(struct gs_names *restored, const struct gs_names *names,
                     const uint32_t *originals, struct gs_err *err)
{
    uint32_t *places = gs_zalloc(names->count, sizeof *places, err);
    int rc = places ? 0 : -1;

    for (uint32_t i = 0; rc == 0 && i < names->count; i++)
        places[originals[i]] = i;
    for (uint32_t id = 0; rc == 0 && id < names->count; id++) {
        const char *name = gs_name(names, places[id]);

        rc = gs_names_add(restored, name, strlen(name), err);
    }
    free(places);
    return rc;
}

uint64_t gs_vocabulary_id(const struct gs_names *entities, const struct gs_names *relations)
{
    if (!entities->count && !relations->count)
        return 0;
    return gs_digest(relations->text.at, relations->size,
                     gs_digest(entities->text.at, entities->size, entities->count));
}

uint64_t gs_triples_data_id(const struct gs_triples *kg)
{
    const uint32_t shape[] = { kg->entities, kg->relations };
    uint64_t id =
        gs_digest(shape, sizeof shape, gs_vocabulary_id(&kg->entity_names, &kg->relation_names));

    for (const struct gs_triple_list *l = kg->sets + GS_TRAIN; l < kg->sets + GS_SPLITS; l++) {
        id = gs_digest(l->triples.at, l->count * sizeof *l->triples.at, id);
        if (l->weights.at)
            id = gs_digest(l->weights.at, l->count * sizeof *l->weights.at, id);
    }
    return id;
}

void gs_triples_free(struct gs_triples *kg)
{
    for (int s = 0; s < GS_SPLITS; s++)
        gs_triple_list_free(&kg->sets[s]);
    gs_names_free(&kg->entity_names);
    gs_names_free(&kg->relation_names);
    *kg = (struct gs_triples){ 0 };
}
