/* A whole knowledge graph in original order: what gpack and gsynth make and gpart divides. Its
 * names are in memory and its triples spooled. Trainers hold only a share (dataset/triples_read.h).
 */
#ifndef GS_DATASET_TRIPLES_H
#define GS_DATASET_TRIPLES_H

#include "base/text.h"
#include "dataset/names.h"
#include "dataset/split.h"
#include "extmem/spool.h"

enum { GS_MAX_ENTITIES = INT32_MAX, GS_MAX_RELATIONS = INT32_MAX / 2 };
#define GS_MAX_TRIPLES (UINT64_C(1) << 42)

#define GS_ENTITY_NAMES "gs.entity_names"
#define GS_RELATION_NAMES "gs.relation_names"

struct gs_triple {
    uint32_t head, relation, tail;
};

/* Zeroed, it is empty. */
struct gs_triples {
    uint32_t entities, relations;
    struct gs_spool sets[GS_SPLITS];    /* of struct gs_triple */
    struct gs_spool weights[GS_SPLITS]; /* a float for each, or none; only training keeps them */
    struct gs_names entity_names, relation_names; /* empty where numbers are the names */
    uint64_t split_id; /* 0 unless gpack drew the split (dataset/split_id.h) */
    uint64_t spare;    /* memory for work on it, besides arrays by entity (base/memory_limit.h) */
};

static inline uint64_t gs_triples_count(const struct gs_triples *kg, enum gs_split set)
{
    return kg->sets[set].size / sizeof(struct gs_triple);
}

/* Append a triple. `weight` is NULL for every triple of a set, or for none. */
GS_MUST_USE int gs_triples_add(struct gs_triples *kg, enum gs_split set, struct gs_triple triple,
                               const float *weight, struct gs_err *err);

/* Goes through one set, which must not change meanwhile. */
struct gs_triple_scan {
    struct gs_triple triple;
    const float *weight; /* NULL if it has none */
    uint64_t position;

    uint64_t next;
    struct gs_window triples, weights;
};

struct gs_triple_scan gs_triple_scan(const struct gs_triples *kg, enum gs_split set);

/* Yields 1 and fills in the first three; 0 at the end; or -1. */
GS_MUST_USE int gs_triple_scan_next(struct gs_triple_scan *scan, struct gs_err *err);
void gs_triple_scan_free(struct gs_triple_scan *scan);

/* The name of `id`; or, where there are no names, its digits in `buffer`. */
const char *gs_name_or_id(const struct gs_names *names, uint32_t id, char buffer[GS_NUMBER_SIZE]);

/* A digest of the names in order: if two agree, so do their numbers. 0 if there are no names. */
uint64_t gs_vocabulary_id(const struct gs_names *entities, const struct gs_names *relations);

/* A digest of everything that the graph holds. */
GS_MUST_USE int gs_triples_data_id(const struct gs_triples *kg, uint64_t *id, struct gs_err *err);

void gs_triples_free(struct gs_triples *kg);

#endif
