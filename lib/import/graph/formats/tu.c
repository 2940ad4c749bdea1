/* TUDataset's folders: NAME_A.txt has the edges of many graphs, whose nodes count from 1. */
#include "import/graph/formats.h"

#define EDGES "*_A.txt"

/* The file has a row for each node, so it counts them where no other does. */
static int count_nodes(struct gs_builder *b, struct gs_table *t, struct gs_err *err)
{
    int rc;

    while ((rc = gs_table_next(t, err)) > 0)
        continue;
    return rc < 0 ? -1 : gs_builder_rows(b, t->data_rows, t->name, err);
}

static int read_layout(struct gs_builder *b, struct gs_source *source, struct gs_err *err)
{
    static const char *const patterns[] = { [GS_INPUT_FEATURES] = "*_node_attributes.txt",
                                            [GS_INPUT_LABELS] = "*_node_labels.txt",
                                            [GS_INPUT_EDGES] = EDGES };

    gs_builder_expect_bare_csv(b);
    b->p->first_id = 1;
    if (gs_builder_table(b, source, "*_graph_indicator.txt", count_nodes, err) < 0)
        return -1;
    for (enum gs_input_kind kind = 0; kind < GS_COUNT(patterns); kind++)
        if (gs_builder_file(b, source, gs_source_find(source, patterns[kind], 0), kind, GS_UNSPLIT,
                            err) < 0)
            return -1;
    gs_builder_note(b, "its graphs make one, and only the labels of nodes are used");
    return 0;
}

const struct gs_graph_layout gs_tu_layout = { .files = { EDGES, "*_graph_indicator.txt" },
                                              .read = read_layout };
