#include "base/options.h"

#include <assert.h>
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static int fold(char c, bool any_case)
{
    return c == '_' ? '-' : any_case ? tolower((unsigned char)c) : c;
}

/* The position of `word` among the '|'-separated `words`, or -1. */
static int word_index(const char *words, const char *word, bool any_case)
{
    for (int index = 0;; index++) {
        size_t length = strcspn(words, "|"), i = 0;

        while (i < length && fold(words[i], any_case) == fold(word[i], any_case))
            i++;
        if (i == length && !word[i])
            return index;
        if (!words[length])
            return -1;
        words += length + 1;
    }
}

bool gs_is_among(const char *word, const char *words)
{
    return word_index(words, word, false) >= 0;
}

static const char *nth_word(const char *words, uint32_t n, char buffer[GS_OPT_TEXT_SIZE])
{
    while (n-- > 0 && strchr(words, '|'))
        words = strchr(words, '|') + 1;
    snprintf(buffer, GS_OPT_TEXT_SIZE, "%.*s", (int)strcspn(words, "|"), words);
    return buffer;
}

const char *gs_names_of(char buffer[GS_CHOICES_SIZE], const void *table)
{
    const char *const *name;

    for (const char *row = table; memcpy(&name, row, sizeof name), name; row += sizeof name)
        gs_catf(buffer, GS_CHOICES_SIZE, "%s%s", *buffer ? "|" : "", *name);
    return buffer;
}

struct gs_opt *gs_opt_find(struct gs_opt *opts, const char *name)
{
    for (; opts->type != GS_T_END; opts++)
        if (opts->names && gs_is_among(name, opts->names))
            return opts;
    return NULL;
}

bool gs_opt_given(struct gs_opt *opts, const char *name)
{
    const struct gs_opt *opt = gs_opt_find(opts, name);

    assert(opt);
    return opt->given;
}

bool gs_opt_is_set(struct gs_opt *opts, const char *name)
{
    const struct gs_opt *opt = gs_opt_find(opts, name);

    assert(opt);
    return opt->set;
}

int gs_opts_require(struct gs_opt *opts, const char *names, bool on, const char *needs,
                    struct gs_err *err)
{
    char name[GS_OPT_TEXT_SIZE];

    for (const char *rest = names; !on && rest; rest = strchr(rest + 1, '|'))
        if (gs_opt_given(opts, nth_word(rest, rest != names, name)))
            return gs_fail_usage(err, "%s needs %s", name, needs);
    return 0;
}

static int set_number(struct gs_opt *opt, const char *name, const char *text, struct gs_err *err)
{
    uint64_t natural = 0;
    int64_t whole;
    double real = 0;
    char min[GS_NUMBER_SIZE], max[GS_NUMBER_SIZE];
    bool is_real = opt->type == GS_T_REAL;

    if (!gs_parse_real(text, &real) || !(is_real || gs_parse_i64(text, &whole) ||
                                         (opt->type == GS_T_U64 && gs_parse_u64(text, &natural))))
        return gs_fail_usage(err, "%s takes a %snumber, not '%s'", name, is_real ? "" : "whole ",
                             text);
    if (real < opt->min || real > opt->max)
        return gs_fail_usage(
            err, "%s must be at %s %s, not %s", name, real < opt->min ? "least" : "most",
            real < opt->min ? gs_real_text(min, opt->min) : gs_real_text(max, opt->max), text);
    if (is_real)
        *(double *)opt->value = real;
    else if (opt->type == GS_T_I64)
        *(int64_t *)opt->value = whole;
    else if (opt->type == GS_T_U64)
        *(uint64_t *)opt->value = natural ? natural : (uint64_t)whole;
    else
        *(uint32_t *)opt->value = (uint32_t)whole;
    return 0;
}

static const char units[] = "KMGT";

static int set_bytes(struct gs_opt *opt, const char *name, const char *text, struct gs_err *err)
{
    char *end;
    double size = strtod(text, &end);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;

    if (unit) {
        size = ldexp(size, 10 * (int)(unit - units + 1));
        end += strcasecmp(end + 1, "iB") == 0 ? 2 : 1;
    }
    if (!isdigit((unsigned char)*text) || (*end && strcasecmp(end, "B") != 0) || size >= 0x1p63)
        return gs_fail_usage(err, "%s takes a size such as 512K, 64M or 1.5G, not '%s'", name,
                             text);
    *(uint64_t *)opt->value = (uint64_t)size;
    return 0;
}

static const char *bytes_text(uint64_t size, char buffer[GS_OPT_TEXT_SIZE])
{
    size_t power = 0;

    for (; size > 0 && size % 1024 == 0 && units[power]; power++)
        size /= 1024;
    snprintf(buffer, GS_OPT_TEXT_SIZE, "%" PRIu64 "%.*s", size, power > 0,
             units + (power ? power - 1 : 0));
    return buffer;
}

static int add_pair(struct gs_opt *opt, const char *name, const char *text, struct gs_err *err)
{
    size_t length = strcspn(text, "=");

    if (*opt->arg == '[' && *text && (!length || !text[length])) /* as in "[KEY=]VALUE" */
        return gs_dict_set(opt->value, err, "", "%s", text);
    if (!length || !text[length])
        return gs_fail_usage(err, "%s takes %s, not '%s'", name, opt->arg, text);

    char *key = gs_format(err, "%.*s", (int)length, text);
    int rc = key ? gs_dict_set(opt->value, err, key, "%s", text + length + 1) : -1;

    free(key);
    return rc;
}

int gs_opt_set(struct gs_opt *opt, const char *text, struct gs_err *err)
{
    char buffer[GS_OPT_TEXT_SIZE];
    const char *name = gs_opt_name(opt, buffer);
    int index;

    opt->set = true;
    switch (opt->type) {
    case GS_T_SWITCH:
        index = text ? word_index("false|true", text, true) : 1;
        if (index < 0)
            return gs_fail_usage(err, "%s takes no value, or true or false, not '%s'", name, text);
        *(bool *)opt->value = index;
        return 0;
    case GS_T_CHOICE:
        index = word_index(opt->arg, text, true);
        if (index < 0)
            return gs_fail_usage(err, "%s takes %s, not '%s'", name, opt->arg, text);
        *(uint32_t *)opt->value = (uint32_t)index;
        return 0;
    case GS_T_ARG:
    case GS_T_TEXT:
        if (!*text)
            return gs_fail_usage(err, "%s is empty", name);
        *(const char **)opt->value = text;
        return 0;
    case GS_T_BYTES:
        return set_bytes(opt, name, text, err);
    case GS_T_PAIRS:
        return add_pair(opt, name, text, err);
    case GS_T_IGNORED:
        return 0;
    case GS_T_REFUSED:
        return gs_fail_usage(err, "%s is not supported: %s", name, opt->help);
    default:
        return set_number(opt, name, text, err);
    }
}

const char *gs_opt_name(const struct gs_opt *opt, char buffer[GS_OPT_TEXT_SIZE])
{
    return nth_word(opt->names, 0, buffer);
}

const char *gs_opt_value(const struct gs_opt *opt, char buffer[GS_OPT_TEXT_SIZE])
{
    switch (opt->type) {
    case GS_T_ARG:
    case GS_T_TEXT:
        return *(const char **)opt->value;
    case GS_T_SWITCH:
        return *(bool *)opt->value ? "true" : "false";
    case GS_T_CHOICE:
        return *(uint32_t *)opt->value == GS_NOT_SET
                   ? NULL
                   : nth_word(opt->arg, *(uint32_t *)opt->value, buffer);
    case GS_T_REAL:
        return isnan(*(double *)opt->value) ? NULL : gs_real_text(buffer, *(double *)opt->value);
    case GS_T_U32:
        if (*(uint32_t *)opt->value == GS_NOT_SET && opt->max < GS_NOT_SET)
            return NULL;
        snprintf(buffer, GS_OPT_TEXT_SIZE, "%" PRIu32, *(uint32_t *)opt->value);
        return buffer;
    case GS_T_U64:
        snprintf(buffer, GS_OPT_TEXT_SIZE, "%" PRIu64, *(uint64_t *)opt->value);
        return buffer;
    case GS_T_BYTES:
        return bytes_text(*(uint64_t *)opt->value, buffer);
    case GS_T_I64:
        snprintf(buffer, GS_OPT_TEXT_SIZE, "%" PRId64, *(int64_t *)opt->value);
        return buffer;
    default:
        return NULL;
    }
}

const char *gs_opt_key(const struct gs_opt *opt, char buffer[GS_OPT_KEY_SIZE])
{
    char name[GS_OPT_TEXT_SIZE];

    snprintf(buffer, GS_OPT_KEY_SIZE, GS_OPTION_PREFIX "%s", gs_opt_name(opt, name) + strlen("--"));
    return buffer;
}

int gs_opts_record(const struct gs_opt *opts, enum gs_opt_role role, struct gs_dict *dict,
                   struct gs_err *err)
{
    for (; opts->type != GS_T_END; opts++) {
        char key[GS_OPT_KEY_SIZE], buffer[GS_OPT_TEXT_SIZE];
        const char *value = gs_opt_value(opts, buffer);

        if (value && opts->role >= role &&
            gs_dict_set(dict, err, gs_opt_key(opts, key), "%s", value) < 0)
            return -1;
    }
    return 0;
}

void gs_opts_json(const struct gs_opt *opts, struct gs_json *json)
{
    for (; opts->type != GS_T_END; opts++) {
        char name[GS_OPT_TEXT_SIZE], buffer[GS_OPT_TEXT_SIZE];

        if (!opts->value)
            continue;
        const char *value = gs_opt_value(opts, buffer);
        char *key = name + strspn(gs_opt_name(opts, name), "-");

        for (char *c = key; *c; c++)
            *c = (char)(*c == '-' ? '_' : tolower((unsigned char)*c));
        if (!value)
            gs_json_null(json, key);
        else if (opts->type == GS_T_SWITCH)
            gs_json_bool(json, key, *(bool *)opts->value);
        else if (opts->type == GS_T_BYTES)
            gs_json_count(json, key, *(uint64_t *)opts->value);
        else if (opts->type == GS_T_ARG || opts->type == GS_T_TEXT || opts->type == GS_T_CHOICE)
            gs_json_text(json, key, value);
        else
            gs_json_number(json, key, value);
    }
}
