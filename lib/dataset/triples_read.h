/* Reads triples shards, whole or a rank's share. Every index that is handed out has been checked.
 */
#ifndef GS_DATASET_TRIPLES_READ_H
#define GS_DATASET_TRIPLES_READ_H

#include "dataset/triples.h"
#include "shard/set.h"

/* Zeroed, it is empty. */
struct gs_triple_list {
    GS_ARRAY(struct gs_triple) triples;
    GS_ARRAY(float) weights; /* `at` is NULL if the triples have no importance */
    uint64_t count;
};

/* What every record says about the whole graph. */
struct gs_triples_info {
    uint64_t data_id, vocabulary_id, entities, relations;
    uint64_t counts[GS_SPLITS];
    uint64_t split_id; /* 0 unless gpack drew the split */
    bool weighted;
};

GS_MUST_USE int gs_triples_info_read(struct gs_triples_info *info, const struct gs_record *record,
                                     struct gs_err *err);

/* Say what is wrong with a record, and yield -1. */
int gs_triples_invalid(const struct gs_record *record, const char *what, struct gs_err *err);

/* A range of entities in the set's numbering, and the triples whose tails they are. Triples name
 * entities by those numbers. */
struct gs_triples_share {
    struct gs_triples_info info;
    uint64_t *owners; /* [ranks + 1]: rank r has the numbers from owners[r] */
    uint32_t first, count;
    uint32_t *originals; /* each entity's original id */
    struct gs_triple_list sets[GS_SPLITS];
    uint64_t *positions[GS_SPLITS]; /* of the triples in their whole sets, if asked for */
    struct gs_names entity_names, relation_names; /* of this range; of all relations */
};

/* Read the share of one of `ranks`, opening only the parts that hold it. Not collective.
 * Positions are read for `first_placed` and the sets after it. Free the share even after failure.
 */
GS_MUST_USE int gs_triples_share_read(struct gs_triples_share *share, struct gs_set *set,
                                      uint32_t rank, uint32_t ranks, enum gs_split first_placed,
                                      struct gs_err *err);

/* Likewise all entities and relations, and no triples. */
GS_MUST_USE int gs_triples_vocabulary_read(struct gs_triples_share *all, struct gs_set *set,
                                           struct gs_err *err);
void gs_triples_share_free(struct gs_triples_share *share);

/* The whole graph in original order, however it was partitioned. Memory is left for the caller's
 * arrays of `more_per_entity` bytes, and kg->spare is at most `most_spare`. Free it even after
 * failure. */
GS_MUST_USE int gs_triples_open(struct gs_triples *kg, struct gs_set *set, uint32_t more_per_entity,
                                uint64_t most_spare, struct gs_err *err);

#endif
