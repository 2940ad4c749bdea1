/* The settings that follow the data: those of the preset "auto", which a command gets that says
 * nothing about training, and the pace of a run that goes on until validation stops improving. */
#ifndef GS_KGE_TRAIN_RECIPE_H
#define GS_KGE_TRAIN_RECIPE_H

#include "kge/train/settings.h"

/* The triples that are ranked where a validation has to be cheap. */
enum { GS_KGE_ENOUGH_VALID = 5000 };

bool gs_kge_recipe_wanted(const struct gs_kge_settings *s, struct gs_opt *opts);

/* Fill in what needs no data, before gs_kge_settings_resolve. */
GS_MUST_USE int gs_kge_recipe_begin(struct gs_kge_settings *s, struct gs_opt *opts,
                                    struct gs_err *err);

/* And the rest, once s->valid says whether there is validation. */
void gs_kge_recipe_fit(struct gs_kge_settings *s, struct gs_opt *opts,
                       const struct gs_triples_info *data);

/* The preset complex-n3 has the published 1vsAll. On a large graph, a sampled softmax gets
 * as far in a fraction of the time, and takes its place unless an option says how to make a step.
 * These two are called as the two above are. */
GS_MUST_USE int gs_kge_n3_begin(struct gs_opt *opts, struct gs_err *err);
void gs_kge_n3_fit(struct gs_kge_settings *s, struct gs_opt *opts,
                   const struct gs_triples_info *data);

/* The steps between validations: an epoch's, unless those are too few to show a trend. */
uint64_t gs_kge_period(uint64_t epoch_steps);

/* Whether a model with this MRR may not have begun to learn. On a large sparse graph that takes
 * several epochs, in which validation shows only noise. */
bool gs_kge_near_chance(double mrr, double chance);

#endif
