/* Row security for a rollup's readers. The policies run as the reader, under the reader's settings.
 */
#include "prelude.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"

#include "rollup/read/policies.h"
#include "rollup/store/program.h"
#include "server/own.h"
#include "server/plan.h"

struct BkPolicies
{
	const BkRollupQuery *query;
	Snapshot snapshot;
	Query *select; /* the table's rows, after the rewriter */
	List *tests;
	List *keys; /* for each key, the table's column that it is, or NULL */
	bool suit_groups;

	/* A plan that is given one group at a time, as a row of the table, and says whether it passes.
	 */
	BkStandIn groups;
	QueryDesc *running;
	BkRowReader *verdicts;
};

typedef struct Walk
{
	const List *keys;
	Index depth;
} Walk;

static int
key_for_column(const List *keys, AttrNumber number)
{
	for (int i = 0; i < list_length(keys); i++)
		if (list_nth(keys, i) != NULL && list_nth_node(Var, keys, i)->varattno == number)
			return i;
	return -1;
}

static bool
reads_other_column(Node *node, void *context)
{
	Walk *walk = context;

	if (node == NULL)
		return false;
	if (IsA(node, Var))
		return ((Var *) node)->varlevelsup == walk->depth &&
			   key_for_column(walk->keys, ((Var *) node)->varattno) < 0;

	Walk deeper = {walk->keys, walk->depth + 1};

	if (IsA(node, Query))
		return query_tree_walker((Query *) node, reads_other_column, &deeper, 0);
	return expression_tree_walker(node, reads_other_column, context);
}

static Var *
column_of(TupleDesc layout, AttrNumber number)
{
	Form_pg_attribute column = TupleDescAttr(layout, number - 1);

	return makeVar(1, number, column->atttypid, column->atttypmod, column->attcollation, 0);
}

BkPolicies *
bk_policies_for(const BkRollup *rollup, Snapshot snapshot)
{
	if (check_enable_rls(rollup->source, InvalidOid, false) != RLS_ENABLED)
		return NULL;

	const BkRollupQuery *query = rollup->query;
	BkPolicies *policies = palloc0(sizeof(BkPolicies));
	Query *select = bk_select_from(rollup->source, rollup->follower.reads_children);
	TupleDesc layout = bk_source_layout(query);

	for (int number = 1; number <= layout->natts; number++)
		bk_add_output(select, list_member_int(query->columns, number)
								  ? (Expr *) column_of(layout, (AttrNumber) number)
								  : (Expr *) makeBoolConst(false, true));
	for (int i = 0; i < query->key_count; i++)
	{
		const Var *key = (Var *) bk_key_expression(query, i);
		bool is_column = IsA(key, Var) && (Index) key->varno == query->source_index;

		policies->keys =
			lappend(policies->keys, is_column ? column_of(layout, key->varattno) : NULL);
	}
	policies->query = query;
	policies->snapshot = snapshot;
	policies->groups.layout = layout;
	policies->select = linitial(QueryRewrite(select));
	policies->tests = linitial_node(RangeTblEntry, policies->select->rtable)->securityQuals;
	policies->suit_groups =
		!contain_volatile_functions((Node *) policies->tests) &&
		!reads_other_column((Node *) policies->tests, &(Walk){policies->keys, 0});
	return policies;
}

void
bk_end_policies(BkPolicies *policies)
{
	if (policies->running == NULL)
		return;
	bk_end_query(policies->running);
	tuplestore_end(policies->groups.rows);
}

bool
bk_policies_suit_groups(const BkPolicies *policies)
{
	return policies->suit_groups;
}

List *
bk_policy_conditions(BkPolicies *policies, ExprContext *context)
{
	List *shapes = NIL, *values = NIL;
	ListCell *item;

	foreach (item, policies->tests)
		bk_find_key_conditions(policies->query, policies->keys, make_ands_implicit(lfirst(item)),
							   &shapes, &values);
	foreach (item, values)
		lfirst(item) = ExecInitExpr(expression_planner(lfirst(item)), NULL);
	return bk_evaluate_key_conditions(shapes, values, context);
}

static void
start_plan(BkPolicies *policies)
{
	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(policies));
	Query *query = copyObject(policies->select);

	query->targetList = NIL;
	bk_add_output(query,
				  make_ands_explicit(linitial_node(RangeTblEntry, query->rtable)->securityQuals));
	bk_read_stand_in(query, 1, policies->groups.layout);
	policies->groups.rows = tuplestore_begin_heap(false, false, work_mem);
	policies->running = bk_start_query(query, policies->snapshot, &policies->groups);
	policies->verdicts = bk_row_reader(policies->running);
	MemoryContextSwitchTo(caller);
}

bool
bk_policies_allow(BkPolicies *policies, BkPart part)
{
	TupleDesc layout = policies->groups.layout;
	Datum *values = palloc0(layout->natts * sizeof(Datum));
	bool *nulls = palloc(layout->natts);
	HeapTupleHeader *verdict;
	bool is_null;

	if (policies->running == NULL)
		start_plan(policies);
	for (int c = 0; c < layout->natts; c++)
	{
		int key = key_for_column(policies->keys, (AttrNumber) (c + 1));

		nulls[c] = key < 0 || part.nulls[key];
		values[c] = nulls[c] ? 0 : part.values[key];
	}
	tuplestore_putvalues(policies->groups.rows, layout, values, nulls);
	return bk_read_rows(policies->verdicts, 1, &verdict) == 1 &&
		   DatumGetBool(heap_getattr(&(HeapTupleData){.t_data = *verdict}, 1,
									 policies->running->tupDesc, &is_null)) &&
		   !is_null;
}

Tuplestorestate *
bk_allowed_rows(const BkPolicies *policies)
{
	return bk_query_rows(copyObject(policies->select), policies->snapshot, NULL);
}
