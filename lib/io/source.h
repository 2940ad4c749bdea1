/* What a user names as input, seen as a list of files: a folder, a zip or tar archive (compressed
 * or not, from a file or a pipe), or one file by itself. A folder or archive of a single file
 * stands for that file. Hidden files and macOS's resource forks are left out. */
#ifndef GS_IO_SOURCE_H
#define GS_IO_SOURCE_H

#include "dataset/names.h"
#include "io/stream.h"

struct gs_source {
    char *name;            /* for messages */
    struct gs_names paths; /* of the files, relative to the folder or archive */
    bool single;           /* one file by itself, which can be read only once */

    struct gs_stream *stream;   /* that file, or the archive; NULL for a folder */
    GS_ARRAY(uint32_t) entries; /* each file's place in the archive */
    struct gs_slice *slices;    /* by place, or NULL: what has been copied to `unpacked` */
    int unpacked;
};

/* "-" is standard input. An archive that is compressed or piped is first copied to $TMPDIR. */
GS_MUST_USE int gs_source_open(struct gs_source **source, const char *path, struct gs_err *err);

/* Likewise for an archive inside another. Takes over the stream, even on failure. */
GS_MUST_USE int gs_source_adopt(struct gs_source **source, struct gs_stream *stream,
                                struct gs_err *err);
void gs_source_free(struct gs_source *source);

/* The first file from number `from` on whose path, or its part after any slash, matches the shell
 * pattern; or GS_NO_NAME. Wildcards match no slash. */
uint32_t gs_source_find(const struct gs_source *source, const char *pattern, uint32_t from);

static inline bool gs_source_has(const struct gs_source *source, const char *pattern)
{
    return gs_source_find(source, pattern, 0) != GS_NO_NAME;
}

/* Say beforehand which files will be opened, if they may be many. This may use $TMPDIR. */
GS_MUST_USE int gs_source_prepare(struct gs_source *source, const uint32_t *files, uint32_t count,
                                  struct gs_err *err);

/* Open a file, in any order. The stream may outlive the source. */
GS_MUST_USE int gs_source_read(struct gs_stream **stream, struct gs_source *source, uint32_t file,
                               struct gs_err *err);

/* Open the one file that the source, or `path`, is or holds. */
GS_MUST_USE int gs_source_only(struct gs_stream **stream, struct gs_source *source,
                               struct gs_err *err);
GS_MUST_USE int gs_source_file(struct gs_stream **stream, const char *path, struct gs_err *err);

#endif
