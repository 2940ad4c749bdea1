#include "kge/model.h"

#include <inttypes.h>

#include "base/message.h"
#include "run/settings.h"

static int check_shape(const struct gs_kge_model *m, struct gs_err *err)
{
    const struct gs_score_function *f = &m->score;
    const char *name = gs_kge_model_types[m->kind]->name;

    if (f->relation_form == GS_PHASES)
        return m->double_ent && !m->double_rel
                   ? 0
                   : gs_fail_usage(err, "%s needs -de, and no -dr", name);
    if (!f->comparison.projected && m->double_ent != m->double_rel)
        return gs_fail_usage(err, "%s takes -de and -dr only together", name);
    if (f->composition == GS_PRODUCTS && f->comparison.width % f->parts)
        return gs_fail_usage(err, "%s needs a --hidden-dim that is a multiple of %" PRIu32, name,
                             f->parts >> m->double_ent);
    return 0;
}

int gs_kge_shape(struct gs_kge_model *m, struct gs_err *err)
{
    const struct gs_kge_model_type *type = gs_kge_model_types[m->kind];
    const size_t entity = (size_t)m->hidden_dim << m->double_ent,
                 relation = (size_t)m->hidden_dim << m->double_rel;
    struct gs_comparison *c = &m->score.comparison;

    for (m->kind = 0; gs_kge_model_types[m->kind] != (type->alias_of ? type->alias_of : type);)
        m->kind++;
    m->score = gs_kge_model_types[m->kind]->score;
    m->widths[GS_ENTITY_TABLE] = entity;
    m->widths[GS_RELATION_TABLE] =
        m->score.composition == GS_LINEAR_MAP ? entity * relation : relation;
    m->widths[GS_PROJECTION_TABLE] = c->projected ? entity * relation : 0;
    c->row_width = (uint32_t)entity;
    c->width = (uint32_t)(c->projected ? relation : entity);
    m->shift = c->measure == GS_DOT ? 0 : (float)m->gamma;
    m->radius = (float)((m->gamma + 2) / m->hidden_dim);
    m->score.phase_scale = m->score.relation_form == GS_PHASES ? 1 / m->radius : 0;
    return check_shape(m, err);
}

struct gs_tensor gs_kge_tensor(const struct gs_kge_model *m, enum gs_embedding_id table)
{
    static const char *const names[GS_EMBEDDINGS] = { "entity", "relation", "projection" };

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
    return gs_fail_as_data(err, "%s: not a valid model", r->name);
}

int gs_kge_model_fits(const struct gs_kge_model *m, const char *name,
                      const struct gs_triples_info *data, struct gs_err *err)
{
    if (gs_kge_needs_matching(m, data))
        return 0;
    if (m->entities != data->entities || m->relations != data->relations)
        return gs_fail(err,
                       "%s: is for another data set: it has %" PRIu64 " entities and %" PRIu64
                       " relations, not %" PRIu64 " and %" PRIu64,
                       name, m->entities, m->relations, data->entities, data->relations);
    if (m->vocabulary_id && data->vocabulary_id)
        return 0;
    if (m->data_id && m->data_id != data->data_id)
        return gs_fail(err, "%s: is for another data set", name);
    if (!m->data_id)
        gs_warn("%s: its rows are taken to be in the data set's order, as no names can confirm it",
                name);
    return 0;
}
