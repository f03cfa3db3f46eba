/* The expressions that PostgreSQL's evaluator computes, once a scan or once a row. */
#include "prelude.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "utils/datum.h"
#include "utils/expandeddatum.h"

#include "scan/expr/expression.h"

typedef struct Fixed
{
	BkExpression base;
	ExprState *state;
	NullableDatum result;
	BkVector copies;
	int copy_count;
} Fixed;

typedef struct ByRow
{
	BkExpression base;
	ExprState *state;
	List *columns; /* the numbers of those that the expression reads */
	TupleTableSlot *slot;
} ByRow;

/* A result that is passed by reference is copied into the current memory context. */
static Datum
run(const BkExpression *expression, ExprState *state, bool *is_null)
{
	ExprContext *context = expression->evaluator->context;
	Datum value = ExecEvalExprSwitchContext(state, context, is_null);

	if (*is_null)
		value = 0;
	else if (expression->by_value)
		value = bk_sign_extend(value, expression->length);
	else if (IsA(state->expr, Const) || IsA(state->expr, Param)) /* these outlast the scan */
		value = MakeExpandedObjectReadOnly(value, false, expression->length);
	else
		value = datumCopy(value, false, expression->length);
	ResetExprContext(context);
	return value;
}

static void
make_copies(Fixed *fixed, int count)
{
	fixed->copies = bk_vector_create(count);
	fixed->copy_count = count;
	for (int i = 0; i < count; i++)
		fixed->copies.values[i] = fixed->result.value;
	if (fixed->result.isnull)
		fixed->copies.nulls = memset(palloc(count), true, count);
}

/* Not before a row needs it, because it may fail. */
static BkVector
evaluate_fixed(BkExpression *expression, const BkBatch *batch)
{
	Fixed *fixed = (Fixed *) expression;
	MemoryContext caller = MemoryContextSwitchTo(expression->evaluator->memory);

	if (bk_expression_needs_preparing(expression))
	{
		fixed->result.value = run(expression, fixed->state, &fixed->result.isnull);
		fixed->copy_count = 0;
	}
	if (batch->count > fixed->copy_count)
		make_copies(fixed, Min(2 * batch->count, BK_BATCH_ROWS));
	MemoryContextSwitchTo(caller);
	return fixed->copies;
}

BkExpression *
bk_compile_fixed(BkEvaluator *evaluator, Expr *node)
{
	Fixed *fixed = bk_expression_create(evaluator, node, sizeof(Fixed), evaluate_fixed);

	/* Without a parent a constant is not worth a JIT compilation. */
	fixed->state = ExecInitExpr(node, IsA(node, Const) ? NULL : evaluator->parent);
	return &fixed->base;
}

static BkVector
evaluate_by_row(BkExpression *expression, const BkBatch *batch)
{
	ByRow *by_row = (ByRow *) expression;
	TupleTableSlot *slot = by_row->slot;
	int column_count = list_length(by_row->columns);
	BkVector *inputs = palloc(column_count * sizeof(BkVector));
	BkVector result = bk_vector_create(batch->count);

	for (int c = 0; c < column_count; c++)
		inputs[c] = bk_batch_column(batch, (AttrNumber) list_nth_int(by_row->columns, c));
	expression->evaluator->context->ecxt_scantuple = slot;
	for (int row = 0; row < batch->count; row++)
	{
		bool is_null;

		CHECK_FOR_INTERRUPTS();
		for (int c = 0; c < column_count; c++)
		{
			int index = list_nth_int(by_row->columns, c) - 1;

			slot->tts_values[index] = inputs[c].values[row];
			slot->tts_isnull[index] = bk_vector_is_null(inputs[c], row);
		}
		result.values[row] = run(expression, by_row->state, &is_null);
		if (is_null)
			bk_vector_set_null(&result, row, batch->count);
	}
	return result;
}

/* A row in which these Vars have their places and types. Its other columns are never read. */
static TupleDesc
row_type_of(const List *columns)
{
	AttrNumber width = 0;
	ListCell *item;

	foreach (item, columns)
		width = Max(width, lfirst_node(Var, item)->varattno);

	TupleDesc descriptor = CreateTemplateTupleDesc(width);

	for (int number = 1; number <= width; number++)
		TupleDescInitBuiltinEntry(descriptor, (AttrNumber) number, "unused", BOOLOID, -1, 0);
	foreach (item, columns)
	{
		Var *column = lfirst(item);

		TupleDescInitEntry(descriptor, column->varattno, NULL, column->vartype, column->vartypmod,
						   0);
	}
	return descriptor;
}

BkExpression *
bk_compile_by_row(BkEvaluator *evaluator, Expr *node)
{
	ByRow *by_row = bk_expression_create(evaluator, node, sizeof(ByRow), evaluate_by_row);
	List *columns = pull_var_clause((Node *) node, 0);
	ListCell *item;

	foreach (item, columns)
		by_row->columns = list_append_unique_int(by_row->columns, lfirst_node(Var, item)->varattno);
	by_row->state = ExecInitExpr(node, evaluator->parent);
	by_row->slot =
		ExecStoreAllNullTuple(MakeSingleTupleTableSlot(row_type_of(columns), &TTSOpsVirtual));
	return &by_row->base;
}
