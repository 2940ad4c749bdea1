#include "fed/inputs.h"

#include <string.h>

#include "base/message.h"
#include "run/settings.h"

/* The schema's text with the data's classes added, also in `meta`. */
static int record(char **text, struct gs_schema *schema, const struct gs_clients *data,
                  struct gs_dict *meta, struct gs_err *err)
{
    gs_names_free(&schema->classes);
    if (gs_clients_class_names(data, &schema->classes, err) < 0 ||
        gs_schema_text(text, schema, err) < 0)
        return -1;
    return *text ? gs_dict_set(meta, err, GS_SCHEMA_KEY, "%s", *text) : 0;
}

int gs_inputs_from_data(struct gs_clients *data, bool is_private, struct gs_dict *meta,
                        struct gs_err *err)
{
    const char *stored = gs_dict_get(&data->record->meta, GS_SCHEMA_KEY);
    struct gs_schema own, stripped = { 0 };
    char *text = NULL;

    if (!stored)
        return 0;

    const bool failed = gs_schema_parse(&own, stored, gs_problem_width(&data->problem), err) < 0 ||
                        (is_private && gs_schema_without_statistics(&stripped, &own, err) < 0) ||
                        record(&text, is_private ? &stripped : &own, data, meta, err) < 0 ||
                        gs_clients_adopt(data, text, err) < 0;

    if (!failed && is_private && gs_schema_is_standardized(&own))
        gs_warn("a private run takes no means from the clients, so its inputs are not "
                "standardised; scale them by public "
                "figures, or give --init and --public-init with a model of public rows");
    free(text);
    gs_schema_free(&own);
    gs_schema_free(&stripped);
    return failed ? gs_fail_in(err, data->set->name) : 0;
}

/* Without dimensions of extent 1. */
static uint32_t squeeze(uint32_t *shape, const struct gs_problem *p)
{
    uint32_t dims = 0;

    for (uint32_t d = 0; d < p->dims; d++)
        if (p->shape[d] > 1)
            shape[dims++] = p->shape[d];
    return dims;
}

/* A flat sample says nothing of its layout. */
static int check_layout(const struct gs_problem *model, const struct gs_problem *data,
                        struct gs_err *err)
{
    uint32_t a[GS_COUNT(model->shape)] = { 0 }, b[GS_COUNT(a)] = { 0 };
    char own[GS_SHAPE_TEXT_SIZE], theirs[GS_SHAPE_TEXT_SIZE];

    if (squeeze(a, model) < 2 || squeeze(b, data) < 2 || memcmp(a, b, sizeof a) == 0 ||
        gs_problem_width(model) != gs_problem_width(data))
        return 0;
    return gs_fail(err, "its samples have the shape %s, and the model's %s",
                   gs_sample_shape_text(data->dims, data->shape, theirs),
                   gs_sample_shape_text(model->dims, model->shape, own));
}

int gs_inputs_from_model(struct gs_clients *data, const struct gs_record *model,
                         struct gs_dict *meta, struct gs_err *err)
{
    const char *stored = gs_dict_get(&model->meta, GS_SCHEMA_KEY);
    struct gs_schema schema = { 0 };
    struct gs_problem problem;
    char *text = NULL;
    int rc = 0;

    if (gs_settings_expect_method(model, "fed", err) < 0 ||
        gs_problem_read(&problem, model, err) < 0)
        return -1;
    if (stored && gs_schema_parse(&schema, stored, gs_problem_width(&problem), err) < 0)
        rc = gs_fail_in(err, model->name);
    else if (check_layout(&problem, &data->problem, err) < 0 ||
             gs_clients_adopt(data, stored, err) < 0)
        rc = gs_fail_at(err, "%s: does not fit %s", data->set->name, model->name);
    /* A few rows may have only high labels, which gpack then takes for names. */
    if (rc == 0 && stored && !schema.classes.count && problem.task == GS_CLASSIFY)
        rc = gs_names_complete(&schema.classes, problem.classes, err) < 0
                 ? -1
                 : gs_names_index(&schema.classes, err);
    if (rc == 0 && schema.classes.count &&
        (rc = gs_clients_adopt_classes(data, &schema.classes, err)) > 0)
        rc = gs_record_id(model, "coding_id", &data->coding_id, err);
    if (rc == 0 && stored && meta)
        rc = record(&text, &schema, data, meta, err);
    free(text);
    gs_schema_free(&schema);
    return rc;
}
