/* Keeps a model from being tested on what it was trained on. A split that gpack draws at random
 * changes with the seed and with the rows, so its shard has a digest of it, which models record. */
#ifndef GS_DATASET_SPLIT_ID_H
#define GS_DATASET_SPLIT_ID_H

#include "dataset/split.h"
#include "shard/set.h"

#define GS_SPLIT_ID "split_id"

struct gs_graph;
struct gs_triples;

/* Mark the graph's split as drawn, with a digest of the names of its held-out nodes or links. */
GS_MUST_USE int gs_graph_mark_drawn(struct gs_graph *graph, struct gs_err *err);

/* Likewise with those of the held-out triples. */
GS_MUST_USE int gs_triples_mark_drawn(struct gs_triples *kg, struct gs_err *err);

/* Put the data's digest in a model's header, or zero if its split was not drawn. */
GS_MUST_USE int gs_split_id_record(struct gs_dict *model, const struct gs_dict *data,
                                   struct gs_err *err);

/* Whether the data's split was drawn, and the model is known to have been trained on another. */
bool gs_split_is_redrawn(const struct gs_dict *model, const struct gs_dict *data);

/* Say that such a set is not scored: in a warning if there is other work to do, or else by failing.
 */
GS_MUST_USE int gs_split_refuse(const char *model, const char *data, enum gs_split split,
                                bool other_work, struct gs_err *err);

/* For a run that starts from a model of another split. If the model has rows for the data's items
 * by name, it has surely seen held-out ones, and that fails. Otherwise the data may be unrelated,
 * and it warns. */
GS_MUST_USE int gs_split_check_start(const struct gs_record *model, const struct gs_dict *data,
                                     bool by_name, struct gs_err *err);

#endif
