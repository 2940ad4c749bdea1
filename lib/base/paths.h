/* Where paths lead. Keeps a tool from writing over what it reads, or two of its outputs over each
 * other. */
#ifndef GS_BASE_PATHS_H
#define GS_BASE_PATHS_H

#include <limits.h>

#include "base/options.h"

/* Fail if an option that names an output has the same file as another path on the command line, or
 * lies in a folder that is named there and could be read as part of it: as one of its parts or
 * checkpoints or, with `reads_any_file`, as any file in it that is no shard.
 * Only views and starting weights may be replaced, by their own later state. */
GS_MUST_USE int gs_check_paths(const struct gs_opt *opts, bool reads_any_file, struct gs_err *err);

/* The descriptor that an output's path stands for, as "-" and "/dev/stdout" do for 1; or else -1.
 */
int gs_standard_output(const char *path);

/* Spell a path, or fail if it is too long for any file to have. */
GS_MUST_USE GS_PRINTF(3) int gs_path(char path[PATH_MAX], struct gs_err *err, const char *fmt, ...);

/* Follow `path` for as long as it names a link, even to something that is yet to be made. */
GS_MUST_USE int gs_follow_links(char target[PATH_MAX], const char *path, struct gs_err *err);

/* 1 if `path` is a regular file that starts as a shard does, 0 if it is not, or -1. */
GS_MUST_USE int gs_is_shard(const char *path, struct gs_err *err);

#endif
