/* Turning the chosen path into plan nodes. */
#ifndef BITKIT_SCAN_PLAN_PLANS_H
#define BITKIT_SCAN_PLAN_PLANS_H

#include "scan/plan/query.h"

/* A path that can become the batch aggregate. The caller fills in its target, rows and costs. */
extern CustomPath *bk_scan_custom_path(const BkScanQuery *query, Path *input, AggSplit split);

#endif
