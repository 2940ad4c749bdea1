/* Writes one record. Shapes are declared first and the data is then streamed, so a tensor never
 * has to be in memory at once. */
#ifndef GS_SHARD_WRITER_H
#define GS_SHARD_WRITER_H

#include "base/dict.h"
#include "shard/format.h"
#include "shard/output.h"

struct gs_writer;

/* Start record `part` of `set` on `out`, which must outlive the writer. Writes the header. */
GS_MUST_USE int gs_writer_open(struct gs_writer **writer, struct gs_output *out,
                               const struct gs_set_id *set, uint32_t part,
                               const struct gs_dict *meta, const struct gs_tensor *tensors,
                               size_t n_tensors, struct gs_err *err);

/* The next bytes of the tensors, in the order declared, cut into calls in any way. */
GS_MUST_USE int gs_writer_put(struct gs_writer *writer, const void *bytes, size_t size,
                              struct gs_err *err);

/* Write the checksums. The output still has to be committed. */
GS_MUST_USE int gs_writer_finish(struct gs_writer *writer, struct gs_err *err);

void gs_writer_free(struct gs_writer *writer);

/* All of the above, for tensors that are whole in memory: data[i] holds tensors[i]. */
GS_MUST_USE int gs_write_record(struct gs_output *out, const struct gs_set_id *set, uint32_t part,
                                const struct gs_dict *meta, const struct gs_tensor *tensors,
                                const void *const *data, size_t n_tensors, struct gs_err *err);

#endif
