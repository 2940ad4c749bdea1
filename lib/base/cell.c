#include "base/cell.h"

#include <string.h>

#include "base/memory.h"

static bool needs_quotes(const char *name)
{
    return strpbrk(name, "\t\r\n\"") != NULL;
}

/* "-1" and "@ann" stay as they are: it takes a function or another program to do harm. */
static bool is_formula(const char *name)
{
    return *name == '=' || (*name && strchr("+-@", *name) && strpbrk(name, "(|"));
}

bool gs_cell_is_plain(const char *name)
{
    return !needs_quotes(name) && !is_formula(name);
}

char *gs_cell(const char *name, struct gs_err *err)
{
    const char *quote = needs_quotes(name) ? "\"" : "";
    char *cell = gs_alloc(strlen(name) + 2, 2, err);

    if (!cell)
        return NULL;
    char *to = stpcpy(stpcpy(cell, quote), is_formula(name) ? "'" : "");

    for (; *name; name++)
        if ((*to++ = *name) == '"')
            *to++ = '"';
    stpcpy(to, quote);
    return cell;
}
