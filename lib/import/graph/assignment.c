#include "import/graph/assignment.h"

#include "io/source.h"
#include "io/table.h"
#include "shard/format.h"

static int read_rows(struct gs_assignment *a, struct gs_table *table, struct gs_err *err)
{
    int more;

    if (table->columns != 1)
        return gs_fail(
            err, "%s: has %zu columns; it needs one, with a part number for each node in order",
            table->name, table->columns);
    while ((more = gs_table_next(table, err)) > 0) {
        struct gs_field field = gs_table_field(table, 0);
        int64_t part;

        if (!gs_field_integer(field, &part) || part < 0 || part >= GS_MAX_PARTS)
            return gs_table_fail(table, err, "'%.*s' is not a part number from 0 to %d",
                                 GS_SHOW(field), GS_MAX_PARTS - 1);
        if (gs_push(&a->parts, &a->count, err, (uint32_t)part) < 0)
            return -1;
        a->highest = (uint32_t)gs_max(a->highest, (uint64_t)part);
    }
    return more == 0 && !a->count ? gs_fail(err, "%s: has no part numbers", table->name) : more;
}

int gs_assignment_read(struct gs_assignment *a, const char *path, struct gs_err *err)
{
    struct gs_stream *stream;
    struct gs_table table;

    *a = (struct gs_assignment){ 0 };
    if (gs_source_file(&stream, path, err) < 0)
        return -1;
    int rc = gs_table_open(&table, stream, &(struct gs_dialect){ .decimal = '.' }, err) < 0
                 ? -1
                 : read_rows(a, &table, err);

    gs_table_close(&table);
    gs_stream_free(stream);
    return rc;
}
