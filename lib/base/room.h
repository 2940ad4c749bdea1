/* How much memory this process may still take. Linux grants more than it has, and kills whoever
 * then uses it; asking first turns that into a message. */
#ifndef GS_BASE_ROOM_H
#define GS_BASE_ROOM_H

#include <stdint.h>

#include "base/error.h"

/* Keep the process's resident memory within --memory. 0 sets no such budget. */
void gs_room_budget(uint64_t bytes);

/* The bytes that are left within the machine, the process's control groups, its limits on address
 * space and on resident memory (which Slurm sets), and the budget. */
double gs_room_left(void);

/* Fail, giving both sizes, unless so many more bytes are left. Small requests always pass. */
GS_MUST_USE int gs_expect_room(double bytes, struct gs_err *err);

/* For work that can spill to disk: set aside `resident` bytes for what cannot, and give how much
 * its buffers may take besides. That is the rest of the budget or, without one, half of the memory
 * that is available. A failure says how much is needed. */
enum { GS_LEAST_SPARE = 2 << 20 };
GS_MUST_USE int gs_room_spare(uint64_t *spare, double resident, struct gs_err *err);

#endif
