/* What the planner can know about the size of a bitmap. */
#ifndef BITKIT_ROARING_PLANNER_STATISTICS_H
#define BITKIT_ROARING_PLANNER_STATISTICS_H

#include "nodes/pathnodes.h"

#include "roaring/core/width.h"

/*
 * The number of members: from the value, from the rows that the query selects, or else from the
 * column's statistics. -1 if it is unknown. `root` may be NULL.
 */
extern double bk_estimate_members(PlannerInfo *root, Node *bitmap, BkWidth width);

#endif
