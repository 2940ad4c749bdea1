#include "base/cli.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/paths.h"
#include "base/text.h"
#include "config.h"

int64_t gs_launcher_rank(void)
{
    static const char *const names[] = { "PMIX_RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK" };
    int64_t rank;

    for (size_t i = 0; i < GS_COUNT(names); i++) {
        const char *value = getenv(names[i]);

        if (value && gs_parse_i64(value, &rank))
            return rank;
    }
    return -1;
}

static bool speaks(const struct gs_cli *cli)
{
    return !cli->ranked || gs_launcher_rank() <= 0;
}

static _Noreturn void exit_after_printing(void)
{
    struct gs_err err;

    if (fflush(stdout) == 0 && !ferror(stdout))
        exit(GS_OK);
    gs_fail(&err, "cannot write to standard output");
    exit(gs_report(&err));
}

/* Help speaks of the tool by the name that it was installed under, such as gs-gpart. */
static const char *called(void)
{
    return program_invocation_short_name;
}

static void print_version(const struct gs_cli *cli)
{
    printf("%s (%s) %s\n", cli->tool, PACKAGE_NAME, PACKAGE_VERSION);
}

/* Two blanks end the names and the value: build-aux/completion.bash relies on it. */
static void print_option(const struct gs_opt *opt)
{
    enum { COLUMN = 32 };
    char buffer[GS_OPT_TEXT_SIZE];
    const char *value =
        opt->type == GS_T_SWITCH && !*(bool *)opt->value ? NULL : gs_opt_value(opt, buffer);
    int width = printf("  ");

    for (const char *c = opt->names; *c; c++)
        width += *c == '|' ? printf(", ") : printf("%c", *c);
    if (opt->arg)
        width += printf(" %s", opt->arg);
    if (width > COLUMN - 2)
        printf("\n%*s", COLUMN, "");
    else
        printf("%*s", COLUMN - width, "");
    printf("%s%s",
           opt->type == GS_T_IGNORED   ? "ignored: "
           : opt->type == GS_T_REFUSED ? "refused: "
                                       : "",
           opt->help);
    if (value)
        printf(" [%s]", value);
    putchar('\n');
}

static void print_table(const struct gs_opt *opts)
{
    for (; opts->type != GS_T_END; opts++)
        if (opts->type == GS_T_HEADING)
            printf("\n%s:\n", opts->help);
        else
            print_option(opts);
}

static void print_help(const struct gs_cli *cli, const struct gs_opt *opts,
                       const struct gs_opt *common)
{
    printf("Usage: %s%s%s [options]", called(), cli->command ? " " : "",
           cli->command ? cli->command : "");
    for (const struct gs_opt *opt = opts; opt->type != GS_T_END; opt++)
        if (opt->type == GS_T_ARG)
            printf(*(const char **)opt->value ? " [%s]" : " %s", opt->names);
    printf("\n%s\n\n", cli->summary);
    print_table(opts);
    print_table(common);
    printf("\nDefaults are in brackets. In option names '_' equals '-'. See %s(1).\n", called());
}

static int unknown_option(const struct gs_cli *cli, const struct gs_opt *opts, const char *word,
                          struct gs_err *err)
{
    char name[GS_OPT_TEXT_SIZE];
    const struct gs_opt *nearest = NULL;
    uint32_t least = (uint32_t)strlen(word) / 3;

    for (; opts->type != GS_T_END; opts++) {
        if (!opts->value || opts->type == GS_T_ARG)
            continue;
        uint32_t distance = gs_edit_distance(word, gs_opt_name(opts, name));
        if (distance <= least) {
            least = distance;
            nearest = opts;
        }
    }
    if (nearest)
        return gs_fail_usage(err, "unknown option %s; did you mean %s?", word,
                             gs_opt_name(nearest, name));
    return gs_fail_usage(err, "unknown option %s; see %s%s%s --help", word, called(),
                         cli->command ? " " : "", cli->command ? cli->command : "");
}

static int take_argument(struct gs_opt *opts, const char *word, struct gs_err *err)
{
    for (; opts->type != GS_T_END; opts++)
        if (opts->type == GS_T_ARG && !opts->given) {
            opts->given = true;
            return gs_opt_set(opts, word, err);
        }
    return gs_fail_usage(err, "unexpected argument '%s'", word);
}

static int parse_words(const struct gs_cli *cli, char **words, struct gs_opt *opts,
                       struct gs_opt *common, struct gs_err *err)
{
    struct gs_argument *next = cli->arguments;

    for (bool only_arguments = false; *words; words++) {
        const char *word = *words, *equals = strchr(word, '=');
        const char *value = equals ? equals + 1 : NULL;
        char name[GS_OPT_TEXT_SIZE];

        if (only_arguments || word[0] != '-' || !word[1]) {
            if (take_argument(opts, word, err) < 0)
                return -1;
            continue;
        }
        if (strcmp(word, "--") == 0) {
            only_arguments = true;
            continue;
        }
        snprintf(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);
        struct gs_opt *opt = gs_opt_find(opts, name);
        if (!opt && !(opt = gs_opt_find(common, name)))
            return unknown_option(cli, opts, name, err);
        if (opt->arg && !value && !(value = *++words))
            return gs_fail_usage(err, "%s needs a value (%s)", name, opt->arg);
        opt->given = true;
        if (next && gs_opt_find(opts, name))
            *next++ = (struct gs_argument){ opt, value };
        if (gs_opt_set(opt, value, err) < 0)
            return -1;
    }
    for (; opts->type != GS_T_END; opts++)
        if (opts->type == GS_T_ARG && !*(const char **)opts->value)
            return gs_fail_usage(err, "%s is missing: %s", opts->names, opts->help);
    return 0;
}

/* Help comes before parsing, so that it shows the defaults and works on a faulty line. */
static void answer_help(const struct gs_cli *cli, char **words, const struct gs_opt *opts,
                        const struct gs_opt *common)
{
    for (; *words && strcmp(*words, "--") != 0; words++) {
        bool version = strcmp(*words, "--version") == 0;

        if (!version && strcmp(*words, "--help") != 0 && strcmp(*words, "-h") != 0)
            continue;
        if (speaks(cli) && version)
            print_version(cli);
        else if (speaks(cli))
            print_help(cli, opts, common);
        exit_after_printing();
    }
}

void gs_cli_parse(const struct gs_cli *cli, int argc, char **argv, struct gs_opt *opts)
{
    bool quiet = false, answered = false;
    struct gs_opt common[] = {
        GS_OPT_HEADING("General"),
        GS_OPT_SWITCH("--quiet|-q", &quiet, "print only warnings and errors"),
        GS_OPT_SWITCH("--help|-h", &answered, "print this help"),
        GS_OPT_SWITCH("--version", &answered, "print the version"), GS_OPT_END
    };
    char **words = argv + (argc > 0), name[GS_OPT_TEXT_SIZE];
    struct gs_err err;

    /* Past a file size limit, let write() fail, so that the partial output is removed. */
    signal(SIGXFSZ, SIG_IGN);
    gs_message_init(cli->tool, GS_NORMAL);
    answer_help(cli, words, opts, common);
    if (parse_words(cli, words, opts, common, &err) < 0 ||
        gs_check_paths(opts, cli->reads_any_file, &err) < 0)
        exit(speaks(cli) ? gs_report(&err) : GS_USAGE);
    gs_message_init(cli->tool, !speaks(cli) ? GS_SILENT : quiet ? GS_QUIET : GS_NORMAL);
    for (; opts->type != GS_T_END; opts++)
        if (opts->type == GS_T_IGNORED && opts->given)
            gs_warn("%s is ignored: %s", gs_opt_name(opts, name), opts->help);
}

int gs_cli_dispatch(const struct gs_cli *cli, int argc, char **argv,
                    const struct gs_command *commands)
{
    const char *word = argc > 1 ? argv[1] : "";
    char names[128] = "";
    struct gs_err err;

    gs_message_init(cli->tool, GS_NORMAL);
    for (const struct gs_command *c = commands; c->name; c++) {
        if (strcmp(word, c->name) == 0)
            return c->main(argc - 1, argv + 1);
        gs_catf(names, sizeof names, "%s%s", *names ? "|" : "", c->name);
    }
    if (strcmp(word, "--version") == 0) {
        print_version(cli);
        exit_after_printing();
    }
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
        printf("Usage: %s %s [options]\n%s\n\n", called(), names, cli->summary);
        for (const struct gs_command *c = commands; c->name; c++)
            printf("  %-10s%s\n", c->name, c->summary);
        printf("\nEach has its own --help. See %s(1).\n", called());
        exit_after_printing();
    }
    gs_fail_usage(&err, "the first word must be the kind of data: %s", names);
    return gs_report(&err);
}
