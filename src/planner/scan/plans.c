/* Turning the chosen path into plan nodes. */
#include "prelude.h"

#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"

#include "compat/citus.h"
#include "compat/planner.h"
#include "planner/scan/plans.h"
#include "planner/scan/query.h"
#include "scan/node/aggregate_node.h"
#include "scan/node/columns.h"
#include "scan/node/table_node.h"

/* Some extensions copy paths by their node type, so all else is in custom_private. */
enum
{
	PATH_PLAN_PRIVATE,
	PATH_INPUTS,
	PATH_HAVING,
	PATH_NODE_NAME
};

static bool
is_heap(PlannerInfo *root, const Scan *scan)
{
	Relation table = table_open(planner_rt_fetch(scan->scanrelid, root)->relid, NoLock);
	bool has_heap_method = table->rd_tableam == GetHeapamTableAmRoutine();

	table_close(table, NoLock);
	return has_heap_method;
}

static Plan *
table_plan(PlannerInfo *root, Scan *sequential, List *columns)
{
	CustomScan *plan = makeNode(CustomScan);
	ListCell *item;

	if (!bk_filters_run_in_batches(list_concat_copy(sequential->plan.qual, columns)) ||
		!is_heap(root, sequential))
		return &sequential->plan;
	foreach (item, columns)
	{
		if (!IsA(lfirst(item), Var))
			return &sequential->plan;
		plan->custom_private = lappend_int(plan->custom_private, lfirst_node(Var, item)->varattno);
	}
	plan->scan = *sequential;
	NodeSetTag(plan, T_CustomScan);
	plan->methods = &bk_scan_table_methods;
	plan->custom_relids = bms_make_singleton((int) sequential->scanrelid);
	return &plan->scan.plan;
}

/* What a plan gives in the places where the Append above it has these columns. */
static List *
columns_of_child(const Plan *append, const Plan *child, const List *columns)
{
	List *own = NIL;
	ListCell *item;

	foreach (item, columns)
		own = lappend(own, list_nth_node(TargetEntry, child->targetlist,
										 tlist_member(lfirst(item), append->targetlist)->resno - 1)
							   ->expr);
	return own;
}

static bool
has_all(const Plan *plan, const List *columns)
{
	ListCell *item;

	foreach (item, columns)
		if (!IsA(lfirst(item), Var) || tlist_member(lfirst(item), plan->targetlist) == NULL)
			return false;
	return true;
}

/* `columns` are those of the feed, as `plan` spells them. */
static Plan *
read_in_batches(PlannerInfo *root, Plan *plan, List *columns)
{
	ListCell *item;

	/* A batch passes through as a tuple of NULLs, from which nothing may be computed. */
	if (!has_all(plan, columns) || !has_all(plan, get_tlist_exprs(plan->targetlist, true)))
		return plan;
	if (IsA(plan, SeqScan))
		return table_plan(root, (Scan *) plan, columns);
	if (IsA(plan, Result) && plan->lefttree != NULL && plan->qual == NIL)
		plan->lefttree = read_in_batches(root, plan->lefttree, columns);
	foreach (item, IsA(plan, Append) ? ((Append *) plan)->appendplans : NIL)
		lfirst(item) =
			read_in_batches(root, lfirst(item), columns_of_child(plan, lfirst(item), columns));
	return plan;
}

Plan *
bk_read_in_batches(PlannerInfo *root, Plan *plan)
{
	return read_in_batches(root, plan, get_tlist_exprs(plan->targetlist, true));
}

List *
bk_target_list_of(List *expressions)
{
	return make_tlist_from_pathtarget(&(PathTarget){.type = T_PathTarget, .exprs = expressions});
}

/* It is never computed. It only has to be something that the planner will not look into. */
Expr *
bk_fragment_column(void)
{
	Aggref *column = makeNode(Aggref);

	column->aggfnoid = F_COUNT_;
	column->aggtype = column->aggtranstype = BYTEAOID;
	column->aggstar = true;
	column->aggkind = AGGKIND_NORMAL;
	column->aggsplit = AGGSPLIT_INITIAL_SERIAL;
	column->location = -1;
	return (Expr *) column;
}

static Plan *
aggregate_plan(PlannerInfo *root, pg_attribute_unused() RelOptInfo *rel, CustomPath *path,
			   List *target_list, pg_attribute_unused() List *clauses, List *inputs)
{
	CustomScan *plan = makeNode(CustomScan);

	plan->methods =
		GetCustomScanMethods(strVal(list_nth(path->custom_private, PATH_NODE_NAME)), false);
	plan->custom_private = list_nth(path->custom_private, PATH_PLAN_PRIVATE);
	plan->custom_exprs = list_nth(path->custom_private, PATH_INPUTS);
	plan->scan.plan.targetlist = target_list;
	plan->scan.plan.lefttree = bk_read_in_batches(root, linitial(inputs));
	if (plan->methods == &bk_scan_partial_aggregate_methods)
		plan->custom_scan_tlist = bk_target_list_of(list_make1(bk_fragment_column()));
	else
	{
		plan->custom_scan_tlist =
			bk_target_list_of(list_nth(plan->custom_private, BK_AGGREGATE_OUTPUTS));
		plan->scan.plan.qual = list_nth(path->custom_private, PATH_HAVING);
	}

	/* The node needs only the outputs' types and functions. */
	plan->custom_private = list_copy(plan->custom_private);
	lfirst(list_nth_cell(plan->custom_private, BK_AGGREGATE_OUTPUTS)) = bk_to_placeholders(
		list_nth(plan->custom_private, BK_AGGREGATE_OUTPUTS),
		bk_columns_read(list_nth(plan->custom_private, BK_AGGREGATE_OUTPUTS), NIL));
	return &plan->scan.plan;
}

static List *
inputs_of(const BkGrouping *grouping)
{
	List *inputs = NIL;
	ListCell *item;

	foreach (item, grouping->keys)
		inputs = lappend(inputs, list_make1(lfirst(item)));
	foreach (item, grouping->aggregates)
		inputs =
			lappend(inputs, lcons(lfirst_node(Aggref, item)->aggfilter,
								  get_tlist_exprs(bk_unwrap_partial(lfirst(item))->args, false)));
	foreach (item, grouping->ungrouped)
		inputs = lappend(inputs, list_make2(NULL, lfirst(item)));
	return inputs;
}

Path *
bk_scan_custom_path(const BkGrouping *grouping, const CustomScanMethods *node, Path *input,
					const List *columns)
{
	static const CustomPathMethods methods = {.CustomName = "Bitkit Batch Aggregate",
											  .PlanCustomPath = aggregate_plan};
	CustomPath *path = makeNode(CustomPath);

	path->path.pathtype = T_CustomScan;
	path->path.parallel_safe = grouping->output->consider_parallel && input->parallel_safe;
	path->path.parallel_workers = input->parallel_workers;
	bk_inherit_disabled_nodes(&path->path, input);
	path->flags = BK_CUSTOM_PATH_PROJECTS;
	path->methods = &methods;
	path->custom_paths = list_make1(input);
	path->custom_private = list_make4(
		list_make3(bk_grouping_outputs(grouping), grouping->operators, grouping->equalities),
		bk_to_placeholders((Node *) inputs_of(grouping), columns), grouping->having,
		makeString((char *) node->CustomName));
	return &path->path;
}
