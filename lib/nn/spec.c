#include "nn/spec.h"

#include <string.h>

static struct gs_opt *first_unset(struct gs_opt *fields)
{
    for (; fields->type != GS_T_END; fields++)
        if (!fields->given && fields->type != GS_T_SWITCH)
            return fields;
    return NULL;
}

int gs_spec_parse(char *text, struct gs_opt *fields, struct gs_err *err)
{
    for (char *value; (value = strsep(&text, ":"));) {
        const char *name = strsep(&value, "="), *setting = value;
        struct gs_opt *field = gs_opt_find(fields, name);

        if (!value && !(field && field->type == GS_T_SWITCH)) {
            field = first_unset(fields);
            setting = name;
        }
        if (!field)
            return gs_fail_usage(err, "has no setting '%s'", name);
        field->given = true;
        if (gs_opt_set(field, setting, err) < 0)
            return -1;
    }
    return 0;
}

static bool is_among(const char *word, const char *words)
{
    for (size_t length; *words; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        if (length == strlen(word) && strncmp(words, word, length) == 0)
            return true;
    }
    return false;
}

int gs_spec_allow(const struct gs_opt *fields, const char *allowed, struct gs_err *err)
{
    char type[GS_OPT_TEXT_SIZE];

    for (const struct gs_opt *f = fields + 1; f->type != GS_T_END; f++)
        if (f->given && !is_among(f->names, allowed))
            return gs_fail_usage(err, "%s has no setting '%s'; it has: %s",
                                 gs_opt_value(fields, type), f->names, *allowed ? allowed : "none");
    return 0;
}
