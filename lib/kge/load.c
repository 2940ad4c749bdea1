#include "kge/load.h"

#include <inttypes.h>
#include <string.h>

#include "base/message.h"
#include "comm/comm.h"
#include "kge/weights.h"

/* The names of one kind that this rank has, and the id of each in the model, or GS_NO_NAME. */
struct match {
    const char *nouns;
    struct gs_names *names;
    const struct gs_division *division; /* NULL if every rank has all */
    uint32_t count, *ids;
    uint64_t in_model, in_data, in_both; /* over all ranks */
};

uint32_t gs_kge_find_row(const struct gs_names *names, const struct gs_division *division,
                         const char *name)
{
    uint64_t id;

    if (names->count)
        return gs_names_get(names, name);
    if (!gs_parse_u64(name, &id) || id >= GS_NO_NAME)
        return GS_NO_NAME;
    return division ? gs_division_find(division, (uint32_t)id) : (uint32_t)id;
}

/* Rank 0 has the model's names, and shows them to the others a block at a time. */
static int match_names(struct match *m, const struct gs_names *theirs, struct gs_err *err)
{
    enum { BLOCK = 1 << 16 };
    GS_ARRAY(char) text = { 0 };
    int rc = gs_names_index(m->names, err);

    memset(m->ids, 0xff, m->count * sizeof *m->ids);
    for (uint64_t first = 0; rc == 0 && first < m->in_model; first += BLOCK) {
        const uint64_t end = gs_min(first + BLOCK, m->in_model);
        uint64_t size = 0;

        if (theirs->starts.at)
            size = (end < m->in_model ? theirs->starts.at[end] : theirs->size) -
                   theirs->starts.at[first];
        gs_comm_broadcast(&size, sizeof size);
        if ((rc = gs_reserve(&text, size, err)) < 0)
            break;
        if (theirs->starts.at)
            memcpy(text.at, gs_name(theirs, (uint32_t)first), size);
        gs_comm_broadcast(text.at, size);
        for (uint64_t id = first, at = 0; id < end; id++, at += strlen(text.at + at) + 1) {
            const uint32_t own = gs_kge_find_row(m->names, m->division, text.at + at);

            if (own < m->count)
                m->ids[own] = (uint32_t)id;
        }
    }
    free(text.at);
    return rc;
}

static int check_match(struct match *m, const char *model, bool grow, struct gs_err *err)
{
    const char *lacking = NULL;
    char digits[GS_NUMBER_SIZE];

    for (uint32_t i = m->count; i-- > 0;)
        if (m->ids[i] == GS_NO_NAME)
            lacking = gs_name_or_id(
                m->names, m->division && !m->names->count ? m->division->ids[i] : i, digits);
        else
            m->in_both++;
    if (m->division)
        gs_comm_sum_counts(&m->in_both, 1);
    if (m->in_both == 0 && m->division)
        return gs_fail_everywhere(
            err, "%s: is for another data set: none of its %s has a name that this one has", model,
            m->nouns);
    if (!grow && m->in_both < m->in_data)
        return gs_comm_agree(
            lacking ? gs_fail(err,
                              "%s: lacks %" PRIu64
                              " of the data set's %s, such as '%.200s'; kgtrain --init adds them",
                              model, m->in_data - m->in_both, m->nouns, lacking)
                    : 0,
            err);
    if (m->in_both < m->in_data)
        gs_note("%s: lacks %" PRIu64 " of the %s, which start afresh", model,
                m->in_data - m->in_both, m->nouns);
    if (m->in_both < m->in_model && (grow || m->division))
        gs_warn("%s: the data set lacks %" PRIu64 " of its %s, which %s", model,
                m->in_model - m->in_both, m->nouns,
                grow ? "the new model leaves out" : "are therefore no candidates");
    return 0;
}

/* Row i of a table gets the model's row ids[i], unless that is GS_NO_NAME. */
static int read_rows(const struct gs_embedding *table, const uint32_t *ids,
                     struct gs_division wanted, struct gs_tensor tensor, struct gs_set *set,
                     struct gs_err *err)
{
    const size_t size = table->width * sizeof(float);
    uint32_t *found = gs_alloc(table->count, sizeof *found, err);
    char *rows = gs_alloc(table->count, size, err);
    int rc = -1;

    for (uint32_t i = 0; found && i < table->count; i++)
        if (ids[i] != GS_NO_NAME)
            found[wanted.count++] = ids[i];
    wanted.ids = found;
    tensor.shape[0] = wanted.count;
    if (found && rows && gs_division_sort(&wanted, err) == 0)
        rc = gs_divided_read(&wanted, &tensor, rows, set, err);
    for (size_t i = 0, next = 0, run; rc == 0 && i < table->count; i += run + 1, next += run) {
        for (run = 0; i + run < table->count && ids[i + run] != GS_NO_NAME;)
            run++;
        gs_copy(table->values + i * table->width, rows + next * size, run * size);
    }
    GS_FREE(wanted.order, rows, found);
    return rc;
}

static int read_tables(const struct gs_kge_tables *t, const struct match matches[2],
                       struct gs_set *set, struct gs_err *err)
{
    const struct match *relations = &matches[GS_RELATION_TABLE];
    const struct gs_division divisions[] = {
        { .name = GS_KGE_ENTITY_IDS, .total = matches->in_model },
        { .total = relations->in_model << t->model->reciprocal }
    };
    uint32_t *ids = gs_alloc(t->relations.division.count, sizeof *ids, err);
    int rc = ids ? 0 : -1;

    for (uint32_t i = 0; ids && i < t->relations.division.count; i++) {
        const uint32_t row = t->relations.first + i, id = relations->ids[row % relations->count];

        ids[i] =
            id == GS_NO_NAME || row < relations->count ? id : id + (uint32_t)relations->in_model;
    }
    for (enum gs_embedding_id id = 0; rc == 0 && id < GS_EMBEDDINGS && t->at[id].width; id++)
        rc = read_rows(&t->at[id], id == GS_ENTITY_TABLE ? matches->ids : ids,
                       divisions[id != GS_ENTITY_TABLE], gs_kge_tensor(t->model, id), set, err);
    free(ids);
    return rc;
}

static int load_by_name(const struct gs_kge_tables *t, struct gs_triples_share *share,
                        struct gs_set *set, const struct gs_kge_model *saved, bool grow,
                        struct gs_err *err)
{
    const struct gs_triples_info *data = &share->info;
    struct match matches[] = {
        { "entities", &share->entity_names, &t->entities.division, share->count,
          .in_model = saved->entities, data->entities },
        { "relations", &share->relation_names, NULL, (uint32_t)data->relations,
          .in_model = saved->relations, data->relations },
    };
    struct gs_kge_weights theirs = { 0 };
    int rc = gs_rank() == 0 ? gs_kge_weights_open(&theirs, set, err) : 0;

    for (size_t i = 0; rc == 0 && gs_rank() == 0 && i < GS_COUNT(matches); i++)
        rc = gs_names_complete(&theirs.names[i], (uint32_t)matches[i].in_model, err);
    rc = gs_comm_agree(rc, err);
    for (size_t i = 0; rc == 0 && i < GS_COUNT(matches); i++)
        if (!(matches[i].ids = gs_alloc(matches[i].count, sizeof *matches->ids, err)) ||
            match_names(&matches[i], &theirs.names[i], err) < 0 ||
            check_match(&matches[i], set->name, grow, err) < 0)
            rc = -1;
    gs_kge_weights_free(&theirs);
    if (rc == 0)
        rc = read_tables(t, matches, set, err);
    GS_FREE(matches[GS_ENTITY_TABLE].ids, matches[GS_RELATION_TABLE].ids);
    return rc;
}

int gs_kge_load(const struct gs_kge_tables *t, struct gs_triples_share *share, struct gs_set *set,
                const struct gs_kge_model *saved, bool grow, struct gs_err *err)
{
    if (gs_kge_needs_matching(saved, &share->info))
        return load_by_name(t, share, set, saved, grow, err);

    struct gs_state state = { 0 };
    const int rc = gs_kge_tables_register(t, &state, err) < 0
                       ? -1
                       : gs_state_read(&state, GS_WEIGHTS, set, err);

    gs_state_free(&state);
    return rc;
}
