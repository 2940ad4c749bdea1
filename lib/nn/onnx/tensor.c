#include "nn/onnx/tensor.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "io/float16.h"
#include "kernel/bf16.h"
#include "shard/files.h"

#define TYPE(name) ONNX__TENSOR_PROTO__DATA_TYPE__##name

static const uint64_t max_count = UINT64_C(1) << 32;

static const struct {
    size_t size;
    enum gs_type type;
} types[] = {
    [TYPE(FLOAT)] = { 4, GS_FLOAT },   [TYPE(DOUBLE)] = { 8, GS_FLOAT },
    [TYPE(FLOAT16)] = { 2, GS_FLOAT }, [TYPE(BFLOAT16)] = { 2, GS_FLOAT },
    [TYPE(INT8)] = { 1, GS_INTEGER },  [TYPE(UINT8)] = { 1, GS_INTEGER },
    [TYPE(INT16)] = { 2, GS_INTEGER }, [TYPE(INT32)] = { 4, GS_INTEGER },
    [TYPE(INT64)] = { 8, GS_INTEGER }, [TYPE(BOOL)] = { 1, GS_BOOL },
};

bool gs_onnx_type(int64_t data_type, enum gs_type *type)
{
    if (data_type < 0 || data_type >= (int64_t)GS_COUNT(types))
        return false;
    *type = types[data_type].type;
    return types[data_type].size != 0;
}

/* Go down from the model's folder one name at a time, through no link. A hidden name could
 * bring a secret into the model, if that lies in a home folder. */
static int open_beside(struct gs_onnx_file *f, const char *location)
{
    char *model = gs_onnx_format(f, "%s", f->path), *rest = gs_onnx_format(f, "%s", location);

    if (!model || !rest)
        return -1;
    if (*location == '/')
        return gs_fail(f->err, "its data is in %s, but must lie beside the model", location);

    int fd = open(dirname(model), O_PATH | O_DIRECTORY | O_CLOEXEC);

    for (const char *name; fd >= 0 && (name = strsep(&rest, "/"));) {
        const int folder = fd;
        struct stat info = { 0 };

        if ((name[0] == '.' && name[1]) ||
            (fstatat(folder, name, &info, AT_SYMLINK_NOFOLLOW) == 0 && !S_ISREG(info.st_mode) &&
             !(rest && S_ISDIR(info.st_mode)))) {
            close(folder);
            return gs_fail(f->err,
                           "its data is in %s, but must be a plain file beside the model, reached "
                           "through no link or hidden name",
                           location);
        }
        fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

        const int cause = errno;

        close(folder);
        errno = cause;
    }
    return fd < 0 ? gs_fail_errno(f->err, "its data is in %s, beside the model", location) : fd;
}

static const char *external_entry(const Onnx__TensorProto *t, const char *key)
{
    for (size_t i = 0; i < t->n_external_data; i++)
        if (t->external_data[i]->key && strcmp(t->external_data[i]->key, key) == 0)
            return t->external_data[i]->value;
    return NULL;
}

static int read_external(struct gs_onnx_file *f, Onnx__TensorProto *t, uint64_t size)
{
    const char *location = external_entry(t, "location"),
               *offset_text = external_entry(t, "offset"),
               *length_text = external_entry(t, "length");
    uint64_t offset = 0, length = size;
    struct stat info;

    if (!location || !*location || (offset_text && !gs_parse_u64(offset_text, &offset)) ||
        (length_text && !gs_parse_u64(length_text, &length)) || length != size)
        return gs_fail(f->err, "its external data has no location, or a wrong offset or length");

    const int fd = open_beside(f, location);
    int rc = -1;

    if (fd < 0)
        return -1;
    if (fstat(fd, &info) < 0)
        gs_fail_errno(f->err, "%s", location);
    else if (offset > (uint64_t)info.st_size || size > (uint64_t)info.st_size - offset)
        gs_fail(f->err, "%s: ends before this data does", location);
    else if ((t->raw_data.data = gs_onnx_alloc(f, size, 1)))
        rc = gs_read_at(fd, t->raw_data.data, size, offset, location, f->err);
    close(fd);
    t->raw_data.len = rc == 0 ? size : 0;
    t->has_raw_data = true;
    t->n_external_data = 0;
    return rc;
}

static size_t listed_count(const Onnx__TensorProto *t)
{
    return t->data_type == TYPE(FLOAT)    ? t->n_float_data
           : t->data_type == TYPE(DOUBLE) ? t->n_double_data
           : t->data_type == TYPE(INT64)  ? t->n_int64_data
                                          : t->n_int32_data;
}

static int open_tensor(struct gs_onnx_tensor *t, struct gs_onnx_file *f, Onnx__TensorProto *proto)
{
    uint64_t bound = 1; /* the count, were no extent 0 */

    *t = (struct gs_onnx_tensor){ proto, .shape.rank = proto->n_dims, .count = 1 };
    if (!gs_onnx_type(proto->data_type, &t->type))
        return gs_fail(f->err, "has ONNX's type %d, which is not supported", proto->data_type);
    if (proto->n_dims > GS_MAX_RANK)
        return gs_fail(f->err, "has more than %d axes", GS_MAX_RANK);
    for (size_t d = 0; d < proto->n_dims; d++) {
        if ((uint64_t)proto->dims[d] >= max_count ||
            (bound *= gs_max(1, (uint64_t)proto->dims[d])) >= max_count)
            return gs_fail(f->err, "has a negative extent, or 2^32 values or more");
        t->count *= t->shape.dims[d] = (size_t)proto->dims[d];
    }

    const uint64_t size = t->count * types[proto->data_type].size;

    if (f->path && proto->data_location == ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL &&
        (proto->n_external_data || !proto->has_raw_data) && read_external(f, proto, size) < 0)
        return -1;
    t->hollow = !f->path && t->count && proto->data_type == TYPE(FLOAT) && !proto->has_raw_data &&
                !listed_count(proto);
    if (!t->hollow &&
        (proto->has_raw_data ? proto->raw_data.len != size : listed_count(proto) != t->count))
        return gs_fail(f->err, "does not hold the %zu values that its shape calls for", t->count);
    return 0;
}

int gs_onnx_tensor_open(struct gs_onnx_tensor *t, struct gs_onnx_file *f, Onnx__TensorProto *proto)
{
    if (open_tensor(t, f, proto) == 0)
        return 0;
    return gs_fail_at(f->err, "tensor '%s'", proto->name ? proto->name : "");
}

float gs_onnx_tensor_value(const struct gs_onnx_tensor *t, size_t i)
{
    const Onnx__TensorProto *p = t->proto;
    union {
        float f32;
        double f64;
        int8_t i8;
        uint8_t u8;
        int16_t i16;
        uint16_t u16;
        int32_t i32;
        int64_t i64;
    } v = { .i64 = 0 };

    if (p->has_raw_data)
        memcpy(&v, p->raw_data.data + i * types[p->data_type].size, types[p->data_type].size);
    else if (p->data_type == TYPE(FLOAT))
        v.f32 = p->float_data[i];
    else if (p->data_type == TYPE(DOUBLE))
        v.f64 = p->double_data[i];
    else
        v.i64 = p->data_type == TYPE(INT64) ? p->int64_data[i] : p->int32_data[i];

    switch (p->data_type) {
    case TYPE(FLOAT):
        return v.f32;
    case TYPE(DOUBLE):
        return (float)v.f64;
    case TYPE(FLOAT16):
        return gs_from_float16(v.u16);
    case TYPE(BFLOAT16):
        return gs_from_bf16(v.u16);
    case TYPE(INT8):
        return v.i8;
    case TYPE(UINT8):
        return v.u8;
    case TYPE(INT16):
        return v.i16;
    case TYPE(INT32):
        return (float)v.i32;
    case TYPE(INT64):
        return (float)v.i64;
    default:
        return v.u8 != 0;
    }
}

void gs_onnx_tensor_values(const struct gs_onnx_tensor *t, float *values)
{
    if (t->count && t->proto->has_raw_data && t->proto->data_type == TYPE(FLOAT))
        memcpy(values, t->proto->raw_data.data, t->count * sizeof *values);
    else
        for (size_t i = 0; i < t->count; i++)
            values[i] = gs_onnx_tensor_value(t, i);
}
