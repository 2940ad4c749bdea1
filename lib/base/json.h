/* Writes one JSON object on one line, through yajl. Failures are kept until the object is taken.
 * Inside a list, pass NULL for the key. */
#ifndef GS_BASE_JSON_H
#define GS_BASE_JSON_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* Zeroed, it is ready for gs_json_begin, and may be begun again and again. */
struct gs_json {
    struct yajl_gen_t *yajl;
    bool failed;
};

void gs_json_begin(struct gs_json *json);

/* Bytes that are not UTF-8 become '?', and reals that are not finite become null. */
void gs_json_text(struct gs_json *json, const char *key, const char *value);
void gs_json_count(struct gs_json *json, const char *key, uint64_t value);
void gs_json_real(struct gs_json *json, const char *key, double value);
void gs_json_bool(struct gs_json *json, const char *key, bool value);
void gs_json_null(struct gs_json *json, const char *key);
void gs_json_number(struct gs_json *json, const char *key, const char *digits);
void gs_json_counts(struct gs_json *json, const char *key, const uint64_t *values, size_t count);

void gs_json_object(struct gs_json *json, const char *key);
void gs_json_object_end(struct gs_json *json);
void gs_json_list(struct gs_json *json, const char *key);
void gs_json_list_end(struct gs_json *json);

/* Close the object and give its text, ending in a newline, which lasts until the next begin. */
GS_MUST_USE int gs_json_end(struct gs_json *json, const char **line, size_t *length,
                            struct gs_err *err);

void gs_json_free(struct gs_json *json);

#endif
