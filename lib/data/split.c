#include "data/split.h"

#include <math.h>

#include "base/random.h"
#include "base/text.h"

const char *gs_split_name(enum gs_split split)
{
    static const char *const names[GS_SPLITS] = { "none", "train", "valid", "test" };

    return names[split];
}

int gs_split_parse(const char *text, double ratios[GS_SPLITS], struct gs_err *err)
{
    bool valid =
        gs_parse_reals(text, ratios + GS_TRAIN, GS_SPLITS - GS_TRAIN) == GS_SPLITS - GS_TRAIN;

    ratios[GS_UNSPLIT] = 1;
    for (int s = GS_TRAIN; valid && s < GS_SPLITS; s++) {
        ratios[GS_UNSPLIT] -= ratios[s];
        valid = ratios[s] >= 0 && ratios[GS_UNSPLIT] > -1e-9;
    }
    if (!valid)
        return gs_fail_usage(err,
                             "--split-ratio takes three shares that add up to at most 1, such as "
                             "0.6,0.2,0.2, not '%s'",
                             text);
    return 0;
}

void gs_split_deal(uint8_t *split, uint64_t count, const int32_t *labels,
                   const double ratios[GS_SPLITS], uint64_t seed)
{
    uint64_t eligible = 0, ends[GS_SPLITS] = { 0 };
    double share = 0;

    for (uint64_t i = 0; i < count; i++)
        eligible += !labels || labels[i] >= 0;
    for (int s = GS_TRAIN; s < GS_SPLITS; s++) {
        share += ratios[s];
        ends[s] = (uint64_t)round(share * (double)eligible);
    }

    const struct gs_permutation order = gs_permutation(gs_key(seed, "split"), eligible);
    for (uint64_t i = 0, dealt = 0; i < count; i++) {
        uint64_t place = !labels || labels[i] >= 0 ? gs_permute(&order, dealt++) : UINT64_MAX;

        split[i] = place < ends[GS_TRAIN]   ? GS_TRAIN
                   : place < ends[GS_VALID] ? GS_VALID
                   : place < ends[GS_TEST]  ? GS_TEST
                                            : GS_UNSPLIT;
    }
}
