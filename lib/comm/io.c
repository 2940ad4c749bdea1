#include "comm/io.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "comm/comm.h"
#include "shard/files.h"

static int open_on_rank_0(struct gs_set **set, const char *path, const char *kinds,
                          struct gs_err *err)
{
    struct stat info;

    if (gs_ranks() > 1 &&
        (strcmp(path, "-") == 0 ||
         (stat(path, &info) == 0 && !S_ISREG(info.st_mode) && !S_ISDIR(info.st_mode))))
        return gs_fail_usage(err, "%s: several ranks cannot read a pipe; name a file or folder",
                             gs_input_name(path));
    return gs_set_open(set, path, err) < 0 ? -1 : gs_set_expect(*set, kinds, err);
}

int gs_comm_open_set(struct gs_set **set, const char *path, const char *kinds, struct gs_err *err)
{
    struct {
        struct gs_set_id id;
        char inside[NAME_MAX]; /* the checkpoint that rank 0 took from a folder of them */
    } chosen = { 0 };
    char *own_path = NULL;

    *set = NULL;
    int rc = gs_comm_agree(gs_rank() == 0 ? open_on_rank_0(set, path, kinds, err) : 0, err);

    if (rc == 0 && *set) {
        chosen.id = (*set)->id;
        snprintf(chosen.inside, sizeof chosen.inside, "%s", (*set)->path + strlen(path));
    }
    if (rc == 0) {
        gs_comm_broadcast(&chosen, sizeof chosen);
        if (!*set)
            rc = (own_path = gs_format(err, "%s%s", path, chosen.inside))
                     ? gs_set_join(set, own_path, &chosen.id, err)
                     : -1;
        rc = gs_comm_agree(rc, err);
    }
    if (rc < 0) {
        gs_set_free(*set);
        *set = NULL;
    }
    free(own_path);
    return rc;
}

int gs_comm_open_output(struct gs_output **out, const char *path, enum gs_output_type type,
                        struct gs_err *err)
{
    *out = NULL;
    /* mpirun hides write errors on standard output. */
    if (gs_comm_launched() && type != GS_OUTPUT_TEXT && strcmp(path, "-") == 0)
        return gs_everywhere(gs_fail_usage(err, "under mpirun or srun, name the output with -o"),
                             err);
    return gs_comm_agree(gs_rank() == 0 ? gs_output_open(out, path, type, err) : 0, err);
}
