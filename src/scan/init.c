/* What loading the module does for the batch scan. */
#include "prelude.h"

#include "optimizer/planner.h"
#include "utils/guc.h"

#include "scan/aggregate_node.h"
#include "scan/expr/dates.h"
#include "scan/init.h"
#include "scan/plan/paths.h"
#include "scan/read/table_node.h"

static bool enable_batch_scan = true;
static create_upper_paths_hook_type next_upper_paths_hook;

static void
offer_upper_paths(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input, RelOptInfo *output,
				  void *extra)
{
	if (next_upper_paths_hook != NULL)
		next_upper_paths_hook(root, stage, input, output, extra);
	if (enable_batch_scan && stage == UPPERREL_GROUP_AGG)
		bk_scan_add_paths(root, input, output, extra);
}

/*
 * The support function of builders and probes. It answers no request: calling it makes the planner
 * load this module, and so install the hook, before a session's first query reaches that hook.
 */
BK_FUNCTION(bk_batch_scan_support)
{
	PG_RETURN_POINTER(NULL);
}

void
bk_scan_init(void)
{
	DefineCustomBoolVariable("bitkit.enable_batch_scan",
							 "Enables the planner's use of the batch scan.", NULL,
							 &enable_batch_scan, true, PGC_USERSET, GUC_EXPLAIN, NULL, NULL, NULL);
	RegisterCustomScanMethods(&bk_scan_table_methods);
	RegisterCustomScanMethods(&bk_scan_aggregate_methods);
	RegisterCustomScanMethods(&bk_scan_partial_aggregate_methods);
	bk_scan_register_dates();
	next_upper_paths_hook = create_upper_paths_hook;
	create_upper_paths_hook = offer_upper_paths;
}
