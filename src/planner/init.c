/* The switches of the planner's rewrites. */
#include "prelude.h"

#include "utils/guc.h"

#include "planner/init.h"

bool bk_enable_count_fusion = true;
bool bk_enable_evaluate_once = true;
bool bk_enable_member_index = true;

static void
define_switch(const char *name, const char *description, bool *variable)
{
	DefineCustomBoolVariable(name, description, NULL, variable, true, PGC_USERSET, GUC_EXPLAIN,
							 NULL, NULL, NULL);
}

void
bk_planner_init(void)
{
	define_switch("bitkit.enable_count_fusion",
				  "Counts the result of a set operation without building it.",
				  &bk_enable_count_fusion);
	define_switch("bitkit.enable_evaluate_once",
				  "Evaluates the set of a membership test once, if it is the same for all rows.",
				  &bk_enable_evaluate_once);
	define_switch("bitkit.enable_member_index",
				  "Looks up the members of a small bitmap in a btree index.",
				  &bk_enable_member_index);
}
