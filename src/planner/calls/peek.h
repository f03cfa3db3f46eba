/*
 * Reading a few rows while a query is planned. Statistics give a column's mean, but the tags of one
 * table can differ in size a millionfold, and a query usually names the one that it wants.
 */
#ifndef BITKIT_PLANNER_PEEK_H
#define BITKIT_PLANNER_PEEK_H

#include "nodes/pathnodes.h"

/*
 * Fills `values` with the non-NULL values of a column in up to `limit` rows that pass the simple
 * filters on its table. Returns how many. It returns none if the rows cannot be found quickly, or
 * if the user may not read all of the table. The values may be toasted.
 */
extern int bk_peek_column(PlannerInfo *root, const Var *column, Datum *values, int limit);

#endif
