#include "tensor/device/program.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

#define OPENING "\nKERNEL("

/* The types of parameters that are not one pointer or one integer. */
static const struct type {
    const char *name, *values, *constructor;
} types[] = {
    { "float ", "f", "" },
    { "double ", "d", "" },
    { "struct integers ", "v", "" },
    { "struct rows ", "ppiii", "make_rows" },
    { "struct lists ", "ppp", "make_lists" },
    { "struct dropout ", "if", "make_dropout" },
};

/* How an entry point takes each kind of value. */
static const char *const declarations[] = {
    ['p'] = "POINTER", ['i'] = "u64", ['f'] = "float", ['d'] = "double", ['v'] = "struct integers"
};

const char *gs_next_kernel(const char *text)
{
    const char *at = strstr(text, OPENING);

    return at ? at + strlen(OPENING) : NULL;
}

static struct type type_of(const char *parameter, size_t length)
{
    if (memchr(parameter, '*', length))
        return (struct type){ NULL, "p", "" };
    for (size_t i = 0; i < GS_COUNT(types); i++)
        if (gs_starts_with(parameter, types[i].name))
            return types[i];
    return (struct type){ NULL, "i", "" };
}

/* Write the arguments of the call to the kernel, and note the values that they need. */
static int write_call(struct gs_program *p, FILE *out, const char *at, struct gs_err *err)
{
    size_t n = 0;

    while (*at == ',') {
        at += 1 + strspn(at + 1, " \n");
        const size_t length = strcspn(at, ",)");
        const struct type type = type_of(at, length);
        const char *star = memrchr(at, '*', length);

        if (n + strlen(type.values) > GS_MAX_VALUES)
            return gs_fail(err, "the kernel %s has too many parameters", p->name);
        if (star)
            (void)fprintf(out, ", (%.*s)(", (int)(star + 1 - at), at);
        else
            (void)fprintf(out, ", %s(", type.constructor);
        for (const char *v = type.values; *v; v++, n++) {
            (void)fprintf(out, *v == 'p' ? "%sLOCATE(a%zu)" : "%sa%zu", v > type.values ? ", " : "",
                          n);
            p->values[n] = *v;
        }
        (void)fputc(')', out);
        at += length;
    }
    return 0;
}

int gs_program_write(struct gs_program *p, const struct gs_kernel_file *file,
                     const char *declaration, struct gs_err *err)
{
    const int length = (int)strcspn(declaration, ",)");
    size_t size;

    *p = (struct gs_program){ 0 };
    (void)snprintf(p->name, sizeof p->name, "%.*s", length, declaration);
    (void)snprintf(p->entry, sizeof p->entry, "gs_%s", p->name);
    FILE *out = open_memstream(&p->source, &size);

    if (!out)
        return gs_fail_errno(err, "the kernel %s", p->name);
    (void)fprintf(out, "%s#line 1 \"%s\"\n%s\n#undef CALL\n#define CALL %s_kernel(shared",
                  gs_kernel_files[0].text, file->name, file->text, p->name);
    int rc = write_call(p, out, declaration + length, err);

    (void)fprintf(out, ")\nENTRY void %s(", p->entry);
    for (size_t i = 0; p->values[i]; i++)
        (void)fprintf(out, p->values[i] == 'p' ? "%s%s(a%zu)" : "%s%s a%zu", i ? ", " : "",
                      declarations[(size_t)p->values[i]], i);
    (void)fputs(") { SHARED u64 shared[SHARED_BYTES / 8]; CALL; }\n", out);
    if (fclose(out) != 0 && rc == 0)
        rc = gs_fail_errno(err, "the kernel %s", p->name);
    return rc;
}

int gs_program_find(struct gs_program *program, const char *name, struct gs_err *err)
{
    const size_t length = strlen(name);

    for (const struct gs_kernel_file *file = gs_kernel_files; file->name; file++)
        for (const char *at = file->text; (at = gs_next_kernel(at));)
            if (strncmp(at, name, length) == 0 && at[length] == ',')
                return gs_program_write(program, file, at, err);
    return gs_fail(err, "there is no kernel called %s", name);
}
