/* A query's GROUP BY or DISTINCT step. */
#include "prelude.h"

#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/tlist.h"
#include "utils/selfuncs.h"

#include "planner/accelerated.h"
#include "planner/grouping.h"
#include "scan/keys/table.h"
#include "scan/node/columns.h"
#include "server/own.h"

bool bk_takes_any_table;

static void
add_key(BkGrouping *grouping, Expr *key, Oid equals)
{
	grouping->keys = lappend(grouping->keys, key);
	grouping->operators = lappend_oid(grouping->operators, equals);
	grouping->equalities = lappend_int(grouping->equalities, bk_key_equality_of(key, equals));
}

/* A key that reads no column divides no rows, so the target can compute it. */
static bool
take_keys(BkGrouping *grouping, const List *clauses)
{
	ListCell *item;

	foreach (item, clauses)
	{
		Node *key = get_sortgroupclause_expr(lfirst(item), grouping->root->processed_tlist);

		if (expression_returns_set(key) || contain_volatile_functions(key))
			return false;
		if (bk_columns_read(key, NIL) != NIL && !list_member(grouping->keys, key))
			add_key(grouping, (Expr *) key, lfirst_node(SortGroupClause, item)->eqop);
	}

	/* Unlike a query without GROUP BY, it has no group if it has no rows. */
	if (clauses != NIL && grouping->keys == NIL)
		add_key(grouping, (Expr *) makeBoolConst(true, false), BooleanEqualOperator);
	return !list_member_int(grouping->equalities, BK_EQUALITY_OTHER) &&
		   list_length(grouping->keys) <= BK_MAX_KEY_COLUMNS;
}

/*
 * A column may be left over because the primary key determines it, or because an expression was
 * simplified until it no longer matched its key. The server takes it from one row of the group.
 */
static bool
collect_outputs(Node *node, void *context)
{
	BkGrouping *grouping = context;

	if (node == NULL || list_member(grouping->keys, node))
		return false;
	if (IsA(node, Aggref))
		grouping->aggregates = list_append_unique(grouping->aggregates, node);
	else if (IsA(node, Var) || IsA(node, PlaceHolderVar))
		grouping->ungrouped = list_append_unique(grouping->ungrouped, node);
	else
		return IsA(node, GroupingFunc) || expression_tree_walker(node, collect_outputs, grouping);
	return false;
}

/* EXPLAIN could not name the fields of a record without the plan node that made it. */
static bool
reads_records(const BkGrouping *grouping)
{
	ListCell *item;

	foreach (item, bk_columns_read((Node *) bk_grouping_outputs(grouping), NIL))
		if (exprType(lfirst(item)) == RECORDOID)
			return true;
	return false;
}

static bool
is_plain_step(const Query *query, UpperRelationKind stage, const RelOptInfo *input)
{
	if (query->groupingSets != NIL || IS_OTHER_REL(input) || IS_UPPER_REL(input) ||
		input->pathlist == NIL || IS_DUMMY_REL((RelOptInfo *) input))
		return false;
	return stage == UPPERREL_GROUP_AGG ? query->hasAggs || query->groupClause != NIL
									   : !query->hasDistinctOn && !query->hasTargetSRFs;
}

BkGrouping *
bk_grouping_at(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input, RelOptInfo *output,
			   const GroupPathExtraData *extra)
{
	bool is_distinct = stage == UPPERREL_DISTINCT;

	if (!is_plain_step(root->parse, stage, input))
		return NULL;

	BkGrouping *grouping = palloc(sizeof(BkGrouping));

	*grouping =
		(BkGrouping){root,
					 input,
					 output,
					 is_distinct ? root->upper_targets[stage] : output->reltarget,
					 is_distinct ? NIL : (List *) extra->havingQual,
					 .is_accelerated = bk_takes_any_table || bk_reads_accelerated_table(root)};
	if ((!grouping->is_accelerated && (is_distinct || !root->parse->hasAggs)) ||
		!take_keys(grouping,
				   is_distinct ? root->parse->distinctClause : root->parse->groupClause) ||
		collect_outputs((Node *) grouping->target->exprs, grouping) ||
		collect_outputs((Node *) grouping->having, grouping) ||
		bk_grouping_outputs(grouping) == NIL || reads_records(grouping))
		return NULL;
	return grouping;
}

List *
bk_grouping_outputs(const BkGrouping *grouping)
{
	return list_concat(list_concat_copy(grouping->keys, grouping->aggregates), grouping->ungrouped);
}

double
bk_estimate_groups(const BkGrouping *grouping, double rows)
{
	return grouping->keys != NIL
			   ? estimate_num_groups(grouping->root, grouping->keys, rows, NULL, NULL)
			   : 1;
}

void
bk_finish_grouping_path(const BkGrouping *grouping, Path *path, double groups)
{
	QualCost having;

	cost_qual_eval(&having, grouping->having, grouping->root);
	path->parent = grouping->output;
	path->pathtarget = grouping->target;
	path->rows = clamp_row_est(
		groups * clauselist_selectivity(grouping->root, grouping->having, 0, JOIN_INNER, NULL));
	path->startup_cost += having.startup + grouping->target->cost.startup;
	path->total_cost = path->startup_cost + (cpu_tuple_cost / 2 + having.per_tuple) * groups +
					   grouping->target->cost.per_tuple * path->rows;
}

Path *
bk_cheapest_path(const RelOptInfo *rel)
{
	return get_cheapest_path_for_pathkeys(rel->pathlist, NIL, NULL, TOTAL_COST, false);
}

/* The path's target must have what it is sorted by. */
static bool
is_key_order(const BkGrouping *grouping, const PathKey *order)
{
	return find_computable_ec_member(NULL, order->pk_eclass, grouping->target->exprs, NULL,
									 false) != NULL;
}

Path *
bk_in_server_order(const BkGrouping *grouping, Path *path)
{
	const Path *best = bk_cheapest_path(grouping->output);
	List *order = NIL;
	ListCell *item;

	foreach (item, best != NULL && grouping->keys != NIL && grouping->is_accelerated
					   ? best->pathkeys
					   : NIL)
	{
		if (!is_key_order(grouping, lfirst(item)))
			break;
		order = lappend(order, lfirst(item));
	}
	if (order == NIL || pathkeys_contained_in(order, path->pathkeys))
		return path;
	return (Path *) create_sort_path(grouping->root, grouping->output, path, order, -1);
}
