/* What the fuzz targets share. Each calls the tools' own main functions on files in a scratch
 * folder, which is its working directory and which tests/fuzz/run has filled with sound files. */
#ifndef GS_TESTS_FUZZ_H
#define GS_TESTS_FUZZ_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

typedef int tool(int argc, char **argv);
tool gpack_main, gshow_main, gexport_main, gpart_main, gaug_main, gtrain_main, geval_main,
    kgtrain_main, kgquery_main, fedround_main;

#define RUN(name, ...) run_tool(name##_main, (char *[]){ #name, __VA_ARGS__, NULL })

/* Success, bad data and bad usage are all that may come of an input. */
static inline void run_tool(tool *entry, char **argv)
{
    int argc = 0;

    while (argv[argc])
        argc++;
    if (entry(argc, argv) > GS_USAGE)
        abort();
}

static inline void write_file(const char *path, const void *data, size_t size)
{
    FILE *file = fopen(path, "w");

    if (!file || fwrite(data, 1, size, file) != size || fclose(file) != 0)
        abort();
}

#endif
