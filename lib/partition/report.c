#include "partition/report.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/message.h"
#include "base/text.h"

static uint64_t total(const uint64_t *counts, uint32_t parts)
{
    uint64_t sum = 0;

    for (uint32_t p = 0; p < parts; p++)
        sum += counts[p];
    return sum;
}

static uint64_t largest(const uint64_t *counts, uint32_t parts)
{
    uint64_t most = 0;

    for (uint32_t p = 0; p < parts; p++)
        most = gs_max(most, counts[p]);
    return most;
}

/* The largest part over the mean. */
static double imbalance(const uint64_t *counts, uint32_t parts)
{
    uint64_t sum = total(counts, parts);

    return sum ? (double)largest(counts, parts) * parts / (double)sum : 1;
}

static int write_json(const struct gs_part_report *r, struct gs_output *out, struct gs_err *err)
{
    struct gs_json json = { 0 };

    gs_json_begin(&json);
    gs_json_count(&json, "parts", r->parts);
    gs_json_count(&json, "edge_cut", r->cut);
    gs_json_counts(&json, "halo", r->halo, r->parts);
    for (size_t i = 0; i < r->n_balanced; i++)
        gs_json_counts(&json, r->balanced[i].name, r->balanced[i].counts, r->parts);
    gs_json_object(&json, "balance");
    for (size_t i = 0; i < r->n_balanced; i++)
        gs_json_real(&json, r->balanced[i].name, imbalance(r->balanced[i].counts, r->parts));
    gs_json_object_end(&json);
    int rc = gs_output_json(out, &json, err);

    gs_json_free(&json);
    return rc < 0 ? -1 : gs_output_commit(out, err);
}

int gs_part_report(const struct gs_part_report *r, struct gs_output *out, struct gs_err *err)
{
    char balance[256] = "";

    for (size_t i = 0; i < r->n_balanced; i++)
        gs_catf(balance, sizeof balance, "%s%s %.2f", i ? ", " : "", r->balanced[i].name,
                imbalance(r->balanced[i].counts, r->parts));
    gs_note("%" PRIu32 " part%s; cut %" PRIu64 " of %" PRIu64
            " links (%.1f%%); balance (largest part / mean): %s; halo %" PRIu64 ", at most %" PRIu64
            " in a part",
            r->parts, r->parts == 1 ? "" : "s", r->cut, r->links,
            100 * (double)r->cut / (double)gs_max(r->links, 1), balance, total(r->halo, r->parts),
            largest(r->halo, r->parts));
    return out ? write_json(r, out, err) : 0;
}
