/* What every rewrite of a call must check, so that it changes neither answers nor permissions. */
#ifndef BITKIT_PLANNER_REWRITE_H
#define BITKIT_PLANNER_REWRITE_H

#include "nodes/pathnodes.h"

#include "server/own.h"

/* Every function here takes a NULL `root`, which PostgreSQL passes for estimates and indexes. */

/*
 * Whether a rewrite may remove or add a call of the function. The executor checks EXECUTE only on
 * the calls that remain, so this checks it now, and has the plan made again if that may change.
 */
extern bool bk_may_execute(PlannerInfo *root, Oid function);

/* A call of a function in the schema of `neighbour`. NULL if there is none that may be executed. */
extern FuncExpr *bk_call_beside(PlannerInfo *root, Oid neighbour, const char *name,
								List *arguments);

/*
 * Whether an expression of this type may be a grouping key. Such a key must stay whole: under
 * ROLLUP it is NULL in a total row, while the columns inside it are not.
 */
extern bool bk_may_be_grouping_key(PlannerInfo *root, Oid type);

/* False once the planner makes paths. It then simplifies again, as for each partition's filters. */
static inline bool
bk_is_preprocessing(const PlannerInfo *root)
{
	return root == NULL || root->simple_rel_array == NULL;
}

#endif
