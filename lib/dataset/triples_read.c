#include "dataset/triples_read.h"

#include <math.h>
#include <string.h>

#include "dataset/layout.h"
#include "dataset/split_id.h"
#include "dataset/triples_write.h"

struct reader {
    struct gs_triples_share *share;
    GS_ARRAY(uint64_t) positions[GS_SPLITS];
    enum gs_split first_placed; /* positions are read for this set and those after it */
    bool no_triples;
};

int gs_triples_invalid(const struct gs_record *r, const char *what, struct gs_err *err)
{
    return gs_fail(err, "%s: not valid triples: %s", r->name, what);
}

int gs_triples_info_read(struct gs_triples_info *info, const struct gs_record *r,
                         struct gs_err *err)
{
    const char *weighted = gs_record_text(r, "weighted", err);

    info->split_id = 0;
    if (!weighted || gs_record_id(r, "data_id", &info->data_id, err) < 0 ||
        (gs_dict_get(&r->meta, GS_SPLIT_ID) &&
         gs_record_id(r, GS_SPLIT_ID, &info->split_id, err) < 0) ||
        gs_record_id(r, "vocabulary_id", &info->vocabulary_id, err) < 0 ||
        gs_record_count(r, "entities", GS_MAX_ENTITIES, &info->entities, err) < 0 ||
        gs_record_count(r, "relations", GS_MAX_RELATIONS, &info->relations, err) < 0)
        return -1;
    info->weighted = strcmp(weighted, "true") == 0;
    for (enum gs_split s = GS_TRAIN; s < GS_SPLITS; s++)
        if (gs_record_count(r, gs_split_name(s), GS_MAX_TRIPLES, &info->counts[s], err) < 0)
            return -1;
    return 0;
}

/* How many of a tensor's triples, which are in order of tail, have one below `tail`. */
static int count_below(const struct gs_record *r, const struct gs_tensor *triples, uint64_t tail,
                       uint64_t *count, struct gs_err *err)
{
    *count = 0;
    for (uint64_t end = triples->shape[0]; *count < end;) {
        const uint64_t middle = *count + (end - *count) / 2;
        struct gs_triple t;

        if (gs_record_read(r, triples, middle, 1, &t, err) < 0)
            return -1;
        if (t.tail < tail)
            *count = middle + 1;
        else
            end = middle;
    }
    return 0;
}

/* The entities [from, to) of a part that holds [start, end). */
struct piece {
    const struct gs_record *record;
    uint64_t start, end, from, to;
};

static int check_triples(const struct reader *rd, const struct piece *p, enum gs_split split,
                         uint64_t first, struct gs_err *err)
{
    const struct gs_triples_info *info = &rd->share->info;
    const struct gs_triple_list *list = &rd->share->sets[split];

    for (uint64_t i = first; i < list->count; i++) {
        const struct gs_triple t = list->triples.at[i];

        if (t.head >= info->entities || t.relation >= info->relations || t.tail < p->from ||
            t.tail >= p->to ||
            (split >= rd->first_placed && rd->positions[split].at[i] >= info->counts[split]))
            return gs_triples_invalid(p->record, "a triple is out of range", err);
        if (list->weights.at && !(list->weights.at[i] > 0 && isfinite(list->weights.at[i])))
            return gs_triples_invalid(p->record, "a weight is not a positive number", err);
    }
    return 0;
}

static int read_set(struct reader *rd, const struct piece *p, enum gs_split split,
                    struct gs_err *err)
{
    const struct gs_record *r = p->record;
    const struct gs_tensor *triples = gs_record_expect(r, GS_TRIPLE_TENSOR(split, GS_ANY), err);
    struct gs_triple_list *list = &rd->share->sets[split];

    if (!triples)
        return -1;
    const uint64_t rows = triples->shape[0], at = list->count;
    uint64_t skip = 0, end = rows;

    if ((p->from > p->start && count_below(r, triples, p->from, &skip, err) < 0) ||
        (p->to < p->end && count_below(r, triples, p->to, &end, err) < 0))
        return -1;
    const uint64_t count = end - gs_min(skip, end);

    if (gs_grow(&list->triples, at + count, err) < 0 ||
        gs_record_read(r, triples, skip, count, list->triples.at + at, err) < 0)
        return -1;
    if (split >= rd->first_placed && (gs_grow(&rd->positions[split], at + count, err) < 0 ||
                                      gs_record_get(r, GS_POSITION_TENSOR(split, rows), skip, count,
                                                    rd->positions[split].at + at, err) < 0))
        return -1;
    if (split == GS_TRAIN && rd->share->info.weighted &&
        (gs_grow(&list->weights, at + count, err) < 0 ||
         gs_record_get(r, GS_VECTOR("train_weights", GS_F32, rows), skip, count,
                       list->weights.at + at, err) < 0))
        return -1;
    list->count += count;
    return check_triples(rd, p, split, at, err);
}

static int read_entities(struct gs_triples_share *s, const struct piece *p, struct gs_err *err)
{
    uint32_t *ids = s->originals + (p->from - s->first);
    struct gs_names names = { 0 };
    int rc = gs_record_get(p->record, GS_VECTOR("entity_ids", GS_I32, p->end - p->start),
                           p->from - p->start, p->to - p->from, ids, err);

    for (uint64_t i = 0; rc == 0 && i < p->to - p->from; i++)
        if (ids[i] >= s->info.entities)
            rc = gs_triples_invalid(p->record, "an entity's id is out of range", err);
    if (rc == 0)
        rc = gs_names_read(&names, p->record, GS_ENTITY_NAMES, p->end - p->start, err);
    if (rc == 0 && names.count)
        rc = gs_names_copy(&s->entity_names, &names, (uint32_t)(p->from - p->start),
                           (uint32_t)(p->to - p->start), err);
    if (rc == 0 && s->entity_names.count && s->entity_names.count != p->to - s->first)
        rc = gs_triples_invalid(p->record, "only some entities have names", err);
    gs_names_free(&names);
    return rc;
}

static int read_share(struct reader *rd, struct gs_set *set, uint32_t rank, uint32_t ranks,
                      struct gs_err *err)
{
    struct gs_triples_share *s = rd->share;
    const uint32_t parts = set->id.parts;
    const struct gs_record *r = gs_set_part(set, gs_layout_rank_part(parts, rank, ranks), err);
    uint64_t *starts = NULL;
    int rc = -1;

    *s = (struct gs_triples_share){ 0 };
    if (!r || gs_triples_info_read(&s->info, r, err) < 0 ||
        !(starts = gs_layout_read_starts(r, s->info.entities, err)) ||
        gs_names_read(&s->relation_names, r, GS_RELATION_NAMES, s->info.relations, err) < 0 ||
        !(s->owners = gs_alloc(ranks + UINT64_C(1), sizeof *s->owners, err)))
        goto done;
    for (uint32_t i = 0; i <= ranks; i++)
        s->owners[i] = gs_rank_start(starts, parts, i, ranks);
    s->first = (uint32_t)s->owners[rank];
    s->count = (uint32_t)(s->owners[rank + 1] - s->first);
    if (!(s->originals = gs_alloc(s->count, sizeof *s->originals, err)))
        goto done;
    for (uint32_t part = 0; part < parts; part++) {
        struct piece p = { NULL, starts[part], starts[part + 1], gs_max(s->first, starts[part]),
                           gs_min(s->owners[rank + 1], starts[part + 1]) };

        if (p.from >= p.to)
            continue;
        if (!(p.record = gs_set_part(set, part, err)) || read_entities(s, &p, err) < 0)
            goto done;
        for (enum gs_split split = GS_TRAIN; !rd->no_triples && split < GS_SPLITS; split++)
            if (read_set(rd, &p, split, err) < 0)
                goto done;
    }
    rc = 0;
done:
    for (int split = GS_TRAIN; split < GS_SPLITS; split++)
        s->positions[split] = rd->positions[split].at;
    free(starts);
    return rc;
}

int gs_triples_share_read(struct gs_triples_share *share, struct gs_set *set, uint32_t rank,
                          uint32_t ranks, enum gs_split first_placed, struct gs_err *err)
{
    return read_share(&(struct reader){ .share = share, .first_placed = first_placed }, set, rank,
                      ranks, err);
}

int gs_triples_vocabulary_read(struct gs_triples_share *all, struct gs_set *set, struct gs_err *err)
{
    return read_share(&(struct reader){ .share = all, .no_triples = true }, set, 0, 1, err);
}

void gs_triples_share_free(struct gs_triples_share *s)
{
    for (int split = 0; split < GS_SPLITS; split++) {
        GS_FREE(s->sets[split].triples.at, s->sets[split].weights.at, s->positions[split]);
    }
    gs_names_free(&s->entity_names);
    gs_names_free(&s->relation_names);
    free(s->originals);
    free(s->owners);
    *s = (struct gs_triples_share){ 0 };
}
