#include "io/json_read.h"

#include <inttypes.h>
#include <string.h>
#include <yajl/yajl_parse.h>

#include "base/memory_limit.h"
#include "io/lines.h"

/* yajl keeps a token that a piece of input leaves unfinished, and scans it from its start with each
 * further piece. For that to take linear time, the pieces must grow with the token. Only yajl's
 * allocations show how long it is: its largest block is the buffer that holds it. */
struct feeder {
    yajl_handle parser;
    size_t largest_block;
    GS_ARRAY(uint8_t) piece;
    gs_json_visitor *visit;
    void *context;
};

/* yajl's callbacks, which go on while they return true. */

static int show(const struct feeder *f, enum gs_json_token token, const void *text, size_t length)
{
    return f->visit(f->context, token, (struct gs_field){ text, length }) == 0;
}

static int on_null(void *f)
{
    return show(f, GS_JSON_NULL, "", 0);
}

static int on_boolean(void *f, int value)
{
    return show(f, GS_JSON_BOOL, value ? "1" : "0", 1);
}

static int on_number(void *f, const char *text, size_t length)
{
    return show(f, GS_JSON_NUMBER, text, length);
}

static int on_string(void *f, const unsigned char *text, size_t length)
{
    return show(f, GS_JSON_STRING, text, length);
}

static int on_key(void *f, const unsigned char *text, size_t length)
{
    return show(f, GS_JSON_KEY, text, length);
}

static int on_object(void *f)
{
    return show(f, GS_JSON_OBJECT, "", 0);
}

static int on_object_end(void *f)
{
    return show(f, GS_JSON_OBJECT_END, "", 0);
}

static int on_list(void *f)
{
    return show(f, GS_JSON_LIST, "", 0);
}

static int on_list_end(void *f)
{
    return show(f, GS_JSON_LIST_END, "", 0);
}

static void *resize_block(void *feeder, void *block, size_t size)
{
    struct feeder *f = feeder;

    f->largest_block = gs_max(f->largest_block, size);
    return realloc(block, size);
}

static void *new_block(void *feeder, size_t size)
{
    return resize_block(feeder, NULL, size);
}

static void free_block(void *feeder, void *block)
{
    (void)feeder;
    free(block);
}

/* Take the next piece, which lasts until the next call. It is empty at the end. */
static int next_piece(struct feeder *f, struct gs_stream *in, const uint8_t **piece, size_t *size,
                      struct gs_err *err)
{
    const size_t wanted = gs_min(f->largest_block / 2, GS_MAX_LINE / 8);
    const uint8_t *bytes;

    if (f->largest_block > GS_MAX_LINE)
        return gs_fail(err, "has a string, a number or a nest of brackets of more than %d MiB",
                       GS_MAX_LINE >> 20);
    if (wanted <= GS_STREAM_BUFFER) {
        if (gs_stream_peek(in, gs_max(wanted, 3), piece, size, err) < 0)
            return -1;
        gs_stream_skip(in, *size);
        return 0;
    }
    if (gs_reserve(&f->piece, wanted + GS_STREAM_BUFFER, err) < 0)
        return -1;
    *piece = f->piece.at;
    *size = 0;
    for (size_t more = 1; more > 0 && *size < wanted; *size += more) {
        if (gs_stream_peek(in, 1, &bytes, &more, err) < 0)
            return -1;
        memcpy(f->piece.at + *size, bytes, more);
        gs_stream_skip(in, more);
    }
    /* yajl may double its buffer, and does not survive a refusal. */
    return gs_expect_memory(2 * (double)f->largest_block, err);
}

static uint64_t count_lines(const char *text, size_t size)
{
    uint64_t count = 0;

    for (const char *c = text; (c = memchr(c, '\n', (size_t)(text + size - c))); c++)
        count++;
    return count;
}

/* The parser has stopped at piece[at]. */
static int explain(yajl_handle parser, struct gs_field piece, size_t at, uint64_t offset,
                   uint64_t line, struct gs_err *err)
{
    unsigned char *text = yajl_get_error(parser, 0, NULL, 0);
    const char *cause = text ? (const char *)text : "out of memory";
    const size_t from = at - gs_min(at, 2), near = gs_min(piece.length - from, 6);

    line += count_lines(piece.text, at);
    if (strstr(cause, "UTF8"))
        gs_fail(err, "line %" PRIu64 ": " GS_NOT_UTF8, line);
    else if (memmem(piece.text + from, near, "NaN", 3) || memmem(piece.text + from, near, "Inf", 3))
        gs_fail(err,
                "line %" PRIu64
                ": has NaN or Infinity, which JSON lacks; write a number in its place",
                line);
    else
        gs_fail(err, "not JSON at byte %" PRIu64 ": %.*s", offset + at, (int)strcspn(cause, "\n"),
                cause);
    yajl_free_error(parser, text);
    return -1;
}

static int feed(struct feeder *f, struct gs_stream *in, struct gs_err *err)
{
    yajl_handle parser = f->parser;
    const uint8_t *bytes;
    size_t size = 1;

    for (uint64_t offset = 0, line = 1; size > 0; offset += size) {
        if (next_piece(f, in, &bytes, &size, err) < 0)
            return -1;

        size_t mark = offset == 0 && size >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
        yajl_status status =
            size ? yajl_parse(parser, bytes + mark, size - mark) : yajl_complete_parse(parser);

        if (status == yajl_status_error)
            return explain(parser, (struct gs_field){ (const char *)bytes, size },
                           gs_min(size, mark + yajl_get_bytes_consumed(parser)), offset, line, err);
        if (status != yajl_status_ok)
            return -1;
        line += count_lines((const char *)bytes, size);
    }
    return 0;
}

int gs_json_read(struct gs_stream *in, bool many, gs_json_visitor *visit, void *context,
                 struct gs_err *err)
{
    static const yajl_callbacks callbacks = { on_null,       on_boolean, NULL,       NULL,
                                              on_number,     on_string,  on_object,  on_key,
                                              on_object_end, on_list,    on_list_end };
    struct feeder f = { .visit = visit, .context = context };
    yajl_alloc_funcs allocator = { new_block, resize_block, free_block, &f };

    if (!(f.parser = yajl_alloc(&callbacks, &allocator, &f)))
        return gs_fail(err, "out of memory");
    yajl_config(f.parser, yajl_allow_multiple_values, many);
    const int rc = feed(&f, in, err);

    yajl_free(f.parser);
    free(f.piece.at);
    return rc;
}
