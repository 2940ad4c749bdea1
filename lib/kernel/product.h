/* A matrix product in either precision, by whichever kernel suits its shape. The choice never
 * depends on the entries, and the product runs on the calling thread alone. */
#ifndef GS_KERNEL_PRODUCT_H
#define GS_KERNEL_PRODUCT_H

#include "kernel/matrix.h"

/* `rectified` says that `a` has been through a ReLU, or back through one, and so is mostly zeros.
 */
void gs_multiply(const struct gs_product *p, bool rectified);

#endif
