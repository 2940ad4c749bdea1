/* Option tables. One table drives parsing, range checks, --help, the log's list of options and
 * the settings that models and checkpoints record. A variable's initial value is its default. */
#ifndef GS_BASE_OPTIONS_H
#define GS_BASE_OPTIONS_H

#include "base/dict.h"
#include "base/json.h"
#include "base/text.h"

#define GS_NOT_SET UINT32_MAX

enum gs_opt_type {
    GS_T_END,
    GS_T_HEADING,
    GS_T_ARG,    /* const char *: the next word that is not an option */
    GS_T_SWITCH, /* bool */
    GS_T_U32,    /* GS_NOT_SET stands for "not set", unless it is within the range */
    GS_T_U64,
    GS_T_I64,
    GS_T_BYTES,   /* uint64_t: a size such as 64M or 1.5G, in powers of 1024 */
    GS_T_REAL,    /* double; NAN stands for "not set" */
    GS_T_TEXT,    /* const char *; NULL stands for "not set" */
    GS_T_PAIRS,   /* struct gs_dict: KEY=VALUE, any number of times */
    GS_T_CHOICE,  /* uint32_t or an enum: an index into the '|'-separated words of `arg` */
    GS_T_IGNORED, /* another program's option that means nothing here: warn with `help` */
    GS_T_REFUSED  /* one that cannot be honoured: fail with `help` */
};

/* What an option has to do with the result. */
enum gs_opt_role {
    GS_PLAIN,    /* nothing: a path, a thread count */
    GS_RECORDED, /* models record it, but a resumed run may change it: the run's length */
    GS_FIXED     /* models record it, and a resumed run must repeat it */
};

struct gs_opt {
    enum gs_opt_type type;
    const char *names; /* "--gamma|-g"; the first is the one that logs and models use */
    const char *arg;   /* the value's name in --help; NULL if there is no value */
    void *value;
    double min, max;
    const char *help;
    enum gs_opt_role role;
    const char *before; /* the value that holds for a checkpoint older than the option */
    bool given;         /* on the command line */
    bool set;           /* given, or taken from a preset, a configuration or a checkpoint */
};

/* The last arguments are the help text and, optionally, `.role = ...`. */
/* clang-format off */
#define GS_OPT(t, n, a, v, lo, hi, ...) \
    { .type = (t), .names = (n), .arg = (a), .value = (v), .min = (lo), .max = (hi), .help = __VA_ARGS__ }
#define GS_TYPED(type, pointer) (1 ? (pointer) : (type *)0)
#define GS_OPT_U32(n, a, v, lo, hi, ...) GS_OPT(GS_T_U32, n, a, GS_TYPED(uint32_t, v), lo, hi, __VA_ARGS__)
#define GS_OPT_U64(n, a, v, lo, hi, ...) GS_OPT(GS_T_U64, n, a, GS_TYPED(uint64_t, v), lo, (double)(hi), __VA_ARGS__)
#define GS_OPT_I64(n, a, v, lo, hi, ...) GS_OPT(GS_T_I64, n, a, GS_TYPED(int64_t, v), lo, (double)(hi), __VA_ARGS__)
#define GS_OPT_BYTES(n, v, ...) GS_OPT(GS_T_BYTES, n, "SIZE", GS_TYPED(uint64_t, v), 0, 0, __VA_ARGS__)
#define GS_OPT_REAL(n, a, v, lo, hi, ...) GS_OPT(GS_T_REAL, n, a, GS_TYPED(double, v), lo, hi, __VA_ARGS__)
#define GS_OPT_TEXT(n, a, v, ...) GS_OPT(GS_T_TEXT, n, a, GS_TYPED(const char *, v), 0, 0, __VA_ARGS__)
#define GS_OPT_PAIRS(n, a, v, ...) GS_OPT(GS_T_PAIRS, n, a, GS_TYPED(struct gs_dict, v), 0, 0, __VA_ARGS__)
#define GS_OPT_CHOICE(n, words, v, ...) GS_OPT(GS_T_CHOICE, n, words, GS_TYPED(uint32_t, v), 0, 0, __VA_ARGS__)
#define GS_OPT_SWITCH(n, v, ...) GS_OPT(GS_T_SWITCH, n, NULL, GS_TYPED(bool, v), 0, 0, __VA_ARGS__)
#define GS_OPT_IGNORED(n, a, why) GS_OPT(GS_T_IGNORED, n, a, NULL, 0, 0, why)
#define GS_OPT_REFUSED(n, a, remedy) GS_OPT(GS_T_REFUSED, n, a, NULL, 0, 0, remedy)
#define GS_OPT_SEED(v) GS_OPT_U64("--seed", "N", v, 0, UINT64_MAX, "seed of every random choice", .role = GS_FIXED)
#define GS_ARG(name, v, help) GS_OPT(GS_T_ARG, name, NULL, GS_TYPED(const char *, v), 0, 0, help)
#define GS_OPT_HEADING(text) { .type = GS_T_HEADING, .help = (text) }
#define GS_OPT_END { .type = GS_T_END }
/* clang-format on */

/* "a|b|c" for GS_OPT_CHOICE, from a table of pointers that ends with NULL. Each points to a struct
 * whose first member is its name. The text lasts as long as the enclosing block. */
enum { GS_CHOICES_SIZE = 512 };
#define GS_NAMES_OF(table) gs_names_of((char[GS_CHOICES_SIZE]){ 0 }, table)
const char *gs_names_of(char buffer[GS_CHOICES_SIZE], const void *table);

/* Whether `word` is one of the '|'-separated `words` ('_' equals '-'). */
bool gs_is_among(const char *word, const char *words);

/* The option with this name or alias ('_' equals '-'), or NULL. */
struct gs_opt *gs_opt_find(struct gs_opt *opts, const char *name);

/* Whether the command line named the option, which must be in the table. */
bool gs_opt_given(struct gs_opt *opts, const char *name);

/* Whether it has been set in any way. A default that depends on the data or on other options
 * must apply only where this is false. */
bool gs_opt_is_set(struct gs_opt *opts, const char *name);

/* Unless a method is `on`, refuse any of its '|'-separated options that the command line gives:
 * "--mu needs --strategy fedprox", where `needs` is the last two words. */
GS_MUST_USE int gs_opts_require(struct gs_opt *opts, const char *names, bool on, const char *needs,
                                struct gs_err *err);

/* Parse `text` into the option's variable. A switch takes NULL, "true" or "false". Keeps `text`. */
GS_MUST_USE int gs_opt_set(struct gs_opt *opt, const char *text, struct gs_err *err);

/* The option's first name, dashes included, and its present value (NULL if not set). */
enum { GS_OPT_TEXT_SIZE = 64 };
const char *gs_opt_name(const struct gs_opt *opt, char buffer[GS_OPT_TEXT_SIZE]);
const char *gs_opt_value(const struct gs_opt *opt, char buffer[GS_OPT_TEXT_SIZE]);

/* "option.NAME": the key under which models record the option. */
#define GS_OPTION_PREFIX "option."
enum { GS_OPT_KEY_SIZE = sizeof GS_OPTION_PREFIX + GS_OPT_TEXT_SIZE };
const char *gs_opt_key(const struct gs_opt *opt, char buffer[GS_OPT_KEY_SIZE]);

/* Add each option that is set and has at least this role. */
GS_MUST_USE int gs_opts_record(const struct gs_opt *opts, enum gs_opt_role role,
                               struct gs_dict *dict, struct gs_err *err);

/* Add every option to the open JSON object, with '_' for '-' in the keys. */
void gs_opts_json(const struct gs_opt *opts, struct gs_json *json);

#endif
