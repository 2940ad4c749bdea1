/* What the features of a data set or the inputs of a model are: the columns that they came from,
 * and how those were coded and scaled. A header holds it as JSON, which graphshard(5) describes. */
#ifndef GS_DATASET_SCHEMA_H
#define GS_DATASET_SCHEMA_H

#include "dataset/names.h"

#define GS_SCHEMA_KEY "schema"
#define GS_SCHEMA_FILE "gs.schema.json" /* in a folder from gexport */

enum gs_column_kind {
    GS_NUMBER_COLUMN,
    GS_VECTOR_COLUMN,   /* several numbers; an array is one such column without a name */
    GS_CATEGORY_COLUMN, /* one-hot; a gap is the category "" */
    GS_HASHED_COLUMN,   /* one-hot by a digest of the category, so that none is recorded */
    GS_DEGREES_COLUMN,  /* what --degree-features adds; it comes last */
    GS_COLUMN_KINDS
};

struct gs_column {
    enum gs_column_kind kind;
    uint32_t first, width; /* of its features */
    bool flagged;          /* one more feature follows, which is 1 where the cell was empty */
    bool standardized;
    struct gs_names categories;
};

/* A gap is filled with the mean. In a standardised column, x becomes (x - mean) / deviation. */
struct gs_scaling {
    double mean, deviation;
};

/* Zeroed, it is empty. */
struct gs_schema {
    struct gs_names names; /* by column; "" if the table had no header */
    GS_ARRAY(struct gs_column) columns;
    uint32_t width;
    GS_ARRAY(struct gs_scaling) scalings; /* by feature */
    bool normalize_rows;                  /* all but the degrees are divided by their sum */
    struct gs_names classes;              /* of a federated model's outputs, if they have names */
};

/* Append a column, with means 0 and deviations 1. It is valid until the next call, or NULL. */
GS_MUST_USE struct gs_column *gs_schema_add(struct gs_schema *schema, const char *name,
                                            enum gs_column_kind kind, uint64_t width, bool flagged,
                                            struct gs_err *err);

/* From a header's text. Without one, there are `width` numbers of which nothing is known; with
 * one, it must have that width, unless that is GS_ANY. The caller adds the file to a failure, and
 * frees it even then. */
GS_MUST_USE int gs_schema_parse(struct gs_schema *schema, const char *text, uint64_t width,
                                struct gs_err *err);

/* The text for a header, which the caller frees. It is NULL if there is nothing to say. */
GS_MUST_USE int gs_schema_text(char **text, const struct gs_schema *schema, struct gs_err *err);

/* A copy that keeps the columns' names and kinds, and nothing that was computed from rows. */
GS_MUST_USE int gs_schema_without_statistics(struct gs_schema *copy, const struct gs_schema *schema,
                                             struct gs_err *err);

/* Whether its columns have names, and whether any is standardised. */
bool gs_schema_is_named(const struct gs_schema *schema);
bool gs_schema_is_standardized(const struct gs_schema *schema);

/* Each feature's place if the columns were in order of name, or NULL. The caller frees it. */
GS_MUST_USE uint32_t *gs_schema_ranks(const struct gs_schema *schema, struct gs_err *err);

void gs_schema_free(struct gs_schema *schema);

#endif
