/* A thing and its settings in one word: "conv:32:3:pad=1", "sgd:momentum=0.9:nesterov". */
#ifndef GS_NN_SPEC_H
#define GS_NN_SPEC_H

#include "base/options.h"

/* Set `fields`, an option table without dashes, from the ':'-separated parts of `text`, which is
 * cut up in place. A part is NAME=VALUE, the name of a switch, or a value for the first field that
 * has none yet. */
GS_MUST_USE int gs_spec_parse(char *text, struct gs_opt *fields, struct gs_err *err);

/* Fail if a field after the first was given that is not among the space-separated `allowed`. */
GS_MUST_USE int gs_spec_allow(const struct gs_opt *fields, const char *allowed, struct gs_err *err);

#endif
