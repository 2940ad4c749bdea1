#include "import/clients/encode.h"

#include <inttypes.h>

#include "base/message.h"
#include "import/clients/inputs.h"
#include "import/clients/repeats.h"
#include "import/clients/tokens.h"
#include "import/columns/targets.h"

/* A row of characters has this many inputs, and the character after each as its label. */
enum { ROW = 80, SHORTEST_SENTENCE = 3, LEAST_CODE = 10 };

struct encoder {
    struct gs_clients_writer *writer;
    const struct gs_staged_columns *columns;
    enum gs_coding coding;
    enum gs_split split;
    struct gs_vocabulary vocabulary;
    struct gs_bert_coder bert;
    uint32_t *classes; /* what each staged class becomes */
    struct gs_staged_item input, label;
    GS_ARRAY(float) x;
    GS_ARRAY(int32_t) y;
    GS_ARRAY(float) flags;
    struct gs_ids listed; /* the classes in lists such as "a|b"; `classes` is then by these */
    char separator;
    struct gs_repeats repeats;
    uint64_t texts, words, unknown_words, numerals, file_names, skipped;
};

static bool reads_text(const struct encoder *e)
{
    return e->coding != GS_ANY_CODING && e->coding != GS_PRECODED;
}

/* Whether every label is one character and not all are digits, as in LEAF's Shakespeare. */
static bool labels_are_characters(const struct gs_ids *classes)
{
    bool digits = true;

    for (uint32_t i = 0; i < classes->count; i++) {
        struct gs_field name = gs_field(gs_name(&classes->names, i));

        digits &= gs_field_digits(name, &(uint64_t){ 0 });
        if (!name.length || gs_utf8_length(name.text, name.length) != name.length)
            return false;
    }
    return !digits;
}

static int choose_coding(struct encoder *e, struct gs_staging *staging,
                         const struct gs_pack_clients_params *p, struct gs_err *err)
{
    e->coding = p->coding;
    if (!staging->has_text && e->coding == GS_BY_PIECE && !p->mask_id)
        return gs_fail_usage(
            err,
            "the samples are numbers and not text; if they are a tokeniser's ids, give --mask-id");
    if (!staging->has_text) {
        e->coding =
            e->coding == GS_PRECODED || p->pad_id || p->mask_id ? GS_PRECODED : GS_ANY_CODING;
        return 0;
    }
    if (p->vocab && e->coding != GS_BY_CHARACTER &&
        gs_vocabulary_read(&e->vocabulary, p->vocab, err) < 0)
        return -1;
    if (e->coding == GS_ANY_CODING && gs_is_wordpiece(&e->vocabulary))
        e->coding = GS_BY_PIECE;
    if (reads_text(e))
        return 0;
    if (gs_staging_get(staging, GS_SIDE_X, &(uint64_t){ 0 }, &e->input, err) < 0)
        return -1;

    bool windows = e->input.item.count == ROW && labels_are_characters(&staging->columns->classes);

    e->coding = !p->vocab && (staging->by_character || windows) ? GS_BY_CHARACTER : GS_BY_WORD;
    return 0;
}

/* Whole numbers from 0 stand for themselves, unless a table's are all codes such as years. Other
 * labels are names, numbered in sorted order. */
static int number_classes(struct encoder *e, const struct gs_ids *ids, struct gs_err *err)
{
    bool characters = e->coding == GS_BY_CHARACTER && labels_are_characters(ids), numbers = true;
    uint64_t least = UINT64_MAX, most = 0;

    if (!(e->classes = gs_alloc(ids->count, sizeof *e->classes, err)))
        return -1;
    for (uint32_t i = 0; i < ids->count; i++) {
        struct gs_field name = gs_field(gs_name(&ids->names, i));
        uint64_t value = 0;

        numbers &= gs_field_digits(name, &value) && value < GS_MAX_ID &&
                   (name.length == 1 || *name.text != '0');
        e->classes[i] = characters ? gs_char_next(&name) : (uint32_t)value;
        least = gs_min(least, value);
        most = gs_max(most, value);
    }
    if (numbers && ids->count && e->columns->coder.has_header && !e->columns->has_arrays) {
        numbers = least < LEAST_CODE;
        if (numbers && most / LEAST_CODE > ids->count)
            gs_warn("%" PRIu32 " different labels up to %" PRIu64 " make %" PRIu64 " classes; if "
                    "there are no others, number them from 0, or write them as words",
                    ids->count, most, most + 1);
    }
    if (characters)
        e->writer->problem.classes = GS_CHAR_IDS;
    if (characters || numbers)
        return 0;
    if (ids->count > GS_MAX_ID)
        return gs_fail(err, "there are more than %d classes", GS_MAX_ID);
    gs_warn_of_class_lists(&ids->names);
    if (gs_ids_warn_of_strays(ids, "class", err) < 0)
        return -1;
    free(e->classes);
    return (e->classes = gs_ids_sort(ids, NULL, &e->writer->class_names, err)) ? 0 : -1;
}

/* Add the classes of a list, or once they are numbered, set their flags. */
static int take_list(struct encoder *e, uint32_t list, float *flags, struct gs_err *err)
{
    struct gs_field rest = gs_field(gs_name(&e->columns->classes.names, list)), name;
    uint32_t class;
    int rc;

    while ((rc = gs_class_list_next(&rest, &e->separator, &name, err)) > 0) {
        if (gs_ids_text(&e->listed, name, &class, err) < 0)
            return -1;
        if (flags)
            flags[e->classes[class]] = 1;
    }
    return rc;
}

static int number_listed_classes(struct encoder *e, struct gs_err *err)
{
    const struct gs_names *names = &e->columns->target_names;

    for (uint32_t i = 0; i < e->columns->classes.count; i++)
        if (take_list(e, i, NULL, err) < 0)
            return -1;
    if (e->listed.count == 0)
        return gs_names_copy(&e->writer->class_names, names, 0, names->count, err);
    if (!e->separator)
        gs_warn("the data is multi-label, but no sample has more than one class");
    return gs_ids_warn_of_strays(&e->listed, "class", err) < 0 ||
                   !(e->classes = gs_ids_sort(&e->listed, NULL, &e->writer->class_names, err))
               ? -1
               : 0;
}

static struct gs_field text_of(const struct gs_staged_item *staged)
{
    return (struct gs_field){ staged->bytes.at, staged->item.count };
}

/* A list of strings is one text, but for a masked language model. Only WordPiece can drop a NUL. */
static int get_input(struct encoder *e, struct gs_staging *staging, uint64_t *at, bool labelled,
                     struct gs_err *err)
{
    if (gs_staging_get(staging, GS_SIDE_X, at, &e->input, err) < 0)
        return -1;
    for (uint32_t i = 0; e->input.item.kind == GS_WORDS && i < e->input.item.count; i++) {
        char *c = &e->input.bytes.at[i];

        if (!*c && e->coding != GS_BY_PIECE)
            return gs_fail(err, "a text holds a NUL");
        if (*c == GS_TEXT_BREAK && (labelled || e->coding != GS_BY_PIECE))
            *c = ' ';
    }
    return 0;
}

static int build_vocabulary(struct encoder *e, struct gs_staging *staging,
                            const struct gs_pack_clients_params *p, struct gs_err *err)
{
    for (uint32_t i = 0; i < staging->listed; i++) {
        const struct gs_user *u = &staging->users.at[staging->user = staging->order.at[i]];
        uint64_t at = u->at[GS_SIDE_X];

        for (uint64_t s = 0; s < u->count[GS_SIDE_X]; s++)
            if (get_input(e, staging, &at, false, err) < 0 ||
                (e->input.item.kind == GS_WORDS &&
                 gs_vocabulary_count(&e->vocabulary, text_of(&e->input), err) < 0))
                return gs_staging_blame(staging, err);
    }
    return gs_vocabulary_choose(&e->vocabulary, p->vocab_size, err);
}

static int add_rows_of_characters(struct encoder *e, struct gs_field text, struct gs_err *err)
{
    float x[ROW + 1];
    int32_t y[ROW + 1];
    const struct gs_client_sample sample = { .task = GS_TAG, .length = ROW, .x = x, .y = y + 1 };

    e->writer->problem.classes = GS_CHAR_IDS;
    for (bool started = false, ended = false; !ended;) {
        for (size_t i = 0; i <= ROW; i++, started = true) {
            y[i] = !started      ? GS_CHAR_START
                   : text.length ? (int32_t)gs_char_next(&text)
                   : ended       ? GS_CHAR_PAD
                                 : GS_CHAR_END;
            ended |= y[i] == GS_CHAR_END;
            x[i] = (float)y[i];
        }
        if (gs_clients_add(e->writer, e->split, &sample, err) < 0)
            return -1;
    }
    return 0;
}

static bool is_file_name(struct gs_field text)
{
    const char *dot = memrchr(text.text, '.', text.length);

    return dot &&
           gs_field_among((struct gs_field){ dot + 1, text.length - (size_t)(dot + 1 - text.text) },
                          "jpg,jpeg,png,bmp,gif,tif,tiff,webp,ppm,pgm,dcm,wav,flac,mp3,npy");
}

static int code_text(struct encoder *e, struct gs_client_sample *s, struct gs_err *err)
{
    struct gs_field text = text_of(&e->input), word;

    if (!reads_text(e))
        return gs_fail(err, "a sample is text, but the training samples are numbers");
    if (e->coding == GS_BY_PIECE)
        return gs_bert_code(&e->bert, text, s, err);
    if (gs_reserve(&e->x, text.length, err) < 0)
        return -1;
    e->texts++;
    e->file_names += is_file_name(text);
    while (e->coding == GS_BY_CHARACTER && text.length)
        e->x.at[s->length++] = (float)gs_char_next(&text);
    while (gs_word_next(&text, &word)) {
        uint32_t id = gs_vocabulary_find(&e->vocabulary, word);

        e->x.at[s->length++] = (float)id;
        e->unknown_words += id == 0;
        e->numerals += e->numerals == e->words && gs_field_is_number(word);
        e->words++;
    }
    s->x = e->x.at;
    return 0;
}

static int code_columns(struct encoder *e, struct gs_client_sample *s, struct gs_err *err)
{
    const struct gs_feature_coder *coder = &e->columns->coder;

    if (s->length != coder->width || (!s->dims && coder->options->standardize))
        return gs_fail(err,
                       "a sample is not %" PRIu32
                       " numbers with labels of its own, as the columns of the others are",
                       coder->width);
    if (gs_reserve(&e->x, coder->schema.width, err) < 0)
        return -1;
    gs_feature_coder_code(coder, s->x, e->x.at);
    s->x = e->x.at;
    if (s->length != coder->schema.width)
        s->shape[0] = s->length = coder->schema.width;
    return 0;
}

static int take_numbers(struct encoder *e, struct gs_client_sample *s, struct gs_err *err)
{
    const struct gs_item *item = &e->input.item;
    const struct gs_feature_coder *coder = &e->columns->coder;

    s->x = (const float *)e->input.bytes.at;
    s->length = item->count;
    if (s->length && reads_text(e))
        return gs_fail(err, "a sample is numbers, but other samples are text");
    if (!gs_task_is_per_token(s->task) && e->coding == GS_ANY_CODING) {
        s->dims = item->dims;
        memcpy(s->shape, item->shape, sizeof s->shape);
    }
    if (coder->count && s->length && code_columns(e, s, err) < 0)
        return -1;

    const struct gs_token_marks *marks = &e->writer->problem.marks;
    const float pad = marks->masked ? (float)marks->pad : -1; /* FLUTE's */

    while (!s->dims && s->task != GS_TAG && s->length && s->x[s->length - 1] == pad)
        s->length--;
    return 0;
}

static int take_targets(struct encoder *e, struct gs_client_sample *s, struct gs_err *err)
{
    const struct gs_item *item = &e->label.item;

    s->targets = (const float *)e->label.bytes.at;
    s->n_targets = item->count;
    if (e->listed.count == 0 || (item->kind != GS_CLASS && item->count > 0))
        return item->kind != GS_CLASS && item->count > 0 && item->count < GS_MAX_ID &&
                       e->listed.count == 0
                   ? 0
                   : gs_fail(err, "a sample's labels are not a row of numbers or a list of "
                                  "classes, as the others' are");
    if (gs_reserve(&e->flags, s->n_targets = e->listed.count, err) < 0)
        return -1;
    s->targets = memset(e->flags.at, 0, s->n_targets * sizeof *s->targets);
    return item->kind == GS_CLASS ? take_list(e, item->count, e->flags.at, err) : 0;
}

static int take_labels(struct encoder *e, struct gs_client_sample *s, struct gs_err *err)
{
    const struct gs_item *item = &e->label.item;
    const float *values = (const float *)e->label.bytes.at;
    uint32_t count = item->kind == GS_CLASS ? 1 : item->count;

    if (s->task == GS_TAG && count != s->length)
        return gs_fail(err, "a sample of %u values has %u labels, where one or %u are possible",
                       s->length, count, s->length);
    if (gs_reserve(&e->y, count, err) < 0)
        return -1;
    for (uint32_t i = 0; i < count; i++)
        if ((e->y.at[i] = item->kind == GS_CLASS ? (int32_t)e->classes[item->count]
                                                 : (int32_t)values[i]) < 0)
            return gs_fail(err, "the label %d is negative", e->y.at[i]);
    s->y = e->y.at;
    return 0;
}

static int add_sample(struct encoder *e, bool labelled, struct gs_err *err)
{
    const struct gs_item *label = &e->label.item;
    bool is_text = e->input.item.kind == GS_WORDS;
    /* A list of one label is a class, unless it goes with a sequence of one token. */
    bool single =
        label->kind == GS_CLASS || (label->count == 1 && (is_text || e->input.item.count > 1));
    struct gs_client_sample s = { .task = !labelled ? GS_CONTINUE : single ? GS_CLASSIFY : GS_TAG };
    const struct gs_column_options *o = e->columns->options;
    const uint64_t digest =
        gs_digest(e->input.bytes.at, e->input.item.count * (is_text ? 1 : sizeof(float)),
                  labelled ? label->count : 0);

    if (gs_wants_targets(o) && !labelled)
        return gs_fail(err, "has no labels, which --regression and --multi-label need");
    s.task = o->regression ? GS_REGRESS : o->multi_label ? GS_MULTI_LABEL : s.task;
    if (gs_repeats_add(&e->repeats, e->split, digest, err) < 0)
        return -1;
    if (is_text && !labelled && e->coding == GS_BY_CHARACTER)
        return add_rows_of_characters(e, text_of(&e->input), err);
    if (is_text && !labelled && e->coding == GS_BY_PIECE)
        return gs_bert_add(&e->bert, e->split, text_of(&e->input), err);
    if (labelled && e->writer->problem.marks.masked)
        return gs_fail(err, "a sample has a label, but a masked language model takes none");
    if ((is_text ? code_text(e, &s, err) : take_numbers(e, &s, err)) < 0 ||
        (labelled && (gs_wants_targets(o) ? take_targets : take_labels)(e, &s, err) < 0))
        return -1;
    if (s.length >= (labelled || e->writer->problem.marks.masked ? 1 : SHORTEST_SENTENCE))
        return gs_clients_add(e->writer, e->split, &s, err);
    e->skipped++;
    return 0;
}

static int add_user(struct encoder *e, struct gs_staging *staging, struct gs_err *err)
{
    struct gs_user u = staging->users.at[staging->user];
    bool labelled = u.count[GS_SIDE_Y] > 0;

    gs_clients_begin(e->writer, gs_name(&staging->names, staging->user));
    for (uint64_t s = 0; s < u.count[GS_SIDE_X]; s++)
        if (get_input(e, staging, &u.at[GS_SIDE_X], labelled, err) < 0 ||
            (labelled &&
             gs_staging_get(staging, GS_SIDE_Y, &u.at[GS_SIDE_Y], &e->label, err) < 0) ||
            add_sample(e, labelled, err) < 0)
            return -1;
    if (gs_bert_end_user(&e->bert, e->split, err) < 0)
        return -1;
    if (e->split == GS_TRAIN)
        gs_clients_count_if_empty(e->writer);
    return 0;
}

static int add_splits(struct encoder *e, struct gs_staging *splits, struct gs_err *err)
{
    for (size_t i = 0; i < GS_SPLITS; i++) {
        struct gs_staging *staging = &splits[e->split = (GS_TRAIN + i) % GS_SPLITS];

        for (uint32_t u = 0; u < staging->listed; u++) {
            staging->user = staging->order.at[u];
            if (add_user(e, staging, err) < 0)
                return gs_staging_blame(staging, err);
        }
        gs_staging_free(staging);
    }
    return 0;
}

static int prepare_words(struct encoder *e, struct gs_staging *staging,
                         const struct gs_pack_clients_params *p, struct gs_err *err)
{
    if (e->coding == GS_BY_PIECE && !p->vocab)
        return gs_fail_usage(err, "WordPiece needs the model's vocab.txt as --vocab; for another "
                                  "tokeniser, pack its ids with --mask-id");
    if (e->coding == GS_BY_PIECE &&
        gs_bert_init(&e->bert, &p->bert, &e->vocabulary, e->writer, err) < 0)
        return gs_fail_in(err, p->vocab);
    if (!p->vocab && build_vocabulary(e, staging, p, err) < 0)
        return -1;
    e->writer->problem.tokens = e->vocabulary.words.count;
    return 0;
}

static int check_is_text(const struct encoder *e, const struct gs_pack_clients_params *p,
                         struct gs_err *err)
{
    if (e->words && e->numerals == e->words && !p->vocab && p->coding != GS_BY_WORD)
        return gs_fail(
            err, "the samples are numbers in quotes; take the quotes off, or give --text words");
    if (2 * e->file_names > e->texts && p->coding == GS_ANY_CODING)
        return gs_fail(err, "the samples are names of files, such as images, which are not opened; "
                            "put each file's values in place of its name, or give --text words");
    return 0;
}

int gs_clients_encode(struct gs_clients_writer *writer, struct gs_staging *splits,
                      const struct gs_pack_clients_params *p, struct gs_err *err)
{
    struct encoder e = { .writer = writer, .columns = splits->columns };
    struct gs_staging *train = &splits[GS_TRAIN];
    int rc = -1;

    while (!train->spools[GS_SIDE_X].size && train < &splits[GS_TEST])
        train++;
    if (choose_coding(&e, train, p, err) < 0 ||
        (gs_wants_targets(&p->columns) ? number_listed_classes(&e, err)
                                       : number_classes(&e, &e.columns->classes, err)) < 0 ||
        gs_clients_fit_schema(writer, train, train == &splits[GS_TRAIN], err) < 0 ||
        gs_opts_require(p->opts, "--cased|--max-seq-length|--min-words|--max-texts|--line-by-line",
                        e.coding == GS_BY_PIECE, "text that WordPiece codes", err) < 0 ||
        gs_opts_require(p->opts, "--pad-id|--mask-id|--special-ids",
                        e.coding != GS_BY_PIECE && e.coding != GS_BY_CHARACTER,
                        "samples that are ids", err) < 0 ||
        ((e.coding == GS_BY_WORD || e.coding == GS_BY_PIECE) &&
         prepare_words(&e, train, p, err) < 0))
        goto done;
    if (p->save_vocab && e.coding != GS_BY_WORD) {
        gs_fail_usage(err, "--save-vocab needs text that is coded by word");
        goto done;
    }
    if (e.coding == GS_BY_CHARACTER)
        writer->problem.tokens = GS_CHAR_IDS;
    if (add_splits(&e, splits, err) < 0 || check_is_text(&e, p, err) < 0 ||
        (p->save_vocab && gs_vocabulary_write(&e.vocabulary, p->save_vocab, err) < 0))
        goto done;
    gs_repeats_warn(&e.repeats);
    if (e.words)
        gs_note("%s vocabulary of %u ids lacks %.1f%% of the words", p->vocab ? "the" : "a new",
                e.vocabulary.words.count, 100 * (double)e.unknown_words / (double)e.words);
    gs_bert_report(&e.bert);
    if (e.skipped)
        gs_note("skipped %" PRIu64 " samples that are empty, or sentences of under %d words",
                e.skipped, SHORTEST_SENTENCE);
    writer->words = e.vocabulary.words;
    e.vocabulary.words = (struct gs_names){ 0 };
    rc = 0;
done:
    gs_bert_free(&e.bert);
    gs_vocabulary_free(&e.vocabulary);
    GS_FREE(e.classes, e.input.bytes.at, e.label.bytes.at, e.x.at, e.y.at, e.flags.at);
    gs_ids_free(&e.listed);
    gs_repeats_free(&e.repeats);
    return rc;
}
