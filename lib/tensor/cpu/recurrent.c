/* Each step multiplies a few rows by the whole state matrix, and is bound by reading it. So the
 * matrix is first packed, to be read in sequence. Odd steps read it from its other end, so that one
 * a little larger than the cache is still mostly found there. */
#include "tensor/recurrent.h"

#include <string.h>

#include "tensor/cpu/cpu.h"

struct scratch {
    float *packed, *zeros;
    float *dc; /* [samples][size]: the gradient of an LSTM's cell, from the step after */
};

static bool prepare(struct scratch *s, const struct gs_recur *p, bool forward)
{
    const size_t n = p->size, wide = p->cell * n;
    const struct gs_cpu_array arrays[] = { { &s->packed, p->cell * gs_packed_floats(n, n) },
                                           { &s->zeros, n },
                                           { &s->dc, p->samples * n } };

    if (!gs_cpu_scratch_arrays(arrays, GS_COUNT(arrays)))
        return false;
    memset(s->zeros, 0, n * sizeof *s->zeros);
    memset(s->dc, 0, p->samples * n * sizeof *s->dc);
    gs_kernel.pack_bands(s->packed, p->r, forward ? wide : n, forward ? n : wide, forward);
    return true;
}

/* What sequence i brings to step t: an LSTM's c, or a GRU's h. */
static const float *previous(const struct gs_recur *p, const struct scratch *s, size_t t, size_t i)
{
    return t ? (p->cell == GS_LSTM ? p->saved : p->h) + (p->starts[t - 1] + i) * p->size : s->zeros;
}

static void recur(const void *arguments)
{
    const struct gs_recur *p = arguments;
    const size_t n = p->size, wide = p->cell * n;
    struct scratch s;

    if (!prepare(&s, p, true))
        return;
    for (size_t t = 0; t < p->steps; t++) {
        const size_t first = p->starts[t], rows = p->starts[t + 1] - first;
        float *sums = (p->cell == GS_LSTM ? p->gates : p->saved) + first * wide;

        for (size_t i = 0; p->cell == GS_GRU && i < rows; i++)
            memcpy(sums + i * wide, p->bias, wide * sizeof *sums);
        if (t > 0)
            gs_kernel.packed_product(sums, p->h + p->starts[t - 1] * n, s.packed, rows, wide, n,
                                     t % 2);
        for (size_t i = 0, row = first; i < rows; i++, row++)
            if (p->cell == GS_LSTM)
                gs_kernel.lstm_cell(p->h + row * n, p->saved + row * n, p->gates + row * wide,
                                    previous(p, &s, t, i), n);
            else
                gs_kernel.gru_cell(p->h + row * n, p->saved + row * wide, p->gates + row * wide,
                                   previous(p, &s, t, i), n);
    }
}
GS_OP_ON_ALL(gs_recur, recur);

static void recur_backward(const void *arguments)
{
    const struct gs_recur_backward *b = arguments;
    const struct gs_recur *p = &b->forward;
    const size_t n = p->size, wide = p->cell * n;
    struct scratch s;

    if (!prepare(&s, p, false))
        return;
    for (size_t t = p->steps; t-- > 0;) {
        const size_t first = p->starts[t], rows = p->starts[t + 1] - first;

        for (size_t i = 0, row = first; i < rows; i++, row++)
            if (p->cell == GS_LSTM)
                gs_kernel.lstm_cell_backward(b->du + row * wide, s.dc + i * n, b->dh + row * n,
                                             p->saved + row * n, p->gates + row * wide,
                                             previous(p, &s, t, i), n);
            else
                gs_kernel.gru_cell_backward(b->du + row * wide, b->dh + row * n,
                                            p->saved + row * wide, p->gates + row * wide,
                                            previous(p, &s, t, i), n);
        if (t > 0 && p->cell == GS_GRU)
            gs_kernel.axpy(b->dh + p->starts[t - 1] * n, 1, b->dh + first * n, rows * n);
        if (t > 0)
            gs_kernel.packed_product(b->dh + p->starts[t - 1] * n,
                                     (p->cell == GS_LSTM ? b->du : p->saved) + first * wide,
                                     s.packed, rows, n, wide, t % 2);
    }
    memset(p->gates, 0, p->starts[1] * n * sizeof *p->gates);
    for (size_t t = 1; t < p->steps; t++)
        memcpy(p->gates + p->starts[t] * n, p->h + p->starts[t - 1] * n,
               (p->starts[t + 1] - p->starts[t]) * n * sizeof *p->gates);
}
GS_OP_ON_ALL(gs_recur_backward, recur_backward);
