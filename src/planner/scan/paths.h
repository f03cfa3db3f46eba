/* Offering the batch scan to the planner. */
#ifndef BITKIT_PLANNER_SCAN_PATHS_H
#define BITKIT_PLANNER_SCAN_PATHS_H

#include "planner/grouping.h"

/* Adds paths to the grouping's output, if the scan can give exactly its rows. */
extern void bk_scan_add_paths(const BkGrouping *grouping);

#endif
