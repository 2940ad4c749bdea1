#include "import/clients/central.h"

#include <math.h>
#include <stdio.h>

#include "base/random.h"
#include "dataset/layout.h"
#include "import/columns/targets.h"

int gs_central_set_shape(struct gs_central *c, const char *file, uint32_t dims,
                         const uint64_t *shape, struct gs_err *err)
{
    if (dims < 1 || dims > 1 + GS_COUNT(c->shape))
        return gs_fail(err, "%s: has %u dimensions, where 1 to 4 are possible", file, dims);
    c->dims = (uint32_t)gs_max(1, dims - 1);
    c->width = c->shape[0] = 1;
    for (uint32_t d = 1; d < dims; d++) {
        if (shape[d] == 0 || shape[d] > GS_MAX_SAMPLE / c->width)
            return gs_fail(err, "%s: a sample must have 1 to %d values", file, GS_MAX_SAMPLE);
        c->width *= c->shape[d - 1] = (uint32_t)shape[d];
    }
    return gs_reserve(&c->row, c->width, err);
}

int gs_central_add_row(struct gs_central *c, struct gs_err *err)
{
    c->count++;
    return gs_spool_put(&c->rows, c->row.at, c->width * sizeof *c->row.at, err);
}

static int count_label(struct gs_central *c, struct gs_err *err)
{
    return c->labelled++ == UINT32_MAX ? gs_fail(err, "has more than %u samples", UINT32_MAX) : 0;
}

int gs_central_add_label(struct gs_central *c, struct gs_field label, struct gs_err *err)
{
    struct gs_ids *classes = &c->splits->columns->classes;
    const bool is_list = c->p->columns.multi_label;
    const uint32_t known = classes->count;

    if (gs_label_is_missing(label))
        return gs_fail(err, "a sample has no label");
    if (gs_grow(&c->labels, c->labelled + 1, err) < 0 ||
        gs_ids_text(classes, label, &c->labels.at[c->labelled], err) < 0 ||
        (classes->count > known && !is_list && gs_check_class(label, err) < 0))
        return -1;
    return count_label(c, err);
}

int gs_central_add_targets(struct gs_central *c, const float *targets, struct gs_err *err)
{
    for (uint32_t i = 0; i < c->n_targets; i++)
        if (isnan(targets[i]))
            return gs_fail(err, "a sample has no label");
    if (gs_grow(&c->targets, (c->labelled + 1) * c->n_targets, err) < 0)
        return -1;
    memcpy(c->targets.at + c->labelled * c->n_targets, targets, c->n_targets * sizeof *targets);
    return count_label(c, err);
}

/* The logarithm of a Gamma(shape) deviate, by Marsaglia and Tsang's method for shape + 1. With a
 * small shape the deviate itself would underflow. */
static double log_gamma_deviate(double shape, uint64_t key)
{
    double d = shape + 2.0 / 3, lowering = log(gs_uniform(gs_random(key, 0))) / shape;

    for (uint64_t i = 1;; i += 2) {
        double x = gs_normal(gs_random(key, i)), v = pow(1 + x / sqrt(9 * d), 3);

        if (v > 0 && log(gs_uniform(gs_random(key, i + 1))) < x * x / 2 + d * (1 - v + log(v)))
            return log(d * v) + lowering;
    }
}

/* Running totals of Dirichlet proportions, which end at 1. */
static void draw_proportions(double *totals, uint32_t clients, double alpha, uint64_t key)
{
    double top = -INFINITY, sum = 0;

    for (uint32_t k = 0; k < clients; k++)
        top = fmax(top, totals[k] = log_gamma_deviate(alpha, gs_random(key, k)));
    for (uint32_t k = 0; k < clients; k++)
        totals[k] = sum += exp(totals[k] - top);
    for (uint32_t k = 0; k < clients; k++)
        totals[k] /= sum;
}

/* A class's proportions depend on its name alone, so that a client's test samples are like its
 * training samples. */
static int assign_by_class(struct gs_central *c, struct gs_err *err)
{
    const struct gs_ids *classes = &c->splits->columns->classes;
    uint32_t clients = c->p->clients;
    struct gs_layout by_class;
    double *totals =
        gs_layout_init(&by_class, (uint32_t)c->count, c->labels.at, classes->count, err) < 0
            ? NULL
            : gs_alloc(clients, sizeof *totals, err);

    for (uint32_t class = 0; totals && class < classes->count; class ++) {
        const char *name = gs_name(&classes->names, class);
        uint64_t key = gs_digest(name, strlen(name), gs_key(c->p->seed, "dirichlet"));
        uint64_t count = by_class.starts[class + 1] - by_class.starts[class];
        const struct gs_permutation shuffle = gs_permutation(gs_random(key, clients), count);

        draw_proportions(totals, clients, c->p->dirichlet, key);
        for (uint32_t i = 0, client = 0; i < count; i++) {
            while (totals[client] * (double)count < i + 0.5)
                client++;
            c->owners.at[by_class.originals[by_class.starts[class] + gs_permute(&shuffle, i)]] =
                client;
        }
    }

    int rc = totals ? 0 : -1;

    free(totals);
    gs_layout_free(&by_class);
    return rc;
}

static void assign_evenly(struct gs_central *c, uint32_t clients)
{
    const struct gs_permutation shuffle = gs_permutation(gs_key(c->p->seed, "shuffle"), c->count);

    for (uint32_t k = 0; k < clients; k++)
        for (uint64_t i = gs_piece_start(c->count, clients, k);
             i < gs_piece_start(c->count, clients, k + 1); i++)
            c->owners.at[c->p->shuffle ? gs_permute(&shuffle, i) : i] = k;
}

static int stage_sample(struct gs_central *c, struct gs_staging *s, uint64_t sample,
                        struct gs_err *err)
{
    const size_t size = c->width * sizeof *c->row.at;

    if (s->side == GS_SIDE_X)
        return gs_spool_get(&c->rows, sample * size, c->row.at, size, err) < 0
                   ? -1
                   : gs_staging_numbers(s, c->dims, c->shape, c->row.at, err);
    return c->n_targets
               ? gs_staging_numbers(s, 1, &c->n_targets, c->targets.at + sample * c->n_targets, err)
               : gs_staging_class(s, c->labels.at[sample], err);
}

static int stage_client(struct gs_central *c, enum gs_split split, struct gs_field name,
                        const uint32_t *samples, uint64_t count, struct gs_err *err)
{
    struct gs_staging *s = &c->splits[split];
    int rc = gs_staging_list(s, name, err);

    for (enum gs_side side = 0; rc == 0 && side < GS_SIDES; side++) {
        rc = gs_staging_begin(s, name, side, err);
        for (uint64_t i = 0; rc == 0 && i < count; i++)
            if (!c->sets.at || c->sets.at[samples[i]] == split)
                rc = stage_sample(c, s, samples[i], err);
    }
    return rc;
}

static int choose_owners(struct gs_central *c, uint32_t clients, struct gs_err *err)
{
    if (c->clients.count)
        return gs_ids_warn_of_strays(&c->clients, "client", err);
    if (!clients)
        return gs_fail_usage(
            err, c->p->client_column
                     ? "--client-column needs the labels in a table"
                     : "is not divided among clients; give --num-clients or --client-column");
    if (gs_reserve(&c->owners, c->count, err) < 0)
        return -1;
    if (c->n_targets && !isnan(c->p->dirichlet))
        return gs_fail_usage(err, "--dirichlet needs one class to a sample");
    if (clients > 1 && !isnan(c->p->dirichlet))
        return assign_by_class(c, err);
    assign_evenly(c, clients);
    return 0;
}

static int stage_split(struct gs_central *c, enum gs_split split, const struct gs_layout *by_client,
                       struct gs_err *err)
{
    const struct gs_names *files = &c->splits[c->split].files;
    int rc = split == c->split
                 ? 0
                 : gs_staging_open_file(&c->splits[split], gs_name(files, files->count - 1), err);

    for (uint32_t k = 0; rc == 0 && k < by_client->parts; k++) {
        char number[16];

        snprintf(number, sizeof number, "%u", k);
        if (stage_client(c, split,
                         gs_field(c->clients.count ? gs_name(&c->clients.names, k) : number),
                         by_client->originals + by_client->starts[k],
                         by_client->starts[k + 1] - by_client->starts[k], err) < 0)
            rc = gs_staging_blame(&c->splits[split], err);
    }
    return rc;
}

int gs_central_partition(struct gs_central *c, struct gs_err *err)
{
    const uint32_t clients = c->clients.count        ? c->clients.count
                             : c->split == GS_SERVER ? 1
                                                     : c->p->clients;
    struct gs_layout by_client = { 0 };
    int rc = choose_owners(c, clients, err) < 0 ||
                     gs_layout_init(&by_client, (uint32_t)c->count, c->owners.at, clients, err) < 0
                 ? gs_staging_blame(&c->splits[c->split], err)
                 : 0;

    for (enum gs_split split = 0; rc == 0 && split < GS_SPLITS; split++)
        if (c->sets.at ? split != GS_UNSPLIT && memchr(c->sets.at, (int)split, c->count)
                       : split == c->split)
            rc = stage_split(c, split, &by_client, err);
    gs_layout_free(&by_client);
    return rc;
}

void gs_central_free(struct gs_central *c)
{
    gs_spool_free(&c->rows);
    GS_FREE(c->row.at, c->labels.at, c->owners.at, c->targets.at, c->sets.at);
    gs_ids_free(&c->clients);
}
