#include "data/graph_write.h"

#include <inttypes.h>
#include <string.h>

#include "data/layout.h"
#include "shard/writer.h"

static int describe(struct gs_dict *meta, const struct gs_graph *g, uint64_t data_id,
                    uint64_t edge_cut, struct gs_err *err)
{
    uint64_t sizes[GS_SPLITS] = { 0 };

    for (uint32_t v = 0; v < g->nodes; v++)
        sizes[g->split[v]]++;

    const struct {
        const char *key;
        uint64_t value;
    } counts[] = {
        { "nodes", g->nodes },      { "edges", g->offsets[g->nodes] }, { "features", g->width },
        { "classes", g->classes },  { "train", sizes[GS_TRAIN] },      { "valid", sizes[GS_VALID] },
        { "test", sizes[GS_TEST] }, { "edge_cut", edge_cut },
    };
    int rc = gs_dict_set(meta, err, "data_id", "%016" PRIx64, data_id);

    for (size_t i = 0; rc == 0 && i < GS_COUNT(counts); i++)
        rc = gs_dict_set(meta, err, counts[i].key, "%" PRIu64, counts[i].value);
    if (rc == 0 && g->targets)
        rc = gs_dict_set(meta, err, "multi_label", "true");
    return rc < 0 ? -1 : gs_dict_set(meta, err, "directed", "%s", g->directed ? "true" : "false");
}

static int put_rows(struct gs_writer *w, const void *table, size_t row_size, const uint32_t *nodes,
                    uint64_t count, struct gs_err *err)
{
    int rc = 0;

    for (uint64_t i = 0; rc == 0 && i < count; i++)
        rc = gs_writer_put(w, (const char *)table + nodes[i] * row_size, row_size, err);
    return rc;
}

static int put_features(struct gs_writer *w, const struct gs_graph *g, const uint32_t *nodes,
                        uint64_t count, struct gs_err *err)
{
    const size_t size = g->width * sizeof *g->features;

    if (!g->spooled)
        return put_rows(w, g->features, size, nodes, size ? count : 0, err);
    void *row = gs_alloc(1, size, err);
    int rc = row ? 0 : -1;

    for (uint64_t i = 0; rc == 0 && i < count; i++)
        if ((rc = gs_spool_get(g->spooled, nodes[i] * size, row, size, err)) == 0)
            rc = gs_writer_put(w, row, size, err);
    free(row);
    return rc;
}

static int put_in_lists(struct gs_writer *w, const struct gs_graph *g, const uint32_t *numbers,
                        const uint32_t *nodes, uint64_t count, struct gs_err *err)
{
    uint32_t buffer[1024];
    uint64_t offset = 0;
    size_t used = 0;
    int rc = gs_writer_put(w, &offset, sizeof offset, err);

    for (uint64_t i = 0; rc == 0 && i < count; i++) {
        offset += g->offsets[nodes[i] + 1] - g->offsets[nodes[i]];
        rc = gs_writer_put(w, &offset, sizeof offset, err);
    }
    if (rc == 0 && count == g->nodes) /* a part with all nodes keeps their order */
        return gs_writer_put(w, g->sources, offset * sizeof *g->sources, err);
    for (uint64_t i = 0; i < count; i++)
        for (uint64_t e = g->offsets[nodes[i]]; rc == 0 && e < g->offsets[nodes[i] + 1]; e++) {
            buffer[used++] = numbers[g->sources[e]];
            if (used == GS_COUNT(buffer)) {
                rc = gs_writer_put(w, buffer, sizeof buffer, err);
                used = 0;
            }
        }
    return rc < 0 ? -1 : gs_writer_put(w, buffer, used * sizeof *buffer, err);
}

static int write_part(struct gs_output *out, const struct gs_graph *g,
                      const struct gs_layout *layout, const struct gs_set_id *set, uint32_t part,
                      const struct gs_dict *meta, struct gs_err *err)
{
    const uint32_t *nodes = layout->originals + layout->starts[part];
    uint64_t n = layout->starts[part + 1] - layout->starts[part], edges = 0, name_bytes = 0;

    for (uint64_t i = 0; i < n; i++) {
        edges += g->offsets[nodes[i] + 1] - g->offsets[nodes[i]];
        name_bytes += g->node_names.count ? strlen(gs_name(&g->node_names, nodes[i])) + 1 : 0;
    }

    const struct gs_tensor tensors[] = {
        GS_VECTOR("part_starts", GS_I64, set->parts + UINT64_C(1)),
        GS_VECTOR("node_ids", GS_I32, n),
        GS_VECTOR("first_edges", GS_I64, n),
        GS_VECTOR("offsets", GS_I64, n + 1),
        GS_VECTOR("sources", GS_I32, edges),
        GS_MATRIX("features", GS_F32, n, g->width),
        GS_VECTOR("labels", GS_I32, n),
        GS_VECTOR("split", GS_U8, n),
        GS_VECTOR("gs.class_names", GS_U8, g->class_names.size),
        GS_VECTOR("gs.node_names", GS_U8, name_bytes),
        GS_MATRIX("targets", GS_U8, n, g->classes), /* last, as most graphs lack it */
    };
    const size_t n_tensors = GS_COUNT(tensors) - (g->targets ? 0 : 1);
    struct gs_writer *w;
    int rc = -1;

    if (gs_writer_open(&w, out, set, part, meta, tensors, n_tensors, err) < 0 ||
        gs_writer_put(w, layout->starts, gs_tensor_size(&tensors[0]), err) < 0 ||
        gs_writer_put(w, nodes, n * sizeof *nodes, err) < 0 ||
        put_rows(w, g->offsets, sizeof *g->offsets, nodes, n, err) < 0 ||
        put_in_lists(w, g, layout->numbers, nodes, n, err) < 0 ||
        put_features(w, g, nodes, n, err) < 0 ||
        put_rows(w, g->labels, sizeof *g->labels, nodes, n, err) < 0 ||
        put_rows(w, g->split, sizeof *g->split, nodes, n, err) < 0 ||
        gs_writer_put(w, g->class_names.text.at, g->class_names.size, err) < 0)
        goto done;
    for (uint64_t i = 0; name_bytes && i < n; i++) {
        const char *name = gs_name(&g->node_names, nodes[i]);

        if (gs_writer_put(w, name, strlen(name) + 1, err) < 0)
            goto done;
    }
    if (g->targets && put_rows(w, g->targets, g->classes, nodes, n, err) < 0)
        goto done;
    rc = gs_writer_finish(w, err);
done:
    gs_writer_free(w);
    return rc;
}

int gs_graph_write_parts(struct gs_output *out, const struct gs_graph *g, const uint32_t *part_of,
                         uint32_t parts, uint64_t edge_cut, struct gs_err *err)
{
    uint64_t data_id;
    struct gs_layout layout;
    struct gs_dict meta = { 0 };
    int rc = gs_layout_init(&layout, g->nodes, part_of, parts, err);

    if (rc == 0 && (rc = gs_graph_data_id(g, &data_id, err)) == 0)
        rc = describe(&meta, g, data_id, edge_cut, err);
    if (rc == 0) {
        const struct gs_set_id set = gs_set_id("graph", gs_layout_digest(&layout, data_id), parts);

        for (uint32_t part = 0; rc == 0 && part < parts; part++)
            rc = write_part(out, g, &layout, &set, part, &meta, err);
    }
    gs_dict_free(&meta);
    gs_layout_free(&layout);
    return rc;
}

int gs_graph_write(struct gs_output *out, const struct gs_graph *g, struct gs_err *err)
{
    return gs_graph_write_parts(out, g, NULL, 1, 0, err);
}
