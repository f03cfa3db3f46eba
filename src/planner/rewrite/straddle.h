/* Estimating how much of a query's rows lie in buckets that its cuts divide. */
#ifndef BITKIT_PLANNER_REWRITE_STRADDLE_H
#define BITKIT_PLANNER_REWRITE_STRADDLE_H

#include "nodes/pathnodes.h"

/*
 * The share of the buckets that cuts other than comparisons divide. `keys` make the buckets.
 * What is unknown until the query runs is hoped to divide none.
 */
extern double bk_straddled_share(PlannerInfo *root, const List *keys, const Var *time,
								 const List *cuts);

/* The share of a range that lies in the divided buckets at its ends. */
extern double bk_ragged_share(PlannerInfo *root, const List *keys, const Var *time,
							  const List *lower, const List *upper);

#endif
