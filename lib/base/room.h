/* How much memory this process may still take. Linux grants more than it has, and kills whoever
 * then uses it; asking first turns that into a message. */
#ifndef GS_BASE_ROOM_H
#define GS_BASE_ROOM_H

#include "base/error.h"

/* Fail, giving both sizes, unless so many more bytes fit within the machine, the process's control
 * groups and its limit on resident memory, which Slurm sets. Small requests always pass. */
GS_MUST_USE int gs_expect_room(double bytes, struct gs_err *err);

#endif
