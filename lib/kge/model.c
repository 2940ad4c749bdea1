#include "kge/model.h"

#include <inttypes.h>

#include "base/message.h"
#include "run/settings.h"

static const char *misfit(const struct gs_kge_model *m)
{
    if (m->kind == GS_ROTATE)
        return m->double_ent && !m->double_rel ? NULL : "RotatE needs -de, and no -dr";
    if (m->kind != GS_TRANSR && m->double_ent != m->double_rel)
        return "only RotatE and TransR take one of -de and -dr without the other";
    if ((m->kind == GS_COMPLEX || m->kind == GS_SIMPLE) && m->widths[GS_ENTITY_TABLE] % 2)
        return "ComplEx and SimplE halve their rows, so --hidden-dim must be even";
    return NULL;
}

int gs_kge_shape(struct gs_kge_model *m, struct gs_err *err)
{
    const size_t entity = (size_t)m->hidden_dim << m->double_ent,
                 relation = (size_t)m->hidden_dim << m->double_rel;

    if (m->kind == GS_TRANSE)
        m->kind = GS_TRANSE_L2;
    m->widths[GS_ENTITY_TABLE] = entity;
    m->widths[GS_RELATION_TABLE] = m->kind == GS_RESCAL ? entity * relation : relation;
    m->widths[GS_PROJECTION_TABLE] = m->kind == GS_TRANSR ? entity * relation : 0;
    m->query_width = m->kind == GS_TRANSR ? relation : entity;
    m->measure = m->kind == GS_TRANSE_L1 || m->kind == GS_TRANSR ? GS_L1
                 : m->kind == GS_TRANSE_L2                       ? GS_L2
                 : m->kind == GS_ROTATE                          ? GS_MODULI
                                                                 : GS_DOT;
    m->shift = m->measure == GS_DOT ? 0 : (float)m->gamma;
    m->radius = (float)((m->gamma + 2) / m->hidden_dim);
    return misfit(m) ? gs_fail_usage(err, "%s", misfit(m)) : 0;
}

struct gs_tensor gs_kge_tensor(const struct gs_kge_model *m, enum gs_kge_table_id table)
{
    static const char *const names[GS_KGE_TABLES] = { "entity", "relation", "projection" };

    return GS_MATRIX(names[table], GS_F32,
                     table == GS_ENTITY_TABLE ? m->entities : m->relations << m->reciprocal,
                     m->widths[table]);
}

int gs_kge_describe(const struct gs_kge_model *m, struct gs_dict *meta, struct gs_err *err)
{
    struct gs_kge_model copy = *m;
    const struct gs_opt opts[] = { GS_KGE_MODEL_OPTIONS(&copy), GS_OPT_END };

    if (gs_dict_set(meta, err, "method", GS_KGE_METHOD) < 0 ||
        gs_dict_set(meta, err, "data_id", "%016" PRIx64, m->data_id) < 0 ||
        gs_dict_set(meta, err, "vocabulary_id", "%016" PRIx64, m->vocabulary_id) < 0 ||
        gs_dict_set(meta, err, "entities", "%" PRIu64, m->entities) < 0 ||
        gs_dict_set(meta, err, "relations", "%" PRIu64, m->relations) < 0)
        return -1;
    return gs_opts_record(opts, GS_FIXED, meta, err);
}

int gs_kge_model_read(struct gs_kge_model *m, const struct gs_record *r, struct gs_err *err)
{
    struct gs_opt opts[] = { GS_KGE_MODEL_OPTIONS(m), GS_OPT_END };
    int rc = 0;

    if (gs_settings_expect_method(r, GS_KGE_METHOD, err) < 0 ||
        gs_record_id(r, "data_id", &m->data_id, err) < 0 ||
        gs_record_id(r, "vocabulary_id", &m->vocabulary_id, err) < 0 ||
        gs_record_count(r, "entities", GS_MAX_ENTITIES, &m->entities, err) < 0 ||
        gs_record_count(r, "relations", GS_MAX_RELATIONS, &m->relations, err) < 0)
        return -1;
    for (struct gs_opt *opt = opts; rc == 0 && opt->type != GS_T_END; opt++) {
        char key[GS_OPT_KEY_SIZE];
        const char *value = gs_record_text(r, gs_opt_key(opt, key), err);

        if (!value)
            return -1;
        rc = gs_opt_set(opt, value, err);
    }
    if (rc == 0 && gs_kge_shape(m, err) == 0)
        return 0;
    err->status = GS_FAILED;
    gs_err_prefix(err, "%s: not a valid model", r->name);
    return -1;
}

int gs_kge_model_fits(const struct gs_kge_model *m, const char *name,
                      const struct gs_triples_info *data, struct gs_err *err)
{
    const bool named = m->vocabulary_id && data->vocabulary_id;

    if (m->entities != data->entities || m->relations != data->relations)
        return gs_fail(err,
                       "%s: is for another data set: it has %" PRIu64 " entities and %" PRIu64
                       " relations, not %" PRIu64 " and %" PRIu64,
                       name, m->entities, m->relations, data->entities, data->relations);
    if (!named && !m->data_id)
        gs_warn("%s: its rows are taken to be in the data set's order, as no names can confirm it",
                name);
    if (named ? m->vocabulary_id == data->vocabulary_id
              : !m->data_id || m->data_id == data->data_id)
        return 0;
    if (m->data_id)
        return gs_fail(err, "%s: is for another data set", name);
    return gs_fail(err,
                   "%s: numbers its entities or relations otherwise than the data set; import it "
                   "again with gpack model --data",
                   name);
}
