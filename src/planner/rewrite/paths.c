#include "prelude.h"
#include "planner/rewrite/paths.h"
void
bk_rewrite_add_paths(BkGrouping *grouping)
{
	(void) grouping;
}
void
bk_rewrite_add_set_paths(PlannerInfo *root, RelOptInfo *output)
{
	(void) root;
	(void) output;
}
void
bk_rewrite_init(void)
{
}
