/* FedLabels (Cho, Joshi and Dimitriadis, arXiv 2307.08809). A client trains two models from theta:
 * A on its labelled samples, and then B on the others. For such a sample, let p and q be
 * softmax(logits / T) under theta and A. The more confident of the two gives its likeliest class as
 * a pseudo-label, if that is likely enough, and rho is the lesser confidence over the greater.
 *
 *     B's loss = w1 mean(cross-entropy of the pseudo-label, on an augmented copy)
 *              + w2 mean(rho KL(q || softmax(B's logits / T))), over those where p and q agree
 *              + w3 the sum over tensors of mean((B - theta)^2)
 *     theta'   = (mean(A) + the mean of B, weighted by max(1, pseudo-labels)) / 2 */
#include <string.h>

#include "base/message.h"
#include "base/sort.h"
#include "fed/augment.h"
#include "fed/strategies/strategy.h"
#include "fed/unlabelled.h"
#include "kernel/kernel.h"

enum purpose { DRAW, DROPOUT, OTHER_DROPOUT, AUGMENT };

/* What one thread needs. The arrays are for the samples of one step that got a pseudo-label. */
struct student {
    struct gs_holding holding;
    GS_ARRAY(uint32_t) members, in_order;
    GS_ARRAY(int32_t) labels;
    GS_ARRAY(float) teacher; /* [][classes]: rho q where p and q agree, and otherwise zeros */
    uint32_t count, agreeing;

    GS_ARRAY(float) p, targets, images;
    GS_BUFFER(float) targets_copy, term; /* the second is a term of B's gradient */
    struct gs_samples copies;            /* augmented */
};

struct fedlabels {
    struct gs_unlabelled data;
    struct student *students; /* by thread */
    struct gs_sum sum;        /* of theta - B */
    float *mean;
};

static int configure(struct gs_fed_settings *s, struct gs_err *err)
{
    struct gs_fedlabels_settings *l = &s->fedlabels;

    l->augment |= l->augmented && !gs_opt_is_set(s->opts, "--augment");
    if (s->personalize || s->audit.extraction || s->audit.leakage)
        return gs_fail_usage(
            err, "--strategy fedlabels has neither personal models nor privacy metrics");
    if (gs_opts_require(s->opts,
                        "--server-optimizer|--server-lr|--schedule|--local-epochs|--max-samples|"
                        "--max-grad-norm|--no-shuffle|--batch-tokens",
                        false, "a --strategy other than fedlabels", err) < 0 ||
        gs_opts_require(s->opts, "--labelled-share|--unlabelled-share", !l->unlabelled,
                        "a run without --unlabelled", err) < 0 ||
        gs_opts_require(s->opts, "--augmented", l->unlabelled, "--unlabelled", err) < 0 ||
        gs_opts_require(s->opts, "--augmented", l->augment, "--augment", err) < 0)
        return -1;
    s->stats_on_update = true;
    s->server.rate = 1;
    return gs_rule_parse(&s->server.rule, s->server.text = "sgd", err) < 0
               ? -1
               : gs_schedule_parse(&s->schedule, s->schedule_text = "constant", err);
}

static int open_data(struct gs_federation *f, struct gs_err *err)
{
    return gs_unlabelled_open(&((struct fedlabels *)f->state)->data, f, err);
}

static int init(struct gs_federation *f, struct gs_err *err)
{
    const struct gs_fed_settings *s = f->settings;
    struct gs_fedlabels_settings *own = &f->settings->fedlabels;
    struct fedlabels *l = f->state;

    if (f->data.problem.task != GS_CLASSIFY)
        return gs_fail_usage(err, "%s: --strategy fedlabels needs one class for each sample",
                             f->data.set->name);
    if (own->augment && !own->augmented && !gs_can_augment(&f->data.problem))
        gs_note(
            "the samples are not images, so FedLabels learns pseudo-labels without augmentation");
    if (isnan(own->rate))
        own->rate = s->client.optimizer.rate;
    if (own->batch_size == GS_NOT_SET)
        own->batch_size = s->client.batch_size;
    return (l->students = gs_zalloc(gs_threads(), sizeof *l->students, err)) &&
                   (l->mean = gs_buffer_alloc(f->size, sizeof *l->mean, err))
               ? gs_sum_init(&l->sum, f->size, err)
               : -1;
}

static void release(void *state)
{
    struct fedlabels *l = state;

    for (struct student *s = l->students; s && s < l->students + gs_threads(); s++) {
        gs_holding_free(&s->holding);
        GS_FREE(s->members.at, s->in_order.at, s->labels.at, s->teacher.at, s->p.at, s->targets.at,
                s->images.at);
        gs_buffer_free(s->targets_copy.at);
        gs_buffer_free(s->term.at);
    }
    free(l->students);
    gs_unlabelled_close(&l->data);
    gs_sum_free(&l->sum);
    gs_buffer_free(l->mean);
}

static int reserve(struct student *s, const struct gs_federation *f, struct gs_err *err)
{
    const size_t labelled = gs_min(f->settings->client.batch_size, s->holding.labelled.count);
    const size_t most = gs_min(f->settings->fedlabels.batch_size, s->holding.unlabelled.count);
    const size_t classes = f->net.problem.classes;

    return gs_reserve(&s->members, gs_max(labelled, most), err) < 0 ||
                   gs_reserve(&s->in_order, most, err) < 0 ||
                   gs_reserve(&s->labels, most, err) < 0 ||
                   gs_reserve(&s->teacher, most * classes, err) < 0 ||
                   gs_reserve(&s->targets, most * classes, err) < 0 ||
                   gs_reserve(&s->p, 2 * classes, err) < 0 ||
                   gs_reserve(&s->images, (most + 1) * gs_problem_width(&f->data.problem), err) < 0
               ? -1
               : gs_buffer_reserve(&s->term, f->size, err);
}

static int fill_batch(const struct gs_client *c, const struct gs_samples *samples,
                      const uint32_t *members, uint32_t count, uint64_t key, struct gs_err *err)
{
    struct gs_fed_batch *b = &c->worker->batch;

    if (gs_fed_batch_fill(b, &c->f->net, samples, members, count, 0, err) < 0)
        return -1;
    b->key = key;
    b->input.dropout = !c->f->settings->no_dropout;
    b->input.fixed_statistics = c->f->privacy.noisy;
    return 0;
}

static int find_gradient(const struct gs_client *c, double *loss, struct gs_err *err)
{
    const struct gs_fed_batch *b = &c->worker->batch;

    return gs_fed_batch_gradient(&b, 1, &c->f->net, &c->worker->runner, c->weights,
                                 c->work->gradients, NULL, loss, err);
}

static void restart(const struct gs_client *c)
{
    gs_copy(c->weights, c->start, c->f->size * sizeof *c->weights);
    gs_optimizer_reset(&c->work->optimizer);
}

static void descend(const struct gs_client *c, double rate)
{
    gs_zero_frozen(&c->f->net, c->work->gradients, c->f->frozen.on_clients);
    gs_optimizer_step(&c->work->optimizer, c->weights, c->work->gradients, 1, rate,
                      c->f->frozen.on_clients);
}

static int train_on_labels(const struct gs_client *c, struct student *s, struct gs_err *err)
{
    const struct gs_federation *f = c->f;
    const uint64_t key = gs_client_key(f, "labelled batches", c->report->client);
    struct gs_report *r = c->report;
    double *loss = gs_new_total(f);

    r->steps = f->settings->fedlabels.labelled_steps;
    r->steps = r->straggled ? 1 + gs_below(key, r->steps - 1) : r->steps;
    r->samples = 0;
    restart(c);
    for (uint64_t i = 0; i < r->steps; i++) {
        const uint64_t step = gs_random(key, i);
        const uint32_t count =
            gs_subset_draw(&s->holding.labelled, s->members.at, f->settings->client.batch_size,
                           gs_random(step, DRAW));

        if (fill_batch(c, s->holding.labelled.samples, s->members.at, count,
                       gs_random(step, DROPOUT), err) < 0 ||
            find_gradient(c, loss, err) < 0)
            return -1;
        descend(c, f->round.client_rate);
        r->samples += count;
    }
    r->loss = gs_read_total(loss);
    return 0;
}

struct opinion {
    const float *p;
    uint32_t label;
    double confidence;
};

static struct opinion opinion_of(const struct gs_fedlabels_settings *s, const float *logits,
                                 float *p, uint32_t classes)
{
    for (uint32_t k = 0; k < classes; k++)
        p[k] = logits[k] / (float)s->temperature;
    gs_kernel.softmax(p, p, classes);

    double variance = 0, entropy = 0;

    for (uint32_t k = 0; k < classes; k++) {
        variance += (p[k] - 1.0 / classes) * (p[k] - 1.0 / classes);
        entropy -= p[k] > 0 ? p[k] * log((double)p[k]) : 0;
    }
    return (struct opinion){ p, gs_argmax(p, classes),
                             s->confidence == GS_CONFIDENCE_BY_ENTROPY ? 1 / (entropy + 1e-5)
                                                                       : variance };
}

/* Draw samples, and keep those that get a pseudo-label. Their number is the next batch's size, so
 * this waits for the back end. */
static int label_samples(const struct gs_client *c, struct student *s, const float *a, uint64_t key,
                         struct gs_err *err)
{
    const struct gs_fedlabels_settings *settings = &c->f->settings->fedlabels;
    const struct gs_net *net = &c->f->net;
    const struct gs_samples *samples = s->holding.unlabelled.samples;
    const uint32_t classes = net->problem.classes;
    const uint32_t drawn =
        gs_subset_draw(&s->holding.unlabelled, s->members.at, settings->batch_size, key);
    struct gs_worker *w = c->worker;

    if (fill_batch(c, samples, s->members.at, drawn, 0, err) < 0)
        return -1;
    w->batch.input.dropout = false;
    if (gs_fed_batch_score(&w->batch, net, &w->runner, c->start, err) < 0 ||
        gs_fed_batch_score(&w->batch, net, &w->other_runner, a, err) < 0)
        return -1;
    s->count = s->agreeing = 0;
    for (uint32_t m = 0; m < drawn; m++) {
        const size_t at = gs_member_row(&w->batch, m, 0) * classes;
        const struct opinion p = opinion_of(settings, w->runner.logits + at, s->p.at, classes);
        const struct opinion q =
            opinion_of(settings, w->other_runner.logits + at, s->p.at + classes, classes);
        const struct opinion *best = p.confidence >= q.confidence ? &p : &q;
        const double rho =
            best->confidence > 0 ? fmin(p.confidence, q.confidence) / best->confidence : 1;

        if (!(best->p[best->label] > settings->threshold))
            continue;
        for (uint32_t k = 0; k < classes; k++)
            s->teacher.at[(size_t)s->count * classes + k] =
                p.label == q.label ? (float)rho * q.p[k] : 0;
        s->agreeing += p.label == q.label;
        c->report->right_labels += (int32_t)best->label == samples->y[s->members.at[m]];
        s->labels.at[s->count] = (int32_t)best->label;
        s->members.at[s->count++] = s->members.at[m];
    }
    c->report->pseudo_labels += s->count;
    return 0;
}

/* A batch of the pseudo-labelled samples, augmented if they can be. */
static int fill_augmented(const struct gs_client *c, struct student *s, uint64_t step,
                          struct gs_err *err)
{
    const struct gs_fedlabels_settings *settings = &c->f->settings->fedlabels;
    const struct gs_samples *samples =
        settings->augmented ? &s->holding.augmented : s->holding.unlabelled.samples;
    const uint32_t *members = s->members.at;
    const size_t width = samples->width;

    if (settings->augment && !settings->augmented && gs_can_augment(&c->f->data.problem)) {
        float *original = s->images.at + s->count * width;

        for (uint32_t m = 0; m < s->count; m++) {
            gs_samples_values(samples, members[m] * width, width, original);
            gs_augment(&c->f->data.problem, s->images.at + m * width, original,
                       gs_random(gs_random(step, AUGMENT), members[m]));
            s->in_order.at[m] = m;
        }
        s->copies = (struct gs_samples){ .count = s->count,
                                         .width = width,
                                         .x = (const char *)s->images.at,
                                         .y = s->labels.at,
                                         .dtype = GS_F32,
                                         .divisor = 1 };
        samples = &s->copies;
        members = s->in_order.at;
    }
    if (fill_batch(c, samples, members, s->count, gs_random(step, DROPOUT), err) < 0)
        return -1;
    for (uint32_t m = 0; m < s->count; m++)
        c->worker->batch.targets.at[gs_member_row(&c->worker->batch, m, 0)] = s->labels.at[m];
    return 0;
}

static int add_consistency(const struct gs_client *c, struct student *s, uint64_t step,
                           struct gs_err *err)
{
    const struct gs_federation *f = c->f;
    const struct gs_fedlabels_settings *settings = &f->settings->fedlabels;
    const size_t classes = f->net.problem.classes;
    struct gs_worker *w = c->worker;

    if (!s->agreeing || settings->consistency_weight == 0)
        return 0;
    if (fill_batch(c, s->holding.unlabelled.samples, s->members.at, s->count,
                   gs_random(step, OTHER_DROPOUT), err) < 0)
        return -1;
    for (uint32_t m = 0; m < s->count; m++)
        memcpy(s->targets.at + gs_member_row(&w->batch, m, 0) * classes,
               s->teacher.at + m * classes, classes * sizeof *s->targets.at);

    const float *targets = gs_on_backend(&s->targets_copy, s->targets.at, s->count * classes, err);

    if (!targets || gs_fed_batch_distil(&w->batch, &f->net, &w->runner, c->weights, targets,
                                        (float)settings->temperature, s->term.at, err) < 0)
        return -1;
    gs_combine(f, c->work->gradients, 1, c->work->gradients,
               settings->consistency_weight / s->agreeing, s->term.at);
    return 0;
}

static void add_penalty(const struct gs_client *c, float *drift)
{
    const struct gs_params *params = &c->f->net.params;

    gs_combine(c->f, drift, 1, c->weights, -1, c->start);
    for (const struct gs_tensor *t = params->tensors.at; t < params->tensors.at + params->count;
         t++) {
        float *gradient = c->work->gradients + t->offset;
        const double factor = 2 * c->f->settings->fedlabels.l2_weight / (double)gs_tensor_floats(t);

        GS_RUN(gs_axpby, 1, gs_tensor_floats(t), gradient, 1, (float)factor, gradient,
               drift + t->offset);
    }
}

static int train_on_pseudo_labels(const struct gs_client *c, struct student *s, const float *a,
                                  struct gs_err *err)
{
    const struct gs_federation *f = c->f;
    const struct gs_fedlabels_settings *settings = &f->settings->fedlabels;
    const uint64_t key = gs_client_key(f, "unlabelled batches", c->report->client);
    const bool trains = f->run.done >= settings->burn_in && s->holding.unlabelled.count;

    c->report->pseudo_labels = c->report->right_labels = 0;
    restart(c);
    for (uint64_t i = 0; trains && i < settings->unlabelled_steps; i++) {
        const uint64_t step = gs_random(key, i);

        if (label_samples(c, s, a, gs_random(step, DRAW), err) < 0)
            return -1;
        if (!s->count)
            continue;
        if (fill_augmented(c, s, step, err) < 0 || find_gradient(c, gs_new_total(f), err) < 0)
            return -1;
        gs_combine(f, c->work->gradients, settings->label_weight, c->work->gradients, 0, NULL);
        if (add_consistency(c, s, step, err) < 0)
            return -1;
        add_penalty(c, s->term.at);
        descend(c, settings->rate * f->progress.rate_factor);
    }
    return 0;
}

/* Clipping, quantisation and attacks act on one update, so a client then sends the mean of its two.
 */
static bool sends_one_update(const struct gs_federation *f)
{
    return f->privacy.clips || !isnan(f->settings->quant_threshold) ||
           f->settings->attack.share > 0;
}

/* Leaves theta - B in c->weights. */
static int train(struct gs_client *c, struct gs_err *err)
{
    const struct gs_federation *f = c->f;
    const struct fedlabels *l = f->state;
    struct student *s = &l->students[gs_thread()];
    float *a = c->work->update, *b = c->weights = c->work->weights;

    if (gs_holding_fill(&s->holding, &l->data, c, err) < 0 || reserve(s, f, err) < 0 ||
        train_on_labels(c, s, err) < 0)
        return -1;
    gs_copy(a, c->weights, f->size * sizeof *a);
    if (train_on_pseudo_labels(c, s, a, err) < 0)
        return -1;
    gs_combine(f, a, 1, c->start, -1, a);
    gs_combine(f, b, 1, c->start, -1, b);
    if (sends_one_update(f))
        gs_combine(f, a, 0.5, a, 0.5, b);
    gs_report_update(c);
    if (!gs_is_finite(f, b))
        c->report->outcome = GS_DIVERGED;
    return gs_backend_check(err);
}

static double weight_of_b(const struct gs_report *r)
{
    return gs_sum_weight((double)gs_max(r->pseudo_labels, 1));
}

static void accept(const struct gs_client *c)
{
    const struct fedlabels *l = c->f->state;

    if (sends_one_update(c->f))
        return;
    GS_RUN(gs_fixed_add, l->sum.fixed, c->weights, weight_of_b(c->report));
    c->report->bytes *= 2;
}

static int aggregate(struct gs_federation *f, struct gs_err *err)
{
    const struct gs_round *r = &f->round;
    struct fedlabels *l = f->state;
    double weight = 0;

    if (gs_weighted_mean(f, err) < 0)
        return -1;
    if (sends_one_update(f))
        return 0;
    for (const struct gs_report *c = r->reports.at; c < r->reports.at + r->size; c++)
        weight += c->outcome == GS_ACCEPTED ? weight_of_b(c) : 0;
    if (gs_sum_take(&l->sum, l->mean, weight, err) < 0)
        return -1;
    gs_combine(f, f->gradient, 0.5, f->gradient, 0.5, l->mean);
    return 0;
}

static void log_round(const struct gs_federation *f, struct gs_json *json)
{
    const struct gs_round *r = &f->round;
    uint64_t count = 0, right = 0;

    for (const struct gs_report *c = r->reports.at; c < r->reports.at + r->size; c++)
        if (c->outcome == GS_ACCEPTED) {
            count += c->pseudo_labels;
            right += c->right_labels;
        }
    gs_json_count(json, "pseudo_labels", count);
    gs_json_real(json, "pseudo_label_accuracy", (double)right / (double)count);
}

const struct gs_strategy gs_fedlabels = {
    .name = "fedlabels",
    .options = "--labelled-share|--unlabelled-share|--unlabelled|--augmented|--augment|"
               "--labelled-steps|--unlabelled-steps|--unlabelled-lr|--unlabelled-batch-size|"
               "--burn-in|--temperature|--label-threshold|--confidence|--pseudo-label-weight|"
               "--consistency-weight|--l2-weight",
    .allows_noise = true,
    .equal_weights = true,
    .configure = configure,
    .state_size = sizeof(struct fedlabels),
    .init = init,
    .open = open_data,
    .free = release,
    .train = train,
    .accept = accept,
    .aggregate = aggregate,
    .log = log_round,
};
