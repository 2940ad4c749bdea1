/* The input is one small record. Its checksums are mended, so that its content gets to the tools
 * that take its kind. */
#include <string.h>

#include "fuzz.h"
#include "shard/files.h"
#include "shard/format.h"

#define USE(name, ...) RUN(name, __VA_ARGS__, "-q", "--threads", "1", "-o", "/dev/null")

static void seal(uint8_t *record, size_t size)
{
    uint64_t length, sums[8] = { 0 };

    if (size < sizeof length + sizeof sums)
        return;
    memcpy(&length, record, sizeof length);
    if (length > size - sizeof length - sizeof sums)
        return;
    const size_t start = sizeof length + length, data = size - sizeof sums - start;

    sums[0] = gs_digest(record, start, 0);
    sums[1] = data ? gs_digest(record + start, data, 0) : 0;
    sums[7] = gs_digest(sums, sizeof sums - sizeof *sums, 0);
    memcpy(record + size - sizeof sums, sums, sizeof sums);
}

#define HAS(text) memmem(data, size, text, strlen(text))

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t *record = memcpy(malloc(size + 1), data, size);

    seal(record, size);
    write_file("in", record, size);
    free(record);
    gs_remove_tree("out");
    RUN(gshow, "in", "--check", "-q", "-o", "/dev/null");
    RUN(gexport, "in", "-q", "-o", "out");
    if (HAS("\"graph\"")) {
        USE(gtrain, "in", "--num-epochs", "1", "--num-hidden", "2", "--aug", "mh",
            "--max-proposals", "2");
        USE(geval, "gcn-model.shard", "in", "--predictions", "/dev/null");
    } else if (HAS("\"triples\"")) {
        USE(kgtrain, "in", "--max-step", "2", "--hidden-dim", "4", "--neg-sample-size", "4",
            "--test");
    } else if (HAS("\"clients\"") && !HAS("\"method\"")) {
        USE(fedround, "in", "--rounds", "1", "--clients-per-round", "1", "--arch",
            HAS("sequence") ? "embed:2:tied,unembed" : "lr");
    } else if (HAS("\"views\"")) {
        USE(gaug, "graph.shard", "--views", "in", "--max-proposals", "2");
    } else if (HAS("\"batch\"")) {
        USE(gtrain, "graph.shard", "--batches", "in", "--num-hidden", "2");
    } else {
        USE(geval, "in",
            HAS("\"gnn\"")   ? "graph.shard"
            : HAS("\"kge\"") ? "triples.shard"
                             : "clients.shard");
    }
    return 0;
}
