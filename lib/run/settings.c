#include "run/settings.h"

#include <string.h>

#define REMEDY "; repeat the earlier command, or give --checkpoint another folder"

int gs_settings_expect_method(const struct gs_record *saved, const char *method, struct gs_err *err)
{
    const char *theirs = gs_record_text(saved, "method", err);

    if (theirs && strcmp(theirs, method) != 0)
        return gs_fail(err, "%s: wrong kind of model: %s, where %s is needed", saved->name, theirs,
                       method);
    return theirs ? 0 : -1;
}

static bool differ(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) != 0 : a != b;
}

static int compare_options(const struct gs_record *saved, const char *folder,
                           const struct gs_opt *opts, struct gs_err *err)
{
    for (; opts->type != GS_T_END; opts++) {
        char key[GS_OPT_KEY_SIZE], name[GS_OPT_TEXT_SIZE], buffer[GS_OPT_TEXT_SIZE];

        if (opts->role != GS_FIXED)
            continue;
        const char *then = gs_dict_get(&saved->meta, gs_opt_key(opts, key)),
                   *now = gs_opt_value(opts, buffer);

        /* A checkpoint may be older than an option, whose default is what was done before it. */
        if (differ(then, now) && (then || opts->given))
            return gs_fail(err, "%s: was written with %s %s, not %s" REMEDY, folder,
                           gs_opt_name(opts, name), then ? then : "unset", now ? now : "unset");
    }
    return 0;
}

int gs_settings_compare(const struct gs_record *saved, const char *folder,
                        const struct gs_dict *meta, const struct gs_opt *opts, struct gs_err *err)
{
    if (gs_settings_expect_method(saved, gs_dict_get(meta, "method"), err) < 0)
        return -1;
    if (differ(gs_dict_get(&saved->meta, "data_id"), gs_dict_get(meta, "data_id")))
        return gs_fail(err, "%s: was written for another data set" REMEDY, folder);
    if (compare_options(saved, folder, opts, err) < 0)
        return -1;
    if (differ(gs_dict_get(&saved->meta, "init_id"), gs_dict_get(meta, "init_id")))
        return gs_fail(err, "%s: was written with another --init" REMEDY, folder);
    for (size_t i = 0; i < meta->count; i++) {
        const struct gs_dict_entry *now = &meta->entries.at[i];

        if (differ(gs_dict_get(&saved->meta, now->key), now->value))
            return gs_fail(err, "%s: was written with another %s" REMEDY, folder, now->key);
    }
    return 0;
}
