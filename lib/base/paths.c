#include "base/paths.h"

#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* These mean the same in every tool. */
static const char *const outputs[] = { "--output",      "--log",        "--summary", "--report",
                                       "--predictions", "--embeddings", NULL };
static const char *const renewable[] = { "--views", "--init", NULL };
static const char *const path_values[] = { "FILE", "DIR", "MODEL", NULL };

static bool is_among(const char *word, const char *const *words)
{
    while (*words && strcmp(*words, word) != 0)
        words++;
    return *words != NULL;
}

static const char *path_of(const struct gs_opt *opt)
{
    bool is_path =
        opt->type == GS_T_ARG || (opt->type == GS_T_TEXT && is_among(opt->arg, path_values));

    return is_path ? *(const char **)opt->value : NULL;
}

/* A regular file or, for one that is yet to be made, its folder and its name there. */
struct place {
    struct stat info;
    char name[NAME_MAX + 1];
};

static bool locate(struct place *p, const char *path, bool is_output)
{
    char copy[PATH_MAX];

    p->name[0] = '\0';
    if (strcmp(path, "-") == 0)
        return !is_output && fstat(STDIN_FILENO, &p->info) == 0 && S_ISREG(p->info.st_mode);
    if (stat(path, &p->info) == 0)
        return S_ISREG(p->info.st_mode);
    snprintf(copy, sizeof copy, "%s", path);
    snprintf(p->name, sizeof p->name, "%s", basename(copy));
    return stat(dirname(copy), &p->info) == 0;
}

int gs_check_paths(const struct gs_opt *opts, struct gs_err *err)
{
    char name[GS_OPT_TEXT_SIZE], other_name[GS_OPT_TEXT_SIZE];
    struct place a, b;

    for (const struct gs_opt *out = opts; out->type != GS_T_END; out++) {
        if (!path_of(out) || !is_among(gs_opt_name(out, name), outputs) ||
            !locate(&a, path_of(out), true))
            continue;
        for (const struct gs_opt *other = opts; other->type != GS_T_END; other++) {
            if (other == out || !path_of(other) ||
                !locate(&b, path_of(other), is_among(gs_opt_name(other, other_name), outputs)) ||
                (strcmp(name, "--output") == 0 && is_among(other_name, renewable)))
                continue;
            if (a.info.st_dev == b.info.st_dev && a.info.st_ino == b.info.st_ino &&
                strcmp(a.name, b.name) == 0)
                return gs_fail_usage(err, "%s: is both %s and %s; choose another path",
                                     path_of(out), name, other_name);
        }
    }
    return 0;
}
