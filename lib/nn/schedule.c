#include "nn/schedule.h"

#include <math.h>

#include "nn/spec.h"

static int parse_schedule(struct gs_schedule *s, char *text, struct gs_err *err)
{
    static const char *const settings[] = {
        [GS_STEADY] = "",
        [GS_STEPS] = "step_size gamma",
        [GS_MILESTONES] = "milestones gamma",
        [GS_RAMP] = "peak_lr floor_lr sr si sf",
        [GS_PLATEAU] = "factor patience",
    };
    const char *milestones = NULL;
    struct gs_opt fields[] = { GS_OPT_CHOICE("type", GS_SCHEDULES, &s->type, ""),
                               GS_OPT_U64("step_size", "N", &s->step_size, 1, INT64_MAX, ""),
                               GS_OPT_REAL("gamma", "X", &s->gamma, 0, 1e6, ""),
                               GS_OPT_TEXT("milestones", "LIST", &milestones, ""),
                               GS_OPT_REAL("peak_lr", "X", &s->peak, 1e-30, 1e6, ""),
                               GS_OPT_REAL("floor_lr", "X", &s->floor, 1e-30, 1e6, ""),
                               GS_OPT_U64("sr", "N", &s->ramp_end, 0, INT64_MAX, ""),
                               GS_OPT_U64("si", "N", &s->decay_start, 0, INT64_MAX, ""),
                               GS_OPT_U64("sf", "N", &s->decay_end, 0, INT64_MAX, ""),
                               GS_OPT_REAL("factor", "X", &s->factor, 0, 1, ""),
                               GS_OPT_U64("patience", "N", &s->patience, 0, INT64_MAX, ""),
                               GS_OPT_END };

    if (gs_spec_parse(text, fields, err) < 0 || gs_spec_allow(fields, settings[s->type], err) < 0)
        return -1;
    if (s->type == GS_STEPS && !s->step_size)
        return gs_fail_usage(err, "step_lr needs its step_size");
    if (s->type == GS_MILESTONES &&
        !(milestones &&
          (s->n_milestones = gs_parse_reals(milestones, s->milestones, GS_MAX_MILESTONES))))
        return gs_fail_usage(err, "multi_step_lr needs milestones, a list of up to %d rounds",
                             GS_MAX_MILESTONES);
    if (s->ramp_end > s->decay_start || s->decay_start > s->decay_end)
        return gs_fail_usage(err, "sr, si and sf must not fall");
    return 0;
}

int gs_schedule_parse(struct gs_schedule *s, const char *text, struct gs_err *err)
{
    *s = (struct gs_schedule){ .gamma = 0.1,
                               .peak = 1e-3,
                               .floor = 1e-5,
                               .ramp_end = 1000,
                               .decay_start = 40000,
                               .decay_end = 160000,
                               .factor = 0.1,
                               .patience = 10,
                               .best_loss = INFINITY };
    char *copy = gs_strdup(text, err);
    int rc = copy ? parse_schedule(s, copy, err) : -1;

    free(copy);
    return rc;
}

static double ramp_rate(const struct gs_schedule *s, uint64_t step)
{
    if (step < s->ramp_end)
        return s->peak * (double)step / (double)s->ramp_end;
    if (step < s->decay_start)
        return s->peak;
    if (step >= s->decay_end)
        return s->floor;
    return s->peak * pow(s->floor / s->peak,
                         (double)(step - s->decay_start) / (double)(s->decay_end - s->decay_start));
}

double gs_schedule_rate(const struct gs_schedule *s, double base_rate, uint64_t step)
{
    uint64_t cuts = s->type == GS_STEPS ? step / s->step_size : 0;

    if (s->type == GS_RAMP)
        return ramp_rate(s, step);
    if (s->type == GS_PLATEAU)
        return base_rate * pow(s->factor, (double)s->cuts);
    for (size_t i = 0; i < s->n_milestones; i++)
        cuts += s->milestones[i] <= (double)step;
    return base_rate * pow(s->gamma, (double)cuts);
}

void gs_schedule_validated(struct gs_schedule *s, double loss)
{
    if (loss < s->best_loss * (1 - 1e-4)) {
        s->best_loss = loss;
        s->waited = 0;
    } else if (++s->waited > s->patience) {
        s->cuts++;
        s->waited = 0;
    }
}
