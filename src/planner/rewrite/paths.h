/* Offers the planner a way to answer a query from rollups. */
#ifndef BITKIT_PLANNER_REWRITE_PATHS_H
#define BITKIT_PLANNER_REWRITE_PATHS_H

#include "planner/grouping.h"

/* Call it after every other path has been offered: the best of those is the fallback. */
extern void bk_rewrite_add_paths(BkGrouping *grouping);

extern void bk_rewrite_init(void);

#endif
