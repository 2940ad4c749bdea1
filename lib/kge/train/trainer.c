#include "kge/train/trainer.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "comm/io.h"
#include "dataset/split_id.h"
#include "kge/load.h"
#include "kge/train/recipe.h"
#include "tensor/product.h"

int gs_kge_trainer_init(struct gs_kge_trainer *t, struct gs_kge_settings *s, struct gs_opt *opts,
                        struct gs_err *err)
{
    *t = (struct gs_kge_trainer){ .s = s, .opts = opts, .init_weight = NAN };
    if (gs_kge_settings_prepare(s, t->opts, err) < 0 ||
        gs_run_join(&t->run, GS_KGE_METHOD, &s->run, t->opts, err) < 0)
        return -1;
    t->by_recipe = !t->run.inherited && gs_kge_recipe_wanted(s, t->opts);
    t->by_n3 = !t->run.inherited && s->preset && strcmp(s->preset, GS_KGE_COMPLEX_N3) == 0;
    if ((t->by_recipe && gs_kge_recipe_begin(s, t->opts, err) < 0) ||
        (t->by_n3 && gs_kge_n3_begin(t->opts, err) < 0) ||
        gs_kge_settings_resolve(s, t->opts, err) < 0)
        return gs_everywhere(-1, err);
    t->tuned = isnan(s->regularization.coefficient);
    return 0;
}

static int check_data(struct gs_kge_settings *s, const struct gs_triples_info *data,
                      const char *name, struct gs_err *err)
{
    if (data->counts[GS_TRAIN] == 0)
        return gs_fail(err, "%s: has no training triples", name);
    if (s->valid_by_preset && data->counts[GS_VALID] == 0) {
        gs_warn("%s: has no validation triples, so the run cannot stop early", name);
        s->valid = false;
    }
    if ((s->valid && data->counts[GS_VALID] == 0) || (s->test && data->counts[GS_TEST] == 0))
        return gs_fail(err, "%s: has no triples for --%s; pack it with --split-ratio", name,
                       s->valid && data->counts[GS_VALID] == 0 ? "valid" : "test");
    if (s->weighted && !data->weighted)
        return gs_fail(err, "%s: has no importances; give gpack --has-edge-importance too", name);
    if (data->weighted && !s->weighted)
        gs_warn("%s: has importances, which only --has-edge-importance uses", name);
    return 0;
}

static int read_data(struct gs_kge_trainer *t, struct gs_err *err)
{
    struct gs_kge_model *m = &t->s->model;
    const struct gs_triples_info *info = &t->share.info;
    struct gs_set *set;

    if (gs_comm_open_set(&set, t->s->data, "triples", err) < 0)
        return -1;
    int rc = gs_triples_share_read(&t->share, set, gs_rank(), gs_ranks(),
                                   t->tuned ? GS_TRAIN : GS_VALID, err);

    if (rc == 0)
        rc = check_data(t->s, info, set->name, err);
    gs_set_free(set);
    m->entities = info->entities;
    m->relations = info->relations;
    m->data_id = info->data_id;
    m->vocabulary_id = info->vocabulary_id;
    return gs_comm_agree(rc, err);
}

static void plan_length(struct gs_kge_trainer *t)
{
    struct gs_kge_settings *s = t->s;
    const uint64_t epoch_steps = gs_ceil_div(t->streams.per_epoch, t->streams.batch_size);

    t->period = gs_kge_period(epoch_steps);
    t->run.unit = "steps";
    if (!s->until_plateau) {
        t->run.total =
            isnan(s->epochs)
                ? s->steps * s->workers
                : (uint64_t)ceil(s->epochs * (double)t->streams.per_epoch / t->streams.batch_size);
        return;
    }
    t->run.total = GS_OPEN_ENDED;
    if (!gs_opt_is_set(t->opts, "--eval-interval"))
        s->eval_interval = t->period > epoch_steps ? t->period : 0;
    if (!gs_opt_is_set(t->opts, "--log-interval"))
        s->log_interval = s->eval_interval;
}

static int plan(struct gs_kge_trainer *t, struct gs_err *err)
{
    struct gs_kge_settings *s = t->s;

    if (t->by_recipe)
        gs_kge_recipe_fit(s, t->opts, &t->share.info);
    if (t->by_n3)
        gs_kge_n3_fit(s, t->opts, &t->share.info);
    if (gs_kge_streams_init(&t->streams, s, &t->share, err) < 0)
        return -1;
    plan_length(t);
    if (t->tuned)
        t->tuning = gs_kge_tuning(s, &t->share.info, t->run.total, t->period);
    t->rate = s->rate;
    return 0;
}

/* No validation may meet the same mean as the last, which would count as a lack of progress. */
static uint64_t averaging_interval(const struct gs_kge_trainer *t)
{
    enum { IN_A_PERIOD = 8 };
    const uint64_t usual = gs_ceil_div(t->period, IN_A_PERIOD);

    return t->s->valid && t->s->eval_interval ? gs_min(usual, t->s->eval_interval * t->s->workers)
                                              : usual;
}

static int set_up_steps(struct gs_kge_trainer *t, struct gs_err *err)
{
    const struct gs_kge_settings *s = t->s;
    const struct gs_kge_tables *iterate = &t->average.iterate;

    t->batch = (struct gs_triple_batch){ .score = s->model.score,
                                         .regularization = s->regularization,
                                         .batch_size = t->streams.batch_size };
    t->batch.score.comparison.precision = s->precision;
    if (((s->model.score.comparison.projected || s->precision == GS_BFLOAT16) &&
         gs_products_init(err) < 0) ||
        gs_kge_tables_init(&t->tables, &s->model, &t->share, err) < 0 ||
        gs_kge_tables_reset(&t->tables, s->optimizer, s->deviation, s->run.seed, err) < 0 ||
        gs_kge_average_init(&t->average, &t->tables, &t->streams, s->average, averaging_interval(t),
                            err) < 0 ||
        !(t->batch.sums = gs_buffer_zalloc(gs_threads(), sizeof(double[GS_KGE_SUMS_STRIDE]), err)))
        return -1;
    memcpy(t->batch.tables, iterate->at, sizeof iterate->at);
    if (s->one_vs_all)
        return gs_kge_one_vs_all_new(&t->one_vs_all, iterate, &t->streams, s->run.seed, err);
    return gs_kge_sampled_new(&t->sampled, iterate, &t->streams, s, err);
}

static int register_state(struct gs_kge_trainer *t, struct gs_err *err)
{
    const struct gs_names *entities = &t->share.entity_names, *relations = &t->share.relation_names;
    const struct gs_scalar scalars[] = {
        { "rate", GS_F64, &t->rate },
        { "examples", GS_I64, &t->examples },
        { "stale", GS_I64, &t->stale },
    };
    const struct gs_scalar optional[] = {
        { "chance", GS_F64, &t->chance.mrr },
        { "chance_deviation", GS_F64, &t->chance.deviation },
        { "earlier_mrr", GS_F64, &t->earlier_mrr },
    };
    struct gs_array names = { .tensor = GS_VECTOR(GS_ENTITY_NAMES, GS_U8, entities->size),
                              .role = GS_CONSTANT,
                              .data = entities->text.at };
    struct gs_state *state = &t->run.state;
    uint64_t named = entities->count;

    gs_comm_sum_counts(&named, 1);
    if (named && named != t->s->model.entities)
        return gs_everywhere(gs_fail(err, "%s: only some entities have names", t->s->data), err);
    if (named)
        names.divided =
            (struct gs_divided){ &t->tables.entities.division, true, entities->starts.at };
    if (gs_kge_tables_register(&t->tables, state, err) < 0 ||
        gs_kge_average_register(&t->average, state, err) < 0 ||
        gs_state_add_array(state, "", names, err) < 0 ||
        gs_state_add(state, GS_CONSTANT, "", GS_VECTOR(GS_RELATION_NAMES, GS_U8, relations->size),
                     relations->text.at, err) < 0 ||
        gs_state_add(state, GS_PROGRESS, "gs.kge.", GS_VECTOR("sums", GS_F64, GS_SUMS), t->sums,
                     err) < 0 ||
        (t->tuned && gs_kge_tuning_register(&t->tuning, state, err) < 0))
        return -1;
    for (const struct gs_scalar *o = optional; o < optional + GS_COUNT(optional); o++)
        if (gs_state_add_optional(state, "gs.kge.", GS_VECTOR(o->name, o->dtype, 1), o->value,
                                  err) < 0)
            return -1;
    return gs_state_add_scalars(state, "gs.kge.", scalars, GS_COUNT(scalars), err);
}

/* The weight of N3 that a model was trained with, or NaN. */
static double recorded_weight(const struct gs_record *model)
{
    const char *kind = gs_dict_get(&model->meta, GS_OPTION_PREFIX "regularizer");
    const char *text = gs_dict_get(&model->meta, GS_OPTION_PREFIX "regularization-coef");
    double weight;

    return kind && text && strcmp(kind, "n3") == 0 && gs_parse_real(text, &weight) && weight >= 0
               ? weight
               : NAN;
}

static int check_init(const struct gs_record *saved, const void *trainer, struct gs_err *err)
{
    struct gs_kge_trainer *t = (struct gs_kge_trainer *)trainer;
    const struct gs_kge_model *ours = &t->s->model;
    struct gs_kge_model *theirs = &t->init;

    if (gs_kge_model_read(theirs, saved, err) < 0 ||
        gs_kge_model_fits(theirs, saved->name, &t->share.info, err) < 0 ||
        gs_split_check_start(saved, &t->run.meta, true, err) < 0)
        return -1;
    if (ours->score.relation_form == GS_PHASES && theirs->kind == ours->kind &&
        ours->gamma != theirs->gamma)
        return gs_fail(err, "%s: %s's phases are stored in units that depend on --gamma; give %g",
                       saved->name, gs_kge_model_types[ours->kind]->name, theirs->gamma);
    t->init_weight = recorded_weight(saved);
    return 0;
}

static int read_init(struct gs_set *set, const void *trainer, struct gs_err *err)
{
    struct gs_kge_trainer *t = (struct gs_kge_trainer *)trainer;

    gs_comm_broadcast(&t->init, sizeof t->init);
    return gs_kge_load(&t->tables, &t->share, set, &t->init, true, err);
}

/* Once the run has begun, and so knows whether a search lies ahead. */
static int set_up_tuning(struct gs_kge_trainer *t, struct gs_err *err)
{
    uint64_t **positions = &t->share.positions[GS_TRAIN];
    int rc = 0;

    gs_comm_broadcast(&t->init_weight, sizeof t->init_weight);
    if (!t->run.resumed && !isnan(t->init_weight))
        t->tuning.weight = t->init_weight;
    if (t->tuning.limit && t->s->one_vs_all)
        rc = gs_kge_common_batches_init(&t->streams, *positions, err);
    free(*positions);
    *positions = NULL;
    return rc;
}

int gs_kge_trainer_set_up(struct gs_kge_trainer *t, struct gs_err *err)
{
    const struct gs_kge_settings *s = t->s;

    if (gs_run_open(&t->run, err) < 0 || read_data(t, err) < 0 || plan(t, err) < 0 ||
        set_up_steps(t, err) < 0 || gs_kge_describe(&s->model, &t->run.meta, err) < 0 ||
        gs_dict_set(&t->run.meta, err, GS_SPLIT_ID, "%016" PRIx64, t->share.info.split_id) < 0 ||
        register_state(t, err) < 0)
        return -1;
    gs_kge_ranker_init(&t->ranker, &t->tables, &t->share, &s->protocol, s->run.seed);
    t->run.check_init = check_init;
    t->run.read_init = read_init;
    t->run.check_init_context = t;
    if (gs_run_begin(&t->run, err) < 0 ||
        gs_log_by_rank(&t->run.log.json, "entities", t->share.count, err) < 0 ||
        gs_log_by_rank(&t->run.log.json, "triples", t->share.sets[GS_TRAIN].count, err) < 0)
        return -1;
    gs_log_end(&t->run.log);
    if (!t->run.resumed)
        gs_kge_average_restart(&t->average);
    return t->tuned ? set_up_tuning(t, err) : 0;
}

void gs_kge_trainer_free(struct gs_kge_trainer *t)
{
    gs_run_close(&t->run);
    gs_kge_ranker_free(&t->ranker);
    gs_kge_one_vs_all_free(t->one_vs_all);
    gs_kge_sampled_free(t->sampled);
    gs_buffer_free(t->batch.sums);
    gs_kge_streams_free(&t->streams);
    gs_kge_average_free(&t->average);
    gs_kge_tables_free(&t->tables);
    gs_triples_share_free(&t->share);
}
