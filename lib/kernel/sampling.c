/* Portable kernels that choose among ids. They are also the reference for the vector ones. */
#include "kernel/install.h"

static void survivors(uint8_t *flags, const struct gs_permutation *p, const uint64_t *items,
                      size_t count, uint64_t k)
{
    for (size_t i = 0; i < count; i++)
        flags[i] = gs_permute(p, items[i]) >= k;
}

/* Floyd's algorithm: draw from a growing range, and on a repeat take the range's newest place. */
static void subsets(uint32_t (*places)[GS_SUBSETS], uint32_t count, uint64_t key,
                    const uint32_t *counters, const uint32_t *sizes)
{
    for (size_t s = 0; s < GS_SUBSETS; s++) {
        const uint64_t own_key = gs_random(key, counters[s]);

        for (uint32_t j = 0, newest = sizes[s] - count; j < count; j++, newest++) {
            const uint32_t place = (uint32_t)gs_below(gs_random(own_key, j), newest + 1);
            bool taken = false;

            for (uint32_t k = 0; k < j; k++)
                taken |= places[k][s] == place;
            places[j][s] = taken ? newest : place;
        }
    }
}

static uint32_t outliers(uint32_t *places, uint32_t *ids, uint32_t count, uint32_t shift,
                         uint32_t low, uint32_t span)
{
    uint32_t found = 0;

    for (uint32_t i = 0; i < count; i++) {
        places[found] = i;
        found += ids[i] - low >= span;
        ids[i] += shift;
    }
    return found;
}

void gs_install_sampling_portable(struct gs_kernels *table)
{
    table->survivors = survivors;
    table->subsets = subsets;
    table->outliers = outliers;
}
