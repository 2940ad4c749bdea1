/* What training minimises. kgtrain(1) gives the formulas. */
#ifndef GS_KGE_LOSS_H
#define GS_KGE_LOSS_H

#include "kernel/kernel.h"

#define GS_KGE_LOSSES "Logsigmoid|Logistic|BCE|Hinge|CE"
enum gs_kge_loss { GS_LOGSIGMOID, GS_LOGISTIC, GS_BCE, GS_HINGE, GS_CROSS_ENTROPY };

enum gs_kge_regularizer { GS_LP, GS_N3 };

struct gs_kge_objective {
    uint32_t loss;
    bool pairwise, adversarial;
    double margin, temperature;

    uint32_t regularizer, norm;
    double coefficient;
    double entity_dropout, relation_dropout;

    /* Every example weighs 1 / batch_size, in a short batch too. */
    uint32_t batch_size;
};

/* Sums over examples, which the log divides by their number. */
enum {
    GS_SUM_EXAMPLES,
    GS_SUM_LOSS,
    GS_SUM_POSITIVE,
    GS_SUM_NEGATIVE,
    GS_SUM_PENALTY, /* the regulariser, times the batch size */
    GS_KGE_SUMS
};

/* One positive and its negatives. Their scores still lack `shift`. */
struct gs_kge_contest {
    float positive, weight, shift;
    const float *negatives;
    size_t count;
    size_t masked; /* how many of them are -INFINITY, and take no part */
};

/* Add the example's loss to `sums`. Sets g[count] to the gradient of the batch's loss by the
 * negatives' scores, and returns that by the positive's. */
float gs_kge_loss(const struct gs_kge_objective *o, const struct gs_kge_contest *c, float *g,
                  double sums[GS_KGE_SUMS]);

#endif
