#include "import/graph/read.h"

#include "import/graph/typed/edges.h"
#include "io/timestamp.h"

#include "import/graph/edge_checks.h"

static const struct gs_input_reader *const readers[GS_INPUT_KINDS] = {
    [GS_INPUT_FEATURES] = &gs_feature_reader,
    [GS_INPUT_LABELS] = &gs_label_reader,
    [GS_INPUT_EDGES] = &gs_edge_reader,
    [GS_INPUT_SETS] = &gs_set_reader,
};

int gs_builder_read(struct gs_builder *b, const struct gs_graph_input *in, struct gs_err *err)
{
    struct gs_npy a;
    struct gs_table t;
    int rc;

    b->kind = in->kind;
    b->set = in->set;
    if (in->kind == GS_INPUT_EDGES && b->relation)
        return gs_relation_read(b->relation, in->stream, GS_UNSPLIT, err);
    if (in->kind == GS_INPUT_SETS)
        gs_builder_close_ids(b);
    if (in->kind == GS_INPUT_EDGES)
        gs_edge_comments_read(b, in->start);
    if (in->kind == GS_INPUT_SETS && !b->split &&
        !(b->split = gs_zalloc(b->nodes.count, sizeof *b->split, err)))
        return -1;
    if (gs_stream_content(in->stream) == GS_NPY) {
        rc = gs_npy_open(&a, in->stream, err) < 0 ? -1 : readers[in->kind]->array(b, &a, err);
        gs_npy_close(&a);
        return rc;
    }
    rc = gs_table_open(&t, in->stream, &b->dialects[in->kind], err) < 0
             ? -1
             : readers[in->kind]->table(b, &t, err);
    b->skipped += t.skipped;
    gs_table_close(&t);
    return rc;
}

int gs_builder_file(struct gs_builder *b, struct gs_source *source, uint32_t file,
                    enum gs_input_kind kind, enum gs_split set, struct gs_err *err)
{
    struct gs_graph_input in = { .kind = kind, .set = set };
    const bool failed = file != GS_NO_NAME && (gs_source_read(&in.stream, source, file, err) < 0 ||
                                               gs_builder_read(b, &in, err) < 0);

    gs_stream_free(in.stream);
    return failed ? -1 : 0;
}

static int read_time_table(struct gs_builder *b, struct gs_table *t, struct gs_err *err)
{
    int64_t time;
    int rc;

    while ((rc = gs_table_next(t, err)) > 0 && b->n_times < GS_MAX_NODES)
        if (gs_field_time(gs_table_field(t, 0), &time, err) < 0 ||
            gs_builder_time(b, b->n_times, time, err) < 0)
            return gs_table_blame(t, err);
    return rc;
}

static int read_time_array(struct gs_builder *b, struct gs_npy *a, struct gs_err *err)
{
    int64_t time;

    while (a->done < a->count && b->n_times < GS_MAX_NODES)
        if (gs_npy_integers(a, &time, 1, err) < 0 || gs_builder_time(b, b->n_times, time, err) < 0)
            return -1;
    return 0;
}

int gs_builder_read_times(struct gs_builder *b, struct gs_stream *in, struct gs_err *err)
{
    struct gs_npy a;
    struct gs_table t;
    int rc;

    if (gs_stream_content(in) == GS_NPY) {
        rc = gs_npy_open(&a, in, err) < 0 ? -1 : read_time_array(b, &a, err);
        gs_npy_close(&a);
    } else {
        rc = gs_table_open(&t, in, &b->dialects[GS_INPUT_LABELS], err) < 0
                 ? -1
                 : read_time_table(b, &t, err);
        gs_table_close(&t);
    }
    return rc < 0 ? -1 : gs_builder_rows(b, b->n_times, gs_stream_name(in), err);
}

void gs_builder_expect_bare_csv(struct gs_builder *b)
{
    b->by_position = true;
    for (int kind = 0; kind < GS_INPUT_KINDS; kind++)
        b->dialects[kind] = (struct gs_dialect){
            .delimiter = ',', .decimal = '.', .header = GS_NO, .comments = GS_NO
        };
}

int gs_builder_open(struct gs_stream **in, struct gs_source *source, const char *pattern,
                    struct gs_err *err)
{
    const uint32_t file = gs_source_find(source, pattern, 0);

    *in = NULL;
    if (file == GS_NO_NAME)
        return gs_fail(err, "%s: lacks %s", source->name, pattern);
    const uint32_t second = gs_source_find(source, pattern, file + 1);

    if (second != GS_NO_NAME)
        return gs_fail(err, "%s: holds both %s and %s; name one data set", source->name,
                       gs_name(&source->paths, file), gs_name(&source->paths, second));
    return gs_source_read(in, source, file, err);
}

int gs_builder_table(struct gs_builder *b, struct gs_source *source, const char *pattern,
                     int (*read)(struct gs_builder *, struct gs_table *, struct gs_err *),
                     struct gs_err *err)
{
    struct gs_table t = { 0 };
    struct gs_stream *in;
    const bool failed = gs_builder_open(&in, source, pattern, err) < 0 ||
                        gs_table_open(&t, in, &b->dialects[GS_INPUT_EDGES], err) < 0 ||
                        read(b, &t, err) < 0;

    gs_table_close(&t);
    gs_stream_free(in);
    return failed ? -1 : 0;
}

int gs_builder_open_archive(struct gs_source **inner, struct gs_source *source, const char *pattern,
                            struct gs_err *err)
{
    struct gs_stream *in;

    return gs_builder_open(&in, source, pattern, err) < 0 ? -1 : gs_source_adopt(inner, in, err);
}
