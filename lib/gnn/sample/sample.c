#include "gnn/sample/sample.h"

#include <string.h>

#include "base/bits.h"
#include "comm/comm.h"

int gs_sampler_configure(struct gs_gnn_sampler *s, const char *text, struct gs_err *err)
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

static bool is_weighted(const struct gs_draw_rule *rule)
{
    return rule->graph->info.types.relations[rule->relation].weighted;
}

static int lay_out(struct gs_block *b, const struct gs_draw_head *heads, uint64_t count,
                   bool weighted, struct gs_err *err)
{
    if (gs_reserve(&b->offsets, count + 1, err) < 0)
        return -1;
    uint64_t *offsets = b->offsets.at, edges = offsets[0] = 0;

    for (uint64_t i = 0; i < count; i++)
        offsets[i + 1] = edges += heads[i].count;
    if ((b->weighted = weighted) && gs_reserve(&b->weights, edges + count, err) < 0)
        return -1;
    return gs_reserve(&b->sources, edges + count, err);
}

/* One block's draw, with what goes to and from other ranks for it. */
struct gs_block_draw {
    struct gs_draw_rule rule;
    struct gs_block *block;

    uint32_t n_foreign; /* the targets that other ranks own */
    GS_ARRAY(uint32_t) foreign, foreign_places;
    struct gs_exchange exchange;
    struct gs_draws asked; /* for the nodes that others ask about */
    GS_ARRAY(struct gs_draw_head) answers;
    struct gs_block served, received;
    GS_ARRAY(uint64_t) starts;
    struct gs_transfer heads, lists, weights;
};

static int list_foreign(struct gs_block_draw *d, struct gs_err *err)
{
    const struct gs_block *b = d->block;
    const struct gs_graph_share *g = d->rule.graph;

    if (gs_reserve(&d->foreign_places, b->count, err) < 0)
        return -1;
    d->n_foreign = gs_kernel.outliers(d->foreign_places.at, b->targets.at, b->count, 0, g->first,
                                      g->own.nodes);
    if (gs_reserve(&d->foreign, d->n_foreign, err) < 0)
        return -1;
    for (uint32_t i = 0; i < d->n_foreign; i++)
        d->foreign.at[i] = b->targets.at[d->foreign_places.at[i]];
    return 0;
}

/* Draw for the nodes that others have asked about. The heads travel meanwhile. */
static int serve(struct gs_block_draw *d, struct gs_err *err)
{
    const struct gs_exchange *x = &d->exchange;

    if (gs_reserve(&d->answers, d->n_foreign, err) < 0 ||
        gs_draw_heads(&d->asked, &d->rule, x->wanted.at, 0, x->n_wanted, err) < 0 ||
        gs_transfer_start(&d->heads, d->answers.at, x->asked_starts, d->asked.heads.at,
                          x->wanted_starts, sizeof *d->answers.at, err) < 0 ||
        lay_out(&d->served, d->asked.heads.at, x->n_wanted, is_weighted(&d->rule), err) < 0)
        return -1;
    gs_draw_lists(&d->asked, &d->rule, &d->served);
    return 0;
}

static int send_lists(struct gs_block_draw *d, struct gs_err *err)
{
    const struct gs_exchange *x = &d->exchange;
    const uint64_t ranks = gs_ranks();

    gs_transfer_wait(&d->heads);
    if (lay_out(&d->received, d->answers.at, d->n_foreign, d->served.weighted, err) < 0 ||
        gs_reserve(&d->starts, 2 * (ranks + 1), err) < 0)
        return -1;
    uint64_t *send_starts = d->starts.at, *receive_starts = d->starts.at + ranks + 1;

    for (uint64_t r = 0; r <= ranks; r++) {
        send_starts[r] = d->served.offsets.at[x->wanted_starts[r]];
        receive_starts[r] = d->received.offsets.at[x->asked_starts[r]];
    }
    if (d->served.weighted &&
        gs_transfer_start(&d->weights, d->received.weights.at, receive_starts, d->served.weights.at,
                          send_starts, sizeof *d->served.weights.at, err) < 0)
        return -1;
    return gs_transfer_start(&d->lists, d->received.sources.at, receive_starts,
                             d->served.sources.at, send_starts, sizeof *d->served.sources.at, err);
}

/* Have other ranks draw for the targets that they own, and do so for them. All blocks go through
 * each round of messages together. The lists are still on their way at the end. */
static int ask_owners(struct gs_gnn_sampler *s, size_t count, struct gs_err *err)
{
    struct gs_block_draw *draws = s->draws.at;

    if (gs_reserve(&s->questions, count, err) < 0)
        return -1;
    for (size_t i = 0; i < count; i++) {
        if (list_foreign(&draws[i], err) < 0)
            return -1;
        s->questions.at[i] = (struct gs_question){ &draws[i].exchange, s->graph->owners,
                                                   draws[i].foreign.at, draws[i].n_foreign };
    }
    if (gs_exchange_ask_many(&s->carrier, s->questions.at, count, err) < 0)
        return -1;
    for (size_t i = 0; i < count; i++)
        if (serve(&draws[i], err) < 0)
            return -1;
    for (size_t i = 0; i < count; i++)
        if (send_lists(&draws[i], err) < 0)
            return -1;
    return 0;
}

static void take_lists(struct gs_block_draw *d)
{
    struct gs_block *b = d->block;

    gs_transfer_wait(&d->weights);
    gs_transfer_wait(&d->lists);
    for (uint32_t i = 0; i < d->n_foreign; i++) {
        const uint32_t slot = d->exchange.slots.at[i], count = d->answers.at[slot].count;
        const uint64_t to = b->offsets.at[d->foreign_places.at[i]],
                       from = d->received.offsets.at[slot];

        memcpy(b->sources.at + to, d->received.sources.at + from, count * sizeof *b->sources.at);
        if (b->weighted)
            memcpy(b->weights.at + to, d->received.weights.at + from,
                   count * sizeof *b->weights.at);
    }
}

/* Draw for the own targets, and put in what their owners have drawn for the others. */
static int fill_block(struct gs_draws *own, struct gs_block_draw *d, struct gs_err *err)
{
    struct gs_block *b = d->block;

    if (gs_draw_heads(own, &d->rule, b->targets.at, d->rule.graph->first, b->count, err) < 0)
        return -1;
    for (uint32_t i = 0; i < d->n_foreign; i++)
        own->heads.at[d->foreign_places.at[i]] = d->answers.at[d->exchange.slots.at[i]];
    if (lay_out(b, own->heads.at, b->count, is_weighted(&d->rule), err) < 0)
        return -1;
    gs_draw_lists(own, &d->rule, b);
    take_lists(d);
    uint32_t *selves = b->sources.at + gs_block_edges(b);

    for (uint32_t i = 0; i < b->count; i++) {
        b->originals.at[i] = own->heads.at[i].original;
        selves[i] = own->heads.at[i].self;
    }
    return 0;
}

static struct gs_block *blocks_of(const struct gs_gnn_sampler *s, const struct gs_sample_job *job,
                                  uint32_t l)
{
    return job->sample->blocks + (size_t)l * s->graph->info.types.n_relations;
}

/* Give a layer's blocks their targets: the seeds, or the nodes that the layer after it has met. */
static int begin_layer(struct gs_gnn_sampler *s, const struct gs_sample_job *job, uint32_t l,
                       struct gs_err *err)
{
    const struct gs_graph_types *t = &s->graph->info.types;
    const uint32_t hops = s->layers - 1 - l;
    const uint64_t reach = gs_target_reach(&s->target, t, hops);

    for (uint32_t r = 0; r < t->n_relations; r++) {
        const uint32_t k = t->relations[r].destination, side = k != s->target.types[0];

        if (reach >> k & 1 &&
            gs_block_begin(&blocks_of(s, job, l)[r],
                           hops ? s->met[k].ids.at : job->start.seeds[side],
                           hops ? s->met[k].count : job->start.counts[side], err) < 0)
            return -1;
    }
    return 0;
}

static int draw_layer(struct gs_gnn_sampler *s, const struct gs_sample_job *jobs, size_t count,
                      uint32_t l, struct gs_err *err)
{
    const struct gs_graph_types *t = &s->graph->info.types;
    const uint64_t reach = gs_target_reach(&s->target, t, s->layers - 1 - l);
    const bool all_own = gs_ranks() == 1 || (l + 1 == s->layers && !gs_target_is_links(&s->target));
    size_t n = 0;

    for (const struct gs_sample_job *job = jobs; job < jobs + count; job++)
        for (uint32_t r = 0; r < t->n_relations; r++) {
            const uint64_t key = gs_random(job->start.key, l);

            if (!(reach >> t->relations[r].destination & 1))
                continue;
            s->draws.at[n].rule =
                (struct gs_draw_rule){ s->graph,
                                       job->view,
                                       r,
                                       l == 0 ? job->view->host.kept : NULL,
                                       s->fan_out[l],
                                       t->n_relations > 1 ? gs_random(key, r) : key };
            s->draws.at[n].block = &blocks_of(s, job, l)[r];
            s->draws.at[n++].n_foreign = 0;
        }
    if (!all_own && ask_owners(s, n, err) < 0)
        return -1;
    for (size_t j = 0; j < count; j++) {
        for (size_t i = j * n / count; i < (j + 1) * n / count; i++)
            if (fill_block(&s->own, &s->draws.at[i], err) < 0)
                return -1;
        if (l > 0 && (gs_blocks_renumber(blocks_of(s, &jobs[j], l), t, reach, s->met,
                                         s->graph->info.nodes, err) < 0 ||
                      begin_layer(s, &jobs[j], l - 1, err) < 0))
            return -1;
    }
    return 0;
}

int gs_samples_draw(struct gs_gnn_sampler *s, const struct gs_sample_job *jobs, size_t count,
                    struct gs_err *err)
{
    const size_t relations = s->graph->info.types.n_relations;

    if (gs_grow(&s->draws, count * relations, err) < 0)
        return -1;
    while (s->n_draws < count * relations)
        s->draws.at[s->n_draws++] = (struct gs_block_draw){ 0 };
    for (const struct gs_sample_job *job = jobs; job < jobs + count; job++)
        if (gs_gnn_sample_reserve(job->sample, s->layers * relations, err) < 0 ||
            begin_layer(s, job, s->layers - 1, err) < 0)
            return -1;
    for (uint32_t l = s->layers; l-- > 0;)
        if (draw_layer(s, jobs, count, l, err) < 0)
            return -1;
    return 0;
}

/* Count the members of a word in any of the sets, and clear it. */
static uint32_t take_word(uint64_t *word, uint32_t sets, uint64_t words)
{
    uint64_t joined = 0;

    for (uint32_t k = 0; k < sets; k++) {
        joined |= word[k * words];
        word[k * words] = 0;
    }
    return gs_ones(joined);
}

int gs_sample_inputs(struct gs_gnn_sampler *s, const struct gs_gnn_sample *sample, uint64_t *count,
                     struct gs_err *err)
{
    const struct gs_block *first = sample->blocks, *end = first + s->graph->info.types.n_relations;
    const uint64_t words = gs_bit_words(s->graph->info.nodes);
    uint64_t reads = 0, distinct = 0;

    for (const struct gs_block *b = first; b < end; b++)
        reads += b->count ? gs_block_reads(b) : 0;
    /* Threads mark sets of their own, as many as are quicker to join than the lists are to read. */
    const uint32_t sets = (uint32_t)gs_max(1, gs_min(gs_threads(), reads / words / 4));

    if (sets > s->n_seen) {
        free(s->seen);
        if (!(s->seen = gs_zalloc((s->n_seen = sets) * words, sizeof *s->seen, err)))
            return -1;
    }
    uint64_t *seen = s->seen;

    GS_PARALLEL_FOR
    for (uint32_t k = 0; k < sets; k++)
        for (const struct gs_block *b = first; b < end; b++) {
            const uint64_t n = b->count ? gs_block_reads(b) : 0,
                           last = gs_piece_start(n, sets, k + 1);
            const uint32_t *nodes = b->sources.at;

            for (uint64_t i = gs_piece_start(n, sets, k); i < last; i++)
                gs_bit_set(seen + k * words, nodes[i] & ~GS_DROPPED);
        }
    /* Count and clear by whichever is shorter: the set, or the lists. */
    for (uint64_t i = 0; words <= reads && i < words; i++)
        distinct += take_word(seen + i, sets, words);
    for (const struct gs_block *b = first; words > reads && b < end; b++)
        for (uint64_t i = 0; b->count && i < gs_block_reads(b); i++)
            distinct += take_word(seen + (b->sources.at[i] & ~GS_DROPPED) / 64, sets, words);
    *count = distinct;
    return 0;
}

void gs_sampler_free(struct gs_gnn_sampler *s)
{
    for (size_t i = 0; i < s->n_draws; i++) {
        struct gs_block_draw *d = &s->draws.at[i];

        gs_transfer_free(&d->heads);
        gs_transfer_free(&d->weights);
        gs_transfer_free(&d->lists);
        gs_exchange_free(&d->exchange);
        gs_draws_free(&d->asked);
        gs_block_free(&d->served);
        gs_block_free(&d->received);
        GS_FREE(d->foreign.at, d->foreign_places.at, d->answers.at, d->starts.at);
    }
    for (size_t k = 0; k < GS_MAX_TYPES; k++)
        gs_idmap_free(&s->met[k]);
    gs_draws_free(&s->own);
    gs_exchange_free(&s->carrier);
    GS_FREE(s->draws.at, s->questions.at, s->seen);
}
