/* Streams a JSON file through yajl. */
#ifndef GS_IO_JSON_READ_H
#define GS_IO_JSON_READ_H

#include "io/field.h"
#include "io/stream.h"

enum gs_json_token {
    GS_JSON_NULL,
    GS_JSON_BOOL,
    GS_JSON_NUMBER,
    GS_JSON_STRING,
    GS_JSON_KEY,
    GS_JSON_OBJECT,
    GS_JSON_OBJECT_END,
    GS_JSON_LIST,
    GS_JSON_LIST_END
};

/* Yields 0 or -1. The text may hold a NUL; that of a truth value is "1" or "0", and of null "". */
typedef int gs_json_visitor(void *context, enum gs_json_token token, struct gs_field text);

/* Show `visit` one value or, as in JSON Lines, `many` in a row. The caller adds the file's name. */
GS_MUST_USE int gs_json_read(struct gs_stream *in, bool many, gs_json_visitor *visit, void *context,
                             struct gs_err *err);

#endif
