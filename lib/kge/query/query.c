#include "kge/query/query.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

#include "base/message.h"
#include "base/sort.h"
#include "base/text.h"
#include "io/lines.h"
#include "io/name_list.h"
#include "kernel/kernel.h"
#include "kge/load.h"
#include "kge/weights.h"
#include "nn/retrieval.h"
#include "shard/files.h"

enum { SUGGESTIONS = 3, FAR = 1000 };

/* Less is nearer. Another case comes first, then one slip, then names that contain the one given.
 */
static uint32_t dissimilarity(const char *given, const char *name)
{
    const size_t length = strlen(given), other = strlen(name);
    const size_t slips = gs_max(1, length / 3);

    if (strcasecmp(given, name) == 0)
        return 0;
    if (length >= 3 && strcasestr(name, given))
        return other == length + 1 ? 1 : 3;
    if (gs_max(length, other) - gs_min(length, other) > slips)
        return FAR;
    const uint32_t distance = gs_edit_distance(given, name);

    return distance <= slips + 1 && distance < length ? 2 * distance : FAR;
}

static void suggest(char *text, size_t size, const struct gs_names *names, const char *given)
{
    struct {
        uint32_t id, dissimilarity;
    } best[SUGGESTIONS + 1] = { 0 };
    size_t count = 0;

    for (uint32_t id = 0; id < names->count; id++) {
        const uint32_t r = dissimilarity(given, gs_name(names, id));
        size_t at = count;

        if (r == FAR)
            continue;
        for (; at > 0 && best[at - 1].dissimilarity > r; at--)
            best[at] = best[at - 1];
        best[at].id = id;
        best[at].dissimilarity = r;
        count = gs_min(count + 1, SUGGESTIONS);
    }
    for (size_t i = 0; i < count; i++)
        gs_catf(text, size, "%s'%.100s'%s",
                i == 0          ? "; did you mean "
                : i + 1 < count ? ", "
                                : " or ",
                gs_name(names, best[i].id), i + 1 == count ? "?" : "");
}

/* The id of an entity or relation; where the model has no names, its digits are its name. The
 * message for an unknown name suggests the nearest. The model's names must be indexed. */
static int look_up(const struct gs_kge_weights *w, enum gs_embedding_id table, const char *name,
                   uint32_t *id, struct gs_err *err)
{
    const char *noun = gs_kge_tensor(&w->model, table).name;
    const struct gs_names *names = &w->names[table];
    char advice[512] = "";
    uint64_t number;

    if (names->count == 0) {
        if (!gs_parse_u64(name, &number) || number >= gs_kge_weights_count(w, table))
            return gs_fail(err, "no %s '%.200s': ids run from 0 to %" PRIu32, noun, name,
                           gs_kge_weights_count(w, table) - 1);
        *id = (uint32_t)number;
        return 0;
    }
    if ((*id = gs_names_get(names, name)) != GS_NO_NAME)
        return 0;
    suggest(advice, sizeof advice, names, name);
    return gs_fail(err, "no %s '%.200s'%s", noun, name, advice);
}

/* Likewise for each line of a file. The caller frees *ids, even after failure. */
static int look_up_file(const struct gs_kge_weights *w, enum gs_embedding_id table,
                        const char *path, uint32_t **ids, uint32_t *count, struct gs_err *err)
{
    struct gs_names names = { 0 };
    int rc = gs_name_list_read(&names, path, false, err);

    *count = names.count;
    if (rc == 0 && !(*ids = gs_alloc(names.count, sizeof **ids, err)))
        rc = -1;
    for (uint32_t i = 0; rc == 0 && i < names.count; i++)
        if (look_up(w, table, gs_name(&names, i), &(*ids)[i], err) < 0)
            rc = gs_fail_in(err, gs_input_name(path));
    gs_names_free(&names);
    return rc;
}

enum mode { ALL, TRIPLET_WISE, BATCH_HEAD, BATCH_REL, BATCH_TAIL, PAIRWISE, BATCH_LEFT };

struct session {
    const struct gs_kge_query_params *p;
    struct gs_output *out;
    struct gs_kge_weights weights;
    struct gs_kge_facts known;
    uint32_t *candidates, n_candidates;
    const char *header; /* the last one printed */
};

/* A search, and the lists that it owns. */
struct question {
    struct gs_kge_search search;
    uint32_t *files[GS_TRIPLE_COLUMNS], singles[GS_TRIPLE_COLUMNS];
};

static bool is_given(const struct gs_kge_list_option *list)
{
    return list->name || list->file;
}

static bool is_open(const struct gs_kge_list_option *list)
{
    return !list->file &&
           (!list->name || strcmp(list->name, "*") == 0 || strcmp(list->name, "?") == 0);
}

static bool asks_for_pairs(const struct gs_kge_query_params *p)
{
    return is_given(&p->left) || is_given(&p->right);
}

static bool asks_for_triples(const struct gs_kge_query_params *p)
{
    return is_given(&p->lists[0]) || is_given(&p->lists[1]) || is_given(&p->lists[2]);
}

static const char *misuse(const struct gs_kge_query_params *p)
{
    const struct gs_kge_list_option lists[] = { p->lists[0], p->lists[1], p->lists[2], p->left,
                                                p->right };

    for (size_t i = 0; i < GS_COUNT(lists); i++)
        if (lists[i].name && lists[i].file)
            return "give a list as one name or as a file, not both";
    if (asks_for_pairs(p) && asks_for_triples(p))
        return "--left and --right, which ask for neighbours, exclude --head, --rel and --tail";
    if (p->mode >= PAIRWISE && !asks_for_pairs(p))
        return "this --exec-mode needs --left or --right";
    if (p->mode != ALL && p->mode < PAIRWISE && !asks_for_triples(p))
        return "this --exec-mode needs --head, --rel or --tail";
    if (p->exclude && p->mark)
        return "give either --exclude-known or --mark-known, not both";
    if ((p->exclude || p->mark) && asks_for_pairs(p))
        return "--exclude-known and --mark-known are for triples, not neighbours";
    if (p->table != GS_ENTITY_TABLE && (p->candidates || asks_for_triples(p)))
        return "--table relation is for neighbours, and takes no --candidates";
    if (!asks_for_pairs(p) && !asks_for_triples(p) && strcmp(p->model, "-") == 0)
        return "the model and the queries cannot both come from standard input";
    if (!asks_for_pairs(p) && !asks_for_triples(p) && p->candidates &&
        strcmp(p->candidates, "-") == 0)
        return "the candidates and the queries cannot both come from standard input";
    return NULL;
}

/* The model's ids of a data set's entities or relations; GS_NO_NAME for those that it lacks. */
static uint32_t *model_ids(const struct session *s, const struct gs_triples_share *data,
                           enum gs_embedding_id table, struct gs_err *err)
{
    const bool entities = table == GS_ENTITY_TABLE;
    const bool by_name = gs_kge_needs_matching(&s->weights.model, &data->info);
    const struct gs_names *names = entities ? &data->entity_names : &data->relation_names;
    const uint32_t count = entities ? data->count : (uint32_t)data->info.relations;
    uint32_t *ids = gs_alloc(count, sizeof *ids, err);
    char digits[GS_NUMBER_SIZE];

    for (uint32_t i = 0; ids && i < count; i++) {
        ids[i] = entities ? data->originals[i] : i;
        if (by_name)
            ids[i] = gs_kge_find_row(&s->weights.names[table], NULL,
                                     gs_name_or_id(names, names->count ? i : ids[i], digits));
    }
    return ids;
}

static int take_facts(struct session *s, const struct gs_triples_share *data, const char *path,
                      struct gs_err *err)
{
    const struct gs_triple_list *sets = data->sets;
    uint32_t *entities = NULL, *relations = NULL;
    int rc = -1;

    if (gs_kge_model_fits(&s->weights.model, s->p->model, &data->info, err) == 0 &&
        (entities = model_ids(s, data, GS_ENTITY_TABLE, err)) &&
        (relations = model_ids(s, data, GS_RELATION_TABLE, err)) &&
        (s->known.at = gs_alloc(sets[GS_TRAIN].count + sets[GS_VALID].count + sets[GS_TEST].count,
                                sizeof *s->known.at, err)))
        rc = 0;
    for (const struct gs_triple_list *l = sets + GS_TRAIN; rc == 0 && l < sets + GS_SPLITS; l++)
        for (const struct gs_triple *t = l->triples.at; t < l->triples.at + l->count; t++) {
            const struct gs_kge_fact f = { entities[t->head], relations[t->relation],
                                           entities[t->tail] };

            if (f.anchor != GS_NO_NAME && f.relation != GS_NO_NAME && f.answer != GS_NO_NAME)
                s->known.at[s->known.count++] = f;
        }
    free(relations);
    free(entities);
    if (rc < 0)
        return -1;
    gs_kge_facts_sort(&s->known);
    return s->known.count ? 0 : gs_fail(err, "%s: has no triple whose names the model knows", path);
}

static int read_known(struct session *s, const char *path, struct gs_err *err)
{
    struct gs_triples_share data = { 0 };
    struct gs_set *set;
    int rc = -1;

    if (gs_set_open(&set, path, err) == 0 && gs_set_expect(set, "triples", err) == 0 &&
        gs_triples_share_read(&data, set, 0, 1, GS_SPLITS, err) == 0)
        rc = take_facts(s, &data, set->name, err);
    gs_triples_share_free(&data);
    gs_set_free(set);
    return rc;
}

static int read_model(struct session *s, struct gs_err *err)
{
    const char *data = s->p->exclude ? s->p->exclude : s->p->mark;
    struct gs_kge_weights *w = &s->weights;
    struct gs_set *set;
    int rc = gs_set_open(&set, s->p->model, err) < 0 ? -1 : gs_kge_weights_open(w, set, err);

    for (enum gs_embedding_id id = 0; rc == 0 && id < GS_EMBEDDINGS; id++) {
        const struct gs_tensor tensor = gs_kge_tensor(&w->model, id);

        if ((rc = gs_kge_weights_read(w, set, id, err)) == 0 &&
            !gs_kernel.all_finite(w->tables[id], tensor.shape[0] * tensor.shape[1]))
            rc = gs_fail_diverged(set->name, err);
    }
    for (size_t id = 0; rc == 0 && id < GS_COUNT(w->names); id++)
        rc = gs_names_index(&w->names[id], err);
    if (rc == 0 && data)
        rc = read_known(s, data, err);
    for (size_t id = 0; s->p->ids && id < GS_COUNT(w->names); id++)
        gs_names_free(&w->names[id]);
    gs_set_free(set);
    return rc;
}

static enum gs_embedding_id table_at(const struct gs_kge_search *search, enum gs_kge_column column)
{
    return search->pairs              ? search->table
           : column == GS_AT_RELATION ? GS_RELATION_TABLE
                                      : GS_ENTITY_TABLE;
}

static int make_list(const struct session *s, struct question *q, enum gs_kge_column column,
                     const struct gs_kge_list_option *given, struct gs_err *err)
{
    const enum gs_embedding_id table = table_at(&q->search, column);
    struct gs_kge_id_list *list = &q->search.lists[column];

    if (given->file) {
        const int rc =
            look_up_file(&s->weights, table, given->file, &q->files[column], &list->count, err);

        list->ids = q->files[column];
        return rc;
    }
    if (!is_open(given)) {
        *list = (struct gs_kge_id_list){ &q->singles[column], 1 };
        return look_up(&s->weights, table, given->name, &q->singles[column], err);
    }
    if (q->search.pairs && column == GS_AT_RELATION)
        *list = (struct gs_kge_id_list){ NULL, 1 };
    else if (s->candidates && table == GS_ENTITY_TABLE)
        *list = (struct gs_kge_id_list){ s->candidates, s->n_candidates };
    else
        *list = (struct gs_kge_id_list){ NULL, gs_kge_weights_count(&s->weights, table) };
    return 0;
}

static int make_search(const struct session *s, struct question *q, bool pairs,
                       const struct gs_kge_list_option given[GS_TRIPLE_COLUMNS], struct gs_err *err)
{
    static const enum gs_kge_column groups[] = { GS_TRIPLE_COLUMNS, GS_TRIPLE_COLUMNS,
                                                 GS_AT_HEAD,        GS_AT_RELATION,
                                                 GS_AT_TAIL,        GS_TRIPLE_COLUMNS,
                                                 GS_AT_HEAD };
    const struct gs_kge_query_params *p = s->p;
    const struct gs_kge_id_list *lists = q->search.lists;

    *q = (struct question){
        .search = { .weights = &s->weights,
                    .zipped = p->mode == TRIPLET_WISE || p->mode == PAIRWISE,
                    .grouped_by = groups[p->mode],
                    .k = p->k,
                    .side = is_open(&given[GS_AT_HEAD]) && !is_open(&given[GS_AT_TAIL]) ? GS_HEAD
                                                                                        : GS_TAIL,
                    .excluded = p->exclude && !pairs ? &s->known : NULL,
                    .pairs = pairs,
                    .table = p->table,
                    .similarity = p->similarity }
    };
    for (enum gs_kge_column column = 0; column < GS_TRIPLE_COLUMNS; column++)
        if (make_list(s, q, column, &given[column], err) < 0)
            return -1;
    if (q->search.zipped && (lists[GS_AT_TAIL].count != lists->count ||
                             (!pairs && lists[GS_AT_RELATION].count != lists->count)))
        return gs_fail(err,
                       "this --exec-mode takes the lists side by side, but their lengths differ");
    return 0;
}

static int print_hit(const struct session *s, const struct gs_kge_search *search,
                     const struct gs_kge_hit *hit, struct gs_err *err)
{
    const double full = (double)hit->score + s->weights.model.shift;
    const bool marks = s->p->mark && !search->pairs;
    char digits[GS_NUMBER_SIZE];
    uint32_t ids[GS_TRIPLE_COLUMNS];

    for (enum gs_kge_column column = 0; column < GS_TRIPLE_COLUMNS; column++) {
        const struct gs_names *names = &s->weights.names[table_at(search, column)];

        ids[column] = gs_kge_listed(&search->lists[column], hit->at[column]);
        if (!(search->pairs && column == GS_AT_RELATION) &&
            gs_output_cell(s->out, gs_name_or_id(names, ids[column], digits), "\t", err) < 0)
            return -1;
    }
    return gs_output_printf(
        s->out, err, "%.7g%s\n",
        (s->p->log_sigmoid && !search->pairs ? fmin(full, 0) - log1p(exp(-fabs(full)))
                                             : hit->score) +
            0.0,
        !marks                                                                      ? ""
        : gs_kge_is_fact(&s->known, (struct gs_kge_fact){ ids[0], ids[1], ids[2] }) ? "\t1"
                                                                                    : "\t0");
}

static int answer(struct session *s, const struct gs_kge_search *search, struct gs_err *err)
{
    const char *header = search->pairs ? "left\tright\tscore"
                         : s->p->mark  ? "head\trel\ttail\tscore\tknown"
                                       : "head\trel\ttail\tscore";
    struct gs_kge_hit *hits;
    uint64_t count;
    int rc = gs_kge_search(search, &hits, &count, err);

    if (rc == 0 && (!s->header || strcmp(header, s->header) != 0))
        rc = gs_output_printf(s->out, err, "%s\n", s->header = header);
    for (uint64_t i = 0; rc == 0 && i < count; i++)
        rc = print_hit(s, search, &hits[i], err);
    free(hits);
    return rc < 0 ? -1 : gs_output_flush(s->out, err);
}

static int answer_options(struct session *s, struct gs_err *err)
{
    const struct gs_kge_query_params *p = s->p;
    const struct gs_kge_list_option pair[GS_TRIPLE_COLUMNS] = { p->left, { 0 }, p->right };
    struct question q;
    int rc = make_search(s, &q, asks_for_pairs(p), asks_for_pairs(p) ? pair : p->lists, err);

    if (rc == 0)
        rc = answer(s, &q.search, err);
    for (int column = 0; column < GS_TRIPLE_COLUMNS; column++)
        free(q.files[column]);
    return rc;
}

/* Cut a line at tabs or, if it has none and is not itself a name, at spaces. An empty field is an
 * open one. Returns how many there are. */
static size_t cut_line(const struct session *s, char *line,
                       struct gs_kge_list_option given[GS_TRIPLE_COLUMNS])
{
    const struct gs_field all = gs_field_trim(gs_field(line));
    const bool tabs = strchr(line, '\t') || gs_names_find(&s->weights.names[s->p->table], all.text,
                                                          all.length) != GS_NO_NAME;
    size_t count = 0;

    for (char *field; all.length > 0 && (field = strsep(&line, tabs ? "\t" : " "));) {
        const struct gs_field name = gs_field_trim(gs_field(field));

        field[(size_t)(name.text - field) + name.length] = '\0';
        if (name.length > 0 && count < GS_TRIPLE_COLUMNS)
            given[count].name = name.text;
        count += name.length > 0 || (tabs && count < GS_TRIPLE_COLUMNS);
    }
    return count;
}

/* A line that cannot be answered does not end the dialogue. */
static int answer_lines(struct session *s, struct gs_err *err)
{
    struct gs_stream *in;
    int rc = gs_stream_open_dialogue(&in, err);
    struct gs_lines lines = gs_lines_init(in);
    GS_ARRAY(char) line = { 0 };
    struct gs_field text;
    uint64_t faults = 0;

    while (rc >= 0 && (rc = gs_lines_next(&lines, &text, err)) > 0 &&
           (rc = gs_reserve(&line, text.length + 1, err)) == 0) {
        memcpy(line.at, text.text, text.length);
        line.at[text.length] = '\0';
        struct gs_kge_list_option given[GS_TRIPLE_COLUMNS] = { 0 };
        const size_t fields = cut_line(s, line.at, given);
        struct question q;

        if (fields == 0)
            continue;
        if ((fields > GS_TRIPLE_COLUMNS
                 ? gs_fail(err, "more than a head, a relation and a tail; put tabs between them")
                 : make_search(s, &q, fields == 1, given, err)) == 0) {
            rc = answer(s, &q.search, err);
        } else {
            gs_say(GS_QUIET, "", "standard input:%" PRIu64 ": %s", lines.number, err->text);
            faults++;
        }
    }
    free(line.at);
    gs_lines_free(&lines);
    gs_stream_free(in);
    if (rc == 0 && faults > 0 && gs_output_commit(s->out, err) == 0)
        gs_fail(err, "%" PRIu64 " of the queries could not be answered", faults);
    return faults > 0 ? -1 : rc;
}

static int read_candidates(struct session *s, struct gs_err *err)
{
    uint32_t listed;

    if (look_up_file(&s->weights, GS_ENTITY_TABLE, s->p->candidates, &s->candidates, &listed, err) <
        0)
        return -1;
    s->n_candidates = (uint32_t)gs_sort_distinct(s->candidates, listed);
    return 0;
}

int gs_kge_query(const struct gs_kge_query_params *p, struct gs_err *err)
{

    struct session s = { .p = p };
    int rc = -1;

    if (misuse(p))
        return gs_fail_usage(err, "%s", misuse(p));
    if (gs_output_open(&s.out, p->output, GS_OUTPUT_TEXT, err) == 0 && read_model(&s, err) == 0 &&

        (!p->candidates || read_candidates(&s, err) == 0) &&
        (asks_for_pairs(p) || asks_for_triples(p) ? answer_options : answer_lines)(&s, err) == 0)
        rc = gs_output_commit(s.out, err);
    free(s.candidates);
    free(s.known.at);
    gs_kge_weights_free(&s.weights);
    gs_output_free(s.out);
    return rc;
}
