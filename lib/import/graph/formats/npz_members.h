/* The arrays of an .npz file, or of a folder of .npy files, by their keys. `keys` lists the names
 * that one may have, with commas between them. */
#ifndef GS_IMPORT_GRAPH_FORMATS_NPZ_MEMBERS_H
#define GS_IMPORT_GRAPH_FORMATS_NPZ_MEMBERS_H

#include "import/graph/builder.h"

struct gs_npz {
    struct gs_source *source;
    bool *used; /* by file */
};

/* An array being read. Zeroed, it is closed. */
struct gs_npz_member {
    struct gs_stream *stream;
    struct gs_npy array;
};

struct gs_field gs_npz_key(const struct gs_source *source, uint32_t file);

/* The first array with one of the keys, or GS_NO_NAME. The second also marks it as used. */
uint32_t gs_npz_find(const struct gs_source *source, const char *keys);
uint32_t gs_npz_take(struct gs_npz *z, const char *keys);

/* Close it even after failure. */
GS_MUST_USE int gs_npz_open(struct gs_npz_member *m, struct gs_npz *z, const char *keys,
                            struct gs_err *err);
void gs_npz_close(struct gs_npz_member *m);

/* A whole array, which must have so many items. */
GS_MUST_USE int gs_npz_integers(struct gs_npz *z, const char *keys, int64_t *values, uint64_t count,
                                struct gs_err *err);

/* Append an array of names, if it is there. */
GS_MUST_USE int gs_npz_names(struct gs_npz *z, const char *key, struct gs_names *names,
                             struct gs_err *err);

GS_MUST_USE int gs_npz_schema(struct gs_builder *b, struct gs_npz *z, const char *name,
                              struct gs_err *err);

/* Take what the arrays say in place of --directed, --multi-label and --regression, call `read`, and
 * note those that it has not used. */
GS_MUST_USE int gs_npz_read_layout(struct gs_builder *b, struct gs_source *source,
                                   int (*read)(struct gs_builder *, struct gs_npz *,
                                               struct gs_err *),
                                   struct gs_err *err);

/* A sparse matrix whose arrays are called NAME_indptr or NAME_matrix.indptr, and so on. */
GS_MUST_USE int gs_npz_sparse(struct gs_builder *b, struct gs_npz *z, const char *name,
                              enum gs_input_kind kind, struct gs_err *err);

#endif
