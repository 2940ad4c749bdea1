#include "import/triples/formats/partitions.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/message.h"
#include "io/lines.h"
#include "io/name_list.h"
#include "shard/format.h"

#define BOOK "partition_book.txt"

struct numbers {
    GS_ARRAY(uint32_t) values;
    uint64_t count;
};

struct job {
    struct gs_triples_reader *reader;
    struct gs_source *source;
    enum gs_split set;
    uint32_t part, parts;
    struct numbers owners, relations, globals;
    uint64_t line; /* counts those that are not blank */
};

/* What is done with the numbers of a line. */
typedef int line_handler(struct job *job, struct numbers *list, const uint32_t *numbers,
                         struct gs_err *err);

bool gs_has_dglke_partitions(const struct gs_source *source)
{
    return gs_source_has(source, "partition_[0-9]*/" BOOK "*") ||
           gs_source_has(source, "partition_[0-9]*/local_to_global.txt*");
}

static int parse_line(struct gs_field line, uint32_t *numbers, const uint64_t *bounds, size_t count,
                      struct gs_err *err)
{
    for (size_t i = 0; i < count; i++) {
        struct gs_field field = { line.text, 0 };
        uint64_t value;

        while (field.length < line.length && !strchr(" \t", line.text[field.length]))
            field.length++;
        if (!gs_field_digits(field, &value) || value >= bounds[i])
            return gs_fail(err, "'%.*s' is not a number below %" PRIu64, GS_SHOW(field), bounds[i]);
        numbers[i] = (uint32_t)value;
        line = gs_field_trim(
            (struct gs_field){ line.text + field.length, line.length - field.length });
    }
    return line.length ? gs_fail(err, "has more fields than dglke_partition writes") : 0;
}

/* Read a file of the present part, whose lines have `count` numbers below their bounds. */
static int read_file(struct job *job, const char *name, const uint64_t *bounds, size_t count,
                     line_handler *handle, struct numbers *list, struct gs_err *err)
{
    char path[64];
    struct gs_stream *in;
    struct gs_field line;
    uint32_t numbers[3];
    int rc;

    (void)snprintf(path, sizeof path, "partition_%" PRIu32 "/%s*", job->part, name);

    const uint32_t file = gs_source_find(job->source, path, 0);

    if (file == GS_NO_NAME || gs_source_find(job->source, path, file + 1) != GS_NO_NAME)
        return gs_fail(err,
                       "%s: has %s partition_%" PRIu32
                       "/%s; name the folder that holds all parts of one graph",
                       job->source->name, file == GS_NO_NAME ? "no" : "more than one", job->part,
                       name);
    if (gs_source_read(&in, job->source, file, err) < 0)
        return -1;

    struct gs_lines lines = gs_lines_init(in);

    job->line = 0;
    while ((rc = gs_lines_next(&lines, &line, err)) > 0) {
        if ((line = gs_field_trim(line)).length == 0)
            continue;
        if ((rc = parse_line(line, numbers, bounds, count, err)) < 0 ||
            (rc = handle(job, list, numbers, err)) < 0) {
            gs_err_prefix(err, "%s:%" PRIu64, gs_stream_name(in), lines.number);
            break;
        }
        job->line++;
    }
    gs_lines_free(&lines);
    gs_stream_free(in);
    return rc;
}

static int append(struct job *job, struct numbers *list, const uint32_t *number, struct gs_err *err)
{
    (void)job;
    if (list->count == GS_MAX_ENTITIES)
        return gs_fail(err, "more than %d entities", GS_MAX_ENTITIES);
    return gs_push(&list->values, &list->count, err, *number);
}

static int compare(struct job *job, struct numbers *list, const uint32_t *number,
                   struct gs_err *err)
{
    if (job->line < list->count && list->values.at[job->line] == *number)
        return 0;
    return gs_fail(err, "differs from the copy in partition_0, so the parts are not of one run");
}

/* Every part has a copy of this file. */
static int read_copy(struct job *job, const char *name, uint64_t bound, struct numbers *list,
                     struct gs_err *err)
{
    if (read_file(job, name, &bound, 1, job->part ? compare : append, list, err) < 0)
        return -1;
    if (job->line == 0 || job->line < list->count)
        return gs_fail(err, "%s: partition_%" PRIu32 "/%s is cut short", job->source->name,
                       job->part, name);
    return 0;
}

static int add_triple(struct job *job, struct numbers *globals, const uint32_t *hrt,
                      struct gs_err *err)
{
    const struct gs_triple t = { globals->values.at[hrt[0]], hrt[1], globals->values.at[hrt[2]] };

    return job->owners.values.at[t.tail] == job->part
               ? gs_triples_add(job->reader->kg, job->set, t, NULL, err)
               : 0;
}

static int adopt_count(struct job *job, struct gs_triples_vocabulary *v, uint64_t count,
                       const char *file, struct gs_err *err)
{
    if (v->file && *v->count != count)
        return gs_fail(err, "%s: lists %" PRIu32 " names, but %s says that there are %" PRIu64,
                       v->file, *v->count, file, count);
    if (v->file)
        return 0;
    job->reader->ids = true;
    *v->count = (uint32_t)count;
    return (v->file = gs_strdup(file, err)) ? 0 : -1;
}

static int read_part(struct job *job, struct gs_err *err)
{
    struct gs_triples_reader *r = job->reader;

    job->globals.count = 0;
    if (read_copy(job, BOOK, GS_MAX_PARTS, &job->owners, err) < 0 ||
        read_copy(job, "relation_count.txt", GS_MAX_RELATIONS + UINT64_C(1), &job->relations, err) <
            0 ||
        adopt_count(job, &r->entities, job->owners.count, BOOK, err) < 0 ||
        adopt_count(job, &r->relations, *job->relations.values.at, "relation_count.txt", err) < 0 ||
        read_file(job, "local_to_global.txt", &job->owners.count, 1, append, &job->globals, err) <
            0)
        return -1;
    for (uint64_t i = 0; job->part == 0 && i < job->owners.count; i++)
        job->parts = (uint32_t)gs_max(job->parts, job->owners.values.at[i] + UINT64_C(1));

    const uint64_t bounds[] = { job->globals.count, r->kg->relations, job->globals.count };

    return read_file(job, "train.txt", bounds, 3, add_triple, &job->globals, err);
}

int gs_dglke_partitions_read(struct gs_triples_reader *r, struct gs_source *source,
                             enum gs_split set, struct gs_output *owners, struct gs_err *err)
{
    struct job job = { r, source, set, .parts = 1 };
    int rc = 0;

    if (r->weighted)
        return gs_fail_usage(
            err, "DGL-KE's partitions have no importances; give the original file with --train");
    for (; rc == 0 && job.part < job.parts; job.part++)
        rc = read_part(&job, err);
    for (uint64_t i = 0; rc == 0 && owners && i < job.owners.count; i++)
        rc = gs_output_printf(owners, err, "%" PRIu32 "\n", job.owners.values.at[i]);
    if (rc == 0)
        gs_note("joined %" PRIu32 " of DGL-KE's partitions%s", job.parts,
                r->kg->entity_names.count
                    ? ""
                    : "; they hold no names, which --entities and --relations give");
    GS_FREE(job.owners.values.at, job.relations.values.at, job.globals.values.at);
    return rc;
}
