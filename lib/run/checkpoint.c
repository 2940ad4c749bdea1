#include "run/checkpoint.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/message.h"
#include "base/paths.h"
#include "base/random.h"
#include "base/text.h"
#include "comm/comm.h"
#include "comm/io.h"
#include "shard/files.h"

/* A ticket, then a nonce to break ties. The later name wins. */
#define WORKSPACE_PREFIX ".job-"
#define WORKSPACE_NAME WORKSPACE_PREFIX "%09" PRIu64 "-%016" PRIx64
enum { NAME_SIZE = 64 };

/* Give the checkpoints that were passed over a name that no search takes and no commit removes.
 * The path leads through the workspace, so a job that has lost its own renames nothing. */
static int set_damaged_aside(const struct gs_checkpoints *c, struct gs_err *err)
{
    char from[PATH_MAX], to[PATH_MAX];
    struct gs_listing list;
    int rc = gs_list_folder(&list, c->folder, err);

    for (size_t i = 0; rc == 0 && i < list.count; i++) {
        const char *name = list.names.at[i];

        if (gs_checkpoint_number(name) <= c->good)
            continue;
        if (gs_path(from, err, "%s/../%s", c->workspace, name) < 0 ||
            gs_path(to, err, "%s/" GS_DAMAGED_PREFIX "%s", c->folder, name) < 0)
            rc = -1;
        else if (rename(from, to) < 0)
            rc = gs_fail_errno(err, "%s/%s: cannot set it aside", c->folder, name);
        else
            gs_note("the damaged checkpoint is kept as %s", to);
    }
    gs_listing_free(&list);
    return rc;
}

/* All ranks have failed. If the workspace has gone, that is the cause to name. */
static int blame_displacement(const struct gs_checkpoints *c, struct gs_err *err)
{
    return gs_rank() == 0 && gs_checkpoints_held(c, err) < 0 ? gs_everywhere(-1, err) : -1;
}

int gs_checkpoints_newest(struct gs_checkpoints *c, struct gs_set **set, bool glance,
                          struct gs_err *err)
{
    struct gs_newest search = { .folder = c->folder, .glance = glance };
    int rc = gs_comm_open_newest(set, &search, "checkpoint", err);

    if (glance) /* damage is left for the full check to report */
        return rc < 0 && !err->damaged ? -1 : 0;
    c->highest = search.highest;
    c->good = search.number;
    if (rc < 0 && err->damaged) {
        const struct gs_err damage = *err;

        rc = gs_fail_everywhere(err, "%s; no whole checkpoint is left: remove %s to start again",
                                damage.text, c->folder);
    }
    if (rc == 0 && c->good < c->highest)
        rc = gs_comm_agree(gs_rank() == 0 ? set_damaged_aside(c, err) : 0, err);
    return rc < 0 ? blame_displacement(c, err) : 0;
}

int gs_checkpoints_held(const struct gs_checkpoints *c, struct gs_err *err)
{
    if (access(c->workspace, F_OK) == 0 || (errno != ENOENT && errno != ESTALE))
        return 0;
    return gs_fail(err,
                   "%s: another job has taken over this checkpoint folder, or it was removed; give "
                   "each job its own",
                   c->folder);
}

/* Rename an entry of the folder into the workspace, where nobody looks, and delete it there. */
static int discard(const struct gs_checkpoints *c, const char *name, struct gs_err *err)
{
    char from[PATH_MAX], to[PATH_MAX];

    if (gs_path(from, err, "%s/%s", c->folder, name) < 0 ||
        gs_path(to, err, "%s/old-%s", c->workspace, name) < 0)
        return -1;
    if (rename(from, to) < 0) /* if it has gone, so much the better; unless we have */
        return errno == ENOENT ? gs_checkpoints_held(c, err)
                               : gs_fail_errno(err, "%s: cannot remove", from);
    gs_remove_tree(to);
    return 0;
}

static int choose_name(const char *folder, char name[NAME_SIZE], struct gs_err *err)
{
    struct gs_listing list;
    uint64_t ticket = 0;

    if (mkdir(folder, 0777) < 0 && errno != EEXIST)
        return gs_fail_errno(err, "%s: cannot create", folder);
    int rc = gs_list_folder(&list, folder, err);

    for (size_t i = 0; i < list.count; i++) {
        if (gs_starts_with(list.names.at[i], WORKSPACE_PREFIX))
            ticket =
                gs_max(ticket, strtoull(list.names.at[i] + strlen(WORKSPACE_PREFIX), NULL, 10));
        if (gs_is_part_name(list.names.at[i]))
            rc = gs_fail(err, "%s: holds a set of shards; give --checkpoint a folder of its own",
                         folder);
    }
    gs_listing_free(&list);
    snprintf(name, NAME_SIZE, WORKSPACE_NAME, ticket + 1, gs_nonce());
    return rc;
}

/* Of two jobs that start together, at least one sees the other's workspace here. */
static int displace_others(const struct gs_checkpoints *c, const char *own, struct gs_err *err)
{
    struct gs_listing list;

    if (mkdir(c->workspace, 0777) < 0)
        return gs_fail_errno(err, "%s: cannot write", c->folder);
    int rc = gs_list_folder(&list, c->folder, err);

    for (size_t i = list.count; rc == 0 && i-- > 0;) {
        const char *name = list.names.at[i];

        if (!gs_starts_with(name, WORKSPACE_PREFIX) || strcmp(name, own) == 0)
            continue;
        if (strcmp(name, own) > 0)
            rc = gs_fail(
                err, "%s: another job has taken over this checkpoint folder; give each job its own",
                c->folder);
        else
            rc = discard(c, name, err);
    }
    gs_listing_free(&list);
    return rc;
}

int gs_checkpoints_claim(struct gs_checkpoints *c, struct gs_err *err)
{
    char name[NAME_SIZE] = "";

    if (gs_comm_agree(gs_rank() == 0 ? choose_name(c->folder, name, err) : 0, err) < 0)
        return -1;
    gs_comm_broadcast(name, sizeof name);
    if (!(c->workspace = gs_format(err, "%s/%s", c->folder, name)))
        return -1;
    return gs_comm_agree(gs_rank() == 0 ? displace_others(c, name, err) : 0, err);
}

static int write_part(const char *draft, const struct gs_set_id *set, const struct gs_state *state,
                      const struct gs_dict *meta, bool secret, struct gs_err *err)
{
    char path[PATH_MAX];
    struct gs_output *out = NULL;
    int rc = -1;

    if (gs_path(path, err, "%s/" GS_PART_NAME, draft, gs_rank()) == 0 &&
        gs_output_open(&out, path, GS_OUTPUT_PART, err) == 0 &&
        gs_state_write(state, GS_WEIGHTS | GS_CONSTANT | GS_PROGRESS | GS_ROW_IDS, out, set,
                       gs_rank(), meta, err) == 0)
        rc = gs_output_commit(out, err);
    /* The folder has hidden it so far. Its own mode also covers a copy that is taken out. */
    if (rc == 0 && secret && chmod(path, 0600) < 0)
        rc = gs_fail_errno(err, "%s: cannot hide it from other users", path);
    gs_output_free(out);
    return rc;
}

/* Put the draft in place, then drop all but it and the last good checkpoint. */
static int commit(const struct gs_checkpoints *c, const char *draft, uint64_t number,
                  struct gs_err *err)
{
    char path[PATH_MAX];
    struct gs_listing list = { 0 };
    int rc = gs_path(path, err, "%s/" GS_CHECKPOINT_NAME, c->folder, number);

    if (rc == 0 && rename(draft, path) < 0)
        rc = gs_fail_errno(err, "%s: cannot rename into place", path);
    if (rc == 0 && (rc = gs_sync_folder(c->folder, err)) == 0)
        rc = gs_list_folder(&list, c->folder, err);
    for (size_t i = 0; rc == 0 && i < list.count; i++) {
        uint64_t old = gs_checkpoint_number(list.names.at[i]);

        if (old > 0 && old != number && old != c->good)
            rc = discard(c, list.names.at[i], err);
    }
    gs_listing_free(&list);
    return rc;
}

int gs_checkpoints_save(struct gs_checkpoints *c, const struct gs_state *state,
                        const struct gs_dict *meta, struct gs_err *err)
{
    uint64_t number = c->highest + 1, id = gs_nonce();
    char draft[PATH_MAX];
    int rc = 0;

    if (gs_path(draft, err, "%s/" GS_CHECKPOINT_NAME, c->workspace, number) < 0)
        return -1;
    gs_comm_broadcast(&id, sizeof id);
    const struct gs_set_id set = gs_set_id("checkpoint", id, gs_ranks());

    if (gs_rank() == 0 && mkdir(draft, c->secret ? 0700 : 0777) < 0)
        rc = gs_fail_errno(err, "%s: cannot write", c->folder);
    if (gs_comm_agree(rc, err) < 0 ||
        gs_comm_agree(write_part(draft, &set, state, meta, c->secret, err), err) < 0 ||
        gs_comm_agree(gs_rank() == 0 ? commit(c, draft, number, err) : 0, err) < 0)
        return blame_displacement(c, err);
    c->highest = c->good = number;
    return 0;
}

void gs_checkpoints_release(struct gs_checkpoints *c)
{
    if (c->workspace && gs_rank() == 0)
        gs_remove_tree(c->workspace);
    free(c->workspace);
    c->workspace = NULL;
}
