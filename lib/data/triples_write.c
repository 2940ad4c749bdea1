#include "data/triples_write.h"

#include <inttypes.h>
#include <string.h>

#include "data/layout.h"
#include "shard/writer.h"

const char *gs_position_name(enum gs_split split)
{
    static const char *const names[GS_SPLITS] = { NULL, "train_positions", "valid_positions",
                                                  "test_positions" };

    return names[split];
}

/* A set's triples in the order of their tails' numbers. */
struct order {
    uint64_t *positions;
    uint64_t *starts; /* by number */
};

struct job {
    const struct gs_triples *kg;
    struct gs_layout layout;
    struct order orders[GS_SPLITS];
    struct gs_set_id set;
    struct gs_dict meta;
};

static int sort_by_tail(struct order *o, const struct gs_triple_list *list, const uint32_t *numbers,
                        uint64_t entities, struct gs_err *err)
{
    if (!(o->positions = gs_alloc(list->count, sizeof *o->positions, err)) ||
        !(o->starts = gs_zalloc(entities + 2, sizeof *o->starts, err)))
        return -1;
    for (uint64_t i = 0; i < list->count; i++)
        o->starts[numbers[list->triples.at[i].tail] + UINT64_C(2)]++;
    for (uint64_t e = 0; e < entities; e++)
        o->starts[e + 2] += o->starts[e + 1];
    for (uint64_t i = 0; i < list->count; i++)
        o->positions[o->starts[numbers[list->triples.at[i].tail] + UINT64_C(1)]++] = i;
    return 0;
}

static int describe(struct job *job, uint64_t data_id, uint64_t edge_cut, struct gs_err *err)
{
    const struct gs_triples *kg = job->kg;
    struct gs_dict *meta = &job->meta;

    if (gs_dict_set(meta, err, "data_id", "%016" PRIx64, data_id) < 0 ||
        gs_dict_set(meta, err, "vocabulary_id", "%016" PRIx64,
                    gs_vocabulary_id(&kg->entity_names, &kg->relation_names)) < 0 ||
        gs_dict_set(meta, err, "entities", "%" PRIu32, kg->entities) < 0 ||
        gs_dict_set(meta, err, "relations", "%" PRIu32, kg->relations) < 0)
        return -1;
    for (enum gs_split s = GS_TRAIN; s < GS_SPLITS; s++)
        if (gs_dict_set(meta, err, gs_split_name(s), "%" PRIu64, kg->sets[s].count) < 0)
            return -1;
    if (gs_dict_set(meta, err, "edge_cut", "%" PRIu64, edge_cut) < 0)
        return -1;
    return gs_dict_set(meta, err, "weighted", "%s",
                       kg->sets[GS_TRAIN].weights.at ? "true" : "false");
}

static int put_set(struct gs_writer *w, const struct job *job, enum gs_split split,
                   const uint64_t *positions, uint64_t count, struct gs_err *err)
{
    const struct gs_triple_list *list = &job->kg->sets[split];
    int rc = 0;

    for (uint64_t i = 0; rc == 0 && i < count; i++) {
        struct gs_triple t = list->triples.at[positions[i]];

        t.head = job->layout.numbers[t.head];
        t.tail = job->layout.numbers[t.tail];
        rc = gs_writer_put(w, &t, sizeof t, err);
    }
    if (rc == 0)
        rc = gs_writer_put(w, positions, count * sizeof *positions, err);
    for (uint64_t i = 0; rc == 0 && list->weights.at && i < count; i++)
        rc = gs_writer_put(w, &list->weights.at[positions[i]], sizeof(float), err);
    return rc;
}

static int write_part(struct gs_output *out, const struct job *job, uint32_t part,
                      struct gs_err *err)
{
    const struct gs_triples *kg = job->kg;
    const uint64_t first = job->layout.starts[part], end = job->layout.starts[part + 1];
    const uint32_t *ids = job->layout.originals;
    uint64_t counts[GS_SPLITS] = { 0 }, name_bytes = 0;

    for (int s = GS_TRAIN; s < GS_SPLITS; s++)
        counts[s] = job->orders[s].starts[end] - job->orders[s].starts[first];
    for (uint64_t e = first; kg->entity_names.count && e < end; e++)
        name_bytes += strlen(gs_name(&kg->entity_names, ids[e])) + 1;

    const struct gs_tensor tensors[] = {
        GS_VECTOR("part_starts", GS_I64, job->set.parts + UINT64_C(1)),
        GS_VECTOR("entity_ids", GS_I32, end - first),
        GS_TRIPLE_TENSOR(GS_TRAIN, counts[GS_TRAIN]),
        GS_POSITION_TENSOR(GS_TRAIN, counts[GS_TRAIN]),
        GS_VECTOR("train_weights", GS_F32, kg->sets[GS_TRAIN].weights.at ? counts[GS_TRAIN] : 0),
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
    for (enum gs_split s = GS_TRAIN; s < GS_SPLITS; s++) {
        const struct order *o = &job->orders[s];

        if (put_set(w, job, s, o->positions + o->starts[first], counts[s], err) < 0)
            goto done;
    }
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
    const uint64_t data_id = gs_triples_data_id(kg);
    struct job job = { .kg = kg };
    int rc = gs_layout_init(&job.layout, kg->entities, part_of, parts, err);

    for (int s = GS_TRAIN; rc == 0 && s < GS_SPLITS; s++)
        rc = sort_by_tail(&job.orders[s], &kg->sets[s], job.layout.numbers, kg->entities, err);
    if (rc == 0) {
        job.set = gs_set_id("triples", gs_layout_digest(&job.layout, data_id), parts);
        rc = describe(&job, data_id, edge_cut, err);
    }
    for (uint32_t part = 0; rc == 0 && part < parts; part++)
        rc = write_part(out, &job, part, err);
    for (int s = GS_TRAIN; s < GS_SPLITS; s++) {
        free(job.orders[s].positions);
        free(job.orders[s].starts);
    }
    gs_dict_free(&job.meta);
    gs_layout_free(&job.layout);
    return rc;
}
