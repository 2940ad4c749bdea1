#include "dataset/pairs.h"

#include <float.h>
#include <math.h>

#include "extmem/sorter.h"

enum {
    FORWARD = 1,
    BACKWARD = 2,
    BOTH = 3,
    HELD_OUT = 1 << GS_VALID | 1 << GS_TEST,
    ALL_SETS = (1 << GS_SPLITS) - 1
};

int gs_pair_scan_next(struct gs_pair_scan *s, struct gs_err *err)
{
    for (s->count = 0; s->next < s->window.spool.size / sizeof *s->rows; s->next++) {
        const struct gs_pair_row *row =
            gs_window_item(&s->window, struct gs_pair_row, s->next, err);

        if (!row || gs_grow(&s->group, s->count + 1, err) < 0)
            return -1;
        s->rows = s->group.at;
        if (s->count > 0 && row->pair != s->rows->pair)
            break;
        s->rows[s->count++] = *row;
    }
    return s->count > 0;
}

void gs_pair_scan_free(struct gs_pair_scan *s)
{
    gs_window_free(&s->window);
    free(s->group.at);
}

int gs_pairs_edit(struct gs_pair_list *p, gs_pair_editor *edit, void *context, struct gs_err *err)
{
    struct gs_pair_scan scan = gs_pair_scan(p);
    struct gs_spool kept = { 0 };
    int rc = 0;

    p->count = 0;
    while (rc >= 0 && (rc = gs_pair_scan_next(&scan, err)) > 0) {
        if ((rc = edit(scan.rows, &scan.count, context, err)) == 0)
            rc = gs_spool_put(&kept, scan.rows, scan.count * sizeof *scan.rows, err);
        p->count += scan.count > 0;
    }
    gs_pair_scan_free(&scan);
    gs_spool_free(&p->rows);
    p->rows = kept;
    return rc;
}

static int compare_times(const void *left, const void *right)
{
    const struct gs_pair_row *a = left, *b = right;

    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return a->set != b->set ? a->set - b->set
                            : (a->position > b->position) - (a->position < b->position);
}

static int put_group(struct gs_pair_list *p, struct gs_pair_row *rows, size_t count,
                     struct gs_err *err)
{
    if (count > 1)
        qsort(rows, count, sizeof *rows, compare_times);
    p->count += count > 0;
    return gs_spool_put(&p->rows, rows, count * sizeof *rows, err);
}

static int fill_sorter(struct gs_sorter *sorter, const struct gs_spool *listed, uint64_t memory,
                       struct gs_err *err)
{
    const uint64_t count = listed->size / sizeof(struct gs_edge_row);
    struct gs_window window = gs_window_init(*listed, 0);
    uint64_t positions[GS_SPLITS] = { 0 };
    int rc = gs_sorter_start(sorter, sizeof(struct gs_pair_row) / sizeof(uint64_t), 0, count,
                             memory, err);

    for (uint64_t i = 0; rc == 0 && i < count; i++) {
        struct gs_edge_row e;

        if ((rc = gs_window_copy(&window, i * sizeof e, &e, sizeof e, err)) < 0)
            break;
        const struct gs_pair_row row = { gs_min(e.source, e.target) << 32 |
                                             gs_max(e.source, e.target),
                                         e.time,
                                         positions[e.set]++,
                                         e.weight,
                                         (uint16_t)e.set,
                                         e.source > e.target };

        rc = gs_sorter_put(sorter, &row, err);
    }
    gs_window_free(&window);
    return rc;
}

int gs_pairs_sort(struct gs_pair_list *p, struct gs_spool *listed, uint64_t memory,
                  struct gs_err *err)
{
    struct gs_sorter sorter = { 0 };
    GS_ARRAY(struct gs_pair_row) group = { 0 };
    const uint64_t *record;
    size_t count = 0;
    int rc = fill_sorter(&sorter, listed, memory, err);

    gs_spool_free(listed);
    if (rc == 0)
        rc = gs_sorter_sort(&sorter, err);
    while (rc >= 0 && (rc = gs_sorter_next(&sorter, &record, err)) > 0) {
        if (count > 0 && *record != group.at->pair) {
            rc = put_group(p, group.at, count, err);
            count = 0;
        }
        if (rc >= 0 && (rc = gs_grow(&group, count + 1, err)) == 0)
            memcpy(&group.at[count++], record, sizeof *group.at);
    }
    if (rc == 0 && count > 0)
        rc = put_group(p, group.at, count, err);
    free(group.at);
    gs_sorter_free(&sorter);
    return rc;
}

/* The directions in which the rows of these sets list the present pair. */
static unsigned directions(const struct gs_pair_scan *s, unsigned sets, bool folded)
{
    const bool both = folded || s->rows->pair >> 32 == (uint32_t)s->rows->pair;
    unsigned found = 0;

    for (size_t i = 0; i < s->count; i++)
        if (sets >> s->rows[i].set & 1)
            found |= both ? BOTH : s->rows[i].flipped ? BACKWARD : FORWARD;
    return found;
}

int gs_pairs_are_symmetric(bool *symmetric, const struct gs_pair_list *p, struct gs_err *err)
{
    struct gs_pair_scan scan = gs_pair_scan(p);
    bool in_all = true, in_training = true, trains = false;
    int rc = 0;

    while ((in_all || in_training) && (rc = gs_pair_scan_next(&scan, err)) > 0) {
        const unsigned training = directions(&scan, 1 << GS_TRAIN, false);

        in_all &= directions(&scan, ALL_SETS, false) == BOTH;
        in_training &= training == BOTH || training == 0;
        trains |= training != 0;
    }
    *symmetric = in_all || (in_training && trains);
    gs_pair_scan_free(&scan);
    return rc < 0 ? -1 : 0;
}

struct merger {
    bool fold;
    struct gs_edge_counts *changes;
    uint64_t *leaked;
};

/* Write what rows of one time and set come to at `to`, which may be the first of them. */
static size_t merge_run(struct gs_pair_row *to, const struct gs_pair_row *rows, size_t count,
                        const struct merger *m)
{
    /* The first row's direction, and the other. */
    struct gs_pair_row merged[2] = { rows[0], rows[0] };
    double sums[2] = { 0, 0 };

    for (size_t i = 0; i < count; i++) {
        const bool other = rows[i].flipped != merged[0].flipped;

        if (other && sums[1] == 0)
            merged[1] = rows[i];
        sums[other] += rows[i].weight;
    }
    const size_t listed = sums[1] > 0 ? 2 : 1, kept = m->fold ? 1 : listed;

    m->changes->merged += count - listed;
    sums[0] = m->fold ? fmax(sums[0], sums[1]) : sums[0];
    for (size_t i = 0; i < kept; i++) {
        to[i] = merged[i];
        to[i].weight = (float)fmin(sums[i], FLT_MAX);
    }
    return kept;
}

static int merge_group(struct gs_pair_row *rows, size_t *count, void *merger, struct gs_err *err)
{
    const struct merger *m = merger;
    size_t kept = 0;
    uint16_t timeless = GS_UNSPLIT; /* a link without a time may be any of the pair's */

    (void)err;
    if (m->fold && rows->pair >> 32 == (uint32_t)rows->pair) {
        m->changes->loops += *count;
        *count = 0;
    }
    for (size_t first = 0, end = 0; first < *count; first = end) {
        while (end < *count && rows[end].time == rows[first].time &&
               rows[end].set == rows[first].set)
            end++;
        if (rows[first].set < timeless || (end < *count && rows[end].time == rows[first].time)) {
            *m->leaked += rows[first].set != GS_UNSPLIT ? end - first : 0;
            continue;
        }
        timeless = rows[first].time == GS_NO_TIME ? rows[first].set : timeless;
        kept += merge_run(rows + kept, rows + first, end - first, m);
    }
    *count = kept;
    return 0;
}

int gs_pairs_merge(struct gs_pair_list *p, bool fold, struct gs_edge_counts *changes,
                   uint64_t *leaked, struct gs_err *err)
{
    p->folded = fold;
    return gs_pairs_edit(p, merge_group, &(struct merger){ fold, changes, leaked }, err);
}

/* Move a scan on to this pair. Yields 1 if it has it, 0 or -1. */
static int find_pair(struct gs_pair_scan *scan, uint64_t pair, struct gs_err *err)
{
    int rc = 1;

    while (rc > 0 && (scan->count == 0 || scan->rows->pair < pair))
        rc = gs_pair_scan_next(scan, err);
    return rc > 0 ? scan->rows->pair == pair : rc;
}

int gs_pairs_compare(struct gs_overlap *o, const struct gs_pair_list *a,
                     const struct gs_pair_list *b, struct gs_err *err)
{
    struct gs_pair_scan in_a = gs_pair_scan(a), in_b = gs_pair_scan(b);
    int rc;

    *o = (struct gs_overlap){ 0 };
    while ((rc = gs_pair_scan_next(&in_a, err)) > 0 &&
           (rc = find_pair(&in_b, in_a.rows->pair, err)) >= 0) {
        const bool trains = directions(&in_a, 1 << GS_TRAIN, true),
                   held = directions(&in_a, HELD_OUT, true);
        const unsigned own = directions(&in_a, ALL_SETS, a->folded);

        o->training += trains;
        o->held_out += held;
        if (rc == 0)
            continue;
        o->shared++;
        o->shared_training += trains;
        o->shared_held_out += held;
        o->transposed +=
            directions(&in_b, ALL_SETS, b->folded) == (own == BOTH ? BOTH : own ^ BOTH);
    }
    gs_pair_scan_free(&in_a);
    gs_pair_scan_free(&in_b);
    return rc;
}

static int drop_held_out(struct gs_pair_row *rows, size_t *count, void *links, struct gs_err *err)
{
    const int found = find_pair(links, rows->pair, err);

    if (found > 0 && directions(links, HELD_OUT, true))
        *count = 0;
    return found < 0 ? -1 : 0;
}

int gs_pairs_remove_held_out(struct gs_pair_list *p, const struct gs_pair_list *links,
                             struct gs_err *err)
{
    struct gs_pair_scan scan = gs_pair_scan(links);
    const int rc = gs_pairs_edit(p, drop_held_out, &scan, err);

    gs_pair_scan_free(&scan);
    return rc;
}
