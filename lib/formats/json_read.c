#include "formats/json_read.h"

#include <inttypes.h>
#include <string.h>

static int explain(yajl_handle parser, uint64_t offset, struct gs_err *err)
{
    unsigned char *text = yajl_get_error(parser, 0, NULL, 0);
    const char *cause = text ? (const char *)text : "out of memory";

    gs_fail(err, "not JSON at byte %" PRIu64 ": %.*s", offset, (int)strcspn(cause, "\n"), cause);
    yajl_free_error(parser, text);
    return -1;
}

static int feed(yajl_handle parser, struct gs_stream *in, struct gs_err *err)
{
    const uint8_t *bytes;
    size_t size = 1;

    for (uint64_t offset = 0; size > 0; offset += size) {
        if (gs_stream_peek(in, 3, &bytes, &size, err) < 0)
            return -1;

        size_t mark = offset == 0 && size >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
        yajl_status status =
            size ? yajl_parse(parser, bytes + mark, size - mark) : yajl_complete_parse(parser);

        if (status == yajl_status_error)
            return explain(parser, offset + (size ? mark + yajl_get_bytes_consumed(parser) : 0),
                           err);
        if (status != yajl_status_ok)
            return -1;
        gs_stream_skip(in, size);
    }
    return 0;
}

int gs_json_read(struct gs_stream *in, const yajl_callbacks *callbacks, void *context,
                 struct gs_err *err)
{
    yajl_handle parser = yajl_alloc(callbacks, NULL, context);

    if (!parser)
        return gs_fail(err, "out of memory");
    const int rc = feed(parser, in, err);

    yajl_free(parser);
    return rc;
}
