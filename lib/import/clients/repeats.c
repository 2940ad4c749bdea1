#include "import/clients/repeats.h"

#include <inttypes.h>

#include "base/message.h"
#include "base/sort.h"

enum { MOST_SAMPLES = 1 << 20 };

int gs_repeats_add(struct gs_repeats *r, enum gs_split split, uint64_t digest, struct gs_err *err)
{
    if (r->counts[split] == MOST_SAMPLES)
        return 0;
    return gs_push(&r->digests[split], &r->counts[split], err, digest);
}

/* A fresh sample is among the training samples about as often as one of those has a twin. */
void gs_repeats_warn(struct gs_repeats *r)
{
    uint64_t *train = r->digests[GS_TRAIN].at;
    const uint32_t count = r->counts[GS_TRAIN];
    uint32_t twins = 0;

    if (count == 0 || r->counts[GS_VALID] + r->counts[GS_TEST] == 0)
        return;
    qsort(train, count, sizeof *train, gs_compare_u64);
    for (uint32_t i = 0; i < count; i++)
        twins += (i > 0 && train[i - 1] == train[i]) || (i + 1 < count && train[i + 1] == train[i]);
    for (enum gs_split split = GS_VALID; split < GS_SPLITS; split++) {
        const double chance = (double)twins / count;
        uint32_t found = 0;

        for (uint32_t i = 0; i < r->counts[split]; i++)
            found += bsearch(&r->digests[split].at[i], train, count, sizeof *train,
                             gs_compare_u64) != NULL;
        if (found > r->counts[split] * (1.5 * chance + 0.05) ||
            (r->counts[split] == count && found == count && twins < count))
            gs_warn("%" PRIu32 " of %" PRIu32
                    " %s samples are training samples too, so scores on them will be too good",
                    found, r->counts[split], split == GS_TEST ? "test" : "validation");
    }
}

void gs_repeats_free(struct gs_repeats *r)
{
    for (enum gs_split split = 0; split < GS_SPLITS; split++)
        free(r->digests[split].at);
}
