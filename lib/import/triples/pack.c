#include "import/triples/pack.h"

#include <inttypes.h>

#include "base/memory_limit.h"
#include "base/message.h"
#include "base/text.h"
#include "dataset/split_id.h"
#include "dataset/triples_split.h"
#include "dataset/triples_write.h"
#include "import/triples/check.h"
#include "import/triples/formats/partitions.h"
#include "io/ids.h"
#include "io/name_list.h"
#include "io/source.h"

#define DEFAULT_RATIO "0.9,0.05,0.05"

/* A data set's files: its three sets, by enum gs_split, and then its two maps. */
enum { ENTITY_MAP = GS_SPLITS, RELATION_MAP, FILES };

struct job {
    const struct gs_pack_triples_params *p;
    struct gs_triples_reader reader;
    bool own_format; /* the user named one, so files are not judged by their names */
    struct gs_source *source;
    bool partitioned; /* DGL-KE's partition folders hold the training triples */
    struct gs_output *parts;
    const char *paths[FILES];
    uint32_t members[FILES]; /* of the source, where there is no path */
};

static const struct gs_triples_format *const formats[] = { &gs_triples_array, &gs_triples_ntriples,
                                                           &gs_triples_json, &gs_triples_table,
                                                           NULL };

static int parse_format(struct job *job, struct gs_err *err)
{
    static const char *const orders[] = { "hrt", "htr", "rht", "rth", "thr", "trh" };
    const char *format = job->p->format;

    if (!format || strcmp(format, "built_in") == 0)
        return 0;
    job->own_format = true;
    job->reader.ids = !gs_starts_with(format, "raw_");
    format += job->reader.ids ? 0 : strlen("raw_");
    for (size_t i = 0; gs_starts_with(format, "udd_") && i < GS_COUNT(orders); i++)
        if (strcmp(format + strlen("udd_"), orders[i]) == 0)
            job->reader.order = orders[i];
    if (job->reader.order)
        return 0;
    return gs_fail_usage(
        err,
        "--format takes built_in, or raw_udd_ or udd_ and then an order of h, r and "
        "t, not '%s'",
        job->p->format);
}

static int check_usage(const struct job *job, const char *in, struct gs_err *err)
{
    const struct gs_pack_triples_params *p = job->p;
    int piped = !p->sets[GS_TRAIN] && strcmp(in, "-") == 0;

    for (int f = 0; f < FILES; f++)
        piped += job->paths[f] && strcmp(job->paths[f], "-") == 0;
    if (p->sets[GS_TRAIN] && strcmp(in, "-") != 0)
        return gs_fail_usage(err, "give either '%s' or --train, not both", in);
    if (!p->sets[GS_TRAIN] && (p->sets[GS_VALID] || p->sets[GS_TEST]) && strcmp(in, "-") == 0)
        return gs_fail_usage(err, "--valid and --test need --train");
    return piped > 1 ? gs_fail_usage(err, "only one input can be standard input") : 0;
}

/* The one file that matches the first of these patterns that any does. */
static int find_member(struct job *job, int file, const char *const *patterns, struct gs_err *err)
{
    const struct gs_source *s = job->source;

    for (; *patterns && !job->paths[file] && job->members[file] == GS_NO_NAME; patterns++) {
        const uint32_t first = job->members[file] = gs_source_find(s, *patterns, 0);
        const uint32_t second =
            first == GS_NO_NAME ? first : gs_source_find(s, *patterns, first + 1);

        if (second != GS_NO_NAME)
            return gs_fail(
                err, "%s: holds both %s and %s; name the files with --train, --valid and --test",
                s->name, gs_name(&s->paths, first), gs_name(&s->paths, second));
    }
    return 0;
}

static int find_members(struct job *job, struct gs_err *err)
{
    static const char *const patterns[FILES][10] = {
        [GS_TRAIN] = { "train.txt", "train.*", "[Tt]rain*", "*[-_.]train.*" },
        [GS_VALID] = { "valid.txt", "valid.*", "[Vv]alid*", "[Vv]al.*", "[Dd]ev.*", "*[-_.]valid*",
                       "*[-_.]val.*", "*[-_.]dev.*" },
        [GS_TEST] = { "test.txt", "test.*", "[Tt]est*", "*[-_.]test.*" },
        [ENTITY_MAP] = { "entities.dict*", "entity2id.txt*" },
        [RELATION_MAP] = { "relations.dict*", "relation2id.txt*" },
    };
    static const char *const lists[][2] = { { "entities.*" }, { "relations.*" } };
    const bool raw = job->own_format && !job->reader.ids;

    /* OpenKE's folders may also hold the triples by name, and test2id_all.txt. */
    static const char *const openke[FILES][2] = { [GS_TRAIN] = { "train2id.txt*" },
                                                  [GS_VALID] = { "valid2id.txt*" },
                                                  [GS_TEST] = { "test2id.txt*" } };

    /* The partitions' ids are those of the maps, which DGL-KE writes beside raw data too. */
    for (int f = GS_TRAIN + job->partitioned; f < (raw && !job->partitioned ? GS_SPLITS : FILES);
         f++)
        if ((!raw && find_member(job, f, openke[f], err) < 0) ||
            find_member(job, f, patterns[f], err) < 0 ||
            (f >= ENTITY_MAP && (job->reader.ids || job->partitioned) &&
             find_member(job, f, lists[f - ENTITY_MAP], err) < 0))
            return -1;
    const uint32_t unused = gs_source_find(job->source, lists[0][0], 0);

    if (!job->own_format && !job->paths[ENTITY_MAP] && job->members[ENTITY_MAP] == GS_NO_NAME &&
        unused != GS_NO_NAME)
        gs_warn("%s was not used; if the triples are its ids, give --format udd_hrt",
                gs_name(&job->source->paths, unused));
    if (job->members[GS_TRAIN] == GS_NO_NAME && !job->partitioned)
        return gs_fail(
            err,
            "%s: has no train.txt or the like; name the files with --train, --valid and --test",
            job->source->name);
    return 0;
}

static bool has_file(const struct job *job, int file)
{
    return job->paths[file] || job->members[file] != GS_NO_NAME;
}

static int open_file(struct gs_stream **in, const struct job *job, int file, struct gs_err *err)
{
    return job->paths[file] ? gs_source_file(in, job->paths[file], err)
                            : gs_source_read(in, job->source, job->members[file], err);
}

static int read_map(struct job *job, int file, struct gs_triples_vocabulary *v, struct gs_err *err)
{
    struct gs_triples_reader *r = &job->reader;
    struct gs_name_map map;
    struct gs_stream *in;

    if (!has_file(job, file))
        return 0;
    if (open_file(&in, job, file, err) < 0)
        return -1;
    int rc = gs_name_map_read(&map, in, err);

    if (rc == 0 && !(v->file = gs_strdup(gs_stream_name(in), err)))
        rc = -1;
    gs_stream_free(in);
    *v->names = map.names;
    *v->count = map.names.count;
    if (rc < 0)
        return -1;
    r->counted_maps |= map.counted;
    if (!map.distinct && !r->ids && (job->own_format || !map.counted))
        return gs_fail(err, "%s: lists a name twice", v->file);
    if (!map.distinct) {
        gs_warn("%s: lists a name twice, so ids will serve as names", v->file);
        gs_names_free(v->names);
    }
    return 0;
}

static int read_file(struct gs_triples_reader *r, struct gs_stream *in, enum gs_split set,
                     struct gs_err *err)
{
    char start[4096];

    if (gs_stream_start(in, start, sizeof start, err) < 0)
        return -1;
    for (size_t i = 0; formats[i]; i++)
        if (formats[i]->content == gs_stream_content(in) &&
            (!formats[i]->matches || formats[i]->matches(r, start)))
            return formats[i]->read(r, in, set, err);
    return gs_stream_refuse(in, "a table", err);
}

static int read_partitions(struct job *job, enum gs_split set, struct gs_err *err)
{
    if ((job->p->save_parts &&
         gs_output_open(&job->parts, job->p->save_parts, GS_OUTPUT_TEXT, err) < 0) ||
        gs_dglke_partitions_read(&job->reader, job->source, set, job->parts, err) < 0)
        return -1;
    return job->reader.kg->sets[set].size
               ? 0
               : gs_fail(err, "%s: its partitions hold no triples", job->source->name);
}

static int find_files(struct job *job, struct gs_err *err)
{
    const struct gs_pack_triples_params *p = job->p;

    job->partitioned = job->source && gs_has_dglke_partitions(job->source);
    if (p->save_parts && !job->partitioned)
        return gs_fail_usage(err, "--save-parts is for DGL-KE's partition folders");
    if (!job->source)
        return 0;
    if (!job->partitioned && (p->sets[GS_VALID] || p->sets[GS_TEST]))
        return gs_fail_usage(err, "--valid and --test need --train");
    if (!job->source->single)
        return find_members(job, err);
    job->members[GS_TRAIN] = 0;
    return 0;
}

static int read_files(struct job *job, struct gs_err *err)
{
    const bool to_split = job->p->split_ratio || (job->source && job->source->single);
    struct gs_triples_reader *r = &job->reader;
    int rc = 0;

    if (to_split && (has_file(job, GS_VALID) || has_file(job, GS_TEST)))
        return gs_fail_usage(err, "--split-ratio is for data that has no validation or test set");
    if (read_map(job, ENTITY_MAP, &r->entities, err) < 0 ||
        read_map(job, RELATION_MAP, &r->relations, err) < 0)
        return -1;
    if (job->partitioned)
        rc = read_partitions(job, to_split ? GS_UNSPLIT : GS_TRAIN, err);
    for (enum gs_split set = GS_TRAIN; rc == 0 && set < GS_SPLITS; set++) {
        const enum gs_split into = to_split ? GS_UNSPLIT : set;
        struct gs_stream *in;

        if (!has_file(job, (int)set))
            continue;
        if (open_file(&in, job, (int)set, err) < 0)
            return -1;
        rc = read_file(r, in, into, err);
        if (rc == 0 && set == GS_TRAIN && r->kg->sets[into].size == 0)
            rc = gs_fail(err, "%s: holds no triples", gs_stream_name(in));
        gs_stream_free(in);
    }
    return rc;
}

/* Names that came from a map are meant as they are. */
static int warn_of_strays(const struct gs_triples_vocabulary *v, const char *noun,
                          struct gs_err *err)
{
    return v->file ? 0 : gs_ids_warn_of_strays(&(struct gs_ids){ .names = *v->names }, noun, err);
}

struct split_counts {
    uint64_t repeats, extra;
};

static int split_triples(struct gs_triples *kg, const double ratios[GS_SPLITS], uint64_t seed,
                         struct split_counts *counts, struct gs_err *err)
{
    const uint64_t given = gs_triples_count(kg, GS_UNSPLIT);

    if (gs_triples_drop_repeats(kg, err) < 0)
        return -1;
    counts->repeats = given - gs_triples_count(kg, GS_UNSPLIT);
    if (gs_triples_split(kg, ratios, seed, &counts->extra, err) < 0)
        return -1;
    return ratios[GS_TRAIN] > 0 ? gs_triples_mark_drawn(kg, err) : 0;
}

static void report(const struct job *job, const struct split_counts *split)
{
    const struct gs_triples *kg = job->reader.kg;

    gs_note("%" PRIu32 " entities, %" PRIu32 " relations; %" PRIu64 " train, %" PRIu64
            " valid, %" PRIu64 " test; %" PRIu64 " rows skipped",
            kg->entities, kg->relations, gs_triples_count(kg, GS_TRAIN),
            gs_triples_count(kg, GS_VALID), gs_triples_count(kg, GS_TEST), job->reader.skipped);
    if (job->reader.literals > 0)
        gs_note("%" PRIu64 " statements were skipped because their objects are literals",
                job->reader.literals);
    if (split)
        gs_note("split %s at random with seed %" PRIu64 "; %" PRIu64 " repeats dropped, %" PRIu64
                " more kept for training so that it has every entity and relation",
                job->p->split_ratio ? job->p->split_ratio : DEFAULT_RATIO, job->p->seed,
                split->repeats, split->extra);
}

int gs_pack_triples(const char *in, const char *out, const struct gs_pack_triples_params *p,
                    struct gs_err *err)
{
    struct gs_triples kg = { 0 };
    struct job job = {
        .p = p,
        .reader = { .kg = &kg,
                    .entities = { "entity", &kg.entity_names, &kg.entities, NULL },
                    .relations = { "relation", &kg.relation_names, &kg.relations, NULL },
                    .dialect = { .header = p->header,
                                 .comments = p->comments,
                                 .no_quotes = p->no_quotes,
                                 .open_ended = true,
                                 .any_words = true,
                                 .named = { p->columns } },
                    .columns = p->columns,
                    .weighted = p->weighted },
        .paths = { NULL, p->sets[GS_TRAIN], p->sets[GS_VALID], p->sets[GS_TEST], p->entities,
                   p->relations },
    };
    struct split_counts counts;
    struct gs_output *output = NULL;
    double ratios[GS_SPLITS];
    int rc = -1;

    for (int f = 0; f < FILES; f++)
        job.members[f] = GS_NO_NAME;
    if (check_usage(&job, in, err) < 0 || parse_format(&job, err) < 0 ||
        (p->delimiter && gs_dialect_delimiter(&job.reader.dialect, p->delimiter, err) < 0) ||
        gs_split_parse(p->split_ratio ? p->split_ratio : DEFAULT_RATIO, ratios, err) < 0 ||
        gs_output_open(&output, out, GS_OUTPUT_SHARD, err) < 0 ||
        (!p->sets[GS_TRAIN] && gs_source_open(&job.source, in, err) < 0))
        goto done;
    if (find_files(&job, err) < 0 || read_files(&job, err) < 0 ||
        warn_of_strays(&job.reader.entities, "head or tail", err) < 0 ||
        warn_of_strays(&job.reader.relations, "relation", err) < 0)
        goto done;
    const bool split = kg.sets[GS_UNSPLIT].size > 0;
    const double per_id = split ? GS_SPLIT_BYTES_PER_ID : 2 * sizeof(uint32_t); /* or the layout */

    if (gs_memory_for_buffers(&kg.spare, per_id * kg.entities + per_id * kg.relations, err) < 0 ||
        gs_triples_check(&job.reader, err) < 0 ||
        (split && split_triples(&kg, ratios, p->seed, &counts, err) < 0) ||
        gs_triples_write(output, &kg, NULL, 1, 0, err) < 0 ||
        (job.parts && gs_output_commit(job.parts, err) < 0) || gs_output_commit(output, err) < 0)
        goto done;
    report(&job, split ? &counts : NULL);
    rc = 0;
done:
    free(job.reader.entities.file);
    free(job.reader.relations.file);
    gs_triples_free(&kg);
    gs_source_free(job.source);
    gs_output_free(job.parts);
    gs_output_free(output);
    return rc;
}
