#include "data/spool.h"

#include <errno.h>
#include <unistd.h>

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

void gs_spool_free(struct gs_spool *s)
{
    if (s->file)
        fclose(s->file);
    *s = (struct gs_spool){ 0 };
}
