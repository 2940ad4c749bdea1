/* Reads a whole knowledge graph back into original order. */
#include <math.h>

#include "base/memory_limit.h"
#include "dataset/triples_read.h"
#include "dataset/triples_write.h"
#include "extmem/sorter.h"

struct record {
    uint64_t position;
    struct gs_triple triple;
    float weight;
};

static bool has_weights(const struct gs_triples_info *info, enum gs_split split)
{
    return split == GS_TRAIN && info->weighted;
}

static int add_triple(struct gs_sorter *sorter, const struct gs_triples_share *all,
                      const struct gs_record *r, const struct gs_triple_scan *scan,
                      uint64_t position, struct gs_err *err)
{
    const struct gs_triple t = scan->triple;
    const float weight = scan->weight ? *scan->weight : 1;

    if (t.head >= all->count || t.tail >= all->count || t.relation >= all->info.relations)
        return gs_triples_invalid(r, "a triple is out of range", err);
    if (!(weight > 0 && isfinite(weight)))
        return gs_triples_invalid(r, "a weight is not a positive number", err);
    const struct record record = { position,
                                   { all->originals[t.head], t.relation, all->originals[t.tail] },
                                   weight };

    return gs_sorter_put(sorter, &record, err);
}

static int add_part(struct gs_sorter *sorter, const struct gs_triples_share *all,
                    const struct gs_record *r, enum gs_split split, struct gs_err *err)
{
    struct gs_triple_scan scan = { 0 };
    struct gs_window positions = { 0 };
    int rc = gs_spool_of_tensor(&scan.triples.spool, r, GS_TRIPLE_TENSOR(split, GS_ANY), err);
    const uint64_t rows = scan.triples.spool.size / sizeof scan.triple;

    if (rc == 0)
        rc = gs_spool_of_tensor(&positions.spool, r, GS_POSITION_TENSOR(split, rows), err);
    if (rc == 0 && has_weights(&all->info, split))
        rc = gs_spool_of_tensor(&scan.weights.spool, r, GS_VECTOR("train_weights", GS_F32, rows),
                                err);
    while (rc == 0 && (rc = gs_triple_scan_next(&scan, err)) > 0) {
        const uint64_t *position = gs_window_item(&positions, uint64_t, scan.position, err);

        rc = !position ? -1
             : *position >= all->info.counts[split]
                 ? gs_triples_invalid(r, "a triple is out of range", err)
                 : add_triple(sorter, all, r, &scan, *position, err);
    }
    gs_triple_scan_free(&scan);
    gs_window_free(&positions);
    return rc;
}

static int restore_set(struct gs_triples *kg, const struct gs_triples_share *all,
                       struct gs_set *set, enum gs_split split, struct gs_err *err)
{
    const uint64_t count = gs_set_tensor_size(set, gs_split_name(split)) / sizeof(struct gs_triple);
    const uint64_t *words;
    struct gs_sorter sorter = { 0 };
    struct record record;
    int rc = gs_spool_plan(&kg->sets[split], (double)count * sizeof record.triple, &kg->spare, err);

    if (rc == 0)
        rc = gs_sorter_start(&sorter, sizeof record / sizeof *words, 0, count, kg->spare, err);
    for (uint32_t part = 0; rc == 0 && part < set->id.parts; part++) {
        const struct gs_record *r = gs_set_part(set, part, err);

        rc = r ? add_part(&sorter, all, r, split, err) : -1;
    }
    if (rc == 0)
        rc = gs_sorter_sort(&sorter, err);
    while (rc == 0 && (rc = gs_sorter_next(&sorter, &words, err)) > 0) {
        memcpy(&record, words, sizeof record);
        rc = gs_triples_add(kg, split, record.triple,
                            has_weights(&all->info, split) ? &record.weight : NULL, err);
    }
    gs_sorter_free(&sorter);
    return rc;
}

static int plan_memory(struct gs_triples *kg, struct gs_set *set, uint32_t more_per_entity,
                       struct gs_err *err)
{
    struct gs_triples_info info;

    if (gs_set_open_parts(set, err) < 0 || gs_triples_info_read(&info, set->records[0], err) < 0)
        return -1;
    return gs_memory_for_buffers(
        &kg->spare,
        (double)(info.entities * gs_max(more_per_entity, 2 * sizeof(uint32_t))) +
            gs_names_bytes(set, GS_ENTITY_NAMES, info.entities),
        err);
}

int gs_triples_open(struct gs_triples *kg, struct gs_set *set, uint32_t more_per_entity,
                    uint64_t most_spare, struct gs_err *err)
{
    struct gs_triples_share all = { 0 };
    uint64_t data_id;
    int rc = -1;

    *kg = (struct gs_triples){ 0 };
    if (gs_set_expect(set, "triples", err) < 0 || plan_memory(kg, set, more_per_entity, err) < 0 ||
        gs_triples_vocabulary_read(&all, set, err) < 0)
        goto done;
    kg->spare = gs_min(kg->spare, most_spare);
    kg->split_id = all.info.split_id;
    kg->entities = all.count;
    kg->relations = (uint32_t)all.info.relations;
    kg->relation_names = all.relation_names;
    all.relation_names = (struct gs_names){ 0 };
    if (gs_restore_names(&kg->entity_names, &all.entity_names, all.originals, err) < 0)
        goto done;
    for (enum gs_split s = GS_TRAIN; s < GS_SPLITS; s++)
        if (restore_set(kg, &all, set, s, err) < 0)
            goto done;
    if ((rc = gs_triples_data_id(kg, &data_id, err)) == 0 && data_id != all.info.data_id)
        rc = gs_triples_invalid(set->records[0], "its content does not match its data_id", err);
done:
    gs_triples_share_free(&all);
    return rc;
}
