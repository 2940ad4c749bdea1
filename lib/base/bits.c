#include "base/bits.h"

#include "base/memory.h"

int gs_numbered_set_init(struct gs_numbered_set *set, uint64_t bound, struct gs_err *err)
{
    *set = (struct gs_numbered_set){ .n_words = gs_bit_words(bound) };
    return (set->words = gs_zalloc(set->n_words, sizeof *set->words, err)) &&
                   (set->before = gs_alloc(set->n_words, sizeof *set->before, err))
               ? 0
               : -1;
}

uint32_t gs_numbered_set_close(struct gs_numbered_set *set)
{
    uint32_t count = 0;

    for (uint64_t w = 0; w < set->n_words; w++) {
        set->before[w] = count;
        count += gs_ones(set->words[w]);
    }
    return count;
}

void gs_numbered_set_free(struct gs_numbered_set *set)
{
    free(set->words);
    free(set->before);
}
