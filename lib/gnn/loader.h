/* Gives each step its minibatch: sampled on the host, sampled on a device, or read from gsample's
 * stream.
 *
 * On several ranks it draws a window of steps at once. They share the rounds of messages, and a
 * remote row that several of them read travels once. The next window is drawn before this one is
 * used, so that its rows travel meanwhile. A window ends with its epoch, where the views change.
 * None of this changes a result. */
#ifndef GS_GNN_LOADER_H
#define GS_GNN_LOADER_H

#include "gnn/objective.h"
#include "gnn/sample/replay.h"
#include "gnn/sample/resident.h"
#include "run/run.h"

enum { GS_LONGEST_WINDOW = 32 };

/* Zeroed, it is empty. The caller sets up the first four members, as far as it uses them. */
struct gs_gnn_loader {
    struct gs_batches batches;
    struct gs_gnn_sampler sampler;
    struct gs_resident_sampler resident;
    struct gs_replay replay; /* if it is open, in place of those two */

    struct gs_gnn_objective *objective;
    struct gs_run *run;
    uint64_t length; /* of a window, in steps */
    struct gs_gnn_window {
        uint64_t first, end;
        struct gs_gnn_minibatch steps[GS_LONGEST_WINDOW];
        struct gs_fetch fetches[GS_MAX_TYPES];
    } * windows, *current, *next;
};

/* Keeps its pointers. */
GS_MUST_USE int gs_loader_start(struct gs_gnn_loader *loader, struct gs_gnn_objective *objective,
                                struct gs_run *run, struct gs_err *err);

/* Collective. The minibatch of step run->done, with its features at hand; or NULL. It stays valid
 * until the next call. A device counts its input nodes in the buffer `inputs`. */
GS_MUST_USE struct gs_gnn_minibatch *gs_loader_get(struct gs_gnn_loader *loader, uint32_t *inputs,
                                                   struct gs_err *err);

/* Collective. That of the step after it, or NULL if it has not been drawn. */
struct gs_gnn_minibatch *gs_loader_peek(struct gs_gnn_loader *loader);

void gs_loader_free(struct gs_gnn_loader *loader);

#endif
