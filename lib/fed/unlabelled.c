#include "fed/unlabelled.h"

#include <inttypes.h>
#include <string.h>

#include "base/message.h"

static int open_like(struct gs_clients *data, const char *path, const char *key,
                     struct gs_federation *f, struct gs_err *err)
{
    const struct gs_problem *own = &data->problem, *wanted = &f->data.problem;
    const char *misfit = NULL;

    if (gs_clients_open(data, path, err) < 0)
        return -1;
    if (gs_clients_adopt(data, gs_dict_get(&f->run.meta, GS_SCHEMA_KEY), err) < 0)
        return gs_everywhere(gs_fail_in(err, data->set->name), err);
    if (own->task != GS_CLASSIFY || own->dims != wanted->dims ||
        memcmp(own->shape, wanted->shape, own->dims * sizeof *own->shape) != 0)
        misfit = "have another shape, or another kind of label";
    else if (data->divisor != f->data.divisor)
        misfit = "are scaled otherwise";
    else if (f->net.reads_tokens &&
             (data->coding_id != f->data.coding_id || !own->tokens || own->tokens > wanted->tokens))
        misfit = "have another vocabulary";
    if (misfit)
        return gs_fail_everywhere(err, "%s: does not go with %s: its samples %s", data->set->name,
                                  f->data.set->name, misfit);
    return gs_dict_set(&f->run.meta, err, key, "%016" PRIx64, data->data_id);
}

static int match_clients(struct gs_unlabelled *u, const struct gs_clients *labelled,
                         struct gs_err *err)
{
    struct gs_names names = { 0 };
    uint32_t found = 0;

    if (gs_clients_names(&u->plain, GS_TRAIN, &names, err) == 0)
        u->matches = gs_clients_match(labelled, GS_TRAIN, &names, err);
    for (uint32_t c = 0; u->matches && c < labelled->splits[GS_TRAIN].clients; c++)
        found += u->matches[c] != GS_NO_NAME;
    if (found && found < names.count)
        gs_warn("%s: %u of its clients have no labelled samples, and never take part",
                u->plain.set->name, names.count - found);
    gs_names_free(&names);
    if (!u->matches)
        return -1;
    return found ? 0
                 : gs_fail(err, "%s: none of its clients has the name of one in %s",
                           u->plain.set->name, labelled->set->name);
}

static int check_copies(const struct gs_unlabelled *u, struct gs_err *err)
{
    const struct gs_clients_split *a = &u->plain.splits[GS_TRAIN],
                                  *b = &u->augmented.splits[GS_TRAIN];
    struct gs_names names = { 0 };
    uint32_t *matches = gs_clients_names(&u->plain, GS_TRAIN, &names, err) < 0
                            ? NULL
                            : gs_clients_match(&u->augmented, GS_TRAIN, &names, err);
    bool same = matches && a->clients == b->clients;
    int rc = matches ? 0 : -1;

    for (uint32_t c = 0; same && c < a->clients; c++)
        same = matches[c] == c && a->starts[c + 1] == b->starts[c + 1];
    if (matches && !same)
        rc = gs_fail(err, "%s: must have a copy of each sample of %s, in the same order",
                     u->augmented.set->name, u->plain.set->name);
    gs_names_free(&names);
    free(matches);
    return rc;
}

int gs_unlabelled_open(struct gs_unlabelled *u, struct gs_federation *f, struct gs_err *err)
{
    const struct gs_fedlabels_settings *s = &f->settings->fedlabels;

    if (gs_dict_set(&f->run.meta, err, "unlabelled_id", "none") < 0 ||
        gs_dict_set(&f->run.meta, err, "augmented_id", "none") < 0)
        return -1;
    if (!s->unlabelled)
        return 0;
    if (open_like(&u->plain, s->unlabelled, "unlabelled_id", f, err) < 0 ||
        gs_comm_agree(match_clients(u, &f->data, err), err) < 0)
        return -1;
    if (!s->augmented)
        return 0;
    return open_like(&u->augmented, s->augmented, "augmented_id", f, err) < 0
               ? -1
               : gs_comm_agree(check_copies(u, err), err);
}

void gs_unlabelled_close(struct gs_unlabelled *u)
{
    gs_clients_close(&u->plain);
    gs_clients_close(&u->augmented);
    free(u->matches);
}

static int fetch(const struct gs_clients *data, uint32_t client, struct gs_samples *samples,
                 struct gs_err *err)
{
    const uint64_t *starts = data->splits[GS_TRAIN].starts + client;
    const int rc = gs_clients_fetch(data, GS_TRAIN, starts[0], starts[1] - starts[0], samples, err);

    samples->split_size = 0; /* it is not the split that a device keeps */
    return rc;
}

static struct gs_subset all_of(const struct gs_samples *samples, uint64_t key)
{
    return (struct gs_subset){ samples, gs_permutation(key, samples->count), 0, samples->count };
}

/* In doubles, 0.29 * 100 is just under 29. */
static uint64_t share_of(uint64_t count, double share)
{
    return (uint64_t)(share * (double)count + 1e-9);
}

int gs_holding_fill(struct gs_holding *h, const struct gs_unlabelled *u, const struct gs_client *c,
                    struct gs_err *err)
{
    const struct gs_fedlabels_settings *s = &c->f->settings->fedlabels;
    const uint64_t key = gs_lasting_key(c->f, "labelled", c->report->client);
    const uint64_t count = c->worker->samples.count;

    h->unlabelled = h->labelled = all_of(&c->worker->samples, key);
    if (!u->matches) {
        h->unlabelled.first = h->labelled.count = gs_max(share_of(count, s->labelled_share), 1);
        h->unlabelled.count = count - h->labelled.count;
        if (!isnan(s->unlabelled_share))
            h->unlabelled.count = gs_min(h->unlabelled.count, share_of(count, s->unlabelled_share));
        return 0;
    }

    const uint32_t match = u->matches[c->report->client];

    h->unlabelled.count = 0;
    if (match == GS_NO_NAME)
        return 0;
    if (fetch(&u->plain, match, &h->plain, err) < 0 ||
        (s->augmented && fetch(&u->augmented, match, &h->augmented, err) < 0))
        return -1;
    h->unlabelled = all_of(&h->plain, key);
    return 0;
}

void gs_holding_free(struct gs_holding *h)
{
    gs_samples_free(&h->plain);
    gs_samples_free(&h->augmented);
}

uint32_t gs_subset_draw(const struct gs_subset *s, uint32_t *members, uint32_t most, uint64_t key)
{
    const uint32_t count = (uint32_t)gs_min(most, s->count);
    const struct gs_permutation draw = gs_permutation(key, s->count);

    for (uint32_t i = 0; i < count; i++)
        members[i] = (uint32_t)gs_permute(&s->order, s->first + gs_permute(&draw, i));
    return count;
}
