/*
 * PostgreSQL evaluates a stable function in a filter again for every row. For a function that
 * returns a large set, that takes far longer than the scan. So `id <@ f(...)` is rewritten to
 * `id <@ (SELECT f(...))`. The executor evaluates that when it is first needed, and again only when
 * a parameter from an outer query has changed.
 */
#ifndef BITKIT_PLANNER_ONCE_H
#define BITKIT_PLANNER_ONCE_H

#include "nodes/pathnodes.h"

/*
 * For SupportRequestSimplify: a copy of the call in which that argument is a subquery, or NULL if
 * that is needless or unsafe. It must be called for every such request of the function.
 */
extern FuncExpr *bk_evaluate_once(PlannerInfo *root, FuncExpr *call, int argument);

/* If the node is the result of a scalar subquery, returns what that selects, and sets `subroot`. */
extern Node *bk_subquery_result(PlannerInfo *root, Node *node, PlannerInfo **subroot);

/* The value that an expression has now, or NULL. It looks into a subquery that has no FROM. */
extern Const *bk_estimate_value(PlannerInfo *root, Node *expression);

#endif
