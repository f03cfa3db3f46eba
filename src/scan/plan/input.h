/* The paths that feed the batch aggregate: a sequential scan, or an Append of them. */
#ifndef BITKIT_SCAN_PLAN_INPUT_H
#define BITKIT_SCAN_PLAN_INPUT_H

#include "nodes/pathnodes.h"

/* The share of the executor's cost for each row that is left when rows come in batches. */
#define BK_SCAN_ROW_COST_SHARE 0.25

/*
 * A path that returns `columns` of the table or of all its partitions, priced for batches. NULL if
 * one of them is not a plain heap, or if `in_parallel` and no worker would be used.
 */
extern Path *bk_scan_input_path(PlannerInfo *root, RelOptInfo *table, List *columns,
								bool in_parallel);

#endif
