#include "shard/record.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "shard/blocks.h"

const struct gs_tensor *gs_record_find(const struct gs_record *r, const char *name)
{
    for (size_t i = 0; i < r->n_tensors; i++)
        if (strcmp(r->tensors[i].name, name) == 0)
            return &r->tensors[i];
    return NULL;
}

const struct gs_tensor *gs_record_expect(const struct gs_record *r, struct gs_tensor want,
                                         struct gs_err *err)
{
    const struct gs_tensor *have = gs_record_find(r, want.name);
    char have_text[GS_SHAPE_TEXT_SIZE], want_text[GS_SHAPE_TEXT_SIZE];

    if (!have) {
        gs_fail(err, "%s: has no tensor '%s'", r->name, want.name);
        return NULL;
    }
    bool same = have->dtype == want.dtype && have->dims == want.dims;
    for (uint32_t d = 0; d < want.dims; d++) {
        if (want.shape[d] == GS_ANY)
            want.shape[d] = have->shape[d];
        same &= want.shape[d] == have->shape[d];
    }
    if (same)
        return have;
    gs_fail(err, "%s: tensor '%s' is %s where %s is needed", r->name, want.name,
            gs_shape_text(have, have_text), gs_shape_text(&want, want_text));
    return NULL;
}

int gs_record_read(const struct gs_record *r, const struct gs_tensor *tensor, uint64_t first,
                   uint64_t count, void *rows, struct gs_err *err)
{
    if (first > tensor->shape[0] || count > tensor->shape[0] - first)
        return gs_fail(err, "%s: tensor '%s' has too few rows", r->name, tensor->name);

    uint64_t row_size = gs_tensor_row_size(tensor);
    uint64_t at = tensor->offset + first * row_size, end = at + count * row_size;

    for (char *to = rows; at < end;) {
        const size_t take = gs_min(end - at, GS_BLOCK_SIZE - at % GS_BLOCK_SIZE);

        if (gs_block_read(r, at / GS_BLOCK_SIZE, at % GS_BLOCK_SIZE, take, to, err) < 0)
            return -1;
        at += take;
        to += take;
    }
    return 0;
}

int gs_record_get(const struct gs_record *r, struct gs_tensor want, uint64_t first, uint64_t count,
                  void *rows, struct gs_err *err)
{
    const struct gs_tensor *tensor = gs_record_expect(r, want, err);

    return tensor ? gs_record_read(r, tensor, first, count, rows, err) : -1;
}

const char *gs_record_text(const struct gs_record *r, const char *key, struct gs_err *err)
{
    const char *text = gs_dict_get(&r->meta, key);

    if (!text)
        gs_fail(err, "%s: the header lacks '%s'", r->name, key);
    return text;
}

int gs_record_count(const struct gs_record *r, const char *key, uint64_t max, uint64_t *value,
                    struct gs_err *err)
{
    const char *text = gs_record_text(r, key, err);

    if (!text)
        return -1;
    if (!gs_parse_u64(text, value) || *value > max)
        return gs_fail(err, "%s: '%s' is %s, not a count up to %" PRIu64, r->name, key, text, max);
    return 0;
}

int gs_record_id(const struct gs_record *r, const char *key, uint64_t *value, struct gs_err *err)
{
    const char *text = gs_record_text(r, key, err);

    if (!text)
        return -1;
    if (strlen(text) != 16 || strspn(text, "0123456789abcdef") != 16)
        return gs_fail(err, "%s: '%s' is %s, not 16 hexadecimal digits", r->name, key, text);
    *value = strtoull(text, NULL, 16);
    return 0;
}

int gs_record_verify(const struct gs_record *r, struct gs_err *err)
{
    char *bytes = gs_alloc(GS_BLOCK_SIZE, 1, err);
    int rc = bytes ? 0 : -1;

    for (uint64_t block = 0; rc == 0 && block * GS_BLOCK_SIZE < r->data_size; block++)
        rc = gs_block_load(r, block, bytes, err);
    free(bytes);
    return rc;
}
