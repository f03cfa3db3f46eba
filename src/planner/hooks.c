/* The planner's hooks, and the switches of what they do. */
#include "prelude.h"

#include "optimizer/planner.h"
#include "utils/guc.h"

#include "compat/timescale.h"
#include "planner/accelerate.h"
#include "planner/grouping.h"
#include "planner/hooks.h"
#include "planner/mistakes/hooks.h"
#include "planner/rewrite/paths.h"
#include "planner/scan/paths.h"
#include "scan/node/aggregate_node.h"
#include "scan/node/table_node.h"

bool bk_enable_batch_scan = true;
bool bk_enable_count_fusion = true;
bool bk_enable_evaluate_once = true;
bool bk_enable_member_index = true;
bool bk_enable_rollup_rewrite = true;

static create_upper_paths_hook_type next_upper_paths_hook;

static Cost
cheapest_cost(const RelOptInfo *rel)
{
	return rel->pathlist != NIL ? bk_cheapest_path(rel)->total_cost : 0;
}

static void
offer_upper_paths(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input, RelOptInfo *output,
				  void *extra)
{
	if (next_upper_paths_hook != NULL)
		next_upper_paths_hook(root, stage, input, output, extra);
	if (stage == UPPERREL_FINAL)
		bk_check_after_planning(root);
	if (stage != UPPERREL_GROUP_AGG && stage != UPPERREL_DISTINCT)
		return;

	BkGrouping *grouping = bk_grouping_at(root, stage, input, output, extra);

	if (grouping == NULL)
		return;

	Cost before = cheapest_cost(output);

	if (bk_enable_batch_scan)
		bk_scan_add_paths(grouping);
	if (bk_enable_rollup_rewrite)
		bk_rewrite_add_paths(grouping);
	if (cheapest_cost(output) < before)
		bk_withdraw_aggregate_paths(root, input, output);
}

/*
 * The support function of builders, probes and the mark of an accelerated table. It answers no
 * request. Calling it loads this module in time for the hook above, even in a session's first
 * query.
 */
BK_FUNCTION(bk_batch_scan_support)
{
	PG_RETURN_POINTER(NULL);
}

static void
define_switch(const char *name, const char *description, bool *variable)
{
	DefineCustomBoolVariable(name, description, NULL, variable, true, PGC_USERSET, GUC_EXPLAIN,
							 NULL, NULL, NULL);
}

void
bk_planner_init(void)
{
	define_switch("bitkit.enable_batch_scan", "Enables the planner's use of the batch scan.",
				  &bk_enable_batch_scan);
	define_switch("bitkit.enable_count_fusion",
				  "Counts the result of a set operation without building it.",
				  &bk_enable_count_fusion);
	define_switch("bitkit.enable_evaluate_once",
				  "Evaluates the set of a membership test once, if it is the same for all rows.",
				  &bk_enable_evaluate_once);
	define_switch("bitkit.enable_member_index",
				  "Looks up the members of a small bitmap in a btree index.",
				  &bk_enable_member_index);
	define_switch("bitkit.enable_rollup_rewrite",
				  "Answers queries on accelerated tables from their rollups.",
				  &bk_enable_rollup_rewrite);
	bk_accelerate_init();
	bk_mistakes_init();
	bk_rewrite_init();
	RegisterCustomScanMethods(&bk_scan_table_methods);
	RegisterCustomScanMethods(&bk_scan_aggregate_methods);
	RegisterCustomScanMethods(&bk_scan_partial_aggregate_methods);
	RegisterCustomScanMethods(&bk_scan_final_aggregate_methods);
	next_upper_paths_hook = create_upper_paths_hook;
	create_upper_paths_hook = offer_upper_paths;
}
