/* Triples as JSON records, one to a line or all in one list. A record is an object with a key for
 * each part, or an array of the parts. Values that are objects or arrays are passed over. */
#include <inttypes.h>

#include "import/triples/reader.h"
#include "io/json_read.h"

struct parser {
    struct gs_triples_reader *reader;
    enum gs_split set;
    struct gs_err *err;

    uint32_t depth, record_depth; /* the second is 2 inside a list of records, and else 1 */
    bool in_object;
    uint64_t records;
    struct gs_names keys, values; /* of the present record; an array has no keys */
    struct gs_names chosen;       /* the first object's key for each part */
};

static size_t find_key(const struct gs_names *keys, struct gs_field key)
{
    for (uint32_t i = 0; i < keys->count; i++)
        if (gs_field_is(key, gs_name(keys, i)))
            return i;
    return GS_NO_COLUMN;
}

static int choose_columns(const struct parser *p, size_t columns[GS_TRIPLE_FIELDS])
{
    const char *list = p->reader->columns;
    uint64_t number;

    if (p->in_object)
        gs_triples_find_columns(&p->keys, p->keys.count, columns);
    for (size_t f = 0; f < gs_triples_fields(p->reader, p->set); f++) {
        const struct gs_field item = { list, list ? strcspn(list, ",") : 0 };

        if (item.length > 0) {
            columns[f] = gs_field_digits(item, &number) ? number - 1 : find_key(&p->keys, item);
            list += item.length + (list[item.length] == ',');
        } else if (!p->in_object) {
            columns[f] = gs_triples_place(p->reader, f);
        }
        if (columns[f] >= p->values.count)
            return gs_fail(p->err,
                           "which of its %" PRIu32
                           " values are head, relation%s? Give their keys with --columns",
                           p->values.count,
                           p->reader->weighted ? ", tail and importance" : " and tail");
    }
    return 0;
}

static int add_record(struct parser *p)
{
    const bool by_key = p->in_object && p->chosen.count > 0;
    struct gs_field fields[GS_TRIPLE_FIELDS] = { 0 };
    size_t columns[GS_TRIPLE_FIELDS];

    if (!by_key && choose_columns(p, columns) < 0)
        return -1;
    for (uint32_t f = 0; f < gs_triples_fields(p->reader, p->set); f++) {
        if (by_key &&
            (columns[f] = find_key(&p->keys, gs_field(gs_name(&p->chosen, f)))) == GS_NO_COLUMN)
            return gs_fail(p->err, "lacks the key '%.60s'", gs_name(&p->chosen, f));
        if (p->in_object && !by_key &&
            gs_names_put(&p->chosen, gs_name(&p->keys, (uint32_t)columns[f]), p->err) < 0)
            return -1;
        fields[f] = gs_field(gs_name(&p->values, (uint32_t)columns[f]));
    }
    return gs_triples_reader_add(p->reader, p->set, fields, '.', p->err);
}

static int append(struct parser *p, struct gs_names *names, struct gs_field text)
{
    if (p->depth != p->record_depth)
        return p->depth > p->record_depth ? 0
                                          : gs_fail(p->err, "is neither an object nor an array");
    return memchr(text.text, '\0', text.length)
               ? gs_fail(p->err, "holds a NUL character")
               : gs_names_add(names, text.text, text.length, p->err);
}

static int open_container(struct parser *p, bool object)
{
    if (p->depth == 0)
        p->record_depth = 1;
    else if (p->depth == 1 && !p->in_object && p->values.count == 0)
        p->record_depth = 2;
    if (p->depth == p->record_depth && append(p, &p->values, gs_field("")) < 0)
        return -1;
    if (++p->depth == p->record_depth)
        p->in_object = object;
    return 0;
}

static int close_container(struct parser *p)
{
    if (p->depth-- != p->record_depth)
        return 0;
    if (add_record(p) < 0)
        return -1;
    p->records++;
    p->keys.size = p->keys.count = 0;
    p->values.size = p->values.count = 0;
    return 0;
}

static int visit(void *parser, enum gs_json_token token, struct gs_field text)
{
    struct parser *p = parser;

    if (token == GS_JSON_BOOL)
        text = gs_field(*text.text == '1' ? "true" : "false");
    const int rc = token == GS_JSON_OBJECT || token == GS_JSON_LIST
                       ? open_container(p, token == GS_JSON_OBJECT)
                   : token == GS_JSON_OBJECT_END || token == GS_JSON_LIST_END
                       ? close_container(p)
                       : append(p, token == GS_JSON_KEY ? &p->keys : &p->values, text);

    return rc < 0 ? gs_fail_at(p->err, "record %" PRIu64, p->records + 1) : 0;
}

static bool matches(const struct gs_triples_reader *r, const char *start)
{
    return !r->dialect.delimiter &&
           gs_text_matches(start,
                           "^[[:space:]]*(\\{[[:space:]]*\"|\\[[[:space:]]*([[{\"]|[0-9]+,))");
}

static int read_file(struct gs_triples_reader *r, struct gs_stream *in, enum gs_split set,
                     struct gs_err *err)
{
    struct parser p = { .reader = r, .set = set, .err = err, .record_depth = 1 };
    const int rc = gs_json_read(in, true, visit, &p, err);

    gs_names_free(&p.keys);
    gs_names_free(&p.values);
    gs_names_free(&p.chosen);
    return rc < 0 ? gs_fail_in(err, gs_stream_name(in)) : 0;
}

const struct gs_triples_format gs_triples_json = { .matches = matches, .read = read_file };
