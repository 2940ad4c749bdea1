/* All is little-endian and unaligned. A number has 64 bits unless marked, a list or string is a
 * count and then its items, and a name in capitals is a magic number.
 *
 *     array    ARRAY, 0, i32 device, i32 its id, i32 dims, u8 type, u8 bits, u16 1, extents, size,
 * bytes dict     list of (string, array) csr      CSR, columns, rows, array offsets, array indices,
 * array places, u8 sorted coo      COO, rows, columns, array sources, array destinations, array, u8
 * sorted, u8 sorted schema   SCHEMA, csr unit     UNIT, forms saved, forms allowed, and for each
 * that is saved a schema and a coo or csr tensors  TENSORS, count, dict graphs   GRAPHS, 2, 2,
 * count; at byte 4096 the offset of the first: GRAPH, schema, list of unit, list of node counts,
 * list of dict, list of dict, ... */
#include "import/graph/formats/dgl_file.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/float16.h"

#define ARRAY UINT64_C(0xDD5E40F096B4A13F)
#define TENSORS UINT64_C(0xDD5A9FBE3FA2443F)
#define CSR UINT64_C(0xDD6CD31205DFF127)
#define COO UINT64_C(0xDD61FFD305DFF127)
#define SCHEMA UINT64_C(0xDD3C5FFE20046ABF)
#define UNIT UINT64_C(0xDD2E60F0F6B4A127)
#define GRAPHS UINT64_C(0xDD2E4FF046B4A13F)
#define GRAPH UINT64_C(0xDD589FBE35224ABF)

enum { PREAMBLE = 4096, MAX_DIMS = 8 };

static uint64_t load(const uint8_t *bytes, size_t size)
{
    uint64_t bits = 0;

    /* A constant size makes this a single load. */
    if (size == sizeof bits)
        memcpy(&bits, bytes, sizeof bits);
    else
        memcpy(&bits, bytes, size);
    return bits;
}

int64_t gs_dgl_integer(const struct gs_dgl_tensor *t, uint64_t i)
{
    const uint64_t bits = load(t->bytes + i * t->item_size, t->item_size);
    const uint64_t sign = t->type == GS_DGL_SIGNED ? UINT64_C(1) << (8 * t->item_size - 1) : 0;

    return (int64_t)((bits ^ sign) - sign);
}

double gs_dgl_real(const struct gs_dgl_tensor *t, uint64_t i)
{
    const uint64_t bits = load(t->bytes + i * t->item_size, t->item_size);
    const uint32_t word = (uint32_t)(t->type == GS_DGL_BFLOAT ? bits << 16 : bits);
    double wide;
    float single;

    if (gs_dgl_has_integers(t))
        return (double)gs_dgl_integer(t, i);
    if (t->type == GS_DGL_FLOAT && t->item_size == 2)
        return gs_from_float16((uint16_t)bits);
    memcpy(&wide, &bits, sizeof wide);
    memcpy(&single, &word, sizeof single);
    return t->item_size == sizeof wide ? wide : single;
}

const struct gs_dgl_tensor *gs_dgl_find(const struct gs_dgl_tensors *t, const char *name)
{
    const uint32_t number = gs_names_get(&t->names, name);

    return number == GS_NO_NAME ? NULL : &t->tensors.at[number];
}

/* After the first fault it gives zeros, so that one check at the end is enough. */
struct cursor {
    const uint8_t *at, *end;
    bool damaged;
};

static const uint8_t *take(struct cursor *c, uint64_t size)
{
    const uint8_t *start = c->at;

    if ((c->damaged |= size > (uint64_t)(c->end - c->at)))
        return NULL;
    c->at += size;
    return start;
}

static uint64_t number(struct cursor *c, size_t size)
{
    const uint8_t *bytes = take(c, size);

    return bytes ? load(bytes, size) : 0;
}

static void expect(struct cursor *c, uint64_t value)
{
    const uint64_t found = number(c, 8);

    c->damaged |= found != value;
}

/* The codes are DLPack's. */
static enum gs_dgl_type type_of(uint64_t code, uint64_t bits)
{
    enum { INT = 0, UINT = 1, FLOAT = 2, BFLOAT = 4, BOOL = 6 };

    if (bits != 8 && bits != 16 && bits != 32 && bits != 64)
        return GS_DGL_OTHER;
    return code == INT                    ? GS_DGL_SIGNED
           : code == UINT || code == BOOL ? GS_DGL_UNSIGNED
           : code == FLOAT && bits >= 16  ? GS_DGL_FLOAT
           : code == BFLOAT && bits == 16 ? GS_DGL_BFLOAT
                                          : GS_DGL_OTHER;
}

static struct gs_dgl_tensor array(struct cursor *c)
{
    expect(c, ARRAY);
    take(c, 16);

    const uint64_t dims = number(c, 4), code = number(c, 1), bits = number(c, 1),
                   lanes = number(c, 2);
    struct gs_dgl_tensor t = { .item_size = bits / 8, .rows = 1, .width = 1 };
    uint64_t size;

    t.type = type_of(code, bits);
    c->damaged |= dims > MAX_DIMS || lanes != 1;
    for (uint64_t d = 0; d < dims && !c->damaged; d++) {
        const uint64_t extent = number(c, 8);

        c->damaged |= __builtin_mul_overflow(d ? t.width : 1, extent, d ? &t.width : &t.rows);
    }
    c->damaged |= __builtin_mul_overflow(t.rows, t.width, &size) ||
                  __builtin_mul_overflow(size, t.item_size, &size);
    expect(c, size);
    t.bytes = take(c, size);
    return c->damaged ? (struct gs_dgl_tensor){ .type = GS_DGL_OTHER } : t;
}

static int dict(struct gs_dgl_tensors *d, struct cursor *c, struct gs_err *err)
{
    for (uint64_t left = number(c, 8); left > 0 && !c->damaged; left--) {
        const uint64_t length = number(c, 8);
        const char *name = (const char *)take(c, length);
        const struct gs_dgl_tensor tensor = array(c);
        uint32_t place;

        if ((c->damaged |= !name || memchr(name, 0, length)))
            break;
        if (gs_grow(&d->tensors, d->names.count + (size_t)1, err) < 0 ||
            gs_names_intern(&d->names, name, length, &place, err) < 0)
            return -1;
        d->tensors.at[place] = tensor;
    }
    return 0;
}

static void matrix(struct gs_dgl_file *f, struct cursor *c, bool pairs)
{
    expect(c, pairs ? COO : CSR);
    take(c, 16);
    f->first = array(c);
    f->second = array(c);
    f->places = array(c);
    take(c, pairs ? 2 : 1);
}

static void skip_schema(struct cursor *c)
{
    expect(c, SCHEMA);
    matrix(&(struct gs_dgl_file){ 0 }, c, false);
}

/* The last form that is saved is kept. Early versions saved one, and gave its number from 1. */
static void unit(struct gs_dgl_file *f, struct cursor *c)
{
    expect(c, UNIT);

    const uint64_t saved = number(c, 8), forms = saved >> 32  ? saved & 7
                                                 : saved == 3 ? 4
                                                              : saved & 3;

    take(c, 8);
    c->damaged |= forms == 0;
    for (unsigned form = GS_DGL_PAIRS; form <= GS_DGL_BY_DESTINATION; form++)
        if (forms >> form & 1) {
            skip_schema(c);
            matrix(f, c, (f->form = form) == GS_DGL_PAIRS);
        }
}

static int open_file(struct gs_dgl_file *f, struct cursor *c, struct gs_stream *in, uint64_t magic,
                     struct gs_err *err)
{
    struct stat info;

    *f = (struct gs_dgl_file){ .name = gs_strdup(gs_stream_name(in), err) };

    const int fd = f->name ? gs_stream_copy(in, err) : -1;

    if (fd < 0)
        return -1;
    void *map = fstat(fd, &info) < 0 ? MAP_FAILED
                : info.st_size == 0
                    ? NULL
                    : mmap(NULL, (size_t)info.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    const int rc = map == MAP_FAILED ? gs_fail_errno(err, "%s", f->name)
                   : map             ? 0
                                     : gs_fail(err, "%s: is empty", f->name);

    close(fd);
    if (rc < 0)
        return -1;
    f->map = map;
    f->size = (size_t)info.st_size;
    *c = (struct cursor){ map, (const uint8_t *)map + f->size, false };
    expect(c, magic);
    return c->damaged ? gs_fail(err, "%s: is not DGL's file of %s", f->name,
                                magic == GRAPHS ? "a graph" : "tensors")
                      : 0;
}

static int fail_damaged(const struct gs_dgl_file *f, struct gs_err *err)
{
    return gs_fail(err, "%s: is damaged or truncated", f->name);
}

int gs_dgl_open_tensors(struct gs_dgl_file *f, struct gs_stream *in, struct gs_err *err)
{
    struct cursor c;

    if (open_file(f, &c, in, TENSORS, err) < 0)
        return -1;
    take(&c, 8);
    return dict(&f->data, &c, err) < 0 ? -1 : c.damaged ? fail_damaged(f, err) : 0;
}

static bool is_list_of_indices(const struct gs_dgl_tensor *t, uint64_t count)
{
    return gs_dgl_has_integers(t) && t->width == 1 && t->rows == count;
}

int gs_dgl_open_graph(struct gs_dgl_file *f, struct gs_stream *in, struct gs_err *err)
{
    struct cursor c;

    if (open_file(f, &c, in, GRAPHS, err) < 0)
        return -1;

    const uint64_t version = number(&c, 8), kind = number(&c, 8), graphs = number(&c, 8);

    if (!c.damaged && (version != 2 || kind != 2 || graphs != 1))
        return gs_fail(err,
                       "%s: is not one graph in version 2 of DGL's format; partition the graph "
                       "again with DGL 1.0 or later",
                       f->name);
    c.at = f->map;
    take(&c, PREAMBLE);

    const uint64_t start = number(&c, 8);

    c.at = f->map;
    take(&c, start);
    expect(&c, GRAPH);
    skip_schema(&c);
    expect(&c, 1);
    unit(f, &c);
    expect(&c, 1);
    f->nodes = number(&c, 8);
    f->edges = f->second.rows;
    expect(&c, 1);
    if (dict(&f->data, &c, err) < 0)
        return -1;
    expect(&c, 1);
    if (dict(&f->edge_data, &c, err) < 0)
        return -1;
    return c.damaged || f->nodes > f->size || !is_list_of_indices(&f->second, f->edges) ||
                   !is_list_of_indices(&f->first,
                                       f->form == GS_DGL_PAIRS ? f->edges : f->nodes + 1) ||
                   (f->places.rows > 0 && !is_list_of_indices(&f->places, f->edges))
               ? fail_damaged(f, err)
               : 0;
}

int gs_dgl_visit_edges(const struct gs_dgl_file *f, gs_dgl_edge_visitor *visit, void *context,
                       struct gs_err *err)
{
    uint64_t major = 0;

    for (uint64_t e = 0; e < f->edges; e++) {
        const uint64_t minor = (uint64_t)gs_dgl_integer(&f->second, e),
                       place = f->places.rows ? (uint64_t)gs_dgl_integer(&f->places, e) : e;

        if (f->form == GS_DGL_PAIRS)
            major = (uint64_t)gs_dgl_integer(&f->first, e);
        while (f->form != GS_DGL_PAIRS && major < f->nodes &&
               (uint64_t)gs_dgl_integer(&f->first, major + 1) <= e)
            major++;
        if (major >= f->nodes || minor >= f->nodes || place >= f->edges)
            return fail_damaged(f, err);
        if ((f->form == GS_DGL_BY_DESTINATION ? visit(minor, major, place, context, err)
                                              : visit(major, minor, place, context, err)) < 0)
            return -1;
    }
    return 0;
}

static void free_tensors(struct gs_dgl_tensors *t)
{
    gs_names_free(&t->names);
    free(t->tensors.at);
}

void gs_dgl_close(struct gs_dgl_file *f)
{
    if (f->map)
        munmap(f->map, f->size);
    free_tensors(&f->data);
    free_tensors(&f->edge_data);
    free(f->name);
    *f = (struct gs_dgl_file){ 0 };
}
