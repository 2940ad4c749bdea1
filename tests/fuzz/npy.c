/* The input is a NumPy array, in every role. */
#include <string.h>

#include "fuzz.h"

#define PACK(...) RUN(gpack, __VA_ARGS__, "-q", "-o", "/dev/null")

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 6 || memcmp(data, "\x93NUMPY", 6) != 0)
        return 0;
    write_file("in", data, size);
    PACK("graph", "in", "--degree-features");
    PACK("graph", "edges.txt", "--features", "in");
    PACK("graph", "edges.txt", "--labels", "in");
    PACK("graph", "edges.txt", "--labels", "in", "--multi-label");
    PACK("graph", "edges.txt", "--labels", "labels.txt", "--train", "in");
    PACK("clients", "in", "--train-labels", "labels.txt", "--num-clients", "2");
    return 0;
}
