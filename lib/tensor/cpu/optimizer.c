#include "tensor/optimizer.h"

#include <math.h>
#include <string.h>

#include "tensor/cpu/cpu.h"

static void update_range(const struct gs_adaptive_update *p, size_t first, size_t end)
{
    const struct gs_adam_step s = p->step;

    if (p->rule == GS_MEAN_SQUARE && !p->peak && !p->direction && p->floor == 0) {
        gs_kernel.adam(p->w + first, p->m + first, p->v + first, p->g + first, end - first, &s);
        return;
    }
    for (size_t i = first; i < end; i++) {
        const float g = p->g[i] + s.decay * p->w[i], square = g * g, old = p->v[i] + p->floor;
        const float decayed = s.beta2 * old, size = fabsf(g) + s.epsilon;
        float v = p->v[i] = p->rule == GS_MEAN_SQUARE ? decayed + s.rest2 * square
                            : p->rule == GS_YOGI
                                ? old - s.rest2 * square * (float)((old > square) - (old < square))
                            : p->rule == GS_SUM_SQUARES ? old + square
                            : decayed > size            ? decayed
                                                        : size;

        if (p->peak)
            v = p->peak[i] = v > p->peak[i] ? v : p->peak[i];
        p->m[i] = s.beta1 * p->m[i] + s.rest1 * g;

        const float change =
            s.step * p->m[i] / (p->rule == GS_MAX_NORM ? v : sqrtf(v) * s.root_scale + s.epsilon);

        if (p->direction)
            p->g[i] = change;
        else
            p->w[i] -= change;
    }
}

static void adaptive_update(const void *arguments)
{
    enum { TILE = 1 << 14 };
    const struct gs_adaptive_update *p = arguments;

    if (p->count <= TILE || gs_cpu_in_worker()) {
        update_range(p, 0, p->count);
        return;
    }
    GS_PARALLEL_FOR
    for (size_t i = 0; i < p->count; i += TILE)
        update_range(p, i, gs_min(i + TILE, p->count));
}
GS_OP_ON_ALL(gs_adaptive_update, adaptive_update);

static void sparse_adam(const void *arguments, size_t first, size_t rows)
{
    enum { AHEAD = 4, LINE = 16 };
    const struct gs_sparse_adam *p = arguments;

    for (size_t i = first; i < first + rows; i++) {
        const size_t at = p->items[i] * p->width,
                     later = p->items[gs_min(i + AHEAD, p->rows - 1)] * p->width;

        for (size_t j = later; j < later + p->width; j += LINE) {
            __builtin_prefetch(p->w + j);
            __builtin_prefetch(p->m + j);
            __builtin_prefetch(p->v + j);
        }
        gs_kernel.adam(p->w + at, p->m + at, p->v + at, p->g + i * p->g_stride, p->width, &p->step);
    }
}
GS_OP_ON_TILES(gs_sparse_adam, sparse_adam);

static void trust_scale(const void *arguments)
{
    const struct gs_trust_scale *p = arguments;
    const double w = sqrt(gs_kernel.moments(p->w, p->count).squares);
    const double d = sqrt(gs_kernel.moments(p->d, p->count).squares);
    const double trust = p->factor * fmin(w, p->most_norm) / (d + p->decay * w + p->epsilon);
    const double r = w > 0 && d > 0 ? fmin(p->most, trust) : p->otherwise;

    gs_kernel.axpby(p->y, (float)r, p->d, (float)(r * p->decay), p->w, p->count);
}
GS_OP_ON_ALL(gs_trust_scale, trust_scale);

/* Add to the totals, and return the factor that clips a gradient with these moments. */
static double clipping_factor(const struct gs_clip_norm *p, struct gs_moments g)
{
    const double scale = p->limit > 0 ? fmin(1, p->limit / (sqrt(g.squares) + 1e-6)) : 1;

    p->totals[0] += scale * g.sum;
    p->totals[1] += scale * scale * g.squares;
    return scale;
}

static void clip_norm(const void *arguments)
{
    const struct gs_clip_norm *p = arguments;
    const struct gs_moments g = gs_kernel.moments(p->g, p->count);
    const double scale = clipping_factor(p, g);

    if (!isfinite(g.squares))
        memset(p->g, 0, p->count * sizeof *p->g);
    else if (scale < 1)
        gs_kernel.axpby(p->g, (float)scale, p->g, 0, p->g, p->count);
}
GS_OP_ON_ALL(gs_clip_norm, clip_norm);

static bool is_inside(const struct gs_lookup *l, size_t i)
{
    return l->indices[i] >= 0 && l->indices[i] < (double)l->rows;
}

static void zero_lookup(const void *arguments)
{
    const struct gs_zero_lookup *p = arguments;
    const struct gs_lookup *l = &p->lookup;

    for (size_t i = 0; i < l->count; i++)
        if (is_inside(l, i))
            memset(p->g + l->offset + (size_t)l->indices[i] * l->width, 0, l->width * sizeof *p->g);
}
GS_OP_ON_ALL(gs_zero_lookup, zero_lookup);

struct range {
    size_t first, count;
};

/* Append the distinct rows of a lookup, in order. `seen` can hold a bit for each of the table's. */
static struct range *list_rows(struct range *next, const struct gs_lookup *l, uint64_t *seen)
{
    const size_t words = gs_ceil_div(l->rows, 64);

    memset(seen, 0, words * sizeof *seen);
    for (size_t i = 0; i < l->count; i++)
        if (is_inside(l, i))
            seen[(size_t)l->indices[i] / 64] |= UINT64_C(1) << (size_t)l->indices[i] % 64;
    for (size_t word = 0; word < words; word++)
        for (uint64_t bits = seen[word]; bits; bits &= bits - 1) {
            const size_t row = 64 * word + (size_t)__builtin_ctzll(bits);

            *next++ = (struct range){ l->offset + row * l->width, l->width };
        }
    return next;
}

/* The parts of the gradient that are written, in scratch space; or NULL. */
static const struct range *list_ranges(const struct gs_sparse_descent *p, size_t *count)
{
    const struct gs_lookup *lookups = p->lookups->at, *end = lookups + p->lookups->count;
    size_t most = 1, rows = 0, first = 0;
    struct range *ranges, *next;
    uint64_t *seen;

    for (const struct gs_lookup *l = lookups; l < end; l++) {
        most += l->count + 1;
        rows = gs_max(rows, l->rows);
    }

    const struct gs_cpu_array arrays[] = { { &ranges, most * sizeof *ranges / 4 },
                                           { &seen, 2 * gs_ceil_div(rows, 64) } };

    if (!gs_cpu_scratch_arrays(arrays, GS_COUNT(arrays)))
        return NULL;
    for (next = ranges; lookups < end; lookups++) {
        *next++ = (struct range){ first, lookups->offset - first };
        next = list_rows(next, lookups, seen);
        first = lookups->offset + lookups->rows * lookups->width;
    }
    *next++ = (struct range){ first, p->clip.count - first };
    *count = (size_t)(next - ranges);
    return ranges;
}

static void sparse_descent(const void *arguments)
{
    const struct gs_sparse_descent *p = arguments;
    struct gs_moments g = { 0 };
    size_t count = 0;
    const struct range *ranges = list_ranges(p, &count);

    for (size_t i = 0; i < count; i++) {
        const struct gs_moments part =
            gs_kernel.moments(p->clip.g + ranges[i].first, ranges[i].count);

        g.sum += part.sum;
        g.squares += part.squares;
    }

    const float step = (float)(-p->rate * clipping_factor(&p->clip, g));

    for (size_t i = 0; isfinite(g.squares) && i < count; i++)
        gs_kernel.axpy(p->w + ranges[i].first, step, p->clip.g + ranges[i].first, ranges[i].count);
}
GS_OP_ON_ALL(gs_sparse_descent, sparse_descent);
