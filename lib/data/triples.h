/* A whole knowledge graph in memory, in original order: what gpack and gsynth make and gpart
 * divides. Trainers hold only a share (data/triples_read.h). */
#ifndef GS_DATA_TRIPLES_H
#define GS_DATA_TRIPLES_H

#include "base/text.h"
#include "data/names.h"
#include "data/split.h"

enum { GS_MAX_ENTITIES = INT32_MAX, GS_MAX_RELATIONS = INT32_MAX / 2 };
#define GS_MAX_TRIPLES (UINT64_C(1) << 42)

#define GS_ENTITY_NAMES "gs.entity_names"
#define GS_RELATION_NAMES "gs.relation_names"

struct gs_triple {
    uint32_t head, relation, tail;
};

/* Zeroed, it is empty. */
struct gs_triple_list {
    GS_ARRAY(struct gs_triple) triples;
    GS_ARRAY(float) weights; /* `at` is NULL if the triples have no importance */
    uint64_t count;
};

/* Append a triple. `weight` is NULL for every triple of a list, or for none. */
GS_MUST_USE int gs_triple_list_add(struct gs_triple_list *list, struct gs_triple triple,
                                   const float *weight, struct gs_err *err);
void gs_triple_list_free(struct gs_triple_list *list);

/* Zeroed, it is empty. */
struct gs_triples {
    uint32_t entities, relations;
    struct gs_triple_list sets[GS_SPLITS];        /* only training triples keep their weights */
    struct gs_names entity_names, relation_names; /* empty where numbers are the names */
};

struct gs_triple_split_counts {
    uint64_t repeats; /* dropped, lest a test triple also be a training triple */
    uint64_t extra;   /* training triples beyond the ratio */
};

/* Deal sets[GS_UNSPLIT] out at random. Training gets a triple of every entity and relation, even
 * where that takes more than its share. */
GS_MUST_USE int gs_triples_split(struct gs_triples *kg, const double ratios[GS_SPLITS],
                                 uint64_t seed, struct gs_triple_split_counts *counts,
                                 struct gs_err *err);

/* The name of `id`; or, where there are no names, its digits in `buffer`. */
const char *gs_name_or_id(const struct gs_names *names, uint32_t id, char buffer[GS_NUMBER_SIZE]);

/* Add `names` to `restored`, which is empty, in original order: name i has the id originals[i]. */
GS_MUST_USE int gs_restore_names(struct gs_names *restored, const struct gs_names *names,
                                 const uint32_t *originals, struct gs_err *err);

/* A digest of the names in order: if two agree, so do their numbers. 0 if there are no names. */
uint64_t gs_vocabulary_id(const struct gs_names *entities, const struct gs_names *relations);

/* A digest of everything that the graph holds. */
uint64_t gs_triples_data_id(const struct gs_triples *kg);

void gs_triples_free(struct gs_triples *kg);

#endif
