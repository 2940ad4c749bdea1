#include "gnn/sample.h"

#include <string.h>

#include "base/bits.h"
#include "comm/comm.h"

/* Few enough nodes that the edges which they prefetch are still in cache when they are read. */
enum { TILE = 64, AHEAD = 24 };

int gs_sampler_configure(struct gs_sampler *s, const char *text, struct gs_err *err)
{
    double values[GS_MAX_LAYERS];

    s->layers = (uint32_t)gs_parse_reals(text, values, GS_MAX_LAYERS);
    for (uint32_t l = 0; l < s->layers; l++)
        if (values[l] < -1 || values[l] > INT32_MAX || values[l] != (double)(int32_t)values[l])
            s->layers = 0;
        else
            s->fan_out[l] = values[l] < 0 ? UINT32_MAX : (uint32_t)values[l];
    if (s->layers == 0)
        return gs_fail_usage(
            err, "--fan-out takes a whole number or -1 for each layer, such as 10,25, not '%s'",
            text);
    return 0;
}

/* Floyd's algorithm: draw from a growing range, and on a repeat take the range's newest place. */
void gs_choose(uint32_t *places, uint32_t count, uint32_t degree, uint64_t key)
{
    enum { FEW = 64 };

    if (degree <= 64) {
        uint64_t taken = 0;

        for (uint32_t i = 0, newest = degree - count; i < count; i++, newest++) {
            uint32_t place = (uint32_t)gs_below(gs_random(key, i), newest + 1);

            places[i] = taken >> place & 1 ? newest : place;
            taken |= UINT64_C(1) << places[i];
        }
    } else if (count <= FEW) {
        for (uint32_t i = 0, newest = degree - count; i < count; i++, newest++) {
            uint32_t place = (uint32_t)gs_below(gs_random(key, i), newest + UINT64_C(1));
            bool taken = false;

            for (uint32_t j = 0; j < i; j++)
                taken |= places[j] == place;
            places[i] = taken ? newest : place;
        }
    } else { /* the search for repeats would be quadratic */
        const struct gs_permutation order = gs_permutation(key, degree);

        for (uint32_t i = 0; i < count; i++)
            places[i] = (uint32_t)gs_permute(&order, i);
    }
}

/* One layer's draw for some of this rank's own nodes. */
struct draw {
    const struct gs_graph_share *graph;
    struct gs_lists in;
    const uint8_t *kept; /* NULL where dropped nodes are not to be told from others */
    uint32_t fan_out;
    uint64_t key;
};

static uint32_t name_of(const struct draw *d, uint32_t index)
{
    uint32_t number = gs_graph_number(d->graph, index);

    return d->kept ? number | (d->kept[index] ? 0 : GS_DROPPED) : number;
}

/* Each pass makes many independent reads at random, which the processor overlaps. */
static void draw_heads(const struct draw *d, struct gs_draw_head *heads, const uint32_t *nodes,
                       uint64_t first, uint64_t end)
{
    for (uint64_t i = first; i < end; i++) {
        uint32_t v = nodes[i];
        uint64_t degree = d->in.offsets[v + 1] - d->in.offsets[v];

        __builtin_prefetch(d->in.offsets + nodes[gs_min(i + AHEAD, end - 1)]);
        __builtin_prefetch(d->graph->originals + nodes[gs_min(i + AHEAD, end - 1)]);
        heads[i] = (struct gs_draw_head){ d->graph->originals[v], name_of(d, v),
                                          (uint32_t)gs_min(degree, d->fan_out) };
    }
}

static void draw_lists(const struct draw *d, struct gs_block *out, const struct gs_draw_head *heads,
                       const uint32_t *nodes, uint64_t first, uint64_t end)
{
    for (uint64_t i = first; i < end; i++) {
        const uint64_t *offsets = d->in.offsets + nodes[i];

        __builtin_prefetch(d->in.items + offsets[0]);
        __builtin_prefetch(d->in.items + offsets[1]);
    }
    for (uint64_t i = first; i < end; i++) {
        const uint64_t *offsets = d->in.offsets + nodes[i];
        uint32_t *places = out->sources.at + out->offsets.at[i], count = heads[i].count;

        if (count < offsets[1] - offsets[0])
            gs_choose(places, count, (uint32_t)(offsets[1] - offsets[0]),
                      gs_random(d->key, heads[i].original));
        else
            for (uint32_t j = 0; j < count; j++)
                places[j] = j;
        for (uint32_t j = 0; offsets[1] - offsets[0] > 16 && j < count; j++)
            __builtin_prefetch(d->in.items + offsets[0] + places[j]);
    }
    uint32_t *sources = out->sources.at;

    for (uint64_t i = first; i < end; i++) {
        const uint32_t *in = d->in.items + d->in.offsets[nodes[i]];

        for (uint64_t e = out->offsets.at[i]; e < out->offsets.at[i + 1]; e++)
            sources[e] = in[sources[e]];
    }
    const uint64_t from = out->offsets.at[first], to = out->offsets.at[end];

    /* On one rank, with no node dropped, indices are already what is wanted. */
    if (!d->kept && gs_ranks() > 1)
        gs_graph_numbers(d->graph, sources + from, sources + from, to - from);
    for (uint64_t e = from; d->kept && e < to; e++)
        sources[e] = name_of(d, sources[e]);
}

/* Lay out the lists of `count` heads, taken in the order `slots` if that is not NULL. */
static int lay_out(struct gs_block *b, const struct gs_draw_head *heads, const uint32_t *slots,
                   uint64_t count, struct gs_err *err)
{
    if (gs_reserve(&b->offsets, count + 1, err) < 0)
        return -1;
    b->offsets.at[0] = 0;
    for (uint64_t i = 0; i < count; i++)
        b->offsets.at[i + 1] = b->offsets.at[i] + heads[slots ? slots[i] : i].count;
    return gs_reserve(&b->sources, b->offsets.at[count] + count, err);
}

/* Fills s->heads, and the offsets and sources of `out`. `nodes` are indices. */
static int serve(struct gs_sampler *s, const struct draw *d, struct gs_block *out,
                 const uint32_t *nodes, uint64_t count, struct gs_err *err)
{
    if (gs_reserve(&s->heads, count, err) < 0)
        return -1;
    GS_PARALLEL_FOR
    for (uint64_t first = 0; first < count; first += 16 * TILE)
        draw_heads(d, s->heads.at, nodes, first, gs_min(first + 16 * TILE, count));
    if (lay_out(out, s->heads.at, NULL, count, err) < 0)
        return -1;
    GS_PARALLEL_FOR
    for (uint64_t first = 0; first < count; first += TILE)
        draw_lists(d, out, s->heads.at, nodes, first, gs_min(first + TILE, count));
    return 0;
}

/* Have the owners draw. Leaves the heads in s->heads, in the order of the block's targets. */
static int ask_owners(struct gs_sampler *s, const struct draw *d, struct gs_block *b,
                      struct gs_err *err)
{
    struct gs_exchange *x = &s->exchange;
    const uint64_t ranks = gs_ranks();

    if (gs_exchange_ask(x, s->graph->owners, b->targets.at, b->count, err) < 0 ||
        serve(s, d, &s->served, x->wanted.at, x->n_wanted, err) < 0 ||
        gs_reserve(&s->answers, b->count, err) < 0 ||
        gs_reserve(&s->starts, 2 * (ranks + 1), err) < 0)
        return -1;
    gs_exchange_answer(x, s->answers.at, s->heads.at, sizeof *s->heads.at);
    if (lay_out(&s->received, s->answers.at, NULL, b->count, err) < 0 ||
        lay_out(b, s->answers.at, x->slots.at, b->count, err) < 0 ||
        gs_reserve(&s->heads, b->count, err) < 0)
        return -1;

    uint64_t *send_starts = s->starts.at, *receive_starts = s->starts.at + ranks + 1;
    for (uint64_t r = 0; r <= ranks; r++) {
        send_starts[r] = s->served.offsets.at[x->wanted_starts[r]];
        receive_starts[r] = s->received.offsets.at[x->asked_starts[r]];
    }
    gs_comm_alltoallv(s->received.sources.at, receive_starts, s->served.sources.at, send_starts,
                      sizeof *b->sources.at);
    for (uint32_t i = 0; i < b->count; i++) {
        uint32_t slot = x->slots.at[i];

        s->heads.at[i] = s->answers.at[slot];
        memcpy(b->sources.at + b->offsets.at[i],
               s->received.sources.at + s->received.offsets.at[slot],
               s->heads.at[i].count * sizeof *b->sources.at);
    }
    return 0;
}

int gs_block_begin(struct gs_block *b, const uint32_t *targets, uint32_t count, struct gs_err *err)
{
    if (gs_reserve(&b->targets, count, err) < 0 || gs_reserve(&b->originals, count, err) < 0 ||
        gs_reserve(&b->offsets, count + UINT64_C(1), err) < 0)
        return -1;
    b->count = count;
    b->closed = b->weighted = false;
    b->offsets.at[0] = 0;
    if (targets)
        memcpy(b->targets.at, targets, count * sizeof *targets);
    return 0;
}

static int draw_block(struct gs_sampler *s, const struct draw *d, struct gs_block *b,
                      const uint32_t *targets, uint32_t count, struct gs_err *err)
{
    if (gs_block_begin(b, targets, count, err) < 0)
        return -1;
    /* On one rank, numbers are indices. */
    if ((gs_ranks() == 1 ? serve(s, d, b, targets, count, err) : ask_owners(s, d, b, err)) < 0)
        return -1;
    for (uint32_t i = 0; i < count; i++) {
        b->originals.at[i] = s->heads.at[i].original;
        b->sources.at[gs_block_edges(b) + i] = s->heads.at[i].self;
    }
    return 0;
}

int gs_block_renumber(struct gs_block *b, struct gs_idmap *met, uint64_t bound, struct gs_err *err)
{
    const uint64_t edges = gs_block_edges(b);

    if (gs_idmap_reset_below(met, gs_min(b->count + edges, bound), bound, err) < 0)
        return -1;
    for (uint32_t i = 0; i < b->count; i++)
        gs_idmap_add(met, b->targets.at[i]);
    gs_idmap_add_all(met, b->sources.at, edges, ~GS_DROPPED);
    return 0;
}

int gs_sample_draw(struct gs_sampler *s, struct gs_sample *sample, const struct gs_view *view,
                   const uint32_t *targets, uint32_t count, uint64_t key, struct gs_err *err)
{
    for (uint32_t l = s->layers; l-- > 0;) {
        const struct draw d = { s->graph, view->in, l == 0 ? view->kept : NULL, s->fan_out[l],
                                gs_random(key, l) };

        if (draw_block(s, &d, &sample->blocks[l], targets, count, err) < 0 ||
            (l > 0 &&
             gs_block_renumber(&sample->blocks[l], &s->met, s->graph->info.nodes, err) < 0))
            return -1;
        targets = s->met.ids.at;
        count = s->met.count;
    }
    return 0;
}

int gs_sample_inputs(struct gs_sampler *s, const struct gs_sample *sample, uint64_t *count,
                     struct gs_err *err)
{
    const uint64_t words = gs_bit_words(s->graph->info.nodes),
                   reads = gs_block_reads(&sample->blocks[0]);
    const uint32_t *nodes = sample->blocks[0].sources.at;
    /* Threads mark sets of their own, as many as are quicker to join than the list is to read. */
    const uint32_t sets = (uint32_t)gs_max(1, gs_min(gs_threads(), reads / words / 4));

    if (sets > s->n_seen) {
        free(s->seen);
        if (!(s->seen = gs_zalloc((s->n_seen = sets) * words, sizeof *s->seen, err)))
            return -1;
    }
    uint64_t *seen = s->seen, distinct = 0;

    GS_PARALLEL_FOR
    for (uint32_t k = 0; k < sets; k++)
        for (uint64_t i = gs_piece_start(reads, sets, k), end = gs_piece_start(reads, sets, k + 1);
             i < end; i++)
            gs_bit_set(seen + k * words, nodes[i] & ~GS_DROPPED);
    /* Count and clear by whichever is shorter: the set, or the list. */
    for (uint64_t i = 0; i < gs_min(words, reads); i++) {
        uint64_t *word = &seen[words <= reads ? i : (nodes[i] & ~GS_DROPPED) / 64], joined = 0;

        for (uint32_t k = 0; k < sets; k++) {
            joined |= word[k * words];
            word[k * words] = 0;
        }
        distinct += gs_ones(joined);
    }
    *count = distinct;
    return 0;
}

void gs_block_free(struct gs_block *b)
{
    free(b->weights.at);
    free(b->targets.at);
    free(b->originals.at);
    free(b->offsets.at);
    free(b->sources.at);
}

void gs_sample_free(struct gs_sample *sample)
{
    for (size_t l = 0; l < GS_MAX_LAYERS; l++)
        gs_block_free(&sample->blocks[l]);
}

void gs_sampler_free(struct gs_sampler *s)
{
    gs_idmap_free(&s->met);
    gs_exchange_free(&s->exchange);
    gs_block_free(&s->served);
    gs_block_free(&s->received);
    free(s->heads.at);
    free(s->answers.at);
    free(s->starts.at);
    free(s->seen);
}
