#include "import/triples/check.h"

#include <inttypes.h>

#include "base/bits.h"
#include "base/message.h"
#include "base/random.h"

/* A bit for each id that occurs in a role. */
struct usage {
    uint64_t *heads, *relations, *tails;
};

static int find_usage(struct usage *u, const struct gs_triples *kg, struct gs_err *err)
{
    int rc = 0;

    if (!(u->heads = gs_zalloc(gs_bit_words(kg->entities), sizeof *u->heads, err)) ||
        !(u->tails = gs_zalloc(gs_bit_words(kg->entities), sizeof *u->tails, err)) ||
        !(u->relations = gs_zalloc(gs_bit_words(kg->relations), sizeof *u->relations, err)))
        return -1;
    for (enum gs_split set = GS_UNSPLIT; rc == 0 && set < GS_SPLITS; set++) {
        struct gs_triple_scan scan = gs_triple_scan(kg, set);

        while ((rc = gs_triple_scan_next(&scan, err)) > 0) {
            gs_bit_set(u->heads, scan.triple.head);
            gs_bit_set(u->relations, scan.triple.relation);
            gs_bit_set(u->tails, scan.triple.tail);
        }
        gs_triple_scan_free(&scan);
    }
    return rc;
}

static uint64_t count_either(const uint64_t *a, const uint64_t *b, uint32_t bits)
{
    uint64_t count = 0;

    for (uint64_t w = 0; w < gs_bit_words(bits); w++)
        count += (uint64_t)__builtin_popcountll(a[w] | b[w]);
    return count;
}

static bool has_gaps(const struct gs_triples_vocabulary *v, uint64_t used)
{
    return !v->file && *v->count > 2 * used + 16;
}

/* Where a column of entities is taken for the relations, many of them are also entities, and they
 * outnumber the column that holds the true ones. */
static bool is_misordered(const struct gs_triples_reader *r, const struct usage *u,
                          uint64_t relations)
{
    const struct gs_triples *kg = r->kg;
    const uint64_t heads = count_either(u->heads, u->heads, kg->entities),
                   tails = count_either(u->tails, u->tails, kg->entities);
    const uint64_t *larger = heads > tails ? u->heads : u->tails;
    uint64_t shared = 0;

    if (relations <= 2 * gs_min(heads, tails))
        return false;
    for (uint32_t i = 0; i < kg->relations; i++) {
        const char *name = r->ids ? NULL : gs_name(&kg->relation_names, i);
        const uint32_t entity = name ? gs_names_get(&kg->entity_names, name) : i;

        shared += gs_bit(u->relations, i) && entity < kg->entities && gs_bit(larger, entity);
    }
    return relations > 1000 || (relations > 4 && 2 * shared > relations);
}

static int check_usage(const struct gs_triples_reader *r, struct gs_err *err)
{
    const struct gs_triples *kg = r->kg;
    struct usage u = { 0 };
    const int rc = find_usage(&u, kg, err);

    if (rc == 0) {
        const uint64_t entities = count_either(u.heads, u.tails, kg->entities);
        const uint64_t relations = count_either(u.relations, u.relations, kg->relations);

        if (has_gaps(&r->entities, entities) || has_gaps(&r->relations, relations))
            gs_warn("only %" PRIu64 " of the %" PRIu32 " entity ids and %" PRIu64 " of the %" PRIu32
                    " relation ids are used; to close the gaps, give --format raw_udd_%s",
                    entities, kg->entities, relations, kg->relations, r->order);
        if (is_misordered(r, &u, relations))
            gs_warn("%" PRIu64
                    " relations suggest that their column holds entities; if so, give --columns",
                    relations);
    }
    GS_FREE(u.heads, u.relations, u.tails);
    return rc;
}

/* A hash table of the held-out triples whose digest is `pass` modulo `passes`. A slot holds a
 * digest, with a bit for each set that has the triple in place of the lowest bits. */
struct held_out {
    uint64_t *slots, size, pass, passes;
    uint64_t repeats[GS_SPLITS]; /* of triples of an earlier set */
};

static int mark_set(struct held_out *h, const struct gs_triples *kg, enum gs_split set,
                    struct gs_err *err)
{
    struct gs_triple_scan scan = gs_triple_scan(kg, set);
    int rc;

    while ((rc = gs_triple_scan_next(&scan, err)) > 0) {
        const uint64_t digest =
            gs_mix64(gs_mix64((uint64_t)scan.triple.head << 32 | scan.triple.tail) +
                     scan.triple.relation) >>
            GS_SPLITS;

        if (h->passes > 1 && digest % h->passes != h->pass)
            continue;
        for (uint64_t probe = 0; probe < h->size; probe++) {
            uint64_t *slot = &h->slots[((digest >> 20) + probe) & (h->size - 1)];

            if (*slot && *slot >> GS_SPLITS != digest)
                continue;
            if (*slot || set != GS_TRAIN)
                *slot |= digest << GS_SPLITS | 1U << set;
            break;
        }
    }
    gs_triple_scan_free(&scan);
    return rc;
}

static int check_overlap(const struct gs_triples *kg, struct gs_err *err)
{
    const uint64_t count = gs_triples_count(kg, GS_VALID) + gs_triples_count(kg, GS_TEST);
    struct held_out h = { .size = 1024 };
    int rc = 0;

    while (h.size < 2 * count && 4 * h.size * sizeof *h.slots < kg->spare)
        h.size *= 2;
    h.passes = gs_ceil_div(2 * count, h.size);
    if (!(h.slots = gs_alloc(h.size, sizeof *h.slots, err)))
        return -1;
    for (; rc == 0 && h.pass < h.passes; h.pass++) {
        memset(h.slots, 0, h.size * sizeof *h.slots);
        for (enum gs_split set = GS_TEST; rc == 0 && set >= GS_TRAIN; set--)
            rc = mark_set(&h, kg, set, err);
        for (uint64_t i = 0; i < h.size; i++)
            for (enum gs_split set = GS_VALID; set < GS_SPLITS; set++)
                h.repeats[set] += (h.slots[i] >> set & 1) && (h.slots[i] >> GS_TRAIN & 1);
    }
    for (enum gs_split set = GS_VALID; rc == 0 && set < GS_SPLITS; set++)
        if (h.repeats[set] > 0)
            gs_warn("%" PRIu64 " of the %" PRIu64
                    " %s triples are also training triples, which raises their scores",
                    h.repeats[set], gs_triples_count(kg, set), gs_split_name(set));
    free(h.slots);
    return rc;
}

int gs_triples_check(const struct gs_triples_reader *r, struct gs_err *err)
{
    return check_usage(r, err) < 0 ? -1 : check_overlap(r->kg, err);
}
