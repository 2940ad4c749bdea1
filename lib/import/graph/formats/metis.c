/* METIS's graph files: the counts of nodes and links, then a line of neighbours for each node. */
#include <inttypes.h>

#include "base/random.h"
#include "import/graph/matrix.h"

struct header {
    uint64_t nodes, links;
    uint64_t leading, stride; /* sizes and weights before the neighbours; fields for each */
};

static bool parse_header(struct header *h, const struct gs_field *fields, size_t count)
{
    uint64_t values[4] = { [3] = 1 };

    for (size_t i = 0; i < count; i++)
        if (i == GS_COUNT(values) || !gs_field_digits(fields[i], &values[i]))
            return false;
    const uint64_t sizes = values[2] / 100, weights = values[2] / 10 % 10, marks = values[2] % 10;

    *h = (struct header){ values[0], values[1], sizes + weights * gs_max(values[3], 1), 1 + marks };
    return count >= 2 && h->nodes > 0 && sizes <= 1 && weights <= 1 && marks <= 1 &&
           values[3] <= GS_MAX_WIDTH;
}

/* Cut a line at blanks. Stores the first four fields, and counts them all. */
static size_t cut_line(struct gs_field fields[4], const char *at, const char *end)
{
    size_t count = 0;

    for (const char *start = at; at <= end; at++)
        if (at == end || *at == ' ' || *at == '\t' || *at == '\r') {
            if (at > start && count++ < 4)
                fields[count - 1] = (struct gs_field){ start, (size_t)(at - start) };
            start = at + 1;
        }
    return count;
}

/* A table of edges could start with the same two numbers, but its rows would be all alike. */
static bool matches(const struct gs_graph_input *in)
{
    const char *at = in->start.text, *stop = at + gs_min(in->start.length, GS_STREAM_BUFFER);
    const bool complete = in->start.length < GS_STREAM_BUFFER;
    uint64_t lines = 0, last_filled = 0, unlike = 0, filled = 0, neighbours = 0;
    struct header h = { 0 };
    size_t header_width = 0;

    if (in->kind != GS_INPUT_EDGES || in->edge_format != GS_ANY_EDGES)
        return in->start.length > 0 && in->edge_format == GS_METIS_EDGES;

    for (const char *end; at < stop; at = end + (end < stop)) {
        struct gs_field fields[4];

        end = memchr(at, '\n', (size_t)(stop - at));
        end = end ? end : stop;
        const size_t count = cut_line(fields, at, end);

        if (*at == '%' || (count == 0 && header_width == 0))
            continue;
        if (header_width == 0) {
            if (!parse_header(&h, fields, header_width = count))
                return false;
            continue;
        }
        lines++;
        last_filled = count > 0 ? lines : last_filled;
        filled += count > 0;
        unlike += count > 0 && count != header_width;
        neighbours += count > h.leading ? (count - h.leading) / h.stride : 0;
    }
    const bool adds_up = complete && neighbours == 2 * h.links && (unlike > 0 || lines >= h.nodes);

    return filled > 0 && last_filled <= h.nodes && neighbours / 2 <= h.links &&
           (4 * unlike > filled || adds_up);
}

static uint64_t fingerprint(uint64_t from, uint64_t to)
{
    return gs_random(gs_random(0, from), to);
}

/* Each link is listed at both its ends. If so, `imbalance` comes back to 0. */
static int read_node(struct gs_matrix_input *m, const struct header *h,
                     const struct gs_row_reader *r, uint64_t node, uint64_t *imbalance,
                     struct gs_err *err)
{
    if (node >= h->nodes && r->width > 0)
        return gs_fail(err, "more than the %" PRIu64 " nodes that a METIS file declares here",
                       h->nodes);
    if (node < h->nodes && (r->width < h->leading || (r->width - h->leading) % h->stride))
        return gs_fail(err, "a weight that the METIS header promises is missing");
    for (size_t i = h->leading; i < r->width; i += h->stride) {
        uint64_t other;

        if (!gs_field_digits(r->fields.at[i], &other) || other-- == 0 || other >= h->nodes)
            return gs_fail(err, "'%.*s' is not one of METIS's nodes 1 to %" PRIu64,
                           GS_SHOW(r->fields.at[i]), h->nodes);
        *imbalance += fingerprint(node, other) - fingerprint(other, node);
        if (gs_matrix_add(m, node, other, 1, err) < 0)
            return -1;
    }
    return 0;
}

static int read_graph(struct gs_matrix_input *m, struct gs_row_reader *r, struct gs_err *err)
{
    struct header h;
    uint64_t node = 0, imbalance = 0;
    int rc;

    while ((rc = gs_row_reader_next(r, err)) > 0 && (r->comment || r->width == 0))
        m->builder->skipped++;
    if (rc <= 0 || !parse_header(&h, r->fields.at, r->count))
        return rc < 0 ? -1
                      : gs_fail(err, "%s: does not start with METIS's counts of nodes and links",
                                m->name);
    m->rows = m->columns = h.nodes;
    if (gs_matrix_start(m, err) < 0)
        return -1;
    while ((rc = gs_row_reader_next(r, err)) > 0)
        if (!r->comment && read_node(m, &h, r, node++, &imbalance, err) < 0)
            return gs_fail_at(err, "%s:%" PRIu64, m->name, r->line);
    if (rc == 0 && (m->builder->n_edges % 2 || m->builder->n_edges / 2 != h.links))
        return gs_fail(err,
                       "%s: as a METIS file it declares %" PRIu64 " links, but lists %" PRIu64
                       " ends of them; for a table, give --edge-format table",
                       m->name, h.links, m->builder->n_edges);
    if (rc == 0 && imbalance)
        return gs_fail(err,
                       "%s: as a METIS file it must list each link at both ends; for a table, "
                       "give --edge-format table",
                       m->name);
    return rc;
}

static int read_file(struct gs_builder *b, const struct gs_graph_input *in, struct gs_err *err)
{
    struct gs_row_reader rows = { .lines.stream = in->stream, .delimiter = ' ', .comments = true };
    struct gs_matrix_input m = { .builder = b,
                                 .kind = GS_INPUT_EDGES,
                                 .name = gs_stream_name(in->stream) };
    const int rc = read_graph(&m, &rows, err);

    gs_row_reader_free(&rows);
    gs_builder_note(b, "read as a METIS file");
    return gs_matrix_end(&m, rc, err);
}

const struct gs_matrix_format gs_metis_format = { .matches = matches,
                                                  .read = read_file,
                                                  .counts_from_one = true };
