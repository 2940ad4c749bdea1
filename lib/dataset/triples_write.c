#include "dataset/triples_write.h"

#include <inttypes.h>
#include <string.h>

#include "dataset/layout.h"
#include "dataset/split_id.h"
#include "extmem/sorter.h"
#include "shard/writer.h"

const char *gs_position_name(enum gs_split split)
{
    static const char *const names[GS_SPLITS] = { NULL, "train_positions", "valid_positions",
                                                  "test_positions" };

    return names[split];
}

enum { TRIPLES, POSITIONS, WEIGHTS, COLUMNS };

/* A set's tensors for all parts end to end, which is in the order of the tails' numbers. */
struct order {
    struct gs_spool columns[COLUMNS];
    uint64_t *starts; /* by part */
};

static const size_t item_sizes[COLUMNS] = { sizeof(struct gs_triple), sizeof(uint64_t),
                                            sizeof(float) };

struct job {
    const struct gs_triples *kg;
    struct gs_layout layout;
    struct order orders[GS_SPLITS];
    struct gs_set_id set;
    struct gs_dict meta;
    uint64_t spare;
};

/* As the sorter sees it, the first word has the tail above the weight. */
struct record {
    float weight;
    uint32_t tail, head, relation;
    uint64_t position;
};

static int sort_by_tail(struct gs_sorter *sorter, const struct job *job, enum gs_split split,
                        struct gs_err *err)
{
    const uint32_t *numbers = job->layout.numbers;
    struct gs_triple_scan scan = gs_triple_scan(job->kg, split);
    int rc = gs_sorter_start(sorter, sizeof(struct record) / sizeof(uint64_t), 32,
                             gs_triples_count(job->kg, split), job->spare, err);

    while (rc >= 0 && (rc = gs_triple_scan_next(&scan, err)) > 0) {
        const struct record r = { scan.weight ? *scan.weight : 0, numbers[scan.triple.tail],
                                  numbers[scan.triple.head], scan.triple.relation, scan.position };

        rc = gs_sorter_put(sorter, &r, err);
    }
    gs_triple_scan_free(&scan);
    return rc < 0 ? -1 : gs_sorter_sort(sorter, err);
}

static int order_set(struct job *job, enum gs_split split, struct gs_err *err)
{
    const uint64_t count = gs_triples_count(job->kg, split);
    const int columns = job->kg->weights[split].size ? COLUMNS : WEIGHTS;
    struct order *o = &job->orders[split];
    struct gs_sorter sorter = { 0 };
    const uint64_t *words;
    int rc =
        (o->starts = gs_zalloc(job->layout.parts + UINT64_C(1), sizeof *o->starts, err)) ? 0 : -1;

    for (int c = 0; rc == 0 && c < columns; c++)
        rc = gs_spool_plan(&o->columns[c], (double)(count * item_sizes[c]), &job->spare, err);
    if (rc == 0)
        rc = sort_by_tail(&sorter, job, split, err);
    for (uint32_t part = 0; rc >= 0 && (rc = gs_sorter_next(&sorter, &words, err)) > 0;) {
        struct record r;

        memcpy(&r, words, sizeof r);
        const void *items[COLUMNS] = { &(struct gs_triple){ r.head, r.relation, r.tail },
                                       &r.position, &r.weight };

        while (r.tail >= job->layout.starts[part + 1])
            part++;
        o->starts[part + 1]++;
        for (int c = 0; rc >= 0 && c < columns; c++)
            rc = gs_spool_put(&o->columns[c], items[c], item_sizes[c], err);
    }
    for (uint32_t part = 0; rc == 0 && part < job->layout.parts; part++)
        o->starts[part + 1] += o->starts[part];
    gs_sorter_free(&sorter);
    return rc;
}

static int describe(struct job *job, uint64_t data_id, uint64_t edge_cut, struct gs_err *err)
{
    const struct gs_triples *kg = job->kg;
    struct gs_dict *meta = &job->meta;

    if (gs_dict_set(meta, err, "data_id", "%016" PRIx64, data_id) < 0 ||
        (kg->split_id && gs_dict_set(meta, err, GS_SPLIT_ID, "%016" PRIx64, kg->split_id) < 0) ||
        gs_dict_set(meta, err, "vocabulary_id", "%016" PRIx64,
                    gs_vocabulary_id(&kg->entity_names, &kg->relation_names)) < 0 ||
        gs_dict_set(meta, err, "entities", "%" PRIu32, kg->entities) < 0 ||
        gs_dict_set(meta, err, "relations", "%" PRIu32, kg->relations) < 0)
        return -1;
    for (enum gs_split s = GS_TRAIN; s < GS_SPLITS; s++)
        if (gs_dict_set(meta, err, gs_split_name(s), "%" PRIu64, gs_triples_count(kg, s)) < 0)
            return -1;
    if (gs_dict_set(meta, err, "edge_cut", "%" PRIu64, edge_cut) < 0)
        return -1;
    return gs_dict_set(meta, err, "weighted", "%s", kg->weights[GS_TRAIN].size ? "true" : "false");
}

static int put_set(struct gs_writer *w, const struct order *o, uint32_t part, struct gs_err *err)
{
    char block[1 << 16];

    for (int c = 0; c < COLUMNS && o->columns[c].size; c++) {
        const uint64_t end = o->starts[part + 1] * item_sizes[c];

        for (uint64_t at = o->starts[part] * item_sizes[c]; at < end; at += sizeof block) {
            const size_t size = gs_min(sizeof block, end - at);

            if (gs_spool_get(&o->columns[c], at, block, size, err) < 0 ||
                gs_writer_put(w, block, size, err) < 0)
                return -1;
        }
    }
    return 0;
}

static int write_part(struct gs_output *out, const struct job *job, uint32_t part,
                      struct gs_err *err)
{
    const struct gs_triples *kg = job->kg;
    const uint64_t first = job->layout.starts[part], end = job->layout.starts[part + 1];
    const uint32_t *ids = job->layout.originals;
    uint64_t counts[GS_SPLITS] = { 0 }, name_bytes = 0;

    for (int s = GS_TRAIN; s < GS_SPLITS; s++)
        counts[s] = job->orders[s].starts[part + 1] - job->orders[s].starts[part];
    for (uint64_t e = first; kg->entity_names.count && e < end; e++)
        name_bytes += strlen(gs_name(&kg->entity_names, ids[e])) + 1;

    const struct gs_tensor tensors[] = {
        GS_VECTOR("part_starts", GS_I64, job->set.parts + UINT64_C(1)),
        GS_VECTOR("entity_ids", GS_I32, end - first),
        GS_TRIPLE_TENSOR(GS_TRAIN, counts[GS_TRAIN]),
        GS_POSITION_TENSOR(GS_TRAIN, counts[GS_TRAIN]),
        GS_VECTOR("train_weights", GS_F32, kg->weights[GS_TRAIN].size ? counts[GS_TRAIN] : 0),
        GS_TRIPLE_TENSOR(GS_VALID, counts[GS_VALID]),
        GS_POSITION_TENSOR(GS_VALID, counts[GS_VALID]),
        GS_TRIPLE_TENSOR(GS_TEST, counts[GS_TEST]),
        GS_POSITION_TENSOR(GS_TEST, counts[GS_TEST]),
        GS_VECTOR(GS_RELATION_NAMES, GS_U8, kg->relation_names.size),
        GS_VECTOR(GS_ENTITY_NAMES, GS_U8, name_bytes),
    };
    struct gs_writer *w;
    int rc = -1;

    if (gs_writer_open(&w, out, &job->set, part, &job->meta, tensors, GS_COUNT(tensors), err) < 0 ||
        gs_writer_put(w, job->layout.starts, gs_tensor_size(&tensors[0]), err) < 0 ||
        gs_writer_put(w, ids + first, gs_tensor_size(&tensors[1]), err) < 0)
        goto done;
    for (enum gs_split s = GS_TRAIN; s < GS_SPLITS; s++)
        if (put_set(w, &job->orders[s], part, err) < 0)
            goto done;
    rc = gs_writer_put(w, kg->relation_names.text.at, kg->relation_names.size, err);
    for (uint64_t e = first; rc == 0 && name_bytes && e < end; e++) {
        const char *name = gs_name(&kg->entity_names, ids[e]);

        rc = gs_writer_put(w, name, strlen(name) + 1, err);
    }
    if (rc == 0)
        rc = gs_writer_finish(w, err);
done:
    gs_writer_free(w);
    return rc;
}

int gs_triples_write(struct gs_output *out, const struct gs_triples *kg, const uint32_t *part_of,
                     uint32_t parts, uint64_t edge_cut, struct gs_err *err)
{
    struct job job = { .kg = kg, .spare = kg->spare };
    uint64_t data_id = 0;
    int rc = gs_layout_init(&job.layout, kg->entities, part_of, parts, err) < 0
                 ? -1
                 : gs_triples_data_id(kg, &data_id, err);

    for (enum gs_split s = GS_TRAIN; rc == 0 && s < GS_SPLITS; s++)
        rc = order_set(&job, s, err);
    if (rc == 0) {
        job.set = gs_set_id("triples", gs_layout_digest(&job.layout, data_id), parts);
        rc = describe(&job, data_id, edge_cut, err);
    }
    for (uint32_t part = 0; rc == 0 && part < parts; part++)
        rc = write_part(out, &job, part, err);
    for (int s = GS_TRAIN; s < GS_SPLITS; s++) {
        for (int c = 0; c < COLUMNS; c++)
            gs_spool_free(&job.orders[s].columns[c]);
        free(job.orders[s].starts);
    }
    gs_dict_free(&job.meta);
    gs_layout_free(&job.layout);
    return rc;
}
