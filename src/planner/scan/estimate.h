/* How many groups the batch scan will find. */
#ifndef BITKIT_PLANNER_SCAN_ESTIMATE_H
#define BITKIT_PLANNER_SCAN_ESTIMATE_H

#include "planner/grouping.h"

/* The server's estimate, or a lower one where keys are time buckets. */
extern double bk_scan_estimate_groups(const BkGrouping *grouping, double rows);

#endif
