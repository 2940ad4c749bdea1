/* GraphSAINT's folders: adj_full.npz, feats.npy, class_map.json and role.json. */
#include "import/graph/formats.h"
#include "import/graph/labels.h"
#include "io/json_read.h"

/* Both JSON files are one object, whose values are numbers or flat lists of them. */
struct reader {
    struct gs_builder *b;
    struct gs_err *err;
    int (*key)(struct reader *r, struct gs_field key);
    int (*value)(struct reader *r, struct gs_field value);
    int (*list_end)(struct reader *r);
    int depth;
    uint32_t node, flags; /* of the present key; how many its list has had */
    enum gs_split set;
};

static int class_key(struct reader *r, struct gs_field id)
{
    r->flags = 0;
    return gs_builder_node(r->b, id, &r->node, r->err);
}

static int class_value(struct reader *r, struct gs_field value)
{
    struct gs_builder *b = r->b;
    const bool listed = r->depth == 2;
    int64_t flag;

    if (listed ? b->classes.count > 0 : b->targets.width > 0)
        return gs_fail(r->err, "some nodes have one class, and others a list of flags");
    if (!listed)
        return gs_builder_label(b, r->node, value, r->err);
    if (!gs_field_integer(value, &flag) || flag < 0 || flag > 1)
        return gs_fail(r->err, "'%.*s' in a list of flags, which are 0 and 1", GS_SHOW(value));
    b->p->columns.multi_label = true;
    return gs_builder_flag(b, r->node, r->flags++, flag, r->err);
}

static int class_list_end(struct reader *r)
{
    if (r->b->targets.width == 0)
        return gs_builder_label_width(r->b, r->flags, "the first list", r->err);
    return r->flags == r->b->targets.width ? 0
                                           : gs_fail(r->err, "the lists of flags differ in length");
}

static int role_key(struct reader *r, struct gs_field name)
{
    static const char *const names[GS_SPLITS] = { "", "tr", "va", "te" };

    for (r->set = GS_TRAIN; r->set < GS_SPLITS; r->set++)
        if (gs_field_among(name, names[r->set]))
            return 0;
    return gs_fail(r->err, "has '%.*s' where tr, va or te should be", GS_SHOW(name));
}

static int role_value(struct reader *r, struct gs_field id)
{
    return gs_builder_node(r->b, id, &r->node, r->err) < 0
               ? -1
               : gs_builder_add_to_set(r->b, r->node, r->set, r->err);
}

static int visit(void *reader, enum gs_json_token token, struct gs_field text)
{
    struct reader *r = reader;
    const bool opens = token == GS_JSON_OBJECT || token == GS_JSON_LIST;

    if (token == GS_JSON_NULL || memchr(text.text, 0, text.length) ||
        (opens ? r->depth++ != (token == GS_JSON_LIST) : r->depth == 0))
        return gs_fail(r->err, "is not one object of numbers or of lists of them");
    if (token == GS_JSON_LIST_END) {
        r->depth--;
        return r->list_end ? r->list_end(r) : 0;
    }
    return opens || token == GS_JSON_OBJECT_END
               ? 0
               : (token == GS_JSON_KEY ? r->key : r->value)(r, text);
}

static int read_json(struct reader r, struct gs_source *source, const char *name)
{
    struct gs_stream *in;
    int rc = gs_builder_open(&in, source, name, r.err);

    if (rc == 0 && gs_json_read(in, false, visit, &r, r.err) < 0)
        rc = gs_fail_in(r.err, gs_stream_name(in));
    gs_stream_free(in);
    return rc;
}

static int read_edges(struct gs_builder *b, struct gs_source *source, struct gs_err *err)
{
    struct gs_graph_input in = { .kind = GS_INPUT_EDGES };
    const bool failed = gs_builder_open_archive(&in.source, source, "adj_full.npz", err) < 0 ||
                        gs_scipy_format.read(b, &in, err) < 0;

    gs_source_free(in.source);
    return failed ? -1 : 0;
}

static int read_layout(struct gs_builder *b, struct gs_source *source, struct gs_err *err)
{
    const struct reader classes = {
        .b = b, .err = err, .key = class_key, .value = class_value, .list_end = class_list_end
    };
    const struct reader roles = { .b = b, .err = err, .key = role_key, .value = role_value };
    const uint32_t features = gs_source_find(source, "feats.npy", 0);

    b->by_position = true;
    if (read_edges(b, source, err) < 0 ||
        gs_builder_file(b, source, features, GS_INPUT_FEATURES, GS_UNSPLIT, err) < 0 ||
        read_json(classes, source, "class_map.json") < 0)
        return -1;
    if (gs_source_has(source, "adj_train.npz"))
        gs_builder_note(b, "not used: adj_train.npz, so training sees all edges");
    return gs_builder_ignores_sets(b) ? 0 : read_json(roles, source, "role.json");
}

const struct gs_graph_layout gs_graphsaint_layout = { .files = { "adj_full.npz" },
                                                      .read = read_layout };
