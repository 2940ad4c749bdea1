#include "kge/import.h"

#include <inttypes.h>

#include "base/json_tree.h"
#include "base/message.h"
#include "io/name_list.h"
#include "io/npy.h"
#include "io/source.h"
#include "kge/weights.h"

struct job {
    struct gs_source *source;
    yajl_val config;
    struct gs_kge_weights weights;
};

/* Leaves *in NULL if no file matches, and none is `needed`. */
static int open_member(struct gs_stream **in, const struct job *job, const char *pattern,
                       bool needed, struct gs_err *err)
{
    const uint32_t file = gs_source_find(job->source, pattern, 0);

    *in = NULL;
    if (file == GS_NO_NAME)
        return needed ? gs_fail(err, "%s: not DGL-KE's model folder: it has no %s",
                                job->source->name, pattern)
                      : 0;
    if (gs_source_find(job->source, pattern, file + 1) != GS_NO_NAME)
        return gs_fail(err, "%s: holds more than one %s; name the folder of one model",
                       job->source->name, pattern);
    return gs_source_read(in, job->source, file, err);
}

static int parse_config(struct job *job, struct gs_stream *in, struct gs_err *err)
{
    const uint8_t *bytes;
    char *text, fault[200] = "it is not an object";
    size_t size;

    if (gs_stream_peek(in, GS_STREAM_BUFFER, &bytes, &size, err) < 0)
        return -1;
    const size_t mark = size >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;

    if (!(text = gs_format(err, "%.*s", (int)(size - mark), (const char *)bytes + mark)))
        return -1;
    job->config = yajl_tree_parse(text, NULL, 0);
    if (!job->config)
        yajl_tree_parse(text, fault, sizeof fault);
    free(text);
    if (YAJL_IS_OBJECT(job->config))
        return 0;
    return gs_fail(err, "%s: not a configuration in JSON: %.*s", gs_stream_name(in),
                   (int)strcspn(fault, "\n"), fault);
}

/* The value under the current dialect's key, or else the older one's, as text; or NULL. */
static const char *setting(const struct job *job, const char *key, const char *old_key)
{
    yajl_val v = gs_json_member(job->config, key, yajl_t_any);

    if (!v && old_key)
        return setting(job, old_key, NULL);
    return YAJL_IS_STRING(v)   ? v->u.string
           : YAJL_IS_NUMBER(v) ? v->u.number.r
           : YAJL_IS_TRUE(v)   ? "true"
           : YAJL_IS_FALSE(v)  ? "false"
                               : NULL;
}

static int take_settings(struct job *job, struct gs_err *err)
{
    static const struct {
        const char *option, *old_key;
        bool needed;
    } keys[] = { { "--model_name", "model", true }, { "--hidden_dim", "emb_size", true },
                 { "--gamma", NULL, true },         { "--double_ent", NULL, false },
                 { "--double_rel", NULL, false },   { "--reciprocal", NULL, false } };
    struct gs_kge_model *m = &job->weights.model;
    struct gs_opt opts[] = { GS_KGE_MODEL_OPTIONS(m), GS_OPT_END };
    const char *data_id = setting(job, "data_id", NULL);

    for (size_t i = 0; i < GS_COUNT(keys); i++) {
        const char *key = keys[i].option + strlen("--"),
                   *value = setting(job, key, keys[i].old_key);

        if (!value && keys[i].needed)
            return gs_fail(err, "'%s' is missing", key);
        if (value && gs_opt_set(gs_opt_find(opts, keys[i].option), value, err) < 0)
            return -1;
    }
    m->data_id = data_id ? strtoull(data_id, NULL, 16) : 0;
    if (!data_id && gs_kge_model_types[m->kind]->differs_in_dglke)
        gs_warn("DGL-KE trains %s with another score for tails than for heads; "
                "expect lower figures than it reports",
                gs_kge_model_types[m->kind]->name);
    return gs_kge_shape(m, err);
}

static int read_config(struct job *job, struct gs_err *err)
{
    struct gs_stream *in;
    int rc = open_member(&in, job, "config.json", true, err) < 0 ? -1 : parse_config(job, in, err);

    if (rc == 0 && take_settings(job, err) < 0)
        rc = gs_fail_as_data(err, "%s", gs_stream_name(in));
    gs_stream_free(in);
    return rc;
}

static int take_table(struct gs_kge_weights *w, enum gs_embedding_id id, struct gs_npy *array,
                      struct gs_err *err)
{
    struct gs_kge_model *m = &w->model;

    if (id == GS_ENTITY_TABLE)
        m->entities = gs_min(array->shape[0], GS_MAX_ENTITIES);
    if (id == GS_RELATION_TABLE)
        m->relations = gs_min(array->shape[0] >> m->reciprocal, GS_MAX_RELATIONS);
    const struct gs_tensor want = gs_kge_tensor(m, id);

    if (array->dims != 2 || array->count == 0 || array->shape[0] != want.shape[0] ||
        array->shape[1] != want.shape[1])
        return gs_fail(err, "%s: is %s, where config.json calls for %" PRIu64 "x%" PRIu64,
                       array->name, array->shape_text, want.shape[0], want.shape[1]);
    if (!(w->tables[id] = gs_alloc(array->count, sizeof(float), err)))
        return -1;
    return gs_npy_matrix(array, w->tables[id], err);
}

static int read_table(struct job *job, enum gs_embedding_id id, struct gs_err *err)
{
    static const char *const patterns[] = { "*entity.npy", "*relation.npy", "*projection.npy" };
    struct gs_npy array = { 0 };
    struct gs_stream *in;
    int rc = open_member(&in, job, patterns[id], true, err);

    if (rc == 0 && (rc = gs_npy_open(&array, in, err)) == 0)
        rc = take_table(&job->weights, id, &array, err);
    gs_npy_close(&array);
    gs_stream_free(in);
    return rc;
}

/* DGL-KE leaves its maps beside the data, so the folder may well lack them. */
static int read_map(struct job *job, enum gs_embedding_id id, const char *path, struct gs_err *err)
{
    const bool entities = id == GS_ENTITY_TABLE;
    const char *stated =
        entities ? setting(job, "emp_file", "emap_file") : setting(job, "rmap_file", NULL);
    struct gs_name_map map;
    struct gs_stream *in = NULL;

    if ((path && gs_source_file(&in, path, err) < 0) ||
        (!in && stated && open_member(&in, job, stated, false, err) < 0) ||
        (!in && open_member(&in, job, entities ? "entities.*" : "relations.*", false, err) < 0))
        return -1;
    if (!in)
        return 0;
    int rc = gs_name_map_read(&map, in, err);

    job->weights.names[id] = map.names;
    if (rc == 0 && map.names.count != gs_kge_weights_count(&job->weights, id))
        rc = gs_fail(err, "%s: lists %" PRIu32 " names for %" PRIu32 " rows", gs_stream_name(in),
                     map.names.count, gs_kge_weights_count(&job->weights, id));
    if (rc == 0 && !map.distinct)
        rc = gs_fail(err, "%s: lists a name twice", gs_stream_name(in));
    gs_stream_free(in);
    return rc;
}

/* Give row i of a table to the i-th of `names`. Inverse relations follow their own. */
static int reorder(struct gs_kge_weights *w, enum gs_embedding_id id, const struct gs_names *names,
                   struct gs_err *err)
{
    const struct gs_names *own = &w->names[id != GS_ENTITY_TABLE];
    const struct gs_tensor tensor = gs_kge_tensor(&w->model, id);
    const size_t width = w->model.widths[id];

    if (!own->count || !names->count || !width)
        return 0;
    float *table = gs_alloc(gs_tensor_size(&tensor), 1, err);

    for (uint32_t row = 0; table && row < tensor.shape[0]; row++) {
        const char *name = gs_name(names, row % names->count);
        const uint32_t from = gs_names_get(own, name);

        if (from == GS_NO_NAME) {
            free(table);
            return gs_fail(err, "the model has no row for '%.200s', which --data has", name);
        }
        memcpy(table + row * width, gs_kge_weights_row(w, id, from + row - row % names->count),
               width * sizeof *table);
    }
    if (!table)
        return -1;
    free(w->tables[id]);
    w->tables[id] = table;
    return 0;
}

static int adopt_numbers(struct gs_kge_weights *w, const char *name, struct gs_triples_share *data,
                         struct gs_err *err)
{
    struct gs_names names[2] = { [GS_RELATION_TABLE] = data->relation_names };

    data->relation_names = (struct gs_names){ 0 };
    w->model.data_id = 0;
    int rc = gs_kge_model_fits(&w->model, name, &data->info, err);

    if (rc == 0)
        rc = gs_restore_names(&names[GS_ENTITY_TABLE], &data->entity_names, data->originals, err);
    for (enum gs_embedding_id id = 0; rc == 0 && id < GS_EMBEDDINGS; id++)
        rc = reorder(w, id, &names[id != GS_ENTITY_TABLE], err);
    for (size_t id = 0; id < GS_COUNT(names); id++)
        if (names[id].count) {
            gs_names_free(&w->names[id]);
            w->names[id] = names[id];
        }
    w->model.data_id = data->info.data_id;
    return rc;
}

static int follow_data(struct job *job, const char *path, struct gs_err *err)
{
    struct gs_triples_share data = { 0 };
    struct gs_set *set;
    int rc = -1;

    if (gs_set_open(&set, path, err) == 0 && gs_set_expect(set, "triples", err) == 0 &&
        gs_triples_vocabulary_read(&data, set, err) == 0)
        rc = adopt_numbers(&job->weights, job->source->name, &data, err);
    gs_triples_share_free(&data);
    gs_set_free(set);
    return rc;
}

static int read_folder(struct job *job, const struct gs_kge_import_params *p, struct gs_err *err)
{
    struct gs_kge_weights *w = &job->weights;

    if (read_config(job, err) < 0)
        return -1;
    for (enum gs_embedding_id id = 0; id < GS_EMBEDDINGS && w->model.widths[id]; id++)
        if (read_table(job, id, err) < 0)
            return -1;
    if (read_map(job, GS_ENTITY_TABLE, p->entities, err) < 0 ||
        read_map(job, GS_RELATION_TABLE, p->relations, err) < 0 ||
        (p->data && follow_data(job, p->data, err) < 0))
        return -1;
    w->model.vocabulary_id =
        gs_vocabulary_id(&w->names[GS_ENTITY_TABLE], &w->names[GS_RELATION_TABLE]);
    return 0;
}

int gs_kge_import(const char *in, const char *out, const struct gs_kge_import_params *p,
                  struct gs_err *err)
{
    struct gs_output *output;
    struct job job = { 0 };
    int rc = -1;

    if (gs_output_open(&output, out, GS_OUTPUT_SHARD, err) == 0 &&
        gs_source_open(&job.source, in, err) == 0 && read_folder(&job, p, err) == 0 &&
        gs_kge_weights_write(&job.weights, output, err) == 0 &&
        (rc = gs_output_commit(output, err)) == 0)
        gs_note("%s: %" PRIu64 " entities, %" PRIu64 " relations%s",
                setting(&job, "model_name", "model"), job.weights.model.entities,
                job.weights.model.relations,
                job.weights.model.vocabulary_id
                    ? ""
                    : "; no names, which --entities and --relations or --data give");
    gs_kge_weights_free(&job.weights);
    yajl_tree_free(job.config);
    gs_source_free(job.source);
    gs_output_free(output);
    return rc;
}
