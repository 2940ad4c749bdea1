/* The signals that ask a run to save its work and end: USR1, TERM and INT. */
#ifndef GS_BASE_STOP_H
#define GS_BASE_STOP_H

#include <stdbool.h>

/* From now on they end nothing, and are only noted. */
void gs_catch_stop_signals(void);

/* Whether one has reached this process. */
bool gs_told_to_stop(void);

#endif
