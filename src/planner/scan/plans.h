/* Turning the chosen path into plan nodes. */
#ifndef BITKIT_PLANNER_SCAN_PLANS_H
#define BITKIT_PLANNER_SCAN_PLANS_H

#include "nodes/extensible.h"

#include "planner/grouping.h"

/* A path that can become one of the aggregate nodes. The caller fills in its target, rows and
 * costs. */
extern Path *bk_scan_custom_path(const BkGrouping *grouping, const CustomScanMethods *node,
								 Path *input, const List *columns);

/* The one column of a partial node. */
extern Expr *bk_fragment_column(void);

/* Replaces the sequential scans at the top of a plan by table nodes. Only a BkFeed can read it
 * then. */
extern Plan *bk_read_in_batches(PlannerInfo *root, Plan *plan);

extern List *bk_target_list_of(List *expressions);

#endif
