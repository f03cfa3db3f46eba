/* Offering the batch scan to the planner. */
#ifndef BITKIT_SCAN_PLAN_PATHS_H
#define BITKIT_SCAN_PLAN_PATHS_H

#include "nodes/pathnodes.h"

/* Adds a serial and a parallel path to `grouped`, if the scan can answer the query. */
extern void bk_scan_add_paths(PlannerInfo *root, RelOptInfo *table, RelOptInfo *grouped,
							  const GroupPathExtraData *extra);

#endif
