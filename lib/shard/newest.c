#include "shard/newest.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/message.h"
#include "base/paths.h"
#include "base/text.h"
#include "shard/files.h"
#include "shard/format.h"

enum { MOST_RESTARTS = 100 };

uint64_t gs_checkpoint_number(const char *name)
{
    const char *digits = strrchr(name, '-');
    char ours[2 * GS_NUMBER_SIZE];
    uint64_t number;

    if (!digits || !gs_parse_u64(digits + 1, &number))
        return 0;
    snprintf(ours, sizeof ours, GS_CHECKPOINT_NAME, number); /* other programs' are not padded */
    return strcmp(name, ours) == 0 ? number : 0;
}

/* What a listing says about the checkpoints in a folder, given the candidate. */
struct survey {
    uint64_t newest, before;
    bool has_candidate, has_parts;
};

static int survey(struct gs_newest *s, struct survey *found, struct gs_err *err)
{
    const size_t prefix = strlen(GS_DAMAGED_PREFIX);
    struct gs_listing list;

    *found = (struct survey){ 0 };
    if (gs_list_folder(&list, s->folder, err) < 0)
        return -1;
    for (size_t i = 0; i < list.count; i++) {
        const char *name = list.names.at[i];
        const uint64_t number = gs_checkpoint_number(name);

        found->newest = gs_max(found->newest, number);
        found->before = gs_max(found->before, number < s->number ? number : 0);
        found->has_candidate |= number == s->number;
        found->has_parts |= gs_is_part_name(name);
        if (strncmp(name, GS_DAMAGED_PREFIX, prefix) == 0)
            s->highest = gs_max(s->highest, gs_checkpoint_number(name + prefix));
    }
    s->highest = gs_max(s->highest, found->newest);
    gs_listing_free(&list);
    return 0;
}

static int propose(struct gs_newest *s, uint64_t number, struct gs_err *err)
{
    s->number = number;
    return gs_path(s->path, err, "%s/" GS_CHECKPOINT_NAME, s->folder, number);
}

int gs_newest_first(struct gs_newest *s, struct gs_err *err)
{
    struct survey found;
    struct stat info;

    s->number = s->highest = s->restarts = 0;
    if (strcmp(s->folder, "-") == 0)
        return 0;
    if (stat(s->folder, &info) < 0)
        return errno == ENOENT ? 0 : gs_fail_errno(err, "%s", s->folder);
    if (!S_ISDIR(info.st_mode))
        return 0;
    if (survey(s, &found, err) < 0)
        return -1;
    return found.has_parts ? 0 : propose(s, found.newest, err);
}

int gs_newest_next(struct gs_newest *s, struct gs_err *err)
{
    const struct gs_err cause = *err;
    struct survey found;

    if (survey(s, &found, err) < 0)
        return -1;
    if (!found.has_candidate) { /* a running job has removed it, having written newer ones */
        if (found.newest && s->restarts++ < MOST_RESTARTS)
            return propose(s, found.newest, err);
        return gs_fail(err, "%s: was removed while it was being read", s->path);
    }
    if (!cause.damaged || !found.before) {
        *err = cause;
        return -1;
    }
    if (!s->glance)
        gs_warn("%s; using the checkpoint before it", cause.text);
    return propose(s, found.before, err);
}
