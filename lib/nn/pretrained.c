#include "nn/pretrained.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/message.h"
#include "base/paths.h"
#include "io/npy.h"
#include "io/safetensors.h"
#include "io/source.h"

enum { NAME_SIZE = 512 };

enum format { OTHER, SAFETENSORS, NPZ };

/* The tensors of either format, numbered alike. */
struct saved {
    const char *path;
    struct gs_safetensors safetensors;
    struct gs_source *npz;
    struct gs_names names;

    /* One side's names have this in front. */
    char prefix[NAME_SIZE];
    bool on_ours;
};

static enum format format_of(const char *path)
{
    uint8_t start[16];
    struct stat info;
    struct gs_err ignored;

    if (stat(path, &info) < 0 || !S_ISREG(info.st_mode) || gs_is_shard(path, &ignored) != 0)
        return OTHER;

    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    const bool whole = fd >= 0 && read(fd, start, sizeof start) == sizeof start;

    if (fd >= 0)
        close(fd);
    return !whole                                   ? OTHER
           : gs_is_safetensors(start, sizeof start) ? SAFETENSORS
           : memcmp(start, "PK\3\4", 4) == 0        ? NPZ
                                                    : OTHER;
}

bool gs_is_pretrained(const char *path)
{
    return format_of(path) != OTHER;
}

/* The first releases of BERT have other names for a layer norm's scale and bias. */
static int add_name(struct saved *s, const char *name, size_t length, struct gs_err *err)
{
    static const char *const renamed[][2] = { { "LayerNorm.gamma", "LayerNorm.weight" },
                                              { "LayerNorm.beta", "LayerNorm.bias" } };
    char text[NAME_SIZE + 8];

    snprintf(text, NAME_SIZE, "%.*s", (int)gs_min(length, NAME_SIZE), name);
    for (size_t i = 0; i < GS_COUNT(renamed); i++) {
        char *end = strstr(text, renamed[i][0]);

        if (end && strcmp(end, renamed[i][0]) == 0)
            memcpy(end, renamed[i][1], strlen(renamed[i][1]) + 1);
    }
    if (strcmp(text, GS_CHECKSUMS) == 0)
        return gs_fail_damaged(err, "%s: is a shard whose header is damaged", s->path);
    return gs_names_add(&s->names, text, strlen(text), err);
}

static int open_saved(struct saved *s, struct gs_err *err)
{
    int rc = format_of(s->path) == NPZ ? gs_source_open(&s->npz, s->path, err)
                                       : gs_safetensors_open(&s->safetensors, s->path, err);

    if (rc == 0 && s->npz && gs_source_find(s->npz, "data.pkl", 0) != GS_NO_NAME)
        return gs_fail(err,
                       "%s: is a pickle from torch.save; write the state_dict with "
                       "safetensors.torch.save_file",
                       s->path);
    for (size_t i = 0; rc == 0 && i < s->safetensors.count; i++)
        rc = add_name(s, s->safetensors.tensors[i].name, strlen(s->safetensors.tensors[i].name),
                      err);
    for (uint32_t i = 0; rc == 0 && s->npz && i < s->npz->paths.count; i++) {
        const char *path = gs_name(&s->npz->paths, i), *suffix = strrchr(path, '.');
        /* The only array of an archive has the archive's name in front. */
        const char *name = path + (s->npz->single ? gs_min(strlen(path), strlen(s->path) + 1) : 0);

        rc = add_name(s, name,
                      suffix && suffix >= name && strcmp(suffix, ".npy") == 0
                          ? (size_t)(suffix - name)
                          : strlen(name),
                      err);
    }
    return rc < 0 ? -1 : gs_names_index(&s->names, err);
}

/* The number of the saved tensor for one of ours, or GS_NO_NAME. */
static uint32_t find(const struct saved *s, const char *name)
{
    const size_t length = strlen(s->prefix);
    char theirs[2 * NAME_SIZE];

    if (s->on_ours && strncmp(name, s->prefix, length) != 0)
        return GS_NO_NAME;
    snprintf(theirs, sizeof theirs, "%s%s", s->on_ours ? "" : s->prefix,
             s->on_ours ? name + length : name);
    return gs_names_find(&s->names, theirs, strlen(theirs));
}

static size_t count_found(const struct saved *s, const struct gs_params *p)
{
    size_t found = 0;

    for (size_t i = 0; i < p->count; i++)
        found += find(s, p->tensors.at[i].name) != GS_NO_NAME;
    return found;
}

/* Try each leading part of a name as the prefix. One that an earlier name had has been tried. */
static void try_prefixes(struct saved *s, const struct gs_params *p, const char *name,
                         const char *earlier, bool ours, size_t *most)
{
    struct saved trial = *s;

    trial.on_ours = ours;
    for (const char *dot = name; *most < p->count && (dot = strchr(dot, '.')) && dot[1]; dot++) {
        const size_t length = (size_t)(dot + 1 - name);

        if (strncmp(name, earlier, length) == 0)
            continue;
        snprintf(trial.prefix, sizeof trial.prefix, "%.*s", (int)length, name);

        const size_t found = count_found(&trial, p);

        if (found > *most) {
            *most = found;
            *s = trial;
        }
    }
}

/* Choose the prefix under which most names agree, and return how many do. */
static size_t choose_prefix(struct saved *s, const struct gs_params *p)
{
    enum { MOST_TRIED = 4096 };
    size_t most = count_found(s, p);

    for (size_t i = 0; i < p->count; i++)
        try_prefixes(s, p, p->tensors.at[i].name, i ? p->tensors.at[i - 1].name : "", true, &most);
    for (uint32_t i = 0; i < gs_min(s->names.count, MOST_TRIED); i++)
        try_prefixes(s, p, gs_name(&s->names, i), i ? gs_name(&s->names, i - 1) : "", false, &most);
    return most;
}

/* "64x3x7x7", without the extents of 1 unless `whole`. */
static const char *extents_text(char text[NAME_SIZE], const uint64_t *dims, size_t rank, bool whole)
{
    char *end = text;

    memcpy(text, "1", sizeof "1");
    for (size_t d = 0; d < rank; d++)
        if (whole || dims[d] != 1)
            end += sprintf(end, "%s%" PRIu64, end > text ? "x" : "", dims[d]);
    return text;
}

/* 1 if the saved tensor fits; 0 if it belongs to a last layer of another size; otherwise -1. */
static int check_shape(const struct saved *s, const struct gs_net *net, const struct gs_variable *v,
                       const uint64_t *dims, size_t rank, struct gs_err *err)
{
    const size_t own_rank = v->shape.rank;
    const uint64_t *own = v->shape.dims;
    char ours[NAME_SIZE], theirs[NAME_SIZE];

    if (strcmp(extents_text(ours, own, own_rank, false), extents_text(theirs, dims, rank, false)) ==
        0)
        return 1;
    if (rank && rank == own_rank && v->tensor + 2 >= net->params.count - net->n_statistics &&
        own[0] == net->problem.classes && memcmp(own + 1, dims + 1, (rank - 1) * sizeof *dims) == 0)
        return 0;
    return gs_fail(err, "%s: tensor '%s' is %s, but the network's is %s", s->path,
                   net->params.tensors.at[v->tensor].name, extents_text(theirs, dims, rank, true),
                   extents_text(ours, own, own_rank, true));
}

static int read_npy(struct gs_npy *a, float *values, struct gs_err *err)
{
    float *stored = a->fortran ? gs_alloc(a->count, sizeof *stored, err) : values;
    const int rc = stored ? gs_npy_floats(a, stored, a->count, err) : -1;

    for (uint64_t i = 0; rc == 0 && stored != values && i < a->count; i++) {
        uint64_t place = 0;

        for (uint64_t d = 0, rest = i; d < a->dims; rest /= a->shape[d++])
            place = place * a->shape[d] + rest % a->shape[d];
        values[place] = stored[i];
    }
    if (stored != values)
        free(stored);
    return rc;
}

/* Returns as check_shape does. */
static int read_tensor(struct saved *s, uint32_t number, const struct gs_net *net,
                       const struct gs_variable *v, float *weights, struct gs_err *err)
{
    const struct gs_tensor *t = &net->params.tensors.at[v->tensor];
    float *values = weights + t->offset;
    struct gs_stream *stream = NULL;
    struct gs_npy array = { 0 };
    int fits = -1;

    if (!s->npz)
        fits = check_shape(s, net, v, s->safetensors.tensors[number].shape,
                           s->safetensors.tensors[number].dims, err);
    else if (gs_source_read(&stream, s->npz, number, err) == 0 &&
             gs_npy_open(&array, stream, err) == 0)
        fits = check_shape(s, net, v, array.shape, array.dims, err);
    if (fits > 0 && (s->npz ? read_npy(&array, values, err)
                            : gs_safetensors_read(&s->safetensors, &s->safetensors.tensors[number],
                                                  values, gs_tensor_floats(t), err)) < 0)
        fits = -1;
    for (uint64_t i = 0; fits > 0 && i < gs_tensor_floats(t); i++)
        if (!isfinite(values[i]))
            fits = gs_fail(err, "%s: tensor '%s' holds %g", s->path, t->name, values[i]);
    gs_npy_close(&array);
    gs_stream_free(stream);
    return fits;
}

static int read_all(struct saved *s, const struct gs_net *net, float *weights, struct gs_err *err)
{
    struct gs_mentions left = { 0 };

    for (const struct gs_variable *v = net->variables.at + 1;
         v <= net->variables.at + net->n_variables; v++) {
        if (v->source != GS_FROM_WEIGHTS)
            continue;

        const char *name = net->params.tensors.at[v->tensor].name;
        const uint32_t number = find(s, name);
        const int fits = number == GS_NO_NAME ? 0 : read_tensor(s, number, net, v, weights, err);

        if (fits < 0)
            return -1;
        if (!fits)
            gs_mention(&left, name);
    }
    if (left.count == net->params.count)
        return gs_fail(err, "%s: none of its tensors has the shape of the network's, such as %s",
                       s->path, left.text);
    gs_note("%s gives %zu of the network's %zu tensors, and has %zu others", s->path,
            net->params.count - left.count, net->params.count,
            s->names.count - gs_min(s->names.count, net->params.count - left.count));
    if (left.count)
        gs_warn("%s has nothing that fits these, which start as they would without it: %s", s->path,
                left.text);
    return 0;
}

int gs_pretrained_load(const struct gs_net *net, float *weights, const char *path,
                       struct gs_err *err)
{
    struct saved s = { .path = path };
    int rc = open_saved(&s, err);

    if (rc == 0 && !choose_prefix(&s, &net->params))
        rc = gs_fail(err,
                     "%s: has none of the network's tensors, which have names such as '%s'; its "
                     "own first is '%s'",
                     path, net->params.tensors.at[0].name,
                     s.names.count ? gs_name(&s.names, 0) : "");
    if (rc == 0)
        rc = read_all(&s, net, weights, err);
    gs_safetensors_close(&s.safetensors);
    gs_source_free(s.npz);
    gs_names_free(&s.names);
    return rc;
}
