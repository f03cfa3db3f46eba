/* CASE WHEN ... THEN ... END. Each condition and result sees only the rows that reach it. */
#include "prelude.h"

#include "nodes/nodeFuncs.h"

#include "scan/expr/expression.h"
#include "server/own.h"

typedef struct Case
{
	BkExpression base;
	List *conditions;
	List *results; /* one for each condition, and then the ELSE */
} Case;

static void
scatter(BkExpression *branch, const BkBatch *rows, const int *places, BkVector *result, int count)
{
	if (rows->count == 0)
		return;

	BkVector values = bk_expression_evaluate(branch, rows);

	for (int i = 0; i < rows->count; i++)
		result->values[places[i]] = values.values[i];
	for (int i = 0; values.nulls != NULL && i < rows->count; i++)
		if (values.nulls[i])
			bk_vector_set_null(result, places[i], count);
}

static BkVector
evaluate_case(BkExpression *expression, const BkBatch *batch)
{
	const Case *choice = (Case *) expression;
	BkVector result = bk_vector_create(batch->count);
	BkBatch open = *batch, taken = *batch;
	int *open_places = palloc(batch->count * sizeof(int));
	int *taken_places = palloc(batch->count * sizeof(int));

	check_stack_depth();
	open.tuples = palloc(batch->count * sizeof(HeapTupleHeader));
	taken.tuples = palloc(batch->count * sizeof(HeapTupleHeader));
	for (int i = 0; i < batch->count; i++)
	{
		open.tuples[i] = batch->tuples[i];
		open_places[i] = i;
	}
	for (int c = 0; c < list_length(choice->conditions) && open.count > 0; c++)
	{
		const Datum *holds = bk_expression_evaluate(list_nth(choice->conditions, c), &open).values;
		int left = 0;

		taken.count = 0;
		for (int i = 0; i < open.count; i++)
		{
			taken.tuples[taken.count] = open.tuples[left] = open.tuples[i];
			taken_places[taken.count] = open_places[left] = open_places[i];
			taken.count += holds[i] != 0;
			left += holds[i] == 0;
		}
		open.count = left;
		scatter(list_nth(choice->results, c), &taken, taken_places, &result, batch->count);
	}
	scatter(llast(choice->results), &open, open_places, &result, batch->count);
	return result;
}

/* `CASE x WHEN value` is a comparison of a placeholder with the value. Returns NULL for any other.
 */
static Expr *
comparison_of(Expr *operand, Expr *condition)
{
	OpExpr *comparison = (OpExpr *) copyObject(condition);

	if (!is_opclause(condition) ||
		!IsA(bk_without_relabeling(linitial(comparison->args)), CaseTestExpr))
		return NULL;
	linitial(comparison->args) = operand;
	return (Expr *) comparison;
}

BkExpression *
bk_compile_case(BkEvaluator *evaluator, CaseExpr *node)
{
	if (node->arg != NULL && !IsA(bk_without_relabeling((Node *) node->arg), Var))
		return NULL;

	Case *choice = bk_expression_create(evaluator, (Expr *) node, sizeof(Case), evaluate_case);
	ListCell *item;

	foreach (item, node->args)
	{
		const CaseWhen *branch = lfirst(item);
		Expr *condition = node->arg != NULL ? comparison_of(node->arg, branch->expr) : branch->expr;

		if (condition == NULL)
			return NULL;
		choice->conditions =
			lappend(choice->conditions, bk_expression_compile(evaluator, condition));
		choice->results =
			lappend(choice->results, bk_expression_compile(evaluator, branch->result));
	}
	choice->results = lappend(choice->results, bk_expression_compile(evaluator, node->defresult));
	return &choice->base;
}
