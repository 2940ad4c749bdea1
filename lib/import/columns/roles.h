/* What each column of a table of nodes or samples is for. Options come first, then usual names. */
#ifndef GS_IMPORT_COLUMNS_ROLES_H
#define GS_IMPORT_COLUMNS_ROLES_H

#include "dataset/split.h"
#include "import/columns/options.h"

enum gs_column_role {
    GS_NO_ROLE,
    GS_ROLE_FEATURE, /* by --feature-columns */
    GS_ROLE_LABEL,
    GS_ROLE_KEY, /* the node's id, or the sample's client */
    GS_ROLE_SET,
    GS_ROLE_INDEX, /* the row numbers of pandas and R */
    GS_ROLE_IGNORED
};

/* Zeroed, it can be freed. */
struct gs_roles {
    const struct gs_table *table;
    const struct gs_column_options *options;
    enum gs_column_role *of;  /* by column */
    size_t *listed, n_listed; /* by --feature-columns, in its order */
    size_t *labels, n_labels;
    size_t key;             /* or GS_NO_COLUMN */
    size_t sets[GS_SPLITS]; /* masks; sets[GS_UNSPLIT] has words such as "train" */
    bool has_sets;
};

/* Whether a table has features. Later ones may lack the columns that are to be ignored. */
enum gs_table_use { GS_NO_FEATURES, GS_FIRST_FEATURES, GS_LATER_FEATURES };

/* Free the roles even after failure. */
GS_MUST_USE int gs_roles_init(struct gs_roles *roles, const struct gs_table *table,
                              const struct gs_column_options *options, enum gs_table_use use,
                              struct gs_err *err);
void gs_roles_free(struct gs_roles *roles);

/* Give the role to the columns in an option's list, which may be "none". */
GS_MUST_USE int gs_roles_assign(struct gs_roles *roles, enum gs_column_role role,
                                const char *option, const char *list, struct gs_err *err);
void gs_roles_set(struct gs_roles *roles, size_t column, enum gs_column_role role);

/* The labels are the one column with a usual name, if there is any. */
GS_MUST_USE int gs_roles_find_label(struct gs_roles *roles, struct gs_err *err);

/* The labels are the columns that have no role yet. Without --multi-label or --regression, that
 * must be one. A label that was found by name stays alone, unless flags stand beside it. */
GS_MUST_USE int gs_roles_rest_are_labels(struct gs_roles *roles, struct gs_err *err);

/* Look for a column such as split, or for masks such as train_mask. */
GS_MUST_USE int gs_roles_find_sets(struct gs_roles *roles, struct gs_err *err);

/* The set of the table's present row. On failure the caller adds the file and line. */
GS_MUST_USE int gs_roles_read_set(const struct gs_roles *roles, enum gs_split *set,
                                  struct gs_err *err);

/* A gs_column_filter whose context is the roles. */
bool gs_column_has_no_role(size_t column, const void *roles);

/* Whether the column's sample holds only flags and gaps. */
bool gs_column_is_flags(const struct gs_table *table, size_t column);

/* 0, 1, false or true. */
bool gs_parse_flag(struct gs_field field, bool *set);

/* The set that a word such as "val" stands for, or GS_SPLITS. */
enum gs_split gs_split_of_word(struct gs_field word);

#endif
