/* Graphs in NumPy's .npz: dense arrays under the usual names, or Shchur's sparse matrices. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "formats/draft_targets.h"

enum { CHUNK = 1024 };

#define EDGE_KEYS "edge_index,edges,edge_list"

struct npz {
    struct gs_source *source;
    bool *used; /* by file */
};

/* An array being read from the archive. Zeroed, it is closed. */
struct member {
    struct gs_stream *stream;
    struct gs_npy array;
};

/* A matrix in compressed rows, whose indices and values are read as they come. */
struct csr {
    int64_t shape[2], *starts;
    struct member indices, values;
};

static struct gs_field key_of(const struct gs_source *source, uint32_t file)
{
    const char *path = gs_name(&source->paths, file), *slash = strrchr(path, '/');
    struct gs_field key = gs_field(slash ? slash + 1 : path);

    if (key.length > 4 && strcmp(key.text + key.length - 4, ".npy") == 0)
        key.length -= 4;
    return key;
}

/* The first array with one of these comma-separated keys, or GS_NO_NAME. */
static uint32_t find(const struct gs_source *source, const char *keys)
{
    for (uint32_t file = 0; file < source->paths.count; file++) {
        struct gs_field key = key_of(source, file);

        if (key.text[key.length] && gs_field_among(key, keys))
            return file;
    }
    return GS_NO_NAME;
}

static uint32_t take(struct npz *z, const char *keys)
{
    uint32_t file = find(z->source, keys);

    if (file != GS_NO_NAME)
        z->used[file] = true;
    return file;
}

bool gs_is_npz(const struct gs_source *source)
{
    return find(source, EDGE_KEYS ",adj_indptr,adj_matrix.indptr") != GS_NO_NAME;
}

static int open_member(struct member *m, struct npz *z, const char *keys, struct gs_err *err)
{
    uint32_t file = take(z, keys);

    if (file == GS_NO_NAME)
        return gs_fail(err, "%s: lacks the array %.*s", z->source->name, (int)strcspn(keys, ","),
                       keys);
    if (gs_source_read(&m->stream, z->source, file, err) < 0)
        return -1;
    return gs_npy_open(&m->array, m->stream, err);
}

static void close_member(struct member *m)
{
    gs_npy_close(&m->array);
    gs_stream_free(m->stream);
}

static int read_integers(struct npz *z, const char *keys, int64_t *values, uint64_t count,
                         struct gs_err *err)
{
    struct member m = { 0 };
    int rc = open_member(&m, z, keys, err);

    if (rc == 0 && m.array.count != count)
        rc = gs_fail(err, "%s: has %" PRIu64 " items instead of %" PRIu64, m.array.name,
                     m.array.count, count);
    if (rc == 0)
        rc = gs_npy_integers(&m.array, values, count, err);
    close_member(&m);
    return rc;
}

static const char *csr_keys(char keys[64], const char *matrix, const char *part)
{
    snprintf(keys, 64, "%s_%s,%s_matrix.%s", matrix, part, matrix, part);
    return keys;
}

static int open_csr(struct csr *m, struct gs_draft *d, struct npz *z, const char *matrix,
                    struct gs_err *err)
{
    char keys[64];

    if (read_integers(z, csr_keys(keys, matrix, "shape"), m->shape, 2, err) < 0 ||
        gs_draft_rows(d, (uint64_t)m->shape[0], z->source->name, err) < 0)
        return -1;

    const uint64_t rows = d->nodes.count;
    if (!(m->starts = gs_alloc(rows + 1, sizeof *m->starts, err)) ||
        read_integers(z, csr_keys(keys, matrix, "indptr"), m->starts, rows + 1, err) < 0 ||
        open_member(&m->indices, z, csr_keys(keys, matrix, "indices"), err) < 0 ||
        open_member(&m->values, z, csr_keys(keys, matrix, "data"), err) < 0)
        return -1;

    bool sound = m->starts[0] == 0 && (uint64_t)m->starts[rows] == m->indices.array.count &&
                 m->values.array.count == m->indices.array.count;
    for (uint64_t row = 0; sound && row < rows; row++)
        sound = m->starts[row] <= m->starts[row + 1];
    return sound ? 0
                 : gs_fail(err, "%s: the arrays of '%s' do not make a CSR matrix", z->source->name,
                           matrix);
}

static int add_entry(struct gs_draft *d, const struct csr *m, enum gs_role role, uint32_t row,
                     uint32_t column, float value, struct gs_err *err)
{
    const char *name = m->values.array.name;

    if (role == GS_ROLE_LABELS && value != 0 && value != 1)
        return gs_fail(err, "%s: row %" PRIu32 " (from 0) holds %g, which is not 0 or 1", name, row,
                       value);
    if (role == GS_ROLE_LABELS)
        return gs_draft_flag(d, row, column, value == 1, err);
    if (role == GS_ROLE_EDGES && value != 0)
        d->edges.at[d->n_edges++] = (struct gs_edge){ row, column };
    if (role == GS_ROLE_FEATURES && !isfinite(d->features.at[row * m->shape[1] + column] += value))
        return gs_fail(err, "%s: row %" PRIu32 " overflows float32", name, row);
    return 0;
}

static int read_entries(struct csr *m, struct gs_draft *d, enum gs_role role, struct gs_err *err)
{
    const uint64_t entries = m->indices.array.count;
    int64_t columns[CHUNK];
    float values[CHUNK];
    uint32_t row = 0;

    for (uint64_t entry = 0; entry < entries; entry++) {
        const uint64_t i = entry % CHUNK, count = gs_min(CHUNK, entries - entry);

        if (i == 0 && (gs_npy_integers(&m->indices.array, columns, count, err) < 0 ||
                       gs_npy_floats(&m->values.array, values, count, err) < 0))
            return -1;
        while ((uint64_t)m->starts[row + 1] <= entry)
            row++;
        if (columns[i] < 0 || columns[i] >= m->shape[1])
            return gs_fail(err, "%s: column %" PRId64 " is outside a matrix of %" PRId64,
                           m->indices.array.name, columns[i], m->shape[1]);
        if (add_entry(d, m, role, row, (uint32_t)columns[i], values[i], err) < 0)
            return -1;
    }
    return 0;
}

static int read_csr(struct gs_draft *d, struct npz *z, enum gs_role role, struct gs_err *err)
{
    const bool edges = role == GS_ROLE_EDGES;
    const char *matrix = edges ? "adj" : role == GS_ROLE_LABELS ? "labels" : "attr";
    struct csr m = { 0 };
    int rc = open_csr(&m, d, z, matrix, err);

    if (rc == 0 && (edges ? m.shape[1] != m.shape[0] : (uint64_t)m.shape[1] > GS_MAX_WIDTH))
        rc = gs_fail(err, "%s: '%s' cannot have %" PRId64 " columns", z->source->name, matrix,
                     m.shape[1]);
    if (rc == 0 && edges) {
        rc = gs_reserve(&d->edges, m.indices.array.count, err);
    } else if (rc == 0 && role == GS_ROLE_LABELS) {
        rc = gs_draft_flag_width(d, (uint64_t)m.shape[1], z->source->name, err);
        for (uint32_t v = 0; rc == 0 && v < d->nodes.count; v++) /* an empty row is zeros */
            rc = gs_draft_flag(d, v, 0, false, err);
    } else if (rc == 0) {
        d->width = (uint32_t)m.shape[1];
        d->features.at = gs_zalloc(d->nodes.count, d->width * sizeof *d->features.at, err);
        rc = d->features.at ? 0 : -1;
    }
    if (rc == 0)
        rc = read_entries(&m, d, role, err);
    close_member(&m.indices);
    close_member(&m.values);
    free(m.starts);
    return rc;
}

/* Names are a courtesy, so pickled ones are passed over. */
static int read_names(struct npz *z, const char *key, struct gs_names *names, struct gs_err *err)
{
    const uint32_t file = find(z->source, key);
    struct member m = { 0 };
    struct gs_field name;

    if (file == GS_NO_NAME)
        return 0;
    int rc = open_member(&m, z, key, err);
    z->used[file] = m.array.kind != 'O';
    for (uint64_t i = 0; rc == 0 && z->used[file] && i < m.array.count; i++)
        if ((rc = gs_npy_text(&m.array, &name, err)) == 0)
            rc = gs_names_add(names, name.text, name.length, err);
    close_member(&m);
    return rc;
}

static int read_counted(struct gs_draft *d, struct npz *z, struct gs_err *err)
{
    static const char keys[] = "num_nodes,num_nodes_list";
    int64_t nodes = 0;

    if (find(z->source, keys) == GS_NO_NAME)
        return 0;
    if (read_integers(z, keys, &nodes, 1, err) < 0)
        return -1;
    return gs_draft_rows(d, (uint64_t)nodes, z->source->name, err);
}

static int read_graph(struct gs_draft *d, struct npz *z, struct gs_err *err)
{
    struct gs_source *source = z->source;
    const uint32_t edges = take(z, EDGE_KEYS);
    const uint32_t features = take(z, "x,features,feat,feats,node_features,node_feat,attr_matrix");
    const bool sparse_labels = find(source, "labels_indptr,labels_matrix.indptr") != GS_NO_NAME;
    const uint32_t labels =
        sparse_labels ? GS_NO_NAME : take(z, "y,labels,label,node_labels,node_label");

    take(z, "num_edges_list");
    d->square_edges = edges == find(source, "edge_index") ? GS_PAIRS_IN_COLUMNS : GS_PAIRS_IN_ROWS;
    if (sparse_labels && !d->p->multi_label)
        return gs_fail(err,
                       "%s: has a matrix of labels, but a node has one class; give "
                       "--multi-label",
                       source->name);
    if (read_counted(d, z, err) < 0 ||
        gs_draft_file(d, source, features, GS_ROLE_FEATURES, GS_UNSPLIT, err) < 0 ||
        (features == GS_NO_NAME && find(source, "attr_indptr,attr_matrix.indptr") != GS_NO_NAME &&
         read_csr(d, z, GS_ROLE_FEATURES, err) < 0) ||
        (sparse_labels && read_csr(d, z, GS_ROLE_LABELS, err) < 0) ||
        gs_draft_file(d, source, labels, GS_ROLE_LABELS, GS_UNSPLIT, err) < 0)
        return -1;
    if (edges == GS_NO_NAME)
        return read_csr(d, z, GS_ROLE_EDGES, err);
    return gs_draft_file(d, source, edges, GS_ROLE_EDGES, GS_UNSPLIT, err);
}

static int read_sets(struct gs_draft *d, struct npz *z, struct gs_err *err)
{
#define SPELLINGS(s) s "," s "_mask," s "_masks," s "_idx," s "_index," s "_ids," s "_nid,idx_" s
    static const char *const keys[GS_SPLITS] = {
        [GS_TRAIN] = SPELLINGS("train"),
        [GS_VALID] = SPELLINGS("val") "," SPELLINGS("valid"),
        [GS_TEST] = SPELLINGS("test"),
    };

    for (enum gs_split set = GS_TRAIN; set < GS_SPLITS; set++) {
        uint32_t file = take(z, keys[set]);

        if (!d->p->split_ratio && gs_draft_file(d, z->source, file, GS_ROLE_SETS, set, err) < 0)
            return -1;
    }
    return 0;
}

static void remark_on_unused(struct gs_draft *d, const struct npz *z)
{
    char list[200] = "";

    for (uint32_t file = 0; file < z->source->paths.count; file++)
        if (!z->used[file])
            snprintf(list + strlen(list), sizeof list - strlen(list), "%s%.*s", *list ? ", " : "",
                     GS_SHOW(key_of(z->source, file)));
    if (*list)
        gs_draft_remark(d, "not used: %s", list);
}

int gs_draft_npz(struct gs_draft *d, struct gs_source *source, struct gs_err *err)
{
    struct npz z = { source, gs_zalloc(source->paths.count, sizeof *z.used, err) };
    int rc = -1;

    d->by_position = true;
    if (!z.used || read_graph(d, &z, err) < 0 || read_sets(d, &z, err) < 0 ||
        read_names(&z, "class_names", &d->class_names, err) < 0 ||
        (d->node_file && read_names(&z, "node_names", &d->node_names, err) < 0))
        goto done;
    if (d->node_names.count > 0 && d->node_names.count != d->nodes.count) {
        gs_fail(err, "%s: %" PRIu32 " node_names for %" PRIu32 " nodes", source->name,
                d->node_names.count, d->nodes.count);
        goto done;
    }
    remark_on_unused(d, &z);
    rc = 0;
done:
    free(z.used);
    return rc;
}
