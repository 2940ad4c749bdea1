/* A user's name as one cell of a tab-separated table, which spreadsheets and pandas read as text.
 * One with a tab, a line end or a quote is quoted, and one that a spreadsheet would run as a
 * formula gets an apostrophe in front. */
#ifndef GS_BASE_CELL_H
#define GS_BASE_CELL_H

#include "base/error.h"

/* Whether the name is its own cell, as nearly all are. */
bool gs_cell_is_plain(const char *name);

/* The cell, which the caller frees; or NULL. */
GS_MUST_USE char *gs_cell(const char *name, struct gs_err *err);

#endif
