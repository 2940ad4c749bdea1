#include "formats/assignment.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "shard/format.h"

int gs_assignment_read(struct gs_assignment *a, const char *path, struct gs_err *err)
{
    FILE *in = fopen(path, "re");
    char word[GS_NUMBER_SIZE];
    uint64_t part;
    int rc = 0;

    *a = (struct gs_assignment){ 0 };
    if (!in)
        return gs_fail_errno(err, "%s", path);
    while (rc == 0 && fscanf(in, "%31s", word) == 1) {
        if (!gs_parse_u64(word, &part) || part >= GS_MAX_PARTS)
            rc =
                gs_fail(err, "%s:%" PRIu64 ": '%s' is not a part number", path, a->count + 1, word);
        else if ((rc = gs_grow(&a->parts, a->count + 1, err)) == 0)
            a->highest = (uint32_t)gs_max(a->highest, a->parts.at[a->count++] = (uint32_t)part);
    }
    fclose(in);
    return rc == 0 && !a->count ? gs_fail(err, "%s: is empty", path) : rc;
}
