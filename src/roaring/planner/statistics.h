/* What the planner can know about the size of a bitmap. */
#ifndef BITKIT_ROARING_PLANNER_STATISTICS_H
#define BITKIT_ROARING_PLANNER_STATISTICS_H

#include "nodes/pathnodes.h"

#include "roaring/core/width.h"

/* The bitmap's value at planning time, or NULL. `root` may be NULL. */
extern Const *bk_estimate_bitmap(PlannerInfo *root, Node *bitmap);

/*
 * The number of members, from the value or else from the column's statistics; -1 if unknown.
 * `is_rough` is set when a filter picks rows that may be far from the column's mean.
 */
extern double bk_estimate_members(PlannerInfo *root, Node *bitmap, BkWidth width, bool *is_rough);

#endif
