#include "kge/eval/eval.h"

#include <inttypes.h>

#include "base/message.h"
#include "base/sort.h"
#include "comm/comm.h"
#include "comm/io.h"
#include "dataset/split_id.h"
#include "io/name_list.h"
#include "kge/load.h"

struct job {
    const struct gs_kge_eval_params *p;
    struct gs_kge_model saved, model; /* as it was trained, and with the data set's rows */
    struct gs_triples_share share;
    struct gs_kge_tables tables;
    struct gs_kge_ranker ranker;
    uint32_t *listed;
    struct gs_rank_metrics *by_relation;

    /* On rank 0, for --predictions. */
    struct gs_output *predictions;
    struct gs_triples_share vocabulary;
};

static int read_share(struct job *job, const struct gs_set *model, struct gs_set *data,
                      enum gs_split split, struct gs_err *err)
{
    const struct gs_triples_info *info = &job->share.info;

    if (gs_triples_share_read(&job->share, data, gs_rank(), gs_ranks(), split, err) < 0)
        return -1;
    if (gs_rank() > 0)
        return 0;
    if (gs_kge_model_read(&job->saved, model->records[0], err) < 0 ||
        gs_kge_model_fits(&job->saved, model->name, info, err) < 0)
        return -1;
    if (info->counts[split] == 0)
        return gs_fail(err, "%s: has no %s triples", data->name, gs_split_name(split));
    if (split != GS_TRAIN && gs_split_is_redrawn(&model->records[0]->meta, &data->records[0]->meta))
        return gs_split_refuse(model->name, data->name, split, false, err);
    if (job->saved.data_id && job->saved.data_id != info->data_id)
        gs_warn("%s: was trained on another data set, which may hold the triples that are ranked",
                model->name);
    return job->predictions ? gs_triples_vocabulary_read(&job->vocabulary, data, err) : 0;
}

static int load(struct job *job, struct gs_set *model, const char *path, enum gs_split split,
                struct gs_err *err)
{
    struct gs_set *data;
    bool finite;

    if (gs_comm_open_set(&data, path, "triples", err) < 0)
        return -1;
    int rc = gs_comm_agree(read_share(job, model, data, split, err), err);

    gs_set_free(data);
    if (rc < 0)
        return -1;
    gs_comm_broadcast(&job->saved, sizeof job->saved);
    job->model = job->saved;
    job->model.entities = job->share.info.entities;
    job->model.relations = job->share.info.relations;
    if (gs_kge_tables_init(&job->tables, &job->model, &job->share, err) < 0 ||
        gs_kge_load(&job->tables, &job->share, model, &job->saved, false, err) < 0 ||
        gs_kge_tables_finite(&job->tables, &finite, err) < 0)
        return -1;
    return finite ? 0 : gs_everywhere(gs_fail_diverged(model->name, err), err);
}

/* Each rank finds its own among the names. */
static int find_candidates(struct job *job, const struct gs_names *names, uint64_t *found,
                           struct gs_err *err)
{
    struct gs_kge_ranker *r = &job->ranker;
    size_t count = 0;

    for (uint32_t i = 0; i < names->count; i++) {
        const uint32_t row = gs_kge_find_row(&job->share.entity_names,
                                             &job->tables.entities.division, gs_name(names, i));

        if ((found[i] = row != GS_NO_NAME))
            job->listed[count++] = row;
    }
    gs_comm_max_counts(found, names->count);
    for (uint32_t i = 0; i < names->count; i++)
        if (!found[i])
            return gs_fail(err, "%s: the data set has no entity '%.200s'", job->p->candidates,
                           gs_name(names, i));
    r->listed = job->listed;
    r->n_listed_in_all = r->n_listed = gs_sort_distinct(job->listed, count);
    gs_comm_sum_counts(&r->n_listed_in_all, 1);
    return 0;
}

static int read_candidates(struct job *job, struct gs_err *err)
{
    struct gs_names names = { 0 };
    uint64_t *found = NULL;
    int rc = gs_comm_agree(gs_name_list_read(&names, job->p->candidates, false, err), err);

    if (rc == 0 && (gs_names_index(&job->share.entity_names, err) < 0 ||
                    !(found = gs_alloc(names.count, sizeof *found, err)) ||
                    !(job->listed = gs_alloc(names.count, sizeof *job->listed, err))))
        rc = -1;
    if (rc == 0)
        rc = gs_everywhere(find_candidates(job, &names, found, err), err);
    free(found);
    gs_names_free(&names);
    return rc;
}

static const char *entity_name(const struct gs_triples_share *all, uint32_t number,
                               char digits[GS_NUMBER_SIZE])
{
    return gs_name_or_id(&all->entity_names,
                         all->entity_names.count ? number : all->originals[number], digits);
}

static int put_ranks(const struct job *job, const struct gs_kge_ranked *r, struct gs_err *err)
{
    char digits[3][GS_NUMBER_SIZE];
    const char *names[] = {
        entity_name(&job->vocabulary, r->triple.head, digits[0]),
        gs_name_or_id(&job->share.relation_names, r->triple.relation, digits[1]),
        entity_name(&job->vocabulary, r->triple.tail, digits[2]),
    };

    for (size_t i = 0; i < GS_COUNT(names); i++)
        if (gs_output_cell(job->predictions, names[i], "\t", err) < 0)
            return -1;
    return gs_output_printf(job->predictions, err, "%.15g\t%.15g\n", r->ranks[GS_HEAD],
                            r->ranks[GS_TAIL]);
}

static int visit(void *context, const struct gs_kge_ranked *ranked, size_t count,
                 struct gs_err *err)
{
    const struct job *job = context;

    for (const struct gs_kge_ranked *r = ranked; r < ranked + count; r++) {
        for (int side = GS_TAIL; job->by_relation && side <= GS_HEAD; side++)
            gs_rank_metrics_add(&job->by_relation[r->triple.relation], r->ranks[side]);
        if (job->predictions && put_ranks(job, r, err) < 0)
            return -1;
    }
    return 0;
}

static void report(const struct job *job, const struct gs_rank_metrics *all, struct gs_json *json)
{
    char digits[GS_NUMBER_SIZE];

    gs_kge_metrics_json(all, &job->ranker, json);
    if (!job->by_relation)
        return;
    gs_json_list(json, "relations");
    for (uint32_t r = 0; r < job->model.relations; r++) {
        if (job->by_relation[r].queries == 0)
            continue;
        gs_json_object(json, NULL);
        gs_json_text(json, "relation", gs_name_or_id(&job->share.relation_names, r, digits));
        gs_kge_metrics_json(&job->by_relation[r], NULL, json);
        gs_json_object_end(json);
    }
    gs_json_list_end(json);
}

static int check_usage(const struct gs_kge_eval_params *p, struct gs_err *err)
{
    if (p->candidates && p->protocol.sample > 0)
        return gs_fail_usage(err, "give either --candidates or --neg-sample-size-eval, not both");
    if (p->candidates && gs_ranks() > 1 && strcmp(p->candidates, "-") == 0)
        return gs_fail_usage(err, "several ranks cannot read --candidates from standard input");
    return gs_kge_protocol_check(&p->protocol, err);
}

static int evaluate(struct job *job, struct gs_set *model, const char *path, enum gs_split split,
                    struct gs_json *json, struct gs_err *err)
{
    const struct gs_kge_eval_params *p = job->p;
    struct gs_output **table = &job->predictions;
    struct gs_rank_metrics all;

    gs_kge_ranker_init(&job->ranker, &job->tables, &job->share, &p->protocol, p->seed);
    job->ranker.visit = visit;
    job->ranker.context = job;
    if (gs_everywhere(check_usage(p, err), err) < 0 ||
        (p->predictions && gs_comm_open_output(table, p->predictions, GS_OUTPUT_TEXT, err) < 0) ||
        load(job, model, path, split, err) < 0 ||
        (p->candidates && read_candidates(job, err) < 0) ||
        (p->per_relation &&
         !(job->by_relation = gs_zalloc(job->model.relations, sizeof all, err))) ||
        (*table && gs_output_printf(*table, err, "head\trel\ttail\thead_rank\ttail_rank\n") < 0) ||
        gs_kge_rank(&job->ranker, split, 0, &all, err) < 0)
        return -1;
    if (job->ranker.showed_progress) /* this takes the bar off the line that the result needs */
        gs_note("ranked %" PRIu64 " triples", all.queries / 2);
    report(job, &all, json);
    return gs_comm_agree(*table ? gs_output_commit(*table, err) : 0, err);
}

int gs_kge_eval(struct gs_set *model, const char *path, enum gs_split split,
                const struct gs_kge_eval_params *p, struct gs_json *json, struct gs_err *err)
{
    struct job job = { .p = p };
    const int rc = evaluate(&job, model, path, split, json, err);

    gs_triples_share_free(&job.vocabulary);
    gs_output_free(job.predictions);
    free(job.by_relation);
    free(job.listed);
    gs_kge_ranker_free(&job.ranker);
    gs_kge_tables_free(&job.tables);
    gs_triples_share_free(&job.share);
    return rc;
}
