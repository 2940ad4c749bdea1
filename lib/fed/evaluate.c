#include "fed/evaluate.h"

#include <math.h>

#include "base/message.h"
#include "base/sort.h"
#include "fed/predictions.h"
#include "fed/targets.h"

/* Threads share out runs of samples, each read at once and scored in batches. */
enum { RUN = 256, BATCH = 32, FRACTION_BITS = 30 };

/* What is counted for each client, and for each class. A loss is cut into two words of its whole
 * part, and its fraction; one that is not finite counts as broken. */
enum { TARGETS, CORRECT, HIGH, WHOLE, FRACTION, BROKEN, CLIENT_TALLIES };
enum { LABELLED, PREDICTED, HITS, CLASS_TALLIES };

struct run {
    uint64_t first;
    uint32_t count;
    uint32_t person; /* whose private model joins in, or GS_NO_NAME */
};

struct job {
    const struct gs_evaluation *e;
    const struct gs_clients_split *split;
    GS_ARRAY(struct run) runs;
    size_t n_runs;
    uint64_t *by_client, *by_class;
    struct gs_prediction_table table;
    struct gs_ranked *ranked;
    struct gs_errors errors;
};

static bool unknown_is_wrong(const struct gs_evaluation *e)
{
    return e->net->problem.task == GS_CONTINUE && !e->net->problem.marks.masked && !e->oov_correct;
}

/* This rank's runs. With private models, none spans two clients. */
static int plan_runs(struct job *j, struct gs_err *err)
{
    const struct gs_evaluation *e = j->e;
    uint32_t *matches =
        e->personal ? gs_clients_match(e->data, e->split, &e->personal->names, err) : NULL;
    uint32_t ranks = e->alone ? 1 : gs_ranks(), client = 0;
    const uint64_t stride = e->most_samples ? gs_ceil_div(j->split->samples, e->most_samples) : 1;
    int rc = e->personal && !matches ? -1 : 0;

    for (uint64_t first = 0, index = 0; rc == 0 && first < j->split->samples; index++) {
        client += matches && first == j->split->starts[client + 1];

        uint64_t end = matches ? j->split->starts[client + 1] : j->split->samples;
        const struct run run = { first, (uint32_t)gs_min(RUN, end - first),
                                 matches ? matches[client] : GS_NO_NAME };

        first += run.count;
        if (index % stride == 0 &&
            (run.person == GS_NO_NAME ? index / stride : run.person) % ranks == gs_rank())
            rc = gs_push(&j->runs, &j->n_runs, err, run);
    }
    free(matches);
    return rc;
}

static void tally(uint64_t *counter, uint64_t amount)
{
    if (amount)
        __atomic_fetch_add(counter, amount, __ATOMIC_RELAXED);
}

/* The logit of a mixture of two probabilities, from theirs. */
static float mix_logits(double a, double b, double share)
{
    return (float)log((share / (1 + exp(-a)) + (1 - share) / (1 + exp(-b))) /
                      (share / (1 + exp(a)) + (1 - share) / (1 + exp(b))));
}

/* Returns the loss, and leaves the row's logits and prediction. With a private model, those
 * belong to the mixed probabilities or numbers, and the loss is the mean of the two. */
static double score_row(const struct job *j, struct gs_worker *w, size_t row, float share)
{
    const enum gs_task task = j->e->net->problem.task;
    uint32_t classes = j->e->net->problem.classes, label = (uint32_t)w->batch.targets.at[row];
    const float loss = w->runner.losses[row];

    if (share == 0)
        return loss;

    float *logits = w->runner.logits + row * classes;
    const float *own = w->other_runner.logits + row * classes,
                own_loss = w->other_runner.losses[row];
    const float log_sum = loss + logits[label], own_log_sum = own_loss + own[label];

    for (uint32_t c = 0; c < classes; c++)
        logits[c] = task == GS_REGRESS       ? share * own[c] + (1 - share) * logits[c]
                    : task == GS_MULTI_LABEL ? mix_logits(own[c], logits[c], share)
                                             : logf(share * expf(own[c] - own_log_sum) +
                                                    (1 - share) * expf(logits[c] - log_sum));
    w->runner.predictions[row] = gs_argmax(logits, classes);
    return ((double)loss + own_loss) / 2;
}

/* Each of these three tallies a row by class, and returns whether it is predicted rightly. */
static bool judge_class(const struct job *j, struct gs_prediction *p)
{
    const bool hit = p->predicted == p->label && !(unknown_is_wrong(j->e) && p->label == 0);

    tally(&j->by_class[p->label * CLASS_TALLIES + LABELLED], 1);
    tally(&j->by_class[p->predicted * CLASS_TALLIES + PREDICTED], 1);
    tally(&j->by_class[p->label * CLASS_TALLIES + HITS], hit);
    return j->e->candidates ? p->predicted <= p->label : hit;
}

static bool judge_flags(const struct job *j, struct gs_prediction *p)
{
    bool all = true;

    for (size_t c = 0; c < j->e->net->problem.classes; c++) {
        const bool set = p->targets[c] != 0, predicted = p->logits[c] > 0;

        tally(&j->by_class[c * CLASS_TALLIES + LABELLED], set);
        tally(&j->by_class[c * CLASS_TALLIES + PREDICTED], predicted);
        tally(&j->by_class[c * CLASS_TALLIES + HITS], set && predicted);
        all &= set == predicted;
    }
    return all;
}

static bool judge_numbers(const struct job *j, struct gs_prediction *p)
{
    for (size_t c = 0; c < j->errors.columns; c++)
        p->logits[c] = gs_target_restored(j->e->net, c, p->logits[c]);
    gs_errors_add(&j->errors, p->logits, p->targets);
    return false;
}

static int score_member(const struct job *j, struct gs_worker *w, uint32_t member, uint64_t sample,
                        float share, struct gs_err *err)
{
    const struct gs_net *net = j->e->net;
    const enum gs_task task = net->problem.task;
    struct gs_prediction p = { .client = gs_piece_of(j->split->starts, j->split->clients, sample) };
    uint64_t sums[CLIENT_TALLIES] = { 0 };

    p.sample = sample - j->split->starts[p.client];
    if (gs_task_has_targets(task))
        p.targets = w->samples.targets + (size_t)w->batch.members.at[member] * net->problem.classes;
    for (; p.position < gs_member_outputs(&w->batch, net, member); p.position++) {
        size_t row = gs_member_row(&w->batch, member, p.position);

        if (w->batch.targets.at[row] == GS_UNSCORED)
            continue;

        double loss = score_row(j, w, row, share), whole = 0;
        bool sound = loss < 0x1p64;

        p.logits = w->runner.logits ? w->runner.logits + row * net->problem.classes : NULL;
        p.label = (uint32_t)w->batch.targets.at[row];
        p.predicted = w->runner.predictions[row];
        sums[CORRECT] += (task == GS_REGRESS       ? judge_numbers
                          : task == GS_MULTI_LABEL ? judge_flags
                                                   : judge_class)(j, &p);
        sums[FRACTION] += sound ? (uint64_t)ldexp(modf(fmax(loss, 0), &whole), FRACTION_BITS) : 0;
        sums[WHOLE] += (uint64_t)whole & UINT32_MAX;
        sums[HIGH] += (uint64_t)whole >> 32;
        sums[BROKEN] += !sound;
        sums[TARGETS]++;
        if (gs_ranked_add(j->ranked, p.logits, p.label, err) < 0 ||
            (j->table.out && gs_prediction_table_add(&j->table, &p, err) < 0))
            return -1;
    }
    for (size_t i = 0; i < CLIENT_TALLIES; i++)
        tally(&j->by_client[(size_t)p.client * CLIENT_TALLIES + i], sums[i]);
    return 0;
}

/* A device needs more samples at once to be busy, unless they are large. */
static uint32_t batch_size(const struct gs_net *net)
{
    return gs_backend->host_memory || net->reads_tokens
               ? BATCH
               : (uint32_t)gs_max(BATCH, gs_min(RUN, (1 << 20) / gs_problem_width(&net->problem)));
}

static int score_run(const struct job *j, const struct run *run, struct gs_worker *w,
                     struct gs_err *err)
{
    const struct gs_evaluation *e = j->e;
    float share = run->person == GS_NO_NAME ? 0 : *gs_personal_alpha(e->personal, run->person);
    const float *weights = e->weights;

    if (share != 0 && e->personal->norms) {
        if (gs_buffer_reserve(&w->weights, e->net->params.size, err) < 0)
            return -1;
        gs_personal_overlay(e->personal, run->person, w->weights.at, e->weights);
        weights = w->weights.at;
        share = 0;
    }

    const bool reads_logits = share != 0 || gs_task_has_targets(e->net->problem.task) ||
                              j->table.out || j->ranked->kind != GS_UNRANKED;
    const uint32_t batch = batch_size(e->net);

    if (gs_clients_fetch(e->data, e->split, run->first, run->count, &w->samples, err) < 0)
        return -1;
    for (uint32_t first = 0; first < run->count; first += batch) {
        uint32_t members[RUN], count = (uint32_t)gs_min(batch, run->count - first);

        for (uint32_t m = 0; m < count; m++)
            members[m] = first + m;
        w->batch.key = run->first; /* so the same tokens are masked every time */
        if (gs_fed_batch_fill(&w->batch, e->net, &w->samples, members, count, e->max_words, err) <
            0)
            return -1;
        if (!w->batch.scored)
            continue;
        if ((reads_logits ? gs_fed_batch_score : gs_fed_batch_predict)(
                &w->batch, e->net, &w->runner, weights, err) < 0 ||
            (share != 0 &&
             gs_fed_batch_score(&w->batch, e->net, &w->other_runner,
                                gs_personal_model(e->personal, run->person), err) < 0))
            return -1;
        for (uint32_t m = 0; m < count; m++)
            if (score_member(j, w, m, run->first + first + m, share, err) < 0)
                return -1;
    }
    return 0;
}

static double mean_loss(const uint64_t *sums)
{
    return sums[BROKEN] ? INFINITY
                        : (ldexp((double)sums[HIGH], 32) + (double)sums[WHOLE] +
                           ldexp((double)sums[FRACTION], -FRACTION_BITS)) /
                              (double)sums[TARGETS];
}

static double quantile(const double *sorted, size_t count, double q)
{
    double place = q * (double)(count - 1), rest = place - floor(place);
    const double *below = sorted + (size_t)place;

    return rest > 0 ? below[0] + rest * (below[1] - below[0]) : below[0];
}

static struct gs_spread spread_of(double *values, size_t count)
{
    double mean = 0, variance = 0;

    qsort(values, count, sizeof *values, gs_compare_reals);
    for (size_t i = 0; i < count; i++)
        mean += values[i];
    mean /= (double)count;
    for (size_t i = 0; i < count; i++)
        variance += (values[i] - mean) * (values[i] - mean) / (double)count;
    return (struct gs_spread){ .mean = mean,
                               .deviation = sqrt(variance),
                               .least = values[0],
                               .p10 = quantile(values, count, 0.1),
                               .median = quantile(values, count, 0.5),
                               .p90 = quantile(values, count, 0.9),
                               .most = values[count - 1] };
}

/* Over the classes that are a label or a prediction somewhere. */
static double macro_f1(const uint64_t *by_class, size_t classes)
{
    double sum = 0, present = 0;

    for (const uint64_t *c = by_class; c < by_class + classes * CLASS_TALLIES; c += CLASS_TALLIES)
        if (c[LABELLED] + c[PREDICTED]) {
            sum += 2 * (double)c[HITS] / (double)(c[LABELLED] + c[PREDICTED]);
            present++;
        }
    return present > 0 ? sum / present : 0;
}

static void compare_with_trivial(const struct job *j, struct gs_scores *s)
{
    for (size_t c = 0; c < j->e->net->problem.classes; c++) {
        const uint64_t *sums = j->by_class + c * CLASS_TALLIES;

        if (c > 0 || !unknown_is_wrong(j->e))
            s->majority = fmax(s->majority, (double)sums[LABELLED] / (double)s->count);
        s->one_class |= sums[PREDICTED] == s->count;
    }
}

/* The trivial model sets the flags that most samples have, and so has no hit if none is so common.
 */
static void summarise_flags(const struct job *j, struct gs_scores *s)
{
    double hits = 0, labelled = 0, predicted = 0, trivial_hits = 0, trivially_set = 0;

    s->one_class = true;
    for (size_t c = 0; c < j->e->net->problem.classes; c++) {
        const uint64_t *sums = j->by_class + c * CLASS_TALLIES;
        const bool common = 2 * sums[LABELLED] > s->count;

        hits += (double)sums[HITS];
        labelled += (double)sums[LABELLED];
        predicted += (double)sums[PREDICTED];
        trivial_hits += common ? (double)sums[LABELLED] : 0;
        trivially_set += common ? (double)s->count : 0;
        s->one_class &= sums[PREDICTED] == 0 || sums[PREDICTED] == s->count;
    }
    s->micro_f1 = 2 * hits / fmax(labelled + predicted, 1);
    s->majority = 2 * trivial_hits / fmax(labelled + trivially_set, 1);
}

static int summarise(const struct job *j, struct gs_scores *s, struct gs_err *err)
{
    uint32_t clients = j->split->clients;
    uint64_t totals[CLIENT_TALLIES] = { 0 };
    double *losses = gs_alloc(clients, 2 * sizeof *losses, err);

    if (!losses)
        return -1;

    double *accuracies = losses + clients;

    *s = (struct gs_scores){ .task = j->e->net->problem.task };
    for (size_t c = 0; c < clients; c++) {
        const uint64_t *sums = j->by_client + c * CLIENT_TALLIES;

        for (size_t i = 0; i < CLIENT_TALLIES; i++)
            totals[i] += sums[i];
        if (sums[TARGETS]) {
            losses[s->clients] = mean_loss(sums);
            accuracies[s->clients++] = (double)sums[CORRECT] / (double)sums[TARGETS];
        }
    }
    if (s->clients) {
        s->count = totals[TARGETS];
        s->loss = mean_loss(totals);
        s->accuracy = s->micro_f1 = (double)totals[CORRECT] / (double)totals[TARGETS];
        s->macro_f1 = macro_f1(j->by_class, j->e->net->problem.classes);
        if (s->task == GS_REGRESS) {
            s->errors = gs_errors_measure(&j->errors);
            s->accuracy = s->micro_f1 = s->macro_f1 = NAN;
        } else {
            (s->task == GS_MULTI_LABEL ? summarise_flags : compare_with_trivial)(j, s);
        }
        s->client_loss = spread_of(losses, s->clients);
        s->client_accuracy = spread_of(accuracies, s->clients);
    }
    free(losses);
    return s->clients ? 0
                      : gs_fail_everywhere(err, "%s: its %s split has nothing to score",
                                           j->e->data->set->name, gs_split_name(j->e->split));
}

/* Ranks have about equal shares, so this one's progress stands for that of all. */
static void score_runs(const struct job *j, struct gs_worker *workers)
{
    struct gs_progress bar = gs_progress_start("samples", 0, j->split->samples);

#pragma omp parallel for schedule(dynamic) num_threads(j->e->alone ? 1 : gs_fed_threads())
    for (size_t i = 0; i < j->n_runs; i++) {
        struct gs_worker *w = &workers[gs_thread()];

        w->failed = w->failed || score_run(j, &j->runs.at[i], w, &w->err) < 0;
        if (j->e->shows_progress && gs_thread() == 0)
            gs_progress_update(&bar,
                               gs_piece_start(bar.total, (uint32_t)j->n_runs, (uint32_t)i + 1),
                               "%s split", gs_split_name(j->e->split));
    }
}

static enum gs_ranked_kind ranked_kind(const struct gs_evaluation *e)
{
    const struct gs_problem *p = &e->net->problem;

    if (p->task != GS_CLASSIFY)
        return GS_UNRANKED;
    return e->candidates                     ? GS_RANK_CANDIDATES
           : p->classes == 2 || e->wants_auc ? GS_RANK_SAMPLES
                                             : GS_UNRANKED;
}

int gs_fed_evaluate(const struct gs_evaluation *e, struct gs_worker *workers,
                    struct gs_scores *scores, struct gs_err *err)
{
    const uint32_t classes = e->net->problem.classes;
    struct gs_ranked ranked;
    struct job j = { .e = e, .split = &e->data->splits[e->split], .ranked = &ranked };
    size_t client_tallies = (size_t)j.split->clients * CLIENT_TALLIES;
    size_t tallies = client_tallies + (size_t)classes * CLASS_TALLIES;
    int rc = -1;

    if (gs_ranked_init(&ranked, ranked_kind(e), classes, err) == 0 &&
        (e->net->problem.task != GS_REGRESS || gs_errors_init(&j.errors, classes, err) == 0) &&
        (j.by_client = gs_zalloc(tallies, sizeof *j.by_client, err)) && plan_runs(&j, err) == 0 &&
        (!e->predictions || gs_prediction_table_open(&j.table, e->predictions, e->data, e->split,
                                                     classes, err) == 0)) {
        j.by_class = j.by_client + client_tallies;
        gs_replicate(0, 1);
        score_runs(&j, workers);
        rc = gs_workers_agree(workers, err);
    }
    if (rc == 0) {
        gs_comm_sum_counts(j.by_client, tallies);
        rc = summarise(&j, scores, err) < 0 ? -1 : gs_ranked_measure(&ranked, &scores->ranked, err);
    }
    gs_ranked_free(&ranked);
    gs_prediction_table_close(&j.table);
    GS_FREE(j.errors.sums, j.runs.at, j.by_client);
    return rc;
}

static void spread_json(struct gs_json *json, const char *key, const struct gs_spread *s)
{
    gs_json_object(json, key);
    gs_json_real(json, "mean", s->mean);
    gs_json_real(json, "deviation", s->deviation);
    gs_json_real(json, "min", s->least);
    gs_json_real(json, "p10", s->p10);
    gs_json_real(json, "median", s->median);
    gs_json_real(json, "p90", s->p90);
    gs_json_real(json, "max", s->most);
    gs_json_object_end(json);
}

void gs_scores_json(const struct gs_scores *s, struct gs_json *json)
{
    gs_json_count(json, "count", s->count);
    if (s->task == GS_REGRESS)
        gs_error_metrics_json(&s->errors, json);
    else
        gs_json_real(json, "accuracy", s->accuracy);
    gs_json_real(json, "loss", s->loss);
    if (s->task == GS_MULTI_LABEL)
        gs_json_real(json, "micro_f1", s->micro_f1);
    if (s->task != GS_REGRESS)
        gs_json_real(json, "macro_f1", s->macro_f1);
    gs_ranked_json(&s->ranked, json);
    gs_json_count(json, "clients", s->clients);
    if (s->task != GS_REGRESS)
        spread_json(json, "client_accuracy", &s->client_accuracy);
    spread_json(json, "client_loss", &s->client_loss);
}
