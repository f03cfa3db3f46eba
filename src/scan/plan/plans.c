/* Turning the chosen path into plan nodes. */
#include "prelude.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/tlist.h"

#include "scan/aggregate_node.h"
#include "scan/plan/plans.h"
#include "scan/read/table_node.h"

/* The members of a path's custom_private. */
enum
{
	PATH_OUTPUTS,
	PATH_EQUALITIES,
	PATH_HAVING,
	PATH_IS_PARTIAL
};

static List *
column_numbers(const List *target_list)
{
	List *numbers = NIL;
	ListCell *item;

	foreach (item, target_list)
		numbers =
			lappend_int(numbers, castNode(Var, lfirst_node(TargetEntry, item)->expr)->varattno);
	return numbers;
}

static Plan *
table_plan(const Scan *sequential, List *parent_numbers, const List *target_list)
{
	CustomScan *plan = makeNode(CustomScan);

	plan->scan = *sequential;
	NodeSetTag(plan, T_CustomScan);
	plan->methods = &bk_scan_table_methods;
	plan->custom_relids = bms_make_singleton((int) sequential->scanrelid);
	plan->custom_private = list_make2(parent_numbers, column_numbers(target_list));
	return &plan->scan.plan;
}

/* Replaces each Seq Scan. `target_list` has the wanted columns, as `plan` numbers them. */
static Plan *
read_in_batches(Plan *plan, List *parent_numbers, const List *target_list)
{
	ListCell *item;

	switch (nodeTag(plan))
	{
		case T_SeqScan:
			return table_plan((Scan *) plan, parent_numbers, target_list);
		case T_Result: /* a filter that is tested once */
			plan->lefttree = read_in_batches(plan->lefttree, parent_numbers, target_list);
			return plan;
		case T_Append:
			foreach (item, ((Append *) plan)->appendplans)
				lfirst(item) = read_in_batches(lfirst(item), parent_numbers,
											   ((Plan *) lfirst(item))->targetlist);
			return plan;
		default:
			elog(ERROR, "unexpected node type under a batch aggregate: %d", (int) nodeTag(plan));
			pg_unreachable();
	}
}

/*
 * The planner finds out which parameters a node depends on from its custom_exprs, in which it
 * allows no column of the table. So those get a copy of the expressions that is never run.
 */
static Node *
without_columns(Node *node, void *unused)
{
	if (node == NULL)
		return NULL;
	if (IsA(node, Var))
		return (Node *) makeNullConst(exprType(node), exprTypmod(node), exprCollation(node));
	if (IsA(node, Aggref))
		return without_columns(
			(Node *) list_make2(((Aggref *) node)->args, ((Aggref *) node)->aggfilter), unused);
	return expression_tree_mutator(node, without_columns, unused);
}

static Plan *
aggregate_plan(pg_attribute_unused() PlannerInfo *root, pg_attribute_unused() RelOptInfo *rel,
			   CustomPath *path, List *target_list, pg_attribute_unused() List *clauses,
			   List *inputs)
{
	CustomScan *plan = makeNode(CustomScan);
	Plan *input = linitial(inputs);
	List *outputs = list_nth(path->custom_private, PATH_OUTPUTS);
	PathTarget scanned = {.type = T_PathTarget, .exprs = outputs};

	plan->methods = intVal(list_nth(path->custom_private, PATH_IS_PARTIAL))
						? &bk_scan_partial_aggregate_methods
						: &bk_scan_aggregate_methods;
	plan->scan.plan.targetlist = target_list;
	plan->scan.plan.qual = list_nth(path->custom_private, PATH_HAVING);
	plan->scan.plan.lefttree =
		read_in_batches(input, column_numbers(input->targetlist), input->targetlist);
	plan->custom_scan_tlist = make_tlist_from_pathtarget(&scanned);
	plan->custom_exprs = (List *) without_columns((Node *) outputs, NULL);
	plan->custom_private = list_make1(list_nth(path->custom_private, PATH_EQUALITIES));
	return &plan->scan.plan;
}

CustomPath *
bk_scan_custom_path(const BkScanQuery *query, Path *input, AggSplit split)
{
	static const CustomPathMethods methods = {.CustomName = "Bitkit Batch Aggregate",
											  .PlanCustomPath = aggregate_plan};
	CustomPath *path = makeNode(CustomPath);

	path->path.pathtype = T_CustomScan;
	path->methods = &methods;
	path->custom_paths = list_make1(input);
	path->custom_private =
		list_make4(list_concat_copy(query->keys->exprs, query->aggregates), query->equalities,
				   query->having, makeInteger(split != AGGSPLIT_SIMPLE));
	return path;
}
