/* Whether a condition may keep a call from being evaluated. */
#ifndef BITKIT_PLANNER_GUARDS_H
#define BITKIT_PLANNER_GUARDS_H

#include "nodes/pathnodes.h"

/*
 * For a membership test that is being simplified, and its argument `set`: whether it may stand in a
 * branch of CASE or COALESCE, or in an aggregate that has a FILTER. True when in doubt.
 */
extern bool bk_may_be_guarded(PlannerInfo *root, const FuncExpr *test, const Node *set);

#endif
