/* Reads a set of records from a folder, a file or a pipe. In a folder, a part's file is opened
 * only when that part is asked for, so a rank needs to see no file but its own. */
#ifndef GS_SHARD_SET_H
#define GS_SHARD_SET_H

#include "shard/blocks.h"

struct gs_set {
    char *path;       /* of a checkpoint folder: the checkpoint chosen in it */
    const char *name; /* for messages */
    struct gs_set_id id;

    struct gs_record **records; /* by part; NULL until opened */
    bool folder;
    int fd; /* the one file of the set, or in a folder that of the part last asked for */
    uint32_t open_part;
    uint64_t size, *offsets; /* of the one file, and of each part in it; NULL in a folder */
    struct gs_block_cache cache;
};

/* Open `path` ("-" is standard input) and its first part. In a file or pipe, all parts are
 * checked to be present, once, and of one set. A checkpoint folder stands for the newest whole
 * checkpoint in it. */
GS_MUST_USE int gs_set_open(struct gs_set **set, const char *path, struct gs_err *err);

/* Likewise, but `path` is the set itself and no folder of checkpoints. */
GS_MUST_USE int gs_set_open_plain(struct gs_set **set, const char *path, struct gs_err *err);

/* Open a set whose identity and offsets are known from another rank. This reads no part, unless
 * the set is one file of one part. */
GS_MUST_USE int gs_set_join(struct gs_set **set, const char *path, const struct gs_set_id *id,
                            const uint64_t *offsets, struct gs_err *err);

void gs_set_free(struct gs_set *set);

/* Fail, naming both kinds, unless the set is one of the '|'-separated `kinds`. */
GS_MUST_USE int gs_set_expect(const struct gs_set *set, const char *kinds, struct gs_err *err);

/* One part, or NULL on failure. Its header lasts as long as the set; its data can be read
 * until another part is asked for. */
GS_MUST_USE const struct gs_record *gs_set_part(struct gs_set *set, uint32_t part,
                                                struct gs_err *err);

/* Rows [first, first + count) of an array whose rows are spread, in order, over the set's parts.
 * `want` has the shape of the whole array. */
GS_MUST_USE int gs_set_read_rows(struct gs_set *set, struct gs_tensor want, uint64_t first,
                                 uint64_t count, void *rows, struct gs_err *err);

/* All its rows. */
GS_MUST_USE static inline int gs_set_read(struct gs_set *set, struct gs_tensor want, void *rows,
                                          struct gs_err *err)
{
    return gs_set_read_rows(set, want, 0, want.shape[0], rows, err);
}

/* Likewise where part p is known to hold rows [starts[p], starts[p + 1]), so that the parts before
 * `first` need not be opened. */
GS_MUST_USE int gs_set_read_slice(struct gs_set *set, struct gs_tensor want, const uint64_t *starts,
                                  uint64_t first, uint64_t count, void *rows, struct gs_err *err);

/* Open every part. After that, gs_set_joined adds the others' rows to a tensor of the first. */
GS_MUST_USE int gs_set_open_parts(struct gs_set *set, struct gs_err *err);
struct gs_tensor gs_set_joined(const struct gs_set *set, struct gs_tensor first);

/* The bytes that this tensor has in the parts that have been opened. Unlike a count in a header,
 * they are known to exist. */
uint64_t gs_set_tensor_size(const struct gs_set *set, const char *name);

/* Check every byte of every part. */
GS_MUST_USE int gs_set_verify(struct gs_set *set, struct gs_err *err);

#endif
