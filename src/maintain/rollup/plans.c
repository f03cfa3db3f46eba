/* Planning and running the queries that compute parts. */
#include "prelude.h"

#include "access/sysattr.h"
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
#include "utils/lsyscache.h"

#include "compat/rollup.h"
#include "maintain/dictionary/dictionary.h"
#include "maintain/rollup/plans.h"
#include "maintain/rollup/refusals.h"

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
	entry->enrname = BK_INPUT_NAME;
	entry->enrtuples = BK_PLANNED_ROWS;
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

/* A rollup that keeps history keeps the numbers of deleted keys too. */
static Oid
record_numbers(const BkRollup *rollup)
{
	return bk_record_numbers_for(rollup->mode == BK_SUBTRACT ? rollup->view : InvalidOid);
}

void
bk_aggregate_batch(BkRollup *rollup, Tuplestorestate *rows, BkGroupHandler handler, void *argument)
{
	if (rollup->batch_plan == NULL)
		rollup->batch_plan = bk_input_plan(planner(batch_query(rollup), "", 0, NULL),
										   bk_query_of(rollup)->row_layout, rollup->memory);

	Oid outer = record_numbers(rollup);

	bk_run_input_plan(rollup->batch_plan, rows, handler, argument);
	bk_record_numbers_for(outer);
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

	Oid outer = record_numbers(rollup);

	bk_run_plan(planner(tree, "", 0, NULL), NULL, handler, argument);
	bk_record_numbers_for(outer);
}

static Query *
merge_query(const BkRollupQuery *query)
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
	appendStringInfoString(&sql, " FROM " BK_INPUT_NAME);
	parser->p_sourcetext = sql.data;
	parser->p_queryEnv = bk_input_environment(NULL, query->part_layout);
	return transformTopLevelStmt(parser, linitial(raw_parser(sql.data, RAW_PARSE_DEFAULT)));
}

void
bk_aggregate_parts(BkRollup *rollup, Tuplestorestate *parts, BkGroupHandler handler, void *argument)
{
	const BkRollupQuery *query = bk_query_of(rollup);

	if (rollup->merge_plan == NULL)
		rollup->merge_plan = bk_input_plan(planner(merge_query(query), "", 0, NULL),
										   query->part_layout, rollup->memory);
	bk_run_input_plan(rollup->merge_plan, parts, handler, argument);
}
