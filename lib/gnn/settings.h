/* gtrain's settings, and MH-Aug's presets. */
#ifndef GS_GNN_SETTINGS_H
#define GS_GNN_SETTINGS_H

#include <math.h>

#include "gnn/chain.h"
#include "gnn/objective.h"
#include "run/run.h"

enum gs_augmentation { GS_AUG_NONE, GS_AUG_MH };

#define GS_PRESETS "general|cora|citeseer"

struct gs_gnn_settings {
    const char *graph, *graph_name, *summary;
    struct gs_run_params run;

    uint32_t arch, layers, hidden, classes; /* 0 classes: those of the graph */
    const char *fan_out;
    uint32_t epochs, batch_size, batch_size_eval, log_every, eval_every;
    double rate, decay;

    uint32_t augmentation, preset;
    struct gs_objective_params objective;
    struct gs_chain_params chain;
};

/* NaN stands for the preset's value. */
#define GS_CHAIN_SIDE_UNSET                                                                        \
    {                                                                                              \
        NAN, NAN, NAN, NAN, NAN, NAN                                                               \
    }

/* Check what needs no data, and parse the fan-out. */
GS_MUST_USE int gs_gnn_settings_check(const struct gs_gnn_settings *settings,
                                      uint32_t fan_out[GS_MAX_LAYERS], struct gs_err *err);

/* Fill in what is unset from the preset, carried over to a graph of this size. */
void gs_gnn_settings_resolve(struct gs_gnn_settings *settings, const struct gs_graph_info *info);

#endif
