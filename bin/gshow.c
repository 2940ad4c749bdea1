#include "base/cli.h"
#include "shard/show.h"

int main(int argc, char **argv)
{
    const struct gs_cli cli = { .tool = "gshow", .summary = "Describe or verify any shard." };
    struct gs_show_params p = { 0 };
    const char *in = "-", *out = "-";
    struct gs_opt opts[] = {
        GS_ARG("SHARD", &in, "a shard file, a folder of parts or a checkpoint folder"),
        GS_OPT_SWITCH("--json", &p.json, "print one line of JSON"),
        GS_OPT_SWITCH("--check", &p.check, "verify every byte first"),
        GS_OPT_TEXT("--output|-o", "FILE", &out, "where to write the summary"), GS_OPT_END
    };
    struct gs_err err;

    gs_cli_parse(&cli, argc, argv, opts);
    return gs_show(in, out, &p, &err) < 0 ? gs_report(&err) : GS_OK;
}
