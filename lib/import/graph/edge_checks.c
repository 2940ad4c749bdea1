#include "import/graph/edge_checks.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "base/bits.h"
#include "base/message.h"

void gs_edge_comments_read(struct gs_builder *b, struct gs_field start)
{
    char text[1024];

    snprintf(text, sizeof text, "%.*s", (int)gs_min(start.length, sizeof text - 1),
             start.text ? start.text : "");
    const char *konect = strchr(text, '%'), *next = strchr(text, '\n'),
               *snap = strstr(text, "# Nodes: ");
    const bool two_sided =
        konect && konect <= text + 3 && gs_text_matches(konect, "^% *bip[[:space:]]");

    if (two_sided && b->p->two_sided == GS_DETECT) {
        b->p->two_sided = GS_YES;
        gs_builder_note(b,
                        "the file says that it is two-sided, so ids start with left: and right:");
    }
    if (konect && next &&
        gs_text_matches(konect, "^% *(bip|sym|asym) [^\n]*\n% *[0-9]+ [0-9]+ [0-9]+"))
        b->stated_edges = strtoull(strchr(next, '%') + 1, NULL, 10);
    if (snap && gs_text_matches(snap, "^# Nodes: [0-9]+ Edges: [0-9]+"))
        b->stated_edges = strtoull(strchr(snap + strlen("# Nodes:"), ':') + 1, NULL, 10);
}

bool gs_ends_are_two_kinds(const struct gs_table *t, const size_t ends[2])
{
    static const char *const kinds[] = {
        "^(user|uid$|customer|client|member|author|actor|student|patient|drug|reviewer|visitor)",
        "^(item|iid$|movie|film|product|book|song|track|artist|paper|article|course|disease|"
        "business|game)"
    };

    for (int side = 0; side < 2; side++)
        if (gs_text_matches(gs_column_name(t, ends[side]), kinds[0]) &&
            gs_text_matches(gs_column_name(t, ends[!side]), kinds[1]))
            return true;
    return false;
}

/* Whether the ends' names have nothing in common, and do not say where an edge starts and stops. */
static bool names_differ(const struct gs_table *t, const size_t ends[2])
{
    const char *a = gs_column_name(t, ends[0]), *b = gs_column_name(t, ends[1]);
    const char *const directions =
        "from|source|src|start|parent|sender|origin|(^|_)to(_|$)|target|dst|dest|child";

    return strlen(a) > 2 && strlen(b) > 2 && strncasecmp(a, b, 3) != 0 && !strcasestr(a, b) &&
           !strcasestr(b, a) && !gs_text_matches(a, directions) &&
           !gs_text_matches(b, directions) &&
           !((gs_column_meaning(gs_field(a)) | gs_column_meaning(gs_field(b))) &
             (GS_MEANS_SOURCE | GS_MEANS_TARGET));
}

/* Which nodes are a source, and which a target. */
struct sides {
    uint64_t *bits[2], words;
};

/* The caller frees bits[0]. */
static int find_sides(struct sides *s, struct gs_builder *b, struct gs_err *err)
{
    s->words = gs_bit_words(b->nodes.count);
    if (!(s->bits[0] = gs_zalloc(2 * s->words, sizeof(uint64_t), err)))
        return -1;
    s->bits[1] = s->bits[0] + s->words;
    return gs_builder_mark_ends(b, s->bits, err);
}

/* Whether the first row could count what follows: nodes and edges, a matrix's rows, columns and
 * entries, or the nodes and links of a METIS graph whose nodes are all alike. */
static bool could_be_counts(const struct gs_builder *b, const struct gs_table *t, uint64_t nodes,
                            uint64_t second)
{
    const uint64_t rows = b->n_edges - 1;
    uint64_t third = 0;

    if (nodes > GS_MAX_NODES || nodes + 2 < b->nodes.count || rows > nodes * nodes)
        return false;
    if (t->columns > 2 && nodes == second)
        gs_field_digits(gs_table_sample(t, 0, 2), &third);
    return second == rows || third == rows ||
           (nodes >= rows && second > 0 && 2 * second % rows == 0 &&
            2 * second / rows <= t->columns && rows > 16);
}

struct neighbourhood {
    struct gs_edge first;
    uint64_t edges; /* that share a node with it, itself included */
};

static int count_touching(struct gs_edge *edges, size_t count, void *context, struct gs_err *err)
{
    struct neighbourhood *n = context;

    (void)err;
    if (n->edges == 0)
        n->first = edges[0];
    for (const struct gs_edge *e = edges; e < edges + count; e++)
        n->edges += e->source == n->first.source || e->source == n->first.target ||
                    e->target == n->first.source || e->target == n->first.target;
    return 0;
}

/* Where no file lists the nodes, a header that went unnoticed has become an edge. It shows as one
 * that touches no other, or as counts. Yields 1 if so, 0 or -1. */
static int first_edge_is_suspect(struct gs_builder *b, const struct gs_table *t, struct gs_err *err)
{
    struct neighbourhood around = { 0 };
    uint64_t nodes, edges;

    if (t->dialect.header != GS_DETECT || t->header.count > 0 || b->n_edges < 3)
        return 0;
    if (gs_field_digits(gs_table_sample(t, 0, 0), &nodes) &&
        gs_field_digits(gs_table_sample(t, 0, 1), &edges))
        return could_be_counts(b, t, nodes, edges);
    if (!t->doubtful || b->node_file)
        return 0;
    return gs_builder_visit_edges(b, count_touching, &around, false, err) < 0 ? -1
                                                                              : around.edges == 1;
}

/* The number of different ids in a column of the sample; 0 if it holds fractions or attributes. */
static size_t count_ids(const struct gs_table *t, size_t column)
{
    size_t distinct = 0;

    for (size_t row = 0; row < t->sample_rows; row++) {
        const struct gs_field cell = gs_table_sample(t, row, column);
        size_t earlier = 0;

        if (gs_field_is_word(cell) ? *cell.text == '{' : !gs_field_digits(cell, &(uint64_t){ 0 }))
            return 0;
        while (earlier < row && strcmp(cell.text, gs_table_sample(t, earlier, column).text) != 0)
            earlier++;
        distinct += earlier == row;
    }
    return distinct;
}

/* Whether the first column numbers the rows, and the second does not follow it as in a path. */
static bool starts_with_row_numbers(const struct gs_table *t)
{
    uint64_t first = 0, number;

    for (size_t row = 0; row < t->sample_rows; row++)
        if (!gs_field_digits(gs_table_sample(t, row, 0), row ? &number : &first) || first > 1 ||
            (row && number != first + row))
            return false;
    return t->sample_rows >= 8 && count_ids(t, 1) < t->sample_rows;
}

/* One of the first two columns has the few values of a type, and the third as many as an end. */
static bool ends_may_lie_elsewhere(const struct gs_table *t, const struct sides *s)
{
    const size_t third = count_ids(t, 2);

    for (int side = 0; side < 2; side++) {
        const uint64_t few = gs_bit_count(s->bits[side], s->words), other = count_ids(t, !side);

        if (few <= 64 && 5 * few <= 2 * gs_min(other, third))
            return true;
    }
    return starts_with_row_numbers(t) && 2 * third >= count_ids(t, 1) && third > 5;
}

static bool sides_overlap(const struct sides *s)
{
    for (uint64_t w = 0; w < s->words; w++)
        if (s->bits[0][w] & s->bits[1][w])
            return true;
    return false;
}

int gs_check_edge_table(struct gs_builder *b, const struct gs_table *t, const size_t ends[2],
                        bool named, struct gs_err *err)
{
    const bool two_kinds =
        b->p->two_sided == GS_DETECT && !b->by_position && gs_ends_are_two_kinds(t, ends);
    const bool may_shift = !named && t->columns > 2 && !b->by_position && !b->stated_edges &&
                           b->p->two_sided != GS_YES;
    const bool may_differ = b->p->two_sided == GS_DETECT && !b->by_position && !b->node_file &&
                            t->sample_rows > 0 && names_differ(t, ends);
    struct sides s = { 0 };
    int rc = first_edge_is_suspect(b, t, err);

    if (rc > 0)
        rc = gs_fail(err,
                     "%s: the first row ('%.*s', '%.*s') may be an edge or a header; give "
                     "--header edges, --no-header edges or --edge-format metis",
                     t->name, GS_SHOW(gs_table_sample(t, 0, 0)), GS_SHOW(gs_table_sample(t, 0, 1)));
    if (rc == 0 && (two_kinds || may_shift || may_differ))
        rc = find_sides(&s, b, err);
    if (rc == 0 && may_shift && ends_may_lie_elsewhere(t, &s))
        rc = gs_fail(err,
                     "%s: one of its first two columns looks like a type or a row number; give "
                     "the source and target with --edge-columns, such as 1,2 or 2,3",
                     t->name);
    if (rc == 0 && two_kinds && sides_overlap(&s))
        rc = gs_fail(err,
                     "%s: '%s' and '%s' have ids in common; give --two-sided yes to keep them "
                     "apart, or --two-sided no if they are the same nodes; for two types, see "
                     "--edges SRC:NAME:DST=FILE",
                     t->name, gs_column_name(t, ends[0]), gs_column_name(t, ends[1]));
    if (rc == 0 && may_differ && !gs_table_is_text(t, ends[0]) && sides_overlap(&s))
        gs_warn("%s: equal numbers under '%s' and '%s' were taken for one node; give --two-sided "
                "yes if they are not, and otherwise --two-sided no",
                t->name, gs_column_name(t, ends[0]), gs_column_name(t, ends[1]));
    free(s.bits[0]);
    return rc;
}

/* Ids of another kind than the edges' make nodes of their own. */
static int check_labels_meet_edges(struct gs_builder *b, const char *file, uint32_t labelled,
                                   struct gs_err *err)
{
    struct sides s;
    uint32_t met = 0;
    int rc = find_sides(&s, b, err);

    for (uint32_t v = 0; rc == 0 && v < labelled; v++)
        met += gs_bit(s.bits[0], v) || gs_bit(s.bits[1], v);
    if (rc == 0 && met == 0)
        rc = gs_fail(
            err,
            "%s: no id in the labels occurs in these edges; see --id-column and --edge-columns%s",
            file,
            b->p->two_sided == GS_YES ? ", and write the ids with their side, as in left:7" : "");
    else if (rc == 0 && met < labelled / 2 && b->nodes.count - labelled > met)
        gs_warn("%s: only %" PRIu32 " of the %" PRIu32
                " ids in the labels occur in these edges; see "
                "--id-column and --edge-columns",
                file, met, labelled);
    free(s.bits[0]);
    return rc;
}

int gs_builder_close_edges(struct gs_builder *b, const char *file, uint32_t known,
                           struct gs_err *err)
{
    if (b->n_edges == 0 && !(b->by_position && b->nodes.count > 0))
        return gs_fail(err, "%s: holds no edges", file);
    if (b->n_edges < b->stated_edges)
        gs_warn("%s: a comment says that it has %" PRIu64 " edges, but %" PRIu64 " follow", file,
                b->stated_edges, b->n_edges);
    if (b->nodes.state != GS_IDS_OPEN)
        return 0;
    b->nodes.state = GS_IDS_CLOSED;
    return known > 0 ? check_labels_meet_edges(b, file, known, err) : 0;
}
