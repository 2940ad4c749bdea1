/* Writes tensors as NumPy .npy files, each a member of a folder. */
#ifndef GS_FORMATS_NPY_WRITE_H
#define GS_FORMATS_NPY_WRITE_H

#include "shard/output.h"
#include "shard/set.h"

/* Start the file PREFIX + NAME + ".npy" with its header. The tensor's bytes are to follow. */
GS_MUST_USE int gs_npy_start(struct gs_output *out, const char *prefix,
                             const struct gs_tensor *tensor, struct gs_err *err);

/* The whole file, for a tensor whose rows are spread in order over the parts of a set. */
GS_MUST_USE int gs_npy_copy(struct gs_output *out, const char *prefix,
                            const struct gs_tensor *whole, struct gs_set *set, struct gs_err *err);

/* Each tensor of a set whose name does not start with "gs.". */
GS_MUST_USE int gs_npy_copy_all(struct gs_output *out, struct gs_set *set, struct gs_err *err);

#endif
