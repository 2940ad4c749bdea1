/* A table whose rows are divided among the ranks, and which consecutive ranks of one node keep in
 * common memory, so that each reads the others' rows where they lie. That memory has no name, and
 * ends with the last of those ranks, however they end. */
#ifndef GS_COMM_SHARED_H
#define GS_COMM_SHARED_H

#include "comm/comm.h"

/* Zeroed, it is empty. */
struct gs_shared_table {
    char *rows; /* NULL if nothing is shared */
    uint64_t first, count;
    char *own; /* this rank's part of them */

    void *mapping;
    size_t length;
};

/* Collective. Rank r owns the rows [owners[r], owners[r + 1]), and must write them before any rank
 * reads; a collective call must come between. `spare` bytes of this rank's own follow the last row.
 *
 * The table stays empty if this rank has no such neighbour, if the rows are few, or if the system
 * gives no huge pages for them. It also does if the job's memory could not hold a copy for each
 * rank twice over, since some accounting counts shared pages in every process. */
void gs_shared_table_open(struct gs_shared_table *table, const uint64_t *owners, size_t row_size,
                          size_t spare);
void gs_shared_table_close(struct gs_shared_table *table);

/* The most memory that this rank has held, without other ranks' rows of a shared table. */
uint64_t gs_comm_peak_memory(void);

#endif
