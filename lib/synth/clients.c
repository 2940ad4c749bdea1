#include "synth/clients.h"

#include <math.h>
#include <stdio.h>

#include "base/random.h"
#include "dataset/clients_write.h"

/* One client's law: its classifier, a row for each class with the bias last, and its mean. */
struct law {
    const struct gs_clients_synth_params *p;
    float *classifier, *mean, *spread, *x;
};

static void fill_normal(float *values, uint64_t count, double mean, uint64_t key)
{
    for (uint64_t i = 0; i < count; i++)
        values[i] = (float)mean;
    gs_add_normal(values, count, 1, key);
}

static int32_t draw_sample(const struct law *l, uint64_t key)
{
    size_t features = l->p->features;
    double top = -INFINITY;
    int32_t label = 0;

    fill_normal(l->x, features, 0, key);
    for (size_t j = 0; j < features; j++)
        l->x[j] = l->mean[j] + l->spread[j] * l->x[j];
    for (uint32_t c = 0; c < l->p->classes; c++) {
        const float *row = l->classifier + c * (features + 1);
        double score = row[features];

        for (size_t j = 0; j < features; j++)
            score += (double)row[j] * l->x[j];
        label = score > top ? (int32_t)c : label;
        top = fmax(score, top);
    }
    return label;
}

static int add_client(struct gs_clients_writer *d, const struct law *l, uint32_t client,
                      struct gs_err *err)
{
    enum { SIZE, SHIFT, CLASSIFIER, CENTRE, MEAN, SAMPLES };
    const struct gs_clients_synth_params *p = l->p;
    uint64_t key = gs_random(gs_key(p->seed, "clients"), client);
    double drawn = 50 + floor(exp(4 + 2 * gs_normal(gs_random(key, SIZE))));
    uint64_t samples = p->samples ? p->samples : (uint64_t)fmin(drawn, p->max_samples);
    char name[32];
    int rc = 0;

    if (!p->iid || client == 0)
        fill_normal(l->classifier, p->classes * (p->features + UINT64_C(1)),
                    p->alpha * gs_normal(gs_random(key, SHIFT)), gs_random(key, CLASSIFIER));
    if (!p->iid)
        fill_normal(l->mean, p->features, p->beta * gs_normal(gs_random(key, CENTRE)),
                    gs_random(key, MEAN));
    snprintf(name, sizeof name, "f_%05u", client);
    gs_clients_begin(d, name);
    for (uint64_t i = 0; rc == 0 && i < samples; i++) {
        int32_t label = draw_sample(l, gs_random(key, SAMPLES + i));

        rc = gs_clients_add(d, GS_TRAIN,
                            &(struct gs_client_sample){ .task = GS_CLASSIFY,
                                                        .dims = 1,
                                                        .shape = { p->features },
                                                        .length = p->features,
                                                        .x = l->x,
                                                        .y = &label },
                            err);
    }
    return rc;
}

int gs_clients_synth(const struct gs_clients_synth_params *p, const char *path, struct gs_err *err)
{
    struct gs_clients_writer writer = { .problem.classes = p->classes, .seed = p->seed };
    struct gs_output *out = NULL;
    struct law law = { .p = p };
    int rc = -1;

    if (gs_split_parse(p->split_ratio, writer.split_ratios, err) < 0 ||
        gs_output_open(&out, path, GS_OUTPUT_SHARD, err) < 0 ||
        !(law.mean = gs_zalloc(p->classes + UINT64_C(3),
                               (p->features + UINT64_C(1)) * sizeof(float), err)))
        goto done;
    law.spread = law.mean + p->features;
    law.x = law.spread + p->features;
    law.classifier = law.x + p->features;
    for (uint32_t j = 0; j < p->features; j++)
        law.spread[j] = (float)pow(j + 1.0, -0.6);
    for (uint32_t client = 0; client < p->clients; client++)
        if (add_client(&writer, &law, client, err) < 0)
            goto done;
    if (gs_clients_write(&writer, out, err) == 0)
        rc = gs_output_commit(out, err);
done:
    free(law.mean);
    gs_clients_writer_free(&writer);
    gs_output_free(out);
    return rc;
}
