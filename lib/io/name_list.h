/* Files that list entities, relations or words, one to a line. */
#ifndef GS_IO_NAME_LIST_H
#define GS_IO_NAME_LIST_H

#include "dataset/names.h"
#include "io/field.h"
#include "io/stream.h"

/* Without white space at either end. */
struct gs_field gs_field_trim(struct gs_field field);

/* Append each line that is not blank, trimmed. There must be one. If `numbered`, the list must be
 * empty, and name i is line i + 1: a blank line gives an empty name. */
GS_MUST_USE int gs_name_list_read(struct gs_names *names, const char *path, bool numbered,
                                  struct gs_err *err);

/* A map from ids to names: lines of "id name" or of "name id" that use each id from 0 once, perhaps
 * after a header or their number; or else just names, in order. Further columns are passed over,
 * and CSV's quotes taken off. Leaves `names` indexed. */
struct gs_name_map {
    struct gs_names names;
    bool counted;  /* it began with that number */
    bool distinct; /* no name is repeated */
};

GS_MUST_USE int gs_name_map_read(struct gs_name_map *map, struct gs_stream *in, struct gs_err *err);

#endif
