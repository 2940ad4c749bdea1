/* What a knowledge-graph model is, apart from its numbers. models/ has the formulas. */
#ifndef GS_KGE_MODEL_H
#define GS_KGE_MODEL_H

#include "base/options.h"
#include "dataset/triples_read.h"
#include "kge/models/type.h"

#define GS_KGE_METHOD "kge"
#define GS_KGE_ENTITY_IDS "gs.entity_ids" /* in a checkpoint: whose rows each part holds */

struct gs_kge_model {
    uint32_t kind; /* a row of gs_kge_model_types */
    uint32_t hidden_dim;
    double gamma;
    bool double_ent, double_rel;
    bool reciprocal; /* relation r + `relations` is r backwards, and only tails are asked for */

    /* Whose model it is. Either id may be 0: imported without its data; without names. */
    uint64_t entities, relations, data_id, vocabulary_id;

    /* What gs_kge_shape derives. */
    size_t widths[GS_EMBEDDINGS]; /* floats in a row; 0 if there is no such table */
    struct gs_score_function score;
    float shift;  /* a triple's score is its measure plus this */
    float radius; /* (gamma + 2) / hidden_dim */
};

/* The options above, under DGL-KE's names. */
/* clang-format off */
#define GS_KGE_MODEL_OPTIONS(m) \
    GS_OPT_CHOICE("--model-name|--model", GS_NAMES_OF(gs_kge_model_types), &(m)->kind, "the score function", \
                  .role = GS_FIXED), \
    GS_OPT_U32("--hidden-dim", "N", &(m)->hidden_dim, 1, 1 << 15, "floats in a row", .role = GS_FIXED), \
    GS_OPT_REAL("--gamma|-g", "X", &(m)->gamma, 0, 1e6, \
                "the distance that scores 0; also sets the range of initial values", .role = GS_FIXED), \
    GS_OPT_SWITCH("--double-ent|-de", &(m)->double_ent, "make entity rows twice as long", \
                  .role = GS_FIXED), \
    GS_OPT_SWITCH("--double-rel|-dr", &(m)->double_rel, "make relation rows twice as long", \
                  .role = GS_FIXED), \
    GS_OPT_SWITCH("--reciprocal", &(m)->reciprocal, "learn each relation's inverse, to predict heads", \
                  .role = GS_FIXED)
/* clang-format on */

/* Derive the shapes, or fail with GS_USAGE if the settings do not fit the kind. */
GS_MUST_USE int gs_kge_shape(struct gs_kge_model *m, struct gs_err *err);

/* As gs_triple_example takes them. */
static inline uint32_t gs_kge_inverses(const struct gs_kge_model *m)
{
    return m->reciprocal ? (uint32_t)m->relations : 0;
}

/* "entity", "relation" or "projection", with all its rows. */
struct gs_tensor gs_kge_tensor(const struct gs_kge_model *m, enum gs_embedding_id table);

/* To and from the header of a model or checkpoint. */
GS_MUST_USE int gs_kge_describe(const struct gs_kge_model *m, struct gs_dict *meta,
                                struct gs_err *err);
GS_MUST_USE int gs_kge_model_read(struct gs_kge_model *m, const struct gs_record *record,
                                  struct gs_err *err);

/* Whether both have names, and not the same ones in the same order. */
static inline bool gs_kge_needs_matching(const struct gs_kge_model *m,
                                         const struct gs_triples_info *data)
{
    return m->vocabulary_id && data->vocabulary_id && m->vocabulary_id != data->vocabulary_id;
}

/* Unless names can match them, the model, which is called `name`, must be one of this data set. */
GS_MUST_USE int gs_kge_model_fits(const struct gs_kge_model *m, const char *name,
                                  const struct gs_triples_info *data, struct gs_err *err);

#endif
