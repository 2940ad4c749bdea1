#include "tensor/cpu/cpu.h"

#include <omp.h>
#include <string.h>

enum { MOST_FUSED = 16 };

/* The operations since gs_fuse_begin that have not run yet. */
static _Thread_local struct pending {
    bool fusing;
    size_t count, rows;
    struct call {
        const struct gs_op *op;
        union {
            size_t rows;
            char bytes[GS_CPU_MAX_ARGUMENTS];
        } arguments;
    } calls[MOST_FUSED];
} pending;

static _Thread_local GS_ARRAY(char) scratch;
static void (*poll_hook)(void);

int gs_cpu_open(void (*poll)(void), struct gs_err *err)
{
    poll_hook = poll;
    return gs_kernels_init(err);
}

void gs_cpu_poll(void)
{
    if (poll_hook)
        poll_hook();
}

bool gs_cpu_in_worker(void)
{
    return omp_get_level() > 0; /* a team of one thread counts too */
}

void *gs_cpu_scratch(size_t count, size_t size)
{
    /* Small pages fall unevenly on the sets of the second cache, so what would fill that gets a
     * size which gs_alloc puts on huge ones. */
    enum { CACHE_SIZE = 1 << 19, ON_HUGE_PAGES = 4 << 20 };
    struct gs_err err;
    size_t bytes;

    if (__builtin_mul_overflow(count, size, &bytes))
        bytes = SIZE_MAX;
    if (bytes >= CACHE_SIZE)
        bytes = gs_max(bytes, ON_HUGE_PAGES);
    if (gs_reserve(&scratch, bytes, &err) == 0)
        return scratch.at;
    gs_backend_fail(&err);
    return NULL;
}

bool gs_cpu_scratch_arrays(const struct gs_cpu_array *arrays, size_t count)
{
    enum { LINE = 16 };
    size_t lines = 0;

    for (size_t i = 0; i < count; i++)
        lines += gs_ceil_div(arrays[i].count, LINE);

    float *at = gs_cpu_scratch(lines, LINE * sizeof *at);

    for (size_t i = 0; at && i < count; at += gs_ceil_div(arrays[i++].count, LINE) * LINE)
        memcpy(arrays[i].pointer, &at, sizeof at);
    return at != NULL;
}

static void run_tile(const struct pending *p, size_t first)
{
    for (const struct call *c = p->calls; c < p->calls + p->count; c++)
        if (first < c->arguments.rows)
            c->op->on_tile(&c->arguments, first, gs_min(GS_CPU_TILE, c->arguments.rows - first));
}

static void flush(void)
{
    struct pending *const p = &pending;

    if (p->rows <= GS_CPU_TILE || gs_cpu_in_worker()) {
        for (size_t first = 0; first < p->rows; first += GS_CPU_TILE)
            run_tile(p, first);
    } else {
        GS_PARALLEL_FOR
        for (size_t first = 0; first < p->rows; first += GS_CPU_TILE) {
            run_tile(p, first);
            gs_cpu_poll();
        }
    }
    p->count = p->rows = 0;
}

static void run(const struct gs_op *op, const void *arguments)
{
    struct pending *const p = &pending;

    if (p->count && (op->on_all || p->count == MOST_FUSED))
        flush();
    if (op->on_all) {
        op->on_all(arguments);
        return;
    }
    const size_t rows = *(const size_t *)arguments;

    if (rows == 0)
        return;
    if (!p->fusing && (rows <= GS_CPU_TILE || gs_cpu_in_worker())) {
        op->on_tile(arguments, 0, rows);
        return;
    }
    p->calls[p->count].op = op;
    memcpy(&p->calls[p->count++].arguments, arguments, op->size);
    p->rows = gs_max(p->rows, rows);
    if (!p->fusing)
        flush();
}

static void fuse(bool on)
{
    flush();
    pending.fusing = on;
}

static void *allocate(size_t count, size_t size, uint32_t replicas, struct gs_err *err)
{
    (void)replicas;
    return gs_alloc(count, size, err);
}

static void release(void *buffer)
{
    flush();
    free(buffer);
}

static void copy(void *to, const void *from, size_t size)
{
    flush();
    if (size && to != from)
        memcpy(to, from, size);
}

static void zero(void *to, size_t size)
{
    flush();
    if (size)
        memset(to, 0, size);
}

const struct gs_backend gs_cpu_backend = { .name = "cpu",
                                           .host_memory = true,
                                           .allocate = allocate,
                                           .release = release,
                                           .copy = copy,
                                           .zero = zero,
                                           .run = run,
                                           .fuse = fuse };

void gs_cpu_sum_rows(float *total, bool add, size_t size, size_t rows, gs_partial_sum *part,
                     const void *context)
{
    enum { MOST_PARTS = 16, PIECE = 1 << 13 };
    const uint32_t parts = (uint32_t)gs_min(MOST_PARTS, gs_ceil_div(rows, GS_CPU_TILE));

    if (parts == 1 || (parts > 0 && gs_cpu_in_worker())) {
        part(total, add, 0, rows, context);
        return;
    }
    float *sums = gs_cpu_scratch(parts * size, sizeof *sums);

    if (!sums)
        return;
    GS_PARALLEL_FOR
    for (uint32_t p = 0; p < parts; p++)
        part(sums + p * size, false, gs_piece_start(rows, parts, p),
             gs_piece_start(rows, parts, p + 1), context);
    if (!add)
        memset(total, 0, size * sizeof *total);
    GS_PARALLEL_FOR
    for (size_t at = 0; at < size; at += PIECE)
        for (uint32_t p = 0; p < parts; p++)
            gs_kernel.axpy(total + at, 1, sums + p * size + at, gs_min(PIECE, size - at));
}
