#include "fed/sum.h"

#include <math.h>

#include "comm/comm.h"

int gs_sum_init(struct gs_sum *s, uint64_t size, struct gs_err *err)
{
    *s = (struct gs_sum){ .fixed.count = size };
    s->fixed.digits = gs_buffer_zalloc(size, 2 * sizeof(int64_t), err);
    s->fixed.places = gs_buffer_zalloc(gs_ceil_div(size, GS_FIXED_TILE), sizeof(uint64_t), err);
    return s->fixed.digits && s->fixed.places ? 0 : -1;
}

void gs_sum_free(struct gs_sum *s)
{
    GS_BUFFERS_FREE(s->fixed.digits, s->fixed.places, s->highest.at);
    GS_FREE(s->digits.at, s->received.at, s->places.at, s->starts.at, s->floats.at);
}

double gs_sum_weight(double weight)
{
    int exponent;
    float fraction = (float)frexp(weight, &exponent);

    return ldexp(fraction, exponent);
}

int gs_allgather_rows(struct gs_sum *s, float *rows, const uint64_t *starts, size_t width,
                      struct gs_err *err)
{
    const size_t count = starts[gs_ranks()] * width;

    if (gs_ranks() == 1)
        return 0;

    float *host = gs_on_host(&s->floats, rows, count, err);

    if (!host)
        return -1;
    gs_comm_allgather_pieces(host, starts, width * sizeof *host);
    gs_copy(rows, host, count * sizeof *host);
    return 0;
}

static int align_ranks(struct gs_sum *s, size_t tiles, struct gs_err *err)
{
    if (gs_reserve(&s->places, tiles, err) < 0 || gs_buffer_reserve(&s->highest, tiles, err) < 0)
        return -1;
    gs_copy(s->places.at, s->fixed.places, tiles * sizeof *s->places.at);
    gs_comm_max_counts(s->places.at, tiles);
    gs_copy(s->highest.at, s->places.at, tiles * sizeof *s->places.at);
    GS_RUN(gs_fixed_align, s->fixed, s->highest.at);
    return 0;
}

/* Digits are four times the size of their result. So each rank gets the sums of only `piece` of the
 * entries from `first` on, and gives back floats. */
static int take_pieces(struct gs_sum *s, size_t first, size_t piece, float *result, double divisor,
                       struct gs_err *err)
{
    const size_t count = gs_min(piece * gs_ranks(), s->fixed.count - first);
    int64_t *digits = s->fixed.digits + 2 * first;
    int64_t *host = gs_on_host(&s->digits, digits, 2 * count, err);

    if (!host || gs_reserve(&s->received, 2 * count, err) < 0 ||
        gs_reserve(&s->starts, gs_ranks() + (size_t)1, err) < 0)
        return -1;
    for (size_t r = 0; r <= gs_ranks(); r++)
        s->starts.at[r] = gs_min(r * piece, count);
    gs_comm_reduce_scatter(host, s->starts.at, 2 * sizeof *host, s->received.at);
    gs_copy(digits, host, 2 * count * sizeof *host);
    GS_RUN(gs_fixed_round, s->fixed, first + s->starts.at[gs_rank()],
           first + s->starts.at[gs_rank() + 1], result, divisor);
    return gs_allgather_rows(s, result + first, s->starts.at, 1, err);
}

int gs_sum_take(struct gs_sum *s, float *result, double divisor, struct gs_err *err)
{
    enum { TILES_AT_ONCE = 64 };
    const size_t count = s->fixed.count, tiles = gs_ceil_div(count, GS_FIXED_TILE);
    const size_t piece = gs_ceil_div(gs_min(tiles, TILES_AT_ONCE), gs_ranks()) * GS_FIXED_TILE;

    if (gs_ranks() == 1)
        GS_RUN(gs_fixed_round, s->fixed, 0, count, result, divisor);
    else if (align_ranks(s, tiles, err) < 0)
        return -1;
    for (size_t first = 0; gs_ranks() > 1 && first < count; first += piece * gs_ranks())
        if (take_pieces(s, first, piece, result, divisor, err) < 0)
            return -1;
    gs_zero(s->fixed.places, tiles * sizeof *s->fixed.places);
    return 0;
}
