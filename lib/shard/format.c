#include "shard/format.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

#include "base/memory.h"
#include "base/text.h"

static const struct {
    const char *name;
    size_t size;
} dtypes[GS_DTYPES] = {
    [GS_U8] = { "U8", 1 },   [GS_I32] = { "I32", 4 }, [GS_I64] = { "I64", 8 },
    [GS_F32] = { "F32", 4 }, [GS_F64] = { "F64", 8 },
};

const char *gs_dtype_name(enum gs_dtype dtype)
{
    return dtypes[dtype].name;
}

size_t gs_dtype_size(enum gs_dtype dtype)
{
    return dtypes[dtype].size;
}

static uint64_t times(uint64_t a, uint64_t b)
{
    uint64_t product;

    return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

uint64_t gs_tensor_row_size(const struct gs_tensor *tensor)
{
    uint64_t size = gs_dtype_size(tensor->dtype);

    for (uint32_t d = 1; d < tensor->dims; d++)
        size = times(size, tensor->shape[d]);
    return size;
}

uint64_t gs_tensor_size(const struct gs_tensor *tensor)
{
    return times(tensor->shape[0], gs_tensor_row_size(tensor));
}

const char *gs_shape_text(const struct gs_tensor *tensor, char text[GS_SHAPE_TEXT_SIZE])
{
    int used = snprintf(text, GS_SHAPE_TEXT_SIZE, "%s", gs_dtype_name(tensor->dtype));

    for (uint32_t d = 0; d < tensor->dims; d++)
        used += snprintf(text + used, GS_SHAPE_TEXT_SIZE - (size_t)used, "%c%" PRIu64,
                         d ? 'x' : ' ', tensor->shape[d]);
    return text;
}

struct gs_set_id gs_set_id(const char *kind, uint64_t id, uint32_t parts)
{
    struct gs_set_id set = { .id = id, .parts = parts };

    snprintf(set.kind, sizeof set.kind, "%s", kind);
    return set;
}

bool gs_is_part_name(const char *name)
{
    return gs_starts_with(name, "part-");
}

uint64_t gs_rank_start(const uint64_t *starts, uint32_t parts, uint32_t rank, uint32_t ranks)
{
    uint32_t part = (uint32_t)((uint64_t)rank * parts / ranks);
    uint32_t fraction = (uint32_t)((uint64_t)rank * parts % ranks);

    return starts[part] +
           (fraction ? gs_piece_start(starts[part + 1] - starts[part], ranks, fraction) : 0);
}

uint64_t gs_checksum_words(uint64_t data_size)
{
    enum { LINE = GS_ALIGNMENT / sizeof(uint64_t) };

    return gs_ceil_div(gs_ceil_div(data_size, GS_BLOCK_SIZE) + 2, LINE) * LINE;
}

uint64_t gs_digest(const void *bytes, size_t size, uint64_t seed)
{
    return XXH3_64bits_withSeed(bytes, size, seed);
}
