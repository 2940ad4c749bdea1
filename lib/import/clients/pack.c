#include "import/clients/pack.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "base/message.h"
#include "base/options.h"
#include "base/paths.h"
#include "dataset/clients_write.h"
#include "dataset/schema.h"
#include "export/export.h"
#include "import/clients/encode.h"
#include "import/clients/formats.h"
#include "import/columns/schema_file.h"
#include "io/name_list.h"
#include "io/source.h"
#include "io/yaml.h"

/* Set *path to a file of a folder, unless it is set or there is no such file. */
static int find_in_folder(const char **path, const char *folder, const char *stem,
                          const char *extension, struct gs_dict *texts, struct gs_err *err)
{
    if (gs_dict_set(texts, err, stem, "%s/%s%s", folder, stem, extension) < 0)
        return -1;
    if (!*path && access(gs_dict_get(texts, stem), F_OK) == 0)
        *path = gs_dict_get(texts, stem);
    return 0;
}

static int read_coding(struct gs_pack_clients_params *p, struct gs_problem *problem,
                       const char *path, struct gs_err *err)
{
    uint32_t coding = GS_ANY_CODING;
    double divisor = NAN;
    struct gs_opt fields[] = { GS_OPT_REAL("divisor", "", &divisor, 1e-30, 1e30, ""),
                               GS_OPT_U32("tokens", "", &problem->tokens, 0, GS_MAX_ID, ""),
                               GS_OPT_U32("classes", "", &problem->classes, 0, GS_MAX_ID, ""),
                               GS_OPT_CHOICE("text", GS_CODINGS, &coding, ""),
                               GS_OPT_SWITCH("regression", &p->columns.regression, ""),
                               GS_OPT_SWITCH("multi_label", &p->columns.multi_label, "") };
    struct gs_dict keys = { 0 };
    int rc = gs_yaml_read(&keys, path, err);

    for (struct gs_opt *f = fields; rc == 0 && f < fields + GS_COUNT(fields); f++)
        if (gs_dict_get(&keys, f->names) && gs_opt_set(f, gs_dict_get(&keys, f->names), err) < 0)
            rc = gs_fail_as_data(err, "%s", path);
    if (rc == 0 && !p->pad_id && !p->mask_id && !gs_marks_read(&problem->marks, &keys))
        rc = gs_fail(err, "%s: has wrong ids for padding or marks", path);
    p->coding = p->coding == GS_ANY_CODING ? coding : p->coding;
    p->divisor = isnan(p->divisor) ? divisor : p->divisor;
    gs_dict_free(&keys);
    return rc;
}

static int read_schema(struct gs_clients_writer *writer, const char *folder, struct gs_err *err)
{
    struct gs_source *source;
    const int rc = gs_source_open(&source, folder, err) < 0
                       ? -1
                       : gs_schema_file_read(&writer->schema, source, GS_SCHEMA_FILE, err);

    gs_source_free(source);
    return rc;
}

/* A folder of clients from gexport says how its samples were coded, so that gpack needs no option
 * to give the same data again. If p->in is one, fill in what no option gave, and the problem's
 * least tokens and classes. `texts` holds the paths; free it after `p`'s last use. */
static int take_manifest(struct gs_pack_clients_params *p, struct gs_clients_writer *writer,
                         struct gs_dict *texts, struct gs_err *err)
{
    const char *manifest = NULL, *targets = NULL;
    int rc = find_in_folder(&manifest, p->in, GS_CLIENTS_MANIFEST, "", texts, err);

    if (rc < 0 || !manifest)
        return rc;
    for (enum gs_split split = 0; rc == 0 && split < GS_SPLITS; split++)
        rc = find_in_folder(&p->files[split], p->in, gs_split_keys[split].samples, ".json", texts,
                            err);
    if (rc < 0 || read_schema(writer, p->in, err) < 0 ||
        find_in_folder(&p->vocab, p->in, "vocab", ".txt", texts, err) < 0)
        return -1;
    if (find_in_folder(&targets, p->in, "targets", ".txt", texts, err) < 0 ||
        (targets && gs_name_list_read(&writer->class_names, targets, false, err) < 0))
        return -1;
    if (p->files[GS_TRAIN] || p->files[GS_VALID] || p->files[GS_TEST])
        p->in = "-";
    return read_coding(p, &writer->problem, manifest, err);
}

enum { DEFAULT_VOCABULARY = 10000 };

/* Give an option the value of a key, unless the command line has given it one. */
static int take_key(struct gs_pack_clients_params *p, const char *section, const char *name,
                    struct gs_opt opt, struct gs_err *err)
{
    char key[128];

    snprintf(key, sizeof key, "%s%s", section, name);

    const char *value = gs_flute_get(&p->config, key);

    return value && !gs_opt_given(p->opts, opt.names) && gs_opt_set(&opt, value, err) < 0
               ? gs_fail_in(err, key)
               : 0;
}

static int take_bert_keys(struct gs_pack_clients_params *p, struct gs_err *err)
{
    static const char *const sections[GS_SPLITS] = {
        [GS_SERVER] = GS_FLUTE_SERVER_DATA "train.",
        [GS_TRAIN] = GS_FLUTE_CLIENT_DATA,
        [GS_VALID] = GS_FLUTE_SERVER_DATA "val.",
        [GS_TEST] = GS_FLUTE_SERVER_DATA "test.",
    };
    struct gs_opt words = *gs_opt_find(p->opts, "--min-words"),
                  texts = *gs_opt_find(p->opts, "--max-texts");

    for (size_t s = 0; s < GS_SPLITS; s++) {
        p->bert.min_words[s] = p->bert.min_words[GS_TRAIN];
        p->bert.max_texts[s] = p->bert.max_texts[GS_TRAIN];
    }
    for (size_t s = 0; s < GS_SPLITS; s++) {
        words.value = &p->bert.min_words[s];
        texts.value = &p->bert.max_texts[s];
        if (take_key(p, sections[s], "min_words_per_utt", words, err) < 0 ||
            take_key(p, sections[s], "max_samples_per_user", texts, err) < 0)
            return -1;
    }
    if (take_key(p, sections[GS_TRAIN], "max_seq_length", *gs_opt_find(p->opts, "--max-seq-length"),
                 err) < 0)
        return -1;
    return take_key(p, "model_config.BERT.model.", "process_line_by_line",
                    *gs_opt_find(p->opts, "--line-by-line"), err);
}

/* FLUTE's paths and choice of coding, where no option gave one. */
static int take_config(struct gs_pack_clients_params *p, struct gs_err *err)
{
    static const char *const keys[GS_SPLITS] = {
        [GS_SERVER] = GS_FLUTE_SERVER_DATA "train.train_data_server",
        [GS_TRAIN] = GS_FLUTE_CLIENT_DATA "list_of_train_data",
        [GS_VALID] = GS_FLUTE_SERVER_DATA "val.val_data",
        [GS_TEST] = GS_FLUTE_SERVER_DATA "test.test_data",
    };
    struct gs_flute_config *c = &p->config;
    const char *model = gs_flute_get(c, "model_config.model_type");
    const char *precoded = gs_flute_get(c, GS_FLUTE_CLIENT_DATA "preencoded");
    const char *size = gs_flute_get(c, "model_config.vocab_size");
    uint64_t words;

    for (size_t s = 0; s < GS_SPLITS; s++)
        if (!p->files[s] && gs_flute_path(c, keys[s], &p->files[s], err) < 0)
            return -1;
    if (!p->vocab && gs_flute_path(c, GS_FLUTE_CLIENT_DATA "vocab_dict", &p->vocab, err) < 0)
        return -1;
    if (c->path && !p->files[GS_TRAIN] && strcmp(p->in, "-") == 0)
        return gs_fail_usage(err, "%s: %s names no file, and nothing is downloaded; give --train",
                             c->path, keys[GS_TRAIN]);
    if (p->coding == GS_ANY_CODING && precoded && strcmp(precoded, "true") == 0)
        p->coding = GS_PRECODED;
    if (p->coding == GS_ANY_CODING && model && strcasecmp(model, "RNN") == 0)
        p->coding = GS_BY_CHARACTER;
    if (p->coding == GS_ANY_CODING && model && strcasecmp(model, "BERT") == 0)
        p->coding = GS_BY_PIECE;
    if (p->coding == GS_ANY_CODING && model && strcasecmp(model, "FEDNEWS") == 0)
        p->coding = GS_PRECODED;
    if (!p->vocab_size)
        p->vocab_size = size && gs_parse_u64(size, &words) ? (uint32_t)gs_min(words, GS_MAX_ID)
                                                           : DEFAULT_VOCABULARY;
    return take_bert_keys(p, err);
}

static int check(const struct gs_pack_clients_params *p, struct gs_err *err)
{
    if (p->files[GS_TRAIN] && strcmp(p->in, "-") != 0)
        return gs_fail_usage(err, "both %s and --train name the training data", p->in);
    if (p->client_column && (p->clients || p->shuffle))
        return gs_fail_usage(err, "--client-column goes with neither --num-clients nor --shuffle");
    if (!p->clients && (!isnan(p->dirichlet) || p->shuffle))
        return gs_fail_usage(err, "%s needs --num-clients",
                             p->shuffle ? "--shuffle" : "--dirichlet");
    if (p->header && p->no_header)
        return gs_fail_usage(err, "--header contradicts --no-header");
    return gs_column_options_check(&p->columns, err);
}

/* The one split that a word of the name stands for, as in "my_train.json", "valSet" or "testdata";
 * or GS_SPLITS. */
static enum gs_split split_in_name(const char *name)
{
    enum gs_split found = GS_SPLITS;

    for (struct gs_field word = { name, 0 }; *word.text; word.text += gs_max(word.length, 1)) {
        word.length = isalpha((unsigned char)*word.text) != 0;
        while (word.length && isalpha((unsigned char)word.text[word.length]) &&
               !(isupper((unsigned char)word.text[word.length]) &&
                 islower((unsigned char)word.text[word.length - 1])) &&
               strncasecmp(word.text + word.length, "data", 4) != 0 &&
               strncasecmp(word.text + word.length, "set", 3) != 0)
            word.length++;

        const enum gs_split split = gs_split_of_word(word);

        if (split != GS_SPLITS && found != GS_SPLITS && split != found)
            return GS_SPLITS;
        found = split == GS_SPLITS ? found : split;
    }
    return found;
}

/* LEAF has folders called train and test, and FLUTE files such as val_data.json. */
static enum gs_split split_of_path(const char *path)
{
    const char *slash = strrchr(path, '/'), *folder = slash;

    while (folder && folder > path && folder[-1] != '/')
        folder--;

    const enum gs_split split =
        slash ? gs_split_of_word((struct gs_field){ folder, (size_t)(slash - folder) }) : GS_SPLITS;
    const char *name = slash ? slash + 1 : path;

    return split != GS_SPLITS ? split : split_in_name(name);
}

static bool has_users(const char *path)
{
    return strstr(path, ".json") || strstr(path, ".h5") || strstr(path, ".hdf5");
}

/* Training data comes first, since it fixes the columns. */
static int by_split_and_path(const void *a, const void *b, void *paths)
{
    const char *x = gs_name(paths, *(const uint32_t *)a), *y = gs_name(paths, *(const uint32_t *)b);
    const int order = (split_of_path(y) == GS_TRAIN) - (split_of_path(x) == GS_TRAIN);

    return order ? order : strcmp(x, y);
}

/* The JSON and HDF5 files or, if there are none, the tables that are named for a split. */
static uint32_t choose_files(const struct gs_source *source, bool named, uint32_t *files)
{
    uint32_t count = 0;

    for (int tables = 0; tables <= named && count == 0; tables++)
        for (uint32_t i = 0; i < source->paths.count; i++) {
            const char *path = gs_name(&source->paths, i);

            if (tables ? (strstr(path, ".csv") || strstr(path, ".tsv")) &&
                             split_of_path(path) != GS_SPLITS
                       : source->single || has_users(path))
                files[count++] = i;
        }
    qsort_r(files, count, sizeof *files, by_split_and_path, (void *)&source->paths);
    return count;
}

/* Read a file, or the files of a folder or archive in order of name, for one split. With GS_SPLITS,
 * each is for the split that its path names, if any names one. */
static int read_source(struct gs_staging *splits, struct gs_source *source, enum gs_split split,
                       const struct gs_pack_clients_params *p, struct gs_err *err)
{
    uint32_t *files = gs_alloc(source->paths.count, sizeof *files, err), named = 0;

    if (!files)
        return -1;
    const uint32_t count = choose_files(source, split == GS_SPLITS, files);
    int rc = count ? gs_source_prepare(source, files, count, err)
                   : gs_fail(err, "%s: holds no JSON or HDF5 file, and no table such as train.csv",
                             source->name);

    bool has_folder = false; /* of training data, beside which other files are no data */

    for (uint32_t i = 0; !source->single && i < count; i++) {
        named |= 1U << split_of_path(gs_name(&source->paths, files[i]));
        has_folder |= split == GS_SPLITS &&
                      gs_text_matches(gs_name(&source->paths, files[i]), "(^|/)train/[^/]*$");
    }
    const bool mixed =
        has_folder || (named & (named - 1) && named & (1U << GS_VALID | 1U << GS_TEST));

    if (rc == 0 && mixed && split != GS_SPLITS && named & 1U << GS_TRAIN)
        rc = gs_fail(err, "%s: holds files of several splits; give it as DATA, or name the files",
                     source->name);
    for (uint32_t i = 0; rc == 0 && i < count; i++) {
        const char *path = gs_name(&source->paths, files[i]);
        enum gs_split own = split != GS_SPLITS ? split : mixed ? split_of_path(path) : GS_TRAIN;
        struct gs_stream *in;

        if (own == GS_SPLITS && !(named & 1U << GS_TRAIN))
            own = GS_TRAIN;
        if (own == GS_SPLITS)
            gs_warn("%s: %s is not used, since its name gives no split", source->name, path);
        if (own == GS_SPLITS || (split == GS_SPLITS && p->files[own]))
            continue;
        rc = gs_source_read(&in, source, files[i], err) < 0
                 ? -1
                 : gs_clients_read_file(splits, in, own, p, err);
        gs_stream_free(in);
    }
    free(files);
    return rc;
}

static int read_path(struct gs_staging *splits, const char *path, enum gs_split split,
                     const struct gs_pack_clients_params *p, struct gs_err *err)
{
    struct gs_source *source;
    int rc =
        gs_source_open(&source, path, err) < 0 ? -1 : read_source(splits, source, split, p, err);

    gs_source_free(source);
    return rc;
}

static int read_all(struct gs_staging *splits, const struct gs_pack_clients_params *p,
                    struct gs_err *err)
{
    bool named = false;

    for (size_t i = 0; i < GS_SPLITS; i++)
        named |= p->files[i] != NULL;
    if ((!named || strcmp(p->in, "-") != 0) && read_path(splits, p->in, GS_SPLITS, p, err) < 0)
        return -1;
    for (size_t i = 0; i < GS_SPLITS; i++) {
        enum gs_split split = (GS_TRAIN + i) % GS_SPLITS;

        if (p->files[split] && read_path(splits, p->files[split], split, p, err) < 0)
            return -1;
        if (p->max_clients)
            splits[split].listed = (uint32_t)gs_min(splits[split].listed, p->max_clients);
    }
    return 0;
}

int gs_pack_clients(struct gs_pack_clients_params *p, struct gs_err *err)
{
    struct gs_clients_writer writer = { .seed = p->seed, .marks_drawn = true };
    struct gs_staged_columns columns = { .options = &p->columns, .coder.options = &p->columns };
    struct gs_staging splits[GS_SPLITS];
    struct gs_dict paths = { 0 };
    struct gs_output *out = NULL;
    bool pixels = false;
    int rc = -1;

    for (size_t s = 0; s < GS_SPLITS; s++)
        splits[s] = (struct gs_staging){ .columns = &columns };
    if (!gs_marks_parse(&writer.problem.marks, p->pad_id, p->mask_id, p->special_ids)) {
        gs_fail_usage(err,
                      "--pad-id and --mask-id take one token id, and --special-ids up to %d with "
                      "commas between",
                      GS_MAX_SPECIAL_IDS);
        goto done;
    }
    if (check(p, err) < 0 || take_manifest(p, &writer, &paths, err) < 0 ||
        gs_flute_load(&p->config, err) < 0 || take_config(p, err) < 0 ||
        gs_check_paths(p->opts, true, err) < 0 || /* again, with the files that those name */
        (p->split_ratio && gs_split_parse(p->split_ratio, writer.split_ratios, err) < 0) ||
        gs_output_open(&out, p->out, GS_OUTPUT_SHARD, err) < 0 || read_all(splits, p, err) < 0)
        goto done;
    for (size_t s = 0; s < GS_SPLITS; s++) {
        if (s != GS_TRAIN && s != GS_SERVER && writer.split_ratios[s] > 0 && splits[s].listed) {
            gs_fail_usage(err, "the data has a %s split, so --split-ratio must give that 0",
                          gs_split_name((enum gs_split)s));
            goto done;
        }
        pixels |= splits[s].has_pixels;
    }
    writer.divisor = !isnan(p->divisor) ? p->divisor : pixels ? UINT8_MAX : 1;
    columns.coder.scaled_otherwise = !isnan(p->divisor) || p->coding == GS_PRECODED;
    if (pixels && isnan(p->divisor))
        gs_note("the samples are pixels, and are divided by 255");
    if (gs_clients_encode(&writer, splits, p, err) == 0 && gs_clients_write(&writer, out, err) == 0)
        rc = gs_output_commit(out, err);
done:
    for (size_t s = 0; s < GS_SPLITS; s++)
        gs_staging_free(&splits[s]);
    gs_ids_free(&columns.classes);
    gs_names_free(&columns.target_names);
    gs_feature_coder_free(&columns.coder);
    gs_clients_writer_free(&writer);
    gs_output_free(out);
    gs_dict_free(&paths);
    gs_flute_free(&p->config);
    return rc;
}
