/* Learning rates that change from step to step. fedround(1) gives the rules. */
#ifndef GS_NN_SCHEDULE_H
#define GS_NN_SCHEDULE_H

#include "base/memory.h"

#define GS_SCHEDULES "constant|step_lr|multi_step_lr|rampup-keep-expdecay-keep|val_loss"
enum gs_schedule_type { GS_STEADY, GS_STEPS, GS_MILESTONES, GS_RAMP, GS_PLATEAU };
enum { GS_MAX_MILESTONES = 64 };

struct gs_schedule {
    uint32_t type;
    double gamma, peak, floor, factor;
    uint64_t step_size, ramp_end, decay_start, decay_end, patience;
    double milestones[GS_MAX_MILESTONES];
    size_t n_milestones;

    /* What GS_PLATEAU remembers. */
    double best_loss;
    uint64_t waited, cuts;
};

/* From a word such as "step_lr:step_size=100:gamma=0.5". */
GS_MUST_USE int gs_schedule_parse(struct gs_schedule *s, const char *text, struct gs_err *err);

/* The rate at `step`, counted from 0. */
double gs_schedule_rate(const struct gs_schedule *s, double base_rate, uint64_t step);

void gs_schedule_validated(struct gs_schedule *s, double loss);

#endif
