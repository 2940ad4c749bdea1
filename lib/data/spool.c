#include "data/spool.h"

#include <errno.h>
#include <math.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <xxhash.h>

#include "shard/files.h"

int gs_spool_put(struct gs_spool *s, const void *bytes, size_t size, struct gs_err *err)
{
    if (!s->file) {
        int fd = gs_scratch_file(err);

        if (fd < 0)
            return -1;
        if (!(s->file = fdopen(fd, "w+"))) {
            close(fd);
            return gs_fail_errno(err, "cannot open a scratch file");
        }
    }
    if (size > 0 && fwrite(bytes, size, 1, s->file) != 1)
        return gs_fail_errno(err, "cannot write to a scratch file in $TMPDIR");
    s->size += size;
    return 0;
}

int gs_spool_expect(struct gs_spool *s, double bytes, struct gs_err *err)
{
    struct statvfs disk;
    struct rlimit file;
    double left = INFINITY;

    if (gs_spool_put(s, NULL, 0, err) < 0)
        return -1;
    if (fstatvfs(fileno(s->file), &disk) == 0 && disk.f_blocks > 0)
        left = (double)disk.f_bavail * (double)disk.f_frsize;
    if (getrlimit(RLIMIT_FSIZE, &file) == 0)
        left = fmin(left, (double)file.rlim_cur - (double)s->size);
    if (bytes <= left)
        return 0;
    return gs_fail(err, "%.0f MB are needed in $TMPDIR, and %.0f MB are left", ceil(bytes / 1e6),
                   floor(left / 1e6));
}

int gs_spool_get(struct gs_spool *s, uint64_t offset, void *bytes, size_t size, struct gs_err *err)
{
    if (size == 0)
        return 0;
    if (!s->next && fflush(s->file) != 0)
        return gs_fail_errno(err, "cannot write to a scratch file in $TMPDIR");
    if ((s->next != offset + 1 && fseeko(s->file, (off_t)offset, SEEK_SET) < 0) ||
        fread(bytes, size, 1, s->file) != 1)
        return gs_fail_errno(err, "cannot read a scratch file in $TMPDIR");
    s->next = offset + size + 1;
    return 0;
}

int gs_spool_digest(struct gs_spool *s, uint64_t *digest, struct gs_err *err)
{
    XXH3_state_t *state = XXH3_createState();
    char block[1 << 16];
    int rc = 0;

    if (!state)
        return gs_fail(err, "out of memory");
    XXH3_64bits_reset_withSeed(state, *digest);
    for (uint64_t at = 0; rc == 0 && at < s->size; at += sizeof block) {
        const size_t size = gs_min(sizeof block, s->size - at);

        if ((rc = gs_spool_get(s, at, block, size, err)) == 0)
            XXH3_64bits_update(state, block, size);
    }
    *digest = XXH3_64bits_digest(state);
    XXH3_freeState(state);
    return rc;
}

void gs_spool_free(struct gs_spool *s)
{
    if (s->file)
        fclose(s->file);
    *s = (struct gs_spool){ 0 };
}
