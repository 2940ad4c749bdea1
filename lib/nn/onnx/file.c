#include "nn/onnx/file.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "shard/files.h"

enum {
    MAX_SIZE = INT32_MAX,
    MAX_DEPTH = 32,
    MAX_FIELDS = 1 << 22,
    OLDEST_OPSET = 1,
    NEWEST_OPSET = 25
};

#define NOT_ONNX "is not an ONNX file, or is cut short or damaged"

void *gs_onnx_alloc(struct gs_onnx_file *f, size_t count, size_t size)
{
    if (gs_grow(&f->blocks, f->n_blocks + 1, f->err) < 0)
        return NULL;
    return f->blocks.at[f->n_blocks++] = gs_zalloc(count, size, f->err);
}

char *gs_onnx_format(struct gs_onnx_file *f, const char *fmt, ...)
{
    va_list args;

    if (gs_grow(&f->blocks, f->n_blocks + 1, f->err) < 0)
        return NULL;
    va_start(args, fmt);
    f->blocks.at[f->n_blocks] = gs_vformat(f->err, fmt, args);
    va_end(args);
    return f->blocks.at[f->n_blocks++];
}

static void *allocate(void *file, size_t size)
{
    return gs_onnx_alloc(file, size, 1);
}

static void leave_to_close(void *file, void *block)
{
    (void)file, (void)block;
}

static bool take_varint(const uint8_t **at, const uint8_t *end, uint64_t *value)
{
    *value = 0;
    for (unsigned shift = 0; *at < end && shift < 64; shift += 7) {
        *value |= (uint64_t)(**at & 0x7f) << shift;
        if (*(*at)++ < 0x80)
            return true;
    }
    return false;
}

/* Pass a field's tag, and give its number and the size of the bytes that follow. */
static bool take_field(const uint8_t **at, const uint8_t *end, uint64_t *number, uint64_t *size)
{
    uint64_t tag;

    if (!take_varint(at, end, &tag) || tag > UINT32_MAX || !(*number = tag >> 3))
        return false;
    switch (tag & 7) {
    case PROTOBUF_C_WIRE_TYPE_VARINT:
        *size = 0;
        return take_varint(at, end, &tag);
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
        return take_varint(at, end, size) && *size <= (uint64_t)(end - *at);
    case PROTOBUF_C_WIRE_TYPE_32BIT:
        return (*size = 4) <= (uint64_t)(end - *at);
    case PROTOBUF_C_WIRE_TYPE_64BIT:
        return (*size = 8) <= (uint64_t)(end - *at);
    default:
        return false;
    }
}

/* protobuf-c recurses as deeply as messages nest, takes hundreds of bytes for a field of two, and
 * merges the copies of a single message in quadratic time. This keeps all three in bounds. */
static int check_message(const ProtobufCMessageDescriptor *type, const uint8_t *at,
                         const uint8_t *end, unsigned depth, size_t *fields, struct gs_err *err)
{
    uint64_t seen = 0, number, size;

    if (depth > MAX_DEPTH)
        return gs_fail(err, "its messages nest more than %d deep", MAX_DEPTH);
    for (; at < end; at += size) {
        if (!take_field(&at, end, &number, &size))
            return gs_fail(err, NOT_ONNX);
        if (++*fields > MAX_FIELDS)
            return gs_fail(err, "has more than %d fields", MAX_FIELDS);

        const ProtobufCFieldDescriptor *field =
            protobuf_c_message_descriptor_get_field(type, (unsigned)number);

        if (!field || field->type != PROTOBUF_C_TYPE_MESSAGE)
            continue;
        if (field->label != PROTOBUF_C_LABEL_REPEATED && seen >> number % 64 & 1)
            return gs_fail(err, NOT_ONNX);
        seen |= UINT64_C(1) << number % 64;
        if (check_message(field->descriptor, at, at + size, depth + 1, fields, err) < 0)
            return -1;
    }
    return 0;
}

static bool is_default_domain(const char *domain)
{
    return !domain || !*domain || strcmp(domain, "ai.onnx") == 0;
}

static int find_opset(struct gs_onnx_file *f)
{
    for (size_t i = 0; i < f->model->n_opset_import; i++) {
        const Onnx__OperatorSetIdProto *set = f->model->opset_import[i];

        if (!is_default_domain(set->domain))
            continue;
        if (set->version < OLDEST_OPSET || set->version > NEWEST_OPSET)
            return gs_fail(f->err,
                           "has opset %" PRId64
                           ", and the newest that is known is %d; export it with opset_version=17",
                           set->version, NEWEST_OPSET);
        f->opset = (uint32_t)set->version;
        return 0;
    }
    return f->model->n_opset_import ? 0 : gs_fail(f->err, NOT_ONNX);
}

int gs_onnx_file_parse(struct gs_onnx_file *f, const uint8_t *bytes, size_t size,
                       struct gs_err *err)
{
    ProtobufCAllocator allocator = { allocate, leave_to_close, f };
    size_t fields = 0;

    *f = (struct gs_onnx_file){ .err = err };
    if (check_message(&onnx__model_proto__descriptor, bytes, bytes + size, 0, &fields, err) < 0)
        return -1;
    if (!(f->model = onnx__model_proto__unpack(&allocator, size, bytes)) ||
        !(f->graph = f->model->graph))
        return f->n_blocks && !f->blocks.at[f->n_blocks - 1] ? -1 : gs_fail(err, NOT_ONNX);
    return find_opset(f);
}

/* Name what people mistake for an ONNX file. */
static int refuse_lookalike(const uint8_t *bytes, size_t size, struct gs_err *err)
{
    static const struct {
        const char *start, *what;
    } kinds[] = {
        { "PK\3\4", "a zip archive, as from torch.save; export the module with torch.onnx.export" },
        { "\x80\2", "a pickle, as from torch.save; export the module with torch.onnx.export" },
        { "\x1f\x8b", "compressed; run gunzip on it" },
        { "version https://git-lfs", "a pointer of Git LFS; run git lfs pull" },
    };

    for (size_t i = 0; i < GS_COUNT(kinds); i++)
        if (size >= strlen(kinds[i].start) &&
            memcmp(bytes, kinds[i].start, strlen(kinds[i].start)) == 0)
            return gs_fail(err, "is not an ONNX file but %s", kinds[i].what);
    return size ? 0 : gs_fail(err, "is empty");
}

int gs_onnx_file_open(struct gs_onnx_file *f, const char *path, struct gs_err *err)
{
    uint64_t start, end;
    uint8_t *bytes = NULL;
    const int fd = gs_open_seekable(path, &start, &end, err);
    int rc = -1;

    *f = (struct gs_onnx_file){ 0 };
    if (fd < 0)
        return -1;
    if (end - start > MAX_SIZE) {
        gs_fail(err,
                "%s: is larger than the 2 GiB that ONNX allows; its weights must be external data",
                path);
    } else if ((bytes = gs_alloc(end - start, 1, err)) &&
               gs_read_at(fd, bytes, end - start, start, path, err) == 0) {
        rc = refuse_lookalike(bytes, end - start, err) < 0 ||
                     gs_onnx_file_parse(f, bytes, end - start, err) < 0
                 ? gs_fail_in(err, path)
                 : 0;
        f->path = path;
    }
    free(bytes);
    close(fd);
    return rc;
}

void gs_onnx_file_close(struct gs_onnx_file *f)
{
    for (size_t i = 0; i < f->n_blocks; i++)
        free(f->blocks.at[i]);
    free(f->blocks.at);
}

struct sink {
    ProtobufCBuffer buffer;
    struct gs_output *out;
    struct gs_err *err;
    int rc;
};

static void append(ProtobufCBuffer *buffer, size_t size, const uint8_t *bytes)
{
    struct sink *s = (struct sink *)buffer;

    if (s->rc == 0 && size)
        s->rc = gs_output_write(s->out, bytes, size, s->err);
}

int gs_onnx_file_write(const struct gs_onnx_file *f, struct gs_output *out, const char *name)
{
    struct sink s = { { append }, out, f->err, gs_output_member(out, name, f->err) };

    onnx__model_proto__pack_to_buffer(f->model, &s.buffer);
    return s.rc;
}

bool gs_onnx_is(const Onnx__NodeProto *node, const char *name)
{
    return node->op_type && is_default_domain(node->domain) && strcmp(node->op_type, name) == 0;
}

Onnx__AttributeProto *gs_onnx_attribute(const Onnx__NodeProto *node, const char *name)
{
    for (size_t i = 0; i < node->n_attribute; i++)
        if (node->attribute[i]->name && strcmp(node->attribute[i]->name, name) == 0)
            return node->attribute[i];
    return NULL;
}

/* Older versions of onnx.proto lack this field, so it is sought by its number in the packed graph.
 */
int gs_onnx_graph_metadata(struct gs_onnx_file *f, const char *key, const char **value)
{
    enum { METADATA_PROPS = 16 };
    ProtobufCAllocator allocator = { allocate, leave_to_close, f };
    Onnx__GraphProto rest = *f->graph;
    uint64_t number, size;

    rest.n_node = rest.n_initializer = rest.n_value_info = 0;

    const uint8_t *at = gs_onnx_alloc(f, onnx__graph_proto__get_packed_size(&rest), 1);

    *value = NULL;
    if (!at)
        return -1;
    for (const uint8_t *end = at + onnx__graph_proto__pack(&rest, (uint8_t *)at);
         take_field(&at, end, &number, &size); at += size) {
        const Onnx__StringStringEntryProto *entry =
            number == METADATA_PROPS && size < MAX_FIELDS
                ? onnx__string_string_entry_proto__unpack(&allocator, size, at)
                : NULL;

        if (entry && entry->key && strcmp(entry->key, key) == 0)
            *value = entry->value;
    }
    return 0;
}
