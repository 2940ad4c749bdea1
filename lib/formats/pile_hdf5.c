/* FLUTE's and TensorFlow Federated's HDF5, read a slab of rows at a time. */
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config.h"
#include "formats/pile.h"
#include "shard/files.h"

#ifdef HAVE_HDF5
#include <hdf5.h>

enum { SLAB_BYTES = 16 << 20, MAX_RANK = 4 };

struct dataset {
    const char *name;
    hid_t id, space, stored, type; /* `type` is that in memory */
    int rank;
    hsize_t extents[MAX_RANK];
    enum { NUMBERS, SPELT_INTEGERS, RAGGED_NUMBERS, FIXED_TEXT, RAGGED_TEXT } kind;
    size_t row_size;
};

/* What is done with each row. Without `numbers`, integers are spelt out as text. */
struct sink {
    int (*numbers)(struct gs_pile *, uint32_t, const uint32_t *, const float *, struct gs_err *);
    int (*text)(struct gs_pile *, struct gs_field, struct gs_err *);
};

static void close_id(hid_t id)
{
    if (id > 0)
        H5Idec_ref(id);
}

static bool has(hid_t parent, const char *name)
{
    return H5Lexists(parent, name, H5P_DEFAULT) > 0;
}

static int unreadable(const char *name, struct gs_err *err)
{
    return gs_fail(err,
                   "cannot read '%.100s': it is damaged, or compressed by a filter that "
                   "libhdf5 lacks",
                   name);
}

static int describe(struct dataset *d, const struct sink *sink, struct gs_err *err)
{
    H5T_class_t class = H5Tget_class(d->stored);
    uint64_t cells = 1;

    d->rank = H5Sget_simple_extent_ndims(d->space);
    if (d->rank < 1 || d->rank > MAX_RANK)
        return gs_fail(err, "'%.100s' has %d dimensions, where 1 to %d are possible", d->name,
                       d->rank, MAX_RANK);
    H5Sget_simple_extent_dims(d->space, d->extents, NULL);
    for (int i = 1; i < d->rank; i++)
        if (d->extents[i] > GS_MAX_SAMPLE || (cells *= d->extents[i]) > GS_MAX_SAMPLE)
            return gs_fail(err, "a sample has more than %d values", GS_MAX_SAMPLE);
    if (!sink->numbers && class == H5T_INTEGER && d->rank == 1) {
        d->kind = SPELT_INTEGERS;
        d->type = H5Tcopy(H5T_NATIVE_INT64);
    } else if (!sink->numbers && class != H5T_STRING) {
        return gs_fail(err, "'%.100s' is not a list of names", d->name);
    } else if (class == H5T_INTEGER || class == H5T_FLOAT || class == H5T_ENUM) {
        d->kind = NUMBERS;
        d->type = H5Tcopy(H5T_NATIVE_FLOAT);
    } else if (class == H5T_VLEN && d->rank == 1) {
        d->kind = RAGGED_NUMBERS;
        d->type = H5Tvlen_create(H5T_NATIVE_FLOAT);
    } else if (class == H5T_STRING && cells == 1) {
        d->kind = H5Tis_variable_str(d->stored) > 0 ? RAGGED_TEXT : FIXED_TEXT;
        d->type = H5Tcopy(d->stored);
    } else {
        return gs_fail(err, "'%.100s' holds neither numbers nor one string to a row", d->name);
    }
    d->row_size = cells * H5Tget_size(d->type);
    return d->type < 0 ? unreadable(d->name, err) : 0;
}

static int take_row(struct gs_pile *p, const struct dataset *d, const void *row,
                    const struct sink *sink, struct gs_err *err)
{
    uint32_t shape[MAX_RANK] = { 0 };
    char digits[24];

    if (d->kind == SPELT_INTEGERS) {
        snprintf(digits, sizeof digits, "%" PRId64, *(const int64_t *)row);
        return sink->text(p, gs_field(digits), err);
    }
    if (d->kind == FIXED_TEXT)
        return sink->text(p, (struct gs_field){ row, strnlen(row, d->row_size) }, err);
    if (d->kind == RAGGED_TEXT)
        return sink->text(p, gs_field(*(char *const *)row ? *(char *const *)row : ""), err);
    if (d->kind == RAGGED_NUMBERS) {
        const hvl_t *list = row;

        return list->len > GS_MAX_SAMPLE
                   ? gs_fail(err, "a sample has more than %d values", GS_MAX_SAMPLE)
                   : sink->numbers(p, 1, &(uint32_t){ (uint32_t)list->len }, list->p, err);
    }
    for (int i = 1; i < d->rank; i++)
        shape[i - 1] = (uint32_t)d->extents[i];
    return sink->numbers(p, (uint32_t)d->rank - 1, shape, row, err);
}

static int read_slab(struct gs_pile *p, const struct dataset *d, hsize_t first, hsize_t rows,
                     char *slab, const struct sink *sink, struct gs_err *err)
{
    hsize_t start[MAX_RANK] = { first }, count[MAX_RANK];
    int rc = 0;

    memcpy(count, d->extents, sizeof count);
    count[0] = rows;

    hid_t memory = H5Screate_simple(d->rank, count, NULL);

    memset(slab, 0, rows * d->row_size);
    if (H5Sselect_hyperslab(d->space, H5S_SELECT_SET, start, NULL, count, NULL) < 0 ||
        H5Dread(d->id, d->type, memory, d->space, H5P_DEFAULT, slab) < 0)
        rc = unreadable(d->name, err);
    for (hsize_t i = 0; rc == 0 && i < rows; i++)
        rc = take_row(p, d, slab + i * d->row_size, sink, err);
    if (d->kind == RAGGED_TEXT || d->kind == RAGGED_NUMBERS)
        H5Dvlen_reclaim(d->type, memory, H5P_DEFAULT, slab);
    close_id(memory);
    return rc;
}

static int read_dataset(struct gs_pile *p, hid_t parent, const char *name, const struct sink *sink,
                        struct gs_err *err)
{
    struct dataset d = { .name = name, .id = H5Dopen2(parent, name, H5P_DEFAULT) };
    char *slab = NULL;
    int rc = d.id < 0 ? gs_fail(err, "has no dataset '%.100s'", name) : 0;

    if (rc == 0) {
        d.space = H5Dget_space(d.id);
        d.stored = H5Dget_type(d.id);
        rc = describe(&d, sink, err);
    }

    /* What a ragged row points to is far larger than the row. */
    uint64_t row_cost = gs_max(d.row_size, d.kind == NUMBERS ? 1 : 4096);
    uint64_t at_once = gs_min(gs_max(1, SLAB_BYTES / row_cost), d.extents[0]);

    if (rc == 0 && !(slab = gs_alloc(at_once, d.row_size, err)))
        rc = -1;
    for (hsize_t first = 0; rc == 0 && first < d.extents[0]; first += at_once)
        rc = read_slab(p, &d, first, gs_min(at_once, d.extents[0] - first), slab, sink, err);
    free(slab);
    close_id(d.type);
    close_id(d.stored);
    close_id(d.space);
    close_id(d.id);
    return rc;
}

/* Read the user's object in `group`: a dataset, or a group that has one of the `members`. */
static int read_side(struct gs_pile *p, hid_t group, const char *user, enum gs_side side,
                     const char *const *members, struct gs_err *err)
{
    static const struct sink samples = { gs_pile_numbers, gs_pile_text };
    hid_t object = group < 0 ? -1 : H5Oopen(group, user, H5P_DEFAULT);
    bool is_group = object >= 0 && H5Iget_type(object) == H5I_GROUP;
    int rc = 0;

    while (is_group && *members && !has(object, *members))
        members++;
    if (object >= 0 && *members) {
        p->of_pixels |= strcmp(*members, "image") == 0;
        p->of_characters |= strcmp(*members, "snippets") == 0;
        rc = gs_pile_begin(p, gs_field(user), side, err) < 0
                 ? -1
                 : read_dataset(p, is_group ? object : group, is_group ? *members : user, &samples,
                                err);
    }
    close_id(object);
    return rc;
}

static int state_number(struct gs_pile *p, uint32_t dims, const uint32_t *shape,
                        const float *values, struct gs_err *err)
{
    (void)shape;
    return gs_pile_state(p, dims == 0 && *values >= 0 && *values < 0x1p62 ? (int64_t)*values : -1,
                         err);
}

static int state_text(struct gs_pile *p, struct gs_field text, struct gs_err *err)
{
    int64_t count;

    return gs_pile_state(p, gs_field_whole(text, &count) ? count : -1, err);
}

struct listing {
    struct gs_pile *pile;
    struct gs_err *err;
};

static herr_t list_link(hid_t group, const char *name, const H5L_info_t *info, void *context)
{
    const struct listing *l = context;

    (void)group;
    (void)info;
    return gs_pile_list(l->pile, gs_field(name), l->err) < 0;
}

static int list_users(struct gs_pile *p, hid_t file, hid_t examples, struct gs_err *err)
{
    if (examples >= 0) {
        herr_t stopped = H5Literate(examples, H5_INDEX_NAME, H5_ITER_INC, NULL, list_link,
                                    &(struct listing){ p, err });

        return stopped < 0 ? unreadable("examples", err) : -stopped;
    }
    if (!has(file, "users"))
        return gs_fail(err, "has neither FLUTE's /users nor TensorFlow Federated's /examples");
    if (read_dataset(p, file, "users", &(struct sink){ NULL, gs_pile_list }, err) < 0)
        return -1;
    return has(file, "num_samples") ? read_dataset(p, file, "num_samples",
                                                   &(struct sink){ state_number, state_text }, err)
                                    : 0;
}

static int read_users(struct gs_pile *p, hid_t file, struct gs_err *err)
{
    static const char *const inputs[] = { "x", "pixels", "image", "snippets", NULL };
    static const char *const beside[] = { "y", "label", NULL }, *const apart[] = { "x", NULL };
    hid_t examples = has(file, "users") ? -1 : H5Gopen2(file, "examples", H5P_DEFAULT);
    hid_t data = H5Gopen2(file, "user_data", H5P_DEFAULT);
    hid_t labels = H5Gopen2(file, "user_data_label", H5P_DEFAULT);
    hid_t own = examples >= 0 ? examples : data;
    int rc = list_users(p, file, examples, err);

    for (uint32_t i = p->first_listed; rc == 0 && i < p->listed; i++) {
        const char *user = gs_name(&p->names, p->order.at[i]);
        hid_t group = own < 0 || labels >= 0 ? -1 : H5Gopen2(own, user, H5P_DEFAULT);

        if (read_side(p, own, user, GS_INPUTS, inputs, err) < 0 ||
            read_side(p, group >= 0 ? own : labels, user, GS_LABELS, group >= 0 ? beside : apart,
                      err) < 0)
            rc = -1;
        close_id(group);
    }
    close_id(labels);
    close_id(data);
    close_id(examples);
    return rc;
}

static int copy_stream(struct gs_stream *in, int fd, struct gs_err *err)
{
    const uint8_t *bytes;

    for (size_t size = 1; size > 0; gs_stream_skip(in, size))
        if (gs_stream_peek(in, 1, &bytes, &size, err) < 0 ||
            gs_write_all(fd, bytes, size, "scratch file in $TMPDIR", err) < 0)
            return -1;
    return 0;
}

/* The library opens only paths, so what is compressed, piped or in an archive is copied first. */
static int open_file(hid_t *file, struct gs_stream *in, hid_t access, struct gs_err *err)
{
    const char *name = gs_stream_name(in), *folder = getenv("TMPDIR");
    struct stat info;

    if (stat(name, &info) == 0 && S_ISREG(info.st_mode) && H5Fis_hdf5(name) > 0) {
        *file = H5Fopen(name, H5F_ACC_RDONLY, access);
        return 0;
    }

    char *path = gs_format(err, "%s/graphshard-XXXXXX", folder && *folder ? folder : "/tmp");
    int fd = path ? mkstemp(path) : -1, rc = -1;

    if (path && fd < 0)
        gs_fail_errno(err, "cannot make a scratch file like %s", path);
    if (fd >= 0) {
        if ((rc = copy_stream(in, fd, err)) == 0)
            *file = H5Fopen(path, H5F_ACC_RDONLY, access);
        unlink(path);
        close(fd);
    }
    free(path);
    return rc;
}

int gs_pile_hdf5(struct gs_pile *p, struct gs_stream *in, struct gs_err *err)
{
    H5dont_atexit(); /* after a damaged file, its clean-up would print */
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);

    hid_t access = H5Pcreate(H5P_FILE_ACCESS), file = -1;

#if H5_VERSION_GE(1, 10, 7)
    H5Pset_file_locking(access, false, true); /* Lustre and NFS may have no locks */
#endif
    int rc = open_file(&file, in, access, err);

    if (rc == 0 && file < 0)
        rc = gs_fail(err, "%s: is a damaged or truncated HDF5 file", gs_stream_name(in));
    if (rc == 0 && read_users(p, file, err) < 0)
        rc = gs_pile_blame(p, err);
    close_id(file);
    close_id(access);
    return rc;
}

#else

int gs_pile_hdf5(struct gs_pile *p, struct gs_stream *in, struct gs_err *err)
{
    (void)p;
    return gs_fail(err,
                   "%s: is HDF5, which this build cannot read; configure it --with-hdf5, or give "
                   "the data as JSON",
                   gs_stream_name(in));
}

#endif
