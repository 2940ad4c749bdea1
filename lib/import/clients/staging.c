#include "import/clients/staging.h"

#include <inttypes.h>
#include <math.h>

#include "base/message.h"

int gs_staging_open_file(struct gs_staging *p, const char *name, struct gs_err *err)
{
    p->n_counts = 0;
    p->first_listed = p->listed;
    p->first_named = p->names.count;
    p->user = GS_NO_NAME;
    return gs_names_put(&p->files, name, err);
}

int gs_staging_blame(const struct gs_staging *p, struct gs_err *err)
{
    return p->user == GS_NO_NAME
               ? gs_fail_in(err, gs_name(&p->files, p->files.count - 1))
               : gs_fail_at(err, "%s: user '%.100s'", gs_name(&p->files, p->users.at[p->user].file),
                            gs_name(&p->names, p->user));
}

#define fail_user(p, err, ...) (gs_fail(err, __VA_ARGS__), gs_staging_blame(p, err))

int gs_staging_close_file(struct gs_staging *p, struct gs_err *err)
{
    const char *file = gs_name(&p->files, p->files.count - 1);
    uint32_t listed = p->listed - p->first_listed, miscounted = 0;
    bool labelled = p->spools[GS_SIDE_Y].size > 0;

    for (uint32_t i = 0; i < listed; i++) {
        const struct gs_user *u = &p->users.at[p->user = p->order.at[p->first_listed + i]];

        if (!u->has[GS_SIDE_X])
            return fail_user(p, err, "is listed, but has no data%s",
                             gs_ids_mix_accents(&(struct gs_ids){ .names = p->names }, gs_field(""))
                                 ? "; " GS_MIXED_ACCENTS
                                 : "");
        if (labelled && u->count[GS_SIDE_Y] != u->count[GS_SIDE_X])
            return fail_user(p, err, "has %" PRIu64 " samples but %" PRIu64 " labels",
                             u->count[GS_SIDE_X], u->count[GS_SIDE_Y]);
        miscounted +=
            p->n_counts && (i >= p->n_counts || p->counts.at[i] != (int64_t)u->count[GS_SIDE_X]);
    }
    if (miscounted)
        gs_warn("%s: num_samples is wrong for %u users; their samples were counted", file,
                miscounted);
    else if (p->n_counts > listed)
        gs_warn("%s: num_samples is longer than users; the samples were counted", file);
    if (p->names.count - p->first_named > listed)
        gs_warn("%s: left out %u users that have data but are not listed", file,
                p->names.count - p->first_named - listed);
    return 0;
}

int gs_staging_name(struct gs_staging *p, struct gs_field name, struct gs_err *err)
{
    uint32_t known = p->names.count, user;

    p->user = GS_NO_NAME;
    if (memchr(name.text, 0, name.length))
        return gs_fail(err, "a user's name holds a NUL");
    if (gs_grow(&p->users, known + (size_t)1, err) < 0 ||
        gs_names_intern(&p->names, name.text, name.length, &user, err) < 0)
        return -1;
    if (user < p->first_named)
        return gs_fail(err, "user '%.*s' is also in %s", GS_SHOW(name),
                       gs_name(&p->files, p->users.at[user].file));
    if (user == known)
        p->users.at[user] = (struct gs_user){ .file = p->files.count - 1 };
    p->user = user;
    return 0;
}

int gs_staging_list(struct gs_staging *p, struct gs_field user, struct gs_err *err)
{
    if (gs_staging_name(p, user, err) < 0 || gs_grow(&p->order, p->listed + (size_t)1, err) < 0)
        return -1;
    if (p->users.at[p->user].listed)
        return gs_fail(err, "is listed twice");
    p->users.at[p->user].listed = true;
    p->order.at[p->listed++] = p->user;
    p->user = GS_NO_NAME;
    return 0;
}

int gs_staging_count(struct gs_staging *p, int64_t samples, struct gs_err *err)
{
    return gs_push(&p->counts, &p->n_counts, err, samples);
}

int gs_staging_begin(struct gs_staging *p, struct gs_field user, enum gs_side side,
                     struct gs_err *err)
{
    if (gs_staging_name(p, user, err) < 0)
        return -1;

    struct gs_user *u = &p->users.at[p->user];

    if (u->has[side])
        return gs_fail(err, "has its %s twice", side == GS_SIDE_X ? "samples" : "labels");
    u->has[side] = true;
    u->at[side] = p->spools[side].size;
    p->side = side;
    return 0;
}

static size_t payload(const struct gs_item *item)
{
    return item->kind == GS_CLASS ? 0 : item->count * (item->kind == GS_WORDS ? 1 : sizeof(float));
}

static int put(struct gs_staging *p, const struct gs_item *item, const void *bytes,
               struct gs_err *err)
{
    p->users.at[p->user].count[p->side]++;
    return gs_spool_put(&p->spools[p->side], item, sizeof *item, err) < 0
               ? -1
               : gs_spool_put(&p->spools[p->side], bytes, payload(item), err);
}

int gs_staging_class(struct gs_staging *p, uint32_t number, struct gs_err *err)
{
    return put(p, &(struct gs_item){ .kind = GS_CLASS, .count = number }, NULL, err);
}

int gs_staging_numbers(struct gs_staging *p, uint32_t dims, const uint32_t *shape,
                       const float *values, struct gs_err *err)
{
    struct gs_item item = {
        .kind = GS_NUMBERS, .dims = dims ? dims : 1, .shape = { 1 }, .count = 1
    };
    uint32_t number;

    for (uint32_t d = 0; d < dims; d++)
        item.count *= item.shape[d] = shape[d];
    if (p->side == GS_SIDE_Y && gs_wants_targets(p->columns->options))
        return put(p, &item, values, err);
    for (uint32_t i = 0; p->side == GS_SIDE_Y && i < item.count; i++)
        if (!(fabsf(values[i]) < GS_MAX_ID) || values[i] != floorf(values[i]))
            return gs_fail(
                err,
                "the label %g is not a class: a whole number below %d, or a name; see --regression",
                values[i], GS_MAX_ID);
    if (p->side == GS_SIDE_X || dims > 0)
        return put(p, &item, values, err);
    return gs_ids_integer(&p->columns->classes, (int64_t)values[0], &number, err) < 0
               ? -1
               : gs_staging_class(p, number, err);
}

int gs_staging_text(struct gs_staging *p, struct gs_field text, struct gs_err *err)
{
    uint32_t number;

    if (text.length > GS_MAX_SAMPLE / 2 ||
        (p->side == GS_SIDE_Y && memchr(text.text, 0, text.length)))
        return gs_fail(err, "a text is too long, or holds a NUL");
    if (p->side == GS_SIDE_Y && p->columns->options->regression)
        return gs_fail(err, "the target '%.*s' is not a number", GS_SHOW(text));
    if (p->side == GS_SIDE_Y)
        return gs_ids_text(&p->columns->classes, text, &number, err) < 0
                   ? -1
                   : gs_staging_class(p, number, err);
    p->has_text = true;
    return put(p, &(struct gs_item){ .kind = GS_WORDS, .count = (uint32_t)text.length }, text.text,
               err);
}

int gs_staging_get(struct gs_staging *p, enum gs_side side, uint64_t *at, struct gs_staged_item *to,
                   struct gs_err *err)
{
    struct gs_window *window = &p->windows[side];

    window->spool = p->spools[side];
    window->ahead = 1 << 14; /* users may be listed in any order */
    if (gs_window_copy(window, *at, &to->item, sizeof to->item, err) < 0)
        return -1;
    const size_t size = payload(&to->item);

    *at += sizeof to->item + size;
    return gs_reserve(&to->bytes, size, err) < 0
               ? -1
               : gs_window_copy(window, *at - size, to->bytes.at, size, err);
}

void gs_staging_free(struct gs_staging *p)
{
    gs_names_free(&p->files);
    gs_names_free(&p->names);
    GS_FREE(p->users.at, p->order.at, p->counts.at);
    for (int side = 0; side < GS_SIDES; side++) {
        gs_window_free(&p->windows[side]);
        gs_spool_free(&p->spools[side]);
    }
    *p = (struct gs_staging){ 0 };
}
