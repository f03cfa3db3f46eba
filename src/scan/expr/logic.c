/* AND, OR, NOT and NULL tests. */
#include "prelude.h"

#include "scan/expr/expression.h"

typedef struct Logic
{
	BkExpression base;
	List *operands;
	bool sought; /* the value that decides an AND or an OR, or whether a NULL passes a NULL test */
} Logic;

/* Each operand sees only the rows that those before it have not decided. A NULL decides nothing. */
static BkVector
evaluate_and_or(BkExpression *expression, const BkBatch *batch)
{
	Logic *logic = (Logic *) expression;
	BkVector result = bk_vector_create(batch->count);
	BkBatch open = *batch;
	int *places = palloc(batch->count * sizeof(int));
	bool *saw_null = NULL;
	ListCell *item;

	check_stack_depth();
	open.tuples = palloc(batch->count * sizeof(HeapTupleHeader));
	for (int i = 0; i < batch->count; i++)
	{
		result.values[i] = BoolGetDatum(logic->sought);
		open.tuples[i] = batch->tuples[i];
		places[i] = i;
	}
	foreach (item, logic->operands)
	{
		BkVector operand = bk_expression_evaluate(lfirst(item), &open);
		int kept = 0;

		if (operand.nulls != NULL && saw_null == NULL)
			saw_null = palloc0(batch->count);
		for (int i = 0; i < open.count; i++)
		{
			bool is_null = bk_vector_is_null(operand, i);

			if (operand.nulls != NULL)
				saw_null[places[i]] |= is_null;
			open.tuples[kept] = open.tuples[i];
			places[kept] = places[i];
			kept += is_null | (DatumGetBool(operand.values[i]) != logic->sought);
		}
		if ((open.count = kept) == 0)
			break;
	}
	for (int i = 0; i < open.count; i++)
	{
		if (saw_null != NULL && saw_null[places[i]])
			bk_vector_set_null(&result, places[i], batch->count);
		else
			result.values[places[i]] = BoolGetDatum(!logic->sought);
	}
	return result;
}

static BkVector
evaluate_not(BkExpression *expression, const BkBatch *batch)
{
	BkVector operand = bk_expression_evaluate(linitial(((Logic *) expression)->operands), batch);
	BkVector result = {bk_vector_create(batch->count).values, operand.nulls};

	for (int i = 0; i < batch->count; i++)
		result.values[i] =
			BoolGetDatum(!DatumGetBool(operand.values[i]) & !bk_vector_is_null(operand, i));
	return result;
}

static BkVector
evaluate_null_test(BkExpression *expression, const BkBatch *batch)
{
	Logic *test = (Logic *) expression;
	BkVector operand = bk_expression_evaluate(linitial(test->operands), batch);
	BkVector result = bk_vector_create(batch->count);

	for (int i = 0; i < batch->count; i++)
		result.values[i] = BoolGetDatum(bk_vector_is_null(operand, i) == test->sought);
	return result;
}

BkExpression *
bk_compile_logic(BkEvaluator *evaluator, BoolExpr *node)
{
	Logic *logic = bk_expression_create(evaluator, (Expr *) node, sizeof(Logic),
										node->boolop == NOT_EXPR ? evaluate_not : evaluate_and_or);
	ListCell *item;

	logic->sought = node->boolop == OR_EXPR;
	foreach (item, node->args)
		logic->operands = lappend(logic->operands, bk_expression_compile(evaluator, lfirst(item)));
	return &logic->base;
}

BkExpression *
bk_compile_null_test(BkEvaluator *evaluator, NullTest *node)
{
	if (node->argisrow || !bk_expression_is_light(node->arg))
		return NULL;

	Logic *test = bk_expression_create(evaluator, (Expr *) node, sizeof(Logic), evaluate_null_test);

	test->sought = node->nulltesttype == IS_NULL;
	test->operands = list_make1(bk_expression_compile(evaluator, node->arg));
	return &test->base;
}
