#include "shard/writer.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

struct gs_writer {
    struct gs_output *out;
    uint64_t *ends; /* of each tensor in the data; the next starts at the following boundary */
    size_t n_tensors, tensor;
    uint64_t written, data_size;
    uint64_t *checksums;
    unsigned char block[GS_BLOCK_SIZE];
};

static uint64_t aligned(uint64_t offset)
{
    return gs_ceil_div(offset, GS_ALIGNMENT) * GS_ALIGNMENT;
}

/* Describe a tensor that starts at `offset`, and return where it ends. */
static uint64_t describe(struct gs_json *json, const struct gs_tensor *tensor, uint64_t offset)
{
    const uint64_t range[] = { offset, offset + gs_tensor_size(tensor) };

    gs_json_object(json, tensor->name);
    gs_json_text(json, "dtype", gs_dtype_name(tensor->dtype));
    gs_json_counts(json, "shape", tensor->shape, tensor->dims);
    gs_json_counts(json, "data_offsets", range, 2);
    gs_json_object_end(json);
    return range[1];
}

static void describe_set(struct gs_json *json, const struct gs_set_id *set, uint32_t part,
                         const struct gs_dict *meta)
{
    char text[GS_NUMBER_SIZE];

    gs_json_object(json, "__metadata__");
    gs_json_text(json, "format", GS_FORMAT_NAME);
    gs_json_text(json, "version", gs_real_text(text, GS_FORMAT_VERSION));
    gs_json_text(json, "kind", set->kind);
    snprintf(text, sizeof text, "%016" PRIx64, set->id);
    gs_json_text(json, "set_id", text);
    gs_json_text(json, "part", gs_real_text(text, part));
    gs_json_text(json, "parts", gs_real_text(text, set->parts));
    for (size_t i = 0; i < meta->count; i++)
        gs_json_text(json, meta->entries.at[i].key, meta->entries.at[i].value);
    gs_json_object_end(json);
}

static void describe_tensors(struct gs_writer *w, struct gs_json *json,
                             const struct gs_tensor *tensors)
{
    uint64_t end = 0;

    for (size_t i = 0; i < w->n_tensors; i++) {
        char pad[sizeof GS_PAD_PREFIX + GS_NUMBER_SIZE];

        end = w->ends[i] = describe(json, &tensors[i], end);
        snprintf(pad, sizeof pad, GS_PAD_PREFIX "%zu", i);
        if (aligned(end) > end)
            end = describe(json, &GS_VECTOR(pad, GS_U8, aligned(end) - end), end);
    }
    w->data_size = end;
    describe(json, &GS_VECTOR(GS_CHECKSUMS, GS_I64, gs_checksum_words(end)), end);
}

static int write_header(struct gs_writer *w, struct gs_json *json, struct gs_err *err)
{
    const char *text;
    size_t length;

    if (gs_json_end(json, &text, &length, err) < 0)
        return -1;
    length--; /* the newline */
    uint64_t size = aligned(sizeof size + length), padded = size - sizeof size;
    if (padded > GS_MAX_HEADER)
        return gs_fail(err, "a header of %" PRIu64 " bytes exceeds the limit of %d", padded,
                       GS_MAX_HEADER);

    char *header = gs_alloc(size, 1, err);
    int rc = -1;

    if (header &&
        (w->checksums = gs_zalloc(gs_checksum_words(w->data_size), sizeof *w->checksums, err))) {
        memset(header, ' ', size);
        memcpy(header, &padded, sizeof padded);
        memcpy(header + sizeof padded, text, length);
        w->checksums[0] = gs_digest(header, size, 0);
        rc = gs_output_write(w->out, header, size, err);
    }
    free(header);
    return rc;
}

int gs_writer_open(struct gs_writer **writer, struct gs_output *out, const struct gs_set_id *set,
                   uint32_t part, const struct gs_dict *meta, const struct gs_tensor *tensors,
                   size_t n_tensors, struct gs_err *err)
{
    struct gs_writer *w = *writer = gs_zalloc(1, sizeof *w, err);
    struct gs_json json = { 0 };
    char name[GS_NUMBER_SIZE];
    int rc = -1;

    snprintf(name, sizeof name, GS_PART_NAME, part);
    if (w && (w->ends = gs_alloc(n_tensors, sizeof *w->ends, err)) &&
        gs_output_member(out, name, err) == 0) {
        w->out = out;
        w->n_tensors = n_tensors;
        gs_json_begin(&json);
        describe_set(&json, set, part, meta);
        describe_tensors(w, &json, tensors);
        rc = write_header(w, &json, err);
    }
    gs_json_free(&json);
    if (rc < 0) {
        gs_writer_free(w);
        *writer = NULL;
    }
    return rc;
}

/* Add bytes to the data, checksumming each block as it fills. */
static int emit(struct gs_writer *w, const unsigned char *bytes, uint64_t size, struct gs_err *err)
{
    while (size > 0) {
        size_t held = w->written % GS_BLOCK_SIZE, take = gs_min(size, GS_BLOCK_SIZE - held);
        uint64_t block = w->written / GS_BLOCK_SIZE;
        const unsigned char *whole = take == GS_BLOCK_SIZE ? bytes : w->block;

        if (whole != bytes)
            memcpy(w->block + held, bytes, take);
        bytes += take;
        size -= take;
        held += take;
        w->written += take;
        if (held < GS_BLOCK_SIZE && w->written < w->data_size)
            continue;
        w->checksums[1 + block] = gs_digest(whole, held, 0);
        if (gs_output_write(w->out, whole, held, err) < 0)
            return -1;
    }
    return 0;
}

int gs_writer_put(struct gs_writer *w, const void *bytes, size_t size, struct gs_err *err)
{
    static const unsigned char zeros[GS_ALIGNMENT];

    for (size_t done = 0; done < size;) {
        assert(w->tensor < w->n_tensors);
        uint64_t end = w->ends[w->tensor], take = gs_min(size - done, end - w->written);

        if (emit(w, (const unsigned char *)bytes + done, take, err) < 0)
            return -1;
        done += take;
        if (w->written == end) {
            w->tensor++;
            if (emit(w, zeros, aligned(end) - end, err) < 0)
                return -1;
        }
    }
    return 0;
}

int gs_writer_finish(struct gs_writer *w, struct gs_err *err)
{
    uint64_t last = gs_checksum_words(w->data_size) - 1;

    assert(w->written == w->data_size);
    w->checksums[last] = gs_digest(w->checksums, last * sizeof *w->checksums, 0);
    return gs_output_write(w->out, w->checksums, (last + 1) * sizeof *w->checksums, err);
}

void gs_writer_free(struct gs_writer *w)
{
    if (!w)
        return;
    GS_FREE(w->ends, w->checksums, w);
}

int gs_write_record(struct gs_output *out, const struct gs_set_id *set, uint32_t part,
                    const struct gs_dict *meta, const struct gs_tensor *tensors,
                    const void *const *data, size_t n_tensors, struct gs_err *err)
{
    struct gs_writer *w;
    int rc = gs_writer_open(&w, out, set, part, meta, tensors, n_tensors, err);

    for (size_t i = 0; rc == 0 && i < n_tensors; i++)
        rc = gs_writer_put(w, data[i], gs_tensor_size(&tensors[i]), err);
    if (rc == 0)
        rc = gs_writer_finish(w, err);
    gs_writer_free(w);
    return rc;
}
