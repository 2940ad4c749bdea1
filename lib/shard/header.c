/* Opening a record: its header is parsed, checked against its checksum and the file's size. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/json_tree.h"
#include "base/text.h"
#include "shard/blocks.h"
#include "shard/files.h"
#include "shard/record.h"

enum { MAX_DEPTH = 3, MAX_KEYS = 4096 };

static int damaged(const struct gs_record *r, const char *how, struct gs_err *err)
{
    return gs_fail_damaged(err, "%s: damaged header: %s", r->name, how);
}

static bool parse_tensor(yajl_val entry, struct gs_tensor *tensor)
{
    yajl_val dtype = gs_json_member(entry, "dtype", yajl_t_string);
    uint64_t range[2];

    for (tensor->dtype = 0; dtype && tensor->dtype < GS_DTYPES; tensor->dtype++)
        if (strcmp(dtype->u.string, gs_dtype_name(tensor->dtype)) == 0)
            break;
    tensor->dims = (uint32_t)gs_json_parse_counts(gs_json_member(entry, "shape", yajl_t_array),
                                                  tensor->shape, GS_MAX_DIMS);
    if (!dtype || tensor->dtype == GS_DTYPES || !tensor->dims ||
        gs_json_parse_counts(gs_json_member(entry, "data_offsets", yajl_t_array), range, 2) != 2)
        return false;
    tensor->offset = range[0];
    return range[0] <= range[1] && range[1] - range[0] == gs_tensor_size(tensor);
}

/* Before the checksum is known to hold, only its own entry is trusted, and only to find it. */
static int load_checksums(struct gs_record *r, yajl_val tree, uint64_t header_digest,
                          uint64_t file_size, struct gs_err *err)
{
    yajl_val entry = gs_json_member(tree, GS_CHECKSUMS, yajl_t_object);
    yajl_val format = gs_json_member(gs_json_member(tree, "__metadata__", yajl_t_object), "format",
                                     yajl_t_string);
    struct gs_tensor table = { 0 };

    if (!entry && !(format && strcmp(format->u.string, GS_FORMAT_NAME) == 0))
        return gs_fail_damaged(
            err, "%s: not a shard: a safetensors file that graphshard did not write", r->name);
    const bool found = entry && parse_tensor(entry, &table);

    uint64_t words = gs_checksum_words(table.offset), size = words * sizeof *r->checksums;
    if (!found || gs_tensor_size(&table) != size)
        return damaged(r, "the checksums cannot be found", err);
    r->data_size = table.offset;
    r->end = r->data_start + r->data_size + size;
    if (r->end > file_size)
        return gs_fail_damaged(err, "%s: truncated at byte %" PRIu64 " of %" PRIu64, r->name,
                               file_size, r->end);
    if (!(r->checksums = gs_alloc(words, sizeof *r->checksums, err)) ||
        gs_read_at(r->fd, r->checksums, size, r->end - size, r->name, err) < 0)
        return -1;
    if (r->checksums[words - 1] != gs_digest(r->checksums, size - sizeof *r->checksums, 0))
        return gs_fail_damaged(err, "%s: damaged: bad checksum table at byte %" PRIu64, r->name,
                               r->end - size);
    return r->checksums[0] == header_digest ? 0 : damaged(r, "checksum mismatch", err);
}

static int parse_metadata(struct gs_record *r, yajl_val meta, struct gs_err *err)
{
    static const char *const own_keys[] = {
        "format", "version", "kind", "set_id", "part", "parts"
    };
    uint64_t version, id, part, parts;
    const char *kind;

    if (!meta || meta->u.object.len > MAX_KEYS)
        return damaged(r, "no metadata, or too much", err);
    for (size_t i = 0; i < meta->u.object.len; i++) {
        yajl_val value = meta->u.object.values[i];

        if (!YAJL_IS_STRING(value))
            return damaged(r, "metadata that is not text", err);
        if (gs_dict_set(&r->meta, err, meta->u.object.keys[i], "%s", value->u.string) < 0)
            return -1;
    }
    if (gs_record_count(r, "version", UINT32_MAX, &version, err) < 0)
        return -1;
    if (version != GS_FORMAT_VERSION)
        return gs_fail(err,
                       "%s: has format version %" PRIu64
                       ", and this build reads version %d; upgrade graphshard",
                       r->name, version, GS_FORMAT_VERSION);
    if (!(kind = gs_record_text(r, "kind", err)) || gs_record_id(r, "set_id", &id, err) < 0 ||
        gs_record_count(r, "parts", UINT32_MAX, &parts, err) < 0 ||
        gs_record_count(r, "part", UINT32_MAX, &part, err) < 0)
        return -1;
    if (part >= parts)
        return damaged(r, "the part number lies outside the set", err);
    r->set = gs_set_id(kind, id, (uint32_t)parts);
    r->part = (uint32_t)part;
    for (size_t i = 0; i < GS_COUNT(own_keys); i++)
        gs_dict_remove(&r->meta, own_keys[i]);
    return 0;
}

static int parse_tensors(struct gs_record *r, yajl_val tree, struct gs_err *err)
{
    if (!(r->tensors = gs_zalloc(tree->u.object.len, sizeof *r->tensors, err)))
        return -1;
    for (size_t i = 0; i < tree->u.object.len; i++) {
        const char *name = tree->u.object.keys[i];
        struct gs_tensor *tensor = &r->tensors[r->n_tensors];

        if (strcmp(name, "__metadata__") == 0 || strcmp(name, GS_CHECKSUMS) == 0 ||
            gs_starts_with(name, GS_PAD_PREFIX))
            continue;
        if (!parse_tensor(tree->u.object.values[i], tensor) ||
            tensor->offset + gs_tensor_size(tensor) > r->data_size)
            return gs_fail_damaged(err, "%s: damaged header: tensor '%s' is impossible", r->name,
                                   name);
        if (!(tensor->name = gs_strdup(name, err)))
            return -1;
        r->n_tensors++;
    }
    return 0;
}

/* The header with its length in front and a NUL behind. The caller frees it, even after failure. */
static int read_header(char **header, struct gs_record *r, uint64_t start, uint64_t file_size,
                       struct gs_err *err)
{
    static const char opening[] = "{\"";
    uint64_t length, available = file_size - start;
    char lead[sizeof length + sizeof opening] = { 0 };

    if (available == 0)
        return gs_fail_damaged(err, "%s: is empty", r->name);
    if (gs_read_at(r->fd, lead, gs_min(available, sizeof lead - 1), start, r->name, err) < 0)
        return -1;
    memcpy(&length, lead, sizeof length);
    if (length > GS_MAX_HEADER ||
        (available >= sizeof lead - 1 && strcmp(lead + sizeof length, opening) != 0))
        return start > 0 ? gs_fail_damaged(err, "%s: damaged: no record starts at byte %" PRIu64,
                                           r->name, start)
                         : gs_fail_damaged(err,
                                           "%s: not a shard, or damaged in its first bytes; gpack "
                                           "makes shards from other files",
                                           r->name);
    r->data_start = start + sizeof length + length;
    if (!(*header = gs_zalloc(sizeof length + length + 1, 1, err)))
        return -1;
    return gs_read_at(r->fd, *header, sizeof length + length, start, r->name, err);
}

uint64_t gs_record_stated_size(const char *header, uint64_t length)
{
    yajl_val tree = gs_json_parse(header, MAX_DEPTH);
    yajl_val entry = gs_json_member(tree, GS_CHECKSUMS, yajl_t_object);
    struct gs_tensor table;
    uint64_t size = entry && parse_tensor(entry, &table)
                        ? sizeof length + length + table.offset + gs_tensor_size(&table)
                        : 0;

    yajl_tree_free(tree);
    return size;
}

static int parse_header(struct gs_record *r, const char *header, uint64_t size, uint64_t file_size,
                        struct gs_err *err)
{
    errno = 0;
    yajl_val tree = gs_json_parse(header + sizeof(uint64_t), MAX_DEPTH);
    int rc = -1;

    if (!YAJL_IS_OBJECT(tree)) /* the parser gives no other sign that the text is not at fault */
        rc =
            errno == ENOMEM ? gs_fail_errno(err, "%s", r->name) : damaged(r, "not valid JSON", err);
    else if (load_checksums(r, tree, gs_digest(header, size, 0), file_size, err) == 0 &&
             parse_metadata(r, gs_json_member(tree, "__metadata__", yajl_t_object), err) == 0)
        rc = parse_tensors(r, tree, err);
    yajl_tree_free(tree);
    return rc;
}

int gs_record_open(struct gs_record **record, int fd, uint64_t start, uint64_t file_size,
                   const char *name, struct gs_err *err)
{
    struct gs_record *r = *record = gs_zalloc(1, sizeof *r, err);
    char *header = NULL;

    if (!r)
        return -1;
    r->fd = fd;
    const bool failed = !(r->name = gs_strdup(name, err)) ||
                        read_header(&header, r, start, file_size, err) < 0 ||
                        parse_header(r, header, r->data_start - start, file_size, err) < 0;

    free(header);
    if (failed) {
        gs_record_free(r);
        *record = NULL;
    }
    return failed ? -1 : 0;
}

void gs_record_free(struct gs_record *r)
{
    if (!r)
        return;
    for (size_t i = 0; i < r->n_tensors; i++)
        free((char *)r->tensors[i].name);
    free(r->tensors);
    gs_dict_free(&r->meta);
    gs_blocks_forget(r);
    GS_FREE(r->checksums, r->name, r);
}
