#include "base/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <yajl/yajl_gen.h>

#include "base/text.h"

static void check(struct gs_json *json, yajl_gen_status status)
{
    json->failed |= status != yajl_gen_status_ok;
}

static void put_string(struct gs_json *json, const char *text)
{
    size_t length = strlen(text);
    char *mended = NULL;

    for (size_t i = 0, n; i < length; i += n ? n : 1) {
        n = gs_utf8_length(text + i, length - i);
        if (!n && !mended && !(mended = strdup(text))) {
            json->failed = true;
            return;
        }
        if (!n)
            mended[i] = '?';
    }
    check(json,
          yajl_gen_string(json->yajl, (const unsigned char *)(mended ? mended : text), length));
    free(mended);
}

/* Returns whether a value may follow. */
static bool put_key(struct gs_json *json, const char *key)
{
    if (key && !json->failed)
        put_string(json, key);
    return !json->failed;
}

void gs_json_begin(struct gs_json *json)
{
    if (!json->yajl)
        json->yajl = yajl_gen_alloc(NULL);
    json->failed = !json->yajl;
    if (json->yajl) {
        yajl_gen_reset(json->yajl, NULL);
        yajl_gen_clear(json->yajl);
    }
    gs_json_object(json, NULL);
}

void gs_json_text(struct gs_json *json, const char *key, const char *value)
{
    if (put_key(json, key))
        put_string(json, value);
}

void gs_json_number(struct gs_json *json, const char *key, const char *digits)
{
    if (put_key(json, key))
        check(json, yajl_gen_number(json->yajl, digits, strlen(digits)));
}

void gs_json_count(struct gs_json *json, const char *key, uint64_t value)
{
    char digits[GS_NUMBER_SIZE];

    snprintf(digits, sizeof digits, "%" PRIu64, value);
    gs_json_number(json, key, digits);
}

void gs_json_real(struct gs_json *json, const char *key, double value)
{
    char digits[GS_NUMBER_SIZE];

    if (isfinite(value))
        gs_json_number(json, key, gs_real_text(digits, value));
    else
        gs_json_null(json, key);
}

void gs_json_bool(struct gs_json *json, const char *key, bool value)
{
    if (put_key(json, key))
        check(json, yajl_gen_bool(json->yajl, value));
}

void gs_json_null(struct gs_json *json, const char *key)
{
    if (put_key(json, key))
        check(json, yajl_gen_null(json->yajl));
}

void gs_json_counts(struct gs_json *json, const char *key, const uint64_t *values, size_t count)
{
    gs_json_list(json, key);
    for (size_t i = 0; i < count; i++)
        gs_json_count(json, NULL, values[i]);
    gs_json_list_end(json);
}

void gs_json_object(struct gs_json *json, const char *key)
{
    if (put_key(json, key))
        check(json, yajl_gen_map_open(json->yajl));
}

void gs_json_object_end(struct gs_json *json)
{
    if (!json->failed)
        check(json, yajl_gen_map_close(json->yajl));
}

void gs_json_list(struct gs_json *json, const char *key)
{
    if (put_key(json, key))
        check(json, yajl_gen_array_open(json->yajl));
}

void gs_json_list_end(struct gs_json *json)
{
    if (!json->failed)
        check(json, yajl_gen_array_close(json->yajl));
}

int gs_json_end(struct gs_json *json, const char **line, size_t *length, struct gs_err *err)
{
    const unsigned char *bytes;

    gs_json_object_end(json);
    if (json->failed)
        return gs_fail(err, "out of memory while writing JSON");
    yajl_gen_reset(json->yajl, "\n");
    yajl_gen_get_buf(json->yajl, &bytes, length);
    *line = (const char *)bytes;
    return 0;
}

void gs_json_free(struct gs_json *json)
{
    if (json->yajl)
        yajl_gen_free(json->yajl);
    json->yajl = NULL;
}
