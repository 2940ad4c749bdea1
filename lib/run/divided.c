#include "run/divided.h"

#include <string.h>

#include "comm/comm.h"
#include "comm/exchange.h"
#include "comm/io.h"

enum { BLOCK_BYTES = 4 << 20, MOST_BLOCK_ROWS = 1 << 16 };

static uint64_t block_rows(const struct gs_tensor *tensor)
{
    return gs_min(gs_ceil_div(BLOCK_BYTES, gs_max(1, gs_tensor_row_size(tensor))), MOST_BLOCK_ROWS);
}

static int by_id(const void *a, const void *b, void *ids)
{
    const uint32_t x = ((const uint32_t *)ids)[*(const uint32_t *)a],
                   y = ((const uint32_t *)ids)[*(const uint32_t *)b];

    return (x > y) - (x < y);
}

int gs_division_sort(struct gs_division *d, struct gs_err *err)
{
    bool rising = true;

    for (uint32_t i = 1; i < d->count; i++)
        rising &= d->ids[i - 1] < d->ids[i];
    if (rising)
        return 0;
    if (!(d->order = gs_alloc(d->count, sizeof *d->order, err)))
        return -1;
    for (uint32_t i = 0; i < d->count; i++)
        d->order[i] = i;
    qsort_r(d->order, d->count, sizeof *d->order, by_id, (void *)d->ids);
    return 0;
}

static uint32_t nth_row(const struct gs_division *d, uint32_t n)
{
    return d->order ? d->order[n] : n;
}

uint32_t gs_division_find(const struct gs_division *d, uint32_t id)
{
    uint32_t low = 0;

    if (d->count == 0)
        return GS_NOT_HELD;
    for (uint32_t size = d->count; size > 1; size -= size / 2)
        low += d->ids[nth_row(d, low + size / 2)] <= id ? size / 2 : 0;
    return d->ids[nth_row(d, low)] == id ? nth_row(d, low) : GS_NOT_HELD;
}

/* Rows travel to rank 0 as an id followed by the row's bytes. */
struct collector {
    struct gs_divided array;
    const char *data;
    uint64_t row_size;
    uint32_t sent; /* of this rank's rows */
    GS_ARRAY(char) outgoing, incoming;
    uint64_t *send_starts, *receive_starts;
    const char **rows; /* of the block, by id */
};

static size_t size_of_row(const struct collector *c, const char *row)
{
    return c->array.text ? strlen(row) + 1 : c->row_size;
}

/* Bring the rows with ids below `end` to rank 0. */
static int collect(struct collector *c, uint64_t end, struct gs_err *err)
{
    const struct gs_division *d = c->array.division;
    const uint32_t ranks = gs_ranks();
    uint64_t used = 0;

    for (; c->sent < d->count && d->ids[nth_row(d, c->sent)] < end; c->sent++) {
        const uint32_t r = nth_row(d, c->sent);
        const char *row = c->data + (c->array.text ? c->array.text_starts[r] : r * c->row_size);
        const size_t size = size_of_row(c, row);

        if (gs_grow(&c->outgoing, used + sizeof *d->ids + size, err) < 0)
            return -1;
        memcpy(c->outgoing.at + used, &d->ids[r], sizeof *d->ids);
        memcpy(c->outgoing.at + used + sizeof *d->ids, row, size);
        used += sizeof *d->ids + size;
    }
    gs_comm_allgather(c->receive_starts + 1, &used, sizeof used);
    for (uint32_t r = 0; r < ranks; r++) {
        c->send_starts[r + 1] = used;
        c->receive_starts[r + 1] =
            gs_rank() == 0 ? c->receive_starts[r] + c->receive_starts[r + 1] : 0;
    }
    if (gs_reserve(&c->incoming, c->receive_starts[ranks], err) < 0)
        return -1;
    gs_comm_alltoallv(c->incoming.at, c->receive_starts, c->outgoing.at, c->send_starts, 1);
    return 0;
}

static int put_block(const struct collector *c, uint64_t first, uint64_t count,
                     gs_row_visitor *visit, void *context, struct gs_err *err)
{
    uint64_t arrived = 0;
    int rc = 0;

    memset(c->rows, 0, count * sizeof *c->rows);
    for (const char *at = c->incoming.at; at < c->incoming.at + c->receive_starts[gs_ranks()];
         arrived++) {
        uint32_t id;

        memcpy(&id, at, sizeof id);
        c->rows[id - first] = at += sizeof id;
        at += size_of_row(c, at);
    }
    for (uint64_t i = 0; rc == 0 && i < count; i++)
        rc = c->rows[i] && arrived == count
                 ? visit(context, c->rows[i], size_of_row(c, c->rows[i]), err)
                 : gs_fail(err, "the data set gives two rows one id");
    return rc;
}

int gs_divided_visit(struct gs_divided array, const struct gs_tensor *own, const void *data,
                     gs_row_visitor *visit, void *context, struct gs_err *err)
{
    const uint64_t total = array.division->total, block = block_rows(own);
    struct collector c = { .array = array, .data = data, .row_size = gs_tensor_row_size(own) };
    int rc = -1;

    if ((c.send_starts = gs_zalloc(gs_ranks() + UINT64_C(1), sizeof *c.send_starts, err)) &&
        (c.receive_starts = gs_zalloc(gs_ranks() + UINT64_C(1), sizeof *c.receive_starts, err)) &&
        (c.rows = gs_alloc(block, sizeof *c.rows, err)))
        rc = 0;
    for (uint64_t first = 0; rc == 0 && first < total; first += block) {
        const uint64_t count = gs_min(block, total - first);

        if ((rc = collect(&c, first + count, err)) == 0)
            rc = gs_comm_agree(
                gs_rank() == 0 ? put_block(&c, first, count, visit, context, err) : 0, err);
    }
    GS_FREE(c.outgoing.at, c.incoming.at, c.send_starts, c.receive_starts, c.rows);
    return rc;
}

/* In each round every rank reads a block. Together the blocks are the round's places. */
struct distributor {
    const struct gs_division *division;
    struct gs_set *set;
    struct gs_tensor whole;
    bool listed;           /* the set lists its rows' ids */
    uint64_t *part_starts; /* of the set's rows */
    uint64_t *starts;      /* of each rank's places */
    uint32_t *ids;         /* by place */
    char *block;
    GS_ARRAY(uint32_t) places; /* of those that this rank holds */
    GS_ARRAY(char) arrived;
    struct gs_exchange exchange;
    uint64_t filled;
};

static uint64_t slice_start(const struct distributor *s, uint32_t rank)
{
    return gs_rank_start(s->part_starts, s->set->id.parts, rank, gs_ranks());
}

/* Plan the round that follows `done` rows of each rank's slice. False if none are left. */
static bool plan_round(struct distributor *s, uint64_t done, uint64_t block)
{
    for (uint32_t r = 0; r < gs_ranks(); r++) {
        const uint64_t size = slice_start(s, r + 1) - slice_start(s, r);

        s->starts[r + 1] = s->starts[r] + gs_min(block, size - gs_min(size, done));
    }
    return s->starts[gs_ranks()] > 0;
}

static int read_block(struct distributor *s, uint64_t first, struct gs_err *err)
{
    const uint64_t count = s->starts[gs_rank() + 1] - s->starts[gs_rank()];
    uint32_t *ids = s->ids + s->starts[gs_rank()];

    for (uint64_t i = 0; i < count; i++)
        ids[i] = (uint32_t)(first + i);
    if (s->listed &&
        gs_set_read_slice(s->set, GS_VECTOR(s->division->name, GS_I32, s->division->total),
                          s->part_starts, first, count, ids, err) < 0)
        return -1;
    return gs_set_read_slice(s->set, s->whole, s->part_starts, first, count, s->block, err);
}

static int distribute(struct distributor *s, char *data, struct gs_err *err)
{
    const uint64_t row_size = gs_tensor_row_size(&s->whole);
    uint64_t count = 0;

    gs_comm_allgather_pieces(s->ids, s->starts, sizeof *s->ids);
    for (uint32_t place = 0; place < s->starts[gs_ranks()]; place++) {
        if ((s->ids[place] = gs_division_find(s->division, s->ids[place])) == GS_NOT_HELD)
            continue;
        if (gs_push(&s->places, &count, err, place) < 0)
            return -1;
    }
    if (gs_reserve(&s->arrived, count * row_size, err) < 0 ||
        gs_exchange_ask(&s->exchange, s->starts, s->places.at, count, err) < 0 ||
        gs_exchange_pull(&s->exchange, s->arrived.at, s->block, row_size, err) < 0)
        return -1;
    for (uint64_t i = 0; i < count; i++)
        memcpy(data + s->ids[s->places.at[i]] * row_size, s->arrived.at + i * row_size, row_size);
    s->filled += count;
    return 0;
}

int gs_divided_read(const struct gs_division *d, const struct gs_tensor *own, void *data,
                    struct gs_set *set, struct gs_err *err)
{
    const uint32_t ranks = gs_ranks();
    /* All of a round may belong to one rank, so blocks shrink as ranks grow. */
    const uint64_t block = gs_ceil_div(block_rows(own), gs_min(ranks, 8));
    struct distributor s = { .division = d, .set = set, .whole = *own };
    int rc = -1;

    s.whole.shape[0] = d->total;
    s.listed = gs_rank() == 0 && d->name && gs_record_find(set->records[0], d->name);
    gs_comm_broadcast(&s.listed, sizeof s.listed);
    if ((s.part_starts = gs_comm_row_starts(set, s.whole, err)) &&
        (s.starts = gs_zalloc(ranks + UINT64_C(1), sizeof *s.starts, err)) &&
        (s.ids = gs_alloc(block * ranks, sizeof *s.ids, err)) &&
        (s.block = gs_alloc(block, gs_tensor_row_size(own), err)))
        rc = 0;
    for (uint64_t done = 0; rc == 0 && plan_round(&s, done, block); done += block) {
        rc = gs_comm_agree(read_block(&s, slice_start(&s, gs_rank()) + done, err), err);
        if (rc == 0)
            rc = distribute(&s, data, err);
    }
    if (rc == 0)
        rc = gs_comm_agree(s.filled == d->count ? 0
                                                : gs_fail(err, "%s: tensor '%s' lacks some rows",
                                                          set->name, own->name),
                           err);
    gs_exchange_free(&s.exchange);
    GS_FREE(s.places.at, s.arrived.at, s.block, s.ids, s.starts, s.part_starts);
    return rc;
}

uint64_t gs_divided_digest(const struct gs_division *d, const struct gs_tensor *own,
                           const void *data)
{
    const uint64_t row_size = gs_tensor_row_size(own);
    uint64_t sum = 0;

    for (uint32_t r = 0; r < d->count; r++)
        sum += gs_digest((const char *)data + r * row_size, row_size, d->ids[r]);
    gs_comm_sum_counts(&sum, 1);
    return sum;
}
