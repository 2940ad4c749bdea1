/* FLUTE's and LEAF's JSON, streamed through yajl. Only one sample is in memory at a time. */
#include "base/message.h"
#include "import/clients/formats.h"
#include "io/json_read.h"

#include <stdio.h>

enum { MAX_DIMS = 3, TWEET_FIELDS = 6, TWEET_DATE = 1, TWEET_TEXT = 4 };

/* What the next value is part of. */
enum place { START, TOP, USERS, COUNTS, TABLE, RECORD, LIST, SAMPLE };
enum section { OTHER, USER_LIST, COUNT_LIST, DATA, LABELS };

struct sample {
    uint32_t level, dims; /* of open brackets; at which its values are, once one has been seen */
    uint32_t shape[MAX_DIMS], filled[MAX_DIMS];
    bool closed[MAX_DIMS];
    size_t numbers, strings, text_size;
    size_t string_starts[TWEET_FIELDS + 1];
};

struct reader {
    struct gs_staging *staging;
    struct gs_err *err;
    enum place place, around_list;
    enum section section;
    uint64_t skipping; /* open brackets of a value that is passed over */
    bool wanted;       /* the value of a record's present key */
    enum gs_side side;
    bool has_users;
    char other_key[64]; /* in some record */
    GS_ARRAY(char) user;
    size_t user_length;
    struct sample sample;
    GS_ARRAY(float) values;
    GS_ARRAY(char) text;
};

static bool equals(struct gs_field field, const char *word)
{
    return field.length == strlen(word) && memcmp(field.text, word, field.length) == 0;
}

static int misplaced(struct reader *r, const char *what)
{
    static const char *const expected[] = {
        [START] = "an object with users and user_data",
        [TOP] = "a list of users, a list of counts or an object of data",
        [USERS] = "a user's name",
        [COUNTS] = "a count",
        [TABLE] = "a user's samples",
        [RECORD] = "a list of samples",
        [LIST] = "a sample",
        [SAMPLE] = "part of a sample",
    };

    return gs_fail(r->err, "has %s where %s should be", what, expected[r->place]);
}

static int ragged(struct reader *r)
{
    return gs_fail(r->err, "a sample is not a rectangular array of numbers, or a list of words");
}

static int add_value(struct reader *r, struct gs_field text, bool is_number)
{
    struct sample *s = &r->sample;

    if ((s->dims && s->dims != s->level) ||
        (is_number ? s->strings > 0 : s->numbers || s->level > 1))
        return ragged(r);
    if (s->numbers + s->text_size >= GS_MAX_SAMPLE)
        return gs_fail(r->err, "a sample has more than %d values", GS_MAX_SAMPLE);
    s->dims = s->level;
    s->filled[s->level - 1]++;
    if (is_number) {
        if (gs_grow(&r->values, s->numbers + 1, r->err) < 0)
            return -1;
        return gs_field_real(text, '.', &r->values.at[s->numbers++]) ? 0 : misplaced(r, "a word");
    }
    if (gs_grow(&r->text, s->text_size + text.length + 1, r->err) < 0)
        return -1;
    memcpy(r->text.at + s->text_size, text.text, text.length);
    s->text_size += text.length;
    r->text.at[s->text_size++] = r->side == GS_SIDE_X                        ? GS_TEXT_BREAK
                                 : r->staging->columns->options->multi_label ? '|'
                                                                             : ' ';
    if (++s->strings <= TWEET_FIELDS)
        s->string_starts[s->strings] = s->text_size;
    return 0;
}

static struct gs_field string_of(const struct reader *r, size_t i)
{
    const size_t *starts = r->sample.string_starts;

    return (struct gs_field){ r->text.at + starts[i], starts[i + 1] - starts[i] - 1 };
}

/* Sent140's six fields are told from six words by one like "Mon Apr 06 22:19:45 PDT 2009". */
static bool is_date(struct gs_field text)
{
    return text.length > 20 && text.text[3] == ' ' && text.text[13] == ':' && text.text[16] == ':';
}

static int finish_sample(struct reader *r)
{
    const struct sample *s = &r->sample;
    size_t cells = 1;

    r->place = LIST;
    if (s->strings == TWEET_FIELDS && is_date(string_of(r, TWEET_DATE)))
        return gs_staging_text(r->staging, string_of(r, TWEET_TEXT), r->err);
    if (s->strings)
        return gs_staging_text(r->staging, (struct gs_field){ r->text.at, s->text_size - 1 },
                               r->err);
    if (!s->numbers)
        return gs_staging_numbers(r->staging, 1, &(uint32_t){ 0 }, NULL, r->err);
    for (uint32_t d = 0; d < s->dims; d++)
        cells *= s->shape[d];
    return cells == s->numbers
               ? gs_staging_numbers(r->staging, s->dims, s->shape, r->values.at, r->err)
               : ragged(r);
}

static int scalar(struct reader *r, struct gs_field text, bool is_number)
{
    int64_t count = -1;
    float value;

    if (r->place == SAMPLE)
        return add_value(r, text, is_number);
    if (r->place == USERS)
        return gs_staging_list(r->staging, text, r->err);
    if (r->place == COUNTS)
        return gs_staging_count(r->staging, gs_field_integer(text, &count) ? count : -1, r->err);
    if (r->place != LIST)
        return misplaced(r, is_number ? "a number" : "a string");
    return is_number && gs_field_real(text, '.', &value)
               ? gs_staging_numbers(r->staging, 0, NULL, &value, r->err)
               : gs_staging_text(r->staging, text, r->err);
}

static int open_list(struct reader *r)
{
    struct sample *s = &r->sample;

    if (r->place == LIST) {
        *s = (struct sample){ 0 };
        r->place = SAMPLE;
    }
    if (r->place == SAMPLE) {
        if (s->level == MAX_DIMS)
            return gs_fail(r->err, "a sample has more than %d dimensions", MAX_DIMS);
        if (s->level)
            s->filled[s->level - 1]++;
        s->filled[s->level++] = 0;
        return 0;
    }
    if (r->place == TOP && r->section <= COUNT_LIST) {
        r->place = r->section == USER_LIST ? USERS : COUNTS;
        r->has_users |= r->section == USER_LIST;
        return 0;
    }
    if (r->place != TABLE && r->place != RECORD)
        return misplaced(r, "a list");
    r->around_list = r->place;
    r->place = LIST;
    return gs_staging_begin(r->staging, (struct gs_field){ r->user.at, r->user_length }, r->side,
                            r->err);
}

static int close_list(struct reader *r)
{
    struct sample *s = &r->sample;

    if (r->place != SAMPLE) {
        r->place = r->place == LIST ? r->around_list : TOP;
        return 0;
    }

    uint32_t d = --s->level;

    if (s->closed[d] && s->shape[d] != s->filled[d])
        return ragged(r);
    s->shape[d] = s->filled[d];
    s->closed[d] = true;
    return d == 0 ? finish_sample(r) : 0;
}

static int open_object(struct reader *r)
{
    if (r->place != START && r->place != TABLE && !(r->place == TOP && r->section >= DATA))
        return misplaced(r, "an object");
    r->place = r->place == START ? TOP : r->place == TOP ? TABLE : RECORD;
    return 0;
}

static int take_key(struct reader *r, struct gs_field key)
{
    static const char *const sections[] = { [USER_LIST] = "users",
                                            [COUNT_LIST] = "num_samples",
                                            [DATA] = "user_data",
                                            [LABELS] = "user_data_label" };

    if (r->place == TOP) {
        for (r->section = LABELS; r->section > OTHER && !equals(key, sections[r->section]);)
            r->section--;
        r->staging->user = GS_NO_NAME;
        return 0;
    }
    r->side =
        r->section == LABELS || (r->place == RECORD && equals(key, "y")) ? GS_SIDE_Y : GS_SIDE_X;
    if (r->place == RECORD) {
        r->wanted = equals(key, "x") || equals(key, "y");
        if (!r->wanted)
            snprintf(r->other_key, sizeof r->other_key, "%.*s", GS_SHOW(key));
        return 0;
    }
    if (gs_reserve(&r->user, key.length, r->err) < 0)
        return -1;
    memcpy(r->user.at, key.text, r->user_length = key.length);
    return gs_staging_name(r->staging, key, r->err);
}

static int visit(void *reader, enum gs_json_token token, struct gs_field text)
{
    struct reader *r = reader;
    const bool opens = token == GS_JSON_OBJECT || token == GS_JSON_LIST,
               closes = token == GS_JSON_OBJECT_END || token == GS_JSON_LIST_END;
    const bool unwanted =
        (r->place == TOP && r->section == OTHER) || (r->place == RECORD && !r->wanted);

    if (r->skipping || (unwanted && !closes && token != GS_JSON_KEY)) {
        r->skipping = r->skipping + opens - closes;
        return 0;
    }
    switch (token) {
    case GS_JSON_NULL:
        return r->place == TOP ? 0 : misplaced(r, "null");
    case GS_JSON_KEY:
        return take_key(r, text);
    case GS_JSON_OBJECT:
        return open_object(r);
    case GS_JSON_OBJECT_END:
        r->place = r->place == RECORD ? TABLE : TOP;
        return 0;
    case GS_JSON_LIST:
        return open_list(r);
    case GS_JSON_LIST_END:
        return close_list(r);
    default:
        return scalar(r, text, token != GS_JSON_STRING);
    }
}

static bool is_utf16(struct gs_field start)
{
    return start.length > 3 &&
           (memcmp(start.text, "\xff\xfe{", 3) == 0 || memcmp(start.text, "\xfe\xff\0{", 4) == 0);
}

static int read_json(struct gs_staging *p, struct gs_stream *in, struct gs_err *err)
{
    struct reader r = { .staging = p, .err = err };
    struct gs_field start;

    if (gs_stream_peek(in, 4, (const uint8_t **)&start.text, &start.length, err) < 0)
        return -1;
    if (is_utf16(start))
        return gs_fail(err, "%s: is UTF-16, but JSON must be UTF-8; convert it with iconv",
                       gs_stream_name(in));
    int rc = gs_json_read(in, false, visit, &r, err) < 0 ? gs_staging_blame(p, err) : 0;

    if (rc == 0 && !r.has_users)
        rc = gs_fail(err, "%s: has no list called users", gs_stream_name(in));
    if (rc == 0 && *r.other_key && p->spools[GS_SIDE_Y].size == 0)
        gs_warn("%s: has no labels; if they are under '%s', call that y", gs_stream_name(in),
                r.other_key);
    GS_FREE(r.user.at, r.values.at, r.text.at);
    return rc;
}

/* By its start; or by its name, so that a faulty file is not judged as a table. */
static bool matches(const char *name, struct gs_field start)
{
    const char *suffix = strrchr(name, '.');
    size_t at = 0;

    while (at < start.length && start.text[at] && strchr(" \t\r\n\xef\xbb\xbf", start.text[at]))
        at++;
    return is_utf16(start) ||
           (at < start.length && (start.text[at] == '{' || start.text[at] == '[')) ||
           (suffix && strcmp(suffix, ".json") == 0);
}

const struct gs_clients_format gs_clients_json = { GS_TEXT, .matches = matches,
                                                   .read_users = read_json };
