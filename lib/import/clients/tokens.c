#include "import/clients/tokens.h"

#include <wctype.h>

#include "base/sort.h"
#include "dataset/clients.h"
#include "io/name_list.h"
#include "shard/output.h"

uint32_t gs_char_next(struct gs_field *text)
{
    static const char alphabet[] =
        "dhlptx@DHLPTX $(,048cgkoswCGKOSW[_#'/37;?bfjnrvzBFJNRVZ\"&*.26:\n"
        "aeimquyAEIMQUY]!%)-159\r";
    uint32_t code = gs_take_utf8(text);
    const char *at = code < 0x80 ? memchr(alphabet, (int)code, sizeof alphabet - 1) : NULL;

    _Static_assert(sizeof alphabet == GS_CHAR_START, "ids 1 to 86 are characters");
    return at ? (uint32_t)(at - alphabet) + 1 : GS_CHAR_UNKNOWN;
}

/* Where Python splits a string. */
static bool is_space(uint32_t c)
{
    return (c >= '\t' && c <= '\r') || (c >= 0x1c && c <= ' ') || c == 0x85 || c == 0xa0 ||
           c == 0x1680 || (c >= 0x2000 && c <= 0x200a) || c == 0x2028 || c == 0x2029 ||
           c == 0x202f || c == 0x205f || c == 0x3000;
}

bool gs_word_next(struct gs_field *text, struct gs_field *word)
{
    for (word->length = 0; text->length;) {
        const char *at = text->text;

        if (!is_space(gs_take_utf8(text))) {
            word->text = word->length ? word->text : at;
            word->length = (size_t)(text->text - word->text);
        } else if (word->length) {
            break;
        }
    }
    return word->length > 0;
}

/* The word's value, which is 0 if it is new; or NULL on failure. */
static uint64_t *value_of(struct gs_vocabulary *v, struct gs_field word, struct gs_err *err)
{
    uint32_t known = v->distinct.count, number;

    if (gs_grow(&v->values, known + (size_t)1, err) < 0 ||
        gs_names_intern(&v->distinct, word.text, word.length, &number, err) < 0)
        return NULL;
    v->values.at[known] = 0;
    return &v->values.at[number];
}

static int add_word(struct gs_vocabulary *v, struct gs_field word, struct gs_err *err)
{
    uint64_t *id = value_of(v, word, err);

    if (!id)
        return -1;
    *id = v->words.count;
    return gs_names_add(&v->words, word.text, word.length, err);
}

static struct gs_field stripped(struct gs_field line)
{
    struct gs_field word, whole = { line.text, 0 };

    while (gs_word_next(&line, &word)) {
        whole.text = whole.length ? whole.text : word.text;
        whole.length = (size_t)(word.text + word.length - whole.text);
    }
    return whole;
}

int gs_vocabulary_read(struct gs_vocabulary *v, const char *path, struct gs_err *err)
{
    struct gs_names lines = { 0 };
    int rc = gs_name_list_read(&lines, path, true, err);

    if (rc == 0 && (lines.count < 2 || lines.count > GS_MAX_ID))
        rc = gs_fail(
            err, "%s: needs a line for unknown words, then a word to a line, in at most %d lines",
            path, GS_MAX_ID);
    for (uint32_t id = 0; rc == 0 && id < lines.count; id++)
        rc = add_word(v, stripped(gs_field(gs_name(&lines, id))), err);
    gs_names_free(&lines);
    return rc;
}

int gs_vocabulary_write(const struct gs_vocabulary *v, const char *path, struct gs_err *err)
{
    struct gs_output *out;
    int rc = gs_output_open(&out, path, GS_OUTPUT_TEXT, err);

    for (uint32_t id = 0; rc == 0 && id < v->words.count; id++)
        rc = gs_output_printf(out, err, "%s\n", gs_name(&v->words, id));
    rc = rc < 0 ? -1 : gs_output_commit(out, err);
    gs_output_free(out);
    return rc;
}

int gs_vocabulary_count(struct gs_vocabulary *v, struct gs_field text, struct gs_err *err)
{
    for (struct gs_field word; gs_word_next(&text, &word);) {
        uint64_t *count = value_of(v, word, err);

        if (!count)
            return -1;
        *count += *count < UINT32_MAX;
    }
    return 0;
}

int gs_vocabulary_choose(struct gs_vocabulary *v, uint32_t size, struct gs_err *err)
{
    static const char unknown[] = "<OOV>";
    struct gs_vocabulary counted = *v;
    uint64_t *ranking = counted.values.at;

    *v = (struct gs_vocabulary){ 0 };
    int rc = add_word(v, gs_field(unknown), err);

    /* Among equals, the word that came first. */
    for (uint32_t i = 0; i < counted.distinct.count; i++)
        ranking[i] = ~ranking[i] << 32 | i;
    if (ranking)
        qsort(ranking, counted.distinct.count, sizeof *ranking, gs_compare_u64);
    for (uint32_t i = 0; rc == 0 && i < counted.distinct.count && v->words.count < size; i++) {
        const char *word = gs_name(&counted.distinct, (uint32_t)ranking[i]);

        rc = strcmp(word, unknown) == 0 ? 0 : add_word(v, gs_field(word), err);
    }
    gs_vocabulary_free(&counted);
    return rc;
}

enum change { KEEP, LOWER, RAISE };

static uint32_t recase(struct gs_vocabulary *v, uint32_t c, enum change change, bool turkish)
{
    enum { DOTTED_CAPITAL_I = 0x130, DOTLESS_I = 0x131 };

    if (change == KEEP)
        return c;
    if (turkish && c == (change == LOWER ? 'I' : 'i'))
        return change == LOWER ? DOTLESS_I : DOTTED_CAPITAL_I;
    if (!v->unicode)
        v->unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    if (!v->unicode) /* then only ASCII changes */
        return change == LOWER ? towlower(c) : towupper(c);
    return change == LOWER ? towlower_l(c, v->unicode) : towupper_l(c, v->unicode);
}

uint32_t gs_vocabulary_find(struct gs_vocabulary *v, struct gs_field word)
{
    enum { LONGEST = 256, MAX_UTF8 = 4 };
    static const struct {
        enum change first, rest;
        bool turkish;
    } forms[] = {
        { LOWER, LOWER, true }, { LOWER, LOWER, false }, { RAISE, KEEP, true },
        { RAISE, KEEP, false }, { RAISE, LOWER, false },
    };
    uint32_t number = gs_names_find(&v->distinct, word.text, word.length);

    for (size_t i = 0; number == GS_NO_NAME && word.length <= LONGEST && i < GS_COUNT(forms); i++) {
        char form[LONGEST * MAX_UTF8], *end = form;

        for (struct gs_field rest = word; rest.length;)
            end = gs_put_utf8(end, recase(v, gs_take_utf8(&rest),
                                          end == form ? forms[i].first : forms[i].rest,
                                          forms[i].turkish));
        number = gs_names_find(&v->distinct, form, (size_t)(end - form));
    }
    return number == GS_NO_NAME ? 0 : (uint32_t)v->values.at[number];
}

void gs_vocabulary_free(struct gs_vocabulary *v)
{
    gs_names_free(&v->words);
    gs_names_free(&v->distinct);
    free(v->values.at);
    if (v->unicode)
        freelocale(v->unicode);
}
