/* Deciding whether the batch scan can answer a query exactly. */
#ifndef BITKIT_PLANNER_SCAN_QUERY_H
#define BITKIT_PLANNER_SCAN_QUERY_H

#include "planner/grouping.h"

/* False if the query has nothing for bitkit in it, or something that the scan cannot do. */
extern bool bk_scan_takes(const BkGrouping *grouping);

/* Whether a table's filters can run on batches. */
extern bool bk_filters_run_in_batches(List *filters);

#endif
