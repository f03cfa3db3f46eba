/* When queries are checked for mistakes. */
#ifndef BITKIT_PLANNER_MISTAKES_HOOKS_H
#define BITKIT_PLANNER_MISTAKES_HOOKS_H

#include "nodes/pathnodes.h"

extern void bk_mistakes_init(void);

/*
 * A query that loads the library while it is planned has passed the hooks. These two catch up, and
 * do nothing for any other query. The first is for the support function of a count, before the
 * count is simplified. The second is for the end of a query's planning.
 */
extern void bk_check_before_count(PlannerInfo *root);
extern void bk_check_after_planning(PlannerInfo *root);

#endif
