#include "dataset/links.h"

#include "comm/comm.h"

/* Each part is read by the last rank whose share starts in it or before it. */
static int gather(void **all, struct gs_set *set, const struct gs_graph_info *info,
                  enum gs_split split, enum gs_link_array array, struct gs_err *err)
{
    const struct gs_tensor whole = gs_link_tensor(&info->types, split, array);
    const uint32_t ranks = gs_ranks(), parts = set->id.parts;
    const uint64_t size = gs_tensor_row_size(&whole);
    uint64_t *starts = NULL;
    int rc = -1;

    if (whole.shape[0] == 0)
        return 0;
    if ((starts = gs_alloc(ranks + UINT64_C(1), sizeof *starts, err)) &&
        (*all = gs_alloc(whole.shape[0], size, err))) {
        for (uint32_t r = 0; r <= ranks; r++)
            starts[r] =
                gs_piece_start(whole.shape[0], parts, (uint32_t)((uint64_t)r * parts / ranks));
        rc = gs_link_rows_read((char *)*all + starts[gs_rank()] * size, set, info, split, array,
                               starts[gs_rank()], starts[gs_rank() + 1], err);
    }
    if ((rc = gs_comm_agree(rc, err)) == 0)
        gs_comm_allgather_pieces(*all, starts, size);
    free(starts);
    return rc;
}

int gs_links_read(struct gs_links *links, struct gs_set *set, const struct gs_graph_info *info,
                  enum gs_split split, struct gs_err *err)
{
    void *arrays[GS_LINK_ARRAYS] = { 0 };
    int rc = 0;

    for (enum gs_link_array array = 0; rc == 0 && array < GS_LINK_ARRAYS; array++)
        rc = gather(&arrays[array], set, info, split, array, err);
    *links =
        (struct gs_links){ info->types.sets[split], arrays[GS_LINK_PAIRS], arrays[GS_LINK_TIMES],
                           arrays[GS_LINK_WEIGHTS], arrays[GS_LINK_NEGATIVES] };
    return rc;
}

void gs_links_free(struct gs_links *links)
{
    GS_FREE(links->pairs, links->times, links->weights, links->negatives);
    *links = (struct gs_links){ 0 };
}
