/* The input is FLUTE's YAML, which may hold lists of layers, optimisers and schedules. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    write_file("in", data, size);
    RUN(fedround, "-q", "--config", "in", "--check-options");
    return 0;
}
