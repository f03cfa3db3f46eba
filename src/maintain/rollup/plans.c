/* Planning and running the queries that compute parts. */
#include "prelude.h"

#include "access/sysattr.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_class.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/planner.h"
#include "parser/analyze.h"
#include "parser/parse_func.h"
#include "parser/parser.h"
#include "parser/parsetree.h"
#include "tcop/dest.h"
#include "utils/lsyscache.h"
#include "utils/queryenvironment.h"
#include "utils/snapmgr.h"

#include "compat/rollup.h"
#include "maintain/rollup/plans.h"
#include "maintain/rollup/refusals.h"

#define INPUT_NAME "input"

/* Enough that the planner groups a batch by hashing. */
#define PLANNED_BATCH_ROWS 10000

static QueryEnvironment *
environment_of(Tuplestorestate *rows, TupleDesc layout)
{
	QueryEnvironment *environment = create_queryEnv();
	EphemeralNamedRelation input = palloc(sizeof(EphemeralNamedRelationData));

	*input = (EphemeralNamedRelationData){
		{INPUT_NAME, InvalidOid, layout, ENR_NAMED_TUPLESTORE, PLANNED_BATCH_ROWS}, rows};
	register_ENR(environment, input);
	return environment;
}

static void
run(PlannedStmt *plan, QueryEnvironment *environment, BkGroupHandler handler, void *argument)
{
	QueryDesc *query = CreateQueryDesc(plan, "", GetActiveSnapshot(), InvalidSnapshot,
									   None_Receiver, NULL, environment, 0);
	MemoryContext caller = CurrentMemoryContext;

	standard_ExecutorStart(query, EXEC_FLAG_SKIP_TRIGGERS);
	for (;;)
	{
		ResetPerTupleExprContext(query->estate);
		MemoryContextSwitchTo(query->estate->es_query_cxt);

		TupleTableSlot *group = ExecProcNode(query->planstate);

		if (TupIsNull(group))
			break;
		slot_getallattrs(group);
		MemoryContextSwitchTo(GetPerTupleMemoryContext(query->estate));
		handler(group, argument);
	}
	MemoryContextSwitchTo(caller);
	standard_ExecutorFinish(query);
	standard_ExecutorEnd(query);
	FreeQueryDesc(query);
}

static PlannedStmt *
plan_for_keeps(BkRollup *rollup, Query *tree)
{
	PlannedStmt *plan = planner(tree, "", 0, NULL);
	MemoryContext caller = MemoryContextSwitchTo(rollup->memory);

	plan = copyObject(plan);
	MemoryContextSwitchTo(caller);
	return plan;
}

static Expr *
count_of_rows(void)
{
	FuncCall *call = makeFuncCall(SystemFuncName("count"), NIL, COERCE_EXPLICIT_CALL, -1);
	ParseState *parser = make_parsestate(NULL);

	call->agg_star = true;
	parser->p_expr_kind = EXPR_KIND_SELECT_TARGET;
	return (Expr *) ParseFuncOrColumn(parser, call->funcname, NIL, NULL, call, false, -1);
}

static void
add_output(Query *tree, Expr *value, Index grouping)
{
	TargetEntry *output = makeTargetEntry(
		copyObject(value), (AttrNumber) (list_length(tree->targetList) + 1), NULL, false);

	output->ressortgroupref = grouping;
	tree->targetList = lappend(tree->targetList, output);
}

typedef struct Renumbering
{
	const BkRollupQuery *query;
	AttrNumber to[BK_ROLLUP_MAX_COLUMNS];
} Renumbering;

static bool
renumber_columns(Node *node, void *context)
{
	const Renumbering *renumbering = context;
	Var *column = (Var *) node;
	ListCell *item;

	if (node == NULL || !IsA(node, Var))
		return expression_tree_walker(node, renumber_columns, context);
	if ((Index) column->varno != renumbering->query->source_index)
		return false;
	foreach (item, renumbering->query->columns)
		if (lfirst_int(item) == column->varattno)
		{
			column->varattno = column->varattnosyn = renumbering->to[foreach_current_index(item)];
			break;
		}
	return false;
}

/* The user's query, with totals for outputs, over a table of the source or else over a batch. */
static Query *
totals_query(BkRollup *rollup, Oid table)
{
	const BkRollupQuery *query = bk_query_of(rollup);
	Query *tree = copyObject(query->tree);
	Renumbering renumbering = {.query = query};
	ListCell *item;

	tree->hasAggs = true;
	tree->targetList = NIL;
	foreach (item, query->keys)
		add_output(tree, lfirst_node(TargetEntry, item)->expr,
				   lfirst_node(TargetEntry, item)->ressortgroupref);
	add_output(tree, count_of_rows(), 0);
	foreach (item, query->measures)
		for (int i = 0; i < ((BkMeasure *) lfirst(item))->total_count; i++)
			add_output(tree, bk_measure_total(lfirst(item), i), 0);

	foreach (item, query->columns)
		renumbering.to[foreach_current_index(item)] =
			(AttrNumber) (OidIsValid(table)
							  ? get_attnum(table, get_attname(rollup->source,
															  (AttrNumber) lfirst_int(item), false))
							  : foreach_current_index(item) + 1);
	bk_walk_query(tree, renumber_columns, &renumbering);

	RangeTblEntry *entry = rt_fetch(query->source_index, tree->rtable);

	bk_retarget_entry(tree, entry, table);
	entry->inh = false;
	entry->relkind = OidIsValid(table) ? RELKIND_RELATION : 0;
	return tree;
}

static Query *
batch_query(BkRollup *rollup)
{
	Query *tree = totals_query(rollup, InvalidOid);
	RangeTblEntry *entry = rt_fetch(rollup->query->source_index, tree->rtable);
	TupleDesc layout = rollup->query->row_layout;

	entry->rtekind = RTE_NAMEDTUPLESTORE;
	entry->rellockmode = NoLock;
	entry->enrname = INPUT_NAME;
	entry->enrtuples = PLANNED_BATCH_ROWS;
	entry->eref->colnames = NIL;
	for (int i = 0; i < layout->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(layout, i);

		entry->eref->colnames = lappend(entry->eref->colnames, makeString("column"));
		entry->coltypes = lappend_oid(entry->coltypes, column->atttypid);
		entry->coltypmods = lappend_int(entry->coltypmods, column->atttypmod);
		entry->colcollations = lappend_oid(entry->colcollations, column->attcollation);
	}
	return tree;
}

void
bk_aggregate_batch(BkRollup *rollup, Tuplestorestate *rows, TupleDesc layout,
				   BkGroupHandler handler, void *argument)
{
	if (rollup->batch_plan == NULL)
		rollup->batch_plan = plan_for_keeps(rollup, batch_query(rollup));
	run(rollup->batch_plan, environment_of(rows, layout), handler, argument);
}

static Node *
page_bound(Index table, Oid comparison, BlockNumber page)
{
	ItemPointer start = palloc(sizeof(ItemPointerData));

	ItemPointerSet(start, page, InvalidOffsetNumber);
	return (Node *) make_opclause(
		comparison, BOOLOID, false,
		(Expr *) makeVar(table, SelfItemPointerAttributeNumber, TIDOID, -1, InvalidOid, 0),
		(Expr *) makeConst(TIDOID, -1, InvalidOid, sizeof(ItemPointerData), PointerGetDatum(start),
						   false, false),
		InvalidOid, InvalidOid);
}

void
bk_aggregate_pages(BkRollup *rollup, Oid table, BlockNumber first, BlockNumber end,
				   BkGroupHandler handler, void *argument)
{
	Query *tree = totals_query(rollup, table);
	Index index = rollup->query->source_index;
	Node **condition = &tree->jointree->quals;

	if (first > 0)
		*condition = make_and_qual(page_bound(index, TIDGreaterEqOperator, first), *condition);
	if (end != InvalidBlockNumber)
		*condition = make_and_qual(page_bound(index, TIDLessOperator, end), *condition);
	run(planner(tree, "", 0, NULL), NULL, handler, argument);
}

static Query *
merge_query(const BkRollupQuery *query, QueryEnvironment *environment)
{
	ParseState *parser = make_parsestate(NULL);
	StringInfoData sql;
	ListCell *item;

	initStringInfo(&sql);
	appendStringInfoString(&sql, "SELECT ");
	for (int i = 0; i < query->key_count; i++)
		appendStringInfoString(&sql, "NULL, ");
	appendStringInfoString(&sql, "coalesce(sum(rows), 0)::bigint");
	foreach (item, query->measures)
	{
		const BkMeasure *measure = lfirst(item);

		for (int i = 0; i < measure->total_count; i++)
			appendStringInfo(&sql, ", %s",
							 bk_sql_over_parts(query, measure, measure->kind->totals[i].of_parts));
	}
	appendStringInfoString(&sql, " FROM " INPUT_NAME);
	parser->p_sourcetext = sql.data;
	parser->p_queryEnv = environment;
	return transformTopLevelStmt(parser, linitial(raw_parser(sql.data, RAW_PARSE_DEFAULT)));
}

void
bk_aggregate_parts(BkRollup *rollup, Tuplestorestate *parts, BkGroupHandler handler, void *argument)
{
	const BkRollupQuery *query = bk_query_of(rollup);
	QueryEnvironment *environment = environment_of(parts, query->part_layout);

	if (rollup->merge_plan == NULL)
		rollup->merge_plan = plan_for_keeps(rollup, merge_query(query, environment));
	run(rollup->merge_plan, environment, handler, argument);
}
