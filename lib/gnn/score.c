#include "gnn/score.h"

#include <math.h>
#include <string.h>

#include "base/sort.h"
#include "comm/comm.h"

const char *gs_metric_key(enum gs_metric metric)
{
    static const char *const keys[GS_METRICS] = { "accuracy", "micro_f1", "macro_f1", "roc_auc",
                                                  "loss" };

    return keys[metric];
}

bool gs_metric_applies(enum gs_metric metric, uint32_t classes, const struct gs_graph_info *info)
{
    /* With one label to a node, micro-F1 is the accuracy. */
    return info->multi_label || (metric == GS_ROC_AUC ? classes == 2 : metric != GS_MICRO_F1);
}

static double ratio(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

double gs_precision(const struct gs_class_tally *t)
{
    return ratio(t->both, t->predicted);
}

double gs_recall(const struct gs_class_tally *t)
{
    return ratio(t->both, t->actual);
}

double gs_f1(const struct gs_class_tally *t)
{
    return ratio(2 * t->both, t->actual + t->predicted);
}

static void tally_node(struct gs_class_tally *classes, const struct gs_inference *f, uint32_t v)
{
    const struct gs_graph *g = &f->features->graph->own;

    for (size_t c = 0; g->targets && c < g->classes; c++) {
        const bool actual = g->targets[v * (size_t)g->classes + c],
                   predicted = f->logits.at[v * (size_t)g->classes + c] > 0;

        classes[c].actual += actual;
        classes[c].predicted += predicted;
        classes[c].both += actual && predicted;
    }
    if (!g->targets) {
        classes[g->labels[v]].actual++;
        classes[f->predictions.at[v]].predicted++;
        classes[g->labels[v]].both += (int64_t)f->predictions.at[v] == g->labels[v];
    }
}

/* How strongly node v is said to be in class c, as an integer that sorts the same way. */
static uint32_t strength(const struct gs_inference *f, uint32_t v, uint32_t c)
{
    const float *logits = f->logits.at + (size_t)v * f->net->shape.classes;
    const float x =
        (f->features->graph->own.targets ? logits[c] : logits[1] - logits[0]) + 0.0F; /* not -0 */
    uint32_t bits;

    memcpy(&bits, &x, sizeof bits);
    return bits >> 31 ? ~bits : bits | UINT32_C(1) << 31;
}

static bool is_in_class(const struct gs_graph *g, uint32_t v, uint32_t c)
{
    return g->targets ? g->targets[(size_t)v * g->classes + c] : g->labels[v] == (int32_t)c;
}

/* The chance that a member of class c outranks a non-member, ties counting half. Every rank gets
 * all non-members, and places its own members among them. */
static int area_under_curve(struct gs_score *s, const struct gs_inference *f, enum gs_split split,
                            uint32_t c, double *area, struct gs_err *err)
{
    const struct gs_graph *g = &f->features->graph->own;
    const uint64_t members = s->classes.at[c].actual, others = s->count - members;
    uint64_t mine = 0, half_wins = 0;

    if (gs_reserve(&s->negatives, others, err) < 0 ||
        gs_reserve(&s->starts, gs_ranks() + (size_t)1, err) < 0)
        return -1;
    for (uint32_t v = 0; v < g->nodes; v++)
        mine += g->split[v] == split && !is_in_class(g, v, c);
    gs_comm_allgather(s->starts.at + 1, &mine, sizeof mine);
    s->starts.at[0] = 0;
    for (uint32_t r = 0; r < gs_ranks(); r++)
        s->starts.at[r + 1] += s->starts.at[r];
    for (uint32_t v = 0, *next = s->negatives.at + s->starts.at[gs_rank()]; v < g->nodes; v++)
        if (g->split[v] == split && !is_in_class(g, v, c))
            *next++ = strength(f, v, c);
    gs_comm_allgather_pieces(s->negatives.at, s->starts.at, sizeof *s->negatives.at);
    gs_sort_u32(s->negatives.at, others);
    for (uint32_t v = 0; v < g->nodes; v++)
        if (g->split[v] == split && is_in_class(g, v, c))
            half_wins += gs_lower_bound(s->negatives.at, others, strength(f, v, c)) +
                         gs_lower_bound(s->negatives.at, others, strength(f, v, c) + 1);
    gs_comm_sum_counts(&half_wins, 1);
    *area = ratio(half_wins, 2 * members * others);
    return 0;
}

/* The mean over the classes that have both members and others; of two classes, that of the second.
 */
static int mean_area(struct gs_score *s, const struct gs_inference *f, enum gs_split split,
                     struct gs_err *err)
{
    double sum = 0, area, counted = 0;

    for (uint32_t c = f->features->graph->info.multi_label ? 0 : 1; c < f->net->shape.classes;
         c++) {
        if (s->classes.at[c].actual == 0 || s->classes.at[c].actual == s->count)
            continue;
        if (area_under_curve(s, f, split, c, &area, err) < 0)
            return -1;
        sum += area;
        counted++;
    }
    s->metrics[GS_ROC_AUC] = counted > 0 ? sum / counted : NAN;
    return 0;
}

static void from_tallies(struct gs_score *s, uint32_t classes, bool multi_label)
{
    struct gs_class_tally all = { 0 };
    uint64_t present = 0;
    double f1 = 0;

    for (const struct gs_class_tally *t = s->classes.at; t < s->classes.at + classes; t++) {
        all.actual += t->actual;
        all.predicted += t->predicted;
        all.both += t->both;
        present += t->actual + t->predicted > 0;
        f1 += gs_f1(t);
    }
    s->metrics[GS_ACCURACY] =
        multi_label ? 1 - ratio(all.actual + all.predicted - 2 * all.both, s->count * classes)
                    : ratio(all.both, s->count);
    s->metrics[GS_MICRO_F1] = gs_f1(&all);
    s->metrics[GS_MACRO_F1] = f1 / (double)gs_max(present, 1);
}

int gs_score_split(struct gs_score *s, const struct gs_inference *f, enum gs_split split,
                   struct gs_err *err)
{
    const struct gs_graph_share *g = f->features->graph;
    const uint32_t classes = f->net->shape.classes;
    double loss = 0;

    for (size_t m = 0; m < GS_METRICS; m++)
        s->metrics[m] = NAN;
    if (!(s->count = g->info.split_sizes[split]))
        return 0;
    if (gs_reserve(&s->classes, classes, err) < 0)
        return -1;
    memset(s->classes.at, 0, classes * sizeof *s->classes.at);
    for (uint32_t v = 0; v < g->own.nodes; v++)
        if (g->own.split[v] == split) {
            tally_node(s->classes.at, f, v);
            loss += f->losses.at[v];
        }
    gs_comm_sum_counts((uint64_t *)s->classes.at,
                       classes * (sizeof *s->classes.at / sizeof(uint64_t)));
    if (gs_comm_sum_doubles(&loss, 1, err) < 0)
        return -1;
    s->metrics[GS_MEAN_LOSS] = loss / (double)s->count;
    from_tallies(s, classes, g->info.multi_label);
    return gs_metric_applies(GS_ROC_AUC, classes, &g->info) ? mean_area(s, f, split, err) : 0;
}

void gs_score_free(struct gs_score *s)
{
    free(s->classes.at);
    free(s->negatives.at);
    free(s->starts.at);
}
