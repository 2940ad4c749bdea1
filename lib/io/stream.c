#include "io/stream.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

#include "dataset/names.h"
#include "io/field.h"
#include "shard/files.h"

enum { TAR_BLOCK = 512, MAX_LAYERS = 8, MAX_CHARACTER = 16 };

const char *gs_encoding = "UTF-8";

/* Bytes come from a descriptor, or from libarchive, zlib or iconv, which in turn read `inner`. */
struct gs_stream {
    char *name;
    enum gs_content content;
    uint8_t *buffer;
    size_t at, filled;
    bool ended;

    int fd;
    bool named;                    /* it was opened by its name */
    bool seekable, slice;          /* a slice is followed by other bytes in its file */
    int64_t start, size, position; /* if so; `position` counts from `start` */

    struct archive *archive;
    struct gs_stream *inner;
    struct gs_err inner_err; /* libarchive cannot carry it through */
    z_stream zlib;
    bool between_members; /* of a gzip file */
    iconv_t decoder;
    size_t incomplete; /* the decoder has seen so many bytes of its next character */
    uint64_t lines;    /* that the decoder has finished */
};

static struct gs_stream *new_stream(const char *name, struct gs_err *err)
{
    struct gs_stream *s = gs_zalloc(1, sizeof *s, err);

    if (!s)
        return NULL;
    s->fd = -1;
    if ((s->name = gs_strdup(name, err)) &&
        (s->buffer = gs_alloc(GS_STREAM_BUFFER + MAX_CHARACTER, 1, err)))
        return s;
    gs_stream_free(s);
    return NULL;
}

void gs_stream_free(struct gs_stream *s)
{
    if (!s)
        return;
    archive_read_free(s->archive);
    gs_stream_free(s->inner);
    inflateEnd(&s->zlib);
    if (s->decoder)
        iconv_close(s->decoder);
    if (s->fd >= 0)
        close(s->fd);
    GS_FREE(s->buffer, s->name, s);
}

const char *gs_stream_name(const struct gs_stream *s)
{
    return s->name;
}

enum gs_content gs_stream_content(const struct gs_stream *s)
{
    return s->content;
}

static int fail_damaged(const struct gs_stream *s, const char *cause, struct gs_err *err)
{
    return gs_fail(err, "%s: damaged or truncated (%.*s); fetch it again", s->name,
                   (int)strcspn(cause, "\n"), cause);
}

static int fail_archive(const struct gs_stream *s, struct gs_err *err)
{
    const char *cause = archive_error_string(s->archive);

    if (s->inner_err.status == GS_OK)
        return fail_damaged(s, cause ? cause : "cannot unpack", err);
    *err = s->inner_err;
    return -1;
}

static la_ssize_t feed_archive(struct archive *archive, void *self, const void **block)
{
    struct gs_stream *s = self;
    const uint8_t *bytes;
    size_t size;

    (void)archive;
    if (gs_stream_peek(s->inner, 1, &bytes, &size, &s->inner_err) < 0)
        return ARCHIVE_FATAL;
    gs_stream_skip(s->inner, size);
    *block = bytes;
    return (la_ssize_t)size;
}

static la_int64_t seek_archive(struct archive *archive, void *self, la_int64_t offset, int whence)
{
    struct gs_stream *file = ((struct gs_stream *)self)->inner;
    int64_t base = whence == SEEK_SET ? 0 : whence == SEEK_END ? file->size : file->position;

    (void)archive;
    if (offset < -base || offset > file->size - base)
        return ARCHIVE_FATAL;
    file->at = file->filled = 0;
    file->ended = false;
    return file->position = base + offset;
}

/* libarchive ignores gzip's checksums, so zlib reads that format. A file may have many members,
 * as bgzip's have, and zeros as padding after each. */
static int fill_from_gzip(struct gs_stream *s, struct gs_err *err)
{
    z_stream *z = &s->zlib;
    size_t size;

    if (gs_stream_peek(s->inner, 1, &z->next_in, &size, err) < 0)
        return -1;
    if (s->between_members && (size == 0 || *z->next_in == 0)) {
        gs_stream_skip(s->inner, size > 0);
        s->ended = size == 0;
        return 0;
    }
    z->avail_in = (uInt)size;
    z->next_out = s->buffer + s->filled;
    z->avail_out = (uInt)(GS_STREAM_BUFFER - s->filled);
    const int status = inflate(z, Z_NO_FLUSH);

    if (status != Z_OK && status != Z_STREAM_END)
        return fail_damaged(s, z->msg ? z->msg : size ? zError(status) : "it ends early", err);
    gs_stream_skip(s->inner, size - z->avail_in);
    s->filled = GS_STREAM_BUFFER - z->avail_out;
    if ((s->between_members = status == Z_STREAM_END))
        inflateReset(z);
    return 0;
}

/* The buffer has a margin, so that one more character always fits. */
static int fill_from_decoder(struct gs_stream *s, struct gs_err *err)
{
    const uint8_t *bytes;
    size_t size;

    if (gs_stream_peek(s->inner, s->incomplete + 1, &bytes, &size, err) < 0)
        return -1;
    char *in = (char *)bytes, *out = (char *)s->buffer + s->filled;
    size_t left = size, space = GS_STREAM_BUFFER + MAX_CHARACTER - s->filled;

    iconv(s->decoder, size ? &in : NULL, &left, &out, &space);
    if (size > 0 && left == size && (errno != EINVAL || size == s->incomplete))
        return gs_fail(err, "%s:%" PRIu64 ": is not %s; give its own encoding with --encoding",
                       s->name, s->lines + 1, gs_encoding);
    for (; (char *)s->buffer + s->filled < out; s->filled++)
        s->lines += s->buffer[s->filled] == '\n';
    s->incomplete = left == size ? size : 0;
    gs_stream_skip(s->inner, size - left);
    s->ended = size == 0;
    return 0;
}

static int fill(struct gs_stream *s, struct gs_err *err)
{
    uint8_t *to = s->buffer + s->filled;
    size_t space = GS_STREAM_BUFFER - s->filled;
    ssize_t size;

    if (s->decoder)
        return fill_from_decoder(s, err);
    if (s->inner && !s->archive)
        return fill_from_gzip(s, err);
    if (s->archive) {
        if ((size = archive_read_data(s->archive, to, space)) < 0)
            return fail_archive(s, err);
    } else {
        if (s->slice)
            space = gs_min(space, (uint64_t)(s->size - s->position));
        size =
            s->seekable ? pread(s->fd, to, space, s->start + s->position) : read(s->fd, to, space);
        if (size < 0)
            return errno == EINTR ? 0 : gs_fail_errno(err, "%s: cannot read", s->name);
        s->position += size;
    }
    s->filled += (size_t)size;
    s->ended = size == 0;
    return 0;
}

int gs_stream_peek(struct gs_stream *s, size_t least, const uint8_t **bytes, size_t *size,
                   struct gs_err *err)
{
    while (s->filled - s->at < gs_min(least, GS_STREAM_BUFFER) && !s->ended) {
        memmove(s->buffer, s->buffer + s->at, s->filled - s->at);
        s->filled -= s->at;
        s->at = 0;
        if (fill(s, err) < 0)
            return -1;
    }
    *bytes = s->buffer + s->at;
    *size = gs_min(s->filled - s->at, GS_STREAM_BUFFER);
    return 0;
}

int gs_stream_start(struct gs_stream *s, char *start, size_t size, struct gs_err *err)
{
    const uint8_t *bytes = (const uint8_t *)"";
    size_t length = 0;

    if (s->content == GS_TEXT && gs_stream_peek(s, size + 2, &bytes, &length, err) < 0)
        return -1;
    const size_t mark = length >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;

    length = gs_min(length - mark, size - 1);
    memcpy(start, bytes + mark, length);
    start[length] = '\0';
    return 0;
}

void gs_stream_skip(struct gs_stream *s, size_t size)
{
    s->at += size;
}

static const struct signature {
    size_t offset;
    const char *magic;
    enum gs_content content;
    int filter;
} signatures[] = {
    { 0, "\x1f\x8b", .filter = ARCHIVE_FILTER_GZIP },
    { 4, "1AY&SY", .filter = ARCHIVE_FILTER_BZIP2 },
    { 4, "\x17rE8P\x90", .filter = ARCHIVE_FILTER_BZIP2 }, /* empty */
    { 0, "\3757zXZ", .filter = ARCHIVE_FILTER_XZ },
    { 0, "\x28\xb5\x2f\xfd", .filter = ARCHIVE_FILTER_ZSTD },
    { 0, "\x50\x2a\x4d\x18", .filter = ARCHIVE_FILTER_ZSTD }, /* pzstd */
    { 0, "PK\3\4", .content = GS_ZIP },
    { 0, "PK\5\6", .content = GS_ZIP },
    { 0, "\x93NUMPY", .content = GS_NPY },
    { 0, "\x80\2", .content = GS_PICKLE },
    { 0, "\x80\3", .content = GS_PICKLE },
    { 0, "\x80\4", .content = GS_PICKLE },
    { 0, "\x80\5", .content = GS_PICKLE },
    { 0, "\x89HDF", .content = GS_HDF5 },
    { 0, "PAR1\x15", .content = GS_PARQUET },
    { 8, "{\"__metadata__\"", .content = GS_SHARD },
};

static struct signature recognise(const uint8_t *bytes, size_t size)
{
    for (const struct signature *s = signatures; s < signatures + GS_COUNT(signatures); s++)
        if (size >= s->offset + strlen(s->magic) &&
            memcmp(bytes + s->offset, s->magic, strlen(s->magic)) == 0)
            return *s;
    /* IDX starts with two zeros, the type of its items and its number of dimensions. */
    if (size >= 4 && !bytes[0] && !bytes[1] && bytes[2] >= 8 && bytes[2] <= 14 && bytes[2] != 10 &&
        bytes[3] >= 1 && bytes[3] <= 4)
        return (struct signature){ .content = GS_IDX };
    /* Text may say "ustar" here too, but only a tar header also holds a NUL. */
    bool tar = size > 262 && memcmp(bytes + 257, "ustar", 5) == 0 && memchr(bytes, 0, 262);
    return (struct signature){ .content = tar ? GS_TAR : GS_TEXT };
}

/* Put a new stream on top of *stream, which it is to read. */
static struct gs_stream *add_layer(struct gs_stream **stream, struct gs_err *err)
{
    struct gs_stream *s = new_stream((*stream)->name, err);

    if (s) {
        s->inner = *stream;
        *stream = s;
    }
    return s;
}

static int add_gzip(struct gs_stream **stream, struct gs_err *err)
{
    enum { GZIP_HEADER = 16 };
    struct gs_stream *s = add_layer(stream, err);

    if (!s)
        return -1;
    return inflateInit2(&s->zlib, MAX_WBITS + GZIP_HEADER) == Z_OK ? 0
                                                                   : gs_fail(err, "out of memory");
}

static int add_archive(struct gs_stream **stream, struct gs_err *err)
{
    struct gs_stream *s = add_layer(stream, err);

    if (!s)
        return -1;
    if (!(s->archive = archive_read_new()))
        return gs_fail(err, "out of memory");
    archive_read_set_callback_data(s->archive, s);
    archive_read_set_read_callback(s->archive, feed_archive);
    return 0;
}

static int add_decoder(struct gs_stream **stream, struct gs_err *err)
{
    if (gs_field_among(gs_field(gs_encoding), "UTF-8,UTF8"))
        return 0;
    struct gs_stream *s = add_layer(stream, err);

    if (!s)
        return -1;
    if ((intptr_t)(s->decoder = iconv_open("UTF-8", gs_encoding)) != -1)
        return 0;
    s->decoder = NULL;
    return gs_fail_usage(err, "--encoding takes a name that iconv -l lists, not '%s'", gs_encoding);
}

/* Remove one layer at a time, so that each has its checksum verified. */
static int decompress(struct gs_stream **stream, struct gs_err *err)
{
    for (int layer = 0; layer <= MAX_LAYERS; layer++) {
        struct archive_entry *entry;
        const uint8_t *bytes;
        size_t size;

        if (gs_stream_peek(*stream, TAR_BLOCK, &bytes, &size, err) < 0)
            return -1;
        const struct signature found = recognise(bytes, size);
        (*stream)->content = found.content;
        if (found.filter == ARCHIVE_FILTER_NONE)
            return found.content == GS_TEXT ? add_decoder(stream, err) : 0;
        if ((found.filter == ARCHIVE_FILTER_GZIP ? add_gzip : add_archive)(stream, err) < 0)
            return -1;
        struct gs_stream *s = *stream;
        if (s->archive && (archive_read_support_format_raw(s->archive) != ARCHIVE_OK ||
                           archive_read_append_filter(s->archive, found.filter) != ARCHIVE_OK ||
                           archive_read_open1(s->archive) != ARCHIVE_OK ||
                           archive_read_next_header(s->archive, &entry) != ARCHIVE_OK))
            return fail_archive(s, err);
    }
    return gs_fail(err, "%s: compressed more than %d times over", (*stream)->name, MAX_LAYERS);
}

static int keep_if_ok(struct gs_stream **stream, int rc)
{
    if (rc < 0) {
        gs_stream_free(*stream);
        *stream = NULL;
    }
    return rc;
}

int gs_stream_open(struct gs_stream **stream, const char *path, struct gs_err *err)
{
    struct gs_stream *s = *stream = new_stream(gs_input_name(path), err);
    struct stat info;

    if (!s)
        return -1;
    s->named = strcmp(path, "-") != 0;
    s->fd = s->named ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
    if (s->fd < 0 || fstat(s->fd, &info) < 0)
        return keep_if_ok(stream, gs_fail_errno(err, "%s", s->name));
    if (isatty(s->fd))
        return keep_if_ok(stream,
                          gs_fail_usage(err, "no input: name a file, or pipe one in (see --help)"));
    if ((s->seekable = S_ISREG(info.st_mode))) {
        s->start = lseek(s->fd, 0, SEEK_CUR);
        s->size = info.st_size - s->start;
    }
    return keep_if_ok(stream, decompress(stream, err));
}

int gs_stream_open_dialogue(struct gs_stream **stream, struct gs_err *err)
{
    struct gs_stream *s = *stream = new_stream(gs_input_name("-"), err);

    if (!s)
        return -1;
    if ((s->fd = dup(STDIN_FILENO)) < 0)
        return keep_if_ok(stream, gs_fail_errno(err, "%s", s->name));
    return keep_if_ok(stream, add_decoder(stream, err));
}

bool gs_stream_is_file(const struct gs_stream *s)
{
    return s->named && s->seekable;
}

int gs_stream_copy(struct gs_stream *s, struct gs_err *err)
{
    const int fd = gs_scratch_file(err);
    const uint8_t *bytes;

    for (size_t size = 1; fd >= 0 && size > 0; gs_stream_skip(s, size))
        if (gs_stream_peek(s, 1, &bytes, &size, err) < 0 ||
            gs_write_all(fd, bytes, size, "scratch file in $TMPDIR", err) < 0) {
            close(fd);
            return -1;
        }
    return fd;
}

int gs_stream_make_seekable(struct gs_stream **stream, struct gs_err *err)
{
    if ((*stream)->seekable)
        return 0;
    struct gs_stream *copy = new_stream((*stream)->name, err);
    if (!copy || (copy->fd = gs_stream_copy(*stream, err)) < 0)
        return keep_if_ok(&copy, -1);
    copy->size = lseek(copy->fd, 0, SEEK_CUR);
    copy->seekable = true;
    copy->content = (*stream)->content;
    gs_stream_free(*stream);
    *stream = copy;
    return 0;
}

/* A stream of its own for `size` bytes of a file. The caller frees it, even after failure. */
static int open_range(struct gs_stream **stream, const char *name, int fd, int64_t start,
                      int64_t size, struct gs_err *err)
{
    struct gs_stream *s = *stream = new_stream(name, err);

    if (!s)
        return -1;
    s->seekable = s->slice = true;
    s->start = start;
    s->size = size;
    return (s->fd = dup(fd)) < 0 ? gs_fail_errno(err, "%s", name) : 0;
}

/* Zips are read by their central directory: read in sequence, a damaged entry is passed over. */
static int open_archive(struct gs_stream **stream, const struct gs_stream *file, struct gs_err *err)
{
    if (open_range(stream, file->name, file->fd, file->start, file->size, err) < 0 ||
        add_archive(stream, err) < 0)
        return -1;
    struct gs_stream *s = *stream;

    archive_read_set_seek_callback(s->archive, seek_archive);
    if (file->content == GS_ZIP)
        archive_read_support_format_zip_seekable(s->archive);
    else
        archive_read_support_format_tar(s->archive);
    return archive_read_open1(s->archive) == ARCHIVE_OK ? 0 : fail_archive(s, err);
}

/* libarchive accepts a tar that was cut between two entries. */
static int check_tar_end(const struct gs_stream *file, struct gs_err *err)
{
    static const uint8_t zeros[TAR_BLOCK];
    uint8_t last[TAR_BLOCK] = { 1 };
    uint64_t offset = (uint64_t)(file->start + file->size - TAR_BLOCK);

    if (file->size >= TAR_BLOCK && gs_read_at(file->fd, last, TAR_BLOCK, offset, file->name, err))
        return -1;
    if (memcmp(last, zeros, TAR_BLOCK) != 0)
        return fail_damaged(file, "no end marker", err);
    return 0;
}

/* Yields 1, or 0 after the last. Warnings are about names that the locale cannot spell. */
static int next_entry(struct gs_stream *s, struct archive_entry **entry, struct gs_err *err)
{
    int status = archive_read_next_header(s->archive, entry);

    if (status == ARCHIVE_EOF)
        return 0;
    return status == ARCHIVE_OK || status == ARCHIVE_WARN ? 1 : fail_archive(s, err);
}

int gs_stream_list(const struct gs_stream *archive, struct gs_names *paths, struct gs_err *err)
{
    struct archive_entry *entry;
    struct gs_stream *s;
    int rc = open_archive(&s, archive, err);

    while (rc == 0 && (rc = next_entry(s, &entry, err)) > 0) {
        const char *path = archive_entry_pathname(entry);

        if (archive_entry_filetype(entry) == AE_IFDIR)
            path = "";
        else if (!path)
            path = "?";
        rc = gs_names_put(paths, path, err);
    }
    gs_stream_free(s);
    return rc == 0 && archive->content == GS_TAR ? check_tar_end(archive, err) : rc;
}

int gs_stream_entry(struct gs_stream **stream, const struct gs_stream *archive, uint32_t number,
                    const char *path, struct gs_err *err)
{
    struct archive_entry *entry = NULL;
    int rc = open_archive(stream, archive, err) < 0 ? -1 : 1;

    for (uint32_t i = 0; rc > 0 && i <= number; i++)
        rc = next_entry(*stream, &entry, err);
    if (rc == 0)
        rc = gs_fail(err, "%s: changed while it was read", archive->name);
    char *name = rc < 0 ? NULL : gs_format(err, "%s/%s", archive->name, path);
    if (!name)
        return keep_if_ok(stream, -1);
    free((*stream)->name);
    (*stream)->name = name;
    if (archive_entry_filetype(entry) != AE_IFREG || archive_entry_hardlink(entry))
        rc = gs_fail(err, "%s: a link, not a file: unpack the archive", name);
    else if (archive_entry_is_encrypted(entry))
        rc = gs_fail(err, "%s: encrypted: unpack the archive", name);
    return keep_if_ok(stream, rc < 0 ? -1 : decompress(stream, err));
}

/* A damaged member is left where it is, for gs_stream_entry to describe. */
static int unpack_entry(struct gs_stream *s, int fd, uint64_t most, struct gs_slice *slice,
                        struct gs_err *err)
{
    la_ssize_t size;

    slice->start = (uint64_t)lseek(fd, 0, SEEK_CUR);
    while ((size = archive_read_data(s->archive, s->buffer, GS_STREAM_BUFFER)) > 0 &&
           (slice->size += (uint64_t)size) <= most)
        if (gs_write_all(fd, s->buffer, (size_t)size, "scratch file in $TMPDIR", err) < 0)
            return -1;
    slice->unpacked = size == 0;
    return 0;
}

int gs_stream_unpack(const struct gs_stream *archive, struct gs_slice *slices, uint32_t count,
                     uint64_t most, int fd, struct gs_err *err)
{
    struct archive_entry *entry;
    struct gs_stream *s;
    int rc = open_archive(&s, archive, err);

    for (uint32_t i = 0; rc >= 0 && i < count && (rc = next_entry(s, &entry, err)) > 0; i++)
        if (slices[i].wanted && archive_entry_filetype(entry) == AE_IFREG &&
            !archive_entry_hardlink(entry) && !archive_entry_is_encrypted(entry) &&
            (uint64_t)archive_entry_size(entry) <= most)
            rc = unpack_entry(s, fd, most, &slices[i], err);
    gs_stream_free(s);
    return rc < 0 ? -1 : 0;
}

int gs_stream_slice(struct gs_stream **stream, int fd, const struct gs_slice *slice,
                    const char *name, struct gs_err *err)
{
    const int rc = open_range(stream, name, fd, (int64_t)slice->start, (int64_t)slice->size, err);

    return keep_if_ok(stream, rc < 0 ? -1 : decompress(stream, err));
}
