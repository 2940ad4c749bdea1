/* Keeps a tool from writing over what it reads, or two of its outputs over each other. */
#ifndef GS_BASE_PATHS_H
#define GS_BASE_PATHS_H

#include "base/options.h"

/* Fail if an option that names an output has the same file as another path on the command line.
 * Only views and starting weights may be replaced by what is made from them. */
GS_MUST_USE int gs_check_paths(const struct gs_opt *opts, struct gs_err *err);

#endif
