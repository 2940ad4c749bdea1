#include "kge/weights.h"

#include <string.h>

#include "base/bits.h"
#include "shard/writer.h"

static int read_entity_ids(struct gs_kge_weights *w, struct gs_set *set, struct gs_err *err)
{
    const uint64_t count = w->model.entities;
    uint64_t *seen = gs_zalloc(gs_bit_words(count), sizeof *seen, err);
    int rc = -1;

    if (seen && (w->entity_ids = gs_alloc(count, sizeof *w->entity_ids, err)))
        rc = gs_set_read(set, GS_VECTOR(GS_KGE_ENTITY_IDS, GS_I32, count), w->entity_ids, err);
    for (uint64_t i = 0; rc == 0 && i < count; i++)
        if (w->entity_ids[i] >= count || gs_bit(seen, w->entity_ids[i]))
            rc = gs_fail(err, "%s: not a valid model: its rows' ids are not each there once",
                         set->name);
        else
            gs_bit_set(seen, w->entity_ids[i]);
    free(seen);
    return rc;
}

/* A checkpoint's parts may cut a list of names anywhere. */
static int read_names(struct gs_names *names, struct gs_set *set, const char *tensor,
                      uint64_t count, struct gs_err *err)
{
    const struct gs_tensor want = GS_VECTOR(tensor, GS_U8, GS_ANY);
    uint64_t size = 0;

    for (uint32_t part = 0; part < set->id.parts; part++) {
        const struct gs_record *r = gs_set_part(set, part, err);
        const struct gs_tensor *piece = r ? gs_record_expect(r, want, err) : NULL;

        if (!piece)
            return -1;
        size += piece->shape[0];
    }
    if (gs_names_read_set(names, set, tensor, size, err) < 0)
        return -1;
    if (size > 0 && names->count != count)
        return gs_fail(err, "%s: not a valid model: '%s' has too few names, or too many", set->name,
                       tensor);
    return 0;
}

int gs_kge_weights_open(struct gs_kge_weights *w, struct gs_set *set, struct gs_err *err)
{
    const struct gs_kge_model *m = &w->model;
    struct gs_names stored = { 0 };

    *w = (struct gs_kge_weights){ 0 };
    if (gs_set_expect(set, "model|checkpoint", err) < 0 ||
        gs_kge_model_read(&w->model, set->records[0], err) < 0 ||
        read_names(&w->names[GS_RELATION_TABLE], set, GS_RELATION_NAMES, m->relations, err) < 0)
        return -1;
    if (!gs_record_find(set->records[0], GS_KGE_ENTITY_IDS))
        return read_names(&w->names[GS_ENTITY_TABLE], set, GS_ENTITY_NAMES, m->entities, err);
    const int rc = read_entity_ids(w, set, err) < 0 ||
                           read_names(&stored, set, GS_ENTITY_NAMES, m->entities, err) < 0
                       ? -1
                       : gs_restore_names(&w->names[GS_ENTITY_TABLE], &stored, w->entity_ids, err);

    gs_names_free(&stored);
    return rc;
}

int gs_kge_weights_read(struct gs_kge_weights *w, struct gs_set *set, enum gs_embedding_id id,
                        struct gs_err *err)
{
    const struct gs_tensor tensor = gs_kge_tensor(&w->model, id);
    const uint64_t rows = tensor.shape[0], width = tensor.shape[1];

    if (width == 0)
        return 0;
    if (!(w->tables[id] = gs_alloc(rows, width * sizeof(float), err)))
        return -1;
    if (id != GS_ENTITY_TABLE || !w->entity_ids)
        return gs_set_read(set, tensor, w->tables[id], err);

    const uint64_t block = gs_ceil_div(4 << 20, width);
    float *stored = gs_alloc(block, width * sizeof *stored, err);
    int rc = stored ? 0 : -1;

    for (uint64_t first = 0; rc == 0 && first < rows; first += block) {
        const uint64_t count = gs_min(block, rows - first);

        rc = gs_set_read_rows(set, tensor, first, count, stored, err);
        for (uint64_t i = 0; rc == 0 && i < count; i++)
            memcpy(w->tables[id] + w->entity_ids[first + i] * width, stored + i * width,
                   width * sizeof *stored);
    }
    free(stored);
    return rc;
}

int gs_kge_weights_write(const struct gs_kge_weights *w, struct gs_output *out, struct gs_err *err)
{
    struct gs_tensor tensors[GS_EMBEDDINGS + 2];
    const void *data[GS_COUNT(tensors)];
    struct gs_dict meta = { 0 };
    uint64_t digest = 0;
    size_t count = 0;

    for (enum gs_embedding_id id = 0; id < GS_EMBEDDINGS && w->model.widths[id]; id++, count++) {
        tensors[count] = gs_kge_tensor(&w->model, id);
        data[count] = w->tables[id];
        digest = gs_digest(data[count], gs_tensor_size(&tensors[count]), digest);
    }
    for (size_t id = 0; id < GS_COUNT(w->names); id++, count++) {
        tensors[count] =
            GS_VECTOR(id ? GS_RELATION_NAMES : GS_ENTITY_NAMES, GS_U8, w->names[id].size);
        data[count] = w->names[id].text.at;
    }
    const struct gs_set_id set = gs_set_id("model", digest, 1);
    const int rc = gs_kge_describe(&w->model, &meta, err) < 0
                       ? -1
                       : gs_write_record(out, &set, 0, &meta, tensors, data, count, err);

    gs_dict_free(&meta);
    return rc;
}

void gs_kge_weights_free(struct gs_kge_weights *w)
{
    for (int id = 0; id < GS_EMBEDDINGS; id++)
        free(w->tables[id]);
    for (size_t id = 0; id < GS_COUNT(w->names); id++)
        gs_names_free(&w->names[id]);
    free(w->entity_ids);
}
