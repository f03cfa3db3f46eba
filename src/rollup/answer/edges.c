/* Reading the rows of the edges. */
#include "prelude.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "rollup/answer/edges.h"
#include "rollup/read/groups.h"
#include "scan/read/rows.h"
#include "server/plan.h"

static Var *
column_of(Oid table, AttrNumber number)
{
	Oid type, collation;
	int32 typmod;

	get_atttypetypmodcoll(table, number, &type, &typmod, &collation);
	return makeVar(1, number, type, typmod, collation, 0);
}

static Expr *
constant(Oid type, NullableDatum value)
{
	return (Expr *) makeConst(type, -1, get_typcollation(type), get_typlen(type), value.value,
							  value.isnull, get_typbyval(type));
}

static Expr *
comparison(Var *column, Oid operator_id, Expr *value)
{
	return make_opclause(operator_id, BOOLOID, false, (Expr *) column, value, InvalidOid,
						 column->varcollid);
}

static Expr *
time_test(Var *column, Oid type, int16 strategy, int64 time)
{
	Oid family = lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY)->btree_opf;

	return comparison(column, get_opfamily_member(family, type, type, strategy),
					  constant(type, (NullableDatum){Int64GetDatum(time), false}));
}

static Expr *
within(Var *column, Oid type, BkSpan span)
{
	return make_andclause(
		list_make2(time_test(column, type, BTGreaterEqualStrategyNumber, span.first),
				   time_test(column, type, BTLessEqualStrategyNumber, span.last)));
}

static Expr *
key_test(Var *column, const BkKeyCondition *condition, Oid type)
{
	if (!condition->is_array)
		return comparison(column, condition->operator_id, constant(type, condition->value));

	ScalarArrayOpExpr *any = makeNode(ScalarArrayOpExpr);

	any->opno = condition->operator_id;
	any->useOr = true;
	any->inputcollid = column->varcollid;
	any->args = list_make2(column, constant(type, condition->value));
	any->location = -1;
	return (Expr *) any;
}

PlannedStmt *
bk_plan_edges(const BkReadingPlan *plan, const BkRollupQuery *query, const BkSpan *edges, int count,
			  const List *conditions)
{
	Query *select = bk_select_from(query->source, plan->reads_children);
	const BkTimeColumn *time = list_nth(query->times, plan->time.column);
	List *ranges = NIL, *tests;
	ListCell *item, *value;

	foreach (item, plan->column_numbers)
		bk_add_output(select, (Expr *) column_of(query->source, (AttrNumber) lfirst_int(item)));
	for (int i = 0; i < count; i++)
		ranges = lappend(ranges,
						 within(column_of(query->source, time->number), plan->time.type, edges[i]));
	tests = list_make1(count > 1 ? make_orclause(ranges) : linitial(ranges));
	forboth (item, conditions, value, plan->key_values)
	{
		const BkKeyCondition *condition = lfirst(item);
		const Var *key = (Var *) bk_key_expression(query, condition->key);

		if (IsA(key, Var))
			tests = lappend(tests, key_test(column_of(query->source, key->varattno), condition,
											exprType(lfirst(value))));
	}
	select->jointree->quals = (Node *) make_ands_explicit(tests);
	return planner(select, "", 0, NULL);
}

typedef struct Receiver
{
	DestReceiver base;
	BkRowBuffer *rows;
	bool (*sink)(BkBatch, void *);
	void *argument;
} Receiver;

static bool
pass_on(Receiver *receiver)
{
	bool goes_on = receiver->rows->batch.count == 0 ||
				   receiver->sink(receiver->rows->batch, receiver->argument);

	bk_row_buffer_empty(receiver->rows);
	return goes_on;
}

static bool
receive(TupleTableSlot *row, DestReceiver *self)
{
	return !bk_row_buffer_add_slot(((Receiver *) self)->rows, row) || pass_on((Receiver *) self);
}

void
bk_read_edges(PlannedStmt *plan, Snapshot snapshot, bool (*sink)(BkBatch, void *), void *argument)
{
	QueryDesc *running = bk_start_plan(plan, snapshot, NULL);
	Receiver receiver = {*None_Receiver, bk_row_buffer_create(running->tupDesc), sink, argument};

	receiver.base.receiveSlot = receive;
	bk_run_query(running, 0, &receiver.base);
	(void) pass_on(&receiver);
	bk_end_query(running);
}
