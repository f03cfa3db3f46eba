/* Choosing how each part of an expression is evaluated. */
#include "prelude.h"

#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "scan/expr/expression.h"
#include "scan/expr/kernels.h"
#include "server/own.h"

typedef struct Column
{
	BkExpression base;
	AttrNumber number;
} Column;

BkEvaluator *
bk_evaluator_create(PlanState *parent, double rows)
{
	BkEvaluator *evaluator = palloc(sizeof(BkEvaluator));
	MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext, "bitkit expressions",
												 ALLOCSET_START_SMALL_SIZES);

	*evaluator = (BkEvaluator){
		parent, parent != NULL ? parent->ps_ExprContext : CreateStandaloneExprContext(), rows,
		memory, 1};
	return evaluator;
}

/* The vectors of most queries fit in its first block, which is kept from one batch to the next. */
MemoryContext
bk_vector_memory(void)
{
	const Size first_block = (Size) 120 * 1024;

	return AllocSetContextCreate(CurrentMemoryContext, "bitkit batch", first_block, first_block,
								 ALLOCSET_DEFAULT_MAXSIZE);
}

void
bk_evaluator_reset(BkEvaluator *evaluator)
{
	MemoryContextReset(evaluator->memory);
	evaluator->scan++;
}

void *
bk_expression_create(BkEvaluator *evaluator, const Expr *node, Size size,
					 BkVector (*evaluate)(BkExpression *, const BkBatch *))
{
	BkExpression *expression = palloc0(size);

	expression->evaluate = evaluate;
	expression->evaluator = evaluator;
	get_typlenbyval(exprType((const Node *) node), &expression->length, &expression->by_value);
	return expression;
}

bool
bk_expression_is_light(Expr *operand)
{
	return IsA(bk_without_relabeling((Node *) operand), Var) ||
		   get_typbyval(exprType((Node *) operand)) || !contain_var_clause((Node *) operand);
}

static BkVector
evaluate_column(BkExpression *expression, const BkBatch *batch)
{
	return bk_batch_column(batch, ((Column *) expression)->number);
}

static BkExpression *
compile_column(BkEvaluator *evaluator, const Var *node)
{
	Column *column =
		bk_expression_create(evaluator, (const Expr *) node, sizeof(Column), evaluate_column);

	column->number = node->varattno;
	return &column->base;
}

static BkExpression *
compile_for_batches(BkEvaluator *evaluator, Expr *node)
{
	switch (nodeTag(node))
	{
		case T_Var:
			return compile_column(evaluator, (Var *) node);
		case T_ArrayExpr:
			return bk_compile_boolean_array(evaluator, (ArrayExpr *) node);
		case T_BoolExpr:
			return bk_compile_logic(evaluator, (BoolExpr *) node);
		case T_CaseExpr:
			return bk_compile_case(evaluator, (CaseExpr *) node);
		case T_NullTest:
			return bk_compile_null_test(evaluator, (NullTest *) node);
		case T_ScalarArrayOpExpr:
			return bk_compile_in_list(evaluator, (ScalarArrayOpExpr *) node);
		default:
			return bk_compile_call(evaluator, node);
	}
}

/* A kernel on a column is faster than looking its result up. Logic is taken apart first. */
static bool
may_be_stepwise(Expr *node)
{
	ListCell *item;

	if (IsA(node, Var) || IsA(node, BoolExpr) || IsA(node, CaseExpr) || IsA(node, ArrayExpr))
		return false;
	foreach (item, bk_call_arguments((Node *) node))
		if (IsA(bk_without_relabeling(lfirst(item)), Var))
			return bk_find_kernel(node) == NULL;
	return !IsA(node, NullTest) || !IsA(((NullTest *) node)->arg, Var);
}

BkExpression *
bk_expression_compile(BkEvaluator *evaluator, Expr *node)
{
	check_stack_depth();
	node = (Expr *) bk_without_relabeling((Node *) node);
	if (!contain_var_clause((Node *) node))
		return bk_compile_fixed(evaluator, node);

	BkExpression *expression = IsA(node, CaseExpr)
								   ? bk_compile_translation(evaluator, (CaseExpr *) node)
								   : bk_compile_lookup(evaluator, node);

	if (expression == NULL && may_be_stepwise(node))
		expression = bk_compile_stepwise(evaluator, node);
	if (expression == NULL)
		expression = compile_for_batches(evaluator, node);
	return expression != NULL ? expression : bk_compile_by_row(evaluator, node);
}
