#include "kge/fetch.h"

#include "tensor/sampled.h"
#include "tensor/sparse.h"

/* Begin a list of up to `most` ids, within which a row is requested once. */
static int begin_list(struct gs_kge_fetch *f, struct gs_kge_requests *r, size_t most,
                      struct gs_err *err)
{
    if (gs_grow(&r->rows, r->count + most, err) < 0 || gs_grow(&r->uses, r->n_uses + most, err) < 0)
        return -1;
    return gs_idmap_reset(&f->distinct, most, err);
}

static void request(struct gs_kge_fetch *f, struct gs_kge_requests *r,
                    const struct gs_kge_partition *p, uint32_t *id)
{
    if (gs_kge_holds(p, *id)) {
        *id -= p->first;
        return;
    }
    const size_t start = r->count - f->distinct.count;
    const size_t index = start + gs_idmap_add(&f->distinct, *id);

    r->count = start + f->distinct.count;
    r->rows.at[index] = *id;
    r->uses.at[r->n_uses++] = id;
    *id = (uint32_t)index;
}

int gs_kge_request_examples(struct gs_kge_fetch *f, const struct gs_kge_tables *t,
                            struct gs_triple_example *examples, size_t count, struct gs_err *err)
{
    if (begin_list(f, &f->entities[f->round], 2 * count, err) < 0)
        return -1;
    for (size_t i = 0; i < count; i++) {
        request(f, &f->entities[f->round], &t->entities, &examples[i].anchor);
        request(f, &f->entities[f->round], &t->entities, &examples[i].answer);
    }
    if (begin_list(f, &f->relations[f->round], count, err) < 0)
        return -1;
    for (size_t i = 0; i < count; i++)
        request(f, &f->relations[f->round], &t->relations, &examples[i].relation);
    return 0;
}

int gs_kge_request_entities(struct gs_kge_fetch *f, const struct gs_kge_tables *t, uint32_t *ids,
                            size_t count, struct gs_err *err)
{
    if (begin_list(f, &f->entities[f->round], count, err) < 0)
        return -1;
    for (size_t i = 0; i < count; i++)
        request(f, &f->entities[f->round], &t->entities, &ids[i]);
    return 0;
}

static int renumber(struct gs_kge_requests *r, const struct gs_kge_partition *p, struct gs_err *err)
{
    const struct gs_exchange *x = &r->exchange;

    for (size_t i = 0; i < r->n_uses; i++)
        *r->uses.at[i] = p->division.count + x->slots.at[*r->uses.at[i]];
    r->count = r->n_uses = 0;
    return (r->wanted = gs_on_backend(&r->spare, x->wanted.at, x->n_wanted, err)) ? 0 : -1;
}

int gs_kge_ask(struct gs_kge_fetch *f, const struct gs_kge_tables *t, size_t rounds,
               struct gs_err *err)
{
    struct gs_question questions[2 * GS_KGE_MAX_ROUNDS];

    f->round = 0;
    for (size_t i = 0; i < 2 * rounds; i++) {
        struct gs_kge_requests *r = i % 2 ? &f->relations[i / 2] : &f->entities[i / 2];

        questions[i] =
            (struct gs_question){ &r->exchange, i % 2 ? t->relations.owners : t->entities.owners,
                                  r->rows.at, r->count };
    }
    if (gs_exchange_ask_many(&f->carrier, questions, 2 * rounds, err) < 0)
        return -1;
    for (size_t i = 0; i < rounds; i++)
        if (renumber(&f->entities[i], &t->entities, err) < 0 ||
            renumber(&f->relations[i], &t->relations, err) < 0)
            return -1;
    return 0;
}

/* One table's traffic in one round and direction, in items of `width` floats. */
struct route {
    const struct gs_kge_requests *requests;
    struct gs_kge_staging *staging;
    const uint64_t *from, *to; /* where each rank's items start, here and on arrival */
    size_t width;
};

static struct route route_of(struct gs_kge_fetch *f, const struct gs_kge_tables *t,
                             enum gs_embedding_id id, size_t round, bool push)
{
    const struct gs_kge_requests *r =
        id == GS_ENTITY_TABLE ? &f->entities[round] : &f->relations[round];
    const struct gs_exchange *x = &r->exchange;
    const size_t turn = f->overlapped ? round % 2 : 0;

    if (push)
        return (struct route){ r, &f->pushes[turn][id], x->asked_starts, x->wanted_starts,
                               gs_update_width(&t->at[id], id) };
    return (struct route){ r, &f->pulls[turn][id], x->wanted_starts, x->asked_starts,
                           t->at[id].width };
}

static int reserve_outgoing(struct route r, struct gs_err *err)
{
    return gs_buffer_reserve(&r.staging->outgoing, r.from[gs_ranks()] * r.width, err);
}

static int send(struct route r, struct gs_err *err)
{
    struct gs_kge_staging *s = r.staging;
    const float *sent = gs_on_host(&s->sent, s->outgoing.at, r.from[gs_ranks()] * r.width, err);

    if (!sent || gs_reserve(&s->received, r.to[gs_ranks()] * r.width, err) < 0)
        return -1;
    return gs_transfer_start(&s->transfer, s->received.at, r.to, sent, r.from,
                             r.width * sizeof *sent, err);
}

/* The items that arrive, in a buffer; or NULL. */
static const float *receive(struct route r, struct gs_err *err)
{
    gs_transfer_wait(&r.staging->transfer);
    return gs_on_backend(&r.staging->incoming, r.staging->received.at, r.to[gs_ranks()] * r.width,
                         err);
}

int gs_kge_pull_start(struct gs_kge_fetch *f, const struct gs_kge_tables *t, size_t round,
                      struct gs_err *err)
{
    for (enum gs_embedding_id id = 0; id < GS_EMBEDDINGS && t->at[id].width; id++) {
        const struct route r = route_of(f, t, id, round, false);

        if (reserve_outgoing(r, err) < 0)
            return -1;
        GS_RUN(gs_gather, .rows = r.from[gs_ranks()], .y = r.staging->outgoing.at,
               .x = gs_embedding_rows(&t->at[id]), .items = r.requests->wanted, .scale = 1);
        if (send(r, err) < 0)
            return -1;
    }
    return 0;
}

int gs_kge_pull_end(struct gs_kge_fetch *f, const struct gs_kge_tables *t, size_t round,
                    struct gs_triple_batch *batch, float **updates, struct gs_err *err)
{
    for (enum gs_embedding_id id = 0; id < GS_EMBEDDINGS && t->at[id].width; id++) {
        const struct route r = route_of(f, t, id, round, false),
                           back = route_of(f, t, id, round, true);

        batch->tables[id] = t->at[id];
        batch->tables[id].n_fetched = (uint32_t)r.to[gs_ranks()];
        if (!(batch->tables[id].fetched = receive(r, err)) ||
            (updates && reserve_outgoing(back, err) < 0))
            return -1;
        if (updates)
            updates[id] = back.staging->outgoing.at;
    }
    return 0;
}

int gs_kge_pull(struct gs_kge_fetch *f, const struct gs_kge_tables *t,
                struct gs_triple_batch *batch, struct gs_err *err)
{
    if (gs_kge_ask(f, t, 1, err) < 0 || gs_kge_pull_start(f, t, 0, err) < 0)
        return -1;
    return gs_kge_pull_end(f, t, 0, batch, NULL, err);
}

int gs_kge_push_start(struct gs_kge_fetch *f, const struct gs_kge_tables *t, size_t round,
                      struct gs_err *err)
{
    for (enum gs_embedding_id id = 0; id < GS_EMBEDDINGS && t->at[id].width; id++)
        if (send(route_of(f, t, id, round, true), err) < 0)
            return -1;
    return 0;
}

int gs_kge_push_end(struct gs_kge_fetch *f, const struct gs_kge_tables *t, size_t round, float rate,
                    struct gs_err *err)
{
    for (enum gs_embedding_id id = 0; id < GS_EMBEDDINGS && t->at[id].width; id++) {
        const struct route r = route_of(f, t, id, round, true);
        const float *updates = receive(r, err);

        if (!updates)
            return -1;
        GS_RUN(gs_update_rows, r.to[gs_ranks()], gs_updates_per_row(id), t->at[id],
               r.requests->wanted, updates, rate);
    }
    return 0;
}

static void free_staging(struct gs_kge_staging *s)
{
    gs_transfer_free(&s->transfer);
    GS_BUFFERS_FREE(s->outgoing.at, s->incoming.at);
    GS_FREE(s->sent.at, s->received.at);
}

static void free_requests(struct gs_kge_requests *r)
{
    gs_exchange_free(&r->exchange);
    gs_buffer_free(r->spare.at);
    free(r->rows.at);
    free(r->uses.at);
}

void gs_kge_fetch_free(struct gs_kge_fetch *f)
{
    for (size_t turn = 0; turn < GS_COUNT(f->pulls); turn++)
        for (size_t id = 0; id < GS_EMBEDDINGS; id++) {
            free_staging(&f->pulls[turn][id]);
            free_staging(&f->pushes[turn][id]);
        }
    for (size_t round = 0; round < GS_KGE_MAX_ROUNDS; round++) {
        free_requests(&f->entities[round]);
        free_requests(&f->relations[round]);
    }
    gs_exchange_free(&f->carrier);
    gs_idmap_free(&f->distinct);
}
