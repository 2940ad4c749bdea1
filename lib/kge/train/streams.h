/* Who trains on which triples, and when.
 *
 * A stream serves some of a rank's triples without end, and reshuffles them at each pass. By step
 * s, a stream with a share f of all triples has served s * f batches' worth of them. Every triple
 * is thus seen equally often, however unevenly ranks and streams divide them. What a stream serves
 * is a function of the step, so a checkpoint holds nothing of it. */
#ifndef GS_KGE_TRAIN_STREAMS_H
#define GS_KGE_TRAIN_STREAMS_H

#include "kge/train/settings.h"

/* How many steps a rank makes at once. A device takes them in turn. */
static inline uint32_t gs_kge_workers(void)
{
    return gs_backend->host_memory ? gs_threads() : 1;
}

struct gs_kge_stream {
    uint64_t first, count; /* among the rank's training triples */
    uint64_t key;
};

struct gs_kge_streams {
    const struct gs_triple_list *train;
    uint32_t batch_size;
    uint64_t total, per_epoch; /* triples and examples, of all ranks */
    struct gs_kge_stream *at;
    uint32_t count;

    struct gs_draw_batch source; /* all of the rank's triples */
    GS_BUFFER(uint32_t) triples;
    GS_BUFFER(float) weights;

    uint64_t common_key;
    uint64_t *index_at; /* by position: one more than a triple's index on this rank, or 0 */
};

/* With --rel-part there is a stream for each worker, and the triples are reordered. Keeps `share`.
 * Free the streams even after failure. */
GS_MUST_USE int gs_kge_streams_init(struct gs_kge_streams *s,
                                    const struct gs_kge_settings *settings,
                                    const struct gs_triples_share *share, struct gs_err *err);
void gs_kge_streams_free(struct gs_kge_streams *s);

/* The examples that a stream has served by the end of `step`. */
uint64_t gs_kge_stream_due(const struct gs_kge_streams *s, const struct gs_kge_stream *stream,
                           uint64_t step);

/* The first step after `done` that ends an epoch. */
static inline uint64_t gs_kge_epoch_end(const struct gs_kge_streams *s, uint64_t done)
{
    return gs_ceil_div((done * s->batch_size / s->per_epoch + 1) * s->per_epoch, s->batch_size);
}

/* Complete and run a draw that has its count, its position and its side, and any negatives. Each
 * side has its own order, unless the source has both; then the side must be GS_TAIL. */
void gs_kge_stream_draw(const struct gs_kge_streams *s, const struct gs_kge_stream *stream,
                        struct gs_draw_batch draw);

/* Common batches are the same on any ranks and parts. They need the positions of the triples, and
 * on every rank a number for each triple of the graph, so they are for small ones. */
GS_MUST_USE int gs_kge_common_batches_init(struct gs_kge_streams *s, const uint64_t *positions,
                                           struct gs_err *err);

/* This rank's members of a step's common batch, in the host's memory. Returns their number. */
size_t gs_kge_common_batch(const struct gs_kge_streams *s, uint64_t step,
                           struct gs_triple_example *examples);

#endif
