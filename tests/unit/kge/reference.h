/* A step of training straight from the formulas of a model's row: in double precision, with a
 * variable for every slot, and with gradients by central differences. */
#ifndef GS_TESTS_KGE_REFERENCE_H
#define GS_TESTS_KGE_REFERENCE_H

#include <string.h>

#include "support/check.h"
#include "tensor/cpu/embedding.h"
#include "tensor/sampled.h"

enum { MOST_SLOTS = 150, MOST_FLOATS = 36 };

struct slots {
    size_t count, width;
    uint32_t rows[MOST_SLOTS];
    double at[MOST_SLOTS][MOST_FLOATS], g[MOST_SLOTS][MOST_FLOATS];
};

struct reference {
    const struct gs_sampled_step *p; /* a chunk of 0 is 1vsAll, where every entity is a draw */
    const struct gs_triple_batch *batch;
    struct slots lists[GS_ROW_LISTS];
    double adversarial[MOST_SLOTS][MOST_SLOTS];
};

static double modulus(const double *row, size_t parts, size_t n, size_t j)
{
    double square = 0;

    for (size_t p = 0; p < parts; p++)
        square += row[p * n + j] * row[p * n + j];
    return sqrt(square);
}

/* y = x M, or x itself if there is no M */
static void project(const struct gs_comparison *c, double *y, const double *x, const double *matrix)
{
    for (size_t i = 0; i < c->width; i++) {
        y[i] = matrix ? 0 : x[i];
        for (size_t j = 0; matrix && j < c->row_width; j++)
            y[i] += x[j] * matrix[j * c->width + i];
    }
}

static double factor_of(const struct gs_score_function *f, const double *r, size_t part, size_t j)
{
    const size_t n = f->comparison.width / f->parts;

    if (f->relation_form == GS_PHASES)
        return (part ? sin : cos)(M_PI * f->phase_scale * r[j]);
    return r[part * n + j] / (f->relation_form == GS_UNIT_MODULUS ? modulus(r, f->parts, n, j) : 1);
}

/* Always the tail's query against the tail, whichever end the library is asked for. */
static double triple_score(const struct gs_score_function *f, const double *head, const double *r,
                           const double *tail, const double *projection)
{
    const struct gs_comparison *c = &f->comparison;
    double h[MOST_FLOATS], t[MOST_FLOATS], q[MOST_FLOATS] = { 0 }, sum = 0;

    project(c, h, head, c->projected ? projection : NULL);
    project(c, t, tail, c->projected ? projection : NULL);
    for (size_t j = 0; f->composition == GS_TRANSLATION && j < c->width; j++)
        q[j] = h[j] + r[j];
    if (f->composition == GS_LINEAR_MAP)
        project(c, q, h, r);
    for (const struct gs_product_term *term = f->terms; term->factor != 0; term++)
        for (size_t j = 0, n = c->width / f->parts; j < n; j++)
            q[term->tail * n + j] +=
                term->factor * h[term->head * n + j] * factor_of(f, r, term->relation, j);
    for (size_t j = 0; j < c->width; j++) {
        sum += q[j] * t[j];
        q[j] -= t[j];
    }
    if (c->measure != GS_DOT) {
        const size_t parts = c->measure == GS_L1       ? 1
                             : c->measure == GS_MODULI ? 2
                                                       : gs_max(1, c->width);

        sum = 0;
        for (size_t j = 0; j < c->width / parts; j++)
            sum -= modulus(q, parts, c->width / parts, j);
    }
    return c->limit > 0 ? fmax(-c->limit, fmin(c->limit, sum)) : sum;
}

static const double *own_entity(const struct reference *x, uint32_t row)
{
    size_t s = 0;

    while (x->lists[GS_ENTITY_LIST].rows[s] != row)
        s++;
    return x->lists[GS_ENTITY_LIST].at[s];
}

/* Example i with `other` in place of its answer, and the projection of this list. */
static double score_of(const struct reference *x, size_t i, const double *other, int list)
{
    const struct gs_triple_example *e = &x->batch->examples[i];
    const double *anchor = own_entity(x, e->anchor);

    return x->p->loss.shift + triple_score(&x->batch->score, e->side == GS_TAIL ? anchor : other,
                                           x->lists[GS_RELATION_LIST].at[i],
                                           e->side == GS_TAIL ? other : anchor,
                                           x->lists[list].at[i]);
}

/* Whether one of the examples [start, end) has this answer. */
static bool is_answer(const struct reference *x, uint32_t row, size_t start, size_t end)
{
    while (start < gs_min(end, x->batch->count) && x->batch->examples[start].answer != row)
        start++;
    return start < gs_min(end, x->batch->count);
}

/* In a corrected softmax, the scores include the logarithms of their weights. */
static size_t negatives_of(const struct reference *x, size_t i, double *scores)
{
    const struct slots *drawn = &x->lists[GS_NEGATIVE_LIST];
    const struct gs_triple_example *examples = x->batch->examples;
    const bool corrected = x->p->loss.form == GS_CORRECTED_SOFTMAX, by_degree = x->p->by_degree;
    const size_t start = x->p->chunk ? i - i % x->p->chunk : 0,
                 end = x->p->chunk ? start + x->p->chunk : drawn->count;
    size_t count = 0;

    if (corrected && examples[i].anchor != examples[i].answer)
        scores[count++] =
            score_of(x, i, own_entity(x, examples[i].anchor), GS_NEGATIVE_PROJECTIONS);
    for (size_t j = start; j < end; j++) {
        if (corrected
                ? !is_answer(x, drawn->rows[j], by_degree ? start : i, by_degree ? end : i + 1) &&
                      drawn->rows[j] != examples[i].anchor
                : x->p->chunk || j != examples[i].answer)
            scores[count++] = score_of(x, i, drawn->at[j], GS_NEGATIVE_PROJECTIONS) +
                              (corrected ? x->p->loss.shift : 0);
        if (by_degree && j != i && j < x->batch->count &&
            !(corrected && (examples[j].answer == examples[i].answer ||
                            examples[j].answer == examples[i].anchor ||
                            is_answer(x, examples[j].answer, start, j))))
            scores[count++] =
                score_of(x, i, own_entity(x, examples[j].answer), GS_NEGATIVE_PROJECTIONS);
    }
    return count;
}

static double too_low(const struct gs_sampled_loss *o, double score)
{
    return o->hinge ? fmax(0, o->margin - score) : log1p(exp(-score));
}

/* With `weigh`, the adversarial weights are taken anew; otherwise they are constants. */
static double example_loss(struct reference *x, size_t i, bool weigh)
{
    const struct gs_sampled_loss *o = &x->p->loss;
    const double p =
        score_of(x, i, own_entity(x, x->batch->examples[i].answer), GS_POSITIVE_PROJECTIONS);
    double n[MOST_SLOTS], sum = 0, total = 0;
    const size_t count = negatives_of(x, i, n);

    for (size_t j = 0; j < count; j++) {
        if (weigh)
            x->adversarial[i][j] = exp(o->temperature * n[j]);
        total += x->adversarial[i][j];
        sum += o->form >= GS_SAMPLED_SOFTMAX ? exp(n[j] - p)
               : o->form == GS_PAIRWISE      ? too_low(o, p - n[j]) / (double)count
                                             : x->adversarial[i][j] * too_low(o, -n[j]);
    }
    return o->form >= GS_SAMPLED_SOFTMAX ? log1p(sum)
           : o->form == GS_PAIRWISE      ? sum
                                         : (too_low(o, p) + sum / total) / 2;
}

static double powers(const double *row, size_t width, size_t parts, double power)
{
    double sum = 0;

    for (size_t j = 0; j < width / parts; j++)
        sum += pow(modulus(row, parts, width / parts, j), power);
    return sum;
}

static double penalty_of(const struct reference *x)
{
    const struct gs_triple_batch *b = x->batch;
    const struct gs_regularization *r = &b->regularization;
    const size_t parts = b->score.hypercomplex ? b->score.parts : 1;
    const struct slots *relations = &x->lists[GS_RELATION_LIST];
    double sum = 0;

    for (size_t i = 0; r->regularizer == GS_N3 && i < b->count; i++)
        sum += (powers(own_entity(x, b->examples[i].anchor), x->lists->width, parts, 3) +
                powers(own_entity(x, b->examples[i].answer), x->lists->width, parts, 3) +
                (b->score.relation_form == GS_PHASES
                     ? 0
                     : powers(relations->at[i], relations->width, parts, 3))) /
               b->batch_size;
    for (int l = 0; r->regularizer == GS_LP && l <= GS_RELATION_LIST; l++)
        for (size_t s = 0; s < x->lists[l].count && (x->p->chunk || l != GS_NEGATIVE_LIST); s++)
            sum += powers(x->lists[l].at[s], x->lists[l].width, 1, r->norm);
    return r->coefficient * sum;
}

static double loss_of(struct reference *x, bool weigh)
{
    double sum = 0;

    for (size_t i = 0; i < x->batch->count; i++)
        sum += x->batch->examples[i].weight * example_loss(x, i, weigh);
    return sum / x->batch->batch_size;
}

static void add_slot(struct slots *list, const struct gs_embedding *table, uint32_t row)
{
    list->width = table->width;
    for (size_t j = 0; j < table->width; j++)
        list->at[list->count][j] = table->values[row * table->width + j];
    list->rows[list->count++] = row;
}

static void fill_slots(struct reference *x)
{
    const struct gs_triple_batch *b = x->batch;

    for (uint32_t row = 0; row < b->tables->count; row++)
        for (size_t i = 0; i < b->count; i++)
            if (b->examples[i].anchor == row || b->examples[i].answer == row) {
                add_slot(&x->lists[GS_ENTITY_LIST], b->tables, row);
                break;
            }
    for (uint32_t n = 0;
         n < (x->p->chunk ? gs_ceil_div(b->count, x->p->chunk) * x->p->chunk : b->tables->count);
         n++)
        add_slot(&x->lists[GS_NEGATIVE_LIST], b->tables, x->p->chunk ? x->p->negatives[n] : n);
    for (size_t i = 0; i < b->count; i++)
        for (int l = GS_RELATION_LIST; l < GS_ROW_LISTS; l++)
            add_slot(&x->lists[l],
                     &b->tables[l == GS_RELATION_LIST ? GS_RELATION_TABLE : GS_PROJECTION_TABLE],
                     b->examples[i].relation);
}

static void differentiate(struct reference *x)
{
    const double h = 1e-6;

    for (struct slots *l = x->lists; l < x->lists + GS_ROW_LISTS; l++)
        for (size_t at = 0; at < l->count * l->width; at++) {
            double *value = &l->at[at / l->width][at % l->width], ends[2];
            const double middle = *value;

            for (int end = 0; end < 2; end++) {
                *value = middle + (end ? h : -h);
                ends[end] = loss_of(x, false) + penalty_of(x);
            }
            *value = middle;
            l->g[at / l->width][at % l->width] = (ends[1] - ends[0]) / (2 * h);
        }
}

/* Adagrad on one row, for the slots that it has in lists [first, end). With `merged` they count as
 * one. */
static void update_row(const struct reference *x, const struct gs_embedding *table, uint32_t row,
                       int first, int end, bool merged, double rate)
{
    const size_t width = table->width;
    double sum[MOST_FLOATS] = { 0 }, squares = 0, merged_squares = 0;

    for (const struct slots *l = x->lists + first; l < x->lists + end; l++)
        for (size_t at = 0; at < l->count * width; at++)
            if (l->rows[at / width] == row) {
                sum[at % width] += l->g[at / width][at % width];
                squares += pow(l->g[at / width][at % width], 2) / (double)width;
            }
    for (size_t j = 0; j < width; j++)
        merged_squares += sum[j] * sum[j] / (double)width;
    if (table->adagrad == GS_ROW_ADAGRAD)
        table->squares[row] += (float)(merged ? merged_squares : squares);
    for (size_t j = 0; j < width; j++) {
        const double s = table->adagrad == GS_ROW_ADAGRAD
                             ? table->squares[row]
                             : (table->squares[row * width + j] += (float)(sum[j] * sum[j]));

        table->values[row * table->width + j] -= (float)(rate * sum[j] / (sqrt(s) + 1e-10));
    }
}

/* Update `tables`, which start out as a copy of the batch's. */
static void update_tables(const struct reference *x, const struct gs_embedding *tables, double rate)
{
    static const int first_list[] = { GS_ENTITY_LIST, GS_RELATION_LIST, GS_POSITIVE_PROJECTIONS,
                                      GS_ROW_LISTS };

    for (int t = 0; t < GS_EMBEDDINGS && tables[t].width; t++)
        for (uint32_t row = 0; row < tables[t].count; row++) {
            if (!x->p->chunk)
                update_row(x, &tables[t], row, first_list[t], first_list[t + 1], true, rate);
            for (int l = first_list[t]; x->p->chunk && l < first_list[t + 1]; l++)
                update_row(x, &tables[t], row, l, l + 1, false, rate);
        }
}

#endif
